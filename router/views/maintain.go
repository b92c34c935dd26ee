package views

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Maintainer keeps views current, within the writes that change their sources.
//
// It groups the joined rows that involve a touched row twice: as they are committed, and as the write has them.
// The stored groups lose the first and gain the second. A row that is taken for touched and has not changed is in both.
type Maintainer struct {
	Store   *txn.Store
	Cluster *backends.Cluster
	// Database names the default one.
	Database string
	// MirrorFor names the table of the mirror that has some columns of a base table, or will have them.
	MirrorFor func(base *schema.Table, ordinals []int) (schema.Name, error)
}

// maintenance is the work on one view in one write.
type maintenance struct {
	*View
	cluster   *backends.Cluster
	warehouse []int
	write     *txn.Write
	touched   map[schema.Name]txn.Touched
}

// mostChangedGroups bounds the groups that are held in memory. Past it the view is computed anew, as a stream.
const mostChangedGroups = 200_000

var errTooManyGroups = errors.New("too many groups have changed")

// Maintain is a txn.Maintainer.
func (m Maintainer) Maintain(ctx context.Context, w *txn.Write, viewTable *catalog.Table, touched map[schema.Name]txn.Touched) error {
	current := m.Store.Catalog()
	v, err := Open(ctx, current, m.Database, viewTable)
	if err != nil {
		return err
	}
	if err := m.redirectToMirrors(v, current); err != nil {
		return err
	}
	job := &maintenance{View: v, cluster: m.Cluster, warehouse: m.Store.Warehouse(), write: w, touched: touched}
	return job.run(backends.Borrowing(ctx))
}

func (m *maintenance) run(ctx context.Context) error {
	sources := slices.Collect(maps.Values(m.touched))
	switch {
	case len(sources) == 0:
		return m.fill(ctx, m.committed)
	case slices.ContainsFunc(sources, func(t txn.Touched) bool { return t.Emptied }):
		return m.write.Clear(m.Table)
	case !slices.ContainsFunc(sources, func(t txn.Touched) bool { return t.All || t.Shadow != nil }):
		if err := m.applyDelta(ctx); !errors.Is(err, errTooManyGroups) {
			return err
		}
	}
	if err := m.write.Clear(m.Table); err != nil {
		return err
	}
	return m.fill(ctx, m.written)
}

func (m *maintenance) fill(ctx context.Context, read reader) error {
	rows := ingest.NewInserter(ctx, m.write, m.Table)
	if err := m.eachGroup(ctx, read, nil, func(g group) error { return rows.Add(g) }); err != nil {
		return err
	}
	return rows.Flush()
}

// groups goes by id.
type groups map[schema.Value]group

// applyDelta changes nothing if it gives errTooManyGroups.
func (m *maintenance) applyDelta(ctx context.Context) error {
	lost, gained := groups{}, groups{}
	for _, conds := range m.touchedParts() {
		if err := m.collect(ctx, m.committed, conds, lost); err != nil {
			return err
		}
		if err := m.collect(ctx, m.written, conds, gained); err != nil {
			return err
		}
	}
	changed := maps.Clone(lost)
	maps.Copy(changed, gained)
	maps.DeleteFunc(changed, func(id schema.Value, _ group) bool { return slices.Equal(lost[id], gained[id]) })
	stored, err := m.find(ctx, changed)
	if err != nil {
		return err
	}
	next, unknown := groups{}, groups{}
	for id, keyed := range changed {
		g, known, err := m.replaced(stored[id], lost[id], gained[id])
		if err != nil {
			return err
		}
		next[id] = g
		if !known {
			unknown[id] = keyed
		}
	}
	if err := m.recompute(ctx, unknown, next); err != nil {
		return err
	}
	return m.store(ctx, stored, next)
}

// touchedParts gives conditions for disjoint parts of the join: the rows whose first touched table is this one, or that one.
func (m *maintenance) touchedParts() (parts [][]algebra.Expr) {
	var untouched []algebra.Expr
	for _, scan := range m.scans {
		slack := uint64(1)
		if isEmbedded(m.cluster, scan) {
			slack = embeddedSlack
		}
		for _, region := range m.touched[scan.Table.QualifiedName()].Regions {
			var conds []algebra.Expr
			for i, column := range scan.ColumnsAt(region.Columns...) {
				conds = append(conds, within(column, region.Extents[i], slack))
			}
			parts = append(parts, slices.Concat(untouched, conds))
			untouched = append(untouched, functions.Not(functions.Must("is true", functions.And(conds...))))
		}
	}
	return parts
}

// embeddedSlack lets DuckDB read further rows, as it takes far longer over a listed value than over a row.
const embeddedSlack = 8

func isEmbedded(cluster *backends.Cluster, scan *algebra.Scan) bool {
	return algebra.All(scan.Layout.Shards, func(shard int) bool { return cluster.Shards()[shard].Dialect().Embedded })
}

// within is a condition that holds for all values of an extent. It is a range if that has at most slack times as many integers.
func within(e algebra.Expr, extent *txn.Extent, slack uint64) algebra.Expr {
	var conds []algebra.Expr
	least, greatest := extent.Least, extent.Greatest
	count := uint64(len(extent.Values))
	isDense := least.Kind() == schema.KindInt && count > 2 && uint64(greatest.Int()-least.Int()) < slack*count
	switch {
	case greatest.IsNull():
	case least.IsNull():
		conds = append(conds, functions.Must("<=", e, algebra.NewConst(greatest, extent.Type)))
	case extent.Values == nil || isDense:
		from := functions.Must(">=", e, algebra.NewConst(least, extent.Type))
		conds = append(conds, functions.And(from, functions.Must("<=", e, algebra.NewConst(greatest, extent.Type))))
	default:
		conds = append(conds, functions.Among(e, extent.Values, extent.Type))
	}
	if extent.HasNull {
		conds = append(conds, functions.Must("is null", e))
	}
	return functions.Or(conds...)
}

// collect adds the groups of some rows to others.
func (m *maintenance) collect(ctx context.Context, read reader, conds []algebra.Expr, into groups) error {
	return m.eachGroup(ctx, read, conds, func(g group) (err error) {
		if len(into) >= mostChangedGroups {
			return errTooManyGroups
		}
		into[g[idColumn]], err = m.united(into[g[idColumn]], algebra.Map(g, schema.Value.Clone))
		return err
	})
}

// recompute takes some groups from all of their rows.
func (m *maintenance) recompute(ctx context.Context, wanted, into groups) error {
	if len(wanted) == 0 {
		return nil
	}
	var conds []algebra.Expr
	for i, key := range m.keys {
		extent := txn.NewExtent(key.Type())
		if extent == nil {
			continue
		}
		for _, g := range wanted {
			extent.Add(g[firstKey+i])
		}
		conds = append(conds, within(key, extent, 1))
	}
	return m.eachGroup(ctx, m.written, conds, func(g group) error {
		if wanted[g[idColumn]] != nil {
			into[g[idColumn]] = algebra.Map(g, schema.Value.Clone)
		}
		return nil
	})
}

// find reads the stored groups that have the ids of others.
func (m *maintenance) find(ctx context.Context, wanted groups) (groups, error) {
	stored := groups{}
	ids := ingest.NewBatcher(m.Table.Types(), func(batch arrow.RecordBatch) error {
		rows, err := m.write.Find(ctx, m.Table, []int{idColumn}, batch)
		for _, row := range rows {
			stored[row[idColumn]] = row
		}
		return err
	})
	for _, g := range wanted {
		if err := ids.Add(g); err != nil {
			return nil, err
		}
	}
	return stored, ids.Flush()
}

func (m *maintenance) store(ctx context.Context, stored, next groups) error {
	deletes := ingest.NewBatcher(m.Table.Types(), func(batch arrow.RecordBatch) error { return m.write.Delete(ctx, m.Table, batch) })
	if err := addAll(deletes, stored); err != nil {
		return err
	}
	return addAll(ingest.NewInserter(ctx, m.write, m.Table), next)
}

// addAll goes in order of id, which an engine's index takes best.
func addAll(batcher *ingest.Batcher, all groups) error {
	ids := slices.SortedFunc(maps.Keys(all), func(a, b schema.Value) int { return schema.Compare(a, b, 0) })
	for _, id := range ids {
		if all[id] == nil {
			continue
		}
		if err := batcher.Add(all[id]); err != nil {
			return err
		}
	}
	return batcher.Flush()
}
