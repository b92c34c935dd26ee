package txn

import (
	"context"
	"fmt"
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
	// edits has the catalog's new entries; nil removes.
	edits map[schema.Name]*catalog.Entry
	// defines names the tables that are made, changed or dropped on the shards.
	defines []schema.Name
	// retired lists the tables whose counters and statistics end with the commit.
	retired []*catalog.Table
	// emptied lists the databases that are dropped.
	emptied []string
	// movesRows says that the edits are those of a move.
	movesRows bool
	// shadows counts the hidden names that have been given out.
	shadows int
}

// DDL gives the means to define tables and views in this write.
func (w *Write) DDL() *DDL { return &w.ddl }

// Defines reports whether the write makes, changes or drops a table.
func (d *DDL) Defines(name schema.Name) bool { return slices.Contains(d.defines, name) }

// Vacant locks a name, and fails with the code schema.ErrTableExists if a table or a view has it, on any of its database's shards.
func (d *DDL) Vacant(ctx context.Context, name schema.Name) error {
	w := d.write
	if strings.HasPrefix(strings.ToLower(name.Base()), meta.ReservedPrefix) {
		return schema.ErrWrongTableName.Errorf("Incorrect table name '%s': names that start with %s are Kintsugi's own",
			name.Base(), meta.ReservedPrefix)
	}
	if err := d.lock(ctx, name); err != nil {
		return err
	}
	if err := w.store.checkDatabase(name.Database()); err != nil {
		return err
	}
	// The application may just have dropped a table of this name.
	if t := w.store.Catalog().Lookup(name); t != nil && t.Kind() == catalog.Adopted {
		if err := w.store.Refresh(ctx); err != nil {
			return err
		}
	}
	taken := schema.ErrTableExists.Errorf("Table '%s' already exists", name.Base())
	c := w.store.Catalog()
	switch t := c.Lookup(name); {
	case t != nil && schema.HasCode(t.Fault, schema.ErrShardDown):
		return t.Fault
	case t != nil, c.View(name) != nil:
		return taken
	}
	topology := w.store.Topology()
	w.enlistShards()
	if topology.DatabaseNamed(name.Database()).Schema != "" {
		return nil // Only a listing tells what a named schema has.
	}
	return inParallel(topology.Numbers(topology.SearchedShards(name.Database())), func(shard int) error {
		found, err := d.existsOn(ctx, shard, name.Base())
		if found {
			return taken
		}
		return err
	})
}

// existsOn asks a shard for a table that the catalog may not know yet. One that is down has none:
// if the new table is to lie there, making it fails.
func (d *DDL) existsOn(ctx context.Context, shard int, name string) (found bool, err error) {
	part := d.write.participants[shard]
	ask := func(conn *meta.Conn) (err error) {
		found, err = conn.TableExists(ctx, part.Dialect().StoredName(&schema.Table{Name: name}))
		return err
	}
	switch {
	case part.unreachable != nil:
	case part.conn() != nil:
		err = ask(part.conn())
	case d.write.store.Down(shard) == nil:
		err = part.WithSpareConn(ctx, ask)
		if schema.HasCode(err, schema.ErrShardDown) {
			return false, nil
		}
	}
	return found, err
}

// Create makes a table, whose AUTO_INCREMENT starts at firstID. The write may go on to fill it.
// The placement is the topology's for it, or names only shards of the warehouse.
func (d *DDL) Create(ctx context.Context, table *schema.Table, placement shardmap.Placement, firstID uint64) error {
	if err := d.Vacant(ctx, table.QualifiedName()); err != nil {
		return err
	}
	if store := d.write.store; store.permanent != nil {
		table.AtRouter = store.shardNames()[0]
		placement = shardmap.Placement{Spread: shardmap.Pinned, Shard: table.AtRouter}.Over(store.shardNames())
	}
	e := catalog.NewTable(table, d.write.store.withSharedBuckets(table, placement))
	e.FirstID = firstID
	t, err := d.register(e)
	if err != nil {
		return err
	}
	t.direct = t.Schema
	return d.createOnShards(ctx, t)
}

// register makes a new or changed table part of the next catalog, and a target of the write.
func (d *DDL) register(e *catalog.Entry) (*target, error) {
	w := d.write
	for _, dialect := range rewrite.Dialects {
		// Any other table may come to lie on any engine.
		if _, err := dialect.CreateTable(e.Table); err != nil && e.Mirrors == "" {
			return nil, err
		}
	}
	e.Redefine(e.Table)
	layout, err := e.Placement.Resolve(e.Table, w.store.shardNames())
	if err != nil {
		return nil, err
	}
	w.enlistShards()
	t := &target{Table: catalog.Table{Schema: e.Table, Layout: layout, Placement: e.Placement, Entry: e}}
	d.edits[e.Name()], w.targets[e.Name()] = e, t
	d.defines = append(d.defines, e.Name())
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
	d.defines = append(d.defines, t.Schema.QualifiedName())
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
	hidden.Physical = ""
	return &hidden
}

func (d *DDL) createShadow(ctx context.Context, t *target) error {
	t.direct = d.underHiddenName(t.Schema)
	return d.createOnShards(ctx, t)
}

// lock takes a name wherever its table lies, or may come to lie.
func (d *DDL) lock(ctx context.Context, name schema.Name) error {
	return d.write.locks.lockAtSites(ctx, []schema.Name{name}, true)
}

// lockTable locks a table for DDL.
func (d *DDL) lockTable(ctx context.Context, name schema.Name) (*catalog.Table, error) {
	t, err := d.lockEntry(ctx, name)
	if err != nil {
		return nil, err
	}
	return t, checkNotMoving(t.Entry)
}

// lockEntry locks a table, which may be moving, for work that leaves its definition and its rows as they are.
func (d *DDL) lockEntry(ctx context.Context, name schema.Name) (*catalog.Table, error) {
	if err := d.lock(ctx, name); err != nil {
		return nil, err
	}
	return d.write.find(name)
}

// lockOwnTable is lockTable for DDL that only a table of Kintsugi's can have.
func (d *DDL) lockOwnTable(ctx context.Context, name schema.Name) (*catalog.Table, error) {
	t, err := d.lockTable(ctx, name)
	if err == nil && t.Kind() == catalog.Adopted {
		return nil, errAdopted(name)
	}
	return t, err
}

func errAdopted(name schema.Name) error {
	return schema.ErrUnsupported.Errorf("table %s is adopted, so its definition is its application's; "+
		"alter it on the shards, and Kintsugi follows", name)
}

// Drop removes a table. An adopted one goes at once, shard by shard: what else depends on it there is not known.
func (d *DDL) Drop(ctx context.Context, name schema.Name) error {
	t, err := d.lockTable(ctx, name)
	if err != nil {
		return err
	}
	if err := d.checkNoViews(name, "drop"); err != nil {
		return err
	}
	if _, err := d.checkUnreferenced(ctx, t, schema.ErrDropReferenced, "drop"); err != nil {
		return err
	}
	if t.Kind() == catalog.Adopted {
		return d.onAdopted(ctx, t, func(dialect *rewrite.Dialect) ([]string, error) { return dialect.DropTable(t.Schema), nil })
	}
	d.edits[name], d.retired = nil, append(d.retired, t)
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
		return w.store.survey(ctx, w.store.shards()[shard], 0)
	})
}

// Truncate empties a table, and starts its AUTO_INCREMENT again.
func (d *DDL) Truncate(ctx context.Context, name schema.Name) error {
	t, err := d.lockTable(ctx, name)
	if err != nil {
		return err
	}
	dependents, err := d.checkUnreferenced(ctx, t, schema.ErrTruncateReferenced, "truncate")
	if err != nil {
		return err
	}
	if t.Kind() == catalog.Adopted {
		return d.truncateAdopted(t, dependents)
	}
	d.retired = append(d.retired, t)
	d.afterDecision(t.Layout.Shards, t.Schema, (*rewrite.Dialect).Truncate)
	emptied, err := d.register(catalog.NewTable(t.Schema, t.Placement))
	if err != nil {
		return err
	}
	emptied.touched.Emptied = true
	return nil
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

// placementAfter is where a table lies once it has been renamed or altered. It stays where it is, if its keys allow,
// unless its new name is listed with another placement. Any other difference from the topology is for a reshard to mend.
func (d *DDL) placementAfter(old *catalog.Table, table *schema.Table) (shardmap.Placement, error) {
	topology, before := d.write.store.Topology(), old.Placement
	stated, listed := topology.Listed(table.QualifiedName())
	stays := !listed || stated.Allows(before) || table.QualifiedName() == old.Schema.QualifiedName()
	if stays && before.CheckKeys(table) == nil {
		return before, nil
	}
	p, err := topology.PlacementFor(table)
	return d.write.store.withSharedBuckets(table, p), err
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
	e.Storage, e.FirstID = catalog.NewID(), max(e.FirstID, last+1)
	t, err := d.register(e)
	if err == nil {
		t.copied = true
		err = d.createShadow(ctx, t)
	}
	if err == nil {
		err = d.write.scan(ctx, old, insert)
	}
	d.retired = append(d.retired, old)
	d.dropAfterDecision(old)
	return t, err
}

// SetView defines a view. The caller has locked the name.
func (d *DDL) SetView(name schema.Name, view *schema.View) {
	e := &catalog.Entry{ID: catalog.NewID(), Kind: catalog.View, View: view}
	if replaced := d.write.store.viewEntry(name); replaced != nil {
		e.ID = replaced.ID
	}
	d.edits[name] = e
}

// viewEntry is nil where no view has the name.
func (s *Store) viewEntry(name schema.Name) *catalog.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.definitions.Entries[name]; e != nil && e.Kind == catalog.View {
		return e
	}
	return nil
}
