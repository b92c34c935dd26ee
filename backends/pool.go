package backends

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"kintsugi/schema"
)

// Session is one connection to an engine. Its methods block, and leave cancellation,
// reuse and the state of transactions to the Pool, which is the same for every engine.
type Session interface {
	Query(sql string, types []schema.Type) (Rows, error)
	Exec(sql string) error
	Affected() int64
	// Fill runs in a transaction, and does not close the batches.
	Fill(table *schema.Table, rows Batches) error
	Tables() ([]*schema.Table, error)
	Begin(access Access) error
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
	engine schema.Engine
	dial   func(context.Context) (Session, error)
	lent   chan struct{}
	// writers is the pool that Reserve lends from, and farewell what its connections run when they come back.
	writers  *Pool
	farewell string

	mu     sync.Mutex
	idle   []Session
	closed bool
}

// NewPool makes a pool, which dials only when it is asked for a connection.
func NewPool(engine schema.Engine, size int, dial func(context.Context) (Session, error)) *Pool {
	habits := writerHabits[engine]
	writers := &Pool{engine: engine, lent: make(chan struct{}, size), farewell: habits.farewell}
	writers.dial = func(ctx context.Context) (Session, error) {
		session, err := dial(ctx)
		if err != nil || habits.greeting == "" {
			return session, err
		}
		defer watch(ctx, session)()
		if err := session.Exec(fmt.Sprintf(habits.greeting, int(WriterTimeout.Seconds()))); err != nil {
			session.Close()
			return nil, err
		}
		return session, nil
	}
	return &Pool{engine: engine, dial: dial, lent: make(chan struct{}, size), writers: writers}
}

// WriterTimeout is how long a server keeps the locks of a writer that has fallen silent.
const WriterTimeout = 30 * time.Second

var writerHabits = map[schema.Engine]struct{ greeting, farewell string }{
	schema.MySQL: {"SET SESSION transaction_isolation = 'READ-COMMITTED', wait_timeout = %d", "DO RELEASE_ALL_LOCKS()"},
	schema.Postgres: {
		"SET idle_session_timeout = '%[1]ds'; SET idle_in_transaction_session_timeout = '%[1]ds'",
		"SELECT pg_advisory_unlock_all()",
	},
}

// Reserve implements Backend.
func (p *Pool) Reserve(ctx context.Context) (Conn, error) { return p.writers.Connect(ctx) }

// Engine implements Backend.
func (p *Pool) Engine() schema.Engine { return p.engine }

// Connect implements Backend. It waits while all connections are lent.
func (p *Pool) Connect(ctx context.Context) (Conn, error) {
	select {
	case p.lent <- struct{}{}:
	case <-ctx.Done():
		return nil, interrupted(ctx)
	}
	session, err := p.takeIdle()
	reused := session != nil
	if err == nil && !reused {
		session, err = p.open(ctx)
	}
	if err != nil {
		<-p.lent
		return nil, err
	}
	return &conn{pool: p, session: session, unproven: reused}, nil
}

func (p *Pool) open(ctx context.Context) (Session, error) {
	session, err := p.dial(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, interrupted(ctx)
	}
	return session, err
}

func (p *Pool) takeIdle() (session Session, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, schema.ErrShardDown.Errorf("the router is shutting down")
	}
	if last := len(p.idle) - 1; last >= 0 {
		session, p.idle = p.idle[last], p.idle[:last]
	}
	return session, nil
}

func (p *Pool) put(session Session, reusable bool) {
	p.mu.Lock()
	if reusable = reusable && !p.closed; reusable {
		p.idle = append(p.idle, session)
	}
	p.mu.Unlock()
	if !reusable {
		session.Close()
	}
	<-p.lent
}

// Close implements Backend. Connections that are lent close when they are released.
func (p *Pool) Close() error {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, session := range idle {
		session.Close()
	}
	if p.writers != nil {
		return p.writers.Close()
	}
	return nil
}
