// Package bench measures the router beside one server of the same engine, in the same run, and compares their answers.
package bench

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"kintsugi/config"
	"kintsugi/schema"
)

// The scales that a run takes. At scale 1, TPC-H has six million line items, and the star schema as many sales.
const (
	minScale = 0.001
	maxScale = 100
)

// Options describe a run.
type Options struct {
	// Servers has the URLs of the servers that the shards are dealt to. The first holds the baseline. With none, all is embedded.
	Servers []string
	// Sources has the URLs of servers whose logs a pipeline can follow.
	Sources []string
	Shards  int
	Scale   float64
	// Runs is the number of timings of which the median is given.
	Runs int
	// Timeout bounds one run of one query.
	Timeout time.Duration
}

// Part is one measurement.
type Part struct {
	Name, Title string
	run         func(context.Context, *lab) error
}

// Parts lists the measurements in the order of a whole run.
var Parts = []Part{
	{"tpch", "TPC-H's queries beside one server", func(ctx context.Context, l *lab) error { return l.race(ctx, tpch) }},
	{"star", "The demo's star schema beside one server", func(ctx context.Context, l *lab) error { return l.race(ctx, star) }},
	{"joins", "TPC-H's queries under each value of kintsugi_join", compareJoins},
	{"wire", "A point query and a large scan beside a direct connection", compareWire},
	{"cache", "TPC-H's queries from the result cache, beside a point query", measureCache},
	{"small", "Single-row statements from 8 and 32 clients, beside one MySQL", compareSmallStatements},
	{"load", "A CSV load into an empty table, beside COPY or LOAD DATA into one server", compareLoads},
	{"traffic", "Rows and bytes through the router, at 1 to 16 shards", countTraffic},
	{"lake", "TPC-H's queries over Parquet files beside the shards, and one day of many", compareLake},
	{"cdc", "Changes a second from a backlog, and the lag under a steady load", measurePipelines},
	{"wildcard", "A live copy of 50 tables: the first copy, its verification, and DDL", measureWildcards},
	{"mirror", "How long a query waits for a mirror, beside a steady load on the shards", measureMirrors},
}

// lab holds what the parts of a run share.
type lab struct {
	Options
	out     io.Writer
	servers []server
	dir     string
	// prefix opens the name of every database of the run.
	prefix    string
	databases int
	// undo clears away what the run has made, from last to first.
	undo []func() error

	datasets  map[*suite]*dataset
	baselines map[*suite]*database
	clusters  map[*suite]*cluster
	// faults counts the queries that failed, or whose answers differed.
	faults int
}

// Run takes some measurements and writes their tables. It makes databases of its own, and drops them however it ends.
func Run(ctx context.Context, out io.Writer, options Options, parts ...Part) (err error) {
	l := &lab{
		Options: options, out: out, prefix: "kintsugi_bench_" + strings.ToLower(rand.Text()[:8]),
		datasets: map[*suite]*dataset{}, baselines: map[*suite]*database{}, clusters: map[*suite]*cluster{},
	}
	defer func() { err = errors.Join(err, l.undoTo(0)) }()
	if err := l.open(ctx); err != nil {
		return err
	}
	for _, part := range parts {
		l.printf("\n## %s\n\n", part.Title)
		if err := part.run(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", part.Name, err)
		}
		if average, err := os.ReadFile("/proc/loadavg"); err == nil {
			l.printf("\nLoad average: %s\n", strings.Fields(string(average))[0])
		}
	}
	if l.faults > 0 {
		return fmt.Errorf("queries that failed or gave another answer: %d", l.faults)
	}
	return nil
}

func (o Options) check() error {
	switch {
	case !(o.Scale >= minScale && o.Scale <= maxScale):
		return fmt.Errorf("the scale is %v; give one from %v to %v", o.Scale, minScale, maxScale)
	case o.Shards < 1 || o.Shards > slices.Max(shardCounts):
		return fmt.Errorf("the number of shards is %d; give one from 1 to %d", o.Shards, slices.Max(shardCounts))
	case o.Runs < 1 || o.Timeout <= 0:
		return errors.New("the number of runs and the time-out must be above 0")
	}
	return nil
}

func (l *lab) open(ctx context.Context) (err error) {
	if err := l.check(); err != nil {
		return err
	}
	if l.dir, err = os.MkdirTemp("", "kintsugi-bench-"); err != nil {
		return err
	}
	l.later(func() error { return os.RemoveAll(l.dir) })
	urls := l.Servers
	if len(urls) == 0 {
		urls = []string{embedded}
	}
	var versions []string
	for i, url := range urls {
		s, version, err := l.reach(ctx, "server", i+1, url)
		if err != nil {
			return err
		}
		l.servers, versions = append(l.servers, s), append(versions, version)
	}
	l.printf("Scale %v, %d shards on %s; the baseline is one %s.\n", l.Scale, l.Shards, strings.Join(versions, " and "), versions[0])
	l.printf("%d cores, %s/%s. Times are medians of %d runs, for queries after one to warm up.\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, l.Runs)
	return nil
}

// reach connects to the server of a flag's URL.
func (l *lab) reach(ctx context.Context, flag string, number int, url string) (s server, version string, err error) {
	s.Shard, err = config.ServerOfFlag("--"+flag, fmt.Sprint(flag, number), url)
	if err != nil {
		return s, "", err
	}
	if s.admin, err = l.connect(s.Engine, s.URL); err != nil {
		return s, "", err
	}
	if err := s.admin.QueryRowContext(ctx, products[s.Engine].version).Scan(&version); err != nil {
		return s, "", fmt.Errorf("cannot reach %s %d: %w", flag, number, err)
	}
	return s, version, nil
}

func (l *lab) printf(format string, args ...any) { _, _ = fmt.Fprintf(l.out, format, args...) }

func (l *lab) later(undo func() error) { l.undo = append(l.undo, undo) }

// undoTo clears away all that was made since the list had this length.
func (l *lab) undoTo(mark int) (err error) {
	for _, undo := range slices.Backward(l.undo[mark:]) {
		err = errors.Join(err, undo())
	}
	l.undo = l.undo[:mark]
	return err
}

// briefly does some work, and then clears away what it has made.
func (l *lab) briefly(work func() error) error {
	mark := len(l.undo)
	err := work()
	return errors.Join(err, l.undoTo(mark))
}

// connect opens one session, which lasts, so that settings made in it stay.
func (l *lab) connect(engine schema.Engine, url string) (*sql.DB, error) {
	db, err := products[engine].open(url)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	l.later(db.Close)
	return db, nil
}

// kept makes a suite's thing on first use.
func kept[T any](things map[*suite]*T, s *suite, build func() (*T, error)) (_ *T, err error) {
	if things[s] == nil {
		things[s], err = build()
	}
	return things[s], err
}
