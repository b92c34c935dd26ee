package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"kintsugi/schema"
)

// Statistics is what a footer says of a column in one row group. The zero value says nothing.
type Statistics struct {
	// Min and Max bound numbers, dates and timestamps. Text has them only where they are equal, as its order here is that of bytes.
	Min, Max          schema.Value
	NoNulls, OnlyNull bool
}

func (e *element) statisticsOf(p *pages) Statistics {
	s := Statistics{NoNulls: e.Repetition.V == format.Required}
	if p.Statistics == nil {
		return s
	}
	if nulls := p.Statistics.Nulls; nulls.Valid && !s.NoNulls {
		s.NoNulls, s.OnlyNull = nulls.V == 0, nulls.V == p.Values
	}
	low, high := p.Statistics.Min, p.Statistics.Max
	if low == nil && (e.Type.V == format.Int32 || e.Type.V == format.Int64) && !e.isUnsigned() {
		low, high = p.Statistics.OldMin, p.Statistics.OldMax
	}
	if e.is(deprecated.UTF8) {
		if len(low) > 0 && bytes.Equal(low, high) {
			s.Min = schema.TextValue(string(low))
			s.Max = s.Min
		}
		return s
	}
	if least, most := e.bound(low, 0), e.bound(high, 1); !least.IsNull() && !most.IsNull() && schema.Compare(least, most, 0) <= 0 {
		s.Min, s.Max = least, most
	}
	return s
}

func (e *element) is(converted deprecated.ConvertedType) bool {
	return e.Converted.Valid && e.Converted.V == converted
}

func (e *element) isUnsigned() bool {
	integer, ok := e.Logical.Value.(*format.IntType)
	return ok && !integer.IsSigned || e.is(deprecated.Uint8) || e.is(deprecated.Uint16) || e.is(deprecated.Uint32) || e.is(deprecated.Uint64)
}

// tick is the unit of a timestamp, and 0 for any other type.
func (e *element) tick() time.Duration {
	if timestamp, ok := e.Logical.Value.(*format.TimestampType); ok {
		switch timestamp.Unit.Value.(type) {
		case *format.MilliSeconds:
			return time.Millisecond
		case *format.MicroSeconds:
			return time.Microsecond
		case *format.NanoSeconds:
			return time.Nanosecond
		}
	}
	switch {
	case e.is(deprecated.TimestampMillis):
		return time.Millisecond
	case e.is(deprecated.TimestampMicros):
		return time.Microsecond
	}
	return 0
}

// bound is NULL for one that cannot be used. Up is 1 for an upper bound, which nanoseconds round outwards.
func (e *element) bound(raw []byte, up int64) schema.Value {
	var n int64
	switch physical := e.Type.V; {
	case physical == format.Int32 && len(raw) == 4 && e.isUnsigned():
		return schema.UintValue(uint64(binary.LittleEndian.Uint32(raw)))
	case physical == format.Int64 && len(raw) == 8 && e.isUnsigned():
		return schema.UintValue(binary.LittleEndian.Uint64(raw))
	case physical == format.Int32 && len(raw) == 4:
		n = int64(int32(binary.LittleEndian.Uint32(raw)))
	case physical == format.Int64 && len(raw) == 8:
		n = int64(binary.LittleEndian.Uint64(raw))
	case physical == format.Double && len(raw) == 8:
		if f := math.Float64frombits(binary.LittleEndian.Uint64(raw)); !math.IsNaN(f) {
			return schema.FloatValue(f)
		}
		return schema.Value{}
	case physical == format.FixedLenByteArray && len(raw) > 0 && len(raw) == int(e.Length.V) && e.is(deprecated.Decimal):
		unscaled := new(big.Int).SetBytes(raw)
		if raw[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		return e.decimal(unscaled)
	default:
		return schema.Value{}
	}
	_, isInteger := e.Logical.Value.(*format.IntType)
	switch tick := e.tick(); {
	case tick == time.Nanosecond:
		return schema.InstantIfUsual(time.Unix(0, n).UnixMicro()+up, 1)
	case tick > 0:
		return schema.InstantIfUsual(n, tick.Microseconds())
	case e.is(deprecated.Date):
		return schema.DayIfUsual(n)
	case e.is(deprecated.Decimal):
		return e.decimal(big.NewInt(n))
	case isInteger, e.Logical.Value == nil && (!e.Converted.Valid || e.Converted.V >= deprecated.Int8 && e.Converted.V <= deprecated.Int64):
		return schema.IntValue(n)
	}
	return schema.Value{}
}

func (e *element) decimal(unscaled *big.Int) schema.Value {
	if e.Scale.V < 0 || e.Scale.V > schema.MaxScale {
		return schema.Value{}
	}
	v, _ := schema.BigDecimalValue(unscaled, int(e.Scale.V)) // It is NULL where it does not fit.
	return v
}
