package endpoint

import (
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"

	"kintsugi/backends"
	"kintsugi/schema"
)

// cursorWriter hands rows to the listener as text, which it keeps until the client fetches them.
type cursorWriter struct {
	out     *reply
	fields  []*querypb.Field
	columns []wireColumn
}

func (w *cursorWriter) write(ctx context.Context, batch arrow.RecordBatch) error {
	result, cells := &sqltypes.Result{Fields: w.fields}, backends.ColumnsOf(batch)
	for row := range int(batch.NumRows()) {
		values := make([]sqltypes.Value, len(w.columns))
		for i := range w.columns {
			column := &w.columns[i]
			switch v := cells[i].Value(row, column.kind); {
			case v.IsNull():
			case column.Base == schema.Float: // A FLOAT's usual text has only six digits.
				values[i] = sqltypes.MakeTrusted(column.wire, strconv.AppendFloat(nil, v.Float(), 'g', -1, 32))
			case v.Kind().Numeric() && v.Kind() != schema.KindDecimal && column.Display != schema.Display{}:
				// The listener reads the text back, so it must have all the digits and no padding.
				values[i] = sqltypes.MakeTrusted(column.wire, schema.AppendFormat(nil, v, schema.Type{}))
			default:
				values[i] = sqltypes.MakeTrusted(column.wire, column.appendText([]byte{}, v))
			}
		}
		result.Rows = append(result.Rows, values)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return w.out.deliver(result)
}

func (w *cursorWriter) finish() error {
	if w.out.started {
		return nil
	}
	return w.out.deliver(&sqltypes.Result{Fields: w.fields})
}
