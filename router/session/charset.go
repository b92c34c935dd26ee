package session

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/collations/charset"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// Encoding is a character set on the wire, known by one of its collations.
type Encoding schema.Collation

const (
	// Unconverted is character_set_results = NULL: each column travels in its own character set.
	Unconverted Encoding = 0
	// BinaryEncoding is that of bytes, and of text that is sent as bytes.
	BinaryEncoding Encoding = 63
)

func encodingNamed(name string) (Encoding, error) {
	if strings.EqualFold(name, "binary") {
		return BinaryEncoding, nil
	}
	collation, err := connectionCollation(name, schema.CharsetCollation)
	return Encoding(collation), err
}

// Converts reports whether text must be put into this character set.
func (e Encoding) Converts() bool { return e != Unconverted && e != BinaryEncoding }

func (e Encoding) name() string {
	if !e.Converts() {
		return when(e == BinaryEncoding, "binary")
	}
	return schema.Collation(e).Charset()
}

// Width is the most bytes that a character takes.
func (e Encoding) Width() int {
	if !e.Converts() {
		return 1
	}
	return schema.Collation(e).MaxWidth()
}

// HoldsUTF8 reports whether any UTF-8 text may be sent as it is.
func (e Encoding) HoldsUTF8() bool { return !e.Converts() || e.name() == "utf8mb4" }

// FromUTF8 encodes a text for the client.
func (e Encoding) FromUTF8(text string) string {
	if e.HoldsUTF8() || isASCII(text) && (e.Width() == 1 || schema.Collation(e).StoresUTF8()) {
		return text
	}
	encoded, _ := schema.Collation(e).Encode(text)
	return string(encoded)
}

// recodes reports whether a client's text differs from its UTF-8.
func (e Encoding) recodes(text string) bool { return e.Converts() && e.Width() == 1 && !isASCII(text) }

// ToUTF8 decodes a client's text.
func (e Encoding) ToUTF8(text string) string {
	if !e.recodes(text) {
		return text
	}
	// A byte that is no character becomes '?', as in MySQL.
	decoded, _ := charset.Convert(nil, charset.Charset_utf8mb4{}, []byte(text), schema.Collation(e).Tables().Charset())
	return string(decoded)
}

// introducedBytes finds a string with a character set of its own, such as _binary'…', that is not all ASCII.
var introducedBytes = regexp.MustCompile(`(?is)\b_(binary|u[tcj]\w+|(latin|cp|koi|gb|euc|mac)\w+|sjis|greek|hebrew|\w+8|keybcs2)\s*` +
	`('(\\.|''|[^'\\])*\\?[^\x00-\x7f]|"(\\.|""|[^"\\])*\\?[^\x00-\x7f])`)

func (e Encoding) decodeStatement(text string) (string, error) {
	if e.recodes(text) && introducedBytes.MatchString(text) {
		return "", schema.ErrUnsupported.Errorf("a string with an introducer such as _binary must be ASCII while "+
			"character_set_client is %s; write it in hexadecimal, or SET NAMES utf8mb4", e.name())
	}
	return e.ToUTF8(text), nil
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// setHandshakeCollation applies the collation by which a client introduced itself. As in MySQL,
// a number that names none means the default.
func (s *settings) setHandshakeCollation(id uint8) error {
	name := schema.Collation(id).String()
	if name == "" {
		name = schema.DefaultCollation.String()
	}
	collation, err := connectionCollation(name, schema.CollationNamed)
	if err == nil {
		s.setNames(collation)
	}
	return err
}

// connectionCollation finds a collation for literals, by its own name or its character set's.
func connectionCollation(name string, find func(string) (schema.Collation, error)) (schema.Collation, error) {
	if strings.EqualFold(name, "binary") {
		return 0, schema.ErrUnsupported.Errorf("binary is not supported as the connection's character set; " +
			"use utf8mb4, and SET character_set_results = binary to receive text Unconverted")
	}
	collation, err := find(name)
	if err == nil && !collation.StoresUTF8() && collation.Charset() != "latin1" {
		return 0, schema.ErrUnsupported.Errorf("%s is not supported as the connection's character set; use utf8mb4, "+
			"utf8mb3, latin1 or ascii",
			collation.Charset())
	}
	return collation, err
}

func (s *settings) setNames(collation schema.Collation) {
	s.setClient(Encoding(collation))
	s.setResults(Encoding(collation))
	s.setConnection(collation)
}

func (s *settings) setClient(e Encoding) {
	s.Client = e
	s.storeText("character_set_client", e.name())
}

func (s *settings) setResults(e Encoding) {
	s.Results = e
	s.changed["character_set_results"] = systemConst(textOrNull(e.name()))
}

func (s *settings) setConnection(collation schema.Collation) {
	s.Collation = collation
	s.storeText("character_set_connection", collation.Charset())
	s.storeText("collation_connection", collation.String())
}

// assignCharset handles the variables, and the forms of SET, that choose a character set.
func (s *settings) assignCharset(name string, value schema.Value) (handled bool, err error) {
	word := value.Text()
	switch name {
	case "names", "character_set_connection":
		collation, err := connectionCollation(word, schema.CharsetCollation)
		if err != nil {
			return true, err
		}
		s.setConnection(collation)
		if name == "names" {
			s.setNames(collation)
		}
	case parse.NamesCollation, "collation_connection":
		collation, err := connectionCollation(word, schema.CollationNamed)
		if err != nil {
			return true, err
		}
		if name == parse.NamesCollation {
			if collation.Charset() != s.Collation.Charset() {
				return true, schema.ErrCollationCharsetMismatch.Errorf("COLLATION '%s' is not valid for CHARACTER SET '%s'",
					collation, s.Collation.Charset())
			}
			s.setNames(collation)
		}
		s.setConnection(collation)
	case "charset", "character_set_client", "character_set_results":
		if name == "character_set_results" && value.IsNull() {
			s.setResults(Unconverted)
			break
		}
		e, err := encodingNamed(word)
		if err != nil {
			return true, err
		}
		if name != "character_set_results" {
			s.setClient(e)
		}
		if name != "character_set_client" {
			s.setResults(e)
		}
		if name == "charset" {
			s.setConnection(schema.DefaultCollation)
		}
	default:
		return false, nil
	}
	return true, nil
}
