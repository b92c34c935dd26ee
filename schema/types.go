// Package schema holds MySQL's types, values, collations and tables, and the
// key encoding that every other package orders and hashes by.
package schema

import (
	"fmt"
	"strings"
)

// Engine is a database product, and so also a SQL dialect.
type Engine uint8

// The engines that a shard or the router runs.
const (
	MySQL Engine = iota
	Postgres
	DuckDB
)

// Engines lists every engine, in the order in which plans print them.
var Engines = [...]Engine{MySQL, Postgres, DuckDB}

func (e Engine) String() string { return [...]string{"mysql", "postgres", "duckdb"}[e] }

// Base is a MySQL type without its attributes.
type Base uint8

// MySQL's types. Bool is the type of a predicate: a BIGINT that is 0, 1 or NULL. No column has it.
const (
	Null Base = iota
	Bool
	TinyInt
	SmallInt
	MediumInt
	Int
	BigInt
	Year
	Bit
	Decimal
	Float
	Double
	Char
	VarChar
	TinyText
	Text
	MediumText
	LongText
	Enum
	Set
	Binary
	VarBinary
	TinyBlob
	Blob
	MediumBlob
	LongBlob
	Date
	DateTime
	Timestamp
	Time
	JSON
)

// Kind is how a type's values are held and computed with.
type Kind uint8

// The kinds. Only BIGINT UNSIGNED and BIT are KindUint: narrower unsigned types fit KindInt.
const (
	KindNull Kind = iota
	KindInt
	KindUint
	KindDecimal
	KindFloat
	KindText
	KindBytes
	KindDate
	KindDateTime
	KindTime
	KindJSON
)

var bases = [...]struct {
	name string
	kind Kind
}{
	Null: {"null", KindNull}, Bool: {"bool", KindInt},
	TinyInt: {"tinyint", KindInt}, SmallInt: {"smallint", KindInt}, MediumInt: {"mediumint", KindInt},
	Int: {"int", KindInt}, BigInt: {"bigint", KindInt}, Year: {"year", KindInt}, Bit: {"bit", KindUint},
	Decimal: {"decimal", KindDecimal}, Float: {"float", KindFloat}, Double: {"double", KindFloat},
	Char: {"char", KindText}, VarChar: {"varchar", KindText}, TinyText: {"tinytext", KindText},
	Text: {"text", KindText}, MediumText: {"mediumtext", KindText}, LongText: {"longtext", KindText},
	Enum: {"enum", KindText}, Set: {"set", KindText},
	Binary: {"binary", KindBytes}, VarBinary: {"varbinary", KindBytes}, TinyBlob: {"tinyblob", KindBytes},
	Blob: {"blob", KindBytes}, MediumBlob: {"mediumblob", KindBytes}, LongBlob: {"longblob", KindBytes},
	Date: {"date", KindDate}, DateTime: {"datetime", KindDateTime}, Timestamp: {"timestamp", KindDateTime},
	Time: {"time", KindTime}, JSON: {"json", KindJSON},
}

func (b Base) String() string { return bases[b].name }

// BaseNamed finds a type by the lower-case name that SHOW CREATE TABLE gives it.
func BaseNamed(name string) (Base, bool) {
	for b, info := range bases {
		if info.name == name {
			return Base(b), true
		}
	}
	return Null, false
}

// MarshalText stores a type by name, so that the constants above may be reordered.
func (b Base) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (b *Base) UnmarshalText(name []byte) error {
	found, ok := BaseNamed(string(name))
	if !ok {
		return fmt.Errorf("unknown type %q", name)
	}
	*b = found
	return nil
}

// Exact reports whether the kind is an integer or a decimal.
func (k Kind) Exact() bool { return k == KindInt || k == KindUint || k == KindDecimal }

// Numeric reports whether the kind is a number.
func (k Kind) Numeric() bool { return k.Exact() || k == KindFloat }

// Temporal reports whether the kind is a date, a time or both.
func (k Kind) Temporal() bool { return k == KindDate || k == KindDateTime || k == KindTime }

// Limits of DECIMAL. A type may be as wide as MySQL's, but a value must fit MaxDigits.
const (
	MaxDigits    = 38
	MaxPrecision = 65
	MaxScale     = 30
)

// Coercibility says whose collation wins where two texts meet: the lower one.
type Coercibility int8

// MySQL's coercibility levels, shifted so that a column's is the zero value.
const (
	Explicit Coercibility = iota - 2
	_
	Implicit
	SystemConstant
	Coercible
	FromNumber
	Ignorable
	Conflicting
)

// Type is the MySQL type of a column or an expression.
type Type struct {
	Base     Base `json:"base"`
	Unsigned bool `json:"unsigned,omitempty"`
	NotNull  bool `json:"not_null,omitempty"`
	// Length counts the characters of text, the bytes of a binary string, the bits of a BIT
	// and the digits of a DECIMAL. For an integer it bounds the digits; 0 means the type's own bound.
	Length int `json:"length,omitempty"`
	// Scale counts the digits after the point, of a DECIMAL or of a temporal type's seconds.
	Scale int `json:"scale,omitempty"`
	// Flag marks TINYINT(1), which clients show as a boolean.
	Flag         bool         `json:"flag,omitempty"`
	Collation    Collation    `json:"collation,omitempty"`
	Coercibility Coercibility `json:"-"`
	// Numeral marks the result of YEAR(), which is shown as a YEAR and compares as a plain number.
	Numeral bool    `json:"-"`
	Display Display `json:"display,omitzero"`
	// OddDates marks a date that comes from an adopted MySQL table, and so may be zero or partial: see OddDate.
	OddDates bool `json:"odd_dates,omitempty"`
	// Members lists the labels of an ENUM or a SET. Their values are held as text.
	Members []string `json:"members,omitempty"`
}

// DecimalType is DECIMAL(precision, scale), cut to MySQL's limits.
func DecimalType(precision, scale int) Type {
	scale = min(scale, MaxScale)
	return Type{Base: Decimal, Length: min(max(precision, scale, 1), MaxPrecision), Scale: scale}
}

// TextType is VARCHAR(length) in a collation.
func TextType(length int, collation Collation) Type {
	return Type{Base: VarChar, Length: length, Collation: collation}
}

// Kind says how the type's values are held.
func (t Type) Kind() Kind {
	if t.Base == BigInt && t.Unsigned {
		return KindUint
	}
	return bases[t.Base].kind
}

// Nullable is the same type with NULL allowed.
func (t Type) Nullable() Type {
	t.NotNull = false
	return t
}

// Digits bounds the decimal digits of an exact number, those after the point included.
func (t Type) Digits() int {
	if t.Length > 0 && t.Base != Bit {
		return t.Length
	}
	switch t.Base {
	case Bool:
		return 1
	case TinyInt:
		return 3
	case Year:
		return 4
	case SmallInt:
		return 5
	case MediumInt:
		return 8
	case Int:
		return 10
	}
	if t.Kind() == KindUint {
		return 20
	}
	return 19
}

// String spells the type as SHOW CREATE TABLE does, without its collation.
func (t Type) String() string {
	name := t.Base.String() + t.displaySuffix()
	switch t.Base {
	case TinyInt:
		if t.Flag {
			name += "(1)"
		}
	case Decimal:
		name += fmt.Sprintf("(%d,%d)", t.Length, t.Scale)
	case Char, VarChar, Binary, VarBinary, Bit:
		name += fmt.Sprintf("(%d)", t.Length)
	case DateTime, Timestamp, Time:
		if t.Scale > 0 {
			name += fmt.Sprintf("(%d)", t.Scale)
		}
	case Enum, Set:
		labels := make([]string, len(t.Members))
		for i, member := range t.Members {
			labels[i] = "'" + labelEscaper.Replace(member) + "'"
		}
		name += "(" + strings.Join(labels, ",") + ")"
	}
	if t.Unsigned && t.Base != Year && t.Base != Bit {
		name += " unsigned"
	}
	if t.Display.ZeroFill {
		name += " zerofill"
	}
	return name
}

var labelEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)
