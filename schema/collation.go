package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"
)

// Collation is a MySQL collation, by its number. Only text has one.
type Collation uint16

// The collations that the product names itself.
const (
	DefaultCollation Collation = 255 // utf8mb4_0900_ai_ci
	BytewiseText     Collation = 309 // utf8mb4_0900_bin
	JSONCollation    Collation = 46  // utf8mb4_bin
	SystemCollation  Collation = 33  // utf8mb3_general_ci
)

var environment = collations.MySQL8()

// CollationNamed finds a collation of a supported character set.
func CollationNamed(name string) (Collation, error) {
	lower := strings.ToLower(name)
	if rest, old := strings.CutPrefix(lower, "utf8_"); old {
		lower = "utf8mb3_" + rest
	}
	id, known := environment.LookupID(lower)
	if id == collations.Unknown {
		return 0, ErrUnknownCollation.Errorf("Unknown collation: '%s'", name)
	}
	if !known || colldata.Lookup(id) == nil || slices.Contains(missingCharsets, Collation(id).Charset()) {
		return 0, ErrUnsupported.Errorf("collation %s is not supported; use one of utf8mb4, such as %s", name, DefaultCollation)
	}
	return Collation(id), nil
}

// Tables gives the collation's comparison tables, which expect text in its own character set: see Encode.
func (c Collation) Tables() colldata.Collation { return colldata.Lookup(collations.ID(c)) }

func (c Collation) String() string { return environment.LookupName(collations.ID(c)) }

// MarshalText stores a collation by name.
func (c Collation) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (c *Collation) UnmarshalText(name []byte) (err error) {
	if *c, err = CollationNamed(string(name)); err != nil {
		return fmt.Errorf("stored collation: %w", err)
	}
	return nil
}

// Pads reports whether comparisons ignore trailing spaces.
func (c Collation) Pads() bool { return !strings.Contains(c.String(), "_0900_") }

// Compare orders two texts.
func (c Collation) Compare(a, b string) int {
	if c == BytewiseText || a == b {
		return strings.Compare(a, b)
	}
	var x, y [64]byte
	return bytes.Compare(c.AppendWeight(x[:0], a), c.AppendWeight(y[:0], b))
}

// AppendWeight appends bytes that compare, as bytes, the way the text does under the collation.
// Shards store them and rows are placed by them, so they must never change.
func (c Collation) AppendWeight(dst []byte, text string) []byte {
	switch c {
	case BytewiseText:
		return append(dst, text...)
	case DefaultCollation:
		return compactWeights().append(dst, text)
	}
	encoded, _ := c.Encode(text)
	weights := c.Tables().WeightString(nil, encoded, 0)
	if !c.Pads() {
		return append(dst, weights...)
	}
	space, _ := c.Encode(" ")
	return appendPaddedWeight(dst, weights, c.Tables().WeightString(nil, space, 0))
}

// appendPaddedWeight makes a text compare as if endless spaces followed it. Each space says
// whether the next other character sorts below or above a space; the end says neither.
func appendPaddedWeight(dst, weights, space []byte) []byte {
	const below, end, above = 1, 2, 3
	spaces := 0
	for unit := range slices.Chunk(weights, len(space)) {
		order := bytes.Compare(unit, space)
		if order == 0 {
			spaces++
			continue
		}
		next := byte(above)
		if order < 0 {
			next = below
		}
		for ; spaces > 0; spaces-- {
			dst = append(append(dst, space...), next)
		}
		dst = append(dst, unit...)
	}
	return append(append(dst, space...), end)
}

// compactCode shortens the default collation's two-byte weights, keeping their order. The k-th
// weight that an ASCII character has becomes the byte 2k+2. Any other weight follows the odd
// byte that lies between its ASCII neighbours.
type compactCode struct {
	ascii   [128]byte // 0 for a character that the collation ignores
	weights []uint16
}

var compactWeights = sync.OnceValue(func() *compactCode {
	code := &compactCode{}
	weigh := func(c int) []byte { return DefaultCollation.Tables().WeightString(nil, []byte{byte(c)}, 0) }
	for c := range code.ascii {
		if w := weigh(c); len(w) > 0 {
			code.weights = append(code.weights, uint16(w[0])<<8|uint16(w[1]))
		}
	}
	slices.Sort(code.weights)
	code.weights = slices.Compact(code.weights)
	for c := range code.ascii {
		if w := code.appendUnits(nil, weigh(c)); len(w) > 0 {
			code.ascii[c] = w[0]
		}
	}
	return code
})

func (code *compactCode) append(dst []byte, text string) []byte {
	for i := range len(text) {
		if text[i] >= 128 {
			// The collation has no contractions, so a text may be weighed in pieces.
			return code.appendUnits(dst, DefaultCollation.Tables().WeightString(nil, []byte(text[i:]), 0))
		}
		if b := code.ascii[text[i]]; b != 0 {
			dst = append(dst, b)
		}
	}
	return dst
}

func (code *compactCode) appendUnits(dst, weights []byte) []byte {
	for unit := range slices.Chunk(weights, 2) {
		if k, ascii := slices.BinarySearch(code.weights, uint16(unit[0])<<8|uint16(unit[1])); ascii {
			dst = append(dst, byte(2*k+2))
		} else {
			dst = append(dst, byte(2*k+1), unit[0], unit[1])
		}
	}
	return dst
}
