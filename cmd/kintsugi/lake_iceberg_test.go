package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"kintsugi/testenv"
)

// The table has had its columns renamed, widened, moved, dropped and added again, and its partitions changed.
// PyIceberg writes a missing list of structs as an empty one.
const (
	tripsQuery  = "SELECT * FROM trips ORDER BY `at`"
	tripsAnswer = `Émile 1 2024-01-01 12:00:00.000000 1.50 [{"town": "Oslo", "minutes": null}, null] NULL
zoe 2 2024-01-02 12:00:00.000000 -2.25 [] NULL
EMILE 1099511627776 2024-01-03 12:00:00.000000 4.00 [{"town": "Rome", "minutes": 5}] new
NULL 5 2024-01-04 12:00:00.000000 NULL [] NULL
zoe 6 2024-01-05 12:00:00.000000 NULL [] NULL`
)

func TestIcebergTablesOfPyIceberg(t *testing.T) {
	t.Parallel()
	f := newLakeFolder(t)
	succeeds(t, testenv.PyIceberg(t, "testdata/iceberg/write.py", f.dir))
	versions, err := filepath.Glob(f.path(t, "lake/trips/metadata/*.json"))
	sure(t, err)

	// The catalog's tokens serve for one table each.
	var issued, current atomic.Int64
	current.Store(1)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /api/v1/oauth/tokens", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("client_secret") != testenv.Password {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprintf(w, `{"access_token": "token%d"}`, issued.Add(1))
	})
	routes.HandleFunc("GET /api/v1/config", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"overrides": {"prefix": %q}}`, r.FormValue("warehouse"))
	})
	routes.HandleFunc("GET /api/v1/main/namespaces/a%1Fb/tables/trips", func(w http.ResponseWriter, r *http.Request) {
		document, err := os.ReadFile(versions[current.Load()])
		if err != nil || r.Header.Get("Authorization") != fmt.Sprint("Bearer token", issued.Add(1)-1) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprintf(w, `{"metadata": %s}`, document)
	})
	catalog := httptest.NewServer(routes)
	defer catalog.Close()
	signIn := fmt.Sprintf("{url: %q, warehouse: main, client_id: router, client_secret: %q}", catalog.URL+"/api", testenv.Password)

	r := f.serve(t, "e", fmt.Sprintf(`tables:
  trips: {iceberg: DIR/lake/trips}
  first: {iceberg: %q}
  old: {iceberg: DIR/lake/old, roots: DIR}
  fenced: {iceberg: DIR/lake/old}
  empty: {iceberg: DIR/lake/empty}
  listed: {iceberg: a.b.trips, roots: DIR/lake, catalog: %[2]s}
  rootless: {iceberg: a.b.trips, catalog: %[2]s}
  unlisted: {iceberg: a.b.other, catalog: %[2]s}
  refused: {iceberg: a.b.trips, catalog: {url: "%s/api", client_id: router, client_secret: wrong}}`, versions[1], signIn, catalog.URL))

	r.gives(t, tripsQuery, tripsAnswer)
	r.reads(t, "SELECT COUNT(*) FROM trips WHERE driver = 'emile'", "2", "trips: 2 of 4 files")
	r.reads(t, "SELECT id FROM trips WHERE price < 0", "2", "trips: 1 of 4 files")
	r.reads(t, "SELECT id FROM trips WHERE `at` >= '2024-01-05'", "6", "trips: 1 of 4 files")
	r.gives(t, "SELECT id, fare, note FROM first ORDER BY id", "1 1.50 old\n2 -2.25 old\n3 NULL NULL")
	r.gives(t, "SELECT flag, small, day, clock, HEX(raw) FROM old", "1 0.1 1969-12-31 01:02:03.000000 FF")
	r.refuses(t, "SELECT * FROM fenced", "beside.parquet", "roots:")
	r.gives(t, "SELECT COUNT(*), MAX(day) FROM `empty`", "0 NULL")

	r.gives(t, "SELECT COUNT(*) FROM listed", "3")
	current.Store(int64(len(versions) - 1))
	r.gives(t, strings.Replace(tripsQuery, "trips", "listed", 1), tripsAnswer)
	r.refuses(t, "SELECT * FROM rootless", "roots:")
	r.refuses(t, "SELECT * FROM unlisted", "a.b.other", "404")
	r.refuses(t, "SELECT * FROM refused", "401", "check the token")

	gone, err := filepath.Glob(f.path(t, "lake/trips/data/driver=zoe/*"))
	sure(t, err)
	sure(t, os.Remove(gone[0]))
	r.refuses(t, "SELECT SUM(id) FROM trips", gone[0])
}

// The program in testdata/iceberg/writer has made these tables, and says what each commit does.
func TestIcebergDeletes(t *testing.T) {
	f := newLakeFolder(t)
	sure(t, os.CopyFS(f.dir, os.DirFS("testdata/iceberg/deletes")))
	idsAfterCommit := []string{
		2:  "1,2,3,4,5,6",
		3:  "1,2,3,5,6", // by position
		4:  "2,5,6",     // by equality of bytes, and with NULL
		5:  "2,5,6,7",   // a later row is not deleted
		7:  "2,5,6,7,8,9,10",
		8:  "2,5,6,7,8,9", // by position, in a partition
		9:  "2,5,6,7,9",   // by equality, in one partition of one spec
		10: "2,5,6,7,9",   // the column that deletes went by is dropped
	}
	tables := "tables:\n  bare: {iceberg: DIR/bare}\n  whole: {iceberg: DIR/bare}\n  vectors: {iceberg: DIR/vectors}\n  defaulted: {iceberg: DIR/vectors/metadata/v3.metadata.json}\n"
	for version := range idsAfterCommit {
		tables += fmt.Sprintf("  v%d: {iceberg: DIR/people/metadata/v%[1]d.metadata.json}\n", version)
	}
	r := f.serve(t, "e", tables)
	for version, ids := range idsAfterCommit {
		if ids != "" {
			r.gives(t, fmt.Sprint("SELECT GROUP_CONCAT(id ORDER BY id) FROM v", version), ids)
			r.gives(t, fmt.Sprint("SELECT COUNT(*) FROM v", version), fmt.Sprint(strings.Count(ids, ",")+1))
			r.gives(t, fmt.Sprint("SELECT COUNT(*) FROM (SELECT 1 FROM v", version, " LIMIT 3) AS few"), "3")
			r.gives(t, fmt.Sprint("SELECT COUNT(*) FROM v", version, " WHERE id = 4"), fmt.Sprint(strings.Count(ids, "4")))
		}
	}
	for id := range 20 {
		r.gives(t, fmt.Sprint("SELECT COUNT(*) FROM whole WHERE id = ", id), "1")
	}
	// Of the four partitions, one is left. Only the queries that the other three cannot serve still get an answer.
	gone, err := filepath.Glob(f.path(t, "bare/data/*/*/*"))
	sure(t, err)
	for _, file := range gone[1:] {
		sure(t, os.Remove(file))
	}
	r.gives(t, "SELECT GROUP_CONCAT(id ORDER BY id) FROM bare WHERE `at` < '2024-01-02' AND id IN (0, 2)", "0,2")
	r.refuses(t, "SELECT id FROM bare WHERE id = 0", "bucket=0/day=2024-01-02")
	r.refuses(t, "SELECT id FROM bare WHERE `at` < '2024-01-02'", "bucket=1/day=2024-01-01")
	r.gives(t, "SELECT * FROM defaulted WHERE big > 0 AND id = 1", "1 NULL NULL 9007199254740993")
	r.refuses(t, "SELECT * FROM vectors", "deletion vectors are not supported")

	rewriteFile(t, f.path(t, "people/metadata/v2.metadata.json"), `"format-version":2`, `"format-version":9`)
	r.refuses(t, "SELECT * FROM v2", "v2.metadata.json", "format version 9")
	f.text(t, "vectors/metadata/00004-other.metadata.json", "{}")
	r.refuses(t, "SELECT * FROM vectors", "only a catalog knows")
}
