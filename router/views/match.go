package views

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
)

// match is one try at computing a grouping from a view, whose tables have been paired with some of the query's.
type match struct {
	view *View
	// paired has the query's scan for each of the view's, and replaced has all of their columns.
	paired   []*algebra.Scan
	replaced algebra.ColumnSet
	// conds, keys, measures and moments are the view's, over the query's columns.
	conds, keys, moments []algebra.Expr
	measures             []algebra.Agg
	twins                classes
	// stored reads the view's table. It has the keys, and then the measures.
	stored *algebra.Scan
	// obstacle is the first reason why the view cannot serve.
	obstacle string
}

func newMatch(v *View, paired []*algebra.Scan) *match {
	m := &match{view: v, paired: paired, replaced: algebra.ColumnSet{}, stored: &algebra.Scan{Table: v.Table, Layout: v.Layout}}
	renaming := algebra.Renaming{}
	for i, scan := range paired {
		for at, column := range scan.Cols {
			m.replaced[column] = true
			if own := v.scans[i].ColumnsAt(scan.Ordinals[at]); own != nil {
				renaming[own[0]] = column
			}
		}
	}
	m.conds, m.keys = algebra.Map(v.conds, renaming.Expr), algebra.Map(v.keys, renaming.Expr)
	m.moments = algebra.Map(v.periods, func(p period) algebra.Expr { return renaming.Expr(p.moment) })
	m.twins = classesOf(m.conds, interchangeable)
	for _, key := range m.keys {
		// A key that is a column keeps its identity, so that a subquery may still read it.
		m.stored.Cols = append(m.stored.Cols, algebra.Define("key", key).Col)
	}
	for _, agg := range v.measures {
		agg.Col, agg.Args = &algebra.Column{Name: agg.Col.Name, T: agg.Col.T}, algebra.Map(agg.Args, renaming.Expr)
		m.measures, m.stored.Cols = append(m.measures, agg), append(m.stored.Cols, agg.Col)
	}
	m.stored.Ordinals = v.Table.Ordinals()[firstKey:]
	return m
}

func (m *match) fail(format string, args ...string) {
	if m.obstacle == "" {
		m.obstacle = fmt.Sprintf(format, algebra.Map(args, func(arg string) any { return arg })...)
	}
}

// rewrite gives the grouping over the view's table. It holds only if there is no obstacle afterwards.
func (m *match) rewrite(group *algebra.Aggregate, b *block) *algebra.Aggregate {
	m.checkRowsKept(b.conds)
	var input algebra.Rel = m.stored
	for _, leaf := range b.leaves {
		if scan, ok := leaf.(*algebra.Scan); !ok || !slices.Contains(m.paired, scan) {
			input = &algebra.Join{Left: input, Right: leaf}
		}
	}
	for _, join := range b.outerJoins {
		input = &algebra.Join{Kind: join.Kind, Left: input, Right: join.Right, On: algebra.Map(join.On, m.overKeys)}
	}
	served := &algebra.Aggregate{Input: algebra.Where(input, m.furtherConditions(b.conds)...), Level: group.Level, Sets: group.Sets}
	for _, key := range group.Groups {
		served.Groups = append(served.Groups, algebra.Item{Col: key.Col, Expr: m.overKeys(b.defined.Inline(key.Expr))})
	}
	for _, agg := range algebra.MapExprs(group, b.defined.Inline).(*algebra.Aggregate).Aggs {
		served.Aggs = append(served.Aggs, m.aggregate(agg))
	}
	// Subqueries and LATERAL tables are left as they are, so all that they read must still be there.
	outer := algebra.SetOf(algebra.Outer(group)...)
	for _, column := range algebra.Outer(served) {
		if !outer[column] {
			m.fail("a subquery reads %s, which is not among its keys", column.Name)
		}
	}
	return served
}

func (m *match) checkRowsKept(conds []algebra.Expr) {
	equal, twins := classesOf(conds, transitive), classesOf(conds, interchangeable)
	for _, cond := range m.conds {
		if !equal.equates(cond) && !twins.implies(conds, cond) {
			m.fail("it has only the rows that pass its condition on %s", namesOf(algebra.Reads(cond)))
		}
	}
}

// furtherConditions gives those of the query that the view has not applied.
func (m *match) furtherConditions(conds []algebra.Expr) (further []algebra.Expr) {
	equal := classesOf(m.conds, transitive)
	for _, cond := range conds {
		if equal.equates(cond) || m.twins.implies(m.conds, cond) {
			continue
		}
		if column := m.lookedUp(cond); column != nil {
			m.fail("the table's own key on %s finds the rows sooner", column.Name)
		}
		further = append(further, m.overKeys(cond))
	}
	return further
}

// lookedUp returns the column of a condition that gives a whole unique key of a table its values, or nil.
func (m *match) lookedUp(cond algebra.Expr) *algebra.Column {
	r := props.RestrictionOf(cond)
	if r.Operator != "=" && r.Operator != "in" || len(m.paired) > 1 {
		return nil
	}
	scan := m.paired[0]
	for _, index := range scan.Table.Indexes {
		if slices.Equal(scan.UniqueKey(index), []*algebra.Column{r.Column}) {
			return r.Column
		}
	}
	return nil
}

// overKeys is derive for an expression that the view cannot serve without.
func (m *match) overKeys(e algebra.Expr) algebra.Expr {
	derived, lacking := m.derive(e)
	if lacking != "" {
		m.fail("%s", lacking)
	}
	return derived
}

// derive computes an expression from the keys and the other tables. If it cannot, it says what the view lacks.
func (m *match) derive(e algebra.Expr) (derived algebra.Expr, lacking string) {
	if readsChance(e) {
		return e, "a random value must be drawn for each row"
	}
	derived = algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		if stored := m.fromOneKey(part); stored != nil {
			return stored
		}
		if column, ok := part.(*algebra.Column); ok && m.replaced[column] && lacking == "" {
			lacking = m.describeLack(column)
		}
		return nil
	})
	return derived, lacking
}

// fromOneKey returns nil unless an expression is a key, or follows from the start of a period.
func (m *match) fromOneKey(e algebra.Expr) algebra.Expr {
	for i, key := range m.keys {
		if m.twins.same(e, key) {
			return m.stored.Cols[i]
		}
	}
	for i, p := range m.view.periods {
		moment := steadyWithin(e, p.grain)
		if moment == nil || !m.twins.same(moment, m.moments[i]) {
			continue
		}
		return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
			if part == moment {
				return m.stored.Cols[p.key]
			}
			return nil
		})
	}
	return nil
}

func (m *match) describeLack(column *algebra.Column) string {
	for i, p := range m.view.periods {
		if m.twins.same(m.moments[i], column) {
			return "it has " + column.Name + " only by the " + grainNames[p.grain]
		}
	}
	if (algebra.ColumnSet{}).With(m.keys...).Has(column) {
		return "it groups by another function of " + column.Name
	}
	return "it does not group by " + column.Name
}

func readsChance(e algebra.Expr) bool {
	return algebra.ContainsRel(algebra.Where(algebra.OneRow(), e), func(r algebra.Rel) bool {
		return slices.ContainsFunc(algebra.Exprs(r), algebra.Volatile)
	})
}

func namesOf(columns []*algebra.Column) string {
	return strings.Join(algebra.Map(columns, func(column *algebra.Column) string { return column.Name }), ", ")
}
