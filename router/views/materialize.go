package views

import (
	"context"
	"slices"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Materialize adds to a write the table of a view whose name it has locked. The commit fills that, unless one of the view's
// mirrors has yet to be made.
func (m Maintainer) Materialize(ctx context.Context, w *txn.Write, definition catalog.Materialization) error {
	// A table may be altered, or its mirror replaced, while its lock is awaited.
	for locked := []schema.Name(nil); ; {
		current := m.Store.Catalog()
		v, err := m.resolve(ctx, current, &definition)
		if err != nil {
			return err
		}
		inputs := current.Inputs(&definition)
		if slices.Equal(inputs, locked) {
			return w.DDL().Materialize(ctx, &definition, v.NewTable())
		}
		// Mirrors come last, so that they do not stand still while a client's transaction is awaited.
		mirrors, tables := algebra.Split(inputs, catalog.IsMirror)
		if err := w.Lock(ctx, tables...); err != nil {
			return err
		}
		if err := w.Lock(ctx, mirrors...); err != nil {
			return err
		}
		locked = inputs
	}
}

// Try binds a view, and fails if it could not be made now.
func (m Maintainer) Try(ctx context.Context, definition catalog.Materialization) (*View, error) {
	return m.resolve(ctx, m.Store.Catalog(), &definition)
}

// resolve binds a view, and sets the Sources and Mirrors of its definition.
func (m Maintainer) resolve(ctx context.Context, current *catalog.Catalog, definition *catalog.Materialization) (*View, error) {
	v, err := Define(ctx, Sources{Catalog: current}, m.Database, definition)
	if err != nil {
		return nil, err
	}
	definition.Sources, definition.Mirrors, definition.Failed = v.Sources(), nil, false
	if !slices.ContainsFunc(v.SourceTables(), func(table *schema.Table) bool { return table.Adopted }) {
		return v, nil
	}
	definition.Mirrors = map[schema.Name]catalog.FollowedMirror{}
	for _, scan := range v.scans {
		// A mirror's commit must not depend on a server, so it reads only the router's engine.
		if isEmbedded(m.Cluster, scan) && !scan.Table.Adopted {
			continue
		}
		name := scan.Table.QualifiedName()
		mirror, err := m.MirrorFor(scan.Table, v.Reads(name))
		if err != nil {
			return nil, schema.ErrUnsupported.Errorf("a materialized view over an adopted table follows the mirrors of its tables, "+
				"and cannot follow that of %s: %v", name, err)
		}
		definition.Mirrors[name] = catalog.FollowedMirror{Table: mirror, ID: current.ID(mirror)}
	}
	return v, nil
}
