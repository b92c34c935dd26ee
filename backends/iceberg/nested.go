package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"kintsugi/backends/parquet"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// InCurrentShape gives a nested value of an older file the members that its column has now, which it finds by their ids.
// The value is SQL for DuckDB, and comes back as it is if nothing has changed.
func (c *Column) InCurrentShape(value string, stored parquet.Column) (string, error) {
	if stored.ID < 0 {
		return value, nil
	}
	return reshape(value, stored, c.typ)
}

func reshape(value string, stored parquet.Column, t iceberg.Type) (string, error) {
	item := fmt.Sprintf("item%d", stored.ID)
	switch t := t.(type) {
	case *iceberg.StructType:
		return reshapeStruct(value, stored, t)
	case *iceberg.ListType:
		element, err := reshape(item, descendant(stored, t.ElementID), t.Element)
		if err != nil || element == item {
			return value, err
		}
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", value, item, element), nil
	case *iceberg.MapType:
		oldKey, oldValue := member(item, "key"), member(item, "value")
		newKey, err := reshape(oldKey, descendant(stored, t.KeyID), t.KeyType)
		if err != nil {
			return "", err
		}
		newValue, err := reshape(oldValue, descendant(stored, t.ValueID), t.ValueType)
		if err != nil || newKey == oldKey && newValue == oldValue {
			return value, err
		}
		entry := fmt.Sprintf("{'key': %s, 'value': %s}", newKey, newValue)
		return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: %s))", value, item, entry), nil
	}
	return value, nil
}

func reshapeStruct(value string, stored parquet.Column, t *iceberg.StructType) (string, error) {
	if len(stored.Children) == 0 || stored.Children[0].ID < 0 {
		return "", fmt.Errorf("the members of %s have no field ids", stored.Name)
	}
	changed := len(stored.Children) != len(t.FieldList)
	members := make([]string, len(t.FieldList))
	for i, field := range t.FieldList {
		now := "CAST(NULL AS VARCHAR)"
		switch at := slices.IndexFunc(stored.Children, func(child parquet.Column) bool { return child.ID == field.ID }); {
		case at >= 0:
			then := member(value, stored.Children[at].Name)
			var err error
			if now, err = reshape(then, stored.Children[at], field.Type); err != nil {
				return "", err
			}
			changed = changed || now != then || field.Name != stored.Children[at].Name
		case field.InitialDefault != nil:
			return "", fmt.Errorf("a default for the nested field %s is not supported", field.Name)
		default:
			changed = true
		}
		members[i] = rewrite.DuckDB.Identifier(field.Name) + " := " + now
	}
	if !changed {
		return value, nil
	}
	return "CASE WHEN " + value + " IS NOT NULL THEN struct_pack(" + strings.Join(members, ", ") + ") END", nil
}

func member(value, name string) string {
	quoted, _ := rewrite.DuckDB.Literal(schema.TextValue(name), schema.Type{})
	return "struct_extract(" + value + ", " + quoted + ")"
}

// descendant looks through the group that Parquet puts around the items of a list or a map. It is empty if none has the id.
func descendant(stored parquet.Column, id int) parquet.Column {
	for _, child := range stored.Children {
		for _, candidate := range append([]parquet.Column{child}, child.Children...) {
			if candidate.ID == id {
				return candidate
			}
		}
	}
	return parquet.Column{Name: stored.Name}
}
