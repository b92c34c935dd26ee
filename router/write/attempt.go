package write

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
	"kintsugi/txn"
)

// Another writer may change a row between the moment at which a statement reads it and the moment at which it changes it.
// So the statement locks the rows that it found, and starts over if one is no longer as it was read.
// The locks stay, which lets each attempt get further than the last.

const (
	// rowAttempts is how often a statement tries row locks before it locks Kintsugi's own tables whole.
	rowAttempts = 4
	// mostAttempts bounds the runs of a statement, but for those that only wait for a lock.
	mostAttempts = 10
)

var (
	errReadStale  = errors.New("rows were changed after they were read")
	errWantsTable = errors.New("the statement needs its tables alone")
	// errKeepsChanging has the code that makes a client try again.
	errKeepsChanging = schema.ErrDeadlock.Errorf("the application keeps changing the rows that this statement finds, or the copies " +
		"of a replicated table differ; try restarting transaction, or run kintsugi check")
)

// attempts is what the runs of one statement have in common.
type attempts struct {
	// wholeTables says that Kintsugi's own tables are to be locked before they are read.
	wholeTables bool
	// lockedRows has the rows of adopted tables that a statement with joins or subqueries has locked.
	lockedRows map[lockedRow]bool
}

// canRepeat reports whether a statement may run again after a failure. A client sends its file only once.
func canRepeat(statement sqlparser.Statement) bool {
	_, load := statement.(*sqlparser.Load)
	return ChangesRows(statement) && !load
}

// attempt runs a statement's work until it succeeds, or fails in a way that another run would not mend.
// In the client's transaction, a failure takes back this statement alone.
func attempt(ctx context.Context, c *Context, w *txn.Write, repeats bool, work func(*job) error) (*job, error) {
	if repeats {
		w.Impatient()
	}
	first, mark := w != c.Open || w.HoldsNothing(), txn.Mark(0)
	if w == c.Open {
		mark = w.Mark()
		defer w.Forget(mark)
	}
	past := &attempts{wholeTables: c.Isolation == Serializable, lockedRows: map[lockedRow]bool{}}
	for began, failures := time.Now(), 1; ; {
		j, err := newJob(c, w)
		if err != nil {
			return nil, err
		}
		j.attempts = past
		if err = work(j); err == nil {
			return j, nil
		}
		stale, waited := errors.Is(err, errReadStale), schema.HasCode(err, schema.ErrLockTimeout)
		if stale && failures < mostAttempts && failures != rowAttempts {
			failures++
			w.DropUnflushed()
			continue
		}
		if w == c.Open {
			w.RollBackTo(mark)
		}
		switch {
		case stale && failures >= mostAttempts:
			return nil, errKeepsChanging
		case stale, errors.Is(err, errWantsTable):
			past.wholeTables = true
			failures++
		case !repeats || ctx.Err() != nil || time.Since(began) >= txn.LockTimeout || errors.Is(err, errKeepsChanging):
			return nil, err
		case waited && !first:
			if err := w.MayWaitLonger(); err != nil {
				return nil, err
			}
		case first && (waited || schema.HasCode(err, schema.ErrDeadlock)):
			// Those that met each other had better not start again together.
			time.Sleep(rand.N(time.Millisecond + time.Since(began)/16))
		case failures < rowAttempts && (first && schema.HasCode(err, txn.ErrChanged) || j.mayMissRows && schema.HasCode(err, schema.ErrDuplicate)):
			failures++
			c.Statement.Catalog = c.Store.Catalog()
		default:
			return nil, err
		}
		if clear(past.lockedRows); first {
			w.Restart()
		}
	}
}

// LockTables has a client's transaction lock some tables whole.
func LockTables(ctx context.Context, w *txn.Write, names []string) error {
	w.Impatient()
	mark := w.Mark()
	defer w.Forget(mark)
	for began := time.Now(); ; {
		err := w.Lock(ctx, names...)
		if err == nil {
			return nil
		}
		w.RollBackTo(mark)
		if !schema.HasCode(err, schema.ErrLockTimeout) || time.Since(began) >= txn.LockTimeout {
			return err
		}
		if err := w.MayWaitLonger(); err != nil {
			return err
		}
	}
}
