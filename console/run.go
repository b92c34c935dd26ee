package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"kintsugi/client"
	"kintsugi/router/activity"
	"kintsugi/router/session"
)

var errStopped = errors.New("stopped before this statement began")

// run is one press of Run or Explain. It does not depend on a request, so a reload neither ends it nor loses its results.
type run struct {
	number   int
	explains bool
	ended    chan struct{}

	mu      sync.Mutex
	results []*result
	// current is the statement that runs, since a moment.
	current *piece
	since   time.Time
	// skipped counts the statements after the one that failed.
	skipped int
}

// result is the outcome of one statement. It does not change.
type result struct {
	piece
	grid
	// Count has the rows that were returned or changed. Capped says that selectLimit may have kept back more.
	Count  int64 `json:"count"`
	Capped bool  `json:"capped"`
	// Whole says that all rows are kept, so that a download need not run the statement again.
	Whole        bool     `json:"whole"`
	Milliseconds float64  `json:"milliseconds"`
	Error        string   `json:"error,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	// Statement is its id in the journal, if it reached the planner or a table.
	Statement        string `json:"statement,omitempty"`
	WasInTransaction bool   `json:"was_in_transaction"`
	InTransaction    bool   `json:"in_transaction"`

	kept keptRows
	// connection and before say where it ran.
	connection uint32
	before     session.State
}

func (c *Console) startRun(w http.ResponseWriter, v visit) {
	var asked struct {
		SQL     string
		Explain bool
	}
	if !receive(w, v.Request, &asked) {
		return
	}
	ctx, end, err := v.tab.editor.begin(context.WithoutCancel(v.Context()))
	if err != nil {
		refuse(w, http.StatusConflict, err.Error())
		return
	}
	r := &run{number: 1, explains: asked.Explain, ended: make(chan struct{})}
	if last := v.tab.run.Load(); last != nil {
		r.number = last.number + 1
	}
	v.tab.run.Store(r)
	go func() {
		defer close(r.ended)
		defer end()
		c.runScript(ctx, &v.tab.editor, r, newScript(asked.SQL))
		if r.mayHaveWritten() {
			c.census.outdate()
		}
	}()
	c.reportRun(w, v, r, 0)
}

// runScript ends at the first statement that fails, as the mysql client does.
func (c *Console) runScript(ctx context.Context, editor *connection, r *run, statements *script) {
	unusable := editor.open(ctx)
	for room := answerBytes; ; {
		_, state := editor.known()
		next, err := statements.next(state.Mode)
		if errors.Is(err, io.EOF) && unusable == nil {
			return
		}
		switch {
		case unusable != nil:
			err = unusable
		case ctx.Err() != nil:
			err = errStopped
		case err == nil:
			err = next.checkNeedsNoFile(state.Mode)
		}
		done := &result{piece: next, Error: errorText(err), WasInTransaction: state.InTransaction, InTransaction: state.InTransaction}
		if err == nil {
			r.update(func() { r.current, r.since = &next, time.Now() })
			done.kept.room = min(room, resultBytes)
			c.execute(ctx, editor, done, r.explains)
			room -= done.kept.size
		}
		r.update(func() { r.results, r.current = append(r.results, done), nil })
		if done.Error != "" {
			skipped := statements.countRest(state.Mode)
			r.update(func() { r.skipped = skipped })
			return
		}
	}
}

// execute fills in a result. It reads every row, since the only ways to end a result early could cost the transaction.
func (c *Console) execute(ctx context.Context, editor *connection, done *result, explains bool) {
	text := done.SQL
	if explains {
		text = "EXPLAIN FORMAT=JSON " + text
	}
	done.connection, done.before = editor.known()
	began := time.Now()
	err := editor.interruptibly(ctx, func(ctx context.Context) error {
		return client.Read(ctx, editor.conn, text, done.kept.printerFor)
	})
	done.Milliseconds = milliseconds(time.Since(began))
	done.Statement = c.latestOn(done.connection, began)
	lost := editor.check()
	_, after := editor.known()
	done.InTransaction, done.Warnings = after.InTransaction, after.Warnings()
	switch {
	case err != nil || lost != nil:
		done.Error = strings.TrimSpace(errorText(err) + "\n" + errorText(lost))
		done.kept = keptRows{}
	case done.kept.columns == nil:
		done.Count = max(after.RowCount, 0)
	default:
		done.grid, done.Count = done.kept.first(shownRows), done.kept.count
		done.Capped = done.Count == selectLimit
		done.Whole = !done.Capped && int64(len(done.kept.rows)) == done.Count
	}
}

// latestOn gives the id of the last statement that began on a connection since a moment, or "".
func (c *Console) latestOn(connection uint32, since time.Time) string {
	found := c.router.Journal().Records(func(r *activity.Record) bool {
		return r.Connection == uint64(connection) && !r.Began.Before(since)
	})
	if len(found) == 0 {
		return ""
	}
	return found[0].ID
}

func (r *run) mayHaveWritten() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.results, func(done *result) bool { return done.Error == "" && done.Columns == nil })
}

func (r *run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// runReport is how far a run has come.
type runReport struct {
	Number   int  `json:"number"`
	Explains bool `json:"explains"`
	Ended    bool `json:"ended"`
	// Results leaves out the first From, which the page has.
	From       int             `json:"from"`
	Results    []*result       `json:"results"`
	Running    *runningPiece   `json:"running,omitempty"`
	Skipped    int             `json:"skipped"`
	Connection connectionState `json:"connection"`
}

type runningPiece struct {
	piece
	Milliseconds float64 `json:"milliseconds"`
	Statement    string  `json:"statement,omitempty"`
}

// followRun reports on the tab's last run. The page says which run it knows, and how many of its results.
func (c *Console) followRun(w http.ResponseWriter, v visit) {
	r := v.tab.run.Load()
	if r == nil {
		reply(w, http.StatusOK, runReport{Ended: true, Results: []*result{}, Connection: v.tab.editor.state(c.router.Database())})
		return
	}
	from := 0
	if v.FormValue("number") == strconv.Itoa(r.number) {
		from, _ = strconv.Atoi(v.FormValue("from"))
	}
	c.reportRun(w, v, r, from)
}

// reportRun first waits a moment for the run to end.
func (c *Console) reportRun(w http.ResponseWriter, v visit, r *run, from int) {
	const patience = 400 * time.Millisecond
	report := runReport{Number: r.number, Explains: r.explains}
	select {
	case <-r.ended:
		report.Ended = true
	case <-time.After(patience):
	}
	var since time.Time
	r.update(func() {
		report.From = min(max(from, 0), len(r.results))
		report.Results = append([]*result{}, r.results[report.From:]...)
		report.Skipped, since = r.skipped, r.since
		if r.current != nil {
			report.Running = &runningPiece{piece: *r.current, Milliseconds: milliseconds(time.Since(since))}
		}
	})
	if report.Running != nil {
		id, _ := v.tab.editor.known()
		report.Running.Statement = c.latestOn(id, since)
	}
	report.Connection = v.tab.editor.state(c.router.Database())
	reply(w, http.StatusOK, report)
}

// stopRun also stops a download.
func (c *Console) stopRun(w http.ResponseWriter, v visit) {
	v.tab.editor.stop()
	reply(w, http.StatusOK, struct{}{})
}
