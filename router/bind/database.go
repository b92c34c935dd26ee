package bind

import (
	"cmp"
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// TableName gives the name of a table that is to be defined or written. It need not exist.
func (s *Statement) TableName(table sqlparser.TableName) (schema.Name, error) {
	name, err := s.NameOf(table)
	if err != nil || s.ChangesTemporary {
		return name, err
	}
	return name, s.admitChange(name)
}

// NameOf is TableName without the test of the account's rights.
func (s *Statement) NameOf(table sqlparser.TableName) (schema.Name, error) {
	database, err := s.storedDatabase(table.Qualifier.String())
	name := schema.Qualify(database, table.Name.String())
	if catalog.IsMirror(name) {
		return name, schema.ErrWrongTableName.Errorf("Incorrect table name '%s': names that start with %s are Kintsugi's own",
			name, catalog.ReservedPrefix)
	}
	return name, err
}

// DatabaseName gives a database that is to be changed as the catalog knows it. Without a name, it is the selected one.
func (s *Statement) DatabaseName(written string) (string, error) {
	database, err := s.storedDatabase(written)
	if err == nil && s.Account != nil && !s.Account.Changes(database) {
		return "", schema.ErrDatabaseDenied.Errorf("Access denied for user %s to database '%s'; it is not among the account's "+
			"writes in the topology", s.Account, cmp.Or(database, s.Database))
	}
	return database, err
}

func (s *Statement) storedDatabase(written string) (string, error) {
	database := cmp.Or(written, s.Session.Database())
	switch {
	case database == "":
		return "", schema.ErrNoDatabase.Errorf("No database selected")
	case describesServer(database):
		return "", schema.ErrDatabaseDenied.Errorf("Access denied to database '%s': it only describes the server", database)
	}
	return schema.StoredDatabase(database, s.Database), nil
}

// Spell gives a name as MySQL's messages have it.
func (s *Statement) Spell(name schema.Name) string { return name.In(s.Database) }

func (s *Statement) storedName(database, name string) schema.Name {
	return schema.Qualify(schema.StoredDatabase(database, s.Database), name)
}

// describesServer reports whether a database's tables are made by the session, and are not in the catalog.
func describesServer(database string) bool {
	return isSystemDatabase(database) || database == "performance_schema"
}

// clashesWith reports whether two tables of a FROM clause cannot be told apart. Those of different databases can.
func (t *source) clashesWith(other *source) bool {
	return t.alias == other.alias && (t.database == other.database || t.database == "" || other.database == "")
}

// FindTable looks a table up as a query does: a temporary one hides another of its name, and needs no right.
// It returns nil where no table has the name.
func (s *Statement) FindTable(name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	if s.Temporary != nil {
		if table, layout := s.Temporary(name); table != nil {
			return table, layout, nil
		}
	}
	if s.Admit != nil {
		if err := s.Admit(name); err != nil {
			return nil, nil, err
		}
	}
	return s.Catalog.Table(name)
}

// ReadTable is FindTable for a table that is only read, and so may lie in files.
func (s *Statement) ReadTable(ctx context.Context, name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	table, layout, err := s.FindTable(name)
	if catalog.IsInFiles(err) && s.OpenFiles != nil {
		table, err = s.OpenFiles(ctx, name)
		layout = &shardmap.Layout{Spread: shardmap.Pinned, Key: -1}
	}
	return table, layout, err
}
