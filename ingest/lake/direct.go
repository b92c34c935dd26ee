package lake

import (
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends/parquet"
	"kintsugi/ingest/load"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// directForm has the engine read a Parquet field as a column, with no conversion in Go.
type directForm struct {
	value string
	// checks must hold in every row for value to be what a load makes. A file that fails one is converted, with a load's result or error.
	checks []string
	// opaque says that the engine cannot prune by the value.
	opaque bool
}

const (
	zonedTimestamp = "TIMESTAMP WITH TIME ZONE"
	nanoTimestamp  = "TIMESTAMP_NS"
	microDigits    = 6
)

// isPlainInteger leaves out YEAR and BIT, which give some numbers another meaning.
func isPlainInteger(t schema.Type) bool {
	return (t.Kind() == schema.KindInt || t.Kind() == schema.KindUint) && t.Base != schema.Year && t.Base != schema.Bit
}

// keepsValues reports that a load stores each value of a field as it is, or else as NULL or not at all. Its statistics then hold.
func (l *listing) keepsValues(field load.Field, to schema.Type) bool {
	switch from := field.Declared(); {
	case isPlainInteger(from):
		return isPlainInteger(to) || to.Base == schema.Decimal && !from.Flag
	case from.Base == schema.Decimal:
		return to.Base == schema.Decimal && to.Scale >= from.Scale
	case field.Type == "DOUBLE":
		return to.Base == schema.Double && !to.Display.Fixed && !to.Unsigned
	case from.Base == schema.Date:
		return to.Base == schema.Date || to.Base == schema.DateTime
	case from.Base == schema.DateTime:
		return to.Base == schema.DateTime && (field.Type != zonedTimestamp || l.inUTC) && (!l.options.Round || to.Scale == microDigits)
	case field.Type == "VARCHAR":
		return holdsAnyText(to)
	}
	return false
}

// holdsAnyText leaves out CHAR, which drops trailing spaces, and the types and character sets that take only some texts.
func holdsAnyText(t schema.Type) bool {
	return t.Kind() == schema.KindText && t.Base != schema.Char && t.Members == nil && t.Collation.Charset() == "utf8mb4"
}

// directFormOf reports false if only package load can say what a field means. Source is the field's name in SQL.
func (l *listing) directFormOf(c *content, position int, source string, to schema.Type) (form directForm, ok bool) {
	field := c.layout.fields[position]
	from := field.Declared()
	// always reports that the footer shows something of every row group, which spares a check.
	always := func(holds func(parquet.Statistics) bool) bool {
		return algebra.All(c.groups, func(g parquet.RowGroup) bool { return g.Rows == 0 || holds(g.Statistics[position]) })
	}
	bounded := func(fits func(schema.Value) bool) bool {
		return always(func(s parquet.Statistics) bool { return s.OnlyNull || !s.Min.IsNull() && fits(s.Min) && fits(s.Max) })
	}
	require := func(proven bool, check string, args ...any) {
		if !proven {
			form.checks = append(form.checks, fmt.Sprintf(check, append([]any{source}, args...)...))
		}
	}
	// The type is that of an embedded shard's column. Mostly it is the field's own, and a real cast would hide the field's statistics.
	stored, keeps := rewrite.DuckDB.StoredType(to), l.keepsValues(field, to)
	form.value = "CAST(" + source + " AS " + stored + ")"
	require(!to.NotNull || always(func(s parquet.Statistics) bool { return s.NoNulls }), "%s IS NOT NULL")
	if words := l.options.Null; words != nil && to.Kind() != schema.KindText && to.Kind() != schema.KindBytes {
		require(false, "lower(CAST(%s AS VARCHAR)) NOT IN (%s)", strings.Join(algebra.Map(algebra.Map(words, strings.ToLower), quote), ", "))
	}
	switch {
	case c.layout.columns[position].Digits > schema.MaxDigits:
		return form, false
	case always(func(s parquet.Statistics) bool { return s.OnlyNull }):
		form.value = "CAST(NULL AS " + stored + ")"
	case keeps && to.Kind().Exact():
		fits := func(v schema.Value) bool {
			_, err := schema.Assign(v, from, to)
			return err == nil
		}
		return form, holdsType(to, from) || bounded(fits)
	case keeps && to.Base == schema.Double:
		require(false, "isfinite(%s)")
	case field.Type == "FLOAT" && l.keepsValues(load.Field{Type: "DOUBLE"}, to):
		// A load goes by the shortest digits of a FLOAT, so that 0.1 stays 0.1.
		form.value, form.opaque = "CAST(CAST("+source+" AS VARCHAR) AS DOUBLE)", true
		require(false, "isfinite(%s)")
	case keeps && to.Kind().Temporal():
		// Statistics have only bounds within these years.
		isUsual := bounded(func(schema.Value) bool { return true })
		require(isUsual, "isfinite(%[1]s) AND epoch(%[1]s) BETWEEN -62135596800 AND 253402300799")
		require(field.Type != nanoTimestamp, "epoch_ns(%s) %% 1000 = 0")
		require(from.Base == schema.Date || to.Scale == microDigits, "epoch_us(%s) %% %d = 0", schema.ScaleUnit(to.Scale))
		if form.opaque = field.Type == zonedTimestamp || field.Type == nanoTimestamp; field.Type == zonedTimestamp {
			form.value = "make_timestamp(epoch_us(" + source + "))" // A cast would consult the calendar for each row.
		}
	case from.Base == schema.Time && to.Base == schema.Time && to.Scale == microDigits:
		form.value = "epoch_us(" + source + ")"
	case keeps && to.Base == schema.VarChar, field.Type == "UUID" && holdsAnyText(to) && to.Base == schema.VarChar:
		require(field.Type == "UUID" && to.Length >= len("00000000-0000-0000-0000-000000000000"), "length(CAST(%s AS VARCHAR)) <= %d", to.Length)
	case keeps && to.Kind() == schema.KindText:
		require(to.Base == schema.LongText, "strlen(%s) <= %d", to.Base.ByteLimit())
	case from.Base == schema.LongBlob && to.Base == schema.LongBlob:
	default:
		return form, false
	}
	return form, true
}

// holdsType reports whether one exact type has room for every value of another.
func holdsType(to, from schema.Type) bool {
	widths := []schema.Base{schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt}
	switch {
	case from.Flag:
		return true
	case to.Unsigned && !from.Unsigned:
		return false
	case to.Base == schema.Decimal:
		return to.Digits()-to.Scale >= from.Digits()-from.Scale
	case to.Unsigned == from.Unsigned:
		return slices.Index(widths, to.Base) >= slices.Index(widths, from.Base)
	}
	return slices.Index(widths, to.Base) > slices.Index(widths, from.Base)
}
