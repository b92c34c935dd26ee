package txn_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/backends/connect"
	"kintsugi/config"
	"kintsugi/router/ddl"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/txn"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	crashIfAsked()
	testenv.Main(m)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// rig is a store over real shards, whose connections can be made to fail.
type rig struct {
	*txn.Store
	t        testing.TB
	topology *config.Topology
	// cluster reaches the shards past the faults, and served through them.
	cluster, served *backends.Cluster
	faults          *faults
	stop            func()
}

func connectTo(t testing.TB, path string) *rig {
	t.Helper()
	topology, err := config.Load(path)
	check(t, err)
	cluster, closeAll, err := connect.Open(t.Context(), topology)
	check(t, err)
	r := &rig{t: t, topology: topology, cluster: cluster}
	r.stop = func() {
		r.closeStore()
		check(t, closeAll())
		r.stop = func() {}
	}
	t.Cleanup(func() { r.stop() })
	return r
}

func open(t testing.TB, path string) *rig {
	t.Helper()
	r := connectTo(t, path)
	check(t, r.restart())
	return r
}

func (r *rig) closeStore() {
	if r.Store != nil {
		check(r.t, r.Close())
		r.Store = nil
	}
}

// restart opens a new store, which knows only what the shards hold.
func (r *rig) restart() error { return r.restartWith(&faults{}) }

func (r *rig) restartWith(f *faults) (err error) {
	r.closeStore()
	r.faults = f
	r.served = f.around(r.cluster)
	r.Store, err = txn.Open(r.t.Context(), r.topology, r.served)
	return err
}

// write commits the work.
func (r *rig) write(work func(ctx context.Context, w *txn.Write) error) error {
	w := r.Begin()
	defer w.Close()
	if err := work(r.t.Context(), w); err != nil {
		return err
	}
	return w.Commit(r.t.Context())
}

func define(t testing.TB, sql string) *schema.Table {
	t.Helper()
	parsed, err := parse.Statement(sql, parse.Mode{})
	check(t, err)
	table, err := ddl.Define(parsed.AST.(*sqlparser.CreateTable))
	check(t, err)
	return table
}

// pairs is a table of an id and a name.
func pairs(t testing.TB, name string) *schema.Table {
	return define(t, "CREATE TABLE "+name+" (id INT PRIMARY KEY, name VARCHAR(20), KEY by_name (name))")
}

func (r *rig) create(table *schema.Table) *schema.Table {
	r.t.Helper()
	check(r.t, r.write(func(ctx context.Context, w *txn.Write) error { return w.DDL().CreateListed(ctx, table) }))
	made, _, err := r.Catalog().Table(table.QualifiedName())
	check(r.t, err)
	return made
}

// rows has the ids from first to last, all with one name.
func rows(table *schema.Table, first, last int, name string) arrow.RecordBatch {
	builder := backends.NewBuilder(table.Types())
	for id := first; id <= last; id++ {
		builder.AppendRow([]schema.Value{schema.IntValue(int64(id)), schema.TextValue(name)})
	}
	return builder.Flush()
}

func (r *rig) insert(table *schema.Table, first, last int, name string) error {
	return r.write(func(ctx context.Context, w *txn.Write) error {
		return w.Insert(ctx, table, rows(table, first, last, name))
	})
}

func (r *rig) query(shard int, sql string, types ...schema.Type) (lines []string) {
	r.t.Helper()
	conn, err := r.cluster.Shards()[shard].Connect(r.t.Context())
	check(r.t, err)
	defer conn.Release()
	batches, err := conn.Query(r.t.Context(), sql, types)
	check(r.t, err)
	defer batches.Close()
	check(r.t, backends.Each(batches, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			var cells []string
			for i, v := range backends.Row(nil, batch, row, types) {
				cells = append(cells, schema.Format(v, types[i]))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
		return nil
	}))
	return lines
}

// stored reads a table from each of its shards, so that a replicated row comes several times.
func (r *rig) stored(name schema.Name) (lines []string) {
	r.t.Helper()
	table, layout, err := r.Catalog().Table(name)
	check(r.t, err)
	for _, shard := range layout.Shards {
		lines = append(lines, r.query(shard, r.cluster.Shards()[shard].Dialect().SelectStored(table), table.Types()...)...)
	}
	slices.Sort(lines)
	return lines
}

var text = schema.Type{Base: schema.LongText}

// state spells the catalog, the rows, and every table, index, record and redo that the shards hold.
func (r *rig) state() string {
	r.t.Helper()
	var out strings.Builder
	for name, err := range r.Catalog().Faults() {
		fmt.Fprintln(&out, name, err)
	}
	for _, table := range r.Catalog().Tables() {
		fmt.Fprintln(&out, table.Name, table.Adopted, table.Columns, table.Indexes, r.stored(table.QualifiedName()))
		if table.TimeColumn() >= 0 {
			fmt.Fprintln(&out, r.ranges(table.QualifiedName()))
		}
	}
	for shard, backend := range r.cluster.Shards() {
		engine := backend.Dialect()
		objects := r.query(shard, map[schema.Engine]string{
			schema.MySQL: "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() UNION " +
				"SELECT CONCAT(table_name, ' ', index_name) FROM information_schema.statistics WHERE table_schema = DATABASE()",
			schema.Postgres: "SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace AND NOT relispartition",
			schema.DuckDB: "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() UNION " +
				"SELECT index_name FROM duckdb_indexes() WHERE database_name = current_database()",
		}[engine.Engine], text)
		slices.Sort(objects)
		fmt.Fprintln(&out, backend.Name, objects, r.query(shard, fmt.Sprintf("SELECT kind FROM %s WHERE kind = 'write' UNION ALL SELECT 'redo' FROM %s",
			engine.Identifier("kintsugi$meta"), engine.Identifier("kintsugi$redo")), text))
	}
	return out.String()
}
