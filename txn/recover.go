package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kintsugi/meta"
	"kintsugi/schema"
)

// recoveryWait is how long a decided write may keep its locks before its tables count as in doubt.
const recoveryWait = 2 * time.Second

// ErrInDoubt is the code of a write whose outcome is not known yet, and of a read of its tables.
var ErrInDoubt = schema.ErrDuringCommit

// doubt is a write that some shards may show and others not.
type doubt struct {
	record *meta.Record
	cause  error
}

func (d doubt) about(table schema.Name) error {
	if d.stuck() {
		return ErrInDoubt.Errorf("table %s is in doubt: a committed write to it was cut off, and %v; remove that cause, "+
			"or have an admin CALL kintsugi_settle('%[1]s', 'list'), and then with 'apply' or 'discard'", table, d.cause)
	}
	return ErrInDoubt.Errorf("table %s is in doubt: a write to it was cut off, and finishes by itself once its shards are back: %v",
		table, d.cause)
}

func (s *Store) setDoubt(r *meta.Record, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.doubts[r.ID]; !ok || known.cause.Error() != cause.Error() {
		s.doubts[r.ID] = doubt{r, cause}
		s.publish()
		s.readers.add(&s.readers.doubted, r.Tables, 1)
	}
}

func (s *Store) inDoubt(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.doubts[id]
	return known
}

func (s *Store) clearDoubt(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.doubts[id]; known {
		delete(s.doubts, id)
		s.publish()
	}
}

// doubtAbout gives the record of a write to a table that is in doubt, or nil.
func (s *Store) doubtAbout(name schema.Name) *meta.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.doubts {
		if slices.Contains(d.record.Tables, name) {
			return d.record
		}
	}
	return nil
}

// recoverOn finishes the writes that a shard's last survey showed, and those in doubt that it decides, if their writers are gone.
// Recovery stops a table's writers, and most records are those of live commits. So it first gives these some time to end.
func (s *Store) recoverOn(ctx context.Context, sh *shard, grace time.Duration) {
	s.mu.Lock()
	records := slices.DeleteFunc(slices.Clone(sh.records), func(r *meta.Record) bool { return s.running[r.ID] })
	var doubted []*meta.Record
	for _, d := range s.doubts {
		if d.record.Shards[0] == sh.Number && !s.running[d.record.ID] {
			doubted = append(doubted, d.record)
		}
	}
	s.mu.Unlock()
	if len(records) > 0 && sleep(ctx, grace) != nil {
		return
	}
	records = slices.DeleteFunc(records, func(r *meta.Record) bool {
		abandoned := false
		err := sh.WithSpareConn(ctx, func(conn *meta.Conn) (err error) {
			abandoned, err = conn.IsAbandoned(ctx, r)
			return err
		})
		return err == nil && !abandoned
	})
	for _, r := range slices.Concat(records, doubted) {
		var wait time.Duration
		if r.State == meta.Decided || r.State == meta.Ready && r.Marked {
			wait = recoveryWait
		}
		_, _ = s.recover(ctx, r, wait, nil) // A failure that matters leaves the tables in doubt, with the cause.
	}
}

// recover finishes or discards a write, of which it is given any record, and reports whether it found the decision.
// It waits so long for each lock. Where it cannot finish a write that may stand, it leaves the tables in doubt.
// Admin is nil unless one has said what to do about an obstacle.
func (s *Store) recover(ctx context.Context, seen *meta.Record, wait time.Duration, admin *settlement) (committed bool, err error) {
	ws := s.newSession()
	defer ws.release()
	found := make([]*meta.Record, len(s.shards()))
	var unreachable error
	for _, number := range seen.Shards {
		found[number], err = s.lockAndReadRecord(ctx, ws, s.shards()[number], seen, wait)
		switch r := found[number]; {
		case r != nil && r.State != meta.Preparing && seen.State == meta.Preparing, r != nil && len(r.Tables) > len(seen.Tables):
			// The writer went on after the record was seen.
			ws.release()
			return s.recover(ctx, r, wait, admin)
		case err == nil:
		case number != seen.Shards[0]:
			unreachable = cmp.Or(unreachable, err)
		case seen.State == meta.Preparing, seen.State == meta.Ready && !seen.Marked && schema.HasCode(err, schema.ErrLockTimeout):
			return false, err
		case schema.HasCode(err, schema.ErrLockTimeout) && s.inDoubt(seen.ID):
			return false, err // Another is trying, and the known cause says more.
		default:
			s.setDoubt(seen, err)
			return false, err
		}
	}
	decision := found[seen.Shards[0]]
	records := slices.DeleteFunc(found, func(r *meta.Record) bool { return r == nil })
	if decision == nil || decision.State != meta.Decided {
		s.clearDoubt(seen.ID)
		return false, inParallel(records, func(r *meta.Record) error { return discardWrite(ctx, ws.conns[r.Place], r) })
	}
	if err := s.finish(ctx, ws, records, unreachable, admin); err != nil {
		s.setDoubt(decision, err)
		return true, err
	}
	s.clearDoubt(seen.ID)
	return true, nil
}

// lockAndReadRecord locks a write's tables on a shard, and reads its record there. It also takes in the shard's catalog.
func (s *Store) lockAndReadRecord(ctx context.Context, ws *session, sh *shard, seen *meta.Record, wait time.Duration) (*meta.Record,
	error) {
	conn, err := ws.lock(ctx, sh, seen.Tables, wait)
	if err != nil {
		return nil, err
	}
	d, err := conn.Digest(ctx)
	if err == nil {
		err = s.applyDigest(ctx, conn, d)
	}
	if at := slices.IndexFunc(d.Records, func(r *meta.Record) bool { return r.ID == seen.ID }); at >= 0 && err == nil {
		return d.Records[at], nil
	}
	return nil, err
}

// finish completes a decided write on the shards that have records, the decider first. The decision goes last.
func (s *Store) finish(ctx context.Context, ws *session, records []*meta.Record, unreachable error, admin *settlement) error {
	decision := records[0]
	if (len(records) > 1 || len(decision.Steps) > 0) && !s.inDoubt(decision.ID) {
		s.setDoubt(decision, cmp.Or(unreachable, schema.ErrUnknown.Errorf("recovery is running")))
	}
	if err := s.lockCatalogFor(ctx, ws, records); err != nil {
		return err
	}
	err := inParallel(records, func(r *meta.Record) error {
		conn := ws.conns[r.Place]
		err := asObstacle(conn, s.complete(ctx, conn, r, replayVerified))
		if _, stuck := errors.AsType[*obstacle](err); stuck && admin != nil {
			return admin.applyRemedy(ctx, s, conn, r.ID, err)
		}
		return err
	})
	if err = cmp.Or(err, unreachable); err != nil {
		return err
	}
	return ws.conns[decision.Place].RemoveRecord(ctx, decision.ID)
}

// lockCatalogFor readies the shards whose records edit the catalog. They get the store's, which has read the decider's by now.
func (s *Store) lockCatalogFor(ctx context.Context, ws *session, records []*meta.Record) error {
	for _, r := range records {
		if r.Catalog == nil {
			continue
		}
		if s.knownDefinitions().Version < r.Catalog.Version {
			return schema.ErrUnknown.Errorf("shard %s lacks the catalog of a write that it has decided; restore the shards from one backup",
				s.shards()[r.Shards[0]].Name)
		}
		if _, err := ws.lock(ctx, s.shards()[r.Place], []schema.Name{catalogLock}, recoveryWait); err != nil {
			return err
		}
	}
	return nil
}

// complete does what is left of a decided write on one shard.
func (s *Store) complete(ctx context.Context, conn *meta.Conn, r *meta.Record,
	makeChanges func(context.Context, *meta.Conn, *meta.Record) error) error {
	if r.State == meta.Decided {
		return takeSteps(ctx, conn, *r, true)
	}
	ended := s.shards()[conn.Shard.Number].commits.begin(r.Tables)
	err := conn.Transact(ctx, func() error {
		if err := makeChanges(ctx, conn, r); err != nil {
			return err
		}
		if err := conn.CountCommit(ctx, r, 0); err != nil {
			return err
		}
		return finishRecord(ctx, conn, r, s.knownDefinitions(), true)
	})
	ended()
	if err != nil {
		return err
	}
	return takeSteps(ctx, conn, *appliedRecord(conn, r), false)
}
