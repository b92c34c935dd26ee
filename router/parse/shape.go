package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Shape is the statement's text without the numbers and strings of its WHERE clauses. It is "" for a long statement.
func (p *Parsed) Shape() string {
	const longest = 16 << 10
	r := p.source
	if r == nil || len(r.sql) > longest {
		return ""
	}
	var shape strings.Builder
	shape.Grow(len(r.sql))
	copied, filtering := 0, false
	for i, t := range r.tokens {
		switch t.kind {
		case sqlparser.WHERE:
			filtering = r.kind(i-1) != '.'
		case sqlparser.SELECT, sqlparser.GROUP, sqlparser.HAVING, sqlparser.WINDOW, sqlparser.ORDER, sqlparser.LIMIT:
			filtering = false
		case sqlparser.INTEGRAL, sqlparser.DECIMAL, sqlparser.FLOAT, sqlparser.STRING:
			if filtering {
				shape.WriteString(r.sql[copied:t.start])
				shape.WriteByte(0)
				copied = t.end
			}
		}
	}
	shape.WriteString(r.sql[copied:])
	return shape.String()
}
