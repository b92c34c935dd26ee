package functions

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// choice is an IF, a CASE, a NULLIF or a COALESCE as it was written, before its arms were given one type.
// MySQL never converts the arms to that type: IF(c, 1, 2.50) prints as 1, and divides as 1 does.
type choice struct {
	// conds has the condition of each arm but the last.
	conds, arms []algebra.Expr
	// readsArm says that a conversion applies to the arm that is taken. In COALESCE it applies to the result.
	readsArm bool
}

// ForStatement is a copy of the Env that remembers how the expressions of one statement were written, while that is bound.
func (env Env) ForStatement() *Env {
	env.choices, env.dateTexts = map[algebra.Expr]choice{}, map[algebra.Expr]dateText{}
	return &env
}

// remember notes how a bound expression was written, and returns the expression.
func (env *Env) remember(result algebra.Expr, written choice) algebra.Expr {
	// A result that is just one of the arms may be read elsewhere too.
	if env != nil && env.choices != nil && !slices.Contains(written.arms, result) {
		env.choices[result] = written
	}
	return result
}

func (env *Env) choiceOf(e algebra.Expr) (written choice, found bool) {
	if env != nil {
		written, found = env.choices[e]
	}
	return written, found
}

// Stored is a value as a temporary table holds it: converted to its type, whichever arm it came from.
func Stored(e algebra.Expr) algebra.Expr {
	switch e := e.(type) {
	case *algebra.Call:
		other := *e
		return &other
	case *algebra.Const:
		other := *e
		return &other
	}
	return e
}

// anyArm reports whether a conversion of e applies to an arm that passes the test.
func (env *Env) anyArm(e algebra.Expr, test func(arm algebra.Expr) bool) bool {
	written, _ := env.choiceOf(e)
	return written.readsArm && slices.ContainsFunc(written.arms, func(arm algebra.Expr) bool {
		return !isNullConst(arm) && (test(arm) || env.anyArm(arm, test))
	})
}

// PrintsByArm reports whether a number is a choice whose text is not always that of its type.
func PrintsByArm(env *Env, e algebra.Expr) bool {
	t := e.Type()
	return t.Kind().Exact() && env.anyArm(e, func(arm algebra.Expr) bool {
		return arm.Type().Scale != t.Scale || arm.Type().Display.ZeroFill
	})
}

// castsByArm reports whether converting a choice's result could give another value than converting its arm.
func (env *Env) castsByArm(e algebra.Expr, to schema.Type) bool {
	if isString(to) {
		return PrintsByArm(env, e)
	}
	if to.Kind().Numeric() && to.Base != schema.Year && e.Type().Kind() == schema.KindDateTime {
		// A DATE among datetimes has no digits for a time, unless COALESCE is asked for an integer.
		written, _ := env.choiceOf(e)
		arms := env.armsOf(e)
		hasDay := anyOf(arms, func(t schema.Type) bool { return t.Kind() == schema.KindDate })
		return hasDay && !anyOf(arms, isTime) && (written.readsArm || hasFraction(to))
	}
	return hasFraction(to) && isString(e.Type()) && env.anyArm(e, func(arm algebra.Expr) bool {
		return !isString(arm.Type()) || env.readsAsDigits(arm, to)
	})
}

// castArms converts each arm of a choice.
func castArms(env *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	written, _ := env.choiceOf(e)
	arms, err := convertEach(env, written.arms, func(env *Env, arm algebra.Expr) (algebra.Expr, error) { return Cast(env, arm, to) })
	if err != nil {
		return nil, err
	}
	if isString(to) {
		coercibility := to.Coercibility
		longest := 0
		for _, arm := range arms {
			longest = max(longest, printedLength(arm.Type()))
		}
		to = stringOfLength(longest, to.Collation)
		to.Coercibility = coercibility
	}
	return choose(nullLike(to, arms...), interleaved(written.conds, arms)...), nil
}

// byArm applies a function to each arm of a choice, and of the choices within it. Its results have the type t.
func (env *Env) byArm(e algebra.Expr, t schema.Type, apply func(arm algebra.Expr) algebra.Expr) algebra.Expr {
	written, found := env.choiceOf(e)
	switch {
	case isNullConst(e):
		return algebra.NullConst(t)
	case !found:
		return apply(e)
	}
	arms := algebra.Map(written.arms, func(arm algebra.Expr) algebra.Expr { return env.byArm(arm, t, apply) })
	return choose(t, interleaved(written.conds, arms)...)
}

// armsOf lists what byArm visits.
func (env *Env) armsOf(e algebra.Expr) (arms []algebra.Expr) {
	written, found := env.choiceOf(e)
	switch {
	case isNullConst(e):
		return nil
	case !found:
		return []algebra.Expr{e}
	}
	for _, arm := range written.arms {
		arms = append(arms, env.armsOf(arm)...)
	}
	return arms
}

// interleaved lists the arguments of a CASE: each condition and its arm, and then the last arm.
func interleaved(conds, arms []algebra.Expr) []algebra.Expr {
	var args []algebra.Expr
	for i, cond := range conds {
		args = append(args, cond, arms[i])
	}
	return append(args, arms[len(conds)])
}
