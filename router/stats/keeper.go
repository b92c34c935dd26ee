// Package stats gathers the planner's statistics, from the engines' catalogs and from samples.
package stats

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/txn"
)

const (
	// recheckInterval is how long a table's row count is believed.
	recheckInterval = time.Minute
	// A table is sampled again once it has grown or shrunk by this factor.
	staleFactor = 1.5
	// cheapCount is how many rows a shard may count just to see whether they have changed.
	cheapCount = 100_000
	queueSize  = 64
)

// Keeper renews statistics in the background, one table at a time.
type Keeper struct {
	cluster *backends.Cluster
	store   *txn.Store
	queue   chan schema.Name
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	checked map[schema.Name]time.Time
}

// Start starts a keeper, which does nothing until a table is used.
func Start(cluster *backends.Cluster, store *txn.Store) *Keeper {
	ctx, stop := context.WithCancel(context.Background())
	k := &Keeper{
		cluster: cluster, store: store, queue: make(chan schema.Name, queueSize),
		stop: stop, stopped: make(chan struct{}), checked: map[schema.Name]time.Time{},
	}
	go k.work(ctx)
	return k
}

// Close stops the keeper.
func (k *Keeper) Close() {
	k.stop()
	<-k.stopped
}

// Use says that a plan depends on a table's statistics. It never waits.
func (k *Keeper) Use(table *schema.Table) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if table.View || time.Since(k.checked[table.QualifiedName()]) < recheckInterval {
		return
	}
	select {
	case k.queue <- table.QualifiedName():
		k.checked[table.QualifiedName()] = time.Now()
	default:
	}
}

// Doubt says that rows were written, so that each table is counted again at its next use.
func (k *Keeper) Doubt() {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.checked)
}

func (k *Keeper) work(ctx context.Context) {
	defer close(k.stopped)
	for {
		select {
		case <-ctx.Done():
			return
		case name := <-k.queue:
			if err := k.renew(ctx, name, false); err != nil && ctx.Err() == nil {
				slog.Warn("cannot gather statistics", "table", name, "error", err)
			}
		}
	}
}

// Analyze samples a table now.
func (k *Keeper) Analyze(ctx context.Context, table *schema.Table) error {
	k.mu.Lock()
	k.checked[table.QualifiedName()] = time.Now()
	k.mu.Unlock()
	return k.renew(ctx, table.QualifiedName(), true)
}

// Refresh samples a table now, unless its statistics still hold.
func (k *Keeper) Refresh(ctx context.Context, name schema.Name) error {
	return k.renew(ctx, name, false)
}

func (k *Keeper) renew(ctx context.Context, name schema.Name, always bool) error {
	table, layout, err := k.store.Catalog().Table(name)
	if err != nil || table == nil || table.View {
		return err
	}
	reading, err := k.store.Read(ctx, []*schema.Table{table})
	if err != nil {
		return err
	}
	defer reading.Done()
	if old := table.Stats; !always && old != nil && len(old.Columns) == len(table.Columns) {
		_, rows, err := k.count(ctx, table, layout, cheapCount)
		if err != nil || float64(max(rows, old.Rows)) <= staleFactor*float64(min(rows, old.Rows)) {
			return err
		}
	}
	statistics, err := k.sample(ctx, table, layout)
	if err != nil {
		return err
	}
	return k.store.SetStatistics(ctx, name, statistics)
}
