package plan

import (
	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// rewriteAll rewrites every operator from the leaves up, those in subqueries too.
func rewriteAll(r algebra.Rel, rule func(algebra.Rel) algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, func(input algebra.Rel) algebra.Rel { return rewriteAll(input, rule) })
	if !hasSubquery(algebra.Exprs(r)...) {
		return rule(r)
	}
	done := map[algebra.Expr]algebra.Expr{}
	var within func(algebra.Expr) algebra.Expr
	within = func(e algebra.Expr) algebra.Expr {
		return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
			if s, ok := part.(*algebra.Subquery); ok && done[s] == nil {
				done[s] = &algebra.Subquery{Kind: s.Kind, Input: rewriteAll(s.Input, rule), Test: within(s.Test), T: s.T}
			}
			return done[part]
		})
	}
	return rule(algebra.MapExprs(r, within))
}

// inlineShared puts a common table expression in the place of each reference, where filters and
// joins can reach it. It stays shared if two runs could differ, or if the copies could multiply.
func inlineShared(root algebra.Rel) algebra.Rel {
	readers := map[*algebra.Shared]int{}
	var count func(algebra.Rel) bool
	count = func(r algebra.Rel) bool {
		if reuse, ok := r.(*algebra.Reuse); ok {
			if readers[reuse.Source]++; readers[reuse.Source] == 1 {
				for _, part := range []algebra.Rel{reuse.Source.Input, reuse.Source.Step} {
					_ = part != nil && algebra.ContainsRel(part, count)
				}
			}
		}
		return false
	}
	if algebra.ContainsRel(root, count); len(readers) == 0 {
		return root
	}
	kept := map[*algebra.Shared]*algebra.Shared{}
	var inline func(algebra.Rel) algebra.Rel
	inline = func(r algebra.Rel) algebra.Rel {
		reuse, ok := r.(*algebra.Reuse)
		if !ok || reuse.Source.Input == nil {
			return r
		}
		source := reuse.Source
		if source.Step == nil && (readers[source] == 1 || algebra.Repeatable(source.Input) && !algebra.ContainsRel(source.Input, isReuse)) {
			return renamedTo(reuse.Cols, algebra.Renaming{}.Copy(rewriteAll(source.Input, inline)))
		}
		if kept[source] == nil {
			shared := *source
			if shared.Input = rewriteAll(source.Input, inline); source.Step != nil {
				shared.Step = rewriteAll(source.Step, inline)
			}
			kept[source] = &shared
		}
		return &algebra.Reuse{Source: kept[source], Cols: reuse.Cols}
	}
	return rewriteAll(root, inline)
}

func isReuse(r algebra.Rel) bool {
	_, ok := r.(*algebra.Reuse)
	return ok
}

// renamedTo gives a relation these columns, by position.
func renamedTo(columns []*algebra.Column, r algebra.Rel) algebra.Rel {
	project := &algebra.Project{Input: r}
	for i, source := range r.Columns() {
		project.Items = append(project.Items, algebra.Item{Col: columns[i], Expr: source})
	}
	return project
}

// share lets a relation be read many times, through copies, and be computed once.
// One that reads an outer query's columns cannot be, and is returned as it is.
func share(r algebra.Rel) algebra.Rel {
	if isReuse(r) || len(algebra.Outer(r)) > 0 || algebra.ContainsRel(r, readsLastRun) {
		return r
	}
	return &algebra.Reuse{Source: &algebra.Shared{Input: algebra.Renaming{}.Copy(r)}, Cols: r.Columns()}
}

func readsLastRun(r algebra.Rel) bool {
	reuse, ok := r.(*algebra.Reuse)
	return ok && reuse.Source.Input == nil
}

// expandRollups spells each rollup as a union of groupings. They all read the finest groups, which are computed once.
func expandRollups(root algebra.Rel) algebra.Rel {
	return rewriteAll(root, func(r algebra.Rel) algebra.Rel {
		rollup, ok := r.(*algebra.Aggregate)
		if !ok || rollup.Level == nil {
			return r
		}
		finest, keys, aggs := finestGroups(rollup)
		finest = share(finest)
		union := &algebra.Union{Cols: rollup.Columns()}
		for level := len(keys); level >= 0; level-- {
			grouping := &algebra.Aggregate{Input: finest, Groups: algebra.Passing(keys[:level]), Aggs: aggs}
			var items []algebra.Item
			for _, key := range keys[:level] {
				items = append(items, newItem(key.Name, key))
			}
			for _, key := range keys[level:] {
				items = append(items, newItem(key.Name, algebra.NullConst(key.T)))
			}
			for _, agg := range aggs {
				items = append(items, newItem(agg.Col.Name, agg.Col))
			}
			items = append(items, newItem("level", algebra.NewConst(schema.IntValue(int64(level)), aggregates.CountType)))
			branch := algebra.Renaming{}.Copy(&algebra.Project{Input: grouping, Items: items})
			union.Branches, union.Sources = append(union.Branches, branch), append(union.Sources, branch.Columns())
		}
		return union
	})
}

// finestGroups returns rows from which every level of a rollup follows, with their keys and the aggregates to apply.
func finestGroups(rollup *algebra.Aggregate) (algebra.Rel, []*algebra.Column, []algebra.Agg) {
	keys := algebra.Map(rollup.Groups, func(key algebra.Item) algebra.Item { return newItem("key", key.Expr) })
	// A column that passes through the aggregation must not be defined twice.
	aggs := algebra.Map(rollup.Aggs, func(agg algebra.Agg) algebra.Agg {
		agg.Col = &algebra.Column{Name: agg.Col.Name, T: agg.Col.T}
		agg.Col.T.NotNull = agg.Fn.Counts
		return agg
	})
	if halves, ok := halve(&algebra.Aggregate{Input: rollup.Input, Groups: keys, Aggs: aggs}, false); ok {
		halves.partial.Partial = false
		return halves.partial, algebra.ColumnsOf(keys), halves.final.Aggs
	}
	read := algebra.Passing(algebra.Reads(algebra.Exprs(&algebra.Aggregate{Aggs: aggs})...))
	own := columnsOf(rollup.Input)
	read, _ = split(read, func(item algebra.Item) bool { return own[item.Col] })
	return &algebra.Project{Input: rollup.Input, Items: append(read, keys...)}, algebra.ColumnsOf(keys), aggs
}

// stageOf plans a shared query, once.
func (p *planner) stageOf(source *algebra.Shared) *algebra.Stage {
	if stage := p.shared[source]; stage != nil {
		return stage
	}
	outside := p.looping
	defer func() { p.looping = outside }()
	p.looping = false
	columns := source.Input.Columns()
	stage := p.cheapestStage(p.options(p.normalize(source.Input, columns)), columns)
	if source.Step != nil {
		stage = &algebra.Stage{Root: receive(stage), Exchange: gathered, Rows: stage.Rows * recursionGrowth}
		p.looping = true
		stage.Loop = p.loop(source, stage)
	}
	p.shared[source] = stage
	return stage
}

// recursionGrowth is a guess at how many rows a recursive query finds for each that it starts with.
const recursionGrowth = 100

func (p *planner) loop(source *algebra.Shared, found *algebra.Stage) *algebra.Loop {
	previous := &algebra.Stage{Root: &algebra.Values{Cols: found.Root.Columns()}, Rows: found.Rows}
	p.shared[source.Previous] = previous
	step, columns := source.Step, source.Step.Columns()
	if source.Distinct {
		known := &algebra.Receive{From: found, Cols: algebra.Twins(columns)}
		fresh := &algebra.Join{Kind: algebra.Anti, Left: &algebra.Aggregate{Input: step, Groups: algebra.Passing(columns)}, Right: known}
		for i, column := range columns {
			fresh.On = append(fresh.On, functions.Must("<=>", column, known.Cols[i]))
		}
		step = fresh
	}
	step = only(p.atRouter(p.options(p.normalize(step, columns))).rel, columns)
	return &algebra.Loop{Step: step, Previous: previous, Limit: p.MaxRecursion, Cut: source.Cut}
}
