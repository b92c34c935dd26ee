package binlog

import (
	"kintsugi/ingest/cdc/source"
)

// mostUndecided bounds the bytes of log that are kept for one XA transaction.
const mostUndecided = 4 << 20

// undecided is an XA transaction. The log has its rows where it is prepared, and only later says whether they count.
type undecided struct {
	id      string
	changes []*source.Change
	bytes   int
}

// emit passes a change on, or keeps it until its transaction is decided.
func (f *follower) emit(change *source.Change) error {
	u := f.undecided
	if u == nil {
		return f.handler.Change(change)
	}
	if u.bytes <= mostUndecided {
		u.changes = append(u.changes, change)
	}
	return nil
}

// prepare takes the body of an XA_PREPARE event, whose first byte marks XA COMMIT ... ONE PHASE.
func (f *follower) prepare(body []byte) error {
	u := f.undecided
	f.prepared[u.id], f.undecided = u, nil
	if body[0] != 0 {
		return f.decide(u.id)
	}
	return f.commit()
}

// decide commits an XA transaction.
func (f *follower) decide(id string) (err error) {
	u := f.prepared[id]
	delete(f.prepared, id)
	switch {
	case u == nil:
		err = f.unlogged(f.tables, "an XA transaction was committed that was prepared before the pipeline's position")
	case u.bytes > mostUndecided:
		err = f.unlogged(f.tables, "an XA transaction was too large to be kept until it was decided")
	default:
		for i := 0; i < len(u.changes) && err == nil; i++ {
			u.changes[i].Committed = f.committed
			err = f.handler.Change(u.changes[i])
		}
	}
	if err != nil {
		return err
	}
	return f.commit()
}
