package ingest

import (
	"context"
	"errors"
	"slices"

	"kintsugi/schema"
)

type state string

const (
	// preparing: the shard holds things of the write that must be cleared away. It is not decided.
	preparing state = "preparing"
	// ready: the shard holds all that it takes to finish the write. The decider knows whether to.
	ready state = "ready"
	// decided: the write stands, and this shard has made its changes. Steps may be left.
	decided state = "decided"
)

// record is what a shard stores about a write that is under way.
type record struct {
	ID    string `json:"id"`
	State state  `json:"state"`
	// Names lists the topology's shards, and Place is the number of this one.
	Names []string `json:"names"`
	Place int      `json:"place"`
	// Shards lists those that take part, the decider first. While the write is preparing it lists only this one.
	Shards []int `json:"shards"`
	// Tables lists the names that the writer has locked, and Defines those that its DDL reaches.
	Tables  []string `json:"tables"`
	Defines []string `json:"defines,omitempty"`

	// Notice tells other routers' readers that the tables which it defines are about to be replaced.
	Notice bool `json:"notice,omitempty"`
	// Marked says that its writer shows by a lock that it lives.
	Marked bool `json:"marked,omitempty"`
	// Versions lists the tables for which the commit is counted.
	Versions []string `json:"versions,omitempty"`

	Undo    []string  `json:"undo,omitempty"`
	Parts   int64     `json:"parts,omitempty"`
	Undone  []span    `json:"undone,omitempty"`
	Steps   []string  `json:"steps,omitempty"`
	Catalog *document `json:"catalog,omitempty"`
}

func (w *Write) record(part *share, at state) *record {
	r := &record{
		ID: w.id, State: at, Names: w.store.shardNames(), Place: part.number, Shards: []int{part.number},
		Tables: w.names(), Defines: w.defines, Undo: part.undo, Notice: w.notice,
	}
	if at == preparing {
		return r
	}
	r.Shards, r.Parts, r.Undone, r.Steps = nil, part.parts, w.undone, part.steps
	r.Versions = w.versionKeys()
	for _, other := range w.joined() {
		r.Shards = append(r.Shards, other.number)
	}
	return r
}

// note stores the write's record on a shard, as it stands.
func (w *Write) note(ctx context.Context, part *share, at state) error {
	l, err := w.link(part.number)
	if err != nil {
		return err
	}
	r := w.record(part, at)
	if err := w.markAlive(ctx, part, r); err != nil {
		return err
	}
	return l.apart(ctx, func(l *link) error {
		if err := l.ensureMeta(ctx); err != nil {
			return err
		}
		part.recorded = true
		return l.putRecord(ctx, r)
	})
}

// markAlive comes before a record is stored, unless the locks on its tables show by themselves that the writer lives.
func (w *Write) markAlive(ctx context.Context, part *share, r *record) error {
	l := w.hold.links[part.number]
	if part.embedded() || !l.open && len(w.sharedOn(part)) == 0 {
		return nil
	}
	if err := w.begin(ctx, part); err != nil {
		return err
	}
	r.Marked = true
	return l.markAlive(ctx, w.id)
}

// firstOf finds one of the record's tables among some.
func (r *record) firstOf(names []string) (name string, found bool) {
	at := slices.IndexFunc(r.Tables, func(name string) bool { return slices.Contains(names, name) })
	if at < 0 {
		return "", false
	}
	return r.Tables[at], true
}

func (l *link) putRecord(ctx context.Context, r *record) error {
	if r.Marked && r.State == ready {
		return put(ctx, l, kindWrite, r.ID, lockNumber(ReservedPrefix+r.ID), r)
	}
	return put(ctx, l, kindWrite, r.ID, 1, r)
}

// stepsFollow reports whether the shard takes a record's steps after its commit: MySQL's DDL knows no transactions.
func (l *link) stepsFollow(r *record) bool {
	return !l.shard.Dialect().TransactionalDDL && len(r.Steps) > 0
}

// conclude ends a shard's work in the open transaction, after its changes. Removing the record marks the redo as applied.
// The decider of several shards keeps its record, and so does a shard with steps to follow.
func (l *link) conclude(ctx context.Context, r *record, stored bool) error {
	if !l.stepsFollow(r) {
		if err := l.exec(ctx, r.Steps...); err != nil {
			return err
		}
	}
	if r.Catalog != nil {
		if err := l.putCatalog(ctx, r.Catalog); err != nil {
			return err
		}
	}
	if r.Parts > 0 {
		if err := l.exec(ctx, "DELETE FROM "+l.redoOf(r.ID)); err != nil {
			return err
		}
	}
	switch {
	case l.stepsFollow(r) || r.decidesForOthers():
		return l.putRecord(ctx, l.applied(r))
	case stored:
		return l.remove(ctx, kindWrite, r.ID)
	}
	return nil
}

// onlyAwaitsRemoval reports whether the record's own shard has nothing left to do. Its writer may well be alive.
func (r *record) onlyAwaitsRemoval() bool { return r.State == decided && len(r.Defines) == 0 }

func (r *record) decidesForOthers() bool { return len(r.Shards) > 1 && r.Place == r.Shards[0] }

// applied is what is left of a record after conclude.
func (l *link) applied(r *record) *record {
	left := &record{ID: r.ID, State: decided, Names: r.Names, Place: r.Place, Shards: r.Shards, Tables: r.Tables, Defines: r.Defines, Notice: r.Notice}
	if l.stepsFollow(r) {
		left.Steps = r.Steps
	}
	return left
}

// takeSteps runs the steps of an applied record, and strikes each off. After a cut, the first may have run already.
func (l *link) takeSteps(ctx context.Context, r record, resumed bool) error {
	for len(r.Steps) > 0 {
		if err := l.exec(ctx, r.Steps[0]); err != nil && (!resumed || !isGone(err)) {
			return err
		}
		if r.Steps, resumed = r.Steps[1:], false; len(r.Steps) == 0 && !r.decidesForOthers() {
			return l.remove(ctx, kindWrite, r.ID)
		}
		if err := l.putRecord(ctx, &r); err != nil {
			return err
		}
	}
	return nil
}

// isGone reports whether MySQL refused to drop or rename a thing because that has been done.
func isGone(err error) bool {
	const targetExists, noSuchKey, noSuchFile = 1050, 1091, 1017
	failure, ok := errors.AsType[*schema.Error](err)
	return ok && slices.Contains([]uint16{targetExists, noSuchKey, noSuchFile, schema.ErrNoSuchTable.Number}, failure.Code.Number)
}

// discard clears away a write that was not decided.
func (l *link) discard(ctx context.Context, r *record) error {
	for _, sql := range slices.Backward(r.Undo) {
		if err := l.exec(ctx, sql); err != nil && !isGone(err) {
			return err
		}
	}
	return l.transact(ctx, func() error {
		if err := l.exec(ctx, "DELETE FROM "+l.redoOf(r.ID)); err != nil {
			return err
		}
		return l.remove(ctx, kindWrite, r.ID)
	})
}
