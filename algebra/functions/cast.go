package functions

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	conversion := func(name string, eval func(*algebra.Call, []schema.Value) (schema.Value, error), mysql, others algebra.Form) *entry {
		return &entry{internal: true, Function: algebra.Function{Name: name, Strict: true, Eval: eval, Forms: forms(mysql, others, others)}}
	}
	define(
		conversion("to integer", toInteger, toIntegerOnMySQL, narrowFirst(toIntegerForm, roomToRound)),
		conversion("to fitting integer", toFittingInteger, toIntegerOnMySQL, toFittingIntegerForm),
		conversion("column integer", columnInteger, nil, nil),
		conversion("clamp", clampToSigned, template("CAST(LEAST({0}, 9223372036854775807) AS SIGNED)"),
			template("CAST(CASE WHEN {0} > 9223372036854775807 THEN 9223372036854775807 ELSE {0} END AS BIGINT)")),
		conversion("to decimal", toDecimal, toDecimalOnMySQL, narrowFirst(toDecimalForm, roomToRound)),
		conversion("to double", toDouble, template("CAST({0} AS DOUBLE)"), narrowFirst(toDoubleForm, roomInDouble)),
		conversion("to float", toFloat, nil, nil),
		conversion("to text", toText, toTextOnMySQL, toTextForm),
		conversion("to bytes", toBytes, toBytesOnMySQL, toBytesForm),
		conversion("resize", resize, resizeOnMySQL, resizeForm),
	)
}

// Cast is CAST(e AS to). For a string, a Length of 0 cuts nothing; for text, a Collation of 0 is the connection's.
func Cast(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	if to.Kind() == schema.KindText && to.Collation == 0 {
		to.Collation = env.collation()
	}
	from := e.Type()
	switch {
	case from.Kind() == schema.KindNull || to.Kind() == schema.KindNull:
		return algebra.NullConst(to), nil
	case env.castsByArm(e, to):
		return castArms(env, e, to)
	case to.Kind() == schema.KindJSON:
		return castJSON(env, e, to)
	case to.Kind().Temporal() && from.Base == schema.Bit:
		return nil, schema.ErrUnsupported.Errorf("a BIT value has no one meaning as a date or a time; cast it to UNSIGNED first")
	case to.Kind() == schema.KindTime && from.Kind() == schema.KindUint:
		return castTemporal(env, castNumber(e, signedType), to)
	case to.Kind().Temporal() || to.Base == schema.Year:
		return castTemporal(env, e, to)
	case !to.Kind().Numeric():
		return castToString(env, e, to)
	case from.Kind() == schema.KindJSON:
		return castJSON(env, e, to)
	case from.Kind().Temporal():
		return castTemporal(env, e, to)
	}
	return env.castNumber(numberBehind(env.digitsBehind(e, to)), to), nil
}

// castNumber converts a number or a string to a number, and checks nothing.
func castNumber(e algebra.Expr, to schema.Type) algebra.Expr { return new(Env).castNumber(e, to) }

func (env *Env) castNumber(e algebra.Expr, to schema.Type) algebra.Expr {
	if name := algebra.CallOf(e, "dayname"); name != nil && !isInteger(to) {
		// MySQL reads DAYNAME as WEEKDAY where it wants a number with a fraction.
		e = table["weekday"].call(countType(1), name.Args...)
	}
	from := e.Type()
	to = nullLike(to, e)
	name := "to integer"
	switch {
	case to.Kind() == schema.KindDecimal:
		name = "to decimal"
	case to.Base == schema.Float:
		name = "to float"
	case to.Base == schema.Double:
		name = "to double"
	case isFloat(from) && !isColumn(e) && !isFloatLiteral(e):
		name = "to fitting integer"
	case to.Length == 0 && from.Kind().Exact() && (!to.Unsigned || from.Unsigned) && wholeDigits(from) < safeDigits:
		to.Length = wholeDigits(from) + min(from.Scale, 1)
	}
	sameDigits := to.Kind() != schema.KindDecimal || from.Length == to.Length && from.Scale == to.Scale
	if from.Base == to.Base && from.Unsigned == to.Unsigned && from.Display == to.Display && sameDigits {
		return e
	}
	if isString(from) {
		return env.variant(name).call(to, e)
	}
	return env.narrowing(name).call(to, e)
}

// narrowing is a conversion to a type that may be too small. Only a written cast is checked for that.
func (env *Env) narrowing(name string) *entry {
	if env == nil || !env.inWrittenCast {
		return table[name]
	}
	return env.variant(name)
}

// isFloatLiteral leaves out a negative constant, which MySQL computes from a literal.
func isFloatLiteral(e algebra.Expr) bool {
	c, ok := e.(*algebra.Const)
	return ok && c.Value.Float() >= 0
}

// safeDigits is how many digits a BIGINT holds, whatever they are.
const safeDigits = 18

func wholeDigits(t schema.Type) int { return t.Digits() - t.Scale }

func castToString(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	e = unpaddedYear(e)
	if e.Type().Display != (schema.Display{}) {
		e = displayedText(e, schema.Type{Base: schema.VarChar, Collation: cmp.Or(to.Collation, env.collation()), Coercibility: to.Coercibility})
	}
	from := e.Type()
	if from.Kind() == schema.KindJSON || from.Kind().Temporal() {
		printed, cast := schema.Type{Base: schema.VarChar, Collation: to.Collation, Coercibility: to.Coercibility}, castTemporal
		if from.Kind() == schema.KindJSON {
			printed.Collation, cast = schema.JSONCollation, castJSON
		} else if to.Collation == 0 {
			printed.Collation = env.collation()
		}
		var err error
		if e, err = cast(env, e, printed); err != nil {
			return nil, err
		}
		from = e.Type()
	}
	length := printedLength(from)
	if to.Kind() == schema.KindBytes && from.Kind() == schema.KindText {
		length *= from.Collation.MaxWidth()
	}
	whole := nullLike(stringOfLength(length, to.Collation), e)
	whole.Coercibility = to.Coercibility
	switch {
	case to.Kind() == schema.KindBytes && (from.Kind() != schema.KindBytes || from.Flag):
		e = table["to bytes"].call(whole, e)
	case to.Kind() == schema.KindBytes:
	case from.Kind() == schema.KindBytes || from.Base == schema.Bit:
		e = table["to text"].call(whole.Nullable(), e)
	case from.Kind() != schema.KindText || !holdsAllOf(to.Collation, from.Collation):
		e = table["to text"].call(whole, e)
	case from.Collation != to.Collation || from.Coercibility != to.Coercibility || from.Base == schema.Enum || from.Base == schema.Set:
		e = Retag(e, whole)
	}
	if to.Length == 0 {
		return e, nil
	}
	sized := nullLike(stringOfLength(to.Length, to.Collation), e)
	sized.Coercibility = to.Coercibility
	return env.narrowing("resize").call(sized, e), nil
}

// holdsAllOf reports whether one collation's character set has every character of another's.
func holdsAllOf(wide, narrow schema.Collation) bool {
	supplementary := func(c schema.Collation) bool { return c.Tables().Charset().SupportsSupplementaryChars() }
	if wide.Charset() == narrow.Charset() || narrow.Charset() == "ascii" {
		return true
	}
	return wide.IsUnicode() && (supplementary(wide) || !supplementary(narrow))
}

// integerValue reads 64 bits as a value of an integer type.
func integerValue(bits uint64, t schema.Type) schema.Value {
	if t.Kind() == schema.KindUint {
		return schema.UintValue(bits)
	}
	return schema.IntValue(int64(bits))
}

func toInteger(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	v := args[0]
	var n *big.Int
	switch v.Kind() {
	case schema.KindInt, schema.KindUint:
		return integerValue(v.Uint(), call.T), nil
	case schema.KindDecimal:
		n = fractionOf(v).at(0, halfAwayFromZero)
	case schema.KindFloat:
		if call.Args[0].Type().Base == schema.Float && v.Float() >= math.MaxInt64 {
			// MySQL does not check the range of a FLOAT column, and gets the processor's mark of an overflow.
			return integerValue(1<<63, call.T), nil
		}
		n, _ = big.NewFloat(math.RoundToEven(v.Float())).Int(nil)
	default:
		return integerValue(leadingInteger(v.Text()), call.T), nil
	}
	switch {
	case n.IsInt64():
		return integerValue(uint64(n.Int64()), call.T), nil
	case n.Sign() < 0:
		return integerValue(1<<63, call.T), nil
	case !call.T.Unsigned || v.Kind() == schema.KindFloat:
		return integerValue(math.MaxInt64, call.T), nil
	case n.IsUint64():
		return integerValue(n.Uint64(), call.T), nil
	}
	return integerValue(math.MaxUint64, call.T), nil
}

// toFittingInteger is for a computed double. Out of range it is an error, where a stored one becomes the nearest BIGINT.
func toFittingInteger(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if f := args[0].Float(); f < math.MinInt64 || f >= math.MaxInt64 {
		return schema.Value{}, schema.ErrOutOfRange.Errorf("BIGINT value is out of range: %g", f)
	}
	return toInteger(call, args)
}

// leadingInteger reads the integer at the start of a string, as 64 bits. Out of range, it is the nearest that they hold.
func leadingInteger(s string) uint64 {
	s = strings.TrimLeft(s, " \t")
	start := afterSign(s, 0)
	n, _ := strconv.ParseUint(s[start:afterDigits(s, start)], 10, 64)
	if strings.HasPrefix(s, "-") {
		return -min(n, 1<<63)
	}
	return n
}

// columnInteger reads a string column that stands where an integer is wanted. Unlike a cast, it does not wrap around.
func columnInteger(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	s := strings.TrimLeft(args[0].Text(), whitespace)
	n, _ := strconv.ParseInt(s[:afterDigits(s, afterSign(s, 0))], 10, 64)
	return schema.IntValue(n), nil
}

func clampToSigned(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.IntValue(int64(min(args[0].Uint(), math.MaxInt64))), nil
}

// toDecimal rounds, and gives the nearest value of the type for one beyond it.
func toDecimal(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	digits := fractionOf(args[0]).at(call.T.Scale, halfAwayFromZero)
	if limit := power(call.T.Length); digits.CmpAbs(limit) >= 0 {
		sign := big.NewInt(int64(digits.Sign()))
		digits.Sub(digits.Mul(limit, sign), sign)
	}
	return exactValue(digits, call.T)
}

func toDouble(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	return schema.FloatValue(floatOf(args[0])), nil
}

func toFloat(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	f := floatOf(args[0])
	if math.Abs(f) > math.MaxFloat32 {
		return schema.Value{}, schema.ErrOutOfRange.Errorf("DOUBLE value is out of range for FLOAT: %g", f)
	}
	return schema.FloatValue(float64(float32(f))), nil
}

// toText gives NULL for bytes that are not valid Unicode, and '?' for a character that the set lacks.
func toText(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	from, to := call.Args[0].Type(), call.T.Collation
	raw := schema.Format(args[0], from)
	switch {
	case from.Kind() == schema.KindText:
		encoded, _ := to.Encode(raw)
		raw = string(encoded)
	case from.Kind() != schema.KindBytes && from.Base != schema.Bit:
		return schema.TextValue(raw), nil
	}
	switch text, valid := to.Decode(raw); {
	case valid:
		return schema.TextValue(text), nil
	case to.IsUnicode():
		return schema.Value{}, nil
	}
	return schema.Value{}, schema.ErrUnsupported.Errorf("the bytes %.32X are not supported in %s, as they have no Unicode characters of their own; "+
		"keep them as BINARY", raw, to.Charset())
}

func toBytes(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	from := call.Args[0].Type()
	if from.Kind() == schema.KindText {
		encoded, _ := from.Collation.Encode(args[0].Text())
		return schema.BytesValue(string(encoded)), nil
	}
	return schema.BytesValue(schema.Format(args[0], from)), nil
}

// resize cuts text to the length of its type, and cuts or pads bytes.
func resize(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	const maxPacket = 64 << 20
	s, room := args[0].Text(), call.T.Length
	if call.T.Kind() == schema.KindBytes {
		if room > maxPacket {
			return schema.Value{}, schema.ErrUnsupported.Errorf("BINARY(%d) is longer than the limit of %d bytes", room, maxPacket)
		}
		return schema.BytesValue(s[:min(len(s), room)] + strings.Repeat("\x00", max(room-len(s), 0))), nil
	}
	for i := range s {
		if room == 0 {
			return schema.TextValue(s[:i]), nil
		}
		room--
	}
	return args[0], nil
}
