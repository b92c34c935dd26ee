package functions

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	fresh := func(name string, t schema.Type, next func() (schema.Value, error)) *entry {
		return &entry{
			bind: func(_ *Env, self *entry, _ []algebra.Expr) (algebra.Expr, error) { return self.call(nullLike(t)), nil },
			Function: algebra.Function{Name: name, Volatile: true,
				Eval: func(*algebra.Call, []schema.Value) (schema.Value, error) { return next() }},
		}
	}
	uuidType := schema.TextType(len(uuid.Nil.String()), schema.SystemCollation)
	uuidType.Coercibility = schema.Coercible
	// As on MySQL, the counter starts from the time of the start, so that a restart repeats no value.
	var shortUUID atomic.Uint64
	shortUUID.Store(uint64(time.Now().Unix()) << 24)
	define(
		fresh("uuid", uuidType, func() (schema.Value, error) {
			id, err := uuid.NewUUID()
			return schema.TextValue(id.String()), err
		}),
		fresh("uuid_short", unsignedType, func() (schema.Value, error) { return schema.UintValue(shortUUID.Add(1)), nil }),
		&entry{minArgs: 2, maxArgs: 2, Function: algebra.Function{Name: "name_const"},
			bind: func(_ *Env, _ *entry, args []algebra.Expr) (algebra.Expr, error) {
				if !isConst(args[0]) || !isConst(args[1]) {
					return nil, schema.ErrArguments.Errorf("Incorrect arguments to NAME_CONST")
				}
				return args[1], nil
			}},
		&entry{minArgs: 1, maxArgs: 1, bind: bindSleep, Function: algebra.Function{Name: "sleep", Volatile: true, Eval: evalSleep,
			Forms: forms(template("SLEEP({0})"), sleepOnPostgres, nil)}},
	)
}

// sleepers holds, by ticket, what ends each running statement that calls SLEEP. The ticket is an
// argument of the call, as nothing else passes through DuckDB to its evaluation.
var (
	sleepers   sync.Map
	lastTicket atomic.Int64
)

// noTicket marks a SLEEP that nothing can interrupt.
const noTicket = 0

func bindSleep(env *Env, self *entry, args []algebra.Expr) (algebra.Expr, error) {
	seconds, err := asDouble(env, args[0])
	if err != nil {
		return nil, err
	}
	var ticket int64 = noTicket
	if env.Statement != nil && env.Statement.Done() != nil {
		ticket = lastTicket.Add(1)
		sleepers.Store(ticket, env.Statement.Done())
		context.AfterFunc(env.Statement, func() { sleepers.Delete(ticket) })
	}
	return self.call(nullLike(signedType), seconds, algebra.IntConst(ticket)), nil
}

func evalSleep(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() || args[0].Float() < 0 {
		return schema.Value{}, schema.ErrArguments.Errorf("Incorrect arguments to sleep.")
	}
	const year = 365 * secondsPerDay
	stored, running := sleepers.Load(args[1].Int())
	if ended, _ := stored.(<-chan struct{}); running || args[1].Int() == noTicket {
		select {
		case <-time.After(time.Duration(min(args[0].Float(), year) * float64(time.Second))):
			return schema.IntValue(0), nil
		case <-ended:
		}
	}
	return schema.Value{}, schema.ErrInterrupted.Errorf("Query execution was interrupted")
}

func sleepOnPostgres(p algebra.Printer, call *algebra.Call) string {
	if v, ok := constantValue(call.Args[0]); !ok || v.Float() < 0 {
		return ""
	}
	return expand(p, "length(CAST(pg_sleep({0}) AS TEXT))", call.Args...)
}
