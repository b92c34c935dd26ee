package txn_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func (r *rig) nextID(name schema.Name) (id uint64) {
	r.t.Helper()
	check(r.t, r.write(func(ctx context.Context, w *txn.Write) (err error) {
		id, err = w.NextID(ctx, r.table(name), schema.Value{}, 1)
		if err != nil {
			return err
		}
		return w.Insert(ctx, r.table(name), rows(r.table(name), int(id), int(id), "counted"))
	}))
	return id
}

func (r *rig) advance(pipeline, position string) {
	r.t.Helper()
	lease, err := r.Lease(r.t.Context(), pipeline)
	check(r.t, err)
	defer lease.Release()
	check(r.t, r.write(func(_ context.Context, w *txn.Write) error {
		w.Advance(lease, []byte(position))
		return nil
	}))
}

func (r *rig) position(pipeline string) string {
	r.t.Helper()
	position, err := r.Position(r.t.Context(), pipeline)
	check(r.t, err)
	return string(position)
}

func TestWarehouseLeavesOtherShardsAlone(t *testing.T) {
	c := testenv.NewCluster(t, "mpe", "warehouse: [s3]\ndatabases: {crm: {shards: [s2]}}\ntables: {listed: {modulo: id}}")
	c.Shards[0].Exec(t, "CREATE TABLE orders (id INT)")
	c.Shards[1].Exec(t, "CREATE TABLE orders (account INT)", "CREATE TABLE a (account INT)")
	r := open(t, c.Path)
	for _, name := range []string{"a", "listed"} {
		check(t, r.insert(r.create(pairs(t, name)), 1, 9, name))
		wantEqual(t, r.Catalog().Placement(schema.Name(name)).Shards, []string{"s3"})
	}
	wantError(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().CreateListed(ctx, pairs(t, "orders")) }), "exists")
	r.advance("feed", "here")
	check(t, r.SetStatistics(t.Context(), "orders", &schema.Statistics{Rows: 7, Columns: make([]schema.ColumnStatistics, 1)}))
	r.Tick(t.Context())
	check(t, r.restart())
	wantEqual(t, r.table("orders").Rows, 7)
	wantEqual(t, []string{r.table("crm.orders").Columns[0].Name, r.table("crm.a").Columns[0].Name}, []string{"account", "account"})
	for i, shard := range c.Shards[:2] {
		wantEqual(t, r.query(i+1, "SELECT CONCAT(table_name) FROM information_schema.tables WHERE table_name LIKE 'kintsugi$%' AND '"+
			shard.Name+"' IN (table_schema, table_catalog)", text), nil)
	}

	check(t, r.restartWith(&faults{down: map[string]bool{"s1": true, "s2": true}}))
	check(t, r.insert(r.create(pairs(t, "b")), 1, 9, "b"))
	for name, shard := range map[schema.Name]string{"orders": "shard s1", "crm.orders": "shard s2"} {
		_, _, err := r.Catalog().Table(name)
		wantError(t, err, shard)
	}
}

func TestCatalogMovesToANewWarehouse(t *testing.T) {
	c := testenv.NewCluster(t, "mp", "")
	r := open(t, c.Path)
	r.create(define(t, "CREATE TABLE a (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20))"))
	wantEqual(t, r.nextID("a"), 1)
	r.advance("feed", "first")
	original := string(readFile(t, c.Path))
	withWarehouse := func(shard string) *rig {
		check(t, os.WriteFile(c.Path, []byte(original+"warehouse: ["+shard+"]\n"), 0o600))
		editTopology(t, c.Path, "database:", "  - {name: w1, url: \"embedded:\"}\ndatabase:")
		return connectTo(t, c.Path)
	}

	moved := withWarehouse("w1")
	wantError(t, moved.restartWith(&faults{down: map[string]bool{"s1": true}}), "cannot move from shard s1")
	lease, err := r.Lease(t.Context(), "feed")
	check(t, err)
	wantError(t, moved.restart(), "all other routers stopped")
	lease.Release()
	check(t, moved.restart())
	wantEqual(t, moved.position("feed"), "first")
	moved.advance("feed", "w1")
	moved.create(pairs(t, "mart"))
	wantEqual(t, moved.Catalog().Placement("mart").Shards, []string{"w1"})
	moved.stop()
	wantError(t, r.restart(), "the catalog lies on shard w1", "put that shard back")

	last := "w1"
	for i, shard := range []string{"s2", "s1"} {
		moved = withWarehouse(shard)
		check(t, moved.restart())
		wantEqual(t, names(moved.Catalog().Tables()), []string{"a", "mart"})
		wantEqual(t, moved.nextID("a"), uint64(i+2))
		wantEqual(t, moved.position("feed"), last)
		moved.advance("feed", shard)
		moved.stop()
		last = shard
	}
}

func TestMoveOfTheCatalogSurvivesAnyCut(t *testing.T) {
	c := testenv.NewCluster(t, "pp", "")
	r := open(t, c.Path)
	r.create(pairs(t, "a"))
	r.advance("feed", "0")
	r.stop()
	original := string(readFile(t, c.Path))
	// The catalog moves to and fro, and each move is cut off at a later step.
	for step, cut := 1, true; cut; step += 3 {
		check(t, os.WriteFile(c.Path, fmt.Appendf(nil, "%swarehouse: [s%d]\n", original, 1+step%2), 0o600))
		r = connectTo(t, c.Path)
		f := &faults{}
		f.arm(step, true)
		_ = r.restartWith(f)
		cut = f.heal()
		check(t, r.restart())
		wantEqual(t, names(r.Catalog().Tables()), []string{"a"})
		wantEqual(t, r.position("feed"), fmt.Sprint(max(step-3, 0)))
		r.advance("feed", fmt.Sprint(step))
		r.stop()
	}
}

func TestTablesThatOnlySomeShardsHave(t *testing.T) {
	c := testenv.NewCluster(t, "mpm", "tables: {copies: {replicated: true}, halves: {modulo: id}}")
	for _, shard := range c.Shards[:2] {
		shard.Exec(t, "CREATE TABLE copies (id INT)", "CREATE TABLE halves (id INT)")
	}
	c.Shards[1].Exec(t, "CREATE TABLE lonely (id INT)")
	r := open(t, c.Path)
	wantEqual(t, r.Catalog().Placement("copies").String(), "{replicated: true, shards: [s1, s2]}")
	wantEqual(t, r.Catalog().Placement("lonely").String(), "{shard: s2}")
	wantEqual(t, names(r.Catalog().Tables()), []string{"copies", "lonely"})
	wantError(t, r.Catalog().Faults()["halves"], "missing on shard s3", "grant")

	// A shard that has not answered may have rows of it too.
	check(t, r.restartWith(&faults{down: map[string]bool{"s3": true}}))
	wantError(t, r.Catalog().Faults()["lonely"], "shard s3")
}
