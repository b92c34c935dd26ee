package endpoint

import (
	"slices"

	"kintsugi/algebra"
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

// viewRows names the asking account as the definer, since a view runs with the rights of whoever reads it.
func (s *session) viewRows(database string, table *schema.Table) []row {
	view := s.viewOf(table)
	if view == nil {
		return nil
	}
	return []row{{
		catalogName, text(database), text(view.Name), text(view.Select), text("NONE"), text("NO"), text(s.account.Name + "@%"), text("INVOKER"),
		text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String()),
	}}
}

func (s *session) listCreateView(view *schema.View) listing {
	names := algebra.Map(view.Columns, func(column schema.Column) string { return column.Name })
	definition := "CREATE ALGORITHM=UNDEFINED DEFINER=" + s.quoteAccount(s.account.Name) + " SQL SECURITY INVOKER VIEW " + s.quoteName(view.Name) +
		when(!slices.Equal(names, view.Selected), " "+s.nameList(names, ",")) + " AS " + view.Select
	l := textListing([]string{"View", "Create View", "character_set_client", "collation_connection"},
		row{text(view.Name), text(definition), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String())})
	l.columns[1].Type = schema.TextType(max(len(definition), l.columns[1].Type.Length), schema.DefaultCollation)
	return l
}
