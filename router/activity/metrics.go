package activity

import (
	"errors"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"kintsugi/algebra"
	"kintsugi/merge"
	"kintsugi/schema"
	"kintsugi/txn"
)

// outcome is a class of failure. An alarming one is the operator's business, and not only the client's.
type outcome struct {
	label    string
	alarming bool
}

var outcomes = map[schema.Code]outcome{
	schema.ErrShardDown:    {"shard_down", true},
	txn.ErrInDoubt:         {"shard_down", true},
	schema.ErrBusy:         {"busy", true},
	schema.ErrOutOfMemory:  {"out_of_memory", true},
	schema.ErrQueryTimeout: {"timeout", true},
	schema.ErrInterrupted:  {"cancelled", false},
}

func outcomeOf(failure error) outcome {
	if known, ok := errors.AsType[*schema.Error](failure); ok && outcomes[known.Code].label != "" {
		return outcomes[known.Code]
	}
	return outcome{label: "error"}
}

// metrics has its labels looked up beforehand, so that counting a statement takes a few atomic additions.
type metrics struct {
	all             []prometheus.Collector
	statements      *prometheus.CounterVec
	query, write    kindMetrics
	queued          prometheus.Histogram
	retries, hedges prometheus.Counter
	// shards goes by number, and is replaced when the topology gains some.
	shards  atomic.Pointer[[]shardMetrics]
	ofShard func(name string) shardMetrics
}

type kindMetrics struct {
	name     string
	ok, rows prometheus.Counter
	seconds  prometheus.Observer
}

type shardMetrics struct{ stages, onReplica, rows, bytes, seconds prometheus.Counter }

func newMetrics(shards []string) *metrics {
	m := &metrics{}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		m.all = append(m.all, counter)
		return counter
	}
	buckets := []float64{0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600}
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "kintsugi_statement_seconds", Help: "Time from a statement's start to its last row.", Buckets: buckets}, []string{"kind"})
	m.queued = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "kintsugi_queue_seconds", Help: "Time that heavy statements waited for their turn.", Buckets: buckets})
	m.all = append(m.all, seconds, m.queued)
	m.statements = counters("kintsugi_statements_total", "Statements that have ended.", "kind", "outcome")
	rows := counters("kintsugi_rows_total", "Rows returned or changed.", "kind")
	kind := func(name string) kindMetrics {
		for _, o := range outcomes {
			m.statements.WithLabelValues(name, o.label)
		}
		m.statements.WithLabelValues(name, "error")
		return kindMetrics{name, m.statements.WithLabelValues(name, "ok"), rows.WithLabelValues(name), seconds.WithLabelValues(name)}
	}
	m.query, m.write = kind("query"), kind("write")
	m.retries = counters("kintsugi_retries_total", "New attempts after a lost connection.").WithLabelValues()
	m.hedges = counters("kintsugi_hedges_total", "Queries that were started a second time, on replicas.").WithLabelValues()
	stages := counters("kintsugi_shard_stages_total", "Stages that a shard ran.", "shard", "server")
	shardRows := counters("kintsugi_shard_rows_total", "Rows read from a shard.", "shard")
	shardBytes := counters("kintsugi_shard_bytes_total", "Bytes of the rows read from a shard.", "shard")
	shardSeconds := counters("kintsugi_shard_seconds_total", "Time of the stages that a shard ran.", "shard")
	m.ofShard = func(name string) shardMetrics {
		return shardMetrics{stages.WithLabelValues(name, "primary"), stages.WithLabelValues(name, "replica"),
			shardRows.WithLabelValues(name), shardBytes.WithLabelValues(name), shardSeconds.WithLabelValues(name)}
	}
	m.shards.Store(new(algebra.Map(shards, m.ofShard)))
	return m
}

// SetShards names the shards anew, after the topology has gained some.
func (j *Journal) SetShards(names []string) {
	j.metrics.shards.Store(new(algebra.Map(names, j.metrics.ofShard)))
}

// Collectors gives the metrics of statements.
func (j *Journal) Collectors() []prometheus.Collector { return j.metrics.all }

func (m *metrics) observe(r *Record, progress merge.Progress, failure error) {
	kind := &m.query
	if r.Writes {
		kind = &m.write
	}
	if failure == nil {
		kind.ok.Inc()
	} else {
		m.statements.WithLabelValues(kind.name, outcomeOf(failure).label).Inc()
	}
	kind.seconds.Observe(r.Took.Seconds())
	kind.rows.Add(float64(r.Rows))
	if m.retries.Add(float64(progress.Retries)); progress.Hedged {
		m.hedges.Inc()
	}
	shards := *m.shards.Load()
	for _, stage := range progress.Stages {
		for _, work := range stage.Work {
			if work.Shard >= 0 && work.Shard < len(shards) {
				shards[work.Shard].observe(work)
			}
		}
	}
}

func (m *shardMetrics) observe(work merge.Work) {
	if work.Server != merge.Primary {
		m.onReplica.Inc()
	} else {
		m.stages.Inc()
	}
	m.rows.Add(float64(work.Rows))
	m.bytes.Add(float64(work.Bytes))
	m.seconds.Add(work.Time.Seconds())
}
