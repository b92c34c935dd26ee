package merge

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// task starts one stage on one shard.
type task func(ctx context.Context) (backends.Batches, error)

// tasks prepares a stage for each shard that may have rows to give.
func (r *run) tasks(ctx context.Context, stage *algebra.Stage) ([]task, error) {
	filters, err := r.filters(ctx, stage)
	if err != nil {
		return nil, err
	}
	parcels := map[*algebra.Stage]*parcel{}
	var tasks []task
	// Shards of one engine get the same SQL, unless each has its own keys or its own name.
	var printed [len(schema.Engines)]func() (algebra.Fragment, []string)
	named := algebra.NamesShard(stage.Root)
	apart := named || slices.ContainsFunc(filters, func(f *filter) bool { return f.byShard != nil })
	for _, shard := range r.shards[stage] {
		if slices.ContainsFunc(filters, func(f *filter) bool { return f.excludes(shard) }) {
			continue
		}
		l := r.links.links[shard]
		for _, input := range stage.Fragments[l.engine].Inputs {
			if parcels[input.From] == nil {
				if parcels[input.From], err = r.parcel(ctx, input.From); err != nil {
					return nil, err
				}
			}
		}
		if !givesRows(stage.Root, func(from *algebra.Stage) bool { return parcels[from].rowsFor(shard) > 0 }) {
			continue
		}
		if printed[l.engine] == nil || apart {
			printed[l.engine] = sync.OnceValues(func() (algebra.Fragment, []string) {
				if named {
					return filtered(r.stageOn(shard, stage), l.engine, shard, filters)
				}
				return filtered(stage, l.engine, shard, filters)
			})
		}
		fragment := printed[l.engine]
		tasks = append(tasks, func(ctx context.Context) (backends.Batches, error) {
			rows, err := r.query(ctx, stage, shard, fragment, parcels)
			return rows, lostOr(shard, err)
		})
	}
	return tasks, nil
}

// stageOn fills in a shard's name, and leaves the stage to be printed again.
func (r *run) stageOn(shard int, stage *algebra.Stage) *algebra.Stage {
	own := *stage
	own.Root = algebra.OnShard(stage.Root, r.cluster.Shards[shard].Name)
	clear(own.Fragments[:])
	return &own
}

// givesRows reports whether a tree may yield rows that matter, where only some of its inputs have any.
func givesRows(r algebra.Rel, hasRows func(*algebra.Stage) bool) bool {
	gives := func(input algebra.Rel) bool { return givesRows(input, hasRows) }
	switch r := r.(type) {
	case *algebra.Scan, *algebra.Values:
		return true
	case *algebra.Receive:
		return hasRows(r.From)
	case *algebra.Join:
		return gives(r.Left) && (r.Kind != algebra.Inner && r.Kind != algebra.Semi || gives(r.Right))
	case *algebra.Aggregate:
		return len(r.Groups) == 0 && !r.Partial || gives(r.Input)
	}
	return slices.ContainsFunc(algebra.Inputs(r), gives)
}

// query waits for the shard's connection, supplies the fragment's inputs and starts it.
func (r *run) query(ctx context.Context, stage *algebra.Stage, shard int, printed func() (algebra.Fragment, []string), parcels map[*algebra.Stage]*parcel) (backends.Batches, error) {
	l := r.links.links[shard]
	fragment, methods := printed()
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.Snapshots != nil && l.engine == schema.DuckDB {
		ctx = r.statement // An interrupt would end the snapshot, which later statements need.
	}
	watch := r.Report.watch(stage, shard, methods...)
	sql, err := r.supply(ctx, shard, fragment, parcels)
	if err == nil {
		err = r.checkSnapshot(ctx, l, stage)
	}
	var rows backends.Batches
	if err == nil {
		rows, err = watch(l.Query(ctx, sql, stage.Types()))
	}
	if err != nil {
		<-l.turn
		return nil, err
	}
	return &closing{Batches: shardRows{rows, shard}, after: func() { <-l.turn }}, nil
}

func (r *run) supply(ctx context.Context, shard int, fragment algebra.Fragment, parcels map[*algebra.Stage]*parcel) (string, error) {
	var inline []string
	for _, input := range fragment.Inputs {
		parcel := parcels[input.From]
		definition, err := parcel.deliver(ctx, r.links.links[shard], shard, input.Weights)
		if err != nil {
			return "", err
		}
		if r.Report.sent(input.From, parcel.rowsFor(shard)); definition != "" {
			inline = append(inline, definition)
		}
	}
	if len(inline) == 0 {
		return fragment.SQL, nil
	}
	return "WITH " + strings.Join(inline, ", ") + " " + fragment.SQL, nil
}

type shardRows struct {
	backends.Batches
	shard int
}

func (s shardRows) Next() (arrow.RecordBatch, error) {
	batch, err := s.Batches.Next()
	if schema.HasCode(err, schema.ErrShardDown) {
		return nil, lostOr(s.shard, err)
	}
	return batch, err
}
