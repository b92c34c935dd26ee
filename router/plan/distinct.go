package plan

import (
	"cmp"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
)

// DISTINCT aggregates over different arguments would make the shards send each combination of their values.
// So each argument may get a partial step of its own. The router unites those, with NULL for the other steps' values,
// and every aggregate skips NULL.

const (
	// Fewer combinations than this are cheaper to send than the input is to read again.
	fewestSplitRows = 2000
	// mostSplitShare is the share of the combinations' cells that the separate steps may send together.
	mostSplitShare = 0.7
)

// groupByEachArgument reports false where the one partial step that sends the combinations is as good.
func (p *planner) groupByEachArgument(group *algebra.Aggregate, input, combined option, columns *profile, rows float64) (option, bool) {
	subsets := byDistinctArgument(group.Aggs, input.place, columns)
	if len(subsets) < 2 || combined.rows < fewestSplitRows || !mayRunTwice(input.rel) {
		return option{}, false
	}
	union := &algebra.Union{}
	united, final := option{rel: union}, &algebra.Aggregate{}
	var branches []*algebra.Project
	var cells float64
	for i, aggs := range subsets {
		if i > 0 {
			input.rel = withOwnExchanges(input.rel)
		}
		partial, finish, ok := p.partialStep(&algebra.Aggregate{Groups: group.Groups, Aggs: aggs}, input, columns, rows)
		if !ok {
			return option{}, false
		}
		cells += cellsOf(partial)
		partial = p.gather(partial)
		united.cost, united.rows = united.cost.plus(partial.cost), united.rows+partial.rows
		branches = append(branches, finalInputs(partial.rel, finish, final))
	}
	if cells > mostSplitShare*cellsOf(combined) {
		return option{}, false
	}
	union.Cols = algebra.Reads(algebra.Exprs(final)...)
	for _, branch := range branches {
		padded := withNulls(branch, union.Cols)
		union.Branches, union.Sources = append(union.Branches, padded), append(union.Sources, padded.Columns())
	}
	o := p.groupAtRouter(final, united, rows, false)
	o.rel = algebra.Only(o.rel, group.Columns())
	return o, true
}

func cellsOf(o option) float64 { return o.rows * float64(len(o.rel.Columns())) }

// partialStep gives the shards' part of an aggregation, and the step that finishes it.
func (p *planner) partialStep(group *algebra.Aggregate, input option, columns *profile, rows float64) (option, *algebra.Aggregate, bool) {
	if partial, final, ok := p.countDistinctPerShard(group, input, rows); ok {
		return partial, final, true
	}
	phases, ok := aggregates.InPhases(group, false)
	if !ok {
		return option{}, nil, false
	}
	return p.groupPartially(phases, input, columns)
}

// byDistinctArgument puts together the DISTINCT aggregates of the same arguments, and all that each shard can count by itself.
// The other aggregates join the subset that sends the fewest rows.
func byDistinctArgument(aggs []algebra.Agg, at place, columns *profile) [][]algebra.Agg {
	var subsets [][]algebra.Agg
	var counted, plain []algebra.Agg
	for _, agg := range aggs {
		sameArguments := func(subset []algebra.Agg) bool { return slices.EqualFunc(subset[0].Args, agg.Args, algebra.Equal) }
		switch i := slices.IndexFunc(subsets, sameArguments); {
		case agg.Fn == aggregates.Concat:
			return nil
		case !agg.Distinct || agg.Fn == aggregates.DistinctSketch:
			plain = append(plain, agg)
		case at.colocatesGroups(agg.Args):
			counted = append(counted, agg)
		case i < 0:
			subsets = append(subsets, []algebra.Agg{agg})
		default:
			subsets[i] = append(subsets[i], agg)
		}
	}
	values := func(subset []algebra.Agg) float64 { return columns.groups(subset[0].Args) }
	slices.SortStableFunc(subsets, func(a, b []algebra.Agg) int { return cmp.Compare(values(a), values(b)) })
	if counted != nil {
		subsets = slices.Insert(subsets, 0, counted)
	}
	if subsets != nil {
		subsets[0] = append(subsets[0], plain...)
	}
	return subsets
}

// mayRunTwice reports whether a second stage over a tree would see the same rows. A shuffle deals its rows to only one.
func mayRunTwice(r algebra.Rel) bool {
	return algebra.Repeatable(r) && !algebra.ContainsRel(r, func(r algebra.Rel) bool {
		received, ok := r.(*algebra.Receive)
		return ok && received.From.Exchange.Kind == algebra.Shuffle
	})
}

// withOwnExchanges has the router send again what a tree receives, as an exchange serves one stage on the shards.
func withOwnExchanges(r algebra.Rel) algebra.Rel {
	received, ok := r.(*algebra.Receive)
	if !ok {
		return algebra.MapInputs(r, withOwnExchanges)
	}
	from := received.From
	exchange := algebra.Exchange{Kind: from.Exchange.Kind, Key: from.Exchange.Key, Layout: from.Exchange.Layout, Limit: algebra.NoLimit}
	return &algebra.Receive{From: &algebra.Stage{Root: receive(from), Exchange: exchange, Rows: from.Rows}, Cols: received.Cols}
}

// finalInputs computes the keys and arguments of one subset's final step, and adds its aggregates to the common one.
func finalInputs(partial algebra.Rel, own, common *algebra.Aggregate) *algebra.Project {
	project := &algebra.Project{Input: partial}
	for i, key := range own.Groups {
		if i == len(common.Groups) {
			common.Groups = append(common.Groups, algebra.Item{Col: key.Col, Expr: &algebra.Column{Name: key.Col.Name, T: key.Col.T}})
		}
		project.Items = append(project.Items, algebra.Item{Col: common.Groups[i].Expr.(*algebra.Column), Expr: key.Expr})
	}
	for _, agg := range own.Aggs {
		agg.Args = algebra.Map(agg.Args, func(arg algebra.Expr) algebra.Expr {
			if algebra.IsConst(arg) && !agg.Distinct {
				return arg
			}
			column := &algebra.Column{Name: "value", T: arg.Type().Nullable()}
			project.Items = append(project.Items, algebra.Item{Col: column, Expr: arg})
			return column
		})
		common.Aggs = append(common.Aggs, agg)
	}
	return project
}

// withNulls gives a projection one new column for each of these, which is NULL where it has no such item.
func withNulls(project *algebra.Project, columns []*algebra.Column) algebra.Rel {
	padded := &algebra.Project{Input: project.Input}
	for _, column := range columns {
		var value algebra.Expr = algebra.NullConst(column.T)
		if at := slices.Index(project.Columns(), column); at >= 0 {
			value = project.Items[at].Expr
		}
		padded.Items = append(padded.Items, algebra.NewItem(column.Name, value))
	}
	return padded
}
