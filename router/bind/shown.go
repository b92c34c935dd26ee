package bind

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// shown is how MySQL spells a number whose digits do not follow from its type. The arm of a CASE
// keeps its own scale, and arithmetic on PI() has a fixed one, until a temporary table stores the value.
type shown struct {
	text algebra.Expr
	// places is set for a double.
	places int
}

const placesOfPi = 6

// noteShown records the spelling of a call's result, if it has one of its own.
func (b *binder) noteShown(name string, args []algebra.Expr, result algebra.Expr) {
	f := formula{b: b}
	var s shown
	switch kind := result.Type().Kind(); {
	case kind == schema.KindDecimal && (name == "case" || name == "if"):
		spelled, differs := slices.Clone(args), false
		for i, arm := range args {
			if i%2 == 1 || i == len(args)-1 {
				spelled[i] = b.textOf(arm, &f)
				differs = differs || b.shown[arm].text != nil || arm.Type().Kind() != schema.KindNull && arm.Type().Scale != result.Type().Scale
			}
		}
		if differs {
			s.text = f.call(name, spelled...)
		}
	case kind == schema.KindFloat:
		if s.places = b.fixedPlaces(name, args); s.places > 0 {
			s.text = b.textOf(f.cast(result, schema.DecimalType(schema.MaxDigits, s.places)), &f)
		}
	}
	if s.text != nil && f.err == nil && !algebra.Volatile(result) && !algebra.Contains(result, isSubquery) {
		b.shown[result] = s
	}
}

func isSubquery(e algebra.Expr) bool {
	_, ok := e.(*algebra.Subquery)
	return ok
}

func (b *binder) fixedPlaces(name string, args []algebra.Expr) (places int) {
	if name == "pi" {
		return placesOfPi
	}
	if !slices.Contains([]string{"+", "-", "*", "/", "negate"}, name) {
		return 0
	}
	for _, arg := range args {
		if !arg.Type().Kind().Exact() && b.shown[arg].places == 0 {
			return 0
		}
		places = max(places, b.shown[arg].places, arg.Type().Scale)
	}
	if name == "/" {
		places += quotientDigits
	}
	return when(places <= schema.MaxScale/2, places)
}

func when[T any](cond bool, value T) (zero T) {
	if cond {
		return value
	}
	return zero
}

func (b *binder) textOf(e algebra.Expr, f *formula) algebra.Expr {
	if text := b.shown[e].text; text != nil {
		return text
	}
	return f.keep(functions.Cast(b.Env, e, schema.Type{Base: schema.VarChar}))
}

// spelledArguments gives a concatenation its numbers as they are shown.
func (b *binder) spelledArguments(name string, args []algebra.Expr) []algebra.Expr {
	if len(b.shown) == 0 || name != "concat" && name != "concat_ws" {
		return args
	}
	return algebra.Map(args, func(arg algebra.Expr) algebra.Expr {
		if text := b.shown[arg].text; text != nil {
			return text
		}
		return arg
	})
}

// shownItem is the text in which a select item reaches the client, or nil.
func (b *binder) shownItem(value algebra.Expr, blk *block, distinct bool) algebra.Expr {
	s := b.shown[value]
	stored := distinct || len(blk.windows) > 0 || len(blk.groups) > 0 && !blk.aggregateColumns().Touches(value)
	if !b.ForClient || b.depth > 1 || distinct || stored && s.places == 0 {
		return nil
	}
	return s.text
}
