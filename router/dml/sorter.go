package dml

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/txn"
)

// sorter sets rows aside in a table of the router's engine, which spills to disk. It must be closed.
type sorter struct {
	store *txn.Store
	// types has those of a row, of its key, and of its number.
	types []schema.Type
	row   []schema.Value
	count int64
	keyed bool
	// space and rows are nil until the first row.
	space backends.Workspace
	rows  *ingest.Batcher
}

const sorterTable = "unsorted"

func (j *job) newSorter(types []schema.Type) *sorter {
	return &sorter{store: j.Store, types: slices.Concat(types, []schema.Type{{Base: schema.LongBlob}, {Base: schema.BigInt}})}
}

func (s *sorter) add(ctx context.Context, key string, row []schema.Value) (err error) {
	if s.space == nil {
		s.space, err = s.store.Workspace(ctx)
		if err != nil {
			return err
		}
		s.rows = ingest.NewBatcher(s.types, func(rows arrow.RecordBatch) error {
			rows.Retain()
			_, err := s.space.Spool(ctx, sorterTable, s.types, backends.BatchesOf(rows))
			return err
		})
	}
	s.count++
	s.keyed = s.keyed || key != ""
	s.row = append(append(s.row[:0], row...), schema.BytesValue(key), schema.IntValue(s.count))
	return s.rows.Add(s.row)
}

// each visits the rows key by key, and those of one key in the order in which they came. First says that a row opens a key.
// Rows that all have the empty key come in any order.
func (s *sorter) each(ctx context.Context, visit func(row []schema.Value, first bool) error) error {
	if s.count == 0 {
		return nil
	}
	if err := s.rows.Flush(); err != nil {
		return err
	}
	width := len(s.types) - 2
	columns := algebra.Map(s.types, func(t schema.Type) *algebra.Column { return &algebra.Column{T: t} })
	var query algebra.Rel = &algebra.Receive{From: &algebra.Stage{Exchange: algebra.Exchange{Name: sorterTable}}, Cols: columns}
	if s.keyed {
		keys := []algebra.SortKey{{Expr: columns[width]}, {Expr: columns[width+1]}}
		query = &algebra.Sort{Input: query, Keys: keys, Limit: algebra.NoLimit}
	}
	printed, err := rewrite.AtRouter(query)
	if err != nil {
		return err
	}
	rows, err := s.space.Query(ctx, printed.SQL, s.types)
	if err != nil {
		return err
	}
	last := ""
	return eachRow(rows, s.types, func(row []schema.Value) error {
		key := row[width].Text()
		first := key != last || key == ""
		if first {
			last = strings.Clone(key)
		}
		return visit(row[:width], first)
	})
}

func (s *sorter) close() {
	if s.space != nil {
		s.space.Release()
	}
}
