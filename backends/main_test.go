package backends_test

import (
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/backends/duck"
	"kintsugi/backends/mysql"
	"kintsugi/backends/postgres"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	bigint  = schema.Type{Base: schema.BigInt}
	varchar = schema.TextType(40, schema.DefaultCollation)
	servers = []schema.Engine{schema.MySQL, schema.Postgres}
	engines = schema.Engines[:]
)

// shard is an empty database on one engine, with one connection taken.
type shard struct {
	t        testing.TB
	engine   schema.Engine
	database *testenv.Database // nil on DuckDB
	backend  backends.Backend
	backends.Conn
}

func on(t *testing.T, engines []schema.Engine, test func(*testing.T, *shard)) {
	for _, engine := range engines {
		t.Run(engine.String(), func(t *testing.T) { test(t, newShard(t, engine)) })
	}
}

func newShard(t testing.TB, engine schema.Engine) *shard {
	s := &shard{t: t, engine: engine}
	switch engine {
	case schema.MySQL, schema.Postgres:
		s.database = testenv.ShardServer(t, engine).NewDatabase(t)
	default:
		var err error
		s.backend, err = newEngine(t, t.TempDir()).Shard("s1")
		must(t, err)
		return s.another()
	}
	return s.at(s.database.URL)
}

func newEngine(t testing.TB, dir string) *duck.Engine {
	engine, err := duck.Open(dir, &backends.Budget{})
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	return engine
}

func openServer(engine schema.Engine, url string) (backends.Backend, error) {
	if engine == schema.MySQL {
		return mysql.Open(url)
	}
	return postgres.Open(url)
}

// at reaches the shard through another URL.
func (s shard) at(url string) *shard {
	backend, err := openServer(s.engine, url)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, backend.Close()) })
	s.backend = backend
	return s.another()
}

// another takes one more connection from the pool.
func (s shard) another() *shard {
	conn, err := s.backend.Connect(s.t.Context())
	must(s.t, err)
	s.t.Cleanup(conn.Release)
	s.Conn = conn
	return &s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *shard) run(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		if err := s.Exec(s.t.Context(), sql); err != nil {
			s.t.Fatalf("%s: %v", sql, err)
		}
	}
}

func (s *shard) create(table *schema.Table) {
	s.t.Helper()
	statements, err := s.Dialect().CreateTable(table)
	must(s.t, err)
	s.run(statements...)
}

func batches(types []schema.Type, rows ...[]schema.Value) backends.Batches {
	builder := backends.NewBuilder(types)
	for _, row := range rows {
		builder.AppendRow(row)
	}
	return backends.BatchesOf(builder.Flush())
}

func (s *shard) fill(table *schema.Table, rows ...[]schema.Value) error {
	return s.Fill(s.t.Context(), table, batches(table.Types(), rows...))
}

// collect reads a whole result, and holds each batch to the agreed layout.
func collect(types []schema.Type) func(backends.Batches, error) ([][]schema.Value, error) {
	return func(result backends.Batches, err error) (rows [][]schema.Value, _ error) {
		if err != nil {
			return nil, err
		}
		defer result.Close()
		err = backends.Each(result, func(batch arrow.RecordBatch) error {
			if batch.NumRows() == 0 || !batch.Schema().Equal(backends.ArrowSchema(types)) {
				return errors.New("a batch is empty, or has the layout " + batch.Schema().String())
			}
			batch.Retain()
			for i := range int(batch.NumRows()) {
				row := make([]schema.Value, len(types))
				for j, t := range types {
					row[j] = backends.Cell(batch.Column(j), i, t.Kind())
				}
				rows = append(rows, row)
			}
			return nil
		})
		return rows, err
	}
}

func (s *shard) query(sql string, types ...schema.Type) ([][]schema.Value, error) {
	return collect(types)(s.Query(s.t.Context(), sql, types))
}

func (s *shard) integer(sql string) int64 {
	s.t.Helper()
	rows, err := s.query(sql, bigint)
	must(s.t, err)
	return rows[0][0].Int()
}

// scan reads a table in the order of its first column.
func (s *shard) scan(table *schema.Table) ([][]schema.Value, error) {
	var items []string
	for i := range table.Columns {
		items = append(items, s.Dialect().StoredColumn(table, i, "t").Value)
	}
	return s.query("SELECT "+strings.Join(items, ", ")+" FROM "+s.Dialect().StoredTable(table)+" t ORDER BY 1", table.Types()...)
}

func (s *shard) wantRows(table *schema.Table, want ...[]schema.Value) {
	s.t.Helper()
	got, err := s.scan(table)
	must(s.t, err)
	if !slices.EqualFunc(got, want, slices.Equal) {
		s.t.Errorf("table %s holds\n%.2000s\nwant\n%.2000s", table.Name, show(got, table.Types()), show(want, table.Types()))
	}
}

func show(rows [][]schema.Value, types []schema.Type) string {
	var lines []string
	for _, row := range rows {
		var cells []string
		for i, v := range row {
			cells = append(cells, schema.Format(v, types[i]))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n")
}

func wantError(t testing.TB, err error, number uint16, words ...string) {
	t.Helper()
	var failure *schema.Error
	if !errors.As(err, &failure) || failure.Code.Number != number {
		t.Errorf("got %#v (%v), want error %d", failure, err, number)
		return
	}
	for _, word := range words {
		if !strings.Contains(failure.Message, word) {
			t.Errorf("the message %q lacks %q", failure.Message, word)
		}
	}
	if strings.Contains(err.Error(), testenv.Password) {
		t.Errorf("the message %q holds the password", err)
	}
}

// keyed is a table of an integer primary key, id, and of columns c1, c2 and so on.
func keyed(name string, types ...schema.Type) *schema.Table {
	table := &schema.Table{
		Name:    name,
		Columns: []schema.Column{{Name: "id", Type: schema.Type{Base: schema.BigInt, NotNull: true}}},
		Indexes: []schema.Index{{Name: "PRIMARY", Columns: []int{0}, Primary: true, Unique: true}},
	}
	for i, t := range types {
		table.Columns = append(table.Columns, schema.Column{Name: "c" + strconv.Itoa(i+1), Type: t})
	}
	return table
}

func row(id int, values ...schema.Value) []schema.Value {
	return append([]schema.Value{schema.IntValue(int64(id))}, values...)
}

func decimal(text string) schema.Value {
	whole, fraction, _ := strings.Cut(text, ".")
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	v, _ := schema.BigDecimalValue(n, len(fraction))
	return v
}

func collation(t testing.TB, name string) schema.Collation {
	c, err := schema.CollationNamed(name)
	must(t, err)
	return c
}

// series is a query for a column n of 10^digits numbers from 0 up, which any engine streams.
func series(engine schema.Engine, digits int) string {
	const ten = "(SELECT 0 d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 " +
		"UNION ALL SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	count := schema.Pow10(digits).String()
	switch engine {
	case schema.Postgres:
		return "(SELECT generate_series(0, " + count + " - 1) n) s"
	case schema.DuckDB:
		return "range(" + count + ") s(n)"
	}
	var terms, tables []string
	for i := range digits {
		alias := "t" + strconv.Itoa(i)
		terms, tables = append(terms, alias+".d * "+schema.Pow10(i).String()), append(tables, ten+" "+alias)
	}
	// A hash join would gather nearly all of the rows before it gave the first.
	return "(SELECT /*+ NO_BNL() */ " + strings.Join(terms, " + ") + " n FROM " + strings.Join(tables, ", ") + ") s"
}
