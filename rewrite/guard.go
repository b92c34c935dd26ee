package rewrite

import (
	"fmt"

	"kintsugi/schema"
)

// guards is the SQL by which a writer keeps out of the way of an application that uses the same server.
// An embedded shard has no application, and so none of it.
type guards struct {
	// lockRows ends a SELECT.
	lockRows string
	// checkDeferred makes now the checks that would otherwise wait for COMMIT.
	checkDeferred []string
	// withoutCascade follows the word DELETE.
	withoutCascade string
	// dependents lists what refers to a table, as a kind, a name and the table that has it. It takes the table's name
	// as text, and then its name in SQL as text.
	dependents string
}

var guardsOf = map[schema.Engine]guards{
	schema.MySQL: {
		lockRows: " FOR UPDATE",
		// The catalog hides the foreign keys of a table on which the account has no privilege.
		withoutCascade: "/*+ SET_VAR(foreign_key_checks = OFF) */ ",
		dependents: `SELECT 'foreign key', constraint_name, table_name FROM information_schema.referential_constraints
WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = %[1]s AND NOT (constraint_schema = DATABASE() AND table_name = %[1]s)
UNION ALL SELECT CONCAT(event_manipulation, ' trigger'), trigger_name, event_object_table FROM information_schema.triggers
WHERE event_object_schema = DATABASE() AND event_object_table = %[1]s`,
	},
	schema.Postgres: {
		lockRows:      " FOR UPDATE",
		checkDeferred: []string{"SET CONSTRAINTS ALL IMMEDIATE"},
		// The bit 8 of tgtype stands for DELETE.
		dependents: `WITH RECURSIVE family (id) AS (SELECT to_regclass(%[2]s)::oid UNION SELECT inhrelid FROM pg_inherits, family WHERE inhparent = id)
SELECT 'foreign key', conname::text, conrelid::regclass::text FROM pg_constraint
WHERE confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family)
UNION ALL SELECT CASE WHEN tgtype & 8 = 8 THEN 'DELETE trigger' ELSE 'trigger' END, tgname::text, tgrelid::regclass::text FROM pg_trigger
WHERE tgrelid IN (TABLE family) AND NOT tgisinternal AND tgenabled <> 'D'`,
	},
}

// The kinds of row from Dependents that a caller tells apart. Any other is a trigger of another event.
const (
	ForeignKeyDependent    = "foreign key"
	DeleteTriggerDependent = "DELETE trigger"
)

// Dependents lists the foreign keys of other tables that refer to a table, and its triggers: a kind, a name, and the table
// that has it. It is empty for an engine where nobody else can have made one.
func Dependents(engine schema.Engine, t *schema.Table) string {
	query := guardsOf[engine].dependents
	if query == "" {
		return ""
	}
	return fmt.Sprintf(query, quoteText(engine, StoredName(engine, t)), quoteText(engine, StoredTable(engine, t)))
}

// CheckDeferred has a transaction fail now where it would fail at its COMMIT.
func CheckDeferred(engine schema.Engine) []string { return guardsOf[engine].checkDeferred }

// SelectByKey reads some columns of the rows that meet a condition from MatchKeys, and may lock those rows.
func SelectByKey(engine schema.Engine, t *schema.Table, columns []int, condition string, lock bool) string {
	query := ByIndex(engine, t, selectColumns(engine, t, columns)+" WHERE "+condition)
	if lock {
		query += guardsOf[engine].lockRows
	}
	return query
}

// DeleteAll empties the table of a stored name within a transaction, and takes no row from another table.
// The caller has found no foreign key among its Dependents.
func DeleteAll(engine schema.Engine, stored string) string {
	return "DELETE " + guardsOf[engine].withoutCascade + "FROM " + stored
}
