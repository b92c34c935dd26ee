package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// phase is how far a SELECT has come. An operator that SQL applies earlier needs a new SELECT around it.
type phase uint8

const (
	joining phase = iota
	grouped
	windowed
	sorted
)

// block is one SELECT under construction.
type block struct {
	phase phase
	// from prints the FROM clause. It runs last, when it is known which weights the outer query reads.
	from func() string
	// joined says that from holds several tables.
	joined                 bool
	where, groupBy, having []string
	order                  []orderTerm
	limit                  string
	columns                []*algebra.Column
	bindings               map[*algebra.Column]Binding
	// selected has the values of the select list without their names, once that is printed.
	selected []string
	// computed says that some binding is an expression that may not be repeated or moved.
	computed bool
	// turns says in which order MySQL should read the tables, if the planner knows.
	turns []turn
	// ungrouped marks an aggregation without GROUP BY.
	ungrouped bool
}

// turn is a table's place in the order of a block's joins.
type turn struct {
	alias string
	place int
}

func (b *block) noteTurn(alias string, place int) {
	if place > 0 {
		b.turns = append(b.turns, turn{alias, place})
	}
}

// orderTerm is a sort key, with the words that follow it.
type orderTerm struct {
	sql, direction string
}

// over points the expression printer at a block's columns.
func (q *queryPrinter) over(b *block) *exprPrinter {
	q.columns, q.overGroups = b.bindings, b.phase > joining
	return &q.exprPrinter
}

func (q *queryPrinter) newAlias() string {
	q.aliases++
	return "t" + strconv.Itoa(q.aliases)
}

func columnAlias(i int) string { return "c" + strconv.Itoa(i+1) }
func keyAlias(i int) string    { return "k" + strconv.Itoa(i+1) }

// table is a block over something whose columns are c1, c2 and so on.
func table(alias string, columns []*algebra.Column, from func() string) *block {
	b := &block{from: from, columns: columns, bindings: map[*algebra.Column]Binding{}}
	for i, column := range columns {
		b.bindings[column] = Binding{Value: alias + "." + columnAlias(i), isName: true}
	}
	return b
}

// derived makes a block the FROM clause of a new one.
func (q *queryPrinter) derived(inner *block) *block {
	alias := q.newAlias()
	outer := table(alias, inner.columns, func() string {
		values := inner.selectList(func(sql string, _ schema.Type) string { return algebra.Bare(sql) })
		for i, column := range inner.columns {
			if q.usedKeys[alias+"."+keyAlias(i)] {
				key := inner.bindings[column].Key
				q.usedKeys[key], values = true, append(values, key+" AS "+keyAlias(i))
			}
		}
		return "(" + q.render(inner, values) + ") AS " + alias
	})
	for i, column := range inner.columns {
		binding := outer.bindings[column]
		binding.fromJSONB = inner.bindings[column].fromJSONB
		if inner.bindings[column].Key != "" {
			binding.Key = alias + "." + keyAlias(i)
		}
		outer.bindings[column] = binding
	}
	return outer
}

// upTo returns a block that has not passed a phase. With plain, its bindings are also mere names.
func (q *queryPrinter) upTo(b *block, last phase, plain bool) *block {
	if b.phase > last || plain && b.computed {
		return q.derived(b)
	}
	return b
}

// selectList prints the block's columns as c1, c2 and so on.
func (b *block) selectList(finish func(sql string, t schema.Type) string) []string {
	items := make([]string, len(b.columns))
	b.selected = make([]string, len(b.columns))
	for i, column := range b.columns {
		b.selected[i] = finish(b.bindings[column].Value, column.T)
		items[i] = b.selected[i] + " AS " + columnAlias(i)
	}
	return items
}

func (q *queryPrinter) render(b *block, values []string) string {
	var sql strings.Builder
	clause := func(keyword, separator string, parts []string) {
		if len(parts) == 1 {
			parts = []string{algebra.Bare(parts[0])}
		}
		if len(parts) > 0 {
			sql.WriteString(keyword + strings.Join(parts, separator))
		}
	}
	if len(values) == 0 {
		values = []string{"1 AS c1"}
	}
	sql.WriteString("SELECT ")
	if b.turns != nil && q.dialect.TakesHints {
		slices.SortFunc(b.turns, func(x, y turn) int { return x.place - y.place })
		aliases := algebra.Map(b.turns, func(t turn) string { return t.alias })
		sql.WriteString("/*+ JOIN_PREFIX(" + strings.Join(aliases, ", ") + ") */ ")
	}
	sql.WriteString(strings.Join(values, ", ") + " FROM " + b.from())
	clause(" WHERE ", " AND ", b.where)
	clause(" GROUP BY ", ", ", b.groupBy)
	clause(" HAVING ", " AND ", b.having)
	if len(b.order) > 0 {
		sql.WriteString(" ORDER BY " + strings.Join(algebra.Map(b.order, func(term orderTerm) string {
			// A position keeps a long expression from being printed, and a random one from being computed, twice.
			if i := slices.Index(b.selected, term.sql); i >= 0 {
				return strconv.Itoa(i+1) + term.direction
			}
			return term.sql + term.direction
		}), ", "))
	}
	return sql.String() + b.limit
}

// orderTerms prints sort keys. MySQL holds NULL least; the other engines must be told.
func (p *exprPrinter) orderTerms(keys []algebra.SortKey) []orderTerm {
	var terms []orderTerm
	for _, key := range keys {
		if _, constant := key.Expr.(*algebra.Const); constant {
			continue
		}
		term := orderTerm{sql: algebra.Bare(p.mustKey(key.Expr))}
		nulls := " NULLS FIRST"
		if key.Desc {
			term.direction, nulls = " DESC", " NULLS LAST"
		}
		if p.dialect.Engine != schema.MySQL && !key.Expr.Type().NotNull {
			term.direction += nulls
		}
		terms = append(terms, term)
	}
	return terms
}

func (p *exprPrinter) OrderBy(keys []algebra.SortKey) string {
	return strings.Join(algebra.Map(p.orderTerms(keys), func(t orderTerm) string { return t.sql + t.direction }), ", ")
}

// mustKey prints a key to group or sort by.
func (p *exprPrinter) mustKey(e algebra.Expr) string {
	// MySQL compares documents exactly, but sorts arrays and objects by their length alone.
	key, ok := p.Key(e)
	if !ok || p.dialect.Engine == schema.MySQL && e.Type().Kind() == schema.KindJSON {
		return p.decline("the order of a computed " + e.Type().Base.String())
	}
	if p.dialect.sortsByPrefix && p.dialect.needsWeight(e.Type()) {
		// The column is a BLOB. With a length, the server sorts and groups it in memory.
		key = fmt.Sprintf("LEFT(%s, %d)", key, weightBytes(e.Type()))
	}
	return p.sortedWhole(key, e.Type())
}

// sortedWhole declines a key of which the server would sort and group only the first bytes.
func (p *exprPrinter) sortedWhole(key string, t schema.Type) string {
	if p.dialect.sortsByPrefix && keyBytes(t) > maxKeyBytes {
		return p.decline("the order of a long " + t.Base.String())
	}
	return key
}
