package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/router"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// namespace is what the names of databases, tables and views mean to one session, and which of them it may see.
// The statements that a session answers itself look up every name here.
type namespace struct {
	router    *router.Router
	account   *account
	temporary *router.Temporary
	// current is the selected database, or "" where none is selected.
	current string
}

// stored is a database's name as the catalog has it, and spelled undoes that.
func (n *namespace) stored(database string) string {
	return schema.StoredDatabase(database, n.router.Database())
}

func (n *namespace) spelled(stored string) string { return cmp.Or(stored, n.router.Database()) }

// resolveDatabase gives the proper spelling of a database's name, or for "" the selected database.
func (n *namespace) resolveDatabase(name string) (string, error) {
	name = cmp.Or(name, n.current)
	switch {
	case name == "":
		return "", errNoDatabase
	case strings.EqualFold(name, informationSchema):
		return informationSchema, nil
	case !n.account.Sees(n.stored(name)):
		return "", schema.ErrDatabaseDenied.Errorf("Access denied for user %s to database '%s'", n.account, name)
	}
	return name, n.router.LatestCatalog().CheckDatabase(n.stored(name))
}

// databases lists those that the account may know of.
func (n *namespace) databases() []string {
	names := []string{informationSchema}
	for _, database := range n.router.LatestCatalog().Databases() {
		if n.account.Sees(database.Name) {
			names = append(names, n.spelled(database.Name))
		}
	}
	return names
}

// collationOf gives a database's collation, or the server's where there is no such database.
func (n *namespace) collationOf(name string) schema.Collation {
	if name == informationSchema {
		return schema.SystemCollation
	}
	database := n.router.LatestCatalog().Database(n.stored(name))
	if name == "" || database == nil {
		return schema.DefaultCollation
	}
	return cmp.Or(database.Collation, schema.DefaultCollation)
}

func (n *namespace) databaseOf(table *schema.Table) string {
	switch table {
	case systemTables()[table.Name]:
		return informationSchema
	case performanceTables[table.Name]:
		return performanceSchema
	}
	return n.spelled(table.Database)
}

func byName(a, b *schema.Table) int { return strings.Compare(a.Name, b.Name) }

// tables lists the tables and views that the account may read, by database and then by name.
func (n *namespace) tables() (map[string][]*schema.Table, error) {
	current := n.router.LatestCatalog()
	stored, err := current.Listed()
	if err != nil {
		return nil, err
	}
	tables := map[string][]*schema.Table{informationSchema: slices.Collect(maps.Values(systemTables()))}
	for _, table := range append(stored, algebra.Map(current.Views(), (*schema.View).AsTable)...) {
		if n.account.Reads(table.QualifiedName()) {
			database := n.spelled(table.Database)
			tables[database] = append(tables[database], n.withoutHiddenParents(n.router.Described(table)))
		}
	}
	for _, list := range tables {
		slices.SortFunc(list, byName)
	}
	return tables, nil
}

// tablesIn lists, by name, the tables and views that the account may read in one database.
func (n *namespace) tablesIn(database string) ([]*schema.Table, error) {
	if database == informationSchema {
		return slices.SortedFunc(maps.Values(systemTables()), byName), nil
	}
	if err := n.router.LatestCatalog().UnreadIn(n.stored(database)); err != nil {
		return nil, err
	}
	tables, err := n.tables()
	return tables[database], err
}

// withoutHiddenParents drops the foreign keys that would name a table which the account may not read.
func (n *namespace) withoutHiddenParents(table *schema.Table) *schema.Table {
	hidden := func(key schema.ForeignKey) bool { return !n.account.Reads(table.ParentOf(key)) }
	if !slices.ContainsFunc(table.ForeignKeys, hidden) {
		return table
	}
	shown := *table
	shown.ForeignKeys = slices.DeleteFunc(slices.Clone(table.ForeignKeys), hidden)
	return &shown
}

func (n *namespace) findTable(database, name string) (*schema.Table, error) {
	if database != informationSchema {
		qualified := schema.Qualify(n.stored(database), name)
		if table, _ := n.temporary.Table(qualified); table != nil {
			return table, nil
		}
		return n.findStored(qualified)
	}
	if table := systemTables()[strings.ToUpper(name)]; table != nil {
		return table, nil
	}
	return nil, schema.ErrNoSuchTable.Errorf("Table '%s.%s' doesn't exist", database, name)
}

// findStored finds a table or a view of the catalog. One that cannot be read is found if it can be described.
func (n *namespace) findStored(name schema.Name) (*schema.Table, error) {
	if err := n.account.admit(name); err != nil {
		return nil, err
	}
	current := n.router.LatestCatalog()
	if view := current.View(name); view != nil {
		return view.AsTable(), nil
	}
	switch t := current.Lookup(name); {
	case current.Unread() != nil:
		return nil, current.Unread()
	case t == nil, catalog.IsMirror(name):
		return nil, current.Missing(name)
	case t.Schema.Fault != "":
		return nil, t.Fault
	case catalog.IsInFiles(t.Fault):
		return n.router.ListFiles(name)
	default:
		return n.withoutHiddenParents(t.Schema), nil
	}
}

func (n *namespace) resolveTable(qualifier, name string) (string, *schema.Table, error) {
	database, err := n.resolveDatabase(qualifier)
	if err != nil {
		return "", nil, err
	}
	table, err := n.findTable(database, name)
	return database, table, err
}

// qualify gives the catalog's name for a table as a statement has it. It need not exist.
func (n *namespace) qualify(name sqlparser.TableName) (schema.Name, error) {
	database := cmp.Or(name.Qualifier.String(), n.current)
	if database == "" {
		return "", errNoDatabase
	}
	return schema.Qualify(n.stored(database), name.Name.String()), nil
}

func (n *namespace) lockedName(table sqlparser.TableExpr) (schema.Name, error) {
	var written sqlparser.TableName
	if aliased, ok := table.(*sqlparser.AliasedTableExpr); ok {
		written, _ = aliased.Expr.(sqlparser.TableName)
	}
	if _, err := n.resolveDatabase(written.Qualifier.String()); err != nil {
		return "", err
	}
	return n.qualify(written)
}

// lastID is the highest value that a table's AUTO_INCREMENT has reached.
func (n *namespace) lastID(ctx context.Context, table *schema.Table) (uint64, error) {
	if table.AtRouter != "" {
		return n.temporary.LastID(ctx, table.QualifiedName())
	}
	return n.router.LastID(ctx, table.QualifiedName())
}

// viewOf is the view that a table describes, or nil. A view on the shards has no definition here, and passes for a table.
func (n *namespace) viewOf(table *schema.Table) *schema.View {
	if !table.View {
		return nil
	}
	return n.router.LatestCatalog().View(table.QualifiedName())
}

// showsDefinition reports whether a view's query names only what the account may read.
func (n *namespace) showsDefinition(view *schema.View) bool {
	if !n.account.Limited {
		return true
	}
	// With every table named in full, a bare name is that of a common table expression.
	parsed, err := parse.Statement(parse.QualifyTables(view.Select, n.spelled(view.Database)), parse.Mode{})
	if err != nil {
		return false
	}
	shows := true
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // The visitor never fails.
		if table, ok := node.(*sqlparser.AliasedTableExpr); ok {
			name, _ := table.Expr.(sqlparser.TableName)
			stored := schema.Qualify(n.stored(name.Qualifier.String()), name.Name.String())
			shows = shows && (name.Qualifier.IsEmpty() || n.account.Reads(stored))
		}
		return shows, nil
	}, parsed.AST)
	return shows
}
