package write

import (
	"context"
	"slices"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// onShards has each shard run an INSERT ... SELECT by itself, and reports whether it could be done so. That takes a plan of
// one stage, whose rows lie where the table keeps them, and need no check that an engine would not make.
func (f *filler) onShards(ctx context.Context, query sqlparser.TableStatement, columns []int) (bool, error) {
	if f.Plan == nil || f.Open != nil || f.table.Adopted || f.auto >= 0 {
		return false, nil
	}
	plan, err := f.Plan(ctx, query)
	if err != nil || len(plan.Stages) != 1 || len(plan.Result) != len(columns) {
		return false, err
	}
	stage, sources := plan.Stages[0], plan.Tables()
	values := make([]algebra.Expr, len(f.table.Columns))
	for i, ordinal := range columns {
		values[ordinal] = stage.Root.Columns()[plan.Result[i]]
	}
	_, layout, err := f.w.Table(f.table.Name)
	if err != nil || !f.takesAsTheyAre(values) || !isSelfContained(stage, sources) || !liesAsPlaced(stage, layout, values) {
		return false, err
	}
	inserts := map[*rewrite.Dialect]string{}
	for _, dialect := range f.w.Dialects(f.table.Name) {
		if inserts[dialect], err = dialect.InsertFrom(f.table, stage.Root, values); err != nil {
			return false, nil //nolint:nilerr // The router does what a dialect declines.
		}
	}
	// Recovery runs the statement again, so what it reads must stay as it is until then.
	if err := f.w.Lock(ctx, append(algebra.Map(sources, func(t *schema.Table) string { return t.Name }), f.table.Name)...); err != nil {
		return false, err
	}
	reading, err := f.Access.Read(ctx, sources)
	if err != nil {
		return false, err
	}
	reading.Done()
	f.tally = &txn.Tally{}
	return true, f.w.Run(f.table, stage.Shards, f.tally, func(dialect *rewrite.Dialect, stored string) string {
		return "INSERT INTO " + stored + " " + inserts[dialect]
	})
}

// takesAsTheyAre fills in constant defaults, and reports whether the engines would store each value as MySQL does.
func (f *filler) takesAsTheyAre(values []algebra.Expr) bool {
	for ordinal, column := range f.table.Columns {
		if values[ordinal] != nil {
			if !fits(values[ordinal].Type(), column.Type) || column.Type.Base == schema.Timestamp && f.storing.Zone != time.UTC {
				return false
			}
			continue
		}
		v, err := f.defaultOf(ordinal)
		if err != nil || column.Default != "" && column.Default[0] == '(' {
			return false
		}
		values[ordinal] = algebra.NewConst(v, column.Type)
	}
	return true
}

// fits allows a number that may be too large only where every engine's column has MySQL's own bounds.
func fits(from, to schema.Type) bool {
	switch {
	case from.Kind() != to.Kind() || from.Scale != to.Scale || from.Collation != to.Collation:
		return false
	case from.String() == to.String():
		return true
	case to.Base == schema.VarChar:
		return from.Base == schema.VarChar && from.Length <= to.Length
	}
	return !to.Unsigned && slices.Contains([]schema.Base{schema.SmallInt, schema.Int, schema.BigInt, schema.Decimal, schema.Double}, to.Base)
}

// isSelfContained lets ties fall either way if recovery runs the stage again, since nobody has seen its first result.
func isSelfContained(stage *algebra.Stage, sources []*schema.Table) bool {
	unsteady := func(r algebra.Rel) bool {
		_, sorts := r.(*algebra.Sort)
		return sorts || slices.ContainsFunc(algebra.Exprs(r), algebra.Volatile)
	}
	return len(stage.Shards) > 0 && !stage.AnyOne && stage.Loop == nil && !algebra.ContainsRel(stage.Root, unsteady) &&
		!algebra.NamesShard(stage.Root) &&
		stage.Exchange.Limit == algebra.NoLimit && stage.Exchange.Offset == 0 &&
		!slices.ContainsFunc(sources, func(t *schema.Table) bool { return t.Adopted })
}

func liesAsPlaced(stage *algebra.Stage, layout *shardmap.Layout, values []algebra.Expr) bool {
	switch {
	case layout.Spread == shardmap.Scattered:
		return len(stage.Shards) == len(layout.Shards)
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
