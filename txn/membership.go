package txn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// membership is the shards under one topology. It never changes, and a later one has the same shards under the same numbers.
type membership struct {
	topology *config.Topology
	shards   []*shard
	names    []string
	// warehouse numbers the warehouse's shards.
	warehouse []int
	// onlyRouter says that no other router can serve these shards, as one of them is embedded.
	onlyRouter bool
}

func newMembership(topology *config.Topology, shards []*shard) *membership {
	return &membership{
		topology: topology, shards: shards, names: topology.ShardNames(), warehouse: topology.Numbers(topology.WarehouseShards()),
		onlyRouter: slices.ContainsFunc(shards, func(sh *shard) bool { return sh.Embedded() && !topology.Shards[sh.Number].Removed }),
	}
}

func (s *Store) newShard(backend backends.Shard, number int) *shard {
	return &shard{
		Shard:     &meta.Shard{Shard: backend, Topology: s.shardNames, Number: number},
		surveying: make(chan struct{}, 1),
		observing: make(chan struct{}, 1),
	}
}

// Topology is the one that the store was opened with, or has last reloaded.
func (s *Store) Topology() *config.Topology { return s.members.Load().topology }

// Warehouse numbers the warehouse's shards.
func (s *Store) Warehouse() []int { return s.members.Load().warehouse }

// Dialects has one for each shard that any catalog so far places a table on.
func (s *Store) Dialects() []*rewrite.Dialect { return s.cluster.Dialects() }

func (s *Store) shards() []*shard     { return s.members.Load().shards }
func (s *Store) shardNames() []string { return s.members.Load().names }
func (s *Store) onlyRouter() bool     { return s.members.Load().onlyRouter }

func (s *Store) isRemoved(sh *shard) bool { return s.Topology().Shards[sh.Number].Removed }

// Reload takes the shards and the placements of the topology's file as it is now, or else changes nothing. It moves no row.
func (s *Store) Reload(ctx context.Context, file *config.Topology) (err error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	topology, err := s.Topology().Reloaded(file)
	if err != nil {
		return err
	}
	known := s.shards()
	shards := slices.Clone(known)
	defer func() {
		for _, sh := range shards[len(known):] {
			// The engine keeps an embedded shard's file open, for another try.
			if err != nil && !sh.Embedded() {
				err = errors.Join(err, sh.Close())
			}
		}
	}()
	for _, added := range topology.Shards[len(known):] {
		backend, err := s.cluster.OpenShard(added, topology)
		if err != nil {
			return fmt.Errorf("shard %s: %w", added.Name, err)
		}
		sh := s.newShard(backend, len(shards))
		shards = append(shards, sh)
		if err := sh.WithConn(ctx, func(conn *meta.Conn) error { return s.inspectNew(ctx, conn, sh, topology) }); err != nil {
			return err
		}
	}
	if err := s.useMembers(newMembership(topology, shards)); err != nil {
		return err
	}
	for _, sh := range shards[len(known):] {
		s.watchers.Go(func() { s.watch(s.background, sh) })
	}
	// The topology may name further schemas. A shard that is down is left to its watcher.
	_ = inParallel(shards, func(sh *shard) error {
		if s.Down(sh.Number) != nil {
			return nil
		}
		return s.survey(ctx, sh, 0)
	})
	return nil
}

// inspectNew lists the tables of a shard that is about to be added. It refuses a database that is another shard's.
func (s *Store) inspectNew(ctx context.Context, conn *meta.Conn, sh *shard, topology *config.Topology) error {
	tables, err := conn.ListTables(ctx, topology.SchemasOn(topology.Shards[sh.Number]))
	if err != nil {
		return err
	}
	known := s.knownDefinitions()
	held, err := conn.Catalog(ctx, known)
	switch {
	case err != nil:
		return err
	case held.HasTables && !strings.EqualFold(held.Holder, sh.Name):
		return sh.Swapped(held.Holder)
	case held.Cluster != "" && known.Cluster != "" && held.Cluster != known.Cluster:
		return errOtherCluster(sh)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sh.tables, sh.surveyed, sh.listedAt = s.othersTables(sh, tables), true, time.Now()
	return nil
}

func errOtherCluster(sh *shard) error {
	return fmt.Errorf("shard %s: its database and another shard's hold the catalogs of different clusters; "+
		"give each shard the URL that it had", sh.Name)
}

// useMembers publishes the catalog under a new topology, unless a table would then be out of reach.
func (s *Store) useMembers(next *membership) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkNothingLost(next); err != nil {
		return err
	}
	for _, sh := range next.shards[len(s.shards()):] {
		s.cluster.Add(sh.Shard.Shard)
	}
	s.members.Store(next)
	for _, sh := range next.shards {
		if s.isRemoved(sh) {
			sh.down = schema.ErrShardDown.Errorf("shard %s has been removed from the topology", sh.Name)
			sh.tables, sh.records, sh.mismatch = nil, nil, nil
		}
	}
	s.publish()
	return nil
}

// checkNothingLost fails if a table that is served now would not be under another topology. The caller holds s.mu.
func (s *Store) checkNothingLost(next *membership) error {
	for name, e := range s.definitions.Entries {
		for _, holder := range e.Holders() {
			if number := shardmap.NumberOf(holder, next.names); number >= 0 && next.topology.Shards[number].Removed {
				return fmt.Errorf("shard %s still holds table %s; list it again with drain: true, and run kintsugi reshard", holder, name)
			}
		}
	}
	trial := &Store{definitions: s.definitions}
	trial.members.Store(next)
	for name, t := range trial.adoptedTables() {
		if now := s.Catalog().Lookup(name); now != nil && now.Kind() == catalog.Adopted && now.Fault == nil && t.Fault != nil {
			return fmt.Errorf("under the new topology, %w. An adopted table without a list of its own lies on all of its database's shards; "+
				"to keep it where it is, give it shards: [...], or list new shards under warehouse", t.Fault)
		}
	}
	return nil
}
