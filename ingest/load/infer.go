package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// maxVarChars of varCharLength fit in one of MySQL's rows.
const maxVarChars = 60

// inference gathers what the files show of their columns.
type inference struct {
	*job
	surveys []*survey
	// delimiters has those of the files, with 0 for a sheet.
	delimiters []rune
	// fault is the first row that could not be taken apart.
	fault *badRow
}

// infer reads every row, to give each column the narrowest kind of type that keeps all of its values as they are.
func (j *job) infer(ctx context.Context) (*schema.Table, error) {
	in := &inference{job: j}
	for _, s := range j.sources {
		if s.stream != nil {
			path, size, err := j.spool(counting{ctx, s.stream, s})
			if err != nil {
				return nil, err
			}
			s.path, s.size, s.stream = path, size, nil
		}
		err := j.read(ctx, s, nil, func(p *part, file reader) error { return in.surveyPart(ctx, p, file) })
		if err != nil {
			return nil, err
		}
	}
	return in.table()
}

func (in *inference) surveyPart(ctx context.Context, p *part, file reader) error {
	v := in.newConverter(file.layout())
	if v.shape.delimiter != 0 || v.shape.inSheet {
		in.delimiters = append(in.delimiters, v.shape.delimiter)
	}
	var ofField []*survey
	for ctx.Err() == nil {
		r, err := file.next()
		for _, f := range v.shape.fields[len(ofField):] {
			if !utf8.ValidString(f.name) {
				return errNotUTF8
			}
			ofField = append(ofField, in.surveyOf(f))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if r.fault != "" {
			in.fault = cmp.Or(in.fault, &badRow{part: p, Line: r.line, Reason: r.fault})
			continue
		}
		for i, c := range r.cells {
			if ofField[i] != nil {
				ofField[i].see(sample{c, p, r.line}, &v)
			}
		}
	}
	return ctx.Err()
}

// surveyOf gives nil for a field that makes no column.
func (in *inference) surveyOf(f field) *survey {
	if f.role == nameless || f.role == unwanted {
		return nil
	}
	s := in.surveyNamed(f.name)
	if s == nil {
		s = newSurvey(f)
		in.surveys = append(in.surveys, s)
	}
	if s.declared.String() != f.declared.String() {
		s.declared = schema.Type{}
	}
	return s
}

func (in *inference) surveyNamed(name string) *survey {
	at := slices.IndexFunc(in.surveys, func(s *survey) bool { return strings.EqualFold(s.name, name) })
	if at < 0 {
		return nil
	}
	return in.surveys[at]
}

// table also settles how the rows are read when they are loaded.
func (in *inference) table() (*schema.Table, error) {
	// Such a field is only the margin beside a table.
	in.surveys = slices.DeleteFunc(in.surveys, func(s *survey) bool { return s.role == rowLabels && s.values == 0 })
	if len(in.surveys) == 0 && in.fault != nil {
		return nil, in.fault
	}
	if len(in.surveys) == 0 {
		return nil, errors.New("the files name no column")
	}
	for _, name := range in.Text {
		s := in.surveyNamed(name)
		if s == nil {
			columns := listed(in.surveys, func(s *survey) string { return s.name })
			return nil, fmt.Errorf("--text %q is none of the columns %s", name, columns)
		}
		s.declared = longText
	}
	style := in.numberStyle()
	table := &schema.Table{Name: in.Table}
	for _, s := range in.surveys {
		typ, found := s.typ(style.mark, in.Round)
		switch {
		case !found:
			typ = s.textType(len(in.surveys) <= maxVarChars)
		case typ.Kind().Numeric():
			if err := style.check(s); err != nil {
				return nil, err
			}
		}
		if note := s.note(typ, in.zone); note != "" {
			in.Note(note)
		}
		table.Columns = append(table.Columns, schema.Column{Name: s.name, Type: typ})
	}
	in.Decimal, in.inferred = style.mark, true
	return table, nil
}

func identifier(name string) string { return rewrite.MySQL.Identifier(name) }

func spellColumns(table *schema.Table) string {
	columns := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = identifier(column.Name) + " " + column.Type.String()
	}
	return strings.Join(columns, ", ")
}
