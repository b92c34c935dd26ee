package schema

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/mysql/collations/charset"
)

// Text travels as UTF-8, whatever its character set. The methods here convert it where its own bytes matter.

// missingCharsets are those that Vitess has no full tables for, and swe7, which lacks a part of ASCII.
var missingCharsets = []string{"big5", "gbk", "gb18030", "tis620", "swe7", "binary"}

// CharsetCollation is the default collation of a supported character set.
func CharsetCollation(name string) (Collation, error) {
	lower := strings.ToLower(name)
	if lower == "utf8" {
		lower = "utf8mb3"
	}
	if slices.Contains(missingCharsets, lower) {
		return 0, ErrUnsupported.Errorf("character set %s is not supported; use utf8mb4", name)
	}
	collation := Collation(environment.DefaultCollationForCharset(lower))
	if collation == 0 {
		return 0, ErrUnknownCharacterSet.Errorf("Unknown character set: '%s'", name)
	}
	return collation, nil
}

// Charset names the collation's character set.
func (c Collation) Charset() string { return c.Tables().Charset().Name() }

// MinWidth is the fewest bytes that a character takes.
func (c Collation) MinWidth() int {
	switch c.Charset() {
	case "ucs2", "utf16", "utf16le":
		return 2
	case "utf32":
		return 4
	}
	return 1
}

// MaxWidth is the most bytes that a character takes.
func (c Collation) MaxWidth() int { return c.Tables().Charset().MaxWidth() }

// StoresUTF8 reports whether a text's own bytes are its UTF-8.
func (c Collation) StoresUTF8() bool {
	name := c.Charset()
	return name == "utf8mb4" || name == "utf8mb3" || name == "ascii"
}

// IsUnicode reports whether the character set is an encoding of Unicode, or of its basic plane.
func (c Collation) IsUnicode() bool {
	return strings.HasPrefix(c.Charset(), "utf") || c.Charset() == "ucs2"
}

// MapsOneToOne reports whether all text in the character set survives a trip through UTF-8.
// The others have codes that stand for no Unicode character, or two codes for one.
func (c Collation) MapsOneToOne() bool {
	return c.IsUnicode() || c.Charset() == "latin1" || c.Charset() == "ascii"
}

// Encode converts UTF-8 into the collation's character set. A character that the set lacks becomes '?'.
func (c Collation) Encode(text string) (encoded []byte, lossless bool) {
	encoded, err := charset.ConvertFromUTF8(nil, c.Tables().Charset(), []byte(text))
	return encoded, err == nil
}

// Decode converts bytes in the collation's character set into UTF-8. It reports false unless Encode would give them back.
// As in MySQL, zeros on the left fill up the first character of a wide set.
func (c Collation) Decode(raw string) (text string, valid bool) {
	from := c.Tables().Charset()
	raw = strings.Repeat("\x00", -len(raw)&(c.MinWidth()-1)) + raw
	if !charset.Validate(from, []byte(raw)) {
		return "", false
	}
	decoded, err := charset.Convert(nil, charset.Charset_utf8mb4{}, []byte(raw), from)
	if err != nil || c.MapsOneToOne() {
		return string(decoded), err == nil
	}
	again, _ := c.Encode(string(decoded))
	return string(decoded), string(again) == raw
}

// EncodedWidth is the bytes that a character takes in the set, or 0 if the set would not give it back.
func (c Collation) EncodedWidth(r rune) int {
	var encoded [4]byte
	set := c.Tables().Charset()
	width := set.EncodeRune(encoded[:], r)
	if width <= 0 {
		return 0
	}
	if again, _, _ := set.DecodeRune(encoded[:width]); again != r {
		return 0
	}
	return width
}
