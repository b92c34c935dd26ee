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
	// deleteWithoutCascade opens a DELETE, up to the word FROM.
	deleteWithoutCascade string
	// dependents lists what refers to a table, as a kind, a name and the table that has it. It takes the table's name
	// as text, and then its name in SQL as text.
	dependents string
}

// The kinds of row from Dependents that a caller tells apart. Any other is a trigger of another event.
const (
	ForeignKeyDependent    = "foreign key"
	DeleteTriggerDependent = "DELETE trigger"
)

// Dependents lists the foreign keys of other tables that refer to a table, and its triggers: a kind, a name, and the table
// that has it. It is empty for an engine where nobody else can have made one.
func (d *Dialect) Dependents(t *schema.Table) string {
	query := d.guards.dependents
	if query == "" {
		return ""
	}
	return fmt.Sprintf(query, d.quoteText(d.StoredName(t)), d.quoteText(d.StoredTable(t)))
}

// CheckDeferred has a transaction fail now where it would fail at its COMMIT.
func (d *Dialect) CheckDeferred() []string { return d.guards.checkDeferred }

// SelectByKey reads some columns of the rows that meet a condition from MatchKeys, and may lock those rows.
func (d *Dialect) SelectByKey(t *schema.Table, columns []int, condition string, lock bool) string {
	query := "SELECT " + d.indexHint(t) + d.selectList(t, columns) + " FROM " + d.StoredTable(t) + " WHERE " + condition
	if hasStrays(t) {
		query += " AND NOT " + d.isStray(t, "")
	}
	if lock {
		query += d.guards.lockRows
	}
	return query
}

// DeleteAll empties a table within a transaction, and takes no row from another table.
// The caller has found no foreign key among its Dependents.
func (d *Dialect) DeleteAll(t *schema.Table) string {
	return d.guards.deleteWithoutCascade + " FROM " + d.StoredTable(t)
}
