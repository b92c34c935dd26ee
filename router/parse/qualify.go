package parse

import (
	"slices"
	"strings"
)

// QualifyTables writes a database before each bare name of a table in a view's query, and leaves the rest as it is.
func QualifyTables(query, database string) string {
	s, err := tokenize(query, Mode{})
	if err != nil {
		return query // Whoever parses it reports that.
	}
	q := &qualifier{source: s}
	q.block(0, false, nil)
	var out strings.Builder
	written := 0
	for _, i := range q.bare {
		start := s.at(i).start
		out.WriteString(query[written:start] + "`" + strings.ReplaceAll(database, "`", "``") + "`.")
		written = start
	}
	return out.String() + query[written:]
}

// qualifier finds the tokens that name a table without its database.
type qualifier struct {
	*source
	bare []int
}

var (
	// afterFrom lists the reserved words that end a FROM clause, and queryStarts those that open a query.
	afterFrom   = wordSet("where group having order limit window union except intersect select")
	queryStarts = wordSet("select with table values")
)

// block reads from i to the end of the enclosing parentheses, which may hold a list of tables.
// The common table expressions that are in reach hide the tables of their names.
func (q *qualifier) block(i int, holdsTables bool, common []string) {
	inFrom, wantsTable, inQuery := holdsTables, holdsTables, false
	for q.kind(i) != 0 && !q.isAny(i, ")", "}") {
		isTable := wantsTable
		wantsTable = false
		switch {
		case q.is(i-1, "."):
		case q.isParenthesis(i):
			q.block(i+1, isTable && !queryStarts[q.word(i+1)], common)
			i = q.closing[i]
		case q.is(i, "with") && !inQuery:
			i, common = q.commonTables(i+1, common)
			continue
		case q.is(i, "for") && q.isAny(i+1, "join", "order", "group"):
			i++ // It is part of an index hint.
		case q.is(i, "from") && inQuery && !inFrom && !q.picksFromEnd(i+1):
			inFrom, wantsTable = true, true
		case q.is(i, "table"), inFrom && q.isAny(i, ",", "join", "straight_join"), q.is(i-1, "{") && strings.EqualFold(q.written(i), "oj"):
			wantsTable = true
		case afterFrom[q.word(i)]:
			inFrom, inQuery = false, inQuery || q.is(i, "select")
		case isTable && !q.isAny(i+1, ".", "(") && !strings.EqualFold(q.name(i), "dual") && !slices.Contains(common, q.name(i)):
			q.bare = append(q.bare, i)
		}
		i++
	}
}

// picksFromEnd matches what follows the FROM of NTH_VALUE(x, 2) FROM FIRST OVER w.
func (q *qualifier) picksFromEnd(i int) bool {
	return q.isAny(i, "first", "last") && (q.is(i+1, "over") || q.is(i+2, "nulls"))
}

// commonTables reads the list of a WITH, and returns the place after it.
func (q *qualifier) commonTables(i int, outer []string) (int, []string) {
	common, recursive := slices.Clone(outer), q.is(i, "recursive")
	if recursive {
		i++
	}
	for {
		open := q.find(i, func(j int) bool { return q.is(j, "as") }) + 1
		before := common
		common = append(common, q.name(i))
		if recursive {
			before = common
		}
		q.block(open+1, false, before)
		i = q.after(open)
		if !q.is(i, ",") {
			return i, common
		}
		i++
	}
}

func (q *qualifier) name(i int) string {
	written := q.written(i)
	if !strings.HasPrefix(written, "`") {
		return written
	}
	return strings.ReplaceAll(written[1:len(written)-1], "``", "`")
}
