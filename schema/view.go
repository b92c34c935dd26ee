package schema

// View is a stored query that clients read as a table.
type View struct {
	// Database is "" for the default one.
	Database string `json:"database,omitempty"`
	Name     string `json:"name"`
	// Columns has the view's names, and the types that the query gave when the view was defined.
	Columns []Column `json:"columns"`
	// Select is the query, spelled for the default sql_mode.
	Select string `json:"select"`
	// Selected has the names that the query itself gave its columns. They keep a * from growing with its table.
	Selected []string `json:"selected"`
	// Definer names the account whose rights the view lends. It is "" under SQL SECURITY INVOKER.
	Definer string `json:"definer,omitempty"`
}

// AsTable describes the view to those who list tables.
func (v *View) AsTable() *Table {
	return &Table{Database: v.Database, Name: v.Name, Columns: v.Columns, View: true}
}

// Definition is as much of the query behind a shard's own view as tells whether its rows lie like a table's.
type Definition struct {
	// Hidden says that the account may not see the query. Groups is then set unless the server shows that it does not group.
	Hidden bool
	// Reads names a table each time that the query, or a view behind it, reads one.
	Reads []string
	// Groups is set by an aggregate, a window, DISTINCT, and a set operator other than UNION ALL.
	Groups bool
	// Limits is set by LIMIT, OFFSET and a window over all rows.
	Limits bool
	// Joins is set by a join and by a subquery.
	Joins bool
	// Nests is set by an outer join, a subquery, a union and a stored function. With those, a row may stand for no one row of a table.
	Nests bool
	// Unites is set by a union, and by a right or a full join. With those, a table other than the first gives rows by itself.
	Unites bool
}
