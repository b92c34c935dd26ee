package backends

import (
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	lru "github.com/hashicorp/golang-lru/v2"

	"kintsugi/schema"
)

// ArrowType is the one Arrow type in which values of a MySQL type travel.
func ArrowType(t schema.Type) arrow.DataType {
	switch t.Kind() {
	case schema.KindUint:
		return arrow.PrimitiveTypes.Uint64
	case schema.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(min(t.Length, schema.MaxDigits)), Scale: int32(t.Scale)}
	case schema.KindFloat:
		return arrow.PrimitiveTypes.Float64
	case schema.KindText, schema.KindJSON:
		return arrow.BinaryTypes.String
	case schema.KindBytes:
		return arrow.BinaryTypes.Binary
	case schema.KindDate:
		return arrow.FixedWidthTypes.Date32
	case schema.KindDateTime:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	}
	return arrow.PrimitiveTypes.Int64
}

// layouts keeps recent schemas. Making one costs more than putting a single row into a batch.
var layouts, _ = lru.New[string, *arrow.Schema](1000) // It fails only on a size below 1.

// ArrowSchema is the layout of rows of these types, with the columns named c1, c2 and so on.
func ArrowSchema(types []schema.Type) *arrow.Schema {
	key := make([]byte, 0, 64)
	for i := range types {
		key = append(key, byte(types[i].Kind()), byte(types[i].Scale), byte(types[i].Length))
	}
	if layout, known := layouts.Get(string(key)); known {
		return layout
	}
	fields := make([]arrow.Field, len(types))
	for i, t := range types {
		fields[i] = arrow.Field{Name: "c" + strconv.Itoa(i+1), Type: ArrowType(t), Nullable: true}
	}
	layout := arrow.NewSchema(fields, nil)
	layouts.Add(string(key), layout)
	return layout
}

// Cell reads one value. Text points into the batch, so it is valid only until the batch is released.
func Cell(column arrow.Array, row int, kind schema.Kind) schema.Value {
	if column.IsNull(row) {
		return schema.Value{}
	}
	switch c := column.(type) {
	case *array.Int64:
		if kind == schema.KindTime {
			return schema.TimeValue(c.Value(row))
		}
		return schema.IntValue(c.Value(row))
	case *array.Uint64:
		return schema.UintValue(c.Value(row))
	case *array.Decimal128:
		return schema.DecimalValue(c.Value(row), int(c.DataType().(*arrow.Decimal128Type).Scale))
	case *array.Float64:
		return schema.FloatValue(c.Value(row))
	case *array.String:
		if kind == schema.KindJSON {
			return schema.JSONValue(c.Value(row))
		}
		return schema.TextValue(c.Value(row))
	case *array.Binary:
		return schema.BytesValue(c.ValueString(row))
	case *array.Date32:
		return schema.DateValue(int64(c.Value(row)))
	case *array.Timestamp:
		return schema.DateTimeValue(int64(c.Value(row)))
	}
	panic("backends: a batch holds a column of type " + column.DataType().String())
}

// BatchesOf streams batches that are already in memory, and takes them over.
func BatchesOf(batches ...arrow.RecordBatch) Batches { return &heldBatches{batches} }

type heldBatches struct {
	rest []arrow.RecordBatch
}

func (h *heldBatches) Next() (arrow.RecordBatch, error) {
	for len(h.rest) > 0 {
		batch := h.rest[0]
		h.rest = h.rest[1:]
		if batch.NumRows() > 0 {
			return batch, nil
		}
		batch.Release()
	}
	return nil, io.EOF
}

func (h *heldBatches) Close() {
	for _, batch := range h.rest {
		batch.Release()
	}
	h.rest = nil
}

// Row reads one row into a buffer, which may be nil. Text points into the batch's memory, which Go's collector keeps alive.
func Row(buffer []schema.Value, batch arrow.RecordBatch, row int, types []schema.Type) []schema.Value {
	buffer = slices.Grow(buffer[:0], len(types))
	for i := range types {
		buffer = append(buffer, Cell(batch.Column(i), row, types[i].Kind()))
	}
	return buffer
}

// Take copies some of a batch's rows.
func Take(batch arrow.RecordBatch, types []schema.Type, rows []int) arrow.RecordBatch {
	taken := NewBuilder(types)
	for i, column := range batch.Columns() {
		taken.columns[i].take(column, rows)
	}
	return taken.Flush()
}

// Size counts the bytes of memory behind a batch.
func Size(batch arrow.RecordBatch) (bytes int) {
	for _, column := range batch.Columns() {
		for _, buffer := range column.Data().Buffers() {
			if buffer != nil {
				bytes += buffer.Cap()
			}
		}
	}
	return bytes
}

// SizeOf counts the bytes of a batch's buffers.
func SizeOf(batch arrow.RecordBatch) (bytes int) {
	for _, column := range batch.Columns() {
		for _, buffer := range column.Data().Buffers() {
			if buffer != nil {
				bytes += buffer.Len()
			}
		}
	}
	return bytes
}
