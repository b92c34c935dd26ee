package functions

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "ascii", params: "b", result: counted(4), eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return countResult(int((args[0].Text() + "\x00")[0]))
		}},
		stringFunction{name: "ord", params: "s", result: counted(21), eval: evalOrd},
		stringFunction{name: "soundex", params: "s", eval: evalSoundex, result: sized(func(args []algebra.Expr) int { return max(lengthOf(args[0]), 4) })},
	)
	describing := func(name string, describe func(derivation) algebra.Expr) *entry {
		return &entry{Function: algebra.Function{Name: name}, minArgs: 1, maxArgs: 1,
			bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
				d := derivationOf(env, args[0])
				if d.strength == schema.FromNumber && !isString(args[0].Type()) {
					d.collation = 0
				}
				return describe(d), nil
			}}
	}
	define(
		describing("charset", func(d derivation) algebra.Expr { return collationName(d.collation, schema.Collation.Charset) }),
		describing("collation", func(d derivation) algebra.Expr { return collationName(d.collation, schema.Collation.String) }),
		describing("coercibility", func(d derivation) algebra.Expr {
			return algebra.NewConst(schema.IntValue(int64(d.strength-schema.Explicit)), schema.Type{Base: schema.BigInt, Length: 9})
		}),
		firstBind(stringFunction{name: "char", params: "v*v", seesNull: true, eval: evalChar,
			result: generatedIn(0, func(args []algebra.Expr) int { return 4 * len(args) })}.entry(),
			func(env *Env, args []algebra.Expr) ([]algebra.Expr, error) { return convertEach(env, args, asBits) }),
		&entry{Function: algebra.Function{Name: "convert using"}, minArgs: 2, maxArgs: 2, bind: bindConvertUsing},
		firstBind(stringFunction{name: "weight_string", params: "v", eval: evalWeightString, result: generatedIn(0, weightLength)}.entry(),
			func(_ *Env, args []algebra.Expr) ([]algebra.Expr, error) {
				if t := args[0].Type(); !isString(t) && t.Kind() != schema.KindNull {
					return nil, schema.ErrUnsupported.Errorf("WEIGHT_STRING of a value of type %s is not supported; cast it to CHAR", t)
				}
				return args, nil
			}),
		firstBind(stringFunction{name: "quote", params: "s", seesNull: true, eval: evalQuote,
			result: sized(func(args []algebra.Expr) int { return max(2*lengthOf(args[0])+2, len("NULL")) })}.entry(),
			func(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
				if args[0].Type().Kind() == schema.KindNull {
					args = []algebra.Expr{algebra.NullConst(schema.Type{Base: schema.VarChar, Collation: env.collation(), Coercibility: schema.Ignorable})}
				}
				return convertEach(env, args, asText)
			}),
	)
}

func collationName(c schema.Collation, name func(schema.Collation) string) algebra.Expr {
	const longestName = 64
	text := "binary"
	if c != 0 {
		text = name(c)
	}
	t := resultString(longestName, schema.Type{Collation: schema.SystemCollation, Coercibility: schema.Coercible})
	return &algebra.Const{Value: schema.TextValue(text), T: t}
}

// bindConvertUsing is CONVERT(x USING charset).
func bindConvertUsing(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
	name, _ := knownValue(args, 1)
	if strings.EqualFold(name.Text(), "binary") {
		return Cast(env, args[0], schema.Type{Base: schema.VarBinary})
	}
	collation, err := schema.CharsetCollation(name.Text())
	if err != nil {
		return nil, err
	}
	return Cast(env, args[0], schema.TextType(0, collation))
}

// storedBytes gives a string in the character set of its type.
func storedBytes(s string, t schema.Type) []byte {
	if t.Collation == 0 {
		return []byte(s)
	}
	raw, _ := t.Collation.Encode(s)
	return raw
}

func evalOrd(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	first, _ := splitAfter(args[0], 1)
	code := 0
	for _, b := range storedBytes(first, call.Args[0].Type()) {
		code = code<<8 | int(b)
	}
	return countResult(code)
}

// asBits reads an argument as an integer of either sign.
func asBits(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if isInteger(e.Type()) {
		return e, nil
	}
	return asInt(env, e)
}

func evalChar(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	var raw []byte
	for _, arg := range args {
		if !arg.IsNull() {
			code := binary.BigEndian.AppendUint32(nil, uint32(arg.Int()))
			raw = append(append(raw, bytes.TrimLeft(code[:3], "\x00")...), code[3])
		}
	}
	return stringResult(call, string(raw))
}

func weightLength(args []algebra.Expr) int {
	if t := args[0].Type(); t.Collation != 0 {
		return t.Collation.Tables().WeightStringLen(byteLengthOf(args[0]))
	}
	return lengthOf(args[0])
}

func evalWeightString(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	t := call.Args[0].Type()
	if t.Collation == 0 {
		return args[0], nil
	}
	return stringResult(call, string(t.Collation.Tables().WeightString(nil, storedBytes(args[0].Text(), t), 0)))
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\x00", `\0`, "\x1a", `\Z`)

func evalQuote(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() {
		return stringResult(call, "NULL")
	}
	return joinedResult(call, []schema.Value{schema.TextValue("'" + quoteEscaper.Replace(args[0].Text()) + "'")}, "")
}

// evalSoundex is MySQL's variant: it has no fixed length, and a vowel does not separate equal codes.
func evalSoundex(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	const codes = "01230120022455012623010202"
	var sound []rune
	last := byte(0)
	for _, r := range args[0].Text() {
		if 'a' <= r && r <= 'z' {
			r -= 'a' - 'A'
		}
		code := byte('0')
		if 'A' <= r && r <= 'Z' {
			code = codes[r-'A']
		} else if sound == nil && r >= utf8.RuneSelf && hasOwnLetters(call.T.Collation) {
			return schema.Value{}, schema.ErrUnsupported.Errorf("SOUNDEX of %q in %s is not supported; convert the text to utf8mb4",
				r, call.T.Collation.Charset())
		} else if !soundsAsLetter(r, call.T) {
			continue
		}
		if sound == nil {
			sound, last = []rune{r}, code
		} else if code != '0' && code != last {
			sound, last = append(sound, rune(code)), code
		}
	}
	if sound == nil {
		return stringResult(call, "")
	}
	return stringResult(call, string(sound)+strings.Repeat("0", max(4-len(sound), 0)))
}

// hasOwnLetters recognizes the sets of one byte whose table of letters only MySQL has.
func hasOwnLetters(c schema.Collation) bool { return c != 0 && c.MaxWidth() == 1 && !c.MapsOneToOne() }

// soundsAsLetter reports whether a character outside A to Z may begin a sound.
func soundsAsLetter(r rune, t schema.Type) bool {
	switch {
	case t.Collation == 0 || r < utf8.RuneSelf:
		return false
	case characterWidth(t) == 1:
		return r >= 'À' && r <= 'ÿ' && r != '×' && r != '÷' || strings.ContainsRune("ƒŠŒŽšœžŸ", r)
	}
	return r >= 'À'
}
