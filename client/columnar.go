package client

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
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
func withBatches(ctx context.Context, db *sql.DB, statements string, use func(array.RecordReader) error) error {
	used := false
	err := eachResult(ctx, db, statements, func(rows *sql.Rows, described []*sql.ColumnType) error {
		if used {
			return errors.New("a Parquet or Arrow file holds one result; give one statement that returns rows")
		}
		used = true
		batches := batchesOf(rows, described)
		defer batches.Release()
		if err := use(batches); err != nil {
			return err
		}
		return batches.Err()
	})
	if err == nil && !used {
		return errors.New("the statements have run, and returned no rows to write")
	}
	return err
}

func batchesOf(rows *sql.Rows, described []*sql.ColumnType) array.RecordReader {
	types, fields := make([]schema.Type, len(described)), make([]arrow.Field, len(described))
	for i, name := range distinctNames(columnsOf(described)) {
		types[i] = storedType(described[i])
		fields[i] = arrow.Field{Name: name, Type: backends.ArrowType(types[i]), Nullable: true}
	}
	layout, builder := arrow.NewSchema(fields, nil), backends.NewBuilder(types)
	return array.ReaderFromIter(layout, func(yield func(arrow.RecordBatch, error) bool) {
		flush := func() bool {
			batch := builder.Flush()
			return yield(array.NewRecordBatch(layout, batch.Columns(), batch.NumRows()), nil)
		}
		size, errStopped := 0, errors.New("stopped")
		err := eachRow(rows, len(types), func(values []any) (err error) {
			for i, value := range values {
				var v schema.Value
				if value != nil {
					if v, err = schema.Assign(schema.BytesValue(spell(value, text)), schema.Type{}, types[i]); err != nil {
						return fmt.Errorf("column %s: %w", fields[i].Name, err)
					}
				}
				builder.Append(i, v)
				size += 8 + len(v.Text())
			}
			if size >= batchBytes || builder.Rows() >= batchRows {
				if size = 0; !flush() {
					return errStopped
				}
			}
			return nil
		})
		switch {
		case err == nil && builder.Rows() > 0:
			flush()
		case err != nil && !errors.Is(err, errStopped):
			yield(nil, err)
		}
	})
}

// writeArrow writes Arrow's file format. Its footer is left off rows that broke off, so that they cannot pass for whole.
func writeArrow(out io.Writer, batches array.RecordReader) error {
	file, err := ipc.NewFileWriter(out, ipc.WithSchema(batches.Schema()))
	for err == nil && batches.Next() {
		err = file.Write(batches.RecordBatch())
	}
	if err != nil || batches.Err() != nil {
		return errors.Join(err, batches.Err())
	}
	return file.Close()
}
