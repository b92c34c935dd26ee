package bind

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// query binds any query expression.
func (b *binder) query(query sqlparser.TableStatement, outer *scope) (*relation, error) {
	defer func() { b.depth-- }()
	if err := b.descend(); err != nil {
		return nil, err
	}
	defer b.inFilter(false)()
	s, err := outer.with(query.GetWith())
	if err != nil {
		return nil, err
	}
	var r *relation
	switch query := query.(type) {
	case *sqlparser.Select:
		if err := checkOptions(query.Lock, query.SQLCalcFoundRows); err != nil {
			return nil, err
		}
		inner := b.Parsed.Parenthesized(query)
		if inner == nil {
			return b.selectBlock(query, s)
		}
		if whole := withOuterOrder(inner, query); whole != nil {
			return b.query(whole, s)
		}
		r, err = b.query(inner, s)
	case *sqlparser.Union:
		if err := checkOptions(query.Lock, false); err != nil {
			return nil, err
		}
		r, err = b.combine(b.operands(query), s)
	case *sqlparser.ValuesStatement:
		r, err = b.values(query, s)
	}
	if err != nil {
		return nil, err
	}
	return b.orderResult(r, query, s)
}

func checkOptions(lock sqlparser.Lock, countsRows bool) error {
	switch {
	case !slices.Contains([]sqlparser.Lock{sqlparser.NoLock, sqlparser.ForUpdateLock, sqlparser.ForShareLock, sqlparser.ShareModeLock}, lock):
		return unsupported("a locking read with NOWAIT or SKIP LOCKED", "leave that out, and wait for the lock")
	case countsRows:
		return schema.ErrMisplacedOption.Errorf("Incorrect usage/placement of 'SQL_CALC_FOUND_ROWS'")
	}
	return nil
}

// withOuterOrder moves the ORDER BY and LIMIT that follow (SELECT ...) inside, as MySQL does where
// that SELECT has neither. They can then read its tables. It returns nil for any other query.
func withOuterOrder(inner sqlparser.TableStatement, outer *sqlparser.Select) *sqlparser.Select {
	block, ok := inner.(*sqlparser.Select)
	if !ok || block.OrderBy != nil || block.Limit != nil {
		return nil
	}
	whole := *block
	whole.OrderBy, whole.Limit = outer.OrderBy, outer.Limit
	return &whole
}

// selectBlock binds one SELECT, in the order in which its clauses apply.
func (b *binder) selectBlock(query *sqlparser.Select, outer *scope) (*relation, error) {
	s := outer.nested()
	blk := s.block
	qualifies, windows := parse.Qualify(query)
	blk.clause, blk.windowSpecs = onClause, windows
	if err := blk.checkWindows(); err != nil {
		return nil, err
	}
	from, err := b.from(query.From, s, names{})
	if err != nil {
		return nil, err
	}
	s.names = from.names
	blk.input = from.rel
	blk.from = algebra.SetOf(from.rel.Columns()...)
	var where []algebra.Expr
	if query.Where != nil {
		where, err = b.conjuncts(query.Where.Expr, s, whereClause)
		if err != nil {
			return nil, err
		}
		blk.input = algebra.Where(blk.input, where...)
	}
	blk.items, err = b.selectItems(query, s)
	if err != nil {
		return nil, err
	}
	if err := b.groupBy(query.GroupBy, s); err != nil {
		return nil, err
	}
	if _, err := each(blk.items, func(item *selectItem) (algebra.Expr, error) { return b.item(item, s) }); err != nil {
		return nil, err
	}
	var having []algebra.Expr
	if query.Having != nil {
		having, err = b.conjuncts(query.Having.Expr, s, havingClause)
		if err != nil {
			return nil, err
		}
	}
	qualify, err := b.qualify(qualifies, s)
	if err != nil {
		return nil, err
	}
	aggregated := blk.aggregated()
	if err := b.checkAssignments(query, len(s.sources) == 0 || aggregated && len(blk.groups) == 0); err != nil {
		return nil, err
	}
	blk.clause = orderClause
	keys, err := b.orderBy(query.OrderBy, s)
	switch {
	case err != nil:
		return nil, err
	case blk.aggregated() && !aggregated:
		return nil, schema.ErrAggregateInOrder.Errorf("Expression #1 of ORDER BY contains aggregate function " +
			"and applies to the result of a non-aggregated query")
	case aggregated && len(blk.groups) == 0:
		keys = nil // there is one row
	case len(query.OrderBy) > 0 || query.Distinct || len(blk.windows) > 0:
	case !aggregated && len(from.order) == 0:
		keys = blk.relevanceOrder(where)
	case !aggregated:
		keys = from.order
	case algebra.IsRollup(blk.sets, len(blk.groups)):
		keys = blk.rollupOrder()
	}
	rel, err := b.aggregate(s, having, qualify, keys)
	if err != nil {
		return nil, err
	}
	rel = algebra.Where(rel, having...)
	if len(blk.windows) > 0 {
		rel = algebra.Where(&algebra.Window{Input: rel, Calls: blk.windows}, qualify...)
	}
	r, err := b.finish(rel, s, keys, query.Distinct)
	if err != nil {
		return nil, err
	}
	if len(s.sources) == 1 && s.sources[0].scan != nil {
		r.table = &from.names
	}
	return r, b.limit(r, query.Limit)
}

// outputs builds a projection, with one column for each different expression.
type outputs struct {
	input algebra.Rel
	own   algebra.ColumnSet
	items []algebra.Item
}

func newOutputs(input algebra.Rel) *outputs {
	return &outputs{input: input, own: algebra.SetOf(input.Columns()...)}
}

func (o *outputs) find(e algebra.Expr) *algebra.Column {
	if i := slices.IndexFunc(o.items, func(item algebra.Item) bool { return algebra.Equal(item.Expr, e) }); i >= 0 {
		return o.items[i].Col
	}
	return nil
}

func (o *outputs) column(name string, e algebra.Expr) *algebra.Column {
	if column := o.find(e); column != nil {
		return column
	}
	column, ok := e.(*algebra.Column)
	if !ok || !o.own[column] {
		column = &algebra.Column{Name: name, T: columnType(e.Type())}
	}
	o.items = append(o.items, algebra.Item{Col: column, Expr: e})
	return column
}

// sortColumns gives each sort key a column.
func (o *outputs) sortColumns(keys []algebra.SortKey) []algebra.SortKey {
	return algebra.Map(keys, func(key algebra.SortKey) algebra.SortKey {
		return algebra.SortKey{Expr: o.column("key", functions.SortValue(key.Expr)), Desc: key.Desc}
	})
}

func (o *outputs) project() algebra.Rel { return &algebra.Project{Input: o.input, Items: o.items} }

// columnType is a type as a column has it: without a literal's weak collation, or the flag that reads hexadecimal as a number.
func columnType(t schema.Type) schema.Type {
	t.Coercibility = min(t.Coercibility, schema.Implicit)
	t.Flag = t.Flag && t.Base == schema.TinyInt
	return t
}

// finish computes the select items and the sort keys, and applies DISTINCT.
func (b *binder) finish(rel algebra.Rel, s *scope, keys []algebra.SortKey, distinct bool) (*relation, error) {
	out, r := newOutputs(rel), &relation{unrounded: algebra.Renaming{}}
	for _, item := range s.block.items {
		if b.depth == 1 && b.Parsed.Into != nil && !distinct {
			item.value = b.valueForVariable(item.value)
		}
		column := out.column(item.Name, item.value)
		item.Type = column.T
		if passesTemporaryTable(item.value, s.block, distinct) && s.block.level == nil || s.readsTemporaryTable(item.value) {
			item.Type = yearInTemporaryTable(item.Type)
		}
		if unrounded := b.unrounded[item.value]; unrounded.double != nil && !distinct {
			r.unrounded[column] = out.column(item.Name, unrounded.exact)
		}
		if text := b.displayText(item.value, s.block, distinct); text != nil {
			column = out.column(item.Name, text)
		} else if text := b.paddedText(item, s.block); text != nil {
			column = out.column(item.Name, text)
		}
		r.Columns = append(r.Columns, column)
		r.Fields = append(r.Fields, item.Field)
	}
	for _, item := range s.block.items {
		if item.assigns != nil {
			value := item.value
			if !distinct { // DISTINCT compares, and so keeps, only the digits that are shown.
				value = b.valueForVariable(value)
			}
			column := out.column(item.Name, value)
			r.Columns = append(r.Columns, column)
			r.Fields = append(r.Fields, Field{Type: column.T, Assigns: item.assigns})
		}
	}
	if distinct {
		var err error
		out, keys, err = b.distinct(out, keys, s)
		if err != nil {
			return nil, err
		}
	}
	r.order = out.sortColumns(keys)
	r.Rel = out.project()
	return r, nil
}

// distinct groups by the select items. The sort keys must be computable from those.
func (b *binder) distinct(selected *outputs, keys []algebra.SortKey, s *scope) (*outputs, []algebra.SortKey, error) {
	shown := algebra.ColumnsOf(selected.items)
	group := &algebra.Aggregate{Groups: algebra.Passing(shown)}
	kept := algebra.SetOf(shown...)
	keys = slices.Clone(keys)
	for i, key := range keys {
		keys[i].Expr = algebra.Replace(key.Expr, func(e algebra.Expr) algebra.Expr {
			if column := selected.find(e); column != nil && len(algebra.Reads(e)) > 0 || e == key.Expr && column != nil {
				return column
			}
			return nil
		})
		for _, column := range algebra.Reads(keys[i].Expr) {
			if !selected.own[column] || kept[column] {
				continue
			}
			if b.onlyFullGroupBy() {
				return nil, nil, schema.ErrOrderNotInDistinct.Errorf("Expression #%d of ORDER BY clause is not in SELECT list, "+
					"references column '%s' which is not in SELECT list; this is incompatible with DISTINCT", i+1, s.describe(column))
			}
			kept[selected.column(column.Name, column)] = true
			group.Aggs = append(group.Aggs, anyOf(column))
		}
	}
	group.Input = selected.project()
	out := newOutputs(group)
	out.items = algebra.Passing(shown)
	return out, keys, nil
}

// orderBy binds sort keys. A bare name or a number there means a select item first.
func (b *binder) orderBy(order sqlparser.OrderBy, s *scope) ([]algebra.SortKey, error) {
	keys, err := each(parse.SortKeys(order), func(key parse.SortKey) ([]algebra.SortKey, error) {
		item, err := positionalItem(key.Expr, s)
		if ref, ok := key.Expr.(*sqlparser.ColName); ok {
			item, err = b.itemNamed(ref, s)
		} else if item == nil && err == nil {
			item = s.block.itemWrittenAs(key.Expr)
		}
		if err != nil {
			return nil, err
		}
		if item != nil {
			return sortKeys(key, item.value)
		}
		value, err := b.expr(key.Expr, s)
		if err != nil {
			return nil, err
		}
		return sortKeys(key, value)
	})
	return slices.Concat(keys...), err
}

func positionalItem(e sqlparser.Expr, s *scope) (*selectItem, error) {
	literal, ok := e.(*sqlparser.Literal)
	if !ok || literal.Type != sqlparser.IntVal {
		return nil, nil
	}
	n, err := strconv.Atoi(literal.Val)
	if err != nil || n < 1 || n > len(s.block.items) {
		return nil, unknownColumn(literal.Val, s.block.clause)
	}
	return s.block.items[n-1], nil
}

func (b *binder) limit(r *relation, limit *sqlparser.Limit) error {
	if limit == nil {
		return nil
	}
	offset, err := b.count(limit.Offset, "LIMIT")
	if err != nil {
		return err
	}
	rows, err := b.count(limit.Rowcount, "LIMIT")
	if err != nil {
		return err
	}
	if rows >= maxRowCount {
		rows = algebra.NoLimit
	}
	r.Rel = &algebra.Sort{Input: r.Rel, Keys: r.order, Offset: offset, Limit: rows}
	return nil
}

// maxRowCount is more rows than any table has. An offset and a limit of this size can be added without overflow.
const maxRowCount = math.MaxInt64 / 4

// count binds a whole number that must be known before the query runs. A missing one is 0.
func (b *binder) count(e sqlparser.Expr, of string) (int64, error) {
	if e == nil {
		return 0, nil
	}
	if _, isParameter := e.(*sqlparser.Argument); isParameter && b.Params == nil {
		return 1, nil
	}
	bound, err := b.expr(e, (&scope{}).nested())
	if err != nil {
		return 0, err
	}
	if c, ok := bound.(*algebra.Const); ok {
		if n, err := strconv.ParseUint(strings.TrimSpace(schema.Format(c.Value, c.T)), 10, 64); err == nil {
			return int64(min(n, maxRowCount)), nil
		}
	}
	return 0, schema.ErrArguments.Errorf("Incorrect arguments to %s", of)
}
