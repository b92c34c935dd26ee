package bind

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// cte is a common table expression, linked to those declared before it. It is bound when first read.
type cte struct {
	ast       *sqlparser.CommonTableExpr
	earlier   *cte
	declared  *scope
	recursive bool
	bound     *relation
	shared    *algebra.Shared
}

func (c *cte) find(name string) *cte {
	for c != nil && c.ast.ID.String() != name {
		c = c.earlier
	}
	return c
}

// with is the scope inside a query that has this WITH clause.
func (s *scope) with(clause *sqlparser.With) (*scope, error) {
	if clause == nil {
		return s, nil
	}
	seen := map[string]bool{}
	for _, ast := range clause.CTEs {
		name := ast.ID.String()
		if seen[name] {
			return nil, schema.ErrDuplicateAlias.Errorf("Not unique table/alias: '%s'", name)
		}
		seen[name] = true
		inner := *s
		inner.ctes = &cte{ast: ast, earlier: s.ctes, declared: s, recursive: clause.Recursive && mentions(ast.Subquery, name)}
		s = &inner
	}
	return s, nil
}

func mentions(query sqlparser.SQLNode, table string) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		if from, ok := node.(*sqlparser.AliasedTableExpr); ok {
			name, ok := from.Expr.(sqlparser.TableName)
			found = found || ok && name.Qualifier.IsEmpty() && name.Name.String() == table
		}
		return !found, nil
	}, query)
	return found
}

// readCTE gives one reference its own columns.
func (b *binder) readCTE(c *cte) (*relation, error) {
	if c.bound == nil {
		if err := b.bindCTE(c); err != nil {
			return nil, err
		}
	}
	renaming := algebra.Renaming{}
	r := &relation{Query: Query{Fields: c.bound.Fields}}
	if c.shared != nil {
		r.Rel = renaming.Copy(&algebra.Reuse{Source: c.shared, Cols: c.bound.Rel.Columns()})
	} else {
		r.Rel = renaming.Copy(c.bound.Rel)
	}
	r.Columns = algebra.Map(c.bound.Columns, renaming.Of)
	r.order = algebra.Map(c.bound.order, func(k algebra.SortKey) algebra.SortKey {
		return algebra.SortKey{Expr: renaming.Expr(k.Expr), Desc: k.Desc}
	})
	return r, nil
}

func (b *binder) bindCTE(c *cte) error {
	if c.recursive {
		return b.bindRecursive(c)
	}
	r, err := b.query(c.ast.Subquery, c.declared)
	if err != nil {
		return err
	}
	c.bound, err = r.renamed(c.ast.Columns)
	if err != nil {
		return err
	}
	if len(algebra.Outer(r.Rel)) == 0 {
		c.shared = &algebra.Shared{Input: r.Rel}
	}
	return nil
}

func (b *binder) bindRecursive(c *cte) error {
	name := c.ast.ID.String()
	union, ok := c.ast.Subquery.(*sqlparser.Union)
	if !ok {
		return schema.ErrRecursionNeedsUnion.Errorf("Recursive Common Table Expression '%s' should contain a UNION", name)
	}
	if len(union.OrderBy) > 0 {
		return unsupported("ORDER BY in a recursive common table expression", "order the query that reads it")
	}
	s, err := c.declared.with(union.With)
	if err != nil {
		return err
	}
	operands := b.operands(union)
	recurses := func(o operand) bool { return mentions(o.query, name) }
	first := slices.IndexFunc(operands, recurses)
	if first <= 0 || slices.ContainsFunc(operands[first:], func(o operand) bool { return !recurses(o) }) {
		return schema.ErrRecursionNeedsAnchor.Errorf("Recursive Common Table Expression '%s' should have "+
			"one or more non-recursive query blocks followed by one or more recursive ones", name)
	}
	anchor, err := b.combine(operands[:first], s)
	if err != nil {
		return err
	}
	anchor, err = anchor.renamed(c.ast.Columns)
	if err != nil {
		return err
	}
	types := algebra.TypesOf(anchor.Columns)
	for i, t := range types {
		if t.Base >= schema.TinyInt && t.Base <= schema.BigInt {
			types[i].Length = 0 // The digits of the first value do not bound the later ones.
		}
	}
	anchor = unite([]*relation{anchor}, types)
	algebra.AllowNull(anchor.Columns)
	shared := &algebra.Shared{Previous: &algebra.Shared{}}
	if union.Limit != nil {
		cut := &relation{}
		if err := b.limit(cut, union.Limit); err != nil {
			return err
		}
		shared.Cut = cut.Rel.(*algebra.Sort)
	}
	shared.Distinct = slices.ContainsFunc(operands[first:], func(o operand) bool { return o.distinct })
	shared.Input = anchor.Rel
	if shared.Distinct {
		shared.Input = anchor.distinct().Rel
	}
	inner := *s
	inner.ctes = &cte{ast: c.ast, earlier: s.ctes, bound: anchor, shared: shared.Previous}
	steps, err := each(operands[first:], func(o operand) (*relation, error) { return b.recursiveStep(o, anchor, &inner) })
	if err != nil {
		return err
	}
	shared.Step = unite(steps, algebra.TypesOf(anchor.Columns)).Rel
	if len(algebra.Outer(shared.Input))+len(algebra.Outer(shared.Step)) > 0 {
		return unsupported("a recursive common table expression that reads an outer query's columns", "join it to the outer query instead")
	}
	c.bound, c.shared = anchor, shared
	return nil
}

// recursiveStep binds a recursive member. Its values are stored into columns of the anchor's types.
func (b *binder) recursiveStep(o operand, anchor *relation, s *scope) (*relation, error) {
	if o.operator != parse.Union {
		return nil, unsupported("INTERSECT or EXCEPT over a recursive member", "use UNION")
	}
	step, err := b.query(o.query, s)
	if err != nil {
		return nil, err
	}
	if len(step.Columns) != len(anchor.Columns) {
		return nil, errWidthsDiffer
	}
	if groupsRows(step.Rel) {
		return nil, schema.ErrAggregateInRecursion.Errorf("Recursive Common Table Expression '%s' can contain "+
			"neither aggregation nor window functions in recursive query block", s.ctes.ast.ID.String())
	}
	stored := make([]algebra.Expr, len(step.Columns))
	for i, column := range step.Columns {
		stored[i] = functions.Store(column, anchor.Columns[i].T, anchor.Fields[i].Name)
	}
	return step.projected(stored), nil
}

func groupsRows(r algebra.Rel) bool {
	switch r := behindBarrier(r).(type) {
	case *algebra.Aggregate, *algebra.Window, *algebra.Sort:
		return true
	case *algebra.Project, *algebra.Filter:
		return groupsRows(algebra.Inputs(r)[0])
	}
	return false
}
