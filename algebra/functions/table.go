// Package functions is the table of MySQL's scalar functions and operators. One entry holds a
// function's typing rule, its evaluation in Go and its exact forms in each dialect.
package functions

import (
	"context"
	"maps"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Env is the session state that functions depend on. Binding turns it into constant
// arguments, so evaluation never needs it.
type Env struct {
	// Now is the one instant of the statement.
	Now time.Time
	// Zone is the session's time zone: an offset such as +02:00, or a name such as Europe/Paris.
	Zone string
	// Collation is the connection's, which numbers and dates take on when they become text.
	Collation schema.Collation
	// Statement, where it is set, ends when the statement is over or cancelled. SLEEP ends with it.
	Statement context.Context
	// InFilter is set for WHERE, HAVING and an inner join's ON, where MySQL fits a constant to the column that it meets.
	InFilter bool
	// AllowsZeroDate says that sql_mode lacks NO_ZERO_DATE, so that '0000-00-00' may meet a date, and a cast keeps a zero TIMESTAMP.
	AllowsZeroDate bool
	// Strict is set for a statement that changes data.
	Strict Strictness
	// Unrepeatable, unless it is nil, is set once binding has met the clock or chance.
	Unrepeatable *bool

	// exactFloats compares floats bit for bit, whatever their Display.
	exactFloats bool
	// inWrittenCast is set while a CAST of the statement is bound, which warns if the value does not fit.
	inWrittenCast bool
	// choices and dateTexts are nil until ForStatement.
	choices   map[algebra.Expr]choice
	dateTexts map[algebra.Expr]dateText
}

// entry is one row of the table.
type entry struct {
	algebra.Function
	// aliases are other names for the same function.
	aliases []string
	// internal keeps a function out of reach of SQL text.
	internal bool
	// minArgs and maxArgs bound the arguments; a maxArgs of -1 is no bound.
	minArgs, maxArgs int
	// bind converts the arguments and settles the result's type. It usually ends in self.call,
	// and may instead return another expression that means the same.
	bind func(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error)
	// warning is set for a checked variant.
	warning *warning
}

var table = map[string]*entry{}

// define adds entries to the table. Each file of functions calls it from init.
func define(entries ...*entry) {
	for _, e := range entries {
		for _, name := range append([]string{e.Name}, e.aliases...) {
			if table[name] != nil {
				panic("functions: two entries are named " + name)
			}
			table[name] = e
		}
	}
}

// call applies the entry to arguments that are already converted.
func (e *entry) call(t schema.Type, args ...algebra.Expr) algebra.Expr {
	if e.warning != nil && e.warning.ruledOut != nil && e.warning.ruledOut(t, args) {
		e = plainEntry(&e.Function)
	}
	t.OddDates = hasDate(t) && anyOf(args, hasOddDates)
	return Fold(&algebra.Call{Fn: &e.Function, Args: args, T: t.Computed()})
}

// Public reports whether SQL text may call a function by this lower-case name.
func Public(name string) bool { return table[name] != nil && !table[name].internal }

// Names lists the public functions and operators, in order.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table)), func(name string) bool { return !Public(name) })
}

// Call binds a function or an operator, by its lower-case name.
func Call(env *Env, name string, args ...algebra.Expr) (algebra.Expr, error) {
	e := table[name]
	if e == nil {
		return nil, schema.ErrDoesNotExist.Errorf("FUNCTION %s does not exist", name)
	}
	if len(args) < e.minArgs || e.maxArgs >= 0 && len(args) > e.maxArgs {
		return nil, schema.ErrArgumentCount.Errorf("Incorrect parameter count in the call to native function '%s'", name)
	}
	if e.Volatile {
		env.NoteUnrepeatable()
	}
	return e.bind(env, env.variant(e.Name), args)
}

// NoteUnrepeatable says that the statement may give another answer on the same rows.
func (env *Env) NoteUnrepeatable() {
	if env != nil && env.Unrepeatable != nil {
		*env.Unrepeatable = true
	}
}

// now is the only way in which a function reads the clock.
func (env *Env) now() time.Time {
	env.NoteUnrepeatable()
	return env.Now
}
