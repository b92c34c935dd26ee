package rewrite

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// callRule says which calls of some functions a server computes exactly. The differential tests hold each to real servers.
type callRule struct {
	exact     func(*Dialect, *algebra.Call) bool
	functions []string
}

func byFunction(rules []callRule) map[string]func(*Dialect, *algebra.Call) bool {
	table := map[string]func(*Dialect, *algebra.Call) bool{}
	for _, rule := range rules {
		for _, name := range rule.functions {
			table[name] = rule.exact
		}
	}
	return table
}

func always(*Dialect, *algebra.Call) bool { return true }

func never(*Dialect, *algebra.Call) bool { return false }

func hasKind(kinds ...schema.Kind) func(algebra.Expr) bool {
	return func(e algebra.Expr) bool { return slices.Contains(kinds, e.Type().Kind()) }
}

// onDates admits a call whose dates are dates already. Each product and version reads texts, numbers and times as dates in its own way.
func onDates(_ *Dialect, call *algebra.Call) bool {
	isDate := hasKind(schema.KindDate, schema.KindDateTime)
	converted := func(e algebra.Expr) bool {
		conversion := algebra.CallOf(e, "to whole date")
		return conversion != nil && !isDate(conversion.Args[0])
	}
	return slices.ContainsFunc(call.Args, isDate) && !slices.ContainsFunc(call.Args, converted) &&
		!slices.ContainsFunc(call.Args, hasKind(schema.KindTime))
}
