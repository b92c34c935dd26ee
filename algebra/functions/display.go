package functions

import (
	"fmt"
	"math"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// This file spells out what schema.Display means, so that no engine needs to know of it.

func init() {
	define(&entry{internal: true, Function: algebra.Function{
		Name: "displayed", Strict: true, Eval: evalDisplayed, Forms: everywhere(displayedForm),
	}})
}

// Plain is a number without fixed places or padding.
func Plain(e algebra.Expr) algebra.Expr {
	t := e.Type()
	if t.Display == (schema.Display{}) {
		return e
	}
	t.Display = schema.Display{}
	return castNumber(e, t)
}

// fixedPlaces is the most digits after the point that any operand has. It reports false where
// one has no set number of them, as text and most floats have not.
func fixedPlaces(operands ...algebra.Expr) (places int, fixed bool) {
	for _, e := range operands {
		t := e.Type()
		switch kind := t.Kind(); {
		case t.Display.Fixed:
			places = max(places, t.Display.Places)
		case kind.Exact(), kind.Temporal(), kind == schema.KindNull, isHexLiteral(e):
			places = max(places, t.Scale)
		default:
			return 0, false
		}
	}
	return places, true
}

// withPlacesOf gives a float the fixed places of its operands, and so many more. Other types stay as they are.
func withPlacesOf(t schema.Type, more int, operands ...algebra.Expr) schema.Type {
	if !isFloat(t) || allOf(operands, isExact) {
		return t
	}
	if places, fixed := fixedPlaces(operands...); fixed && places+more <= schema.MaxScale {
		t.Display = schema.Display{Fixed: true, Places: places + more}
	}
	return t
}

// displayedText is the text of a number whose type has a Display. The call carries that as
// constants, because the planner may put an equal value of another type in the number's place.
func displayedText(e algebra.Expr, to schema.Type) algebra.Expr {
	display, places, width := e.Type().Display, -1, 0
	if display.Fixed {
		places = display.Places
	}
	if display.ZeroFill {
		width = display.Width
	}
	to.Length = printedLength(e.Type())
	return table["displayed"].call(nullLike(to, e), e, algebra.IntConst(int64(places)), algebra.IntConst(int64(width)))
}

func evalDisplayed(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	t, places, width := call.Args[0].Type(), int(args[1].Int()), int(args[2].Int())
	t.Display = schema.Display{Fixed: places >= 0, Places: places, ZeroFill: width > 0, Width: width}
	return schema.TextValue(schema.Format(args[0], t)), nil
}

// displayedForm pads an exact number. No engine prints a float's digits as MySQL prints those of a FLOAT(M,D).
func displayedForm(p algebra.Printer, call *algebra.Call) string {
	number := call.Args[0]
	if !isExact(number.Type()) || !repeatable(number) {
		return ""
	}
	digits := table["to text"].call(call.T, number)
	width, _ := constantValue(call.Args[2])
	padded := fmt.Sprintf("LPAD({1}, %d, {2})", width.Int())
	short := fmt.Sprintf("{0} >= 0 AND LENGTH({1}) < %d", width.Int())
	return expand(p, caseSQL(short, padded, "{1}"), number, printedAs(p.Value(digits), call.T), algebra.TextConst("0", call.T.Collation))
}

func isStoredFixed(e algebra.Expr) bool {
	display := e.Type().Display
	return display.Fixed && display.Width > 0
}

// asStoredFloat reads a constant as MySQL does where it meets a FLOAT(M,D) column in a filter:
// in the column's own precision, so that the two are then compared exactly.
func asStoredFloat(e, column algebra.Expr) (stored algebra.Expr, ok bool) {
	v, constant := constantValue(e)
	if !constant || !isStoredFixed(column) || !v.Kind().Numeric() && v.Kind() != schema.KindText {
		return nil, false
	}
	f := floatOf(v)
	if column.Type().Base == schema.Float && math.Abs(f) <= math.MaxFloat32 {
		f = float64(float32(f))
	}
	return doubleConst(f), true
}

// fixedOperands settles a comparison in which a float has fixed places. MySQL holds two such numbers
// equal where they differ by less than half of the last place. A tolerance of 0 means an exact comparison.
func (c comparison) fixedOperands(a, b algebra.Expr) (x, y algebra.Expr, tolerance float64) {
	s, t := a.Type(), b.Type()
	if !s.Display.Fixed && !t.Display.Fixed || c.listed || c.env.exactFloats {
		return a, b, 0
	}
	if stored, ok := asStoredFloat(b, a); ok && c.env.InFilter {
		return a, stored, 0
	}
	if stored, ok := asStoredFloat(a, b); ok && c.env.InFilter {
		return stored, b, 0
	}
	places, fixed := fixedPlaces(a, b)
	// Two values that were stored alike are equal or a whole place apart. An exact = can be a join's key.
	storedAlike := isStoredFixed(a) && isStoredFixed(b) && s.Base == t.Base && s.Display.Places == t.Display.Places
	if !fixed || storedAlike {
		return a, b, 0
	}
	return a, b, 5 / floatPowerOfTen(int64(places+1))
}

// comparedWithin compares two doubles, and holds them equal where they differ by less than the tolerance.
func comparedWithin(operator string, a, b algebra.Expr, tolerance float64) algebra.Expr {
	difference := Must("-", a, b)
	switch operator {
	case "<":
		return Must("<=", difference, doubleConst(-tolerance))
	case "<=":
		return Must("<", difference, doubleConst(tolerance))
	case ">":
		return Must(">=", difference, doubleConst(tolerance))
	case ">=":
		return Must(">", difference, doubleConst(-tolerance))
	}
	equal := Must("<", Must("abs", difference), doubleConst(tolerance))
	switch operator {
	case "<>":
		return Not(equal)
	case "<=>":
		return Or(Must("is true", equal), And(Must("is null", a), Must("is null", b)))
	}
	return equal
}

// isSingleFixedPoint recognizes x BETWEEN c AND c for a float with fixed places. MySQL makes an = of it, which is not exact.
func isSingleFixedPoint(between []algebra.Expr) bool {
	low, _ := constantValue(between[1])
	high, _ := constantValue(between[2])
	return between[0].Type().Display.Fixed && low.Kind().Exact() && high.Kind().Exact() && schema.Compare(low, high, 0) == 0
}
