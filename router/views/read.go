package views

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/merge"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// reader runs a plan over the sources, as they are before a write or after it.
type reader func(context.Context, *algebra.Plan) (backends.Batches, error)

// committed needs no guard against DDL or half a commit: both would hold the view's lock.
func (m *maintenance) committed(ctx context.Context, stages *algebra.Plan) (backends.Batches, error) {
	return merge.Run(ctx, m.cluster, stages, merge.Settings{})
}

func (m *maintenance) written(ctx context.Context, stages *algebra.Plan) (rows backends.Batches, err error) {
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
	rows, err := m.query(ctx, read, m.overShadows(rel), columns)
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
func (m *maintenance) query(ctx context.Context, read reader, rel algebra.Rel, columns []*algebra.Column) (backends.Batches, error) {
	options := plan.Options{Dialects: m.cluster.Dialects(), Warehouse: m.warehouse, RouterBytes: float64(m.cluster.Budget.Engine() / 2)}
	for {
		stages, err := plan.Build(ctx, rel, columns, options)
		if err != nil {
			return nil, err
		}
		rows, err := read(ctx, stages)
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

// overShadows reads a table that is being loaded from where its rows lie until the commit.
func (m *maintenance) overShadows(r algebra.Rel) algebra.Rel {
	scan, ok := r.(*algebra.Scan)
	if !ok {
		return algebra.MapInputs(r, m.overShadows)
	}
	shadow := m.touched[scan.Table.QualifiedName()].Shadow
	if shadow == nil {
		return scan
	}
	// Any statistics are those of the empty table.
	table, redirected := *shadow, *scan
	table.Stats, table.Rows = nil, 0
	redirected.Table = &table
	return &redirected
}
