package plan

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// stageOf plans a shared query, once.
func (p *planner) stageOf(source *algebra.Shared) *algebra.Stage {
	if stage := p.shared[source]; stage != nil {
		return stage
	}
	outside := p.looping
	defer func() { p.looping = outside }()
	p.looping = false
	columns := source.Input.Columns()
	if p.sharedTrees[source] == nil {
		p.sharedTrees[source] = p.normalize(source.Input, columns)
	}
	stage := p.cheapestStage(p.options(p.sharedTrees[source]), columns)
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
	step = algebra.Only(p.atRouter(p.options(p.normalize(step, columns))).rel, columns)
	return &algebra.Loop{Step: step, Previous: previous, Limit: p.MaxRecursion, Cut: source.Cut}
}
