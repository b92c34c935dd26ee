package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// narrowGroupings spares a grouping the keys that a later join would drop, by a semi-join with a
// copy of the filtered table that they must come from. This gives a decorrelated subquery back what
// it had as a correlated one: it is computed only for the outer rows.
func (p *planner) narrowGroupings(r algebra.Rel) algebra.Rel {
	if p.Reduce == algebra.ReduceOff || p.ScansOnly {
		return r
	}
	r = algebra.MapInputs(r, p.narrowGroupings)
	join, ok := r.(*algebra.Join)
	if !ok {
		return r
	}
	sides := algebra.Inputs(join)
	for i := range sides {
		if i == 0 && join.Kind != algebra.Inner && join.Kind != algebra.Semi {
			continue
		}
		for _, cond := range join.On {
			key, partner := sameKeys(cond)
			if key == nil {
				continue
			}
			if !slices.Contains(sides[i].Columns(), key) {
				key, partner = partner, key
			}
			sides[i] = belowGrouping(sides[i], key, func(input algebra.Rel, key *algebra.Column) algebra.Rel {
				return p.narrow(input, key, keySources(algebra.Inputs(join)[1-i], partner))
			})
		}
	}
	return algebra.WithInputs(join, sides...)
}

// belowGrouping rewrites the input of the grouping that has the column as a key, if there is one.
func belowGrouping(r algebra.Rel, column *algebra.Column, rewrite func(algebra.Rel, *algebra.Column) algebra.Rel) algebra.Rel {
	switch r := r.(type) {
	case *algebra.Filter:
		return algebra.WithInputs(r, belowGrouping(r.Input, column, rewrite))
	case *algebra.Project:
		if source := sourceOf(column, r.Items); source != nil {
			return algebra.WithInputs(r, belowGrouping(r.Input, source, rewrite))
		}
	case *algebra.Aggregate:
		if source := sourceOf(column, r.Groups); source != nil {
			return algebra.WithInputs(r, rewrite(r.Input, source))
		}
	}
	return r
}

// keySource is a filtered table whose column holds every value, but for NULL, of some other column.
type keySource struct {
	filter *algebra.Filter
	column *algebra.Column
}

func keySources(r algebra.Rel, column *algebra.Column) (found []keySource) {
	if column == nil || !slices.Contains(r.Columns(), column) {
		return nil
	}
	switch r := r.(type) {
	case *algebra.Filter:
		if _, scans := r.Input.(*algebra.Scan); scans && !slices.ContainsFunc(r.Conds, pinned) {
			return []keySource{{r, column}}
		}
		return keySources(r.Input, column)
	case *algebra.Project:
		return keySources(r.Input, sourceOf(column, r.Items))
	case *algebra.Join:
		equal := []*algebra.Column{column}
		for _, cond := range r.On {
			if a, b := sameKeys(cond); (a == column || b == column) && (r.Kind == algebra.Inner || r.Kind == algebra.Semi) {
				equal = append(equal, a, b)
			}
		}
		for _, side := range algebra.Inputs(r) {
			if i := slices.IndexFunc(equal, columnsOf(side).Has); i >= 0 {
				found = append(found, keySources(side, equal[i])...)
			}
		}
	}
	return found
}

// scanned counts the rows of the tables that a tree reads.
func (p *planner) scanned(r algebra.Rel) (rows float64) {
	if _, ok := r.(*algebra.Scan); ok {
		return p.estimate(r).rows
	}
	for _, input := range algebra.Inputs(r) {
		rows += p.scanned(input)
	}
	return rows
}

func (p *planner) narrow(input algebra.Rel, key *algebra.Column, sources []keySource) algebra.Rel {
	const mostKept, leastRowsPerKey = 0.25, 10
	if len(sources) == 0 {
		return input
	}
	best := cheapest(sources, func(s keySource) cost { return cost{time: p.estimate(s.filter).columns[s.column].distinct} })
	source, rows := p.estimate(best.filter), p.estimate(input)
	keys := source.columns[best.column].distinct
	if keys > mostKept*rows.columns[key].domain || source.rows*leastRowsPerKey > rows.rows || p.estimate(best.filter.Input).rows > p.scanned(input) {
		return input
	}
	renaming := algebra.Renaming{}
	right := renaming.Copy(best.filter)
	p.foreseeing[renaming.Of(best.column)] = true
	return &algebra.Join{Kind: algebra.Semi, Left: input, Right: right, On: []algebra.Expr{functions.Must("=", key, renaming.Of(best.column))}}
}
