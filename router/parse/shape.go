package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Shape is the statement's text without the numbers and strings of its WHERE clauses. It is "" for a long statement.
func (p *Parsed) Shape() string {
	const longest = 16 << 10
	s := p.source
	if p.shape != "" || s == nil || len(s.sql) > longest {
		return p.shape
	}
	var shape strings.Builder
	shape.Grow(len(s.sql))
	copied := 0
	for _, t := range s.filterLiterals() {
		shape.WriteString(s.sql[copied:t.start])
		shape.WriteByte(0)
		copied = t.end
	}
	shape.WriteString(s.sql[copied:])
	return shape.String()
}

// filterLiterals lists the numbers and strings of the WHERE clauses.
func (s *source) filterLiterals() (literals []token) {
	filtering := false
	for _, t := range s.tokens {
		switch t.kind {
		case sqlparser.WHERE:
			filtering = true
		case sqlparser.SELECT, sqlparser.GROUP, sqlparser.HAVING, sqlparser.WINDOW, sqlparser.ORDER, sqlparser.LIMIT:
			filtering = false
		case sqlparser.INTEGRAL, sqlparser.DECIMAL, sqlparser.FLOAT, sqlparser.STRING:
			if filtering {
				literals = append(literals, t)
			}
		}
	}
	return literals
}
