package client

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"kintsugi/backends"
	"kintsugi/schema"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 64 << 10
	batchBytes = 16 << 20
)

// storedType is the type in which a column goes into a file. TIME is text: it may be negative or past 24 hours, which Arrow's may not.
func storedType(t *sql.ColumnType) schema.Type {
	const micros = 6
	digits, scale, _ := t.DecimalSize()
	switch base := baseOf(t); (schema.Type{Base: base}).Kind() {
	case schema.KindInt:
		return schema.Type{Base: schema.BigInt, Unsigned: t.DatabaseTypeName() == "UNSIGNED BIGINT"}
	case schema.KindUint:
		return schema.Type{Base: schema.Bit, Length: 64}
	case schema.KindDecimal:
		return schema.DecimalType(int(min(max(digits, scale, 1), schema.MaxDigits)), int(scale))
	case schema.KindFloat:
		return schema.Type{Base: schema.Double}
	case schema.KindBytes:
		return schema.Type{Base: schema.LongBlob}
	case schema.KindDate:
		return schema.Type{Base: schema.Date}
	case schema.KindDateTime:
		return schema.Type{Base: schema.DateTime, Scale: micros}
	}
	return schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}
}

// withBatches runs statements, of which one must return rows, and hands those over as Arrow batches.
func withBatches(ctx context.Context, db *sql.DB, statements string, use func(*batcher) error) error {
	used := false
	err := eachResult(ctx, db, statements, func(rows *sql.Rows, described []*sql.ColumnType) error {
		if used {
			return errors.New("a Parquet or Arrow file holds one result; give one statement that returns rows")
		}
		used = true
		return use(newBatcher(rows, described))
	})
	if err == nil && !used {
		return errors.New("the statements have run, and returned no rows to write")
	}
	return err
}

// batcher reads a result as Arrow batches.
type batcher struct {
	rows   *sql.Rows
	types  []schema.Type
	layout *arrow.Schema
	// drained keeps the rows from being read past their end, where the next result may have begun.
	drained bool
}

func newBatcher(rows *sql.Rows, described []*sql.ColumnType) *batcher {
	types, fields := make([]schema.Type, len(described)), make([]arrow.Field, len(described))
	for i, name := range distinctNames(columnsOf(described)) {
		types[i] = storedType(described[i])
		fields[i] = arrow.Field{Name: name, Type: backends.ArrowType(types[i]), Nullable: true}
	}
	return &batcher{rows: rows, types: types, layout: arrow.NewSchema(fields, nil)}
}

func (b *batcher) Schema() *arrow.Schema { return b.layout }

var errFull = errors.New("the batch is full")

func (b *batcher) Read() (arrow.RecordBatch, error) {
	if b.drained {
		return nil, io.EOF
	}
	builder, size := backends.NewBuilder(b.types), 0
	err := eachRow(b.rows, len(b.types), func(values []any) (err error) {
		for i, value := range values {
			var v schema.Value
			if value != nil {
				if v, err = schema.Assign(schema.BytesValue(spell(value, text)), schema.Type{}, b.types[i]); err != nil {
					return fmt.Errorf("column %s: %w", b.layout.Field(i).Name, err)
				}
			}
			builder.Append(i, v)
			size += 8 + len(v.Text())
		}
		if size >= batchBytes || builder.Rows() >= batchRows {
			return errFull
		}
		return nil
	})
	if b.drained = err == nil; err != nil && !errors.Is(err, errFull) {
		return nil, err
	}
	if builder.Rows() == 0 {
		return nil, io.EOF
	}
	batch := builder.Flush()
	return array.NewRecordBatch(b.layout, batch.Columns(), batch.NumRows()), nil
}

// writeArrow writes Arrow's file format. Its footer is left off rows that broke off, so that they cannot pass for whole.
func writeArrow(out io.Writer, batches *batcher) error {
	file, err := ipc.NewFileWriter(out, ipc.WithSchema(batches.Schema()))
	if err != nil {
		return err
	}
	if _, err := arrio.Copy(file, batches); err != nil {
		return err
	}
	return file.Close()
}
