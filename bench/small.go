package bench

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/schema"
)

const (
	// smallRows is the size of the table that is read and updated.
	smallRows = 20_000
	// smallPeriod is how long the clients run for one timing.
	smallPeriod = time.Second
)

// smallStatement is sent again and again. It is given a number that no other has had, and one of the stored ids.
type smallStatement struct {
	name string
	text func(fresh int64, stored int) string
}

var smallStatements = []smallStatement{
	{"point read", func(_ int64, id int) string { return fmt.Sprint("SELECT n, note FROM accounts WHERE id = ", id) }},
	{"UPDATE by key", func(_ int64, id int) string { return fmt.Sprint("UPDATE accounts SET n = n + 1 WHERE id = ", id) }},
	{"INSERT", func(id int64, n int) string {
		return fmt.Sprintf("INSERT INTO events VALUES (%d, %d, 'a short note')", id, n)
	}},
	{"INSERT with AUTO_INCREMENT", func(_ int64, n int) string {
		return fmt.Sprintf("INSERT INTO tickets (n, note) VALUES (%d, 'a short note')", n)
	}},
}

// compareSmallStatements has many clients send single-row statements, each as its own transaction.
func compareSmallStatements(ctx context.Context, l *lab) error {
	if l.servers[0].Engine != schema.MySQL {
		l.printf("This measurement needs a MySQL server as the first.\n")
		return nil
	}
	one, err := l.newDatabase(ctx, nil)
	if err != nil {
		return err
	}
	many, err := l.newCluster(ctx, l.Shards, nil)
	if err != nil {
		return err
	}
	var flushes string
	if err := one.QueryRowContext(ctx, "SELECT @@innodb_flush_log_at_trx_commit").Scan(&flushes); err != nil {
		return err
	}
	l.printf("innodb_flush_log_at_trx_commit is %s; commits are durable at 1.\n\n", flushes)
	contenders := []*sql.DB{one.DB, many.DB}
	for _, db := range contenders {
		if err := fillSmallTables(ctx, db); err != nil {
			return err
		}
	}
	l.heading("statement, clients", "baseline a second", "router a second", "ratio")
	var serial atomic.Int64
	for _, statement := range smallStatements {
		for _, clients := range []int{8, 32} {
			var each [2][]time.Duration
			for range l.Runs {
				for i, db := range contenders {
					took, err := sendSmall(ctx, db, clients, func() string { return statement.text(serial.Add(1), rand.IntN(smallRows)) })
					if err != nil {
						return fmt.Errorf("%s: %w", statement.name, err)
					}
					each[i] = append(each[i], took)
				}
			}
			l.rates(fmt.Sprintf("%s, %d", statement.name, clients), 1/median(each[0]).Seconds(), 1/median(each[1]).Seconds())
		}
	}
	return nil
}

func fillSmallTables(ctx context.Context, db *sql.DB) error {
	rows := make([]string, smallRows)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d, 0, 'a short note')", id)
	}
	const columns = "PRIMARY KEY, n INT NOT NULL, note VARCHAR(40))"
	return execAll(ctx, db, "CREATE TABLE accounts (id BIGINT "+columns, "CREATE TABLE events (id BIGINT "+columns,
		"CREATE TABLE tickets (id BIGINT AUTO_INCREMENT "+columns, "INSERT INTO accounts VALUES "+strings.Join(rows, ", "))
}

// sendSmall gives the time for each statement that some clients got through together.
func sendSmall(ctx context.Context, db *sql.DB, clients int, next func() string) (time.Duration, error) {
	db.SetMaxOpenConns(clients)
	db.SetMaxIdleConns(clients)
	var conns []*sql.Conn
	for range clients {
		conn, err := db.Conn(ctx)
		if err != nil {
			return 0, err
		}
		defer func() { _ = conn.Close() }()
		conns = append(conns, conn)
	}
	var group errgroup.Group
	var sent atomic.Int64
	// The driver would start a watcher for each statement under a context that can end.
	plain, began := context.WithoutCancel(ctx), time.Now()
	for _, conn := range conns {
		group.Go(func() error {
			for time.Since(began) < smallPeriod && ctx.Err() == nil {
				if _, err := conn.ExecContext(plain, next()); err != nil {
					return err
				}
				sent.Add(1)
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return time.Since(began) / time.Duration(max(sent.Load(), 1)), err
}
