package txn_test

import (
	"context"
	"sync"

	"kintsugi/backends"
	"kintsugi/schema"
)

// faults cuts connections to real shards at a chosen step. A step is the moment before, or after, a writer's command.
type faults struct {
	mu sync.Mutex
	// fuse counts the steps to the fault. It is 0 when none is to come.
	fuse int
	// alone says that only the shard at which the fuse ends goes down, and not the router with all its connections.
	alone bool
	blown bool
	down  map[string]bool
	// instead, where set, is the fault.
	instead func()
	// doomed names a shard that goes down when it is to commit after another has.
	doomed string
}

const (
	everyShard = "*"
	// afterDecision is a step of an insert on two shards: two store the redo, and two are the decider's commit.
	afterDecision = 4
)

func (f *faults) arm(steps int, alone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fuse, f.alone, f.blown = steps, alone, false
}

func (f *faults) loseAtCommit(shard string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.doomed = shard
}

func (f *faults) committed(shard string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.doomed != "" && f.doomed != shard {
		f.down, f.doomed = map[string]bool{f.doomed: true}, ""
	}
}

// heal reports whether the fault had come.
func (f *faults) heal() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fuse, f.down = 0, nil
	return f.blown
}

func (f *faults) pass(shard string, counts bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if counts && f.fuse > 0 {
		if f.fuse--; f.fuse == 0 {
			if f.instead != nil {
				f.blown = true
				f.instead()
				return nil
			}
			f.blown, f.down = true, map[string]bool{shard: true, everyShard: !f.alone}
		}
	}
	if f.down[shard] || f.down[everyShard] {
		return schema.ErrShardDown.Errorf("lost the connection (shard %s)", shard)
	}
	return nil
}

func (f *faults) around(cluster *backends.Cluster) *backends.Cluster {
	wrapped := &backends.Cluster{Combiner: cluster.Combiner}
	for _, shard := range cluster.Shards() {
		wrapped.Add(backends.Shard{Name: shard.Name, Backend: faultyShard{shard, f}})
	}
	return wrapped
}

type faultyShard struct {
	backends.Shard
	faults *faults
}

func (s faultyShard) Connect(ctx context.Context) (backends.Conn, error) {
	if err := s.faults.pass(s.Name, false); err != nil {
		return nil, err
	}
	return s.Shard.Connect(ctx)
}

func (s faultyShard) ConnectWriter(ctx context.Context) (backends.Conn, error) {
	if err := s.faults.pass(s.Name, false); err != nil {
		return nil, err
	}
	conn, err := s.Shard.ConnectWriter(ctx)
	return &faultyConn{Conn: conn, shard: s}, err
}

func (s faultyShard) ConnectBookkeeper(ctx context.Context) (backends.Conn, error) {
	if err := s.faults.pass(s.Name, false); err != nil {
		return nil, err
	}
	conn, err := s.Shard.ConnectBookkeeper(ctx)
	return &faultyConn{Conn: conn, shard: s, aside: true}, err
}

// faultyConn counts only the steps that can leave a trace: those outside a transaction, and commits.
type faultyConn struct {
	backends.Conn
	shard faultyShard
	open  bool
	aside bool
}

func (c *faultyConn) step(counts bool, work func() error) error {
	if err := c.shard.faults.pass(c.shard.Name, counts); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return c.shard.faults.pass(c.shard.Name, counts)
}

func (c *faultyConn) Query(ctx context.Context, sql string, types []schema.Type) (backends.Batches, error) {
	if err := c.shard.faults.pass(c.shard.Name, false); err != nil {
		return nil, err
	}
	return c.Conn.Query(ctx, sql, types)
}

func (c *faultyConn) Exec(ctx context.Context, sql string) error {
	return c.step(!c.open, func() error { return c.Conn.Exec(ctx, sql) })
}

func (c *faultyConn) Fill(ctx context.Context, table *schema.Table, rows backends.Batches) error {
	return c.step(!c.open, func() error { return c.Conn.Fill(ctx, table, rows) })
}

func (c *faultyConn) Begin(ctx context.Context, access backends.Access) error {
	c.open = true
	return c.step(false, func() error { return c.Conn.Begin(ctx, access) })
}

func (c *faultyConn) Commit(ctx context.Context) error {
	c.open = false
	if !c.aside {
		defer c.shard.faults.committed(c.shard.Name)
	}
	return c.step(true, func() error { return c.Conn.Commit(ctx) })
}

func (c *faultyConn) Rollback() {
	c.open = false
	c.Conn.Rollback()
}
