package iceberg

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"kintsugi/algebra/props"
	"kintsugi/schema"
)

// bucket says that a file has only the values of a column that hash to one number.
type bucket struct {
	id        int
	transform iceberg.BucketTransform
	number    int64
}

// MayHave is false if the file's bucket rules out a value of a column. Text is never ruled out, as equal texts may hash apart.
func (f *File) MayHave(id int, v schema.Value) bool {
	if v.Kind() != schema.KindInt && v.Kind() != schema.KindDate {
		return true
	}
	for _, b := range f.buckets {
		hashed := b.transform.Apply(iceberg.Optional[iceberg.Literal]{Valid: true, Val: iceberg.Int64Literal(v.Int())})
		if number, ok := hashed.Val.(iceberg.Int32Literal); ok && b.id == id && int64(number) != b.number {
			return false
		}
	}
	return true
}

// addColumnBounds takes those of integers, decimals, dates and timestamps. The bounds of text are in the order of bytes.
func (f *File) addColumnBounds(d iceberg.DataFile, columns []Column) {
	lower, upper, nulls := d.LowerBoundValues(), d.UpperBoundValues(), d.NullValueCounts()
	for _, c := range columns {
		count, counted := nulls[c.ID]
		b := props.Bounds{Min: c.bound(lower[c.ID]), Max: c.bound(upper[c.ID]), NoNulls: counted && count == 0}
		switch {
		case c.Type == "JSON":
		case counted && count == f.Rows:
			f.Bounds[c.ID] = props.ConstantBounds(schema.Value{})
		case b != props.Bounds{}:
			f.Bounds[c.ID] = b
		}
	}
}

// bound is NULL where it is not known.
func (c *Column) bound(raw []byte) schema.Value {
	const narrowBytes = 4
	t := c.typ
	if c.Type == "BIGINT" && len(raw) == narrowBytes {
		t = iceberg.PrimitiveTypes.Int32 // The file is older than the column's promotion.
	}
	literal, err := iceberg.LiteralFromBytes(t, raw)
	if err != nil {
		return schema.Value{}
	}
	if v := c.valueOf(literal.Any()); v.Kind().Exact() || v.Kind() == schema.KindDate || v.Kind() == schema.KindDateTime {
		return v
	}
	return schema.Value{}
}

// valueOf takes what the library gives for a bound or for a partition. It is NULL for what does not fit the column.
func (c *Column) valueOf(given any) schema.Value {
	isTimestamp := c.Type == "TIMESTAMP" || c.Type == "TIMESTAMP WITH TIME ZONE"
	switch v := given.(type) {
	case bool:
		return schema.BoolValue(v)
	case int, int32, int64:
		if n, _ := integerOf(v); c.Type == "INTEGER" || c.Type == "BIGINT" {
			return schema.IntValue(n)
		}
	case float32:
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return finite(shortest)
	case float64:
		return finite(v)
	case string:
		return schema.TextValue(v)
	case uuid.UUID:
		return schema.TextValue(v.String())
	case []byte:
		if c.Type == "BLOB" {
			return schema.BytesValue(string(v))
		}
	case iceberg.Date:
		if isTimestamp {
			return schema.InstantIfUsual(int64(v), schema.MicrosPerDay)
		}
		return schema.DayIfUsual(int64(v))
	case iceberg.Time:
		return schema.TimeValue(int64(v))
	case iceberg.Timestamp:
		return schema.InstantIfUsual(int64(v), 1)
	case iceberg.Decimal:
		return schema.DecimalValue(v.Val, v.Scale)
	case iceberg.DecimalLiteral:
		return schema.DecimalValue(v.Val, v.Scale)
	}
	return schema.Value{}
}

func finite(f float64) schema.Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return schema.Value{}
	}
	return schema.FloatValue(f)
}

func integerOf(given any) (int64, bool) {
	switch v := given.(type) {
	case int:
		return int64(v), true
	case int32:
		return int64(v), true
	case int64:
		return v, true
	case iceberg.Date:
		return int64(v), true
	}
	return 0, false
}

// addPartition notes what a file's partition says of its rows. Values go by the ids of the spec's fields.
func (f *File) addPartition(values map[int]any, spec *iceberg.PartitionSpec, s *Snapshot) {
	if spec.IsUnpartitioned() {
		return
	}
	f.Partition = strconv.Itoa(spec.ID())
	for _, field := range spec.Fields() {
		value, known := values[field.FieldID]
		if value == nil {
			f.Partition += " null"
		} else {
			f.Partition += " " + strconv.Quote(fmt.Sprint(value))
		}
		if len(field.SourceIDs) == 1 && known && s.Ordinal(field.SourceIDs[0]) >= 0 {
			f.addPartitionField(&s.Columns[s.Ordinal(field.SourceIDs[0])], field.Transform, value)
		}
	}
}

func (f *File) addPartitionField(c *Column, transform iceberg.Transform, value any) {
	n, isInteger := integerOf(value)
	switch transform := transform.(type) {
	case iceberg.IdentityTransform:
		if v := c.valueOf(value); value == nil || !v.IsNull() {
			f.Identities[c.ID], f.Bounds[c.ID] = v, props.ConstantBounds(v)
		}
	case iceberg.BucketTransform:
		if isInteger && (c.Type == "INTEGER" || c.Type == "BIGINT" || c.Type == "DATE") {
			f.buckets = append(f.buckets, bucket{c.ID, transform, n})
		}
	default:
		// Old writers put the periods before 1970 off by one, and so into the first period too.
		from, until := periodOf(transform, int(n))
		if isInteger && n > 0 && until.After(from) && f.Bounds[c.ID].Min.IsNull() && !f.Bounds[c.ID].Constant {
			f.Bounds[c.ID] = props.Bounds{
				Min: schema.InstantIfUsual(from.UnixMicro(), 1), Max: schema.InstantIfUsual(until.UnixMicro(), 1),
				// A time in nanoseconds may be rounded up to the period's end.
				BelowMax: c.Type != "TIMESTAMP_NS", NoNulls: true,
			}
		}
	}
}

// periodOf is empty for a transform that counts no periods from 1970.
func periodOf(transform iceberg.Transform, n int) (from, until time.Time) {
	start := func(n int) time.Time {
		epoch := time.Unix(0, 0).UTC()
		switch transform.(type) {
		case iceberg.YearTransform:
			return epoch.AddDate(n, 0, 0)
		case iceberg.MonthTransform:
			return epoch.AddDate(0, n, 0)
		case iceberg.DayTransform:
			return epoch.AddDate(0, 0, n)
		case iceberg.HourTransform:
			return time.Unix(int64(n)*int64(time.Hour/time.Second), 0)
		}
		return epoch
	}
	return start(n), start(n + 1)
}
