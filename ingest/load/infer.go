package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	varCharLength = 255
	// maxVarChars of that length fit in one of MySQL's rows.
	maxVarChars = 60
	// wordDigits is what a BIGINT always holds, and the least precision that a DECIMAL gets.
	wordDigits = 18
)

// survey is what all values of one column have in common. Each of its bools starts true.
type survey struct {
	name     string
	declared schema.Type
	values   int64
	longest  int

	truths, documents, dates, times bool
	// clock is -1 for dates alone, and otherwise the most digits after a second's point.
	clock int
	// numbers has the readings under each decimal mark that all values allow.
	numbers map[string]*magnitude
}

type magnitude struct {
	digits, scale int
	exponent      bool
}

// infer reads every row, to give each column the narrowest kind of type that takes all of its values.
func (j *job) infer(ctx context.Context) (_ *schema.Table, err error) {
	var surveys []*survey
	for _, s := range j.sources {
		if s.stream != nil {
			if s.path, s.size, err = j.spool(counting{ctx, s.stream, s}); err != nil {
				return nil, err
			}
			s.stream = nil
		}
		if err := j.read(ctx, s, nil, func(file reader) (err error) {
			surveys, err = j.surveyFile(ctx, file, surveys)
			return err
		}); err != nil {
			return nil, err
		}
	}
	if surveys == nil {
		return nil, errors.New("the files name no column")
	}
	decimal := j.Decimal
	for _, s := range surveys {
		if decimal == "" && len(s.numbers) == 1 && s.numbers["comma"] != nil {
			decimal = "comma"
		}
	}
	table := &schema.Table{Name: j.Table}
	for _, s := range surveys {
		table.Columns = append(table.Columns, schema.Column{Name: s.name, Type: s.typ(cmp.Or(decimal, "point"), len(surveys) <= maxVarChars)})
	}
	return table, nil
}

func (j *job) surveyFile(ctx context.Context, file reader, surveys []*survey) ([]*survey, error) {
	v := j.newConverter(file.layout())
	var ofField []*survey
	for ctx.Err() == nil {
		r, err := file.next()
		for _, f := range v.shape.fields[len(ofField):] {
			at := slices.IndexFunc(surveys, func(s *survey) bool { return strings.EqualFold(s.name, f.name) })
			switch {
			case f.name == "" || f.name == "-":
				ofField = append(ofField, nil)
			case at >= 0:
				if ofField = append(ofField, surveys[at]); surveys[at].declared.String() != f.declared.String() {
					surveys[at].declared = schema.Type{}
				}
			default:
				surveys = append(surveys, newSurvey(f))
				ofField = append(ofField, surveys[len(surveys)-1])
			}
		}
		if errors.Is(err, io.EOF) {
			return surveys, nil
		} else if err != nil {
			return nil, err
		}
		for i, c := range r.cells {
			if r.fault == "" && ofField[i] != nil && c.text != ofField[i].name {
				ofField[i].see(c, &v)
			}
		}
	}
	return nil, ctx.Err()
}

func newSurvey(f field) *survey {
	return &survey{
		name: f.name, declared: f.declared, truths: true, documents: true, dates: true, times: true, clock: -1,
		numbers: map[string]*magnitude{"point": {}, "comma": {}},
	}
}

func (s *survey) see(c cell, v *converter) {
	s.longest = max(s.longest, utf8.RuneCountInString(c.text))
	written := strings.TrimSpace(c.text)
	if v.standsForNull(written) {
		return
	}
	s.values++
	s.truths = s.truths && (strings.EqualFold(written, "true") || strings.EqualFold(written, "false"))
	s.documents = s.documents && c.form == document
	s.times = s.times && duration.MatchString(written) && strings.Count(written, ":") == 2
	s.dates = s.dates && s.seeDate(written, *v)
	if s.times {
		_, fraction, _ := strings.Cut(written, ".")
		s.clock = max(s.clock, len(fraction))
	}
	for decimal, m := range s.numbers {
		mark := decimal
		if c.form == literal {
			mark = "point"
		}
		if c.form == text || !m.see(plainNumber(written, mark)) {
			delete(s.numbers, decimal)
		}
	}
}

// seeDate takes a copy of the converter, so that no value settles the order of another.
func (s *survey) seeDate(written string, v converter) bool {
	if fits(written, "00000000") {
		return false
	}
	spelled, err := v.date(written, true)
	if open, ok := errors.AsType[*doubt](err); ok && open.choice != nil {
		v.Dates = dayFirst
		spelled, err = v.date(written, true)
	}
	if _, clock, found := strings.Cut(spelled, " "); found {
		_, fraction, _ := strings.Cut(clock, ".")
		s.clock = max(s.clock, len(fraction)-len(strings.TrimLeft(fraction, "0123456789")))
	}
	return err == nil
}

// see refuses a number that opens with a zero or a plus, which is a code or a telephone's.
func (m *magnitude) see(plain string) bool {
	mantissa, _, exponent := strings.Cut(strings.ToLower(strings.TrimPrefix(plain, "-")), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	*m = magnitude{max(m.digits, len(whole)), max(m.scale, len(fraction)), m.exponent || exponent}
	return plain != "" && plain[0] != '+' && (len(whole) < 2 || whole[0] != '0')
}

func (s *survey) typ(decimal string, short bool) schema.Type {
	const maxScale, maxClock = 30, 6
	m := s.numbers[decimal]
	switch {
	case s.declared.Base != schema.Null && s.declared.Kind() != schema.KindText:
		return s.declared
	case s.values == 0, s.declared.Base != schema.Null:
	case s.truths:
		return declaredTypes["BOOLEAN"]
	case s.documents:
		return declaredTypes["JSON"]
	case m != nil && (m.exponent || m.scale > maxScale):
		return declaredTypes["DOUBLE"]
	case m != nil && m.scale == 0 && m.digits <= wordDigits:
		return declaredTypes["BIGINT"]
	case m != nil && m.digits+m.scale <= wordDigits:
		return schema.DecimalType(wordDigits, m.scale)
	case m != nil && m.digits+m.scale <= schema.MaxDigits:
		return schema.DecimalType(schema.MaxDigits, m.scale)
	case s.dates && s.clock < 0:
		return declaredTypes["DATE"]
	case s.dates:
		return schema.Type{Base: schema.DateTime, Scale: min(s.clock, maxClock)}
	case s.times:
		return schema.Type{Base: schema.Time, Scale: min(s.clock, maxClock)}
	}
	if short && s.longest <= varCharLength {
		return schema.TextType(varCharLength, schema.DefaultCollation)
	}
	return longText
}

// isValue reports whether a text is a number or a date, and so hardly a column's name.
func isValue(written string) bool {
	_, _, isDate := splitDay(written)
	return isDate || plainNumber(written, "point")+plainNumber(written, "comma") != ""
}

func identifier(name string) string { return rewrite.Identifier(schema.MySQL, name) }

func spellColumns(table *schema.Table) string {
	columns := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = identifier(column.Name) + " " + column.Type.String()
	}
	return strings.Join(columns, ", ")
}
