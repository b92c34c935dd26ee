package endpoint

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"

	"kintsugi/router/bind"
	"kintsugi/schema"
)

// freeDecimals is the number of decimals by which MySQL says that it is not fixed.
const freeDecimals = 31

// wireTypes gives each type's name in the protocol, signed and unsigned, and the length
// that MySQL reports for a column of it, where the type alone settles that.
var wireTypes = [...]struct {
	signed, unsigned querypb.Type
	length           int
}{
	schema.Null:       {sqltypes.Null, 0, 0},
	schema.Bool:       {sqltypes.Int64, 0, 1},
	schema.TinyInt:    {sqltypes.Int8, sqltypes.Uint8, 4},
	schema.SmallInt:   {sqltypes.Int16, sqltypes.Uint16, 6},
	schema.MediumInt:  {sqltypes.Int24, sqltypes.Uint24, 9},
	schema.Int:        {sqltypes.Int32, sqltypes.Uint32, 11},
	schema.BigInt:     {sqltypes.Int64, sqltypes.Uint64, 20},
	schema.Year:       {sqltypes.Year, 0, 4},
	schema.Bit:        {sqltypes.Bit, 0, 0},
	schema.Decimal:    {sqltypes.Decimal, 0, 0},
	schema.Float:      {sqltypes.Float32, 0, 12},
	schema.Double:     {sqltypes.Float64, 0, 22},
	schema.Char:       {sqltypes.Char, 0, 0},
	schema.VarChar:    {sqltypes.VarChar, 0, 0},
	schema.TinyText:   {sqltypes.Text, 0, 0},
	schema.Text:       {sqltypes.Text, 0, 0},
	schema.MediumText: {sqltypes.Text, 0, 0},
	schema.LongText:   {sqltypes.Text, 0, 0},
	schema.Enum:       {sqltypes.Enum, 0, 0},
	schema.Set:        {sqltypes.Set, 0, 0},
	schema.Binary:     {sqltypes.Binary, 0, 0},
	schema.VarBinary:  {sqltypes.VarBinary, 0, 0},
	schema.TinyBlob:   {sqltypes.Blob, 0, 0},
	schema.Blob:       {sqltypes.Blob, 0, 0},
	schema.MediumBlob: {sqltypes.Blob, 0, 0},
	schema.LongBlob:   {sqltypes.Blob, 0, 0},
	schema.Date:       {sqltypes.Date, 0, 10},
	schema.DateTime:   {sqltypes.Datetime, 0, 19},
	schema.Timestamp:  {sqltypes.Timestamp, 0, 19},
	schema.Time:       {sqltypes.Time, 0, 10},
	schema.JSON:       {sqltypes.TypeJSON, 0, 1<<32 - 1},
}

func wireType(t schema.Type) querypb.Type {
	if wire := wireTypes[t.Base]; t.Unsigned && wire.unsigned != 0 {
		return wire.unsigned
	}
	return wireTypes[t.Base].signed
}

// isLarge reports whether a type is one of the TEXT and BLOB types, or JSON.
func isLarge(t schema.Type) bool {
	return t.Base.ByteLimit() > 0 || t.Base == schema.JSON
}

// displayLength is the most characters that a column of the type shows.
func displayLength(t schema.Type) int {
	length := wireTypes[t.Base].length + int(t.Base.ByteLimit())
	switch {
	case t.Flag:
		return 1
	case t.Display != schema.Display{}:
		return t.Display.Size()
	case t.Base == schema.Decimal:
		return t.Length + when(t.Scale > 0, 1) + when(!t.Unsigned, 1)
	case t.Base == schema.Enum:
		for _, member := range t.Members {
			length = max(length, utf8.RuneCountInString(member))
		}
		return length
	case t.Base == schema.Set:
		return utf8.RuneCountInString(strings.Join(t.Members, ","))
	case t.Kind().Temporal():
		return length + when(t.Scale > 0, t.Scale+1)
	case t.Kind() == schema.KindInt && t.Base != schema.Year:
		return length - when(t.Unsigned, 1)
	case length == 0:
		return t.Length
	}
	return length
}

// computedLength is displayLength for an expression, for whose sign MySQL leaves more room.
func computedLength(t schema.Type) int {
	switch {
	case t.Display != schema.Display{}:
		return displayLength(t)
	case t.Base == schema.BigInt && t.Length > 0:
		return t.Length + when(!t.Unsigned, 1)
	case t.Base == schema.BigInt || t.Base == schema.Double:
		return displayLength(t) + 1
	case t.Base == schema.JSON:
		return math.MaxUint32 / utf8.UTFMax
	}
	return displayLength(t)
}

func (s *session) wireFields(fields []bind.Field) []*querypb.Field {
	all := make([]querypb.Field, len(fields))
	pointers := make([]*querypb.Field, len(fields))
	for i, f := range fields {
		pointers[i] = &all[i]
		s.fillField(&all[i], f)
	}
	return pointers
}

func (s *session) fillField(out *querypb.Field, f bind.Field) {
	t, kind := f.Type, f.Type.Kind()
	out.Name, out.Table, out.Type = s.results.fromUTF8(f.Name), s.results.fromUTF8(f.Alias), wireType(t)
	length, flags := displayLength(t), typeFlags(t)
	if f.Table != nil {
		out.Database = s.results.fromUTF8(s.databaseOf(f.Table))
		out.OrgTable, out.OrgName = s.results.fromUTF8(f.Table.Name), s.results.fromUTF8(f.Table.Columns[f.Ordinal].Name)
		flags |= columnFlags(f.Table, f.Ordinal)
	} else {
		length = computedLength(t)
		flags |= when(kind != schema.KindText && t.Base != schema.Bit, querypb.MySqlFlag_BINARY_FLAG)
	}

	out.Decimals = uint32(t.Scale)
	isString := kind == schema.KindText || kind == schema.KindBytes || kind == schema.KindJSON
	if t.Display.Fixed {
		out.Decimals = uint32(t.Display.Places)
	} else if kind == schema.KindFloat || isString && f.Table == nil {
		out.Decimals = freeDecimals
	}
	out.Charset = uint32(binaryEncoding)
	if e := s.encodingOf(f); e != binaryEncoding {
		if s.results == binaryEncoding {
			e = binaryEncoding
		}
		// The size of a TEXT type is in bytes already.
		length *= max(when(s.results != unconverted || !isLarge(t), e.width()), 1)
		out.Charset = uint32(e)
	}
	out.ColumnLength, out.Flags = uint32(min(length, math.MaxUint32)), uint32(flags)
}

// encodingOf is the character set in which a field's values travel.
func (s *session) encodingOf(f bind.Field) encoding {
	collation := f.Type.Collation
	if f.Type.Base == schema.JSON && f.Table == nil {
		collation = schema.JSONCollation
	} else if f.Type.Kind() != schema.KindText {
		return binaryEncoding
	}
	if s.results.converts() {
		return s.results
	}
	return encoding(collation)
}

func typeFlags(t schema.Type) querypb.MySqlFlag {
	kind := t.Kind()
	bytewise := kind == schema.KindBytes || kind == schema.KindJSON || kind.Temporal() ||
		kind == schema.KindText && t.Collation != 0 && t.Collation.Tables().IsBinary()
	return when(t.NotNull, querypb.MySqlFlag_NOT_NULL_FLAG) |
		when(t.Unsigned || t.Base == schema.Year || t.Base == schema.Bit, querypb.MySqlFlag_UNSIGNED_FLAG) |
		when(t.Display.ZeroFill, querypb.MySqlFlag_ZEROFILL_FLAG) |
		when(bytewise, querypb.MySqlFlag_BINARY_FLAG) |
		when(t.Base == schema.Enum, querypb.MySqlFlag_ENUM_FLAG) |
		when(t.Base == schema.Set, querypb.MySqlFlag_SET_FLAG)
}

// columnFlags are the flags that only a table's column has.
func columnFlags(table *schema.Table, ordinal int) querypb.MySqlFlag {
	column := table.Columns[ordinal]
	return keyFlags(table, ordinal) |
		when(isLarge(column.Type), querypb.MySqlFlag_BLOB_FLAG) |
		when(column.Type.Base == schema.Year, querypb.MySqlFlag_ZEROFILL_FLAG) |
		when(column.AutoIncrement, querypb.MySqlFlag_AUTO_INCREMENT_FLAG) |
		when(column.Type.Base == schema.Timestamp && strings.HasPrefix(column.Default, "CURRENT_TIMESTAMP"), querypb.MySqlFlag_TIMESTAMP_FLAG) |
		when(column.Type.NotNull && column.Default == "" && !column.AutoIncrement, querypb.MySqlFlag_NO_DEFAULT_VALUE_FLAG)
}

func keyFlags(table *schema.Table, ordinal int) (flags querypb.MySqlFlag) {
	primary := primaryKey(table)
	for i, index := range table.Indexes {
		at := slices.Index(index.Columns, ordinal)
		if at < 0 {
			continue
		}
		flags |= querypb.MySqlFlag_PART_KEY_FLAG
		switch {
		case i == primary:
			flags |= querypb.MySqlFlag_PRI_KEY_FLAG
		case index.Unique && len(index.Columns) == 1:
			flags |= querypb.MySqlFlag_UNIQUE_KEY_FLAG
		case at == 0:
			flags |= querypb.MySqlFlag_MULTIPLE_KEY_FLAG
		}
	}
	return flags
}

// primaryKey finds the index that MySQL treats as the primary key: failing a declared one,
// the first unique key without NULLs. It is -1 where there is none.
func primaryKey(table *schema.Table) int {
	if at := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Primary }); at >= 0 {
		return at
	}
	return slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Unique && !allowsNull(table, index) })
}

func allowsNull(table *schema.Table, index schema.Index) bool {
	return slices.ContainsFunc(index.Columns, func(ordinal int) bool { return !table.Columns[ordinal].Type.NotNull })
}
