package views

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/merge"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// reader gives the rows of a query over the sources, as they are before a write or after it.
type reader func(context.Context, algebra.Rel, []*algebra.Column) (backends.Batches, error)

func (m *maintenance) committed(ctx context.Context, rel algebra.Rel, columns []*algebra.Column) (backends.Batches, error) {
	return m.query(ctx, m.runAlone, rel, columns)
}

func (m *maintenance) written(ctx context.Context, rel algebra.Rel, columns []*algebra.Column) (backends.Batches, error) {
	return m.query(ctx, m.runInWrite, m.asWritten(rel), columns)
}

type runner func(context.Context, *algebra.Plan) (backends.Batches, error)

// runAlone needs no guard against DDL or half a commit: both would hold the view's lock.
func (m *maintenance) runAlone(ctx context.Context, stages *algebra.Plan) (backends.Batches, error) {
	return merge.Run(ctx, m.cluster, stages, merge.Settings{})
}

func (m *maintenance) runInWrite(ctx context.Context, stages *algebra.Plan) (rows backends.Batches, err error) {
	var shards []int
	for _, stage := range stages.Stages {
		shards = append(shards, stage.Shards...)
	}
	slices.Sort(shards)
	err = m.write.Lend(ctx, slices.Compact(shards), stages.Tables(), func(conns map[int]backends.Conn) error {
		rows, err = merge.RunOn(ctx, m.cluster, conns, stages, merge.Settings{})
		return err
	})
	return rows, err
}

// eachGroup visits the groups of the rows that pass some conditions. The visitor copies one that it keeps.
func (m *maintenance) eachGroup(ctx context.Context, read reader, conds []algebra.Expr, visit func(group) error) error {
	rel, columns := m.grouping(conds...)
	rows, err := read(ctx, rel, columns)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, g := algebra.TypesOf(columns), make(group, firstKey+len(columns))
	return backends.Each(rows, func(batch arrow.RecordBatch) error {
		return ingest.EachRow(batch, types, func(row []schema.Value) error {
			copy(g[firstKey:], row)
			if m.rowsIn(g) == 0 {
				return nil // A grouping without keys gives a row even for none.
			}
			g[idColumn] = groupID(row[:len(m.keys)])
			return visit(g)
		})
	})
}

// query plans again, more cautiously, where a shard or the router's memory cannot take the first plan.
func (m *maintenance) query(ctx context.Context, run runner, rel algebra.Rel, columns []*algebra.Column) (backends.Batches, error) {
	options := plan.Options{Dialects: m.cluster.Dialects(), Warehouse: m.warehouse, RouterBytes: float64(m.cluster.Budget.Engine() / 2)}
	// A write's own rows are in no full-text index of MySQL yet.
	options.TextIndexMisleads = func(*algebra.Scan) bool { return true }
	for {
		stages, err := plan.Build(ctx, rel, columns, options)
		if err != nil {
			return nil, err
		}
		rows, err := run(ctx, stages)
		switch {
		case errors.Is(err, merge.ErrCannotSend) && !options.KeepAtRouter:
			options.KeepAtRouter = true
		case schema.HasCode(err, schema.ErrOutOfMemory) && stages.MaySlice:
			options.InSlices = true
		default:
			return rows, err
		}
	}
}

// asWritten reads a table that is being loaded from where its rows lie until the commit, and leaves out the rows that expire with it.
func (m *maintenance) asWritten(r algebra.Rel) algebra.Rel {
	scan, ok := r.(*algebra.Scan)
	if !ok {
		return algebra.MapInputs(r, m.asWritten)
	}
	touched := m.touched[scan.Table.QualifiedName()]
	if touched.Expired != nil {
		date := scan.TimeColumn()
		kept := props.WithinDays(date, schema.DaySpan{From: touched.Expired.Until, Until: schema.EndOfDays})
		return algebra.Where(scan, functions.Or(kept, functions.Must("is null", date)))
	}
	shadow := touched.Shadow
	if shadow == nil {
		return scan
	}
	// Any statistics are those of the empty table.
	table, redirected := *shadow, *scan
	table.Stats, table.Rows = nil, 0
	redirected.Table = &table
	return &redirected
}
