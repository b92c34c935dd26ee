package duck

import (
	"fmt"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"kintsugi/backends"
	"kintsugi/schema"
)

// The layouts below are those of duckdb.h. A call into C for each value would cost more than most functions do.

// hugeint is duckdb_hugeint.
type hugeint struct {
	low  uint64
	high int64
}

// text is duckdb_string_t. A string of up to inlineBytes lies in the place of the prefix and the address.
type text struct {
	length  uint32
	prefix  [4]byte
	address uintptr
}

const inlineBytes = 12

func (t *text) bytes() []byte {
	if t.length <= inlineBytes {
		return unsafe.Slice(&t.prefix[0], t.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.address)), t.length)
}

func cell[T any](v *vector, row int) *T {
	var zero T
	return (*T)(unsafe.Add(v.data, uintptr(row)*unsafe.Sizeof(zero)))
}

// vector is a flat column in DuckDB's memory.
type vector struct {
	handle duckdb.Vector
	data   unsafe.Pointer
	// validity has a bit for each row. It is nil where no row is NULL.
	validity unsafe.Pointer
	// layout is the type as which the values lie in memory: for a decimal, an integer.
	layout duckdb.Type
	// digits and scale are those of a decimal, and otherwise 0.
	digits, scale int
}

func openVector(handle duckdb.Vector) (vector, error) {
	logical := duckdb.VectorGetColumnType(handle)
	defer duckdb.DestroyLogicalType(&logical)
	v := vector{handle: handle, data: duckdb.VectorGetData(handle), validity: duckdb.VectorGetValidity(handle), layout: duckdb.GetTypeId(logical)}
	switch v.layout {
	case duckdb.TypeDecimal:
		v.layout, v.digits, v.scale = duckdb.DecimalInternalType(logical), int(duckdb.DecimalWidth(logical)), int(duckdb.DecimalScale(logical))
	case duckdb.TypeSQLNull, duckdb.TypeBoolean, duckdb.TypeTinyInt, duckdb.TypeSmallInt, duckdb.TypeInteger, duckdb.TypeBigInt, duckdb.TypeHugeInt,
		duckdb.TypeUTinyInt, duckdb.TypeUSmallInt, duckdb.TypeUInteger, duckdb.TypeUBigInt, duckdb.TypeFloat, duckdb.TypeDouble,
		duckdb.TypeVarchar, duckdb.TypeBlob, duckdb.TypeDate, duckdb.TypeTimestamp, duckdb.TypeTimestampTZ:
	default:
		return v, fmt.Errorf("DuckDB's type number %d is not a working form", v.layout)
	}
	return v, nil
}

func (v *vector) validityWord(row int) *uint64 { return (*uint64)(unsafe.Add(v.validity, row/64*8)) }

// get reads a value. Its text is valid only as long as the vector.
func (v *vector) get(row int) schema.Value {
	if v.validity != nil && *v.validityWord(row)&(1<<(row%64)) == 0 {
		return schema.Value{}
	}
	var n int64
	switch v.layout {
	case duckdb.TypeBoolean, duckdb.TypeTinyInt:
		n = int64(*cell[int8](v, row))
	case duckdb.TypeSmallInt:
		n = int64(*cell[int16](v, row))
	case duckdb.TypeInteger:
		n = int64(*cell[int32](v, row))
	case duckdb.TypeBigInt:
		n = *cell[int64](v, row)
	case duckdb.TypeUTinyInt:
		n = int64(*cell[uint8](v, row))
	case duckdb.TypeUSmallInt:
		n = int64(*cell[uint16](v, row))
	case duckdb.TypeUInteger:
		n = int64(*cell[uint32](v, row))
	case duckdb.TypeUBigInt:
		return schema.UintValue(*cell[uint64](v, row))
	case duckdb.TypeHugeInt:
		huge := cell[hugeint](v, row)
		return schema.DecimalValue(decimal128.New(huge.high, huge.low), v.scale)
	case duckdb.TypeFloat:
		return schema.FloatValue(float64(*cell[float32](v, row)))
	case duckdb.TypeDouble:
		return schema.FloatValue(*cell[float64](v, row))
	case duckdb.TypeVarchar, duckdb.TypeBlob:
		return schema.TextValue(backends.Borrow(cell[text](v, row).bytes()))
	case duckdb.TypeDate:
		return schema.DateValue(int64(*cell[int32](v, row)))
	case duckdb.TypeTimestamp, duckdb.TypeTimestampTZ:
		return schema.DateTimeValue(*cell[int64](v, row))
	default:
		return schema.Value{}
	}
	if v.digits > 0 {
		return schema.DecimalValue(decimal128.FromI64(n), v.scale)
	}
	return schema.IntValue(n)
}

// writer fills a vector, row after row. It gathers long strings, and hands them to DuckDB in one piece.
type writer struct {
	vector
	arena []byte
	// long lists the rows whose address is still an offset into the arena.
	long []int
}

// arenaBytes is the size at which the arena is handed over early.
const arenaBytes = 1 << 20

func (w *writer) open(handle duckdb.Vector) (err error) {
	duckdb.VectorEnsureValidityWritable(handle)
	w.vector, err = openVector(handle)
	w.arena, w.long = w.arena[:0], w.long[:0]
	return err
}

// set writes a value of the vector's kind and scale.
func (w *writer) set(row int, v schema.Value) error {
	if v.IsNull() {
		*w.validityWord(row) &^= 1 << (row % 64)
		return nil
	}
	*w.validityWord(row) |= 1 << (row % 64)
	n, fits := v.Int(), w.digits == 0 || v.Unscaled().FitsInPrecision(int32(w.digits))
	switch w.layout {
	case duckdb.TypeBoolean, duckdb.TypeTinyInt:
		*cell[int8](&w.vector, row), fits = int8(n), fits && n == int64(int8(n))
	case duckdb.TypeSmallInt:
		*cell[int16](&w.vector, row), fits = int16(n), fits && n == int64(int16(n))
	case duckdb.TypeInteger, duckdb.TypeDate:
		*cell[int32](&w.vector, row), fits = int32(n), fits && n == int64(int32(n))
	case duckdb.TypeBigInt, duckdb.TypeUBigInt, duckdb.TypeTimestamp:
		*cell[int64](&w.vector, row) = n
	case duckdb.TypeDouble:
		*cell[float64](&w.vector, row) = v.Float()
	case duckdb.TypeHugeInt:
		*cell[hugeint](&w.vector, row) = hugeint{v.Unscaled().LowBits(), v.Unscaled().HighBits()}
	case duckdb.TypeVarchar:
		if !utf8.ValidString(v.Text()) {
			return schema.ErrBadText.Errorf("Incorrect string value: %.40q is not UTF-8", v.Text())
		}
		fallthrough
	case duckdb.TypeBlob:
		w.setAppended(row, append(w.arena, v.Text()...))
	default:
		return fmt.Errorf("cannot write DuckDB's type number %d", w.layout)
	}
	if !fits {
		return schema.ErrOutOfRange.Errorf("the value %s is out of range for its column", schema.Format(v, schema.Type{}))
	}
	return nil
}

// setWeight writes the collation weight of a text.
func (w *writer) setWeight(row int, v schema.Value, collation schema.Collation) {
	if v.IsNull() {
		*w.validityWord(row) &^= 1 << (row % 64)
		return
	}
	*w.validityWord(row) |= 1 << (row % 64)
	w.setAppended(row, collation.AppendWeight(w.arena, v.Text()))
}

// setAppended writes the string that has just been appended to the arena.
func (w *writer) setAppended(row int, arena []byte) {
	start := len(w.arena)
	t := cell[text](&w.vector, row)
	*t = text{length: uint32(len(arena) - start)}
	if t.length <= inlineBytes {
		copy(t.bytes(), arena[start:])
		w.arena = arena[:start]
		return
	}
	t.prefix, t.address = [4]byte(arena[start:]), uintptr(start)
	if w.arena, w.long = arena, append(w.long, row); len(arena) >= arenaBytes {
		w.flush()
	}
}

// flush has DuckDB copy the arena into the vector's heap, as one string, and points the long rows into the copy.
func (w *writer) flush() {
	if len(w.long) == 0 {
		return
	}
	first := cell[text](&w.vector, w.long[0])
	saved := *first
	duckdb.UnsafeVectorAssignStringElementLen(w.handle, duckdb.IdxT(w.long[0]), w.arena)
	base := first.address
	*first = saved
	for _, row := range w.long {
		cell[text](&w.vector, row).address += base
	}
	w.arena, w.long = w.arena[:0], w.long[:0]
}
