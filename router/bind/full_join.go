package bind

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// markedJoin binds a join of the syntax tree, which may stand for a construct that the grammar lacks.
func (b *binder) markedJoin(join *sqlparser.JoinTableExpr, s *scope, outside names) (*tables, error) {
	if sample := parse.SampleOf(join); sample != nil {
		return b.sample(sample, s)
	}
	switch full := parse.FullJoinOf(join); {
	case full == nil:
		return b.join(join, s, outside)
	case full.Aliased != nil && !s.lacksHiddenTable(full):
		return b.join(full.Aliased, s, outside)
	default:
		return b.fullJoin(full.Join, s, outside)
	}
}

// lacksHiddenTable reports whether MySQL refuses t FULL JOIN u ON ...: the condition reads t, and no table in reach has that name.
func (s *scope) lacksHiddenTable(full *parse.FullJoin) bool {
	name := full.Hidden.Name.String()
	var isRead, isFound bool
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // The visitor never fails.
		switch node := node.(type) {
		case *sqlparser.ColName:
			isRead = isRead || node.Qualifier.Name.String() == name
		case *sqlparser.AliasedTableExpr:
			isFound = isFound || node.As.String() == name || node.As.IsEmpty() && tableNamed(node) == name
			return false, nil
		case *sqlparser.JSONTableExpr:
			isFound = isFound || node.Alias.String() == name
		case *sqlparser.Subquery:
			return false, nil
		}
		return true, nil
	}, full.Aliased)
	for level := s.outer; level != nil; level = level.outer {
		isFound = isFound || slices.ContainsFunc(level.sources, func(t *source) bool { return t.alias == name })
	}
	return isRead && !isFound
}

func (b *binder) fullJoin(join *sqlparser.JoinTableExpr, s *scope, outside names) (*tables, error) {
	left, err := b.tableExpr(join.LeftExpr, s, outside)
	if err != nil {
		return nil, err
	}
	right, err := b.tableExpr(join.RightExpr, s, outside)
	if err != nil {
		return nil, err
	}
	if err := checkJoinable(left.names, right.names); err != nil {
		return nil, err
	}
	rel := &algebra.Join{Kind: algebra.Full, Left: left.rel, Right: right.rel}
	result := &tables{names: left.and(right.names), rel: rel}
	using, merges := mergedColumns(join, left, right)
	if merges {
		result.star, rel.On, err = b.using(using, left.names, right.names)
	} else {
		defer b.inFilter(false)()
		rel.On, err = b.conjuncts(join.Condition.On, s.withNames(result.names), onClause)
	}
	if err != nil {
		return nil, err
	}
	if err := checkFullJoin(rel); err != nil {
		return nil, err
	}
	algebra.AllowNull(rel.Columns())
	return result, b.mergeEitherSide(result, using, right.names)
}

// mergeEitherSide gives each column of a USING the value of whichever side has one.
func (b *binder) mergeEitherSide(joined *tables, using sqlparser.Columns, right names) error {
	var items []algebra.Item
	for i, column := range joined.star {
		at := slices.IndexFunc(using, func(name sqlparser.IdentifierCI) bool { return strings.EqualFold(name.String(), column.Name) })
		if at < 0 {
			continue
		}
		other, err := right.find(&sqlparser.ColName{Name: using[at]}, fromClause)
		if err != nil {
			return err
		}
		either, err := b.call("coalesce", column.value, other.value)
		if err != nil {
			return err
		}
		merged := &algebra.Column{Name: column.Name, T: columnType(either.Type())}
		items = append(items, algebra.Item{Col: merged, Expr: either})
		joined.star[i] = &fromColumn{Field: Field{Name: column.Name}, value: merged}
	}
	joined.rel = algebra.WithItems(joined.rel, items...)
	return nil
}

// mostCopiedFullJoins bounds the full joins that cannot be computed once. Each of them doubles those inside it.
const mostCopiedFullJoins = 6

// checkFullJoin refuses what cannot be computed twice: a full join reads its sides and its condition in two branches.
func checkFullJoin(join *algebra.Join) error {
	condition := &algebra.Filter{Input: algebra.OneRow(), Conds: join.On}
	isRandom := func(r algebra.Rel) bool { return slices.ContainsFunc(algebra.Exprs(r), algebra.Volatile) }
	isRecursive := func(r algebra.Rel) bool {
		reuse, ok := r.(*algebra.Reuse)
		return ok && reuse.Source.Input == nil
	}
	copied := []algebra.Rel{condition}
	for _, side := range algebra.Inputs(join) {
		if len(algebra.Outer(side)) > 0 {
			copied = append(copied, side)
		}
	}
	parts := &algebra.Union{Branches: copied}
	inner := 0
	isTooMany := func(r algebra.Rel) bool {
		if join, ok := r.(*algebra.Join); ok && join.Kind == algebra.Full {
			inner++
		}
		return inner >= mostCopiedFullJoins
	}
	switch {
	case algebra.ContainsRel(parts, isRandom):
		return unsupported("a random value in the condition or a correlated side of a FULL JOIN", "compute it in a common table expression")
	case algebra.ContainsRel(join, isRecursive):
		return unsupported("a FULL JOIN with the recursive table inside its own definition", "use a LEFT JOIN from that table")
	case algebra.ContainsRel(parts, isTooMany):
		return schema.ErrTooDeep.Errorf("more than %d FULL JOINs nest through their conditions or read an outer query's columns; "+
			"compute some of them in a common table expression", mostCopiedFullJoins)
	}
	return nil
}
