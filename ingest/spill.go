package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kintsugi/backends"
	"kintsugi/schema"
)

// holdBytes is how much a write gathers before it moves that to the shards. As much again may be on its way.
var holdBytes = 32 << 20

// Stream has the write move its changes on sooner, so that the shards work while the next rows are read.
func (w *Write) Stream() { w.streams = true }

func (w *Write) holdLimit() int {
	if w.streams {
		return holdBytes / 8
	}
	return holdBytes
}

// spill is one move of a shard's changes to its redo.
type spill struct {
	firstPart int64
	// last is the serial number of its last change.
	last int64
}

// spill starts to move the held changes to the shards, and returns once the move before it has ended.
func (w *Write) spill(ctx context.Context) error {
	if err := w.awaitSpill(); err != nil {
		return err
	}
	// A client's transaction may already share its tables with others, and would deadlock with one that has grown as large.
	if !w.marked {
		if err := w.Lock(ctx, w.names()...); err != nil {
			return err
		}
	}
	if err := w.lockChanges(ctx); err != nil {
		return err
	}
	for _, t := range w.targets {
		if !t.spilled && !w.marked && t.direct == nil && t.entry != nil && t.bytes > w.holdLimit()/4 {
			if err := w.shadowIfEmpty(ctx, t); err != nil {
				return err
			}
		}
		t.spilled = t.spilled || t.bytes > 0
	}
	type move struct {
		part           *share
		link           *link
		direct, logged []*change
	}
	var moves []move
	for _, part := range w.shares {
		if len(part.held) == 0 {
			continue
		}
		err := w.connect(ctx, part)
		if err == nil && !part.recorded {
			err = w.note(ctx, part, preparing)
		}
		if err != nil {
			return err
		}
		direct, logged := part.takeHeld()
		part.spills = append(part.spills, spill{firstPart: part.parts, last: part.last})
		moves = append(moves, move{part, w.hold.links[part.number], direct, logged})
	}
	done := make(chan error, 1)
	w.heldBytes, w.spilling = 0, done
	go func() {
		done <- together(moves, func(m move) error {
			if err := m.link.apply(w.life, m.direct); err != nil {
				return err
			}
			return m.link.apart(w.life, func(l *link) (err error) {
				m.part.parts, err = l.storeRedo(w.life, w.id, m.part.parts, m.logged)
				return err
			})
		})
	}()
	return nil
}

// awaitSpill waits for the move in the background.
func (w *Write) awaitSpill() error {
	if w.spilling == nil {
		return nil
	}
	err := <-w.spilling
	if w.spilling = nil; err != nil {
		w.failure = w.unshadowed(err)
	}
	return w.failure
}

// takeHeld parts the held changes into those for tables that nobody reads yet, and those that need redo.
func (part *share) takeHeld() (direct, logged []*change) {
	for _, c := range part.held {
		if c.target.direct != nil {
			c.table, direct = c.target.direct, append(direct, c)
		} else {
			logged = append(logged, c)
		}
	}
	part.held = nil
	return direct, logged
}

func (w *Write) shadowIfEmpty(ctx context.Context, t *target) error {
	for _, shard := range t.layout.Shards {
		l, err := w.link(shard)
		if err != nil {
			return nil //nolint:nilerr // The write may not need that shard, but a swap would.
		}
		rows, err := l.rows(ctx, "SELECT 1 FROM "+l.shard.Dialect().StoredTable(t.table)+" LIMIT 1", numberType)
		if err != nil || len(rows) > 0 {
			return err
		}
	}
	if w.shares[0].unreached != nil {
		return nil // The swap is noted in the catalog.
	}
	// What others have put on the table would go with it.
	dependents, err := w.dependents(ctx, &t.served)
	if err != nil || len(dependents) > 0 {
		return err
	}
	if err := w.shadow(ctx, t); err != nil {
		return err
	}
	e, table := *cmp.Or(w.tables[t.table.Name], t.entry), *t.entry.Table
	table.Epoch, e.Table = 0, &table
	w.tables[table.Name] = &e
	w.dropLater(&t.served)
	w.moveLater(t.layout.Shards, t.direct, t.table)
	return nil
}

// unshadowed names, in an error, the tables that their shadows stand for.
func (w *Write) unshadowed(err error) error {
	failure, ok := errors.AsType[*schema.Error](err)
	if !ok || w.shadows == 0 {
		return err
	}
	message := err.Error()
	for _, t := range w.targets {
		if t.direct != nil {
			message = strings.ReplaceAll(message, t.direct.Name, t.table.Name)
		}
	}
	return backends.Caused(failure.Code, message, err)
}

func (w *Write) joined() []*share {
	return slices.DeleteFunc(slices.Clone(w.shares), func(part *share) bool { return !part.joined })
}
