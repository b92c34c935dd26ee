package load

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"kintsugi/schema"
)

var errNotNumber = errors.New("this is not a number")

var truths = map[string]string{"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0", "y": "1", "n": "0"}

// numeral matches a number with a decimal mark, whose thousands may be grouped by another, in India's way too.
func numeral(mark, group string) *regexp.Regexp {
	group = "[" + group + ` '’\x{a0}\x{2009}\x{202f}]`
	return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:` + group + `\d{3})+|[1-9]\d?(?:` + group + `\d\d)+` + group + `\d{3})(?:[` + mark + `](\d*))?([eE][-+]?\d+)?$`)
}

var numerals = map[string]*regexp.Regexp{"point": numeral(".", ","), "comma": numeral(",", ".")}

// plainNumber spells a number as MySQL reads it, or gives "" if it is none under that decimal mark.
func plainNumber(written, decimal string) string {
	if digits, points := countDigits(written); digits && (points == 0 || points == 1 && decimal == "point") {
		return written
	}
	parts := numerals[decimal].FindStringSubmatch(written)
	if parts == nil || parts[2]+parts[3] == "" {
		return ""
	}
	plain := strings.Replace(parts[1], "−", "-", 1) + strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, parts[2])
	if parts[3] != "" {
		plain += "." + parts[3]
	}
	return plain + parts[4]
}

// countDigits reports whether a text has digits, and besides them only points and a leading minus.
func countDigits(written string) (only bool, points int) {
	written = strings.TrimPrefix(written, "-")
	for i := range len(written) {
		if written[i] == '.' {
			points++
		} else if written[i]-'0' > 9 {
			return false, 0
		}
	}
	return len(written) > points, points
}

// number spells a value for a numeric column. Unlike MySQL it rounds no fraction into an integer: 1.234 may have meant 1234.
func (v *converter) number(written string, how form, to *schema.Type) (plain string, err error) {
	if digits, points := countDigits(written); digits && points == 0 {
		return written, nil
	}
	whole := to.Kind() == schema.KindInt || to.Kind() == schema.KindUint
	switch {
	case how == literal:
		plain = plainNumber(written, "point")
	case v.Decimal != "":
		plain = plainNumber(written, v.Decimal)
	default:
		if plain, err = v.learnDecimal(written, whole); err != nil {
			return "", err
		}
	}
	if plain == "" {
		return v.otherNumber(written, whole)
	}
	if whole {
		if f, _ := strconv.ParseFloat(plain, 64); f != math.Trunc(f) {
			return "", fmt.Errorf("%s takes only whole numbers", to)
		}
	}
	return plain, nil
}

func (v *converter) learnDecimal(written string, whole bool) (string, error) {
	byPoint, byComma := plainNumber(written, "point"), plainNumber(written, "comma")
	switch {
	case byPoint == byComma:
	case byComma == "":
		v.Decimal = "point"
	case byPoint == "":
		v.Decimal = "comma"
		return byComma, nil
	default:
		open := &doubt{message: fmt.Sprintf("this may be %s or %s; give --decimal point or --decimal comma", byPoint, byComma), choice: &v.Decimal}
		// With nothing to show otherwise, 1.234 is what it is in most files.
		if strings.Contains(written, ".") && !whole && !v.shape.semicolons {
			open.usual = "point"
		}
		return "", open
	}
	return byPoint, nil
}

func (v *converter) otherNumber(written string, whole bool) (string, error) {
	if truth, known := truths[strings.ToLower(written)]; known && whole {
		return truth, nil
	}
	if plainNumber(written, "point")+plainNumber(written, "comma") != "" {
		return "", fmt.Errorf("this is not a number with a decimal %s, as the file's others are; --decimal says which it has", v.Decimal)
	}
	return "", errNotNumber
}
