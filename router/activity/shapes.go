package activity

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

const (
	// mostShapes bounds the shapes that are counted. The one that was seen longest ago goes first.
	mostShapes = 500
	// mostExamples is how many of a shape's latest different queries are kept, to show how its literals vary.
	mostExamples = 3
	// paramBytes is about what a parameter takes besides its text.
	paramBytes = 128
)

// Scope is what a session adds to the meaning of a query's text.
type Scope struct {
	Database, Zone, SQLMode string
	Collation               schema.Collation
}

// Query is a client's query while it runs.
type Query struct {
	Scope
	Parsed *parse.Parsed
	Params []*algebra.Const
}

// Shape is the heavy queries that differ only in their parameters and in the literals of their WHERE clauses.
type Shape struct {
	Scope
	Mode parse.Mode
	Runs int64
	// Time is that of all runs, without their waits in the queue.
	Time time.Duration
	// Examples has the latest last.
	Examples []Example
}

// Example is one query of a shape.
type Example struct {
	Text   string
	Params []*algebra.Const
	Began  time.Time
}

type shapeKey struct {
	Scope
	mode parse.Mode
	text string
}

// shapes has a mutex of its own, which a lookup never takes.
type shapes struct {
	mu   sync.Mutex
	seen *simplelru.LRU[shapeKey, Shape]
}

func newShapes() *shapes {
	seen, _ := simplelru.NewLRU[shapeKey, Shape](mostShapes, nil) // It fails only on a size below 1.
	return &shapes{seen: seen}
}

// CountAs has the statement counted under a query's shape, if it turns out to be heavy.
func (s *Statement) CountAs(query Query) { s.query = query }

// observe leaves out a query that had no plan to run, as one from the result cache, and one that reads past a row rule.
func (s *shapes) observe(query Query, r *Record, ran *algebra.Plan) {
	if query.Parsed == nil || ran == nil || r.PlanConcealed || plan.Light(ran) || query.bytes() > longestText {
		return
	}
	key := shapeKey{query.Scope, query.Parsed.Mode(), query.Parsed.Shape()}
	// The text and the values may be parts of a larger buffer.
	example := Example{Text: strings.Clone(query.Parsed.Text), Params: algebra.Map(query.Params, cloneConst), Began: r.Began}
	s.mu.Lock()
	defer s.mu.Unlock()
	shape, _ := s.seen.Get(key)
	others := slices.DeleteFunc(slices.Clone(shape.Examples), example.repeats)
	s.seen.Add(key, Shape{
		Scope: key.Scope, Mode: key.mode, Runs: shape.Runs + 1, Time: shape.Time + r.Took - r.Queued,
		Examples: append(slices.Delete(others, 0, max(len(others)+1-mostExamples, 0)), example),
	})
}

func (q Query) bytes() int {
	bytes := len(q.Parsed.Text)
	for _, param := range q.Params {
		bytes += paramBytes + len(param.Value.Text())
	}
	return bytes
}

func cloneConst(c *algebra.Const) *algebra.Const {
	return &algebra.Const{Value: c.Value.Clone(), T: c.T}
}

func (e Example) repeats(other Example) bool {
	return e.Text == other.Text && reflect.DeepEqual(e.Params, other.Params)
}

// Shapes lists the heavy queries of all accounts, with their literals. The one that was seen last comes last.
func (j *Journal) Shapes() []Shape {
	j.shapes.mu.Lock()
	defer j.shapes.mu.Unlock()
	return j.shapes.seen.Values()
}
