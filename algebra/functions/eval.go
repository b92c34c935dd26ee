package functions

import (
	"slices"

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
func Eval(e algebra.Expr) (schema.Value, error) {
	switch e := e.(type) {
	case *algebra.Const:
		return e.Value, nil
	case *algebra.Call:
		args := make([]schema.Value, len(e.Args))
		for i, arg := range e.Args {
			var err error
			if args[i], err = Eval(arg); err != nil {
				return schema.Value{}, err
			}
		}
		return Apply(e, args)
	}
	return schema.Value{}, schema.ErrUnsupported.Errorf("a constant is needed here, not a column or a subquery")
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
	return &algebra.Const{Value: v, T: call.T}
}
