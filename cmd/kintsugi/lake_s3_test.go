package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/minio/minio-go/v7"

	"kintsugi/testenv"
)

// s3Proxy stands before a real server. It notes what is read, and can meddle with the answers.
type s3Proxy struct {
	address string

	mu     sync.Mutex
	bytes  map[string]int64
	meddle func(*http.Response)
}

func newS3Proxy(t testing.TB, server *testenv.S3) *s3Proxy {
	p := &s3Proxy{bytes: map[string]int64{}}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(response *http.Response) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if response.Request.Header.Get("Range") != "" {
			if p.bytes[response.Request.URL.Path] += response.ContentLength; p.meddle != nil {
				p.meddle(response)
			}
		}
		return nil
	}
	listener := httptest.NewServer(forward)
	t.Cleanup(listener.Close)
	p.address = listener.Listener.Addr().String()
	return p
}

// during gives the bytes that some work has read of each file. Meddle may be nil.
func (p *s3Proxy) during(meddle func(*http.Response), work func()) map[string]int64 {
	swap := func(meddle func(*http.Response)) (read map[string]int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		read, p.bytes, p.meddle = p.bytes, map[string]int64{}, meddle
		return read
	}
	swap(meddle)
	work()
	return swap(nil)
}

func breakOff(response *http.Response, after int64) {
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(io.LimitReader(response.Body, after), iotest.ErrReader(io.ErrUnexpectedEOF)), response.Body}
}

func TestFilesOnS3(t *testing.T) {
	t.Parallel()
	server, f := testenv.NewS3(t), newLakeFolder(t)
	proxy := newS3Proxy(t, server)
	days := 40
	if testenv.Long() {
		days = 1000
	}
	f.parquet(t, "daily", fmt.Sprintf("SELECT DATE '2020-01-01' + CAST(range // 3 AS INT) AS day, range AS id FROM range(%d)", 3*days),
		"PARTITION_BY (day)")
	f.parquet(t, "wide/a b+c.parquet", `SELECT range AS id, range % 7 AS few, md5(CAST(range AS VARCHAR)) AS note, [range] AS list,
		CASE WHEN range % 2 = 0 THEN range END AS even FROM range(102400)`, "ROW_GROUP_SIZE 10240")
	var lines strings.Builder
	for id := range 20000 {
		fmt.Fprintf(&lines, "%d,row\n", id)
	}
	for _, name := range []string{"resumed", "cut", "replaced"} {
		f.text(t, "text/name="+name+"/a.csv", "id,note\n"+lines.String())
	}
	server.Upload(t, f.dir, "in")
	server.Upload(t, "testdata/iceberg/deletes/people", "people")
	r := f.serve(t, "pe", "s3: "+testenv.S3Keys(proxy.address)+`
tables:
  daily: {files: "s3://lake/in/daily/day=*/*.parquet", columns: "day DATE, id BIGINT"}
  wide: {files: "s3://lake/in/wide/"}
  text: {files: "s3://lake/in/text", columns: "name VARCHAR(9), id INT, note VARCHAR(9)"}
  unsigned: {files: "s3://lake/in/wide", s3: {endpoint: "http://`+server.Address+`"}}
  written: {files: "s3://lake/out/parts"}
  single: {files: "s3://lake/out/one.csv"}
  people: {iceberg: "s3://lake/people"}`)

	t.Run("one day of many opens one file", func(t *testing.T) {
		read := proxy.during(nil, func() { r.gives(t, "SELECT SUM(id) FROM daily WHERE day = '2020-01-02'", "12") })
		if len(read) != 1 {
			t.Errorf("read %v", read)
		}
	})
	t.Run("only the wanted row groups and columns are fetched", func(t *testing.T) {
		r.gives(t, "SELECT COUNT(*) FROM wide", "102400")
		r.exec(t, "CREATE TABLE wanted (id INT PRIMARY KEY)", "INSERT INTO wanted VALUES (5), (99999)", "ANALYZE TABLE wanted")
		const wholeFile = 3_500_000
		for query, want := range map[string]string{
			"SELECT note = MD5(id) FROM wide WHERE id = 50000":    "1",
			"SELECT SUM(few) FROM wide":                           "307194",
			"SELECT COUNT(note) FROM wide JOIN wanted USING (id)": "2",
			"SELECT id, LENGTH(note) FROM wide LIMIT 1":           "0 32",
		} {
			if read := proxy.during(nil, func() { r.gives(t, query, want) })["/lake/in/wide/a b+c.parquet"]; read == 0 || read > wholeFile/3 {
				t.Errorf("%s read %d bytes", query, read)
			}
		}
		r.gives(t, "SELECT COUNT(*), SUM(list->'$[0]' = id) FROM wide WHERE even IS NULL", "51200 51200")
	})
	t.Run("a read that breaks off is resumed, or names its file", func(t *testing.T) {
		const sum = "SELECT COUNT(*), SUM(id) FROM text WHERE name = "
		proxy.during(func(response *http.Response) { breakOff(response, 30_000) }, func() {
			r.gives(t, sum+"'resumed'", "20000 199990000")
			r.gives(t, "SELECT SUM(note = MD5(id)) FROM wide WHERE id >= 90000", "12400")
		})
		// The server gives the file's end, and its first half, and never more.
		proxy.during(func(response *http.Response) {
			var from, until, size int64
			if _, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &from, &until, &size); size-from > 1<<16 {
				breakOff(response, max(size/2-from, 0))
			}
		}, func() {
			r.refuses(t, sum+"'cut'", "s3://lake/in/text/name=cut/a.csv")
			r.refuses(t, "SELECT MAX(note), MAX(few) FROM wide", "s3://lake/in/wide/a b+c.parquet")
		})
		r.gives(t, sum+"'cut'", "20000 199990000")
		proxy.during(func(*http.Response) {
			other := "id,note\n" + strings.ReplaceAll(lines.String(), "row", "new")
			if _, err := server.Client.PutObject(t.Context(), "lake", "in/text/name=replaced/a.csv", strings.NewReader(other), int64(len(other)),
				minio.PutObjectOptions{}); err != nil {
				t.Error(err)
			}
		}, func() { r.refuses(t, sum+"'replaced'", "name=replaced/a.csv", "changed while it was read") })
		proxy.during(func(*http.Response) {
			if err := server.Client.RemoveObject(t.Context(), "lake", "in/daily/day=2020-02-02/data_0.parquet", minio.RemoveObjectOptions{}); err != nil {
				t.Error(err)
			}
		}, func() {
			r.refuses(t, "SELECT id FROM daily WHERE day = '2020-02-02'", "day=2020-02-02/data_0.parquet", "does not exist")
		})
	})
	t.Run("a table without keys takes none from elsewhere", func(t *testing.T) {
		r.refuses(t, "SELECT * FROM unsigned", "s3://lake/in/wide", "check the keys")
	})
	t.Run("a query writes there", func(t *testing.T) {
		export := func(flags ...string) *exec.Cmd {
			return kintsugi(t, append([]string{"query", "--topology", r.Path, "SELECT id, few FROM wide WHERE id < 100"}, flags...)...)
		}
		succeeds(t, export("--output", "s3://lake/out/one.csv"))
		succeeds(t, export("--output", "s3://lake/out/parts/", "--partition-by", "few"))
		fails(t, export("--output", "s3://lake/out/parts", "--partition-by", "few"), "s3://lake/out/parts/few=0/part-0.parquet exists")
		fails(t, export("--output", "s3://No_Bucket!/one.csv"), "s3://No_Bucket!/one.csv")
		r.gives(t, "SELECT COUNT(*) FROM single JOIN written USING (id, few)", "100")
	})
	t.Run("Iceberg", func(t *testing.T) {
		r.gives(t, "SELECT id FROM people ORDER BY id", "2\n5\n6\n7\n9")
	})
}
