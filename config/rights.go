package config

import (
	"slices"
	"strings"

	"kintsugi/schema"
)

// Rights limits or widens what a reader may do. Databases are named as the catalog has them: the default one is "".
type Rights struct {
	// Limited says that the account reads only its Tables, its Databases and those that it Writes.
	Limited   bool
	Tables    []schema.Name
	Databases []string
	// Writes lists the databases that the account may make, drop, and change in any way.
	Writes []string
}

// Reads reports whether the account may read a table or a view. Letter case matters, as it does in a query.
func (r Rights) Reads(table schema.Name) bool {
	return r.readsAllOf(table.Database()) || slices.Contains(r.Tables, table)
}

func (r Rights) readsAllOf(database string) bool {
	return !r.Limited || slices.Contains(r.Databases, database) || slices.Contains(r.Writes, database)
}

// Sees reports whether the account has any right in a database. Every account sees the default one, which clients name at login.
func (r Rights) Sees(database string) bool {
	liesThere := func(table schema.Name) bool { return table.Database() == database }
	return database == "" || r.readsAllOf(database) || slices.ContainsFunc(r.Tables, liesThere)
}

// Changes reports whether the account may change a database.
func (u User) Changes(database string) bool {
	return u.Role == Admin || slices.Contains(u.Writes, database)
}

func (u *User) readTables(what string, n *node, defaultDatabase string) error {
	if n == nil {
		return nil
	}
	if u.Role == Admin {
		return n.Errorf("%s: only a reader can be limited to tables; remove tables, or the role", what)
	}
	items, err := n.list(what+": tables", "[orders, crm.accounts, marts.*]")
	if err != nil {
		return err
	}
	u.Limited = true
	for _, item := range items {
		written, err := item.word(what + ": a table's name")
		if err != nil {
			return err
		}
		database, table := schema.Name(written).Split()
		isPattern := table != "*" && strings.Contains(table, "*") && !strings.HasSuffix(written, "`")
		if table == "" || isPattern || strings.Contains(database, "*") {
			return item.Errorf("%s: %q names no table; write table, database.table or database.*", what, written)
		}
		database = schema.StoredDatabase(database, defaultDatabase)
		if strings.HasSuffix(written, "*") {
			u.Databases = append(u.Databases, database)
		} else {
			u.Tables = append(u.Tables, schema.Qualify(database, table))
		}
	}
	return nil
}

func (u *User) readWrites(what string, n *node, defaultDatabase string) error {
	if n == nil {
		return nil
	}
	if u.Role == Admin {
		return n.Errorf("%s: an admin writes to every database; remove writes, or the role", what)
	}
	items, err := n.list(what+": writes", "[marts]")
	if err != nil {
		return err
	}
	for _, item := range items {
		database, err := item.word(what + ": a database's name")
		if err != nil {
			return err
		}
		if strings.ContainsAny(database, ".*") {
			return item.Errorf("%s: writes lists whole databases by their names, such as [marts], and %q is not one", what, database)
		}
		u.Writes = append(u.Writes, schema.StoredDatabase(database, defaultDatabase))
	}
	return nil
}
