package txn_test

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func names(tables []*schema.Table) (list []string) {
	for _, table := range tables {
		list = append(list, table.Name)
	}
	return list
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestCatalogSurvivesRestart(t *testing.T) {
	path := testenv.NewCluster(t, "emp", "tables:\n  copies: {replicated: true}\n  far: {shard: s3}\n  bands: {range: id, bounds: [10, 20]}").Path
	r := open(t, path)
	for _, name := range []string{"Mixed", "bands", "copies", "far"} {
		check(t, r.insert(r.create(pairs(t, name)), 1, 30, "it's \\ é"))
	}
	view := &schema.View{Name: "v", Select: "SELECT 1", Selected: []string{"1"}, Columns: []schema.Column{{Name: "one", Type: schema.Type{Base: schema.Int}}}}
	check(t, r.write(func(_ context.Context, w *txn.Write) error { w.DDL().SetView("v", view); return nil }))
	statistics := &schema.Statistics{Rows: 30, Columns: []schema.ColumnStatistics{{Distinct: 30, Sample: []schema.Value{schema.IntValue(7)}}, {Distinct: 1}}}
	check(t, r.SetStatistics(t.Context(), "bands", statistics))
	before := r.state()
	r.stop()

	r = open(t, path)
	wantEqual(t, r.state(), before)
	wantEqual(t, r.Catalog().Views(), []*schema.View{view})
	bands, _, err := r.Catalog().Table("bands")
	check(t, err)
	wantEqual(t, bands.Stats, statistics)
	wantEqual(t, len(r.query(1, "SELECT name FROM bands WHERE id BETWEEN 10 AND 19", text)), 10)
	wantEqual(t, len(r.stored("copies")), 90)
	wantEqual(t, len(r.stored("far")), 30)
}

func TestMismatchedTopologyIsRefused(t *testing.T) {
	c := testenv.NewCluster(t, "mp", "tables:\n  a: {hash: id}")
	r := open(t, c.Path)
	r.create(pairs(t, "a"))
	r.stop()
	original, err := os.ReadFile(c.Path)
	check(t, err)
	first, second, empty := c.Shards[0].URL, c.Shards[1].URL, testenv.Postgres(t).NewDatabase(t).URL
	other := testenv.NewCluster(t, "mp", "")
	open(t, other.Path).create(pairs(t, "a"))
	for want, edit := range map[string]*strings.Replacer{
		"the rows were stored on s1, s2":         strings.NewReplacer("shards:\n", "shards:\n  - {name: s0, url: \"embedded:\"}\n"),
		"holds the rows of shard s2":             strings.NewReplacer(first, second, second, first),
		"shard s2: its database should hold row": strings.NewReplacer(second, empty),
		"catalogs of different clusters":         strings.NewReplacer(second, other.Shards[1].URL),
	} {
		check(t, os.WriteFile(c.Path, []byte(edit.Replace(string(original))), 0o600))
		r := connectTo(t, c.Path)
		wantError(t, r.restart(), want)
		r.stop()
	}
	check(t, os.WriteFile(c.Path, original, 0o600))
	c.Shards[0].Exec(t, "UPDATE `kintsugi$meta` SET body = REPLACE(body, '\"format\":2', '\"format\":3')")
	wantError(t, connectTo(t, c.Path).restart(), "format 3", "upgrade")
}

func TestShardDownFailsOnlyWhatNeedsIt(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "mpe", "tables:\n  a: {modulo: id}").Path)
	a := r.create(pairs(t, "a"))
	check(t, r.restartWith(&faults{down: map[string]bool{"s1": true}}))
	wantEqual(t, names(r.Catalog().Tables()), []string{"a"})
	check(t, r.insert(a, 1, 2, "past the first shard"))
	wantError(t, r.insert(a, 3, 5, "needs it"), "shard s1")
	wantError(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Drop(ctx, "a") }), "shard s1")
	r.faults.heal()
	check(t, r.insert(a, 3, 5, "back"))
	wantEqual(t, len(r.stored("a")), 5)

	check(t, r.restartWith(&faults{down: map[string]bool{everyShard: true}}))
	_, _, err := r.Catalog().Table("a")
	wantError(t, err, "shard s1")
	r.faults.heal()
	r.Tick(t.Context())
	wantEqual(t, len(r.stored("a")), 5)
}

func TestTableInDoubtRefusesReads(t *testing.T) {
	r := open(t, testenv.NewCluster(t, "pm", "").Path)
	a := r.create(pairs(t, "a"))
	r.create(pairs(t, "b"))
	for step := 1; ; step++ {
		reading, err := r.Read(t.Context(), []*schema.Table{a})
		check(t, err)
		r.faults.arm(step, true)
		err = r.insert(a, 1, 20, "half")
		reading.Done()
		if err == nil && r.faults.pass("s2", false) != nil && len(r.stored("b"))+len(r.query(1, "SELECT name FROM a", text)) == 0 {
			wantError(t, reading.Check(), "middle of a write")
			break
		}
		if !r.faults.heal() {
			t.Fatal("no fault fell between the commits")
		}
		r.Tick(t.Context())
		check(t, r.write(func(_ context.Context, w *txn.Write) error { return w.Clear(a) }))
	}
	check(t, r.restartWith(&faults{down: map[string]bool{"s2": true}}))
	_, _, err := r.Catalog().Table("a")
	wantError(t, err, "table a is in doubt", "shard s2")
	wantError(t, r.insert(a, 21, 40, "later"), "in doubt")
	r.faults.heal()
	check(t, r.insert(a, 21, 40, "later"))
	wantEqual(t, len(r.stored("a")), 40)
}

func TestAdoption(t *testing.T) {
	c := testenv.NewCluster(t, "mp", "")
	for _, shard := range c.Shards {
		shard.Exec(t, "CREATE TABLE accounts (id INT PRIMARY KEY, code INT NOT NULL UNIQUE)", "CREATE TABLE unlisted (id INT)")
	}
	c.Shards[0].Exec(t, "CREATE TABLE lonely (id INT)")
	c.Shards[1].Exec(t, "CREATE TABLE rates (rate numeric)", "INSERT INTO rates VALUES (1.5)")
	listing := "tables:\n  accounts: {modulo: id}\n  lonely: {scattered: true}\n  rates: {shard: s2, scales: {rate: 4}}\n  nowhere: {hash: id}"
	for _, urls := range [][]string{{c.Shards[0].ReadOnlyURL(t), c.Shards[1].ReadOnlyURL(t)}, {c.Shards[0].URL, c.Shards[1].URL}} {
		r := open(t, testenv.ClusterOf(t, urls, listing).Path)
		wantEqual(t, names(r.Catalog().Tables()), []string{"accounts", "rates"})
		wantError(t, r.Catalog().Faults()["unlisted"], "does not say how its rows lie")
		wantError(t, r.Catalog().Faults()["lonely"], "missing on shard s2")
		accounts, rates := r.Catalog().Tables()[0], r.Catalog().Tables()[1]
		wantEqual(t, []bool{accounts.Indexes[0].Local, accounts.Indexes[1].Local}, []bool{false, true})
		wantEqual(t, rates.Columns[0].Type.Scale, 4)
		check(t, r.SetStatistics(t.Context(), "rates", &schema.Statistics{Rows: 1, Columns: make([]schema.ColumnStatistics, 1)}))
		wantEqual(t, r.Catalog().Tables()[1].Stats.Rows, 1)
		check(t, r.Analyze(t.Context(), "accounts"))
		wantError(t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().Truncate(ctx, "accounts") }), "read only", "writable: true")
		if urls[0] != c.Shards[0].URL {
			err := r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().CreateListed(ctx, pairs(t, "a")) })
			wantError(t, err, "needs an account that may create tables", "shard s1")
		}
		r.Tick(t.Context())
		for shard := range urls {
			wantEqual(t, r.query(shard, "SELECT CONCAT(table_name) FROM information_schema.tables WHERE table_name LIKE 'kintsugi$%' AND '"+
				c.Shards[shard].Name+"' IN (table_schema, table_catalog)", text), nil)
		}
	}

	r := open(t, testenv.ClusterOf(t, []string{c.Shards[0].URL, c.Shards[1].URL}, listing).Path)
	c.Shards[0].Exec(t, "ALTER TABLE accounts ADD note TEXT")
	r.Tick(t.Context())
	wantEqual(t, r.Catalog().Tables()[0].Unreadable[0].Name, "note")
	c.Shards[1].Exec(t, "ALTER TABLE accounts ADD note TEXT")
	for len(r.Catalog().Tables()[0].Unreadable) > 0 {
		check(t, r.Refresh(t.Context()))
		pause()
	}
	wantEqual(t, r.Catalog().Tables()[0].Ordinal("note"), 2)
	err := r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().CreateListed(ctx, pairs(t, "lonely")) })
	wantEqual(t, schema.HasCode(err, schema.ErrTableExists), true)
	wantEqual(t, slices.Contains(names(r.Catalog().Tables()), "lonely"), false)
}
