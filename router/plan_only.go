package router

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
)

// planOnly plans a write's query without running it, so that the write may leave it to the shards.
func (s *statement) planOnly(ctx context.Context, query sqlparser.TableStatement) (*algebra.Plan, error) {
	options, err := s.planOptions()
	if err != nil {
		return nil, err
	}
	bound, err := s.bind(ctx, func(ctx context.Context) (*bind.Query, error) { return s.Select(ctx, query, algebra.NoLimit) })
	if err != nil {
		return nil, err
	}
	return plan.Build(ctx, bound.Rel, bound.Columns, options)
}
