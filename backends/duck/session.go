package duck

import (
	"errors"
	"io"
	"strings"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// errNul guards the C interface, which would take a NUL for the end of the statement.
var errNul = errors.New("a statement for DuckDB holds a NUL character")

type session struct {
	link duckdb.Connection
	// streaming runs the query that is its parameter. It is prepared when first needed.
	streaming duckdb.PreparedStatement
	// catalog holds the tables that Fill reaches.
	catalog  string
	affected int64
	// file is nil for a session of the router's own. failuresBefore is its count when the session began.
	file           *shardFile
	failuresBefore int64
}

func (s *session) Exec(sql string) error {
	if strings.Contains(sql, "\x00") {
		return errNul
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(s.link, sql, &result) == duckdb.StateError {
		return s.failure(duckdb.ResultError(&result))
	}
	s.affected = int64(duckdb.RowsChanged(&result))
	return nil
}

func (s *session) Affected() int64 { return s.affected }

// Begin reads from the shard, because DuckDB takes a file's snapshot only when it is first used.
func (s *session) Begin(access backends.Access) error {
	if !access.Writes() {
		return s.Exec(`BEGIN; FROM "` + rewrite.FormatTable + `"`)
	}
	return s.Exec("BEGIN")
}

func (s *session) End(commit bool) error {
	if commit {
		return s.Exec("COMMIT")
	}
	return s.Exec("ROLLBACK")
}

func (s *session) Dialect() *rewrite.Dialect { return rewrite.DuckDB }

// ForWriter has nothing to do: a writer in this process cannot fall silent by itself.
func (s *session) ForWriter(time.Duration) error { return nil }

// Resume can do nothing: DuckDB has no savepoints, and after a failure in mid-run says itself that the transaction is over.
func (s *session) Resume() error { return nil }

func (s *session) Close() {
	duckdb.DestroyPrepare(&s.streaming)
	duckdb.Disconnect(&s.link)
}

func (s *session) Interrupt() { duckdb.Interrupt(s.link) }

// Sever has no connection to cut.
func (s *session) Sever() {}

// rows streams a result: DuckDB computes only a little ahead of the reader.
type rows struct {
	session   *session
	result    duckdb.Result
	targets   []backends.Target
	chunk     duckdb.DataChunk
	columns   []vector
	row, size int
	drained   bool
}

func (s *session) Query(sql string, types []schema.Type) (backends.Rows, error) {
	if strings.Contains(sql, "\x00") {
		return nil, errNul
	}
	if err := s.bindQuery(sql); err != nil {
		return nil, err
	}
	r := &rows{session: s, columns: make([]vector, len(types))}
	var err error
	if duckdb.ExecutePreparedStreaming(s.streaming, &r.result) == duckdb.StateError {
		err = s.failure(duckdb.ResultError(&r.result))
	} else {
		r.targets, err = backends.Targets(types, int(duckdb.ColumnCount(&r.result)))
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// bindQuery gives a query to the session's one prepared statement. Only a prepared statement can stream its rows,
// and DuckDB plans one when it is prepared and again when it runs. As a parameter, the query is planned once.
func (s *session) bindQuery(sql string) error {
	if s.streaming.Ptr == nil && duckdb.Prepare(s.link, "FROM query($1)", &s.streaming) == duckdb.StateError {
		defer duckdb.DestroyPrepare(&s.streaming)
		return s.failure(duckdb.PrepareError(s.streaming))
	}
	if duckdb.BindVarchar(s.streaming, 1, sql) == duckdb.StateError {
		return s.failure(duckdb.PrepareError(s.streaming))
	}
	return nil
}

func (r *rows) Scan(batch *backends.Builder) (size int, err error) {
	for r.row == r.size {
		if err := r.fetch(); err != nil {
			return 0, err
		}
	}
	for i := range r.columns {
		v, err := r.targets[i].Fit(r.columns[i].get(r.row))
		if err != nil {
			return 0, err
		}
		size += 8 + len(v.Text())
		batch.Append(i, v)
	}
	r.row++
	return size, nil
}

func (r *rows) fetch() (err error) {
	duckdb.DestroyDataChunk(&r.chunk)
	if r.chunk = duckdb.FetchChunk(r.result); r.chunk.Ptr == nil {
		if message := duckdb.ResultError(&r.result); message != "" {
			return r.session.failure(message)
		}
		r.drained = true
		return io.EOF
	}
	r.row, r.size = 0, int(duckdb.DataChunkGetSize(r.chunk))
	for i := range r.columns {
		if r.columns[i], err = openVector(duckdb.DataChunkGetVector(r.chunk, duckdb.IdxT(i))); err != nil {
			return err
		}
	}
	return nil
}

func (r *rows) Close() {
	duckdb.DestroyDataChunk(&r.chunk)
	duckdb.DestroyResult(&r.result)
	if !r.drained {
		// An unfinished query keeps its memory until the next one begins.
		_ = r.session.Exec("SELECT 1")
	}
}
