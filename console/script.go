package console

import (
	"errors"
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

// checkNeedsNoFile refuses LOAD DATA LOCAL, on which the driver would hang up and so lose the transaction.
func (p piece) checkNeedsNoFile(mode parse.Mode) error {
	// Any error is left for the router to report.
	if parsed, _ := parse.Statement(p.SQL, mode); parsed != nil && parsed.Load != nil && parsed.Load.Local {
		return errors.New("the console cannot send a file; use kintsugi load, or a MySQL client")
	}
	return nil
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
