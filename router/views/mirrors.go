package views

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// An application writes to an adopted table past the router. So a view over one is computed from the table's mirror, and
// changes in the mirror's commits. It is matched against queries over the base tables, like any other.

// MirroredTables lists the sources whose mirrors the view follows.
func (v *View) MirroredTables() []*schema.Table {
	return slices.DeleteFunc(v.SourceTables(), func(table *schema.Table) bool { return v.Mirrors[table.QualifiedName()].Table == "" })
}

var errAltered = errors.New("one of its tables has been altered")

// redirectToMirrors has a view that has just been opened read its mirrors.
func (m Maintainer) redirectToMirrors(v *View, current *catalog.Catalog) error {
	for _, scan := range v.scans {
		base := scan.Table
		followed, ok := v.Mirrors[base.QualifiedName()]
		if !ok {
			continue
		}
		// A mirror's name is a digest of its columns, so under the same name it still has the base table's.
		name, err := m.MirrorFor(base, nil)
		if err != nil {
			return err
		}
		if name != followed.Table || v.Inputs == nil {
			return errAltered
		}
		mirror := current.Lookup(name)
		scan.Table, scan.Layout = mirror.Schema, mirror.Layout
		scan.Cols, scan.Ordinals = slices.Clone(scan.Cols), slices.Clone(scan.Ordinals)
		if at := slices.Index(scan.Ordinals, shardmap.ShardOrdinal); at >= 0 {
			scan.Cols, scan.Ordinals = slices.Delete(scan.Cols, at, at+1), slices.Delete(scan.Ordinals, at, at+1)
		}
		// Its further columns are in its key, by which the touched rows are found.
		for ordinal := len(base.Columns); ordinal < len(mirror.Schema.Columns); ordinal++ {
			column := mirror.Schema.Columns[ordinal]
			scan.Cols, scan.Ordinals = append(scan.Cols, &algebra.Column{Name: column.Name, T: column.Type}), append(scan.Ordinals, ordinal)
		}
	}
	return nil
}

const (
	// attachInterval is how often KeepAttached looks at the catalog.
	attachInterval = 100 * time.Millisecond
	// A view that could not be computed is tried again after a pause that doubles between these bounds, as its mirrors wait meanwhile.
	shortestRetryPause = 2 * time.Second
	longestRetryPause  = 10 * time.Minute
)

// watch is what KeepAttached remembers of one view.
type watch struct {
	// settled is a catalog in which there was nothing to do.
	settled *catalog.Catalog
	// The view is not computed from these mirrors until the pause is over.
	mirrors map[schema.Name]catalog.FollowedMirror
	pause   time.Duration
	until   time.Time
	// failedTable is the id of the last of its tables that a commit has left out.
	failedTable string
	// logged is the last failure to compute it.
	logged string
}

func (w *watch) backOff() {
	if time.Since(w.until) > longestRetryPause {
		w.pause = 0
	}
	w.pause = min(max(2*w.pause, shortestRetryPause), longestRetryPause)
	w.until = time.Now().Add(w.pause)
}

// KeepAttached computes anew each view that has lost a mirror, or has missed one's changes. It returns when the context ends.
func (m Maintainer) KeepAttached(ctx context.Context) {
	ticker := time.NewTicker(attachInterval)
	defer ticker.Stop()
	watches := map[schema.Name]*watch{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		current := m.Store.Catalog()
		maps.DeleteFunc(watches, func(view schema.Name, _ *watch) bool { return current.ViewTable(view) == nil })
		for _, viewTable := range current.ViewTables() {
			definition := viewTable.Materializes()
			if !definition.FollowsMirrors() {
				continue
			}
			if watches[definition.View] == nil {
				watches[definition.View] = &watch{}
			}
			w := watches[definition.View]
			err := m.attach(ctx, current, viewTable, w)
			if err != nil && ctx.Err() == nil && err.Error() != w.logged {
				w.logged = err.Error()
				slog.Warn("a materialized view cannot be computed from its mirrors", "view", definition.View, "cause", err)
			}
		}
	}
}

// attach does nothing for a view that follows the mirrors which its tables now have, or while one of those has yet to be made.
func (m Maintainer) attach(ctx context.Context, current *catalog.Catalog, viewTable *catalog.Table, w *watch) error {
	if w.settled == current {
		return nil
	}
	stored := viewTable.Materializes()
	wanted := *stored
	v, err := m.resolve(ctx, current, &wanted)
	if err != nil || current.Inputs(&wanted) == nil {
		w.settled = current
		return err
	}
	if !stored.Failed && maps.Equal(wanted.Mirrors, stored.Mirrors) && catalog.SameColumns(v.NewTable(), viewTable.Schema) {
		w.settled = current
		return nil
	}
	if !maps.Equal(wanted.Mirrors, w.mirrors) {
		w.mirrors, w.until = wanted.Mirrors, time.Time{}
	}
	// The commit that it failed in must get through first, or it would fail that again.
	if stored.Failed && w.failedTable != viewTable.Entry.ID {
		w.failedTable = viewTable.Entry.ID
		w.backOff()
	}
	if time.Now().Before(w.until) {
		return nil
	}
	if err = m.replaceTable(ctx, viewTable); err != nil {
		w.backOff()
	}
	return err
}

// replaceTable gives a view a new table, which may have other columns.
func (m Maintainer) replaceTable(ctx context.Context, old *catalog.Table) error {
	w := m.Store.Begin()
	defer w.Close()
	definition := old.Materializes()
	if err := w.Lock(ctx, definition.View); err != nil {
		return err
	}
	if now := m.Store.Catalog().ViewTable(definition.View); now == nil || now.Entry.ID != old.Entry.ID {
		return nil // It has been dropped or renamed meanwhile.
	}
	if err := m.Materialize(ctx, w, *definition); err != nil {
		return err
	}
	if err := w.DDL().Dematerialize(ctx, definition.View); err != nil {
		return err
	}
	return w.Commit(ctx)
}
