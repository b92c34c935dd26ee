package parse

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// edit is what the parser gets around a token, or in its place.
type edit struct {
	before, after []string
	replaced      bool
	instead       string
}

func (s *source) edit(i int) *edit {
	t := s.at(i)
	if t.edit == nil {
		t.edit = &edit{}
	}
	return t.edit
}

func (s *source) isReplaced(i int) bool { return s.at(i).edit != nil && s.at(i).edit.replaced }

// replace puts a text in the place of the n tokens from i on.
func (s *source) replace(i, n int, text string) {
	for j := i; j < i+n; j++ {
		e := s.edit(j)
		e.replaced, e.instead = true, ""
	}
	s.edit(i).instead = text
}

func (s *source) remove(i, n int) { s.replace(i, n, "") }

// keep leaves a token as it is, and makes later rules pass it by.
func (s *source) keep(i int) { s.replace(i, 1, s.spelling(i)) }

// quote makes a name of a word.
func (s *source) quote(i int) { s.replace(i, 1, quoteName(s.at(i).value)) }

// Rules run from left to right, so a later insertion lies inside the earlier ones.
func (s *source) insertBefore(i int, text string) { s.edit(i).before = append(s.edit(i).before, text) }
func (s *source) insertAfter(i int, text string)  { s.edit(i).after = append(s.edit(i).after, text) }

// parenthesize puts parentheses around the tokens from start up to end.
func (s *source) parenthesize(start, end int) {
	if start < end {
		s.insertBefore(start, "(")
		s.insertAfter(end-1, ")")
	}
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var stringEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func quoteString(value string) string { return "'" + stringEscapes.Replace(value) + "'" }

// spelling writes a token so that Vitess's tokenizer reads it as the scanner did.
func (s *source) spelling(i int) string {
	switch t := s.at(i); {
	case t.kind == sqlparser.ID && t.value == "":
		return "` `" // Vitess takes no empty name, and an alias loses its leading spaces.
	case t.kind == sqlparser.ID && t.word == "":
		return quoteName(t.value)
	case t.kind == sqlparser.AT_ID:
		return "@" + quoteName(t.value)
	case t.kind == sqlparser.AT_AT_ID:
		return "@@" + quoteName(t.value)
	case t.kind == sqlparser.STRING && s.mode.noBackslashEscapes:
		return quoteString(t.value)
	case t.kind == sqlparser.NCHAR_STRING && s.mode.noBackslashEscapes:
		return "N" + quoteString(t.value)
	}
	return s.written(i)
}

// write adds a token with its edits to a text. Plain is the token's spelling where it is not replaced.
func (s *source) write(out *strings.Builder, i int, plain string) {
	e := s.at(i).edit
	if e == nil {
		out.WriteString(plain)
		return
	}
	for _, text := range e.before {
		out.WriteString(text + " ")
	}
	if e.replaced {
		plain = e.instead
	}
	out.WriteString(plain)
	for _, text := range slices.Backward(e.after) {
		out.WriteString(" " + text)
	}
}

// text is what the parser gets, with the offset at which each token ends in it.
func (s *source) text() (string, []int) {
	var out strings.Builder
	out.Grow(len(s.sql) + 2*len(s.tokens))
	ends := make([]int, len(s.tokens))
	for i := range s.tokens {
		out.WriteByte(' ')
		s.write(&out, i, s.spelling(i))
		ends[i] = out.Len()
	}
	return out.String(), ends
}
