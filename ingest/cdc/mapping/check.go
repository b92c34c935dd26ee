package mapping

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/schema"
)

// checkKey refuses a key under which two source rows would plainly become one, and picks the order of the copy.
func (m *Mapping) checkKey(spec *config.Mapping) error {
	key := m.target.names(m.target.key)
	if len(m.key) < len(m.target.key) {
		return spec.To.Errorf("table %s: its key (%s) has a column that is looked up; list the others as key", m.To, key)
	}
	var read []int
	for _, a := range m.key {
		read = append(read, a.reads...)
		column := a.into.Columns[a.ordinal]
		if from, to := a.from.Collation, column.Type.Collation; len(a.reads) > 0 && a.from.Kind() == schema.KindText && column.Type.Kind() == schema.KindText && !keepsApart(to, from) {
			return spec.To.Errorf("key column %s of table %s may take two of the source's values for one, as its collation is %s and theirs is %s; declare it COLLATE %s",
				column.Name, m.To, to, from, schema.BytewiseText)
		}
	}
	var keys []string
	for _, index := range m.From.Indexes {
		if slices.ContainsFunc(index.Columns, func(c int) bool { return c < 0 || !m.From.Columns[c].Type.NotNull }) {
			continue
		}
		if len(without(index.Columns, read)) == 0 {
			m.Order = index.Columns
			return nil
		}
		keys = append(keys, "("+strings.Join(m.sourceNames(index.Columns), ", ")+")")
	}
	if keys == nil {
		return spec.From.Errorf("source table %s has nothing that tells its rows apart; give it a primary key that is not deferrable", m.From.Name)
	}
	return spec.To.Errorf("the key of table %s (%s) does not tell the rows of %s apart; compute it from all of %s", m.To, key, m.From.Name, strings.Join(keys, " or "))
}

// keepsApart reports whether texts that differ under one collation are sure to differ under another.
func keepsApart(to, from schema.Collation) bool { return to == from || to == schema.BytewiseText }

func (m *Mapping) sourceNames(columns []int) []string {
	return algebra.Map(columns, func(c int) string { return m.From.Columns[c].Name })
}

// checkImages requires whole rows in the log only where the mapping needs more than it has.
func (m *Mapping) checkImages() error {
	var old []int
	for _, a := range m.key {
		old = append(old, a.reads...)
	}
	if m.filter != nil {
		old = append(old, m.filter.reads...)
	}
	for _, column := range m.reads {
		var lacks string
		switch logged := m.From.Logged[column]; {
		case logged.Never:
			return fmt.Errorf("table %s reads column %s of %s, which is generated, and the source's log leaves it out; "+
				"compute it under columns as the source does, by %s", m.To, m.From.Columns[column].Name, m.From.Name, logged.Generated)
		case logged.NoOld && slices.Contains(old, column):
			lacks = "the value that it had before a change"
		// A mirror is copied again when that happens, which harms no reader.
		case logged.NoUnchanged && !m.pipeline.Mirrors && !m.canKeep(column):
			lacks = "a large value that an update leaves alone"
		default:
			continue
		}
		return fmt.Errorf("table %s reads column %s of %s, and the source's log leaves out %s; on the source, run %s",
			m.To, m.From.Columns[column].Name, m.From.Name, lacks, m.From.FullImages)
	}
	return nil
}

// Shape sums up what a mapping's rows depend on. It is stored, so what goes into it must not change between releases.
type Shape struct {
	// Source and Target tell a table from a later one of the same name.
	Source string `json:"source"`
	Target string `json:"target"`
	// Key changes with the way to a row's key, and Values with anything that could change a row.
	Key    string `json:"key"`
	Values string `json:"values"`
	// Implicit names the columns that are filled from the source's of the same name, unasked.
	Implicit []string `json:"implicit,omitempty"`
	// SoftDelete names the column that marks deleted rows.
	SoftDelete string `json:"soft_delete,omitempty"`
}

// Shape leaves out the widths of types: a wider column holds the same values.
func (m *Mapping) Shape() Shape {
	form := func(t schema.Type) string {
		return fmt.Sprint(t.KeyFamily(), t.Scale, t.Base == schema.Timestamp, t.Base == schema.Date, t.Base == schema.Float)
	}
	spell := func(list []assignment) (parts []string) {
		for _, a := range list {
			column := a.into.Columns[a.ordinal]
			parts = append(parts, fmt.Sprintf("%s %s = %s", strings.ToLower(column.Name), form(column.Type), a.text))
		}
		return parts
	}
	zone, _ := schema.ParseZone(m.pipeline.TimeZone)
	key := spell(m.key)
	for _, a := range m.key {
		for _, c := range a.reads {
			t := m.From.Columns[c].Type
			if key = append(key, form(t)); !a.inUTC && (t.Base == schema.Timestamp || a.into.Columns[a.ordinal].Type.Base == schema.Timestamp) {
				key = append(key, zone.String())
			}
		}
	}
	values := slices.Concat(key, spell(m.values), m.sourceNames(m.Order), []string{fmt.Sprint("dimension ", m.target.dimension, " in ", zone)})
	if m.filter != nil {
		values = append(values, "where "+m.filter.text)
	}
	for _, l := range m.lookups {
		values = append(values, fmt.Sprint(m.target.names([]int{l.ordinal}), " in ", l.in.origin, slices.Sorted(slices.Values(spell(l.by)))))
		if l.at != nil {
			values = append(values, "at "+l.at.text)
		}
	}
	for _, c := range m.reads {
		values = append(values, fmt.Sprint("reads ", m.From.Columns[c].Name, " ", m.From.Logged[c].Identity, " ", form(m.From.Columns[c].Type)))
	}
	shape := Shape{Source: m.From.Identity, Target: m.target.origin, Key: digest(key), Values: digest(values), Implicit: m.implicit}
	if t := m.target; t.deleted >= 0 {
		shape.SoftDelete = strings.ToLower(t.table.Columns[t.deleted].Name)
	}
	return shape
}

// Layout changes when a table gains or loses a column, or a column its scale.
func Layout(t *schema.Table) string {
	return digest(algebra.Map(t.Columns, func(c schema.Column) string { return fmt.Sprint(c.Name, " ", c.Type.Scale) }))
}

// Layout is that of the mapping's table.
func (m *Mapping) Layout() string { return Layout(m.target.table) }

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Sorted(slices.Values(parts))))
	return fmt.Sprintf("%x", sum[:8])
}

// Defaults reports whether the table has a column of this name that the mapping leaves to its default.
func (m *Mapping) Defaults(column string) bool {
	return slices.Contains(m.defaulted, m.target.table.Ordinal(column))
}

// Reads reports whether the mapping reads a source column of this name.
func (m *Mapping) Reads(column string) bool { return slices.Contains(m.reads, m.From.Ordinal(column)) }
