package rewrite

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// mutation prints an INSERT of a tree's rows, or an UPDATE or a DELETE whose input only filters its table.
// Each value must have the form in which its column stores it.
func (q *queryPrinter) mutation(m *algebra.Mutation) string {
	if m.Kind == algebra.Insert {
		return q.insert(m)
	}
	q.columns = map[*algebra.Column]Binding{}
	for ordinal, column := range m.Old {
		q.columns[column] = q.dialect.StoredColumn(m.Table, ordinal, "")
	}
	hint, stored := "", q.dialect.StoredTable(m.Table)
	if m.ByKey {
		hint = q.dialect.indexHint(m.Table)
	}
	sql := "DELETE " + hint + "FROM " + stored
	if m.Kind == algebra.Update {
		sql = "UPDATE " + hint + stored + " SET " + strings.Join(q.assignments(m), ", ")
	}
	if filter, ok := m.Input.(*algebra.Filter); ok {
		sql += " WHERE " + strings.Join(algebra.Map(filter.Conds, q.Condition), " AND ")
	}
	return sql
}

// insert takes a value for every column, each a constant or one of the input's.
func (q *queryPrinter) insert(m *algebra.Mutation) string {
	values := make([]algebra.Expr, len(m.Table.Columns))
	for _, a := range m.Set {
		values[a.Ordinal] = a.Value
	}
	b := q.derived(q.rel(m.Input))
	items := algebra.Map(q.dialect.StoredFields(m.Table), func(field Field) string {
		return q.over(b).fieldValue(field, values[field.Ordinal])
	})
	if q.err != nil {
		return ""
	}
	return "INSERT INTO " + q.dialect.StoredTable(m.Table) + " " + q.dialect.FieldList(m.Table) + " " + q.render(b, items)
}

// fieldValue prints what a stored field holds for a value: the value itself, or its weight.
func (p *exprPrinter) fieldValue(field Field, value algebra.Expr) string {
	if !field.Weight {
		return algebra.Bare(p.Value(value))
	}
	weight, ok := p.Key(value)
	if !ok {
		return p.decline("the weight of a computed text")
	}
	return algebra.Bare(weight)
}

// assignments prints a SET list whose values all read the row as it was.
func (q *queryPrinter) assignments(m *algebra.Mutation) (items []string) {
	set, fields := m.Set, q.dialect.StoredFields(m.Table)
	if q.dialect.Engine == schema.MySQL {
		set = q.readersFirst(m)
	}
	for _, a := range set {
		for _, field := range fields {
			if field.Ordinal == a.Ordinal {
				items = append(items, q.dialect.Identifier(field.Name)+" = "+q.fieldValue(field, a.Value))
			}
		}
	}
	return items
}

// readersFirst assigns each column after the values that read it, since in MySQL a later item sees what an earlier one has stored.
func (q *queryPrinter) readersFirst(m *algebra.Mutation) (ordered []algebra.Assignment) {
	waiting := slices.Clone(m.Set)
	isUnread := func(a algebra.Assignment) bool {
		return !slices.ContainsFunc(waiting, func(other algebra.Assignment) bool {
			// A text and its weight are two items.
			isOneItem := other.Ordinal == a.Ordinal && !q.dialect.weighted(m.Table, a.Ordinal)
			return !isOneItem && slices.Contains(algebra.Reads(other.Value), m.Old[a.Ordinal])
		})
	}
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, isUnread)
		if next < 0 {
			q.decline("assignments that read each other")
			return nil
		}
		ordered = append(ordered, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return ordered
}
