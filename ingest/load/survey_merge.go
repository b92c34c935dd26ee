package load

import (
	"cmp"
	"slices"
	"strings"

	"kintsugi/schema"
)

// Inference puts the surveys of a table's files together.
type Inference struct {
	inference
	// mixed lists the columns to which the files give types that no one type holds.
	mixed []string
}

// Infer starts with no files.
func (f *Format) Infer(table string) *Inference {
	j, _ := f.job(File{})
	j.Table = table
	return &Inference{inference: inference{job: j}}
}

// Add takes the survey of a further file, and leaves it as it is.
func (in *Inference) Add(file *Survey) {
	in.delimiters, in.fault = append(in.delimiters, file.delimiters...), cmp.Or(in.fault, file.fault)
	for _, other := range file.surveys {
		s := in.surveyNamed(other.name)
		switch {
		case s == nil:
			in.surveys = append(in.surveys, new(*other))
		case other.values == 0:
		case s.values == 0:
			name := s.name
			*s = *other
			s.name = name
		default:
			declared := wider(s.declared, other.declared)
			if declared.Base == schema.Null && s.declared.Base != other.declared.Base {
				in.mixed = append(in.mixed, s.name)
			}
			s.declared = declared
			s.merge(other)
		}
	}
}

// NeedsValues reports whether a Parquet file's footer leaves the type of one of its columns open, given all files so far.
func (in *Inference) NeedsValues(fields []Field) bool {
	return slices.ContainsFunc(fields, func(f Field) bool {
		isMixed := slices.ContainsFunc(in.mixed, func(name string) bool { return strings.EqualFold(name, f.Name) })
		return !f.Empty && (isMixed || f.Declared().Base == schema.Null)
	})
}

// Table gives the columns, and the format in which their files are to be read.
func (in *Inference) Table() (*schema.Table, *Format, error) {
	table, err := in.table()
	return table, &Format{options: in.Options, zone: in.zone, inferred: true}, err
}

// wider is a declared type that holds the values of two others. It is the zero Type where only the values can tell.
func wider(a, b schema.Type) schema.Type {
	switch {
	case a.String() == b.String():
		return a
	case !a.Kind().Exact() || !b.Kind().Exact():
		return schema.Type{}
	case a.Kind() == schema.KindInt && b.Kind() == schema.KindInt:
		return declaredTypes["BIGINT"]
	}
	scale := max(a.Scale, b.Scale)
	if digits := max(a.Digits()-a.Scale, b.Digits()-b.Scale) + scale; digits <= schema.MaxDigits {
		return schema.DecimalType(digits, scale)
	}
	return schema.Type{}
}

func (s *survey) merge(other *survey) {
	s.values, s.plain = s.values+other.values, s.plain+other.plain
	s.longest, s.clockDigits = max(s.longest, other.longest), max(s.clockDigits, other.clockDigits)
	s.truths, s.documents = s.truths && other.truths, s.documents && other.documents
	s.dates, s.times, s.dayNumbers = s.dates && other.dates, s.times && other.times, s.dayNumbers && other.dayNumbers
	s.tooFine, s.shifted, s.shortYear = s.tooFine || other.tooFine, s.shifted || other.shifted, s.shortYear || other.shortYear
	s.stray.keepFirst(other.stray)
	for i := range s.numbers {
		s.numbers[i].merge(&other.numbers[i])
	}
}

func (n *numberSurvey) merge(other *numberSurvey) {
	n.failed, n.hasExponent, n.inexact = n.failed || other.failed, n.hasExponent || other.hasExponent, n.inexact || other.inexact
	n.measured, n.complete, n.shortGroup = n.measured || other.measured, n.complete || other.complete, n.shortGroup || other.shortGroup
	n.whole, n.scale = max(n.whole, other.whole), max(n.scale, other.scale)
	n.addresses, n.count = n.addresses+other.addresses, n.count+other.count
	n.marked.keepFirst(other.marked)
	n.grouped.keepFirst(other.grouped)
	n.spaced.keepFirst(other.spaced)
	n.twin.keepFirst(other.twin)
	if other.paddedScale > n.paddedScale {
		n.padded, n.paddedScale = other.padded, other.paddedScale
	}
	if n.shortest == 0 || other.shortest > 0 && other.shortest < n.shortest {
		n.shortest = other.shortest
	}
}
