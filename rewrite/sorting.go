package rewrite

import (
	"fmt"
	"slices"

	"kintsugi/schema"
)

// DuckDB keeps a column's least and greatest value for each group of this many rows, and skips the groups that a filter rules out.
const rowGroupRows = 122_880

// SortColumn is the column by which a table's rows had best lie: that of its time ranges, else an indexed date,
// else any date, else the first indexed number. It is -1 where there is none, or the engine finds rows by its indexes.
func (d *Dialect) SortColumn(t *schema.Table) int {
	if !d.Embedded {
		return -1
	}
	if ordinal := t.TimeColumn(); ordinal >= 0 {
		return ordinal
	}
	var indexed []int
	for _, index := range t.Indexes {
		if !index.Unique {
			indexed = append(indexed, index.Columns[0])
		}
	}
	for _, ordinal := range slices.Concat(indexed, t.Ordinals()) {
		if kind := t.Columns[ordinal].Type.Kind(); kind == schema.KindDate || kind == schema.KindDateTime {
			return ordinal
		}
	}
	for _, ordinal := range indexed {
		if t.Columns[ordinal].Type.Kind().Exact() {
			return ordinal
		}
	}
	return -1
}

// SelectUnsorted gives a row if sorting by a column would let filters skip more: some value lies within the range
// of more than two row groups, and of more than a tenth of them.
func (d *Dialect) SelectUnsorted(t *schema.Table, ordinal int) string {
	return fmt.Sprintf("SELECT 1 FROM (SELECT min(v) AS low, max(v) AS high, quantile_disc(min(v), 0.5) OVER () AS middle "+
		"FROM (SELECT %s AS v, row_number() OVER () - 1 AS place FROM %s) GROUP BY place // %d) "+
		"HAVING count(*) FILTER (WHERE low <= middle AND middle < high) > greatest(2, count(*) / 10)",
		d.Identifier(d.columnName(t, ordinal)), d.StoredTable(t), rowGroupRows)
}

// Sort writes a table anew in the order of a column, by way of a shadow that has its columns and no index.
// The statements belong in one transaction.
func (d *Dialect) Sort(t, shadow *schema.Table, ordinal int) ([]string, error) {
	create, err := d.CreateTable(shadow)
	copyRows := fmt.Sprintf("INSERT INTO %s BY NAME FROM %s ORDER BY %s",
		d.StoredTable(shadow), d.StoredTable(t), d.Identifier(d.columnName(t, ordinal)))
	return slices.Concat(create, []string{copyRows}, d.DropTable(t), d.RenameTable(shadow, t)), err
}
