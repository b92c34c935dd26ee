package bind

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// mostGroupings bounds the groupings of one GROUP BY. Each becomes a branch of a union.
const mostGroupings = 256

var errTooManyGroupings = schema.ErrTooDeep.Errorf("the GROUP BY stands for more than %d groupings; "+
	"list those that you need in GROUPING SETS", mostGroupings)

func hasGroupingSets(group *sqlparser.GroupBy) bool {
	return slices.ContainsFunc(group.Exprs, func(e sqlparser.Expr) bool {
		construct, _ := parse.Grouping(e)
		return construct != ""
	})
}

// groupBySets binds a GROUP BY with GROUPING SETS, CUBE or ROLLUP among its items. It takes one grouping from each item, in every way.
func (b *binder) groupBySets(group *sqlparser.GroupBy, s *scope) error {
	if group.WithRollup {
		return unsupported("WITH ROLLUP after GROUPING SETS, CUBE or ROLLUP", "write ROLLUP (...) as one of the items")
	}
	blk := s.block
	blk.level = newLevel()
	blk.sets = [][]int{nil}
	for _, item := range group.Exprs {
		sets, err := b.groupings(item, s)
		if err != nil {
			return err
		}
		blk.sets, err = crossGroupings(blk.sets, sets)
		if err != nil {
			return err
		}
	}
	return nil
}

func newLevel() *algebra.Column { return &algebra.Column{Name: "level", T: aggregates.CountType} }

// groupings lists those that an item stands for. Each has the positions of its keys.
func (b *binder) groupings(item sqlparser.Expr, s *scope) ([][]int, error) {
	construct, parts := parse.Grouping(item)
	switch construct {
	case "":
		keys, err := b.keysOfSet(item, s)
		return [][]int{keys}, err
	case parse.NoKeys:
		return [][]int{nil}, nil
	case parse.GroupingSets:
		var all [][]int
		for _, part := range parts {
			sets, err := b.groupings(part, s)
			if err != nil {
				return nil, err
			}
			all = append(all, sets...)
			if len(all) > mostGroupings {
				return nil, errTooManyGroupings
			}
		}
		return all, checkHasGroupings(parts)
	}
	all := [][]int{nil}
	for _, part := range parts {
		keys, err := b.keysOfSet(part, s)
		if err != nil {
			return nil, err
		}
		extended := all
		if construct == parse.Rollup {
			extended = all[len(all)-1:]
		}
		for _, set := range extended {
			all = append(all, slices.Concat(set, keys))
		}
		if len(all) > mostGroupings {
			return nil, errTooManyGroupings
		}
	}
	return all, checkHasGroupings(parts)
}

func checkHasGroupings(parts []sqlparser.Expr) error {
	if len(parts) == 0 {
		return schema.ErrSyntax.Errorf("You have an error in your SQL syntax: GROUPING SETS, CUBE and ROLLUP need at least one item")
	}
	return nil
}

func crossGroupings(left, right [][]int) ([][]int, error) {
	if len(left)*len(right) > mostGroupings {
		return nil, errTooManyGroupings
	}
	var all [][]int
	for _, l := range left {
		for _, r := range right {
			all = append(all, slices.Compact(slices.Sorted(slices.Values(slices.Concat(l, r)))))
		}
	}
	return all, nil
}

// keysOfSet binds a key, or several in parentheses, and returns their positions among the block's keys.
func (b *binder) keysOfSet(e sqlparser.Expr, s *scope) ([]int, error) {
	written, ok := e.(sqlparser.ValTuple)
	if !ok {
		written = sqlparser.ValTuple{e}
	}
	blk := s.block
	return each(written, func(e sqlparser.Expr) (int, error) {
		if construct, _ := parse.Grouping(e); construct != "" {
			return 0, unsupported("a grouping inside CUBE or ROLLUP", "list the groupings in GROUPING SETS")
		}
		key, item, err := b.groupKey(e, s)
		if err != nil {
			return 0, err
		}
		position := slices.IndexFunc(blk.groups, func(g algebra.Item) bool { return algebra.Equal(g.Expr, key) })
		if position < 0 {
			position = len(blk.groups)
			blk.groups = append(blk.groups, algebra.Item{Col: omissibleKey(key), Expr: key})
		}
		if item != nil && item.value == nil {
			item.value = blk.groups[position].Col
		}
		return position, nil
	})
}

// omissibleKey is the column of a key that some groupings fill with NULL.
func omissibleKey(key algebra.Expr) *algebra.Column {
	return &algebra.Column{Name: "key", T: key.Type().Nullable().Computed()}
}

// omits is true in the rows of the groupings that lack a key.
func (blk *block) omits(position int) algebra.Expr {
	if algebra.IsRollup(blk.sets, len(blk.groups)) {
		return functions.Must("<=", blk.level, algebra.IntConst(int64(position)))
	}
	var levels []schema.Value
	for level, set := range blk.sets {
		if !slices.Contains(set, position) {
			levels = append(levels, schema.IntValue(int64(level)))
		}
	}
	if levels == nil {
		return algebra.BoolConst(false)
	}
	return functions.Among(blk.level, levels, blk.level.T)
}
