package rewrite

import (
	"strings"

	"kintsugi/schema"
)

// This file has the SQL for the tables that the router keeps for itself. They have no hidden columns, and their text compares by its bytes.

// TableExists gives a row if the database has a table or a view of this stored name.
// It asks the engine's catalog, because a failing SELECT would fill PostgreSQL's log.
func (d *Dialect) TableExists(name string) string {
	switch d.Engine {
	case schema.MySQL:
		return "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = " + d.quoteText(name)
	case schema.Postgres:
		return "SELECT 1 WHERE to_regclass(" + d.quoteText(d.Identifier(name)) + ") IS NOT NULL"
	}
	return "SELECT 1 FROM duckdb_tables() WHERE database_name = current_database() AND table_name = " + d.quoteText(name)
}

// CreateMeta makes one of the router's own tables, unless it exists. The definition is given the names of two types.
func (d *Dialect) CreateMeta(name string, definition func(longText, longBlob string) string) string {
	create := "CREATE TABLE IF NOT EXISTS " + d.Identifier(name)
	if d.Engine == schema.MySQL {
		return create + " (" + definition("LONGTEXT", "LONGBLOB") + ") ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE " + d.byteCollation
	}
	return create + " (" + definition("TEXT", d.WorkingType(schema.Type{Base: schema.LongBlob})) + ")"
}

// Upsert adds rows, or replaces the other columns of those whose key is there. The rows are given from the word INTO on.
func (d *Dialect) Upsert(into string, key, others []string) string {
	if d.Engine == schema.MySQL {
		return "REPLACE " + into
	}
	assignments := make([]string, len(others))
	for i, column := range others {
		assignments[i] = column + " = excluded." + column
	}
	return "INSERT " + into + d.OnConflict(key, strings.Join(assignments, ", "))
}

// InsertIfAbsent neither changes a row that is there, nor waits for those who share a lock on it.
func (d *Dialect) InsertIfAbsent(into string) string {
	if d.Engine == schema.MySQL {
		return "INSERT IGNORE " + into
	}
	return "INSERT " + into + " ON CONFLICT DO NOTHING"
}

// OnConflict ends an INSERT with what to assign to a row whose key is there.
func (d *Dialect) OnConflict(key []string, assignments string) string {
	if d.Engine == schema.MySQL {
		return " ON DUPLICATE KEY UPDATE " + assignments
	}
	return " ON CONFLICT (" + strings.Join(key, ", ") + ") DO UPDATE SET " + assignments
}
