package txn

import (
	"context"
	"slices"
	"time"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// DDL that empties, drops or swaps a table cannot wait for another router's queries, and asking the shard with each
// query would double the cost of a lookup. So the DDL gives notice in its records, and waits for noticePeriod.
// A router that has seen no notice on a shard knows that its tables there stay as they are for that long.

// noticePeriod is how long an observation holds. Only the rates of the routers' clocks need agree.
const noticePeriod = 100 * time.Millisecond

// noticeWait is how long it takes to be sure that every earlier observation has ended.
const noticeWait = noticePeriod + noticePeriod/10

// observation is what a shard's meta table said when it was asked at some time.
type observation struct {
	at      time.Time
	catalog int64
	// noticed lists the tables that DDL has given notice of, and moving those that may have entered another phase of a move.
	noticed, moving []schema.Name
}

// covers reports whether the shard held a table as an entry describes it, or as a later one does.
func (o *observation) covers(t *catalog.Table) bool {
	return o != nil && o.catalog >= t.Schema.Epoch && !slices.Contains(o.noticed, t.Schema.QualifiedName())
}

// settles reports whether, moreover, no change of a move's phase was being decided.
func (o *observation) settles(t *catalog.Table) bool {
	return o.covers(t) && !slices.Contains(o.moving, t.Schema.QualifiedName())
}

// observed keeps a digest, whose catalog the store has taken in.
func (sh *shard) observed(d meta.Digest) {
	o := &observation{at: d.At, catalog: d.Catalog}
	for _, r := range d.Records {
		if r.Notice {
			o.noticed = append(o.noticed, r.Defines...)
		}
		if r.Moves {
			o.moving = append(o.moving, r.Defines...)
		}
	}
	for {
		before := sh.observation.Load()
		if before != nil && before.at.After(o.at) {
			return
		}
		swapped := sh.observation.CompareAndSwap(before, o)
		if swapped {
			return
		}
	}
}

// giveNotice returns once no other router trusts an observation from before it.
func (c *committer) giveNotice(ctx context.Context, parts []*participant) error {
	if c.write.store.onlyRouter() {
		return nil
	}
	c.notice = true
	if err := inParallel(parts, func(part *participant) error { return part.storeRecord(ctx, meta.Preparing) }); err != nil {
		return err
	}
	return sleep(ctx, noticeWait)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// observe gives an observation from a time or later. Those who ask together share one.
func (s *Store) observe(ctx context.Context, sh *shard, since time.Time) (*observation, error) {
	select {
	case sh.observing <- struct{}{}:
		defer func() { <-sh.observing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if o := sh.observation.Load(); o != nil && !o.at.Before(since) {
		return o, nil
	}
	look := func(conn *meta.Conn) error { return s.readDigest(ctx, conn) }
	err := sh.WithSpareConn(ctx, look)
	if schema.HasCode(err, schema.ErrShardDown) {
		err = sh.WithSpareConn(ctx, look) // The query has just had an answer, so it may be only that connection.
	}
	return sh.observation.Load(), err
}

func (s *Store) readDigest(ctx context.Context, conn *meta.Conn) error {
	d, err := conn.Digest(ctx)
	if err != nil {
		return err
	}
	return s.applyDigest(ctx, conn, d)
}

// Confirm is called once a query has begun on all of its shards. It fails with ErrChanged if
// another router may have changed one of its tables there since the query's catalog was current.
// InSnapshots says that the query reads snapshots which ConfirmSnapshots has passed, so that no move can harm it.
func (r *Reading) Confirm(ctx context.Context, tables []*schema.Table, shards []int, inSnapshots bool) error {
	if !r.store.onlyRouter() {
		err := r.observeEach(ctx, tables, shards, func(shard int, t *catalog.Table, after *observation) bool {
			now := r.store.Catalog().Entry(t.Schema.QualifiedName())
			same := now.Storage == t.Entry.Storage && now.Table.Epoch == t.Schema.Epoch || now.OnlyMovedSince(t.Schema.Epoch)
			return same && r.before[shard].covers(t) && after.covers(t) && (inSnapshots || after.settles(t))
		})
		if err != nil {
			return err
		}
	}
	if inSnapshots {
		return nil
	}
	return r.checkPlacements()
}

// ConfirmSnapshots is called once a query's snapshots are open, on the primaries of some shards and on replicas that stand in
// for others. It fails with ErrChanged unless they show the rows where the query looks for them.
//
// A move changes nothing that the last phase reads until noticeWait after the next has begun. So it is enough that
// no phase has ended by a fresh observation.
func (r *Reading) ConfirmSnapshots(ctx context.Context, primaries []int, standIns map[int]backends.Conn) error {
	if !r.store.onlyRouter() {
		err := r.observeEach(ctx, r.schemas(), primaries, func(_ int, t *catalog.Table, after *observation) bool {
			return !slices.Contains(after.moving, t.Schema.QualifiedName())
		})
		if err != nil {
			return err
		}
	}
	for shard, snapshot := range standIns {
		if err := r.confirmStandIn(ctx, r.store.shards()[shard].Wrap(snapshot)); err != nil {
			return err
		}
	}
	return r.checkPlacements()
}

// observeEach has a fresh observation judged for each own table on each of some shards.
func (r *Reading) observeEach(ctx context.Context, tables []*schema.Table, shards []int,
	holds func(shard int, t *catalog.Table, after *observation) bool,
) error {
	since := time.Now().Add(-noticePeriod)
	return inParallel(shards, func(shard int) (err error) {
		sh := r.store.shards()[shard]
		after := sh.observation.Load()
		for _, table := range tables {
			t := r.tables[table.QualifiedName()]
			if t == nil || t.Kind() == catalog.Adopted || !slices.Contains(t.Layout.Shards, shard) {
				continue
			}
			if after == nil || after.at.Before(since) {
				if after, err = r.store.observe(ctx, sh, since); err != nil {
					return err
				}
			}
			if !holds(shard, t, after) {
				return tableChanged(table.QualifiedName())
			}
		}
		return nil
	})
}

// confirmStandIn goes by the catalog in a replica's own snapshot, which may be behind the router's or ahead of it.
func (r *Reading) confirmStandIn(ctx context.Context, snapshot *meta.Conn) error {
	if own, _ := r.store.tablesOn(r.store.shards()[snapshot.Shard.Number], r.tables); len(own) == 0 {
		return nil
	}
	held, err := snapshot.Catalog(ctx, r.store.knownDefinitions())
	if err != nil {
		return err
	}
	r.store.useCommitted(held.Definitions, nil)
	for name, t := range r.tables {
		if t.Kind() == catalog.Own && slices.Contains(t.Layout.Shards, snapshot.Shard.Number) && held.Version < t.Entry.PlacedAt {
			return schema.ErrShardDown.Errorf("the replica of shard %s does not yet have the rows of table %s as they lie now",
				snapshot.Shard.Name, name)
		}
	}
	return nil
}

// checkPlacements fails if the router knows that one of the query's tables has been placed anew.
func (r *Reading) checkPlacements() error {
	current := r.store.Catalog()
	for name, t := range r.tables {
		if now := current.Lookup(name); t.Entry != nil && now != nil && now.Entry != nil && now.Entry.PlacedAt != t.Entry.PlacedAt {
			return tableChanged(name)
		}
	}
	return nil
}

func (r *Reading) schemas() []*schema.Table {
	tables := make([]*schema.Table, 0, len(r.tables))
	for _, t := range r.tables {
		tables = append(tables, t.Schema)
	}
	return tables
}

// awaitDDL gives another router's DDL on some tables a little time to end, since a query that begins before then cannot be confirmed.
func (s *Store) awaitDDL(ctx context.Context, tables []*schema.Table) {
	if s.onlyRouter() {
		return
	}
	for _, table := range tables {
		t := s.Catalog().Lookup(table.QualifiedName())
		if t == nil || t.Kind() == catalog.Adopted || t.Fault != nil {
			continue
		}
		for _, shard := range t.Layout.Shards {
			if sh := s.shards()[shard]; !sh.observation.Load().settles(t) && s.Down(shard) == nil {
				s.awaitCovered(ctx, sh, t)
			}
		}
	}
}

func (s *Store) awaitCovered(ctx context.Context, sh *shard, t *catalog.Table) {
	const interval = noticePeriod / 10
	ctx, cancel := context.WithTimeout(ctx, recoveryWait)
	defer cancel()
	for {
		o, err := s.observe(ctx, sh, time.Now().Add(-interval))
		if err != nil || o.settles(t) || sleep(ctx, interval) != nil {
			return
		}
	}
}
