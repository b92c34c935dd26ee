package randomtable

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// Class says which spellings stand for one value, since each engine prints in its own way.
type Class uint8

// The classes.
const (
	Text Class = iota
	Bytes
	Exact
	Single
	Double
	Temporal
	JSON
)

// Canonical respells a value so that equal ones are spelled alike. Floats keep the digits that MySQL shows.
func (c Class) Canonical(text string) string {
	switch c {
	case Exact:
		if number, ok := new(big.Rat).SetString(text); ok {
			return number.RatString()
		}
	case Single, Double:
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return strconv.FormatFloat(number, 'g', map[Class]int{Single: 6, Double: -1}[c], 64)
		}
	case Temporal:
		if strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
	case JSON:
		var document any
		if json.Unmarshal([]byte(text), &document) == nil {
			respelled, _ := json.Marshal(document) // What was just read can be written.
			return string(respelled)
		}
	}
	return strconv.Quote(text)
}

// Shown is the item of a select list that shows an expression of this type. The engine is MySQL for the router.
func (t Type) Shown(engine schema.Engine, expression string) string {
	switch {
	case engine == schema.MySQL && t.Class == Bytes:
		return "LOWER(HEX(" + expression + "))"
	case engine == schema.MySQL && strings.HasPrefix(t.Target, "BIT"):
		return expression + " + 0"
	case engine == schema.MySQL:
		return expression
	case t.Printed != "":
		return fmt.Sprintf("CAST("+t.Printed+" AS text)", expression)
	}
	return fmt.Sprintf("CASE WHEN num_nonnulls(%[1]s) = 1 THEN format('%%s', %[1]s) END", expression)
}

// Read gives all rows in the order of their ids, each with its id first. The engine is that
// of db, and MySQL for the router. A copy is right if it reads as its source does.
func (t *Table) Read(ctx context.Context, db *sql.DB, engine schema.Engine) ([][]string, error) {
	items, classes := []string{"id"}, []Class{Exact}
	for _, c := range t.Columns {
		items = append(items, c.Shown(engine, c.Name))
		classes = append(classes, c.Class)
	}
	return Query(ctx, db, "SELECT "+strings.Join(items, ", ")+" FROM "+t.Name+" ORDER BY id", classes...)
}

// Query runs a query whose columns have these classes, and gives the canonical spelling of each value.
func Query(ctx context.Context, db *sql.DB, query string, classes ...Class) (result [][]string, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	cells, places := make([]sql.NullString, len(classes)), make([]any, len(classes))
	for i := range cells {
		places[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(places...); err != nil {
			return nil, err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = "NULL"
			if cell.Valid {
				row[i] = classes[i].Canonical(cell.String)
			}
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

// Difference describes the first cell in which a Read differs from that of the source, or is "".
func (t *Table) Difference(source, other [][]string) string {
	if len(source) != len(other) {
		return fmt.Sprintf("%s has %d rows, and its source %d", t.Name, len(other), len(source))
	}
	columns := append([]Column{{Name: "id", Type: Type{Declared: "INT"}}}, t.Columns...)
	for i, row := range source {
		for j, c := range columns {
			if row[j] != other[i][j] {
				return fmt.Sprintf("row %s, %s %s: %.200s, and its source has %.200s", row[0], c.Name, c.Declared, other[i][j], row[j])
			}
		}
	}
	return ""
}
