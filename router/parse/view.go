package parse

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// ViewQuery is the query of a CREATE VIEW or an ALTER VIEW, without comments, and spelled for the default sql_mode.
func (p *Parsed) ViewQuery() string {
	r := p.source
	first := slices.IndexFunc(r.tokens, func(t token) bool { return t.kind == sqlparser.AS }) + 1
	var out strings.Builder
	for i := first; r.kind(i) != 0 && r.kind(i) != ';'; i++ {
		t := r.tokens[i]
		if i > first && t.start > r.tokens[i-1].end {
			out.WriteByte(' ')
		}
		switch written := r.sql[t.start:t.end]; {
		case t.kind == sqlparser.WITH && (r.isWord(i+1, "check") || r.isWord(i+2, "check")):
			return strings.TrimSpace(out.String())
		case t.instead != "" && (written == "||" || written[0] == '"' || written[0] == '\''):
			out.WriteString(t.instead)
		default:
			out.WriteString(written)
		}
	}
	return out.String()
}

// ReadsSession reports whether a query holds a variable or a parameter.
func ReadsSession(query sqlparser.SQLNode) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node := node.(type) {
		case *sqlparser.Variable:
			found = found || node.Name.String() != concatMark
		case *sqlparser.Argument:
			found = true
		}
		return !found, nil
	}, query)
	return found
}
