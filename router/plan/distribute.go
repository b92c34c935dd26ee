package plan

import (
	"cmp"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// options lists the cheapest way to compute a normalized tree at each place that is worth knowing.
func (p *planner) options(r algebra.Rel) []option {
	if startsJoins(r) {
		return p.newSearch(r, nil).options()
	}
	switch r := r.(type) {
	case *algebra.Scan:
		return []option{{rel: r, place: placeOf(r), rows: p.estimate(r).rows}}
	case *algebra.Values:
		return []option{valuesOption(r)}
	case *algebra.Receive:
		return []option{{rel: r, rows: r.From.Rows}}
	case *algebra.Reuse:
		stage := p.stageOf(r.Source)
		return []option{{rel: &algebra.Receive{From: stage, Cols: r.Cols}, rows: stage.Rows}}
	case *algebra.Union:
		return p.unionOptions(r)
	case *algebra.Aggregate:
		return p.aggregateOptions(r)
	case *algebra.Sort:
		return p.sortOptions(r)
	}
	return mapOptions(p.options(algebra.Inputs(r)[0]), func(input option) option {
		switch r := r.(type) {
		case *algebra.Filter:
			return p.filter(r, input)
		case *algebra.Project:
			return p.project(r, input)
		case *algebra.Window:
			return p.window(r, input)
		}
		return applyTo(r, p.gather(input), p.estimate(r).rows)
	})
}

func mapOptions(inputs []option, step func(option) option) (options []option) {
	for _, input := range inputs {
		options = keepCheapest(options, step(input))
	}
	return options
}

// valuesOption prints a few rows into SQL, and hands over more in bulk.
func valuesOption(values *algebra.Values) option {
	const mostPrinted = 4
	o := option{rel: values, rows: float64(len(values.Rows))}
	if len(values.Rows) > mostPrinted {
		o.rel = receive(newStage(o, gathered))
	}
	return o
}

// applyTo applies an operator where its input is.
func applyTo(r algebra.Rel, input option, rows float64) option {
	input.rel = algebra.WithInputs(r, input.rel)
	input.rows = rows
	return input
}

// onShards applies an operator where its input is, if that is on shards that can compute it.
func (p *planner) onShards(r algebra.Rel, input option, rows float64) (option, bool) {
	o, ok := applyTo(r, input, rows), false
	if input.place.distribution != onRouter {
		o.place, ok = p.canCompute(o.rel, input.place)
	}
	return o, ok
}

func (p *planner) filter(filter *algebra.Filter, input option) option {
	rows := p.estimate(filter).rows
	input.place = input.place.pruned(filter.Conds)
	if o, ok := p.onShards(filter, input, rows); ok {
		return o
	}
	if o, ok := p.filterByChance(filter, input, rows); ok {
		return o
	}
	pushed, rest := algebra.Split(filter.Conds, func(cond algebra.Expr) bool {
		o, ok := p.onShards(&algebra.Filter{Conds: []algebra.Expr{cond}}, input, rows)
		return ok && len(o.place.shards) == len(input.place.shards)
	})
	if len(pushed) > 0 {
		some := &algebra.Filter{Input: filter.Input, Conds: pushed}
		input = applyTo(some, input, p.estimate(some).rows)
	}
	o := p.gather(input)
	o.rel = algebra.Where(o.rel, rest...)
	o.rows = rows
	return o
}

func (p *planner) project(project *algebra.Project, input option) option {
	o, ok := applyTo(project, input, input.rows), algebra.All(algebra.Exprs(project), algebra.IsColumn)
	if !ok {
		o, ok = p.onShards(project, input, input.rows)
	}
	if !ok {
		return applyTo(project, p.gather(input), input.rows)
	}
	o.place = o.place.afterProjection(project.Items)
	return o
}

func (p *planner) window(window *algebra.Window, input option) option {
	if !algebra.All(window.Calls, func(call algebra.WindowCall) bool { return input.place.colocatesGroups(call.Partition) }) {
		shared, _ := algebra.Split(window.Calls[0].Partition, func(key algebra.Expr) bool {
			return algebra.All(window.Calls, func(call algebra.WindowCall) bool { return slices.Contains(call.Partition, key) })
		})
		if shuffled, ok := p.shuffleByKey(input, shared, p.volumeOf(input).bytes()); ok {
			if o, ok := p.onShards(window, shuffled, input.rows); ok {
				return o
			}
		}
	} else if o, ok := p.onShards(window, input, input.rows); ok {
		o.place.singleCopy = o.place.distribution == copies
		return o
	}
	return applyTo(window, p.gather(input), input.rows)
}

// shuffleByKey shuffles rows by the key that has the most distinct values, if the bytes would not fit the router's memory.
func (p *planner) shuffleByKey(input option, keys []algebra.Expr, bytes float64) (option, bool) {
	keys, _ = algebra.Split(keys, func(key algebra.Expr) bool { return algebra.IsColumn(key) && key.Type().Kind() != schema.KindJSON })
	if p.RouterBytes == 0 || bytes <= p.RouterBytes || len(keys) == 0 || !p.maySend() {
		return option{}, false
	}
	key := cheapest(keys, func(key algebra.Expr) cost { return cost{time: -p.known[key.(*algebra.Column)].distinct} })
	exchange := algebra.Exchange{Kind: algebra.Shuffle, Limit: algebra.NoLimit}
	stage := newStage(input, exchange)
	stage.Exchange.Key = slices.Index(stage.Root.Columns(), key.(*algebra.Column))
	at, l := p.shuffledFrom(input.place), p.volumeOf(input)
	moveCost := p.sendCost(l, input.place).plus(p.receiveCost(l, at, 1))
	return option{rel: receive(stage), place: at, cost: input.cost.plus(moveCost), rows: input.rows}, true
}

func (p *planner) maySend() bool { return !p.KeepAtRouter && !p.ScansOnly && !p.looping }

// unionOptions unites on the shards the branches that lie alike, and the rest at the router.
func (p *planner) unionOptions(union *algebra.Union) []option {
	branches := algebra.Map(union.Branches, func(branch algebra.Rel) option { return p.cheapestToGather(p.options(branch)) })
	whole := &algebra.Union{Cols: union.Cols}
	total := option{rel: whole}
	add := func(o option, sources []*algebra.Column) {
		o = p.gather(o)
		whole.Branches = append(whole.Branches, o.rel)
		whole.Sources = append(whole.Sources, sources)
		total.cost = total.cost.plus(o.cost)
		total.rows += o.rows
	}
	for _, alike := range lyingAlike(branches) {
		if branches[alike[0]].place.distribution != onRouter {
			columns := union.Cols
			if len(alike) < len(branches) {
				columns = algebra.Twins(columns)
			}
			o, ok := p.uniteOnShards(columns, algebra.Pick(branches, alike), algebra.Pick(union.Sources, alike))
			if ok && len(alike) == len(branches) {
				return []option{o}
			}
			if ok {
				add(o, columns)
				continue
			}
		}
		for _, i := range alike {
			add(branches[i], union.Sources[i])
		}
	}
	return []option{total}
}

// lyingAlike groups the positions of the branches that the same shards can compute in the same way.
func lyingAlike(branches []option) (groups [][]int) {
	for i, branch := range branches {
		at := slices.IndexFunc(groups, func(group []int) bool {
			first := branches[group[0]].place
			return first.distribution == branch.place.distribution && slices.Equal(first.reach(), branch.place.reach())
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], i)
	}
	slices.SortStableFunc(groups, func(a, b []int) int {
		return cmp.Compare(branches[a[0]].place.distribution, branches[b[0]].place.distribution)
	})
	return groups
}

func (p *planner) uniteOnShards(columns []*algebra.Column, branches []option, sources [][]*algebra.Column) (option, bool) {
	union, first := &algebra.Union{Cols: columns, Sources: sources}, branches[0].place
	o := option{rel: union, place: place{distribution: first.distribution, hosts: first.hosts}}
	for _, branch := range branches {
		union.Branches = append(union.Branches, branch.rel)
		o.cost = o.cost.plus(branch.cost)
		o.rows += branch.rows
		o.place.shards = unite(o.place.shards, branch.place.shards)
		o.place.singleCopy = o.place.singleCopy || branch.place.singleCopy
	}
	for j, column := range columns {
		keyed := true
		for i, branch := range branches {
			at := branch.place
			keyed = keyed && slices.Contains(at.keys, sources[i][j]) &&
				at.layout.Rule == first.layout.Rule && at.layout.StrayNulls == first.layout.StrayNulls
		}
		if keyed {
			o.place.layout = first.layout
			o.place.keys = append(o.place.keys, column)
		}
	}
	var ok bool
	o.place, ok = p.canCompute(union, o.place)
	return o, ok
}
