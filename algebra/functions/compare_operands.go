package functions

import (
	"fmt"
	"math"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// comparison chooses the type in which two values are compared.
type comparison struct {
	env       *Env
	operation string
	// fitsColumn says that a constant which meets a BIGINT, YEAR or temporal column is read as a value of that column.
	fitsColumn bool
	// listed marks the operands of IN, BETWEEN and GREATEST, where text that is no date is not an error.
	listed bool
}

func isString(t schema.Type) bool { return t.Kind() == schema.KindText || t.Kind() == schema.KindBytes }

func isTime(t schema.Type) bool { return t.Kind() == schema.KindTime }

func hasDate(t schema.Type) bool {
	return t.Kind() == schema.KindDate || t.Kind() == schema.KindDateTime
}

// isColumn also sees a TIMESTAMP column through its shift to the session's zone.
func isColumn(e algebra.Expr) bool {
	_, ok := e.(*algebra.Column)
	return ok || e.Type().Base == schema.Timestamp
}

// operands converts two values to exact numbers, to dates and datetimes, or to one kind and collation.
func (c comparison) operands(a, b algebra.Expr) (x, y algebra.Expr, err error) {
	a, b = c.env.checkedOperand(a, b), c.env.checkedOperand(b, a)
	s, t := a.Type(), b.Type()
	switch {
	case s.Kind() == schema.KindNull || t.Kind() == schema.KindNull:
		return a, b, nil
	case c.fitsColumn && (misreadsJSON(a, b) || misreadsJSON(b, a)):
		return nil, nil, schema.ErrUnsupported.Errorf("comparing a JSON constant with a TIME or YEAR column is not supported; cast the column to JSON")
	case s.Kind() == schema.KindJSON || t.Kind() == schema.KindJSON:
		return c.both(a, b, jsonOperand)
	}
	if s.Kind().Numeric() || t.Kind().Numeric() {
		a, b = c.env.digitsBehind(a, doubleType), c.env.digitsBehind(b, doubleType)
	}
	if c.fitsColumn {
		if err := checkFit(a, b); err != nil {
			return nil, nil, err
		}
		if err := checkFit(b, a); err != nil {
			return nil, nil, err
		}
		a, b = fitted(a, b), fitted(b, a)
		s, t = a.Type(), b.Type()
	}
	switch {
	case s.Kind() == schema.KindTime && t.Kind() == schema.KindTime:
		return a, b, nil
	case s.Base == schema.Year && hasDate(t) && !c.listed:
		return table["makedate"].call(dateType, a, algebra.IntConst(1)), b, nil
	case t.Base == schema.Year && hasDate(s) && !c.listed:
		return a, table["makedate"].call(dateType, b, algebra.IntConst(1)), nil
	case s.Kind() == schema.KindDate && !isConst(a) && isString(t) && !isConst(b) && !c.listed:
		y, err = c.readDate(b, s.Nullable())
		return a, y, err
	case t.Kind() == schema.KindDate && !isConst(b) && isString(s) && !isConst(a) && !c.listed:
		x, err = c.readDate(a, t.Nullable())
		return x, b, err
	case hasDate(s) && !t.Kind().Numeric() || hasDate(t) && !s.Kind().Numeric():
		if x, err = c.dateOperand(a, t); err != nil {
			return nil, nil, err
		}
		y, err = c.dateOperand(b, s)
		return x, y, err
	case !s.Kind().Numeric() && !t.Kind().Numeric():
		both, _, err := comparableText(c.env, c.operation, a, b)
		if err != nil {
			return nil, nil, err
		}
		return both[0], both[1], nil
	}
	return c.numberOperands(numberBehind(a), numberBehind(b))
}

func (c comparison) both(a, b algebra.Expr, convert func(*Env, algebra.Expr) (algebra.Expr, error)) (x, y algebra.Expr, err error) {
	both, err := convertEach(c.env, []algebra.Expr{a, b}, convert)
	if err != nil {
		return nil, nil, err
	}
	return both[0], both[1], nil
}

// misreadsJSON reports whether MySQL would force a JSON constant into the type of the column that it meets, and not compare documents.
func misreadsJSON(constant, column algebra.Expr) bool {
	t := column.Type()
	return isJSON(constant.Type()) && isConst(constant) && isColumn(column) && (t.Base == schema.Time || t.Base == schema.Year && !t.Numeral)
}

// jsonOperand makes a JSON scalar of a value. Text becomes a string, and is not parsed.
func jsonOperand(env *Env, e algebra.Expr) (algebra.Expr, error) {
	if isWideText(e.Type()) {
		return nil, errWideTextInJSON
	}
	if e.Type().Kind() == schema.KindText {
		var err error
		if e, err = Call(env, "json_quote", e); err != nil {
			return nil, err
		}
	}
	return Cast(env, e, schema.Type{Base: schema.JSON})
}

func (c comparison) numberOperands(a, b algebra.Expr) (x, y algebra.Expr, err error) {
	if a, b = c.asExactAs(a, b), c.asExactAs(b, a); a.Type().Kind().Exact() && b.Type().Kind().Exact() {
		return a, b, nil
	}
	return c.both(a, b, func(env *Env, e algebra.Expr) (algebra.Expr, error) {
		if e.Type().Kind() == schema.KindFloat {
			return e, nil
		}
		return asDouble(env, e)
	})
}

// asExactAs replaces a float or string constant by an exact one, where that orders the other operand's values alike.
func (c comparison) asExactAs(e, other algebra.Expr) algebra.Expr {
	constant, ok := e.(*algebra.Const)
	t := other.Type()
	if !ok || constant.Value.IsNull() || !t.Kind().Exact() || e.Type().Kind() != schema.KindFloat && !isString(e.Type()) {
		return e
	}
	v := constant.Value
	if t.Kind() != schema.KindDecimal || !isString(e.Type()) || isConst(other) || c.listed {
		// MySQL compares doubles here. They keep apart any two decimals of 15 digits, and any two integers below 2^53.
		v = schema.FloatValue(floatOf(v))
		if size := math.Abs(v.Float()); t.Digits() > exactDoubleDigits && (t.Scale > 0 || size >= 1<<53) || size > 0 && size < math.Pow10(-schema.MaxScale) {
			return e
		}
	}
	if exact, ok := exactConst(fractionOf(v)); ok {
		return exact
	}
	return e
}

// fitted reads a constant as a value of the column that it meets, if the column could store it.
func fitted(e, column algebra.Expr) algebra.Expr {
	c, ok := e.(*algebra.Const)
	if !ok || c.Value.IsNull() || !isColumn(column) {
		return e
	}
	v, t := c.Value, column.Type()
	if hasDate(c.T) && t.Kind() == schema.KindTime {
		return algebra.NewConst(schema.TimeValue(timeOfDay(v)), timeType(c.T.Scale))
	} else if hasDate(c.T) && t.Base == schema.Year {
		return algebra.IntConst(int64(v.Clock().Year()))
	} else if c.T.Kind().Temporal() {
		return e
	}
	if isHexLiteral(c) && t.Kind().Numeric() {
		v = numberBehind(c).(*algebra.Const).Value
	}
	text := v.Kind() == schema.KindText || v.Kind() == schema.KindBytes
	switch {
	case t.Base == schema.BigInt:
		if exact, ok := exactConst(fractionOf(v)); ok && isInteger(exact.T) && v.Kind() != schema.KindFloat {
			return exact
		}
		if f := v.Float(); v.Kind() == schema.KindFloat && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			return algebra.IntConst(int64(f))
		}
	case t.Base == schema.Year && !t.Numeral:
		if year, ok := storedYear(v, text); ok {
			return algebra.IntConst(year)
		}
	case t.Kind() == schema.KindTime:
		read := schema.NumberTime
		if text {
			read = func(v schema.Value) (schema.Value, schema.TemporalInfo, bool) { return schema.ParseTime(v.Text()) }
		}
		if span, info, ok := read(v); ok && !info.Leftover && !info.Clamped {
			return algebra.NewConst(schema.TimeValue(schema.RoundTime(span.Int(), t.Scale)), schema.Type{Base: schema.Time, Scale: t.Scale})
		}
	case hasDate(t) && !text:
		instant, info, ok := schema.NumberDateTime(v)
		if ok {
			return dateConst(instant, t)
		}
		if info.AllZero && t.OddDates {
			return zeroDateConst(t.Kind())
		}
	}
	return e
}

// checkFit refuses a constant that MySQL would cut to fit the column, in a way that varies with the operator and the clause.
func checkFit(e, column algebra.Expr) error {
	v, constant := constantValue(e)
	if !constant || !isColumn(column) {
		return nil
	}
	cut := false
	switch t := column.Type(); {
	case hasDate(t) && v.Kind().Numeric():
		instant, info, ok := schema.NumberDateTime(v)
		const leastFullDate, greatestDate = 1000_00_00, 9999_99_99
		losesTime := ok && t.Kind() == schema.KindDate && timeOfDay(instant) != 0
		noSuchDay := !ok && !info.ZeroPart && floatOf(v) >= leastFullDate && floatOf(v) <= greatestDate
		cut = losesTime || noSuchDay
	case t.Base == schema.Year && !t.Numeral && isString(e.Type()):
		cut = floatOf(v) != 0 && numericPrefix(v.Text()) != strings.TrimSpace(v.Text())
	case t.Base == schema.Year:
		cut = v.Kind() == schema.KindTime
	}
	if cut {
		return errNoOneReading(fmt.Sprintf("a %s compared with %.40s", strings.ToUpper(column.Type().Base.String()), schema.Format(v, e.Type())))
	}
	return nil
}

func storedYear(v schema.Value, text bool) (year int64, ok bool) {
	if text && numericPrefix(v.Text()) != strings.TrimSpace(v.Text()) {
		return 0, false
	}
	rounded := math.Round(floatOf(v))
	if v.Kind() == schema.KindFloat {
		rounded = math.Trunc(v.Float())
	}
	if rounded > 0 && rounded < 100 || rounded == 0 && text && len(v.Text()) != len("0000") {
		return int64(schema.FullYear(int(rounded))), true
	}
	return int64(rounded), rounded == 0 || rounded >= 1901 && rounded <= 2155
}

// dateConst gives a date or a datetime the kind of what it meets, where that loses nothing.
func dateConst(v schema.Value, other schema.Type) *algebra.Const {
	if v.IsZeroDate() {
		return zeroDateConst(other.Kind())
	}
	micros := microsOf(v)
	if other.Kind() == schema.KindDate && micros%schema.MicrosPerDay == 0 {
		return algebra.NewConst(schema.DateValue(micros/schema.MicrosPerDay), schema.Type{Base: schema.Date})
	}
	t := schema.Type{Base: schema.DateTime}
	for micros%schema.ScaleUnit(t.Scale) != 0 {
		t.Scale++
	}
	return algebra.NewConst(schema.DateTimeValue(micros), t)
}

// beforeAllDates stands for text that is no date, which MySQL compares as the zero date.
// Where the other operand cannot be that, the first day of the calendar does as well, and MySQL has a literal for it.
func beforeAllDates(other schema.Type) *algebra.Const {
	if other.OddDates {
		return zeroDateConst(other.Kind())
	}
	return dateConst(schema.DateTimeValue(schema.MinDateTime), other)
}

func (c comparison) dateOperand(e algebra.Expr, other schema.Type) (algebra.Expr, error) {
	t, precise := e.Type(), schema.Type{Base: schema.DateTime, Scale: schema.MaxTemporalScale}
	constant, ok := e.(*algebra.Const)
	switch {
	case ok && constant.Value.IsNull():
		return algebra.NullConst(precise), nil
	case ok && hasDate(t):
		return dateConst(constant.Value, other), nil
	case hasDate(t):
		return c.env.comparedDate(e), nil
	case ok && isString(t):
		zone, err := schema.ParseZone(c.env.zoneName())
		if err != nil {
			return nil, err
		}
		v, info := readDateTime(constant.Value, zone)
		if info.Zoned && !v.IsNull() && !c.env.InFilter && !c.listed {
			// Outside a filter MySQL drops the offset.
			text := strings.TrimRight(constant.Value.Text(), whitespace)
			v, _ = readDateTime(schema.TextValue(text[:len(text)-len("+00:00")]), zone)
		}
		if !v.IsNull() {
			return dateConst(v, other), nil
		}
		if c.listed || info.AllZero && c.env.AllowsZeroDate {
			return beforeAllDates(other), nil
		}
		return nil, schema.ErrWrongValue.Errorf("Incorrect %s value: '%s'", strings.ToUpper(other.Base.String()), constant.Value.Text())
	}
	precise.OddDates = other.OddDates
	return c.readDate(e, precise)
}

// readDate converts what is not constant. Text that is no date comes before all dates.
func (c comparison) readDate(e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	converted, err := Cast(c.env, e, to)
	if err != nil || e.Type().Kind() == schema.KindTime {
		return converted, err
	}
	invalid := choose(to, table["is not null"].call(nullLike(boolType), e), beforeAllDates(to), algebra.NullConst(to))
	return firstPresent(to, []algebra.Expr{converted, invalid}), nil
}
