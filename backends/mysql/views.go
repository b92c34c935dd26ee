package mysql

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// The definition is empty for an account that lacks SHOW VIEW.
const listViews = `SELECT table_name, view_definition, table_schema, is_updatable FROM information_schema.views
WHERE table_schema = DATABASE()`

// addDefinition reads a view's query, as the server has respelled it. One that does not parse stays hidden.
func addDefinition(view *schema.Table, row []string) {
	query, database := row[0], row[1]
	// No view that groups or limits its rows is updatable.
	view.Definition = &schema.Definition{Hidden: true, Groups: row[2] != "YES"}
	parser, err := sqlparser.New(sqlparser.Options{})
	if err != nil {
		return
	}
	statement, err := parser.Parse(query)
	if err != nil || query == "" {
		return
	}
	// The server quotes the name of a stored function, and of no other.
	d := &schema.Definition{Nests: strings.Contains(query, "`(")}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node := node.(type) {
		case *sqlparser.AliasedTableExpr:
			// Only a common table expression has no database.
			switch name, _ := node.Expr.(sqlparser.TableName); name.Qualifier.String() {
			case "":
			case database:
				d.Reads = append(d.Reads, name.Name.String())
			default:
				d.Reads = append(d.Reads, name.Qualifier.String()+"."+name.Name.String())
			}
		case *sqlparser.Select:
			d.Groups = d.Groups || node.Distinct || node.GroupBy != nil && len(node.GroupBy.Exprs) > 0
		case sqlparser.AggrFunc, sqlparser.WindowFunc:
			d.Groups = true
		case *sqlparser.Limit:
			d.Limits = true
		case *sqlparser.WindowSpecification:
			d.Limits = d.Limits || node.Name.IsEmpty() && len(node.PartitionClause) == 0
		case *sqlparser.Union:
			d.Groups, d.Nests, d.Unites = d.Groups || node.Distinct, true, true
		case *sqlparser.JoinTableExpr:
			d.Joins, d.Nests = true, d.Nests || !node.Join.IsInner()
			d.Unites = d.Unites || node.Join == sqlparser.RightJoinType
		case *sqlparser.Subquery:
			d.Joins, d.Nests = true, true
		case *sqlparser.With:
			d.Nests = true
		}
		return true, nil
	}, statement)
	view.Definition = d
}
