package parse

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"
)

// The parts of a GROUP BY that stand for several groupings. Each is spelled as a call of its mark.
const (
	Rollup       = "rollup"
	Cube         = "cube"
	GroupingSets = "grouping sets"
	// NoKeys is the grouping ().
	NoKeys = "no keys"
)

const (
	// qualify is spelled as a window named by the mark, which is partitioned by the condition.
	qualify = "qualify"
	// nullsFirst and nullsLast are spelled as a further sort key, @mark.
	nullsFirst = "nulls first"
	nullsLast  = "nulls last"
)

// groupBy marks the groupings of a GROUP BY. A lone ROLLUP (a, b) is MySQL's own, and becomes a, b WITH ROLLUP.
func (r *respeller) groupBy(i int) {
	if !r.is(i+1, "by") {
		return
	}
	items := r.items(i+2, r.endsSelectList)
	isPlainRollup := len(items) == 1 && r.is(i+2, "rollup", "(") && !slices.ContainsFunc(r.items(i+4, never), r.isList)
	if isPlainRollup {
		r.remove(i+2, 2)
		r.replace(r.closing[i+3], 1, "WITH ROLLUP")
		return
	}
	r.markGroupings(items)
}

// isList reports whether an item is several others in parentheses.
func (s *source) isList(item span) bool {
	return s.is(item.start, "(") && s.after(item.start) == item.end && len(s.items(item.start+1, never)) > 1
}

func (r *respeller) markGroupings(items []span) {
	for _, item := range items {
		switch i := item.start; {
		case r.is(i, "rollup", "("), r.is(i, "cube", "("):
			r.replace(i, 1, mark(r.word(i)))
		case r.is(i, "grouping", "sets", "("):
			r.replace(i, 2, mark(GroupingSets))
			r.markGroupings(r.items(i+3, never))
		case r.is(i, "(", ")"):
			r.insertBefore(i, mark(NoKeys))
		}
	}
}

// Grouping recognizes a part of a GROUP BY that stands for several groupings, and returns its parts. It returns "" for a key.
func Grouping(e sqlparser.Expr) (construct string, parts []sqlparser.Expr) {
	call, ok := e.(*sqlparser.FuncExpr)
	if !ok {
		return "", nil
	}
	construct, isMark := markOf(call.Name)
	if !isMark || !slices.Contains([]string{Rollup, Cube, GroupingSets, NoKeys}, construct) {
		return "", nil
	}
	return construct, call.Exprs
}

// afterNames has words that can follow a name, and cannot start an expression.
var afterNames = wordSet(`) } , ; from into where group having window order limit for lock on using union intersect except with
	join straight_join inner cross natural use force ignore asc desc as =`)

// startsQualify reports whether the word at i opens a QUALIFY clause. MySQL 8 also takes it as a name.
func (s *source) startsQualify(i int) bool {
	if !s.is(i, "qualify") || !s.endsOperand(i-1) || s.isAny(i-1, "escape", "sql_buffer_result", "sql_no_cache") {
		return false
	}
	isJoin := s.isAny(i+1, "left", "right") && !s.is(i+2, "(")
	return s.kind(i+1) != 0 && !afterNames[s.word(i+1)] && !isJoin
}

func (r *respeller) qualify(i int) {
	if !r.level().inSelect || !r.startsQualify(i) {
		return
	}
	window := "WINDOW " + mark(qualify) + " AS (PARTITION BY"
	if r.level().hasWindows {
		window = ", " + window
	}
	r.replace(i, 1, window)
	end := r.find(i+1, func(j int) bool { return r.endsSelectList(j) || r.isAny(j, "with", ",") })
	r.insertAfter(end-1, ")")
}

// Qualify takes the condition of a QUALIFY clause from among a SELECT's windows. It is nil where there is none.
func Qualify(query *sqlparser.Select) (condition sqlparser.Expr, windows sqlparser.NamedWindows) {
	if len(query.Windows) == 0 {
		return nil, nil
	}
	last := len(query.Windows) - 1
	window := query.Windows[last].Windows[0]
	if window.Name.String() != markPrefix+qualify || len(window.WindowSpec.PartitionClause) != 1 {
		return nil, query.Windows
	}
	return window.WindowSpec.PartitionClause[0], query.Windows[:last]
}

// by notes whether the list that it opens is one of sort keys.
func (r *respeller) by(i int) {
	r.startClause(i)
	r.level().inOrderBy = r.is(i-1, "order")
}

func (r *respeller) nulls(i int) {
	if !r.level().inOrderBy || !r.endsOperand(i-1) {
		return
	}
	switch r.word(i + 1) {
	case "first":
		r.replace(i, 2, ", @"+mark(nullsFirst))
	case "last":
		r.replace(i, 2, ", @"+mark(nullsLast))
	}
}

// SortKey is a key of an ORDER BY.
type SortKey struct {
	Expr                  sqlparser.Expr
	Desc                  bool
	NullsFirst, NullsLast bool
}

// SortKeys reads an ORDER BY, with its NULLS FIRST and NULLS LAST.
func SortKeys(order sqlparser.OrderBy) []SortKey {
	var keys []SortKey
	for i, key := range order {
		switch {
		case i > 0 && isMarkOf(key.Expr, nullsFirst):
			keys[len(keys)-1].NullsFirst = true
		case i > 0 && isMarkOf(key.Expr, nullsLast):
			keys[len(keys)-1].NullsLast = true
		default:
			keys = append(keys, SortKey{Expr: key.Expr, Desc: key.Direction == sqlparser.DescOrder})
		}
	}
	return keys
}
