package algebra

import (
	"maps"
	"slices"
)

// Inputs lists an operator's children. A shared query is not a child of those who read it.
func Inputs(r Rel) []Rel {
	switch r := r.(type) {
	case *Filter:
		return []Rel{r.Input}
	case *Project:
		return []Rel{r.Input}
	case *Join:
		return []Rel{r.Left, r.Right}
	case *Aggregate:
		return []Rel{r.Input}
	case *Sort:
		return []Rel{r.Input}
	case *Window:
		return []Rel{r.Input}
	case *Expand:
		return []Rel{r.Input}
	case *Union:
		return r.Branches
	case *Mutation:
		return []Rel{r.Input}
	}
	return nil
}

// WithInputs is the same operator over other children.
func WithInputs(r Rel, inputs ...Rel) Rel {
	switch r := r.(type) {
	case *Filter:
		return &Filter{inputs[0], r.Conds}
	case *Project:
		return &Project{inputs[0], r.Items}
	case *Join:
		return &Join{r.Kind, inputs[0], inputs[1], r.On, r.Mark}
	case *Aggregate:
		return &Aggregate{inputs[0], r.Groups, r.Aggs, r.Partial, r.Level, r.Sets}
	case *Sort:
		return &Sort{inputs[0], r.Keys, r.Offset, r.Limit}
	case *Window:
		return &Window{inputs[0], r.Calls}
	case *Expand:
		return &Expand{inputs[0], r.List, r.Element, r.Ordinal}
	case *Union:
		return &Union{r.Cols, inputs, r.Sources}
	case *Mutation:
		return r.Over(inputs[0])
	}
	return r
}

// MapInputs is the same operator with each child rewritten.
func MapInputs(r Rel, rewrite func(Rel) Rel) Rel { return WithInputs(r, Map(Inputs(r), rewrite)...) }

// MapExprs is the same operator with each of its own expressions rewritten.
func MapExprs(r Rel, rewrite func(Expr) Expr) Rel {
	return mapper{expr: rewrite, column: func(c *Column) *Column { return c }}.operator(r)
}

// Exprs lists an operator's own expressions.
func Exprs(r Rel) []Expr {
	var all []Expr
	MapExprs(r, func(e Expr) Expr {
		all = append(all, e)
		return e
	})
	return all
}

// mapper rewrites one operator: the expressions that it reads, and the columns that it names.
type mapper struct {
	expr   func(Expr) Expr
	column func(*Column) *Column
}

func (m mapper) operator(r Rel) Rel {
	switch r := r.(type) {
	case *Scan:
		return &Scan{r.Table, r.Layout, Map(r.Cols, m.column), r.Ordinals, r.Turn, r.Parts, r.Files, r.Query}
	case *Values:
		return &Values{Map(r.Cols, m.column), r.Rows}
	case *Reuse:
		return &Reuse{r.Source, Map(r.Cols, m.column)}
	case *Receive:
		return &Receive{r.From, Map(r.Cols, m.column), r.Turn}
	case *Expand:
		return &Expand{r.Input, m.expr(r.List), m.column(r.Element), m.column(r.Ordinal)}
	case *Filter:
		return &Filter{r.Input, Map(r.Conds, m.expr)}
	case *Project:
		return &Project{r.Input, Map(r.Items, m.item)}
	case *Join:
		return &Join{r.Kind, r.Left, r.Right, Map(r.On, m.expr), m.optional(r.Mark)}
	case *Aggregate:
		return &Aggregate{r.Input, Map(r.Groups, m.item), Map(r.Aggs, m.agg), r.Partial, m.optional(r.Level), r.Sets}
	case *Sort:
		return &Sort{r.Input, Map(r.Keys, m.key), r.Offset, r.Limit}
	case *Window:
		return &Window{r.Input, Map(r.Calls, func(c WindowCall) WindowCall {
			return WindowCall{m.agg(c.Agg), Map(c.Partition, m.expr), Map(c.OrderBy, m.key), c.Frame}
		})}
	case *Union:
		return &Union{Map(r.Cols, m.column), r.Branches, Map(r.Sources, func(s []*Column) []*Column { return Map(s, m.column) })}
	case *Mutation:
		other := *r
		other.Set = Map(r.Set, func(a Assignment) Assignment {
			a.Value = m.expr(a.Value)
			return a
		})
		return &other
	}
	return r
}

func (m mapper) optional(c *Column) *Column {
	if c == nil {
		return nil
	}
	return m.column(c)
}

func (m mapper) item(i Item) Item      { return Item{m.column(i.Col), m.expr(i.Expr)} }
func (m mapper) key(k SortKey) SortKey { return SortKey{m.expr(k.Expr), k.Desc} }

func (m mapper) agg(a Agg) Agg {
	return Agg{m.column(a.Col), a.Fn, Map(a.Args, m.expr), a.Distinct, Map(a.Order, m.key)}
}

// ColumnSet is a set of columns. Its order of iteration must not reach a plan.
type ColumnSet map[*Column]bool

// SetOf collects columns into a set.
func SetOf(columns ...*Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	for _, column := range columns {
		set[column] = true
	}
	return set
}

// With is a copy of the set that also holds what the expressions read.
func (s ColumnSet) With(exprs ...Expr) ColumnSet {
	more := ColumnSet{}
	maps.Copy(more, s)
	maps.Copy(more, SetOf(Reads(exprs...)...))
	return more
}

// Covers reports whether the expression reads only columns of the set.
func (s ColumnSet) Covers(e Expr) bool {
	return !slices.ContainsFunc(Reads(e), func(c *Column) bool { return !s[c] })
}

// Touches reports whether any of the expressions reads a column of the set.
func (s ColumnSet) Touches(exprs ...Expr) bool { return slices.ContainsFunc(Reads(exprs...), s.Has) }

// Has reports whether the column is in the set.
func (s ColumnSet) Has(c *Column) bool { return s[c] }

// Reads lists, once each, the columns that expressions take from their row or from further out.
func Reads(exprs ...Expr) []*Column {
	f := freeColumns{seen: ColumnSet{}}
	f.exprs(exprs)
	return f.found
}

// Outer lists, once each, the columns that a tree reads and does not produce.
func Outer(r Rel) []*Column {
	f := freeColumns{seen: ColumnSet{}}
	f.rel(r)
	return f.found
}

// freeColumns relies on a column being produced, in the order of the walk, before it is read.
type freeColumns struct {
	seen  ColumnSet
	found []*Column
}

func (f *freeColumns) exprs(exprs []Expr) {
	for _, e := range exprs {
		switch e := e.(type) {
		case *Column:
			if !f.seen[e] {
				f.seen[e], f.found = true, append(f.found, e)
			}
		case *Call:
			f.exprs(e.Args)
		case *Subquery:
			f.rel(e.Input)
			f.exprs([]Expr{e.Test})
		}
	}
}

func (f *freeColumns) rel(r Rel) {
	for _, input := range Inputs(r) {
		f.rel(input)
	}
	f.exprs(Exprs(r))
	for _, column := range defined(r) {
		f.seen[column] = true
	}
}

// defined lists the columns that an operator names as its own results.
func defined(r Rel) []*Column {
	var columns []*Column
	mapper{expr: func(e Expr) Expr { return e }, column: func(c *Column) *Column {
		columns = append(columns, c)
		return c
	}}.operator(r)
	return columns
}

// Renaming maps columns to those that replace them.
type Renaming map[*Column]*Column

// Of is the column's replacement, or the column itself.
func (n Renaming) Of(c *Column) *Column {
	if other := n[c]; other != nil {
		return other
	}
	return c
}

// Expr replaces the columns that an expression reads. Its subqueries are copied.
func (n Renaming) Expr(e Expr) Expr {
	return Replace(e, func(part Expr) Expr {
		switch part := part.(type) {
		case *Column:
			return n.Of(part)
		case *Subquery:
			return &Subquery{Kind: part.Kind, Input: n.Copy(part.Input), Test: n.Expr(part.Test), T: part.T}
		}
		return nil
	})
}

// Copy makes a tree that produces new columns, and adds them to the renaming.
func (n Renaming) Copy(r Rel) Rel {
	r = MapInputs(r, n.Copy)
	passed := ColumnSet{}
	for _, e := range Exprs(r) {
		if column, ok := e.(*Column); ok {
			passed[column] = true
		}
	}
	for _, column := range defined(r) {
		if n[column] == nil && !passed[column] {
			n[column] = &Column{Name: column.Name, T: column.T}
		}
	}
	return mapper{expr: n.Expr, column: n.Of}.operator(r)
}

// ContainsRel reports whether any operator of a tree, or of its subqueries, passes the test.
func ContainsRel(r Rel, test func(Rel) bool) bool {
	within := func(input Rel) bool { return ContainsRel(input, test) }
	return test(r) || slices.ContainsFunc(Inputs(r), within) || slices.ContainsFunc(Exprs(r), func(e Expr) bool {
		return Contains(e, func(part Expr) bool {
			subquery, ok := part.(*Subquery)
			return ok && within(subquery.Input)
		})
	})
}

// Calls reports whether any expression of a tree calls the named function.
func Calls(r Rel, function string) bool {
	calls := func(e Expr) bool { return Contains(e, func(part Expr) bool { return CallOf(part, function) != nil }) }
	return ContainsRel(r, func(r Rel) bool { return slices.ContainsFunc(Exprs(r), calls) })
}

// Repeatable reports whether computing a tree twice is sure to give the same rows.
func Repeatable(r Rel) bool {
	return !ContainsRel(r, func(r Rel) bool {
		switch r := r.(type) {
		case *Sort:
			return r.Cuts()
		case *Window:
			return true // ties may be numbered either way
		case *Aggregate:
			// A float sum depends on the order of its terms, and a group may show any of its spellings.
			return len(r.Groups)+len(r.Aggs) > 0
		}
		return slices.ContainsFunc(Exprs(r), Volatile)
	})
}
