package functions

import (
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		clockFunction("now", schema.DateTime, true).alias("current_timestamp", "localtime", "localtimestamp"),
		clockFunction("sysdate", schema.DateTime, true),
		clockFunction("curdate", schema.Date, true).alias("current_date"),
		clockFunction("curtime", schema.Time, true).alias("current_time"),
		clockFunction("utc_timestamp", schema.DateTime, false),
		clockFunction("utc_date", schema.Date, false),
		clockFunction("utc_time", schema.Time, false),
	)
}

// clockFunction reads the statement's one instant, so it binds to a constant.
func clockFunction(name string, base schema.Base, local bool) *entry {
	maxArgs := 1
	if base == schema.Date {
		maxArgs = 0
	}
	return temporalFunction(name, nil, nil, nil).boundBy(0, maxArgs, func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
		t := schema.Type{Base: base}
		if len(args) > 0 {
			digits, _ := constantValue(args[0])
			if digits.Kind() != schema.KindInt || digits.Int() < 0 {
				return nil, schema.ErrArguments.Errorf("Incorrect arguments to %s: the precision must be a number from 0 to 6", name)
			}
			if digits.Int() > schema.MaxTemporalScale {
				return nil, schema.ErrTooBigPrecision.Errorf("Too-big precision %d specified for '%s'. Maximum is 6.", digits.Int(), name)
			}
			t.Scale = int(digits.Int())
		}
		if !local {
			return clockConst(env.now(), time.UTC, t), nil
		}
		return env.clock(t)
	})
}

func clockConst(now time.Time, zone *time.Location, t schema.Type) algebra.Expr {
	micros := schema.ToZone(now.UnixMicro(), zone)
	v := temporalValue(micros-micros%schema.ScaleUnit(t.Scale), t)
	if t.Kind() == schema.KindTime {
		v = schema.TimeValue(timeOfDay(v))
	}
	return algebra.NewConst(v, t)
}

// clock is what the session's clocks show.
func (env *Env) clock(t schema.Type) (algebra.Expr, error) {
	if env == nil {
		return nil, schema.ErrUnsupported.Errorf("the current date is not known here; write a DATETIME, not a TIME")
	}
	zone, err := schema.ParseZone(env.Zone)
	if err != nil {
		return nil, err
	}
	return clockConst(env.now(), zone, t), nil
}

// today is the day on which a TIME falls when it becomes a date.
func (env *Env) today() (algebra.Expr, error) { return env.clock(dateType) }
