package functions

import (
	"math"

	"kintsugi/algebra"
	"kintsugi/schema"
)

var (
	signedType   = schema.Type{Base: schema.BigInt}
	unsignedType = schema.Type{Base: schema.BigInt, Unsigned: true}
	doubleType   = schema.Type{Base: schema.Double}
)

// asInt reads an argument as a BIGINT. A fraction is rounded, and a number out of range becomes the nearest in range.
func asInt(env *Env, e algebra.Expr) (algebra.Expr, error) {
	e = numberBehind(e)
	switch t := e.Type(); t.Kind() {
	case schema.KindInt:
		return e, nil
	case schema.KindUint:
		return table["clamp"].call(nullLike(signedType, e), e), nil
	}
	return asWrappedInt(env, e)
}

// asUint reads an argument as a BIGINT UNSIGNED. A negative number wraps around.
func asUint(env *Env, e algebra.Expr) (algebra.Expr, error) { return Cast(env, e, unsignedType) }

// asDouble reads an argument as a DOUBLE.
func asDouble(env *Env, e algebra.Expr) (algebra.Expr, error) { return Cast(env, e, doubleType) }

// asDecimal reads an argument as a DECIMAL. What has no scale of its own gets that of a
// constant's digits, or else one that leaves room for any BIGINT.
func asDecimal(env *Env, e algebra.Expr) (algebra.Expr, error) {
	const inexactScale = 18
	e = numberBehind(env.digitsBehind(e, doubleType))
	t := e.Type()
	switch {
	case t.Kind() == schema.KindDecimal:
		return e, nil
	case t.Kind().Exact():
		return Cast(env, e, schema.DecimalType(t.Digits(), 0))
	case t.Kind().Temporal():
		return Cast(env, e, schema.DecimalType(temporalDigits(t)+t.Scale, t.Scale))
	}
	if c, ok := e.(*algebra.Const); ok && !c.Value.IsNull() && t.Kind() != schema.KindJSON {
		if exact, fits := exactConst(fractionOf(c.Value)); fits {
			return Cast(env, exact, schema.DecimalType(exact.T.Digits(), exact.T.Scale))
		}
	}
	return Cast(env, e, schema.DecimalType(schema.MaxPrecision, inexactScale))
}

// asNumber reads an argument as arithmetic does: a temporal value as its digits, and a string as a DOUBLE.
func asNumber(env *Env, e algebra.Expr) (algebra.Expr, error) {
	t := e.Type()
	switch {
	case t.Kind().Numeric():
		return e, nil
	case isHexLiteral(e):
		return numberBehind(e), nil
	case t.Kind().Temporal() && t.Scale > 0:
		return asDecimal(env, e)
	case t.Kind().Temporal():
		return Cast(env, e, schema.Type{Base: schema.BigInt, Length: temporalDigits(t)})
	}
	return asDouble(env, e)
}

// temporalDigits counts the digits before the point of a temporal value that is read as a number.
func temporalDigits(t schema.Type) int {
	switch t.Kind() {
	case schema.KindDate:
		return len("YYYYMMDD")
	case schema.KindTime:
		return len("HHHMMSS")
	}
	return len("YYYYMMDDHHMMSS")
}

// asText reads an argument as text. Text keeps its collation; anything else takes the connection's, or JSON's own.
func asText(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind() == schema.KindText {
		return e, nil
	}
	to := schema.TextType(0, env.collation())
	switch e.Type().Kind() {
	case schema.KindJSON:
		to.Collation = schema.JSONCollation
	case schema.KindNull:
		to.Coercibility = schema.Ignorable
	case schema.KindBytes:
		to.Coercibility = e.Type().Coercibility
	default:
		to.Coercibility = schema.FromNumber
	}
	return Cast(env, e, to)
}

// asBytes reads an argument as a binary string: text in its own character set.
func asBytes(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if e.Type().Kind() == schema.KindBytes {
		return e, nil
	}
	return Cast(env, e, schema.Type{Base: schema.VarBinary})
}

// convertEach applies one conversion to several arguments.
func convertEach(env *Env, args []algebra.Expr, convert func(*Env, algebra.Expr) (algebra.Expr, error)) ([]algebra.Expr, error) {
	converted := make([]algebra.Expr, len(args))
	for i, arg := range args {
		var err error
		if converted[i], err = convert(env, arg); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (env *Env) collation() schema.Collation {
	if env == nil || env.Collation == 0 {
		return schema.DefaultCollation
	}
	return env.Collation
}

// nullLike is t, NOT NULL exactly where all the arguments are.
func nullLike(t schema.Type, args ...algebra.Expr) schema.Type {
	t.NotNull = true
	for _, arg := range args {
		t.NotNull = t.NotNull && arg.Type().NotNull
	}
	return t
}

// isHexLiteral recognizes 0x41 and b'1000001', which are strings unless a number is wanted.
func isHexLiteral(e algebra.Expr) bool {
	c, ok := e.(*algebra.Const)
	return ok && c.T.Kind() == schema.KindBytes && c.T.Flag
}

// numberBehind is the number that an ENUM, a SET or a hexadecimal literal stands for. It leaves anything else alone.
func numberBehind(e algebra.Expr) algebra.Expr {
	if !isHexLiteral(e) {
		return SortValue(e)
	}
	raw := e.(*algebra.Const).Value.Text()
	var n uint64
	for _, b := range []byte(raw) {
		n = n<<8 | uint64(b)
	}
	t := unsignedType
	t.Length = min(int(math.Ceil(float64(8*len(raw))*math.Log10(2))), t.Digits())
	return algebra.NewConst(schema.UintValue(n), t)
}

// printedLength bounds the characters of a value's text.
func printedLength(t schema.Type) int {
	if display := t.Display; display != (schema.Display{}) {
		t.Display = schema.Display{}
		return max(display.Width, printedLength(t)+display.Places)
	}
	fraction := 0
	if t.Scale > 0 {
		fraction = 1 + t.Scale
	}
	switch t.Kind() {
	case schema.KindNull:
		return 0
	case schema.KindInt, schema.KindUint, schema.KindDecimal:
		if t.Base == schema.Bit {
			return (t.Length + 7) / 8
		}
		if t.Unsigned || t.Base == schema.Bool || t.Base == schema.Year {
			return t.Digits() - t.Scale + fraction
		}
		return 1 + max(t.Digits()-t.Scale, 1) + fraction
	case schema.KindFloat:
		return len("-1.2345678901234567e-308")
	case schema.KindDate:
		return len("YYYY-MM-DD")
	case schema.KindDateTime:
		return len("YYYY-MM-DD HH:MM:SS") + fraction
	case schema.KindTime:
		return len("-HHH:MM:SS") + fraction
	}
	return stringLength(t)
}

func stringLength(t schema.Type) int {
	switch t.Base {
	case schema.TinyText, schema.TinyBlob:
		return 1<<8 - 1
	case schema.Text, schema.Blob:
		return 1<<16 - 1
	case schema.MediumText, schema.MediumBlob:
		return 1<<24 - 1
	case schema.LongText, schema.LongBlob, schema.JSON:
		return 1<<32 - 1
	case schema.Enum, schema.Set:
		longest, all := 0, -1
		for _, member := range t.Members {
			n := len([]rune(member))
			longest, all = max(longest, n), all+n+1
		}
		if t.Base == schema.Set {
			return max(all, 0)
		}
		return longest
	}
	return t.Length
}

// stringOfLength is the narrowest string type for a length: text in a collation, or bytes where that is 0.
func stringOfLength(length int, collation schema.Collation) schema.Type {
	sizes := [...]schema.Base{schema.VarChar, schema.MediumText, schema.LongText}
	if collation == 0 {
		sizes = [...]schema.Base{schema.VarBinary, schema.MediumBlob, schema.LongBlob}
	}
	switch {
	case length < 1<<16:
		return schema.Type{Base: sizes[0], Length: length, Collation: collation}
	case length < 1<<24:
		return schema.Type{Base: sizes[1], Length: length, Collation: collation}
	}
	return schema.Type{Base: sizes[2], Length: min(length, 1<<32-1), Collation: collation}
}
