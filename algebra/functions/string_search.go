package functions

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "length", aliases: []string{"octet_length"}, params: "s", result: counted(10), eval: evalByteLength(1), native: byteLengthForm("%s({0})")},
		stringFunction{name: "bit_length", params: "s", result: counted(10), eval: evalByteLength(8), native: byteLengthForm("(CAST(%s({0}) AS BIGINT) * 8)")},
		stringFunction{name: "char_length", aliases: []string{"character_length"}, params: "s", result: counted(10), native: charLengthForm,
			eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
				return countResult(characters(args[0]))
			}},
		stringFunction{name: "locate", aliases: []string{"position"}, params: "ts?i", result: counted(11), eval: evalLocate, native: onText(locateForm)},
		stringFunction{name: "find_in_set", params: "==", result: counted(3), eval: evalFindInSet, native: onText(findInSetForm)},
	)
	define(
		firstBind(stringFunction{name: "strcmp", params: "==", result: counted(2), eval: evalStrcmp, native: strcmpForm}.entry(), strcmpArguments),
		&entry{Function: algebra.Function{Name: "instr"}, minArgs: 2, maxArgs: 2,
			bind: func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
				return Call(env, "locate", args[1], args[0])
			}},
		firstBind(stringFunction{name: "field", params: "vv*v", seesNull: true, eval: evalField, native: fieldForm,
			result: typed(schema.Type{Base: schema.BigInt, Length: 2, NotNull: true})}.entry(), fieldArguments),
	)
}

func evalByteLength(unit int) func(*algebra.Call, []schema.Value) (schema.Value, error) {
	return func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
		return countResult(unit * storedLength(args[0].Text(), call.Args[0].Type()))
	}
}

// byteCounter names the engine's function that counts a string's bytes in its MySQL character set, if it has one.
func byteCounter(p algebra.Printer, t schema.Type) string {
	switch {
	case t.Kind() == schema.KindBytes:
		return "octet_length"
	case characterWidth(t) == 1:
		return "length"
	case !t.Collation.StoresUTF8():
		return ""
	}
	return byEngine(p, "octet_length", "strlen")
}

func byteLengthForm(format string) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string {
		counter := byteCounter(p, call.Args[0].Type())
		if counter == "" {
			return ""
		}
		return expand(p, fmt.Sprintf(format, counter), call.Args...)
	}
}

func charLengthForm(p algebra.Printer, call *algebra.Call) string {
	if call.Args[0].Type().Kind() == schema.KindBytes {
		return expand(p, "octet_length({0})", call.Args...)
	}
	return expand(p, "length({0})", call.Args...)
}

// comparesBytes reports whether a collation, or the 0 of binary strings, tells all characters apart.
func comparesBytes(c schema.Collation) bool { return c == 0 || strings.HasSuffix(c.String(), "_bin") }

// evalLocate finds the first character from which the text's weights begin with those of the needle.
// So 'ss' and 's' are both found in 'ß'.
func evalLocate(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	start, collation := optionalCount(args, 2, 1), call.Args[1].Type().Collation
	if start < 1 || start > characters(args[1])+1 {
		return countResult(0)
	}
	_, rest := splitAfter(args[1], start-1)
	needle := args[0].Text()
	simple := collation == schema.DefaultCollation && isVisibleASCII(needle) && isVisibleASCII(rest)
	if simple {
		needle, rest = strings.ToLower(needle), strings.ToLower(rest)
	}
	if simple || needle == "" || comparesBytes(collation) {
		at := strings.Index(rest, needle)
		switch {
		case at < 0:
			return countResult(0)
		case collation != 0:
			at = utf8.RuneCountInString(rest[:at])
		}
		return countResult(start + at)
	}
	tables := collation.Tables()
	text, _ := collation.Encode(rest)
	prefix, _ := collation.Encode(needle)
	for ; len(text) > 0; start++ {
		if tables.Collate(text, prefix, true) == 0 {
			return countResult(start)
		}
		_, width, _ := tables.Charset().DecodeRune(text)
		text = text[max(width, 1):]
	}
	return countResult(0)
}

func isVisibleASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// evalFindInSet counts trailing spaces under every collation.
func evalFindInSet(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[1].Text() == "" {
		return countResult(0)
	}
	wanted := func(member string) bool { return member == args[0].Text() }
	if collation := call.Args[0].Type().Collation; !comparesBytes(collation) {
		needle, _ := collation.Encode(args[0].Text())
		wanted = func(member string) bool {
			encoded, _ := collation.Encode(member)
			return collation.Tables().Collate(encoded, needle, false) == 0
		}
	}
	position := 0
	for member := range strings.SplitSeq(args[1].Text(), ",") {
		if position++; wanted(member) {
			return countResult(position)
		}
	}
	return countResult(0)
}

// searchKeys prints the arguments so that the engine compares them as MySQL does, or gives nil.
func searchKeys(p algebra.Printer, args []algebra.Expr) []string {
	keys := make([]string, len(args))
	for i, arg := range args {
		var ok bool
		if keys[i], ok = p.Key(arg); !ok || !repeatable(arg) {
			return nil
		}
	}
	return keys
}

// strcmpArguments refuses a constant that = could not compare with a date, as MySQL does before it compares their text.
func strcmpArguments(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	for i, arg := range args {
		if other := args[1-i]; arg.Type().Kind().Temporal() && isConst(other) && isString(other.Type()) {
			_, err := Call(env, "=", args...)
			return args, err
		}
	}
	return args, nil
}

func evalStrcmp(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	return countResult(schema.Compare(args[0], args[1], call.Args[0].Type().Collation))
}

func strcmpForm(p algebra.Printer, call *algebra.Call) string {
	keys := searchKeys(p, call.Args)
	if keys == nil || p.Engine() == schema.DuckDB && call.Args[0].Type().Collation != schema.BytewiseText {
		return "" // one call of Go is cheaper than several for weights
	}
	return fmt.Sprintf("(CASE WHEN %[1]s < %[2]s THEN -1 WHEN %[1]s > %[2]s THEN 1 WHEN %[1]s = %[2]s THEN 0 END)", keys[0], keys[1])
}

// fieldArguments compares as strings where all arguments are strings, exactly where all are exact
// numbers, and otherwise as doubles. Integers compare by their 64 bits, so -1 finds 2^64 - 1.
func fieldArguments(env *Env, args []algebra.Expr) ([]algebra.Expr, error) {
	hasNumber := slices.ContainsFunc(args, func(e algebra.Expr) bool { return e.Type().Kind().Numeric() })
	hasInexact := slices.ContainsFunc(args, func(e algebra.Expr) bool { return !e.Type().Kind().Exact() })
	hasDecimal := slices.ContainsFunc(args, func(e algebra.Expr) bool { return e.Type().Kind() == schema.KindDecimal })
	switch {
	case !hasNumber:
		texts, _, err := comparableText(env, "field", args...)
		return texts, err
	case hasInexact:
		return convertEach(env, args, asDouble)
	case hasDecimal:
		return args, nil
	}
	return convertEach(env, args, asWrappedInt)
}

func evalField(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	return countResult(1 + slices.IndexFunc(args[1:], func(item schema.Value) bool {
		return !item.IsNull() && schema.Compare(args[0], item, call.Args[0].Type().Collation) == 0
	}))
}

func fieldForm(p algebra.Printer, call *algebra.Call) string {
	// DuckDB would compare decimals of far-apart scales in a type that cannot hold them all.
	if p.Engine() == schema.DuckDB && slices.ContainsFunc(call.Args, func(e algebra.Expr) bool { return e.Type().Kind() == schema.KindDecimal }) {
		return ""
	}
	keys := searchKeys(p, call.Args)
	if keys == nil {
		return ""
	}
	sql := "(CASE " + keys[0]
	for i, key := range keys[1:] {
		sql += fmt.Sprintf(" WHEN %s THEN %d", key, i+1)
	}
	return sql + " ELSE 0 END)"
}
