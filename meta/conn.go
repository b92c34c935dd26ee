package meta

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/schema"
)

// KeepAlive tells the server that the writer lives, until stop is called. A failure shows at the connection's next use.
func (c *Conn) KeepAlive() (stop func()) {
	const interval = backends.WriterTimeout / 4
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(interval, func() {
		ctx, cancel := context.WithTimeout(context.Background(), backends.WriterTimeout)
		defer cancel()
		if c.mu.TryLock() {
			// An Exec would count as a write, which the replicas must catch up with.
			if rows, err := c.backend.Query(ctx, "SELECT 1", []schema.Type{NumberType}); err == nil {
				_ = backends.Each(rows, func(arrow.RecordBatch) error { return nil })
				rows.Close()
			}
			c.mu.Unlock()
		}
		if running := timer.Load(); running != nil {
			running.Reset(interval)
		}
	}))
	return func() { timer.Swap(nil).Stop() }
}

// The types in which small results are read.
var (
	TextType   = schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}
	NumberType = schema.Type{Base: schema.BigInt}
	blobType   = schema.Type{Base: schema.LongBlob}
)

// Conn is a connection to one shard. Its mutex keeps the heartbeat and other uses apart.
type Conn struct {
	Shard   *Shard
	mu      sync.Mutex
	backend backends.Conn
	// InTransaction says that a transaction has begun.
	InTransaction bool
}

// Autocommit does work that commits by itself. While the connection holds row locks, that takes another connection.
func (c *Conn) Autocommit(ctx context.Context, work func(*Conn) error) error {
	if c.InTransaction {
		return c.Shard.WithSpareConn(ctx, work)
	}
	return work(c)
}

// Use gives the work the connection to itself.
func (c *Conn) Use(work func(backends.Conn) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return work(c.backend)
}

// Release gives the connection back.
func (c *Conn) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.backend.Release()
}

// Exec runs statements in order, up to the first that fails.
func (c *Conn) Exec(ctx context.Context, statements ...string) error {
	return c.Use(func(backend backends.Conn) error {
		for _, sql := range statements {
			if err := backend.Exec(ctx, sql); err != nil {
				return err
			}
		}
		return nil
	})
}

// Each visits the batches of a query, each of which is valid only meanwhile.
func (c *Conn) Each(ctx context.Context, sql string, types []schema.Type, visit func(arrow.RecordBatch) error) error {
	return c.Use(func(backend backends.Conn) error {
		batches, err := backend.Query(ctx, sql, types)
		if err != nil {
			return err
		}
		defer batches.Close()
		return backends.Each(batches, visit)
	})
}

// Query reads a small result.
func (c *Conn) Query(ctx context.Context, sql string, types ...schema.Type) (rows [][]schema.Value, err error) {
	err = c.Each(ctx, sql, types, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			rows = append(rows, backends.Row(nil, batch, i, types))
		}
		return nil
	})
	return rows, err
}

// Transact commits the work, or else rolls it back.
func (c *Conn) Transact(ctx context.Context, work func() error) error {
	err := c.Begin(ctx, backends.Write)
	if err == nil {
		err = work()
	}
	if err != nil {
		c.RollBack()
		return err
	}
	return c.Commit(ctx)
}

// Begin opens a transaction, unless one is open.
func (c *Conn) Begin(ctx context.Context, access backends.Access) error {
	if c.InTransaction {
		return nil
	}
	err := c.Use(func(backend backends.Conn) error { return backend.Begin(ctx, access) })
	c.InTransaction = err == nil
	return err
}

// Commit commits the open transaction.
func (c *Conn) Commit(ctx context.Context) error {
	c.InTransaction = false
	return c.Use(func(backend backends.Conn) error { return backend.Commit(ctx) })
}

// RollBack rolls back the open transaction, if there is one.
func (c *Conn) RollBack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.backend.Rollback()
	c.InTransaction = false
}

func (c *Conn) quote(text string) string {
	literal, _ := c.Shard.Dialect().Literal(schema.TextValue(text), TextType)
	return literal
}

func (c *Conn) identifier(table string) string { return c.Shard.Dialect().Identifier(table) }

// TableExists reports whether the shard has a table or a view of this stored name.
func (c *Conn) TableExists(ctx context.Context, table string) (bool, error) {
	rows, err := c.Query(ctx, c.Shard.Dialect().TableExists(table), NumberType)
	return len(rows) > 0, err
}

// ListTables describes all tables in some of the shard's schemas.
func (c *Conn) ListTables(ctx context.Context, schemas []string) ([]*schema.Table, error) {
	return backends.ListTables(ctx, c.backend, schemas)
}
