package session

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// securityOf names the asking account as the definer of a view that lends no rights.
func (d describer) securityOf(view *schema.View) (definer, security string) {
	if view.Definer == "" {
		return d.names.account.Name, "INVOKER"
	}
	return view.Definer, "DEFINER"
}

func (d describer) viewRows(database string, table *schema.Table) []row {
	view := d.names.viewOf(table)
	if view == nil {
		return nil
	}
	definer, security := d.securityOf(view)
	return []row{{
		catalogName, text(database), text(view.Name), text(when(d.names.showsDefinition(view), view.Select)), text("NONE"), text("NO"),
		text(definer + "@%"), text(security), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String()),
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
	definer, security := d.securityOf(view)
	// An admin goes unnamed, so that a dump's views can be read on a server without that account. Whoever restores them defines them.
	user, _ := d.names.account.find(view.Definer)
	clause := when(user.Role != config.Admin, " DEFINER="+d.quoteAccount(definer))
	definition := "CREATE ALGORITHM=UNDEFINED" + clause + " SQL SECURITY " + security + " VIEW " +
		name + when(!slices.Equal(names, view.Selected), " "+d.nameList(names, ",")) + " AS " + query
	l := textListing([]string{"View", "Create View", "character_set_client", "collation_connection"},
		row{text(view.Name), text(definition), text(schema.DefaultCollation.Charset()), text(schema.DefaultCollation.String())})
	l.columns[1].Type = schema.TextType(max(len(definition), l.columns[1].Type.Length), schema.DefaultCollation)
	return l, nil
}
