package backends

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// WriterTimeout is how long a server keeps the locks of a writer that has fallen silent.
const WriterTimeout = 30 * time.Second

var errPoolClosed = schema.ErrShardDown.Errorf("the router is shutting down")

// Source says how to reach one database.
type Source struct {
	// Dialect is what the server is taken to have until it has been reached.
	Dialect *rewrite.Dialect
	// Address is the server's host and port, and Size its pool_size.
	Address string
	Size    int
	Dial    func(context.Context) (Session, error)
	// TakeOver, where set, points an idle session of the same server at this database, and reports whether it could.
	TakeOver func(Session) bool
}

// sessionKind tells the sessions that have had ForWriter from those that have not.
type sessionKind uint8

const (
	readerSession sessionKind = iota
	writerSession
)

func (k sessionKind) other() sessionKind { return 1 - k }

// pooled is a session in a pool.
type pooled struct {
	Session
	// fresh says that it has never lain idle.
	fresh bool
}

// Pool is a Backend that lends out the sessions of one database, within the limits of its server.
type Pool struct {
	source  Source
	dialect atomic.Pointer[rewrite.Dialect]
	server  *server
	// sessions goes by kind. These have no limits of their own.
	sessions [2]*puddle.Pool[*pooled]
	waiting  atomic.Int32
	closed   atomic.Bool
}

// NewPool makes a pool, which dials only when it is asked for a connection. It has its server to itself until Servers.Add.
func NewPool(source Source) *Pool {
	p := &Pool{source: source}
	p.dialect.Store(source.Dialect)
	for kind := range sessionKind(len(p.sessions)) {
		p.sessions[kind], _ = puddle.NewPool(&puddle.Config[*pooled]{ // It fails only for a MaxSize below 1.
			Constructor: func(ctx context.Context) (*pooled, error) { return p.open(ctx, kind) },
			Destructor:  func(session *pooled) { p.server.closeSessions(session.Session) },
			MaxSize:     math.MaxInt32,
		})
	}
	newServer(&quotas{}, p)
	return p
}

// Dialect implements Backend.
func (p *Pool) Dialect() *rewrite.Dialect { return p.dialect.Load() }

// Connect implements Backend.
func (p *Pool) Connect(ctx context.Context) (Conn, error) {
	return p.lend(ctx, forReading, readerSession)
}

// ConnectWriter implements Backend.
func (p *Pool) ConnectWriter(ctx context.Context) (Conn, error) {
	return p.lend(ctx, forWriting, writerSession)
}

// ConnectBookkeeper implements Backend.
func (p *Pool) ConnectBookkeeper(ctx context.Context) (Conn, error) {
	return p.lend(ctx, forBookkeeping, writerSession)
}

// lend waits while the server has lent all that it may for the purpose.
func (p *Pool) lend(ctx context.Context, use purpose, kind sessionKind) (Conn, error) {
	if ctx.Value(unlimitedKey{}) != nil {
		use = unlimited
	}
	s := p.server
	c := &conn{pool: p, kind: kind, monitor: s.monitor, claim: claim{quota: &s.lent[use], purpose: use}}
	c.claim.borrower, _ = ctx.Value(borrowerKey{}).(*Borrower)
	p.waiting.Add(1)
	err := s.quotas.acquire(ctx, &c.claim, s.wait)
	p.waiting.Add(-1)
	if err != nil {
		return nil, err
	}
	if err := p.attach(ctx, c); err != nil {
		p.takeBack(c, false)
		return nil, err
	}
	c.dialect = c.session.Dialect()
	return c, nil
}

// attach gives a connection an idle session, or a new one.
func (p *Pool) attach(ctx context.Context, c *conn) error {
	if p.closed.Load() {
		return errPoolClosed
	}
	if err := c.monitor.track(c, nil); err != nil {
		return err
	}
	var err error
	c.resource, err = p.sessions[c.kind].Acquire(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return interrupted(ctx)
	case err != nil && p.closed.Load():
		return errPoolClosed
	case err != nil:
		return err
	}
	c.session, c.unproven = c.resource.Value().Session, !c.resource.Value().fresh
	if c.session.Broken() {
		return p.redial(ctx, c)
	}
	return c.monitor.track(c, c.session)
}

// open makes a session for the pool. It takes the place of another shard's idle one if the server has no room.
func (p *Pool) open(ctx context.Context, kind sessionKind) (*pooled, error) {
	if spare, spareKind := p.server.makeRoom(kind); spare != nil {
		if spareKind == kind && p.takeOver(spare) {
			return &pooled{spare, true}, nil
		}
		spare.Close()
	}
	session, err := p.dial(ctx, kind)
	if err != nil {
		p.server.uncount()
		return nil, err
	}
	return &pooled{session, true}, nil
}

func (p *Pool) takeOver(spare Session) bool {
	if p.source.TakeOver == nil {
		return false
	}
	sever := time.AfterFunc(interruptTimeout, spare.Sever)
	defer sever.Stop()
	if !p.source.TakeOver(spare) {
		return false
	}
	p.dialect.Store(spare.Dialect())
	return true
}

func (p *Pool) dial(ctx context.Context, kind sessionKind) (Session, error) {
	session, err := p.source.Dial(ctx)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, errRefused) {
			p.closeIdle() // They are likely dead too, and each would cost a statement an attempt.
		}
		return nil, err
	}
	if kind == writerSession {
		if err := withinCleanupTimeout(session, func() error { return session.ForWriter(WriterTimeout) }); err != nil {
			session.Close()
			return nil, err
		}
	}
	p.dialect.Store(session.Dialect())
	return session, nil
}

// redial replaces a connection's dead session.
func (p *Pool) redial(ctx context.Context, c *conn) error {
	if err := c.monitor.track(c, nil); err != nil {
		return err
	}
	fresh, err := p.dial(ctx, c.kind)
	if err != nil && ctx.Err() != nil {
		return interrupted(ctx)
	}
	if err != nil {
		return err
	}
	c.session.Close()
	c.session, c.resource.Value().Session = fresh, fresh
	return c.monitor.track(c, fresh)
}

// takeBack ends a loan. The session is idle before its claim is freed, so that the next borrower finds it.
func (p *Pool) takeBack(c *conn, reusable bool) {
	s := p.server
	c.monitor.forget(c)
	defer s.quotas.release(&c.claim)
	if c.resource == nil {
		return
	}
	s.mu.Lock()
	keep := reusable && !p.closed.Load() && s.open <= s.capacity()
	if keep {
		c.resource.Value().fresh = false
		c.resource.Release()
	} else {
		s.open--
	}
	s.mu.Unlock()
	if !keep {
		c.resource.Hijack()
		c.session.Close()
	}
}

func (p *Pool) closeIdle() {
	for _, sessions := range p.sessions {
		p.server.closeSessions(removeIdle(sessions, func(*puddle.Resource[*pooled], int) bool { return true })...)
	}
}

// Close implements Backend. Connections that are lent close when they are released.
func (p *Pool) Close() error {
	if p.closed.Swap(true) {
		return nil
	}
	p.server.leave(p)
	p.closeIdle()
	for _, sessions := range p.sessions {
		go sessions.Close() // This ends the dials under way, and then waits for what is lent.
	}
	return nil
}

// Usage counts a shard's connections, for readers and writers together.
type Usage struct {
	// Size is the pool_size of its server, and Shards counts those that share it.
	Size, Shards        int
	Lent, Idle, Waiting int
	// Silent says that the server has stopped answering.
	Silent bool
}

// Usage says how the pool is used now.
func (p *Pool) Usage() Usage {
	s := p.server
	s.mu.Lock()
	defer s.mu.Unlock()
	u := Usage{Size: s.size, Shards: max(len(s.pools), 1), Waiting: int(p.waiting.Load()), Silent: s.monitor.isSilent()}
	for _, sessions := range p.sessions {
		stat := sessions.Stat()
		u.Lent += int(stat.AcquiredResources() + stat.ConstructingResources())
		u.Idle += int(stat.IdleResources())
	}
	return u
}
