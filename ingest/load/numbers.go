package load

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"kintsugi/schema"
)

var errNotNumber = errors.New("this is not a number")

// The values of --decimal.
const (
	decimalPoint = "point"
	decimalComma = "comma"
)

var decimalMarks = [...]string{decimalPoint, decimalComma}

var truths = map[string]string{"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0", "y": "1", "n": "0"}

// numeral matches a number with a decimal mark, whose thousands may be grouped by another, in India's way too.
func numeral(mark, group string) *regexp.Regexp {
	group = "[" + group + ` '’\x{a0}\x{2009}\x{202f}]`
	return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:` + group + `\d{3})+|[1-9]\d?(?:` + group + `\d\d)+` + group + `\d{3})(?:[` + mark + `](\d*))?([eE][-+]?\d+)?$`)
}

var numerals = map[string]*regexp.Regexp{decimalPoint: numeral(".", ","), decimalComma: numeral(",", ".")}

func isNumber(written string) bool {
	return plainNumber(written, decimalPoint) != "" || plainNumber(written, decimalComma) != ""
}

// plainNumber spells a number as MySQL reads it, or gives "" if it is none under that decimal mark.
func plainNumber(written, decimal string) string {
	if digits, points := countDigits(written); digits && (points == 0 || points == 1 && decimal == decimalPoint) {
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
	written = withUsualSigns(written)
	whole := to.Kind() == schema.KindInt || to.Kind() == schema.KindUint
	switch {
	case how == literal:
		plain = plainNumber(written, decimalPoint)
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
	switch {
	case whole && figureOf(plain).scale() > 0:
		return "", fmt.Errorf("%s takes only whole numbers", to)
	case to.Base == schema.Decimal && !v.Round && figureOf(plain).scale() > to.Scale && figureOf(withoutNoise(plain)).scale() > to.Scale:
		return "", errRounds(to)
	}
	return plain, nil
}

// withUsualSigns narrows full-width digits, and respells the negatives of accountants: (12.5) and 12.5-.
func withUsualSigns(written string) string {
	if digits, _ := countDigits(written); digits {
		return written
	}
	written = width.Fold.String(written)
	if strings.HasPrefix(written, "(") && strings.HasSuffix(written, ")") {
		return "-" + written[1:len(written)-1]
	}
	if size, negative := strings.CutSuffix(written, "-"); negative {
		return "-" + size
	}
	return written
}

func (v *converter) learnDecimal(written string, whole bool) (string, error) {
	byPoint, byComma := plainNumber(written, decimalPoint), plainNumber(written, decimalComma)
	switch {
	case byPoint == byComma:
	case byComma == "":
		v.Decimal = decimalPoint
	case byPoint == "":
		v.Decimal = decimalComma
		return byComma, nil
	default:
		open := &doubt{message: fmt.Sprintf("this may be %s or %s; give --decimal point or --decimal comma", byPoint, byComma), choice: &v.Decimal}
		// Where commas part the fields, as they do in JSON, they are not the decimal mark.
		if strings.Contains(written, ".") && !whole && (v.shape.delimiter == ',' || v.shape.delimiter == 0 && !v.shape.inSheet) {
			open.usual = decimalPoint
		}
		return "", open
	}
	return byPoint, nil
}

func (v *converter) otherNumber(written string, whole bool) (string, error) {
	if truth, known := truths[strings.ToLower(written)]; known && whole {
		return truth, nil
	}
	if isMissing(written) || strings.EqualFold(strings.TrimLeft(strings.TrimSuffix(written, "inity"), "+-"), "inf") {
		return "", fmt.Errorf("%w that MySQL has; give --null %s to load it as NULL", errNotNumber, written)
	}
	if isNumber(written) {
		return "", fmt.Errorf("this is not a number with a decimal %s, as the file's others are; --decimal says which it has", v.Decimal)
	}
	return "", errNotNumber
}
