package rewrite

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// MySQL8 is the dialect of MySQL 8.0 and 8.4, and of 9.0 to 9.5.
var MySQL8 = func() *Dialect {
	d := *MySQL
	d.Name, d.exactCall, d.cutsTimesInJSON = "mysql-8", exactOnMySQL8, true
	return &d
}()

// exactOnMySQL8 declines the calls whose results have changed on the way to 9.6.
func exactOnMySQL8(d *Dialect, call *algebra.Call) bool {
	if call.T.Kind() == schema.KindJSON && slices.ContainsFunc(call.Args, hasKind(schema.KindTime)) {
		return false
	}
	rule, changed := changedSinceMySQL8[call.Fn.Name]
	return !changed || rule(d, call)
}

var changedSinceMySQL8 = byFunction([]callRule{
	{never, []string{"addtime", "subtime", "time_format", "str_to_date", "regexp_instr"}},
	// These took a date that is a number for a time, and let a time leave its range and come back.
	{onDates, []string{"extract"}},
	{notOnTimes, []string{"date_add", "date_sub"}},
	// This took a match for as long as the text that it looked for, in bytes.
	{onBytes, []string{"locate"}},
	// These gave an empty text where the padding was empty.
	{withPadding, []string{"lpad", "rpad"}},
	// This spelled NULL in the wrong character set.
	{onUTF8, []string{"quote"}},
})

func notOnTimes(_ *Dialect, call *algebra.Call) bool { return call.T.Kind() != schema.KindTime }

func onBytes(_ *Dialect, call *algebra.Call) bool {
	return !slices.ContainsFunc(call.Args, hasKind(schema.KindText))
}

func withPadding(_ *Dialect, call *algebra.Call) bool {
	padding, constant := call.Args[2].(*algebra.Const)
	return constant && padding.Value.Text() != ""
}

func onUTF8(_ *Dialect, call *algebra.Call) bool {
	t := call.Args[0].Type()
	return t.Kind() != schema.KindText || t.Collation.Charset() == "utf8mb4"
}
