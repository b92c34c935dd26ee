package parse

import (
	"encoding/hex"
	"math/big"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// The constructs that the grammar lacks or misreads. Each is respelled as one that binds as tightly, with a mark in it.
// Views and defaults are stored with their marks, so these spellings cannot change.
const (
	// Concat is a || b under PIPES_AS_CONCAT, spelled a ^ @mark ^ b.
	Concat = "concat"
	// SoundsLike and MemberOf are spelled a BETWEEN @mark AND b.
	SoundsLike = "sounds like"
	MemberOf   = "member of"
	// AtTimeZone has the operand of a cast, the zone, and whether INTERVAL was written. It is spelled as a call of its mark.
	AtTimeZone = "at time zone"
	// DefaultOf is DEFAULT(column), spelled as a call of its mark.
	DefaultOf = "default"
	// dateTrunc is spelled as a call of its mark, which is the name of its function.
	dateTrunc = "date_trunc"

	markPrefix = "kintsugi "
)

func mark(construct string) string { return quoteName(markPrefix + construct) }

func markOf(name sqlparser.IdentifierCI) (construct string, isMark bool) {
	return strings.CutPrefix(name.String(), markPrefix)
}

func isMarkOf(e sqlparser.Expr, construct string) bool {
	variable, ok := e.(*sqlparser.Variable)
	return ok && variable.Name.String() == markPrefix+construct
}

// Construct recognizes an expression that the front end has marked, and returns its operands. It returns "" for any other.
func Construct(e sqlparser.Expr) (construct string, operands []sqlparser.Expr) {
	switch e := e.(type) {
	case *sqlparser.BinaryExpr:
		if inner, ok := e.Left.(*sqlparser.BinaryExpr); ok && e.Operator == sqlparser.BitXorOp && isMarkOf(inner.Right, Concat) {
			return Concat, []sqlparser.Expr{inner.Left, e.Right}
		}
	case *sqlparser.BetweenExpr:
		for _, construct := range []string{SoundsLike, MemberOf} {
			if isMarkOf(e.From, construct) {
				return construct, []sqlparser.Expr{e.Left, e.To}
			}
		}
	case *sqlparser.FuncExpr:
		construct, isMark := markOf(e.Name)
		isWhole := construct == AtTimeZone && len(e.Exprs) == 3 || construct == DefaultOf && len(e.Exprs) == 1 || construct == dateTrunc
		if isMark && isWhole {
			return construct, e.Exprs
		}
	}
	return "", nil
}

// escapeWords spells the first word of an ODBC escape around a string. MySQL ignores any other, such as fn and oj.
var escapeWords = map[string]string{"d": "DATE", "t": "TIME", "ts": "TIMESTAMP"}

// odbcEscape turns {word ...} into parentheses.
func (r *respeller) odbcEscape(i int) {
	if !r.isWord(i + 1) {
		return
	}
	r.replace(i, 2, "(")
	r.replace(r.closing[i], 1, ")")
	if r.kind(i+2) == sqlparser.STRING && r.closing[i] == i+3 {
		r.replace(i+1, 1, escapeWords[r.word(i+1)])
	}
}

func (r *respeller) pipes(i int) {
	if r.mode.pipesAsConcat {
		r.replace(i, 1, "^ @"+mark(Concat)+" ^")
	}
}

var pipesOnly = wordSet("||")

// tightOperand keeps a chain of || whole after an operator that would take only its first operand.
func (r *respeller) tightOperand(i int) {
	if !r.mode.pipesAsConcat {
		return
	}
	if end := r.expressionEnd(i+1, pipesOnly); end > r.expressionEnd(i+1, nil) {
		r.parenthesize(i+1, end)
	}
}

// like finds the ESCAPE of a pattern. Anywhere else that word is a name.
func (r *respeller) like(i int) {
	r.tightOperand(i)
	if end := r.expressionEnd(i+1, pipesOnly); r.is(end, "escape") {
		r.keep(end)
		r.tightOperand(end)
	}
}

func (r *respeller) soundsLike(i int) {
	if r.is(i+1, "like") && r.endsOperand(i-1) {
		r.replace(i, 2, "BETWEEN @"+mark(SoundsLike)+" AND")
	}
}

// memberOf binds MEMBER OF as tightly as LIKE. The grammar reads a = b MEMBER OF (c) from the left, and needs the OF.
func (r *respeller) memberOf(i int) {
	switch {
	case !r.endsOperand(i - 1):
	case r.is(i+1, "of"):
		r.replace(i, 2, "BETWEEN @"+mark(MemberOf)+" AND")
	case r.is(i+1, "(") && r.level().inClause && !r.is(i-1, ")"):
		r.replace(i, 1, "BETWEEN @"+mark(MemberOf)+" AND")
	}
}

// interval lets the amount be any expression. It also gives INTERVAL n unit + all that follows up to
// an AND or an OR, as MySQL does. The grammar would give it only the next operand.
func (r *respeller) interval(i int) {
	unit, isAmount := r.closing[i]
	if !isAmount {
		return
	}
	r.replace(unit, 1, strings.TrimPrefix(r.word(unit), "sql_tsi_"))
	if unit > r.after(i+1) {
		r.parenthesize(i+1, unit)
	}
	isAdded := r.isAny(i-1, "+", "-") && r.endsOperand(i-2)
	if isAdded || !r.is(unit+1, "+") {
		return
	}
	level := r.level()
	if level.intervalEnd <= unit {
		level.intervalEnd = r.expressionEnd(unit+2, binaryOperators)
	}
	r.parenthesize(unit+2, level.intervalEnd)
}

// defaultOfColumn marks DEFAULT(column), in which the grammar takes neither a table nor a keyword.
func (r *respeller) defaultOfColumn(i int) {
	definesDefault := r.isAny(0, "create", "alter") && len(r.parsed.notes) == 0
	if r.is(i+1, "(") && !definesDefault {
		r.replace(i, 1, mark(DefaultOf))
	}
	r.numberAsResponse(i + 1)
}

// numberAsResponse makes a string of the number in DEFAULT 5 ON EMPTY, as the grammar takes nothing else there.
func (r *respeller) numberAsResponse(i int) {
	last, sign := i, ""
	if r.isAny(i, "+", "-") {
		last, sign = i+1, strings.TrimPrefix(r.word(i), "+")
	}
	kind := r.kind(last)
	isNumber := kind == sqlparser.INTEGRAL || kind == sqlparser.DECIMAL || kind == sqlparser.FLOAT
	if isNumber && r.is(last+1, "on") && r.isAny(last+2, "empty", "error") {
		r.replace(i, last+1-i, quoteString(sign+r.written(last)))
	}
}

// onError refuses the older order of a JSON_TABLE column's two responses.
func (r *respeller) onError(i int) {
	if r.is(i-1, "on") && (r.is(i+2, "on", "empty") || r.is(i+1, "default") && r.is(i+3, "on", "empty")) {
		r.err = unsupported("ON ERROR before ON EMPTY", "write ON EMPTY first")
	}
}

// doubledNot follows MySQL's scanner, to which !! is a single !.
func (r *respeller) doubledNot(i int) {
	if r.is(i+1, "!") && r.at(i+1).start == r.at(i).end {
		r.remove(i+1, 1)
	}
}

// extract lets the unit have its ODBC name.
func (r *respeller) extract(i int) {
	if r.is(i+1, "(") && intervalUnits[r.word(i+2)] && r.is(i+3, "from") {
		r.replace(i+2, 1, strings.TrimPrefix(r.word(i+2), "sql_tsi_"))
	}
}

// aggregateOfAll drops the ALL of SUM(ALL x).
func (r *respeller) aggregateOfAll(i int) {
	if r.isAny(i-1, "(", ",") || r.is(i-2, "(", "distinct") {
		r.remove(i, 1)
	}
}

// plainFunction lets a reserved word be called like any other function.
func (r *respeller) plainFunction(i int) {
	if r.is(i+1, "(") {
		r.quote(i)
	}
}

// mid gives MID all the forms of SUBSTRING.
func (r *respeller) mid(i int) {
	if r.isCall(i) {
		r.replace(i, 1, "SUBSTRING")
	}
}

// getFormat passes the keyword in GET_FORMAT(DATE, ...) as a string.
func (r *respeller) getFormat(i int) {
	if r.is(i+1, "(") && r.isAny(i+2, "date", "time", "datetime", "timestamp") && r.is(i+3, ",") {
		r.replace(i+2, 1, quoteString(r.written(i+2)))
	}
}

// separator lets that of a GROUP_CONCAT be written in hexadecimal or in bits.
func (r *respeller) separator(i int) {
	if text, ok := r.binaryString(i + 1); ok {
		r.replace(i+1, 1, quoteString(text))
	}
}

// binaryString decodes the token at i, if it is a literal in hexadecimal or in bits.
func (s *source) binaryString(i int) (string, bool) {
	if s.kind(i) == sqlparser.BIT_LITERAL || s.kind(i) == sqlparser.BITNUM {
		digits := strings.TrimPrefix(s.at(i).value, "0b")
		n, _ := new(big.Int).SetString("0"+digits, 2) // The scanner has checked the digits.
		return string(n.FillBytes(make([]byte, (len(digits)+7)/8))), true
	}
	if s.kind(i) != sqlparser.HEX && s.kind(i) != sqlparser.HEXNUM {
		return "", false
	}
	digits := strings.TrimPrefix(s.at(i).value, "0x")
	raw, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
	return string(raw), err == nil
}
