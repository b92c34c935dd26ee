package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
)

// domain decorrelates any tree, after Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
// The tree is computed for all the different values of the outer columns at once. Each of its rows
// carries the value that it belongs to, and no operator mixes the rows of two values.
type domain struct {
	correlation
	// columns lists the outer columns that are read.
	columns []*algebra.Column
	// values has a row for each different value: those columns, then the spellings of the texts among them.
	values algebra.Rel
	// joinBudget is the number of joins that further copies of values may add.
	joinBudget *int
}

// mostCopied is the number of joins past which a domain is taken from only a part of the outer rows' tree.
const mostCopied = 6

func joinOnDomain(join *algebra.Join) algebra.Rel {
	left := join.Left
	d := domain{correlation: correlation{algebra.Outputs(left)}, joinBudget: new(mostUnnested)}
	d.columns, _ = algebra.Split(algebra.Outer(join.Right), d.outer.Has)
	if !algebra.Repeatable(left) {
		left = share(left)
	}
	keys := algebra.Passing(d.columns)
	for _, column := range d.columns {
		if props.HasSpellings(column.T) {
			keys = append(keys, algebra.NewItem("spelling", props.Spelling(column)))
		}
	}
	d.values = &algebra.Aggregate{Input: producerOf(left, d.columns), Groups: keys}
	right, carried := d.push(join.Right)
	on := slices.Concat(join.On, d.same(algebra.Map(keys, func(key algebra.Item) algebra.Expr { return key.Expr }), carried))
	if join.Kind == algebra.Left {
		algebra.AllowNull(right.Columns())
	}
	return &algebra.Join{Kind: join.Kind, Left: left, Right: right, On: on, Mark: join.Mark}
}

// producerOf finds the part of a large tree that produces some columns, so that nested domains do not copy all of it.
// The domain may then have values that no outer row has. That is harmless: their rows find no partner.
func producerOf(r algebra.Rel, columns []*algebra.Column) algebra.Rel {
	if joinsIn(r) <= mostCopied {
		return r
	}
	var parts []algebra.Rel
	switch r := r.(type) {
	case *algebra.Filter, *algebra.Project:
		parts = algebra.Inputs(r)
	case *algebra.Join:
		parts = algebra.Inputs(r)
		if r.Kind != algebra.Inner {
			parts = parts[:1]
		}
	}
	for _, part := range parts {
		if _, missing := algebra.Split(columns, algebra.Outputs(part).Has); len(missing) == 0 {
			return producerOf(part, columns)
		}
	}
	return r
}

// same compares two values of the domain. A text is compared by its spelling alone.
func (d domain) same(a []algebra.Expr, b []*algebra.Column) []algebra.Expr {
	var conds []algebra.Expr
	for i, column := range b {
		switch {
		case props.HasSpellings(column.T):
		case a[i].Type().NotNull:
			conds = append(conds, functions.Must("=", a[i], column))
		default:
			conds = append(conds, functions.Must("<=>", a[i], column))
		}
	}
	return conds
}

func (d domain) copy() (algebra.Rel, []*algebra.Column) {
	if *d.joinBudget < 0 {
		columns := oversizedTree(algebra.Twins(d.values.Columns()))
		return &columns, columns
	}
	*d.joinBudget -= joinsIn(d.values)
	values := algebra.Renaming{}.Copy(d.values)
	return values, values.Columns()
}

// withCarriedColumns makes an operator read the carried value in place of the outer columns.
func (d domain) withCarriedColumns(carried []*algebra.Column, r algebra.Rel, inputs ...algebra.Rel) algebra.Rel {
	renaming := algebra.Renaming{}
	for i, column := range d.columns {
		renaming[column] = carried[i]
	}
	return algebra.MapExprs(algebra.WithInputs(r, inputs...), renaming.Expr)
}

// push returns the tree's rows for every value of the domain, and the columns that carry the value.
func (d domain) push(r algebra.Rel) (algebra.Rel, []*algebra.Column) {
	if !d.within(r) {
		values, carried := d.copy()
		return &algebra.Join{Left: values, Right: r}, carried
	}
	switch r := r.(type) {
	case *algebra.Join:
		return d.pushJoin(r)
	case *algebra.Union:
		return d.pushUnion(r)
	}
	input, carried := d.push(algebra.Inputs(r)[0])
	switch r := d.withCarriedColumns(carried, r, input).(type) {
	case *algebra.Project:
		return &algebra.Project{Input: input, Items: slices.Concat(r.Items, algebra.Passing(carried))}, carried
	case *algebra.Aggregate:
		grouped := &algebra.Aggregate{Input: input, Groups: slices.Concat(r.Groups, algebra.Passing(carried)), Aggs: r.Aggs}
		if len(r.Groups) > 0 {
			return grouped, carried
		}
		values, every := d.copy()
		return fillEmptyGroups(values, grouped, d.same(algebra.AsExprs(every), carried)), every
	case *algebra.Sort, *algebra.Window:
		return perPartition(r, input, algebra.AsExprs(carried)), carried
	default:
		return r, carried
	}
}

func (d domain) pushJoin(join *algebra.Join) (algebra.Rel, []*algebra.Column) {
	if join.Kind == algebra.Inner && !d.within(join.Left) {
		right, carried := d.push(join.Right)
		return d.withCarriedColumns(carried, join, join.Left, right), carried
	}
	left, carried := d.push(join.Left)
	if !d.within(join.Right) {
		return d.withCarriedColumns(carried, join, left, join.Right), carried
	}
	right, other := d.push(join.Right)
	both := d.withCarriedColumns(carried, join, left, right).(*algebra.Join)
	both.On = slices.Concat(both.On, d.same(algebra.AsExprs(carried), other))
	if join.Kind == algebra.Left {
		algebra.AllowNull(other)
	}
	return both, carried
}

func (d domain) pushUnion(union *algebra.Union) (algebra.Rel, []*algebra.Column) {
	carried := algebra.Twins(d.values.Columns())
	pushed := &algebra.Union{Cols: slices.Concat(union.Cols, carried)}
	for i, branch := range union.Branches {
		branch, sources := d.push(branch)
		pushed.Branches = append(pushed.Branches, branch)
		pushed.Sources = append(pushed.Sources, slices.Concat(union.Sources[i], sources))
	}
	return pushed, carried
}
