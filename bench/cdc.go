package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

const (
	// Each transaction inserts and updates some orders, deletes one, and moves one customer.
	ordersInserted, ordersUpdated = 12, 6
	changesInTransaction          = ordersInserted + ordersUpdated + 2
	shopCustomers                 = 10_000
	// At scale 1, the backlog has this many changes, and the steady load lasts this long.
	backlogChanges = 4_000_000
	steadyTime     = 200 * time.Second
	steadyRate     = 2000
	pollInterval   = 20 * time.Millisecond
)

var fedTables = []table{
	{name: "dim_customer", placement: "{replicated: true}", columns: `customer_key BIGINT AUTO_INCREMENT PRIMARY KEY, customer_id INT NOT NULL, city VARCHAR(20),
valid_from DATETIME(6) NOT NULL, valid_to DATETIME(6), UNIQUE (customer_id, valid_from)`},
	{name: "sales", placement: "{hash: id}", columns: "id BIGINT PRIMARY KEY, customer_key BIGINT, status VARCHAR(10), amount DECIMAL(12,2), sold_at DATETIME(6)"},
}

const shopPipeline = `pipelines:
- name: bench
  source: %q
  tables:
  - {from: customers, to: dim_customer, dimension: 2, valid_from: valid_from, valid_to: valid_to, columns: {customer_id: id}}
  - from: orders
    to: sales
    columns: {amount: price * quantity}
    lookups: {customer_key: {in: dim_customer, by: {customer_id: customer_id}, at: sold_at}}`

var errNoLog = errors.New("an embedded database has no log to follow; give --source a MySQL or PostgreSQL server")

// shop is a source, with the router that it feeds.
type shop struct {
	*lab
	db           *sql.DB
	warehouse    *cluster
	transactions int
}

func measurePipelines(ctx context.Context, l *lab) error {
	if len(l.Sources) == 0 {
		l.printf("Not measured: give --source, the URL of a MySQL or PostgreSQL server that is set up as docs/cdc.md says.\n")
		return nil
	}
	l.heading("source", "backlog", "written a second", "applied a second", "steady load a second", "median lag ms", "99th percentile ms", "worst ms")
	for i, url := range l.Sources {
		if err := l.briefly(func() error { return l.measurePipeline(ctx, i+1, url) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) measurePipeline(ctx context.Context, number int, url string) error {
	source, version, err := l.reach(ctx, "source", number, url)
	if err != nil {
		return err
	}
	s, err := l.newShop(ctx, source)
	if err != nil {
		return err
	}
	stop := s.warehouse.router.StartPipelines(ctx)
	err = s.await(ctx, func(status cdc.Status) bool { return status.State == cdc.Streaming })
	if stop(); err != nil {
		return err
	}
	backlog := int(l.Scale*backlogChanges) / changesInTransaction * changesInTransaction
	began := time.Now()
	for s.transactions*changesInTransaction < backlog {
		var script strings.Builder
		for script.Len() < 64<<10 && s.transactions*changesInTransaction < backlog {
			script.WriteString(s.transaction())
		}
		if err := execAll(ctx, s.db, script.String()); err != nil {
			return err
		}
	}
	writing := time.Since(began)
	began = time.Now()
	defer s.warehouse.router.StartPipelines(ctx)()
	if err := s.await(ctx, func(status cdc.Status) bool { return status.Changes >= int64(backlog) }); err != nil {
		return err
	}
	applying := time.Since(began)
	lags, lasted, err := s.steadily(ctx, time.Duration(l.Scale*float64(steadyTime)))
	if err != nil {
		return err
	}
	rate := func(changes int, d time.Duration) string { return fmt.Sprintf("%.0f", float64(changes)/d.Seconds()) }
	slices.Sort(lags)
	l.line(version, fmt.Sprint(backlog), rate(backlog, writing), rate(backlog, applying), rate(len(lags)*changesInTransaction, lasted),
		milliseconds(median(lags)), milliseconds(lags[len(lags)*99/100]), milliseconds(lags[len(lags)-1]))
	return s.compare(ctx)
}

// newSource makes a database for a pipeline to follow.
func (l *lab) newSource(ctx context.Context, source server) (address string, db *sql.DB, err error) {
	if source.Engine == schema.DuckDB {
		return "", nil, errNoLog
	}
	if address, err = l.create(ctx, source); err != nil {
		return "", nil, err
	}
	if db, err = l.connect(source.Engine, address); err != nil {
		return "", nil, err
	}
	if source.Engine == schema.Postgres {
		l.later(func() error { return awaitIdleSlots(context.WithoutCancel(ctx), db) })
	}
	return address, db, nil
}

func (l *lab) newShop(ctx context.Context, source server) (*shop, error) {
	address, db, err := l.newSource(ctx, source)
	if err != nil {
		return nil, err
	}
	s := &shop{lab: l, db: db}
	customers := make([]string, shopCustomers)
	for id := range customers {
		customers[id] = fmt.Sprintf("(%d, 'city 0')", id)
	}
	err = execAll(ctx, s.db, "CREATE TABLE customers (id INT PRIMARY KEY, city VARCHAR(20))", "INSERT INTO customers VALUES "+strings.Join(customers, ","),
		"CREATE TABLE orders (id BIGINT PRIMARY KEY, customer_id INT, status VARCHAR(10), price DECIMAL(8,2), quantity INT, sold_at TIMESTAMP(6))")
	if err != nil {
		return nil, err
	}
	s.warehouse, err = l.newCluster(ctx, l.Shards, fedTables, fmt.Sprintf(shopPipeline, strings.ReplaceAll(address, "${", "$${")))
	return s, err
}

// awaitIdleSlots lets the pipeline's connection end. PostgreSQL drops a database with its slots, unless one is in use.
func awaitIdleSlots(ctx context.Context, db *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	for ; ; time.Sleep(pollInterval) {
		if active, err := drain(ctx, db, "SELECT 1 FROM pg_replication_slots WHERE active AND database = current_database()"); err != nil || active == 0 {
			return err
		}
	}
}

func (s *shop) await(ctx context.Context, reached func(cdc.Status) bool) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		if status := s.warehouse.router.Pipelines()[0]; status.LastError != "" {
			return errors.New(status.LastError)
		} else if reached(status) {
			return nil
		}
	}
	return fmt.Errorf("waiting for the pipeline: %w", ctx.Err())
}

// transaction spells the next one. It updates and deletes orders from far back, so that a batch can seldom merge two changes.
func (s *shop) transaction() string {
	const scatter = 7919
	n := s.transactions
	rows := make([]string, ordersInserted)
	for i := range rows {
		id := n*ordersInserted + i
		rows[i] = fmt.Sprintf("(%d, %d, 'open', %d.99, %d, CURRENT_TIMESTAMP(6))", id, id*scatter%shopCustomers, id%100, 1+id%5)
	}
	old := n/2*ordersInserted + n%2
	s.transactions++
	return fmt.Sprintf(`BEGIN; INSERT INTO orders VALUES %s; UPDATE orders SET status = 'paid', quantity = quantity + 1 WHERE id BETWEEN %d AND %d;
DELETE FROM orders WHERE id = %d; UPDATE customers SET city = 'city %d' WHERE id = %d; COMMIT;`,
		strings.Join(rows, ","), old+2, old+1+ordersUpdated, old, n+1, n*scatter%shopCustomers)
}

// steadily gives each transaction's time from its commit on the source until a query of the router has shown it.
func (s *shop) steadily(ctx context.Context, length time.Duration) (lags []time.Duration, lasted time.Duration, err error) {
	const interval = time.Second * changesInTransaction / steadyRate
	first, count := s.transactions, int(length/interval)
	committed, seen := make([]time.Time, count), make([]time.Time, 0, count)
	ctx, cancel := context.WithTimeout(ctx, length+s.Timeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		began := time.Now()
		for i := range committed {
			time.Sleep(time.Until(began.Add(time.Duration(i+1) * interval)))
			if err := execAll(ctx, s.db, s.transaction()); err != nil {
				return err
			}
			committed[i] = time.Now()
		}
		lasted = time.Since(began)
		return nil
	})
	group.Go(func() error {
		for ; len(seen) < count; time.Sleep(pollInterval) {
			var last sql.NullInt64
			query := fmt.Sprint("SELECT MAX(id) FROM sales WHERE id >= ", (first+len(seen))*ordersInserted)
			if err := s.warehouse.QueryRowContext(ctx, query).Scan(&last); err != nil {
				return err
			}
			for now := time.Now(); first+len(seen) < int(last.Int64+1)/ordersInserted; {
				seen = append(seen, now)
			}
		}
		return nil
	})
	err = group.Wait()
	for i := range seen {
		lags = append(lags, seen[i].Sub(committed[i]))
	}
	return lags, lasted, err
}

func (s *shop) compare(ctx context.Context) error {
	want, err := fetch(ctx, s.db, "SELECT COUNT(*), SUM(price * quantity), SUM(customer_id) FROM orders")
	if err != nil {
		return err
	}
	got, err := fetch(ctx, s.warehouse.DB, "SELECT COUNT(*), SUM(amount), SUM(customer_id) FROM sales JOIN dim_customer USING (customer_key)")
	if err == nil && show(got[0]) != show(want[0]) {
		err = fmt.Errorf("the star schema has the totals %s, and the source %s", show(got[0]), show(want[0]))
	}
	return err
}
