package session

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// viewRows names the asking account as the definer, since a view runs with the rights of whoever reads it.
func (d describer) viewRows(database string, table *schema.Table) []row {
	view := d.names.viewOf(table)
	if view == nil {
		return nil
	}
	return []row{{
		catalogName, text(database), text(view.Name), text(when(d.names.showsDefinition(view), view.Select)), text("NONE"), text("NO"),
		text(d.names.account.Name + "@%"), text("INVOKER"), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String()),
	}}
}

func (d describer) listCreateView(view *schema.View) (listing, error) {
	if !d.names.showsDefinition(view) {
		return listing{}, schema.ErrDenied.Errorf("SHOW VIEW command denied to user %s for view '%s'; "+
			"it reads a table that is not among the account's tables in the topology", d.names.account, view.Name)
	}
	names := algebra.Map(view.Columns, func(column schema.Column) string { return column.Name })
	name, query := d.quoteName(view.Name), view.Select
	if database := d.names.spelled(view.Database); database != d.names.current {
		// The statement must make the same view under the database that is selected.
		name, query = d.quoteName(database)+"."+name, parse.QualifyTables(query, database)
	}
	definition := "CREATE ALGORITHM=UNDEFINED DEFINER=" + d.quoteAccount(d.names.account.Name) + " SQL SECURITY INVOKER VIEW " +
		name + when(!slices.Equal(names, view.Selected), " "+d.nameList(names, ",")) + " AS " + query
	l := textListing([]string{"View", "Create View", "character_set_client", "collation_connection"},
		row{text(view.Name), text(definition), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String())})
	l.columns[1].Type = schema.TextType(max(len(definition), l.columns[1].Type.Length), schema.DefaultCollation)
	return l, nil
}
