package ingest

import (
	"context"
	"slices"
	"time"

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
	noticed []string
}

// covers reports whether the shard held a table as an entry describes it, or as a later one does.
func (o *observation) covers(t *served) bool {
	return o != nil && o.catalog >= t.table.Epoch && !slices.Contains(o.noticed, t.table.Name)
}

// observed keeps a digest, whose catalog the store has taken in.
func (sh *shard) observed(d digest) {
	o := &observation{at: d.at, catalog: d.catalog}
	for _, r := range d.records {
		if r.Notice {
			o.noticed = append(o.noticed, r.Defines...)
		}
	}
	for {
		before := sh.observation.Load()
		if before != nil && before.at.After(o.at) || sh.observation.CompareAndSwap(before, o) {
			return
		}
	}
}

// giveNotice returns once no other router trusts an observation from before it.
func (w *Write) giveNotice(ctx context.Context, shares []*share) error {
	if w.store.onlyRouter() {
		return nil
	}
	w.notice = true
	if err := together(shares, func(part *share) error { return w.note(ctx, part, preparing) }); err != nil {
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
	look := func(l *link) error { return s.look(ctx, l) }
	err := sh.aside(ctx, look)
	if schema.HasCode(err, schema.ErrShardDown) {
		err = sh.aside(ctx, look) // The query has just had an answer, so it may be only that connection.
	}
	return sh.observation.Load(), err
}

func (s *Store) look(ctx context.Context, l *link) error {
	d, err := l.digest(ctx, kindCatalog, kindWrite)
	if err != nil {
		return err
	}
	return s.learn(ctx, l, d)
}

// Confirm is called once a query has begun on all of its shards. It fails with ErrChanged if
// another router may have changed one of its tables there since the query's catalog was current.
func (r *Reading) Confirm(ctx context.Context, tables []*schema.Table, shards []int) error {
	if r.store.onlyRouter() {
		return nil
	}
	since := time.Now().Add(-noticePeriod)
	return together(shards, func(shard int) error {
		for _, table := range tables {
			t := r.tables[table.Name]
			if t == nil || t.entry == nil || !slices.Contains(t.layout.Shards, shard) {
				continue
			}
			if err := r.confirmOn(ctx, r.store.shards[shard], t, since); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Reading) confirmOn(ctx context.Context, sh *shard, t *served, since time.Time) (err error) {
	after := sh.observation.Load()
	if after == nil || after.at.Before(since) {
		if after, err = r.store.observe(ctx, sh, since); err != nil {
			return err
		}
	}
	now := r.store.Catalog().entry(t.table.Name)
	if r.before[sh.number].covers(t) && after.covers(t) && now.ID == t.entry.ID && now.Table.Epoch == t.table.Epoch {
		return nil
	}
	return changed(t.table.Name)
}

// awaitDDL gives another router's DDL on some tables a little time to end, since a query that begins before then cannot be confirmed.
func (s *Store) awaitDDL(ctx context.Context, tables []*schema.Table) {
	if s.onlyRouter() {
		return
	}
	for _, table := range tables {
		t := s.Catalog().tables[table.Name]
		if t == nil || t.entry == nil || t.fault != nil {
			continue
		}
		for _, shard := range t.layout.Shards {
			if sh := s.shards[shard]; !sh.observation.Load().covers(t) && s.Down(shard) == nil {
				s.awaitCovered(ctx, sh, t)
			}
		}
	}
}

func (s *Store) awaitCovered(ctx context.Context, sh *shard, t *served) {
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
