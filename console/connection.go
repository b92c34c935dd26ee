package console

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"kintsugi/router/session"
)

var errBusy = errors.New("this tab's connection is still running a statement or a download; wait for it, or stop it")

// connection is the MySQL connection behind a tab's editor. The console never hangs up to end a statement,
// and sends nothing between two of the user's, so a transaction and ROW_COUNT() are as in any other client.
type connection struct {
	db       *sql.DB
	sessions *session.Shared
	// conn is nil until the first run, and after a loss has been reported. It belongs to the job.
	conn *sql.Conn
	jobs sync.WaitGroup

	mu sync.Mutex
	// id is 0 while there is no conn.
	id   uint32
	last session.State
	// stopJob is nil between jobs.
	stopJob context.CancelFunc
	closed  bool
}

// begin gives the connection to one job, which must call end. The context ends when the job is to stop.
func (c *connection) begin(parent context.Context) (ctx context.Context, end func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopJob != nil || c.closed {
		return nil, nil, errBusy
	}
	ctx, c.stopJob = context.WithCancel(parent)
	c.jobs.Add(1)
	return ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stopJob()
		c.stopJob = nil
		c.jobs.Done()
	}, nil
}

func (c *connection) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopJob != nil {
		c.stopJob()
	}
}

// close waits for the job. The router rolls back an open transaction.
func (c *connection) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.stop()
	c.jobs.Wait()
	c.hangUp()
}

// open fails once for a connection that has ended. Statements that were meant for it must not run on a new one unseen.
func (c *connection) open(ctx context.Context) error {
	if c.conn != nil {
		if err := c.check(); err != nil {
			return fmt.Errorf("nothing was run: %w", err)
		}
		return nil
	}
	conn, err := c.db.Conn(ctx)
	if err != nil {
		return err
	}
	var id uint32
	err = conn.QueryRowContext(ctx, "SELECT CONNECTION_ID() /* console */").Scan(&id)
	if err == nil {
		_, err = conn.ExecContext(ctx, fmt.Sprint("SET sql_select_limit = ", selectLimit))
	}
	if err != nil {
		_ = conn.Close()
		return err
	}
	c.conn = conn
	c.mu.Lock()
	c.id = id
	c.mu.Unlock()
	return c.check()
}

// check notes what the last statement has left. If the connection has ended, it says what went with it, and forgets it.
func (c *connection) check() error {
	// The router has finished with a statement only once it answers the next command.
	err := c.conn.PingContext(context.Background())
	id, last := c.known()
	now, open := c.sessions.StateOf(id)
	if err == nil && open {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last = now
		return nil
	}
	c.hangUp()
	if last.InTransaction {
		return errors.New("the connection has ended, and the router has rolled back what was not committed; " +
			"the next run gets a new connection, without the settings and temporary tables of the old one")
	}
	return errors.New("the connection has ended, with its settings and temporary tables; the next run gets a new one")
}

func (c *connection) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn = nil
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id, c.last = 0, session.State{}
}

// known is as of the last check.
func (c *connection) known() (id uint32, last session.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.id, c.last
}

// interruptibly runs a statement that ends with the context, as by KILL QUERY. Given that context, the driver would hang up.
func (c *connection) interruptibly(ctx context.Context, statement func(context.Context) error) error {
	const again = 50 * time.Millisecond
	id, _ := c.known()
	ended := make(chan struct{})
	var interrupting sync.WaitGroup
	interrupting.Go(func() {
		select {
		case <-ended:
			return
		case <-ctx.Done():
		}
		// The statement may still be on its way to the router.
		for {
			c.sessions.Interrupt(id, time.Now())
			select {
			case <-ended:
				return
			case <-time.After(again):
			}
		}
	})
	defer interrupting.Wait()
	defer close(ended)
	return statement(context.WithoutCancel(ctx))
}

// connectionState is what the page shows beside the editor.
type connectionState struct {
	Database      string `json:"database"`
	InTransaction bool   `json:"in_transaction"`
	// Lost says that the connection has ended, and no run has reported that yet.
	Lost bool `json:"lost"`
}

func (c *connection) state(defaultDatabase string) connectionState {
	id, last := c.known()
	if id == 0 {
		return connectionState{Database: defaultDatabase}
	}
	now, open := c.sessions.StateOf(id)
	if !open {
		now = last
	}
	return connectionState{now.Database, now.InTransaction, !open}
}
