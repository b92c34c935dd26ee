package plan

import (
	"math"

	"kintsugi/schema"
)

// pageSize is InnoDB's. As there, a table or an index takes one page at least.
const pageSize = 16 << 10

// Size estimates the bytes of one copy of a table's rows, and of its indexes other than the primary key.
type Size struct{ Data, Indexes int64 }

// SizeOf goes by the table's statistics, or else by its types.
func SizeOf(table *schema.Table) (size Size) {
	statistics := statisticsOf(table)
	width := func(ordinals []int) (bytes float64) {
		for _, ordinal := range ordinals {
			if statistics != nil {
				bytes += statistics.Columns[ordinal].Width
			} else {
				bytes += typicalWidth(table.Columns[ordinal].Type)
			}
		}
		return bytes
	}
	inPages := func(width float64) int64 {
		return pageSize * int64(max(math.Ceil(width*float64(table.Rows)/pageSize), 1))
	}
	size.Data = inPages(width(everyColumn(table)))
	const rowPointer = 8
	for _, index := range table.Indexes {
		if !index.Primary {
			size.Indexes += inPages(width(index.Columns) + rowPointer)
		}
	}
	return size
}

// Cardinality estimates how many distinct values the first columns of an index have.
func Cardinality(table *schema.Table, index schema.Index, columns int) int64 {
	rows := max(table.Rows, 0)
	if index.Unique && columns == len(index.Columns) {
		return rows
	}
	statistics, distinct := statisticsOf(table), 1.0
	for _, ordinal := range index.Columns[:columns] {
		if statistics != nil {
			distinct *= max(statistics.Columns[ordinal].Distinct, 1)
		} else {
			distinct *= guessedDistinct
		}
	}
	return int64(math.Round(min(distinct, float64(rows))))
}
