package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

func (p *planner) sortOptions(sort *algebra.Sort) []option {
	project, ok := sort.Input.(*algebra.Project)
	if !ok || startsJoins(project) {
		return mapOptions(p.options(sort.Input), func(input option) option { return p.sort(sort, input) })
	}
	return mapOptions(p.options(project.Input), func(input option) option {
		projected := p.project(project, input)
		if sort.Limit != algebra.NoLimit && input.place.distribution != onRouter && projected.place.distribution == onRouter {
			// The shards lack some function of the items, but may still pick the rows.
			if defined := props.DefinitionsOf(project.Items); defined.CanInline(algebra.Exprs(sort)...) {
				if top, ok := p.topPerShard(algebra.MapExprs(sort, defined.Inline).(*algebra.Sort), input); ok {
					projected = p.project(project, top)
				}
			}
		}
		return p.sort(sort, projected)
	})
}

// topPerShard has each shard sort its own rows, and keep those that could be among the first of all.
func (p *planner) topPerShard(sort *algebra.Sort, input option) (option, bool) {
	each, rows := &algebra.Sort{Keys: sort.Keys, Limit: algebra.NoLimit}, input.rows
	if sort.Limit != algebra.NoLimit {
		each.Limit = sort.Offset + sort.Limit
		rows = min(rows, float64(each.Limit)*input.place.shardsRunning())
	}
	return p.onShards(each, input, rows)
}

func (p *planner) sort(sort *algebra.Sort, input option) option {
	rows := rowsAfterLimit(sort, input.rows)
	if input.place.onOneShard() {
		if o, ok := p.onShards(sort, input, rows); ok {
			o.place.singleCopy = o.place.distribution == copies
			return o
		}
	} else if top, ok := p.topPerShard(sort, input); ok {
		if order, ok := mergeKeys(sort.Keys, top.rel.Columns()); ok {
			stage := newStage(top, algebra.Exchange{Order: order, Offset: sort.Offset, Limit: sort.Limit})
			return option{rel: receive(stage), cost: top.cost.plus(p.sendCost(p.volumeOf(top), top.place)), rows: rows}
		}
		input = top
	}
	return applyTo(sort, p.gather(input), rows)
}

func rowsAfterLimit(sort *algebra.Sort, rows float64) float64 {
	rows = max(rows-float64(sort.Offset), 1)
	if sort.Limit != algebra.NoLimit {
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
