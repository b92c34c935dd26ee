package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	define(
		&entry{minArgs: 3, maxArgs: -1, bind: bindCase, Function: algebra.Function{Name: "case", Eval: evalCase, Forms: everywhere(caseForm)}},
		&entry{minArgs: 3, maxArgs: 3, bind: bindCase, Function: algebra.Function{Name: "if"}},
		&entry{minArgs: 1, maxArgs: -1, bind: bindCoalesce,
			Function: algebra.Function{Name: "coalesce", Eval: evalCoalesce, Forms: everywhere(coalesceForm)}},
		&entry{minArgs: 2, maxArgs: 2, bind: bindCoalesce, Function: algebra.Function{Name: "ifnull"}},
		&entry{minArgs: 2, maxArgs: 2, bind: bindNullIf, Function: algebra.Function{Name: "nullif"}},
		extreme("greatest", 1), extreme("least", -1),
		&entry{
			internal: true, minArgs: 2, maxArgs: 2,
			bind: func(_ *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
				return self.call(args[1].Type().Nullable(), args...), nil
			},
			Function: algebra.Function{Name: "single row", Eval: evalSingleRow, Forms: forms(nil, nil, singleRowForm)},
		},
	)
}

func bindCase(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	args = slices.Clone(args)
	if len(args)%2 == 0 {
		args = append(args, algebra.NullConst(schema.Type{}))
	}
	last := len(args) - 1
	written := choice{readsArm: true}
	for i := 0; i < last; i += 2 {
		written.conds, written.arms = append(written.conds, env.Condition(args[i])), append(written.arms, args[i+1])
	}
	written.arms = append(written.arms, args[last])
	arms, t, err := unify(env, self.Name, written.arms)
	if err != nil {
		return nil, err
	}
	return env.remember(choose(t, interleaved(written.conds, arms)...), written), nil
}

// choose is CASE over converted arguments, without the arms that can never be taken.
func choose(t schema.Type, args ...algebra.Expr) algebra.Expr {
	var kept []algebra.Expr
	for ; len(args) > 1; args = args[2:] {
		if isTruth(args[0], true) {
			args = args[1:2]
			break
		}
		if !isConst(args[0]) {
			kept = append(kept, args[:2]...)
		}
	}
	if len(kept) == 0 {
		return firstPresent(t, args)
	}
	return table["case"].call(t, append(kept, args[0])...)
}

func evalCase(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	for ; len(args) > 1; args = args[2:] {
		if holds(args[0], true) {
			return args[1], nil
		}
	}
	return args[0], nil
}

func caseForm(p algebra.Printer, call *algebra.Call) string {
	words, args := []string{"(CASE"}, call.Args
	for ; len(args) > 1; args = args[2:] {
		words = append(words, "WHEN", algebra.Bare(p.Condition(args[0])), "THEN", algebra.Bare(p.Value(args[1])))
	}
	if !isNullConst(args[0]) {
		words = append(words, "ELSE", algebra.Bare(p.Value(args[0])))
	}
	sql := strings.Join(words, " ") + " END)"
	// DuckDB 2.0 fails to bind a comparison whose string it finds to be always NULL, unless a function hides the arms.
	if p.Engine() == schema.DuckDB && isString(call.T) && slices.ContainsFunc(call.Args, isNullConst) {
		return "repeat(" + sql + ", 1)"
	}
	return sql
}

func bindCoalesce(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	written := choice{arms: args}
	for _, arm := range args[:len(args)-1] {
		written.conds = append(written.conds, table["is not null"].call(nullLike(boolType), arm))
	}
	args, t, err := unify(env, self.Name, bitsAsNumbers(args))
	if err != nil {
		return nil, err
	}
	t.NotNull = anyOf(args, func(t schema.Type) bool { return t.NotNull })
	return env.remember(firstPresent(t, args), written), nil
}

// bitsAsNumbers follows COALESCE, GREATEST and LEAST, which give the digits of BIT values and not their bytes.
func bitsAsNumbers(args []algebra.Expr) []algebra.Expr {
	if !allOf(args, func(t schema.Type) bool { return t.Base == schema.Bit }) {
		return args
	}
	return algebra.Map(args, func(e algebra.Expr) algebra.Expr {
		if isNullConst(e) {
			return e
		}
		return castNumber(e, unsignedType)
	})
}

// firstPresent is COALESCE over converted arguments, without those that can never be its value.
func firstPresent(t schema.Type, args []algebra.Expr) algebra.Expr {
	args = slices.DeleteFunc(slices.Clone(args), isNullConst)
	if i := slices.IndexFunc(args, isConst); i >= 0 {
		args = args[:i+1]
	}
	if len(args) == 0 {
		return algebra.NullConst(t)
	}
	if only := args[0].Type(); len(args) == 1 && only.Base == t.Base && only.Unsigned == t.Unsigned &&
		only.Length == t.Length && only.Coercibility == t.Coercibility && only.Display == t.Display && !only.Flag {
		return args[0]
	}
	return table["coalesce"].call(t, args...)
}

func evalCoalesce(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	for _, v := range args {
		if !v.IsNull() {
			return v, nil
		}
	}
	return schema.Value{}, nil
}

func coalesceForm(p algebra.Printer, call *algebra.Call) string {
	if len(call.Args) == 1 && p.Engine() != schema.MySQL {
		return p.Value(call.Args[0])
	}
	return sameCall(p, call)
}

// bindNullIf evaluates its first argument twice, as MySQL does.
func bindNullIf(env *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
	if err := copyable(args[0], "NULLIF"); err != nil {
		return nil, err
	}
	equal, err := comparison{env: env, operation: "nullif", fitsColumn: true}.bind("=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	value := args[0]
	// MySQL returns the constant as the column would store it, which for a date is its inner encoding.
	keepsItsValue := isInteger(value.Type()) && args[1].Type().Base == schema.BigInt
	refitted := fitted(value, args[1]).Type().Kind() != value.Type().Kind() && !keepsItsValue
	if refitted || isConst(value) && value.Type().Kind().Temporal() && isColumn(args[1]) && args[1].Type().Base == schema.BigInt {
		return nil, errNoOneReading("NULLIF of a constant and a column of another type")
	}
	if value.Type().Kind().Temporal() || value.Type().Base == schema.Year {
		if value, err = asText(env, value); err != nil {
			return nil, err
		}
	}
	t := value.Type().Nullable().Computed()
	t.Flag = false
	written := choice{conds: []algebra.Expr{equal}, arms: []algebra.Expr{algebra.NullConst(t), args[0]}, readsArm: true}
	return env.remember(choose(t, equal, algebra.NullConst(t), value), written), nil
}

// extreme is GREATEST or LEAST. Of equal texts, the first is the least and the last the greatest.
func extreme(name string, sign int) *entry {
	return &entry{
		minArgs: 2, maxArgs: -1, bind: bindExtreme,
		Function: algebra.Function{
			Name: name, Strict: true, Forms: forms(sameCall, extremeForm, extremeForm),
			Eval: func(call *algebra.Call, args []schema.Value) (schema.Value, error) {
				best := args[0]
				for _, v := range args[1:] {
					if order := schema.Compare(v, best, call.T.Collation); order*sign > 0 || order == 0 && sign > 0 && isString(call.T) {
						best = v
					}
				}
				return best, nil
			},
		},
	}
}

func bindExtreme(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	if anyOf(args, hasDate) && !allOf(args, func(t schema.Type) bool { return t.Kind().Temporal() }) {
		return bindExtremeDate(env, self, args)
	}
	convert := unify
	if anyOf(args, isJSON) || anyOf(args, isString) {
		convert = func(env *Env, name string, args []algebra.Expr) ([]algebra.Expr, schema.Type, error) {
			return comparableText(env, name, args...)
		}
	}
	converted, t, err := convert(env, self.Name, bitsAsNumbers(args))
	if err != nil {
		return nil, err
	}
	best := self.call(t, converted...)
	if !isString(t) || !anyOf(args, isTime) {
		return best, nil
	}
	// A time that wins over text is still read as a time where a number is wanted.
	written := choice{readsArm: true}
	for i, arg := range args {
		if isTime(arg.Type()) {
			written.conds, written.arms = append(written.conds, compared("=", best, converted[i])), append(written.arms, arg)
		}
	}
	written.arms = append(written.arms, Stored(best))
	return env.remember(best, written), nil
}

// bindExtremeDate compares dates with other values as datetimes, and gives text in the format of the dates.
func bindExtremeDate(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	shown := commonTemporal(slices.DeleteFunc(slices.Clone(args), func(e algebra.Expr) bool { return !hasDate(e.Type()) }))
	_, text, err := commonText(env, self.Name, args...)
	if err != nil {
		return nil, err
	}
	dates, err := convertEach(env, args, func(env *Env, e algebra.Expr) (algebra.Expr, error) {
		if e.Type().Kind().Temporal() {
			return e, nil
		}
		const leastFullDate = 1000_01_01
		if v, _ := constantValue(e); e.Type().Kind().Numeric() && (v.IsNull() || floatOf(v) < leastFullDate) {
			return nil, schema.ErrUnsupported.Errorf("%s of a date and a number has no one meaning; cast one to the other's type", strings.ToUpper(self.Name))
		}
		if shown.Kind() == schema.KindDateTime {
			shown.Scale = max(shown.Scale, writtenScale(e, readDateTime))
		}
		// MySQL reads what is no date as a zero date.
		date, err := asDateTime(env, e)
		if err != nil {
			return nil, err
		}
		return firstPresent(date.Type(), []algebra.Expr{date, table["zero date"].call(date.Type().Nullable(), e)}), nil
	})
	if err != nil {
		return nil, err
	}
	best, err := bindExtreme(env, self, dates)
	if err != nil {
		return nil, err
	}
	if best, err = sameDate(env, best, shown); err != nil {
		return nil, err
	}
	text.Length = 0
	if best, err = Cast(env, best, text); err != nil {
		return nil, err
	}
	return env.markDateText(best, digitsInAllNumbers), nil
}

// extremeForm tests for NULL first, which both engines would skip.
func extremeForm(p algebra.Printer, call *algebra.Call) string {
	if call.T.Kind() == schema.KindText {
		return ""
	}
	var present []string
	for _, arg := range call.Args {
		if !repeatable(arg) {
			return ""
		}
		if !isConst(arg) || isNullConst(arg) {
			present = append(present, p.Value(arg)+" IS NOT NULL")
		}
	}
	if len(present) == 0 {
		return sameCall(p, call)
	}
	return "(CASE WHEN " + strings.Join(present, " AND ") + " THEN " + sameCall(p, call) + " END)"
}

func evalSingleRow(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].Int() > 1 {
		return schema.Value{}, schema.ErrSubqueryRows.Errorf("Subquery returns more than 1 row")
	}
	return args[1], nil
}

// singleRowForm calls Go only to raise the error.
func singleRowForm(p algebra.Printer, call *algebra.Call) string {
	count, value := call.Args[0], call.Args[1]
	if !repeatable(count) {
		return ""
	}
	failure := p.Fallback(&algebra.Call{Fn: call.Fn, Args: []algebra.Expr{count, algebra.NullConst(call.T)}, T: call.T})
	return "(CASE WHEN " + p.Value(count) + " > 1 THEN " + failure + " ELSE " + p.Value(value) + " END)"
}
