package differential

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends"
	"kintsugi/backends/duck"
	"kintsugi/backends/mysql"
	"kintsugi/backends/postgres"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// now is the instant of every statement. In Paris it is already the next day.
var now = time.Date(2024, 2, 29, 23, 45, 6, 789012000, time.UTC)

// servers is the reference and the shards. The first shard of MySQL 9.6 shares the reference's tables.
type servers struct {
	reference *sql.Conn
	// shards has the first shard of each dialect.
	shards map[*rewrite.Dialect]backends.Conn
	// tried lists the shards on which the forms are run, and connected adds those that only serve the tests.
	tried, connected []shard
	stored           map[*pool]*storedPool
}

type shard struct {
	name string
	backends.Conn
}

type storedPool struct {
	table  *schema.Table
	values []schema.Value
	// absent lists the shards that cannot hold the values.
	absent []*rewrite.Dialect
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServers tries the forms on the usual three engines, or else on every server that KINTSUGI_TEST_SHARDS names.
func startServers(t testing.TB) *servers { return startVersions(t, testenv.ShardVersions()...) }

func startVersions(t testing.TB, versions ...string) *servers {
	s := &servers{shards: map[*rewrite.Dialect]backends.Conn{}, stored: map[*pool]*storedPool{}}
	database := testenv.MySQL(t).NewDatabase(t)
	var err error
	s.reference, err = database.DB.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, s.reference.Close()) })
	installClassicHashing(t, s.reference)
	embedded, err := duck.Open(t.TempDir(), &backends.Budget{})
	must(t, err)
	t.Cleanup(func() { must(t, embedded.Close()) })
	embeddedShard, err := embedded.Shard("s1")
	must(t, err)
	s.add(t, "duckdb", embeddedShard)
	twin, err := mysql.Open(database.URL)
	must(t, err)
	s.add(t, "mysql", twin)
	for _, name := range versions {
		s.tried = append(s.tried, s.addServer(t, name, testenv.Version(t, name)))
	}
	if len(versions) == 0 {
		s.addServer(t, "postgres", testenv.Postgres(t))
		s.tried = s.connected
	}
	return s
}

func (s *servers) addServer(t testing.TB, name string, server *testenv.Server) shard {
	open := mysql.Open
	if server.Engine == schema.Postgres {
		open = func(url string) (*backends.Pool, error) { return postgres.Open(url) }
	}
	pool, err := open(server.NewDatabase(t).URL)
	must(t, err)
	return s.add(t, name, pool)
}

func (s *servers) add(t testing.TB, name string, backend backends.Backend) shard {
	t.Cleanup(func() { must(t, backend.Close()) })
	conn, err := backend.Connect(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	if s.shards[conn.Dialect()] == nil {
		s.shards[conn.Dialect()] = conn
	}
	added := shard{name, conn}
	s.connected = append(s.connected, added)
	return added
}

// installClassicHashing gives the server MD5 and SHA1, which MySQL 9.6 keeps in a component.
func installClassicHashing(t testing.TB, server *sql.Conn) {
	if _, err := server.ExecContext(t.Context(), "DO MD5('')"); err != nil {
		_, err = server.ExecContext(t.Context(), "INSTALL COMPONENT 'file://component_classic_hashing'")
		must(t, err)
	}
}

func (s *servers) onReference(t *testing.T, statement string) {
	if _, err := s.reference.ExecContext(t.Context(), statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

func (s *servers) setZone(t *testing.T, zone string) {
	s.onReference(t, fmt.Sprintf("SET time_zone = '%s', timestamp = %d.%06d", zone, now.Unix(), now.Nanosecond()/1000))
}

// store makes a pool's table on first use. MySQL reads the literals, and the other engines get what it stored.
func (s *servers) store(t *testing.T, p *pool) *storedPool {
	if s.stored[p] != nil {
		return s.stored[p]
	}
	name, tuples := "pool_"+strings.ToLower(p.name), make([]string, len(p.literals))
	for id, literal := range p.literals {
		tuples[id] = fmt.Sprintf("(%d, %s)", id, literal)
	}
	s.onReference(t, "CREATE TABLE "+name+" (id BIGINT PRIMARY KEY, v "+p.columnType+" NULL) COLLATE utf8mb4_0900_ai_ci")
	if p.old {
		s.onReference(t, "SET sql_mode = ''")
		defer s.onReference(t, "SET sql_mode = DEFAULT")
	}
	s.onReference(t, "INSERT /*+ SET_VAR(time_zone = '+00:00') */ INTO "+name+" VALUES "+strings.Join(tuples, ", "))
	tables, err := s.shards[rewrite.MySQL].Tables(t.Context(), "")
	must(t, err)
	stored := &storedPool{}
	for _, table := range tables {
		if table.Name == name {
			stored.table, table.Adopted = table, false
		}
	}
	stored.table.Columns[1].Type.OddDates = p.old
	types := stored.table.Types()
	rows, err := s.onShard(t, rewrite.MySQL, rewrite.MySQL.SelectStored(stored.table)+" ORDER BY id", types)
	must(t, err)
	for _, row := range rows {
		stored.values = append(stored.values, row[1])
	}
	for _, shard := range s.connected {
		dialect := shard.Dialect()
		changed := func(row []schema.Value) bool { return !dialect.KeepsDocument(row[1]) }
		if p.old && dialect == rewrite.Postgres || slices.ContainsFunc(rows, changed) {
			stored.absent = append(stored.absent, dialect)
			continue
		}
		if shard.Conn == s.shards[rewrite.MySQL] {
			continue
		}
		statements, err := dialect.CreateTable(stored.table)
		must(t, err)
		for _, statement := range statements {
			must(t, shard.Exec(t.Context(), statement))
		}
		batch := backends.NewBuilder(types)
		for _, row := range rows {
			batch.AppendRow(row)
		}
		if p.old && dialect.HoldsOddDates {
			must(t, shard.Exec(t.Context(), "SET sql_mode = ''"))
			must(t, shard.Exec(t.Context(), "INSERT INTO "+name+" VALUES "+strings.Join(tuples, ", ")))
			must(t, shard.Exec(t.Context(), dialect.Session.Settings))
		} else {
			must(t, shard.Fill(t.Context(), stored.table, backends.BatchesOf(batch.Flush())))
		}
		for _, statement := range dialect.Analyze(stored.table) {
			must(t, shard.Exec(t.Context(), statement))
		}
	}
	s.stored[p] = stored
	return stored
}

func (s *servers) onShard(t testing.TB, dialect *rewrite.Dialect, query string, types []schema.Type) ([][]schema.Value, error) {
	return readRows(t, s.shards[dialect], query, types)
}

func readRows(t testing.TB, conn backends.Conn, query string, types []schema.Type) (rows [][]schema.Value, err error) {
	result, err := conn.Query(t.Context(), query, types)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	err = backends.Each(result, func(batch arrow.RecordBatch) error {
		batch.Retain() // The values point into it.
		for i := range int(batch.NumRows()) {
			row := make([]schema.Value, len(types))
			for j, typ := range types {
				row[j] = backends.Cell(batch.Column(j), i, typ.Kind())
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// outcome is a value as a client sees it, or a failure.
type outcome struct {
	known, null bool
	text        string
	err         error
}

func outcomeOf(v schema.Value, t schema.Type, err error) outcome {
	return outcome{known: true, null: v.IsNull(), text: schema.Format(v, t), err: err}
}

func (o outcome) String() string {
	switch {
	case o.err != nil:
		return fmt.Sprintf("error %d (%.150v)", errorNumber(o.err), o.err)
	case o.null:
		return "NULL"
	}
	return fmt.Sprintf("%.100q", o.text)
}

func errorNumber(err error) uint16 {
	var ours *schema.Error
	var theirs *mysqldriver.MySQLError
	switch {
	case errors.As(err, &ours):
		return ours.Code.Number
	case errors.As(err, &theirs):
		return theirs.Number
	}
	return 0
}

// askReference returns a query's rows, and the class of each column.
func (s *servers) askReference(t *testing.T, query string) (table [][]outcome, classes []string, err error) {
	rows, err := s.reference.QueryContext(t.Context(), query)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	cells, targets := make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		targets[i], classes = &cells[i], append(classes, referenceClass(column))
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, nil, err
		}
		row := make([]outcome, len(cells))
		for i, cell := range cells {
			row[i] = referenceOutcome(cell)
		}
		table = append(table, row)
	}
	return table, classes, rows.Err()
}

func referenceOutcome(cell any) outcome {
	switch cell := cell.(type) {
	case nil:
		return outcomeOf(schema.Value{}, schema.Type{}, nil)
	case float64:
		return outcomeOf(schema.FloatValue(cell), schema.Type{Base: schema.Double}, nil)
	case float32:
		return outcomeOf(schema.FloatValue(float64(cell)), schema.Type{Base: schema.Float}, nil)
	case []byte:
		return outcome{known: true, text: string(cell)}
	}
	return outcome{known: true, text: fmt.Sprint(cell)}
}

// referenceClass and classOf name what two result types must share.
func referenceClass(column *sql.ColumnType) string {
	name, unsigned := strings.CutPrefix(strings.ToLower(column.DatabaseTypeName()), "unsigned ")
	base, _ := schema.BaseNamed(name)
	_, scale, _ := column.DecimalSize()
	return classOf(schema.Type{Base: base, Unsigned: unsigned, Scale: int(scale)})
}

func classOf(t schema.Type) string {
	switch t.Kind() {
	case schema.KindInt, schema.KindUint:
		if t.Unsigned || t.Base == schema.Year || t.Base == schema.Bit {
			return "unsigned"
		}
		return "integer"
	case schema.KindText:
		return "text"
	case schema.KindBytes, schema.KindNull:
		return "bytes"
	case schema.KindDateTime:
		return "datetime(" + strconv.Itoa(t.Scale) + ")"
	case schema.KindDecimal, schema.KindTime:
		return t.Base.String() + "(" + strconv.Itoa(t.Scale) + ")"
	}
	return t.Base.String()
}
