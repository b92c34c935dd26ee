package mapping

import (
	"cmp"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/txn"
)

// target is a table that a pipeline writes to or looks up in.
type target struct {
	table *schema.Table
	// stored is the table as the catalog has it. That differs while an ALTER TABLE waits for the first batch.
	stored *schema.Table
	origin string
	// dimension is 1 or 2, or 0 for a table whose rows come and go with the source's. One with soft deletes is kept as type 1 is.
	dimension int
	// key lists the columns that stand for one source row.
	key []int
	// These are ordinals, or -1. The surrogate is the key that facts refer to.
	surrogate, validFrom, validTo, current, deleted int
	overwrite                                       []int
}

// target describes a table as the topology's first mapping into it does. Where there is none, it is a dimension with the key by.
func (p *Plan) target(name config.Term, by []config.Term) (*target, error) {
	if at := slices.IndexFunc(p.targets, func(t *target) bool { return t.table.QualifiedName() == config.TableOf(name.Text) }); at >= 0 {
		return p.targets[at], nil
	}
	table, layout, err := p.write.Table(config.TableOf(name.Text))
	switch {
	case catalog.IsMissing(err):
		return nil, name.Errorf("table %s does not exist; make it by CREATE TABLE on the router", name.Text)
	case err != nil:
		return nil, err
	case table.Adopted:
		return nil, name.Errorf("table %s is adopted; a pipeline uses only tables that were made by CREATE TABLE on the router", name.Text)
	}
	spec := &config.Mapping{To: name, Dimension: 1, Key: by}
	if feeds := p.topology.Feeds(name.Text); feeds != nil {
		spec = feeds[0]
	}
	t := &target{table: table, stored: table, dimension: spec.Dimension, surrogate: -1}
	entry := p.store.Catalog().Entry(table.QualifiedName())
	t.origin = entry.ID
	if p.write.DDL().Defines(table.QualifiedName()) {
		t.stored = entry.Table
	}
	rowKey := catalog.RowKey(table, layout)
	if rowKey == nil {
		return nil, name.Errorf("table %s has no primary key, by which changes would find their rows; add one", name.Text)
	}
	if err := t.findColumns(spec, rowKey); err != nil {
		return nil, err
	}
	p.targets = append(p.targets, t)
	return t, t.checkKeys(spec.To, rowKey)
}

// ordinal is -1 for an empty term.
func (t *target) ordinal(name config.Term) (int, error) {
	ordinal := t.table.Ordinal(name.Text)
	if ordinal < 0 && name.Text != "" {
		return ordinal, name.Errorf("table %s has no column %s; its columns are %s", t.table.Name, name.Text, columnNames(t.table))
	}
	return ordinal, nil
}

func (t *target) findColumns(spec *config.Mapping, rowKey []int) (err error) {
	find := func(name config.Term) int {
		ordinal, failure := t.ordinal(name)
		err = cmp.Or(err, failure)
		return ordinal
	}
	t.validFrom, t.validTo, t.current = find(spec.ValidFrom), find(spec.ValidTo), find(spec.Current)
	t.deleted = find(spec.SoftDelete)
	t.key, t.overwrite = algebra.Map(spec.Key, find), algebra.Map(spec.Overwrite, find)
	lookedUp := algebra.Map(spec.Lookups, func(l config.Lookup) int { return find(l.Column) })
	if err != nil {
		return err
	}
	if t.dimension > 0 && !slices.Contains(t.key, catalog.AutoColumn(t.table)) {
		t.surrogate = catalog.AutoColumn(t.table)
	}
	for _, index := range catalog.UniqueKeys(t.table) {
		if len(t.key) == 0 {
			t.key = without(index.Columns, append(lookedUp, t.surrogate, t.validFrom))
		}
	}
	if t.surrogate < 0 && len(rowKey) == 1 && !slices.Contains(t.key, rowKey[0]) && t.dimension > 0 {
		t.surrogate = rowKey[0]
	}
	if t.deleted >= 0 {
		t.dimension = 1
		return t.checkSoftDelete(spec.SoftDelete)
	}
	return t.checkHistory(spec)
}

func (t *target) checkSoftDelete(name config.Term) error {
	column := t.table.Columns[t.deleted]
	holdsTime := column.Type.Kind() == schema.KindDateTime && !column.Type.NotNull
	if column.IsGenerated() || !holdsTime && (column.Type.Kind() != schema.KindInt || column.Type.Base == schema.Year) {
		return name.Errorf("column %s is to mark deleted rows; make it a BOOLEAN, or a DATETIME or TIMESTAMP that may be NULL", name.Text)
	}
	return nil
}

func (t *target) checkHistory(spec *config.Mapping) error {
	if t.current >= 0 && t.table.Columns[t.current].Type.Kind() != schema.KindInt {
		return spec.Current.Errorf("column %s is to hold 1 or 0; make it a BOOLEAN", spec.Current.Text)
	}
	if t.dimension != 2 {
		return nil
	}
	from, to := t.table.Columns[t.validFrom].Type, t.table.Columns[t.validTo].Type
	switch {
	case from.Base != schema.DateTime && from.Base != schema.Date || from.Base != to.Base || from.Scale != to.Scale || t.validFrom == t.validTo:
		return spec.ValidFrom.Errorf("valid_from and valid_to must be two columns of one type, DATETIME or DATE; DATETIME(6) keeps every version")
	case t.surrogate < 0:
		return spec.To.Errorf("table %s needs a key for each version; give it an AUTO_INCREMENT column as its primary key", t.table.Name)
	}
	return nil
}

// checkKeys refuses a unique key that the copy could break for a while, as it reads rows at different times.
func (t *target) checkKeys(at config.Term, rowKey []int) error {
	name, key := t.table.Name, t.names(t.key)
	switch {
	case len(t.key) == 0:
		return at.Errorf("table %s: name the columns that stand for one source row, such as key: [customer_id]", name)
	case slices.ContainsFunc(t.key, func(ordinal int) bool { return t.table.Columns[ordinal].IsGenerated() }):
		return at.Errorf("table %s: its key has a generated column, a prefix or an expression; give it a key of plain columns", name)
	case slices.ContainsFunc(t.key, t.manages):
		return at.Errorf("table %s: its key (%s) has a column that the pipeline fills by itself; leave that out", name, key)
	case !slices.ContainsFunc(t.table.Indexes, func(index schema.Index) bool {
		return len(without(index.Columns[:min(len(t.key), len(index.Columns))], t.key)) == 0
	}):
		return at.Errorf("table %s has no index by which to find a row; run CREATE INDEX by_source ON %[1]s (%s)", name, key)
	case t.deleted >= 0 && len(without(rowKey, t.key)) > 0:
		return at.Errorf("table %s: with soft_delete, its primary key must be (%s); change it", name, key)
	case t.dimension > 0 && len(without(rowKey, append([]int{t.surrogate}, t.key...))) > 0:
		return at.Errorf("table %s: a dimension's primary key is its AUTO_INCREMENT column, or (%s); change it", name, key)
	}
	distinct := t.key
	if t.dimension == 2 {
		distinct = append([]int{t.validFrom}, t.key...)
	}
	for _, index := range catalog.UniqueKeys(t.table) {
		if !slices.Contains(index.Columns, t.surrogate) && len(without(distinct, index.Columns)) > 0 {
			return at.Errorf("table %s: the pipeline's rows may break its unique key on (%s); make that a plain index, or extend it to (%s)",
				name, t.names(index.Columns), t.names(distinct))
		}
	}
	return nil
}

// manages reports whether the pipeline, and no expression, fills a column.
func (t *target) manages(ordinal int) bool {
	return ordinal == t.surrogate || ordinal == t.validFrom || ordinal == t.validTo || ordinal == t.current || ordinal == t.deleted
}

func (t *target) names(ordinals []int) string {
	return strings.Join(algebra.Map(ordinals, func(ordinal int) string { return t.table.Columns[ordinal].Name }), ", ")
}

func (t *target) newRow() []schema.Value { return make([]schema.Value, len(t.table.Columns)) }

func (t *target) encode(row []schema.Value) string { return txn.EncodeKey(t.table, t.key, row) }

func without(ordinals, others []int) []int {
	return slices.DeleteFunc(slices.Clone(ordinals), func(ordinal int) bool { return slices.Contains(others, ordinal) })
}
