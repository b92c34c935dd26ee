package audit

import (
	"context"
	"slices"
	"strings"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// checkRows tests a table's placement, as far as its own rows can show it.
func (c *checker) checkRows(ctx context.Context, t placed) error {
	switch {
	case t.Spread == shardmap.Replicated:
		return c.checkCopies(ctx, t)
	case t.Spread == shardmap.Pinned:
		return c.checkHome(ctx, t)
	case t.ruleIsUnknown():
		return nil // See checkGroup.
	case t.Spread == shardmap.Scattered:
		return c.checkParts(ctx, t)
	}
	return c.checkRule(ctx, t)
}

func (c *checker) checkCopies(ctx context.Context, t placed) error {
	rows, err := compareRows(ctx, c.cluster, t.Shards, t.Table)
	switch {
	case err != nil:
		return err
	case rows.uneven > 0:
		c.misplace(t)
		c.report(Error, t.subject(), "its copies differ in %s, such as the one with %s; make the copies equal, or change the placement",
			count(rows.uneven, "row version"), rows.unevenExample)
	default:
		c.report(OK, t.subject(), "every shard has the same %s", count(rows.entries/int64(len(t.Shards)), "row"))
	}
	return nil
}

// checkHome looks for rows of a pinned table on the other shards.
func (c *checker) checkHome(ctx context.Context, t placed) error {
	home := c.cluster.Shards[t.Shards[0]].Name
	var others []string
	for number, shard := range c.cluster.Shards {
		if shard.Name == home || c.listings[number][shard.Dialect().StoredName(t.Table)] == nil {
			continue
		}
		if err := visit(ctx, shard, func(conn backends.Conn) error {
			found, err := hasRows(ctx, conn, "FROM "+shard.Dialect().StoredTable(t.Table))
			if found {
				others = append(others, shard.Name)
			}
			return err
		}); err != nil && !backends.IsDenied(err) {
			return err
		}
	}
	if len(others) > 0 {
		c.report(Warning, t.subject(), "it is placed on %s, so its rows on %s are never read", home, strings.Join(others, ", "))
	} else {
		c.report(OK, t.subject(), "it lies on %s", home)
	}
	return nil
}

// checkParts looks for signs that the parts of a scattered table are copies.
func (c *checker) checkParts(ctx context.Context, t placed) error {
	if !t.Adopted {
		c.report(OK, t.subject(), "any row may lie on any shard")
		return nil
	}
	rows, err := compareRows(ctx, c.cluster, t.Shards, t.Table)
	switch {
	case err != nil:
		return err
	case len(t.LocalIDs) > 0:
		c.report(OK, t.subject(), "%s, with ids that are local to each shard", count(rows.entries, "row"))
	case rows.mostlyCopies() && t.PrimaryKey() != nil && !c.deniesLocalIDs(t):
		c.misplace(t)
		c.report(Error, t.subject(), "most rows are on several shards, such as %s; place it by {replicated: true}, "+
			"or add local: [] if each of them counts", rows.splitExample)
	case rows.mostlyCopies(), rows.split > 0 && t.PrimaryKey() != nil:
		c.report(Warning, t.subject(), "several shards have the same %s, such as %s, and each copy counts; "+
			"remove the copies, or place it by {replicated: true}", count(rows.split, "row"), rows.splitExample)
	default:
		c.report(OK, t.subject(), "%s, scattered", count(rows.entries, "row"))
	}
	return nil
}

// checkRule works out each row's shard from its key.
func (c *checker) checkRule(ctx context.Context, t placed) error {
	var rows, misplaced int64
	var example string
	err := scanKeys(ctx, c.cluster, tableColumn{t.Table, t.Key}, t.Shards, func(shard int, row []schema.Value) error {
		rows++
		if homes := t.Holding(row[0]); !slices.Contains(homes, shard) {
			if misplaced++; example == "" {
				example = spell(t.keyColumn(), row[0]) + " on " + c.cluster.Shards[shard].Name + ", which belongs on " + c.cluster.Shards[homes[0]].Name
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case misplaced > 0:
		c.misplace(t)
		c.report(Error, t.subject(), "%d of %s misplaced, such as %s; move them, or change the placement", misplaced, count(rows, "row"), example)
	default:
		c.report(OK, t.subject(), "%s, placed by %s on %s", count(rows, "row"), t.Spread, t.keyColumn().Name)
	}
	return nil
}

// checkGroup tests that equal keys share a shard, within and between tables.
func (c *checker) checkGroup(ctx context.Context, group []placed) {
	names, columns := make([]string, len(group)), make([]tableColumn, len(group))
	for i, t := range group {
		names[i], columns[i] = t.Name, tableColumn{t.Table, t.Key}
	}
	subject := group[0].subject()
	if len(group) > 1 {
		subject = "tables " + strings.Join(names, ", ")
	}
	switch keys, err := tallyColumns(ctx, c.cluster, group[0].Shards, columns...); {
	case err != nil:
		c.report(Error, subject, "%v", err)
		c.leaveUntested(group...)
	case keys.split > 0:
		c.misplace(group...)
		c.report(Error, subject, "%d of %s on several shards, such as %s; move those rows together, or change the placement",
			keys.split, count(keys.keys, "key"), keys.splitExample)
	default:
		c.report(OK, subject, "%s, each on one shard", count(keys.keys, "key"))
	}
}
