package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// checkStructure tests a table's definition and privileges on each of its shards, and reports whether its rows can be read.
func (c *checker) checkStructure(ctx context.Context, t placed) (readable bool) {
	for _, column := range t.Unreadable {
		c.report(Warning, t.subject(), "its column %s cannot be read: %s", column.Name, column.Reason)
	}
	down := c.down(t.Shards)
	readable = len(down) == 0
	for _, number := range t.Shards {
		if c.listings[number] == nil {
			continue
		}
		shard := c.cluster.Shards()[number]
		drift := driftOf(shard.Dialect(), t.Table, c.listings[number])
		for _, difference := range drift {
			c.report(Error, t.subject(), "on shard %s, %s; undo that change, or restore the table", shard.Name, difference)
		}
		if len(drift) > 0 {
			readable = false
			continue
		}
		if err := visit(ctx, shard, func(conn backends.Conn) error {
			for _, stored := range t.StoredOn(shard.Name) {
				if err := conn.Exec(ctx, shard.Dialect().SelectStored(stored)+" WHERE 1 = 0"); err != nil {
					return err
				}
			}
			if c.writable(t.Table) {
				c.checkMayWrite(ctx, shard, conn, t)
			}
			return nil
		}); err != nil {
			c.report(Error, t.subject(), "it cannot be read: %v", err)
			readable = false
		}
	}
	if len(down) > 0 {
		c.report(Warning, t.subject(), "its rows were not tested, for want of shard %s", strings.Join(down, ", "))
	}
	return readable
}

// driftOf lists how a shard's copy of a table that Kintsugi made differs from the catalog.
// The catalog finds the drift of an adopted table by itself.
func driftOf(dialect *rewrite.Dialect, table *schema.Table, listing map[schema.Name]*schema.Table) (differences []string) {
	name := dialect.StoredName(table)
	found := listing[schema.InDefault(name)]
	if folded := listing[schema.InDefault(strings.ToLower(name))]; found == nil && folded != nil && folded.AnyCaseName {
		found = folded
	}
	switch {
	case table.Adopted, found == nil && dialect.IsStandIn(name): // No listing shows a stand-in.
		return nil
	case found == nil:
		return []string{"it is missing, or the account has no privilege on it"}
	case found.Fault != "":
		return []string{found.Fault}
	}
	fields := dialect.StoredFields(table)
	for _, field := range fields {
		want := dialect.HeldType(table, field.Ordinal)
		switch at := found.Ordinal(field.Name); {
		case at < 0:
			differences = append(differences, "column "+field.Name+" is missing")
		case !field.Weight && field.SignaturePart == 0 && !dialect.StoresAs(want, found.Columns[at].Type):
			differences = append(differences, fmt.Sprintf("column %s was made as %s and is now %s", field.Name, describe(want), describe(found.Columns[at].Type)))
		}
	}
	for _, column := range found.Columns {
		// A server may give an invisible primary key to a table that has none.
		if !column.Invisible && !slices.ContainsFunc(fields, func(f rewrite.Field) bool { return strings.EqualFold(f.Name, column.Name) }) {
			differences = append(differences, "column "+column.Name+" was added")
		}
	}
	for _, index := range table.Indexes {
		stands := func(other schema.Index) bool {
			return other.Unique && (index.Primary && other.Primary || other.Name == dialect.StoredIndexName(table, index))
		}
		// An embedded shard's listing has no keys.
		if index.Unique && !dialect.Embedded && !slices.ContainsFunc(found.Indexes, stands) {
			differences = append(differences, "key "+index.Name+" is missing")
		}
	}
	return differences
}

func describe(t schema.Type) string {
	description := t.String()
	if t.Kind() == schema.KindText {
		description += " " + t.Collation.String()
	}
	if t.NotNull {
		description += " not null"
	}
	return description
}

// checkMayWrite asks by EXPLAIN, which needs a statement's privileges and runs nothing.
func (c *checker) checkMayWrite(ctx context.Context, shard backends.Shard, conn backends.Conn, t placed) {
	dialect := shard.Dialect()
	if dialect.Embedded {
		return
	}
	name, column := dialect.StoredTable(t.Table), dialect.Identifier(dialect.StoredFields(t.Table)[0].Name)
	var lacking []string
	for _, statement := range []string{
		"INSERT INTO " + name + " (" + column + ") VALUES (DEFAULT)",
		"UPDATE " + name + " SET " + column + " = DEFAULT WHERE 1 = 0",
		"DELETE FROM " + name + " WHERE 1 = 0",
	} {
		if backends.IsDenied(conn.Exec(ctx, "EXPLAIN "+statement)) {
			lacking = append(lacking, strings.Fields(statement)[0])
		}
	}
	if len(lacking) > 0 {
		c.report(Error, t.subject(), "on shard %s, the account may not write to it; grant %s", shard.Name, strings.Join(lacking, ", "))
	}
}

// checkMayCreate finds the shards on which Kintsugi could make neither a user's tables nor its own.
// Each shard that should be able to has the level of that finding.
func (c *checker) checkMayCreate(ctx context.Context, levels map[int]Level) {
	for number, shard := range c.cluster.Shards() {
		level, needed := levels[number]
		if !needed || c.listings[number] == nil {
			continue
		}
		may := true
		err := visit(ctx, shard, func(conn backends.Conn) (err error) {
			may, err = mayCreate(ctx, shard.Dialect(), conn)
			return err
		})
		if err != nil {
			c.report(Error, "shard "+shard.Name, "%v", err)
		} else if !may {
			c.report(level, "shard "+shard.Name, "the account may not create tables, which CREATE TABLE and writes through the router need; grant CREATE")
		}
	}
}

func mayCreate(ctx context.Context, dialect *rewrite.Dialect, conn backends.Conn) (bool, error) {
	if dialect.Embedded {
		return true, nil
	}
	if condition := dialect.Queries.MayCreate; condition != "" {
		return hasRows(ctx, conn, "WHERE "+condition)
	}
	// Preparing a statement tests its privileges.
	err := conn.Exec(ctx, "PREPARE probe FROM 'CREATE TABLE "+dialect.Identifier(meta.ReservedPrefix+"probe")+" (a INT)'")
	if backends.IsDenied(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, conn.Exec(ctx, "DEALLOCATE PREPARE probe")
}
