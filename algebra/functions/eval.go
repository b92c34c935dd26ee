package functions

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Apply computes a call from the values of its arguments.
func Apply(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if call.Fn.Strict && slices.ContainsFunc(args, schema.Value.IsNull) {
		return schema.Value{}, nil
	}
	return call.Fn.Eval(call, args)
}

// Eval computes an expression that reads no column.
func Eval(e algebra.Expr) (schema.Value, error) { return EvalOn(e, nil) }

// EvalOn computes an expression on one row, whose values cell gives.
func EvalOn(e algebra.Expr, cell func(*algebra.Column) schema.Value) (schema.Value, error) {
	switch e := e.(type) {
	case *algebra.Column:
		if cell != nil {
			return cell(e), nil
		}
	case *algebra.Const:
		return e.Value, nil
	case *algebra.Call:
		args, err := evalArguments(e, cell)
		if err != nil {
			return schema.Value{}, err
		}
		return Apply(e, args)
	}
	return schema.Value{}, schema.ErrUnsupported.Errorf("a constant is needed here, not a column or a subquery")
}

// evalArguments leaves NULL for the arguments that MySQL would not reach, so that their errors are not raised.
func evalArguments(call *algebra.Call, cell func(*algebra.Column) schema.Value) ([]schema.Value, error) {
	args, name := make([]schema.Value, len(call.Args)), strings.TrimPrefix(call.Fn.Name, checkedPrefix)
	for i := 0; i < len(args); i++ {
		v, err := EvalOn(call.Args[i], cell)
		if err != nil {
			return nil, err
		}
		args[i] = v
		switch {
		case name == "and" && holds(v, false), name == "or" && holds(v, true), name == "coalesce" && !v.IsNull(), name == "case" && i%2 == 1:
			return args, nil
		case name == "case" && !holds(v, true):
			i++
		}
	}
	return args, nil
}

// Rebuild simplifies a call again, after its arguments were replaced.
func Rebuild(call *algebra.Call) algebra.Expr {
	switch call.Fn.Name {
	case "and":
		return And(call.Args...)
	case "or":
		return Or(call.Args...)
	case "not":
		return Not(call.Args[0])
	case "case":
		return choose(call.T, call.Args...)
	case "coalesce":
		return firstPresent(call.T, call.Args)
	}
	if call.Fn.Strict && slices.ContainsFunc(call.Args, isNullConst) {
		return algebra.NullConst(call.T)
	}
	return Fold(call)
}

// Fold replaces a call whose arguments are constants by its value. A call that fails is left
// as it is, because the row or the CASE arm that would raise its error may never be reached.
func Fold(call *algebra.Call) algebra.Expr {
	if call.Fn.Volatile {
		return call
	}
	for _, arg := range call.Args {
		if _, constant := arg.(*algebra.Const); !constant {
			return call
		}
	}
	v, err := Eval(call)
	if err != nil {
		return call
	}
	return algebra.NewConst(v, call.T)
}
