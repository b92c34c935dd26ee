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

// Report says what a run has done so far. Any goroutine may read it.
type Report struct {
	mu      sync.Mutex
	plan    *algebra.Plan
	stages  map[*algebra.Stage]*StageReport
	retries int
	// servers has the shards that are not read on their primaries.
	servers map[int]Server
	// leader, where set, is the report of the run that counts among those of a hedged plan.
	leader *Report
	hedged bool
}

// Progress is a report at one moment.
type Progress struct {
	// Plan is nil until one has started. Stages follows its stages.
	Plan   *algebra.Plan
	Stages []StageReport
	// Retries counts the attempts after the first.
	Retries int
	Hedged  bool
}

// StageReport says what one stage did.
type StageReport struct {
	// Work is in order of shard. A shard that was spared the stage has none.
	Work []Work
	// Sent counts the rows that went on from the router to shards.
	Sent int64
	// Unfinished has the work that has begun and not ended, in the order of its start.
	Unfinished []Start
	// Ended says that the router has all the rows of a stage that others read. The last stage ends with its statement.
	Ended bool
}

// Start says when a stage began on one shard, or at the router, for which Shard is negative.
type Start struct {
	Shard int
	At    time.Time
}

func (s *StageReport) dropUnfinished(shard int) {
	s.Unfinished = slices.DeleteFunc(s.Unfinished, func(start Start) bool { return start.Shard == shard })
}

// Work is one stage on one shard, or at the router, for which Shard is negative.
type Work struct {
	Shard       int
	Rows, Bytes int64
	Time        time.Duration
	// Filters says what became of each of the stage's reductions, and how many files it has read.
	Filters []string
	Server  Server
}

// Server says which of a shard's servers is read.
type Server uint8

// The kinds of server.
const (
	Primary        Server = iota
	CurrentReplica        // it has every commit from before the query
	StandIn               // a replica that may lack the commits of others
)

// Progress copies the report.
func (r *Report) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leader != nil {
		p := r.leader.Progress()
		p.Hedged = r.hedged
		return p
	}
	p := Progress{Plan: r.plan, Retries: r.retries}
	if r.plan != nil {
		p.Stages = algebra.Map(r.plan.Stages, func(stage *algebra.Stage) StageReport {
			did := *r.stages[stage]
			did.Work, did.Unfinished = slices.Clone(did.Work), slices.Clone(did.Unfinished)
			return did
		})
	}
	return p
}

func (r *Report) update(change func()) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		change()
	}
}

func (r *Report) begin(plan *algebra.Plan) {
	r.update(func() {
		r.plan = plan
		r.stages = make(map[*algebra.Stage]*StageReport, len(plan.Stages))
		r.servers = nil
		r.leader = nil
		for _, stage := range plan.Stages {
			r.stages[stage] = &StageReport{}
		}
	})
}

// revise keeps what the stages of a new plan have done under the last one.
func (r *Report) revise(plan *algebra.Plan) {
	r.update(func() {
		r.plan = plan
		for _, stage := range plan.Stages {
			if r.stages[stage] == nil {
				r.stages[stage] = &StageReport{}
			}
		}
	})
}

func (r *Report) retried() { r.update(func() { r.retries++ }) }

func (r *Report) forget(stage *algebra.Stage) { r.update(func() { r.stages[stage] = &StageReport{} }) }

func (r *Report) follow(leader *Report, hedged bool) {
	r.update(func() { r.leader, r.hedged = leader, hedged })
}

func (r *Report) setServer(shard int, server Server) {
	r.update(func() {
		if r.servers == nil {
			r.servers = map[int]Server{}
		}
		r.servers[shard] = server
	})
}

// start times some work until the function that it returns is called.
func (r *Report) start(began time.Time, stage *algebra.Stage, shard int, filters ...string) (done func(rows, bytes int64)) {
	if r == nil {
		return func(int64, int64) {}
	}
	r.update(func() {
		report := r.stages[stage]
		report.dropUnfinished(shard) // The interpreter may have begun the stage, and left it to the engine.
		report.Unfinished = append(report.Unfinished, Start{shard, began})
	})
	return func(rows, bytes int64) {
		r.mu.Lock()
		defer r.mu.Unlock()
		report := r.stages[stage]
		report.dropUnfinished(shard)
		report.Work = append(report.Work, Work{shard, rows, bytes, time.Since(began), filters, r.servers[shard]})
		slices.SortFunc(report.Work, func(a, b Work) int { return a.Shard - b.Shard })
	}
}

// watch times a query that is about to start, until its rows are closed.
func (r *Report) watch(began time.Time, stage *algebra.Stage, shard int, filters ...string,
) func(backends.Batches, error) (backends.Batches, error) {
	done := r.start(began, stage, shard, filters...)
	return func(rows backends.Batches, err error) (backends.Batches, error) {
		if err != nil || r == nil {
			return rows, err
		}
		c := &counted{Batches: rows}
		return &closeHook{Batches: c, after: func() { done(c.rows, c.bytes) }}, nil
	}
}

func (r *Report) ended(stage *algebra.Stage) { r.update(func() { r.stages[stage].Ended = true }) }

func (r *Report) sent(stage *algebra.Stage, rows int64) {
	r.update(func() { r.stages[stage].Sent += rows })
}

type counted struct {
	backends.Batches
	rows, bytes int64
}

func (c *counted) Next() (arrow.RecordBatch, error) {
	batch, err := c.Batches.Next()
	if err == nil {
		c.rows += batch.NumRows()
		c.bytes += int64(backends.SizeOf(batch))
	}
	return batch, err
}
