package router

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/router/write"
)

// manyRows is a write after which statistics may be out of date.
const manyRows = 500

func (s *statement) writeContext() *write.Context {
	client := clientOf(s.Session)
	c := &write.Context{
		Store: s.store, Access: s.access(), Statement: &s.Statement, Evaluate: s.evaluate, Analyzed: s.stats.Analyze,
		Open: client.Transaction.open(s.access()), File: client.File,
		Query: func(ctx context.Context, query sqlparser.TableStatement) ([]bind.Field, backends.Batches, error) {
			result, err := s.run(ctx, func(ctx context.Context) (*bind.Query, error) { return s.Select(ctx, query, algebra.NoLimit) }, nil)
			if err != nil {
				return nil, nil, err
			}
			return result.Fields, result.Rows, nil
		},
		Plan: s.planOnly,
	}
	if client.Transaction != nil {
		c.Isolation = client.Transaction.isolation
	}
	return c
}

func (s *statement) write(ctx context.Context) (*Result, error) {
	client := clientOf(s.Session)
	outcome, err := write.Run(ctx, s.writeContext())
	if err != nil {
		return nil, err
	}
	if client.Transaction != nil {
		client.Transaction.affected += outcome.Affected
	} else if outcome.Affected >= manyRows {
		s.stats.Doubt()
	}
	if outcome.Report != nil {
		return textResult(write.ReportColumns, outcome.Report), nil
	}
	return &Result{Affected: outcome.Affected, InsertID: outcome.InsertID, Unchanged: outcome.Unchanged, Generated: outcome.Generated}, nil
}
