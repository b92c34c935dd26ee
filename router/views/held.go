package views

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/txn"
)

const (
	// A server groups fewer rows than fewestHeld as soon as the router's engine would.
	fewestHeld = 2000
	// holdPause is the least time between two copies of one view, and unfitPause that after it was found too small or too large.
	holdPause  = 5 * time.Second
	unfitPause = time.Minute
)

// Held is a copy of a view's groups in the router's engine, which groups them many times as fast as a server does.
// It never changes, and is of use only while the view keeps its versions.
type Held struct {
	// Table is the view's table, as the router's engine has it.
	Table    *schema.Table
	epoch    int64
	versions txn.Versions
	bytes    int64
}

// Holder copies the views that queries read, in the background and one at a time.
type Holder struct {
	store   *txn.Store
	cluster *backends.Cluster
	wanted  chan *View
	stop    context.CancelFunc
	stopped chan struct{}
	// database is made for the first copy, and made counts the copies. Only the background uses them.
	database *backends.Shard
	made     int

	mu sync.Mutex
	// held and notBefore go by the name of a view's table.
	held      map[schema.Name]*Held
	notBefore map[schema.Name]time.Time
	// outdated lists the copies whose tables are still to be dropped.
	outdated []*Held
}

// StartHolder starts one that holds nothing yet.
func StartHolder(store *txn.Store, cluster *backends.Cluster) *Holder {
	const queued = 16
	ctx, stop := context.WithCancel(context.Background())
	h := &Holder{
		store: store, cluster: cluster, wanted: make(chan *View, queued), stop: stop, stopped: make(chan struct{}),
		held: map[schema.Name]*Held{}, notBefore: map[schema.Name]time.Time{},
	}
	go h.work(ctx)
	return h
}

// Close drops all copies.
func (h *Holder) Close() error {
	h.stop()
	<-h.stopped
	if h.database == nil {
		return nil
	}
	return h.database.Close()
}

// Find gives the copy of a view, which IsCurrent must confirm. If there is none, it has one made for later queries.
func (h *Holder) Find(v *View) *Held {
	if h.cluster.Shards()[v.Layout.Shards[0]].Dialect().Embedded {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	name := v.Table.QualifiedName()
	if held := h.held[name]; held != nil && held.epoch == v.Table.Epoch {
		return held
	}
	if time.Now().After(h.notBefore[name]) {
		select {
		case h.wanted <- v:
			h.notBefore[name] = time.Now().Add(holdPause)
		default:
		}
	}
	return nil
}

// IsCurrent reports whether the view has had the copy's rows from the time of the copy until now, and may be read.
// A commit reaches the view's shard first, so no snapshot that is open by now shows one that the copy lacks.
func (h *Holder) IsCurrent(ctx context.Context, v *View, held *Held) bool {
	versions := h.versionsOf(ctx, v)
	h.mu.Lock()
	defer h.mu.Unlock()
	name := v.Table.QualifiedName()
	if h.held[name] == held && versions != held.versions && ctx.Err() == nil {
		h.forget(name)
	}
	return h.held[name] == held && versions == held.versions
}

// forget needs the mutex.
func (h *Holder) forget(name schema.Name) {
	h.outdated = append(h.outdated, h.held[name])
	delete(h.held, name)
}

// versionsOf is empty if the view or one of its tables cannot be read.
func (h *Holder) versionsOf(ctx context.Context, v *View) txn.Versions {
	reading, err := h.store.Read(ctx, append(slices.Clip(v.Inputs), v.Table))
	if err != nil {
		return ""
	}
	defer reading.Done()
	return reading.Versions(ctx, v.Layout.Shards[:1])
}

var errUnfit = errors.New("the view is too small or too large to be held")

func (h *Holder) work(ctx context.Context) {
	defer close(h.stopped)
	for {
		select {
		case <-ctx.Done():
			return
		case v := <-h.wanted:
			err := h.hold(ctx, v)
			if err != nil && !errors.Is(err, errUnfit) && ctx.Err() == nil {
				slog.Warn("cannot hold a materialized view in memory, so it is read on its shard", "view", v.Name, "error", err)
			}
			if err != nil {
				h.mu.Lock()
				h.notBefore[v.Table.QualifiedName()] = time.Now().Add(unfitPause)
				h.mu.Unlock()
			}
		}
	}
}

// hold keeps a copy only if the view's versions were the same before and after it was read.
func (h *Holder) hold(ctx context.Context, v *View) error {
	outdated, room := h.makeRoom(v)
	if h.database == nil {
		database, err := h.cluster.Combiner.InMemory()
		if err != nil {
			return err
		}
		h.database = &database
	}
	engine, err := h.database.ConnectWriter(ctx)
	if err != nil {
		return err
	}
	defer engine.Release()
	for _, old := range outdated {
		if err := engine.Exec(ctx, rewrite.DuckDB.DropTable(old.Table)[0]); err != nil {
			return err
		}
	}
	held := &Held{Table: h.tableFor(v), epoch: v.Table.Epoch, versions: h.versionsOf(ctx, v)}
	if held.versions == "" {
		return nil
	}
	rows, err := h.read(ctx, v, held, room)
	if err != nil {
		return err
	}
	defer rows.Close()
	if h.versionsOf(ctx, v) != held.versions {
		return nil
	}
	create, err := rewrite.DuckDB.CreateTable(held.Table)
	if err == nil {
		err = engine.Exec(ctx, create[0])
	}
	if err == nil {
		err = engine.Fill(ctx, held.Table, rows)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.outdated = append(h.outdated, held)
		return err
	}
	h.held[v.Table.QualifiedName()] = held
	return nil
}

// makeRoom forgets a view's earlier copy and those of views that are gone. All copies together may be as large as the result cache.
func (h *Holder) makeRoom(v *View) (outdated []*Held, room int64) {
	current := h.store.Catalog()
	h.mu.Lock()
	defer h.mu.Unlock()
	room = h.cluster.Budget.Results()
	for name, held := range h.held {
		if name == v.Table.QualifiedName() || current.Lookup(name) == nil {
			h.forget(name)
		} else {
			room -= held.bytes
		}
	}
	outdated, h.outdated = h.outdated, nil
	return outdated, room
}

func (h *Holder) tableFor(v *View) *schema.Table {
	h.made++
	table := *v.Table
	table.Name, table.Physical = "view"+strconv.Itoa(h.made), ""
	table.AtRouter, table.Indexes = h.database.Name, nil
	return &table
}

// read gets all of a view's groups, and notes their size.
func (h *Holder) read(ctx context.Context, v *View, held *Held, room int64) (backends.Batches, error) {
	const mostHeld = 500_000
	if v.Table.Rows > mostHeld {
		return nil, errUnfit
	}
	conn, err := h.cluster.Shards()[v.Layout.Shards[0]].Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	rows, err := conn.Query(ctx, conn.Dialect().SelectStored(v.Table), v.Table.Types())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var batches []arrow.RecordBatch
	held.Table.Rows = 0
	err = backends.Each(rows, func(batch arrow.RecordBatch) error {
		batch.Retain()
		batches = append(batches, batch)
		held.Table.Rows += batch.NumRows()
		held.bytes += int64(backends.SizeOf(batch))
		if held.bytes > room || held.Table.Rows > mostHeld {
			return errUnfit
		}
		return nil
	})
	if err == nil && held.Table.Rows < fewestHeld {
		err = errUnfit
	}
	return backends.BatchesOf(batches...), err
}
