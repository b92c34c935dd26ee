package merge

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// RunOn runs a plan on connections that belong to a writer, which has one for each of the plan's shards.
// It has read all rows when it returns, so that the writer may use the connections while it goes through them.
func RunOn(ctx context.Context, cluster *backends.Cluster, conns map[int]backends.Conn, plan *algebra.Plan, settings Settings,
) (backends.Batches, error) {
	settings.Snapshots = &Snapshots{conns: map[int]*shardConn{}}
	for shard, borrowed := range conns {
		conn := newShardConn()
		conn.Conn, settings.Snapshots.conns[shard] = borrowed, conn
	}
	rows, err := Run(ctx, cluster, plan, settings)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var held []arrow.RecordBatch
	for size := 0; size < prefetchBytes; {
		batch, err := rows.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return backends.BatchesOf(held...), nil
		}
		if err != nil {
			return nil, err
		}
		held = append(held, batch)
		size += backends.SizeOf(batch)
	}
	types := plan.Stages[len(plan.Stages)-1].Types()
	shown := algebra.Map(plan.Result, func(column int) schema.Type { return types[column] })
	return spoolResult(ctx, cluster.Combiner, shown, &prefetched{rows, backends.BatchesOf(held...)})
}

// spoolResult moves rows into the router's engine, which keeps their order and spills to disk.
func spoolResult(ctx context.Context, combiner backends.Combiner, types []schema.Type, rows backends.Batches) (backends.Batches, error) {
	space, err := combiner.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	_, err = space.Spool(ctx, "result", types, rows)
	if err == nil {
		rows, err = space.Query(ctx, "FROM result ORDER BY rowid", types)
	}
	if err != nil {
		space.Release()
		return nil, err
	}
	return &closeHook{Batches: rows, after: space.Release}, nil
}
