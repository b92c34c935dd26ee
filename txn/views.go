package txn

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// A materialized view changes in the commit that changes its sources. Every such commit first takes the view's table alone,
// on the shards of all sources, and keeps it until each shard has committed. So whoever holds that lock sees the sources stand
// still: ordinary connections show them as the view has them, and the write's own as they will be.
//
// The lock comes after all row locks and permits, so its holder waits for no other writer.
//
// A view over adopted tables has their mirrors in the sources' place; see catalog.Inputs. It must not hold those up,
// so where it cannot be kept current it is detached, and the commit is tried again without it.

// Maintainer adds to a write the changes that keep a view's table current. It is told what the write has touched of each input
// that it changes, and of none for a new view.
type Maintainer func(ctx context.Context, w *Write, viewTable *catalog.Table, touched map[schema.Name]Touched) error

// MaintainViewsBy is called before the first write.
func (s *Store) MaintainViewsBy(maintain Maintainer) { s.maintain = maintain }

// FeedsViews reports whether a materialized view reads a table. A statement that the shards run by themselves does not tell
// which rows it changed, so such a view would be computed anew.
func (w *Write) FeedsViews(table *schema.Table) bool {
	return len(w.store.Catalog().ViewTablesFedBy(table.QualifiedName())) > 0
}

// changesRows reports whether the table's rows may differ after the commit.
func (t *target) changesRows() bool {
	return t.touched.Emptied || t.outOfStep || t.firstChange > 0 && !t.copied
}

// affectedViews gives the tables of the views that the write makes, or whose sources it changes or redefines.
func (w *Write) affectedViews() map[schema.Name]*catalog.Table {
	var affected map[schema.Name]*catalog.Table
	add := func(viewTable *catalog.Table) {
		if affected == nil {
			affected = map[schema.Name]*catalog.Table{}
		}
		affected[viewTable.Schema.QualifiedName()] = viewTable
	}
	current := w.store.Catalog()
	for name, t := range w.targets {
		if t.isNewView() {
			add(&t.Table)
		}
		for _, viewTable := range current.ViewTablesFedBy(name) {
			if !w.ddl.drops(viewTable) && (t.changesRows() || slices.Contains(w.ddl.defines, name)) {
				add(viewTable)
			}
		}
	}
	return affected
}

func (t *target) isNewView() bool { return t.Materializes() != nil && t.direct != nil && !t.copied }

func (c *committer) maintainViews(ctx context.Context) error {
	w := c.write
	if len(w.affectedViews()) == 0 {
		return nil
	}
	if w.store.maintain == nil {
		return schema.ErrUnsupported.Errorf("only a router can write to the tables of a materialized view")
	}
	if err := w.flushForViews(ctx); err != nil {
		return err
	}
	var err error
	if c.views, err = w.lockViews(ctx); err != nil {
		return err
	}
	w.noteTouched()
	for _, name := range slices.Sorted(maps.Keys(c.views)) {
		if err := w.maintainView(ctx, c.views[name]); err != nil {
			return c.failView(ctx, c.views[name], err)
		}
	}
	if err := w.ready(); err != nil {
		return err
	}
	if len(w.ddl.defines) > 0 {
		// DDL is still to run on these connections, and on MySQL it would commit what is open.
		for _, part := range w.participants {
			part.abandonTransaction()
		}
	}
	return nil
}

// failView gives the error of a commit that could not keep a view current. It notes a view that is to be detached.
func (c *committer) failView(ctx context.Context, viewTable *catalog.Table, cause error) error {
	m, name := viewTable.Materializes(), viewTable.Schema.QualifiedName()
	if !m.FollowsMirrors() || c.write.ddl.edits[name] != nil || ctx.Err() != nil {
		return cause
	}
	slog.Warn("a materialized view no longer follows its mirrors", "view", m.View, "cause", cause)
	c.failedView = name
	return ErrChanged.Errorf("Table definition has changed, please retry transaction: the materialized view %s could not be kept "+
		"current, and will be computed anew", m.View)
}

// detachView has a commit of its own. So the catalog shows the view as detached before any commit leaves it out.
func (s *Store) detachView(ctx context.Context, table schema.Name) error {
	w := s.Begin()
	defer w.Close()
	if err := w.Lock(ctx, table); err != nil {
		return err
	}
	e := s.Catalog().Entry(table)
	if e.Materializes == nil {
		return nil // It has been dropped meanwhile.
	}
	e.Materializes = new(*e.Materializes)
	e.Materializes.Failed = true
	w.ddl.edits[table] = &e
	return w.Commit(ctx)
}

// flushForViews has the shards make all changes so far, and takes the permits.
func (w *Write) flushForViews(ctx context.Context) error {
	w.marked = true
	hasDirect := slices.ContainsFunc(w.participants, func(part *participant) bool {
		return slices.ContainsFunc(part.held, func(c *change) bool { return c.target.direct != nil })
	})
	if hasDirect {
		if err := w.spill(ctx); err != nil {
			return err
		}
	}
	return w.Flush(ctx)
}

// lockViews takes the affected views' tables alone. The catalog that comes with the locks may have other views.
func (w *Write) lockViews(ctx context.Context) (map[schema.Name]*catalog.Table, error) {
	w.impatient = false
	for {
		views := w.affectedViews()
		names := slices.Sorted(maps.Keys(views))
		guarded := slices.Clone(names)
		for _, viewTable := range views {
			guarded = append(guarded, w.store.Catalog().Inputs(viewTable.Materializes())...)
		}
		if err := w.locks.lockAlone(ctx, names, w.locks.lockSites(guarded, false)); err != nil {
			return nil, err
		}
		views = w.affectedViews()
		if slices.Equal(names, slices.Sorted(maps.Keys(views))) {
			return views, nil
		}
	}
}

func (w *Write) maintainView(ctx context.Context, viewTable *catalog.Table) error {
	if viewTable.Fault != nil {
		return viewTable.Fault
	}
	touched := map[schema.Name]Touched{}
	inputs := w.store.Catalog().Inputs(viewTable.Materializes())
	if inputs == nil {
		return nil
	}
	for _, input := range inputs {
		if t := w.targets[input]; t != nil && t.changesRows() {
			t.touched.Shadow = t.direct
			touched[input] = t.touched
		}
	}
	name := viewTable.Schema.QualifiedName()
	if w.targets[name] == nil {
		if len(touched) == 0 {
			return nil
		}
		w.targets[name] = &target{Table: *viewTable}
	}
	return w.store.maintain(ctx, w, viewTable, touched)
}

// checkViews fails if the permits have brought word of a view that the write has not maintained.
func (c *committer) checkViews() error {
	for name, viewTable := range c.write.affectedViews() {
		if c.views[name] == nil {
			return ErrChanged.Errorf("Table definition has changed, please retry transaction: the materialized view %s is new",
				viewTable.Materializes().View)
		}
	}
	return nil
}

// recomputeViews computes anew the views over some tables, whose shards an admin has accepted as they are.
func (s *Store) recomputeViews(ctx context.Context, names ...schema.Name) error {
	w := s.Begin()
	defer w.Close()
	for _, name := range names {
		if current := s.Catalog(); len(current.ViewTablesFedBy(name)) > 0 {
			w.targets[name] = &target{Table: *current.Lookup(name), touched: Touched{All: true}, outOfStep: true}
		}
	}
	return w.Commit(ctx)
}

// lockInputs keeps others from writing to the inputs of a view that is being made or dropped.
// The commit reaches all of their shards, so that any router learns of it before it next writes there.
func (d *DDL) lockInputs(ctx context.Context, m *catalog.Materialization) error {
	w := d.write
	if err := w.Lock(ctx, w.store.Catalog().Inputs(m)...); err != nil {
		return err
	}
	// A mirror may have been dropped while its lock was awaited.
	for _, input := range w.store.Catalog().Inputs(m) {
		t, err := w.store.lookup(input)
		if err != nil {
			return err
		}
		for _, shard := range t.Layout.Shards {
			w.participants[shard].joined = true
		}
	}
	return nil
}

// Materialize makes the table for a view's groups, which the commit fills. The caller has bound the view under its inputs' locks.
func (d *DDL) Materialize(ctx context.Context, m *catalog.Materialization, table *schema.Table) error {
	if err := d.lockInputs(ctx, m); err != nil {
		return err
	}
	e := catalog.NewTable(table, shardmap.Placement{Spread: shardmap.Pinned, Shard: d.write.store.shardNames()[0]})
	e.Materializes = m
	table.Database, table.Name = m.View.Database(), catalog.ReservedPrefix+"view_"+e.ID
	if err := d.lock(ctx, e.Name()); err != nil {
		return err
	}
	t, err := d.register(e)
	if err != nil {
		return err
	}
	t.direct = t.Schema
	return d.createOnShards(ctx, t)
}

// DropView drops a view whose name the caller has locked, with its table if it is materialized.
func (d *DDL) DropView(ctx context.Context, name schema.Name) error {
	d.edits[name] = nil
	return d.Dematerialize(ctx, name)
}

// Dematerialize drops the table, if there is one, of a view whose name the caller has locked.
func (d *DDL) Dematerialize(ctx context.Context, name schema.Name) error {
	viewTable := d.write.store.Catalog().ViewTable(name)
	if viewTable == nil {
		return nil
	}
	if err := d.lockInputs(ctx, viewTable.Materializes()); err != nil {
		return err
	}
	if err := d.lock(ctx, viewTable.Entry.Name()); err != nil {
		return err
	}
	d.edits[viewTable.Entry.Name()], d.retired = nil, append(d.retired, viewTable)
	d.dropAfterDecision(viewTable)
	return nil
}

func (d *DDL) drops(t *catalog.Table) bool {
	e, edited := d.edits[t.Entry.Name()]
	return edited && e == nil
}

// renameMaterialized has the table of a view, if it has one, follow the view's new name.
func (d *DDL) renameMaterialized(ctx context.Context, name, newName schema.Name) error {
	viewTable := d.write.store.Catalog().ViewTable(name)
	if viewTable == nil {
		return nil
	}
	if err := d.lock(ctx, viewTable.Entry.Name()); err != nil {
		return err
	}
	e := *d.write.store.Catalog().ViewTable(name).Entry
	m := *e.Materializes
	m.View, e.Materializes = newName, &m
	d.edits[e.Name()] = &e
	return nil
}

// checkNoViews refuses to take a locked table from under a materialized view.
func (d *DDL) checkNoViews(name schema.Name, action string) error {
	for _, viewTable := range d.write.store.Catalog().ViewTablesOver(name) {
		if !d.drops(viewTable) {
			return schema.ErrDropReferenced.Errorf("Cannot %s table '%s', which the materialized view '%s' reads; drop that view first",
				action, name, viewTable.Materializes().View)
		}
	}
	return nil
}
