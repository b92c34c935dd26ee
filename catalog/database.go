package catalog

import (
	"cmp"
	"maps"
	"slices"

	"kintsugi/schema"
)

// Database is a group of names. Nothing stands for it on the shards.
type Database struct {
	// Name is "" for the default one.
	Name string `json:"name"`
	// Collation is that of the tables made in it. It is 0 for the server's default.
	Collation schema.Collation `json:"collation,omitempty"`
	// Dropped is stored for a database that DROP DATABASE has removed although the topology names it.
	Dropped bool `json:"dropped,omitempty"`
	// Declared says that the topology names it.
	Declared bool `json:"-"`
	// Adopted says that it holds what others have made, so it cannot be dropped.
	Adopted bool `json:"-"`
	// Unread is why nothing is known of its adopted tables, or nil.
	Unread error `json:"-"`
}

// DatabaseKey is the name under which a database is locked and has its Entry. No table has it, as none has an empty name.
func DatabaseKey(database string) schema.Name { return cmp.Or(schema.Qualify(database, ""), ".") }

// databasesOf unites the default database, those of the topology, those that were made, and those that adopted tables lie in.
func databasesOf(from Sources) map[string]*Database {
	databases := map[string]*Database{"": {Declared: true}}
	named := func(name string) *Database {
		if databases[name] == nil {
			databases[name] = &Database{Name: name}
		}
		return databases[name]
	}
	for _, declared := range from.Declared {
		database := named(declared.Name)
		database.Declared, database.Adopted, database.Unread = true, declared.Adopted, declared.Unread
	}
	for name, t := range from.Tables {
		if t.Kind() == Adopted {
			named(name.Database()).Adopted = true
		}
	}
	for _, stored := range from.Databases {
		database := named(stored.Name)
		database.Collation = stored.Collation
		if stored.Dropped && !database.Adopted {
			delete(databases, stored.Name)
		}
	}
	// What was made in a database stays within reach when the topology stops naming that.
	for name := range from.Tables {
		named(name.Database())
	}
	for name := range from.Views {
		named(name.Database())
	}
	return databases
}

// Database returns nil where none has the name.
func (c *Catalog) Database(name string) *Database { return c.databases[name] }

// Databases lists the databases in order of name, and so the default one first.
func (c *Catalog) Databases() []*Database {
	return slices.SortedFunc(maps.Values(c.databases), func(a, b *Database) int { return cmp.Compare(a.Name, b.Name) })
}

// CheckDatabase fails unless a database exists.
func (c *Catalog) CheckDatabase(name string) error {
	switch {
	case c.databases[name] != nil:
		return nil
	case c.unread != nil:
		return c.unread
	}
	return schema.ErrUnknownDatabase.Errorf("Unknown database '%s'", cmp.Or(name, c.defaultDatabase))
}

// UnreadIn is why a database may have tables that are not known, or nil.
func (c *Catalog) UnreadIn(name string) error {
	if database := c.databases[name]; database != nil && c.unread == nil {
		return database.Unread
	}
	return c.unread
}

// Missing is the error for a name that no table or view has.
func (c *Catalog) Missing(name schema.Name) error {
	if err := c.CheckDatabase(name.Database()); err != nil {
		return err
	}
	if err := c.UnreadIn(name.Database()); err != nil {
		return err
	}
	return schema.ErrNoSuchTable.Errorf("Table '%s' doesn't exist", name.In(c.defaultDatabase))
}

// IsMissing reports whether an error is one that Missing gives.
func IsMissing(err error) bool {
	return schema.HasCode(err, schema.ErrNoSuchTable, schema.ErrUnknownDatabase)
}

// NamesIn lists, in order, the tables and views that Kintsugi has made in a database.
func (d *Definitions) NamesIn(database string) (names []schema.Name) {
	for name, e := range d.Entries {
		if e.Kind != OfDatabase && !IsMirror(name) && name.Database() == database {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
