package e2e

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// column is a value in reach.
type column struct {
	sql  string
	sort sort
	// spelled says that a text is still spelled as it is stored.
	spelled bool
}

// groups reports whether MySQL can be trusted to group or partition by a column. In a rollup and among a
// window's peers, 9.6 holds no NULL of type TIME equal to another, though it does in a plain GROUP BY.
func (c column) groups() bool { return c.sort != document && c.sort != clock }

// table is a stored table or a common table expression. Its columns are without an alias.
type table struct {
	name    string
	columns []column
	key     []string
}

func tableOf(name, key, columns string) table {
	t := table{name: name, key: strings.Fields(key)}
	for field := range strings.FieldsSeq(columns) {
		name, typeName, _ := strings.Cut(field, ":")
		of, known := sortNames[typeName]
		if !known {
			of = map[string]sort{"": integer, "json": document, "blob": blob}[typeName]
		}
		t.columns = append(t.columns, column{name, of, true})
	}
	return t
}

var shopTables = []table{
	tableOf("customers", "id", "id name:text region:text tier:member credit:dec joined:date profile:json"),
	tableOf("orders", "id", "id customer_id status:text total:dec placed:datetime changed:datetime remark:text"),
	tableOf("order_lines", "order_id position", "order_id position product_id quantity amount:dec"),
	tableOf("returns", "order_id", "order_id cause:text"),
	tableOf("products", "id", "id title:text family:text price:dec grams:double part_of"),
	tableOf("regions", "name", "zone name:text"),
	tableOf("visits", "day id", "customer_id day:date id page:text seconds:double"),
	tableOf("coupons", "code", "customer_id code:text percent"),
	tableOf("accounts", "id", "id customer_id balance:dec"),
	tableOf("clicks", "", "customer_id code:text weight"),
	tableOf("devices", "", "customer_id:unsigned serial:unsigned label:label model:text active rate:dec seen:datetime uptime:clock token:blob"),
	tableOf("refunds", "order_id", "order_id reason:text paid:dec"),
}

// scope is what an expression may use.
type scope struct {
	// sql is the FROM clause that supplies the columns.
	sql     string
	columns []column
	// key, where set, tells all rows apart.
	key   []string
	outer *scope
	// rows, where set, is what aggregates read. The columns are then the keys of the groups.
	rows *scope
	// windows allows window functions, and flat forbids subqueries.
	windows, flat bool
}

// plain is what a subquery sees of a scope.
func (s *scope) plain() *scope { return &scope{columns: s.columns, outer: s.outer} }

// partOf keeps a rollup's keys and aggregates apart. In MySQL 9.6, COALESCE(key, MAX(x)) may show another row's key.
func (s *scope) partOf(rollup, keys bool) *scope {
	switch {
	case !rollup:
		return s
	case keys:
		return &scope{columns: s.columns, outer: s.outer, flat: true}
	}
	return &scope{rows: s.rows, outer: s.outer, flat: true}
}

type generator struct {
	sampler
	// tables is how many more the query may read.
	tables int
	names  int
	ctes   []table
}

// output is a wanted column. Its tag, if it has one, drops it from every place that lists it.
type output struct {
	name string
	sort sort
	tag  rune
}

func (o output) mark(text string) string {
	if o.tag == 0 {
		return text
	}
	return span(o.tag, text)
}

func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

func (g *generator) newTag() rune {
	g.names++
	return rune(sorts) + rune(g.names)
}

func (g *generator) optional(text string) string { return span(g.newTag(), text) }

func (g *generator) outputs(of ...sort) []output {
	want := make([]output, len(of))
	for i, t := range of {
		if want[i] = (output{name: g.name("c"), sort: t}); i > 0 {
			want[i].tag = g.newTag()
		}
	}
	return want
}

func (g *generator) someOutputs() []output {
	of := []sort{pick(g.Rand, integer, integer, g.sort())}
	for range g.IntN(4) {
		of = append(of, g.sort())
	}
	return g.outputs(of...)
}

func columnsOf(want []output) []column {
	columns := make([]column, len(want))
	for i, o := range want {
		columns[i] = column{sql: o.name, sort: o.sort}
	}
	return columns
}

// randomQuery returns a query with marked spans, whose answer MySQL fixes but for the order of ties.
func randomQuery(seed uint64) string {
	g := &generator{sampler: sampler{rand.New(rand.NewPCG(seed, 0))}}
	g.tables = 2 + g.IntN(5)
	with := g.with()
	want := g.someOutputs()
	var query string
	if g.chance(20) {
		// Rough values are neither compared nor sorted.
		query = g.block(slices.Concat(want, g.outputs(integer, rough, unsigned)[1:]), nil, pick(g.Rand, grouped, oneRow, windowed))
	} else {
		query = g.query(want, nil, false)
	}
	if g.chance(40) {
		order := " ORDER BY " + pick(g.Rand, want...).name + pick(g.Rand, "", " DESC") + g.optional(", "+pick(g.Rand, want...).name+pick(g.Rand, "", " DESC"))
		query += g.optional(order)
		if g.chance(50) {
			query += g.optional(g.limit())
		}
	}
	return span(rune(wholeQuery), with+query)
}

func (g *generator) limit() string {
	return " LIMIT " + pick(g.Rand, "1", "2", "3", "5", "5", "20", "1, 3", "4 OFFSET 6", "2, 1")
}

func (g *generator) with() string {
	if !g.chance(18) {
		return ""
	}
	var definitions string
	for i := range 1 + g.IntN(2) {
		name, want := g.name("w"), g.someOutputs()
		var body string
		if g.chance(35) {
			want = g.outputs(integer, integer, text)
			body = g.recursion(name, want)
		} else {
			body = g.query(want, nil, g.chance(20))
		}
		if definition := name + " AS (" + body + ")"; i == 0 {
			definitions = definition
		} else {
			definitions += g.optional(", " + definition)
		}
		g.ctes = append(g.ctes, table{name: name, columns: columnsOf(want)})
	}
	g.tables = max(g.tables, 2)
	return g.optional("WITH RECURSIVE " + definitions + " ")
}

// recursion walks a table for at most three steps. Its columns are a key, the depth and a text.
func (g *generator) recursion(name string, want []output) string {
	start := g.stored(pick(g.Rand, shopTables...))
	anchor := "SELECT CAST(" + g.expr(integer, start, 0) + " AS SIGNED) AS " + want[0].name + ", 0 AS " + want[1].name +
		", CAST(" + g.expr(text, start, 0) + " AS CHAR(200)) AS " + want[2].name + " FROM " + start.sql + g.optional(" WHERE "+g.expr(condition, start, 1))
	last, next := g.stored(table{name: name, columns: columnsOf(want)}), g.stored(shopTables[pick(g.Rand, 0, 1, 4, 8)])
	both := &scope{columns: slices.Concat(last.columns, next.columns), flat: true}
	depth := last.columns[1].sql
	return anchor + pick(g.Rand, " UNION ALL ", " UNION ") + "SELECT " + g.expr(integer, both, 1) + ", " + depth + " + 1, " + g.expr(text, both, 0) +
		" FROM " + last.sql + pick(g.Rand, " JOIN ", " LEFT JOIN ") + next.sql + " ON " + next.key[0] + " = " + last.columns[0].sql +
		" WHERE " + depth + " < 3" + g.optional(" AND "+g.expr(condition, both, 1))
}

// query is a SELECT or a set operation. With cut, it keeps the first rows of a total order.
func (g *generator) query(want []output, outer *scope, cut bool) string {
	query := g.block(want, outer, g.shape())
	for g.tables > 0 && g.chance(14) {
		operator := pick(g.Rand, " UNION ", " UNION ALL ", " UNION ALL ", " INTERSECT ", " EXCEPT ", " INTERSECT ALL ", " EXCEPT ALL ")
		if operator == " INTERSECT ALL " && g.chance(80) {
			operator = " INTERSECT " // MySQL 9.6 often miscounts the NULLs of INTERSECT ALL.
		}
		if !strings.Contains(operator, "UNION") {
			// Unless its left side may be NULL, MySQL 9.6 takes a NULL on the right for the value that it read before.
			nulls := "NULL AS " + want[0].name
			for _, o := range want[1:] {
				nulls += o.mark(", NULL AS " + o.name)
			}
			query = "(SELECT " + nulls + " WHERE FALSE UNION ALL " + query + ")"
		}
		if g.chance(20) {
			query += g.optional(operator + "(" + g.query(want, outer, g.chance(60)) + ")")
		} else {
			query = g.optional(query+operator) + g.block(want, outer, g.shape())
		}
	}
	if cut {
		order := " ORDER BY " + want[0].name + pick(g.Rand, "", " DESC")
		for _, o := range want[1:] {
			order += o.mark(", " + o.name + pick(g.Rand, "", " DESC"))
		}
		query += g.optional(order + g.limit())
	}
	return query
}

// shape is what a SELECT does to its rows.
type shape int

const (
	plain shape = iota
	distinct
	grouped
	rolledUp
	oneRow
	windowed
)

func (g *generator) shape() shape {
	return pick(g.Rand, plain, plain, plain, plain, plain, plain, plain, distinct, grouped, grouped, grouped, rolledUp, oneRow, windowed)
}

func (g *generator) block(want []output, outer *scope, how shape) string {
	from := g.from(outer)
	tail := " FROM " + from.sql + g.where(from)
	s, keys := from, []column(nil)
	if how == grouped || how == rolledUp || how == oneRow {
		s = &scope{outer: outer, rows: from}
		if how != oneRow {
			keys = g.groupKeys(s)
			tail += " GROUP BY " + keys[0].sql
			for _, key := range keys[1:] {
				tail += ", " + key.sql
			}
		}
		if how == rolledUp {
			tail, s.key, s.flat = tail+g.optional(" WITH ROLLUP"), nil, true
		}
		if g.chance(25) {
			tail += g.optional(" HAVING " + g.expr(condition, s.partOf(how == rolledUp, g.chance(30)), 1))
		}
	}
	s.windows = how == windowed || how == grouped && g.chance(12)
	query := "SELECT "
	if how == distinct || how != plain && g.chance(5) && !slices.ContainsFunc(want, func(o output) bool { return o.sort == rough }) {
		query += g.optional("DISTINCT ")
	}
	for i, o := range want {
		item := g.expr(o.sort, s.partOf(how == rolledUp, g.chance(30)), 2)
		if j := slices.IndexFunc(keys, func(key column) bool { return key.sort == o.sort }); j >= 0 && g.chance(50) {
			item = keys[j].sql
		} else if how == rolledUp && o.sort == integer && len(s.columns) > 0 && g.chance(40) {
			// Over no rows, MySQL's GROUPING is 0 if it sees that early, and else 1.
			item = span(rune(integer), "(GROUPING("+pick(g.Rand, s.columns...).sql+pick(g.Rand, "", ", "+s.columns[0].sql)+") * SIGN(COUNT(*)))")
		}
		if how == oneRow && i == 0 {
			// The query must stay an aggregation however it is shrunk.
			item = "CASE WHEN COUNT(*) >= 0 THEN " + item + " END"
			if o.sort != member && g.chance(85) {
				item = g.aggregate(o.sort, s)
			}
		}
		if item += " AS " + o.name; i > 0 {
			item = o.mark(", " + item)
		}
		query += item
	}
	return span(rune(wholeQuery), query+tail)
}

// groupKeys picks the keys, and puts those that are columns in reach.
func (g *generator) groupKeys(s *scope) (keys []column) {
	for range 1 + g.IntN(3) {
		key := pick(g.Rand, s.rows.columns...)
		if key.spelled = false; !key.groups() || slices.Contains(keys, key) {
			continue
		}
		if key.sort <= date && key.sort != double && g.chance(20) {
			key.sql = map[sort]string{integer: "(%s DIV 3)", decimal: "ROUND(%s, -1)", text: "UPPER(%s)", date: "LAST_DAY(%s)"}[key.sort]
			key.sql = strings.Replace(key.sql, "%s", g.column(&scope{columns: s.rows.columns}, func(c column) bool { return c.sort == key.sort }, ""), 1)
		} else {
			s.columns, s.key = append(s.columns, key), append(s.key, key.sql)
		}
		keys = append(keys, key)
	}
	if g.chance(20) {
		keys = append(keys, g.twins(s.rows.columns)...)
	}
	if len(keys) == 0 {
		keys = []column{{sql: "(" + s.rows.columns[0].sql + " IS NULL)"}}
	}
	if len(s.key) < len(keys) {
		s.key = nil
	}
	return keys
}

func (g *generator) where(s *scope) string {
	var conds []string
	if outer := s.outer; outer != nil && g.chance(65) {
		if outer.outer != nil && g.chance(30) {
			outer = outer.outer
		}
		conds = append(conds, g.link(s, outer))
	}
	for len(conds) < 3 && g.chance(45) {
		conds = append(conds, g.expr(condition, s, 2))
	}
	if conds == nil {
		return ""
	}
	return g.optional(" WHERE " + g.conjunction(conds))
}

func (g *generator) conjunction(conds []string) (all string) {
	for _, cond := range conds[:len(conds)-1] {
		all += g.optional(cond + " AND ")
	}
	return all + conds[len(conds)-1]
}

// link relates two sets of columns, mostly by an equality, and often of their shard keys.
func (g *generator) link(left, right *scope) string {
	a, b := &scope{columns: left.columns, flat: true}, &scope{columns: right.columns, flat: true}
	t := pick(g.Rand, integer, integer, integer, text, g.sortAt(a))
	if !slices.ContainsFunc(a.columns, func(c column) bool { return c.sort == t }) || !slices.ContainsFunc(b.columns, func(c column) bool { return c.sort == t }) {
		t = integer
	}
	side := func(s *scope) string {
		switch {
		case t == integer && len(s.columns) > 0 && (s.columns[0].sort == integer || s.columns[0].sort == unsigned) && g.chance(50):
			return s.columns[0].sql
		case g.chance(15):
			return g.expr(t, s, 1)
		}
		return g.column(s, func(c column) bool { return c.sort == t }, literals[t][0])
	}
	operator := " = "
	if g.chance(14) {
		operator = pick(g.Rand, " <=> ", " <=> ", " < ", " >= ", " <> ")
	}
	return span(rune(condition), side(a)+operator+side(b))
}

func (g *generator) stored(t table) *scope {
	g.tables--
	alias := g.name("t")
	s := &scope{sql: t.name + " " + alias}
	for _, c := range t.columns {
		s.columns = append(s.columns, column{alias + "." + c.sql, c.sort, c.spelled})
	}
	for _, name := range t.key {
		s.key = append(s.key, alias+"."+name)
	}
	return s
}

// source is a table of a FROM clause. A LATERAL one may read those in left.
func (g *generator) source(outer, left *scope) *scope {
	switch {
	case len(g.ctes) > 0 && g.chance(55):
		return g.stored(pick(g.Rand, g.ctes...))
	case g.tables > 0 && g.chance(22):
		want, keyword := g.someOutputs(), ""
		if left != nil && g.chance(40) {
			outer, keyword = &scope{columns: left.columns, outer: outer}, "LATERAL "
		}
		return g.stored(table{name: keyword + "(" + g.query(want, outer, g.chance(20)) + ")", columns: columnsOf(want)})
	}
	// The last table is empty, and is read half as often.
	return g.stored(shopTables[g.IntN(2*len(shopTables)-1)/2])
}

func (g *generator) from(outer *scope) *scope {
	s := g.source(outer, nil)
	for joined := 1; g.tables > 0 && joined < 4 && g.chance(48); joined++ {
		kind := pick(g.Rand, " JOIN ", " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ")
		left := s
		if kind == " RIGHT JOIN " {
			left = nil
		}
		next := g.source(outer, left)
		if g.tables > 0 && !strings.HasPrefix(next.sql, "LATERAL") && g.chance(10) {
			next = g.join(next, pick(g.Rand, " JOIN ", " LEFT JOIN "), g.source(outer, nil), outer)
			next.sql = "(" + next.sql + ")"
		}
		s = g.join(s, kind, next, outer)
	}
	s.outer = outer
	return s
}

func (g *generator) join(left *scope, kind string, right, outer *scope) *scope {
	both := &scope{columns: slices.Concat(left.columns, right.columns), outer: outer}
	if left.key != nil && right.key != nil {
		both.key = slices.Concat(left.key, right.key)
	}
	conds := []string{g.link(left, right)}
	if strings.HasPrefix(right.sql, "LATERAL") && g.chance(70) {
		conds[0] = "TRUE"
	}
	for len(conds) < 3 && g.chance(25) {
		conds = append(conds, pick(g.Rand, g.link(left, right), g.expr(condition, both, 1)))
	}
	on := " ON " + g.conjunction(conds)
	for _, name := range []string{"customer_id", "order_id", "code", "name", "id"} {
		named := func(c column) bool { return strings.HasSuffix(c.sql, "."+name) }
		once := func(s *scope) bool {
			i := slices.IndexFunc(s.columns, named)
			return i >= 0 && !slices.ContainsFunc(s.columns[i+1:], named)
		}
		if once(left) && once(right) && g.chance(20) {
			on = " USING (" + name + ")"
		}
	}
	both.sql = left.sql + g.optional(kind+right.sql+on)
	return both
}
