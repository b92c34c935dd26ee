package txn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// DDL is the part of a Write that defines tables and views. Its changes commit with the write's rows.
type DDL struct {
	write *Write
	// tables and views are the edits to the catalog, by name; nil removes.
	tables map[string]*catalog.Entry
	views  map[string]*schema.View
	// defines names the tables that are made, changed or dropped on the shards.
	defines []string
	// retired lists the tables whose counters and statistics end with the commit.
	retired []*catalog.Table
	// shadows counts the hidden names that have been given out.
	shadows int
}

// DDL gives the means to define tables and views in this write.
func (w *Write) DDL() *DDL { return &w.ddl }

// Vacant locks a name, and fails with the code schema.ErrTableExists if a table or a view has it, on any shard.
func (d *DDL) Vacant(ctx context.Context, name string) error {
	w := d.write
	if strings.HasPrefix(strings.ToLower(name), meta.ReservedPrefix) {
		return schema.ErrWrongTableName.Errorf("Incorrect table name '%s': names that start with %s are Kintsugi's own",
			name, meta.ReservedPrefix)
	}
	if err := w.Lock(ctx, name); err != nil {
		return err
	}
	taken := schema.ErrTableExists.Errorf("Table '%s' already exists", name)
	c := w.store.Catalog()
	if t := c.Lookup(name); c.View(name) != nil || t != nil && t.Entry != nil {
		return taken
	}
	return inParallel(w.participants, func(part *participant) error {
		conn, err := w.conn(part.Number)
		if err != nil {
			return nil //nolint:nilerr // If the table is to lie there, making it fails.
		}
		found, err := conn.TableExists(ctx, part.Dialect().StoredName(&schema.Table{Name: name}))
		if found {
			return taken
		}
		return err
	})
}

// Create makes a table, placed as the topology says, whose AUTO_INCREMENT starts at firstID. The write may go on to fill it.
func (d *DDL) Create(ctx context.Context, table *schema.Table, firstID uint64) error {
	if err := d.Vacant(ctx, table.Name); err != nil {
		return err
	}
	placement, err := d.write.store.topology.PlacementFor(table)
	if err != nil {
		return err
	}
	t, err := d.register(&catalog.Entry{ID: catalog.NewID(), Table: table, Placement: placement, FirstID: firstID})
	if err != nil {
		return err
	}
	t.direct = table
	return d.createOnShards(ctx, t)
}

// register makes a new or changed table part of the next catalog, and a target of the write.
func (d *DDL) register(e *catalog.Entry) (*target, error) {
	w := d.write
	for _, dialect := range rewrite.Dialects {
		if _, err := dialect.CreateTable(e.Table); err != nil {
			return nil, err
		}
	}
	table := *e.Table
	table.Stats, table.Rows = nil, 0
	table.Epoch, e.Table = 0, &table
	w.store.mu.Lock()
	buckets := w.store.definitions.BucketsFor(len(w.participants))
	w.store.mu.Unlock()
	layout, err := e.Placement.Resolve(e.Table, w.store.shardNames(), buckets)
	if err != nil {
		return nil, err
	}
	t := &target{Table: catalog.Table{Schema: e.Table, Layout: layout, Placement: e.Placement, Entry: e}}
	d.tables[table.Name], w.targets[table.Name], d.defines = e, t, append(d.defines, table.Name)
	return t, nil
}

// stored is a table as an engine holds it. A shadow on DuckDB gets its indexes when it is swapped in.
func stored(dialect *rewrite.Dialect, table *schema.Table) *schema.Table {
	if !dialect.Embedded || !strings.HasPrefix(table.Name, meta.ReservedPrefix) {
		return table
	}
	bare := *table
	bare.Indexes = nil
	return &bare
}

// createOnShards creates a target's direct table.
func (d *DDL) createOnShards(ctx context.Context, t *target) error {
	return d.runWithUndo(ctx, t.Layout.Shards, t.direct, func(dialect *rewrite.Dialect) (do, undo []string, err error) {
		do, err = dialect.CreateTable(stored(dialect, t.direct))
		return do, dialect.DropTable(t.direct), err
	})
}

// runWithUndo runs DDL at once, having recorded how to undo it if the write does not commit.
func (d *DDL) runWithUndo(ctx context.Context, shards []int, table *schema.Table,
	ddl func(*rewrite.Dialect) (do, undo []string, err error)) error {
	w := d.write
	if err := w.awaitSpill(); err != nil {
		return err
	}
	for _, shard := range shards {
		if _, err := w.conn(shard); err != nil {
			return err
		}
		w.participants[shard].joined = true
	}
	return inParallel(shards, func(shard int) error {
		part := w.participants[shard]
		do, undo, err := ddl(part.Dialect())
		if err != nil {
			return err
		}
		before := part.undo
		part.undo = append(slices.Clone(before), undo...)
		if err := part.storeRecord(ctx, meta.Preparing); err != nil {
			return err
		}
		err = w.session.conns[shard].Exec(ctx, do...)
		if schema.HasCode(err, schema.ErrTableExists) {
			part.undo = before // Someone else has just made it.
		}
		return nameDuplicate(ctx, w.session.conns[shard], table, err)
	})
}

// afterDecision adds steps for a table, which are taken only once the write is decided.
func (d *DDL) afterDecision(shards []int, table *schema.Table, ddl func(*rewrite.Dialect, *schema.Table) []string) {
	for _, shard := range shards {
		part := d.write.participants[shard]
		part.steps, part.joined = append(part.steps, ddl(part.Dialect(), table)...), true
		part.privilegeChecks = append(part.privilegeChecks, ddl(part.Dialect(), absent(table))...)
	}
}

func (d *DDL) dropAfterDecision(t *catalog.Table) {
	d.defines = append(d.defines, t.Schema.Name)
	d.afterDecision(t.Layout.Shards, t.Schema, (*rewrite.Dialect).DropTable)
}

func (d *DDL) renameAfterDecision(shards []int, from, to *schema.Table) {
	d.afterDecision(shards, from, func(dialect *rewrite.Dialect, from *schema.Table) []string {
		return dialect.RenameTable(stored(dialect, from), stored(dialect, to))
	})
}

// underHiddenName is a table under a name that no client sees.
func (d *DDL) underHiddenName(table *schema.Table) *schema.Table {
	d.shadows++
	hidden := *table
	hidden.Name = fmt.Sprintf("%s%s_%d_", meta.ReservedPrefix, d.write.id, d.shadows)
	return &hidden
}

func (d *DDL) createShadow(ctx context.Context, t *target) error {
	t.direct = d.underHiddenName(t.Schema)
	return d.createOnShards(ctx, t)
}

// lockTable locks a table for DDL.
func (d *DDL) lockTable(ctx context.Context, name string) (*catalog.Table, error) {
	if err := d.write.Lock(ctx, name); err != nil {
		return nil, err
	}
	return d.write.find(name)
}

// lockOwnTable is lockTable for DDL that only a table of Kintsugi's can have.
func (d *DDL) lockOwnTable(ctx context.Context, name string) (*catalog.Table, error) {
	t, err := d.lockTable(ctx, name)
	if err == nil && t.Entry == nil {
		return nil, schema.ErrUnsupported.Errorf("table %s is adopted, so its definition is its application's; "+
			"alter it on the shards, and Kintsugi follows", name)
	}
	return t, err
}

// Drop removes a table. An adopted one goes at once, shard by shard: what else depends on it there is not known.
func (d *DDL) Drop(ctx context.Context, name string) error {
	t, err := d.lockTable(ctx, name)
	if err != nil {
		return err
	}
	if _, err := d.checkUnreferenced(ctx, t, schema.ErrDropReferenced, "drop"); err != nil {
		return err
	}
	if t.Entry == nil {
		return d.onAdopted(ctx, t, func(dialect *rewrite.Dialect) ([]string, error) { return dialect.DropTable(t.Schema), nil })
	}
	d.tables[name], d.retired = nil, append(d.retired, t)
	d.dropAfterDecision(t)
	return nil
}

func (d *DDL) onAdopted(ctx context.Context, t *catalog.Table, ddl func(*rewrite.Dialect) ([]string, error)) error {
	w := d.write
	for _, shard := range t.Layout.Shards {
		if _, err := w.conn(shard); err != nil {
			return err
		}
	}
	return inParallel(t.Layout.Shards, func(shard int) error {
		conn := w.session.conns[shard]
		statements, err := ddl(conn.Shard.Dialect())
		if err == nil {
			err = conn.Exec(ctx, statements...)
		}
		if err != nil {
			return err
		}
		return w.store.survey(ctx, w.store.shards[shard], 0)
	})
}

// Truncate empties a table, and starts its AUTO_INCREMENT again.
func (d *DDL) Truncate(ctx context.Context, name string) error {
	t, err := d.lockTable(ctx, name)
	if err != nil {
		return err
	}
	dependents, err := d.checkUnreferenced(ctx, t, schema.ErrTruncateReferenced, "truncate")
	if err != nil {
		return err
	}
	if t.Entry == nil {
		return d.truncateAdopted(t, dependents)
	}
	d.retired = append(d.retired, t)
	d.afterDecision(t.Layout.Shards, t.Schema, (*rewrite.Dialect).Truncate)
	_, err = d.register(&catalog.Entry{ID: catalog.NewID(), Table: t.Schema, Placement: t.Placement})
	return err
}

// truncateAdopted deletes the rows, since an engine's TRUNCATE could not be taken back, or would fail only after the decision.
func (d *DDL) truncateAdopted(t *catalog.Table, dependents []dependent) error {
	for _, d := range dependents {
		if d.kind == rewrite.DeleteTriggerDependent {
			return schema.ErrUnsupported.Errorf("TRUNCATE of the adopted table %s would set off its trigger %s on shard %s; "+
				"use DELETE if that is meant, or truncate it on the shards", t.Schema.Name, d.name, d.shard)
		}
	}
	emptied, err := d.write.target(t.Schema)
	if err != nil {
		return err
	}
	_, err = d.write.runStatement(emptied, t.Layout.Shards, nil, func(dialect *rewrite.Dialect, stored *schema.Table) (string, error) {
		return dialect.DeleteAll(stored), nil
	})
	return err
}

// Rename gives tables new names, all at once. A table whose new name is listed with another placement is moved.
func (d *DDL) Rename(ctx context.Context, newNames map[string]string) error {
	var swaps []func()
	olds := map[string]*catalog.Table{}
	for _, name := range slices.Sorted(maps.Keys(newNames)) {
		old, err := d.lockOwnTable(ctx, name)
		_, targetIsRenamed := newNames[newNames[name]]
		if err == nil && !targetIsRenamed {
			err = d.Vacant(ctx, newNames[name])
		}
		if err != nil {
			return err
		}
		olds[name], d.tables[name], d.defines = old, nil, append(d.defines, name)
	}
	for name, old := range olds {
		table := *old.Schema
		table.Name = newNames[name]
		placement, err := d.placementAfter(old.Placement, &table)
		if err != nil {
			return err
		}
		var t *target
		e := *old.Entry
		e.Table, e.Placement, e.Origin = &table, placement, e.FirstStorage()
		if placement.PlacesLike(old.Placement) {
			t, err = d.register(&e)
		} else {
			t, err = d.rebuild(ctx, old, &e, func(rows arrow.RecordBatch) error { return d.write.Insert(ctx, &table, rows) })
		}
		if err != nil {
			return err
		}
		from := t.direct
		if from == nil {
			from = d.underHiddenName(old.Schema)
			d.renameAfterDecision(old.Layout.Shards, old.Schema, from)
		}
		swaps = append(swaps, func() { d.renameAfterDecision(t.Layout.Shards, from, t.Schema) })
	}
	for _, swap := range swaps {
		swap()
	}
	return nil
}

// placementAfter is where a table lies once it has been renamed or altered: as listed, or else as before if its keys allow.
func (d *DDL) placementAfter(before shardmap.Placement, table *schema.Table) (shardmap.Placement, error) {
	if _, listed := d.write.store.topology.Listed(table.Name); !listed {
		if before.CheckKeys(table) == nil {
			return before, nil
		}
	}
	return d.write.store.topology.PlacementFor(table)
}

// rebuild fills a shadow for a new entry from an old table's rows, and has the old table dropped. The caller swaps the shadow in.
func (d *DDL) rebuild(ctx context.Context, old *catalog.Table, e *catalog.Entry, insert func(arrow.RecordBatch) error) (*target, error) {
	if _, err := d.checkUnreferenced(ctx, old, schema.ErrDropReferenced, "rebuild"); err != nil {
		return nil, err
	}
	last, err := d.lastID(ctx, old)
	if err != nil {
		return nil, err
	}
	e.ID, e.FirstID = catalog.NewID(), max(e.FirstID, last+1)
	t, err := d.register(e)
	if err == nil {
		err = d.createShadow(ctx, t)
	}
	if err == nil {
		err = d.write.scan(ctx, old, insert)
	}
	d.retired = append(d.retired, old)
	d.dropAfterDecision(old)
	return t, err
}

// SetView defines a view, or with nil drops it. The caller has locked the name.
func (d *DDL) SetView(name string, view *schema.View) { d.views[name] = view }
