package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/config"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

const (
	// mostReplanned bounds the queries that are planned again under each placement. Those that took longest are taken.
	mostReplanned = 50
	// mostReplicated is the largest table that is worth a copy on every shard.
	mostReplicated = 1_000_000
	// leastSaving is the share of its queries' time that a placement must save.
	leastSaving = 0.1
)

// move is another placement for one of Kintsugi's own tables.
type move struct {
	table     *schema.Table
	placement shardmap.Placement
	layout    *shardmap.Layout
}

// traffic is the rows that a plan passes between its stages, and the time that this takes.
type traffic struct {
	rows float64
	time time.Duration
}

// proposePlacements plans the queries as if one table lay elsewhere, and keeps each table's best move.
func (a *advisor) proposePlacements(ctx context.Context, queries []*query) (proposals []Proposal) {
	queries = slices.Clone(queries)
	slices.SortStableFunc(queries, func(a, b *query) int { return cmp.Compare(b.shape.Time, a.shape.Time) })
	queries = queries[:min(len(queries), mostReplanned)]
	today := map[*query]traffic{}
	var moves []move
	for _, q := range queries {
		moved, err := a.trafficOf(ctx, q, a.Catalog)
		if err != nil {
			continue
		}
		today[q] = moved
		if moved.rows <= fewRows {
			continue
		}
		for _, m := range a.movesFor(q) {
			if !slices.ContainsFunc(moves, m.equal) {
				moves = append(moves, m)
			}
		}
	}
	for _, m := range moves {
		if p, pays := a.tryMove(ctx, m, queries, today); pays {
			proposals = append(proposals, p)
		}
	}
	slices.SortStableFunc(proposals, byGain)
	proposed := map[string]bool{}
	return slices.DeleteFunc(proposals, func(p Proposal) bool {
		hasBetter := proposed[p.Subject]
		proposed[p.Subject] = true
		return hasBetter
	})
}

func (m move) equal(other move) bool {
	return m.table == other.table && m.placement.PlacesLike(other.placement)
}

// movesFor would put a joined table on the shards of the query's largest: by a hash of the join's column, or as copies.
func (a *advisor) movesFor(q *query) (moves []move) {
	largest := slices.MaxFunc(q.scans, func(a, b *algebra.Scan) int { return cmp.Compare(rowsOf(a), rowsOf(b)) })
	model := a.Placement(nameOf(largest))
	shards := model.Over(largest.Layout.ShardNames).ShardList()
	joined := algebra.ColumnSet{}
	for _, operator := range q.operators {
		for _, e := range algebra.Exprs(operator) {
			algebra.Walk(e, func(part algebra.Expr) bool {
				if left, right := props.EquatedColumns(part); left != nil {
					joined[left], joined[right] = true, true
				}
				return true
			})
		}
	}
	for _, scan := range q.scans {
		var placements []shardmap.Placement
		for _, column := range scan.Cols {
			if joined[column] {
				placements = append(placements, shardmap.Placement{Spread: shardmap.Hash, Key: column.Name, Shards: shards, Buckets: model.Buckets})
			}
		}
		if rowsOf(scan) <= min(mostReplicated, rowsOf(largest)/float64(len(shards))) {
			placements = append(placements, shardmap.Placement{Spread: shardmap.Replicated, Shards: shards})
		}
		for _, placement := range placements {
			placement.By = scan.Table.TimeRanges
			layout, err := placement.Resolve(scan.Table, scan.Layout.ShardNames)
			if err == nil && !scan.Table.Adopted && placement.CheckKeys(scan.Table) == nil {
				moves = append(moves, move{scan.Table, placement, layout})
			}
		}
	}
	return moves
}

// tryMove also counts the queries that would lose a local join.
func (a *advisor) tryMove(ctx context.Context, m move, queries []*query, today map[*query]traffic) (p Proposal, pays bool) {
	saved, before, after := savings{}, 0.0, 0.0
	for _, q := range queries {
		now, planned := today[q]
		if !planned || !slices.Contains(algebra.Map(q.scans, nameOf), m.table.QualifiedName()) {
			continue
		}
		then, err := a.trafficOf(ctx, q, movedCatalog{a.Catalog, m})
		if err != nil {
			return p, false
		}
		if then != now {
			// The query must still read its tables, however much of its time the estimate would take away.
			saved[q] = min(now.time-then.time, q.meanTime()*3/4)
			runs := float64(q.shape.Runs) / float64(q.examples)
			before, after = before+runs*now.rows, after+runs*then.rows
		}
	}
	p = saved.proposal(Placement, fmt.Sprintf("the rows that these runs move would fall from about %s to %s", roughly(before), roughly(after)))
	p.Subject = string(m.table.QualifiedName())
	p.Action = "list the table in the topology with " + config.SpellPlacement(m.placement.Abbreviated(m.layout.ShardNames)) +
		", and run kintsugi reshard"
	p.Cost = fmt.Sprintf("its %s rows are copied once; ", roughly(float64(m.table.Rows)))
	if m.placement.Spread == shardmap.Replicated {
		p.Cost += fmt.Sprintf("every write then commits on all %d shards", len(m.layout.Shards))
	} else {
		p.Cost += fmt.Sprintf("a lookup or a write that does not give %s then asks every shard", m.placement.Key)
	}
	return p, after < before && float64(p.Time-p.Expected) > leastSaving*float64(p.Time)
}

func (a *advisor) trafficOf(ctx context.Context, q *query, catalog bind.Catalog) (moved traffic, err error) {
	bound, err := q.bind(ctx, catalog, a.Database)
	if err != nil {
		return moved, err
	}
	planned, err := plan.Build(ctx, bound.Rel, bound.Columns, a.Options)
	if err != nil {
		return moved, err
	}
	for _, stage := range planned.Stages {
		if stage.Exchange.Name == "" || len(stage.Shards) == 0 {
			continue
		}
		costs, cells := a.Options.Dialects[stage.Shards[0]].Costs, float64(len(stage.Root.Columns()))
		microseconds := costs.SendRow + cells*costs.SendCell + receivers(planned, stage)*(costs.ReceiveRow+cells*costs.ReceiveCell)
		moved.rows += stage.Rows
		moved.time += time.Duration(min(stage.Rows*microseconds*float64(time.Microsecond), float64(time.Hour)))
	}
	return moved, nil
}

// receivers counts the shards that get each of a stage's rows.
func receivers(planned *algebra.Plan, stage *algebra.Stage) float64 {
	for _, reader := range planned.Stages {
		if stage.Exchange.Kind == algebra.Broadcast && slices.Contains(reader.Sources(), stage) {
			return float64(len(reader.Shards))
		}
	}
	if stage.Exchange.Kind == algebra.Gather {
		return 0
	}
	return 1
}

// movedCatalog is a catalog in which one table lies elsewhere.
type movedCatalog struct {
	bind.ViewCatalog
	move move
}

func (c movedCatalog) Table(name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	if name == c.move.table.QualifiedName() {
		return c.move.table, c.move.layout, nil
	}
	return c.ViewCatalog.Table(name)
}
