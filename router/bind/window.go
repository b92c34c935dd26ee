package bind

import (
	"slices"
	"strings"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// over binds the arguments and the window of a call. It returns the window without its function.
func (b *binder) over(name string, args []sqlparser.Expr, over *sqlparser.OverClause, s *scope) (w algebra.WindowCall, err error) {
	blk := s.block
	if !blk.afterGrouping() || blk.inWindow || blk.clause == havingClause || blk.forbidsAggregates {
		return w, schema.ErrMisplacedWindowFunction.Errorf("You cannot use the window function '%s' in this context.'", name)
	}
	clause := blk.clause
	blk.inWindow = true
	defer func() { blk.inWindow, blk.clause = false, clause }()
	w.Args, err = b.exprs(args, s)
	if err != nil {
		return w, err
	}
	spec := over.WindowSpec
	if spec == nil {
		spec, err = blk.namedWindow(over.WindowName, nil)
	} else {
		spec, err = blk.inherit(spec, nil)
	}
	if err != nil {
		return w, err
	}
	if err := checkNoPositions(spec, "<unnamed window>"); err != nil {
		return w, err
	}
	blk.clause = windowClause
	w.Partition, err = b.exprs(spec.PartitionClause, s)
	if err != nil {
		return w, err
	}
	w.OrderBy, w.Frame, err = b.windowOrder(spec, readsFrame(name), s)
	return w, err
}

// readsFrame reports whether a function sees only its frame. The others see the whole partition.
func readsFrame(name string) bool {
	return aggregates.WindowFunction(name) == nil || strings.HasSuffix(name, "_value")
}

// windowOrder binds the ORDER BY and the frame of a window. A frame that is not read is only checked.
func (b *binder) windowOrder(spec *sqlparser.WindowSpecification, isFrameRead bool, s *scope) ([]algebra.SortKey, *algebra.Frame, error) {
	var values, order []algebra.SortKey
	for _, written := range parse.SortKeys(spec.OrderClause) {
		e, err := b.expr(written.Expr, s)
		if err != nil {
			return nil, nil, err
		}
		keys, err := sortKeys(written, functions.SortValue(e))
		if err != nil {
			return nil, nil, err
		}
		values = append(values, keys[len(keys)-1])
		order = append(order, keys...)
	}
	frame, err := b.frame(spec.FrameClause, values)
	if err != nil || frame == nil || !isFrameRead {
		return order, nil, err
	}
	if !frame.Range || frame.Start.Offset == nil && frame.End.Offset == nil {
		return order, frame, nil
	}
	// A frame that measures values takes one key. If both its ends are bounded, it has the same rows wherever the NULLs sort.
	isUnbounded := func(bound algebra.FrameBound) bool { return bound.Direction != 0 && bound.Offset == nil }
	if len(order) > len(values) && (isUnbounded(frame.Start) || isUnbounded(frame.End)) {
		return nil, nil, unsupported("moving the NULLs of a RANGE frame that has an offset and an UNBOUNDED end",
			"order by COALESCE of the key")
	}
	if frame.Start.Unit+frame.End.Unit != "" {
		values[0].Expr = functions.FramedDate(values[0].Expr)
	}
	return values, frame, nil
}

// qualify binds the condition of a QUALIFY clause, if there is one.
func (b *binder) qualify(condition sqlparser.Expr, s *scope) ([]algebra.Expr, error) {
	if condition == nil {
		return nil, nil
	}
	conds, err := b.conjuncts(condition, s, qualifyClause)
	if err == nil && len(s.block.windows) == 0 {
		return nil, unsupported("QUALIFY in a SELECT without a window function", "use WHERE or HAVING")
	}
	return conds, err
}

// checkWindows checks the definitions of a WINDOW clause, whether or not a call uses them.
func (blk *block) checkWindows() error {
	defined := map[string]bool{}
	for _, clause := range blk.windowSpecs {
		for _, window := range clause.Windows {
			if defined[window.Name.Lowered()] {
				return schema.ErrWindowDuplicateName.Errorf("Window '%s' is defined twice.", window.Name.String())
			}
			defined[window.Name.Lowered()] = true
			if len(defined) > maxWindows {
				return schema.ErrTooManyWindows.Errorf("Too many windows in SELECT: %d. Maximum allowed is %d.", len(defined), maxWindows)
			}
		}
	}
	for _, clause := range blk.windowSpecs {
		for _, window := range clause.Windows {
			if _, err := blk.namedWindow(window.Name, nil); err != nil {
				return err
			}
			if err := checkNoPositions(window.WindowSpec, window.Name.String()); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxWindows is MySQL's bound on the windows of one SELECT.
const maxWindows = 127

// checkNoPositions refuses a number as a window's key, which would look like the position of a select item.
func checkNoPositions(spec *sqlparser.WindowSpecification, window string) error {
	ordered := algebra.Map(spec.OrderClause, func(key *sqlparser.Order) sqlparser.Expr { return key.Expr })
	for _, key := range slices.Concat(spec.PartitionClause, ordered) {
		if literal, ok := key.(*sqlparser.Literal); ok && literal.Type == sqlparser.IntVal {
			return schema.ErrWindowIllegalOrderBy.Errorf(
				"Window '%s': ORDER BY or PARTITION BY uses legacy position indication which is not supported, use expression.", window)
		}
	}
	return nil
}

// namedWindow resolves a window of the WINDOW clause. The path lists the windows that inherit from it, to catch a cycle.
func (blk *block) namedWindow(name sqlparser.IdentifierCI, path []string) (*sqlparser.WindowSpecification, error) {
	if slices.Contains(path, name.Lowered()) {
		return nil, schema.ErrWindowCircularityInWindowGraph.Errorf("There is a circularity in the window dependency graph.")
	}
	for _, clause := range blk.windowSpecs {
		for _, window := range clause.Windows {
			if window.Name.Equal(name) {
				return blk.inherit(window.WindowSpec, append(path, name.Lowered()))
			}
		}
	}
	return nil, schema.ErrWindowNoSuchWindow.Errorf("Window name '%s' is not defined.", name.String())
}

func (blk *block) inherit(spec *sqlparser.WindowSpecification, path []string) (*sqlparser.WindowSpecification, error) {
	if spec.Name.IsEmpty() {
		return spec, nil
	}
	base, err := blk.namedWindow(spec.Name, path)
	switch {
	case err != nil:
		return nil, err
	case len(spec.PartitionClause) > 0:
		return nil, schema.ErrWindowNoChildPartitioning.Errorf("A window which depends on another cannot define partitioning.")
	case base.FrameClause != nil:
		return nil, schema.ErrWindowNoInheritFrame.Errorf("Window '%s' has a frame definition, so cannot be referenced by another window.",
			spec.Name.String())
	case len(spec.OrderClause) > 0 && len(base.OrderClause) > 0:
		return nil, schema.ErrWindowNoRedefineOrderBy.Errorf("A window cannot inherit '%s' since both contain an ORDER BY clause.",
			spec.Name.String())
	}
	return &sqlparser.WindowSpecification{
		PartitionClause: base.PartitionClause,
		OrderClause:     slices.Concat(base.OrderClause, spec.OrderClause),
		FrameClause:     spec.FrameClause,
	}, nil
}

var errBadFrame = schema.ErrWindowFrameIllegal.Errorf("Window frame start or end is negative, NULL or of non-integral type")

func (b *binder) frame(clause *sqlparser.FrameClause, order []algebra.SortKey) (*algebra.Frame, error) {
	if clause == nil {
		return nil, nil
	}
	frame := &algebra.Frame{Range: clause.Unit == sqlparser.FrameRangeType}
	bounds, err := each([]*sqlparser.FramePoint{clause.Start, clause.End}, func(point *sqlparser.FramePoint) (algebra.FrameBound, error) {
		return b.frameBound(point, frame.Range, order)
	})
	if err != nil {
		return nil, err
	}
	frame.Start, frame.End = bounds[0], bounds[1]
	switch {
	case frame.Start.Direction > 0 && frame.Start.Offset == nil:
		return nil, schema.ErrWindowFrameStartIllegal.Errorf("Window frame start cannot be UNBOUNDED FOLLOWING.")
	case frame.End.Direction < 0 && frame.End.Offset == nil:
		return nil, schema.ErrWindowFrameEndIllegal.Errorf("Window frame end cannot be UNBOUNDED PRECEDING.")
	case frame.Start.Direction > frame.End.Direction:
		return nil, errBadFrame
	}
	return frame, nil
}

func (b *binder) frameBound(point *sqlparser.FramePoint, byValue bool, order []algebra.SortKey) (bound algebra.FrameBound, err error) {
	if point == nil || point.Type == sqlparser.CurrentRowType {
		return bound, nil
	}
	bound.Direction = 1
	if point.Type == sqlparser.UnboundedPrecedingType || point.Type == sqlparser.ExprPrecedingType {
		bound.Direction = -1
	}
	if point.Expr == nil {
		return bound, nil
	}
	if !byValue {
		rows, err := b.count(point.Expr, "ROWS")
		if err != nil || point.Unit != sqlparser.IntervalNone {
			return bound, errBadFrame
		}
		bound.Offset = algebra.IntConst(rows)
		return bound, nil
	}
	var kind schema.Kind
	if len(order) == 1 {
		kind = order[0].Expr.Type().Kind()
	}
	offset, err := b.expr(point.Expr, (&scope{}).nested())
	switch isInterval := point.Unit != sqlparser.IntervalNone; {
	case err != nil:
		return bound, err
	case !kind.Numeric() && !kind.Temporal():
		return bound, schema.ErrWindowRangeFrameOrderType.Errorf("A window with a RANGE N PRECEDING/FOLLOWING frame " +
			"requires exactly one ORDER BY expression, of numeric or temporal type")
	case kind.Temporal() && !isInterval:
		return bound, schema.ErrWindowRangeFrameTemporalType.Errorf(
			"A window with a RANGE frame has an ORDER BY expression of datetime type. " +
				"Only INTERVAL bound value allowed.")
	case kind.Numeric() && isInterval:
		return bound, schema.ErrWindowRangeFrameNumericType.Errorf(
			"A window with a RANGE frame has an ORDER BY expression of numeric type, " +
				"INTERVAL bound value not allowed.")
	case isInterval:
		return b.intervalBound(bound, offset, point.Unit, kind)
	}
	bound.Offset, _ = offset.(*algebra.Const)
	if bound.Offset == nil || !bound.Offset.Value.Kind().Numeric() {
		return bound, errBadFrame
	}
	return bound, nil
}

// intervalBound measures an interval, in any of its spellings, by adding it to a fixed moment.
func (b *binder) intervalBound(bound algebra.FrameBound, amount algebra.Expr, unit sqlparser.IntervalType, key schema.Kind,
) (algebra.FrameBound, error) {
	start := time.Date(1000, time.January, 1, 0, 0, 0, 0, time.UTC)
	origin := algebra.NewConst(schema.DateTimeValue(start.UnixMicro()), schema.Type{Base: schema.DateTime, Scale: 6})
	moved, err := b.unchecked("date_add", origin, amount, unitConst(unit))
	end, ok := moved.(*algebra.Const)
	if err != nil || !ok || end.Value.IsNull() || end.Value.Int() < origin.Value.Int() {
		return bound, errBadFrame
	}
	bound.Offset = algebra.IntConst(end.Value.Int() - origin.Value.Int())
	bound.Unit = "MICROSECOND"
	switch clock := end.Value.Clock(); {
	case key == schema.KindTime:
		bound.Unit = ""
	case unit.HasMonthParts():
		months := 12*(clock.Year()-start.Year()) + int(clock.Month()-start.Month())
		bound.Offset = algebra.IntConst(int64(months))
		bound.Unit = "MONTH"
	}
	return bound, nil
}

func (a *aggregation) overWindow(call *parse.Aggregate, s *scope) error {
	if a.distinct {
		return unsupported("<window function>(DISTINCT ..)", "MySQL does not have it either")
	}
	window, err := a.b.over(call.Name, operandsOf(call), call.Over, s)
	if err != nil {
		return err
	}
	a.take(call, window.Args)
	a.order, a.windowed = window.OrderBy, true
	a.emit = func(agg algebra.Agg) *algebra.Column {
		window.Agg = agg
		s.block.windows = append(s.block.windows, window)
		return agg.Col
	}
	return nil
}

// windowCall binds a function that needs an OVER clause.
func (b *binder) windowCall(call sqlparser.WindowFunc, s *scope) (algebra.Expr, error) {
	name := call.WindowFuncName()
	var args []sqlparser.Expr
	var count sqlparser.Expr
	var nulls *sqlparser.NullTreatmentClause
	switch call := call.(type) {
	case *sqlparser.NtileExpr:
		count = call.N
	case *sqlparser.FirstOrLastValueExpr:
		args = append(args, call.Expr)
		nulls = call.NullTreatmentClause
	case *sqlparser.NTHValueExpr:
		if call.FromFirstLastClause != nil && call.FromFirstLastClause.Type == sqlparser.FromLastType {
			return nil, unsupported("FROM LAST", "reverse the window's order")
		}
		args = append(args, call.Expr)
		count = call.N
		nulls = call.NullTreatmentClause
	case *sqlparser.LagLeadExpr:
		args = givenArgs(call.Expr, call.Default)
		count = call.N
		nulls = call.NullTreatmentClause
	}
	if nulls != nil && nulls.Type == sqlparser.IgnoreNullsType {
		return nil, unsupported("IGNORE NULLS", "MySQL does not have it either")
	}
	window, err := b.over(name, args, call.GetOverClause(), s)
	if err != nil {
		return nil, err
	}
	values, t := window.Args, schema.Type{Base: schema.BigInt, Unsigned: true, NotNull: true}
	switch {
	case len(values) > 0:
		values, t, err = functions.Unify(b.Env, values)
		if err != nil {
			return nil, err
		}
		t.NotNull = false
	case name == "percent_rank" || name == "cume_dist":
		t = schema.Type{Base: schema.Double, NotNull: true}
	}
	if count != nil {
		n, err := b.count(count, name)
		if err != nil || n == 0 && (name == "ntile" || name == "nth_value") {
			return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s", name)
		}
		values = slices.Insert(values, min(len(values), 1), algebra.Expr(algebra.IntConst(min(n, 1<<31-1))))
	}
	window.Agg = aggregates.New(aggregates.WindowFunction(name), t, values...)
	s.block.windows = append(s.block.windows, window)
	return window.Col, nil
}
