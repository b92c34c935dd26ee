package bind

import (
	"cmp"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

func (b *binder) literal(e *sqlparser.Literal) (algebra.Expr, error) {
	switch e.Type {
	case sqlparser.StrVal:
		if !utf8.ValidString(e.Val) {
			return bytesConst(e.Val, false), nil
		}
		return algebra.TextConst(e.Val, b.Env.Collation), nil
	case sqlparser.IntVal:
		if n, err := strconv.ParseInt(e.Val, 10, 64); err == nil {
			return algebra.IntConst(n), nil
		}
		if n, err := strconv.ParseUint(e.Val, 10, 64); err == nil {
			return algebra.NewConst(schema.UintValue(n), unsignedType), nil
		}
		return decimalLiteral(e.Val)
	case sqlparser.DecimalVal:
		return decimalLiteral(e.Val)
	case sqlparser.FloatVal:
		f, _ := strconv.ParseFloat(e.Val, 64)
		if math.IsInf(f, 0) {
			return nil, schema.ErrIllegalValueForType.Errorf("Illegal double '%s' value found during parsing", e.Val)
		}
		return algebra.NewConst(schema.FloatValue(f), doubleType), nil
	case sqlparser.DateVal:
		return functions.TemporalLiteral(b.Env, schema.Date, e.Val)
	case sqlparser.TimeVal:
		return functions.TemporalLiteral(b.Env, schema.Time, e.Val)
	case sqlparser.TimestampVal:
		return functions.TemporalLiteral(b.Env, schema.DateTime, e.Val)
	}
	return bytesConst(literalBytes(e), true), nil
}

// bytesConst makes a binary string. One written in hex or in bits is a number where a number is wanted.
func bytesConst(raw string, numeric bool) *algebra.Const {
	t := schema.Type{Base: schema.VarBinary, Length: len(raw), Flag: numeric, Coercibility: schema.Coercible}
	return algebra.NewConst(schema.BytesValue(raw), t)
}

// literalBytes decodes digits that the tokenizer has already checked.
func literalBytes(e *sqlparser.Literal) string {
	switch e.Type {
	case sqlparser.HexNum, sqlparser.HexVal:
		digits := strings.TrimPrefix(strings.ToLower(e.Val), "0x")
		raw, _ := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		return string(raw)
	case sqlparser.BitNum:
		digits := e.Val[len("0b"):]
		n, _ := new(big.Int).SetString("0"+digits, 2)
		return string(n.FillBytes(make([]byte, (len(digits)+7)/8)))
	}
	return e.Val
}

func decimalLiteral(text string) (algebra.Expr, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	whole = strings.TrimLeft(whole, "0")
	if len(whole)+len(fraction) > schema.MaxDigits {
		return nil, schema.ErrTooManyDigits
	}
	if len(fraction) > schema.MaxScale {
		return nil, unsupported("a number with more than 30 digits after the point", "round it, or write it with an exponent")
	}
	unscaled, _ := new(big.Int).SetString("0"+whole+fraction, 10)
	v, err := schema.BigDecimalValue(unscaled, len(fraction))
	return algebra.NewConst(v, schema.DecimalType(max(len(whole), 1)+len(fraction), len(fraction))), err
}

// introduced reads a literal's bytes in the character set written before it.
func (b *binder) introduced(e *sqlparser.IntroducerExpr) (algebra.Expr, error) {
	literal, ok := e.Expr.(*sqlparser.Literal)
	if !ok {
		return nil, unsupported("a character set before a parameter", "use CONVERT(? USING ...)")
	}
	raw, name := literalBytes(literal), strings.ToLower(strings.TrimPrefix(e.CharacterSet, "_"))
	if name == "binary" {
		return bytesConst(raw, false), nil
	}
	collation, err := schema.CharsetCollation(name)
	if err != nil {
		return nil, err
	}
	text, valid := collation.Decode(raw)
	if !valid && !collation.StoresUTF8() {
		return nil, unsupported("a string of "+name+" with a code that has no Unicode character of its own", "write it as _binary")
	}
	if !valid {
		return nil, schema.ErrInvalidCharacterString.Errorf("Invalid %s character string: '%X'", name, raw)
	}
	return algebra.TextConst(text, collation), nil
}

func (b *binder) cast(e sqlparser.Expr, to *sqlparser.ConvertType, s *scope) (algebra.Expr, error) {
	value, err := b.expr(e, s)
	if err != nil {
		return nil, err
	}
	t, err := castType(to)
	if err != nil {
		return nil, err
	}
	if to.Charset.Binary && t.Kind() == schema.KindText {
		t.Collation, err = schema.CollationNamed(cmp.Or(t.Collation, b.Env.Collation).Charset() + "_bin")
		if err != nil {
			return nil, err
		}
	}
	if unrounded := b.unrounded[value]; unrounded.exact != nil && t.Kind().Exact() {
		value = unrounded.exact
	} else if t.Kind() == schema.KindFloat {
		value = b.asDouble(value)
	}
	if to.Length != nil && *to.Length == 0 && (t.Base == schema.VarChar || t.Base == schema.Binary) {
		// In a Type, a length of 0 means unlimited, so the text is cut here.
		value, err = b.call("left", value, algebra.IntConst(0))
		if err != nil {
			return nil, err
		}
	}
	return functions.WrittenCast(b.Env, value, t)
}

func castType(to *sqlparser.ConvertType) (t schema.Type, err error) {
	if parse.IsYear(to) {
		return schema.Type{Base: schema.Year}, nil
	}
	length, scale := 0, 0
	if to.Length != nil {
		length = *to.Length
	}
	if to.Scale != nil {
		scale = *to.Scale
	}
	tooPrecise := func(most int) error {
		if length > most {
			return schema.ErrTooBigPrecision.Errorf("Too-big precision %d specified for 'CAST'. Maximum is %d.", length, most)
		}
		return nil
	}
	switch name := strings.ToLower(to.Type); name {
	case "signed":
		return schema.Type{Base: schema.BigInt}, nil
	case "unsigned":
		return unsignedType, nil
	case "decimal":
		if length == 0 && scale == 0 {
			length = 10
		}
		if scale > schema.MaxScale {
			return t, schema.ErrTooBigScale.Errorf("Too big scale %d specified for column 'CAST'. Maximum is %d.", scale, schema.MaxScale)
		}
		if scale > length {
			return t, schema.ErrScaleOverPrecision.Errorf("For float(M,D), double(M,D) or decimal(M,D), M must be >= D (column '').")
		}
		return schema.DecimalType(length, scale), tooPrecise(schema.MaxPrecision)
	case "float":
		if length <= 24 {
			return schema.Type{Base: schema.Float}, nil
		}
		return doubleType, tooPrecise(53)
	case "double", "real":
		return doubleType, nil
	case "nchar":
		return schema.TextType(length, schema.SystemCollation), nil
	case "char", "binary":
		if name == "binary" || strings.EqualFold(to.Charset.Name, "binary") {
			if to.Length == nil {
				return schema.Type{Base: schema.VarBinary}, nil
			}
			return schema.Type{Base: schema.Binary, Length: length}, nil
		}
		t = schema.TextType(length, 0)
		if to.Charset.Name != "" {
			t.Collation, err = schema.CharsetCollation(strings.Trim(to.Charset.Name, "'`"))
		}
		return t, err
	case "datetime":
		return schema.Type{Base: schema.DateTime, Scale: length}, tooPrecise(6)
	case "time":
		return schema.Type{Base: schema.Time, Scale: length}, tooPrecise(6)
	default:
		t.Base, _ = schema.BaseNamed(name)
		return t, nil
	}
}
