// Package activity keeps track of a router's statements, for the log, the metrics, the console and the advice.
package activity

import (
	"context"
	"crypto/rand"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"kintsugi/merge"
	"kintsugi/schema"
)

const (
	// kept is how many ended statements are remembered, and as many again of the slow or failed ones.
	kept = 100
	// longestText is how much of a statement is shown. One that is longer is remembered without its plan, which is as large.
	longestText = 16 << 10
	// notableTime keeps a statement from being pushed out by a flood of lookups.
	notableTime = 100 * time.Millisecond
)

// Journal may be used by any number of goroutines.
type Journal struct {
	// prefix tells this run of the router from any other, in a shard's log.
	prefix  string
	slow    time.Duration
	metrics *metrics
	shapes  *shapes

	mu              sync.Mutex
	count           uint64
	running         map[*Statement]bool
	recent, notable ring
}

type ring struct {
	statements [kept]*Statement
	next       int
}

func (r *ring) add(s *Statement) { r.statements[r.next], r.next = s, (r.next+1)%kept }

// Origin is what is known of a statement before it runs.
type Origin struct {
	User       string
	Connection uint64
	Text       string
	Writes     bool
}

// Statement is one that runs, or has ended.
type Statement struct {
	journal *Journal
	// Record and report are guarded by the journal's mutex.
	record Record
	report *merge.Report
	// query is set by CountAs, and belongs to whoever runs the statement.
	query Query
}

// Record is a statement at one moment.
type Record struct {
	Origin
	ID    string
	Began time.Time
	// Took includes Queued.
	Took, Queued   time.Duration
	Waiting, Ended bool
	Rows           int64
	// PlanConcealed says that only an admin may see the plan and its progress.
	PlanConcealed bool
	// Failure is for admins, and Redacted is the same for a reader.
	Failure, Redacted string
	merge.Progress
}

// NewJournal logs the statements that take longer than slow, unless that is 0.
func NewJournal(shards []string, slow time.Duration) *Journal {
	return &Journal{
		prefix: strings.ToLower(rand.Text()[:6]) + "-", slow: slow, metrics: newMetrics(shards), shapes: newShapes(),
		running: map[*Statement]bool{},
	}
}

// Begin notes a statement, whose run will fill the report. It must End.
func (j *Journal) Begin(origin Origin, report *merge.Report) (s *Statement, id string) {
	s = &Statement{journal: j, record: Record{Origin: origin, Began: time.Now()}, report: report}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.count++
	s.record.ID, j.running[s] = j.prefix+strconv.FormatUint(j.count, 10), true
	return s, s.record.ID
}

// Wait notes the time that the statement spends in a queue.
func (s *Statement) Wait(wait func() error) error {
	j, began := s.journal, time.Now()
	j.mu.Lock()
	s.record.Waiting = true
	j.mu.Unlock()
	err := wait()
	j.metrics.queued.Observe(time.Since(began).Seconds())
	j.mu.Lock()
	s.record.Waiting, s.record.Queued = false, time.Since(began)
	j.mu.Unlock()
	return err
}

// ConcealPlan keeps the statement's plan from its own account.
func (s *Statement) ConcealPlan() {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.record.PlanConcealed = true
}

// End notes the rows that were returned or changed, and the failure, if any.
func (s *Statement) End(rows int64, failure error) {
	j, progress := s.journal, s.report.Progress()
	j.mu.Lock()
	r := &s.record
	r.Took, r.Ended, r.Rows, r.Progress, s.report = time.Since(r.Began), true, rows, progress, nil
	if failure != nil {
		r.Failure, r.Redacted = cut(failure.Error()), cut(schema.Redact(failure))
	}
	if len(r.Text) > longestText {
		r.Text, r.Plan, r.Stages = cut(r.Text), nil, nil
	}
	delete(j.running, s)
	if j.recent.add(s); failure != nil || r.Took >= notableTime {
		j.notable.add(s)
	}
	j.mu.Unlock()
	j.metrics.observe(r, progress, failure)
	j.log(r, failure)
	j.shapes.observe(s.query, r, progress.Plan)
	s.query = Query{}
}

func (j *Journal) log(r *Record, failure error) {
	level, event := slog.LevelDebug, "statement"
	switch {
	case failure != nil && outcomeOf(failure).alarming:
		level, event = slog.LevelWarn, "statement failed"
	case j.slow > 0 && r.Took >= j.slow:
		level, event = slog.LevelWarn, "slow statement"
	case r.Retries > 0:
		level, event = slog.LevelInfo, "statement retried"
	}
	if !slog.Default().Enabled(context.Background(), level) {
		return
	}
	facts := []slog.Attr{
		slog.String("id", r.ID), slog.String("user", r.User), slog.Uint64("connection", r.Connection),
		slog.Float64("seconds", r.Took.Round(time.Microsecond).Seconds()), slog.Float64("queued_seconds", r.Queued.Round(time.Microsecond).Seconds()),
		slog.Int64("rows", r.Rows), slog.Int("retries", r.Retries), slog.String("sql", WithoutPasswords(r.Text)),
	}
	if failure != nil {
		facts = append(facts, slog.String("error", WithoutPasswords(r.Failure)))
	}
	slog.LogAttrs(context.Background(), level, event, facts...)
}

// cut copies what it keeps, so that the rest can be freed.
func cut(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}

var urlPassword = regexp.MustCompile(`(://[^\s:/@]*:)[^\s@]+@`)

// WithoutPasswords masks the password of each URL in a text.
func WithoutPasswords(text string) string { return urlPassword.ReplaceAllString(text, "$1***@") }

// Records lists the running and the remembered statements that pass a test, the newest first.
func (j *Journal) Records(wanted func(*Record) bool) (records []Record) {
	j.mu.Lock()
	seen := map[*Statement]bool{nil: true}
	add := func(s *Statement) {
		if !seen[s] && wanted(&s.record) {
			r := s.record
			if !r.Ended {
				r.Took, r.Text, r.Progress = time.Since(r.Began), cut(r.Text), s.report.Progress()
			}
			records = append(records, r)
		}
		seen[s] = true
	}
	for s := range j.running {
		add(s)
	}
	for i := range kept {
		add(j.recent.statements[i])
		add(j.notable.statements[i])
	}
	j.mu.Unlock()
	for i := range records {
		records[i].Text, records[i].Failure = WithoutPasswords(records[i].Text), WithoutPasswords(records[i].Failure)
		records[i].Redacted = WithoutPasswords(records[i].Redacted)
	}
	slices.SortFunc(records, func(a, b Record) int { return b.Began.Compare(a.Began) })
	return records
}
