// Package connect wires a topology to its engines.
package connect

import (
	"context"
	"errors"
	"fmt"

	"kintsugi/backends"
	"kintsugi/backends/duck"
	"kintsugi/backends/mysql"
	"kintsugi/backends/postgres"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Open starts the embedded engine, opens the embedded shards' files and prepares a pool for
// each server, which it does not reach yet. The function that it returns closes them all.
func Open(ctx context.Context, topology *shardmap.Topology) (*backends.Cluster, func() error, error) {
	engine, err := duck.Open(topology.DataDir)
	if err != nil {
		return nil, nil, err
	}
	cluster := &backends.Cluster{Combiner: engine}
	closeAll := func() (err error) {
		for _, shard := range cluster.Shards {
			err = errors.Join(err, shard.Close())
		}
		return errors.Join(err, engine.Close())
	}
	for _, shard := range topology.Shards {
		backend, err := open(ctx, engine, shard)
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("shard %s: %w", shard.Name, err), closeAll())
		}
		cluster.Shards = append(cluster.Shards, backends.NewShard(shard.Name, backend))
	}
	return cluster, closeAll, nil
}

func open(ctx context.Context, engine *duck.Engine, shard shardmap.Shard) (backends.Backend, error) {
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case shard.Engine == schema.MySQL:
		return mysql.Open(shard.URL)
	case shard.Engine == schema.Postgres:
		return postgres.Open(shard.URL)
	}
	return engine.Shard(shard.Name)
}
