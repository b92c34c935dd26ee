package backends

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"kintsugi/schema"
)

// Builder collects values into batches. It fills plain slices, at a fraction of the cost of Arrow's builders.
type Builder struct {
	layout  *arrow.Schema
	columns []growing
}

// growing is the buffers of one column.
type growing struct {
	id   arrow.Type
	rows int
	// words has the values of 8 or 16 bytes. Halves has dates, or the offsets of strings.
	words  []uint64
	halves []int32
	bytes  []byte
	nulls  []int32
}

// NewBuilder starts an empty batch.
func NewBuilder(types []schema.Type) *Builder {
	b := &Builder{ArrowSchema(types), make([]growing, len(types))}
	for i := range b.columns {
		b.columns[i].id = b.layout.Field(i).Type.ID()
	}
	return b
}

// Append adds a value, which must be NULL or of the column's kind and scale, to one column.
func (b *Builder) Append(column int, v schema.Value) {
	c := &b.columns[column]
	if v.IsNull() {
		c.nulls = append(c.nulls, int32(c.rows))
	}
	c.rows++
	switch c.id {
	case arrow.STRING, arrow.BINARY:
		c.halves = append(c.halves, int32(len(c.bytes)))
		c.bytes = append(c.bytes, v.Text()...)
	case arrow.DECIMAL128:
		n := v.Unscaled()
		c.words = append(c.words, n.LowBits(), uint64(n.HighBits()))
	case arrow.FLOAT64:
		c.words = append(c.words, math.Float64bits(v.Float()))
	case arrow.DATE32:
		c.halves = append(c.halves, int32(v.Int()))
	default:
		c.words = append(c.words, uint64(v.Int()))
	}
}

// AppendRow adds a value to every column.
func (b *Builder) AppendRow(row []schema.Value) {
	for column, v := range row {
		b.Append(column, v)
	}
}

// Rows counts the rows added since the last Flush.
func (b *Builder) Rows() int { return b.columns[0].rows }

// Flush returns the rows added so far, and starts a new batch.
func (b *Builder) Flush() arrow.RecordBatch {
	arrays, rows := make([]arrow.Array, len(b.columns)), 0
	for i := range b.columns {
		rows = b.columns[i].rows
		arrays[i] = b.columns[i].flush(b.layout.Field(i).Type)
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(b.layout, arrays, int64(rows))
}

// take fills an empty column with some rows of an array of its type.
func (c *growing) take(from arrow.Array, rows []int) {
	if c.rows = len(rows); from.NullN() > 0 {
		for i, row := range rows {
			if from.IsNull(row) {
				c.nulls = append(c.nulls, int32(i))
			}
		}
	}
	switch c.id {
	case arrow.STRING, arrow.BINARY:
		offsets, size := arrow.GetOffsets[int32](from.Data(), 1), int32(0)
		c.halves = make([]int32, len(rows), len(rows)+1)
		for i, row := range rows {
			c.halves[i], size = size, size+offsets[row+1]-offsets[row]
		}
		if c.bytes = make([]byte, size); size > 0 {
			all := from.Data().Buffers()[2].Bytes()
			for i, row := range rows {
				copy(c.bytes[c.halves[i]:], all[offsets[row]:offsets[row+1]])
			}
		}
	case arrow.DECIMAL128:
		c.words = arrow.GetData[uint64](arrow.GetBytes(pick[decimal128.Num](from, rows)))
	case arrow.DATE32:
		c.halves = pick[int32](from, rows)
	default:
		c.words = pick[uint64](from, rows)
	}
}

func pick[T arrow.FixedWidthType](from arrow.Array, rows []int) []T {
	all, some := arrow.GetValues[T](from.Data(), 1), make([]T, len(rows))
	for i, row := range rows {
		some[i] = all[row]
	}
	return some
}

func (c *growing) flush(t arrow.DataType) arrow.Array {
	buffers := append(make([]*memory.Buffer, 0, 3), c.validity())
	switch c.id {
	case arrow.STRING, arrow.BINARY:
		c.halves = append(c.halves, int32(len(c.bytes)))
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.halves)), memory.NewBufferBytes(c.bytes))
	case arrow.DATE32:
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.halves)))
	default:
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.words)))
	}
	data := array.NewData(t, c.rows, buffers, nil, len(c.nulls), 0)
	defer data.Release()
	next := growing{id: c.id, nulls: c.nulls[:0]}
	if c.rows >= batchRows { // Another such batch is likely.
		next.words, next.halves = make([]uint64, 0, len(c.words)), make([]int32, 0, len(c.halves))
		next.bytes = make([]byte, 0, len(c.bytes)+len(c.bytes)/8)
	}
	*c = next
	return array.MakeFromData(data)
}

func (c *growing) validity() *memory.Buffer {
	if len(c.nulls) == 0 {
		return nil
	}
	bits := bytes.Repeat([]byte{0xff}, (c.rows+7)/8)
	for _, row := range c.nulls {
		bitutil.ClearBit(bits, int(row))
	}
	return memory.NewBufferBytes(bits)
}
