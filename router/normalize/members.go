package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
)

// extractMembers has a table's shards compute the -> and ->> that an operator further up reads. The prune rule then
// drops the documents, unless something else needs them.
func (n *normalizer) extractMembers(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, n.extractMembers)
	if !slices.ContainsFunc(algebra.Exprs(r), readsMember) || !n.inputMayTravel(r) {
		return r
	}
	reader := r
	if filter, ok := r.(*algebra.Filter); ok && isScan(filter.Input) {
		onShards, rest := n.splitByShards(filter)
		reader = &algebra.Filter{Input: onShards, Conds: rest}
	}
	inputs, extracted := algebra.Inputs(reader), false
	extract := func(e algebra.Expr) algebra.Expr {
		if functions.MemberSource(e) == nil {
			return nil
		}
		for i, input := range inputs {
			if wider, member := n.withMember(input, e); member != nil {
				inputs[i], extracted = wider, true
				return member
			}
		}
		return nil
	}
	reader = algebra.MapExprs(reader, func(e algebra.Expr) algebra.Expr { return algebra.Replace(e, extract) })
	if !extracted {
		return r
	}
	return algebra.WithInputs(reader, inputs...)
}

func readsMember(e algebra.Expr) bool {
	return algebra.Contains(e, func(part algebra.Expr) bool { return functions.MemberSource(part) != nil })
}

func isScan(r algebra.Rel) bool {
	_, ok := r.(*algebra.Scan)
	return ok
}

// inputMayTravel reports whether rows may have to leave their shards before an operator has seen them.
func (n *normalizer) inputMayTravel(r algebra.Rel) bool {
	if group, ok := r.(*algebra.Aggregate); ok {
		r = &algebra.Aggregate{Input: group.Input, Groups: group.Groups, Aggs: group.Aggs, Partial: true}
	}
	return !n.Costs.ShardsCompute(r) || algebra.ContainsRel(r, func(below algebra.Rel) bool {
		switch below.(type) {
		case *algebra.Join, *algebra.Window:
			return true
		}
		return false
	})
}

// splitByShards keeps in a filter the conditions that every shard computes, and returns the rest.
func (n *normalizer) splitByShards(filter *algebra.Filter) (algebra.Rel, []algebra.Expr) {
	computed, rest := algebra.Split(filter.Conds, func(cond algebra.Expr) bool {
		return n.Costs.ShardsCompute(algebra.Where(filter.Input, cond))
	})
	return algebra.Where(filter.Input, computed...), rest
}

// withMember adds a column for an extraction to a tree. It returns nil unless the document comes straight from a table,
// and all shards can extract from it.
func (n *normalizer) withMember(r algebra.Rel, e algebra.Expr) (algebra.Rel, *algebra.Column) {
	document := functions.MemberSource(e)
	if !slices.Contains(r.Columns(), document) {
		return nil, nil
	}
	member := &algebra.Column{Name: "member", T: e.Type().Nullable()}
	if scansOneTable(r) {
		var rest []algebra.Expr
		if filter, ok := r.(*algebra.Filter); ok {
			r, rest = n.splitByShards(filter)
		}
		extraction := algebra.WithItems(r, algebra.Item{Col: member, Expr: e})
		if !n.Costs.ShardsCompute(extraction) {
			return nil, nil
		}
		return algebra.Where(extraction, rest...), member
	}
	switch r := r.(type) {
	case *algebra.Project:
		return n.projectMember(r, algebra.Item{Col: member, Expr: e})
	case *algebra.Filter, *algebra.Join, *algebra.Window:
		inputs := algebra.Inputs(r)
		for i, input := range inputs {
			if wider, member := n.withMember(input, e); member != nil {
				inputs[i] = wider
				return algebra.WithInputs(r, inputs...), member
			}
		}
	}
	return nil, nil
}

// projectMember is withMember for a projection. One that is beside the table computes all of its members, each once.
func (n *normalizer) projectMember(project *algebra.Project, member algebra.Item) (algebra.Rel, *algebra.Column) {
	document := functions.MemberSource(member.Expr)
	source := algebra.SourceOf(document, project.Items)
	if source == nil {
		return nil, nil
	}
	member.Expr = algebra.Renaming{document: source}.Expr(member.Expr)
	if at := slices.IndexFunc(project.Items, func(item algebra.Item) bool { return algebra.Equal(item.Expr, member.Expr) }); at >= 0 {
		return project, project.Items[at].Col
	}
	beside := &algebra.Project{Input: project.Input, Items: append(slices.Clip(project.Items), member)}
	if scansOneTable(project.Input) && n.Costs.ShardsCompute(beside) {
		return beside, member.Col
	}
	input, column := n.withMember(project.Input, member.Expr)
	if column == nil {
		return nil, nil
	}
	items := project.Items
	if !slices.Contains(project.Columns(), column) {
		items = append(slices.Clip(items), algebra.Item{Col: column, Expr: column})
	}
	return &algebra.Project{Input: input, Items: items}, column
}
