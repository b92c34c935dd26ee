package functions

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(
		stringFunction{name: "lower", aliases: []string{"lcase"}, params: "s", result: sized(lengthOfFirst), eval: evalChangeCase, native: changeCaseForm},
		stringFunction{name: "upper", aliases: []string{"ucase"}, params: "s", result: sized(lengthOfFirst), eval: evalChangeCase, native: changeCaseForm},
	)
}

// letterCase is LOWER or UPPER under one collation. The zero value changes nothing.
type letterCase struct {
	collation schema.Collation
	upper     bool
}

// caseChange recognizes a call of LOWER or UPPER.
func caseChange(e algebra.Expr) (change letterCase, subject algebra.Expr, ok bool) {
	call, ok := e.(*algebra.Call)
	if !ok || call.Fn.Name != "lower" && call.Fn.Name != "upper" {
		return letterCase{}, e, false
	}
	return letterCase{call.T.Collation, call.Fn.Name == "upper"}, call.Args[0], true
}

// Each family of collations has the case pairs of an older Unicode than Go's. These tables cover
// the letters that it leaves alone, for LOWER and then for UPPER. A test holds them against MySQL.
var (
	caseless900 = [2][][2]rune{
		{{0x1c90, 0x1cbf}, {0x2c2f, 0x2c2f}, {0xa7b8, 0xa7ff}, {0x10570, 0x105bf}, {0x10d40, 0x10d8f}, {0x16e40, 0x16edf}},
		{{0x282, 0x282}, {0x10d0, 0x10ff}, {0x1d8e, 0x1d8e}, {0x2c5f, 0x2c5f}, {0xa794, 0xa794}, {0xa7b9, 0xa7ff}, {0x10570, 0x105bf}, {0x10d40, 0x10d8f}, {0x16e40, 0x16edf}},
	}
	caseless520 = [2][][2]rune{
		{{0x37f, 0x37f}, {0x526, 0x52e}, {0x10c7, 0x1cbf}, {0x2c2f, 0x2c2f}, {0x2cf2, 0x2cf2}, {0xa660, 0xa660}, {0xa698, 0xa69a}, {0xa78d, 0xa7ff}, {0x104b0, unicode.MaxRune}},
		{{0x25c, 0x25c}, {0x261, 0x261}, {0x265, 0x266}, {0x26a, 0x26a}, {0x26c, 0x26c}, {0x282, 0x282}, {0x287, 0x287}, {0x29d, 0x29e}, {0x3f3, 0x3f3}, {0x527, 0x52f},
			{0x10d0, 0x1c8f}, {0x1d8e, 0x1d8e}, {0x2c5f, 0x2c5f}, {0x2cf3, 0x2cf3}, {0x2d27, 0x2d2d}, {0xa661, 0xa661}, {0xa699, 0xa69b}, {0xa791, 0xabbf}, {0x104d8, unicode.MaxRune}},
	}
	caselessGeneral = [2][][2]rune{
		{{0x220, 0x220}, {0x23a, 0x37f}, {0x3cf, 0x3d8}, {0x3f4, 0x3ff}, {0x48a, 0x48a}, {0x4c0, 0x4c0}, {0x4c5, 0x4c5}, {0x4c9, 0x4c9}, {0x4cd, 0x4cd}, {0x4f6, 0x4f6},
			{0x4fa, 0x52e}, {0x10a0, 0x1cbf}, {0x1e9e, 0x1e9e}, {0x1efa, 0x1efe}, {0x2132, 0x2132}, {0x2183, 0x2183}, {0x2c00, 0xa7ff}, {0x10000, unicode.MaxRune}},
		{{0x180, 0x180}, {0x19a, 0x19e}, {0x23c, 0x252}, {0x25c, 0x25c}, {0x261, 0x261}, {0x265, 0x266}, {0x26a, 0x26c}, {0x271, 0x271}, {0x27d, 0x27d}, {0x282, 0x282},
			{0x287, 0x287}, {0x289, 0x289}, {0x28c, 0x28c}, {0x29d, 0x29e}, {0x371, 0x37d}, {0x3d7, 0x3d9}, {0x3f3, 0x3fb}, {0x48b, 0x48b}, {0x4c6, 0x4c6}, {0x4ca, 0x4ca},
			{0x4ce, 0x4cf}, {0x4f7, 0x4f7}, {0x4fb, 0x52f}, {0x10d0, 0x1d8e}, {0x1efb, 0x1eff}, {0x214e, 0x214e}, {0x2184, 0x2184}, {0x2c30, 0xabbf}, {0x10000, unicode.MaxRune}},
	}
)

func (c letterCase) turkish() bool { return strings.HasSuffix(c.collation.String(), "_turkish_ci") }

var caseMappings memo[letterCase, func(rune) rune]

// mapping gives the function that changes one character.
func (c letterCase) mapping() func(rune) rune {
	mapping, _ := caseMappings.get(c, 0, func() (func(rune) rune, error) {
		switch {
		case c.collation == 0:
			return func(r rune) rune { return r }, nil
		case characterWidth(schema.Type{Collation: c.collation}) == 1:
			return c.singleByteMapping(), nil
		}
		return c.heldMapping(), nil
	})
	return mapping
}

func (c letterCase) singleByteMapping() func(rune) rune {
	tables := c.collation.Tables().(interface {
		ToLower(dst, src []byte) []byte
		ToUpper(dst, src []byte) []byte
	})
	change := tables.ToLower
	if c.upper {
		change = tables.ToUpper
	}
	pairs := map[rune]rune{}
	for b := range 256 {
		charset := c.collation.Tables().Charset()
		from, _, valid := charset.DecodeRune([]byte{byte(b)})
		if to, _, _ := charset.DecodeRune(change(nil, []byte{byte(b)})); valid {
			pairs[from] = to
		}
	}
	return func(r rune) rune {
		if to, found := pairs[r]; found {
			return to
		}
		return r
	}
}

// heldMapping is unicodeMapping for the letters whose other case the character set has.
// It gives utf8.RuneError for the Roman numerals that MySQL changes into a second code of the same character.
func (c letterCase) heldMapping() func(rune) rune {
	mapping := c.unicodeMapping()
	if c.collation.IsUnicode() {
		return mapping
	}
	hasSecondCodes := c.collation.Charset() == "cp932" || c.collation.Charset() == "eucjpms" && c.upper
	return func(r rune) rune {
		switch changed := mapping(r); {
		case changed == r || c.collation.EncodedWidth(changed) == 0:
			return r
		case hasSecondCodes && unicode.IsNumber(r):
			return utf8.RuneError
		default:
			return changed
		}
	}
}

func (c letterCase) unicodeMapping() func(rune) rune {
	name, tables := c.collation.String(), &caselessGeneral
	if strings.Contains(name, "_0900_") {
		tables = &caseless900
	} else if strings.Contains(name, "_520_") {
		tables = &caseless520
	}
	var special unicode.SpecialCase
	if c.turkish() {
		special = unicode.TurkishCase
	}
	change, caseless := special.ToLower, tables[0]
	if c.upper {
		change, caseless = special.ToUpper, tables[1]
	}
	return func(r rune) rune {
		if r == 'ϲ' && c.upper && tables == &caselessGeneral {
			return 'Σ'
		}
		changed := change(r)
		for i := 0; changed != r && i < len(caseless) && caseless[i][0] <= r; i++ {
			if r <= caseless[i][1] {
				return r
			}
		}
		return changed
	}
}

// evalChangeCase works in place, as MySQL does: at a letter whose other case takes more bytes than
// there is room for, such as Ⱥ, the text ends.
func evalChangeCase(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	change, _, _ := caseChange(call)
	if change.collation == 0 {
		return args[0], nil
	}
	s, mapping := args[0].Text(), change.mapping()
	if !change.inPlace() {
		text := strings.Map(mapping, s)
		if !change.collation.IsUnicode() && strings.ContainsRune(text, utf8.RuneError) {
			return schema.Value{}, schema.ErrUnsupported.Errorf("changing the case of a Roman numeral in %s is not supported; convert it to utf8mb4",
				change.collation.Charset())
		}
		return stringResult(call, text)
	}
	changed := make([]byte, 0, len(s))
	for i, r := range s {
		before := len(changed)
		changed = utf8.AppendRune(changed, mapping(r))
		if len(changed) > i+utf8.RuneLen(r) {
			if len(changed) > len(s) {
				changed = changed[:before]
			}
			break
		}
	}
	return stringResult(call, string(changed))
}

// inPlace reports whether MySQL changes the text within its own bytes, where a letter may find no room.
func (c letterCase) inPlace() bool {
	return c.collation != 0 && c.collation.StoresUTF8() && !c.turkish()
}

// keptPart is the template of as much of a subject as evalChangeCase keeps, for a form that looks through the change.
// Whether a letter that shrinks has made room for one that grows takes counting, which is left to Go.
func (c letterCase) keptPart(p algebra.Printer, subject string) string {
	if !c.inPlace() {
		return subject
	}
	var growing, shrinking string
	for _, pair := range c.pairs() {
		if growth := utf8.RuneLen(pair[1]) - utf8.RuneLen(pair[0]); growth > 0 {
			growing += string(pair[0])
		} else if growth < 0 {
			shrinking += string(pair[0])
		}
	}
	if growing == "" {
		return subject
	}
	return fmt.Sprintf(`(CASE WHEN %s THEN %s ELSE regexp_replace(%s, '([%[4]s]).+|[%[4]s]$', '\1', 's') END)`,
		regexpMatch(p, subject, "'^[^"+growing+"]*["+shrinking+"].*["+growing+"]'"), c.inGo(p, subject), subject, growing)
}

// inGo is the template of the change as Go computes it. PostgreSQL cannot call Go, so there it fails the statement.
func (c letterCase) inGo(p algebra.Printer, subject string) string {
	const complaint = "'LOWER or UPPER both shortens and lengthens a text, which PostgreSQL cannot follow; set kintsugi_pushdown to off'"
	if p.Engine() == schema.Postgres {
		return "CAST(CAST(" + complaint + " || left(" + subject + ", 0) AS INTEGER) AS TEXT)"
	}
	name, t := "lower", schema.TextType(0, c.collation)
	if c.upper {
		name = "upper"
	}
	return p.Fallback(&algebra.Call{Fn: &table[name].Function, Args: []algebra.Expr{printedAs(subject, t)}, T: t})
}

// changeCaseForm has nothing for Unicode on PostgreSQL, whose case pairs depend on its locale and
// version. LIKE and comparisons look through LOWER and UPPER instead.
func changeCaseForm(p algebra.Printer, call *algebra.Call) string {
	change, _, _ := caseChange(call)
	onASCII := call.Fn.Name + "(" + bytewiseSubject(p) + ")"
	switch {
	case change.collation == 0:
		return p.Value(call.Args[0])
	case change.collation.Charset() == "ascii":
		return expand(p, onASCII, call.Args...)
	case change.mapping()('I') > unicode.MaxASCII, change.mapping()('i') > unicode.MaxASCII:
		return ""
	}
	return asciiShortCut(p, call, onASCII)
}
