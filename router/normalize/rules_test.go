package normalize_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"kintsugi/algebra"
	"kintsugi/router/plan"
	"kintsugi/testenv/fake"
)

// pass is one run of a rule over a tree.
type pass struct{ rule, before, after string }

// trace plans a query, and lists the passes of all rules.
func trace(t *testing.T, catalog *fake.Catalog, s fake.Session, sql string) ([]pass, error) {
	query, err := catalog.Bind(t.Context(), s, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var passes []pass
	options := catalog.Options(s)
	options.Trace = func(rule string, before, after algebra.Rel) {
		passes = append(passes, pass{rule, algebra.Format(before), algebra.Format(after)})
	}
	_, err = plan.Build(t.Context(), query.Rel, query.Columns, options)
	return passes, err
}

// TestRules runs the cases of testdata/*.txt. Each names a rule. Whether it fires is checked even under -rewrite.
//
//	fires RULE    prints the tree before and after the rule, which must differ
//	skips RULE    prints the tree, which the rule must leave as it is
//	refuses RULE  prints the error, which must come from the rule
func TestRules(t *testing.T) {
	catalog := fake.NewCatalog(t)
	fake.RunCases(t, func(t *testing.T, c *datadriven.TestData) string {
		rule := c.CmdArgs[0].Key
		passes, err := trace(t, catalog, fake.SessionOf(c), c.Input)
		if c.Cmd == "refuses" && err != nil && passes[len(passes)-1].rule == rule {
			return fake.FormatError(t, err)
		}
		own, _ := algebra.Split(passes, func(p pass) bool { return p.rule == rule })
		if err != nil || len(own) == 0 {
			t.Fatalf("%s: %s ran %d times, and planning ended with: %v", c.Pos, rule, len(own), err)
		}
		first := own[0]
		switch {
		case c.Cmd == "fires" && first.before != first.after:
			return first.before + "=>\n" + first.after
		case c.Cmd == "skips" && first.before == first.after:
			return first.before
		}
		t.Errorf("%s: it is not true that the rule %s:\n%s=>\n%s", c.Pos, c.Cmd, first.before, first.after)
		return c.Expected
	})
}

func TestEveryRuleHasACaseOfEachKind(t *testing.T) {
	tested := map[string]bool{}
	for _, c := range fake.ReadCases(t, "testdata/*.txt") {
		tested[c.Cmd+" "+c.CmdArgs[0].Key] = true
	}
	passes, err := trace(t, fake.NewCatalog(t), nil, "SELECT 1")
	if err != nil || len(passes) == 0 {
		t.Fatalf("%d rules ran: %v", len(passes), err)
	}
	for _, p := range passes {
		for _, directive := range []string{"fires " + p.rule, "skips " + p.rule} {
			if !tested[directive] {
				t.Errorf("testdata/%s.txt needs a case %q", strings.ReplaceAll(p.rule, "-", "_"), directive)
			}
		}
	}
}
