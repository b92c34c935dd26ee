package cdc_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

// call has the router act on pipeline shop, and gives the lines of its answer.
func (w *world) call(action string, table ...string) []string {
	w.Helper()
	return w.lines(w.db, "CALL kintsugi_pipeline('"+strings.Join(append([]string{"shop", action}, table...), "', '")+"')")
}

// reload does what SIGHUP does.
func (w *world) reload(pipelines string) {
	w.Helper()
	topology, err := config.Parse("topology.yaml", []byte(w.head+pipelines), ".")
	w.must(err)
	w.must(w.router.ReloadPipelines(topology))
}

// edit reloads pipeline shop with these lines.
func (w *world) edit(lines string) {
	w.Helper()
	w.reload("pipelines:\n" + pipeline("shop", w.source.URL, lines))
}

// second is another router with the same shards and pipeline, which must lie on servers.
func (w *world) second(lines string) *world {
	other := &world{T: w.T, source: w.source, head: strings.Replace(w.head, "data_dir: ", "data_dir: "+w.TempDir()+" #", 1)}
	other.run(lines)
	w.Cleanup(other.stop)
	return other
}

func (w *world) is(got []string, want ...string) {
	w.Helper()
	if !slices.Equal(got, want) {
		w.Fatalf("got  %q\nwant %q", got, want)
	}
}

const madeOnPostgres = "SELECT pubname FROM pg_publication UNION SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"

func TestPauseFromAnotherRouter(t *testing.T) {
	w := newWorld(t, schema.MySQL, "p", "")
	w.mirror()
	other := w.second(plain)
	other.reaches(cdc.Standby)
	other.call("pause")
	w.change("UPDATE t SET n = 2")
	w.reaches(cdc.Paused)
	other.stop()
	w.run(plain)
	w.reaches(cdc.Paused)
	w.is(w.lines(w.db, "SELECT * FROM t"), "1 1")
	w.edit("max_lag: 2s\n" + plain)
	w.refuses("SELECT * FROM t", "max_lag: 2s")
	w.call("resume")
	w.shows("SELECT * FROM t", "1 2")
	w.refuses("CALL kintsugi_pipeline('shoe', 'pause')", "the topology has shop")
	w.refuses("CALL kintsugi_pipeline('shoe', 'drop')", "the topology has shop")
	w.refuses("CALL kintsugi_pipeline('shop', 'halt')", "Incorrect arguments")
}

func TestDrop(t *testing.T) {
	w := newWorld(t, schema.Postgres, "e", "")
	w.mirror()
	w.call("drop")
	w.is(w.lines(w.source.DB, madeOnPostgres))
	w.change("DELETE FROM t", "INSERT INTO t VALUES (2, 2)")
	w.run(plain)
	w.reaches(cdc.Dropped)
	w.is(w.lines(w.db, "SELECT * FROM t"), "1 1")
	w.refuses("CALL kintsugi_pipeline('shop', 'pause')", "is dropped")
	w.call("resume")
	w.shows("SELECT * FROM t", "2 2")

	// A pipeline that is listed again starts afresh.
	w.call("drop")
	w.reload("")
	w.change("UPDATE t SET n = 3")
	w.edit(plain)
	w.shows("SELECT * FROM t", "2 3")

	// The router that has run a pipeline still knows its source.
	w.reload("")
	w.call("drop")
	w.is(w.lines(w.source.DB, madeOnPostgres))
	w.change("UPDATE t SET n = 4")
	w.edit(plain)
	w.shows("SELECT * FROM t", "2 4")

	w.open("")
	_, remedy, _ := strings.Cut(w.call("drop")[0], "run there: ")
	w.awaitIdleSlots()
	w.change(remedy)
	w.is(w.lines(w.source.DB, madeOnPostgres))
	w.refuses("CALL kintsugi_pipeline('shop', 'drop')", "there is no pipeline shop")
}

func TestReload(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.mirror()
	w.exec("CREATE TABLE u (id INT PRIMARY KEY, n INT)")
	const tables = "tables: [{from: t, to: u, columns: {n: n * %d}}]"
	for factor := 2; factor <= 3; factor++ {
		w.reload("pipelines:\n" + pipeline("added", w.source.URL, fmt.Sprintf(tables, factor)) + pipeline("shop", w.source.URL, plain))
		if shop := w.router.Pipelines()[1]; shop.Position == "" || shop.State == cdc.Starting {
			t.Errorf("an edit of another pipeline has interrupted %+v", shop)
		}
		w.shows("SELECT * FROM u", fmt.Sprint("1 ", factor))
	}
	w.edit(plain)
	w.change("UPDATE t SET n = 5")
	w.shows("SELECT t.n, u.n FROM t, u", "5 3")
}
