package merge

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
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
	senders := map[*algebra.Stage]*sender{}
	var tasks []task
	// Shards of one dialect get the same SQL, unless each has its own keys or its own name.
	var printed [len(rewrite.Dialects)]func() (algebra.Fragment, []string)
	rewritten := algebra.NamesShard(stage.Root) || len(r.shards[stage]) > 1 && hasLongKeyList(stage.Root)
	perShard := rewritten || slices.ContainsFunc(filters, func(f *filter) bool { return f.byShard != nil })
	for _, shard := range r.shards[stage] {
		if slices.ContainsFunc(filters, func(f *filter) bool { return f.excludes(shard) }) {
			continue
		}
		dialect := r.snapshots.conns[shard].Dialect()
		planned, err := r.fragmentFor(stage, shard, dialect)
		if err != nil {
			return nil, err
		}
		for _, input := range planned.Inputs {
			if senders[input.From] == nil {
				senders[input.From], err = r.newSender(ctx, input.From, stage)
				if err != nil {
					return nil, err
				}
			}
		}
		if !givesRows(stage.Root, func(from *algebra.Stage) bool { return senders[from].rowsFor(shard) > 0 }) {
			continue
		}
		if printed[dialect.Number()] == nil || perShard {
			printed[dialect.Number()] = sync.OnceValues(func() (algebra.Fragment, []string) {
				if rewritten {
					return filtered(r.stageOn(shard, stage), dialect, shard, filters)
				}
				return filtered(stage, dialect, shard, filters)
			})
		}
		fragment := printed[dialect.Number()]
		tasks = append(tasks, func(ctx context.Context) (backends.Batches, error) {
			rows, err := r.query(ctx, stage, shard, fragment, senders)
			return rows, markLost(shard, err)
		})
	}
	return tasks, nil
}

// fragmentFor prints a stage anew for a server that the plan did not reckon with, such as a replica of another version.
func (r *run) fragmentFor(stage *algebra.Stage, shard int, dialect *rewrite.Dialect) (algebra.Fragment, error) {
	if planned, found := stage.Fragments[dialect.Name]; found {
		return planned, nil
	}
	fragment, err := dialect.OnShard(stage.Root, stage.TypedJSON)
	if err != nil {
		return fragment, schema.ErrUnknown.Errorf("the query was planned for another version of shard %s's server, and %v; "+
			"try again, and keep no replica on an older version than its primary", r.cluster.Shards()[shard].Name, err)
	}
	return fragment, nil
}

// stageOn fills in a shard's name and keys, and leaves the stage to be printed again.
func (r *run) stageOn(shard int, stage *algebra.Stage) *algebra.Stage {
	own := *stage
	own.Root = algebra.OnShard(withKeysOn(shard, stage.Root), r.cluster.Shards()[shard].Name)
	own.Fragments = nil
	return &own
}

// givesRows reports whether a tree can yield rows on a shard that gets rows from only some of the earlier stages.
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
func (r *run) query(ctx context.Context, stage *algebra.Stage, shard int,
	printed func() (algebra.Fragment, []string), senders map[*algebra.Stage]*sender,
) (backends.Batches, error) {
	conn := r.snapshots.conns[shard]
	fragment, methods := printed()
	select {
	case conn.inUse <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.Snapshots != nil && conn.Dialect().Embedded {
		ctx = r.statement // An interrupt would end the snapshot, which later statements need.
	}
	watch := r.Report.watch(time.Now(), stage, shard, methods...)
	sql, err := r.supply(ctx, shard, fragment, senders)
	if err == nil {
		err = r.checkSnapshot(ctx, shard, stage)
	}
	var rows backends.Batches
	if err == nil {
		rows, err = watch(conn.Query(ctx, sql, stage.Types()))
	}
	if err != nil {
		<-conn.inUse
		return nil, err
	}
	return &closeHook{Batches: shardRows{rows, shard}, after: func() { <-conn.inUse }}, nil
}

func (r *run) supply(ctx context.Context, shard int, fragment algebra.Fragment, senders map[*algebra.Stage]*sender) (string, error) {
	var inline []string
	for _, input := range fragment.Inputs {
		sender := senders[input.From]
		definition, err := sender.deliver(ctx, r.snapshots.conns[shard], shard, input.Weights)
		if err != nil {
			return "", err
		}
		r.Report.sent(input.From, sender.rowsFor(shard))
		if definition != "" {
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
		return nil, markLost(s.shard, err)
	}
	return batch, err
}
