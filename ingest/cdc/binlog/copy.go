package binlog

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kintsugi/ingest/cdc/source"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

func (s *server) Copy(ctx context.Context, t *source.Table, key []int, after source.Cursor, limit int, visit func(source.Row) error) (source.Cursor, error) {
	var items, order []string
	var types []schema.Type
	for _, column := range key {
		name := rewrite.MySQL.Identifier(t.Columns[column].Name)
		order, items, types = append(order, name), append(items, cursorItem(name, t.Columns[column].Type)), append(types, schema.Type{Base: schema.LongBlob})
	}
	var read []int
	for column, wanted := range t.Read {
		if !wanted {
			continue
		}
		item, typ := s.backend.Dialect().StoredColumn(&t.Table, column, "").Value, t.Columns[column].Type
		if typ.Kind() == schema.KindJSON {
			item = rewrite.WithJSONTypes(item)
		}
		if travelsAsText(typ) {
			item, typ = "CAST("+item+" AS CHAR)", textType
		}
		read, items, types = append(read, column), append(items, item), append(types, typ)
	}
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %d",
		strings.Join(items, ", "), rewrite.MySQL.StoredTable(&t.Table), beyond(t, key, after), strings.Join(order, ", "), limit)
	last, count := make(source.Cursor, len(key)), 0
	err := s.query(ctx, sql, types, func(cells []schema.Value) error {
		if count++; count == limit {
			for i := range last {
				last[i] = []byte(cells[i].Text())
			}
		}
		row := t.NewRow()
		for i, column := range read {
			v, typ := cells[len(key)+i], &t.Columns[column].Type
			var fault error
			if travelsAsText(*typ) && !v.IsNull() {
				v, fault = fromText(v.Text(), typ)
			}
			row.Set(column, v, fault)
		}
		return visit(row)
	})
	if err != nil || count < limit {
		return nil, err
	}
	return last, nil
}

// travelsAsText picks the types that the log gives as text, so that both ways read a value alike.
func travelsAsText(t schema.Type) bool {
	return t.Kind().Temporal() || t.Kind() == schema.KindJSON || t.Kind() == schema.KindDecimal
}

// sortsAsNumber includes ENUM and SET, which an index orders by their numbers.
func sortsAsNumber(t schema.Type) bool {
	return t.Kind().Numeric() || t.Base == schema.Enum || t.Base == schema.Set
}

func cursorItem(name string, t schema.Type) string {
	switch {
	case sortsAsNumber(t):
		return "CAST(" + name + " + 0 AS CHAR)"
	case t.Kind() == schema.KindBytes:
		return name
	}
	return "CAST(" + name + " AS CHAR)"
}

var plainNumber = regexp.MustCompile(`^[-0-9.e]+$`)

// beyond is the condition that a row's key lies past a cursor. MySQL would not use an index to compare two rows.
func beyond(t *source.Table, key []int, after source.Cursor) string {
	if after == nil {
		return "TRUE"
	}
	var condition string
	for i, column := range slices.Backward(key) {
		name, typ := rewrite.MySQL.Identifier(t.Columns[column].Name), t.Columns[column].Type
		literal := string(after[i])
		if typ.Kind() == schema.KindBytes {
			literal, _ = rewrite.MySQL.Literal(schema.BytesValue(literal), typ)
		} else if !sortsAsNumber(typ) || !plainNumber.MatchString(literal) {
			literal, _ = rewrite.MySQL.Literal(schema.TextValue(literal), textType)
		}
		if condition != "" {
			condition = " OR " + name + " = " + literal + " AND (" + condition + ")"
		}
		condition = name + " > " + literal + condition
	}
	return condition
}
