package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Shape is the statement's text without the numbers and strings of its WHERE clauses. It is "" for a long statement.
func (p *Parsed) Shape() string {
	const longest = 16 << 10
	s := p.source
	if s == nil || len(s.sql) > longest {
		return ""
	}
	var shape strings.Builder
	shape.Grow(len(s.sql))
	copied, filtering := 0, false
	for _, t := range s.tokens {
		switch t.kind {
		case sqlparser.WHERE:
			filtering = true
		case sqlparser.SELECT, sqlparser.GROUP, sqlparser.HAVING, sqlparser.WINDOW, sqlparser.ORDER, sqlparser.LIMIT:
			filtering = false
		case sqlparser.INTEGRAL, sqlparser.DECIMAL, sqlparser.FLOAT, sqlparser.STRING:
			if filtering {
				shape.WriteString(s.sql[copied:t.start])
				shape.WriteByte(0)
				copied = t.end
			}
		}
	}
	shape.WriteString(s.sql[copied:])
	return shape.String()
}
