package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// into takes the variables of a query's INTO out of the text, as the grammar drops some such clauses.
func (r *respeller) into(i int) {
	if len(r.parsed.notes) == 0 && !r.isAny(0, "values", "(") {
		return // No query has begun, so it is that of an INSERT.
	}
	if r.isAny(i+1, "outfile", "dumpfile") {
		r.err = unsupported("SELECT ... INTO a file", "save the result in the client, as kintsugi query --output does")
		return
	}
	if r.parsed.Into != nil {
		r.err = schema.ErrSeveralIntos.Errorf("Multiple INTO clauses in one query block.")
		return
	}
	end := i
	for ; end == i || r.is(end, ","); end += 2 {
		if r.kind(end+1) != sqlparser.AT_ID {
			r.err = schema.ErrUndeclaredVariable.Errorf("Undeclared variable: %s", r.at(end+1).value)
			return
		}
		r.parsed.Into = append(r.parsed.Into, strings.ToLower(r.at(end+1).value))
	}
	r.remove(i, end-i)
	if !r.isInLastSelect(i) {
		r.err = schema.ErrMisplacedInto.Errorf(
			"Misplaced INTO clause, INTO is not allowed inside subqueries, and must be placed at end of UNION clauses.")
	}
}

// isInLastSelect reports whether the statement is a query, and the token at i lies in no subquery and before no set operator.
func (r *respeller) isInLastSelect(i int) bool {
	if !r.isAny(0, "select", "with", "table", "values", "(") || r.inSubquery() {
		return false
	}
	for ; i < len(r.tokens); i = r.after(i) {
		if r.isSetOperator(i) {
			return false
		}
	}
	return true
}

// takeRowCount moves the SQL_CALC_FOUND_ROWS of a statement's first SELECT out of the tree. Any other stays, for the binder to refuse.
func (p *Parsed) takeRowCount(node sqlparser.SQLNode) {
	switch node := node.(type) {
	case *sqlparser.ExplainStmt:
		p.takeRowCount(node.Statement)
	case *sqlparser.Insert:
		p.takeRowCount(node.Rows)
	case *sqlparser.Union:
		p.takeRowCount(node.Left)
	case *sqlparser.Select:
		p.CountsRows = node.SQLCalcFoundRows
		node.SQLCalcFoundRows = false
		p.takeRowCount(p.Parenthesized(node))
	}
}

// ShowsRows reports whether a query's rows go to the client. Those of a DO or a SELECT ... INTO do not.
func (p *Parsed) ShowsRows() bool { return !p.Discards && p.Into == nil }
