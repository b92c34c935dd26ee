package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"vitess.io/vitess/go/vt/sqlparser"
)

var (
	routerSetting = regexp.MustCompile(`(?i)^SET\s+kintsugi_`)
	// picksSpelling finds the operations in which one of several equal texts stands for all.
	picksSpelling = regexp.MustCompile(`(?i)\b(GROUP BY|GROUP_CONCAT|DISTINCT|MIN|MAX|UNION|INTERSECT|EXCEPT|ANY_VALUE|OVER)\b|\bLIMIT[^()]*\)`)
)

// expectation is MySQL's answer to a query, with the freedom that the query leaves.
type expectation struct {
	*answer
	likeness likeness
	judge    client
	ending   ending
	ties     [][]row
}

func (c client) expect(query string) *expectation {
	a := c.ask(query)
	return &expectation{answer: a, likeness: likeness{a.kinds, picksSpelling.MatchString(query)}, judge: c, ending: endingOf(query)}
}

// fault says how an answer is not one that MySQL may give, or is "". Its first word is the kind of fault.
func (e *expectation) fault(got *answer) string {
	switch {
	case got.errorNumber() != e.errorNumber():
		return fmt.Sprintf("error: %v; MySQL's: %v", got.err, e.err)
	case e.err != nil:
		return ""
	case !slices.Equal(got.names, e.names):
		return fmt.Sprintf("names: %q; MySQL's: %q", got.names, e.names)
	case !slices.Equal(got.kinds, e.kinds):
		return fmt.Sprintf("types: %v; MySQL's: %v", got.kinds, e.kinds)
	case slices.EqualFunc(got.rows, e.rows, e.likeness.same):
		return ""
	case len(got.rows) != len(e.rows) || !e.ending.limited:
		extra, missing := e.likeness.without(got.rows, e.rows), e.likeness.without(e.rows, got.rows)
		if len(extra)+len(missing) > 0 {
			return fmt.Sprintf("rows: %d, and MySQL has %d; extra %v, missing %v", len(got.rows), len(e.rows), extra[:min(len(extra), 3)], missing[:min(len(missing), 3)])
		}
		if !e.ending.ordered {
			return ""
		}
	}
	return e.faultOfSequence(got.rows)
}

func (e *expectation) faultOfSequence(rows []row) string {
	if e.ties == nil {
		if err := e.findTies(); err != nil {
			return fmt.Sprintf("order: not MySQL's, which cannot list the ties: %v", err)
		}
	}
	start := -e.ending.offset
	for _, tied := range e.ties {
		from, to := min(max(start, 0), len(rows)), min(max(start+len(tied), 0), len(rows))
		if stray := e.likeness.without(rows[from:to], tied); len(stray) > 0 {
			return fmt.Sprintf("rows: %v is among rows %d to %d, where MySQL has %v", stray[0], from+1, to, tied[:min(len(tied), 3)])
		}
		start += len(tied)
	}
	return ""
}

// findTies cuts the rows of the query without its LIMIT into runs that its ORDER BY leaves open.
// It breaks the ties both ways: a run ends wherever the two sequences have held the same rows.
func (e *expectation) findTies() error {
	if !e.ending.ordered {
		all := e.judge.ask(e.ending.body)
		e.ties = [][]row{all.rows}
		return all.err
	}
	up, down := e.ending.body+"\n", e.ending.body+"\n"
	for i := range e.names {
		up, down = up+fmt.Sprintf(", %d", i+1), down+fmt.Sprintf(", %d DESC", i+1)
	}
	a, b := e.judge.ask(up), e.judge.ask(down)
	if a.err != nil || len(a.rows) != len(b.rows) {
		return fmt.Errorf("%d and %d rows: %w", len(a.rows), len(b.rows), a.err)
	}
	// The rows of a run may differ in their floats alone, so keys only find where one may end.
	start, surplus, alike := 0, map[string]int{}, likeness{e.kinds, true}
	for i := range a.rows {
		for j, r := range []row{a.rows[i], b.rows[i]} {
			key := alike.key(r)
			if surplus[key] += 2*j - 1; surplus[key] == 0 {
				delete(surplus, key)
			}
		}
		// No column breaks the tie of two spellings.
		respelled := i+1 < len(a.rows) && alike.same(a.rows[i], a.rows[i+1])
		if i == len(a.rows)-1 || len(surplus) == 0 && alike.without(a.rows[start:i+1], b.rows[start:i+1]) == nil && !respelled {
			e.ties, start = append(e.ties, a.rows[start:i+1]), i+1
		}
	}
	return nil
}

// ending describes a query's outermost ORDER BY and LIMIT.
type ending struct {
	// body is the query up to its LIMIT.
	body             string
	ordered, limited bool
	offset           int
}

var limitOffset = regexp.MustCompile(`(?i)^\s*(\d+)\s*,|OFFSET\s+(\d+)`)

func endingOf(query string) ending {
	query = strings.TrimRight(query, "; \n")
	e := ending{body: query}
	tokens := sqlparser.NewTestParser().NewStringTokenizer(query)
	for depth := 0; ; {
		before := tokens.Pos
		switch kind, _ := tokens.Scan(); {
		case kind == 0 || kind == sqlparser.LEX_ERROR:
			return e
		case kind == '(':
			depth++
		case kind == ')':
			depth--
		case kind == sqlparser.ORDER && depth == 0:
			e.ordered = true
		case kind == sqlparser.LIMIT && depth == 0:
			e.body, e.limited = query[:before], true
			if m := limitOffset.FindStringSubmatch(query[tokens.Pos:]); m != nil {
				e.offset, _ = strconv.Atoi(m[1] + m[2])
			}
		}
	}
}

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
		{"SELECT missing", "SELECT missing()", false},
	} {
		if fault := judge.expect(c.query).fault(judge.ask(c.other)); (fault == "") != c.allowed {
			t.Errorf("%s\nanswered as %s: fault %q", c.query, c.other, fault)
		}
	}
}
