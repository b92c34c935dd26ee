package schema_test

import (
	"testing"

	"kintsugi/schema"
)

// Split can undo Qualify only if no two tables share a Name.
func TestSplitUndoesQualify(t *testing.T) {
	parts := []string{"a", "b", "a.b", ".", "`", "``", "`a`", "a`.`b", "`a.b`", "é.", " "}
	for _, database := range append(parts, "") {
		for _, table := range parts {
			name := schema.Qualify(database, table)
			if gotDatabase, gotTable := name.Split(); gotDatabase != database || gotTable != table {
				t.Errorf("%q in %q is %s, which splits into %q in %q", table, database, name, gotTable, gotDatabase)
			}
		}
	}
	if plain, qualified := schema.InDefault("orders"), schema.Qualify("crm", "accounts"); plain != "orders" || qualified != "crm.accounts" {
		t.Errorf("got %s and %s", plain, qualified)
	}
}
