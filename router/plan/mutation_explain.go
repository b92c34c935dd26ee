package plan

import (
	"context"
	"strconv"

	"kintsugi/algebra"
)

// Explain plans the way that each of a statement's mutations tries first.
func Explain(ctx context.Context, mutations []*algebra.Mutation, options Options, w Writer) (*algebra.Plan, error) {
	whole := &algebra.Plan{}
	for _, m := range mutations {
		explain := explainChange
		if m.Kind == algebra.Insert {
			explain = explainInsert
		}
		stages, err := explain(ctx, m, options, w)
		if err != nil {
			return nil, err
		}
		whole.Stages = append(whole.Stages, stages...)
	}
	return whole, nil
}

func explainChange(ctx context.Context, m *algebra.Mutation, options Options, w Writer) ([]*algebra.Stage, error) {
	c := Mutate(m, options, w)
	if c.OnShards != nil && m.Table.AtRouter != "" {
		c.OnShards.Shards = nil
	}
	switch {
	case c.Count != nil:
		count, err := Build(ctx, c.Count, c.Count.Columns(), options)
		if err != nil {
			return nil, err
		}
		return append(count.Stages, c.OnShards), nil
	case c.OnShards != nil:
		return []*algebra.Stage{c.OnShards}, nil
	}
	rel, result := Rows(m, c.Read())
	return throughRouter(ctx, m.Over(rel), result, options)
}

func explainInsert(ctx context.Context, m *algebra.Mutation, options Options, w Writer) ([]*algebra.Stage, error) {
	if m.Set == nil {
		return []*algebra.Stage{{Root: m, Exchange: gathered}}, nil // The router has the rows of VALUES.
	}
	stage, err := InsertOnShards(ctx, m, options, w)
	if stage != nil || err != nil {
		return []*algebra.Stage{stage}, err
	}
	return throughRouter(ctx, m, m.Selected(), options)
}

// throughRouter plans a mutation's input, and a last stage in which the router sends each row's change to its shard.
func throughRouter(ctx context.Context, m *algebra.Mutation, result []*algebra.Column, options Options) ([]*algebra.Stage, error) {
	query, err := Build(ctx, m.Input, result, options)
	if err != nil {
		return nil, err
	}
	last := query.Stages[len(query.Stages)-1]
	last.Exchange.Name = exchangePrefix(query.Stages) + strconv.Itoa(len(query.Stages))
	return append(query.Stages, &algebra.Stage{Root: m.Over(receive(last)), Exchange: gathered, Rows: last.Rows}), nil
}
