package session

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// sqlModes lists MySQL's modes in the order in which it prints them.
var sqlModes = []string{
	"REAL_AS_FLOAT", "PIPES_AS_CONCAT", "ANSI_QUOTES", "IGNORE_SPACE", "ONLY_FULL_GROUP_BY", "NO_UNSIGNED_SUBTRACTION",
	"NO_DIR_IN_CREATE", "ANSI", "NO_AUTO_VALUE_ON_ZERO", "NO_BACKSLASH_ESCAPES", "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES",
	"NO_ZERO_IN_DATE", "NO_ZERO_DATE", "ALLOW_INVALID_DATES", "ERROR_FOR_DIVISION_BY_ZERO", "TRADITIONAL",
	"HIGH_NOT_PRECEDENCE", "NO_ENGINE_SUBSTITUTION", "PAD_CHAR_TO_FULL_LENGTH", "TIME_TRUNCATE_FRACTIONAL",
}

// unfollowedModes would change answers, and the router does not follow them. Dumps set them for a while, so they can be set.
var unfollowedModes = []string{
	"REAL_AS_FLOAT", "NO_UNSIGNED_SUBTRACTION", "ALLOW_INVALID_DATES", "HIGH_NOT_PRECEDENCE",
	"PAD_CHAR_TO_FULL_LENGTH", "TIME_TRUNCATE_FRACTIONAL",
}

var ansiModes = []string{"REAL_AS_FLOAT", "PIPES_AS_CONCAT", "ANSI_QUOTES", "IGNORE_SPACE", "ONLY_FULL_GROUP_BY"}

var traditionalModes = []string{
	"STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_IN_DATE", "NO_ZERO_DATE", "ERROR_FOR_DIVISION_BY_ZERO", "NO_ENGINE_SUBSTITUTION",
}

func normalizeSQLMode(list string) (string, error) {
	chosen := map[string]bool{}
	for written := range strings.SplitSeq(list, ",") {
		switch mode := strings.ToUpper(strings.TrimSpace(written)); {
		case mode == "":
		case !slices.Contains(sqlModes, mode):
			return "", schema.ErrWrongValueForVariable.Errorf("Variable 'sql_mode' can't be set to the value of '%s'", written)
		default:
			chosen[mode] = true
		}
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(sqlModes), func(mode string) bool {
		implied := chosen["TRADITIONAL"] && slices.Contains(traditionalModes, mode) || chosen["ANSI"] && slices.Contains(ansiModes, mode)
		return !chosen[mode] && !implied
	}), ","), nil
}

// checkModes refuses a statement or an expression whose outcome a mode that is not followed could change.
func (s *settings) checkModes(node sqlparser.SQLNode) error {
	for _, mode := range s.unfollowed {
		if !isUnaffected(node, mode) {
			return schema.ErrUnsupported.Errorf(
				"this statement is not supported under the sql_mode %s, because answers would not follow it; "+
					"leave that out, or choose among ANSI_QUOTES, PIPES_AS_CONCAT, NO_BACKSLASH_ESCAPES and ONLY_FULL_GROUP_BY", mode)
		}
	}
	return nil
}

// isUnaffected admits what it takes to set the mode back. Under ALLOW_INVALID_DATES, which MySQL Workbench's scripts set,
// it also admits definitions and plain rows: an invalid date in those is an error in any mode.
func isUnaffected(node sqlparser.SQLNode, mode string) bool {
	onlyDates := mode == "ALLOW_INVALID_DATES"
	switch node := node.(type) {
	case *sqlparser.Variable, *sqlparser.Literal, *sqlparser.NullVal, sqlparser.BoolVal:
		return true
	case *sqlparser.CreateTable:
		return onlyDates && node.Select == nil
	case sqlparser.DDLStatement, sqlparser.DBDDLStatement:
		return onlyDates
	case *sqlparser.Insert:
		rows, isList := node.Rows.(sqlparser.Values)
		isPlain := func(e sqlparser.Expr) bool {
			if national, ok := e.(*sqlparser.UnaryExpr); ok && national.Operator == sqlparser.NStringOp {
				return true
			}
			_, plain := bind.PlainLiteral(e, &schema.Type{})
			return plain || bind.IsDefault(e)
		}
		return onlyDates && isList && len(node.OnDup) == 0 &&
			algebra.All(rows, func(row sqlparser.ValTuple) bool { return algebra.All(row, isPlain) })
	}
	return false
}
