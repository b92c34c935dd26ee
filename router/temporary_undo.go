package router

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"kintsugi/schema"
	"kintsugi/txn"
)

// A write to a temporary table commits at once, as nobody else could see it anyway. A transaction takes a snapshot before its
// first such write, and before the first after each savepoint. Only a rollback copies rows.

// mostSnapshotsOfTemporary bounds the savepoints of one transaction after which temporary tables were changed.
const mostSnapshotsOfTemporary = 500

// undoLog lists the snapshots of the open transaction, the oldest first.
type undoLog []undoStep

type undoStep struct {
	// since numbers the savepoint that the snapshot stands for. It is 0 for the start of the transaction.
	since    int
	snapshot *txn.Snapshot
	// changed names the tables that were changed before the next step.
	changed []schema.Name
}

func (log *undoLog) discard() {
	for _, step := range *log {
		step.snapshot.Release()
	}
	*log = nil
}

// newestBefore numbers the last savepoint that still stands before another, or gives 0.
func (t *Transaction) newestBefore(number int) (newest int) {
	for _, standing := range t.savepoints {
		if standing < number {
			newest = standing
		}
	}
	return newest
}

// willChange lets the transaction take back a change to some temporary tables.
func (t *Transaction) willChange(ctx context.Context, tables *Temporary, names []schema.Name) error {
	t.temporary = tables
	since := t.newestBefore(t.savepointsMade + 1)
	if len(tables.undo) == 0 || tables.undo[len(tables.undo)-1].since < since {
		if len(tables.undo) >= mostSnapshotsOfTemporary {
			return schema.ErrUserLimitReached.Errorf("a transaction may change temporary tables under at most %d savepoints; release some",
				mostSnapshotsOfTemporary)
		}
		snapshot, err := tables.store.Snapshot(ctx)
		if err != nil {
			return err
		}
		tables.undo = append(tables.undo, undoStep{since: since, snapshot: snapshot})
	}
	tables.undo[len(tables.undo)-1].note(names)
	return nil
}

func (step *undoStep) note(names []schema.Name) {
	for _, name := range names {
		if !slices.Contains(step.changed, name) {
			step.changed = append(step.changed, name)
		}
	}
}

// forget has the savepoint before another stand for its changes too.
func (log *undoLog) forget(savepoint, before int) {
	steps := *log
	at := slices.IndexFunc(steps, func(step undoStep) bool { return step.since == savepoint })
	switch {
	case at < 0:
	case at > 0 && steps[at-1].since == before:
		steps[at-1].note(steps[at].changed)
		steps[at].snapshot.Release()
		*log = slices.Delete(steps, at, at+1)
	default:
		steps[at].since = before
	}
}

// rollBackTo gives the tables the rows that they had at a savepoint. If that fails, all are dropped,
// so that nobody reads rows which were rolled back.
func (t *Temporary) rollBackTo(savepoint int) (err error) {
	at := slices.IndexFunc(t.undo, func(step undoStep) bool { return step.since >= savepoint })
	if at < 0 {
		return nil
	}
	ctx, undone := context.Background(), t.undo[at:]
	t.undo = t.undo[:at]
	first := undone[0]
	for _, step := range undone[1:] {
		first.note(step.changed)
	}
	for _, name := range first.changed {
		err = errors.Join(err, first.snapshot.Restore(ctx, name))
	}
	undone.discard()
	if err != nil {
		slog.Warn("a client's temporary tables were dropped, as they could not be rolled back", "cause", err)
		t.DropAll()
		return schema.ErrUnknown.Errorf("the temporary tables could not be rolled back, and were dropped: %v", err)
	}
	t.recount(ctx, first.changed)
	return nil
}
