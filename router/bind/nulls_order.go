package bind

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
)

// movesNulls reports whether a key puts its NULLs elsewhere than MySQL does, which holds them least.
func movesNulls(written parse.SortKey, value algebra.Expr) bool {
	isGreatest := written.NullsLast && !written.Desc || written.NullsFirst && written.Desc
	return isGreatest && !value.Type().NotNull
}

// sortKeys gives the keys that order a value as it was written. One that moves its NULLs is first ordered by IS NULL.
func sortKeys(written parse.SortKey, value algebra.Expr) ([]algebra.SortKey, error) {
	key := algebra.SortKey{Expr: value, Desc: written.Desc}
	if !movesNulls(written, value) {
		return []algebra.SortKey{key}, nil
	}
	if algebra.Volatile(value) {
		return nil, unsupported("NULLS FIRST or NULLS LAST after a random value", "compute the value in a derived table")
	}
	return []algebra.SortKey{{Expr: functions.Must("is null", value), Desc: written.Desc}, key}, nil
}
