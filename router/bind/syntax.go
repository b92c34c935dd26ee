package bind

import (
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// present lists the arguments that were written.
func present(args ...sqlparser.Expr) []sqlparser.Expr {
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
	for _, spell := range []func(sqlparser.Expr) (string, []sqlparser.Expr){operatorCall, textCall, temporalCall, jsonCall} {
		if name, args := spell(e); name != "" {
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
		return "not", present(e.Expr)
	case *sqlparser.XorExpr:
		return "xor", present(e.Left, e.Right)
	case *sqlparser.IsExpr:
		return e.Right.ToString(), present(e.Left)
	case *sqlparser.IntervalFuncExpr:
		return "interval", append(present(e.Expr), e.Exprs...)
	}
	return "", nil
}

func textCall(e sqlparser.Expr) (string, []sqlparser.Expr) {
	switch e := e.(type) {
	case *sqlparser.SubstrExpr:
		return "substring", present(e.Name, e.From, e.To)
	case *sqlparser.TrimFuncExpr:
		name := "trim"
		if e.TrimFuncType == sqlparser.LTrimType || e.Type == sqlparser.LeadingTrimType {
			name = "ltrim"
		} else if e.TrimFuncType == sqlparser.RTrimType || e.Type == sqlparser.TrailingTrimType {
			name = "rtrim"
		}
		return name, present(e.StringArg, e.TrimArg)
	case *sqlparser.LocateExpr:
		return "locate", present(e.SubStr, e.Str, e.Pos)
	case *sqlparser.InsertExpr:
		return "insert", present(e.Str, e.Pos, e.Len, e.NewStr)
	case *sqlparser.CharExpr:
		if e.Charset != "" {
			return textCall(&sqlparser.ConvertUsingExpr{Expr: &sqlparser.CharExpr{Exprs: e.Exprs}, Type: e.Charset})
		}
		return "char", e.Exprs
	case *sqlparser.ConvertUsingExpr:
		return "convert using", present(e.Expr, sqlparser.NewStrLiteral(strings.Trim(e.Type, "'`")))
	case *sqlparser.WeightStringFuncExpr:
		if e.As == nil {
			return "weight_string", present(e.Expr)
		}
	case *sqlparser.RegexpLikeExpr:
		return "regexp_like", present(e.Expr, e.Pattern, e.MatchType)
	case *sqlparser.RegexpInstrExpr:
		return "regexp_instr", present(e.Expr, e.Pattern, e.Position, e.Occurrence, e.ReturnOption, e.MatchType)
	case *sqlparser.RegexpSubstrExpr:
		return "regexp_substr", present(e.Expr, e.Pattern, e.Position, e.Occurrence, e.MatchType)
	case *sqlparser.RegexpReplaceExpr:
		return "regexp_replace", present(e.Expr, e.Pattern, e.Repl, e.Position, e.Occurrence, e.MatchType)
	}
	return "", nil
}

func temporalCall(e sqlparser.Expr) (string, []sqlparser.Expr) {
	switch e := e.(type) {
	case *sqlparser.IntervalDateExpr:
		switch e.Syntax {
		case sqlparser.IntervalDateExprDateSub, sqlparser.IntervalDateExprSubdate, sqlparser.IntervalDateExprBinarySub:
			return "date_sub", present(e.Date, e.Interval, unitLiteral(e.Unit))
		}
		return "date_add", present(e.Date, e.Interval, unitLiteral(e.Unit))
	case *sqlparser.ExtractFuncExpr:
		return "extract", present(unitLiteral(e.IntervalType), e.Expr)
	case *sqlparser.TimestampDiffExpr:
		return "timestampdiff", present(unitLiteral(e.Unit), e.Expr1, e.Expr2)
	case *sqlparser.CurTimeFuncExpr:
		return e.Name.Lowered(), present(sqlparser.NewIntLiteral(strconv.Itoa(e.Fsp)))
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
		return "json_extract", append(present(e.JSONDoc), e.PathList...)
	case *sqlparser.JSONUnquoteExpr:
		return "json_unquote", present(e.JSONValue)
	case *sqlparser.JSONQuoteExpr:
		return "json_quote", present(e.StringArg)
	case *sqlparser.JSONPrettyExpr:
		return "json_pretty", present(e.JSONVal)
	case *sqlparser.JSONArrayExpr:
		return "json_array", e.Params
	case *sqlparser.JSONObjectExpr:
		return "json_object", pairs(e.Params)
	case *sqlparser.JSONContainsExpr:
		return "json_contains", append(present(e.Target, e.Candidate), e.PathList...)
	case *sqlparser.JSONContainsPathExpr:
		return "json_contains_path", append(present(e.JSONDoc, e.OneOrAll), e.PathList...)
	case *sqlparser.JSONKeysExpr:
		return "json_keys", present(e.JSONDoc, e.Path)
	case *sqlparser.JSONOverlapsExpr:
		return "json_overlaps", present(e.JSONDoc1, e.JSONDoc2)
	case *sqlparser.JSONSearchExpr:
		return "json_search", append(present(e.JSONDoc, e.OneOrAll, e.SearchStr, e.EscapeChar), e.PathList...)
	case *sqlparser.JSONAttributesExpr:
		return e.Type.ToString(), present(e.JSONDoc, e.Path)
	case *sqlparser.JSONValueModifierExpr:
		return e.Type.ToString(), append(present(e.JSONDoc), pairs(e.Params)...)
	case *sqlparser.JSONValueMergeExpr:
		return e.Type.ToString(), append(present(e.JSONDoc), e.JSONDocList...)
	case *sqlparser.JSONRemoveExpr:
		return "json_remove", append(present(e.JSONDoc), e.PathList...)
	}
	return "", nil
}
