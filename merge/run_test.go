package merge_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/algebra"
	"kintsugi/merge"
	"kintsugi/schema"
	"kintsugi/testenv/fake"
)

// TestRun runs the cases of testdata/*.txt. Each has a query on its first line, and then the replies of the fake cluster:
//
//	s1 orders: 1, paid | 2, NULL     s1 gives two rows to a statement that contains "orders"
//	s2 orders: fails disconnected    s2 fails the first such statement
//
// The output has what the places in log=(s1, router) were asked, and the result. A case also takes system variables,
// down=(s1, s2), and engine, which keeps small stages in the router's engine. Rows that may come in any order are sorted.
func TestRun(t *testing.T) {
	catalog := fake.NewCatalog(t)
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		sql, script, _ := strings.Cut(c.Input, "\n")
		stages, err := catalog.Plan(t.Context(), fake.SessionOf(c), sql)
		if err != nil {
			t.Fatalf("%s: %v", c.Pos, err)
		}
		cluster := catalog.NewCluster(readReplies(t, script))
		c.MaybeScanArgs(t, "down", &cluster.Down)
		var report merge.Report
		outcome := run(t, cluster, stages, merge.Settings{Report: &report, ForceEngine: c.HasArg("engine")})
		if open, held := cluster.OpenConnections(), cluster.Budget.Held(); open != 0 || held != 0 {
			t.Errorf("%s: %d connections and %d bytes were not released", c.Pos, open, held)
		}
		var places, lines []string
		c.MaybeScanArgs(t, "log", &places)
		for _, place := range places {
			log := cluster.Log(place)
			if log == nil {
				log = []string{"(not asked)"}
			}
			for _, statement := range log {
				lines = append(lines, place+"> "+statement)
			}
		}
		for _, why := range report.Progress().Plan.Revisions {
			lines = append(lines, "planned again: "+why)
		}
		if c.HasArg("retries") {
			lines = append(lines, fmt.Sprint("retries: ", report.Progress().Retries))
		}
		return strings.Join(append(lines, outcome), "\n")
	})
}

func run(t *testing.T, cluster *fake.Cluster, p *algebra.Plan, settings merge.Settings) string {
	rows, err := merge.Run(t.Context(), &cluster.Cluster, p, settings)
	if errors.Is(err, merge.ErrCannotSend) {
		return "plan again: " + err.Error()
	}
	if err != nil {
		return fake.FormatError(t, err)
	}
	last := p.Stages[len(p.Stages)-1]
	lines, err := fake.FormatRows(rows, algebra.Pick(last.Types(), p.Result))
	if err != nil {
		t.Fatalf("the error came after the first row: %v", err)
	}
	if len(last.Exchange.Order) == 0 {
		slices.Sort(lines)
	}
	if len(lines) == 0 {
		return "result: no rows"
	}
	return "result: " + strings.Join(lines, " ")
}

var failures = map[string]error{
	"fails disconnected": schema.ErrShardDown.Errorf("the connection broke"),
	"fails replaced":     schema.ErrTableChanged.Errorf("the table was replaced"),
	"fails otherwise":    schema.ErrUnknown.Errorf("the shard refuses"),
}

func readReplies(t *testing.T, script string) []fake.Reply {
	var replies []fake.Reply
	for line := range strings.Lines(script) {
		head, body, ok := strings.Cut(strings.TrimSpace(line), ": ")
		if !ok {
			t.Fatalf("this reply lacks a colon: %s", line)
		}
		reply := fake.Reply{Err: failures[body]}
		reply.Place, reply.Text, _ = strings.Cut(head, " ")
		if reply.Err == nil {
			reply.Rows = algebra.Map(strings.Split(body, " | "), func(row string) []string { return strings.Split(row, ", ") })
		}
		replies = append(replies, reply)
	}
	return replies
}
