package functions

import (
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// findInSetForm is for PostgreSQL. Trailing spaces count here, so = can stand in only under a collation that does not pad.
func findInSetForm(p algebra.Printer, call *algebra.Call) string {
	collation := call.Args[0].Type().Collation
	needle, knownNeedle := knownValue(call.Args, 0)
	list, knownList := knownValue(call.Args, 1)
	switch {
	case p.Engine() != schema.Postgres:
		return ""
	case comparesBytes(collation):
		const position = `COALESCE(array_position(string_to_array({1} COLLATE "C", ','), CAST({0} AS TEXT) COLLATE "C"), 0)`
		return expand(p, "(CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN "+position+" END)", call.Args...)
	case collation != schema.DefaultCollation:
		return ""
	case knownList:
		return findInKnownSet(p, call.Args[0], list.Text())
	case knownNeedle:
		return findKnownInSet(p, needle.Text(), call.Args[1])
	}
	return ""
}

func textEquals(e algebra.Expr, text string) algebra.Expr {
	return &algebra.Call{Fn: &table["="].Function, Args: []algebra.Expr{e, plainText(text)}, T: boolType}
}

// findInKnownSet compares the needle with each member in turn.
func findInKnownSet(p algebra.Printer, needle algebra.Expr, list string) string {
	const mostMembers = 100
	var members []string
	if list != "" {
		members = strings.Split(list, ",")
	}
	if len(members) > mostMembers || !repeatable(needle) {
		return ""
	}
	sql := "(CASE"
	for i, member := range members {
		sql += fmt.Sprintf(" WHEN %s THEN %d", p.Condition(textEquals(needle, member)), i+1)
	}
	return sql + " WHEN " + p.Value(needle) + " IS NOT NULL THEN 0 END)"
}

// findKnownInSet takes the list apart in a subquery. Where both are ASCII, a search in lower case is enough.
func findKnownInSet(p algebra.Printer, needle string, list algebra.Expr) string {
	if !p.AllowsSubquery() || !repeatable(list) {
		return ""
	}
	x := expand(p, bytewiseSubject(p), list)
	sql := "(CASE WHEN " + x + " IS NULL THEN NULL"
	if isVisibleASCII(needle) {
		sql += fmt.Sprintf(" WHEN %[1]s !~ '[^ -~]' THEN COALESCE(array_position(string_to_array(lower(%[1]s), ','), %[2]s), 0)",
			x, p.Value(plainText(strings.ToLower(needle))))
	}
	const members = "unnest(string_to_array(%s, ',')) WITH ORDINALITY AS members (member, place)"
	found := p.Condition(textEquals(printedAs("members.member", list.Type()), needle))
	return sql + fmt.Sprintf(" ELSE (SELECT COALESCE(MIN(place), 0) FROM "+members+" WHERE %s) END)", x, found)
}
