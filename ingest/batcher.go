package ingest

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/txn"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 8192
	batchBytes = 1 << 20
)

// Batcher gathers rows into batches.
type Batcher struct {
	builder *backends.Builder
	bytes   int
	send    func(arrow.RecordBatch) error
}

// NewBatcher hands each batch to a function, which must retain one that it keeps.
func NewBatcher(types []schema.Type, send func(arrow.RecordBatch) error) *Batcher {
	return &Batcher{builder: backends.NewBuilder(types), send: send}
}

// NewInserter is a Batcher that adds whole rows of a table to a write.
func NewInserter(ctx context.Context, w *txn.Write, table *schema.Table) *Batcher {
	return NewBatcher(table.Types(), func(rows arrow.RecordBatch) error { return w.Insert(ctx, table, rows) })
}

// Add copies a row.
func (b *Batcher) Add(row []schema.Value) error {
	b.builder.AppendRow(row)
	for i := range row {
		b.bytes += len(row[i].Text())
	}
	if b.bytes < batchBytes && b.builder.Rows() < batchRows {
		return nil
	}
	return b.Flush()
}

// Flush sends the rows that are left.
func (b *Batcher) Flush() error {
	b.bytes = 0
	if b.builder.Rows() == 0 {
		return nil
	}
	batch := b.builder.Flush()
	defer batch.Release()
	return b.send(batch)
}

// EachRow visits the rows of a batch. The visitor copies a row that it keeps.
func EachRow(batch arrow.RecordBatch, types []schema.Type, visit func([]schema.Value) error) error {
	var row []schema.Value
	for i := range int(batch.NumRows()) {
		row = backends.Row(row, batch, i, types)
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}
