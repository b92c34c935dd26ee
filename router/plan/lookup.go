package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/router/normalize"
)

// Lookup is a plan that runs whole on one shard, and can be used again with other conditions on its one table.
type Lookup struct {
	plan *algebra.Plan
	// above lists the operators over the filter, from the root down.
	above []algebra.Rel
	scan  *algebra.Scan
}

// LookupOf returns nil for a plan of any other form.
func LookupOf(plan *algebra.Plan) *Lookup {
	if len(plan.Stages) > 1 || plan.Together != nil || len(plan.Stages[0].Shards) != 1 && !plan.Stages[0].AnyOne {
		return nil
	}
	l := &Lookup{plan: plan}
	for r := plan.Stages[0].Root; len(algebra.Inputs(r)) == 1; r = algebra.Inputs(r)[0] {
		if filter, ok := r.(*algebra.Filter); ok {
			l.scan, _ = filter.Input.(*algebra.Scan)
			break
		}
		l.above = append(l.above, r)
	}
	if l.scan == nil || l.scan.ShardColumn() != nil {
		return nil
	}
	return l
}

// With is the plan under other conditions. It is nil if they need several shards, or more than a shard can do.
func (l *Lookup) With(conds []algebra.Expr, options Options) *algebra.Plan {
	conds = normalize.WithDateBounds(l.scan, conds)
	at := placeOf(l.scan).pruned(conds)
	if !at.onOneShard() || len(conds) == 0 || slices.ContainsFunc(conds, props.Immovable) || slices.ContainsFunc(conds, algebra.IsConst) {
		return nil
	}
	old := l.plan.Stages[0]
	stage := &algebra.Stage{
		Root: algebra.Where(l.scan, conds...), Shards: at.shards,
		AnyOne: len(at.shards) > 1, Exchange: old.Exchange, Rows: old.Rows,
	}
	for _, r := range slices.Backward(l.above) {
		stage.Root = algebra.WithInputs(r, stage.Root)
	}
	stage.TypedJSON = old.TypedJSON
	if err := printStage(stage, options.Dialects); err != nil {
		return nil
	}
	return &algebra.Plan{Stages: []*algebra.Stage{stage}, Result: l.plan.Result}
}
