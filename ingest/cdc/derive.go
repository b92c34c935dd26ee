package cdc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/config"
	"kintsugi/ingest/cdc/source"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// derivation is the table that a wildcard makes for one of the source's. It is stored with the progress. A table is
// altered only where its derivation has changed, so whatever a user has changed in it stays.
type derivation struct {
	Columns []derivedColumn `json:"columns"`
	Key     []string        `json:"key"`
}

type derivedColumn struct {
	Name string `json:"name"`
	// Definition is what follows the name in a CREATE TABLE.
	Definition string `json:"definition"`
}

// derive notes in the mapping which columns it leaves out. The earlier derivation may be nil.
func derive(spec *config.Pipeline, m *config.Mapping, from *source.Table, earlier *derivation) (*derivation, error) {
	table := config.TableOf(m.To.Text).Base()
	for _, column := range from.Unreadable {
		m.Omitted = append(m.Omitted, column.Name)
	}
	for ordinal, column := range from.Columns {
		if spec.Excludes(table, column.Name) || from.Logged[ordinal].Never {
			m.Omitted = append(m.Omitted, column.Name)
		}
	}
	d := &derivation{Key: chooseKey(from, m.Omitted, earlier)}
	if d.Key == nil {
		return nil, errors.New("nothing that is copied tells its rows apart; give it a primary key, and exclude none of that key's columns")
	}
	for _, column := range from.Columns {
		if !slices.Contains(m.Omitted, column.Name) {
			d.Columns = append(d.Columns, derivedColumn{column.Name, d.define(column)})
		}
	}
	if name := m.SoftDelete.Text; name != "" {
		if d.definitionOf(name) != "" {
			return nil, fmt.Errorf("it has a column %s of its own; choose another name for soft_delete", name)
		}
		d.Columns = append(d.Columns, derivedColumn{name, "datetime(6) NULL"})
	}
	return d, nil
}

// chooseKey stays with the earlier key while the source has that. It is nil where no key will do.
func chooseKey(from *source.Table, omitted []string, earlier *derivation) (key []string) {
	unfit := func(c int) bool {
		return c < 0 || !from.Columns[c].Type.NotNull || slices.Contains(omitted, from.Columns[c].Name)
	}
	for _, index := range from.Indexes {
		if slices.ContainsFunc(index.Columns, unfit) {
			continue
		}
		names := algebra.Map(index.Columns, func(c int) string { return from.Columns[c].Name })
		if key == nil || earlier != nil && slices.Equal(names, earlier.Key) {
			key = names
		}
	}
	return key
}

// define lets any column but the key's be NULL, as the log may hold rows from before the source forbade that.
func (d *derivation) define(column schema.Column) string {
	const keyCharacters, bareNumericScale = 700, 10
	t, inKey := column.Type, slices.Contains(d.Key, column.Name)
	isString := (t.Kind() == schema.KindText || t.Kind() == schema.KindBytes) && t.Members == nil
	switch {
	case column.FreeScale:
		t = schema.DecimalType(schema.MaxDigits, bareNumericScale)
	case inKey && isString && (t.IsLarge() || t.Length > keyCharacters && t.Collation == schema.BytewiseText):
		// MySQL bounds the length of a key, and PostgreSQL only that of its values.
		t.Base, t.Length = schema.VarChar, keyCharacters/len(d.Key)
		if column.Type.Kind() == schema.KindBytes {
			t.Base = schema.VarBinary
		}
	}
	definition := t.String()
	if t.Kind() == schema.KindText {
		definition += " COLLATE " + t.Collation.String()
	}
	if inKey {
		definition += " NOT"
	}
	definition += " NULL"
	if column.Invisible {
		definition += " INVISIBLE"
	}
	return definition
}

// definitionOf is empty for a column that the derivation lacks.
func (d *derivation) definitionOf(name string) string {
	for _, column := range d.Columns {
		if strings.EqualFold(column.Name, name) {
			return column.Definition
		}
	}
	return ""
}

// onlyAddsTo reports whether the derivation is an earlier one, with or without further columns.
func (d *derivation) onlyAddsTo(earlier *derivation) bool {
	return slices.Equal(d.Key, earlier.Key) && algebra.All(earlier.Columns, func(c derivedColumn) bool { return slices.Contains(d.Columns, c) })
}

var quote = rewrite.MySQL.Identifier

func quoteTable(table schema.Name) string {
	if database := table.Database(); database != "" {
		return quote(database) + "." + quote(table.Base())
	}
	return quote(table.Base())
}

func (d *derivation) primaryKey() string {
	return "PRIMARY KEY (" + strings.Join(algebra.Map(d.Key, quote), ", ") + ")"
}

func (d *derivation) create(table schema.Name) string {
	columns := algebra.Map(d.Columns, func(c derivedColumn) string { return quote(c.Name) + " " + c.Definition })
	return "CREATE TABLE " + quoteTable(table) + " (" + strings.Join(columns, ", ") + ", " + d.primaryKey() + ")"
}

// alter brings a table from an earlier derivation to this one. It is empty where there is nothing to do.
// Without an earlier one the table is a user's work, and only gains the columns that it lacks.
func (d *derivation) alter(table *schema.Table, earlier *derivation) string {
	if earlier == nil {
		earlier = d
	}
	var changes []string
	for _, column := range earlier.Columns {
		if d.definitionOf(column.Name) == "" && table.Ordinal(column.Name) >= 0 {
			changes = append(changes, "DROP COLUMN "+quote(column.Name))
		}
	}
	place := "FIRST"
	for _, column := range d.Columns {
		switch {
		case table.Ordinal(column.Name) < 0:
			changes = append(changes, "ADD COLUMN "+quote(column.Name)+" "+column.Definition+" "+place)
		case !slices.Contains([]string{"", column.Definition}, earlier.definitionOf(column.Name)):
			changes = append(changes, "MODIFY COLUMN "+quote(column.Name)+" "+column.Definition)
		}
		place = "AFTER " + quote(column.Name)
	}
	if !slices.Equal(d.Key, earlier.Key) {
		changes = append(changes, "DROP PRIMARY KEY", "ADD "+d.primaryKey())
	}
	if changes == nil {
		return ""
	}
	return "ALTER TABLE " + quoteTable(table.QualifiedName()) + " " + strings.Join(changes, ", ")
}
