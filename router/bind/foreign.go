package bind

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/schema"
)

// foreignUses checks how a query uses foreign columns: those of a PostgreSQL type that MySQL lacks, which are read as text.
// It keeps the first use whose result on the text differs from that on the values, such as a sum of intervals.
type foreignUses struct {
	origins map[*algebra.Column]*foreignColumn
	// results has the columns of each shared query that was visited.
	results map[*algebra.Shared][]*algebra.Column
	err     error
}

type foreignColumn struct {
	*schema.Foreign
	name string
}

var (
	equalityFunctions = []string{"=", "<>", "<=>", "in", "nullif"}
	orderFunctions    = []string{"<", "<=", ">", ">=", "between", "greatest", "least"}
	// choiceFunctions return one of their arguments. Any other function that takes text is meant for the text.
	choiceFunctions = []string{"case", "if", "coalesce", "ifnull", "nullif", "greatest", "least", "single row"}
)

func hasForeign(t *schema.Table) bool {
	return slices.ContainsFunc(t.Columns, func(column schema.Column) bool { return column.Foreign != nil })
}

// checkForeign refuses a query that misuses a foreign column.
func (b *binder) checkForeign(r algebra.Rel) error {
	if !b.readsForeign {
		return nil
	}
	f := newForeignUses()
	f.rel(r)
	return f.err
}

func newForeignUses() *foreignUses {
	return &foreignUses{origins: map[*algebra.Column]*foreignColumn{}, results: map[*algebra.Shared][]*algebra.Column{}}
}

// read notes that a column holds one of a table's.
func (f *foreignUses) read(column *algebra.Column, t *schema.Table, ordinal int) {
	if stored := t.Columns[ordinal]; stored.Foreign != nil {
		f.origins[column] = &foreignColumn{stored.Foreign, t.Name + "." + stored.Name}
	}
}

func (f *foreignUses) refuse(c *foreignColumn, use string) {
	if f.err == nil {
		f.err = schema.ErrUnsupported.Errorf("column %s has PostgreSQL's type %s, which MySQL lacks, so its values cannot be %s; "+
			"write CONCAT(column) to work on their text, or convert them in a view on the shards", c.name, c.Type, use)
	}
}

// checkAll checks expressions whose values are equated or ordered.
func (f *foreignUses) checkAll(level schema.TextFidelity, exprs ...algebra.Expr) {
	for _, e := range exprs {
		f.require(level, f.expr(e))
	}
}

func (f *foreignUses) require(level schema.TextFidelity, c *foreignColumn) {
	switch {
	case c == nil || c.Level >= level:
	case level == schema.TextSorts:
		f.refuse(c, "ordered")
	default:
		f.refuse(c, "compared or grouped")
	}
}

func (f *foreignUses) sortKeys(keys []algebra.SortKey) {
	for _, key := range keys {
		f.checkAll(schema.TextSorts, key.Expr)
	}
}

// define notes that a column may hold the values of a foreign one.
func (f *foreignUses) define(column *algebra.Column, origin *foreignColumn) {
	f.origins[column] = stricter(f.origins[column], origin)
}

func stricter(a, b *foreignColumn) *foreignColumn {
	if a == nil || b != nil && b.Level < a.Level {
		return b
	}
	return a
}

func (f *foreignUses) defineAll(columns, sources []*algebra.Column) {
	for i, column := range columns {
		f.define(column, f.origins[sources[i]])
	}
}

func (f *foreignUses) rel(r algebra.Rel) {
	for _, input := range algebra.Inputs(r) {
		f.rel(input)
	}
	switch r := r.(type) {
	case *algebra.Scan:
		for i, ordinal := range r.Ordinals {
			if r.Cols[i] != r.ShardColumn() {
				f.read(r.Cols[i], r.Table, ordinal)
			}
		}
	case *algebra.Project:
		for _, item := range r.Items {
			f.define(item.Col, f.expr(item.Expr))
		}
	case *algebra.Aggregate:
		for _, key := range r.Groups {
			f.define(key.Col, f.expr(key.Expr))
			f.checkAll(schema.TextEquates, key.Col)
		}
		for _, agg := range r.Aggs {
			f.aggregate(agg)
		}
	case *algebra.Window:
		for _, call := range r.Calls {
			f.aggregate(call.Agg)
			f.checkAll(schema.TextEquates, call.Partition...)
			f.sortKeys(call.OrderBy)
		}
	case *algebra.Sort:
		f.sortKeys(r.Keys)
	case *algebra.Union:
		for _, sources := range r.Sources {
			f.defineAll(r.Cols, sources)
		}
	case *algebra.Reuse:
		f.shared(r.Source)
		f.defineAll(r.Cols, f.results[r.Source])
	default:
		f.checkAll(schema.TextShows, algebra.Exprs(r)...)
	}
}

func (f *foreignUses) shared(s *algebra.Shared) {
	if _, visited := f.results[s]; visited {
		return
	}
	f.rel(s.Input)
	f.results[s] = s.Input.Columns()
	if s.Step != nil {
		f.results[s.Previous] = f.results[s]
		f.rel(s.Step)
		f.defineAll(s.Input.Columns(), s.Step.Columns())
	}
}

func (f *foreignUses) aggregate(agg algebra.Agg) {
	f.sortKeys(agg.Order)
	for _, arg := range agg.Args {
		origin := f.expr(arg)
		if agg.Distinct {
			f.require(schema.TextEquates, origin)
		}
		if agg.Fn == aggregates.Min || agg.Fn == aggregates.Max {
			f.require(schema.TextSorts, origin)
		}
		if agg.Fn != aggregates.Concat && agg.Col.T.Kind() == schema.KindText {
			f.define(agg.Col, origin)
		}
	}
}

// expr checks an expression, and returns the foreign column whose values it may have.
func (f *foreignUses) expr(e algebra.Expr) *foreignColumn {
	switch e := e.(type) {
	case *algebra.Column:
		return f.origins[e]
	case *algebra.Call:
		return f.call(e)
	case *algebra.Subquery:
		f.rel(e.Input)
		f.expr(e.Test)
		if e.T.Kind() == schema.KindText {
			return f.origins[e.Input.Columns()[0]]
		}
	}
	return nil
}

func (f *foreignUses) call(call *algebra.Call) *foreignColumn {
	var origin *foreignColumn
	for _, arg := range call.Args {
		origin = stricter(origin, f.expr(arg))
	}
	name := call.Fn.Name
	switch {
	case origin == nil:
	case slices.Contains(equalityFunctions, name):
		f.require(schema.TextEquates, origin)
	case slices.Contains(orderFunctions, name):
		f.require(schema.TextSorts, origin)
	case parsesText(call):
		f.refuse(origin, "read as numbers, dates or times")
	}
	// A CAST to text changes the collation, and so asks for the text.
	if slices.Contains(choiceFunctions, name) || name == "collate" && call.T.Collation == call.Args[0].Type().Collation {
		return origin
	}
	return nil
}

// parsesText reports whether a call reads its text as a number, a date or a time. One that measures or searches text gives an integer.
func parsesText(call *algebra.Call) bool {
	name, kind := call.Fn.Name, call.T.Kind()
	if kind == schema.KindInt || kind == schema.KindUint {
		return call.T.Base == schema.Year || strings.HasSuffix(name, " integer") || name == "interval length"
	}
	return kind.Numeric() || kind.Temporal()
}
