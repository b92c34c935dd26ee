package bind

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// clause is a part of a SELECT, as MySQL's messages name it.
type clause string

const (
	fromClause    clause = "from clause"
	onClause      clause = "on clause"
	whereClause   clause = "where clause"
	groupClause   clause = "group statement"
	fieldList     clause = "field list"
	havingClause  clause = "having clause"
	windowClause  clause = "window order by"
	qualifyClause clause = "qualify clause"
	orderClause   clause = "order clause"
)

// block is the state of one SELECT while its clauses are bound.
type block struct {
	clause clause
	// input is the rows after WHERE. from is the set of their columns. Both are unset until FROM is bound.
	input algebra.Rel
	from  algebra.ColumnSet
	items []*selectItem

	groups []algebra.Item
	// level and sets are set for several groupings, as in algebra.Aggregate.
	level *algebra.Column
	sets  [][]int
	aggs  []algebra.Agg
	// anyValues holds the arguments of ANY_VALUE, which is an aggregate only where the query has groups.
	anyValues         []algebra.Item
	inAggregate       bool
	forbidsAggregates bool

	windowSpecs sqlparser.NamedWindows
	windows     []algebra.WindowCall
	inWindow    bool

	matches []*match
}

func (blk *block) aggregated() bool { return len(blk.groups)+len(blk.aggs)+len(blk.sets) > 0 }

// afterGrouping reports whether the expression being bound is computed for each group, and not for each input row.
func (blk *block) afterGrouping() bool {
	return blk.input != nil && !blk.inAggregate && blk.clause != whereClause && blk.clause != groupClause
}

// afterWindows reports whether the expression being bound may read the results of window functions.
func (blk *block) afterWindows() bool {
	return (blk.clause == orderClause || blk.clause == qualifyClause) && !blk.inWindow && !blk.inAggregate
}

func (blk *block) groupFor(e algebra.Expr) *algebra.Column {
	if i := slices.IndexFunc(blk.groups, func(g algebra.Item) bool { return algebra.Equal(g.Expr, e) }); i >= 0 {
		return blk.groups[i].Col
	}
	return nil
}

// regroup turns an expression that is a group key into that key's column.
func (blk *block) regroup(e algebra.Expr) algebra.Expr {
	if _, constant := e.(*algebra.Const); constant || len(blk.groups) == 0 || !blk.afterGrouping() {
		return e
	}
	if column := blk.groupFor(blk.ungroup(e)); column != nil {
		return column
	}
	return e
}

// ungroup undoes regroup throughout an expression.
func (blk *block) ungroup(e algebra.Expr) algebra.Expr {
	return algebra.Replace(e, func(part algebra.Expr) algebra.Expr {
		for _, group := range blk.groups {
			if part == algebra.Expr(group.Col) {
				return group.Expr
			}
		}
		return nil
	})
}

func (blk *block) aggregateColumns() algebra.ColumnSet {
	return algebra.SetOf(algebra.Map(blk.aggs, func(a algebra.Agg) *algebra.Column { return a.Col })...)
}

func (blk *block) windowColumns() algebra.ColumnSet {
	return algebra.SetOf(algebra.Map(blk.windows, func(w algebra.WindowCall) *algebra.Column { return w.Col })...)
}

func (b *binder) groupBy(group *sqlparser.GroupBy, s *scope) error {
	blk := s.block
	if group == nil || len(group.Exprs) == 0 {
		if len(s.sources) > 0 && !b.onlyFullGroupBy() {
			// If the query aggregates no rows, its ungrouped columns are NULL.
			algebra.AllowNull(blk.input.Columns())
		}
		return nil
	}
	blk.clause = groupClause
	if hasGroupingSets(group) {
		return b.groupBySets(group, s)
	}
	if group.WithRollup {
		blk.level, blk.sets = newLevel(), [][]int{nil}
	}
	for _, e := range group.Exprs {
		key, item, err := b.groupKey(e, s)
		if err != nil {
			return err
		}
		column := blk.groupFor(key)
		switch {
		case group.WithRollup:
			column = omissibleKey(key)
			blk.sets = append(blk.sets, append(slices.Clip(blk.sets[len(blk.groups)]), len(blk.groups)))
			blk.groups = append(blk.groups, algebra.Item{Col: column, Expr: key})
		case column == nil:
			column, _ = key.(*algebra.Column)
			if !blk.from[column] {
				column = &algebra.Column{Name: "key", T: key.Type()}
			}
			blk.groups = append(blk.groups, algebra.Item{Col: column, Expr: key})
		}
		if item != nil && item.value == nil {
			item.value = column
		}
	}
	return nil
}

// groupKey binds one key, and finds the select item that it names or repeats.
func (b *binder) groupKey(e sqlparser.Expr, s *scope) (algebra.Expr, *selectItem, error) {
	item, err := positionalItem(e, s)
	if ref, ok := e.(*sqlparser.ColName); ok {
		if column, _ := s.find(ref, groupClause); column == nil {
			item, err = b.itemNamed(ref, s)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if item != nil {
		key, err := b.ungroupedItem(item, s)
		return key, item, err
	}
	key, err := b.expr(e, s)
	return key, s.block.itemWrittenAs(e), err
}

// grouping binds GROUPING(). It has a bit for each argument, which is set where the row is a total over that key.
func (b *binder) grouping(args []sqlparser.Expr, s *scope) (algebra.Expr, error) {
	blk := s.block
	if len(blk.groups) == 0 || !blk.afterGrouping() {
		return nil, errInvalidAggregate
	}
	var mask algebra.Expr = algebra.IntConst(0)
	for i, arg := range args {
		key, err := b.expr(arg, s)
		if err != nil {
			return nil, err
		}
		position := slices.IndexFunc(blk.groups, func(g algebra.Item) bool { return key == algebra.Expr(g.Col) })
		if position < 0 {
			return nil, schema.ErrGroupingArgument.Errorf("Argument #%d of GROUPING function is not in GROUP BY", i+1)
		}
		f := exprBuilder{b: b}
		mask = f.call("+", f.call("*", mask, algebra.IntConst(2)), blk.omits(position))
		if f.err != nil {
			return nil, f.err
		}
	}
	return mask, nil
}

// rollupOrder is the order in which MySQL returns a rollup: by the keys, each total after its parts.
func (blk *block) rollupOrder() []algebra.SortKey {
	var keys []algebra.SortKey
	for i, group := range blk.groups {
		keys = append(keys, algebra.SortKey{Expr: blk.omits(i)}, algebra.SortKey{Expr: group.Col})
	}
	return keys
}

func anyOf(column *algebra.Column) algebra.Agg {
	return algebra.Agg{Col: column, Fn: aggregates.Any, Args: []algebra.Expr{column}}
}

// aggregate builds the grouping step. A column that is read after it must be a key, or depend on the keys.
func (b *binder) aggregate(s *scope, having, qualify []algebra.Expr, order []algebra.SortKey) (algebra.Rel, error) {
	blk := s.block
	if !blk.aggregated() {
		if len(blk.anyValues) == 0 {
			return blk.input, nil
		}
		return &algebra.Project{Input: blk.input, Items: append(algebra.Passing(blk.input.Columns()), blk.anyValues...)}, nil
	}
	group := &algebra.Aggregate{Input: blk.input, Groups: blk.groups, Aggs: blk.aggs, Level: blk.level, Sets: blk.sets}
	for _, item := range blk.anyValues {
		group.Aggs = append(group.Aggs, algebra.Agg{Col: item.Col, Fn: aggregates.Any, Args: []algebra.Expr{item.Expr}})
	}
	readers := []struct {
		place string
		exprs []algebra.Expr
	}{
		{"SELECT list", algebra.Map(blk.items, func(item *selectItem) algebra.Expr { return item.value })},
		{"HAVING clause", having},
		{"QUALIFY clause", qualify},
		{"ORDER BY clause", algebra.Exprs(&algebra.Sort{Keys: order})},
		{"PARTITION BY or ORDER BY clause of window", algebra.Exprs(&algebra.Window{Calls: blk.windows})},
	}
	available := algebra.SetOf(group.Columns()...)
	var determined algebra.ColumnSet
	for _, reader := range readers {
		for i, e := range reader.exprs {
			for _, column := range algebra.Reads(e) {
				if !blk.from[column] || available[column] {
					continue
				}
				if determined == nil {
					determined = blk.determined()
				}
				if !determined[column] && b.onlyFullGroupBy() {
					return nil, notGrouped(s, column, reader.place, i+1)
				}
				if len(blk.groups) == 0 {
					algebra.AllowNull([]*algebra.Column{column})
				}
				available[column] = true
				group.Aggs = append(group.Aggs, anyOf(column))
			}
		}
	}
	return group, nil
}

func notGrouped(s *scope, column *algebra.Column, place string, position int) error {
	const mode = "this is incompatible with sql_mode=only_full_group_by"
	if len(s.block.groups) == 0 {
		return schema.ErrNotAggregated.Errorf(
			"In aggregated query without GROUP BY, expression #%d of %s contains nonaggregated column '%s'; %s",
			position, place, s.describe(column), mode)
	}
	return schema.ErrNotGrouped.Errorf("Expression #%d of %s is not in GROUP BY clause and contains nonaggregated column '%s' "+
		"which is not functionally dependent on columns in GROUP BY clause; %s", position, place, s.describe(column), mode)
}

// anyValue binds ANY_VALUE.
func (b *binder) anyValue(arg sqlparser.Expr, s *scope) (algebra.Expr, error) {
	blk := s.block
	value, err := b.expr(arg, s)
	if err != nil || !blk.afterGrouping() || !blk.from.Touches(value) || blk.aggregateColumns().Touches(value) {
		return value, err
	}
	item := algebra.Item{Col: &algebra.Column{Name: "any", T: value.Type().Nullable().Computed()}, Expr: blk.ungroup(value)}
	blk.anyValues = append(blk.anyValues, item)
	return item.Col, nil
}

// exprBuilder builds an expression of several calls, and keeps the first error.
type exprBuilder struct {
	b   *binder
	err error
}

// keep records the first error. From then on it returns a NULL in place of any expression.
func (f *exprBuilder) keep(e algebra.Expr, err error) algebra.Expr {
	if f.err == nil {
		f.err = err
	}
	if f.err != nil {
		return algebra.NullConst(schema.Type{})
	}
	return e
}

func (f *exprBuilder) call(name string, args ...algebra.Expr) algebra.Expr {
	return f.keep(f.b.call(name, args...))
}

func (f *exprBuilder) cast(e algebra.Expr, t schema.Type) algebra.Expr {
	return f.keep(functions.Cast(f.b.Env, e, t))
}
