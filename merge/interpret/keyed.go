package interpret

import (
	"bytes"
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// appendKey gives equal bytes for values that MySQL holds equal, and bytes that sort as it sorts them.
func appendKey(key []byte, v schema.Value, t schema.Type, desc bool) ([]byte, error) {
	if t.Kind() == schema.KindJSON {
		return nil, errDeclined
	}
	return t.AppendSortKey(key, v, desc), nil
}

func appendKeys(key []byte, values Row, exprs []algebra.Expr) (_ []byte, err error) {
	for i, e := range exprs {
		key, err = appendKey(key, values[i], e.Type(), false)
		if err != nil {
			return nil, err
		}
	}
	return key, nil
}

func (in *interpreter) sort(sort *algebra.Sort) ([]Row, error) {
	rows, err := in.compute(sort.Input)
	if err != nil {
		return nil, err
	}
	type keyedRow struct {
		key []byte
		row Row
	}
	s := in.scopeOf(sort.Input.Columns())
	keyed := make([]keyedRow, len(rows))
	for i, row := range rows {
		keyed[i].row = row
		for _, by := range sort.Keys {
			v, err := s.value(by.Expr, row)
			if err != nil {
				return nil, err
			}
			keyed[i].key, err = appendKey(keyed[i].key, v, by.Expr.Type(), by.Desc)
			if err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(keyed, func(a, b keyedRow) int { return bytes.Compare(a.key, b.key) })
	keyed = keyed[min(sort.Offset, int64(len(keyed))):]
	if sort.Limit != algebra.NoLimit {
		keyed = keyed[:min(sort.Limit, int64(len(keyed)))]
	}
	return algebra.Map(keyed, func(k keyedRow) Row { return k.row }), nil
}

// grouping is an aggregation under way. A group's row has its keys, and then the aggregates of its rows so far.
type grouping struct {
	*scope
	*algebra.Aggregate
	keys   []algebra.Expr
	groups []Row
	// positions finds a group by its key.
	positions map[string]int
	// seen has the arguments that the DISTINCT aggregates have met.
	seen map[distinctValue]bool
	// values and key are reused from row to row.
	values Row
	key    []byte
}

type distinctValue struct {
	group, agg int
	key        string
}

func (in *interpreter) aggregate(aggregate *algebra.Aggregate) ([]Row, error) {
	rows, err := in.compute(aggregate.Input)
	if err != nil {
		return nil, err
	}
	g := &grouping{
		scope: in.scopeOf(aggregate.Input.Columns()), Aggregate: aggregate,
		keys:      algebra.Map(aggregate.Groups, func(key algebra.Item) algebra.Expr { return key.Expr }),
		positions: map[string]int{}, seen: map[distinctValue]bool{},
	}
	if len(g.keys) == 0 {
		g.startGroup()
	}
	for _, row := range rows {
		group, err := g.groupOf(row)
		if err != nil {
			return nil, err
		}
		for agg := range g.Aggs {
			if err := g.add(group, agg, row); err != nil {
				return nil, err
			}
		}
	}
	columns := aggregate.Columns()
	for _, group := range g.groups {
		if err := fitRow(group, columns); err != nil {
			return nil, err
		}
	}
	return g.groups, nil
}

// startGroup adds a group for the current values and key.
func (g *grouping) startGroup() {
	zeros := algebra.Map(g.Aggs, func(agg algebra.Agg) schema.Value { return agg.Zero().Value })
	g.positions[string(g.key)] = len(g.groups)
	g.groups = append(g.groups, slices.Concat(g.values, zeros))
}

func (g *grouping) groupOf(row Row) (group int, err error) {
	g.values, err = g.appendValues(g.values[:0], g.keys, row)
	if err != nil {
		return 0, err
	}
	g.key, err = appendKeys(g.key[:0], g.values, g.keys)
	if err != nil {
		return 0, err
	}
	if _, known := g.positions[string(g.key)]; !known {
		g.startGroup()
	}
	return g.positions[string(g.key)], nil
}

func (g *grouping) add(group, number int, row Row) (err error) {
	agg := g.Aggs[number]
	g.values, err = g.appendValues(g.values[:0], agg.Args, row)
	if err != nil || slices.ContainsFunc(g.values, schema.Value.IsNull) {
		return err
	}
	if agg.Distinct {
		g.key, err = appendKeys(g.key[:0], g.values, agg.Args)
		value := distinctValue{group, number, string(g.key)}
		if err != nil || g.seen[value] {
			return err
		}
		g.seen[value] = true
	}
	soFar := &g.groups[group][len(g.keys)+number]
	sum, exact := agg.Fn.Add(agg, *soFar, g.values)
	if !exact {
		return errDeclined
	}
	*soFar, err = fit(sum, agg.Col.T)
	return err
}

// join hashes the right rows by the equalities among the conditions, and tests all conditions on each pair that this finds.
func (in *interpreter) join(join *algebra.Join) (joined []Row, err error) {
	left, err := in.compute(join.Left)
	if err != nil {
		return nil, err
	}
	right, err := in.compute(join.Right)
	if err != nil {
		return nil, err
	}
	leftKeys, rightKeys := hashKeys(join)
	onLeft, onRight := in.scopeOf(join.Left.Columns()), in.scopeOf(join.Right.Columns())
	onPair := in.scopeOf(slices.Concat(onLeft.columns, onRight.columns))
	partners := map[string][]Row{}
	for _, row := range right {
		key, err := onRight.hashKey(rightKeys, row)
		if err != nil {
			return nil, err
		}
		partners[key] = append(partners[key], row)
	}
	for _, row := range left {
		key, err := onLeft.hashKey(leftKeys, row)
		if err != nil {
			return nil, err
		}
		pairs, err := onPair.matches(join, row, partners[key])
		if err != nil {
			return nil, err
		}
		switch matched := len(pairs) > 0; {
		case join.Kind == algebra.Mark:
			joined = append(joined, append(slices.Clip(row), schema.BoolValue(matched)))
		case join.Kind == algebra.Semi && matched, join.Kind == algebra.Anti && !matched:
			joined = append(joined, row)
		case join.Kind == algebra.Left && !matched:
			joined = append(joined, slices.Concat(row, make(Row, len(onRight.columns))))
		case join.Kind == algebra.Left, join.Kind == algebra.Inner:
			joined = append(joined, pairs...)
		}
	}
	return joined, nil
}

// hashKeys picks the equalities between the two sides whose equal values have equal keys.
func hashKeys(join *algebra.Join) (left, right []algebra.Expr) {
	ofLeft, ofRight := algebra.Outputs(join.Left), algebra.Outputs(join.Right)
	for _, cond := range join.On {
		equality := algebra.CallOf(cond, "=")
		if equality == nil {
			continue
		}
		a, b := equality.Args[0], equality.Args[1]
		if !ofLeft.Covers(a) {
			a, b = b, a
		}
		alike := a.Type().KeyFamily() == b.Type().KeyFamily() && a.Type().OddDates == b.Type().OddDates
		if alike && ofLeft.Covers(a) && ofRight.Covers(b) {
			left, right = append(left, a), append(right, b)
		}
	}
	return left, right
}

func (s *scope) hashKey(keys []algebra.Expr, row Row) (string, error) {
	values, err := s.appendValues(nil, keys, row)
	if err != nil {
		return "", err
	}
	key, err := appendKeys(nil, values, keys)
	return string(key), err
}

// matches pairs a left row with the candidates that pass the join's conditions.
func (s *scope) matches(join *algebra.Join, left Row, candidates []Row) (pairs []Row, err error) {
	for _, right := range candidates {
		if err := s.spend(1 + len(s.columns)); err != nil {
			return nil, err
		}
		pair := slices.Concat(left, right)
		passes, err := s.passes(join.On, pair)
		if err != nil {
			return nil, err
		}
		if !passes {
			continue
		}
		pairs = append(pairs, pair)
		if join.Kind.TestsExistence() {
			break
		}
	}
	return pairs, nil
}
