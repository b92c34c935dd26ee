package cdc_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/ingest/cdc"
	"kintsugi/router"
	"kintsugi/router/endpoint"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError)
	testenv.Main(m)
}

// patience bounds a wait for something that must happen.
const patience = time.Minute

// world is a router with one pipeline, named shop, and its source.
type world struct {
	*testing.T
	source *testenv.Database
	// head is the topology up to its pipelines.
	head   string
	router *router.Router
	db     *sql.DB
	close  func()
	halt   func()
}

func onEachSource(t *testing.T, test func(*world)) {
	t.Parallel()
	for _, engine := range []schema.Engine{schema.MySQL, schema.Postgres} {
		t.Run(engine.String(), func(t *testing.T) { test(newWorld(t, engine, "ee", "")) })
	}
}

func newWorld(t *testing.T, engine schema.Engine, layout, tables string) *world {
	t.Parallel()
	return worldOf(t, testenv.SharedSource(t, engine).NewDatabase(t), layout, tables)
}

func worldOf(t *testing.T, source *testenv.Database, layout, tables string) *world {
	cluster := testenv.NewCluster(t, layout, tables)
	head, err := os.ReadFile(cluster.Path)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{T: t, source: source, head: strings.NewReplacer("./data", t.TempDir(), cluster.Listen, "127.0.0.1:0", cluster.HTTP, "127.0.0.1:0").Replace(string(head))}
	w.open("")
	t.Cleanup(w.stop)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) open(pipelines string) {
	w.Helper()
	w.stop()
	topology, err := config.Parse("topology.yaml", []byte(w.head+pipelines), ".")
	w.must(err)
	r, err := router.Open(context.Background(), topology)
	w.must(err)
	server, err := endpoint.Start(context.Background(), topology, r)
	w.must(err)
	topology.Listen = server.Addr()
	db, err := client.Connect(w.Context(), client.LoginTo(topology))
	w.must(err)
	w.router, w.db, w.close = r, db, func() {
		w.must(db.Close())
		w.must(server.Close())
		w.must(r.Close())
	}
}

// run restarts the router with these lines in its pipeline.
func (w *world) run(lines string) {
	w.Helper()
	w.open("pipelines:\n" + pipeline("shop", w.source.URL, lines))
	w.resume()
}

func pipeline(name, url, lines string) string {
	return fmt.Sprintf("- name: %s\n  source: %q\n  %s\n", name, url, strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n  "))
}

func (w *world) resume() { w.halt = w.router.StartPipelines(context.Background()) }

func (w *world) pause() {
	if w.halt != nil {
		w.halt()
		w.halt = nil
	}
}

func (w *world) stop() {
	if w.pause(); w.close != nil {
		w.close()
		w.close = nil
	}
}

func (w *world) isMySQL() bool { return w.source.Server.Engine == schema.MySQL }

// either picks by the source's engine.
func (w *world) either(mysql, postgres string) string {
	if w.isMySQL() {
		return mysql
	}
	return postgres
}

// table makes a source table that logs whole rows.
func (w *world) table(name, columns string) {
	w.Helper()
	w.change("CREATE TABLE " + name + " (" + columns + ")" + w.either("", "; ALTER TABLE "+name+" REPLICA IDENTITY FULL"))
}

func (w *world) change(statements ...string) { w.Helper(); w.source.Exec(w, statements...) }

func (w *world) exec(statements ...string) {
	w.Helper()
	for _, statement := range statements {
		if _, err := w.db.Exec(statement); err != nil {
			w.Fatalf("%v\n%s", err, statement)
		}
	}
}

func (w *world) status() cdc.Status { return w.router.Pipelines()[0] }

func (w *world) eventually(fault func() string) {
	w.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(30 * time.Millisecond) {
		complaint := fault()
		if complaint == "" {
			return
		}
		if time.Now().After(deadline) {
			w.Fatalf("%.3000s\npipelines: %+v", complaint, w.router.Pipelines())
		}
	}
}

// shows waits until a query of the router gives these rows, each with spaces between its values.
func (w *world) shows(query string, want ...string) {
	w.Helper()
	w.eventually(func() string {
		if got, err := testenv.Lines(w.Context(), w.db, query); err != nil || !slices.Equal(got, want) {
			return fmt.Sprintf("%s\ngot  %q (%v)\nwant %q", query, got, err, want)
		}
		return ""
	})
}

// refuses waits until a query of the router fails with these words.
func (w *world) refuses(query, says string) {
	w.Helper()
	w.eventually(func() string {
		if got, err := testenv.Lines(w.Context(), w.db, query); err == nil || !strings.Contains(err.Error(), says) {
			return fmt.Sprintf("%s\ngot  %q (%v)\nwant an error with %q", query, got, err, says)
		}
		return ""
	})
}

// behindItsBack changes the source while the pipeline is not running.
func (w *world) behindItsBack(statements ...string) {
	w.Helper()
	w.pause()
	w.awaitIdleSlots()
	w.change(statements...)
	w.resume()
}

func (w *world) awaitIdleSlots() {
	w.Helper()
	const readers = "SELECT slot_name FROM pg_replication_slots WHERE active AND database = current_database()"
	w.eventually(func() string { return strings.Join(w.lines(w.source.DB, w.either("SELECT ''", readers)), "") })
}

func (w *world) lines(db *sql.DB, query string) []string {
	w.Helper()
	lines, err := testenv.Lines(w.Context(), db, query)
	w.must(err)
	return lines
}

// mirrors waits until the router answers a query as the source does.
func (w *world) mirrors(query string) { w.Helper(); w.shows(query, w.lines(w.source.DB, query)...) }

func (w *world) reaches(state cdc.State, says ...string) {
	w.Helper()
	w.eventually(func() string {
		s := w.status()
		if strings.Contains(s.LastError, testenv.Password) {
			w.Fatal("a password in ", s.LastError)
		}
		if s.State != state || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(s.LastError, text) }) {
			return fmt.Sprintf("want %s with %q", state, says)
		}
		return ""
	})
}

// numbers is a table of the source whose column n counts from 1.
func (w *world) numbers(count int) string {
	return fmt.Sprintf(w.either("JSON_TABLE(CONCAT('[0', REPEAT(',0', %d - 1), ']'), '$[*]' COLUMNS (n FOR ORDINALITY)) numbers", "generate_series(1, %d) n"), count)
}
