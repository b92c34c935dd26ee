package e2e

import (
	"regexp"
	"slices"
	"strings"
)

// sort is the type of a generated expression.
type sort rune

const (
	integer sort = iota
	decimal
	// double values are small multiples of a power of two, so their sums are exact.
	double
	// text may have any of its equal spellings, so nothing may look at its letters.
	text
	date
	datetime
	// unsigned values get no arithmetic: whether MySQL meets an overflow depends on its plan.
	unsigned
	// label is text in a binary collation.
	label
	member
	clock
	blob
	condition
	// rough values have last digits that depend on the plan. They are only shown.
	rough
	document
	wholeQuery
	sorts
)

var literals = [sorts][]string{
	integer:   {"1", "0", "2", "3", "7", "7", "5", "10", "12", "26", "(-1)"},
	decimal:   {"1.5", "0.00", "5.00", "10.0", "19.99", "100.00", "250.125", "(-2.50)"},
	double:    {"1e0", "0e0", "2.5e0", "0.125e0", "6e0"},
	text:      {"'ana'", "'BO'", "'north'", "'EAST'", "'paid'", "'Open'", "'late'", "''", "'ete'", "'vip'", "'cafe'", "'/home'", "'m'"},
	date:      {"DATE '2024-04-04'", "DATE '2024-04-01'", "DATE '2024-07-01'", "DATE '2024-02-29'", "DATE '2024-10-01'"},
	datetime:  {"TIMESTAMP '2024-04-04 00:00:00'", "TIMESTAMP '2024-07-01 12:30:00'", "TIMESTAMP '2024-01-20 08:00:00.5'"},
	unsigned:  {"CAST(7 AS UNSIGNED)", "CAST(2 AS UNSIGNED)"},
	label:     {"('Ana' COLLATE utf8mb4_bin)", "('Bo ' COLLATE utf8mb4_bin)"},
	member:    {"'plus'", "'gold'"},
	clock:     {"TIME '01:30:00'", "TIME '12:00:00'"},
	blob:      {"_binary 'vip'", "_binary 'save20'"},
	condition: {"TRUE"},
	rough:     {"1e0"},
}

// In a form, {name} is an expression, and {a|b} one of several words. Every {same} has one sort.
var (
	placeholder = regexp.MustCompile(`\{[^}]*\}`)
	sortNames   = map[string]sort{
		"int": integer, "dec": decimal, "double": double, "text": text, "date": date, "datetime": datetime,
		"unsigned": unsigned, "label": label, "member": member, "clock": clock, "cond": condition,
	}
	anyForms = []string{
		"COALESCE({same}, {same})", "IFNULL({same}, {literal})", "NULLIF({same}, {same})", "IF({cond}, {same}, {same})", "{GREATEST|LEAST}({same}, {same})",
		"CASE WHEN {cond} THEN {same} END", "CASE WHEN {cond} THEN {same} WHEN {cond} THEN NULL ELSE {same} END",
		"CASE {int} WHEN 1 THEN {same} WHEN {int} THEN {literal} ELSE {same} END",
	}
	forms = [sorts][]string{
		integer: {
			"({int} {+|-} {int})", "({int} * {2|3|-1})", "({int} {%|DIV} {2|3|5})", "({int} % {int})", "ABS({int})", "SIGN({dec})", "(-{int})", "({cond})", "({cond})",
			"{YEAR|MONTH|DAY|QUARTER|WEEKDAY}({date})", "HOUR({datetime})", "DATEDIFF({date}, {date})", "TIMESTAMPDIFF({DAY|MONTH}, {datetime}, {date})",
			"{LENGTH|CHAR_LENGTH}({spelled})", "CAST({dec} AS SIGNED)", "LOCATE('a', {spelled})", "JSON_LENGTH({json})", "STRCMP({text}, {text})",
		},
		decimal: {
			"({dec} {+|-} {dec})", "({dec} {+|*} {int})", "({dec} * 0.5)", "ROUND({dec}, {0|1|-1})", "TRUNCATE({dec}, 1)", "ABS({dec})", "(-{dec})",
			"CAST({dec} / {int} AS DECIMAL(20,2))", "({int} / {2|4})", "CAST({int} AS DECIMAL(20,1))", "({dec} % 7)", "(COALESCE({dec}, {int}) + 0.000)",
		},
		double: {"({double} {+|-} {double})", "({double} + {int})", "({double} * 2)", "ABS({double})", "FLOOR({double})", "CAST({int} AS DOUBLE)"},
		text: {
			"CONCAT({text}, {text})", "CONCAT({text}, '-', {int})", "CONCAT_WS('/', {text}, {text})", "{UPPER|LOWER|TRIM}({text})", "{LEFT|RIGHT}({spelled}, {1|2})",
			"SUBSTRING({spelled}, 2)", "REPLACE({spelled}, 'a', 'o')", "CAST({int} AS CHAR)", "CONCAT({dec}, {text})", "DATE_FORMAT({date}, '%Y-%m')",
			"CONCAT({member}, {text})", "HEX({spelled})",
		},
		date:     {"DATE({datetime})", "({date} {+|-} INTERVAL {1|5} {DAY|MONTH})", "LAST_DAY({date})"},
		datetime: {"CAST({date} AS DATETIME)", "({datetime} + INTERVAL {1|36} {HOUR|DAY})", "COALESCE({datetime}, {date})"},
		label:    {"JSON_UNQUOTE(JSON_EXTRACT({json}, '$.city'))"},
		clock:    {"TIME({datetime})"},
		condition: {
			"{same} {compare} {same}", "{same} {compare} {same}", "{same} {compare} {literal}", "{same} {compare} {literal}", "{same} = {literal}",
			"{same} <=> {same}", "{same} IS {NOT |}NULL", "{same} IS {NOT |}NULL", "{same} {NOT |}BETWEEN {literal} AND {same}",
			"{same} {NOT |}IN ({literal}, {literal}, {literal})", "{same} {NOT |}IN ({same}, {NULL|NULL, NULL})", "{int} {compare} {literal int}",
			"({cond} {AND|OR} {cond})", "({cond} OR {cond})", "({cond} AND {cond})", "({cond} XOR {cond})", "(NOT ({cond}))", "({cond}) IS {NOT |}{TRUE|FALSE}",
			"{int} {compare} {dec}", "{int} {compare} {double}", "{int} {compare} {unsigned}", "{date} {compare} {datetime}", "{date} {compare} '2024-05-04'",
			"{spelled} {NOT |}LIKE '{%a%|b%|_o%|%E}'", "{spelled} = {label}", "({int}, {same}) {compare} ({int}, {same})",
			// Without COALESCE, MySQL 9.6 takes this to reject every NULL, and makes an outer join an inner one.
			"COALESCE(({int}, {text}) {NOT |}IN ((7, {literal text}), ({int}, {text})))",
		},
		rough: {"({double} / {int})", "SQRT(ABS({dec}))", "({dec} * {double})", "({dec} / {dec})"},
	}
	aggregateForms = [sorts][]string{
		integer:  {"COUNT(*)", "COUNT(*)", "COUNT({any})", "COUNT(DISTINCT {any})", "COUNT(DISTINCT {any}, {any})", "JSON_LENGTH(JSON_ARRAYAGG({int}))"},
		decimal:  {"SUM({DISTINCT |||}{dec})", "SUM({DISTINCT |||}{int})", "SUM({unsigned})", "SUM({cond})", "ROUND(AVG({DISTINCT |}{dec}), 6)"},
		double:   {"SUM({DISTINCT |||}{double})"},
		unsigned: {"BIT_{OR|XOR|AND}(ABS({int}))"},
		rough:    {"AVG({DISTINCT |||}{int})", "AVG({dec})", "AVG({double})", "{VAR_POP|VAR_SAMP}({dec})", "{STDDEV_POP|STDDEV_SAMP}({int})"},
	}
)

func (g *generator) sort() sort {
	if g.chance(8) {
		return pick(g.Rand, unsigned, label, member, clock, blob)
	}
	return pick(g.Rand, integer, integer, integer, integer, decimal, decimal, double, text, text, text, date, datetime)
}

// sortAt is mostly that of a column in reach.
func (g *generator) sortAt(s *scope) sort {
	if len(s.columns) > 0 && g.chance(75) {
		if c := pick(g.Rand, s.columns...); c.sort != document {
			return c.sort
		}
	}
	return g.sort()
}

func (g *generator) fill(form string, same sort, s *scope, depth int) string {
	return placeholder.ReplaceAllStringFunc(form, func(name string) string {
		name = name[1 : len(name)-1]
		if t, ok := sortNames[name]; ok {
			return g.expr(t, s, depth)
		}
		switch name {
		case "same":
			return g.expr(same, s, depth)
		case "any":
			return g.expr(g.sortAt(s), s, depth)
		case "literal":
			return pick(g.Rand, literals[same]...)
		case "literal int", "literal text":
			return pick(g.Rand, literals[sortNames[name[len("literal "):]]]...)
		case "compare":
			return pick(g.Rand, "=", "=", "<>", "<", "<=", ">", ">=")
		case "spelled":
			return g.column(s, func(c column) bool { return c.sort == text && c.spelled }, "'Ana'")
		case "json":
			return g.column(s, func(c column) bool { return c.sort == document }, `'[1]'`)
		}
		return pick(g.Rand, strings.Split(name, "|")...)
	})
}

// column names one in reach that passes a test, now and then of an outer query.
func (g *generator) column(s *scope, test func(column) bool, otherwise string) string {
	for ; s != nil; s = s.outer {
		fit := slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return !test(c) })
		if len(fit) == 0 {
			continue
		}
		if otherwise = pick(g.Rand, fit...).sql; g.chance(85) {
			break
		}
	}
	return otherwise
}

func (g *generator) leaf(t sort, s *scope) string {
	literal := pick(g.Rand, literals[t]...)
	if g.chance(7) {
		return literal
	}
	return g.column(s, func(c column) bool { return c.sort == t }, literal)
}

func (g *generator) expr(t sort, s *scope, depth int) string {
	return span(rune(t), g.bareExpr(t, s, depth))
}

func (g *generator) bareExpr(t sort, s *scope, depth int) string {
	if t == condition && g.chance(4) {
		if test := g.withTwins(pick(g.Rand, twinConditions...), s); test != "" {
			return test
		}
	}
	switch {
	case t != condition && s.windows && g.chance(35):
		return g.window(t, s)
	case t != condition && s.rows != nil && g.chance(65):
		return g.aggregate(t, s)
	case t == condition && depth > 0 && g.tables > 0 && !s.flat && g.chance(30):
		return g.subqueryTest(s)
	case t == condition && depth <= 0:
		return g.fill(pick(g.Rand, forms[t][:8]...), g.sortAt(s), s, 0)
	case t == condition, t == rough:
		return g.fill(pick(g.Rand, forms[t]...), g.sortAt(s), s, depth-1)
	case depth > 0 && g.tables > 0 && !s.flat && g.chance(8):
		return g.scalarSubquery(t, s)
	case depth <= 0 || t == member || g.chance(60):
		return g.leaf(t, s)
	case t == decimal && g.chance(30):
		// MySQL shows each arm with its own scale, unless its plan has a temporary table.
		return "ROUND(" + g.fill(pick(g.Rand, anyForms...), t, s, depth-1) + ", 3)"
	case t != decimal && (forms[t] == nil || g.chance(30)):
		return g.fill(pick(g.Rand, anyForms...), t, s, depth-1)
	}
	return g.fill(pick(g.Rand, forms[t]...), t, s, depth-1)
}

func (g *generator) aggregate(t sort, s *scope) string {
	// An aggregate of nothing but outer columns would belong to the outer query.
	rows := &scope{columns: s.rows.columns, flat: s.flat}
	switch {
	case t == member:
		return g.leaf(t, s)
	case t == integer && g.chance(15):
		if call := g.withTwins(pick(g.Rand, twinAggregates...), rows); call != "" {
			return call
		}
	case t == decimal && s.outer != nil && g.chance(15):
		if own := g.column(rows, func(c column) bool { return c.sort == integer }, ""); own != "" {
			return "SUM(" + own + " + " + g.expr(integer, s.outer.plain(), 0) + ")"
		}
	case t == text && g.chance(35):
		if value := g.column(rows, func(c column) bool { return c.sort <= date }, ""); value != "" {
			if g.chance(40) {
				return "GROUP_CONCAT(DISTINCT " + value + " ORDER BY " + value + pick(g.Rand, " DESC)", ")")
			}
			order := g.optional(g.column(rows, func(c column) bool { return c.sort != document }, value) + pick(g.Rand, " DESC, ", ", "))
			return "GROUP_CONCAT(" + value + " ORDER BY " + order + value + g.fill("{ SEPARATOR ';'|})", t, s, 0)
		}
	}
	form := "{MIN|MAX}({same})"
	if t == rough || aggregateForms[t] != nil && g.chance(70) {
		form = pick(g.Rand, aggregateForms[t]...)
	}
	if call := g.fill(form, t, rows, 1); !aggregatesConstant(unmarked(call)) {
		return call
	}
	// MySQL 9.6 may take this for a constant, so it must not depend on the count.
	return "CASE WHEN COUNT(*) >= 0 THEN " + pick(g.Rand, literals[t]...) + " END"
}

var aggregateStart = regexp.MustCompile(`\b(COUNT|SUM|AVG|MIN|MAX|JSON_ARRAYAGG|GROUP_CONCAT|BIT_\w+|VAR_\w+|STDDEV_\w+)\([^*]`)

// aggregatesConstant finds what MySQL 9.6 takes for a constant even over no rows, so that
// JSON_LENGTH(JSON_ARRAYAGG(1)) may be 1 where JSON_ARRAYAGG(1) is NULL.
func aggregatesConstant(query string) bool {
	for _, match := range aggregateStart.FindAllStringIndex(query, -1) {
		end := match[1] - 1
		for depth := 1; depth > 0; end++ {
			depth += strings.Count(query[end:end+1], "(") - strings.Count(query[end:end+1], ")")
		}
		if !columnName.MatchString(query[match[0]:end]) && !strings.HasPrefix(query[end:], " OVER") {
			return true
		}
	}
	return false
}

var columnName = regexp.MustCompile(`t\d+\.`)

// window calls a function whose value no tie can change.
func (g *generator) window(t sort, s *scope) string {
	inner := &scope{columns: s.columns, rows: s.rows, flat: true}
	var partition, order []string
	for range g.IntN(3) {
		partition = append(partition, g.column(inner, column.groups, "NULL"))
	}
	for range g.IntN(3) {
		order = append(order, g.column(inner, column.groups, "NULL")+pick(g.Rand, "", " DESC"))
	}
	total := s.key != nil && g.chance(60)
	frame := pick(g.Rand, "", "", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")
	if total {
		order = append(order, s.key...)
		frame = pick(g.Rand, frame, "ROWS {UNBOUNDED|2} PRECEDING", "ROWS BETWEEN {3|1} PRECEDING AND {1 PRECEDING|CURRENT ROW|2 FOLLOWING}", "ROWS BETWEEN 1 FOLLOWING AND {2|UNBOUNDED} FOLLOWING")
	} else if key, offset := pick(g.Rand, integer, decimal, date), "{1|5}"; g.chance(25) {
		if key == date {
			offset = "INTERVAL {5 DAY|1 MONTH}"
		}
		if by := g.column(inner, func(c column) bool { return c.sort == key }, ""); by != "" {
			order, frame = []string{by + pick(g.Rand, "", " DESC")}, "RANGE BETWEEN "+offset+" PRECEDING AND "+pick(g.Rand, "CURRENT ROW", offset+" FOLLOWING")
		}
	}
	calls := map[sort][]string{
		integer: {"COUNT(*)", "COUNT({any})"}, decimal: {"SUM({dec})", "SUM({int})"}, double: {"SUM({double})"},
		unsigned: {"RANK()", "DENSE_RANK()"}, rough: {"AVG({dec})", "PERCENT_RANK()", "CUME_DIST()", "VAR_POP({int})"},
	}[t]
	switch {
	case t == member:
		return g.leaf(t, s)
	case t == unsigned && total:
		calls = append(calls, "ROW_NUMBER()", "ROW_NUMBER()", "NTILE(3)")
	case t != rough && total:
		calls = append(calls, "{LAG|LEAD}({same}{|, 2})", "{LAG|LEAD}({same}, 1, {same})", "{FIRST|LAST}_VALUE({same})", "NTH_VALUE({same}, 2)", "{MIN|MAX}({same})")
	case t != rough:
		calls = append(calls, "{MIN|MAX}({same})")
	}
	over := clause("PARTITION BY ", partition) + clause(" ORDER BY ", order) + " " + g.fill(frame, t, inner, 0)
	return g.fill(pick(g.Rand, calls...), t, inner, g.IntN(2)) + " OVER (" + strings.TrimSpace(over) + ")"
}

func clause(keyword string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, ", ")
}

// scalarSubquery has at most one row: whether MySQL reaches one that has several depends on its plan.
func (g *generator) scalarSubquery(t sort, s *scope) string {
	want := g.outputs(t)
	switch {
	case g.chance(15) && t <= text:
		table := shopTables[pick(g.Rand, 0, 1, 4)]
		from := g.stored(table)
		from.outer = s.plain()
		return "(SELECT " + g.expr(t, from, 1) + " FROM " + from.sql + " WHERE " + from.key[0] + " = " + g.expr(integer, s.plain(), 0) + ")"
	case g.chance(60):
		return "(" + g.block(want, s.plain(), oneRow) + ")"
	}
	return "(" + g.block(want, s.plain(), g.shape()) + " ORDER BY " + want[0].name + g.fill("{ DESC|} LIMIT 1{||| OFFSET 1})", t, s, 0)
}

func (g *generator) subqueryTest(s *scope) string {
	t, other := g.sortAt(s), g.sortAt(s)
	left := &scope{columns: s.columns, outer: s.outer, rows: s.rows, flat: true}
	switch g.IntN(10) {
	case 0, 1, 2:
		return g.fill("{NOT |}EXISTS (", t, s, 0) + g.query(g.outputs(g.sort()), s.plain(), g.chance(15)) + ")"
	case 3, 4, 5:
		return g.fill("{same} {NOT |}IN (", t, left, 1) + g.query(g.outputs(t), s.plain(), false) + ")"
	case 6:
		return "(" + g.expr(t, left, 0) + ", " + g.expr(other, left, 0) + g.fill(") {NOT |}IN (", t, s, 0) + g.query(g.outputs(t, other), s.plain(), false) + ")"
	case 7:
		return g.fill("{same} {compare} ", t, left, 1) + g.scalarSubquery(t, s)
	}
	return g.fill("{same} {compare} {ANY|ALL} (", t, left, 1) + g.query(g.outputs(t), s.plain(), false) + ")"
}
