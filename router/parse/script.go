package parse

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Script cuts a file of statements as the mysql client does: at the delimiter, which a DELIMITER line changes, and at \g and \G.
type Script struct {
	rest, delimiter string
	line            int
}

// NewScript starts at the top of a file.
func NewScript(text string) *Script { return &Script{rest: text, delimiter: ";", line: 1} }

// Next gives the next statement without the comments around it, and the line on which it starts. After the last it returns io.EOF.
// It takes the mode each time, since a statement may have changed it.
func (f *Script) Next(mode Mode) (statement string, line int, err error) {
	for statement == "" && err == nil {
		f.skipComments()
		line = f.line
		first, _, _ := strings.Cut(f.rest[:min(len(f.rest), longestDelimiterLine)], "\n")
		words := strings.Fields(first)
		switch {
		case f.rest == "":
			err = io.EOF
		case len(words) == 0 || !strings.EqualFold(words[0], "delimiter"):
			statement, err = f.cut(mode)
		case len(words) == 1 || strings.Trim(words[1], "'\"`") == "":
			err = fmt.Errorf("line %d: DELIMITER names no delimiter; write one after it, such as DELIMITER //", line)
		default:
			f.delimiter = strings.Trim(words[1], "'\"`")
			f.advance(len(first))
		}
	}
	return statement, line, err
}

const longestDelimiterLine = 256

func (f *Script) advance(length int) {
	f.line += strings.Count(f.rest[:length], "\n")
	f.rest = f.rest[length:]
}

// skipComments stops at a version comment, which is code, and at a comment that is not closed.
func (f *Script) skipComments() {
	s := newScanner(f.rest, Mode{})
	s.skipSpace()
	if len(s.hidden) > 0 {
		s.at = s.hidden[0].start
	}
	f.advance(s.at)
}

// cut takes a statement and its delimiter off the rest.
func (f *Script) cut(mode Mode) (string, error) {
	delimiters := []string{f.delimiter, `\g`, `\G`}
	if slices.Contains([]string{"SELECT", "WITH", "TABLE", "VALUES", "(", "SET", "USE"}, FirstWords(f.rest, 1)) {
		// Such a statement has no body, so a server ends it at a semicolon under any delimiter.
		delimiters = append(delimiters, ";")
	}
	s := newScanner(f.rest, mode)
	for {
		end := s.at
		hiddenBefore := len(s.hidden)
		if !s.skipSpace() {
			return "", f.unclosed("comment", s.at)
		}
		if len(s.hidden) > hiddenBefore {
			end = s.hidden[len(s.hidden)-1].end
		}
		ahead := f.rest[s.at:]
		found := slices.IndexFunc(delimiters, func(delimiter string) bool { return strings.HasPrefix(ahead, delimiter) })
		switch c := s.peek(0); {
		case ahead == "" || found >= 0 && !s.inVersionComment:
			statement := f.rest[:end]
			if found >= 0 {
				s.at += len(delimiters[found])
			}
			f.advance(s.at)
			return statement, nil
		case c == '\'' || c == '"' || c == '`':
			start := s.at
			if s.quoted().kind == sqlparser.LEX_ERROR {
				return "", f.unclosed("quote", start)
			}
		default:
			s.at++
		}
	}
}

func (f *Script) unclosed(what string, at int) error {
	return fmt.Errorf("line %d: this %s is never closed", f.line+strings.Count(f.rest[:at], "\n"), what)
}
