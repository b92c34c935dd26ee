package audit

import (
	"context"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// checkRows tests a table's placement, as far as its own rows can show it.
func (c *checker) checkRows(ctx context.Context, t placed) error {
	strays, err := c.checkOtherShards(ctx, t)
	switch {
	case err != nil:
		return err
	case t.ByPart != nil:
		return c.checkRule(ctx, t)
	case t.Spread == shardmap.Replicated:
		return c.checkCopies(ctx, t)
	case t.Spread == shardmap.Pinned && t.Parts != nil:
		return c.checkParts(ctx, t)
	case t.Spread == shardmap.Pinned:
		if !strays {
			c.report(OK, t.subject(), "it lies on %s", t.ShardNames[t.First()])
		}
		return nil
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

// checkOtherShards looks for rows of a table on those of its database's shards that its placement leaves out.
func (c *checker) checkOtherShards(ctx context.Context, t placed) (found bool, err error) {
	if t.Spread == shardmap.Replicated || t.Parts != nil {
		return false, nil
	}
	var others []string
	for _, number := range c.topology.Numbers(c.topology.SearchedShards(t.Database)) {
		shard := c.cluster.Shards()[number]
		stored := schema.Qualify(c.topology.Shards[number].SchemaNamed(t.Schema), shard.Dialect().StoredName(t.Table))
		if slices.Contains(t.Shards, number) || c.listings[number][stored] == nil {
			continue
		}
		if err := visit(ctx, shard, func(conn backends.Conn) error {
			found, err := hasRows(ctx, conn, "FROM "+shard.Dialect().StoredTable(t.Table))
			if found {
				others = append(others, shard.Name)
			}
			return err
		}); err != nil && !backends.IsDenied(err) {
			return false, err
		}
	}
	if len(others) > 0 {
		c.report(Warning, t.subject(), "it is placed on %s, so its rows on %s are never read",
			strings.Join(algebra.Pick(t.ShardNames, t.Shards), ", "), strings.Join(others, ", "))
	}
	return len(others) > 0, nil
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
	case rows.mostlyCopies() && t.Parts != nil && !c.deniesLocalIDs(t):
		c.misplace(t)
		c.report(Error, t.subject(), "most rows are in several parts, such as %s; list each part as a table of its own, "+
			"or add local: [] if each of them counts", rows.splitExample)
	case t.Parts != nil:
		c.report(OK, t.subject(), "%s, in %s", count(rows.entries, "row"), count(int64(len(t.Parts)), "part"))
	case rows.mostlyCopies() && t.PrimaryKey() != nil && !c.deniesLocalIDs(t):
		c.misplace(t)
		c.report(Error, t.subject(), "most rows are on several shards, such as %s; if every shard is to have all rows, "+
			"make the copies equal and place it by {replicated: true}, or add local: [] if each of them counts", rows.splitExample)
	case rows.mostlyCopies(), rows.split > 0 && t.PrimaryKey() != nil:
		c.report(Warning, t.subject(), "several shards have the same %s, such as %s, and each copy counts; "+
			"if every shard is to have all rows, make the copies equal and place it by {replicated: true}",
			count(rows.split, "row"), rows.splitExample)
	default:
		c.report(OK, t.subject(), "%s, scattered", count(rows.entries, "row"))
	}
	return nil
}

// checkRule works out each row's shard, or its part, from its key.
func (c *checker) checkRule(ctx context.Context, t placed) error {
	rule, homeNames, homeOf := t.Layout, t.ShardNames, func(s site) int { return s.shard }
	if t.ByPart != nil {
		stated, _ := c.topology.Listed(t.QualifiedName())
		rule, homeNames, homeOf = t.ByPart, algebra.Map(stated.Parts, schema.Part.String), func(s site) int { return s.position }
	}
	column := t.Columns[rule.Key]
	var rows, misplaced int64
	var example string
	sites := sitesOf(c.cluster, t.Table, t.Shards)
	err := scanKeys(ctx, c.cluster, tableColumn{t.Table, rule.Key}, sites, func(s site, key schema.Value) error {
		rows++
		if homes := rule.Holding(key); !slices.Contains(homes, homeOf(s)) {
			if misplaced++; example == "" {
				example = spell(column, key) + " on " + s.name + ", which belongs on " + homeNames[homes[0]]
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
		c.report(OK, t.subject(), "%s, placed by %s on %s", count(rows, "row"), rule.Spread, column.Name)
	}
	return nil
}

// checkGroup tests that equal keys share a shard, within and between tables.
func (c *checker) checkGroup(ctx context.Context, group []placed) {
	names, columns := make([]string, len(group)), make([]tableColumn, len(group))
	for i, t := range group {
		names[i], columns[i] = string(t.QualifiedName()), tableColumn{t.Table, t.Key}
	}
	subject := group[0].subject()
	if len(group) > 1 {
		subject = "tables " + strings.Join(names, ", ")
	}
	switch keys, err := tallyColumns(ctx, c.cluster, group[0].Shards, shardName, columns...); {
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
