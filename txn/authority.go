package txn

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// The warehouse's first shard is the authority, and has the number 0. It decides every edit of the catalog,
// and alone holds the pipelines' positions, the statistics and the verdicts of checks.

// checkShardOrder refuses definitions that were stored under a topology which this one cannot follow.
// Shards may come, and those without tables may go. But all routers must agree on the authority, and lock the rest in one order.
func (s *Store) checkShardOrder(d *catalog.Definitions) error {
	named := s.Topology().Warehouse != nil
	if d.Version == 0 || !d.HasTables() && !d.InWarehouse && !named {
		return nil
	}
	authority := d.Shards[0]
	switch number := shardmap.NumberOf(authority, s.shardNames()); {
	case number < 0:
		return fmt.Errorf("the catalog lies on shard %s, which the topology does not list; put that shard back. "+
			"To move the catalog, keep it listed and name another shard first under warehouse", authority)
	case number > 0 && named:
		return fmt.Errorf("the catalog lies on shard %s, and this router's warehouse is %s; give all routers one topology, and restart them",
			authority, s.shardNames()[0])
	case number > 0 && d.InWarehouse:
		return fmt.Errorf("the catalog lies on shard %s; put that back under warehouse, or name %s there to move it",
			authority, s.shardNames()[0])
	case number == 0 && slices.IsSorted(s.holdersOfRows(d)):
		return nil
	}
	return fmt.Errorf("the topology lists the shards %s, and the rows were stored on %s; "+
		"list those in that order again, and any new shard after the first", strings.Join(s.shardNames(), ", "), strings.Join(d.Shards, ", "))
}

// holdersOfRows numbers the shards that hold own tables, in the order in which the definitions list them.
func (s *Store) holdersOfRows(d *catalog.Definitions) (numbers []int) {
	holds := map[int]bool{}
	for _, e := range d.Entries {
		for _, name := range e.Holders() {
			holds[shardmap.NumberOf(name, s.shardNames())] = true
		}
	}
	for _, name := range d.Shards {
		if number := shardmap.NumberOf(name, s.shardNames()); number >= 0 && holds[number] {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// checkNothingToMove keeps a warehouse from beginning a catalog while the shard that held one before it could still have that.
func (s *Store) checkNothingToMove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.Topology().ShardsInFile()[0]
	if s.Topology().Warehouse == nil || s.definitions.Version > 0 || first == s.shardNames()[0] {
		return nil
	}
	if err := s.anyUnsurveyed([]string{first}); err != nil {
		return backends.Caused(schema.ErrShardDown, fmt.Sprintf("the warehouse has no catalog yet, and shard %s may hold one "+
			"that has to move there; try again once it answers: %v", first, err), err)
	}
	return nil
}

// moveAuthority moves what another shard has held as the authority to a warehouse that is new. Tables stay where they are.
func (s *Store) moveAuthority(ctx context.Context) error {
	if s.Topology().Warehouse == nil {
		return nil
	}
	former, err := s.formerAuthority(ctx)
	if former == nil {
		return err
	}
	if err := s.takeOverFrom(ctx, former); err != nil {
		return fmt.Errorf("the catalog cannot move from shard %s to the warehouse %s, and stays where it is: %w. "+
			"The move needs all other routers stopped, and an account that may write on both shards; "+
			"until then, take the warehouse out again",
			former.Name, s.shardNames()[0], err)
	}
	slog.Info("the catalog has moved to the warehouse", "from", former.Name, "to", s.shardNames()[0])
	return nil
}

// formerAuthority is nil where there is nothing to move.
func (s *Store) formerAuthority(ctx context.Context) (*shard, error) {
	if d := s.knownDefinitions(); d.Version > 0 {
		if number := shardmap.NumberOf(d.Shards[0], s.shardNames()); number > 0 {
			return s.shards()[number], nil
		}
		return nil, nil
	}
	// Pipelines that fill adopted tables store positions, and no catalog.
	for _, sh := range s.shards()[1:] {
		if !sh.KnownToHaveMeta() {
			continue
		}
		var names []string
		err := sh.WithConn(ctx, func(conn *meta.Conn) (err error) {
			names, err = conn.PositionNames(ctx)
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(names) > 0 {
			return sh, nil
		}
	}
	return nil, nil
}

// takeOverFrom copies, and then commits a catalog that names the new authority on both shards. Until that commit the former one
// is in charge, so a move that is cut off starts over. After it, a router with the old topology refuses the catalog.
func (s *Store) takeOverFrom(ctx context.Context, former *shard) error {
	w := s.Begin()
	defer w.Close()
	both := []*participant{w.participants[0], w.participants[former.Number]}
	if err := w.locks.lockAlone(ctx, []schema.Name{catalogLock}, both); err != nil {
		return err
	}
	for _, part := range both {
		if part.unreachable != nil {
			return part.unreachable
		}
		part.joined = true
	}
	d := s.knownDefinitions()
	if d.Version > 0 && strings.EqualFold(d.Shards[0], s.shardNames()[0]) {
		return nil // Another router has just done it.
	}
	from, to := both[1].conn(), both[0].conn()
	pipelines, err := from.PositionNames(ctx)
	if err != nil {
		return err
	}
	// A lease that is held shows a pipeline that still runs.
	if _, err := w.session.lock(ctx, former, algebra.Map(pipelines, leaseLock), 0); err != nil {
		return err
	}
	if err := to.EnsureMeta(ctx); err != nil {
		return err
	}
	verdicts, err := from.Breaches(ctx)
	if err != nil {
		return err
	}
	s.learnBreaches(verdicts)
	err = to.Transact(ctx, func() error {
		if err := copyPositions(ctx, from, to, pipelines); err != nil {
			return err
		}
		return s.storeKnown(ctx, to)
	})
	if err != nil {
		return err
	}
	w.ddl.edits[catalogLock] = nil // No entry has that name, so this edit changes only the header.
	return w.Commit(ctx)
}

func copyPositions(ctx context.Context, from, to *meta.Conn, pipelines []string) error {
	for _, name := range pipelines {
		position, epoch, err := from.Position(ctx, name)
		if err != nil {
			return err
		}
		if err := to.PutPosition(ctx, name, epoch, position); err != nil {
			return err
		}
	}
	return nil
}

// storeKnown stores the statistics, the verdicts of checks and the catalog, as the surveys have found them.
func (s *Store) storeKnown(ctx context.Context, conn *meta.Conn) error {
	s.mu.Lock()
	statistics, breaches, d := maps.Clone(s.statistics), s.breaches, s.definitions
	s.mu.Unlock()
	for key, known := range statistics {
		if err := conn.PutStatistics(ctx, key, known.version, known.Statistics); err != nil {
			return err
		}
	}
	if breaches.Version > 0 {
		if err := conn.PutBreaches(ctx, breaches); err != nil {
			return err
		}
	}
	if d.Version == 0 {
		return nil
	}
	return conn.PutCatalog(ctx, d)
}

// remember stores on the authority what can be found out again. Unless the topology names a warehouse, it makes no meta
// tables for that, so that reading leaves nothing behind. An account that may not write is no failure.
func (s *Store) remember(ctx context.Context, store func(*meta.Conn) error) error {
	authority := s.shards()[0]
	if s.Down(0) != nil || !authority.KnownToHaveMeta() && s.Topology().Warehouse == nil {
		return nil
	}
	err := authority.WithConn(ctx, func(conn *meta.Conn) error {
		if err := conn.EnsureMeta(ctx); err != nil {
			return err
		}
		return store(conn)
	})
	if backends.IsDenied(err) {
		return nil
	}
	return err
}
