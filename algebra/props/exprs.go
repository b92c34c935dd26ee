// Package props derives the facts about trees and expressions that both normalization and planning rely on.
package props

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// LargerThan reports whether an expression has more than so many parts.
func LargerThan(e algebra.Expr, parts int) bool {
	return algebra.Contains(e, func(algebra.Expr) bool {
		parts--
		return parts < 0
	})
}

// Immovable reports whether an expression must be computed on exactly the rows that it was written for.
// That holds for a random value, and for the check that a scalar subquery has at most one row.
func Immovable(e algebra.Expr) bool {
	return algebra.Contains(e, func(part algebra.Expr) bool {
		call, ok := part.(*algebra.Call)
		return ok && (call.Fn.Volatile || call.Fn.Name == "single row")
	})
}

// HasSpellings reports whether equal values of a type may still differ, as 'a' and 'A' do under most collations.
func HasSpellings(t schema.Type) bool {
	return t.Kind() == schema.KindJSON || t.Kind() == schema.KindText && t.Collation != schema.BytewiseText
}

// Spelling gives the bytes of a text or a document, which tell apart all of its spellings.
func Spelling(e algebra.Expr) algebra.Expr {
	// Every text converts to its bytes, so this cannot fail.
	bytes, _ := functions.Cast(&functions.Env{Collation: schema.DefaultCollation}, e, schema.Type{Base: schema.VarBinary})
	return bytes
}

// IsTrue reports whether a value passes as a condition.
func IsTrue(v schema.Value) bool { return !v.IsNull() && v.Int() != 0 }
