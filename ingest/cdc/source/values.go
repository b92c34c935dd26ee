package source

import (
	"reflect"
	"slices"

	"kintsugi/schema"
)

// Temporal reads a date, a datetime or a time as both servers print it.
func Temporal(text string, kind schema.Kind) (schema.Value, error) {
	parse := schema.ParseDateTime
	if kind == schema.KindTime {
		parse = schema.ParseTime
	}
	v, info, ok := parse(text)
	switch {
	case !ok || info.Leftover || v.IsNull():
		return v, Invalid(text)
	case kind == schema.KindDate && v.Kind() != kind:
		days, _ := schema.SplitDateTime(v.Int())
		return schema.DateValue(days), nil
	case kind == schema.KindDateTime && v.Kind() != kind:
		return schema.DateTimeValue(v.Int() * schema.MicrosPerDay), nil
	}
	return v, nil
}

// Unaltered describes the tables again, and fails with ErrAltered if any differs.
func Unaltered(tables []*Table, describe func(names []string) ([]*Table, error)) error {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	now, err := describe(names)
	if err == nil && !slices.EqualFunc(tables, now, func(a, b *Table) bool {
		return a.Identity == b.Identity && a.Version == b.Version && slices.Equal(a.Logged, b.Logged) &&
			reflect.DeepEqual(a.Columns, b.Columns) && reflect.DeepEqual(a.Indexes, b.Indexes)
	}) {
		return ErrAltered
	}
	return err
}
