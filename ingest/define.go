package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

var errReservedName = schema.Code{Number: 1103, State: "42000"}

// Vacant locks a name, and fails with the code backends.ErrTableExists if a table or a view has it, on any shard.
func (w *Write) Vacant(ctx context.Context, name string) error {
	if strings.HasPrefix(strings.ToLower(name), ReservedPrefix) {
		return errReservedName.Errorf("Incorrect table name '%s': names that start with %s are Kintsugi's own", name, ReservedPrefix)
	}
	if err := w.Lock(ctx, name); err != nil {
		return err
	}
	taken := backends.ErrTableExists.Errorf("Table '%s' already exists", name)
	c := w.store.Catalog()
	if t := c.tables[name]; c.View(name) != nil || t != nil && t.entry != nil {
		return taken
	}
	return together(w.shares, func(part *share) error {
		l, err := w.link(part.number)
		if err != nil {
			return nil //nolint:nilerr // If the table is to lie there, making it fails.
		}
		found, err := l.exists(ctx, part.Dialect().StoredName(&schema.Table{Name: name}))
		if found {
			return taken
		}
		return err
	})
}

// Create makes a table, placed as the topology says, whose AUTO_INCREMENT starts at firstID. The write may go on to fill it.
func (w *Write) Create(ctx context.Context, table *schema.Table, firstID uint64) error {
	if err := w.Vacant(ctx, table.Name); err != nil {
		return err
	}
	placement, err := w.store.topology.PlacementFor(table)
	if err != nil {
		return err
	}
	t, err := w.enter(&entry{ID: newID(), Table: table, Placement: placement, FirstID: firstID})
	if err != nil {
		return err
	}
	t.direct = table
	return w.build(ctx, t)
}

// enter makes a new or changed table part of the next catalog, and a target of the write.
func (w *Write) enter(e *entry) (*target, error) {
	for _, dialect := range rewrite.Dialects {
		if _, err := dialect.CreateTable(e.Table); err != nil {
			return nil, err
		}
	}
	table := *e.Table
	table.Stats, table.Rows = nil, 0
	table.Epoch, e.Table = 0, &table
	w.store.mu.Lock()
	buckets := w.store.document.bucketsFor(len(w.shares))
	w.store.mu.Unlock()
	layout, err := w.store.topology.Resolve(e.Table, e.Placement, buckets)
	if err != nil {
		return nil, err
	}
	t := &target{served: served{table: e.Table, layout: layout, placement: e.Placement, entry: e}}
	w.tables[table.Name], w.targets[table.Name], w.defines = e, t, append(w.defines, table.Name)
	return t, nil
}

// stored is a table as an engine holds it. A shadow on DuckDB gets its indexes when it is swapped in.
func stored(dialect *rewrite.Dialect, table *schema.Table) *schema.Table {
	if !dialect.Embedded || !strings.HasPrefix(table.Name, ReservedPrefix) {
		return table
	}
	bare := *table
	bare.Indexes = nil
	return &bare
}

// build creates a target's direct table.
func (w *Write) build(ctx context.Context, t *target) error {
	return w.provisionally(ctx, t.layout.Shards, t.direct, func(dialect *rewrite.Dialect) (do, undo []string, err error) {
		do, err = dialect.CreateTable(stored(dialect, t.direct))
		return do, dialect.DropTable(t.direct), err
	})
}

// provisionally runs DDL at once, having recorded how to undo it if the write does not commit.
func (w *Write) provisionally(ctx context.Context, shards []int, table *schema.Table, ddl func(*rewrite.Dialect) (do, undo []string, err error)) error {
	if err := w.awaitSpill(); err != nil {
		return err
	}
	for _, shard := range shards {
		if _, err := w.link(shard); err != nil {
			return err
		}
		w.shares[shard].joined = true
	}
	return together(shards, func(shard int) error {
		part := w.shares[shard]
		do, undo, err := ddl(part.Dialect())
		if err != nil {
			return err
		}
		before := part.undo
		part.undo = append(slices.Clone(before), undo...)
		if err := w.note(ctx, part, preparing); err != nil {
			return err
		}
		if err = w.hold.links[shard].exec(ctx, do...); schema.HasCode(err, backends.ErrTableExists) {
			part.undo = before // Someone else has just made it.
		}
		return w.hold.links[shard].nameDuplicate(ctx, table, err)
	})
}

// later adds steps for a table, which are taken only once the write is decided.
func (w *Write) later(shards []int, table *schema.Table, ddl func(*rewrite.Dialect, *schema.Table) []string) {
	for _, shard := range shards {
		part := w.shares[shard]
		part.steps, part.joined = append(part.steps, ddl(part.Dialect(), table)...), true
		part.trials = append(part.trials, ddl(part.Dialect(), absent(table))...)
	}
}

func (w *Write) dropLater(t *served) {
	w.defines = append(w.defines, t.table.Name)
	w.later(t.layout.Shards, t.table, (*rewrite.Dialect).DropTable)
}

func (w *Write) moveLater(shards []int, from, to *schema.Table) {
	w.later(shards, from, func(dialect *rewrite.Dialect, from *schema.Table) []string {
		return dialect.RenameTable(stored(dialect, from), stored(dialect, to))
	})
}

// aside is a table under a name that no client sees.
func (w *Write) aside(table *schema.Table) *schema.Table {
	w.shadows++
	hidden := *table
	hidden.Name = fmt.Sprintf("%s%s_%d_", ReservedPrefix, w.id, w.shadows)
	return &hidden
}

func (w *Write) shadow(ctx context.Context, t *target) error {
	t.direct = w.aside(t.table)
	return w.build(ctx, t)
}

// claimTable locks a table for DDL.
func (w *Write) claimTable(ctx context.Context, name string) (*served, error) {
	if err := w.Lock(ctx, name); err != nil {
		return nil, err
	}
	return w.find(name)
}

// own is claimTable for DDL that only a table of Kintsugi's can have.
func (w *Write) own(ctx context.Context, name string) (*served, error) {
	t, err := w.claimTable(ctx, name)
	if err == nil && t.entry == nil {
		return nil, schema.ErrUnsupported.Errorf("table %s is adopted, so its definition is its application's; alter it on the shards, and Kintsugi follows", name)
	}
	return t, err
}

// Drop removes a table. An adopted one goes at once, shard by shard: what else depends on it there is not known.
func (w *Write) Drop(ctx context.Context, name string) error {
	t, err := w.claimTable(ctx, name)
	if err != nil {
		return err
	}
	if _, err := w.checkUnreferenced(ctx, t, errDropReferenced, "drop"); err != nil {
		return err
	}
	if t.entry == nil {
		return w.onAdopted(ctx, t, func(dialect *rewrite.Dialect) ([]string, error) { return dialect.DropTable(t.table), nil })
	}
	w.tables[name], w.retired = nil, append(w.retired, t)
	w.dropLater(t)
	return nil
}

func (w *Write) onAdopted(ctx context.Context, t *served, ddl func(*rewrite.Dialect) ([]string, error)) error {
	for _, shard := range t.layout.Shards {
		if _, err := w.link(shard); err != nil {
			return err
		}
	}
	return together(t.layout.Shards, func(shard int) error {
		l := w.hold.links[shard]
		statements, err := ddl(l.shard.Dialect())
		if err == nil {
			err = l.exec(ctx, statements...)
		}
		if err != nil {
			return err
		}
		return w.store.survey(ctx, l.shard, 0)
	})
}

// Truncate empties a table, and starts its AUTO_INCREMENT again.
func (w *Write) Truncate(ctx context.Context, name string) error {
	t, err := w.claimTable(ctx, name)
	if err != nil {
		return err
	}
	dependents, err := w.checkUnreferenced(ctx, t, errTruncateReferenced, "truncate")
	if err != nil {
		return err
	}
	if t.entry == nil {
		return w.truncateAdopted(t, dependents)
	}
	w.retired = append(w.retired, t)
	w.later(t.layout.Shards, t.table, (*rewrite.Dialect).Truncate)
	_, err = w.enter(&entry{ID: newID(), Table: t.table, Placement: t.placement})
	return err
}

// truncateAdopted deletes the rows, since an engine's TRUNCATE could not be taken back, or would fail only after the decision.
func (w *Write) truncateAdopted(t *served, dependents []dependent) error {
	for _, d := range dependents {
		if d.kind == rewrite.DeleteTriggerDependent {
			return schema.ErrUnsupported.Errorf("TRUNCATE of the adopted table %s would set off its trigger %s on shard %s; "+
				"use DELETE if that is meant, or truncate it on the shards", t.table.Name, d.name, d.shard)
		}
	}
	return w.Run(t.table, nil, nil, (*rewrite.Dialect).DeleteAll)
}

// Rename gives tables new names, all at once. A table whose new name is listed with another placement is moved.
func (w *Write) Rename(ctx context.Context, newNames map[string]string) error {
	var swaps []func()
	olds := map[string]*served{}
	for _, name := range slices.Sorted(maps.Keys(newNames)) {
		old, err := w.own(ctx, name)
		if _, leaves := newNames[newNames[name]]; err == nil && !leaves {
			err = w.Vacant(ctx, newNames[name])
		}
		if err != nil {
			return err
		}
		olds[name], w.tables[name], w.defines = old, nil, append(w.defines, name)
	}
	for name, old := range olds {
		table := *old.table
		table.Name = newNames[name]
		placement, err := w.placementAfter(old.placement, &table)
		if err != nil {
			return err
		}
		var t *target
		e := *old.entry
		e.Table, e.Placement, e.Origin = &table, placement, e.origin()
		if placement.PlacesLike(old.placement) {
			t, err = w.enter(&e)
		} else {
			t, err = w.rebuild(ctx, old, &e, func(rows arrow.RecordBatch) error { return w.Insert(ctx, &table, rows) })
		}
		if err != nil {
			return err
		}
		from := t.direct
		if from == nil {
			from = w.aside(old.table)
			w.moveLater(old.layout.Shards, old.table, from)
		}
		swaps = append(swaps, func() { w.moveLater(t.layout.Shards, from, t.table) })
	}
	for _, swap := range swaps {
		swap()
	}
	return nil
}

// placementAfter is where a table lies once it has been renamed or altered: as listed, or else as before if its keys allow.
func (w *Write) placementAfter(before shardmap.Placement, table *schema.Table) (shardmap.Placement, error) {
	if _, listed := w.store.topology.Listed(table.Name); !listed {
		unmoved := shardmap.Topology{Shards: w.store.topology.Shards, Tables: map[string]shardmap.Placement{table.Name: before}}
		if placement, err := unmoved.PlacementFor(table); err == nil {
			return placement, nil
		}
	}
	return w.store.topology.PlacementFor(table)
}

// rebuild fills a shadow for a new entry from an old table's rows, and has the old table dropped. The caller swaps the shadow in.
func (w *Write) rebuild(ctx context.Context, old *served, e *entry, insert func(arrow.RecordBatch) error) (*target, error) {
	if _, err := w.checkUnreferenced(ctx, old, errDropReferenced, "rebuild"); err != nil {
		return nil, err
	}
	last, err := w.lastID(ctx, old)
	if err != nil {
		return nil, err
	}
	e.ID, e.FirstID = newID(), max(e.FirstID, last+1)
	t, err := w.enter(e)
	if err == nil {
		err = w.shadow(ctx, t)
	}
	if err == nil {
		err = w.scan(ctx, old, insert)
	}
	w.retired = append(w.retired, old)
	w.dropLater(old)
	return t, err
}

// SetView defines a view, or with nil drops it. The caller has locked the name.
func (w *Write) SetView(name string, view *schema.View) { w.views[name] = view }
