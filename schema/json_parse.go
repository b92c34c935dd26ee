package schema

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONSyntaxError says, in MySQL's words, why and at which byte a text is not JSON.
// It has no error number, as MySQL's depends on where the text was used.
type JSONSyntaxError struct {
	Reason   string
	Position int
}

func (e *JSONSyntaxError) Error() string {
	return fmt.Sprintf(`"%s" at position %d`, e.Reason, e.Position)
}

type jsonParser struct {
	text string
	at   int
	// printed says that the text is already in MySQL's form, and may have type marks.
	printed bool
}

func (p *jsonParser) fail(reason string) error { return &JSONSyntaxError{reason, p.at} }

// peek is the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *jsonParser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *jsonParser) skipSpace() {
	for c := p.peek(); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = p.peek() {
		p.at++
	}
}

func (p *jsonParser) document() (*Document, error) {
	if p.skipSpace(); p.peek() == 0 {
		return nil, p.fail("The document is empty.")
	}
	d, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.skipSpace(); p.peek() != 0 {
		return nil, p.fail("The document root must not be followed by other values.")
	}
	return d, nil
}

func (p *jsonParser) value(depth int) (*Document, error) {
	switch p.peek() {
	case 'n':
		return p.word("null", JSONNull)
	case 't':
		return p.word("true", JSONBoolean)
	case 'f':
		return p.word("false", JSONBoolean)
	case '"':
		start := p.at
		text, err := p.quoted()
		if err == nil && p.printed {
			return markedString(p.text[start:p.at], text), nil
		}
		return &Document{Type: JSONString, Text: text}, err
	case '[':
		return p.container(&Document{Type: JSONArray}, ']', "Missing a comma or ']' after an array element.", depth+1)
	case '{':
		return p.container(&Document{Type: JSONObject}, '}', "Missing a comma or '}' after an object member.", depth+1)
	}
	return p.number()
}

func (p *jsonParser) word(word string, t JSONType) (*Document, error) {
	for i := range len(word) {
		if !p.take(word[i]) {
			return nil, p.fail("Invalid value.")
		}
	}
	return &Document{Type: t, Text: word}, nil
}

func (p *jsonParser) container(d *Document, closer byte, unclosed string, depth int) (*Document, error) {
	if depth > MaxJSONDepth {
		return nil, ErrJSONTooDeep
	}
	p.at++
	for p.skipSpace(); !p.take(closer); p.skipSpace() {
		if len(d.Items) > 0 && !p.take(',') {
			return nil, p.fail(unclosed)
		}
		if p.skipSpace(); d.Type == JSONObject {
			key, err := p.key()
			if err != nil {
				return nil, err
			}
			d.Keys = append(d.Keys, key)
		}
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		d.Items = append(d.Items, item)
	}
	d.SortMembers()
	return d, nil
}

func (p *jsonParser) key() (string, error) {
	if p.peek() != '"' {
		return "", p.fail("Missing a name for object member.")
	}
	key, err := p.quoted()
	if err != nil {
		return "", err
	}
	if p.skipSpace(); !p.take(':') {
		return "", p.fail("Missing a colon after a name of object member.")
	}
	p.skipSpace()
	return key, nil
}

func (p *jsonParser) quoted() (string, error) {
	p.at++
	var unescaped []byte
	for start := p.at; ; {
		switch c := p.peek(); {
		case c == '"':
			text := p.text[start:p.at]
			p.at++
			if unescaped != nil {
				text = string(append(unescaped, text...))
			}
			return text, nil
		case c == '\\':
			unescaped = append(unescaped, p.text[start:p.at]...)
			r, reason := p.escape()
			if reason != "" {
				return "", p.fail(reason)
			}
			unescaped, start = utf8.AppendRune(unescaped, r), p.at
		case c == 0:
			return "", p.fail("Missing a closing quotation mark in string.")
		case c < ' ':
			return "", p.fail("Invalid encoding in string.")
		default:
			p.at++
		}
	}
}

// escape reads what a backslash starts. On a fault it stays at the backslash and gives the reason.
func (p *jsonParser) escape() (r rune, reason string) {
	const badHex, badPair = `Incorrect hex digit after \u escape in string.`, "The surrogate pair in string is invalid."
	rest := p.text[p.at+1:]
	if !strings.HasPrefix(rest, "u") {
		if rest == "" || !strings.Contains(jsonEscapeLetters, rest[:1]) {
			return 0, "Invalid escape character in string."
		}
		p.at += 2
		return rune(jsonEscaped[strings.IndexByte(jsonEscapeLetters, rest[0])]), ""
	}
	r, ok := fourHexDigits(rest[1:])
	switch {
	case !ok:
		return 0, badHex
	case !utf16.IsSurrogate(r):
		p.at += 6
		return r, ""
	case r >= 0xdc00 || !strings.HasPrefix(rest[5:], `\u`):
		return 0, badPair
	}
	low, ok := fourHexDigits(rest[7:])
	if !ok {
		return 0, badHex
	}
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, badPair
	}
	p.at += 12
	return r, ""
}

func fourHexDigits(text string) (rune, bool) {
	if len(text) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(text[:4], 16, 16)
	return rune(n), err == nil
}

func (p *jsonParser) digits() string {
	start := p.at
	for c := p.peek(); '0' <= c && c <= '9'; c = p.peek() {
		p.at++
	}
	return p.text[start:p.at]
}

func (p *jsonParser) number() (*Document, error) {
	start := p.at
	p.take('-')
	if !p.take('0') && p.digits() == "" {
		return nil, p.fail("Invalid value.")
	}
	if p.take('.') && p.digits() == "" {
		return nil, p.fail("Miss fraction part in number.")
	}
	if p.take('e') || p.take('E') {
		if !p.take('+') {
			p.take('-')
		}
		if p.digits() == "" {
			return nil, p.fail("Miss exponent in number.")
		}
	}
	text := p.text[start:p.at]
	if p.printed {
		return markedNumber(text), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return &Document{Type: JSONNumber, Text: strconv.FormatInt(n, 10)}, nil
	}
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		return &Document{Type: JSONNumber, Text: text}, nil
	}
	f, _ := strconv.ParseFloat(text, 64) // its only error here is an infinite result
	if math.IsInf(f, 0) {
		p.at = start
		return nil, p.fail("Number too big to be stored in double.")
	}
	return JSONDouble(f), nil
}
