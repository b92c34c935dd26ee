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
		stringFunction{name: "substring", aliases: []string{"substr", "mid"}, params: "si?i", result: sized(substringLength), eval: evalSubstring, native: substringForm},
		stringFunction{name: "left", params: "si", result: sized(endLength), eval: evalLeft, native: onText(endForm)},
		stringFunction{name: "right", params: "si", result: sized(endLength), eval: evalRight, native: onText(endForm)},
		stringFunction{name: "substring_index", params: "sti", result: sized(lengthOfFirst), eval: evalSubstringIndex, native: onText(substringIndexForm)},
		stringFunction{name: "reverse", params: "s", result: sized(lengthOfFirst), eval: evalReverse, native: onText(reverseForm)},
		trimming("trim", "BOTH"), trimming("ltrim", "LEADING"), trimming("rtrim", "TRAILING"),
	)
	define(&entry{internal: true, Function: algebra.Function{Name: "cut bytes", Strict: true, Eval: evalCutBytes}})
}

func substringLength(args []algebra.Expr) int {
	length := lengthOf(args[0])
	switch start, known := knownCount(args, 1); {
	case !known:
	case start > 0:
		length -= start - 1
	case -start <= length:
		length = -start
	default:
		length = 0
	}
	if n, known := knownCount(args, 2); known {
		return min(length, n)
	}
	return length
}

func evalSubstring(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	start := countOf(args[1])
	if start < 0 {
		start += characters(args[0]) + 1
	}
	if start <= 0 {
		return stringResult(call, "")
	}
	_, tail := splitAfter(args[0], start-1)
	rest, _ := stringResult(call, tail)
	head, _ := splitAfter(rest, optionalCount(args, 2, len(tail)))
	return stringResult(call, head)
}

func substringForm(p algebra.Printer, call *algebra.Call) string {
	start, known := knownCount(call.Args, 1)
	n, limited := knownCount(call.Args, 2)
	if !known || len(call.Args) == 3 && !limited || call.T.Kind() == schema.KindBytes && p.Engine() == schema.DuckDB {
		return ""
	}
	rest := ")"
	if limited {
		rest = fmt.Sprintf(", %d)", n)
	}
	switch {
	case start == 0 || limited && n <= 0:
		return expand(p, "substr({0}, 1, 0)", call.Args...)
	case start > 0:
		return expand(p, fmt.Sprintf("substr({0}, %d%s", start, rest), call.Args...)
	}
	return expand(p, fmt.Sprintf("(CASE WHEN length({0}) < %d THEN '' ELSE substr({0}, length({0}) - %d%s END)", -start, -start-1, rest), call.Args...)
}

func endLength(args []algebra.Expr) int {
	if n, known := knownCount(args, 1); known {
		return min(n, lengthOf(args[0]))
	}
	return lengthOf(args[0])
}

func evalLeft(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	head, _ := splitAfter(args[0], countOf(args[1]))
	return stringResult(call, head)
}

func evalRight(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	_, tail := splitAfter(args[0], characters(args[0])-countOf(args[1]))
	return stringResult(call, tail)
}

// endForm keeps the count from being negative, which the engines read as all but so many.
func endForm(p algebra.Printer, call *algebra.Call) string {
	count := "CAST(CASE WHEN {1} < 0 THEN 0 WHEN {1} > 1073741823 THEN 1073741823 ELSE {1} END AS INTEGER)"
	if n, known := knownCount(call.Args, 1); known {
		count = fmt.Sprint(max(n, 0))
	}
	return expand(p, call.Fn.Name+"({0}, "+count+")", call.Args...)
}

// evalSubstringIndex finds delimiters in text from the left even where it counts them from the right.
// That matters where they overlap.
func evalSubstringIndex(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	s, delimiter, n := args[0].Text(), args[1].Text(), countOf(args[2])
	if delimiter == "" || n == 0 {
		return stringResult(call, "")
	}
	if n < 0 && characterWidth(call.T) == 1 {
		end := len(s)
		for ; n < 0; n++ {
			if end = strings.LastIndex(s[:end], delimiter); end < 0 {
				return args[0], nil
			}
		}
		return stringResult(call, s[end+len(delimiter):])
	}
	skip := n
	if n < 0 {
		skip += strings.Count(s, delimiter) + 1
	}
	rest := s
	for ; skip > 0; skip-- {
		var found bool
		if _, rest, found = strings.Cut(rest, delimiter); !found {
			return args[0], nil
		}
	}
	if n < 0 {
		return stringResult(call, rest)
	}
	return stringResult(call, s[:len(s)-len(rest)-len(delimiter)])
}

// substringIndexForm covers the first and the last part, which are what is mostly asked for.
func substringIndexForm(p algebra.Printer, call *algebra.Call) string {
	delimiter, _ := knownValue(call.Args, 1)
	n, _ := knownCount(call.Args, 2)
	if delimiter.Text() == "" || n != 1 && (n != -1 || characterWidth(call.T) == 1) {
		return ""
	}
	return expand(p, fmt.Sprintf("split_part(%s, {1}, %d)", bytewiseSubject(p), n), call.Args...)
}

func evalReverse(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].Kind() == schema.KindBytes {
		raw := []byte(args[0].Text())
		slices.Reverse(raw)
		return stringResult(call, string(raw))
	}
	runes := []rune(args[0].Text())
	slices.Reverse(runes)
	return stringResult(call, string(runes))
}

// reverseForm keeps DuckDB to ASCII, as it leaves a combining mark behind its letter.
func reverseForm(p algebra.Printer, call *algebra.Call) string {
	if p.Engine() == schema.Postgres {
		return expand(p, "reverse({0})", call.Args...)
	}
	return asciiShortCut(p, call, "reverse({0})")
}

func trimming(name, side string) stringFunction {
	return stringFunction{
		name: name, params: "s?t", result: sized(lengthOfFirst),
		eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
			s, unwanted := args[0].Text(), " "
			if len(args) == 2 {
				unwanted = args[1].Text()
			}
			for more := unwanted != "" && name != "rtrim"; more; {
				s, more = strings.CutPrefix(s, unwanted)
			}
			for more := unwanted != "" && name != "ltrim"; more; {
				s, more = strings.CutSuffix(s, unwanted)
			}
			return stringResult(call, s)
		},
		mysql: func(p algebra.Printer, call *algebra.Call) string {
			if len(call.Args) == 1 {
				return sameCall(p, call)
			}
			return expand(p, "TRIM("+side+" {1} FROM {0})", call.Args...)
		},
		// The engines strip any of a set of characters, and MySQL a whole string.
		native: onText(func(p algebra.Printer, call *algebra.Call) string {
			if len(call.Args) == 1 {
				return expand(p, name+"({0}, ' ')", call.Args...)
			}
			if unwanted, _ := knownValue(call.Args, 1); characters(unwanted) != 1 {
				return ""
			}
			return expand(p, name+"({0}, {1})", call.Args...)
		}),
	}
}

// CutBytes cuts a string to at most limit bytes of its character set, and text to whole characters,
// as group_concat_max_len does.
func CutBytes(e algebra.Expr, limit int64) algebra.Expr {
	return table["cut bytes"].call(e.Type(), e, algebra.IntConst(limit))
}

func evalCutBytes(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	s, limit := args[0].Text(), countOf(args[1])
	if storedLength(s, call.T) <= limit || characterWidth(call.T) == 1 {
		return evalLeft(call, args)
	}
	for at, r := range s {
		if limit -= call.T.Collation.EncodedWidth(r); limit < 0 {
			return stringResult(call, s[:at])
		}
	}
	return args[0], nil
}
