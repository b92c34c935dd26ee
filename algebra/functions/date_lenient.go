package functions

import (
	"kintsugi/algebra"
	"kintsugi/schema"
)

// Without NO_ZERO_DATE in its sql_mode, MySQL makes a zero or partial date of text that spells one.
// The shards run with that mode and would give NULL, so Go reads such a session's text, and refuses those values.

func init() {
	define(
		temporalFunction("lenient date", lenientDate, nil, nil),
		temporalFunction("lenient str_to_date", strToDate, nil, nil),
	)
}

var errLenientDate = schema.ErrUnsupported.Errorf("under this sql_mode the value would become a date with a zero year, month or day, " +
	"which Kintsugi cannot make; SET sql_mode = DEFAULT to read it as NULL, or filter out those rows")

// WrittenCast is Cast where the statement asks for it, and not a function that needs a date.
func WrittenCast(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	from := e.Type()
	spellsDate := isString(from) || from.Kind().Numeric() && from.Base != schema.Bit
	if !env.AllowsZeroDate || !hasDate(to) || !spellsDate {
		written := *env
		written.inWrittenCast = true
		return Cast(&written, e, to)
	}
	return env.variant("lenient date").call(to.Nullable(), withWrittenZone(env, e)...), nil
}

func lenientDate(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if _, info := readDateTime(args[0], zoneArgument(args, 1)); info.ZeroPart {
		return schema.Value{}, errLenientDate
	}
	return toDateTime(call, args)
}
