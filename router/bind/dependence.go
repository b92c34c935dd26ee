package bind

import (
	"maps"
	"slices"

	"kintsugi/algebra"
)

// dependence is a functional dependence: rows that agree on some columns also agree on others.
type dependence struct {
	from, to []*algebra.Column
	// fromGroups marks a key that is unique only within each shard. It counts only as a GROUP BY key: there the planner
	// adds the shard to a local id, and checks that a doubted key is unique.
	fromGroups bool
}

// determined lists the columns that have one value in each group, by the rules of ONLY_FULL_GROUP_BY.
func (blk *block) determined() algebra.ColumnSet {
	known := algebra.SetOf(algebra.Outer(blk.input)...)
	if blk.level != nil {
		return known
	}
	rules := dependences(blk.input)
	// A constant may equal a local id on every shard, so only the groups' own keys lead to a single row of it.
	grouped := algebra.SetOf(algebra.ColumnsOf(blk.groups)...)
	addDependents(grouped, slices.DeleteFunc(slices.Clone(rules), func(rule dependence) bool { return len(rule.from) == 0 }))
	maps.Copy(known, grouped)
	addDependents(known, slices.DeleteFunc(rules, func(rule dependence) bool { return rule.fromGroups }))
	return known
}

// addDependents adds to a set all the columns that depend on it.
func addDependents(known algebra.ColumnSet, rules []dependence) {
	for grew := true; grew; {
		grew = false
		for _, rule := range rules {
			if slices.ContainsFunc(rule.from, func(c *algebra.Column) bool { return !known[c] }) {
				continue
			}
			for _, column := range rule.to {
				grew = grew || !known[column]
				known[column] = true
			}
		}
	}
}

func dependences(r algebra.Rel) []dependence {
	var rules []dependence
	if _, united := r.(*algebra.Union); !united {
		for _, input := range algebra.Inputs(r) {
			rules = append(rules, dependences(input)...)
		}
	}
	switch r := r.(type) {
	case *algebra.Scan:
		for _, index := range r.Table.Indexes {
			nullable := slices.ContainsFunc(index.Columns, func(i int) bool { return !r.Table.Columns[i].Type.NotNull })
			if nullable {
				continue
			}
			if key := r.UniqueKey(index); key != nil {
				rules = append(rules, dependence{from: key, to: r.Cols})
			}
			if index.WithinShard && (r.Layout.HasLocalID(index.Columns) || index.Primary && len(r.Layout.Doubt.Keys) > 0) {
				rules = append(rules, dependence{r.ColumnsAt(index.Columns...), r.Cols, true})
			}
		}
	case *algebra.Reuse:
		if r.Source.Input != nil && r.Source.Step == nil {
			renaming := algebra.Renaming{}
			for i, column := range r.Source.Input.Columns() {
				renaming[column] = r.Cols[i]
			}
			for _, rule := range dependences(r.Source.Input) {
				rules = append(rules, dependence{algebra.Map(rule.from, renaming.Of), algebra.Map(rule.to, renaming.Of), rule.fromGroups})
			}
		}
	case *algebra.Filter:
		rules = append(rules, equalities(r.Conds)...)
	case *algebra.Project:
		rules = append(rules, definitions(r.Items)...)
	case *algebra.Aggregate:
		if r.Level == nil {
			rules = append(append(rules, definitions(r.Groups)...), dependence{from: algebra.ColumnsOf(r.Groups), to: r.Columns()})
		}
	case *algebra.Join:
		if r.Kind == algebra.Full {
			// A column that is constant on its side may now also be NULL.
			return slices.DeleteFunc(rules, func(rule dependence) bool { return len(rule.from) == 0 })
		}
		rules = append(rules, joinDependences(r)...)
	}
	return rules
}

// joinDependences derives dependences from a join's equalities. In an outer join they determine only columns of the
// NULL-filled side, and only together with all columns that the condition reads from the kept side.
func joinDependences(join *algebra.Join) []dependence {
	rules := equalities(join.On)
	if join.Kind == algebra.Inner {
		return rules
	}
	left := algebra.SetOf(join.Left.Columns()...)
	given := slices.DeleteFunc(algebra.Reads(join.On...), func(c *algebra.Column) bool { return !left[c] })
	rules = slices.DeleteFunc(rules, func(rule dependence) bool { return left[rule.to[0]] })
	for i := range rules {
		rules[i].from = slices.Concat(rules[i].from, given)
	}
	return rules
}

func equalities(conds []algebra.Expr) []dependence {
	var rules []dependence
	for _, cond := range conds {
		if equal := algebra.CallOf(cond, "="); equal != nil {
			for i, side := range equal.Args {
				other := equal.Args[1-i]
				_, isCall := other.(*algebra.Call)
				if column, ok := side.(*algebra.Column); ok && !isCall {
					rules = append(rules, dependence{from: algebra.Reads(other), to: []*algebra.Column{column}})
				}
			}
		}
	}
	return rules
}

func definitions(items []algebra.Item) []dependence {
	var rules []dependence
	for _, item := range items {
		if !algebra.Volatile(item.Expr) {
			rules = append(rules, dependence{from: algebra.Reads(item.Expr), to: []*algebra.Column{item.Col}})
		}
		if source, renames := item.Expr.(*algebra.Column); renames {
			rules = append(rules, dependence{from: []*algebra.Column{item.Col}, to: []*algebra.Column{source}})
		}
	}
	return rules
}
