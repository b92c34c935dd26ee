package plan

import (
	"slices"
	"strconv"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// side is one input of a join.
type side struct {
	joinSet *joinSet
	*path
}

// reductionChoice is the plan to gather only those rows of one side whose keys the other has.
type reductionChoice struct {
	reduced     int
	key, source *algebra.Column
	kept        float64
	domain      float64
	layout      *shardmap.Layout
	cost        cost
	// fileRows counts the rows of the files behind a side that is at the router.
	fileRows float64
}

const (
	reductionName = "among"
	// Fewer rows than this are cheaper to gather than to wait for the keys.
	fewestReduced = 1000
	// filterTime is what a shard takes to try one row on a Bloom filter, as a multiple of its time to join one.
	filterTime = 1.5
)

// reduction picks the side and the key whose reduction drops the most rows. It returns nil if none is legal or worthwhile.
func (st *step) reduction(sides [2]side) *reductionChoice {
	if st.Reduce == algebra.ReduceOff || st.ScansOnly || st.looping {
		return nil
	}
	var best *reductionChoice
	most, forced := -1.0, st.Reduce != algebra.ReduceAuto
	for reduced, s := range sides {
		other := sides[1-reduced]
		inRouter := s.place.distribution == onRouter
		if reduced == 0 && !st.dropsUnmatchedLeft() || !inRouter && !forced && s.rows < fewestReduced {
			continue
		}
		for i := range st.pairs {
			pair := &st.pairs[i]
			keys := [2]*algebra.Column{pair.left, pair.right}
			r := &reductionChoice{reduced: reduced, key: keys[reduced], source: keys[1-reduced]}
			rows := s.rows
			if inRouter {
				if r.fileRows = st.prunedFileRows(s, r.key); r.fileRows == 0 {
					continue
				}
				rows = r.fileRows
			}
			if pair.shapes == nil {
				pair.shapes = &[2]columnProfile{st.column(pair.left, st.left.set), st.column(pair.right, st.right.set)}
			}
			own, theirs := pair.shapes[reduced], pair.shapes[1-reduced]
			r.domain = max(own.domain, theirs.domain)
			r.kept = min(theirs.distinct/r.domain, 1)
			if spared := rows * (1 - r.kept); spared > most && (forced || other.rows < rows || r.kept < 0.5) {
				best, most = r, spared
				listing := st.receiveCost(volume{theirs.distinct, 1, 8}, s.place, s.place.shardsRunning()/2)
				r.cost.time = min(listing.time, s.rows*filterTime*st.ratesAt(s.place).Join)
				if inRouter {
					r.cost.time = -spared * fileRowTime
				} else if st.keyedBy(s.place, r.key) {
					r.layout = s.place.layout
				}
			}
		}
	}
	if best != nil && best.kept > 0.5 {
		// It is kept, at no cost and no gain, in case the true keys turn out fewer than estimated.
		best.kept, best.cost = 1, cost{}
	}
	return best
}

// applyReduction adds the test to a stage, as deep in its tree as it can go.
func (st *step) applyReduction(r *reductionChoice, from, stage *algebra.Stage) {
	column := slices.Index(from.Root.Columns(), r.source)
	// The form only shows the test in EXPLAIN. It is replaced before the stage runs.
	form := func(p algebra.Printer, call *algebra.Call) string {
		return "(" + p.Value(call.Args[0]) + " IN (<keys of " + from.Exchange.Name + ".c" + strconv.Itoa(column+1) + ">))"
	}
	test := &algebra.Function{Name: reductionName, Strict: true, Predicate: true, Forms: [...]algebra.Form{form, form, form}}
	call := &algebra.Call{Fn: test, Args: []algebra.Expr{r.key}, T: schema.Type{Base: schema.Bool}}
	dialects := st.dialectsOf(stage.Shards)
	for _, root := range []algebra.Rel{pushReduction(stage.Root, call), algebra.Where(stage.Root, call)} {
		if st.dialectsThatCompute(root, dialects) == dialects {
			stage.Root, stage.Rows = root, stage.Rows*r.kept
			stage.Reductions = append(stage.Reductions, algebra.Reduction{
				Test: test, From: from, Column: column, Method: st.Reduce, Domain: r.domain, Layout: r.layout,
			})
			return
		}
	}
}

// pushReduction follows the tested column down to the table that it comes from, and moves nothing else.
func pushReduction(r algebra.Rel, test *algebra.Call) algebra.Rel {
	column, inputs := test.Args[0].(*algebra.Column), slices.Clone(algebra.Inputs(r))
	below, side := column, 0
	switch r := r.(type) {
	case *algebra.Project:
		below = algebra.SourceOf(column, r.Items)
	case *algebra.Aggregate:
		below = algebra.SourceOf(column, r.Groups)
	case *algebra.Filter:
		if _, scans := r.Input.(*algebra.Scan); scans {
			return algebra.Where(r.Input, append(slices.Clip(r.Conds), test)...)
		}
	case *algebra.Join:
		if !algebra.Outputs(r.Left)[column] {
			side = 1
			if r.Kind != algebra.Inner {
				below = nil
			}
		}
	case *algebra.Union:
		// Only files gain from the test before their rows are united.
		if filesPrunedBy(r, column) != nil {
			return pushIntoBranches(r, test)
		}
		below = nil
	default:
		below = nil
	}
	if below == nil {
		return algebra.Where(r, test)
	}
	inputs[side] = pushReduction(inputs[side], &algebra.Call{Fn: test.Fn, Args: []algebra.Expr{below}, T: test.T})
	return algebra.WithInputs(r, inputs...)
}

func pushIntoBranches(union *algebra.Union, test *algebra.Call) algebra.Rel {
	at, branches := slices.Index(union.Cols, test.Args[0].(*algebra.Column)), slices.Clone(union.Branches)
	for i, branch := range branches {
		branches[i] = pushReduction(branch, &algebra.Call{Fn: test.Fn, Args: []algebra.Expr{union.Sources[i][at]}, T: test.T})
	}
	return algebra.WithInputs(union, branches...)
}
