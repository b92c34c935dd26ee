package functions

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "unhex", params: "b", eval: evalUnhex,
			result: generatedIn(0, func(args []algebra.Expr) int { return (lengthOf(args[0]) + 1) / 2 })},
		stringFunction{name: "to_base64", params: "b", eval: evalToBase64, mysql: inConnectionCollation,
			result: generated(func(args []algebra.Expr) int { return base64Length(lengthOf(args[0])) })},
		stringFunction{name: "from_base64", params: "b", eval: evalFromBase64,
			result: generatedIn(0, func(args []algebra.Expr) int { return lengthOf(args[0]) * 3 / 4 })},
		stringFunction{name: "sha2", params: "bi", result: generated(digestLength), eval: evalSHA2, mysql: inConnectionCollation, native: sha2Form},
		classicDigest("md5", nil, md5.New, template("md5({0})")),
		classicDigest("sha1", []string{"sha"}, sha1.New, sha1Form),
	)
	define(firstBind(stringFunction{name: "hex", params: "v", result: generated(hexLength), eval: evalHex, mysql: inConnectionCollation, native: hexForm}.entry(), hexArguments))
}

// hexArguments reads a number as 64 bits, and anything else as bytes.
func hexArguments(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	switch kind := args[0].Type().Kind(); {
	case kind == schema.KindInt || kind == schema.KindUint:
		return args, nil
	case kind.Numeric():
		return convertEach(env, args, asInt)
	}
	return convertEach(env, args, asBytes)
}

func hexLength(args []algebra.Expr) int {
	if args[0].Type().Kind() == schema.KindBytes {
		return 2 * lengthOf(args[0])
	}
	return 16
}

func evalHex(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].Kind() != schema.KindBytes {
		return stringResult(call, strings.ToUpper(strconv.FormatUint(args[0].Uint(), 16)))
	}
	if 2*len(args[0].Text()) > packetLimit {
		return schema.Value{}, nil
	}
	return stringResult(call, fmt.Sprintf("%X", args[0].Text()))
}

func hexForm(p algebra.Printer, call *algebra.Call) string {
	switch call.Args[0].Type().Kind() {
	case schema.KindBytes:
		return withinPacket(p, call, expand(p, byEngine(p, "upper(encode({0}, 'hex'))", "hex({0})"), call.Args...))
	case schema.KindInt:
		return expand(p, "upper(to_hex(CAST({0} AS BIGINT)))", call.Args...)
	}
	return ""
}

func evalUnhex(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	digits := args[0].Text()
	raw, err := hex.DecodeString("0"[:len(digits)%2] + digits)
	return decodedResult(call, raw, err == nil)
}

// decodedResult is NULL where the text was not in the encoding.
func decodedResult(call *algebra.Call, raw []byte, valid bool) (schema.Value, error) {
	if !valid {
		return schema.Value{}, nil
	}
	return stringResult(call, string(raw))
}

const base64LineLength = 76

func base64Length(bytes int) int {
	n := base64.StdEncoding.EncodedLen(bytes)
	return n + max(n-1, 0)/base64LineLength
}

func base64Lines(raw string) string {
	text := make([]byte, 0, base64Length(len(raw))+1)
	for line := range slices.Chunk([]byte(raw), base64LineLength/4*3) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return string(text[:max(len(text)-1, 0)])
}

func evalToBase64(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if base64Length(len(args[0].Text())) >= packetLimit {
		return schema.Value{}, nil
	}
	return stringResult(call, base64Lines(args[0].Text()))
}

func evalFromBase64(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	text := slices.DeleteFunc([]byte(args[0].Text()), func(b byte) bool { return strings.IndexByte(whitespace+"\xa0", b) >= 0 })
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	return decodedResult(call, raw, err == nil)
}

// classicDigest is a hash function of MySQL 8. A MySQL shard never runs it, as 9.6 needs a component for that.
func classicDigest(name string, aliases []string, newHash func() hash.Hash, native algebra.Form) stringFunction {
	return stringFunction{
		name: name, aliases: aliases, params: "b", result: generated(fixedLength(2 * newHash().Size())), native: native,
		mysql: func(algebra.Printer, *algebra.Call) string { return "" },
		eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			digest := newHash()
			digest.Write([]byte(args[0].Text()))
			return stringResult(call, hex.EncodeToString(digest.Sum(nil)))
		},
	}
}

func sha1Form(p algebra.Printer, call *algebra.Call) string {
	return expand(p, byEngine(p, "", "sha1({0})"), call.Args...)
}

func digestLength(args []algebra.Expr) int {
	switch bits, known := knownCount(args, 1); {
	case !known:
		return 2 * sha512.Size
	case bits == 224 || bits == 384 || bits == 512:
		return bits / 4
	}
	return 2 * sha256.Size
}

func evalSHA2(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	raw := []byte(args[0].Text())
	switch args[1].Int() {
	case 224:
		return stringResult(call, fmt.Sprintf("%x", sha256.Sum224(raw)))
	case 0, 256:
		return stringResult(call, fmt.Sprintf("%x", sha256.Sum256(raw)))
	case 384:
		return stringResult(call, fmt.Sprintf("%x", sha512.Sum384(raw)))
	case 512:
		return stringResult(call, fmt.Sprintf("%x", sha512.Sum512(raw)))
	}
	return schema.Value{}, nil
}

func sha2Form(p algebra.Printer, call *algebra.Call) string {
	if bits, known := knownCount(call.Args, 1); !known || bits != 0 && bits != 256 {
		return ""
	}
	return expand(p, byEngine(p, "encode(sha256({0}), 'hex')", "sha256({0})"), call.Args...)
}
