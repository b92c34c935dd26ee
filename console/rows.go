package console

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"kintsugi/client"
)

const (
	// shownRows is how many of a result's rows the page gets.
	shownRows = 1000
	// selectLimit ends a query without a LIMIT as soon as it is plain that there are more.
	selectLimit = shownRows + 1
	// The rows that are kept take at most resultBytes for one statement and answerBytes in all, and then one more row.
	resultBytes = 8 << 20
	answerBytes = 32 << 20
)

// keptRows is a client.Printer that keeps the first rows of a result, each whole, and counts them all.
type keptRows struct {
	// columns is nil for a statement without a result.
	columns []client.Column
	rows    [][]sql.NullString
	count   int64
	// size is that of the rows, which are kept until it reaches room.
	size, room int
}

func (k *keptRows) printerFor(columns []client.Column) client.Printer {
	k.columns = columns
	return k
}

func (k *keptRows) Row(cells []sql.NullString) {
	const cellOverhead = 24
	k.count++
	if k.size >= k.room {
		return
	}
	k.rows = append(k.rows, slices.Clone(cells))
	for _, cell := range cells {
		k.size += cellOverhead + len(cell.String)
	}
}

func (*keptRows) End() {}

// grid is rows as the page gets them.
type grid struct {
	Columns []column    `json:"columns,omitempty"`
	Rows    [][]*string `json:"rows"`
}

type column struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

func (k *keptRows) first(most int) grid {
	g := grid{Rows: [][]*string{}}
	for _, c := range k.columns {
		g.Columns = append(g.Columns, column{c.Name, c.Kind()})
	}
	for _, cells := range k.rows[:min(len(k.rows), most)] {
		row := make([]*string, len(cells))
		for i := range cells {
			if cells[i].Valid {
				row[i] = &cells[i].String
			}
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// errorText spells the router's errors as the mysql client does. It is "" for nil.
func errorText(err error) string {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Sprintf("ERROR %d: %s", refusal.Number, refusal.Message)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
