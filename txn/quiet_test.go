package txn_test

import (
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// The second column comes after the store has noted the servers' positions, and may skip its listings.
func TestAQuietStoreStillSeesOthersChanges(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, "mp", "tables: {m: {shard: s1}, p: {shard: s2}}")
	names := []string{"m", "p"}
	for i, name := range names {
		c.Shards[i].Exec(t, "CREATE TABLE "+name+" (id INT)")
	}
	r := open(t, c.Path)
	for added, column := range []string{"a", "b"} {
		for i, name := range names {
			c.Shards[i].Exec(t, "ALTER TABLE "+name+" ADD "+column+" INT")
		}
		for _, name := range names {
			for giveUp := time.Now().Add(50 * time.Second); ; time.Sleep(50 * time.Millisecond) {
				table, _, err := r.Catalog().Table(schema.InDefault(name))
				if check(t, err); len(table.Columns) == added+2 {
					break
				}
				if time.Now().After(giveUp) {
					t.Fatalf("column %s of table %s went unseen", column, name)
				}
			}
		}
	}
}
