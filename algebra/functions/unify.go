package functions

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Unify finds the common type of CASE arms or UNION columns, and converts each to its kind, scale and collation.
func Unify(env *Env, exprs []algebra.Expr) ([]algebra.Expr, schema.Type, error) {
	if !allOf(exprs, func(t schema.Type) bool { return t.Kind().Numeric() }) {
		// A temporary table makes text of a number without regard to its Display.
		exprs = algebra.Map(exprs, Plain)
	}
	return unify(env, "UNION", exprs)
}

func unify(env *Env, operation string, exprs []algebra.Expr) ([]algebra.Expr, schema.Type, error) {
	typed := slices.DeleteFunc(slices.Clone(exprs), func(e algebra.Expr) bool { return e.Type().Kind() == schema.KindNull })
	var t schema.Type
	switch {
	case len(typed) == 0:
		return exprs, t, nil
	case allOf(typed, isJSON):
		t = schema.Type{Base: schema.JSON}
	case allOf(typed, func(t schema.Type) bool { return t.Kind().Numeric() }):
		t = withPlacesOf(commonNumber(typed), 0, typed...)
	case allOf(typed, func(t schema.Type) bool { return t.Kind().Temporal() }):
		t = commonTemporal(typed)
	default:
		return commonText(env, operation, exprs...)
	}
	converted, err := convertEach(env, exprs, func(env *Env, e algebra.Expr) (algebra.Expr, error) {
		switch from := e.Type(); {
		case from.Kind() == t.Kind() && from.Scale == t.Scale:
			return e, nil
		case t.Base == schema.Float && from.Kind() != schema.KindNull:
			// The type only decides how the value is shown: it is not rounded to a FLOAT.
			return asDouble(env, e)
		}
		return sameDate(env, e, t)
	})
	return converted, nullLike(t, converted...), err
}

func commonTemporal(exprs []algebra.Expr) schema.Type {
	t := schema.Type{Base: exprs[0].Type().Base}
	for _, e := range exprs {
		if e.Type().Base != t.Base {
			t.Base = schema.DateTime
		}
		t.Scale = max(t.Scale, e.Type().Scale)
	}
	t.OddDates = anyOf(exprs, hasOddDates)
	return t
}

func isUnsigned(t schema.Type) bool {
	return t.Unsigned || t.Base == schema.Year || t.Base == schema.Bit
}

func commonNumber(exprs []algebra.Expr) schema.Type {
	has := func(bases ...schema.Base) bool {
		return anyOf(exprs, func(t schema.Type) bool { return slices.Contains(bases, t.Base) })
	}
	switch {
	case has(schema.Double), has(schema.Float) && has(schema.Int, schema.Decimal, schema.Bit), bigIntPrecedesFloat(exprs):
		return doubleType
	case has(schema.Float):
		return schema.Type{Base: schema.Float}
	}
	first, whole, scale := exprs[0].Type(), 0, 0
	for _, e := range exprs {
		t := e.Type()
		whole, scale = max(whole, wholeDigits(t)), max(scale, t.Scale)
		first.Length = max(first.Length, t.Length)
	}
	unsigned := allOf(exprs, isUnsigned)
	switch {
	case slices.Contains([]schema.Base{schema.Bool, schema.Year, schema.Bit}, first.Base) && allOf(exprs, func(t schema.Type) bool { return t.Base == first.Base }):
		return first
	case has(schema.Decimal), !unsigned && anyOf(exprs, func(t schema.Type) bool { return t.Kind() == schema.KindUint }):
		return schema.DecimalType(whole+scale, scale)
	}
	t := schema.Type{Base: schema.TinyInt, Unsigned: unsigned, Length: whole}
	for _, e := range exprs {
		base := e.Type().Base
		switch {
		case base == schema.Bool, base == schema.Bit:
			base = schema.BigInt
		case base == schema.Year:
			base = schema.SmallInt
		case e.Type().Unsigned && !unsigned:
			base++ // the next wider type makes room for a sign
		}
		t.Base = max(t.Base, base)
	}
	return t
}

// bigIntPrecedesFloat is a case in which the order counts: MySQL merges types in pairs, by a table that is not symmetric.
func bigIntPrecedesFloat(exprs []algebra.Expr) bool {
	float := slices.IndexFunc(exprs, func(e algebra.Expr) bool { return e.Type().Base == schema.Float })
	return float > 0 && anyOf(exprs[:float], func(t schema.Type) bool { return t.Base == schema.BigInt || t.Base == schema.Bool })
}
