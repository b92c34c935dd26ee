package backends

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"kintsugi/schema"
)

// Column reads many values of one array, faster than Cell does.
type Column struct {
	array    arrow.Array
	hasNulls bool
	ints     []int64
	texts    *array.String
}

// ColumnsOf opens the columns of a batch, for as long as that is held.
func ColumnsOf(batch arrow.RecordBatch) []Column {
	columns := make([]Column, batch.NumCols())
	for i, source := range batch.Columns() {
		columns[i] = Column{array: source, hasNulls: source.NullN() > 0}
		switch source := source.(type) {
		case *array.Int64:
			columns[i].ints = source.Int64Values()
		case *array.String:
			columns[i].texts = source
		}
	}
	return columns
}

// Value is Cell.
func (c *Column) Value(row int, kind schema.Kind) schema.Value {
	switch {
	case c.hasNulls && c.array.IsNull(row):
		return schema.Value{}
	case kind == schema.KindInt && c.ints != nil:
		return schema.IntValue(c.ints[row])
	case kind == schema.KindText && c.texts != nil:
		return schema.TextValue(c.texts.Value(row))
	}
	return Cell(c.array, row, kind)
}
