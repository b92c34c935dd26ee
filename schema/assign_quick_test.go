package schema

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestShortcutsAgreeWithAssign(t *testing.T) {
	types := []Type{
		{Base: Year}, {Base: Bit, Length: 8}, {Base: Float}, {Base: Double}, {Base: Date, NotNull: true}, {Base: DateTime}, {Base: DateTime, Scale: 6}, {Base: Timestamp},
		DecimalType(5, 2), DecimalType(38, 0), DecimalType(38, 17), {Base: Decimal, Length: 5, Unsigned: true}, {Base: JSON}, {Base: VarBinary, Length: 3},
		TextType(3, DefaultCollation), {Base: Char, Length: 3, Collation: DefaultCollation}, {Base: TinyText, Collation: DefaultCollation},
	}
	for base := TinyInt; base <= BigInt; base++ {
		types = append(types, Type{Base: base}, Type{Base: base, Unsigned: true})
	}
	pieces := append(strings.Fields("- + . 0 1 5 127 128 129 255 256 32768 8388608 16777216 2147483648 4294967296 999999999999999999 9223372036854775808 "+
		"2024-02- 2023-02- 1969-12- 2024-13- 2024-00- 00 29 31 e a é \xff"), " ", " 10:00:00.5", strings.Repeat("x", 255))
	random, read, held := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range 5000 {
		var text string
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, from := range types {
			v, err := Assign(TextValue(text), Type{}, from)
			if quick, ok := from.ReadPlain(text); ok {
				if read++; err != nil || quick != v {
					t.Fatalf("%q as %s: the shortcut gives %v, and Assign %v, %v", text, from, quick, v, err)
				}
			}
			for _, to := range types {
				if to.Holds(v) {
					held++
					if again, err := Assign(v, Type{}, to); err != nil || again != v {
						t.Fatalf("%s holds %v, of which Assign makes %v, %v", to, v, again, err)
					}
				}
			}
		}
	}
	if read < 5000 || held < 5000 {
		t.Errorf("the shortcuts were taken only %d and %d times", read, held)
	}
}
