package txn_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func (r *rig) table(name schema.Name) *schema.Table {
	r.t.Helper()
	table, _, err := r.Catalog().Table(name)
	check(r.t, err)
	if table == nil {
		r.t.Fatalf("there is no table %s", name)
	}
	return table
}

func (r *rig) rename(newNames map[schema.Name]schema.Name) {
	r.t.Helper()
	check(r.t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Rename(ctx, newNames) }))
}

// alter redefines a table of pairs, and keeps its rows.
func (r *rig) alter(name schema.Name, columns string) {
	r.t.Helper()
	table := define(r.t, "CREATE TABLE t ("+columns+")")
	table.Database, table.Name = name.Split()
	check(r.t, r.write(func(ctx context.Context, w *txn.Write) error {
		refill := func(rows arrow.RecordBatch) error { return w.Insert(ctx, table, rows) }
		return w.DDL().Alter(ctx, txn.Alteration{Table: table, Refill: refill})
	}))
}

// editTopology replaces a part of a topology file.
func editTopology(t *testing.T, path, old, replacement string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(strings.Replace(string(readFile(t, path)), old, replacement, 1)), 0o600))
}

func TestTablesKeepTheirIDsAcrossDatabases(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "mpe", "").Path)
	for _, database := range []string{"", "marts", "staging"} {
		check(t, r.write(func(ctx context.Context, w *txn.Write) error {
			_, err := w.DDL().LockDatabase(ctx, database)
			w.DDL().SetDatabase(catalog.Database{Name: database})
			return err
		}))
		table := pairs(t, "a")
		table.Database = database
		check(t, r.insert(r.create(table), 1, 9, "in "+database))
	}
	for id := 1; id <= 9; id++ {
		wantError(t, r.insert(r.table("marts.a"), id, id, "again"), "for key 'a.PRIMARY'")
	}
	first, second := r.Catalog().ID("a"), r.Catalog().ID("marts.a")
	r.alter("marts.a", "id INT PRIMARY KEY, name VARCHAR(20), UNIQUE KEY twin (name, id)")
	r.alter("marts.a", "id INT PRIMARY KEY, name VARCHAR(30)")
	r.rename(map[schema.Name]schema.Name{"a": "marts.a", "marts.a": "a", "staging.a": "marts.b"})
	check(t, r.restart())
	wantEqual(t, []string{r.Catalog().ID("marts.a"), r.Catalog().ID("a")}, []string{first, second})
	wantEqual(t, len(r.Catalog().Tables()), 3)
	for name, want := range map[schema.Name]string{"a": "9 in marts", "marts.a": "9 in ", "marts.b": "9 in staging"} {
		wantEqual(t, r.stored(name)[8], want)
	}
	check(t, r.write(func(ctx context.Context, w *txn.Write) error {
		return errors.Join(w.DDL().Truncate(ctx, "marts.a"), w.DDL().Drop(ctx, "marts.b"))
	}))
	wantEqual(t, []int{len(r.stored("a")), len(r.stored("marts.a"))}, []int{9, 0})
	wantEqual(t, len(r.query(0, "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()", text)), 4)
}

func TestShardsComeAndGoAroundTheRows(t *testing.T) {
	c := testenv.NewCluster(t, "epm", "tables:\n  a: {modulo: id}\n  b: {modulo: id, shards: [s3, s1]}")
	r := open(t, c.Path)
	check(t, errors.Join(r.insert(r.create(pairs(t, "a")), 1, 9, "a"), r.insert(r.create(pairs(t, "b")), 1, 2, "b")))
	wantEqual(t, r.query(2, "SELECT CONCAT(id) FROM b", text), []string{"2"})
	// A commit is cut off under the old numbers of the shards.
	r.faults.loseAtCommit("s3")
	check(t, r.insert(r.table("b"), 3, 4, "b"))
	r.stop()

	editTopology(t, c.Path, "  - {name: s2", "  - {name: added, url: \"embedded:\"}\n  - {name: s2")
	r = open(t, c.Path)
	wantEqual(t, r.stored("b"), []string{"1 b", "2 b", "3 b", "4 b"})
	r.alter("a", "id INT PRIMARY KEY, name VARCHAR(20)")
	wantEqual(t, r.Catalog().Placement("a").String(), "{modulo: id, shards: [s1, s2, s3]}")
	for id := 1; id <= 9; id++ {
		wantError(t, r.insert(r.table("a"), id, id, "again"), "Duplicate")
	}
	r.create(pairs(t, "wide"))
	wantEqual(t, r.Catalog().Lookup("wide").Layout.Shards, []int{0, 1, 2, 3})
	check(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "a") }))
	r.stop()

	second := "  - {name: s2, url: \"" + c.Shards[1].URL + "\"}\n"
	editTopology(t, c.Path, second, "")
	r = connectTo(t, c.Path)
	wantError(t, r.restart(), "table wide", "lies on shard s2", "list that shard")
	r.stop()
	editTopology(t, c.Path, "  - {name: s3", second+"  - {name: s3")
	r = open(t, c.Path)
	check(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "wide") }))
	r.stop()
	editTopology(t, c.Path, second, "")
	wantEqual(t, len(open(t, c.Path).stored("b")), 4)
}

// Two tables swap names. Their columns are the same, and their rows lie differently.
func TestEpochFencesAWritePlannedForAnotherPlacement(t *testing.T) {
	path := testenv.NewCluster(t, "mp", "tables:\n  listed: {modulo: id, shards: [s2, s1]}").Path
	one, two := open(t, path), open(t, path)
	planned := one.create(pairs(t, "a"))
	one.create(pairs(t, "listed"))
	two.Tick(t.Context())
	one.alter("a", "id INT PRIMARY KEY, name VARCHAR(20)")
	check(t, one.insert(planned, 1, 4, "still admitted")) // An index is no reason to plan again.

	one.rename(map[schema.Name]schema.Name{"a": "b", "listed": "a"})
	for _, r := range []*rig{one, two} {
		wantEqual(t, schema.HasCode(r.insert(planned, 1, 4, "stale"), txn.ErrChanged), true)
		wantEqual(t, r.stored("a"), nil)
	}
	check(t, two.insert(two.table("a"), 1, 2, "planned again"))
	wantEqual(t, two.query(0, "SELECT CONCAT(id) FROM a", text), []string{"1"})
}

func TestDDLStoresOnlyWhatItChanges(t *testing.T) {
	path := testenv.NewCluster(t, "pm", "tables:\n  near: {shard: s1}").Path
	one, two := open(t, path), open(t, path)
	one.create(pairs(t, "a"))
	one.create(pairs(t, "b"))
	// PostgreSQL gives a row a new xmin whenever it is written.
	written := func() []string {
		return one.metaRows(0, "xmin::text", "name = '"+one.Catalog().ID("a")+"' AND kind = 'entry'")
	}
	before := written()
	two.create(pairs(t, "near"))
	two.rename(map[schema.Name]schema.Name{"b": "c"})
	check(t, one.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "near") }))
	wantEqual(t, len(before), 1)
	wantEqual(t, written(), before)

	// The second shard took no part in the last change. Its copy is renewed, and then serves by itself.
	one.Tick(t.Context())
	check(t, two.restartWith(&faults{down: map[string]bool{"s1": true}}))
	wantEqual(t, names(two.Catalog().Tables()), []string{"a", "c"})
}

func TestWritesLeaveOtherShardsAlone(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "mpp", "tables:\n  a: {hash: id, shards: [s3]}").Path)
	a := r.create(pairs(t, "a"))
	locks := func(shard int) int {
		return len(r.query(shard, "SELECT mode FROM pg_locks l JOIN pg_database d ON d.oid = l.database "+
			"WHERE locktype = 'advisory' AND datname = current_database()", text))
	}
	check(t, r.write(func(ctx context.Context, w *txn.Write) error {
		check(t, w.Lock(ctx, "a"))
		wantEqual(t, []int{locks(1), locks(2)}, []int{0, 1})
		return w.Insert(ctx, a, rows(a, 1, 9, "a"))
	}))
	wantEqual(t, len(r.stored("a")), 9)
}
