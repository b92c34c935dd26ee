package dml

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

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
	errReadStale      = errors.New("rows were changed after they were read")
	errWantsTable     = errors.New("the statement needs its tables alone")
	errNothingChanged = errors.New("the shard changed no row, and does not say why")
	errTableChanged   = txn.ErrChanged.Errorf("Table definition has changed, please retry transaction")
	// errKeepsChanging has the code that makes a client try again.
	errKeepsChanging = schema.ErrDeadlock.Errorf("the application keeps changing the rows that this statement finds, or the copies " +
		"of a replicated table differ; try restarting transaction, or run kintsugi check")
)

// attempts is what the runs of one statement have in common.
type attempts struct {
	began time.Time
	runs  int
	// plans counts the runs that found a table changed.
	plans int
	// alone says that the write holds nothing of other statements, so that it can start afresh.
	alone bool
	// wholeTables says that Kintsugi's own tables are to be locked before they are read.
	wholeTables bool
	// rowByRow says that the shards are not to run an UPDATE or a DELETE by themselves.
	rowByRow bool
	// lockedRows has the rows of adopted tables that a statement with joins or subqueries has locked.
	lockedRows map[lockedRow]bool
}

// attempt runs a statement's work until it succeeds, or fails in a way that another run would not mend.
// In the client's transaction, a failure takes back this statement alone.
func attempt(ctx context.Context, c *Context, w *txn.Write, repeats bool, work func(*job) error) (Outcome, error) {
	if repeats {
		w.Impatient()
	}
	past := &attempts{began: time.Now(), runs: 1, alone: w != c.Open || w.HoldsNothing(), wholeTables: c.Isolation == Serializable}
	var mark txn.Mark
	if w == c.Open {
		mark = w.Mark()
		defer w.Forget(mark)
	}
	for {
		j := &job{Context: c, attempts: past, w: w}
		err := work(j)
		if err == nil {
			return j.outcome, nil
		}
		if errors.Is(err, errReadStale) && past.runs < mostAttempts && past.runs != rowAttempts {
			past.runs++
			w.DropUnflushed()
			continue
		}
		if w == c.Open {
			w.RollBackTo(mark)
		}
		if !repeats {
			return Outcome{}, err
		}
		if err := j.prepareRetry(ctx, err); err != nil {
			return Outcome{}, err
		}
		past.lockedRows = nil
		if past.alone {
			w.Restart()
		}
	}
}

// prepareRetry decides how the next run avoids a failure. It gives the statement's error if there is to be none.
func (j *job) prepareRetry(ctx context.Context, failure error) error {
	is := func(code schema.Code) bool { return schema.HasCode(failure, code) }
	stale := errors.Is(failure, errReadStale)
	switch {
	case stale && j.runs >= mostAttempts:
		return errKeepsChanging
	case stale, errors.Is(failure, errWantsTable):
		j.wholeTables = true
		j.runs++
	case errors.Is(failure, errNothingChanged):
		j.rowByRow = true
	case ctx.Err() != nil, time.Since(j.began) >= txn.LockTimeout, errors.Is(failure, errKeepsChanging):
		return failure
	case is(schema.ErrLockTimeout) && !j.alone:
		return j.w.MayWaitLonger()
	case j.alone && (is(schema.ErrLockTimeout) || is(schema.ErrDeadlock)):
		// Those that met each other had better not start again together.
		time.Sleep(rand.N(time.Millisecond + time.Since(j.began)/16))
	case is(txn.ErrChanged) && j.plans < mostAttempts && (j.alone || j.w.Err() == nil):
		j.plans++
		j.Statement.Catalog = j.Store.Catalog()
	case j.runs < rowAttempts && j.mayMissRows && is(schema.ErrDuplicate):
		j.runs++
		j.Statement.Catalog = j.Store.Catalog()
	case j.triedOnShards && !j.rowByRow && !slices.ContainsFunc(finalErrors, is):
		// A shard may fail where MySQL would not, or in other words. The router gives MySQL's own answer.
		j.rowByRow = true
	default:
		return failure
	}
	return nil
}

// finalErrors are those of a shard that do not depend on the way in which a statement runs. After the first, it may have been committed.
var finalErrors = []schema.Code{txn.ErrInDoubt, schema.ErrShardDown, schema.ErrDeadlock, txn.ErrChanged}

// LockTables has a client's transaction lock some tables whole.
func LockTables(ctx context.Context, w *txn.Write, names []schema.Name) error {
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
