package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func (p *planner) sortOptions(sort *algebra.Sort) []option {
	project, ok := sort.Input.(*algebra.Project)
	if !ok || startsJoins(project) {
		return p.each(p.options(sort.Input), func(input option) option { return p.sort(sort, input) })
	}
	return p.each(p.options(project.Input), func(input option) option {
		projected := p.project(project, input)
		if sort.Limit != algebra.NoLimit && input.place.spread != router && projected.place.spread == router {
			// The shards lack some function of the items, but may still pick the rows.
			if defined := definitionsOf(project.Items); defined.inlinable(algebra.Exprs(sort)...) {
				if top, ok := p.top(algebra.MapExprs(sort, defined.inline).(*algebra.Sort), input); ok {
					projected = p.project(project, top)
				}
			}
		}
		return p.sort(sort, projected)
	})
}

// top has each shard sort its own rows, and keep those that could be among the first of all.
func (p *planner) top(sort *algebra.Sort, input option) (option, bool) {
	each, rows := &algebra.Sort{Keys: sort.Keys, Limit: algebra.NoLimit}, input.rows
	if sort.Limit != algebra.NoLimit {
		each.Limit = sort.Offset + sort.Limit
		rows = min(rows, float64(each.Limit)*input.place.runners())
	}
	return p.onShards(each, input, rows)
}

func (p *planner) sort(sort *algebra.Sort, input option) option {
	rows := cut(sort, input.rows)
	if input.place.together() {
		if o, ok := p.onShards(sort, input, rows); ok {
			o.place.once = o.place.spread == copies
			return o
		}
	} else if top, ok := p.top(sort, input); ok {
		if order, ok := mergeKeys(sort.Keys, top.rel.Columns()); ok {
			stage := newStage(top, algebra.Exchange{Order: order, Offset: sort.Offset, Limit: sort.Limit})
			return option{rel: receive(stage), cost: top.cost.plus(p.sending(p.loadOf(top), top.place)), rows: rows}
		}
		input = top
	}
	return over(sort, p.gather(input), rows)
}

func cut(sort *algebra.Sort, rows float64) float64 {
	if rows = max(rows-float64(sort.Offset), 1); sort.Limit != algebra.NoLimit {
		return min(rows, float64(sort.Limit))
	}
	return rows
}

func mergeKeys(keys []algebra.SortKey, columns []*algebra.Column) ([]algebra.MergeKey, bool) {
	var order []algebra.MergeKey
	for _, key := range keys {
		column, ok := key.Expr.(*algebra.Column)
		if !ok || column.T.Kind() == schema.KindJSON {
			return nil, false
		}
		order = append(order, algebra.MergeKey{Column: slices.Index(columns, column), Desc: key.Desc})
	}
	return order, true
}
