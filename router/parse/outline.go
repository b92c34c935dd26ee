package parse

import (
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Outline is what a statement's tokens tell without the grammar, so it also serves for statements that only MySQL reads.
type Outline struct {
	// Body is a query up to its outermost LIMIT, without parentheses around the whole.
	Body string
	// Ordered and Limited tell of the outermost ORDER BY and LIMIT.
	Ordered, Limited bool
	Offset           int
	// LimitsWithin says that there is a further LIMIT.
	LimitsWithin bool
	// Calls lists the functions that it calls. Keywords before a parenthesis are among them.
	Calls []Call

	source *source
}

// Call is a call of a function in an Outline.
type Call struct {
	// Name is in lower case.
	Name string
	// Nested says that the call stands within parentheses, and Ordered that its arguments end in an ORDER BY.
	Nested, Ordered bool
}

// OutlineOf fails only on a bad token, or on parentheses without partners.
func OutlineOf(sql string, mode Mode) (*Outline, error) {
	s, err := tokenize(sql, mode)
	if err != nil {
		return nil, err
	}
	o := &Outline{source: s}
	outermostLimit := o.readEnding()
	depth := 0
	for i, t := range s.tokens {
		switch {
		case s.is(i, "("):
			depth++
		case s.is(i, ")"):
			depth--
		case s.is(i, "limit") && i != outermostLimit:
			o.LimitsWithin = true
		case s.isWord(i) && s.is(i+1, "("):
			ordered := s.is(s.find(i+2, s.isOrderBy), "order")
			o.Calls = append(o.Calls, Call{Name: strings.ToLower(t.value), Nested: depth > 0, Ordered: ordered})
		}
	}
	return o, nil
}

func (s *source) isOrderBy(i int) bool { return s.is(i, "order", "by") }

// readEnding returns the place of the outermost LIMIT, or that of the query's end.
func (o *Outline) readEnding() int {
	s := o.source
	first := 0
	for s.is(first, "(") && s.find(s.after(first), never) == s.after(first) {
		first++
	}
	limit := s.find(first, func(i int) bool { return s.is(i, "limit") })
	o.Ordered, o.Limited = s.is(s.find(first, s.isOrderBy), "order"), s.is(limit, "limit")
	if limit > first {
		o.Body = s.code(s.at(first).start, s.at(limit-1).end)
	}
	switch {
	case o.Limited && s.is(limit+2, ","):
		o.Offset, _ = strconv.Atoi(s.at(limit + 1).value) // The server refuses all but digits.
	case o.Limited && s.is(limit+2, "offset"):
		o.Offset, _ = strconv.Atoi(s.at(limit + 3).value)
	}
	return limit
}

// code is a part of the text without the brackets of version comments, which a cut could leave open.
func (s *source) code(start, end int) string {
	var text strings.Builder
	for _, hidden := range s.hidden {
		if hidden.start >= start && hidden.end <= end {
			text.WriteString(s.sql[start:hidden.start] + " ")
			start = hidden.end
		}
	}
	return text.String() + s.sql[start:end]
}

// Verb is the word that says what the statement does, in lower case. It passes over WITH and opening parentheses.
func (o *Outline) Verb() string {
	s := o.source
	for i := 0; ; i++ {
		if s.is(i, "with") {
			i = s.find(i, func(j int) bool { return s.is(j-1, ")") && !s.isAny(j, ",", "as") })
		}
		if !s.is(i, "(") {
			return s.word(i)
		}
	}
}

// Has reports whether the statement holds a phrase of keywords or signs, which is given in lower case.
func (o *Outline) Has(phrase string) bool {
	for i := range o.source.tokens {
		if o.source.phrase(i, phrase) > 0 {
			return true
		}
	}
	return false
}

// Names reports whether the statement holds a name, quoted or not, in any letter case.
func (o *Outline) Names(name string) bool {
	for i, t := range o.source.tokens {
		if o.source.isWord(i) && strings.EqualFold(t.value, name) {
			return true
		}
	}
	return false
}

// ReadsSystemVariable reports whether the statement holds an @@name.
func (o *Outline) ReadsSystemVariable() bool {
	return slices.ContainsFunc(o.source.tokens, func(t token) bool { return t.kind == sqlparser.AT_AT_ID })
}

// HidesCode reports whether some server may run a part that the outline has taken for a comment:
// one for a later version of MySQL, or for MariaDB.
func (o *Outline) HidesCode() bool {
	const longestBracket = len("/*!123456")
	s := o.source
	return strings.Contains(s.sql, "/*M!") || slices.ContainsFunc(s.hidden, func(hidden span) bool {
		return hidden.end-hidden.start > longestBracket
	})
}

// Targets lists what a SET assigns to, in lower case: "@name" for a user variable, and a session's variable by its name alone.
// Any other item, such as GLOBAL x = 1 or NAMES utf8, gives its first two words.
func (o *Outline) Targets() (targets []string) {
	s := o.source
	for _, item := range s.items(1, never) {
		i := item.start
		if s.isAny(i, "session", "local") {
			i++
		}
		name := strings.ToLower(s.at(i).value)
		switch {
		case !s.isAny(i+1, "=", ":="):
			name += " " + strings.ToLower(s.at(i+1).value)
		case s.kind(i) == sqlparser.AT_ID:
			name = "@" + name
		case s.kind(i) == sqlparser.AT_AT_ID:
			name = strings.TrimPrefix(strings.TrimPrefix(name, "session."), "local.")
		}
		targets = append(targets, name)
	}
	return targets
}
