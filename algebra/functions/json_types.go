package functions

import (
	"fmt"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// typeBlind lists the functions that see no more of a document than its printed text.
var typeBlind = []string{"json text", "json_unquote", "json_length", "json_depth", "json_pretty", "json_valid", "json_contains_path", "is null", "is not null"}

// ReadsJSONTypes reports whether a tree's rows may depend on the SQL types inside the documents that it receives.
// A tree that only hands documents on, takes them apart or prints them does not.
func ReadsJSONTypes(tree algebra.Rel) bool {
	return algebra.ContainsRel(tree, func(r algebra.Rel) bool {
		_, handsOn := r.(*algebra.Project)
		return slices.ContainsFunc(algebra.Exprs(r), func(e algebra.Expr) bool {
			return !handsOn && isJSON(e.Type()) || algebra.Contains(e, seesJSONTypes)
		})
	})
}

func seesJSONTypes(e algebra.Expr) bool {
	call, ok := e.(*algebra.Call)
	if !ok || !anyOf(call.Args, isJSON) {
		return false
	}
	return call.Fn.Name == "json_search" || !isJSON(call.T) && !slices.Contains(typeBlind, call.Fn.Name)
}

// HeldJSON is the text of a document with its type marks, for JoinedJSON to read.
func HeldJSON(document algebra.Expr) algebra.Expr {
	return table["json held"].call(nullLike(schema.Type{Base: schema.LongText, Collation: schema.JSONCollation}, document), document)
}

// unmarkedSQL is schema.UnmarkedJSON on PostgreSQL or DuckDB.
func unmarkedSQL(held string) string {
	const digits = `regexp_replace(%s, '("(?:-|base)?)\\u003(.)(?:\\u003)?', '\1\2', 'g')`
	const numbers = `regexp_replace(%s, '("(?:[^"\\]|\\.)*")|E0+', '\1', 'g')`
	return fmt.Sprintf(numbers, fmt.Sprintf(digits, held))
}

// unlessMarked picks between SQL for the usual rows, whose document has no type marks, and SQL for any.
func unlessMarked(p algebra.Printer, document algebra.Expr, plain, marked string) string {
	// An extraction has marks only if its source has, which is cheaper to ask.
	for algebra.CallOf(document, "json_extract") != nil {
		document = document.(*algebra.Call).Args[0]
	}
	if _, isCall := document.(*algebra.Call); isCall {
		return marked
	}
	return expand(p, `(CASE WHEN strpos({0}, 'E0') = 0 AND strpos({0}, '\u003') = 0 THEN `, document) + plain + " ELSE " + marked + " END)"
}

func jsonTextForm(p algebra.Printer, call *algebra.Call) string {
	held := p.Value(call.Args[0])
	return unlessMarked(p, call.Args[0], held, unmarkedSQL(held))
}
