package parse

import (
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// respelling rewrites a statement into one that Vitess's grammar reads without loss. What the
// grammar would drop goes into a Notes, whose number follows the SELECT as a comment.
type respelling struct {
	sql    string
	mode   Mode
	tokens []token
	// closing gives, for each opening parenthesis, the index of its partner.
	closing map[int]int
	notes   []Notes
	params  int
	// analyzes says that the word ANALYZE was taken out of an EXPLAIN.
	analyzes bool
}

const notePrefix = "/*kintsugi "

// maxNesting bounds parentheses, and with them the recursion of every later step.
const maxNesting = 1000

func tokenize(sql string, mode Mode) (*respelling, error) {
	r := &respelling{sql: sql, mode: mode, closing: map[int]int{}}
	var open []int
	for s := newScanner(sql, mode); ; {
		t := s.next()
		switch t.kind {
		case 0:
			if len(open) > 0 {
				return nil, syntaxError(sql, len(sql))
			}
			return r, nil
		case sqlparser.LEX_ERROR, sqlparser.LIST_ARG, sqlparser.OFFSET_ARG:
			return nil, syntaxError(sql, t.start)
		case sqlparser.VALUE_ARG:
			if r.params++; sql[t.end-1] != '?' {
				return nil, syntaxError(sql, t.start)
			}
		case '(':
			if open = append(open, len(r.tokens)); len(open) > maxNesting {
				return nil, ErrTooDeep.Errorf("the statement nests more than %d parentheses; split it into steps", maxNesting)
			}
		case ')':
			if len(open) == 0 || (t.instead == "") != (r.tokens[open[len(open)-1]].instead == "") {
				return nil, syntaxError(sql, t.start)
			}
			r.closing[open[len(open)-1]], open = len(r.tokens), open[:len(open)-1]
		}
		r.tokens = append(r.tokens, t)
	}
}

func (r *respelling) kind(i int) int {
	if i < 0 || i >= len(r.tokens) {
		return 0
	}
	return r.tokens[i].kind
}

// isWord matches an unquoted word, whether or not Vitess knows it as a keyword.
func (r *respelling) isWord(i int, word string) bool {
	return r.kind(i) != 0 && r.kind(i-1) != '.' && strings.EqualFold(r.sql[r.tokens[i].start:r.tokens[i].end], word)
}

func (r *respelling) setOperator(i int) (SetOperator, bool) {
	switch {
	case r.isWord(i, "intersect"):
		return Intersect, true
	case r.isWord(i, "except"):
		return Except, true
	}
	return Union, r.isWord(i, "union")
}

// operatorBefore finds the set operator whose right operand starts at i.
func (r *respelling) operatorBefore(i int) (SetOperator, bool) {
	if r.kind(i-1) == sqlparser.ALL || r.kind(i-1) == sqlparser.DISTINCT {
		i--
	}
	return r.setOperator(i - 1)
}

func (r *respelling) note(n Notes) string {
	r.notes = append(r.notes, n)
	return " " + notePrefix + strconv.Itoa(len(r.notes)-1) + "*/ "
}

func (r *respelling) rewrite() {
	for i := range r.tokens {
		t := &r.tokens[i]
		_, isSetOperator := r.setOperator(i)
		switch {
		case isSetOperator:
			t.instead = "UNION"
		case r.isWord(i, "select"):
			operator, _ := r.operatorBefore(i)
			t.after = r.note(Notes{Operator: operator, Labels: r.labels(i + 1)})
		case r.kind(i-1) == '(' && r.sql[r.tokens[i-1].start] == '{':
			t.instead = escapeWords[strings.ToLower(r.sql[t.start:t.end])] + " "
		case r.isWord(i, "table") && r.startsQuery(i):
			operator, _ := r.operatorBefore(i)
			t.instead = "SELECT" + r.note(Notes{Operator: operator}) + "* FROM"
		case r.isWord(i, "rollup") && r.kind(i-1) == sqlparser.BY && r.kind(i+1) == '(':
			t.instead, r.tokens[i+1].instead, r.tokens[r.closing[i+1]].instead = " ", " ", " WITH ROLLUP "
		case t.kind == '(' && r.isOperand(i):
			// The grammar forgets these parentheses, and lets an outer ORDER BY erase an inner LIMIT.
			operator, _ := r.operatorBefore(i)
			t.before = " SELECT" + r.note(Notes{Operator: operator, Parenthesized: true}) + "* FROM "
			r.tokens[r.closing[i]].after = " AS operand "
		case r.isWord(i, "analyze") && r.isWord(i-1, "explain") && r.isWord(i+1, "format"):
			t.instead, r.analyzes = " ", true
		case r.isWord(i, "grouping") && r.kind(i+1) == '(':
			t.instead = "`grouping`"
		case r.isWord(i-2, "get_format") && r.kind(i-1) == '(' && r.kind(i+1) == ',' && t.kind != sqlparser.STRING && t.kind != sqlparser.ID:
			t.instead = "'" + r.sql[t.start:t.end] + "'"
		case t.kind == '(' && (r.isWord(i-1, "cast") || r.isWord(i-1, "convert")) && r.isWord(r.closing[i]-1, "year"):
			r.tokens[r.closing[i]-1].instead = "CHAR CHARACTER SET " + yearMark
		case r.isWord(i, "rollup") && r.kind(i-1) == sqlparser.BY && r.kind(i-2) == sqlparser.GROUP && r.kind(i+1) == '(':
			t.instead, r.tokens[i+1].instead, r.tokens[r.closing[i+1]].instead = " ", " ", " WITH ROLLUP "
		case t.kind == sqlparser.ALL && r.kind(i-1) == '(':
			t.instead = " " // as in SUM(ALL x)
		case r.mode.pipesAsConcat && r.isWord(i, "||"):
			t.instead = " ^ @`" + concatMark + "` ^ "
		}
	}
}

// escapeWords spells the first word of an ODBC escape. MySQL ignores any other, such as fn and oj.
var escapeWords = map[string]string{"d": "DATE", "t": "TIME", "ts": "TIMESTAMP"}

func (r *respelling) startsQuery(i int) bool {
	_, operand := r.operatorBefore(i)
	return operand || i == 0 || r.kind(i-1) == '(' || r.kind(i-1) == sqlparser.EXPLAIN
}

// isOperand reports whether the parenthesis at i holds a query that is an operand
// of a set operator, or that an ORDER BY or a LIMIT follows.
func (r *respelling) isOperand(i int) bool {
	first := i
	for r.kind(first) == '(' {
		first++
	}
	if k := r.kind(first); k != sqlparser.SELECT && k != sqlparser.WITH && k != sqlparser.VALUES && k != sqlparser.TABLE {
		return false
	}
	if _, ok := r.operatorBefore(i); ok {
		return true
	}
	next := r.closing[i] + 1
	if _, ok := r.setOperator(next); !ok && r.kind(next) != sqlparser.ORDER && r.kind(next) != sqlparser.LIMIT {
		return false
	}
	switch r.kind(i - 1) {
	case 0, ')', sqlparser.AS, sqlparser.EXPLAIN:
		return true
	case '(':
		return r.kind(i-2) != sqlparser.GROUP_CONCAT
	}
	return r.kind(i-1) == sqlparser.ID && r.kind(0) == sqlparser.INSERT
}

var (
	selectOptions = []int{
		sqlparser.ALL, sqlparser.DISTINCT, sqlparser.DISTINCTROW, sqlparser.HIGH_PRIORITY, sqlparser.STRAIGHT_JOIN,
		sqlparser.SQL_SMALL_RESULT, sqlparser.SQL_BIG_RESULT, sqlparser.SQL_BUFFER_RESULT, sqlparser.SQL_CACHE,
		sqlparser.SQL_NO_CACHE, sqlparser.SQL_CALC_FOUND_ROWS,
	}
	selectListEnds = []int{
		')', ';', sqlparser.FROM, sqlparser.INTO, sqlparser.WHERE, sqlparser.GROUP, sqlparser.HAVING,
		sqlparser.WINDOW, sqlparser.ORDER, sqlparser.LIMIT, sqlparser.FOR, sqlparser.LOCK, sqlparser.ON,
	}
)

// labels gives the name that MySQL derives from the text of each item of the select list that starts at i.
func (r *respelling) labels(i int) []string {
	for slices.Contains(selectOptions, r.kind(i)) {
		i++
	}
	var labels []string
	for first := i; ; i++ {
		_, isSetOperator := r.setOperator(i)
		last := isSetOperator || r.kind(i) == 0 || slices.Contains(selectListEnds, r.kind(i)) && r.kind(i-1) != '.'
		switch {
		case r.kind(i) == '(':
			i = r.closing[i]
		case (last || r.kind(i) == ',') && i > first:
			labels, first = append(labels, r.label(first, i-1)), i+1
		}
		if last {
			return labels
		}
	}
}

// label is an item's text, except that a lone literal names itself, without signs or brackets around it.
func (r *respelling) label(first, last int) string {
	whole := r.sql[r.tokens[first].start:r.tokens[last].end]
	for first < last && (r.kind(first) == '+' || r.kind(first) == '(' && r.closing[first] == last) {
		if r.kind(first) == '(' {
			last--
		}
		first++
	}
	if first > last {
		return whole
	}
	if first < last && r.kind(first) != sqlparser.ID && r.kind(first) != sqlparser.STRING && strings.HasPrefix(r.tokens[first].value, "_") {
		first++ // a character set's introducer
	}
	strung := !slices.ContainsFunc(r.tokens[first:last+1], func(t token) bool {
		return t.kind != sqlparser.STRING && t.kind != sqlparser.NCHAR_STRING
	})
	switch {
	case strung:
		return strings.TrimLeft(r.tokens[first].value, " \t\r\n")
	case first == last && r.kind(first) == sqlparser.NULL:
		return "NULL"
	case first == last && slices.Contains([]int{sqlparser.INTEGRAL, sqlparser.DECIMAL, sqlparser.FLOAT}, r.kind(first)):
		return r.tokens[first].value
	}
	return whole
}

// text is the respelled statement, with the offset at which each token ends in it.
func (r *respelling) text() (string, []int) {
	var out strings.Builder
	ends := make([]int, len(r.tokens))
	previous := 0
	for i, t := range r.tokens {
		if t.start > previous {
			out.WriteByte(' ')
		}
		out.WriteString(t.before)
		if t.instead != "" {
			out.WriteString(t.instead)
		} else {
			out.WriteString(r.sql[t.start:t.end])
		}
		out.WriteString(t.after)
		ends[i], previous = out.Len(), t.end
	}
	return out.String(), ends
}
