package functions

import (
	"fmt"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		weekFunction("week", 2, func(mode weekMode, days int64) int {
			_, week := mode.weekOf(days)
			return week
		}, (*calendar).week),
		weekFunction("yearweek", 6, func(mode weekMode, days int64) int {
			year, week := mode.whole().weekOf(days)
			return year*100 + week
		}, func(c *calendar, mode weekMode, m moment) string {
			return "(" + c.weekYear(mode, m) + " * 100 + " + c.week(mode.whole(), m) + ")"
		}),
		temporalFunction("weekofyear", nil, nil, nil).boundBy(1, 1, func(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
			return Call(env, "week", args[0], algebra.IntConst(int64(isoWeeks)))
		}),
	)
}

// weekMode is the second argument of WEEK. In every mode a week belongs to the year of one of
// its days, its anchor: the first day, or the fourth where most of the days decide.
type weekMode int64

// The modes of DATE_FORMAT's %V and %v.
const (
	sundayWeeks weekMode = 2
	isoWeeks    weekMode = 3
)

func (mode weekMode) mondayFirst() bool { return mode&1 != 0 }

// isWhole says that the days before week 1 are in the last year's last week, and not in week 0.
func (mode weekMode) isWhole() bool { return mode&2 != 0 }

func (mode weekMode) whole() weekMode { return mode | 2 }

func (mode weekMode) anchor() int {
	if mode.mondayFirst() == (mode&4 == 0) {
		return 3
	}
	return 0
}

func (mode weekMode) weekOf(days int64) (year, week int) {
	date := schema.DateValue(days).Clock()
	year = date.Year()
	anchor := dayOfYear(date) - weekdayOf(days, mode.mondayFirst()) + mode.anchor()
	length := func(year int) int { return 365 - 28 + schema.DaysInMonth(year, 2) }
	switch {
	case mode.isWhole() && anchor < 1:
		year--
		anchor += length(year)
	case mode.isWhole() && anchor > length(year):
		anchor -= length(year)
		year++
	}
	return year, (anchor + 6) / 7
}

// weekFunction is WEEK or YEARWEEK. A NULL mode is mode 0.
func weekFunction(name string, digits int, number func(weekMode, int64) int, form func(*calendar, weekMode, moment) string) *entry {
	e := temporalFunction(name,
		func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.IntValue(int64(number(weekMode(args[1].Int()), daysOf(args[0])))), nil
		},
		temporalCall,
		func(c *calendar, call *algebra.Call) string {
			mode, ok := constantValue(call.Args[1])
			if !ok {
				return ""
			}
			return form(c, weekMode(mode.Int()), c.momentOften(call.Args[0]))
		})
	return e.boundBy(1, 2, func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
		args, err := convertInTurn(env, args, asMoment, asWrappedInt)
		if err != nil {
			return nil, err
		}
		var mode algebra.Expr = algebra.IntConst(0)
		if len(args) > 1 && args[1].Type().NotNull {
			mode = args[1]
		} else if len(args) > 1 {
			if mode, err = Call(env, "coalesce", args[1], mode); err != nil {
				return nil, err
			}
		}
		return self.call(countType(digits), args[0], mode), nil
	})
}

// weekStart is the first day of a date's week, moved on by some days.
func (c *calendar) weekStart(mode weekMode, m moment, later int64) moment {
	weekday := c.weekday(m, mode.mondayFirst())
	return moment{plusSQL("("+c.date(m)+" - "+c.pick(weekday, castSQL(weekday, "INTEGER"))+")", later), dateType}
}

func (c *calendar) week(mode weekMode, m moment) string {
	switch {
	case mode&7 == isoWeeks:
		return c.field("week", m)
	case mode.isWhole():
		return c.quotient(plusSQL(c.field("doy", c.weekStart(mode, m, int64(mode.anchor()))), 6), 7)
	}
	return c.quotient(fmt.Sprintf("(%s - %s + %d)", c.field("doy", m), c.weekday(m, mode.mondayFirst()), mode.anchor()+6), 7)
}

// weekYear looks one whole cycle of the calendar ahead, as PostgreSQL has no year 0.
func (c *calendar) weekYear(mode weekMode, m moment) string {
	const cycleYears, cycleDays = 400, 146_097
	if mode.whole()&7 == isoWeeks {
		return c.field("isoyear", m)
	}
	return plusSQL(c.field("year", c.weekStart(mode, m, int64(mode.anchor())+cycleDays)), -cycleYears)
}
