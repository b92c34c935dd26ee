package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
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
	if err := w.locks.lockChanges(ctx); err != nil {
		return err
	}
	for _, t := range w.targets {
		if !t.spilled && !w.marked && t.direct == nil && t.Kind() == catalog.Own && t.Entry.Move == nil && t.bytes > w.holdLimit()/4 {
			if err := w.ddl.shadowIfEmpty(ctx, t); err != nil {
				return err
			}
		}
		t.spilled = t.spilled || t.bytes > 0
	}
	w.noteTouched()
	type move struct {
		part           *participant
		link           *meta.Conn
		direct, logged []*change
		arrivals       []arrival
	}
	var moves []move
	for _, part := range w.participants {
		if len(part.held) == 0 {
			continue
		}
		err := part.connect(ctx)
		if err == nil && !part.recorded {
			err = part.storeRecord(ctx, meta.Preparing)
		}
		if err != nil {
			return err
		}
		direct, logged := part.takeHeld()
		part.spills = append(part.spills, spill{firstPart: part.parts, last: part.last})
		moves = append(moves, move{part, part.conn(), direct, logged, w.arrivals(direct, logged)})
	}
	done := make(chan error, 1)
	w.heldBytes, w.spilling = 0, done
	go func() {
		done <- inParallel(moves, func(m move) error {
			if err := m.part.makeRanges(w.background, m.link, m.arrivals); err != nil {
				return err
			}
			if err := applyChanges(w.background, m.link, m.direct); err != nil {
				return err
			}
			return m.link.Autocommit(w.background, func(conn *meta.Conn) (err error) {
				m.part.parts, err = storeRedo(w.background, conn, w.id, m.part.parts, m.logged)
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
	w.spilling = nil
	if err != nil {
		w.failure = w.ddl.nameShadowedTables(err)
	}
	return w.failure
}

// ready waits for the move in the background, and gives the reason why the write cannot go on, if there is one.
func (w *Write) ready() error {
	if err := w.awaitSpill(); err != nil {
		return err
	}
	return w.failure
}

// takeHeld separates the held changes into those for tables that nobody reads yet, and those that need redo.
func (part *participant) takeHeld() (direct, logged []*change) {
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

func (d *DDL) shadowIfEmpty(ctx context.Context, t *target) error {
	for _, shard := range t.Layout.Shards {
		conn, err := d.write.conn(shard)
		if err != nil {
			return nil //nolint:nilerr // The write may not need that shard, but a swap would.
		}
		rows, err := conn.Query(ctx, "SELECT 1 FROM "+conn.Shard.Dialect().StoredTable(t.Schema)+" LIMIT 1", meta.NumberType)
		if err != nil || len(rows) > 0 {
			return err
		}
	}
	if d.write.participants[0].unreachable != nil {
		return nil // The swap is noted in the catalog.
	}
	// What others have put on the table would go with it.
	dependents, err := d.dependents(ctx, &t.Table)
	if err != nil || len(dependents) > 0 {
		return err
	}
	if err := d.createShadow(ctx, t); err != nil {
		return err
	}
	e := *cmp.Or(d.edits[t.Entry.Name()], t.Entry)
	e.Redefine(t.Entry.Table)
	d.edits[e.Name()] = &e
	d.dropAfterDecision(&t.Table)
	d.renameAfterDecision(t.Layout.Shards, t.direct, t.Schema)
	return nil
}

// nameShadowedTables names, in an error, the tables that their shadows stand for.
func (d *DDL) nameShadowedTables(err error) error {
	for _, t := range d.write.targets {
		if t.direct != nil {
			err = replaceInError(err, cmp.Or(t.direct.Physical, t.direct.Name), t.Schema.Name)
		}
	}
	return err
}

// replaceInError has an error name a table as its clients do, and not as a shard does.
func replaceInError(err error, onShard, name string) error {
	failure, ok := errors.AsType[*schema.Error](err)
	if !ok || onShard == "" || onShard == name || !strings.Contains(err.Error(), onShard) {
		return err
	}
	return backends.Caused(failure.Code, strings.ReplaceAll(err.Error(), onShard, name), err)
}

func (w *Write) joined() []*participant {
	return slices.DeleteFunc(slices.Clone(w.participants), func(part *participant) bool { return !part.joined })
}
