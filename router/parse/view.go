package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// ViewQuery is the query of a CREATE VIEW or an ALTER VIEW, without comments, and spelled for the default sql_mode.
func (p *Parsed) ViewQuery() string {
	s, _ := tokenize(p.source.sql, p.source.mode) // It has been read before.
	first := s.find(0, func(i int) bool { return s.is(i, "as") }) + 1
	end := s.find(first, func(i int) bool { return s.is(i, "with") && (s.is(i+1, "check") || s.is(i+2, "check")) })
	return s.portableText(span{first, end})
}

// portableText spells some tokens without comments, and for the default sql_mode. It leaves edits on them.
func (s *source) portableText(tokens span) string {
	r := &respeller{source: s}
	var out strings.Builder
	for i := tokens.start; i < tokens.end; i++ {
		if s.isAny(i, "||", "^", "like") && !s.isReplaced(i) {
			rules[s.word(i)](r, i)
		}
		if i > tokens.start && s.at(i).start > s.at(i-1).end {
			out.WriteByte(' ')
		}
		// The rest stays as it was written, since it names a view's columns.
		if s.isString(i) || strings.HasPrefix(s.written(i), `"`) {
			s.write(&out, i, s.spelling(i))
		} else {
			s.write(&out, i, s.written(i))
		}
	}
	return out.String()
}

// ReadsSession reports whether a query holds a variable or a parameter.
func ReadsSession(query sqlparser.SQLNode) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node := node.(type) {
		case *sqlparser.Variable:
			_, isMark := markOf(node.Name)
			found = found || !isMark
		case *sqlparser.Argument:
			found = true
		}
		return !found, nil
	}, query)
	return found
}
