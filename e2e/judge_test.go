package e2e

import (
	"regexp"
	"testing"

	"kintsugi/router/parse"
	"kintsugi/verify"
)

var routerSetting = regexp.MustCompile(`(?i)^SET\s+kintsugi_`)

// expectation is MySQL's answer to a query, with the freedom that the query leaves.
type expectation struct {
	*answer
	allowed *verify.Expectation
}

func (c client) expect(query string) *expectation {
	allowed := verify.Expect(query, parse.Mode{}, func(query string) *verify.Answer { return c.askWhole(query) })
	return &expectation{answerOf(allowed.Answer), allowed}
}

func (e *expectation) fault(got *answer) string { return e.allowed.Fault(got.whole) }

func TestJudgeAllowsOnlyWhatMySQLLeavesOpen(t *testing.T) {
	judge := shop.reference(t).connect(t)
	const from = " FROM (VALUES ROW(1, 'a', 1), ROW(2, 'b', 2), ROW(2, 'c', 3), ROW(3, 'A', 4)) v (k, s, n) "
	for _, c := range []struct {
		query, other string
		allowed      bool
	}{
		{"SELECT n" + from, "SELECT n" + from + "ORDER BY n DESC", true},
		{"SELECT n" + from + "ORDER BY k", "SELECT n" + from + "ORDER BY k, n DESC", true},
		{"SELECT n" + from + "ORDER BY k", "SELECT n" + from + "ORDER BY s", false},
		{"SELECT n" + from + "ORDER BY k LIMIT 1, 1", "SELECT 3 n", true},
		{"SELECT n" + from + "ORDER BY k LIMIT 1 OFFSET 1", "SELECT 4 n", false},
		{"SELECT n" + from + "LIMIT 1", "SELECT 4 n", true},
		{"SELECT n" + from + "LIMIT 2", "SELECT 4 n UNION ALL SELECT 4", false},
		{"SELECT k" + from, "SELECT DISTINCT k" + from, false},
		{"SELECT MIN(s) s" + from, "SELECT 'Á' s", true},
		{"SELECT 'a' s", "SELECT 'A' s", false},
		{"SELECT 1.0 n", "SELECT 1.00 n", false},
		{"SELECT 1 n", "SELECT '1' n", false},
		{"SELECT 1 n", "SELECT 1 m", false},
		{"SELECT 1e0 n", "SELECT 1.0000000001e0 n", true},
		{"SELECT 1e0 n", "SELECT 1.00000001e0 n", false},
		{"(SELECT n" + from + "ORDER BY k)", "SELECT n" + from + "ORDER BY s", false},
		{"SELECT k" + from + "ORDER BY n DIV 3", "SELECT * FROM (VALUES ROW(2), ROW(1), ROW(3), ROW(2)) v (k)", true},
		{"SELECT k" + from + "ORDER BY n DIV 3", "SELECT * FROM (VALUES ROW(2), ROW(2), ROW(1), ROW(3)) v (k)", false},
		{"SELECT JSON_ARRAY(n) j" + from + "ORDER BY k", "SELECT JSON_ARRAY(n) j" + from + "ORDER BY k, n DESC", true},
		{"SELECT missing", "SELECT missing()", false},
	} {
		if fault := judge.expect(c.query).fault(judge.ask(c.other)); (fault == "") != c.allowed {
			t.Errorf("%s\nanswered as %s: fault %q", c.query, c.other, fault)
		}
	}
}
