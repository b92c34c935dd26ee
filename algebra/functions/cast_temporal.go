package functions

import (
	"kintsugi/algebra"
	"kintsugi/schema"
)

func castTemporal(_ *Env, e algebra.Expr, to schema.Type) (algebra.Expr, error) {
	return nil, schema.ErrUnsupported.Errorf("a cast from %s to %s is not supported", e.Type(), to)
}
