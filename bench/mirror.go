package bench

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/schema"
)

// Each transaction on a shard inserts and updates some rows, and deletes some.
const (
	mirrorInserted, mirrorUpdated, mirrorDeleted = 12, 6, 2
	mirrorChanges                                = mirrorInserted + mirrorUpdated + mirrorDeleted
	// At scale 1, the shards start with this many rows in all.
	mirrorRows = 1_000_000
)

// mirrored is a router with one mirrored table, whose application writes straight to the shards.
type mirrored struct {
	*lab
	served *cluster
	shards []*sql.DB
	// nextID is the first id that no shard has given out. Rows counts those that are committed.
	nextID int
	rows   atomic.Int64
}

func measureMirrors(ctx context.Context, l *lab) error {
	if len(l.Sources) == 0 {
		l.printf("Not measured: give --source, the URL of a MySQL or PostgreSQL server that is set up as docs/cdc.md says.\n")
		return nil
	}
	l.heading("shards", "changes a second", "queries", "median wait ms", "99th percentile ms", "median query ms")
	for i, url := range l.Sources {
		if err := l.briefly(func() error { return l.measureMirror(ctx, i+1, url) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) measureMirror(ctx context.Context, number int, url string) error {
	source, version, err := l.reach(ctx, "source", number, url)
	if err != nil {
		return err
	}
	m, err := l.newMirrored(ctx, source)
	if err != nil {
		return err
	}
	defer m.served.router.StartPipelines(ctx)()
	if err := m.awaitCopy(ctx); err != nil {
		return err
	}
	const interval = time.Second * mirrorChanges / steadyRate
	transactions := int(l.Scale * float64(steadyTime/interval))
	var waits, times []time.Duration
	var lasted time.Duration
	var written atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer written.Store(true)
		began := time.Now()
		for i := range transactions {
			time.Sleep(time.Until(began.Add(time.Duration(i+1) * interval)))
			if err := m.write(ctx, i); err != nil {
				return err
			}
		}
		lasted = time.Since(began)
		return nil
	})
	group.Go(func() error {
		for ; len(waits) == 0 || !written.Load(); time.Sleep(pollInterval) {
			began, before := time.Now(), m.served.router.Mirrors()[0].Waited
			if err := m.query(ctx); err != nil {
				return err
			}
			waits, times = append(waits, m.served.router.Mirrors()[0].Waited-before), append(times, time.Since(began))
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	slices.Sort(waits)
	l.line(version, fmt.Sprintf("%.0f", float64(transactions*mirrorChanges)/lasted.Seconds()), fmt.Sprint(len(waits)),
		milliseconds(median(waits)), milliseconds(waits[len(waits)*99/100]), milliseconds(median(times)))
	return nil
}

func (l *lab) newMirrored(ctx context.Context, source server) (m *mirrored, err error) {
	if source.Engine == schema.DuckDB {
		return nil, errNoLog
	}
	// The first shard is the warehouse.
	usual := l.servers
	defer func() { l.servers = usual }()
	l.servers = append([]server{{Shard: config.Shard{Engine: schema.DuckDB}}}, slices.Repeat([]server{source}, l.Shards)...)
	m = &mirrored{lab: l}
	m.served, err = l.newCluster(ctx, len(l.servers), nil, "  orders: {scattered: true, mirror: true}", "warehouse: [s1]")
	if err != nil {
		return nil, err
	}
	for _, shard := range m.served.topology.Shards[1:] {
		db, err := l.connect(shard.Engine, shard.URL)
		if err != nil {
			return nil, err
		}
		if shard.Engine == schema.Postgres {
			l.later(func() error { return awaitIdleSlots(context.WithoutCancel(ctx), db) })
		}
		m.shards = append(m.shards, db)
		err = execAll(ctx, db, "CREATE TABLE orders (id BIGINT PRIMARY KEY, status VARCHAR(10), price DECIMAL(8,2), quantity INT)")
		if err != nil {
			return nil, err
		}
	}
	const rowsInStatement = 1000
	for i := 0; m.nextID < int(l.Scale*mirrorRows); i++ {
		if err := execAll(ctx, m.shards[i%len(m.shards)], m.insert(rowsInStatement)); err != nil {
			return nil, err
		}
		m.rows.Add(rowsInStatement)
	}
	return m, nil
}

func (m *mirrored) insert(count int) string {
	ids := make([]int, count)
	for i := range ids {
		ids[i] = m.nextID + i
	}
	m.nextID += count
	row := func(id int) string { return fmt.Sprintf("(%d, 'open', %d.99, %d)", id, id%100, 1+id%5) }
	return "INSERT INTO orders VALUES " + strings.Join(algebra.Map(ids, row), ",")
}

// write makes one transaction. It changes the rows of the one before on its shard, or in the first round its own.
func (m *mirrored) write(ctx context.Context, number int) error {
	old := m.nextID
	if number >= len(m.shards) {
		old -= len(m.shards) * mirrorInserted
	}
	deleted := old + mirrorUpdated
	if number < len(m.shards) {
		deleted += mirrorDeleted
	}
	err := execAll(ctx, m.shards[number%len(m.shards)], fmt.Sprintf(`BEGIN; %s;
UPDATE orders SET status = 'paid', quantity = quantity + 1 WHERE id >= %d AND id < %d;
DELETE FROM orders WHERE id >= %d AND id < %d; COMMIT;`, m.insert(mirrorInserted), old, old+mirrorUpdated, deleted, deleted+mirrorDeleted))
	m.rows.Add(mirrorInserted - mirrorDeleted)
	return err
}

func (m *mirrored) awaitCopy(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	for ; ; time.Sleep(pollInterval) {
		err := m.query(limited)
		for _, status := range m.served.router.Pipelines() {
			if status.LastError != "" {
				return fmt.Errorf("%s: %s", status.Name, status.LastError)
			}
		}
		if err == nil || limited.Err() != nil {
			return err
		}
	}
}

// query fails unless the mirror has every row that was committed before.
func (m *mirrored) query(ctx context.Context) error {
	committed := m.rows.Load()
	var count int64
	var total string
	const query = "SELECT /*+ SET_VAR(kintsugi_mirror = 'only') SET_VAR(kintsugi_cache = 'off') */ " +
		"COUNT(*), SUM(price * quantity) FROM orders"
	if err := m.served.QueryRowContext(ctx, query).Scan(&count, &total); err != nil {
		return err
	}
	if count < committed {
		return fmt.Errorf("the mirror gave %d rows when the shards had %d", count, committed)
	}
	return nil
}
