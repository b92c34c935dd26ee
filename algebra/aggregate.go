package algebra

import "kintsugi/schema"

// Aggregator is a function of many rows: an aggregate, or a window function.
type Aggregator struct {
	Name string
	// Counts says that the value over no rows is 0. For any other aggregate it is NULL.
	Counts bool
	// Split gives the aggregates that each shard computes, and the one that combines their results
	// into the same column. It is nil where the rows must meet in one place.
	Split func(whole Agg) (partial []Agg, final Agg)
	// Form prints a call, with the OVER clause if there is one. It returns "" where the result would not be exactly MySQL's.
	Form func(p AggPrinter, call Agg, over string) string
	// Add takes one more row into the value so far, which starts as the value over no rows. No argument is NULL.
	// It is nil, or reports false, where only an engine computes the function.
	Add func(call Agg, soFar schema.Value, args []schema.Value) (schema.Value, bool)
}

// AggPrinter prints the arguments of an aggregate.
type AggPrinter interface {
	Printer
	// OrderBy prints sort keys, without the keywords.
	OrderBy(keys []SortKey) string
	// IsName reports whether an expression is printed as the mere name of a column.
	IsName(e Expr) bool
}

// Agg is one call of an Aggregator, and the column that it defines.
type Agg struct {
	Col      *Column
	Fn       *Aggregator
	Args     []Expr
	Distinct bool
	// Order is the order in which a concatenation takes its rows.
	Order []SortKey
}

// Zero is the value of the call over no rows.
func (a Agg) Zero() *Const {
	if a.Fn.Counts {
		return NewConst(schema.IntValue(0), a.Col.T)
	}
	return NullConst(a.Col.T)
}

// WindowCall is a call with an OVER clause.
type WindowCall struct {
	Agg
	Partition []Expr
	OrderBy   []SortKey
	// Frame is nil for SQL's default.
	Frame *Frame
}

// Frame bounds the rows that a window function sees.
type Frame struct {
	// Range measures the bounds in values of the sort key, not in rows.
	Range      bool
	Start, End FrameBound
}

// FrameBound is one end of a frame.
type FrameBound struct {
	// Direction is negative for PRECEDING, positive for FOLLOWING and 0 for CURRENT ROW.
	Direction int
	// Offset is nil for UNBOUNDED.
	Offset *Const
	// Unit, where set, makes the offset an interval: MONTH or MICROSECOND.
	Unit string
}

// Subquery is an expression over a query, which may read the columns around it.
// Normalization turns every one into a join.
type Subquery struct {
	Kind  SubqueryKind
	Input Rel
	// Test, for Any, compares values from around the query with its columns.
	Test Expr
	T    schema.Type
}

// SubqueryKind says what is asked of a subquery.
type SubqueryKind uint8

// The kinds of subquery. IN and ALL are spelled with Any.
const (
	Scalar SubqueryKind = iota // the value of its one column in its one row
	Exists
	Any // true if Test is for some row; else NULL if it is NULL for some row; else false
)

// Type implements Expr.
func (s *Subquery) Type() schema.Type { return s.T }
