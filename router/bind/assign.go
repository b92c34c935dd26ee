package bind

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// isStatement reports whether a query is the whole statement, or all that an EXPLAIN explains.
func (b *binder) isStatement(query *sqlparser.Select) bool {
	statement := b.Parsed.AST
	if explain, ok := statement.(*sqlparser.ExplainStmt); ok {
		statement = explain.Statement
	}
	return statement == sqlparser.Statement(query) && len(b.views) == 0
}

// checkAssignments refuses @name := value wherever the order of evaluation could change the rows or the variable.
func (b *binder) checkAssignments(query *sqlparser.Select, hasOneRow bool) error {
	assignments := b.Parsed.NotesOn(query).Assignments
	if len(assignments) == 0 {
		return nil
	}
	if !b.isStatement(query) {
		return parse.ErrAssignment(assignments[0].Variable, "it is not in the outermost SELECT")
	}
	reads, assigned := variableReads(query), map[string]bool{}
	for _, a := range assignments {
		safeReads := 0
		if hasOneRow && reads[a.Variable] > 0 {
			safeReads = variableReads(query.GetColumns()[a.Item])[a.Variable] // A value is computed before it is assigned.
		}
		switch {
		case assigned[a.Variable]:
			return parse.ErrAssignment(a.Variable, "the query assigns the variable twice")
		case reads[a.Variable] > safeReads:
			return parse.ErrAssignment(a.Variable, "the query also reads the variable")
		}
		assigned[a.Variable] = true
	}
	return nil
}

// variableReads counts how often each user variable is named.
func variableReads(node sqlparser.SQLNode) map[string]int {
	reads := map[string]int{}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		if variable, ok := node.(*sqlparser.Variable); ok && variable.Scope == sqlparser.VariableScope {
			reads[variable.Name.Lowered()]++
		}
		return true, nil
	}, node)
	return reads
}

// assignedBy lists the variables that one select item is assigned to.
func (b *binder) assignedBy(query *sqlparser.Select, item int) (variables []string) {
	for _, a := range b.Parsed.NotesOn(query).Assignments {
		if a.Item == item {
			variables = append(variables, a.Variable)
		}
	}
	return variables
}

// assignedValue is the value of @name := value, which has one of the few types of a user variable.
func (b *binder) assignedValue(value algebra.Expr) (algebra.Expr, error) {
	switch t := value.Type(); {
	case t.Kind() == schema.KindFloat:
		return functions.Cast(b.Env, value, doubleType)
	case t.Base == schema.Bit:
		return functions.Cast(b.Env, value, unsignedType)
	case t.Kind().Temporal(), t.Kind() == schema.KindJSON, t.Members != nil:
		return b.call("concat", value)
	}
	return value, nil
}

// valueForVariable is a value as a user variable gets it: an average keeps the digits that are not shown.
func (b *binder) valueForVariable(value algebra.Expr) algebra.Expr {
	if unrounded := b.unrounded[value]; unrounded.double != nil {
		return unrounded.exact
	}
	return value
}

// checkInto refuses a SELECT ... INTO that may read a variable after it has filled it. MySQL then gives
// the new value or the old one, depending on its plan.
func (b *binder) checkInto(query sqlparser.TableStatement) error {
	into := b.Parsed.Into
	if len(into) < 2 {
		return nil
	}
	items := []sqlparser.SQLNode{query}
	if block, ok := query.(*sqlparser.Select); ok {
		items = algebra.Map(block.GetColumns(), func(item sqlparser.SelectExpr) sqlparser.SQLNode { return item })
	}
	position := map[string]int{}
	for i, variable := range slices.Backward(into) {
		position[variable] = i
	}
	for i, item := range items {
		last := len(into) - len(items) + i // The item's position, or the latest that it can have after a *.
		for variable := range variableReads(item) {
			if filled, ok := position[variable]; ok && filled < last {
				return unsupported("reading @"+variable+" in a SELECT that fills it first", "select INTO another variable")
			}
		}
	}
	return nil
}
