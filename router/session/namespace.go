package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// namespace is what the names of databases, tables and views mean to one session, and which of them it may see.
// The statements that a session answers itself look up every name here.
type namespace struct {
	router  *router.Router
	account *account
	// current is the default database, or "" where none is selected.
	current string
}

// resolveDatabase gives the proper spelling of a database's name, or for "" the default database.
func (n *namespace) resolveDatabase(name string) (string, error) {
	switch {
	case name == "" && n.current == "":
		return "", errNoDatabase
	case name == "":
		return n.current, nil
	case name == n.router.Database():
		return name, nil
	case strings.EqualFold(name, informationSchema):
		return informationSchema, nil
	}
	return "", schema.ErrUnknownDatabase.Errorf("Unknown database '%s'; this router serves '%s'", name, n.router.Database())
}

// createDatabase lets through the CREATE DATABASE IF NOT EXISTS with which scripts and dumps begin.
func (n *namespace) createDatabase(create *sqlparser.CreateDatabase) error {
	name, served := create.DBName.String(), n.router.Database()
	switch {
	case name != served:
		return schema.ErrUnsupported.Errorf("cannot create database '%s': a router serves one database, here '%s', which "+
			"its topology names", name, served)
	case !create.IfNotExists:
		return schema.ErrDatabaseExists.Errorf("Can't create database '%s'; database exists", name)
	}
	return nil
}

func (n *namespace) databaseOf(table *schema.Table) string {
	switch table {
	case systemTables()[table.Name]:
		return informationSchema
	case performanceTables[table.Name]:
		return performanceSchema
	}
	return n.router.Database()
}

// tablesIn lists, by name, the tables and views that the account may read in information_schema or the served database.
func (n *namespace) tablesIn(database string) ([]*schema.Table, error) {
	byName := func(a, b *schema.Table) int { return strings.Compare(a.Name, b.Name) }
	if database == informationSchema {
		return slices.SortedFunc(maps.Values(systemTables()), byName), nil
	}
	tables, err := n.router.Listed()
	if err != nil {
		return nil, err
	}
	tables = append(tables, algebra.Map(n.router.Views(), (*schema.View).AsTable)...)
	tables = slices.DeleteFunc(tables, func(table *schema.Table) bool { return !n.account.Reads(table.Name) })
	slices.SortFunc(tables, byName)
	return algebra.Map(tables, n.withoutHiddenParents), nil
}

// withoutHiddenParents drops the foreign keys that would name a table which the account may not read.
func (n *namespace) withoutHiddenParents(table *schema.Table) *schema.Table {
	hidden := func(key schema.ForeignKey) bool { return !n.account.Reads(key.Parent) }
	if !slices.ContainsFunc(table.ForeignKeys, hidden) {
		return table
	}
	shown := *table
	shown.ForeignKeys = slices.DeleteFunc(slices.Clone(table.ForeignKeys), hidden)
	return &shown
}

func (n *namespace) findTable(database, name string) (*schema.Table, error) {
	if database != informationSchema {
		if err := n.account.admit(name); err != nil {
			return nil, err
		}
		tables, err := n.tablesIn(database)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			if table.Name == name {
				return table, when(table.Fault != "", n.router.Fault(name))
			}
		}
	} else if table := systemTables()[strings.ToUpper(name)]; table != nil {
		return table, nil
	}
	return nil, schema.ErrNoSuchTable.Errorf("Table '%n.%s' doesn't exist", database, name)
}

func (n *namespace) resolveTable(qualifier, name string) (string, *schema.Table, error) {
	database, err := n.resolveDatabase(qualifier)
	if err != nil {
		return "", nil, err
	}
	table, err := n.findTable(database, name)
	return database, table, err
}

func (n *namespace) lockedName(table sqlparser.TableExpr) (string, error) {
	var name sqlparser.TableName
	if aliased, ok := table.(*sqlparser.AliasedTableExpr); ok {
		name, _ = aliased.Expr.(sqlparser.TableName)
	}
	database := cmp.Or(name.Qualifier.String(), n.current)
	switch database {
	case "":
		return "", errNoDatabase
	case n.router.Database():
		return name.Name.String(), nil
	}
	return "", schema.ErrNoSuchTable.Errorf("Table '%n.%s' doesn't exist", database, name.Name.String())
}

// viewOf is the view that a table describes, or nil. A view on the shards has no definition here, and passes for a table.
func (n *namespace) viewOf(table *schema.Table) *schema.View {
	if !table.View {
		return nil
	}
	views := n.router.Views()
	at := slices.IndexFunc(views, func(view *schema.View) bool { return view.Name == table.Name })
	if at < 0 {
		return nil
	}
	return views[at]
}

// showsDefinition reports whether a view's query names only what the account may read.
func (n *namespace) showsDefinition(view *schema.View) bool {
	if n.account.Tables == nil {
		return true
	}
	parsed, err := parse.Statement(view.Select, parse.Mode{})
	if err != nil {
		return false
	}
	var read []string
	defined := []string{"dual"}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // The visitor never fails.
		switch node := node.(type) {
		case *sqlparser.CommonTableExpr:
			defined = append(defined, node.ID.String())
		case *sqlparser.AliasedTableExpr:
			if name, ok := node.Expr.(sqlparser.TableName); ok {
				read = append(read, name.Name.String())
			}
		}
		return true, nil
	}, parsed.AST)
	return !slices.ContainsFunc(read, func(name string) bool { return !n.account.Reads(name) && !slices.Contains(defined, name) })
}
