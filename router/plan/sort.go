package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/schema"
)

func (p *planner) sortOptions(sort *algebra.Sort) []option {
	options := p.sortedOptions(sort)
	if o, ok := p.previewed(sort, options); ok {
		return []option{o}
	}
	return options
}

// sortedOptions lists the ways that compute all of a sort's input.
func (p *planner) sortedOptions(sort *algebra.Sort) []option {
	project, ok := sort.Input.(*algebra.Project)
	if !ok || startsJoins(project) {
		return mapOptions(p.options(sort.Input), func(input option) option { return p.sort(sort, input) })
	}
	return mapOptions(p.options(project.Input), func(input option) option {
		projected := p.project(project, input)
		if sort.Limit != algebra.NoLimit && input.place.distribution != onRouter && projected.place.distribution == onRouter {
			if picked, ok := p.projectAfterTop(sort, project, input); ok {
				projected = picked
			}
		}
		return p.sort(sort, projected)
	})
}

// projectAfterTop has the shards pick the rows, where they cannot compute all of the items.
func (p *planner) projectAfterTop(sort *algebra.Sort, project *algebra.Project, input option) (option, bool) {
	project, input = p.drawSortKeys(sort, project, input)
	defined := props.DefinitionsOf(project.Items)
	if !defined.CanInline(algebra.Exprs(sort)...) {
		return option{}, false
	}
	top, ok := p.topPerShard(algebra.MapExprs(sort, defined.Inline).(*algebra.Sort), input)
	if !ok {
		return option{}, false
	}
	return p.project(project, p.gather(top)), true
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
