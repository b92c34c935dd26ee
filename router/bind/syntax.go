package bind

import (
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// givenArgs lists the arguments that were written.
func givenArgs(args ...sqlparser.Expr) []sqlparser.Expr {
	return slices.DeleteFunc(args, func(e sqlparser.Expr) bool { return e == nil })
}

func unitConst(unit sqlparser.IntervalType) algebra.Expr {
	return algebra.TextConst(unitName(unit), schema.DefaultCollation)
}

func unitName(unit sqlparser.IntervalType) string {
	if unit == sqlparser.IntervalNone {
		return "DAY"
	}
	return strings.ToUpper(unit.ToString())
}

func unitLiteral(unit sqlparser.IntervalType) sqlparser.Expr {
	return sqlparser.NewStrLiteral(unitName(unit))
}

// specialSyntax binds the calls for which the grammar has a node of their own.
func (b *binder) specialSyntax(e sqlparser.Expr, s *scope) (algebra.Expr, error) {
	for _, asCall := range []func(sqlparser.Expr) (string, []sqlparser.Expr){operatorCall, textCall, temporalCall, jsonCall} {
		if name, args := asCall(e); name != "" {
			return b.function(name, s, args...)
		}
	}
	if value, ok := e.(*sqlparser.JSONValueExpr); ok {
		return b.jsonValue(value, s)
	}
	const shown = 60
	text := sqlparser.String(e)
	return nil, unsupported(strings.ToValidUTF8(text[:min(len(text), shown)], ""), "docs/functions.md lists the functions")
}

func operatorCall(e sqlparser.Expr) (string, []sqlparser.Expr) {
	switch e := e.(type) {
	case *sqlparser.NotExpr:
		return "not", givenArgs(e.Expr)
	case *sqlparser.XorExpr:
		return "xor", givenArgs(e.Left, e.Right)
	case *sqlparser.IsExpr:
		return e.Right.ToString(), givenArgs(e.Left)
	case *sqlparser.IntervalFuncExpr:
		return "interval", append(givenArgs(e.Expr), e.Exprs...)
	}
	return "", nil
}

func textCall(e sqlparser.Expr) (string, []sqlparser.Expr) {
	switch e := e.(type) {
	case *sqlparser.SubstrExpr:
		return "substring", givenArgs(e.Name, e.From, e.To)
	case *sqlparser.TrimFuncExpr:
		name := "trim"
		if e.TrimFuncType == sqlparser.LTrimType || e.Type == sqlparser.LeadingTrimType {
			name = "ltrim"
		} else if e.TrimFuncType == sqlparser.RTrimType || e.Type == sqlparser.TrailingTrimType {
			name = "rtrim"
		}
		return name, givenArgs(e.StringArg, e.TrimArg)
	case *sqlparser.LocateExpr:
		return "locate", givenArgs(e.SubStr, e.Str, e.Pos)
	case *sqlparser.InsertExpr:
		return "insert", givenArgs(e.Str, e.Pos, e.Len, e.NewStr)
	case *sqlparser.CharExpr:
		if e.Charset != "" {
			return textCall(&sqlparser.ConvertUsingExpr{Expr: &sqlparser.CharExpr{Exprs: e.Exprs}, Type: e.Charset})
		}
		return "char", e.Exprs
	case *sqlparser.ConvertUsingExpr:
		return "convert using", givenArgs(e.Expr, sqlparser.NewStrLiteral(strings.Trim(e.Type, "'`")))
	case *sqlparser.WeightStringFuncExpr:
		if e.As == nil {
			return "weight_string", givenArgs(e.Expr)
		}
	case *sqlparser.RegexpLikeExpr:
		return "regexp_like", givenArgs(e.Expr, e.Pattern, e.MatchType)
	case *sqlparser.RegexpInstrExpr:
		return "regexp_instr", givenArgs(e.Expr, e.Pattern, e.Position, e.Occurrence, e.ReturnOption, e.MatchType)
	case *sqlparser.RegexpSubstrExpr:
		return "regexp_substr", givenArgs(e.Expr, e.Pattern, e.Position, e.Occurrence, e.MatchType)
	case *sqlparser.RegexpReplaceExpr:
		return "regexp_replace", givenArgs(e.Expr, e.Pattern, e.Repl, e.Position, e.Occurrence, e.MatchType)
	}
	return "", nil
}

func temporalCall(e sqlparser.Expr) (string, []sqlparser.Expr) {
	switch e := e.(type) {
	case *sqlparser.IntervalDateExpr:
		switch e.Syntax {
		case sqlparser.IntervalDateExprDateSub, sqlparser.IntervalDateExprSubdate, sqlparser.IntervalDateExprBinarySub:
			return "date_sub", givenArgs(e.Date, e.Interval, unitLiteral(e.Unit))
		}
		return "date_add", givenArgs(e.Date, e.Interval, unitLiteral(e.Unit))
	case *sqlparser.ExtractFuncExpr:
		return "extract", givenArgs(unitLiteral(e.IntervalType), e.Expr)
	case *sqlparser.TimestampDiffExpr:
		return "timestampdiff", givenArgs(unitLiteral(e.Unit), e.Expr1, e.Expr2)
	case *sqlparser.CurTimeFuncExpr:
		return e.Name.Lowered(), givenArgs(sqlparser.NewIntLiteral(strconv.Itoa(e.Fsp)))
	}
	return "", nil
}

func jsonCall(e sqlparser.Expr) (string, []sqlparser.Expr) {
	pairs := func(params []*sqlparser.JSONObjectParam) (flat []sqlparser.Expr) {
		for _, param := range params {
			flat = append(flat, param.Key, param.Value)
		}
		return flat
	}
	switch e := e.(type) {
	case *sqlparser.JSONExtractExpr:
		return "json_extract", append(givenArgs(e.JSONDoc), e.PathList...)
	case *sqlparser.JSONUnquoteExpr:
		return "json_unquote", givenArgs(e.JSONValue)
	case *sqlparser.JSONQuoteExpr:
		return "json_quote", givenArgs(e.StringArg)
	case *sqlparser.JSONPrettyExpr:
		return "json_pretty", givenArgs(e.JSONVal)
	case *sqlparser.JSONArrayExpr:
		return "json_array", e.Params
	case *sqlparser.JSONObjectExpr:
		return "json_object", pairs(e.Params)
	case *sqlparser.JSONContainsExpr:
		return "json_contains", append(givenArgs(e.Target, e.Candidate), e.PathList...)
	case *sqlparser.JSONContainsPathExpr:
		return "json_contains_path", append(givenArgs(e.JSONDoc, e.OneOrAll), e.PathList...)
	case *sqlparser.JSONKeysExpr:
		return "json_keys", givenArgs(e.JSONDoc, e.Path)
	case *sqlparser.JSONOverlapsExpr:
		return "json_overlaps", givenArgs(e.JSONDoc1, e.JSONDoc2)
	case *sqlparser.JSONSearchExpr:
		return "json_search", append(givenArgs(e.JSONDoc, e.OneOrAll, e.SearchStr, e.EscapeChar), e.PathList...)
	case *sqlparser.JSONAttributesExpr:
		return e.Type.ToString(), givenArgs(e.JSONDoc, e.Path)
	case *sqlparser.JSONValueModifierExpr:
		return e.Type.ToString(), append(givenArgs(e.JSONDoc), pairs(e.Params)...)
	case *sqlparser.JSONValueMergeExpr:
		return e.Type.ToString(), append(givenArgs(e.JSONDoc), e.JSONDocList...)
	case *sqlparser.JSONRemoveExpr:
		return "json_remove", append(givenArgs(e.JSONDoc), e.PathList...)
	}
	return "", nil
}
