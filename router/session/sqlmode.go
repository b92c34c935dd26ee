package session

import (
	"slices"
	"strings"

	"kintsugi/schema"
)

// sqlModes lists MySQL's modes in the order in which it prints them.
var sqlModes = []string{
	"REAL_AS_FLOAT", "PIPES_AS_CONCAT", "ANSI_QUOTES", "IGNORE_SPACE", "ONLY_FULL_GROUP_BY", "NO_UNSIGNED_SUBTRACTION",
	"NO_DIR_IN_CREATE", "ANSI", "NO_AUTO_VALUE_ON_ZERO", "NO_BACKSLASH_ESCAPES", "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES",
	"NO_ZERO_IN_DATE", "NO_ZERO_DATE", "ALLOW_INVALID_DATES", "ERROR_FOR_DIVISION_BY_ZERO", "TRADITIONAL",
	"HIGH_NOT_PRECEDENCE", "NO_ENGINE_SUBSTITUTION", "PAD_CHAR_TO_FULL_LENGTH", "TIME_TRUNCATE_FRACTIONAL",
}

// refusedModes would change answers, and the router does not follow them. ANSI implies REAL_AS_FLOAT.
var refusedModes = []string{
	"REAL_AS_FLOAT", "NO_UNSIGNED_SUBTRACTION", "ANSI", "ALLOW_INVALID_DATES", "HIGH_NOT_PRECEDENCE",
	"PAD_CHAR_TO_FULL_LENGTH", "TIME_TRUNCATE_FRACTIONAL",
}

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
		case slices.Contains(refusedModes, mode):
			return "", schema.ErrUnsupported.Errorf("sql_mode %s is not supported, because answers would not follow it; "+
				"leave it out, or choose among ANSI_QUOTES, PIPES_AS_CONCAT, NO_BACKSLASH_ESCAPES and ONLY_FULL_GROUP_BY", mode)
		default:
			chosen[mode] = true
		}
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(sqlModes), func(mode string) bool {
		implied := chosen["TRADITIONAL"] && slices.Contains(traditionalModes, mode)
		return !chosen[mode] && !implied
	}), ","), nil
}
