package txn

import (
	"context"
	"slices"
	"time"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// DDL that empties, drops or swaps a table cannot wait for another router's queries, and asking the shard with each
// query would double the cost of a lookup. So the DDL gives notice in its records, and waits for noticePeriod.
// A router that has seen no notice on a shard knows that its tables there stay as they are for that long.

// noticePeriod is how long an observation holds. Only the rates of the routers' clocks need agree.
const noticePeriod = 100 * time.Millisecond

// observation is what a shard's meta table said when it was asked at some time.
type observation struct {
	at      time.Time
	catalog int64
	// noticed lists the tables that DDL has given notice of.
	noticed []schema.Name
}

// covers reports whether the shard held a table as an entry describes it, or as a later one does.
func (o *observation) covers(t *catalog.Table) bool {
	return o != nil && o.catalog >= t.Schema.Epoch && !slices.Contains(o.noticed, t.Schema.QualifiedName())
}

// observed keeps a digest, whose catalog the store has taken in.
func (sh *shard) observed(d meta.Digest) {
	o := &observation{at: d.At, catalog: d.Catalog}
	for _, r := range d.Records {
		if r.Notice {
			o.noticed = append(o.noticed, r.Defines...)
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
	return sleep(ctx, noticePeriod+noticePeriod/10)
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
func (r *Reading) Confirm(ctx context.Context, tables []*schema.Table, shards []int) error {
	if r.store.onlyRouter() {
		return nil
	}
	since := time.Now().Add(-noticePeriod)
	return inParallel(shards, func(shard int) error {
		for _, table := range tables {
			t := r.tables[table.QualifiedName()]
			if t == nil || t.Kind() == catalog.Adopted || !slices.Contains(t.Layout.Shards, shard) {
				continue
			}
			if err := r.confirmOn(ctx, r.store.shards[shard], t, since); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Reading) confirmOn(ctx context.Context, sh *shard, t *catalog.Table, since time.Time) (err error) {
	after := sh.observation.Load()
	if after == nil || after.at.Before(since) {
		if after, err = r.store.observe(ctx, sh, since); err != nil {
			return err
		}
	}
	now := r.store.Catalog().Entry(t.Schema.QualifiedName())
	if r.before[sh.Number].covers(t) && after.covers(t) && now.Storage == t.Entry.Storage && now.Table.Epoch == t.Schema.Epoch {
		return nil
	}
	return tableChanged(t.Schema.QualifiedName())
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
			if sh := s.shards[shard]; !sh.observation.Load().covers(t) && s.Down(shard) == nil {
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
		if err != nil || o.covers(t) || sleep(ctx, interval) != nil {
			return
		}
	}
}
