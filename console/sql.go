package console

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"kintsugi/router/activity"
	"kintsugi/router/parse"
)

// A result is cut at so many rows or bytes, and a value at so many bytes.
const (
	shownRows  = 1000
	shownBytes = 8 << 20
	shownValue = 4 << 10
)

// outcome is the answer to the SQL box. Of several statements, it has the last one's.
type outcome struct {
	Columns      []column    `json:"columns"`
	Rows         [][]*string `json:"rows"`
	Cut          bool        `json:"cut"`
	Milliseconds float64     `json:"milliseconds"`
	Error        string      `json:"error,omitempty"`
	// Plan is the answer to Explain.
	Plan json.RawMessage `json:"plan,omitempty"`
	// Reset says that the connection has ended, with its settings and its transaction.
	Reset bool `json:"reset"`
	// Statement is the id of the last that reached the planner or a table.
	Statement string `json:"statement,omitempty"`
}

type column struct {
	Name   string `json:"name"`
	Number bool   `json:"number"`
	binary bool
}

func (c *Console) runSQL(w http.ResponseWriter, v visit) {
	var asked struct {
		SQL     string
		Explain bool
	}
	if !receive(w, v.Request, &asked) {
		return
	}
	s := v.session
	s.running.Lock()
	defer s.running.Unlock()
	var out outcome
	err := s.connect(v.Context())
	began := time.Now()
	switch _, rest := parse.Split(asked.SQL, parse.Mode{}); {
	case err != nil:
	case !asked.Explain:
		err = out.run(v.Context(), s.conn, asked.SQL)
	case strings.Trim(rest, "; \t\r\n") != "":
		err = errors.New("explain one statement at a time: the others would be run")
	default:
		err = s.conn.QueryRowContext(v.Context(), "EXPLAIN FORMAT=JSON "+asked.SQL).Scan((*[]byte)(&out.Plan))
	}
	out.Milliseconds = milliseconds(time.Since(began))
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		out.Error = fmt.Sprintf("ERROR %d: %s", refusal.Number, refusal.Message)
	} else if err != nil {
		out.Error = err.Error()
	}
	if ran := c.router.Journal().Records(func(r *activity.Record) bool { return r.Connection == s.connectionID && r.Began.After(began) }); len(ran) > 0 {
		out.Statement = ran[0].ID
	}
	if out.Reset = s.conn != nil && s.conn.PingContext(v.Context()) != nil; out.Reset {
		s.hangUp()
	}
	reply(w, http.StatusOK, out)
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn != nil {
		return nil
	}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return err
	}
	if err = s.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&s.connectionID); err == nil {
		_, err = s.conn.ExecContext(ctx, fmt.Sprint("SET sql_select_limit = ", shownRows+1))
	}
	if err != nil {
		s.hangUp()
	}
	return err
}

func (s *session) hangUp() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}

// run hangs up on a result that goes on far past what is shown, which is the only way to stop it.
func (out *outcome) run(ctx context.Context, conn *sql.Conn, text string) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	rows, err := conn.QueryContext(ctx, text)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for more := true; more; more = rows.NextResultSet() {
		ended, err := out.read(rows)
		if err != nil {
			return err
		}
		if !ended {
			hangUp()
			return nil
		}
	}
	if err = rows.Err(); err != nil {
		*out = outcome{}
	}
	return err
}

func (out *outcome) read(rows *sql.Rows) (ended bool, err error) {
	types, err := rows.ColumnTypes()
	*out = outcome{}
	cells, places := make([]sql.NullString, len(types)), make([]any, len(types))
	for i, t := range types {
		is := func(names ...string) bool {
			for _, name := range names {
				if strings.HasSuffix(t.DatabaseTypeName(), name) {
					return true
				}
			}
			return false
		}
		out.Columns, places[i] = append(out.Columns, column{t.Name(), is("INT", "DECIMAL", "FLOAT", "DOUBLE"), is("BINARY", "BLOB", "BIT")}), &cells[i]
	}
	for count, size := 0, 0; err == nil && rows.Next(); count++ {
		if count > shownRows {
			return false, nil
		}
		if out.Cut = count == shownRows || size > shownBytes; out.Cut {
			continue
		}
		err = rows.Scan(places...)
		row := make([]*string, len(cells))
		for i, cell := range cells {
			if cell.Valid {
				row[i] = new(out.Columns[i].show(cell.String))
				size += len(*row[i])
			}
		}
		out.Rows = append(out.Rows, row)
	}
	return true, err
}

func (c column) show(value string) string {
	shown, rest := value[:min(len(value), shownValue)], ""
	if len(value) > shownValue {
		rest = "…"
	}
	if c.binary {
		return "0x" + strings.ToUpper(hex.EncodeToString([]byte(shown))) + rest
	}
	return strings.ToValidUTF8(shown, "") + rest
}
