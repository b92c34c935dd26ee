package functions

import (
	"fmt"
	"math"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// jsonExtractForm uses PostgreSQL's type json, which keeps the text of each part as it is.
// DuckDB's functions print a part anew, in another form.
func jsonExtractForm(p algebra.Printer, call *algebra.Call) string {
	const mostWraps = 2
	text, known := knownValue(call.Args, 1)
	path, err := parseSinglePath(text.Text())
	if len(call.Args) > 2 || !known || err != nil || !readsAsJSON(p, call.Args[0]) {
		return ""
	}
	// PostgreSQL refuses \u0000 anywhere in a document, so each \u0 is disguised on the way.
	sql, args, wraps := `CAST(replace({0}, '\u0', '\u0a0') AS json)`, call.Args[:1:1], 0
	for _, leg := range path {
		switch {
		case strings.Contains(leg.label, `\u0`), leg.first > math.MaxInt32, leg.first <= math.MinInt32:
			return ""
		case leg.kind == memberLeg:
			sql, args = fmt.Sprintf("(%s -> {%d})", sql, len(args)), append(args, plainText(leg.key))
		case !leg.wraps():
			sql = fmt.Sprintf("(%s -> %d)", sql, leg.first)
		default:
			if wraps++; wraps > mostWraps {
				return ""
			}
			sql = fmt.Sprintf("(CASE json_typeof(%[1]s) WHEN 'array' THEN %[1]s -> %d ELSE %[1]s END)", sql, leg.first)
		}
	}
	return expand(p, "replace(CAST("+sql+` AS TEXT), '\u0a0', '\u0')`, args...)
}

// jsonUnquoteForm makes ->> one call of Go on DuckDB. On PostgreSQL it keeps the word null from becoming NULL.
func jsonUnquoteForm(p algebra.Printer, call *algebra.Call) string {
	if inner := algebra.CallOf(call.Args[0], "json_extract"); inner != nil && p.Engine() == schema.DuckDB {
		return p.Fallback(&algebra.Call{Fn: &table["json text at"].Function, Args: inner.Args, T: call.T})
	}
	if !readsAsJSON(p, call.Args[0]) {
		return ""
	}
	content := expand(p, "COALESCE(CAST({0} AS json) #>> '{}', {0})", call.Args...)
	if content == "" {
		return ""
	}
	held := p.Value(call.Args[0])
	return unlessMarked(p, call.Args[0], content, "COALESCE(CAST("+unmarkedSQL(held)+" AS json) #>> '{}', "+held+")")
}

// readsAsJSON reports whether the operand is a document on PostgreSQL.
func readsAsJSON(p algebra.Printer, e algebra.Expr) bool {
	return p.Engine() == schema.Postgres && e.Type().Kind() == schema.KindJSON
}

// MemberSource returns the column from which an expression takes one value by a constant path, as -> and ->> do. That cannot fail,
// and gives NULL for NULL. For any other expression it returns nil.
func MemberSource(e algebra.Expr) *algebra.Column {
	if unquote := algebra.CallOf(e, "json_unquote"); unquote != nil {
		e = unquote.Args[0]
	}
	extract := algebra.CallOf(e, "json_extract")
	if extract == nil || len(extract.Args) != 2 {
		return nil
	}
	text, known := knownValue(extract.Args, 1)
	if !known {
		return nil
	}
	if _, err := parseSinglePath(text.Text()); err != nil {
		return nil
	}
	column, _ := extract.Args[0].(*algebra.Column)
	return column
}
