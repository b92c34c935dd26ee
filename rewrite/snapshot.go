package rewrite

import (
	"strings"

	"kintsugi/schema"
)

// VisibleCommits is a query for a text that changes whenever a new snapshot would show another commit. It is "" where the server has none.
//
// PostgreSQL's snapshot is such a text. A standby's leaves out its running transactions, so there the query gives no row.
// MySQL has nothing of the kind: its redo position moves before a commit shows, its count of bytes written may move after,
// and sql_log_bin = 0 keeps a commit out of its binary log.
func (d *Dialect) VisibleCommits() string {
	if d.Engine != schema.Postgres {
		return ""
	}
	// After a restore or a failover, the same transaction ids are given out again.
	return "SELECT pg_postmaster_start_time()::text || pg_current_snapshot()::text WHERE NOT pg_is_in_recovery()"
}

// ChangeWithoutCommit is a query that gives a row if what some tables show can change while VisibleCommits does not.
// A view or a policy may read the clock, a foreign table lies elsewhere, and a crash empties an unlogged table.
// Partitions and heirs count too.
func (d *Dialect) ChangeWithoutCommit(tables []*schema.Table) string {
	var named []string
	for _, table := range tables {
		name, _ := d.Literal(schema.TextValue(d.StoredTable(table)), schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation})
		named = append(named, "(to_regclass("+name+")::oid)")
	}
	return "WITH RECURSIVE family (id) AS (VALUES " + strings.Join(named, ", ") +
		" UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id) " +
		"SELECT 1 FROM family LEFT JOIN pg_class c ON c.oid = id " +
		"WHERE c.oid IS NULL OR relkind NOT IN ('r', 'p') OR relpersistence <> 'p' OR relrowsecurity"
}
