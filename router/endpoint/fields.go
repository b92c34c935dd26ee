package endpoint

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"

	"kintsugi/router/bind"
	"kintsugi/router/session"
	"kintsugi/schema"
)

// freeDecimals is the number of decimals by which MySQL says that it is not fixed.
const freeDecimals = 31

// wireTypes gives each type's name in the protocol, signed and unsigned.
var wireTypes = [...]struct{ signed, unsigned querypb.Type }{
	schema.Null:       {sqltypes.Null, 0},
	schema.Bool:       {sqltypes.Int64, 0},
	schema.TinyInt:    {sqltypes.Int8, sqltypes.Uint8},
	schema.SmallInt:   {sqltypes.Int16, sqltypes.Uint16},
	schema.MediumInt:  {sqltypes.Int24, sqltypes.Uint24},
	schema.Int:        {sqltypes.Int32, sqltypes.Uint32},
	schema.BigInt:     {sqltypes.Int64, sqltypes.Uint64},
	schema.Year:       {sqltypes.Year, 0},
	schema.Bit:        {sqltypes.Bit, 0},
	schema.Decimal:    {sqltypes.Decimal, 0},
	schema.Float:      {sqltypes.Float32, 0},
	schema.Double:     {sqltypes.Float64, 0},
	schema.Char:       {sqltypes.Char, 0},
	schema.VarChar:    {sqltypes.VarChar, 0},
	schema.TinyText:   {sqltypes.Text, 0},
	schema.Text:       {sqltypes.Text, 0},
	schema.MediumText: {sqltypes.Text, 0},
	schema.LongText:   {sqltypes.Text, 0},
	schema.Enum:       {sqltypes.Enum, 0},
	schema.Set:        {sqltypes.Set, 0},
	schema.Binary:     {sqltypes.Binary, 0},
	schema.VarBinary:  {sqltypes.VarBinary, 0},
	schema.TinyBlob:   {sqltypes.Blob, 0},
	schema.Blob:       {sqltypes.Blob, 0},
	schema.MediumBlob: {sqltypes.Blob, 0},
	schema.LongBlob:   {sqltypes.Blob, 0},
	schema.Date:       {sqltypes.Date, 0},
	schema.DateTime:   {sqltypes.Datetime, 0},
	schema.Timestamp:  {sqltypes.Timestamp, 0},
	schema.Time:       {sqltypes.Time, 0},
	schema.JSON:       {sqltypes.TypeJSON, 0},
}

func wireType(t schema.Type) querypb.Type {
	if wire := wireTypes[t.Base]; t.Unsigned && wire.unsigned != 0 {
		return wire.unsigned
	}
	return wireTypes[t.Base].signed
}

// computedLength is the DisplayLength for an expression, for whose sign MySQL leaves more room.
func computedLength(t schema.Type) int {
	switch {
	case t.Display != schema.Display{}:
		return t.DisplayLength()
	case t.Base == schema.BigInt && t.Length > 0:
		return t.Length + when(!t.Unsigned, 1)
	case t.Base == schema.BigInt || t.Base == schema.Double:
		return t.DisplayLength() + 1
	case t.Base == schema.JSON:
		return math.MaxUint32 / utf8.UTFMax
	}
	return t.DisplayLength()
}

// fieldEncoder describes a result's columns in a session's character set.
type fieldEncoder struct {
	session *session.Session
	results session.Encoding
}

func (c *connection) fieldEncoder() fieldEncoder {
	return fieldEncoder{c.session, c.session.Options().Results}
}

func (e fieldEncoder) wireColumns(fields []bind.Field) []wireColumn {
	columns := make([]wireColumn, len(fields))
	for i, f := range fields {
		encoding := e.encodingOf(f)
		if f.Type.Base == schema.JSON { // MySQL converts it, even where it calls it binary.
			encoding = e.results
		}
		columns[i] = wireColumn{f.Type, f.Type.Kind(), wireType(f.Type), when(!encoding.HoldsUTF8(), encoding)}
	}
	return columns
}

func (e fieldEncoder) wireFields(fields []bind.Field) []*querypb.Field {
	all := make([]querypb.Field, len(fields))
	pointers := make([]*querypb.Field, len(fields))
	for i, f := range fields {
		pointers[i] = &all[i]
		e.fillField(&all[i], f)
	}
	return pointers
}

func (e fieldEncoder) fillField(out *querypb.Field, f bind.Field) {
	t, kind := f.Type, f.Type.Kind()
	out.Name, out.Table, out.Type = e.results.FromUTF8(f.Name), e.results.FromUTF8(f.Alias), wireType(t)
	length, flags := t.DisplayLength(), typeFlags(t)
	if f.Table != nil {
		out.Database = e.results.FromUTF8(e.session.DatabaseOf(f.Table))
		out.OrgTable, out.OrgName = e.results.FromUTF8(f.Table.Name), e.results.FromUTF8(f.Table.Columns[f.Ordinal].Name)
		flags |= columnFlags(f.Table, f.Ordinal)
		if t.Base == schema.LongBlob && f.Table.Columns[f.Ordinal].Geometry.Shape != "" {
			out.Type = sqltypes.Geometry
		}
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
	out.Charset = uint32(session.BinaryEncoding)
	if encoding := e.encodingOf(f); encoding != session.BinaryEncoding {
		if e.results == session.BinaryEncoding {
			encoding = session.BinaryEncoding
		}
		// The size of a TEXT type is in bytes already.
		length *= max(when(e.results != session.Unconverted || !t.IsLarge(), encoding.Width()), 1)
		out.Charset = uint32(encoding)
	}
	out.ColumnLength, out.Flags = uint32(min(length, math.MaxUint32)), uint32(flags)
}

// encodingOf is the character set in which a field's values travel.
func (e fieldEncoder) encodingOf(f bind.Field) session.Encoding {
	collation := f.Type.Collation
	if f.Type.Base == schema.JSON && f.Table == nil {
		collation = schema.JSONCollation
	} else if f.Type.Kind() != schema.KindText {
		return session.BinaryEncoding
	}
	if e.results.Converts() {
		return e.results
	}
	return session.Encoding(collation)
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
	return keyFlags(table.KeyRoles(ordinal)) |
		when(column.Type.IsLarge(), querypb.MySqlFlag_BLOB_FLAG) |
		when(column.Type.Base == schema.Year, querypb.MySqlFlag_ZEROFILL_FLAG) |
		when(column.AutoIncrement, querypb.MySqlFlag_AUTO_INCREMENT_FLAG) |
		when(column.Type.Base == schema.Timestamp && strings.HasPrefix(column.Default, "CURRENT_TIMESTAMP"),
			querypb.MySqlFlag_TIMESTAMP_FLAG) |
		when(column.Type.NotNull && column.Default == "" && !column.AutoIncrement && !column.IsGenerated(),
			querypb.MySqlFlag_NO_DEFAULT_VALUE_FLAG)
}

func keyFlags(roles schema.KeyRoles) querypb.MySqlFlag {
	return when(roles.Indexed, querypb.MySqlFlag_PART_KEY_FLAG) | when(roles.Primary, querypb.MySqlFlag_PRI_KEY_FLAG) |
		when(roles.Unique, querypb.MySqlFlag_UNIQUE_KEY_FLAG) | when(roles.Leading, querypb.MySqlFlag_MULTIPLE_KEY_FLAG)
}
