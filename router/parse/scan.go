package parse

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"vitess.io/vitess/go/vt/sqlparser"
)

// Version is the MySQL version that clients are told. It decides which version comments count as code.
const (
	Version       = "8.4.0"
	versionNumber = 80400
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

// token is a word, a literal or a sign of a statement.
type token struct {
	// kind is Vitess's number for the token. It is 0 at the end of the text.
	kind       int
	start, end int
	// word is a sign, or in lower case a word that could be a keyword. It is empty for all else.
	word string
	// value is the text of a literal, a name or a variable, without its quotes.
	value string
	// edit is nil for a token that the parser gets as it is.
	edit *edit
}

// span is a part of a statement's text.
type span struct{ start, end int }

// scanner cuts a text into tokens where MySQL does. Vitess's tokenizer draws other bounds around comments,
// names, numbers and variables, and knows no sql_mode, so it is asked only for keywords, strings and signs.
type scanner struct {
	sql    string
	mode   Mode
	at     int
	vitess *sqlparser.Tokenizer
	// nameEnd is where the last name or word ended. A dot that touches it is no decimal point.
	nameEnd int
	// qualified says that a dot has just been read, and a word touches it.
	qualified        bool
	inVersionComment bool
	// hidden lists the brackets of version comments, and the whole of those for later versions.
	hidden []span
}

func newScanner(sql string, mode Mode) *scanner {
	return &scanner{sql: sql, mode: mode, vitess: grammar.NewStringTokenizer(sql), nameEnd: -1}
}

// peek returns the byte at an offset from the scanner's place, or 0 past the end.
func (s *scanner) peek(offset int) byte {
	if s.at+offset < len(s.sql) {
		return s.sql[s.at+offset]
	}
	return 0
}

// run returns the offset after the bytes of one class that start at an offset.
func (s *scanner) run(offset int, class func(byte) bool) int {
	for class(s.peek(offset)) {
		offset++
	}
	return offset
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '_' || c == '$' || c >= utf8.RuneSelf
}

// take makes a token of the next bytes.
func (s *scanner) take(kind, length int) token {
	start := s.at
	s.at += length
	return token{kind: kind, start: start, end: s.at, value: s.sql[start:s.at]}
}

func (s *scanner) fault() token { return s.take(sqlparser.LEX_ERROR, 0) }

func (s *scanner) next() token {
	if !s.skipSpace() {
		return s.fault()
	}
	c := s.peek(0)
	switch {
	case s.at == len(s.sql) && s.inVersionComment:
		return s.fault()
	case s.at == len(s.sql):
		return s.take(0, 0)
	case s.qualified:
		s.qualified = false
		return s.name(s.run(0, isNameByte))
	case isDigit(c), c == '.' && isDigit(s.peek(1)) && s.at != s.nameEnd:
		return s.number()
	case isNameByte(c):
		return s.word()
	case c == '\'' || c == '"' || c == '`':
		return s.quoted()
	case c == '@':
		return s.variable()
	}
	return s.sign()
}

// skipSpace passes over space and comments. It reports false at a comment that is not closed.
func (s *scanner) skipSpace() bool {
	for {
		s.at += s.run(0, isSpace)
		rest := s.sql[s.at:]
		switch {
		case strings.HasPrefix(rest, "#"), strings.HasPrefix(rest, "--") && (s.peek(2) <= ' ' || s.peek(2) == '\x7f'):
			line, _, _ := strings.Cut(rest, "\n")
			s.at += len(line)
		case strings.HasPrefix(rest, "/*!"):
			if !s.openVersionComment() {
				return false
			}
		case strings.HasPrefix(rest, "/*"):
			body := strings.Index(rest[2:], "*/")
			if body < 0 {
				return false
			}
			s.at += len("/*") + body + len("*/")
		case strings.HasPrefix(rest, "*/") && s.inVersionComment:
			s.inVersionComment = false
			s.hide(len("*/"))
		default:
			return true
		}
	}
}

func (s *scanner) hide(length int) {
	s.hidden = append(s.hidden, span{s.at, s.at + length})
	s.at += length
}

// openVersionComment enters a /*! comment, or passes over one that is meant for a later version.
// A version has five digits, or six if a space follows them. Other digits are a part of the code.
func (s *scanner) openVersionComment() bool {
	const bracket = len("/*!")
	digits := s.run(bracket, isDigit) - bracket
	switch {
	case digits < 5:
		digits = 0
	case digits > 6 || !isSpace(s.peek(bracket+digits)):
		digits = 5
	}
	wanted, _ := strconv.Atoi(s.sql[s.at+bracket:][:digits]) // No digits mean any version.
	if wanted <= versionNumber {
		s.inVersionComment = true
		s.hide(bracket + digits)
		return true
	}
	// Such a comment may hold one more level of comments.
	nested := false
	for i := bracket; s.at+i < len(s.sql); i++ {
		rest := s.sql[s.at+i:]
		switch {
		case !nested && strings.HasPrefix(rest, "*/"):
			s.hide(i + len("*/"))
			return true
		case !nested && strings.HasPrefix(rest, "/*"), nested && strings.HasPrefix(rest, "*/"):
			nested = !nested
			i++
		}
	}
	return false
}

// byVitess has Vitess's tokenizer read the next token.
func (s *scanner) byVitess() token {
	s.vitess.Pos = s.at
	kind, value := s.vitess.Scan()
	t := s.take(kind, min(s.vitess.Pos, len(s.sql))-s.at)
	t.value = value
	return t
}

// name takes a word that is no keyword, whatever its letters.
func (s *scanner) name(length int) token {
	s.nameEnd = s.at + length
	return s.take(sqlparser.ID, length)
}

func (s *scanner) word() token {
	length := s.run(0, isNameByte)
	written := s.sql[s.at : s.at+length]
	switch {
	case s.peek(length) == '\'' && strings.EqualFold(written, "n"):
		s.at++
		t := s.quoted()
		t.start--
		if t.kind == sqlparser.STRING {
			t.kind = sqlparser.NCHAR_STRING
		}
		return t
	case s.peek(length) == '\'' && length == 1 && strings.Contains("xXbB", written):
		return s.byVitess()
	case length == 1, s.peek(length) == '.' && isNameByte(s.peek(length+1)), strings.ContainsFunc(written, isForeign):
		t := s.name(length)
		if length == 1 {
			t.word = strings.ToLower(written)
		}
		return t
	}
	t := s.byVitess()
	t.word, t.value = strings.ToLower(written), written
	s.nameEnd = t.end
	return t
}

func isForeign(r rune) bool { return r >= utf8.RuneSelf }

// number reads a number, or a name that starts with digits.
func (s *scanner) number() token {
	wordLength := s.run(0, isNameByte)
	word := s.sql[s.at : s.at+wordLength]
	switch {
	case wordLength > 2 && word[:2] == "0x" && strings.Trim(word[2:], "0123456789abcdefABCDEF") == "":
		return s.take(sqlparser.HEXNUM, wordLength)
	case wordLength > 2 && word[:2] == "0b" && strings.Trim(word[2:], "01") == "":
		return s.take(sqlparser.BITNUM, wordLength)
	}
	kind, length := sqlparser.INTEGRAL, s.run(0, isDigit)
	if s.peek(length) == '.' {
		kind, length = sqlparser.DECIMAL, s.run(length+1, isDigit)
	}
	if c := s.peek(length); c == 'e' || c == 'E' {
		exponent := length + 1
		if sign := s.peek(exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if isDigit(s.peek(exponent)) {
			return s.take(sqlparser.FLOAT, s.run(exponent, isDigit))
		}
		if kind == sqlparser.DECIMAL {
			return s.fault()
		}
	}
	if kind == sqlparser.INTEGRAL && length < wordLength {
		return s.name(wordLength)
	}
	return s.take(kind, length)
}

// quoted reads a string, or a name in quotes.
func (s *scanner) quoted() token {
	quote, kind := s.sql[s.at:s.at+1], sqlparser.STRING
	if quote == "`" || quote == `"` && s.mode.ansiQuotes {
		kind = sqlparser.ID
	} else if !s.mode.noBackslashEscapes {
		return s.byVitess()
	}
	// Only a doubled quote is special here.
	length := 0
	for s.peek(length) == quote[0] {
		body := strings.Index(s.sql[s.at+length+1:], quote)
		if body < 0 {
			return s.fault()
		}
		length += body + 2
	}
	t := s.take(kind, length)
	t.value = strings.ReplaceAll(t.value[1:length-1], quote+quote, quote)
	return t
}

// variable reads @name, whose name may be quoted in any way, or @@name with its scope.
func (s *scanner) variable() token {
	start, kind := s.at, sqlparser.AT_ID
	s.at++
	if s.peek(0) == '@' {
		kind = sqlparser.AT_AT_ID
		s.at++
	}
	name := s.take(kind, s.run(0, func(c byte) bool { return isNameByte(c) || c == '.' })).value
	if c := s.peek(0); name == "" && (c == '\'' || c == '"') || c == '`' && (name == "" || strings.HasSuffix(name, ".")) {
		quoted := s.quoted()
		if quoted.kind == sqlparser.LEX_ERROR {
			return quoted
		}
		name += quoted.value
	}
	if name == "" || strings.Contains(name, "`") || strings.HasSuffix(name, ".") && kind == sqlparser.AT_AT_ID {
		kind = sqlparser.LEX_ERROR
	}
	return token{kind: kind, start: start, end: s.at, value: name}
}

func (s *scanner) sign() token {
	var t token
	switch c := s.peek(0); c {
	case '?':
		t = s.take(sqlparser.VALUE_ARG, 1)
	case '.':
		s.qualified = isNameByte(s.peek(1))
		t = s.take('.', 1)
	case '/', '{', '}':
		t = s.take(int(c), 1)
	case ':':
		if s.peek(1) != '=' {
			return s.fault()
		}
		t = s.take(sqlparser.ASSIGNMENT_OPT, 2)
	default:
		t = s.byVitess()
	}
	t.word, t.value = s.sql[t.start:t.end], ""
	return t
}

// Split cuts the first statement off a text that may hold several. The rest is "" where only space follows.
func Split(sql string, mode Mode) (first, rest string) {
	if !strings.Contains(sql, ";") {
		return sql, ""
	}
	if program := programOf(sql, mode); program != nil && program.Verb != "DROP" {
		end, _ := programEnd(sql, mode)
		return sql[:end], strings.TrimSpace(strings.TrimPrefix(sql[end:], ";"))
	}
	for s := newScanner(sql, mode); ; {
		switch t := s.next(); {
		case t.kind == 0 || t.kind == sqlparser.LEX_ERROR:
			return sql, ""
		case t.kind == ';' && !s.inVersionComment:
			return sql[:t.start], strings.TrimSpace(sql[t.end:])
		}
	}
}

// FirstWords gives up to n opening words and signs of a statement, in upper case. It leaves out
// literals and all that is quoted, and so any password.
func FirstWords(sql string, n int) string {
	var words []string
	s := newScanner(sql, Mode{})
	for range n {
		t := s.next()
		if t.kind == 0 || t.kind == sqlparser.LEX_ERROR {
			break
		}
		words = append(words, t.word)
	}
	return strings.ToUpper(strings.TrimSpace(strings.Join(words, " ")))
}

// Unquote gives the value of a string literal that is spelled for the default sql_mode.
func Unquote(literal string) string { return newScanner(literal, Mode{}).next().value }
