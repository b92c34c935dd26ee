package functions

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// DigestBits is the size of a digest. A double holds so many bits exactly.
const DigestBits = 44

// Digest is a hash of a value. It is the same on every engine, and for all values that = holds equal.
// It is the start of a SHA-256, the one good hash that all engines have.
func Digest(e algebra.Expr) algebra.Expr {
	t := nullLike(signedType, e)
	if e.Type().Kind() == schema.KindNull {
		return algebra.NullConst(t)
	}
	return table["digest"].call(t, canonicalBytes(e))
}

// canonicalBytes spells the equal values of one type alike.
func canonicalBytes(e algebra.Expr) algebra.Expr {
	cast := func(e algebra.Expr, to schema.Type) algebra.Expr {
		converted, _ := Cast(&Env{Collation: schema.DefaultCollation}, e, to) // None of these casts is ever refused.
		return converted
	}
	blob, text := schema.Type{Base: schema.VarBinary}, schema.Type{Base: schema.VarChar, Collation: schema.BytewiseText}
	switch t := e.Type(); {
	case t.Kind() == schema.KindBytes:
		return e
	case t.Kind() == schema.KindJSON:
		return Weight(e)
	case t.Kind() == schema.KindText && t.Collation == schema.BytewiseText:
		return cast(e, blob)
	case t.Kind() == schema.KindText:
		return table["unpadded weight"].call(nullLike(schema.Type{Base: schema.LongBlob}, e), e)
	case t.Kind() == schema.KindFloat:
		// The sum makes 0 of -0.
		e = Must("+", cast(Plain(e), doubleType), algebra.NewConst(schema.FloatValue(0), doubleType))
	case t.Base == schema.Bit:
		e = cast(e, unsignedType)
	}
	return cast(cast(Plain(e), text), blob)
}

func init() {
	define(
		&entry{internal: true, Function: algebra.Function{Name: "digest", Strict: true, Eval: evalDigest, Forms: forms(
			template("CAST(CONV(LEFT(SHA2({0}, 256), 11), 16, 10) AS SIGNED)"),
			template("CAST(CAST('x' || left(encode(sha256({0}), 'hex'), 11) AS BIT(44)) AS BIGINT)"),
			template("CAST('0x' || left(sha256({0}), 11) AS BIGINT)"),
		)}},
		&entry{internal: true, Function: algebra.Function{Name: "unpadded weight", Strict: true, Eval: evalUnpaddedWeight,
			Forms: forms(unpaddedWeightOnMySQL, unpaddedWeightOnPostgres, nil)}},
	)
}

func evalDigest(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	sum := sha256.Sum256([]byte(args[0].Text()))
	return schema.IntValue(int64(binary.BigEndian.Uint64(sum[:]) >> (64 - DigestBits))), nil
}

func weightString(text string, c schema.Collation) []byte {
	encoded, _ := c.Encode(text) // The text has this collation, so its character set holds it.
	return c.Tables().WeightString(nil, encoded, 0)
}

// evalUnpaddedWeight is MySQL's WEIGHT_STRING, without the trailing spaces that the collation ignores.
func evalUnpaddedWeight(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	collation := call.Args[0].Type().Collation
	weight := weightString(args[0].Text(), collation)
	if collation.Pads() {
		space := weightString(" ", collation)
		for bytes.HasSuffix(weight, space) {
			weight = weight[:len(weight)-len(space)]
		}
	}
	return schema.BytesValue(string(weight)), nil
}

func unpaddedWeightOnMySQL(p algebra.Printer, call *algebra.Call) string {
	collation := call.Args[0].Type().Collation
	if !p.Collates(collation) {
		return ""
	}
	weight := "WEIGHT_STRING(" + collatedSQL(p, p.Value(call.Args[0]), collation) + ")"
	if collation.Pads() {
		return fmt.Sprintf("TRIM(TRAILING X'%X' FROM %s)", weightString(" ", collation), weight)
	}
	return weight
}

// asciiWeights has the two bytes of MySQL's weight for each even byte b of a stored weight, from the offset b - 2 on.
var asciiWeights = sync.OnceValue(func() []byte {
	var weights []byte
	for c := range rune(128) {
		stored := schema.DefaultCollation.AppendWeight(nil, string(c))
		if len(stored) == 0 {
			continue
		}
		end := int(stored[0])
		weights = append(weights, make([]byte, max(end-len(weights), 0))...)
		copy(weights[end-2:], weightString(string(c), schema.DefaultCollation))
	}
	return weights
})

// unpaddedWeightOnPostgres reads the stored weight. That of the default collation is shortened: an even byte stands for
// the weight of an ASCII character, and an odd one precedes any other weight. Only text that is not ASCII has odd bytes.
func unpaddedWeightOnPostgres(p algebra.Printer, call *algebra.Call) string {
	text := call.Args[0]
	collation := text.Type().Collation
	if collation.Pads() || !algebra.IsColumn(text) {
		return ""
	}
	stored, ok := p.Key(text)
	if !ok {
		return ""
	}
	if collation != schema.DefaultCollation {
		return stored
	}
	const (
		ofASCII = "SELECT string_agg(substr(%[3]s, get_byte(%[2]s, i) - 1, 2), '' ORDER BY i) " +
			"FROM generate_series(0, length(%[2]s) - 1) AS r (i)"
		ofOthers = "SELECT string_agg(COALESCE(decode(m[2], 'hex'), substr(%[3]s, get_byte(decode(m[1], 'hex'), 0) - 1, 2)), " +
			"'' ORDER BY i) FROM regexp_matches(encode(%[2]s, 'hex'), '(.[02468ace])|.[13579bdf](....)', 'g') " +
			"WITH ORDINALITY AS r (m, i)"
	)
	return fmt.Sprintf("(CASE octet_length(%[1]s) = length(%[1]s) WHEN TRUE THEN COALESCE(("+ofASCII+"), '') "+
		"WHEN FALSE THEN COALESCE(("+ofOthers+"), '') END)", p.Value(text), stored, fmt.Sprintf("decode('%x', 'hex')", asciiWeights()))
}
