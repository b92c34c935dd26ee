package bind

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// PlainLiteral reads a literal without the binder, as bulk INSERTs hold millions of them.
// It reports false for any other expression.
func PlainLiteral(e sqlparser.Expr, to *schema.Type) (schema.Value, bool) {
	switch e := e.(type) {
	case *sqlparser.Literal:
		return literalValue(e, to)
	case *sqlparser.NullVal:
		return schema.Value{}, true
	case sqlparser.BoolVal:
		return schema.BoolValue(bool(e)), true
	case *sqlparser.UnaryExpr:
		number, ok := e.Expr.(*sqlparser.Literal)
		switch {
		case !ok:
		case e.Operator == sqlparser.UMinusOp:
			return numberValue(number.Type, "-"+number.Val)
		case e.Operator == sqlparser.UPlusOp:
			return numberValue(number.Type, number.Val)
		}
	case *sqlparser.IntroducerExpr:
		text, ok := e.Expr.(*sqlparser.Literal)
		if ok && text.Type == sqlparser.StrVal && strings.EqualFold(e.CharacterSet, "_binary") {
			return schema.BytesValue(text.Val), true
		}
		if ok && text.Type == sqlparser.StrVal && strings.EqualFold(e.CharacterSet, "_utf8mb4") {
			return schema.TextValue(text.Val), true
		}
	}
	return schema.Value{}, false
}

func literalValue(l *sqlparser.Literal, to *schema.Type) (schema.Value, bool) {
	switch l.Type {
	case sqlparser.StrVal:
		return schema.TextValue(l.Val), true
	case sqlparser.HexVal:
		return hexValue(l.Val, to)
	case sqlparser.HexNum:
		digits := l.Val[len("0x"):]
		return hexValue(strings.Repeat("0", len(digits)%2)+digits, to)
	case sqlparser.BitNum:
		digits := l.Val[len("0b"):]
		bits, ok := new(big.Int).SetString("0"+digits, 2)
		if !ok {
			return schema.Value{}, false
		}
		return rawValue(bits.FillBytes(make([]byte, (len(digits)+7)/8)), to), true
	}
	return numberValue(l.Type, l.Val)
}

func hexValue(digits string, to *schema.Type) (schema.Value, bool) {
	raw, err := hex.DecodeString(digits)
	return rawValue(raw, to), err == nil
}

// rawValue is a hexadecimal or bit literal: a number to a numeric column, and bytes to any other.
func rawValue(raw []byte, to *schema.Type) schema.Value {
	if !to.Kind().Numeric() || to.Base == schema.Bit {
		return schema.BytesValue(string(raw))
	}
	if len(raw) > 8 {
		return schema.FloatValue(math.Inf(1)) // out of every column's range, as in MySQL
	}
	return schema.UintValue(new(big.Int).SetBytes(raw).Uint64())
}

func numberValue(kind sqlparser.ValType, text string) (schema.Value, bool) {
	switch kind {
	case sqlparser.FloatVal:
		f, err := strconv.ParseFloat(text, 64)
		return schema.FloatValue(f), err == nil
	case sqlparser.IntVal:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return schema.IntValue(n), true
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return schema.UintValue(n), true
		}
	case sqlparser.DecimalVal:
	default:
		return schema.Value{}, false
	}
	_, fraction, _ := strings.Cut(text, ".")
	exact := schema.Type{Base: schema.Decimal, Length: schema.MaxDigits, Scale: len(fraction)}
	if v, err := schema.Assign(schema.TextValue(text), schema.Type{}, exact); err == nil && exact.Scale <= schema.MaxDigits {
		return v, true
	}
	// A column may round what is too long for a Value, so the digits go to it as they stand.
	return schema.TextValue(text), true
}
