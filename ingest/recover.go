package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kintsugi/schema"
)

// recoveryWait is how long a decided write may keep its locks before its tables count as in doubt.
const recoveryWait = 2 * time.Second

// ErrInDoubt is the code of a write whose outcome is not known yet, and of a read of its tables.
var ErrInDoubt = schema.Code{Number: 1180, State: "HY000"}

// doubt is a write that some shards may show and others not.
type doubt struct {
	record *record
	cause  error
}

func (d doubt) about(table string) error {
	if d.stuck() {
		return ErrInDoubt.Errorf("table %s is in doubt: a committed write to it was cut off, and %v; remove that cause, "+
			"or have an admin CALL kintsugi_settle('%[1]s', 'list'), and then with 'apply' or 'discard'", table, d.cause)
	}
	return ErrInDoubt.Errorf("table %s is in doubt: a write to it was cut off, and finishes by itself once its shards are back: %v", table, d.cause)
}

func (s *Store) setDoubt(r *record, cause error) {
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
func (s *Store) doubtAbout(name string) *record {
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
	records := slices.DeleteFunc(slices.Clone(sh.records), func(r *record) bool { return s.running[r.ID] })
	var doubted []*record
	for _, d := range s.doubts {
		if d.record.Shards[0] == sh.number && !s.running[d.record.ID] {
			doubted = append(doubted, d.record)
		}
	}
	s.mu.Unlock()
	if len(records) > 0 && sleep(ctx, grace) != nil {
		return
	}
	records = slices.DeleteFunc(records, func(r *record) bool {
		abandoned := false
		err := sh.aside(ctx, func(l *link) (err error) {
			abandoned, err = l.isAbandoned(ctx, r)
			return err
		})
		return err == nil && !abandoned
	})
	for _, r := range slices.Concat(records, doubted) {
		var wait time.Duration
		if r.State == decided || r.State == ready && r.Marked {
			wait = recoveryWait
		}
		_, _ = s.recover(ctx, r, wait, nil) // A failure that matters leaves the tables in doubt, with the cause.
	}
}

// recover finishes or discards a write, of which it is given any record, and reports whether it found the decision.
// It waits so long for each lock. Where it cannot finish a write that may stand, it leaves the tables in doubt.
// Admin is nil unless one has said what to do about an obstacle.
func (s *Store) recover(ctx context.Context, seen *record, wait time.Duration, admin *settlement) (stands bool, err error) {
	h := s.newHold()
	defer h.release()
	found := make([]*record, len(s.shards))
	var unreached error
	for _, number := range seen.Shards {
		found[number], err = s.claim(ctx, h, s.shards[number], seen, wait)
		switch r := found[number]; {
		case r != nil && r.State != preparing && seen.State == preparing, r != nil && len(r.Tables) > len(seen.Tables):
			// The writer went on after the record was seen.
			h.release()
			return s.recover(ctx, r, wait, admin)
		case err == nil:
		case number != seen.Shards[0]:
			unreached = cmp.Or(unreached, err)
		case seen.State == preparing, seen.State == ready && !seen.Marked && schema.HasCode(err, ErrLockTimeout):
			return false, err
		case schema.HasCode(err, ErrLockTimeout) && s.inDoubt(seen.ID):
			return false, err // Another is trying, and the known cause says more.
		default:
			s.setDoubt(seen, err)
			return false, err
		}
	}
	decision := found[seen.Shards[0]]
	records := slices.DeleteFunc(found, func(r *record) bool { return r == nil })
	if decision == nil || decision.State != decided {
		s.clearDoubt(seen.ID)
		return false, together(records, func(r *record) error { return h.links[r.Place].discard(ctx, r) })
	}
	if err := s.finish(ctx, h, records, unreached, admin); err != nil {
		s.setDoubt(decision, err)
		return true, err
	}
	s.clearDoubt(seen.ID)
	return true, nil
}

// claim locks a write's tables on a shard, and reads its record there. It also takes in the shard's catalog.
func (s *Store) claim(ctx context.Context, h *hold, sh *shard, seen *record, wait time.Duration) (*record, error) {
	l, err := h.lock(ctx, sh, seen.Tables, wait)
	if err != nil {
		return nil, err
	}
	d, err := l.digest(ctx, kindCatalog, kindWrite)
	if err == nil {
		err = s.learn(ctx, l, d)
	}
	if at := slices.IndexFunc(d.records, func(r *record) bool { return r.ID == seen.ID }); at >= 0 && err == nil {
		return d.records[at], nil
	}
	return nil, err
}

// finish completes a decided write on the shards that have records, the decider first. The decision goes last.
func (s *Store) finish(ctx context.Context, h *hold, records []*record, unreached error, admin *settlement) error {
	decision := records[0]
	if (len(records) > 1 || len(decision.Steps) > 0) && !s.inDoubt(decision.ID) {
		s.setDoubt(decision, cmp.Or(unreached, schema.ErrUnknown.Errorf("recovery is running")))
	}
	err := together(records, func(r *record) error {
		l := h.links[r.Place]
		err := l.asObstacle(l.complete(ctx, r, l.replayVerified))
		if _, stuck := errors.AsType[*obstacle](err); stuck && admin != nil {
			return admin.overcome(ctx, l, r.ID, err)
		}
		return err
	})
	if err = cmp.Or(err, unreached); err != nil {
		return err
	}
	return h.links[decision.Place].remove(ctx, kindWrite, decision.ID)
}

// complete does what is left of a decided write on one shard.
func (l *link) complete(ctx context.Context, r *record, replay func(context.Context, *record) error) error {
	if r.State == decided {
		return l.takeSteps(ctx, *r, true)
	}
	err := l.transact(ctx, func() error {
		if err := replay(ctx, r); err != nil {
			return err
		}
		if err := l.countCommit(ctx, r); err != nil {
			return err
		}
		return l.conclude(ctx, r, true)
	})
	l.shard.commits.add(r.Tables)
	if err != nil {
		return err
	}
	return l.takeSteps(ctx, *l.applied(r), false)
}
