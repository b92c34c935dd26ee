package verify

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// tolerance holds floats to nine digits, and near zero, where sums cancel, to nine places.
const tolerance = 1e-9

// likeness says when two rows count as the same. The zero value, with kinds, wants them identical.
type likeness struct {
	kinds []string
	// nearFloats lets floats differ within the tolerance.
	nearFloats bool
	// anySpelling lets text differ in case, accents and trailing spaces.
	anySpelling bool
	// anyListOrder lets the characters of a text or a document come in any order, as those of an unordered GROUP_CONCAT do.
	anyListOrder bool
}

func (l likeness) isNear(column int) bool { return l.nearFloats && l.kinds[column] == "float" }

// key holds all of a row but the floats that may differ.
func (l likeness) key(row Row) []byte {
	var key []byte
	for i, cell := range row {
		if !cell.Valid {
			key = append(key, 0)
			continue
		}
		value := l.canonical(i, cell.String)
		key = binary.AppendUvarint(key, uint64(len(value))+1)
		key = append(key, value...)
	}
	return key
}

func (l likeness) canonical(column int, value string) string {
	if l.isNear(column) {
		return ""
	}
	kind := l.kinds[column]
	weigh := func(text string) string { return text }
	if l.anySpelling && kind == "text" {
		value = strings.TrimRight(value, " ")
		weigh = func(text string) string { return string(schema.DefaultCollation.AppendWeight(nil, text)) }
	}
	if !l.anyListOrder || kind != "text" && kind != "json" && kind != "bytes" {
		return weigh(value)
	}
	characters := strings.Split(value, "")
	for i, character := range characters {
		characters[i] = weigh(character)
	}
	slices.Sort(characters)
	return strings.Join(characters, "")
}

// floats gives the values that key leaves out.
func (l likeness) floats(row Row) (floats []float64) {
	for i, cell := range row {
		if l.isNear(i) && cell.Valid {
			x, _ := strconv.ParseFloat(cell.String, 64) // The driver has spelled it.
			floats = append(floats, x)
		}
	}
	return floats
}

func near(x, y float64) bool { return math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y), 1) }

func (l likeness) same(a, b Row) bool {
	return slices.Equal(a, b) || slices.Equal(l.key(a), l.key(b)) && slices.EqualFunc(l.floats(a), l.floats(b), near)
}

// fullKey is equal only for rows that are alike, and is so for nearly all of those. Each float goes by its interval
// of half the tolerance, so two that are near each other may still lie on either side of a bound.
func (l likeness) fullKey(e entry) []byte {
	key := binary.AppendUvarint(l.key(e.Row), uint64(e.Run))
	for _, x := range l.floats(e.Row) {
		key = binary.AppendVarint(key, int64(math.Round(math.Asinh(x)*2/tolerance)))
	}
	return key
}
