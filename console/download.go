package console

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/client"
	"kintsugi/router/parse"
)

const (
	// ticketLifetime is how long a browser has to start a download.
	ticketLifetime = time.Minute
	// stalledBrowser is how long it may take no bytes.
	stalledBrowser = time.Minute
	// incompleteMark ends a file that was cut off. Some proxies would hide the broken connection.
	incompleteMark = "\nERROR: this download is incomplete\n"
)

var mediaTypes = map[client.Format]string{client.CSV: "text/csv; charset=utf-8", client.JSON: "application/json"}

// download is a result on its way to a file. A link cannot carry the tab's token, so it has a ticket that works once.
type download struct {
	ticket  [sha256.Size]byte
	expires time.Time
	result  *result
	format  client.Format

	taken atomic.Bool
	rows  atomic.Int64
	// failure is nil until the download has ended, and then "" if it is whole.
	failure atomic.Pointer[string]
}

type downloadState struct {
	Rows  int64  `json:"rows"`
	Ended bool   `json:"ended"`
	Error string `json:"error,omitempty"`
}

func (d *download) state() *downloadState {
	if d == nil {
		return nil
	}
	switch failure := d.failure.Load(); {
	case failure != nil:
		return &downloadState{d.rows.Load(), true, *failure}
	case !d.taken.Load() && time.Now().After(d.expires):
		return &downloadState{Ended: true, Error: "the browser did not start it"}
	}
	return &downloadState{Rows: d.rows.Load()}
}

func (c *Console) offerDownload(w http.ResponseWriter, v visit) {
	var asked struct {
		Number, Result int
		Format         client.Format
	}
	if !receive(w, v.Request, &asked) {
		return
	}
	var wanted *result
	if r := v.tab.run.Load(); r != nil && r.number == asked.Number {
		r.update(func() {
			if asked.Result >= 0 && asked.Result < len(r.results) {
				wanted = r.results[asked.Result]
			}
		})
	}
	if wanted == nil || wanted.Columns == nil || mediaTypes[asked.Format] == "" {
		refuse(w, http.StatusNotFound, "There is no such result in that format; run the query again.")
		return
	}
	if !wanted.Whole {
		if err := wanted.checkRepeatable(&v.tab.editor); err != nil {
			refuse(w, http.StatusConflict, err.Error())
			return
		}
	}
	ticket := rand.Text()
	v.tab.download.Store(&download{
		ticket: sha256.Sum256([]byte(ticket)), expires: time.Now().Add(ticketLifetime), result: wanted, format: asked.Format,
	})
	reply(w, http.StatusOK, map[string]string{"ticket": ticket})
}

// checkRepeatable fails unless running the statement again changes nothing, and its names mean what they meant.
func (r *result) checkRepeatable(editor *connection) error {
	if !onlyReads(r.SQL, r.before.Mode) {
		return errors.New("the download would run this statement again, and it may change or lock something; " +
			"download the rows by a plain SELECT")
	}
	if id, now := editor.known(); id != r.connection || now.Database != r.before.Database || now.Mode != r.before.Mode {
		return errors.New("the connection, its database or its sql_mode has changed since this query ran; run it again first")
	}
	return nil
}

func onlyReads(text string, mode parse.Mode) bool {
	parsed, err := parse.Statement(text, mode)
	if err != nil || parsed.Locks {
		return false
	}
	switch node := parsed.AST.(type) {
	case sqlparser.TableStatement:
		return len(parsed.NotesOn(node).Assignments) == 0
	case *sqlparser.Show:
		return true
	}
	return false
}

func (c *Console) sendDownload(w http.ResponseWriter, request *http.Request) {
	t, d := c.tabs.redeem(request.PathValue("ticket"))
	if d == nil {
		refuse(w, http.StatusNotFound, "This link has been used, or has expired; start the download again from the console.")
		return
	}
	w.Header().Set("Content-Type", mediaTypes[d.format])
	w.Header().Set("Content-Disposition", `attachment; filename="result.`+string(d.format)+`"`)
	ctx, stop := context.WithCancel(request.Context())
	defer stop()
	file := &browserFile{w: w, giveUp: stop}
	out := bufio.NewWriterSize(file, 64<<10)
	newPrinter := func(columns []client.Column) client.Printer {
		return countingPrinter{d.format.NewPrinter(out, columns), &d.rows}
	}
	var err error
	if d.result.Whole {
		d.result.kept.print(newPrinter)
	} else {
		err = d.result.repeat(ctx, &t.editor, newPrinter)
	}
	if err == nil {
		err = out.Flush()
	}
	d.failure.Store(new(errorText(cmp.Or(file.failure, err))))
	switch {
	case err == nil:
	case !file.started:
		w.Header().Del("Content-Disposition")
		refuse(w, http.StatusInternalServerError, errorText(err))
	default:
		_, _ = out.WriteString(incompleteMark)
		_ = out.Flush()
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler) // This leaves off the last chunk, so the browser marks the download as failed.
	}
}

func (k *keptRows) print(newPrinter func([]client.Column) client.Printer) {
	p := newPrinter(k.columns)
	for _, row := range k.rows {
		p.Row(row)
	}
	p.End()
}

// repeat runs a query again without selectLimit. It does so on the editor's connection, whose transaction and settings it needs.
func (r *result) repeat(parent context.Context, editor *connection, newPrinter func([]client.Column) client.Printer) error {
	ctx, end, err := editor.begin(parent)
	if err != nil {
		return err
	}
	defer end()
	if err := r.checkRepeatable(editor); err != nil {
		return err
	}
	// A connection that is lost here is left for the next run to report.
	return withoutSelectLimit(editor.conn, func() error {
		return editor.interruptibly(ctx, func(ctx context.Context) error { return client.Read(ctx, editor.conn, r.SQL, newPrinter) })
	})
}

// withoutSelectLimit leaves in force a limit that the user has set.
func withoutSelectLimit(conn *sql.Conn, work func() error) error {
	ctx := context.Background()
	var name, limit string
	if err := conn.QueryRowContext(ctx, "SHOW VARIABLES LIKE 'sql_select_limit'").Scan(&name, &limit); err != nil {
		return err
	}
	if limit != strconv.Itoa(selectLimit) {
		return work()
	}
	if _, err := conn.ExecContext(ctx, "SET sql_select_limit = DEFAULT"); err != nil {
		return err
	}
	failure := work()
	_, err := conn.ExecContext(ctx, fmt.Sprint("SET sql_select_limit = ", selectLimit))
	return cmp.Or(failure, err)
}

type countingPrinter struct {
	client.Printer
	rows *atomic.Int64
}

func (p countingPrinter) Row(cells []sql.NullString) {
	p.Printer.Row(cells)
	p.rows.Add(1)
}

// browserFile stops the query once the browser takes no more bytes.
type browserFile struct {
	w       http.ResponseWriter
	giveUp  func()
	started bool
	failure error
}

func (f *browserFile) Write(data []byte) (written int, err error) {
	const most = 64 << 10 // A long value comes in one piece, and the deadline is for each part of it.
	f.started = true
	control := http.NewResponseController(f.w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for part := range slices.Chunk(data, most) {
		_ = control.SetWriteDeadline(time.Now().Add(stalledBrowser)) // The server's own connections all take one.
		if _, err := f.w.Write(part); err != nil {
			f.failure = errors.New("the browser stopped taking the file")
			f.giveUp()
			return written, err
		}
		written += len(part)
	}
	return written, nil
}
