package bench

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

type row = []sql.NullString

// fetch reads an answer, with each value spelled as MySQL would.
func fetch(ctx context.Context, db *sql.DB, query string) (answer []row, err error) {
	_, err = scan(ctx, db, query, func(values []any) {
		cells := make(row, len(values))
		for i, value := range values {
			cells[i] = sql.NullString{String: spell(value), Valid: value != nil}
		}
		answer = append(answer, cells)
	})
	return answer, err
}

// drain reads an answer, and only counts its rows.
func drain(ctx context.Context, db *sql.DB, query string) (int, error) {
	return scan(ctx, db, query, func([]any) {})
}

// borrowed takes a driver's value as it is, where a plain target would copy it.
type borrowed struct{ to *any }

func (b borrowed) Scan(value any) error {
	*b.to = value
	return nil
}

func scan(ctx context.Context, db *sql.DB, query string, visit func([]any)) (count int, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	names, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	values, targets := make([]any, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = borrowed{&values[i]}
	}
	for ; rows.Next(); count++ {
		if err := rows.Scan(targets...); err != nil {
			return 0, err
		}
		visit(values)
	}
	return count, rows.Err()
}

func spell(value any) string {
	switch v := value.(type) {
	case []byte:
		return string(v)
	case time.Time:
		return v.Format(time.DateOnly)
	}
	return fmt.Sprint(value)
}

// verdict says how the router's answer stands to another.
type verdict struct {
	text  string
	wrong bool
}

// compare holds the router's answer against another. With exact unset, the other is not MySQL's, and keeps more digits of a quotient.
// Another order is no fault: ties may fall either way, and only MySQL sorts text by MySQL's collation.
func compare(got, want []row, exact bool) verdict {
	same := func(a, b row) bool {
		return slices.EqualFunc(a, b, func(x, y sql.NullString) bool { return x == y || !exact && roundsTo(y.String, x.String) })
	}
	switch {
	case slices.EqualFunc(got, want, same):
		return verdict{text: "same"}
	case len(got) != len(want):
		return verdict{fmt.Sprintf("DIFFERENT: %d rows for %d", len(got), len(want)), true}
	}
	left := slices.Clone(want)
	for number, r := range got {
		at := slices.IndexFunc(left, func(other row) bool { return same(r, other) })
		if at < 0 {
			return verdict{fmt.Sprintf("DIFFERENT: row %d is %s for %s", number+1, show(r), show(want[number])), true}
		}
		left[at] = left[0]
		left = left[1:]
	}
	return verdict{text: "same rows, other order"}
}

// roundsTo reports whether a number, rounded to the places of a decimal, is that decimal.
func roundsTo(number, decimal string) bool {
	_, places, _ := strings.Cut(decimal, ".")
	x, errX := strconv.ParseFloat(number, 64)
	y, errY := strconv.ParseFloat(decimal, 64)
	return errX == nil && errY == nil && places != "" && math.Abs(x-y) <= 0.5001*math.Pow10(-len(places))+1e-14*math.Abs(y)
}

func show(r row) string {
	cells := make([]string, len(r))
	for i, cell := range r {
		if cells[i] = cell.String; !cell.Valid {
			cells[i] = "NULL"
		}
	}
	return "(" + strings.Join(cells, ", ") + ")"
}
