package backends

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Session is one connection to an engine. Its methods block, and leave cancellation,
// reuse and the state of transactions to the Pool, which is the same for every engine.
type Session interface {
	Dialect() *rewrite.Dialect
	Query(sql string, types []schema.Type) (Rows, error)
	Exec(sql string) error
	Affected() int64
	// Fill runs in a transaction, and does not close the batches.
	Fill(table *schema.Table, rows Batches) error
	Tables() ([]*schema.Table, error)
	// ForWriter has the session read what is committed, and the server end it after a time of silence.
	ForWriter(silence time.Duration) error
	Begin(access Access) error
	// End commits the open transaction, or rolls it back.
	End(commit bool) error
	// Resume keeps a snapshot usable after a statement in it has failed or was cut short.
	Resume() error
	// Broken reports whether the connection is lost.
	Broken() bool
	Close()

	// Interrupt asks the engine to stop the running statement. Any goroutine may call it.
	Interrupt()
	// Sever gives up on an engine that does not answer. Any goroutine may call it.
	Sever()
}

// Rows is the result of a Session's query.
type Rows interface {
	// Scan adds the next row to the batch and says roughly how many bytes it took, or returns io.EOF.
	Scan(batch *Builder) (int, error)
	// Close frees the session, if need be by reading what is left.
	Close()
}

// Options are the settings of a shard's URL that every server engine takes.
type Options struct {
	PoolSize       int
	ConnectTimeout time.Duration
}

// ParseURL reads a shard's URL, and takes the Options out of its query.
func ParseURL(text string) (*url.URL, Options, error) {
	address, err := url.Parse(text)
	if err != nil {
		// The parser's own message would repeat the password.
		return nil, Options{}, schema.ErrUnknown.Errorf("the URL is malformed; percent-encode special characters in the password")
	}
	query := address.Query()
	size, seconds := 20, 5
	for name, setting := range map[string]*int{"pool_size": &size, "connect_timeout": &seconds} {
		if !query.Has(name) {
			continue
		}
		if *setting, err = strconv.Atoi(query.Get(name)); err != nil || *setting < 1 {
			return nil, Options{}, schema.ErrUnknown.Errorf("the URL's %s must be a whole number above 0", name)
		}
		query.Del(name)
	}
	address.RawQuery = query.Encode()
	return address, Options{PoolSize: size, ConnectTimeout: time.Duration(seconds) * time.Second}, nil
}

// Pool is a Backend that lends out a bounded number of sessions.
type Pool struct {
	// dialect is shared with writers and helpers.
	dialect *atomic.Pointer[rewrite.Dialect]
	dial    func(context.Context) (Session, error)
	lent    chan struct{}
	// writers is the pool that Reserve lends from, and helpers the one for Aside.
	writers, helpers *Pool
	guard            *guard
	waiting          atomic.Int32

	mu     sync.Mutex
	idle   []Session
	closed bool
	// unused is the least that idle has held since trimming was set.
	unused   int
	trimming *time.Timer
	closing  sync.WaitGroup
}

// NewPool makes a pool, which dials only when it is asked for a connection. Until then it takes the server to have the expected dialect.
func NewPool(expected *rewrite.Dialect, size int, dial func(context.Context) (Session, error)) *Pool {
	dialect := new(atomic.Pointer[rewrite.Dialect])
	dialect.Store(expected)
	writers := &Pool{dialect: dialect, lent: make(chan struct{}, size)}
	writers.dial = func(ctx context.Context) (Session, error) {
		session, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		defer watch(ctx, session)()
		if err := session.ForWriter(WriterTimeout); err != nil {
			session.Close()
			return nil, err
		}
		return session, nil
	}
	helpers := &Pool{dialect: dialect, dial: writers.dial, lent: make(chan struct{}, size/4+1)}
	return &Pool{dialect: dialect, dial: dial, lent: make(chan struct{}, size), writers: writers, helpers: helpers}
}

// WriterTimeout is how long a server keeps the locks of a writer that has fallen silent.
const WriterTimeout = 30 * time.Second

// Reserve implements Backend.
func (p *Pool) Reserve(ctx context.Context) (Conn, error) { return p.writers.Connect(ctx) }

// Aside implements Backend.
func (p *Pool) Aside(ctx context.Context) (Conn, error) { return p.helpers.Connect(ctx) }

// Dialect implements Backend.
func (p *Pool) Dialect() *rewrite.Dialect { return p.dialect.Load() }

// Connect implements Backend. It waits while all connections are lent.
func (p *Pool) Connect(ctx context.Context) (Conn, error) {
	if err := p.await(ctx); err != nil {
		return nil, err
	}
	session, err := p.takeIdle()
	c := &conn{pool: p, session: session, unproven: session != nil}
	if err == nil {
		err = p.guard.lend(c, session)
	}
	if err == nil && session == nil {
		err = c.redial(ctx)
	}
	if err != nil {
		p.put(c, false)
		return nil, err
	}
	c.dialect = c.session.Dialect()
	return c, nil
}

// redial gives a connection a new session.
func (c *conn) redial(ctx context.Context) error {
	p := c.pool
	if err := p.guard.lend(c, nil); err != nil {
		return err
	}
	fresh, err := p.dial(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return interrupted(ctx)
	case errors.Is(err, errRefused):
		return err
	case err != nil:
		p.dropIdle() // They are likely dead too, and each would cost a statement an attempt.
		return err
	case c.session != nil:
		c.session.Close()
	}
	c.session = fresh
	p.dialect.Store(fresh.Dialect())
	return p.guard.lend(c, fresh)
}

func (p *Pool) takeIdle() (session Session, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, schema.ErrShardDown.Errorf("the router is shutting down")
	}
	if last := len(p.idle) - 1; last >= 0 {
		session, p.idle = p.idle[last], p.idle[:last]
		p.watchIdle()
	}
	return session, nil
}

func (p *Pool) put(c *conn, reusable bool) {
	session := c.session
	p.guard.forget(c)
	p.mu.Lock()
	if reusable = reusable && !p.closed; reusable {
		p.idle = append(p.idle, session)
		p.watchIdle()
	}
	p.mu.Unlock()
	if !reusable && session != nil {
		session.Close()
	}
	<-p.lent
}

func (p *Pool) dropIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, session := range idle {
		session.Close()
	}
}

// Close implements Backend. Connections that are lent close when they are released.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.dropIdle()
	if p.closing.Wait(); p.writers == nil {
		return nil
	}
	p.guard.close()
	return errors.Join(p.writers.Close(), p.helpers.Close())
}
