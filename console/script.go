package console

import (
	"strings"
	"unicode/utf16"

	"kintsugi/router/parse"
)

// piece is a statement of the editor's text.
type piece struct {
	SQL string `json:"sql"`
	// At is where it starts, in the UTF-16 units by which a page counts.
	At int `json:"at"`
}

// script cuts a text into pieces.
type script struct {
	statements *parse.Script
	// rest is the text after the last piece. It starts on line, and at a place in UTF-16 units.
	rest     string
	line, at int
}

func newScript(text string) *script {
	return &script{statements: parse.NewScript(text), rest: text, line: 1}
}

// next returns io.EOF after the last piece. With any other error, the piece is all that is left.
func (s *script) next(mode parse.Mode) (piece, error) {
	text, line, err := s.statements.Next(mode)
	for s.line < line {
		s.advance(strings.IndexByte(s.rest, '\n') + 1)
	}
	if err != nil {
		text = strings.TrimLeft(s.rest, "; \t")
	}
	s.advance(strings.Index(s.rest, text))
	found := piece{text, s.at}
	s.advance(len(text))
	return found, err
}

func (s *script) advance(length int) {
	for _, r := range s.rest[:length] {
		s.at += utf16.RuneLen(r)
		if r == '\n' {
			s.line++
		}
	}
	s.rest = s.rest[length:]
}

// countRest counts the statements that are left, as far as they can be told apart.
func (s *script) countRest(mode parse.Mode) (count int) {
	for {
		if _, err := s.next(mode); err != nil {
			return count
		}
		count++
	}
}
