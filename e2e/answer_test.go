package e2e

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"kintsugi/schema"
)

type row []sql.NullString

func (r row) String() string {
	cells := make([]string, len(r))
	for i, cell := range r {
		cells[i] = "NULL"
		if cell.Valid {
			cells[i] = fmt.Sprintf("%.80q", cell.String)
		}
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

// answer is a result or an error.
type answer struct {
	names []string
	kinds []string
	rows  []row
	err   error
}

// errorNumber is 0 for a result, and -1 for a failure that the server did not report.
func (a *answer) errorNumber() int {
	if refusal, ok := errors.AsType[*mysql.MySQLError](a.err); ok {
		return int(refusal.Number)
	} else if a.err != nil {
		return -1
	}
	return 0
}

func (c client) ask(query string, args ...any) *answer {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	rows, err := c.db.QueryContext(ctx, query, args...)
	if err != nil {
		return &answer{err: err}
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	a := &answer{err: err}
	for _, column := range columns {
		a.names = append(a.names, column.Name())
		a.kinds = append(a.kinds, kindOfType(column.DatabaseTypeName()))
	}
	for a.err == nil && rows.Next() {
		r, cells := make(row, len(columns)), make([]any, len(columns))
		for i := range r {
			cells[i] = &r[i]
		}
		a.rows, a.err = append(a.rows, r), rows.Scan(cells...)
	}
	a.err = errors.Join(a.err, rows.Err())
	return a
}

// kindOfType leaves out the widths, which in MySQL depend on whether its plan has a temporary table.
func kindOfType(name string) string {
	switch {
	case strings.HasSuffix(name, "INT"), name == "YEAR":
		return "integer"
	case name == "FLOAT", name == "DOUBLE":
		return "float"
	case strings.HasSuffix(name, "CHAR"), strings.HasSuffix(name, "TEXT"), name == "ENUM", name == "SET":
		return "text"
	case strings.HasSuffix(name, "BINARY"), strings.HasSuffix(name, "BLOB"), name == "NULL":
		return "bytes"
	case name == "TIMESTAMP":
		return "datetime"
	}
	return strings.ToLower(name)
}

// likeness says when two rows count as the same.
type likeness struct {
	kinds []string
	// anySpelling lets text differ in case, accents and trailing spaces.
	anySpelling bool
}

// key holds all of a row but its floats.
func (l likeness) key(r row) string {
	var key []byte
	for i, cell := range r {
		switch {
		case !cell.Valid:
			key = append(key, "NULL"...)
		case l.kinds[i] == "text" && l.anySpelling:
			key = fmt.Appendf(key, "%x", schema.DefaultCollation.AppendWeight(nil, strings.TrimRight(cell.String, " ")))
		case l.kinds[i] != "float":
			key = strconv.AppendQuote(key, cell.String)
		}
		key = append(key, ',')
	}
	return string(key)
}

// floatsAgree holds floats to nine digits, and near zero, where sums cancel, to nine places.
func (l likeness) floatsAgree(a, b row) bool {
	for i, kind := range l.kinds {
		if kind != "float" || a[i] == b[i] {
			continue
		}
		x, errX := strconv.ParseFloat(a[i].String, 64)
		y, errY := strconv.ParseFloat(b[i].String, 64)
		if errX != nil || errY != nil || math.Abs(x-y) > 1e-9*max(math.Abs(x), math.Abs(y), 1) {
			return false
		}
	}
	return true
}

// without takes rows out of a multiset. It returns those that it did not find.
func (l likeness) without(rows, taken []row) (missing []row) {
	left := map[string][]row{}
	for _, r := range taken {
		key := l.key(r)
		left[key] = append(left[key], r)
	}
	for _, r := range rows {
		key := l.key(r)
		same := left[key]
		if i := slices.IndexFunc(same, func(other row) bool { return l.floatsAgree(r, other) }); i >= 0 {
			same[i] = same[0]
			left[key] = same[1:]
		} else {
			missing = append(missing, r)
		}
	}
	return missing
}

func (l likeness) same(a, b row) bool { return l.key(a) == l.key(b) && l.floatsAgree(a, b) }
