package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kintsugi/schema"
	"kintsugi/testenv"
)

var (
	randomQueries = flag.Uint64("random.queries", 0, "run so many random queries, each on one layout, in place of the quick test")
	randomSeed    = flag.Uint64("random.seed", 1, "the seed of the first random query; each next one takes the next number")
	randomFaults  = flag.Int("random.faults", 10, "stop after so many faults")
)

const (
	quickQueries = 150
	// Larger answers come from products of tables, and only take time.
	mostRows = 3000
)

// trial is one way to run a query.
type trial struct {
	layout, pushdown, join, reduce string
	// statistics is "true", "none", or "wrong" for those that make tables seem larger by random factors.
	statistics string
	seed       uint64
}

func trialsOf(seed uint64, quick bool) []trial {
	r := rand.New(rand.NewPCG(seed, 1))
	draw := func(layout, pushdown string) trial {
		join := pick(r, "auto", "broadcast", "shuffle", "router")
		// Each sliced join takes some eighty stages.
		if r.IntN(25) == 0 {
			join = "sliced"
		}
		return trial{layout, pushdown, join, pick(r, "auto", "keys", "bloom", "off"), pick(r, "true", "none", "wrong"), seed}
	}
	if !quick {
		return []trial{draw(pick(r, layouts...), pick(r, "on", "on", "on", "on", "on", "on", "on", "off"))}
	}
	trials := []trial{draw(pick(r, layouts...), "off")}
	for _, layout := range layouts {
		trials = append(trials, draw(layout, "on"))
	}
	return trials
}

func (tr trial) settings() string {
	return fmt.Sprintf("SET kintsugi_pushdown = '%s', kintsugi_join = '%s', kintsugi_reduce = '%s'", tr.pushdown, tr.join, tr.reduce)
}

// misinform changes a router's statistics in place, until undo is called: a router that had none would gather them at once.
// Tables as small as these would otherwise never get the plans of large ones.
func (tr trial) misinform(tables []*schema.Table) (undo func()) {
	r, known := rand.New(rand.NewPCG(tr.seed, 2)), make([]*schema.Statistics, len(tables))
	for i, table := range tables {
		factor := math.Pow10(r.IntN(9))
		switch known[i] = table.Stats; {
		case tr.statistics == "none":
			table.Stats = nil
		case tr.statistics == "wrong" && table.Stats != nil:
			table.Stats = inflated(*table.Stats, factor)
		}
	}
	return func() {
		for i, table := range tables {
			table.Stats = known[i]
		}
	}
}

// inflated keeps columns with few values as they are.
func inflated(s schema.Statistics, factor float64) *schema.Statistics {
	s.Columns = slices.Clone(s.Columns)
	for i, column := range s.Columns {
		if 2*column.Distinct > float64(s.Rows) {
			s.Columns[i].Distinct *= factor
		}
	}
	s.Rows *= int64(factor)
	return &s
}

// examiner asks MySQL and the routers.
type examiner struct {
	t *testing.T
	// world has the shop's rows.
	world *world
	// literalJudge runs queries as they are written, without the rewrites in which MySQL has bugs.
	judge, literalJudge client
	routers             map[string]client
}

const wholeConcat = "SET group_concat_max_len = 1000000"

func (e *examiner) seatJudges() {
	e.judge, e.literalJudge = shop.reference(e.t).connect(e.t), shop.reference(e.t).connect(e.t)
	e.judge.exec(wholeConcat, "SET max_execution_time = 1000")
	e.literalJudge.exec(wholeConcat, "SET max_execution_time = 5000", "SET optimizer_switch = 'derived_merge=off,derived_condition_pushdown=off,"+
		"semijoin=off,materialization=off,hash_set_operations=off,block_nested_loop=off,index_condition_pushdown=off,skip_scan=off'")
}

// revive starts MySQL again after a query has crashed it, which takes its shards down too.
func (e *examiner) revive(query string) {
	if e.judge.db.Ping() == nil {
		return
	}
	e.t.Logf("MySQL crashed at %s", query)
	testenv.MySQL(e.t).Stop()
	testenv.MySQL(e.t).Start(e.t)
	e.seatJudges()
	for _, router := range e.routers {
		for start := time.Now(); router.ask("SELECT COUNT(*) FROM orders").err != nil && time.Since(start) < patience; {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func newExaminer(t *testing.T, w *world, layouts ...string) *examiner {
	e := &examiner{t: t, world: w, routers: map[string]client{}}
	e.seatJudges()
	for _, layout := range layouts {
		e.routers[layout] = w.cluster(t, layout).connect(t)
		e.routers[layout].exec(wholeConcat)
		for _, table := range shopTables {
			e.routers[layout].exec("ANALYZE TABLE " + table.name)
		}
	}
	return e
}

// The outcomes of a trial that are no fault.
const (
	agreed       = "agreed"
	contradicted = "MySQL contradicts itself"
)

// expect returns nil where MySQL refuses a query, is slow or has too many rows.
func (e *examiner) expect(query string) *expectation {
	if want := e.judge.expect(query); want.err == nil && len(want.rows) <= mostRows {
		return want
	}
	e.revive(query)
	return nil
}

// outcome is agreed, contradicted or a fault.
func (e *examiner) outcome(query string, want *expectation, tr trial) string {
	defer tr.misinform(e.world.cluster(e.t, tr.layout).Router.Tables())()
	e.routers[tr.layout].exec(tr.settings())
	got := e.routers[tr.layout].ask(query)
	fault := want.fault(got)
	if fault == "" {
		return agreed
	}
	if second := e.literalJudge.expect(query); second.err == nil && second.fault(got) == "" {
		return contradicted
	}
	e.revive(query)
	return fault
}

var faultKind = regexp.MustCompile(`^\w+:(\nrouter: Error \d+)?`)

func (e *examiner) report(marked, fault string, tr trial) {
	small := shrink(marked, func(query string) bool {
		want := e.expect(query)
		if want == nil || aggregatesConstant(query) {
			return false
		}
		outcome := e.outcome(query, want, tr)
		if faultKind.FindString(outcome) != faultKind.FindString(fault) {
			return false
		}
		fault = outcome
		return true
	})
	e.t.Errorf("%v\n%s\n%.700s", tr, small, fault)
}

func TestRandomAnswers(t *testing.T) {
	newExaminer(t, shop, layouts...).examine(func(seed uint64) []trial { return trialsOf(seed, *randomQueries == 0) })
}

// unevenShop has its tables on lists of shards that are equal, reversed, nested, overlapping and apart.
var unevenShop = &world{script: shopScript, placements: func(testing.TB) string {
	return `database: store
tables:
  customers:   {hash: id, shards: [s3, s1]}
  orders:      {hash: id, shards: [s4, s2, s3]}
  order_lines: {hash: order_id, shards: [s4, s2, s3]}
  returns:     {hash: order_id, shards: [s3, s2, s4]}
  refunds:     {hash: order_id}
  products:    {replicated: true, shards: [s2, s3, s4]}
  regions:     {shard: s2}
  visits:      {range: day, bounds: [2024-04-01, 2024-10-01], shards: [s4, s1, s2]}
  coupons:     {hash: code, shards: [s4]}
  accounts:    {modulo: id, shards: [s4, s2]}
  clicks:      {scattered: true, shards: [s1, s3]}
  devices:     {hash: customer_id, shards: [s3, s1]}`
}}

func TestRandomAnswersOnShardLists(t *testing.T) {
	newExaminer(t, unevenShop, "mpep").examine(func(seed uint64) []trial {
		tr := trialsOf(seed, false)[0]
		tr.layout = "mpep"
		return []trial{tr}
	})
}

// examine holds the answers to random queries against MySQL's, in each of their trials.
func (e *examiner) examine(trials func(seed uint64) []trial) {
	t := e.t
	queries, tally := cmp.Or(*randomQueries, quickQueries), map[string]int{}
	for seed := *randomSeed; seed < *randomSeed+queries && tally["faults"] < *randomFaults; seed++ {
		if tally["queries"]++; seed%500 == 0 {
			t.Log(seed, tally)
		}
		marked := randomQuery(seed)
		query := unmarked(marked)
		want := e.expect(query)
		if want == nil {
			tally["not answered by MySQL"]++
			continue
		}
		if len(want.rows) > 0 {
			tally["with rows"]++
		} else if seed%3 > 0 {
			tally["passed over for having no rows"]++
			continue
		}
		for _, tr := range trials(seed) {
			outcome := e.outcome(query, want, tr)
			if strings.Contains(outcome, ":") {
				tally["faults"]++
				e.report(marked, outcome, tr)
				break
			}
			tally[outcome]++
		}
	}
	if t.Log(tally); queries >= quickQueries && tally["with rows"] < tally["queries"]/3 {
		t.Error("too few of the queries have rows for the test to mean much")
	}
}

// Planning alone is some ten times as quick, and finds the plans that cannot be made or printed.
func TestRandomPlans(t *testing.T) {
	e, faults := newExaminer(t, shop, layouts...), 0
	for seed := *randomSeed; seed < *randomSeed+cmp.Or(*randomQueries, 10*quickQueries) && faults < *randomFaults; seed++ {
		tr := trialsOf(seed, false)[0]
		router, undo := e.routers[tr.layout], tr.misinform(shop.cluster(t, tr.layout).Router.Tables())
		router.exec(tr.settings())
		var failure error
		fails := func(query string) bool {
			plan := router.ask("EXPLAIN " + query)
			if plan.err == nil || e.expect(query) == nil {
				return false
			}
			failure = plan.err
			return true
		}
		if marked := randomQuery(seed); fails(unmarked(marked)) {
			faults++
			small := shrink(marked, fails)
			t.Errorf("%v\n%s\n%.700v", tr, small, failure)
		}
		undo()
	}
}
