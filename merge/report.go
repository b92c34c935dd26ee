package merge

import (
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
)

const atRouter = -1

// Report says what a run did. Read it once the rows are closed.
type Report struct {
	Plan *algebra.Plan

	mu     sync.Mutex
	stages map[*algebra.Stage]*StageReport
}

// StageReport says what one stage did.
type StageReport struct {
	// Work is in order of shard. A shard that was spared the stage has none.
	Work []Work
	// Sent counts the rows that went on from the router to shards.
	Sent int64
}

// Work is one stage on one shard, or at the router, for which Shard is negative.
type Work struct {
	Shard       int
	Rows, Bytes int64
	Time        time.Duration
	// Filters says what became of each of the stage's reductions.
	Filters []string
}

// Stage says what a stage of the plan did.
func (r *Report) Stage(stage *algebra.Stage) StageReport { return *r.stages[stage] }

func (r *Report) begin(plan *algebra.Plan) {
	if r == nil {
		return
	}
	r.Plan, r.stages = plan, make(map[*algebra.Stage]*StageReport, len(plan.Stages))
	for _, stage := range plan.Stages {
		r.stages[stage] = &StageReport{}
	}
}

// start times some work until the function that it returns is called.
func (r *Report) start(stage *algebra.Stage, shard int, filters ...string) (done func(rows, bytes int64)) {
	if r == nil {
		return func(int64, int64) {}
	}
	began := time.Now()
	return func(rows, bytes int64) {
		r.mu.Lock()
		defer r.mu.Unlock()
		report := r.stages[stage]
		report.Work = append(report.Work, Work{shard, rows, bytes, time.Since(began), filters})
		slices.SortFunc(report.Work, func(a, b Work) int { return a.Shard - b.Shard })
	}
}

// watch times a query that is about to start, until its rows are closed.
func (r *Report) watch(stage *algebra.Stage, shard int, filters ...string) func(backends.Batches, error) (backends.Batches, error) {
	done := r.start(stage, shard, filters...)
	return func(rows backends.Batches, err error) (backends.Batches, error) {
		if err != nil || r == nil {
			return rows, err
		}
		c := &counted{Batches: rows}
		return &closing{Batches: c, after: func() { done(c.rows, c.bytes) }}, nil
	}
}

func (r *Report) sent(stage *algebra.Stage, rows int64) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stages[stage].Sent += rows
	}
}

type counted struct {
	backends.Batches
	rows, bytes int64
}

func (c *counted) Next() (arrow.RecordBatch, error) {
	batch, err := c.Batches.Next()
	if err == nil {
		c.rows, c.bytes = c.rows+batch.NumRows(), c.bytes+int64(sizeOf(batch))
	}
	return batch, err
}
