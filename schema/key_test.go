package schema

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func decimalOf(t *testing.T, text string) Value {
	t.Helper()
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
	v, err := BigDecimalValue(unscaled, len(fraction))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func collationOf(t *testing.T, name string) Collation {
	t.Helper()
	c, err := CollationNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Stored rows lie where these bytes put them. A failure here means that they would be lost.
func TestKeyEncodingIsFrozen(t *testing.T) {
	for _, c := range []struct {
		collation string
		equal     []Value
		want      string
	}{
		{"", []Value{{}}, "00"},
		{"", []Value{IntValue(0), UintValue(0), decimalOf(t, "-0.00")}, "0101"},
		{"", []Value{IntValue(120), UintValue(120), decimalOf(t, "120.000")}, "010283313200"},
		{"", []Value{IntValue(-120), decimalOf(t, "-120.0")}, "01007ccecdff"},
		{"", []Value{decimalOf(t, "0.05"), decimalOf(t, "0.0500000000000000000000000")}, "01027f3500"},
		{"", []Value{FloatValue(0), FloatValue(math.Copysign(0, -1))}, "018000000000000000"},
		{"", []Value{FloatValue(1.5)}, "01bff8000000000000"},
		{"", []Value{FloatValue(-1.5)}, "014007ffffffffffff"},
		{"", []Value{DateValue(1), DateTimeValue(MicrosPerDay)}, "01800000141dd76000"},
		{"", []Value{TimeValue(-1)}, "017fffffffffffffff"},
		{"", []Value{BytesValue("a\x00")}, "016100ff0000"},
		{"utf8mb4_0900_bin", []Value{TextValue("é")}, "01c3a90000"},
		{"utf8mb4_0900_ai_ci", []Value{TextValue("Straße"), TextValue("STRASSE"), TextValue("strássé")}, "018688846286866a0000"},
		{"utf8mb4_0900_ai_ci", []Value{TextValue("東")}, "0195fb4095e7710000"},
		{"utf8mb4_general_ci", []Value{TextValue("a b"), TextValue("Á B  ")}, "0100ff4100ff200300ff4200ff20020000"},
		{"latin1_swedish_ci", []Value{TextValue("e"), TextValue("É ")}, "014520020000"},
	} {
		collation := collationOf(t, cmp.Or(c.collation, "utf8mb4_0900_ai_ci"))
		for _, v := range c.equal {
			if got := hex.EncodeToString(AppendKey(nil, v, collation)); got != c.want {
				t.Errorf("%s %s: key %s, want %s", Format(v, Type{}), c.collation, got, c.want)
			}
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomExact(r *rand.Rand) Value {
	switch r.IntN(5) {
	case 0:
		return IntValue(pick(r, math.MinInt64, math.MaxInt64, -10, -1, 0, 1, 10, 100, int64(r.Uint64())>>r.IntN(64)))
	case 1:
		return UintValue(pick(r, math.MaxUint64, math.MaxInt64, 0, 1, 10, r.Uint64()>>r.IntN(64)))
	}
	// Few digits and many zeros make equal values of different scales likely.
	n := new(big.Int).Mul(big.NewInt(r.Int64N(21)-10), Pow10(r.IntN(pick(r, 4, MaxDigits-1))))
	v, _ := BigDecimalValue(n.Add(n, big.NewInt(pick[int64](r, 0, 0, 0, 1, -1))), r.IntN(pick(r, 4, MaxScale+1)))
	return v
}

func randomText(r *rand.Rand) (text string) {
	for range r.IntN(5) {
		text += pick(r, "a", "A", "á", "a\u0301", "s", "ß", "æ", "e", " ", " ", "\t", "\x00", "_", "0", "~", "ÿ", "東", "😀")
	}
	return text
}

// keyFamily makes values that may be compared, and orders them without the code under test.
type keyFamily struct {
	collation Collation
	random    func(*rand.Rand) Value
	order     func(a, b Value) int
}

func keyFamilies(t *testing.T) map[string]keyFamily {
	fraction := func(v Value) *big.Rat { return new(big.Rat).SetFrac(v.Unscaled().BigInt(), Pow10(v.Scale())) }
	families := map[string]keyFamily{
		"exact": {random: randomExact, order: func(a, b Value) int { return fraction(a).Cmp(fraction(b)) }},
		"float": {
			random: func(r *rand.Rand) Value {
				return FloatValue(pick(r, 1.0, -1) * pick(r, 0, 1, math.MaxFloat64, math.SmallestNonzeroFloat64, math.Ldexp(r.Float64(), r.IntN(2000)-1000)))
			},
			order: func(a, b Value) int { return cmp.Compare(a.Float(), b.Float()) },
		},
		"datetime": {
			random: func(r *rand.Rand) Value {
				day := pick[int64](r, -719528, -1, 0, 1, 2932896)
				return pick(r, DateValue(day), DateTimeValue(day*MicrosPerDay+r.Int64N(3)-1))
			},
			order: func(a, b Value) int { return a.Clock().Compare(b.Clock()) },
		},
		"bytes": {
			random: func(r *rand.Rand) Value {
				return BytesValue(strings.Repeat(pick(r, "\x00", "\xff", "\x01"), r.IntN(3)) + pick(r, "", "\x00", "\xff"))
			},
			order: func(a, b Value) int { return strings.Compare(a.Text(), b.Text()) },
		},
	}
	for _, name := range []string{"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin", "utf8mb4_general_ci", "utf8mb4_bin", "latin1_swedish_ci"} {
		c := collationOf(t, name)
		families[name] = keyFamily{c, func(r *rand.Rand) Value { return TextValue(randomText(r)) }, func(a, b Value) int {
			x, _ := c.Encode(a.Text())
			y, _ := c.Encode(b.Text())
			if c.Pads() {
				x, y = padded(x, a.Text()), padded(y, b.Text())
			}
			return cmp.Compare(c.Tables().Collate(x, y, false), 0)
		}}
	}
	return families
}

// padded fills a text with spaces to one length in characters, as PAD SPACE compares.
func padded(encoded []byte, text string) []byte {
	return append(encoded, strings.Repeat(" ", 10-len([]rune(text)))...)
}

func TestKeysSortAsValuesDo(t *testing.T) {
	for name, family := range keyFamilies(t) {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			ties := 0
			for range 20_000 {
				a, b := family.random(r), family.random(r)
				x, y := AppendKey(nil, a, family.collation), AppendKey(nil, b, family.collation)
				want := family.order(a, b)
				pair := func() string { return fmt.Sprintf("%q (%x) and %q (%x)", Format(a, Type{}), x, Format(b, Type{}), y) }
				switch {
				case bytes.Compare(x, y) != want || Compare(a, b, family.collation) != want:
					t.Fatalf("%s: keys order as %d and values as %d, want %d", pair(), bytes.Compare(x, y), Compare(a, b, family.collation), want)
				case want != 0 && bytes.HasPrefix(x, y):
					t.Fatalf("%s: one key opens the other", pair())
				case bytes.Compare(AppendKey(nil, Value{}, family.collation), x) >= 0:
					t.Fatalf("%s: NULL does not sort first", pair())
				case want == 0:
					ties++
				}
			}
			if ties < 50 {
				t.Errorf("only %d pairs were equal", ties)
			}
		})
	}
}
