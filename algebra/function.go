package algebra

import (
	"strings"

	"kintsugi/schema"
)

// Function is how one MySQL function or operator is computed, in Go and in each dialect.
type Function struct {
	// Name is unique. The planner knows the operators by it.
	Name string
	// Strict says that a NULL argument makes the result NULL. Eval then sees no NULL.
	Strict bool
	// Volatile says that equal arguments may give different results.
	Volatile bool
	// Predicate says that the forms are SQL conditions, not values.
	Predicate bool
	// Eval computes the result. It may read the types in the call, but its values only from args:
	// when DuckDB calls it, the call's arguments are stand-ins.
	Eval func(call *Call, args []schema.Value) (schema.Value, error)
	// Forms holds the function's SQL, by engine. Where DuckDB has none, it calls Eval.
	Forms [len(schema.Engines)]Form
}

// Form prints a call as SQL that can stand as an operand anywhere: a function call, or text in
// parentheses. It returns "" where the engine's result would not be exactly MySQL's.
type Form func(p Printer, call *Call) string

// Printer prints the arguments of a call. Where a dialect cannot print one, the printer
// remembers that and discards the form's result.
type Printer interface {
	// Engine is the family of the dialect being printed.
	Engine() schema.Engine
	// Collates reports whether the server itself compares text of a collation as MySQL does.
	Collates(c schema.Collation) bool
	// CollationName is the collation in which a server of the MySQL family holds text of one of MySQL's.
	CollationName(c schema.Collation) string
	// Value prints an expression as a value in its working form: see docs/types.md.
	Value(e Expr) string
	// Condition prints an expression of type Bool as a SQL condition.
	Condition(e Expr) string
	// Key prints a value on which the engine's own = and < agree with MySQL's, collation included.
	// It reports false where the dialect has none. Keys of one family may be compared with each other.
	Key(e Expr) (string, bool)
	// InFiles reports whether an expression is a column of a table in files.
	InFiles(e Expr) bool
	// TypeName spells the working form of a type, for a cast on PostgreSQL or DuckDB.
	TypeName(t schema.Type) string
	// AllowsSubquery reports whether operands may be printed inside a subquery, which would take an aggregate for its own.
	AllowsSubquery() bool
	// Fallback prints, on DuckDB, a call of the function's Eval. Other dialects return "".
	Fallback(call *Call) string
}

// Bare drops the parentheses around a whole operand, for a place that needs none. It leaves (a) + (b) as it is.
func Bare(sql string) string {
	if !strings.HasPrefix(sql, "(") || !strings.HasSuffix(sql, ")") || strings.HasPrefix(sql, "(SELECT ") {
		return sql
	}
	inner, depth := sql[1:len(sql)-1], 0
	for i := 0; i < len(inner); i++ {
		switch inner[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return sql
			}
		case '\'', '"', '`':
			// Every dialect is printed with a quote inside quotes doubled.
			i += 1 + strings.IndexByte(inner[i+1:], inner[i])
		}
	}
	return inner
}
