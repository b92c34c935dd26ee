package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"kintsugi/schema"
)

// Column is a top-level field of a table.
type Column struct {
	ID            int
	Name, Comment string
	// Type is what DuckDB calls it in a Parquet file.
	Type     string
	Required bool

	typ iceberg.Type
	// initial is the JSON of its value in the files that are older than it.
	initial json.RawMessage
}

type tableSchema struct {
	ID     int               `json:"schema-id"`
	Fields []json.RawMessage `json:"fields"`
}

// engineTypes goes by Iceberg's name for a type.
var engineTypes = map[string]string{
	"boolean": "BOOLEAN", "int": "INTEGER", "long": "BIGINT", "float": "FLOAT", "double": "DOUBLE", "date": "DATE", "time": "TIME",
	"timestamp": "TIMESTAMP", "timestamptz": "TIMESTAMP WITH TIME ZONE", "timestamp_ns": "TIMESTAMP_NS", "string": "VARCHAR",
	"uuid": "UUID", "binary": "BLOB", "unknown": "VARCHAR",
}

// engineType is "" for a type that cannot be read.
func engineType(t iceberg.Type) string {
	switch t := t.(type) {
	case iceberg.DecimalType:
		if t.Scale() > schema.MaxScale {
			return ""
		}
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision(), t.Scale())
	case iceberg.FixedType:
		return "BLOB"
	case iceberg.NestedType:
		if slices.ContainsFunc(t.Fields(), func(member iceberg.NestedField) bool { return engineType(member.Type) == "" }) {
			return ""
		}
		return "JSON"
	}
	return engineTypes[t.String()]
}

func readColumn(spelled json.RawMessage) (Column, error) {
	var field iceberg.NestedField
	// The library would read a large integer as a double.
	var defaults struct {
		Initial json.RawMessage `json:"initial-default"`
	}
	if err := errors.Join(json.Unmarshal(spelled, &field), json.Unmarshal(spelled, &defaults)); err != nil {
		return Column{}, err
	}
	c := Column{ID: field.ID, Name: field.Name, Comment: field.Doc, Type: engineType(field.Type), Required: field.Required, typ: field.Type}
	if field.InitialDefault != nil {
		c.initial = defaults.Initial
	}
	return c, nil
}

func (s *Snapshot) addColumns(m *metadata) error {
	current := slices.IndexFunc(m.Schemas, func(t tableSchema) bool { return t.ID == m.SchemaID })
	if current < 0 {
		return fmt.Errorf("it lacks its current schema, %d", m.SchemaID)
	}
	for _, spelled := range m.Schemas[current].Fields {
		c, err := readColumn(spelled)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(s.Columns, func(other Column) bool { return strings.EqualFold(other.Name, c.Name) }):
			return fmt.Errorf("two columns named %s differ only in letter case, which MySQL ignores; rename one", c.Name)
		case c.Type == "" || c.Type == "JSON" && c.initial != nil:
			reason := fmt.Sprintf("Iceberg's type %s is not supported", c.typ)
			if c.Type != "" {
				reason = "a default for a nested column is not supported"
			}
			s.Unreadable = append(s.Unreadable, schema.UnreadableColumn{Name: c.Name, Reason: reason})
		default:
			s.Columns = append(s.Columns, c)
		}
	}
	if s.Visible = len(s.Columns); s.Visible == 0 {
		return errors.New("it has no column of a supported type")
	}
	for _, older := range slices.Backward(m.Schemas) {
		for _, spelled := range older.Fields {
			if c, err := readColumn(spelled); err == nil && c.Type != "" && c.Type != "JSON" && s.Ordinal(c.ID) < 0 {
				c.Name, c.Required = fmt.Sprintf("dropped field %d", c.ID), false
				s.Columns = append(s.Columns, c)
			}
		}
	}
	return nil
}

// Ordinal finds a field id among the columns, or gives -1.
func (s *Snapshot) Ordinal(id int) int {
	return slices.IndexFunc(s.Columns, func(c Column) bool { return c.ID == id })
}

func (s *Snapshot) addNameMapping(spelled string) error {
	if spelled == "" {
		return nil
	}
	var mapping iceberg.NameMapping
	if err := json.Unmarshal([]byte(spelled), &mapping); err != nil {
		return fmt.Errorf("its name mapping: %w", err)
	}
	s.IDsByName = map[string]int{}
	for _, field := range mapping {
		for _, name := range field.Names {
			if field.FieldID != nil {
				s.IDsByName[name] = *field.FieldID
			}
		}
	}
	return nil
}

// Default is the column's value in the files that were written before it was added.
func (c *Column) Default(to schema.Type) (schema.Value, error) {
	if c.initial == nil {
		return schema.Value{}, nil
	}
	written := string(c.initial)
	_ = json.Unmarshal(c.initial, &written) // A number stays as it is written.
	value := schema.TextValue(written)
	switch c.Type {
	case "BOOLEAN":
		value = schema.BoolValue(written == "true")
	case "BLOB":
		raw, err := hex.DecodeString(written)
		if err != nil {
			return value, err
		}
		value = schema.BytesValue(string(raw))
	}
	return schema.Assign(value, schema.Type{}, to)
}

// Shape differs for a column whose rows may read otherwise.
func (c *Column) Shape() string { return fmt.Sprint(c.ID, c.typ) }
