package txn

import (
	"cmp"
	"context"
	"slices"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// dependent is a foreign key or a trigger that someone has made on a shard.
type dependent struct {
	kind, name, table, shard string
}

// dependents asks each of a table's shards, which the write has locked.
func (d *DDL) dependents(ctx context.Context, t *catalog.Table) ([]dependent, error) {
	w := d.write
	if err := w.awaitSpill(); err != nil {
		return nil, err
	}
	found := make([][]dependent, len(w.participants))
	err := inParallel(t.Layout.Shards, func(shard int) error {
		conn, err := w.conn(shard)
		query := w.participants[shard].Dialect().Dependents(t.Schema)
		if err != nil || query == "" {
			return err
		}
		rows, err := conn.Query(ctx, query, meta.TextType, meta.TextType, meta.TextType)
		for _, row := range rows {
			found[shard] = append(found[shard], dependent{kind: row[0].Text(), name: row[1].Text(), table: row[2].Text(),
				shard: conn.Shard.Name})
		}
		return err
	})
	return slices.Concat(found...), err
}

// checkUnreferenced refuses to do something to a table that a foreign key on a shard refers to.
// MySQL would refuse it too, but only after the decision, or on one shard of several.
func (d *DDL) checkUnreferenced(ctx context.Context, t *catalog.Table, code schema.Code, action string) ([]dependent, error) {
	dependents, err := d.dependents(ctx, t)
	for _, d := range dependents {
		if d.kind == rewrite.ForeignKeyDependent {
			return nil, code.Errorf("Cannot %s table '%s', which is referenced by the foreign key constraint '%s' of table '%s' on shard "+
				"%s; "+
				"drop that constraint first", action, t.Schema.Name, d.name, d.table, d.shard)
		}
	}
	return dependents, err
}

// checkNoCascade refuses to delete from a table of Kintsugi's that an application's foreign key cascades from.
// Such a table's rows are updated by deleting and inserting them, which would take the application's rows along.
func (s *Store) checkNoCascade(t *catalog.Table) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := t.Schema
	for _, sh := range algebra.Pick(s.shards(), t.Layout.Shards) {
		for _, child := range sh.tables {
			for _, key := range child.ForeignKeys {
				refers := child.Schema == "" && key.Parent == cmp.Or(table.Physical, table.Name)
				if refers && key.OnDelete != "" && key.OnDelete != "RESTRICT" {
					return schema.ErrUnsupported.Errorf("the rows of table %s cannot be changed while the foreign key '%s' of table %s "+
						"on shard %s "+
						"refers to them with ON DELETE %s; drop that foreign key", table.Name, key.Name, child.Name, sh.Name, key.OnDelete)
				}
			}
		}
	}
	return nil
}

// absentName is that of a table which never exists.
const absentName = meta.ReservedPrefix + "absent"

// absent is a table like another, to try DDL on.
func absent(table *schema.Table) *schema.Table {
	missing := *table
	missing.Name, missing.Physical = absentName, ""
	return &missing
}

// tryPrivileges runs DDL on an absent table. MySQL checks the account's privileges before it looks for the table.
func tryPrivileges(ctx context.Context, conn *meta.Conn, statements []string) error {
	for _, sql := range statements {
		if err := conn.Exec(ctx, sql); backends.IsDenied(err) || isTransient(err) {
			return err
		}
	}
	return nil
}
