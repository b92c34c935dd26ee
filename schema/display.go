package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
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
