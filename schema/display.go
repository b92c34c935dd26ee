package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Display is what FLOAT(M,D), DOUBLE(M,D) and ZEROFILL add to a number's type. No engine computes
// with it: the binder spells out each effect that it has on a comparison or on a text.
type Display struct {
	// Width is the M of FLOAT(M,D), or the length to which ZEROFILL pads. Only a stored value has one.
	Width int `json:"width,omitempty"`
	// Fixed marks a float that is shown with Places digits after the point, and is compared to that many.
	Fixed  bool `json:"fixed,omitempty"`
	Places int  `json:"places,omitempty"`
	// ZeroFill marks a number whose text is padded with leading zeros.
	ZeroFill bool `json:"zerofill,omitempty"`
}

// DeclaredDisplay reads the numbers in parentheses after a numeric type, which are 0 where there are none.
func DeclaredDisplay(t Type, size, scale int, zeroFill bool) Display {
	const floatWidth, doubleWidth = 12, 22
	switch {
	case t.Kind() == KindFloat && size > 0:
		return Display{Width: size, Fixed: true, Places: scale, ZeroFill: zeroFill}
	case !zeroFill:
		return Display{}
	case t.Base == Float:
		size = floatWidth
	case t.Base == Double:
		size = doubleWidth
	case scale > 0:
		size++ // the point
	}
	return Display{Width: size, ZeroFill: true}
}

// Computed is the type of an expression that passes on a column's value. It keeps the places, and is not padded.
func (t Type) Computed() Type {
	t.Display.Width, t.Display.ZeroFill = 0, false
	return t
}

// Size is the declared width, or the one that MySQL gives a computed float with fixed places.
func (d Display) Size() int {
	const doubleDigits = 17
	return cmp.Or(d.Width, doubleDigits+d.Places)
}

// displaySuffix is the part of a type's name that Display puts in parentheses.
func (t Type) displaySuffix() string {
	switch kind := t.Kind(); {
	case t.Display.Fixed:
		return fmt.Sprintf("(%d,%d)", t.Display.Size(), t.Display.Places)
	case t.Display.ZeroFill && (kind == KindInt || kind == KindUint):
		return fmt.Sprintf("(%d)", t.Display.Width)
	}
	return ""
}

// appendDisplayed is AppendFormat for a number whose type has a Display.
func appendDisplayed(dst []byte, v Value, t Type) []byte {
	start, display := len(dst), t.Display
	if display.Fixed && v.kind == KindFloat {
		dst = appendFixed(dst, v.Float(), display.Places)
	} else {
		t.Display = Display{}
		dst = AppendFormat(dst, v, t)
	}
	// A shard of another engine may hold a negative number in such a column.
	if !display.ZeroFill || dst[start] == '-' {
		return dst
	}
	return slices.Insert(dst, start, appendZeros(nil, display.Width-(len(dst)-start))...)
}

// appendFixed rounds to some places. Past the shortest digits that read back, MySQL writes zeros.
func appendFixed(dst []byte, f float64, places int) []byte {
	shortest := strconv.AppendFloat(dst, f, 'f', -1, 64)
	_, fraction, hasPoint := bytes.Cut(shortest[len(dst):], []byte("."))
	switch {
	case len(fraction) > places:
		return strconv.AppendFloat(dst, f, 'f', places, 64)
	case !hasPoint && places > 0:
		shortest = append(shortest, '.')
	}
	return appendZeros(shortest, places-len(fraction))
}

// IsLarge reports whether the type is one of the TEXT and BLOB types, or JSON.
func (t Type) IsLarge() bool { return t.Base.ByteLimit() > 0 || t.Base == JSON }

// displayLengths has the length that MySQL reports for a signed column, where the base type alone settles it.
var displayLengths = [...]int{
	Bool: 1, TinyInt: 4, SmallInt: 6, MediumInt: 9, Int: 11, BigInt: 20, Year: 4, Float: 12, Double: 22,
	Date: 10, DateTime: 19, Timestamp: 19, Time: 10, JSON: 1<<32 - 1,
}

// DisplayLength is the most characters that a column of the type shows.
func (t Type) DisplayLength() int {
	length := displayLengths[t.Base] + int(t.Base.ByteLimit())
	switch {
	case t.Flag:
		return 1
	case t.Display != Display{}:
		return t.Display.Size()
	case t.Base == Decimal:
		length = t.Length
		if t.Scale > 0 {
			length++ // For the point.
		}
		if !t.Unsigned {
			length++ // For the sign.
		}
	case t.Base == Enum:
		for _, member := range t.Members {
			length = max(length, utf8.RuneCountInString(member))
		}
	case t.Base == Set:
		return utf8.RuneCountInString(strings.Join(t.Members, ","))
	case t.Kind().Temporal() && t.Scale > 0:
		return length + 1 + t.Scale
	case t.Kind() == KindInt && t.Base != Year && t.Unsigned:
		return length - 1
	case length == 0:
		return t.Length
	}
	return length
}
