package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/shardmap"
)

// valueKind says what a value has to do with local ids. Of two kinds that mix, the greater counts.
type valueKind uint8

const (
	nullValue valueKind = iota
	// plainValue is a constant, a count, a sum or a truth value.
	plainValue
	// storedValue comes from columns that mean the same on every shard.
	storedValue
	// localID names a row only together with a shard, which is known.
	localID
	// derivedValue is computed from a local id, and belongs to no known shard.
	derivedValue
)

// storedColumn is a column of one reading of a table.
type storedColumn struct {
	scan    *algebra.Scan
	ordinal int
}

func (c storedColumn) name() string { return c.scan.Table.Columns[c.ordinal].Name }

func (c storedColumn) isLocal() bool { return slices.Contains(c.scan.Layout.LocalIDs, c.ordinal) }

// lineage is where a value comes from.
type lineage struct {
	kind    valueKind
	sources []storedColumn
	// shard names the shard of a local id. For a stored value it only tells that two values come from one row.
	shard algebra.Expr
	// nullable says that a local id may be NULL where its shard is not.
	nullable bool
}

// firstLocal is the local id behind a value of the two greatest kinds.
func (l lineage) firstLocal() storedColumn {
	return l.sources[slices.IndexFunc(l.sources, storedColumn.isLocal)]
}

// ofShard is the lineage of the name of a local id's shard.
func (l lineage) ofShard() lineage {
	return lineage{kind: storedValue, sources: algebra.Map(l.sources, func(c storedColumn) storedColumn {
		return storedColumn{c.scan, shardmap.ShardOrdinal}
	})}
}

// oneOf is the lineage of a value that is any one of several. It is a local id only if all are, but for NULLs.
func oneOf(values ...lineage) (mixed lineage) {
	others := false
	for _, l := range values {
		mixed.kind = max(mixed.kind, l.kind)
		mixed.nullable = mixed.nullable || l.nullable
		others = others || l.kind == plainValue || l.kind == storedValue
		for _, source := range l.sources {
			if !slices.Contains(mixed.sources, source) {
				mixed.sources = append(mixed.sources, source)
			}
		}
	}
	if mixed.kind == localID && others {
		mixed.kind = derivedValue
	}
	return mixed
}

// computedFrom is the lineage of a function of some values.
func computedFrom(values ...lineage) lineage {
	return oneOf(append(values, lineage{kind: plainValue})...)
}

// keepsIDs lists the conversions under which different ids stay different.
var keepsIDs = []string{"to integer", "to decimal", "to double", "to text", "to bytes"}

// lineageOf follows an expression to the columns that it reads.
func (s *idScoper) lineageOf(e algebra.Expr) lineage {
	switch e := e.(type) {
	case *algebra.Const:
		if e.Value.IsNull() {
			return lineage{kind: nullValue}
		}
	case *algebra.Call:
		return s.lineageOfCall(e)
	}
	if l, known := s.lineages[e]; known {
		return l
	}
	return lineage{kind: plainValue}
}

func (s *idScoper) lineageOfCall(call *algebra.Call) lineage {
	var choices []algebra.Expr
	switch name := call.Fn.Name; {
	case call.Fn.Predicate:
		return lineage{kind: plainValue}
	case name == "case":
		for i, arg := range call.Args {
			if i%2 == 1 || i == len(call.Args)-1 {
				choices = append(choices, arg)
			}
		}
	case name == "coalesce", slices.Contains(keepsIDs, name):
		choices = call.Args
	default:
		return computedFrom(algebra.Map(call.Args, s.lineageOf)...)
	}
	values := algebra.Map(choices, s.lineageOf)
	chosen := oneOf(values...)
	if chosen.kind != localID {
		return chosen
	}
	chosen.nullable = chosen.nullable || len(values) > 1
	for _, l := range values {
		switch {
		case l.kind != localID:
		case chosen.shard == nil:
			chosen.shard = l.shard
		case chosen.shard != l.shard:
			return computedFrom(values...)
		}
	}
	return chosen
}

// determinedColumns extends a set of fixed columns by those that then have only one value, or NULL, in the rows of a tree.
func determinedColumns(r algebra.Rel, fixed algebra.ColumnSet) algebra.ColumnSet {
	switch r := r.(type) {
	case *algebra.Filter:
		return determinedColumns(r.Input, props.FixedBy(r.Conds, r.Input, fixed))
	case *algebra.Project:
		below := props.FixedBelow(r.Items, fixed)
		for column := range fixed {
			below[column] = true
		}
		return determinedColumns(r.Input, below)
	case *algebra.Join:
		if r.Kind == algebra.Inner {
			fixed = props.FixedBy(r.On, r, fixed)
		}
		fixed = determinedColumns(r.Left, fixed).With()
		if r.Kind.TestsExistence() {
			return fixed
		}
		// An outer join's conditions say nothing of its left rows.
		equal := props.FixedBy(r.On, r, fixed)
		for _, column := range r.Right.Columns() {
			if equal[column] {
				fixed[column] = true
			}
		}
		return determinedColumns(r.Right, fixed)
	}
	return fixed
}
