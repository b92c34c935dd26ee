package merge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Snapshots is a connection to each of some shards, all of which see the same writes.
type Snapshots struct {
	conns map[int]*shardConn
	// begun is false for a lone query, which runs outside a transaction.
	begun  bool
	access backends.Access
	// writes is the gate's count when they were opened.
	writes uint64
	// missing says, for snapshots that are held, why each other shard has none.
	missing map[int]error
}

// shardConn is one shard's connection. The stages of a statement take turns on it.
type shardConn struct {
	backends.Conn
	inUse chan struct{}
	// tables lists the temporary tables that the statement has made.
	tables []*schema.Table
	// replica says that one stands in, which may lack some commits.
	replica bool
	// offloadTo, where set, has the replicas that are read in place of the primary if one is current. Primary is then set aside.
	offloadTo backends.Replicas
	primary   backends.Conn
	// otherFiles names the embedded shards that this one reads too.
	otherFiles []string
	// sharedCommits is what the Witness has found in the snapshot.
	sharedCommits []uint64
}

// newShardConn has no connection yet.
func newShardConn() *shardConn {
	return &shardConn{inUse: make(chan struct{}, 1)}
}

// begin takes its snapshot on a current replica, if it may and there is one. Under the gate, that has no half of a write.
func (c *shardConn) begin(ctx context.Context, access backends.Access) error {
	if c.offloadTo != nil {
		c.leaveReplica()
		if replica := c.offloadTo.Current(ctx, c.Conn); replica != nil {
			c.primary, c.Conn = c.Conn, replica
		}
	}
	if err := c.Begin(ctx, access); err != nil || c.otherFiles == nil {
		return err
	}
	return c.Exec(ctx, rewrite.SnapshotFiles(c.otherFiles))
}

func (c *shardConn) leaveReplica() {
	if c.primary != nil {
		c.Conn.Release()
		c.Conn, c.primary = c.primary, nil
	}
}

func (c *shardConn) Release() {
	c.leaveReplica()
	c.Conn.Release()
}

// shardLost is the failure of a shard that broke off, or that could not be reached at all.
type shardLost struct {
	shard int
	error
	unreached bool
}

func (e *shardLost) Unwrap() error { return e.error }

func markLost(shard int, err error) error {
	if schema.HasCode(err, schema.ErrShardDown) {
		return &shardLost{shard: shard, error: err}
	}
	return err
}

// Hold opens a snapshot of every shard, for several statements to read in turn. A shard that is known to be down,
// or turns out to be, is left out, and fails only the plans that need it.
func Hold(ctx context.Context, cluster *backends.Cluster, witness Witness, down func(shard int) error) (*Snapshots, error) {
	s := &Snapshots{conns: map[int]*shardConn{}, missing: map[int]error{}}
	borrowing := backends.Borrowing(backends.BeyondLimits(ctx))
	for number, shard := range cluster.Shards() {
		conn, err := newShardConn(), down(number)
		if !schema.HasCode(err, schema.ErrShardDown) {
			conn.Conn, err = shard.Connect(borrowing)
		}
		switch {
		case err == nil:
			s.conns[number] = conn
		case schema.HasCode(err, schema.ErrShardDown):
			s.missing[number] = err
		default:
			s.Release()
			return nil, err
		}
	}
	err := s.beginConsistent(ctx, cluster, backends.Scratch, witness)
	// An idle connection shows only now that its server has gone.
	if lost, ok := errors.AsType[*shardLost](err); ok {
		return Hold(ctx, cluster, witness, func(shard int) error {
			if shard == lost.shard {
				return lost.error
			}
			return down(shard)
		})
	}
	return s, err
}

// lacking lists the shards that have no snapshot, and fails if a plan cannot do without them.
func (s *Snapshots) lacking(plan *algebra.Plan) ([]int, error) {
	shards := slices.Sorted(maps.Keys(s.missing))
	for _, stage := range plan.Stages {
		if !canRunWithout(stage, shards) {
			needed := slices.IndexFunc(stage.Shards, func(shard int) bool { return s.missing[shard] != nil })
			cause := s.missing[stage.Shards[needed]]
			return nil, backends.Caused(schema.ErrShardDown,
				cause.Error()+"; the transaction took its snapshot without that shard, so begin another once it is back", cause)
		}
	}
	return shards, nil
}

// connect takes the connections in ascending order, so that two statements never wait for each other's.
func connect(ctx context.Context, shards []int, connectShard func(context.Context, int) (*shardConn, error)) (*Snapshots, error) {
	s := &Snapshots{conns: make(map[int]*shardConn, len(shards))}
	if len(shards) > 1 {
		ctx = backends.Borrowing(ctx)
	}
	for _, shard := range shards {
		conn, err := connectShard(ctx, shard)
		if err != nil {
			s.Release()
			if schema.HasCode(err, schema.ErrShardDown) {
				err = &shardLost{shard, err, true}
			}
			return nil, err
		}
		s.conns[shard] = conn
	}
	return s, nil
}

// begin opens the snapshots while no write is between two of its commits. If it fails, it releases them.
func (s *Snapshots) begin(ctx context.Context, cluster *backends.Cluster, access backends.Access) error {
	cluster.Gate.RLock()
	s.begun = true
	s.access = access
	s.writes = cluster.Gate.Writes()
	var group errgroup.Group
	for shard, conn := range s.conns {
		group.Go(recoverPanic(func() error { return markLost(shard, conn.begin(ctx, access)) }))
	}
	err := group.Wait()
	cluster.Gate.RUnlock()
	if err != nil {
		s.Release()
	}
	return err
}

// Release ends the snapshots.
func (s *Snapshots) Release() {
	var group errgroup.Group
	for _, conn := range s.conns {
		if len(s.conns) == 1 {
			conn.Release()
			break
		}
		group.Go(recoverPanic(func() error {
			conn.Release()
			return nil
		}))
	}
	_ = group.Wait() // A connection that fails to end cleanly is not used again.
	s.conns = nil
}

func (s *Snapshots) dropTables() {
	const timeout = 10 * time.Second
	for _, conn := range s.conns {
		for _, table := range conn.tables {
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			_ = conn.Exec(ctx, conn.Dialect().DropTemporary(table)) // It fails only with its connection, which takes the table along.
			cancel()
		}
		conn.tables = nil
	}
}

func (r *run) connect(ctx context.Context) (*Snapshots, error) {
	var shards []int
	reads, access := 0, backends.Snapshot
	for _, stage := range r.plan.Stages {
		shards = append(shards, r.shards[stage]...)
		reads += len(r.shards[stage])
		if stage.Exchange.Kind != algebra.Gather {
			access = backends.Scratch
		}
	}
	slices.Sort(shards)
	s, err := connect(ctx, slices.Compact(shards), r.connectShard)
	if err != nil || reads == 0 {
		return s, err
	}
	first := s.conns[shards[0]]
	if len(r.plan.Together) > 1 {
		first.otherFiles = algebra.Pick(r.cluster.Files(), r.plan.Together[1:])
	}
	if reads == 1 && access == backends.Snapshot && !first.replica && first.offloadTo == nil && first.otherFiles == nil {
		return s, nil
	}
	if err := s.beginConsistent(ctx, r.cluster, access, r.Witness); err != nil {
		r.outdated = schema.HasCode(err, schema.ErrTableChanged)
		return s, err
	}
	for shard, conn := range s.conns {
		if conn.primary != nil {
			r.offloaded = true
			r.Report.setServer(shard, CurrentReplica)
		}
	}
	return s, nil
}

// roundRobin spreads over the shards the stages that any of them can run.
var roundRobin atomic.Uint32

// assign picks a shard for each stage that needs only one: if it can, one that the plan needs anyway.
func assign(plan *algebra.Plan, down []int) map[*algebra.Stage][]int {
	assigned := make(map[*algebra.Stage][]int, len(plan.Stages))
	var used []int
	for _, stage := range plan.Stages {
		if !stage.AnyOne {
			assigned[stage] = stage.Shards
			used = append(used, stage.Shards...)
		}
	}
	for _, stage := range plan.Stages {
		if !stage.AnyOne {
			continue
		}
		able := slices.DeleteFunc(slices.Clone(stage.Shards), func(shard int) bool { return slices.Contains(down, shard) })
		if known := slices.DeleteFunc(slices.Clone(able), func(shard int) bool { return !slices.Contains(used, shard) }); len(known) > 0 {
			able = known
		}
		shard := able[int(roundRobin.Add(1)%uint32(len(able)))]
		assigned[stage] = []int{shard}
		used = append(used, shard)
	}
	return assigned
}

// canRunWithout reports whether a stage can run without some shards.
func canRunWithout(stage *algebra.Stage, down []int) bool {
	isDown := func(shard int) bool { return slices.Contains(down, shard) }
	if stage.AnyOne {
		return slices.ContainsFunc(stage.Shards, func(shard int) bool { return !isDown(shard) })
	}
	return !slices.ContainsFunc(stage.Shards, isDown)
}
