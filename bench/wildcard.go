package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	wildcardTables = 50
	// At scale 1, each of them has this many rows.
	wildcardRows     = 200_000
	wildcardPipeline = `pipelines: [{name: bench, source: %q, tables: "*"}]`
	wildcardColumns  = " (id BIGINT PRIMARY KEY, customer_id INT, status VARCHAR(10), amount DECIMAL(12,2), note TEXT)"
)

func measureWildcards(ctx context.Context, l *lab) error {
	if len(l.Sources) == 0 {
		l.printf("Not measured: give --source, the URL of a MySQL or PostgreSQL server that is set up as docs/cdc.md says.\n")
		return nil
	}
	l.heading("source", "rows", "reading the source ms", "first copy ms", "verify ms", "a new row ms", "a new table ms", "a new column ms")
	for i, url := range l.Sources {
		if err := l.briefly(func() error { return l.measureWildcard(ctx, i+1, url) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) measureWildcard(ctx context.Context, number int, url string) error {
	source, version, err := l.reach(ctx, "source", number, url)
	if err != nil {
		return err
	}
	address, db, err := l.newSource(ctx, source)
	if err != nil {
		return err
	}
	rows := max(int(l.Scale*wildcardRows), 1)
	if err := fillWildcardSource(ctx, db, rows); err != nil {
		return err
	}
	warehouse, err := l.newCluster(ctx, l.Shards, nil, fmt.Sprintf(wildcardPipeline, strings.ReplaceAll(address, "${", "$${")))
	if err != nil {
		return err
	}
	// follows changes the source, and waits until a query of the router gives a row.
	follows := func(change, query string) func() error {
		return func() error {
			if err := execAll(ctx, db, change); err != nil {
				return err
			}
			return l.awaitRow(ctx, warehouse, query)
		}
	}
	steps := []func() error{
		func() error { return readWildcardSource(ctx, db) },
		func() error {
			stop := warehouse.router.StartPipelines(ctx)
			l.later(func() error {
				stop()
				return nil
			})
			return l.awaitRow(ctx, warehouse, "SELECT id FROM t0 WHERE id = 0")
		},
		func() error { return verifyWildcard(ctx, warehouse) },
		follows("INSERT INTO t1 (id) VALUES (-1)", "SELECT id FROM t1 WHERE id = -1"),
		follows("CREATE TABLE added (id INT PRIMARY KEY); INSERT INTO added VALUES (1)", "SELECT id FROM added"),
		follows("ALTER TABLE t2 ADD COLUMN added INT DEFAULT 1", "SELECT id FROM t2 WHERE id = 0 AND added = 1"),
	}
	cells := []string{version, fmt.Sprint(rows * wildcardTables)}
	for _, step := range steps {
		began := time.Now()
		if err := step(); err != nil {
			return err
		}
		cells = append(cells, milliseconds(time.Since(began)))
		// The pipeline starts over after a verification or DDL, which is no part of the next step.
		time.Sleep(time.Duration(l.Scale * float64(20*time.Second)))
	}
	l.line(cells...)
	return nil
}

func fillWildcardSource(ctx context.Context, db *sql.DB, rows int) error {
	const rowsInStatement = 1000
	statements := []string{"CREATE TABLE t0" + wildcardColumns}
	for first := 0; first < rows; first += rowsInStatement {
		var tuples []string
		for id := first; id < min(first+rowsInStatement, rows); id++ {
			tuples = append(tuples, fmt.Sprintf("(%d, %d, 'open', %d.99, 'a note on order %[1]d')", id, id%shopCustomers, id%100))
		}
		statements = append(statements, "INSERT INTO t0 VALUES "+strings.Join(tuples, ","))
	}
	for i := 1; i < wildcardTables; i++ {
		statements = append(statements, fmt.Sprint("CREATE TABLE t", i, wildcardColumns), fmt.Sprintf("INSERT INTO t%d SELECT * FROM t0", i))
	}
	return execAll(ctx, db, statements...)
}

func readWildcardSource(ctx context.Context, db *sql.DB) error {
	for i := range wildcardTables {
		if _, err := drain(ctx, db, fmt.Sprint("SELECT * FROM t", i)); err != nil {
			return err
		}
	}
	return nil
}

// awaitRow asks until a query gives one.
func (l *lab) awaitRow(ctx context.Context, c *cluster, query string) error {
	for deadline := time.Now().Add(l.Timeout); ; time.Sleep(pollInterval) {
		rows, err := drain(ctx, c.DB, query)
		if err == nil && rows > 0 {
			return nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("%s gives no row; the pipeline's last error: %s", query, c.router.Pipelines()[0].LastError), err)
		}
	}
}

func verifyWildcard(ctx context.Context, c *cluster) error {
	rows, err := c.QueryContext(ctx, "CALL kintsugi_pipeline('bench', 'verify')")
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var table, status, detail string
		if err := rows.Scan(&table, &status, &detail); err != nil {
			return err
		}
		if status != "matches" {
			return fmt.Errorf("table %s %s: %s", table, status, detail)
		}
	}
	return rows.Err()
}
