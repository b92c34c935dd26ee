package parse

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// label is the name that MySQL gives a select item without an alias: its text, except that
// a lone literal names itself, without signs or brackets around it.
func (s *source) label(item span) string {
	first, last := item.start, item.end-1
	for first < last && (s.is(first, "+") || s.isParenthesis(first) && s.closing[first] == last) {
		if !s.is(first, "+") {
			last--
		}
		if s.is(first, "{") {
			first++
		}
		first++
	}
	if first > last || s.is(first-2, "{") && escapeWords[s.word(first-1)] != "" && s.isString(first) {
		return s.echo(item)
	}
	if first < last && s.isIntroducer(first) {
		first++
	}
	isString := s.find(first, func(i int) bool { return i > last || !s.isString(i) }) > last
	switch kind := s.kind(first); {
	case isString:
		return strings.TrimLeft(s.at(first).value, " \t\r\n")
	case first == last && kind == sqlparser.NULL:
		return "NULL"
	case first == last && (kind == sqlparser.INTEGRAL || kind == sqlparser.DECIMAL || kind == sqlparser.FLOAT):
		return s.at(first).value
	}
	return s.echo(item)
}

// maxLabel is the number of bytes of an item's text that MySQL keeps.
const maxLabel = 255

// echo is the start of the text of some tokens, without the hidden parts of version comments.
func (s *source) echo(tokens span) string {
	if tokens.start >= tokens.end {
		return ""
	}
	start, end := s.at(tokens.start).start, s.at(tokens.end-1).end
	next, _ := slices.BinarySearchFunc(s.hidden, start, func(hidden span, at int) int { return cmp.Compare(hidden.start, at) })
	text := ""
	for ; next < len(s.hidden) && s.hidden[next].end <= end && len(text) < maxLabel; next++ {
		text += s.sql[start:s.hidden[next].start]
		start = s.hidden[next].end
		if s.sql[s.hidden[next].start:start] == "*/" && !isSpace(s.sql[start]) && !isSpace(text[len(text)-1]) {
			text += " "
		}
	}
	text += s.sql[start:min(end, start+maxLabel)]
	return text[:min(len(text), maxLabel)]
}
