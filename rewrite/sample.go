package rewrite

import (
	"fmt"
	"strings"

	"kintsugi/schema"
)

// EstimatedRows asks an engine's catalog how many rows a table has. The answer is NULL or negative where it does not know.
func (d *Dialect) EstimatedRows(t *schema.Table) string {
	switch d.Engine {
	case schema.MySQL:
		database := "DATABASE()"
		if t.Schema != "" {
			database = d.quoteText(t.Schema)
		}
		return "SELECT CAST(MAX(table_rows) AS SIGNED) FROM information_schema.tables WHERE table_schema = " + database +
			" AND table_name = " + d.quoteText(d.StoredName(t))
	case schema.Postgres:
		if t.TimeColumn() >= 0 {
			// Autovacuum counts only the partitions.
			return "SELECT CAST(SUM(GREATEST(reltuples, 0)) AS BIGINT) FROM " + d.postgresPartitionsOf(t)
		}
		return "SELECT CAST(MAX(reltuples) AS BIGINT) FROM pg_class WHERE oid = to_regclass(" + d.quoteText(d.StoredTable(t)) + ")"
	}
	return d.CountRows(t)
}

// CountRows counts a table's rows.
func (d *Dialect) CountRows(t *schema.Table) string {
	return "SELECT COUNT(*) FROM " + d.StoredTable(t)
}

// Sample reads some columns of about a share of a table's rows, and of at most so many. With
// cheaply, PostgreSQL reads only that share of the pages. The same rows give the same sample.
func (d *Dialect) Sample(t *schema.Table, ordinals []int, share float64, most int, cheaply bool) string {
	p := &exprPrinter{dialect: d}
	values := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		values[i] = p.output(d.StoredColumn(t, ordinal, "").OrNull(), t.Columns[ordinal].Type)
	}
	var draw string
	switch {
	case share >= 1:
	case !d.SamplesPages:
		draw = fmt.Sprintf(" WHERE RAND(1) < %.12f", share)
	case d.Engine == schema.DuckDB:
		draw = fmt.Sprintf(" TABLESAMPLE BERNOULLI (%.10f PERCENT) REPEATABLE (1)", 100*share)
	case cheaply:
		draw = fmt.Sprintf(" TABLESAMPLE SYSTEM (%.10f) REPEATABLE (1)", 100*share)
	default:
		draw = fmt.Sprintf(" TABLESAMPLE BERNOULLI (%.10f) REPEATABLE (1)", 100*share)
	}
	return fmt.Sprintf("SELECT %s FROM %s%s LIMIT %d", strings.Join(values, ", "), d.StoredTable(t), draw, most)
}
