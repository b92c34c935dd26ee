package schema

import (
	"cmp"
	"strings"
)

// Name tells a table or a view from all others, in any database. It reads as SQL does: orders in the default database, and
// crm.accounts in another. A part is quoted only if it holds a dot or a backtick, so each table has one spelling.
//
// The default database is "" here and in all that is stored, so the topology may rename it.
type Name string

// Qualify gives the Name of a table or a view in a database.
func Qualify(database, name string) Name {
	if database == "" {
		return Name(quoteIfAmbiguous(name))
	}
	return Name(quoteIfAmbiguous(database) + "." + quoteIfAmbiguous(name))
}

// InDefault gives the Name of a table or a view in the default database.
func InDefault(name string) Name { return Qualify("", name) }

func quoteIfAmbiguous(part string) string {
	if !strings.ContainsAny(part, ".`") {
		return part
	}
	return "`" + strings.ReplaceAll(part, "`", "``") + "`"
}

// Split undoes Qualify.
func (n Name) Split() (database, name string) {
	quoted := false
	for i, c := range n {
		if c == '`' {
			quoted = !quoted
		}
		if c == '.' && !quoted {
			return unquotePart(n[:i]), unquotePart(n[i+1:])
		}
	}
	return "", unquotePart(n)
}

// Base is the name within its database.
func (n Name) Base() string {
	_, name := n.Split()
	return name
}

// Database is "" for the default one.
func (n Name) Database() string {
	database, _ := n.Split()
	return database
}

// In spells the name as MySQL's messages do, always with its database, given the name of the default one.
func (n Name) In(defaultDatabase string) string {
	database, name := n.Split()
	return cmp.Or(database, defaultDatabase) + "." + name
}

// StoredDatabase is a database as a Name has it, given the name of the default one.
func StoredDatabase(database, defaultDatabase string) string {
	if database == defaultDatabase {
		return ""
	}
	return database
}

func unquotePart(part Name) string {
	if len(part) < 2 || part[0] != '`' {
		return string(part)
	}
	return strings.ReplaceAll(string(part[1:len(part)-1]), "``", "`")
}

// QualifiedName is the table's name among all databases.
func (t *Table) QualifiedName() Name { return Qualify(t.Database, t.Name) }

// QualifiedName is the view's name among all databases.
func (v *View) QualifiedName() Name { return Qualify(v.Database, v.Name) }

// ParentOf names the table that one of the table's foreign keys refers to.
func (t *Table) ParentOf(key ForeignKey) Name {
	if key.ParentDatabase != nil {
		return Qualify(*key.ParentDatabase, key.Parent)
	}
	return Qualify(t.Database, key.Parent)
}

// Referring is a foreign key of the table, with another parent.
func (t *Table) Referring(key ForeignKey, parent Name) ForeignKey {
	database, name := parent.Split()
	key.Parent, key.ParentDatabase = name, nil
	if database != t.Database {
		key.ParentDatabase = &database
	}
	return key
}
