package ddl

import (
	"context"
	"slices"

	"kintsugi/catalog"
	"kintsugi/router/views"
	"kintsugi/schema"
)

// materialize makes the table of a view that is being defined. The commit fills it.
func (j *job) materialize(ctx context.Context, view *schema.View) error {
	m := &catalog.Materialization{
		View: view.QualifiedName(), Select: view.Select, Zone: j.Statement.Env.Zone, Collation: j.Statement.Env.Collation,
	}
	bound, err := j.bindMaterialized(ctx, m, nil)
	if err != nil {
		return err
	}
	for _, source := range bound.Sources() {
		// The view will slow the table's writers, and hold up its DDL.
		if account := j.Statement.Account; account != nil && !account.Changes(source.Database()) {
			return schema.ErrDenied.Errorf("CREATE MATERIALIZED VIEW command denied to user %s for table '%s'; its database is not "+
				"among the account's writes in the topology", account, j.Statement.Spell(source))
		}
	}
	return j.Views.Materialize(ctx, j.Write, *m)
}

func (j *job) bindMaterialized(ctx context.Context, m *catalog.Materialization, altered *schema.Table) (*views.View, error) {
	return views.Define(ctx, views.Sources{Catalog: j.Store.Catalog(), Altered: altered}, j.Statement.Database, m)
}

// checkViews refuses an alteration after which a materialized view would have other groups.
func (a *alteration) checkViews(ctx context.Context) error {
	if a.old.AtRouter != "" {
		return nil // A temporary table only hides the one that a view reads.
	}
	name := a.old.QualifiedName()
	for _, viewTable := range a.Store.Catalog().ViewTablesOver(name) {
		m := viewTable.Materializes()
		before, err := a.bindMaterialized(ctx, m, nil)
		if err != nil {
			return err
		}
		after, err := a.bindMaterialized(ctx, m, a.table)
		if err != nil || slices.ContainsFunc(a.withGenerating(before.Reads(name)), a.changesValues) || !before.Equal(after) {
			return schema.ErrDropReferenced.Errorf("Cannot alter table '%s' in a way that changes the materialized view '%s'; "+
				"drop that view first", name, m.View)
		}
	}
	return nil
}

// withGenerating adds to some old columns, if one is generated, all that its value may come from.
func (a *alteration) withGenerating(ordinals []int) []int {
	if !slices.ContainsFunc(ordinals, func(ordinal int) bool { return a.old.Columns[ordinal].IsGenerated() }) {
		return ordinals
	}
	for ordinal, column := range a.old.DeclaredColumns() {
		if column.Watched || column.IsGenerated() {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}

// changesValues reports whether the name of an old column may stand for other values afterwards.
func (a *alteration) changesValues(ordinal int) bool {
	old := a.old.Columns[ordinal]
	at := a.table.Ordinal(old.Name)
	if at < 0 || a.sources[at] != ordinal {
		return true
	}
	now := a.table.Columns[at]
	sameType := catalog.SameColumns(&schema.Table{Columns: []schema.Column{old}}, &schema.Table{Columns: []schema.Column{now}})
	return !sameType || now.GeneratedAs != old.GeneratedAs || now.AutoIncrement && !old.AutoIncrement
}
