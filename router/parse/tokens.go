package parse

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// source is a statement as a list of tokens.
type source struct {
	sql    string
	mode   Mode
	tokens []token
	hidden []span
	// closing gives the partner of each opening bracket: a parenthesis, a brace, a CASE or an INTERVAL.
	closing map[int]int
	params  int
}

// maxNesting bounds brackets, and with them the recursion of every later step.
const maxNesting = 1000

func tokenize(sql string, mode Mode) (*source, error) {
	s := &source{sql: sql, mode: mode, closing: map[int]int{}}
	scan := newScanner(sql, mode)
	var open []int
	for t := scan.next(); t.kind != 0; t = scan.next() {
		s.tokens = append(s.tokens, t)
		var matches bool
		open, matches = s.pair(open, len(s.tokens)-1)
		switch {
		case t.kind == sqlparser.LEX_ERROR || !matches:
			return nil, syntaxError(sql, t.start)
		case len(open) > maxNesting:
			return nil, schema.ErrTooDeep.Errorf("the statement nests more than %d parentheses; split it into steps", maxNesting)
		case t.kind == sqlparser.VALUE_ARG:
			s.params++
		}
	}
	if slices.ContainsFunc(open, s.isParenthesis) {
		return nil, syntaxError(sql, len(sql))
	}
	s.hidden = scan.hidden
	return s, nil
}

var intervalUnits = wordSet(`microsecond second minute hour day week month quarter year
	second_microsecond minute_microsecond minute_second hour_microsecond hour_second hour_minute
	day_microsecond day_second day_minute day_hour year_month
	sql_tsi_second sql_tsi_minute sql_tsi_hour sql_tsi_day sql_tsi_week sql_tsi_month sql_tsi_quarter sql_tsi_year`)

// pair updates the stack of open brackets for the token at i. It reports false for a parenthesis without a partner.
func (s *source) pair(open []int, i int) (_ []int, matches bool) {
	innermost := func(depth int) string {
		if depth >= len(open) {
			return ""
		}
		return s.word(open[len(open)-1-depth])
	}
	switch word := s.word(i); {
	case word == "(" || word == "{" || word == "case" || word == "interval":
		return append(open, i), true
	case word == "," && innermost(0) == "(" && innermost(1) == "interval" && s.is(open[len(open)-1]-1, "interval"):
		return slices.Delete(open, len(open)-2, len(open)-1), true // The function INTERVAL(a, b) has no unit.
	case word == ")" || word == "}":
		for innermost(0) == "case" || innermost(0) == "interval" {
			open = open[:len(open)-1]
		}
		if pair := innermost(0) + word; pair != "()" && pair != "{}" {
			return nil, false
		}
	case innermost(0) == "case" && word == "end" && s.endsOperand(i-1):
	case innermost(0) == "interval" && intervalUnits[word] && s.endsOperand(i-1):
	default:
		return open, true
	}
	s.closing[open[len(open)-1]] = i
	return open[:len(open)-1], true
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// at returns the token at i, or past either end one that is empty.
func (s *source) at(i int) *token {
	if i < 0 || i >= len(s.tokens) {
		return &token{start: len(s.sql), end: len(s.sql)}
	}
	return &s.tokens[i]
}

func (s *source) kind(i int) int    { return s.at(i).kind }
func (s *source) word(i int) string { return s.at(i).word }

func (s *source) written(i int) string { return s.sql[s.at(i).start:s.at(i).end] }

// is reports whether these words stand in a row from i on.
func (s *source) is(i int, words ...string) bool {
	for n, word := range words {
		if s.word(i+n) != word {
			return false
		}
	}
	return true
}

// isAny reports whether the token at i is one of the words.
func (s *source) isAny(i int, words ...string) bool { return slices.Contains(words, s.word(i)) }

func (s *source) isParenthesis(i int) bool { return s.isAny(i, "(", "{") }

// isWord reports whether the token at i is a keyword or a name, quoted or not.
func (s *source) isWord(i int) bool {
	return s.kind(i) == sqlparser.ID || s.word(i) != "" && isNameByte(s.word(i)[0])
}

// after returns the place after the token at i, or after the bracket that it opens.
func (s *source) after(i int) int { return max(i, s.closing[i]) + 1 }

// find returns the first place from i on that passes a test, without looking into brackets.
// It stops at the end of the enclosing parentheses or of the statement.
func (s *source) find(i int, test func(int) bool) int {
	for s.kind(i) != 0 && !s.isAny(i, ")", "}", ";") && !test(i) {
		i = s.after(i)
	}
	return i
}

// items cuts a list at its commas, and gives each item's tokens. The list starts at i, and goes on until ends says so.
func (s *source) items(i int, ends func(int) bool) []span {
	var items []span
	for {
		end := s.find(i, func(j int) bool { return s.is(j, ",") || ends(j) })
		items = append(items, span{i, end})
		if !s.is(end, ",") {
			return items
		}
		i = end + 1
	}
}

func never(int) bool { return false }

var (
	binaryOperators = wordSet(`+ - * / % div mod ^ & | << >> = <=> <> != < <= > >= is not in between like escape regexp rlike member sounds`)
	// beforeOperands lists the reserved words that an expression or a name can follow.
	beforeOperands = wordSet(`select all distinct distinctrow high_priority straight_join sql_small_result sql_big_result sql_calc_found_rows
		from in join on where by having set as into case when then else and or xor not div mod is between like regexp rlike
		binary interval collate over both leading trailing for table exists`)
)

// endsOperand reports whether an expression can end with the token at i.
func (s *source) endsOperand(i int) bool {
	if s.isWord(i) {
		return !beforeOperands[s.word(i)]
	}
	return s.kind(i) != 0 && (s.word(i) == "" || s.isAny(i, ")", "}", "?"))
}

// expressionEnd returns the place after the expression that starts at i, and whose operands only these operators join.
func (s *source) expressionEnd(i int, operators map[string]bool) int {
	operand, awaitsAnd := i, 0
	return s.find(i, func(j int) bool {
		switch {
		case j == operand || !s.endsOperand(j-1) || s.continuesOperand(j):
			return false
		case s.is(j, "and") && awaitsAnd > 0:
			awaitsAnd--
			return false
		case s.is(j, "between"):
			awaitsAnd++
		}
		operand = j + 1
		return !operators[s.word(j)]
	})
}

// continuesOperand reports whether the token at i belongs to the same operand as the one before it.
func (s *source) continuesOperand(i int) bool {
	switch s.kind(i) {
	case sqlparser.STRING:
		return s.isString(i-1) || s.isIntroducer(i-1) || s.isAny(i-1, "date", "time", "timestamp")
	case sqlparser.HEX, sqlparser.HEXNUM, sqlparser.BITNUM, sqlparser.BIT_LITERAL:
		return s.isIntroducer(i - 1)
	}
	isRespectNulls := s.is(i, "respect", "nulls") || s.is(i-1, "respect", "nulls")
	return s.isAny(i, "(", ".", "->", "->>", "collate", "over") || isRespectNulls || s.followsAggregate(i)
}

func (s *source) isString(i int) bool {
	return s.kind(i) == sqlparser.STRING || s.kind(i) == sqlparser.NCHAR_STRING
}

// isIntroducer matches the name of a character set before a literal, such as _latin1.
func (s *source) isIntroducer(i int) bool {
	return s.kind(i) != sqlparser.ID && strings.HasPrefix(s.word(i), "_")
}
