package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
)

// narrowGroupings filters the input of a grouping to the keys that a later join will keep. It adds a semi-join
// with a copy of the filtered table that those keys come from. A decorrelated subquery is then
// computed only for the outer rows, as the correlated one was.
func (n *normalizer) narrowGroupings(r algebra.Rel) algebra.Rel {
	if !n.MayNarrow {
		return r
	}
	r = algebra.MapInputs(r, n.narrowGroupings)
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
			key, partner := props.EquatedColumns(cond)
			if key == nil {
				continue
			}
			if !slices.Contains(sides[i].Columns(), key) {
				key, partner = partner, key
			}
			sides[i] = belowGrouping(sides[i], key, func(input algebra.Rel, key *algebra.Column) algebra.Rel {
				return n.narrow(input, key, keySources(algebra.Inputs(join)[1-i], partner))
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
		if source := algebra.SourceOf(column, r.Items); source != nil {
			return algebra.WithInputs(r, belowGrouping(r.Input, source, rewrite))
		}
	case *algebra.Aggregate:
		if source := algebra.SourceOf(column, r.Groups); source != nil {
			return algebra.WithInputs(r, rewrite(r.Input, source))
		}
	}
	return r
}

// KeySource is a filtered table with a column that holds every value of some join key, except NULL.
type KeySource struct {
	Filter *algebra.Filter
	Column *algebra.Column
}

func keySources(r algebra.Rel, column *algebra.Column) (found []KeySource) {
	if column == nil || !slices.Contains(r.Columns(), column) {
		return nil
	}
	switch r := r.(type) {
	case *algebra.Filter:
		if _, scans := r.Input.(*algebra.Scan); scans && !slices.ContainsFunc(r.Conds, props.Immovable) {
			return []KeySource{{r, column}}
		}
		return keySources(r.Input, column)
	case *algebra.Project:
		return keySources(r.Input, algebra.SourceOf(column, r.Items))
	case *algebra.Join:
		equal := []*algebra.Column{column}
		for _, cond := range r.On {
			if a, b := props.EquatedColumns(cond); (a == column || b == column) && (r.Kind == algebra.Inner || r.Kind == algebra.Semi) {
				equal = append(equal, a, b)
			}
		}
		for _, side := range algebra.Inputs(r) {
			if i := slices.IndexFunc(equal, algebra.Outputs(side).Has); i >= 0 {
				found = append(found, keySources(side, equal[i])...)
			}
		}
	}
	return found
}

func (n *normalizer) narrow(input algebra.Rel, key *algebra.Column, sources []KeySource) algebra.Rel {
	if len(sources) == 0 {
		return input
	}
	source, worthwhile := n.Costs.BestKeySource(input, key, sources)
	if !worthwhile {
		return input
	}
	renaming := algebra.Renaming{}
	right := renaming.Copy(source.Filter)
	sourceKey := renaming.Of(source.Column)
	n.Costs.NoteNarrowed(sourceKey)
	return &algebra.Join{Kind: algebra.Semi, Left: input, Right: right, On: []algebra.Expr{functions.Must("=", key, sourceKey)}}
}
