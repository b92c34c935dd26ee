package functions

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "concat", params: "c*c", result: sized(totalLength), eval: evalConcat, native: concatForm},
		stringFunction{name: "concat_ws", params: "cc*c", seesNull: true, result: sized(separatedLength), eval: evalConcatWS, native: onText(concatWSForm)},
		stringFunction{name: "lpad", params: "sit", result: paddedType, eval: evalPad, native: onText(padForm)},
		stringFunction{name: "rpad", params: "sit", result: paddedType, eval: evalPad, native: onText(padForm)},
		stringFunction{name: "repeat", params: "si", result: repeatedType, eval: evalRepeat, native: onText(repeatForm)},
		stringFunction{name: "space", params: "i", result: spacesType, eval: evalSpace, mysql: inConnectionCollation},
		stringFunction{name: "replace", params: "stt", result: sized(replacedLength), eval: evalReplace, native: onText(replaceForm)},
		stringFunction{name: "insert", params: "siit", eval: evalInsert,
			result: sized(func(args []algebra.Expr) int { return lengthOf(args[0]) + lengthOf(args[3]) })},
		stringFunction{name: "elt", params: "ic*c", seesNull: true, eval: evalElt, native: eltForm,
			result: func(_ *Env, shared schema.Type, _ []algebra.Expr) schema.Type {
				return resultString(shared.Length, shared)
			}},
		stringFunction{name: "make_set", params: "uc*c", seesNull: true, eval: evalMakeSet,
			result: sized(func(args []algebra.Expr) int { return totalLength(args[1:]) + len(args) - 2 })},
		stringFunction{name: "export_set", params: "ucc?ci", result: sized(exportedLength), eval: evalExportSet},
	)
}

func totalLength(args []algebra.Expr) int {
	total := 0
	for _, arg := range args {
		total += lengthOf(arg)
	}
	return total
}

func separatedLength(args []algebra.Expr) int {
	return totalLength(args[1:]) + (len(args)-2)*lengthOf(args[0])
}

// joinedResult joins the parts that are not NULL, unless they would pass packetLimit.
func joinedResult(call *algebra.Call, parts []schema.Value, separator string) (schema.Value, error) {
	texts := make([]string, 0, 8)
	for _, part := range parts {
		if !part.IsNull() {
			texts = append(texts, part.Text())
		}
	}
	gap := storedLength(separator, call.T)
	size := -gap
	for _, text := range texts {
		size += gap + storedLength(text, call.T)
	}
	if size > packetLimit {
		return schema.Value{}, nil
	}
	return stringResult(call, strings.Join(texts, separator))
}

func evalConcat(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	return joinedResult(call, args, "")
}

func concatForm(p algebra.Printer, call *algebra.Call) string {
	return withinPacket(p, call, "("+strings.Join(printEach(call.Args, p.Value), " || ")+")")
}

// withinPacket makes a result NULL where it passes packetLimit.
func withinPacket(p algebra.Printer, call *algebra.Call, sql string) string {
	if fitsPacket(call.T) {
		return sql
	}
	if !repeatable(call) {
		return ""
	}
	return fmt.Sprintf("(CASE WHEN %s(%s) <= %d THEN %s END)", byteCounter(p, call.T), algebra.Bare(sql), packetLimit, sql)
}

func evalConcatWS(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() {
		return schema.Value{}, nil
	}
	return joinedResult(call, args[1:], args[0].Text())
}

func concatWSForm(p algebra.Printer, call *algebra.Call) string {
	const maxPostgresArguments = 100
	if len(call.Args) > maxPostgresArguments {
		return ""
	}
	return withinPacket(p, call, expand(p, "concat_ws({*})", call.Args...))
}

// timesCount types a string of so many characters for each of a count.
func timesCount(each int, args []algebra.Expr, count int, like schema.Type) schema.Type {
	if n, known := knownCount(args, count); known && n >= 0 {
		return resultString(min(each*n, packetLimit/characterWidth(like)), like)
	}
	return resultString(unknownLength, like)
}

func paddedType(_ *Env, shared schema.Type, args []algebra.Expr) schema.Type {
	return timesCount(1, args, 1, shared)
}

func evalPad(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	n, pad := countOf(args[1]), args[2]
	missing := n - characters(args[0])
	switch {
	case n < 0:
		return schema.Value{}, nil
	case missing <= 0:
		return evalLeft(call, args)
	case n*characterWidth(call.T) > packetLimit:
		return schema.Value{}, nil
	case pad.Text() == "":
		return args[0], nil
	}
	part, _ := splitAfter(pad, missing%characters(pad))
	filling := strings.Repeat(pad.Text(), missing/characters(pad)) + part
	if call.Fn.Name == "lpad" {
		return stringResult(call, filling+args[0].Text())
	}
	return stringResult(call, args[0].Text()+filling)
}

func padForm(p algebra.Printer, call *algebra.Call) string {
	if pad, _ := knownValue(call.Args, 2); pad.Text() == "" {
		return ""
	}
	return smallCountForm(p, call, call.Fn.Name+"({0}, %d, {2})")
}

// smallCountForm prints a call whose second argument is a constant that keeps the result within packetLimit.
func smallCountForm(p algebra.Printer, call *algebra.Call, format string) string {
	n, known := knownCount(call.Args, 1)
	if !known || n < 0 || call.T.Length >= unknownLength {
		return ""
	}
	return expand(p, fmt.Sprintf(format, n), call.Args...)
}

func repeatedType(_ *Env, shared schema.Type, args []algebra.Expr) schema.Type {
	return timesCount(lengthOf(args[0]), args, 1, shared)
}

func evalRepeat(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	s, n := args[0].Text(), max(countOf(args[1]), 0)
	if n > 1 && storedLength(s, call.T)*n > packetLimit {
		return schema.Value{}, nil
	}
	return stringResult(call, strings.Repeat(s, n))
}

func repeatForm(p algebra.Printer, call *algebra.Call) string {
	return smallCountForm(p, call, "repeat({0}, %d)")
}

func spacesType(env *Env, _ schema.Type, args []algebra.Expr) schema.Type {
	return timesCount(1, args, 0, schema.Type{Collation: env.collation(), Coercibility: schema.Coercible})
}

func evalSpace(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	return evalRepeat(call, []schema.Value{schema.TextValue(" "), args[0]})
}

func replacedLength(args []algebra.Expr) int {
	return min(lengthOf(args[0]), 1<<31) * max(min(lengthOf(args[2]), 1<<31)-1, 1)
}

func evalReplace(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	s, from, to := args[0].Text(), args[1].Text(), args[2].Text()
	if from == "" {
		return args[0], nil
	}
	growth := storedLength(to, call.T) - storedLength(from, call.T)
	if growth > 0 && storedLength(s, call.T)+growth*strings.Count(s, from) > packetLimit {
		return schema.Value{}, nil
	}
	return stringResult(call, strings.ReplaceAll(s, from, to))
}

func replaceForm(p algebra.Printer, call *algebra.Call) string {
	from, _ := knownValue(call.Args, 1)
	to, known := knownValue(call.Args, 2)
	shrinks := known && len(to.Text()) <= len(from.Text()) && characters(to) <= characters(from)
	if !shrinks && lengthOf(call.Args[0]) > packetLimit/max(byteLengthOf(call.Args[2]), characterWidth(call.T)) {
		return ""
	}
	return expand(p, "replace("+bytewiseSubject(p)+", {1}, {2})", call.Args...)
}

// evalInsert follows MySQL in testing the position against the length in bytes first.
func evalInsert(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	start, n := countOf(args[1]), countOf(args[2])
	if start < 1 || start > storedLength(args[0].Text(), call.T) || start > characters(args[0])+1 {
		return args[0], nil
	}
	head, _ := splitAfter(args[0], start-1)
	tail := ""
	if n >= 0 {
		_, tail = splitAfter(args[0], start-1+n)
	}
	return joinedResult(call, []schema.Value{schema.BytesValue(head), args[3], schema.BytesValue(tail)}, "")
}

func evalElt(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if n := countOf(args[0]); !args[0].IsNull() && n >= 1 && n < len(args) {
		return args[n], nil
	}
	return schema.Value{}, nil
}

func eltForm(p algebra.Printer, call *algebra.Call) string {
	text := "(CASE {0}"
	for i := 1; i < len(call.Args); i++ {
		text += fmt.Sprintf(" WHEN %d THEN {%d}", i, i)
	}
	if algebra.Volatile(call.Args[0]) {
		return ""
	}
	return expand(p, text+" END)", call.Args...)
}

func evalMakeSet(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() {
		return schema.Value{}, nil
	}
	members := slices.Clone(args[1:])
	for i := range members {
		if args[0].Uint()>>i&1 == 0 {
			members[i] = schema.Value{}
		}
	}
	return joinedResult(call, members, ",")
}

func exportedLength(args []algebra.Expr) int {
	separator := 1
	if len(args) > 3 {
		separator = lengthOf(args[3])
	}
	return 64*max(lengthOf(args[1]), lengthOf(args[2])) + 63*separator
}

func evalExportSet(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	separator, n := ",", optionalCount(args, 4, 64)
	if len(args) > 3 {
		separator = args[3].Text()
	}
	if n < 0 || n > 64 {
		n = 64
	}
	marks := make([]schema.Value, n)
	for i := range marks {
		marks[i] = args[2-args[0].Uint()>>i&1]
	}
	return joinedResult(call, marks, separator)
}
