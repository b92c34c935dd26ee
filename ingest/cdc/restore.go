package cdc

import (
	"context"
	"slices"
	"sync"

	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/txn"
)

// A dump drops each table, makes it again and inserts its rows. A pipeline that went on would fill the new table meanwhile,
// and then take the dump's rows for another's. So it waits for the client, and then replaces those rows by the source's.

// Restore is one client's restore of a dump. It is for one goroutine, and must be ended. The zero value is ready for use.
type Restore struct{ waiting []*pipeline }

// restoration is what the clients of one router that restore a pipeline's tables share.
type restoration struct {
	mu      sync.Mutex
	clients int
	// lease shows the other routers that those clients are still there.
	lease *txn.Lease
}

func (p *pipeline) restoreLeaseName() string { return "the restore of pipeline " + p.Name }

// BeforeRestoring returns once the pipelines that use some tables stand still. They do until the restore ends.
func (ps *Pipelines) BeforeRestoring(ctx context.Context, r *Restore, tables []schema.Name) error {
	for _, p := range ps.lineup.Load().all {
		waits := slices.ContainsFunc(r.waiting, func(other *pipeline) bool { return other.Name == p.Name })
		if waits || !slices.ContainsFunc(tables, func(table schema.Name) bool { return p.mayUse(ctx, table) }) {
			continue
		}
		if err := p.beginRestore(ctx); err != nil {
			return err
		}
		r.waiting = append(r.waiting, p)
	}
	return nil
}

// mayUse reports whether the pipeline writes to a table or looks up in it. A wildcard that has stored nothing may yet do so.
func (p *pipeline) mayUse(ctx context.Context, table schema.Name) bool {
	if slices.Contains(p.UsedTables(), config.TextOf(table)) {
		return true
	}
	if !p.covers(table) {
		return false
	}
	stored, err := p.storedProgress(ctx)
	return err != nil || stored.Feeds == nil || stored.derivedInto(table) != nil || p.store.Catalog().Withholds(table, p.Name)
}

func (p *pipeline) beginRestore(ctx context.Context) error {
	r := &p.restoration
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients > 0 {
		r.clients++
		return nil
	}
	lease, err := p.store.AwaitLease(ctx, p.restoreLeaseName())
	if err != nil {
		return err
	}
	if err = p.order(ctx, func(o *orders) { o.Restoring = true }); err == nil {
		err = p.awaitRelease(ctx)
	}
	if err != nil {
		lease.Release()
		return err
	}
	r.clients, r.lease = 1, lease
	return nil
}

// Restored has the pipelines that wait for a restore copy a table which it has made, and remove the rows that their sources lack.
func (r *Restore) Restored(ctx context.Context, table schema.Name) error {
	for _, p := range r.waiting {
		if !p.mayUse(ctx, table) {
			continue
		}
		if err := p.order(ctx, func(o *orders) { o.copyTable(p.store.Catalog(), table) }); err != nil {
			return err
		}
	}
	return nil
}

// End lets the pipelines go on. Each finds within a second that its lease is free.
func (r *Restore) End() {
	for _, p := range r.waiting {
		p.restoration.leave()
	}
	r.waiting = nil
}

func (r *restoration) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients--; r.clients == 0 {
		r.lease.Release()
	}
}

// endRestoreIfOver withdraws the order to wait once nobody holds the lease, be it that the restore has ended or its router.
func (p *pipeline) endRestoreIfOver(ctx context.Context) {
	lease, err := p.store.Lease(ctx, p.restoreLeaseName())
	if err != nil {
		return
	}
	defer lease.Release()
	// The next try makes up for a failure.
	_ = p.order(ctx, func(o *orders) { o.Restoring = false })
}
