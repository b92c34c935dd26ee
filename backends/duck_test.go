package backends_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/backends/connect"
	"kintsugi/backends/duck"
	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func newWorkspace(t testing.TB, engine *duck.Engine) backends.Workspace {
	w, err := engine.Workspace(t.Context())
	must(t, err)
	t.Cleanup(w.Release)
	return w
}

func TestWorkspaceHoldsItsOwnTables(t *testing.T) {
	engine := newEngine(t, t.TempDir())
	w := newWorkspace(t, engine)
	table, rows := limitsTable(t)
	types := table.Types()
	for _, part := range [][][]schema.Value{nil, rows[:2], rows[2:]} {
		if n, err := w.Spool(t.Context(), "x1", types, batches(types, part...)); err != nil || n != int64(len(part)) {
			t.Fatalf("spooled %d of %d rows: %v", n, len(part), err)
		}
	}
	if n, err := w.Materialize(t.Context(), "x1", "SELECT * FROM x1 WHERE c1 <> 1"); err != nil || n != 5 {
		t.Fatalf("materialized %d rows: %v", n, err)
	}
	got, err := collect(types)(w.Query(t.Context(), "SELECT * FROM x1 ORDER BY c1", types))
	if err != nil || !slices.EqualFunc(got, slices.Delete(rows, 1, 2), slices.Equal) {
		t.Errorf("got %.2000s, %v", show(got, types), err)
	}
	wantError(t, newWorkspace(t, engine).Exec(t.Context(), "FROM x1"), 1146)
	w.Release()
	wantError(t, newWorkspace(t, engine).Exec(t.Context(), "FROM x1"), 1146)
}

// inGo prints a call of a function's Go evaluation, on arguments given as SQL.
func inGo(e algebra.Expr, args ...string) string {
	name, signature, _ := functions.Callback(e.(*algebra.Call), false)
	return name + "('" + signature + "', " + strings.Join(args, ", ") + ")"
}

func bind(t testing.TB, name string, types ...schema.Type) algebra.Expr {
	var args []algebra.Expr
	for _, typ := range types {
		args = append(args, &algebra.Column{T: typ})
	}
	e, err := functions.Call(&functions.Env{Collation: schema.DefaultCollation}, name, args...)
	must(t, err)
	return e
}

func TestCallbacksTakeAndGiveEveryKind(t *testing.T) {
	s := newShard(t, schema.DuckDB)
	table, rows := limitsTable(t)
	s.create(table)
	must(t, s.fill(table, rows...))
	for i, column := range table.Columns {
		call := bind(t, "coalesce", column.Type, column.Type)
		if call.Type().Kind() != column.Type.Kind() {
			continue
		}
		for _, name := range []string{"(", "_volatile("} {
			sql := strings.Replace(inGo(call, "NULL", column.Name), "(", name, 1)
			got, err := s.query("SELECT CAST("+sql+" AS "+s.Dialect().WorkingType(call.Type())+") FROM limits ORDER BY id", call.Type())
			if err != nil || !slices.EqualFunc(got, rows, func(a, b []schema.Value) bool { return a[0] == b[i] }) {
				t.Errorf("%s: got %.200s, %v", column.Type, show(got, []schema.Type{call.Type()}), err)
			}
		}
	}
}

func TestCallbacksTakeAnyWidth(t *testing.T) {
	s := newShard(t, schema.DuckDB)
	for _, width := range []string{"TINYINT", "USMALLINT", "INTEGER", "UBIGINT", "HUGEINT", "DECIMAL(4,0)", "DECIMAL(30,2)"} {
		if got := s.integer("SELECT " + inGo(bind(t, "+", bigint, bigint), "CAST(40 AS "+width+")", "2")); got != 42 {
			t.Errorf("%s: got %d", width, got)
		}
	}
}

func TestCallbackErrorArrivesIntact(t *testing.T) {
	s := newShard(t, schema.DuckDB)
	sum := bind(t, "+", bigint, bigint)
	_, want := functions.Apply(sum.(*algebra.Call), each(schema.IntValue, 1<<63-1, 1))
	_, got := s.query("SELECT "+inGo(sum, "9223372036854775807", "n")+" FROM range(2) s(n)", bigint)
	wantError(t, got, 1690)
	if got.Error() != want.Error() {
		t.Errorf("got %q, want %q", got, want)
	}
	_, got = s.query("SELECT go_int('no such function;bigint')", bigint)
	wantError(t, got, 1105, "no such function")
}

func TestWeightsAgreeWithTheStoredOnes(t *testing.T) {
	s := newShard(t, schema.DuckDB)
	table := keyed("t", schema.TextType(700, schema.DefaultCollation))
	s.create(table)
	var rows [][]schema.Value
	for i := range 5000 {
		rows = append(rows, row(i, schema.TextValue(strings.Repeat("aß中", i*i%230))))
		if i%11 == 0 {
			rows[i][1] = schema.Value{}
		}
	}
	must(t, s.fill(table, rows...))
	blob := schema.Type{Base: schema.LongBlob}
	weigh := inGo(functions.Weight(&algebra.Column{T: varchar}), "c1")
	got, err := s.query("SELECT "+weigh+", "+s.Dialect().StoredColumn(table, 1, "t").Key+" FROM t WHERE id % 3 > 0 ORDER BY id", blob, blob)
	must(t, err)
	for i, pair := range got {
		var want schema.Value
		if text := rows[i+i/2+1][1]; !text.IsNull() {
			want = schema.BytesValue(string(schema.DefaultCollation.AppendWeight(nil, text.Text())))
		}
		if pair[0] != want || pair[1] != want {
			t.Fatalf("row %d has the weights %x and %x, want %x", i, pair[0].Text(), pair[1].Text(), want.Text())
		}
	}
}

func TestEmbeddedShardsAreApartAndLast(t *testing.T) {
	dir, table := filepath.Join(t.TempDir(), "it's new"), keyed("t")
	visit := func(work func(id int, s *shard)) {
		engine := newEngine(t, dir)
		for id, name := range []string{"main", "temp", "a/../b"} {
			backend, err := engine.Shard(name)
			must(t, err)
			s := shard{t: t, engine: schema.DuckDB, backend: backend}.another()
			work(id, s)
			s.Release()
		}
		must(t, engine.Close())
	}
	visit(func(id int, s *shard) {
		s.create(table)
		must(t, s.fill(table, row(id)))
	})
	visit(func(id int, s *shard) {
		tables, err := s.Tables(t.Context(), "")
		if err != nil || len(tables) != 1 {
			t.Fatalf("got %v, %v", tables, err)
		}
		s.wantRows(tables[0], row(id))
		s.run(`UPDATE "kintsugi$format" SET version = 2`)
	})
	_, err := newEngine(t, dir).Shard("main")
	wantError(t, err, 1429, "main.duckdb", "version 2")
}

func TestEngineReachesNoOtherFile(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.csv")
	must(t, os.WriteFile(outside, []byte("a\n1\n"), 0o600))
	w := newWorkspace(t, newEngine(t, t.TempDir()))
	for _, sql := range []string{"FROM read_csv('" + outside + "')", "COPY (SELECT 1) TO '" + outside + "'", "SET enable_external_access = true"} {
		if err := w.Exec(t.Context(), sql); err == nil {
			t.Errorf("%s was allowed", sql)
		}
	}
}

func TestClusterNamesItsShards(t *testing.T) {
	topology, err := config.Load(testenv.NewCluster(t, "mpe", "").Path)
	must(t, err)
	cluster, closeAll, err := connect.Open(t.Context(), topology)
	must(t, err)
	t.Cleanup(func() { must(t, closeAll()) })
	for i, member := range cluster.Shards() {
		s := shard{t: t, backend: member}.another()
		_, err := s.query("SELECT 1 FROM missing", bigint)
		wantError(t, err, 1146, fmt.Sprint("shard s", i+1))
		if member.Dialect().Engine != engines[i] || s.integer("SELECT 7") != 7 {
			t.Errorf("shard %s is not a working %s", member.Name, engines[i])
		}
	}
}
