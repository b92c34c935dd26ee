// Package connect wires a topology to its engines.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"kintsugi/backends"
	"kintsugi/backends/duck"
	"kintsugi/backends/mysql"
	"kintsugi/backends/postgres"
	"kintsugi/backends/replica"
	"kintsugi/config"
	"kintsugi/schema"
)

// Open starts the embedded engine, opens the embedded shards' files and prepares a pool for
// each server, which it does not reach yet. The function that it returns closes them all.
func Open(ctx context.Context, topology *config.Topology) (*backends.Cluster, func() error, error) {
	cluster := &backends.Cluster{Budget: backends.Budget{Memory: cmp.Or(topology.Limits.Memory, defaultMemory()), Spill: topology.Limits.Spill}}
	engine, err := duck.Open(topology.DataDir, &cluster.Budget, topology.LocalRoots()...)
	if err != nil {
		return nil, nil, err
	}
	cluster.Combiner = engine
	closeAll := func() (err error) {
		cluster.Background.Wait()
		for _, shard := range cluster.Shards() {
			err = errors.Join(err, shard.Close())
		}
		return errors.Join(err, engine.Close())
	}
	servers := &backends.Servers{Silence: topology.Faults.ShardTimeout, Wait: topology.Limits.QueueTimeout}
	cluster.OpenShard = func(shard config.Shard, topology *config.Topology) (backends.Shard, error) {
		return open(engine, servers, shard, topology)
	}
	for _, shard := range topology.Shards {
		opened, err := cluster.OpenShard(shard, topology)
		if err == nil {
			cluster.Add(opened)
			err = ctx.Err()
		}
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("shard %s: %w", shard.Name, err), closeAll())
		}
	}
	return cluster, closeAll, nil
}

// defaultMemory is half of what the machine or the container has.
func defaultMemory() int64 {
	const unknown = 8 << 30
	total, err := memlimit.FromSystem()
	if err != nil {
		total = unknown
	}
	if allowed, err := memlimit.FromCgroup(); err == nil {
		total = min(total, allowed)
	}
	return int64(total / 2)
}

func open(engine *duck.Engine, servers *backends.Servers, shard config.Shard, topology *config.Topology) (backends.Shard, error) {
	var others []string
	for _, other := range topology.Shards {
		if other.Engine == schema.Postgres && other.Name != shard.Name {
			others = append(others, other.URL)
		}
	}
	openServer := func(url string) (pool *backends.Pool, err error) {
		if shard.Engine == schema.MySQL {
			pool, err = mysql.Open(url)
		} else {
			pool, err = postgres.Open(url, others...)
		}
		if err == nil {
			servers.Add(pool)
		}
		return pool, err
	}
	if shard.Engine == schema.DuckDB {
		pool, err := engine.Shard(shard.Name)
		opened := backends.NewShard(shard.Name, pool)
		opened.Usage, opened.File = pool.Usage, engine.FileOf(shard.Name)
		return opened, err
	}
	pool, err := openServer(shard.URL)
	if err != nil {
		return backends.Shard{}, err
	}
	set := replica.NewSet(shard.Name, shard.URL, pool, topology.Faults.MaxReplicaLag, openServer)
	opened := backends.NewShard(shard.Name, set)
	opened.Replicas, opened.Usage = set, pool.Usage
	return opened, set.Replace(shard.Replicas)
}
