package endpoint

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// viewOf is the view that a table describes, or nil. A view on the shards has no definition here, and passes for a table.
func (s *session) viewOf(table *schema.Table) *schema.View {
	if !table.View {
		return nil
	}
	views := s.server.router.Views()
	at := slices.IndexFunc(views, func(view *schema.View) bool { return view.Name == table.Name })
	if at < 0 {
		return nil
	}
	return views[at]
}

// showsDefinition reports whether a view's query names only what the account may read.
func (s *session) showsDefinition(view *schema.View) bool {
	if s.account.Tables == nil {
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
	return !slices.ContainsFunc(read, func(name string) bool { return !s.account.Reads(name) && !slices.Contains(defined, name) })
}

// viewRows names the asking account as the definer, since a view runs with the rights of whoever reads it.
func (s *session) viewRows(database string, table *schema.Table) []row {
	view := s.viewOf(table)
	if view == nil {
		return nil
	}
	return []row{{
		catalogName, text(database), text(view.Name), text(when(s.showsDefinition(view), view.Select)), text("NONE"), text("NO"),
		text(s.account.Name + "@%"), text("INVOKER"), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String()),
	}}
}

func (s *session) listCreateView(view *schema.View) (listing, error) {
	if !s.showsDefinition(view) {
		return listing{}, schema.ErrDenied.Errorf("SHOW VIEW command denied to user %s for view '%s'; "+
			"it reads a table that is not among the account's tables in the topology", s.who(), view.Name)
	}
	names := algebra.Map(view.Columns, func(column schema.Column) string { return column.Name })
	definition := "CREATE ALGORITHM=UNDEFINED DEFINER=" + s.quoteAccount(s.account.Name) + " SQL SECURITY INVOKER VIEW " + s.quoteName(view.Name) +
		when(!slices.Equal(names, view.Selected), " "+s.nameList(names, ",")) + " AS " + view.Select
	l := textListing([]string{"View", "Create View", "character_set_client", "collation_connection"},
		row{text(view.Name), text(definition), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String())})
	l.columns[1].Type = schema.TextType(max(len(definition), l.columns[1].Type.Length), schema.DefaultCollation)
	return l, nil
}
