package router

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/merge"
	"kintsugi/router/dml"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

const explainColumn = "EXPLAIN"

// explain gives a plan a line to a row, or as one JSON document.
func (s *statement) explain(ctx context.Context) (*Result, error) {
	node := s.Parsed.AST.(*sqlparser.ExplainStmt)
	described, err := s.describe(ctx, node)
	if err != nil {
		return nil, err
	}
	described.Mirrors = s.mirrorUses
	described.Views = s.describeViews()
	lines := described.Lines()
	if node.Type == sqlparser.JSONType {
		document, err := json.MarshalIndent(described, "", "  ")
		if err != nil {
			return nil, err
		}
		lines = []string{string(document)}
	}
	return textResult([]string{explainColumn}, algebra.Map(lines, func(line string) []string { return []string{line} })), nil
}

func (s *statement) describe(ctx context.Context, node *sqlparser.ExplainStmt) (*plan.Description, error) {
	query, isQuery := node.Statement.(sqlparser.TableStatement)
	runs := node.Type == sqlparser.AnalyzeType || s.Parsed.Analyzes
	s.ForClient = isQuery
	switch {
	case isQuery && runs:
		return s.describeRun(ctx, s.counted(query))
	case isQuery:
		return s.describePlan(ctx, s.counted(query))
	case runs:
		return nil, schema.ErrUnsupported.Errorf("EXPLAIN ANALYZE takes only a query, as it would make the change; leave out ANALYZE")
	}
	c, err := s.dmlContext()
	if err != nil {
		return nil, err
	}
	temporary, _, err := s.targets(ctx, node.Statement)
	if err != nil {
		return nil, err
	}
	c.Access = s.store // The client's table locks may be in use by its transaction.
	if len(temporary) > 0 {
		c.Access, s.ChangesTemporary = clientOf(s.Session).Temporary.store, true
	}
	stages, err := dml.Explain(ctx, c, node.Statement, clientOf(s.Session).Transaction != nil)
	if err := cmp.Or(s.admitExplain(), err); err != nil {
		return nil, err
	}
	return plan.Describe(stages, s.shardNames()), nil
}

func (r *Router) shardNames() []string {
	return r.store.Topology().ShardNames()
}

func (s *statement) describePlan(ctx context.Context, bound binding) (*plan.Description, error) {
	options, err := s.planOptions()
	if err != nil {
		return nil, err
	}
	stages, _, err := s.plan(ctx, bound, options)
	if err != nil {
		return nil, err
	}
	stages, err = s.planFastest(ctx, bound, stages, options)
	if err != nil {
		return nil, err
	}
	return plan.Describe(stages, s.shardNames()), nil
}

func (s *statement) describeRun(ctx context.Context, bound binding) (*plan.Description, error) {
	began, report := time.Now(), s.execution.report
	result, err := s.run(ctx, bound, report)
	if err != nil {
		return nil, err
	}
	err = backends.Each(result.Rows, func(arrow.RecordBatch) error { return nil })
	if result.Rows.Close(); err != nil {
		return nil, err
	}
	return s.DescribeProgress(report.Progress(), time.Since(began)), nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// DescribeProgress describes a plan with what its stages have done.
func (r *Router) DescribeProgress(report merge.Progress, took time.Duration) *plan.Description {
	names := r.shardNames()
	described := plan.Describe(report.Plan, names)
	described.Milliseconds = milliseconds(took)
	for i, did := range report.Stages {
		seen := &plan.Seen{Sent: did.Sent, Work: []plan.Work{}}
		for _, work := range did.Work {
			place := plan.RouterName
			if work.Shard >= 0 {
				place = names[work.Shard]
			}
			seen.Rows += work.Rows
			seen.Work = append(seen.Work, plan.Work{
				Place: place, Rows: work.Rows, Bytes: work.Bytes, Milliseconds: milliseconds(work.Time), Filters: work.Filters,
				Replica: work.Server != merge.Primary,
			})
		}
		described.Stages[i].Seen = seen
	}
	return described
}
