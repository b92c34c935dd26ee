package merge

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"kintsugi/backends"
	"kintsugi/schema"
)

// Witness knows what other routers may do to a query's tables. The Gate holds back only this router's own commits.
type Witness interface {
	// SharedCommits gives, for each other shard, a checksum of the commits that a snapshot has in common with it. It may be nil.
	SharedCommits(ctx context.Context, shard int, snapshot backends.Conn) ([]uint64, error)
	// Confirm fails if tables may have been replaced on some shards while a query was beginning to read them.
	// InSnapshots says that it reads snapshots which have been confirmed.
	Confirm(ctx context.Context, tables []*schema.Table, shards []int, inSnapshots bool) error
	// ConfirmSnapshots fails if rows may have moved between shards before the snapshots were opened.
	ConfirmSnapshots(ctx context.Context, primaries []int, standIns map[int]backends.Conn) error
}

// ErrTorn is the code of a query whose snapshots kept showing half of a commit.
var ErrTorn = schema.ErrDuringCommit

// tornTimeout is how long snapshots are opened again. It is about what recovery needs to finish a dead router's commit.
const tornTimeout = 2 * time.Second

// beginConsistent opens snapshots until they agree on every commit. If it fails, it releases them.
func (s *Snapshots) beginConsistent(ctx context.Context, cluster *backends.Cluster, access backends.Access, witness Witness) error {
	began := time.Now()
	for {
		if err := s.begin(ctx, cluster, access); err != nil {
			return err
		}
		one, other, err := s.disagreement(ctx, witness)
		if err == nil && one == other {
			if err = s.confirm(ctx, witness); err == nil {
				return nil
			}
		}
		if err == nil && time.Since(began) > tornTimeout {
			err = ErrTorn.Errorf("shards %s and %s disagree on a commit to a table that this query reads; run it again. "+
				"If this lasts, one of them has lost commits: "+
				"restore it, or accept both as they are by CALL kintsugi_settle('table', 'discard')",
				cluster.Shards()[one].Name, cluster.Shards()[other].Name)
		}
		if err != nil {
			s.Release()
			return err
		}
		for _, conn := range s.conns {
			conn.Rollback()
		}
		// A commit takes about as long as a few attempts, and a recovery far longer.
		time.Sleep(min(time.Since(began)/8, 50*time.Millisecond))
	}
}

func (s *Snapshots) confirm(ctx context.Context, witness Witness) error {
	if witness == nil {
		return nil
	}
	var primaries []int
	standIns := map[int]backends.Conn{}
	for shard, conn := range s.conns {
		if conn.replica {
			standIns[shard] = conn.Conn
		} else {
			primaries = append(primaries, shard)
		}
	}
	return witness.ConfirmSnapshots(ctx, primaries, standIns)
}

// disagreement finds two shards of which only one shows some commit. They are the same if there are none.
func (s *Snapshots) disagreement(ctx context.Context, witness Witness) (one, other int, err error) {
	if witness == nil || len(s.conns) < 2 {
		return 0, 0, nil
	}
	var group errgroup.Group
	for shard, conn := range s.conns {
		group.Go(recoverPanic(func() (err error) {
			conn.sharedCommits, err = witness.SharedCommits(ctx, shard, conn.Conn)
			return markLost(shard, err)
		}))
	}
	if err := group.Wait(); err != nil {
		return 0, 0, err
	}
	for one, a := range s.conns {
		for other, b := range s.conns {
			if a.sharedCommits != nil && b.sharedCommits != nil && a.sharedCommits[other] != b.sharedCommits[one] {
				return min(one, other), max(one, other), nil
			}
		}
	}
	return 0, 0, nil
}

// confirm leaves out a shard that was read on a replica, whose primary may be out of reach.
func (r *run) confirm(ctx context.Context) error {
	if r.Witness == nil {
		return nil
	}
	var shards []int
	for _, some := range r.shards {
		for _, shard := range some {
			if !r.snapshots.conns[shard].replica && !slices.Contains(shards, shard) {
				shards = append(shards, shard)
			}
		}
	}
	return r.Witness.Confirm(ctx, r.plan.Tables(), shards, r.snapshots.begun)
}
