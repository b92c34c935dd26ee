package backends

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/puddle/v2"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	// An interrupt is repeated, as one that overtakes its statement is lost.
	interruptInterval = 100 * time.Millisecond
	// interruptTimeout is how long an engine may take to stop, before its connection is cut.
	interruptTimeout = 3 * time.Second
	cleanupTimeout   = 12 * time.Second
)

var (
	errBusy     = errors.New("the connection is still reading a result")
	errReleased = errors.New("the connection was released")
)

// conn is a lent session.
type conn struct {
	// pool is nil for a session that is closed on release. Otherwise the session is its resource, of this kind, lent on this claim.
	pool     *Pool
	resource *puddle.Resource[*pooled]
	kind     sessionKind
	claim    claim
	monitor  *monitor

	session Session
	dialect *rewrite.Dialect
	// unproven marks a session that has lain idle, and may have died meanwhile.
	unproven bool
	// open says that a transaction of this access has begun.
	open   bool
	access Access
	// failure is what doomed the open transaction.
	failure error
	reading *stream
	// cleanup is run before the session goes back to the pool.
	cleanup string
}

// Unpooled makes a connection of a session, which its release closes.
func Unpooled(session Session) Conn { return &conn{session: session, dialect: session.Dialect()} }

// watch stops the session's work if the context ends before stop is called.
// After stop has returned, no interrupt is on its way.
func watch(ctx context.Context, session Session) (stop func()) {
	if ctx.Done() == nil {
		return func() {}
	}
	i := &interrupter{session: session}
	prevent := context.AfterFunc(ctx, i.interrupt)
	return func() {
		if !prevent() {
			i.stop()
		}
	}
}

// interrupter interrupts a session until it is stopped, and cuts one that does not heed that.
type interrupter struct {
	session Session

	mu      sync.Mutex
	stopped bool
	sever   *time.Timer
}

func (i *interrupter) interrupt() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.stopped {
		return
	}
	if i.sever == nil {
		i.sever = time.AfterFunc(interruptTimeout, i.session.Sever)
	}
	i.session.Interrupt()
	time.AfterFunc(interruptInterval, i.interrupt)
}

func (i *interrupter) stop() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.stopped = true
	if i.sever != nil {
		i.sever.Stop()
	}
}

func (c *conn) ready(ctx context.Context) error {
	switch {
	case c.session == nil:
		return errReleased
	case c.reading != nil:
		return errBusy
	case ctx.Err() != nil:
		return interrupted(ctx)
	}
	return c.failure
}

// run does work under a context. The first work on an unproven session must be safe
// to repeat: if the session turns out dead, a new one takes its place and does it again.
func (c *conn) run(ctx context.Context, work func() error) error {
	if err := c.ready(ctx); err != nil {
		return err
	}
	c.pinIfLocking()
	stop := watch(ctx, c.session)
	err := work()
	stop()
	retry := err != nil && c.unproven && c.session.Broken() && ctx.Err() == nil
	c.unproven = false
	if !retry {
		return c.failed(ctx, err)
	}
	if err := c.pool.redial(ctx, c); err != nil {
		return err
	}
	if now := c.session.Dialect(); now != c.dialect {
		c.failure = schema.ErrShardDown.Errorf("the server has changed from %s to %s; try again", c.dialect, now)
		return c.failure
	}
	return c.run(ctx, work)
}

func (c *conn) Dialect() *rewrite.Dialect { return c.dialect }

// failed gives a statement's error its meaning for the open transaction, which is the same on every engine.
func (c *conn) failed(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	err = c.monitor.explain(err)
	if ctx.Err() != nil {
		err = interrupted(ctx)
	}
	if c.open && c.access.Writes() {
		c.failure = err
	}
	c.resume()
	return err
}

func (c *conn) resume() {
	if c.open && !c.access.Writes() {
		c.failure = withinCleanupTimeout(c.session, c.session.Resume)
	}
}

// withinCleanupTimeout does work that no context governs, and that must not hang on a silent server.
func withinCleanupTimeout(session Session, work func() error) error {
	sever := time.AfterFunc(cleanupTimeout, session.Sever)
	defer sever.Stop()
	return work()
}

func (c *conn) Query(ctx context.Context, sql string, types []schema.Type) (Batches, error) {
	var rows Rows
	err := c.run(ctx, func() (err error) {
		rows, err = c.session.Query(c.labelled(ctx, sql), types)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.reading = newStream(ctx, c, rows, types)
	return c.reading, nil
}

func (c *conn) Exec(ctx context.Context, sql string) error {
	if c.unproven {
		if err := c.run(ctx, func() error { return c.session.Exec("SELECT 1") }); err != nil {
			return err
		}
	}
	return c.run(ctx, func() error { return c.session.Exec(c.labelled(ctx, sql)) })
}

func (c *conn) Affected() int64 { return c.session.Affected() }

func (c *conn) FailsLate() bool {
	session, may := c.session.(interface{ FailsLate() bool })
	return may && session.FailsLate()
}

func (c *conn) Tables(ctx context.Context, inSchema string) (tables []*schema.Table, err error) {
	err = c.run(ctx, func() (err error) {
		tables, err = c.session.Tables(inSchema)
		return err
	})
	return tables, err
}

func (c *conn) Fill(ctx context.Context, table *schema.Table, rows Batches) error {
	defer rows.Close()
	fill := func() error { return c.session.Fill(table, untilDone{ctx, rows}) }
	if c.open {
		return c.run(ctx, fill)
	}
	if err := c.Begin(ctx, Write); err != nil {
		return err
	}
	if err := c.run(ctx, fill); err != nil {
		c.Rollback()
		return err
	}
	return c.Commit(ctx)
}

func (c *conn) Begin(ctx context.Context, access Access) error {
	if c.open {
		return errors.New("the connection is in a transaction already")
	}
	if err := c.ready(ctx); err != nil {
		return err
	}
	err := c.run(ctx, func() error { return c.session.Begin(access) })
	c.open, c.access = true, access
	if err != nil {
		c.Rollback()
	}
	return err
}

func (c *conn) Commit(ctx context.Context) error {
	if !c.open {
		return errors.New("the connection has no transaction to commit")
	}
	if err := c.run(ctx, func() error { return c.session.End(true) }); err != nil {
		c.Rollback()
		return err
	}
	c.open = false
	return nil
}

// Rollback ends the transaction. Where it cannot, the failure stays, and bars the session from further use.
func (c *conn) Rollback() {
	if c.reading != nil {
		c.reading.Close()
	}
	if c.open {
		c.open = false
		c.failure = withinCleanupTimeout(c.session, func() error { return c.session.End(false) })
	}
}

func (c *conn) RollbackTo(ctx context.Context, savepoint string) error {
	if c.open {
		c.failure = nil
	}
	return c.Exec(ctx, "ROLLBACK TO SAVEPOINT "+savepoint)
}

// pinnable is a session that a pooler may move to another of the server's connections between two transactions.
type pinnable interface {
	// Pin keeps the session on one connection from its next statement on.
	Pin()
	Unpin() error
}

func (c *conn) BeforeRelease(sql string) { c.cleanup = sql }

// pinIfLocking keeps the locks that cleanup frees within reach.
func (c *conn) pinIfLocking() {
	if session, movable := c.session.(pinnable); movable && c.cleanup != "" {
		session.Pin()
	}
}

func (c *conn) cleanUp() error {
	if err := c.session.Exec(c.cleanup); err != nil {
		return err
	}
	if session, movable := c.session.(pinnable); movable {
		return session.Unpin()
	}
	return nil
}

func (c *conn) Release() {
	if c.session == nil {
		return
	}
	c.Rollback()
	if c.cleanup != "" && c.failure == nil && !c.session.Broken() {
		c.failure = withinCleanupTimeout(c.session, c.cleanUp)
	}
	if c.pool == nil {
		c.session.Close()
	} else {
		c.pool.takeBack(c, c.failure == nil && !c.session.Broken())
	}
	c.session = nil
}
