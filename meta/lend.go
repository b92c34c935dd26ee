package meta

import (
	"context"
	"sync"

	"kintsugi/backends"
	"kintsugi/schema"
)

// Lend gives the connection to a query. Its uses take turns with the heartbeat.
func (c *Conn) Lend() backends.Conn { return lentConn{c.backend, c} }

// lentConn keeps the heartbeat off a connection while a query uses it.
type lentConn struct {
	backends.Conn
	owner *Conn
}

func (c lentConn) Exec(ctx context.Context, sql string) error { return c.owner.Exec(ctx, sql) }

func (c lentConn) Fill(ctx context.Context, table *schema.Table, rows backends.Batches) error {
	return c.owner.Use(func(backend backends.Conn) error { return backend.Fill(ctx, table, rows) })
}

func (c lentConn) Query(ctx context.Context, sql string, types []schema.Type) (backends.Batches, error) {
	c.owner.mu.Lock()
	rows, err := c.Conn.Query(ctx, sql, types)
	if err != nil {
		c.owner.mu.Unlock()
		return nil, err
	}
	return lentRows{rows, sync.OnceFunc(c.owner.mu.Unlock)}, nil
}

type lentRows struct {
	backends.Batches
	unlock func()
}

func (r lentRows) Close() {
	r.Batches.Close()
	r.unlock()
}
