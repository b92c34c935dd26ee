package functions

import (
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// forms lists a function's SQL by engine. A nil form declines.
func forms(mysql, postgres, duckdb algebra.Form) [len(schema.Engines)]algebra.Form {
	return [...]algebra.Form{schema.MySQL: mysql, schema.Postgres: postgres, schema.DuckDB: duckdb}
}

// everywhere uses one form on all engines.
func everywhere(form algebra.Form) [len(schema.Engines)]algebra.Form { return forms(form, form, form) }

// sameCall is the form NAME(arguments).
func sameCall(p algebra.Printer, call *algebra.Call) string {
	return strings.ToUpper(call.Fn.Name) + "(" + strings.Join(printEach(call.Args, p.Value), ", ") + ")"
}

// template is a form in which {0} stands for the first argument as a value, {?0} for it as a
// condition and {*} for all arguments. Any other brace is plain text. It declines a call that
// lacks an argument it names, and one with an argument it names twice that is not repeatable.
func template(text string) algebra.Form {
	return func(p algebra.Printer, call *algebra.Call) string { return expand(p, text, call.Args...) }
}

// expand fills in a template.
func expand(p algebra.Printer, text string, args ...algebra.Expr) string {
	var sql strings.Builder
	printed := map[string]string{}
	for {
		before, rest, found := strings.Cut(text, "{")
		sql.WriteString(before)
		if !found {
			return sql.String()
		}
		hole, after, _ := strings.Cut(rest, "}")
		digits, isCondition := strings.CutPrefix(hole, "?")
		i, err := strconv.Atoi(digits)
		switch {
		case hole == "*":
			printed[hole] = strings.Join(printEach(args, p.Value), ", ")
		case err != nil:
			sql.WriteByte('{')
			text = rest
			continue
		case i >= len(args), printed[hole] != "" && !repeatable(args[i]):
			return ""
		case printed[hole] != "":
		case isCondition:
			printed[hole] = p.Condition(args[i])
		default:
			printed[hole] = p.Value(args[i])
		}
		sql.WriteString(printed[hole])
		text = after
	}
}

// repeatable reports whether a form may print an expression more than once: it gives the same
// value each time, and is so shallow that nested forms cannot multiply their text without bound.
func repeatable(e algebra.Expr) bool {
	const maxDepth = 4
	return shallowerThan(e, maxDepth+1) && !algebra.Volatile(e)
}

func shallowerThan(e algebra.Expr, depth int) bool {
	call, ok := e.(*algebra.Call)
	if !ok {
		return depth > 0
	}
	for _, arg := range call.Args {
		if depth <= 1 || !shallowerThan(arg, depth-1) {
			return false
		}
	}
	return true
}

func printEach(args []algebra.Expr, show func(algebra.Expr) string) []string {
	printed := make([]string, len(args))
	for i, arg := range args {
		printed[i] = show(arg)
	}
	return printed
}

// printedAs is an expression whose SQL is already written.
func printedAs(sql string, t schema.Type) algebra.Expr {
	return &algebra.Call{Fn: &algebra.Function{Forms: everywhere(func(algebra.Printer, *algebra.Call) string { return sql })}, T: t}
}

// castSQL is CAST(operand AS name), without the parentheses that the operand no longer needs.
func castSQL(operand, name string) string {
	return "CAST(" + algebra.Bare(operand) + " AS " + name + ")"
}

// collatedSQL gives MySQL text of any character set exactly this collation.
func collatedSQL(p algebra.Printer, operand string, collation schema.Collation) string {
	sql := "CONVERT(" + algebra.Bare(operand) + " USING " + collation.Charset() + ")"
	if usual, _ := schema.CharsetCollation(collation.Charset()); usual == collation && p.Collates(collation) {
		return sql
	}
	return "(" + sql + " COLLATE " + p.CollationName(collation) + ")"
}
