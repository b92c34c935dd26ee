package plan

import (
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
	return p.each(p.options(algebra.Inputs(r)[0]), func(input option) option {
		switch r := r.(type) {
		case *algebra.Filter:
			return p.filter(r, input)
		case *algebra.Project:
			return p.project(r, input)
		case *algebra.Window:
			return p.window(r, input)
		}
		return over(r, p.gather(input), p.estimate(r).rows)
	})
}

func (p *planner) each(inputs []option, step func(option) option) (options []option) {
	for _, input := range inputs {
		options = offer(options, step(input))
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

// over applies an operator where its input is.
func over(r algebra.Rel, input option, rows float64) option {
	input.rel, input.rows = algebra.WithInputs(r, input.rel), rows
	return input
}

// onShards applies an operator where its input is, if that is on shards that can compute it.
func (p *planner) onShards(r algebra.Rel, input option, rows float64) (option, bool) {
	o, ok := over(r, input, rows), false
	if input.place.spread != router {
		o.place, ok = p.runs(o.rel, input.place)
	}
	return o, ok
}

func (p *planner) filter(filter *algebra.Filter, input option) option {
	rows := p.estimate(filter).rows
	input.place = input.place.pruned(filter.Conds)
	if o, ok := p.onShards(filter, input, rows); ok {
		return o
	}
	pushed, rest := split(filter.Conds, func(cond algebra.Expr) bool {
		o, ok := p.onShards(&algebra.Filter{Conds: []algebra.Expr{cond}}, input, rows)
		return ok && len(o.place.shards) == len(input.place.shards)
	})
	if len(pushed) > 0 {
		some := &algebra.Filter{Input: filter.Input, Conds: pushed}
		input = over(some, input, p.estimate(some).rows)
	}
	o := p.gather(input)
	o.rel, o.rows = algebra.Where(o.rel, rest...), rows
	return o
}

func (p *planner) project(project *algebra.Project, input option) option {
	o, ok := over(project, input, input.rows), all(algebra.Exprs(project), isColumn)
	if !ok {
		o, ok = p.onShards(project, input, input.rows)
	}
	if !ok {
		return over(project, p.gather(input), input.rows)
	}
	o.place = o.place.through(project.Items)
	return o
}

func (p *planner) window(window *algebra.Window, input option) option {
	if !all(window.Calls, func(call algebra.WindowCall) bool { return input.place.groupsMeet(call.Partition) }) {
		shared, _ := split(window.Calls[0].Partition, func(key algebra.Expr) bool {
			return all(window.Calls, func(call algebra.WindowCall) bool { return slices.Contains(call.Partition, key) })
		})
		if spreadOut, ok := p.spreadOut(input, shared, p.loadOf(input).bytes()); ok {
			if o, ok := p.onShards(window, spreadOut, input.rows); ok {
				return o
			}
		}
	} else if o, ok := p.onShards(window, input, input.rows); ok {
		o.place.once = o.place.spread == copies
		return o
	}
	return over(window, p.gather(input), input.rows)
}

// spreadOut shuffles rows by the one of the keys with the most values, where so many bytes are too much for the router.
func (p *planner) spreadOut(input option, keys []algebra.Expr, bytes float64) (option, bool) {
	keys, _ = split(keys, func(key algebra.Expr) bool { return isColumn(key) && key.Type().Kind() != schema.KindJSON })
	if p.RouterBytes == 0 || bytes <= p.RouterBytes || len(keys) == 0 || !p.maySend() {
		return option{}, false
	}
	key := cheapest(keys, func(key algebra.Expr) cost { return cost{time: -p.known[key.(*algebra.Column)].distinct} })
	exchange := algebra.Exchange{Kind: algebra.Shuffle, Limit: algebra.NoLimit}
	stage := newStage(input, exchange)
	stage.Exchange.Key = slices.Index(stage.Root.Columns(), key.(*algebra.Column))
	at, l := place{spread: parts, shards: p.every}, p.loadOf(input)
	moving := p.sending(l, input.place).plus(p.taking(l, at, 1))
	return option{rel: receive(stage), place: at, cost: input.cost.plus(moving), rows: input.rows}, true
}

func (p *planner) maySend() bool { return !p.KeepAtRouter && !p.ScansOnly && !p.looping }

// unionOptions unites on the shards the branches that lie alike, and the rest at the router.
func (p *planner) unionOptions(union *algebra.Union) []option {
	var positions [3][]int
	branches := algebra.Map(union.Branches, func(branch algebra.Rel) option { return p.nearest(p.options(branch)) })
	for i, branch := range branches {
		kind := branch.place.spread
		if kind == copies && len(branch.place.shards) < len(p.every) {
			kind = router
		}
		positions[kind] = append(positions[kind], i)
	}
	whole := &algebra.Union{Cols: union.Cols}
	total := option{rel: whole}
	add := func(o option, sources []*algebra.Column) {
		o = p.gather(o)
		whole.Branches, whole.Sources = append(whole.Branches, o.rel), append(whole.Sources, sources)
		total.cost, total.rows = total.cost.plus(o.cost), total.rows+o.rows
	}
	for kind, alike := range positions {
		if spread(kind) != router && len(alike) > 0 {
			columns := union.Cols
			if len(alike) < len(branches) {
				columns = algebra.Twins(columns)
			}
			if o, ok := p.uniteOnShards(columns, pick(branches, alike), pick(union.Sources, alike)); ok && len(alike) == len(branches) {
				return []option{o}
			} else if ok {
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

func (p *planner) uniteOnShards(columns []*algebra.Column, branches []option, sources [][]*algebra.Column) (option, bool) {
	union, first := &algebra.Union{Cols: columns, Sources: sources}, branches[0].place
	o := option{rel: union, place: place{spread: first.spread}}
	for _, branch := range branches {
		union.Branches = append(union.Branches, branch.rel)
		o.cost, o.rows = o.cost.plus(branch.cost), o.rows+branch.rows
		o.place.shards, o.place.once = either(o.place.shards, branch.place.shards), o.place.once || branch.place.once
	}
	for j, column := range columns {
		keyed := true
		for i, branch := range branches {
			at := branch.place
			keyed = keyed && slices.Contains(at.keys, sources[i][j]) && at.layout.Rule == first.layout.Rule && at.layout.StrayNulls == first.layout.StrayNulls
		}
		if keyed {
			o.place.layout, o.place.keys = first.layout, append(o.place.keys, column)
		}
	}
	var ok bool
	o.place, ok = p.runs(union, o.place)
	return o, ok
}
