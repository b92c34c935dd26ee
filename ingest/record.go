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

	Undo    []string  `json:"undo,omitempty"`
	Parts   int64     `json:"parts,omitempty"`
	Undone  []span    `json:"undone,omitempty"`
	Steps   []string  `json:"steps,omitempty"`
	Catalog *document `json:"catalog,omitempty"`
}

func (w *Write) record(part *share, at state) *record {
	r := &record{
		ID: w.id, State: at, Names: w.store.shardNames(), Place: part.number, Shards: []int{part.number},
		Tables: w.names(), Defines: w.defines, Undo: part.undo,
	}
	if at == preparing {
		return r
	}
	r.Shards, r.Parts, r.Undone, r.Steps = nil, part.parts, w.undone, part.steps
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
	return l.apart(ctx, func(l *link) error {
		if err := l.ensureMeta(ctx); err != nil {
			return err
		}
		part.recorded = true
		return l.putRecord(ctx, w.record(part, at))
	})
}

func (l *link) putRecord(ctx context.Context, r *record) error {
	return put(ctx, l, kindWrite, r.ID, 1, r)
}

// stepsFollow reports whether the shard takes a record's steps after its commit: MySQL's DDL knows no transactions.
func (l *link) stepsFollow(r *record) bool { return l.shard.engine == schema.MySQL && len(r.Steps) > 0 }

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

func (r *record) decidesForOthers() bool { return len(r.Shards) > 1 && r.Place == r.Shards[0] }

// applied is what is left of a record after conclude.
func (l *link) applied(r *record) *record {
	left := &record{ID: r.ID, State: decided, Names: r.Names, Place: r.Place, Shards: r.Shards, Tables: r.Tables, Defines: r.Defines}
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
