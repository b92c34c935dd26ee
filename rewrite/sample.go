package rewrite

import (
	"fmt"
	"strings"

	"kintsugi/schema"
)

// EstimatedRows asks an engine's catalog how many rows a table has. The answer is NULL or negative where it does not know.
func EstimatedRows(engine schema.Engine, t *schema.Table) string {
	switch engine {
	case schema.MySQL:
		return "SELECT CAST(MAX(table_rows) AS SIGNED) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = " +
			quoteText(engine, StoredName(engine, t))
	case schema.Postgres:
		return "SELECT CAST(MAX(reltuples) AS BIGINT) FROM pg_class WHERE oid = to_regclass(" + quoteText(engine, StoredTable(engine, t)) + ")"
	}
	return CountRows(engine, t)
}

// CountRows counts a table's rows.
func CountRows(engine schema.Engine, t *schema.Table) string {
	return "SELECT COUNT(*) FROM " + StoredTable(engine, t)
}

// Sample reads some columns of about a share of a table's rows, and of at most so many. With
// cheaply, PostgreSQL reads only that share of the pages. The same rows give the same sample.
func Sample(engine schema.Engine, t *schema.Table, ordinals []int, share float64, most int, cheaply bool) string {
	p := &exprPrinter{engine: engine}
	values := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		values[i] = p.output(StoredColumn(engine, t, ordinal, "").OrNull(), t.Columns[ordinal].Type)
	}
	var draw string
	switch {
	case share >= 1:
	case engine == schema.MySQL:
		draw = fmt.Sprintf(" WHERE RAND(1) < %.12f", share)
	case engine == schema.DuckDB:
		draw = fmt.Sprintf(" TABLESAMPLE BERNOULLI (%.10f PERCENT) REPEATABLE (1)", 100*share)
	case cheaply:
		draw = fmt.Sprintf(" TABLESAMPLE SYSTEM (%.10f) REPEATABLE (1)", 100*share)
	default:
		draw = fmt.Sprintf(" TABLESAMPLE BERNOULLI (%.10f) REPEATABLE (1)", 100*share)
	}
	return fmt.Sprintf("SELECT %s FROM %s%s LIMIT %d", strings.Join(values, ", "), StoredTable(engine, t), draw, most)
}
