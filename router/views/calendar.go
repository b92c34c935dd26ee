package views

import (
	"slices"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// A view that groups a moment by its day, its month or the like also stores the start of that period. Whatever is the same
// for all moments of a period can then be computed from its start: a coarser period, or a bound between two periods.

// grain is a length of period. Each period lies within one of every greater grain, which is why weeks are none.
type grain int

const (
	instant grain = iota
	minute
	hour
	day
	month
	quarter
	year
)

var grainNames = [...]string{minute: "minute", hour: "hour", day: "day", month: "month", quarter: "quarter", year: "year"}

// period says that a key holds the start of a moment's period.
type period struct {
	moment algebra.Expr
	grain  grain
	key    int
}

// reading is what a function takes from a moment.
type reading struct {
	// steady is the greatest grain within whose periods the value does not change.
	steady grain
	// fields has a letter for each field that the value tells: Y, Q, M, D, h and m.
	fields string
}

var functionReadings = map[string]reading{
	"year": {year, "Y"}, "quarter": {quarter, "Q"}, "month": {month, "M"}, "monthname": {month, "M"}, "last_day": {month, "YM"},
	"to date": {day, "YMD"}, "to_days": {day, "YMD"}, "dayofmonth": {day, "D"}, "dayofyear": {day, "MD"}, "datediff": {day, "YMD"},
	"dayofweek": {day, ""}, "weekday": {day, ""}, "dayname": {day, ""}, "week": {day, ""}, "yearweek": {day, ""},
	"hour": {hour, "h"}, "minute": {minute, "m"},
}

var extractReadings = map[string]reading{
	"YEAR": {year, "Y"}, "QUARTER": {quarter, "Q"}, "MONTH": {month, "M"}, "YEAR_MONTH": {month, "YM"},
	"WEEK": {day, ""}, "DAY": {day, "D"}, "HOUR": {hour, "h"}, "MINUTE": {minute, "m"},
}

var truncationReadings = map[string]reading{
	"YEAR": {year, "Y"}, "QUARTER": {quarter, "YQ"}, "MONTH": {month, "YM"},
	"WEEK": {day, ""}, "DAY": {day, "YMD"}, "HOUR": {hour, "YMDh"}, "MINUTE": {minute, "YMDhm"},
}

// specifierReadings goes by lists of the letters of DATE_FORMAT.
var specifierReadings = map[string]reading{
	"Yy": {year, "Y"}, "mcMb": {month, "M"}, "deD": {day, "D"}, "j": {day, "MD"}, "aWwUuVvXx": {day, ""},
	"Hk": {hour, "h"}, "hIlp": {hour, ""}, "i": {minute, "m"}, "%": {year, ""},
}

// readingOf returns a nil moment unless an expression is a known function of one moment and of constants.
func readingOf(e algebra.Expr) (moment algebra.Expr, r reading) {
	call, ok := e.(*algebra.Call)
	if !ok {
		return nil, r
	}
	constants, varying := algebra.Split(call.Args, algebra.IsConst)
	if len(varying) != 1 || !hasDate(varying[0].Type()) {
		return nil, r
	}
	var setting string
	if len(constants) == 1 {
		setting = constants[0].(*algebra.Const).Value.Text()
	}
	switch call.Fn.Name {
	case "extract":
		r = extractReadings[strings.ToUpper(setting)]
	case "date_trunc":
		r = truncationReadings[strings.ToUpper(setting)]
	case "date_format":
		r = formatReading(setting)
	default:
		r = functionReadings[call.Fn.Name]
	}
	if r.steady == instant {
		return nil, r
	}
	moment = varying[0]
	if date := algebra.CallOf(moment, "to date"); date != nil && len(date.Args) == 1 && hasDate(date.Args[0].Type()) {
		moment = date.Args[0]
	}
	return moment, r
}

func hasDate(t schema.Type) bool {
	return t.Kind() == schema.KindDate || t.Kind() == schema.KindDateTime
}

func formatReading(format string) reading {
	if format == "" {
		return reading{}
	}
	whole := reading{steady: year}
	for i := 0; i+1 < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		i++
		var own reading
		for letters, r := range specifierReadings {
			if strings.IndexByte(letters, format[i]) >= 0 {
				own = r
			}
		}
		whole = reading{min(whole.steady, own.steady), whole.fields + own.fields}
	}
	return whole
}

// grainTold is the least grain whose period some fields identify, or instant for none.
func grainTold(fields string) grain {
	needs := [...]string{minute: "YMDhm", hour: "YMDh", day: "YMD", month: "YM", quarter: "YQ", year: "Y"}
	for g := minute; g <= year; g++ {
		if strings.Trim(needs[g], fields) == "" {
			return g
		}
	}
	return instant
}

// addPeriods adds a key for the start of each period that the keys identify. It makes the groups no finer.
func (v *View) addPeriods() error {
	var moments []algebra.Expr
	fields := map[int]string{}
	for _, key := range v.keys {
		moment, r := readingOf(key)
		if moment == nil {
			continue
		}
		at := slices.IndexFunc(moments, func(known algebra.Expr) bool { return algebra.Equal(known, moment) })
		if at < 0 {
			at, moments = len(moments), append(moments, moment)
		}
		fields[at] += r.fields
	}
	for i, moment := range moments {
		g := grainTold(fields[i])
		if g == instant {
			continue
		}
		start, err := startOf(moment, g)
		if err != nil {
			return err
		}
		v.periods = append(v.periods, period{moment: moment, grain: g, key: v.addKey(start)})
	}
	return nil
}

// startOf gives a value that can stand wherever the moment does.
func startOf(moment algebra.Expr, g grain) (algebra.Expr, error) {
	t := moment.Type()
	if t.Kind() == schema.KindDate && g <= day {
		return moment, nil
	}
	env := &functions.Env{Collation: schema.DefaultCollation}
	start, err := functions.Call(env, "date_trunc", algebra.TextConst(grainNames[g], schema.DefaultCollation), moment)
	if err != nil {
		return nil, err
	}
	return functions.Cast(env, start, storedType(t))
}

// steadyWithin returns the moment of an expression that has one value for all moments of any period of a grain, or nil.
func steadyWithin(e algebra.Expr, g grain) algebra.Expr {
	if moment, r := readingOf(e); moment != nil && r.steady >= g {
		return moment
	}
	bounds := boundsOf(e)
	if len(bounds) == 0 || !algebra.All(bounds, func(b bound) bool { return b.partsPeriods(g) }) {
		return nil
	}
	return bounds[0].of
}

// partsPeriods reports whether a bound on a moment lies between two periods.
func (b bound) partsPeriods(g grain) bool {
	t := b.of.Type()
	if !hasDate(t) || !hasDate(b.value.T) || b.value.Value.IsNull() || b.value.Value.IsOddDate() {
		return false
	}
	tick := 24 * time.Hour
	if t.Kind() == schema.KindDateTime {
		tick = time.Duration(schema.ScaleUnit(t.Scale)) * time.Microsecond
	}
	// first is the first value of the type that lies above the bound.
	at := b.value.Value.Clock()
	first := at.Truncate(tick)
	if b.operator == ">" || b.operator == "<=" || first.Before(at) {
		first = first.Add(tick)
	}
	starts := [...]bool{
		minute: first.Second() == 0 && first.Nanosecond() == 0, hour: first.Minute() == 0, day: first.Hour() == 0,
		month: first.Day() == 1, quarter: first.Month()%3 == 1, year: first.Month() == time.January,
	}
	return !slices.Contains(starts[minute:g+1], false)
}
