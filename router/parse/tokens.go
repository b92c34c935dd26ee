package parse

import (
	"regexp"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Mode holds the parts of sql_mode that change how a statement is read.
type Mode struct {
	ansiQuotes, pipesAsConcat, noBackslashEscapes bool
}

// ModeOf reads the value of sql_mode.
func ModeOf(sqlMode string) Mode {
	var mode Mode
	for word := range strings.SplitSeq(strings.ToUpper(sqlMode), ",") {
		mode.ansiQuotes = mode.ansiQuotes || word == "ANSI_QUOTES" || word == "ANSI"
		mode.pipesAsConcat = mode.pipesAsConcat || word == "PIPES_AS_CONCAT" || word == "ANSI"
		mode.noBackslashEscapes = mode.noBackslashEscapes || word == "NO_BACKSLASH_ESCAPES"
	}
	return mode
}

// token is a word of the statement, with what the front end writes around it or in its place.
type token struct {
	kind       int
	start, end int
	// value is the text of a string or a name, without its quotes.
	value                  string
	before, instead, after string
}

// scanner reads tokens as Vitess does, except for the quotes whose meaning sql_mode changes.
type scanner struct {
	sql    string
	mode   Mode
	vitess *sqlparser.Tokenizer
}

func newScanner(sql string, mode Mode) *scanner {
	return &scanner{sql: sql, mode: mode, vitess: grammar.NewStringTokenizer(sql)}
}

// The tokenizer passes over the brackets of a versioned comment in silence.
var versionBracket = regexp.MustCompile(`^(/\*!\d*|\*/)\s*`)

// next returns the next token that is not a comment. Its kind is 0 at the end.
func (s *scanner) next() token {
	for {
		rest := strings.TrimLeft(s.sql[s.vitess.Pos:], " \t\r\n")
		start := len(s.sql) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			// Vitess would drop the rest of the line as a comment.
			return token{kind: sqlparser.LEX_ERROR, start: start, end: start}
		case strings.HasPrefix(rest, "{"), strings.HasPrefix(rest, "}"):
			// The braces of an ODBC escape group as parentheses do.
			s.vitess.Pos = start + 1
			parenthesis := "()"[strings.IndexByte("{}", rest[0])]
			return token{kind: int(parenthesis), start: start, end: start + 1, instead: string(parenthesis)}
		case strings.HasPrefix(rest, `"`) && s.mode.ansiQuotes:
			return s.quoted(start, sqlparser.ID)
		case s.mode.noBackslashEscapes && (strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'")):
			return s.quoted(start, sqlparser.STRING)
		}
		kind, value := s.vitess.Scan()
		if kind == sqlparser.COMMENT {
			continue
		}
		end := min(s.vitess.Pos, len(s.sql))
		for end-start > 2 && (s.sql[start] == '/' || s.sql[start] == '*') {
			bracket := versionBracket.FindString(s.sql[start:end])
			if bracket == "" {
				break
			}
			start += len(bracket)
		}
		return token{kind: kind, start: start, end: end, value: value}
	}
}

// quoted reads text in which only a doubled quote is special, and respells it for the default mode.
func (s *scanner) quoted(start, kind int) token {
	quote := s.sql[start : start+1]
	end := start + 1
	for {
		n := strings.Index(s.sql[end:], quote)
		if n < 0 {
			return token{kind: sqlparser.LEX_ERROR, start: start, end: start}
		}
		if end += n + 1; !strings.HasPrefix(s.sql[end:], quote) {
			break
		}
		end++
	}
	s.vitess.Pos = end
	t := token{kind: kind, start: start, end: end, value: strings.ReplaceAll(s.sql[start+1:end-1], quote+quote, quote)}
	if kind == sqlparser.ID {
		t.instead = "`" + strings.ReplaceAll(t.value, "`", "``") + "`"
	} else {
		t.instead = sqlparser.String(sqlparser.NewStrLiteral(t.value))
	}
	return t
}

// Split cuts the first statement off a text that may hold several. The rest is "" where only space follows.
func Split(sql string, mode Mode) (first, rest string) {
	if !strings.Contains(sql, ";") {
		return sql, ""
	}
	for s := newScanner(sql, mode); ; {
		switch t := s.next(); t.kind {
		case 0, sqlparser.LEX_ERROR:
			return sql, ""
		case ';':
			return sql[:t.start], strings.TrimSpace(sql[t.end:])
		}
	}
}
