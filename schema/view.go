package schema

// View is a stored query that clients read as a table.
type View struct {
	Name string `json:"name"`
	// Columns has the view's names, and the types that the query gave when the view was defined.
	Columns []Column `json:"columns"`
	// Select is the query, spelled for the default sql_mode.
	Select string `json:"select"`
	// Selected has the names that the query itself gave its columns. They keep a * from growing with its table.
	Selected []string `json:"selected"`
}

// AsTable describes the view to those who list tables.
func (v *View) AsTable() *Table { return &Table{Name: v.Name, Columns: v.Columns, View: true} }
