// Package interpret computes a stage of the router in Go, a row at a time, where it has few rows.
// DuckDB takes milliseconds to plan and start any query, which is longer than most shards take to answer.
package interpret

import (
	"errors"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/schema"
)

// mostSteps is the work that takes about as long as DuckDB's start. A step reads one cell or computes one call.
const mostSteps = 40_000

// bytesPerStep makes long texts count, so that the steps bound the memory too.
const bytesPerStep = 32

var errDeclined = errors.New("the stage is left to the engine")

// Row has one value for each column.
type Row = []schema.Value

// Source gives the rows of earlier stages.
type Source interface {
	// Size counts a stage's rows and bytes. It reports false if only the engine has them.
	Size(stage *algebra.Stage) (rows, bytes int, held bool)
	Rows(stage *algebra.Stage) []Row
}

// Run reports false if the engine must compute the tree: it is too much work, it has an operator that is not known here, or it fails.
// The engine then says how it fails, so that no error depends on the number of rows.
func Run(tree algebra.Rel, source Source) ([]Row, bool) {
	in := &interpreter{source: source}
	if !in.accepts(tree) {
		return nil, false
	}
	rows, err := in.compute(tree)
	return rows, err == nil
}

type interpreter struct {
	source Source
	steps  int
}

func (in *interpreter) spend(steps int) error {
	in.steps += steps
	if in.steps > mostSteps {
		return errDeclined
	}
	return nil
}

// accepts makes the checks that need no row, and pays for reading the rows.
func (in *interpreter) accepts(r algebra.Rel) bool {
	switch r := r.(type) {
	case *algebra.Receive:
		rows, bytes, held := in.source.Size(r.From)
		return held && in.spend(rows*len(r.Cols)+bytes/bytesPerStep) == nil
	case *algebra.Aggregate:
		if !algebra.All(r.Aggs, func(agg algebra.Agg) bool { return agg.Fn.Add != nil }) {
			return false
		}
	case *algebra.Values, *algebra.Filter, *algebra.Project, *algebra.Sort, *algebra.Union, *algebra.Join:
	default:
		return false
	}
	// A volatile call must not run twice, as it would if the engine took over.
	unfit := func(e algebra.Expr) bool {
		call, isCall := e.(*algebra.Call)
		return isCall && (call.Fn.Volatile || call.Fn.Eval == nil)
	}
	fit := algebra.All(algebra.Exprs(r), func(e algebra.Expr) bool { return !algebra.Contains(e, unfit) })
	return fit && algebra.All(algebra.Inputs(r), in.accepts)
}

func (in *interpreter) compute(r algebra.Rel) ([]Row, error) {
	switch r := r.(type) {
	case *algebra.Receive:
		return in.source.Rows(r.From), nil
	case *algebra.Values:
		return r.Rows, nil
	case *algebra.Filter:
		return in.filter(r)
	case *algebra.Project:
		return in.project(r.Input, algebra.Exprs(r), r.Columns())
	case *algebra.Union:
		return in.union(r)
	case *algebra.Sort:
		return in.sort(r)
	case *algebra.Aggregate:
		return in.aggregate(r)
	case *algebra.Join:
		return in.join(r)
	}
	return nil, errDeclined
}

// scope computes expressions over rows of some columns.
type scope struct {
	*interpreter
	columns []*algebra.Column
	row     Row
}

func (in *interpreter) scopeOf(columns []*algebra.Column) *scope {
	return &scope{interpreter: in, columns: columns}
}

func (s *scope) cell(column *algebra.Column) schema.Value {
	return s.row[slices.Index(s.columns, column)]
}

// value gives the result in the very form that its type has in a batch.
func (s *scope) value(e algebra.Expr, row Row) (schema.Value, error) {
	parts := 0
	algebra.Walk(e, func(algebra.Expr) bool {
		parts++
		return true
	})
	s.row = row
	v, err := functions.EvalOn(e, s.cell)
	if err != nil {
		return v, err
	}
	if err := s.spend(parts + len(v.Text())/bytesPerStep); err != nil {
		return v, err
	}
	return fit(v, e.Type())
}

func fit(v schema.Value, t schema.Type) (schema.Value, error) { return backends.TargetOf(t).Fit(v) }

// appendValues adds the value of each expression to a list.
func (s *scope) appendValues(list Row, exprs []algebra.Expr, row Row) (Row, error) {
	for _, e := range exprs {
		v, err := s.value(e, row)
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

func (s *scope) passes(conds []algebra.Expr, row Row) (bool, error) {
	for _, cond := range conds {
		v, err := s.value(cond, row)
		if err != nil || v.IsNull() || v.Int() == 0 {
			return false, err
		}
	}
	return true, nil
}

func (in *interpreter) filter(filter *algebra.Filter) (kept []Row, err error) {
	rows, err := in.compute(filter.Input)
	if err != nil {
		return nil, err
	}
	s := in.scopeOf(filter.Input.Columns())
	for _, row := range rows {
		passes, err := s.passes(filter.Conds, row)
		if err != nil {
			return nil, err
		}
		if passes {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

// project computes one expression for each of the columns.
func (in *interpreter) project(input algebra.Rel, exprs []algebra.Expr, columns []*algebra.Column) ([]Row, error) {
	rows, err := in.compute(input)
	if err != nil {
		return nil, err
	}
	s := in.scopeOf(input.Columns())
	projected := make([]Row, len(rows))
	for i, row := range rows {
		projected[i], err = s.appendValues(make(Row, 0, len(exprs)), exprs, row)
		if err != nil {
			return nil, err
		}
		if err := fitRow(projected[i], columns); err != nil {
			return nil, err
		}
	}
	return projected, nil
}

func fitRow(row Row, columns []*algebra.Column) (err error) {
	for i, column := range columns {
		row[i], err = fit(row[i], column.T)
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *interpreter) union(union *algebra.Union) (all []Row, err error) {
	for i, branch := range union.Branches {
		rows, err := in.project(branch, algebra.AsExprs(union.Sources[i]), union.Cols)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}
