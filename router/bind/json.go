package bind

import (
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

func (b *binder) jsonValue(e *sqlparser.JSONValueExpr, s *scope) (algebra.Expr, error) {
	args, err := b.exprs([]sqlparser.Expr{e.JSONDoc, e.Path}, s)
	if err != nil {
		return nil, err
	}
	var t schema.Type
	if e.ReturningType != nil {
		t, err = castType(e.ReturningType)
		if err != nil {
			return nil, err
		}
	}
	onEmpty, onError, err := b.responses(e.EmptyOnResponse, e.ErrorOnResponse, s)
	if err != nil {
		return nil, err
	}
	return functions.JSONValue(b.Env, args[0], args[1], t, onEmpty, onError)
}

// responses binds the clauses ON EMPTY and ON ERROR.
func (b *binder) responses(empty, failed *sqlparser.JtOnResponse, s *scope) (onEmpty, onError functions.Response, err error) {
	both, err := each([]*sqlparser.JtOnResponse{empty, failed}, func(clause *sqlparser.JtOnResponse) (r functions.Response, err error) {
		if clause == nil {
			return r, nil
		}
		r.Fails = clause.ResponseType == sqlparser.ErrorJSONType
		if clause.Expr != nil {
			r.Default, err = b.jsonLiteral(clause.Expr, s)
		}
		return r, err
	})
	if err != nil {
		return onEmpty, onError, err
	}
	return both[0], both[1], nil
}

// jsonLiteral binds a path or a default, which MySQL takes only as a literal.
func (b *binder) jsonLiteral(e sqlparser.Expr, s *scope) (*algebra.Const, error) {
	bound, err := b.expr(e, s)
	if err != nil {
		return nil, err
	}
	c, constant := bound.(*algebra.Const)
	if _, parameter := e.(*sqlparser.Argument); parameter || !constant {
		return nil, unsupported("a parameter as a JSON path or default", "write a string literal")
	}
	return c, nil
}
