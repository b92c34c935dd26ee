package views

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// A view's table has an id, then the keys, then the measures. The id is a hash of the keys, which may be NULL or too long for an index.
const (
	idColumn = 0
	firstKey = 1
	idBytes  = 16
)

func (v *View) firstMeasure() int { return firstKey + len(v.keys) }

// NewTable describes the table for the view's groups. It has no name yet.
func (v *View) NewTable() *schema.Table {
	table := &schema.Table{
		Collation: schema.DefaultCollation,
		Columns:   []schema.Column{{Name: "id", Type: schema.Type{Base: schema.VarBinary, Length: idBytes, NotNull: true}}},
		Indexes:   []schema.Index{{Name: "PRIMARY", Columns: []int{idColumn}, Primary: true, Unique: true}},
	}
	for i, key := range v.keys {
		t := key.Type().Nullable()
		t.OddDates = false // No mirror holds one.
		if !algebra.IsColumn(key) {
			t = storedType(t)
		}
		table.Columns = append(table.Columns, schema.Column{Name: fmt.Sprintf("key%d", i+1), Type: t})
	}
	for i, agg := range v.measures {
		name := fmt.Sprintf("%s%d", strings.ReplaceAll(agg.Fn.Name, " ", "_"), i+1)
		table.Columns = append(table.Columns, schema.Column{Name: name, Type: storedType(agg.Col.T)})
	}
	return table
}

// storedType is a column's type that holds every value of a computed one unchanged.
func storedType(t schema.Type) schema.Type {
	const longestInRow = 255
	short := t.Length > 0 && t.Length <= longestInRow && t.Members == nil
	switch kind := t.Kind(); {
	case t.Base == schema.Bit:
		return t.Nullable()
	case kind == schema.KindInt, kind == schema.KindUint:
		return schema.Type{Base: schema.BigInt, Unsigned: kind == schema.KindUint}
	case kind == schema.KindDecimal:
		return schema.DecimalType(min(t.Length, schema.MaxDigits), t.Scale)
	case kind == schema.KindText && short:
		return schema.TextType(t.Length, t.Collation)
	case kind == schema.KindText:
		return schema.Type{Base: schema.LongText, Collation: t.Collation}
	case kind == schema.KindBytes && short:
		return schema.Type{Base: schema.VarBinary, Length: t.Length}
	case kind == schema.KindBytes, kind == schema.KindNull:
		return schema.Type{Base: schema.LongBlob}
	case kind == schema.KindDateTime:
		return schema.Type{Base: schema.DateTime, Scale: t.Scale}
	}
	return schema.Type{Base: t.Base, Scale: t.Scale}
}

// groupID hashes the bytes of some keys. It is stored, so it must never change.
func groupID(keys []schema.Value) schema.Value {
	var buffer [128]byte
	encoded := buffer[:0]
	for _, key := range keys {
		if key.Kind() == schema.KindText {
			key = schema.BytesValue(key.Text())
		}
		encoded = schema.AppendKey(encoded, key, 0)
	}
	sum := sha256.Sum256(encoded)
	return schema.BytesValue(string(sum[:idBytes]))
}
