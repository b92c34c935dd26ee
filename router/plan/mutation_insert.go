package plan

import (
	"context"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// InsertOnShards is the stage in which each shard runs an INSERT ... SELECT by itself, or nil. That takes a query of one stage,
// whose rows lie where the table keeps them, and need no check that an engine would not make.
func InsertOnShards(ctx context.Context, m *algebra.Mutation, options Options, w Writer) (*algebra.Stage, error) {
	switch {
	case w.InTransaction, w.RowByRow, m.Conflict != algebra.FailOnConflict, m.Table.Adopted, catalog.AutoColumn(m.Table) >= 0:
		return nil, nil
	case m.Table.AtRouter != "", len(m.Set) != len(m.Table.Columns), m.Table.HasRowRules(), m.Table.Moving != nil:
		return nil, nil
	}
	query, err := Build(ctx, m.Input, m.Selected(), options)
	if err != nil || len(query.Stages) != 1 || !isSelfContained(query.Stages[0], query.Tables()) {
		return nil, err
	}
	stage := query.Stages[0]
	statement, values := m.Over(stage.Root), make([]algebra.Expr, len(m.Set))
	statement.Set = slices.Clone(m.Set)
	s := &storer{Storing: w.Storing}
	for i, a := range m.Set {
		to := m.Table.Columns[a.Ordinal].Type
		if i >= len(query.Result) {
			a.Value = s.stored(a.Value, to, a.InUTC)
		} else {
			a.Value = stage.Root.Columns()[query.Result[i]]
			if !takesAsItIs(a.Value.Type(), to) || to.Base == schema.Timestamp && w.Storing.Zone != time.UTC {
				return nil, nil
			}
		}
		statement.Set[i], values[a.Ordinal] = a, a.Value
	}
	if s.declined || !liesAsPlaced(stage, m.Layout, values) {
		return nil, nil
	}
	return (&planner{Options: options}).mutationStage(statement, stage.Shards), nil
}

// takesAsItIs allows a number that may be too large only where every engine's column has MySQL's own bounds.
func takesAsItIs(from, to schema.Type) bool {
	switch {
	case from.Kind() != to.Kind() || from.Scale != to.Scale || from.Collation != to.Collation:
		return false
	case from.String() == to.String():
		return true
	case to.Display.Fixed:
		return false
	case to.Base == schema.VarChar:
		return from.Base == schema.VarChar && from.Length <= to.Length
	}
	return !to.Unsigned && slices.Contains([]schema.Base{schema.SmallInt, schema.Int, schema.BigInt, schema.Decimal, schema.Double}, to.Base)
}

// isSelfContained lets ties fall either way if recovery runs the stage again, since nobody has seen its first result.
func isSelfContained(stage *algebra.Stage, sources []*schema.Table) bool {
	sorts := func(r algebra.Rel) bool {
		_, sorts := r.(*algebra.Sort)
		return sorts
	}
	return len(stage.Shards) > 0 && !stage.AnyOne && stage.Loop == nil && !algebra.ContainsRel(stage.Root, sorts) &&
		!algebra.NamesShard(stage.Root) &&
		stage.Exchange.Limit == algebra.NoLimit && stage.Exchange.Offset == 0 &&
		!slices.ContainsFunc(sources, func(t *schema.Table) bool { return t.Adopted })
}

func liesAsPlaced(stage *algebra.Stage, layout *shardmap.Layout, values []algebra.Expr) bool {
	switch {
	case layout.Spread == shardmap.Scattered:
		return slices.Equal(stage.Shards, layout.Shards)
	case layout.Key < 0:
		return len(layout.Shards) == 1 && slices.Equal(stage.Shards, layout.Shards)
	}
	key, ok := values[layout.Key].(*algebra.Column)
	return ok && isShardKey(stage.Root, key, layout.Rule)
}

// isShardKey reports whether a column of a tree is, unchanged, the shard key of a table that lies by the rule.
func isShardKey(rel algebra.Rel, column *algebra.Column, rule string) bool {
	through := func(items []algebra.Item, input algebra.Rel) bool {
		at := slices.IndexFunc(items, func(item algebra.Item) bool { return item.Col == column })
		if at < 0 {
			return false
		}
		source, ok := items[at].Expr.(*algebra.Column)
		return ok && isShardKey(input, source, rule)
	}
	switch rel := rel.(type) {
	case *algebra.Scan:
		at := slices.Index(rel.Cols, column)
		return at >= 0 && rel.Ordinals[at] == rel.Layout.Key && rel.Layout.Rule == rule
	case *algebra.Project:
		return through(rel.Items, rel.Input)
	case *algebra.Aggregate:
		return rel.Level == nil && through(rel.Groups, rel.Input)
	case *algebra.Join:
		return isShardKey(rel.Left, column, rule) || rel.Kind == algebra.Inner && isShardKey(rel.Right, column, rule)
	case *algebra.Filter, *algebra.Window:
		return isShardKey(algebra.Inputs(rel)[0], column, rule)
	}
	return false
}
