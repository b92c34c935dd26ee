package functions

import (
	"math"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// intervalUnit is a unit of INTERVAL, EXTRACT or TIMESTAMPDIFF.
type intervalUnit struct {
	name string
	// months or micros is the length of a simple unit.
	months, micros int64
}

// simpleUnits lists first, in order, those that compound units are made of.
var simpleUnits = []intervalUnit{
	{name: "YEAR", months: 12},
	{name: "MONTH", months: 1},
	{name: "DAY", micros: schema.MicrosPerDay},
	{name: "HOUR", micros: schema.MicrosPerHour},
	{name: "MINUTE", micros: schema.MicrosPerMinute},
	{name: "SECOND", micros: schema.MicrosPerSecond},
	{name: "MICROSECOND", micros: 1},
	{name: "QUARTER", months: 3},
	{name: "WEEK", micros: 7 * schema.MicrosPerDay},
}

// unitParts gives the simple units that each unit spans, the largest first.
var unitParts = func() map[string][]intervalUnit {
	const day, microsecond = 2, 6
	parts := map[string][]intervalUnit{"YEAR_MONTH": simpleUnits[:day]}
	for i, unit := range simpleUnits {
		parts[unit.name] = simpleUnits[i : i+1]
		for last := i + 1; i >= day && last <= microsecond; last++ {
			parts[unit.name+"_"+simpleUnits[last].name] = simpleUnits[i : last+1]
		}
	}
	return parts
}()

// hasTime reports whether the unit is shorter than a day.
func (u intervalUnit) hasTime() bool { return u.micros%schema.MicrosPerDay != 0 }

// unitOf reads the constant that names a unit.
func unitOf(e algebra.Expr) (name string, parts []intervalUnit, err error) {
	v, _ := constantValue(e)
	name = strings.TrimPrefix(strings.ToUpper(v.Text()), "SQL_TSI_")
	if parts = unitParts[name]; parts == nil {
		return "", nil, schema.ErrArguments.Errorf("'%.32s' is not a unit of time; write one such as DAY or HOUR_MINUTE", v.Text())
	}
	return name, parts, nil
}

// boundUnit is the simple unit that binding put in an argument.
func boundUnit(e algebra.Expr) intervalUnit {
	v, _ := constantValue(e)
	return unitParts[v.Text()][0]
}

func init() {
	define(temporalFunction("interval length", intervalLength, nil, nil))
}

// interval is a whole number of a simple unit.
type interval struct {
	count algebra.Expr
	unit  intervalUnit
	// scale is the digits after the seconds' point that it gives a result.
	scale int
	// hasDays says that its unit names days or more.
	hasDays bool
}

// bindInterval reads INTERVAL amount unit. A compound amount, or seconds with a fraction, become months or microseconds.
func bindInterval(env *Env, amount, unit algebra.Expr) (in interval, err error) {
	name, parts, err := unitOf(unit)
	if err != nil {
		return in, err
	}
	in = interval{unit: parts[len(parts)-1], hasDays: !parts[0].hasTime()}
	switch {
	case in.unit.name == "MICROSECOND":
		in.scale = schema.MaxTemporalScale
	case name == "SECOND":
		in.scale = secondsScale(amount.Type())
	}
	switch {
	case len(parts) > 1:
		amount, err = asText(env, amount)
	case name == "SECOND" && amount.Type().Kind() != schema.KindInt:
		amount, err = asSeconds(env, amount)
	default:
		in.count, err = asWrappedInt(env, amount)
		return in, err
	}
	if err != nil {
		return in, err
	}
	if in.unit.months == 0 && (len(parts) == 1 && (in.scale > 0 || !amount.Type().Kind().Exact()) || in.scale > 0) {
		in.unit = unitParts["MICROSECOND"][0]
	} else if len(parts) == 1 {
		in.count, err = asInt(env, amount)
		return in, err
	}
	in.count = table["interval length"].call(signedType, amount, keywordConst(name))
	return in, nil
}

// intervalLength counts seconds in microseconds, and a compound amount in its smallest unit.
func intervalLength(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	parts := unitParts[args[1].Text()]
	if len(parts) == 1 {
		return schema.IntValue(secondsOf(args[0], towardZero)), nil
	}
	text := strings.TrimLeft(args[0].Text(), whitespace)
	numbers := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if len(numbers) > len(parts) {
		return schema.Value{}, nil
	}
	last := parts[len(parts)-1]
	var total int64
	// It is the largest units that may be left out.
	for i, unit := range parts[len(parts)-len(numbers):] {
		digits := numbers[i]
		if unit.name == "MICROSECOND" {
			digits += strings.Repeat("0", max(schema.MaxTemporalScale-len(digits), 0))
		}
		factor := (unit.months + unit.micros) / (last.months + last.micros)
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || n > math.MaxInt64/int64(len(parts))/factor {
			return schema.Value{}, nil
		}
		total += n * factor
	}
	if strings.HasPrefix(text, "-") {
		total = -total
	}
	return schema.IntValue(total), nil
}

// intervalOnMySQL prints INTERVAL count unit, with a computed amount as it was written.
func intervalOnMySQL(p algebra.Printer, count, unit algebra.Expr) string {
	if written := algebra.CallOf(count, "interval length"); written != nil {
		count, unit = written.Args[0], written.Args[1]
	}
	name, _ := constantValue(unit)
	return "INTERVAL " + p.Value(count) + " " + name.Text()
}
