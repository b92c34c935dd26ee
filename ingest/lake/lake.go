// Package lake reads tables from files where they lie.
//
// A statement gets a listing of a table's files. A scan prunes those, and has the router's engine read the rest as Parquet:
// in place if the values are provably those that package load would make, and otherwise from a copy that load has converted.
package lake

import (
	"context"
	"errors"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"kintsugi/backends"
	"kintsugi/config"
	"kintsugi/schema"
)

const (
	// A catalog of many tables shows a listing of up to descriptionAge, and waits descriptionWait for a new one.
	descriptionAge  = 10 * time.Second
	descriptionWait = 2 * time.Second

	mostLayouts  = 1000
	mostVerdicts = 200_000
)

// Lake is all tables in files, and what is remembered of their files.
type Lake struct {
	engine backends.Combiner
	tables map[schema.Name]*table
	// roots are the places on disk that the engine may read.
	roots  []string
	copies *copies
	// layouts goes by a file without rows, and verdicts by a file's version and a check.
	layouts  *lru.Cache[string, *layout]
	verdicts *lru.Cache[verdictKey, bool]

	// ctx is for the listings that no statement waits for.
	ctx        context.Context
	stop       context.CancelFunc
	describing singleflight.Group
	background sync.WaitGroup
}

// New checks the topology's tables, and reads none of their files. Define reads the columns of a CREATE TABLE.
func New(topology *config.Topology, cluster *backends.Cluster, define func(columns string) (*schema.Table, error)) (*Lake, error) {
	l := &Lake{engine: cluster.Combiner, tables: map[schema.Name]*table{}, roots: topology.LocalRoots()}
	l.copies = newCopies(cluster)
	l.layouts, _ = lru.New[string, *layout](mostLayouts) // These fail only on a size below 1.
	l.verdicts, _ = lru.New[verdictKey, bool](mostVerdicts)
	for _, declared := range topology.Files {
		t, err := l.newTable(declared, define)
		if err != nil {
			return nil, declared.At.Errorf("table %s: %s", declared.Name, inTopologyTerms(err))
		}
		l.tables[declared.Name] = t
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	return l, nil
}

// Close ends the listings under way. The copies go with the engine's spill files.
func (l *Lake) Close() {
	l.stop()
	l.background.Wait()
}

// Open lists a table's files as they are now. Its Files are a merge.Files.
func (l *Lake) Open(ctx context.Context, name schema.Name) (*schema.Table, error) {
	t := l.tables[name]
	found, err := t.list(ctx)
	outcome := &description{at: time.Now(), err: t.failure(ctx, err)}
	if err == nil {
		outcome.table = found.shown
	}
	if ctx.Err() == nil {
		t.described.Store(outcome)
	}
	return outcome.table, outcome.err
}

// description is the outcome of a listing.
type description struct {
	table *schema.Table
	err   error
	at    time.Time
}

// DescribeAnew is Open for a caller that has no context.
func (l *Lake) DescribeAnew(name schema.Name) (*schema.Table, error) { return l.Open(l.ctx, name) }

// Describe gives a recent listing. It does not wait long, so that one slow table does not hold up a list of all.
func (l *Lake) Describe(name schema.Name) (*schema.Table, error) {
	t := l.tables[name]
	if last := t.described.Load(); last == nil || time.Since(last.at) > descriptionAge {
		done := make(chan struct{})
		l.background.Go(func() {
			defer close(done)
			_, _, _ = l.describing.Do(string(name), func() (any, error) { return l.DescribeAnew(name) }) // The table keeps the outcome.
		})
		select {
		case <-done:
		case <-time.After(descriptionWait):
		}
	}
	if last := t.described.Load(); last != nil {
		return last.table, last.err
	}
	return nil, t.failure(l.ctx, errors.New("its files are still being read for their columns; ask again, or wait for DESCRIBE"))
}

// turn is a mutex whose waiters can be cancelled.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turn) leave() { <-t }
