package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

var boolType = schema.Type{Base: schema.Bool, NotNull: true}

func hasSubquery(exprs ...algebra.Expr) bool {
	return slices.ContainsFunc(exprs, func(e algebra.Expr) bool {
		return algebra.Contains(e, func(part algebra.Expr) bool {
			_, ok := part.(*algebra.Subquery)
			return ok
		})
	})
}

// unnest turns every subquery and every LATERAL table into a plain join. It may add columns to the result.
func unnest(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, unnest)
	if join, ok := r.(*algebra.Join); ok {
		return limitJoins(unnestJoin(join))
	}
	if !hasSubquery(algebra.Exprs(r)...) {
		return r
	}
	if filter, ok := r.(*algebra.Filter); ok {
		return unnestFilter(filter.Input, filter.Conds)
	}
	h := newHoister(algebra.Inputs(r)[0])
	r = algebra.MapExprs(r, h.expr)
	return algebra.WithInputs(r, h.input)
}

// mostUnnested bounds the joins that unnesting makes. Some subqueries need two
// copies of their input, so each level of those doubles the tree.
const mostUnnested = 2000

var errTooManyJoins = schema.ErrTooDeep.Errorf("the statement's correlated subqueries grow into more than %d joins; "+
	"compute some of them in a common table expression", mostUnnested)

// oversizedTree replaces a tree that is past that bound, so that the levels above it are unnested quickly.
type oversizedTree []*algebra.Column

func (o *oversizedTree) Columns() []*algebra.Column { return *o }

func isOversized(r algebra.Rel) bool {
	_, ok := r.(*oversizedTree)
	return ok
}

// joinsIn counts no further than just past the bound.
func joinsIn(r algebra.Rel) int {
	joins := 0
	var exceeds func(algebra.Rel) bool
	exceeds = func(r algebra.Rel) bool {
		switch r.(type) {
		case *algebra.Join:
			joins++
		case *oversizedTree:
			joins += mostUnnested + 1
		}
		return joins > mostUnnested || slices.ContainsFunc(algebra.Inputs(r), exceeds)
	}
	exceeds(r)
	return joins
}

// limitJoins replaces a tree that has too many joins by an oversizedTree.
func limitJoins(r algebra.Rel) algebra.Rel {
	if joinsIn(r) <= mostUnnested {
		return r
	}
	columns := oversizedTree(r.Columns())
	return &columns
}

func unnestJoin(join *algebra.Join) algebra.Rel {
	nested, on := algebra.Split(join.On, func(cond algebra.Expr) bool { return hasSubquery(cond) })
	if join.Kind == algebra.Inner || len(nested) == 0 {
		plain := &algebra.Join{Kind: join.Kind, Left: join.Left, Right: join.Right, On: on, Mark: join.Mark}
		return unnestFilter(decorrelate(plain), nested)
	}
	// A subquery that reads nothing of the right side is computed for the left rows. Any other filters the right side, laterally.
	left, right := newHoister(join.Left), algebra.Outputs(join.Right)
	nested = algebra.Map(nested, func(cond algebra.Expr) algebra.Expr {
		return algebra.Replace(cond, func(part algebra.Expr) algebra.Expr {
			if _, ok := part.(*algebra.Subquery); ok && !right.Touches(part) && len(algebra.Reads(part)) > 0 {
				return left.expr(part)
			}
			return nil
		})
	})
	return decorrelate(&algebra.Join{Kind: join.Kind, Left: left.input, Right: unnestFilter(join.Right, nested), On: on, Mark: join.Mark})
}

// unnestFilter applies the plain conditions first, so that subqueries are asked about fewer rows.
func unnestFilter(input algebra.Rel, conds []algebra.Expr) algebra.Rel {
	nested, plain := algebra.Split(conds, func(cond algebra.Expr) bool { return hasSubquery(cond) })
	h := newHoister(algebra.Where(input, plain...))
	for _, cond := range nested {
		subquery, _ := cond.(*algebra.Subquery)
		kind := algebra.Semi
		if not := algebra.CallOf(cond, "not"); not != nil {
			subquery, _ = not.Args[0].(*algebra.Subquery)
			kind = algebra.Anti
		}
		if subquery == nil || subquery.Kind == algebra.Scalar {
			cond = h.expr(cond)
			h.input = algebra.Where(h.input, cond)
			continue
		}
		subquery = h.prepare(subquery, kind == algebra.Anti)
		h.match(kind, subquery, subquery.Test)
		if kind == algebra.Anti && mayBeUnknown(subquery) {
			unknown := h.unknown(subquery)
			h.input = algebra.Where(h.input, algebra.Conjuncts(functions.Not(unknown))...)
		}
	}
	return h.input
}

// hoister joins the subqueries of one operator's expressions to its input.
type hoister struct {
	input  algebra.Rel
	values map[*algebra.Subquery]algebra.Expr
}

func newHoister(input algebra.Rel) *hoister {
	return &hoister{input: input, values: map[*algebra.Subquery]algebra.Expr{}}
}

func (h *hoister) expr(e algebra.Expr) algebra.Expr {
	return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		subquery, ok := part.(*algebra.Subquery)
		if ok && h.values[subquery] == nil {
			h.values[subquery] = h.value(subquery)
		}
		return h.values[subquery]
	})
}

func (h *hoister) value(subquery *algebra.Subquery) algebra.Expr {
	if subquery.Kind == algebra.Scalar {
		row, value := singleRow(unnest(algebra.Renaming{}.Copy(subquery.Input)))
		h.attach(row)
		return value
	}
	subquery = h.prepare(subquery, true)
	found := h.match(algebra.Mark, subquery, subquery.Test)
	if !mayBeUnknown(subquery) {
		return found
	}
	return functions.Or(found, functions.And(h.unknown(subquery), algebra.NullConst(boolType)))
}

// singleRow returns at most one row, and the value of a scalar subquery on it.
func singleRow(rows algebra.Rel) (algebra.Rel, algebra.Expr) {
	column := rows.Columns()[0]
	if props.Unique(rows, nil) {
		return rows, column
	}
	if len(algebra.Outer(rows)) == 0 {
		rows = &algebra.Sort{Input: rows, Limit: 2}
	}
	count, value := aggregates.New(aggregates.Count, aggregates.CountType), aggregates.New(aggregates.Any, column.T.Nullable(), column)
	return &algebra.Aggregate{Input: rows, Aggs: []algebra.Agg{count, value}}, functions.Must("single row", count.Col, value.Col)
}

// attach joins a relation of at most one row to each input row.
func (h *hoister) attach(row algebra.Rel) {
	h.input = limitJoins(decorrelate(&algebra.Join{Kind: algebra.Left, Left: h.input, Right: row}))
}

func mayBeUnknown(subquery *algebra.Subquery) bool {
	return subquery.Kind == algebra.Any && !subquery.Test.Type().NotNull
}

// prepare unnests the inside of an EXISTS or an ANY. With threeValued, NULL must be told from false. That reads
// the rows twice, so they are shared if two runs could differ or the copies could multiply.
func (h *hoister) prepare(subquery *algebra.Subquery, threeValued bool) *algebra.Subquery {
	prepared := *subquery
	if subquery.Kind == algebra.Any {
		prepared.Test = h.expr(subquery.Test)
	}
	nests := func(r algebra.Rel) bool { return hasSubquery(algebra.Exprs(r)...) }
	once := threeValued && mayBeUnknown(&prepared) && (algebra.ContainsRel(prepared.Input, nests) || !algebra.Repeatable(prepared.Input))
	prepared.Input = unnest(prepared.Input)
	if once {
		prepared.Input = share(prepared.Input)
	}
	return &prepared
}

// match joins a copy of a subquery on a test, which may be nil. For a mark join it returns the mark.
func (h *hoister) match(kind algebra.JoinKind, subquery *algebra.Subquery, test algebra.Expr) *algebra.Column {
	renaming := algebra.Renaming{}
	join := &algebra.Join{Kind: kind, Left: h.input, Right: renaming.Copy(subquery.Input)}
	if test != nil {
		join.On = algebra.Conjuncts(renaming.Expr(test))
	}
	if kind == algebra.Mark {
		join.Mark = &algebra.Column{Name: "found", T: boolType}
	}
	h.input = limitJoins(decorrelate(join))
	return join.Mark
}

// unknown is true where the test of an ANY is NULL for some row of the subquery. For a plain comparison that follows
// from two counts, of all rows and of those that are not NULL. Any other test needs a second mark join.
func (h *hoister) unknown(subquery *algebra.Subquery) algebra.Expr {
	own := algebra.Outputs(subquery.Input)
	test, ok := subquery.Test.(*algebra.Call)
	if !ok || props.Mirrored[test.Fn.Name] == "" || own.Touches(test.Args[0]) || !own.Covers(test.Args[1]) {
		return h.match(algebra.Mark, subquery, functions.Must("is null", subquery.Test))
	}
	renaming := algebra.Renaming{}
	input := renaming.Copy(subquery.Input)
	rows := aggregates.New(aggregates.Count, aggregates.CountType)
	values := aggregates.New(aggregates.Count, aggregates.CountType, renaming.Expr(test.Args[1]))
	h.attach(&algebra.Aggregate{Input: input, Aggs: []algebra.Agg{rows, values}})
	var causes []algebra.Expr
	if !test.Args[1].Type().NotNull {
		causes = append(causes, functions.Must(">", rows.Col, values.Col))
	}
	if !test.Args[0].Type().NotNull {
		causes = append(causes, functions.And(functions.Must("is null", test.Args[0]), functions.Must(">", rows.Col, algebra.IntConst(0))))
	}
	return functions.Or(causes...)
}

// checkSubqueriesOnce moves the check for a second row into each uncorrelated scalar subquery that a filter compares with.
// The filter is then a plain comparison, which any shard can test.
func checkSubqueriesOnce(root algebra.Rel) algebra.Rel {
	return rewriteAll(root, func(r algebra.Rel) algebra.Rel {
		if _, ok := r.(*algebra.Filter); !ok || !hasSubquery(algebra.Exprs(r)...) {
			return r
		}
		return algebra.MapExprs(r, func(cond algebra.Expr) algebra.Expr {
			return algebra.Replace(cond, func(part algebra.Expr) algebra.Expr {
				if call, ok := part.(*algebra.Call); ok && call.Fn.Strict {
					return nil
				}
				subquery, ok := part.(*algebra.Subquery)
				if !ok || subquery.Kind != algebra.Scalar || len(algebra.Reads(subquery)) > 0 {
					return part
				}
				rows, value := singleRow(subquery.Input)
				checked := &algebra.Project{Input: rows, Items: []algebra.Item{algebra.Define("value", value)}}
				return &algebra.Subquery{Input: checked, T: subquery.T}
			})
		})
	})
}
