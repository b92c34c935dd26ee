package router

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"kintsugi/config"
	"kintsugi/schema"
)

// ReloadShards takes the shards, the replicas and the placements of a topology. No row moves until a reshard.
func (r *Router) ReloadShards(ctx context.Context, file *config.Topology) error {
	r.reloading.Lock()
	defer r.reloading.Unlock()
	err := r.store.Reload(ctx, file)
	if err != nil {
		return err
	}
	r.journal.SetShards(r.shardNames())
	r.pipelines.Mirrors.FollowShards()
	r.logMisplaced()
	for number, shard := range r.store.Topology().Shards {
		if replicas := r.cluster.Shards()[number].Replicas; replicas != nil {
			err = errors.Join(err, replicas.Replace(shard.Replicas))
		}
	}
	return err
}

// logMisplaced tells of the tables that do not lie as the topology says.
func (r *Router) logMisplaced() {
	var names []schema.Name
	for name, t := range r.store.Catalog().All() {
		if t.Misplaced {
			names = append(names, name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		slog.Warn("some tables are served as they lie, and not as the topology says; see kintsugi reshard --dry-run", "tables", names)
	}
}
