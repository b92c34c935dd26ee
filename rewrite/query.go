package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// MySQL joins at most 61 tables, and nests at most 63 queries.
const mysqlMostJoins, mysqlMostNesting = 60, 60

// queryPrinter prints a tree, folding as many operators into each SELECT as SQL's order of clauses allows.
type queryPrinter struct {
	exprPrinter
	aliases, joins int
	// onShard says that received text comes with its weights.
	onShard bool
	inputs  []algebra.Input
}

// OnShard prints a normalized tree as one SELECT, whose columns are c1, c2 and so on, and a mutation as one statement.
// Where the dialect has no exact form for some part, the error is a *Declined. For typedJSON, see algebra.Stage.
func (d *Dialect) OnShard(rel algebra.Rel, typedJSON bool) (algebra.Fragment, error) {
	return (&queryPrinter{onShard: true}).query(d, rel, typedJSON)
}

// AtRouter is OnShard for the router's own engine.
func AtRouter(rel algebra.Rel) (algebra.Fragment, error) {
	return new(queryPrinter).query(DuckDB, rel, false)
}

func (q *queryPrinter) query(d *Dialect, rel algebra.Rel, typedJSON bool) (algebra.Fragment, error) {
	q.exprPrinter = exprPrinter{dialect: d, usedKeys: map[string]bool{}, typedJSON: typedJSON}
	if m, ok := rel.(*algebra.Mutation); ok {
		sql := q.mutation(m)
		return algebra.Fragment{SQL: sql}, q.err
	}
	b := q.rel(rel)
	values := b.selectList(q.output)
	if q.err != nil {
		return algebra.Fragment{}, q.err
	}
	sql := q.render(b, values)
	if d.Engine == schema.MySQL && (q.joins > mysqlMostJoins || q.nesting(rel) > mysqlMostNesting) {
		q.decline("so many tables in one query")
	}
	return algebra.Fragment{SQL: sql, Inputs: q.inputs}, q.err
}

// nesting bounds how deeply the SELECTs of a tree nest.
func (q *queryPrinter) nesting(rel algebra.Rel) int {
	deepest := 0
	for _, input := range algebra.Inputs(rel) {
		deepest = max(deepest, q.nesting(input))
	}
	if join, ok := rel.(*algebra.Join); ok && join.Kind == algebra.Inner {
		return deepest
	}
	return deepest + 1
}

func (q *queryPrinter) rel(rel algebra.Rel) *block {
	switch rel := rel.(type) {
	case *algebra.Scan:
		return q.scan(rel)
	case *algebra.Receive:
		return q.receive(rel)
	case *algebra.Values:
		return q.values(rel)
	case *algebra.Filter:
		return q.filter(rel)
	case *algebra.Project:
		return q.project(q.rel(rel.Input), rel.Items)
	case *algebra.Join:
		return q.join(rel)
	case *algebra.Aggregate:
		return q.aggregate(rel)
	case *algebra.Window:
		return q.window(rel)
	case *algebra.Sort:
		return q.sort(rel)
	case *algebra.Expand:
		return q.expand(rel)
	case *algebra.Union:
		return q.union(rel)
	}
	name := q.decline(fmt.Sprintf("%T", rel))
	return table(name, rel.Columns(), func() string { return name })
}

func (q *queryPrinter) scan(scan *algebra.Scan) *block {
	if scan.ShardColumn() != nil {
		// This only shows in EXPLAIN. The stage is printed again for each shard, with its name.
		return q.rel(scan.WithShardName("<shard>"))
	}
	alias := q.newAlias()
	b := table(alias, scan.Cols, func() string { return q.databaseOf(scan.Table) + q.source(scan) + " AS " + alias })
	for i, column := range scan.Cols {
		binding := q.dialect.StoredColumn(scan.Table, scan.Ordinals[i], alias)
		if binding.isName && len(scan.Table.OtherKeys) > 0 {
			binding.scanned = &scannedColumn{scan, scan.Ordinals[i], alias}
		}
		b.bindings[column] = binding
	}
	b.noteTurn(alias, scan.Turn)
	return b
}

// databaseOf starts the name of a client's temporary table, which lies in a database of its own.
func (p *exprPrinter) databaseOf(t *schema.Table) string {
	if t.AtRouter == "" {
		return ""
	}
	return p.dialect.Identifier(t.AtRouter) + ".main."
}

func (q *queryPrinter) receive(receive *algebra.Receive) *block {
	alias := q.newAlias()
	b := table(alias, receive.Cols, func() string {
		input := algebra.Input{From: receive.From}
		for i := range receive.Cols {
			if q.usedKeys[alias+"."+keyAlias(i)] {
				input.Weights = append(input.Weights, i)
			}
		}
		q.inputs = append(q.inputs, input)
		return receive.From.Exchange.Name + " AS " + alias
	})
	for i, column := range receive.Cols {
		if q.onShard && q.dialect.needsWeight(column.T) {
			b.bindings[column] = b.bindings[column].withKey(alias + "." + keyAlias(i))
		}
	}
	b.noteTurn(alias, receive.Turn)
	return b
}

func (q *queryPrinter) values(values *algebra.Values) *block {
	rows := algebra.Map(values.Rows, func(row []schema.Value) string { return q.row(values.Cols, row) })
	if len(rows) == 0 {
		rows = []string{q.row(values.Cols, make([]schema.Value, len(values.Cols))) + " WHERE FALSE"}
	}
	alias := q.newAlias()
	return table(alias, values.Cols, func() string { return "(" + strings.Join(rows, " UNION ALL ") + ") AS " + alias })
}

func (q *queryPrinter) row(columns []*algebra.Column, row []schema.Value) string {
	cells := []string{"1 AS c1"}
	for i, v := range row {
		cells = append(cells[:i], q.typed(q.Value(algebra.NewConst(v, columns[i].T)), columns[i].T)+" AS "+columnAlias(i))
	}
	return "SELECT " + strings.Join(cells, ", ")
}

// typed gives a value exactly its working type, where the branches of a union must agree.
func (q *queryPrinter) typed(sql string, t schema.Type) string {
	if q.dialect.Engine == schema.MySQL {
		return algebra.Bare(sql)
	}
	return castTo(sql, q.TypeName(t))
}

func (q *queryPrinter) filter(filter *algebra.Filter) *block {
	b := q.upTo(q.rel(filter.Input), grouped, true)
	readsKey := func(cond algebra.Expr) bool {
		return slices.ContainsFunc(algebra.Reads(cond), func(column *algebra.Column) bool { return b.bindings[column].isGroupKey })
	}
	// MySQL's HAVING loses a key that is not selected, where another column has its name.
	if q.dialect.Engine == schema.MySQL && slices.ContainsFunc(filter.Conds, readsKey) {
		b = q.derived(b)
	}
	conds := algebra.Map(filter.Conds, q.over(b).Condition)
	if b.phase == grouped {
		b.having = append(b.having, conds...)
	} else {
		b.where = append(b.where, conds...)
	}
	return b
}

func (q *queryPrinter) project(b *block, items []algebra.Item) *block {
	computes := slices.ContainsFunc(items, func(item algebra.Item) bool {
		_, isColumn := item.Expr.(*algebra.Column)
		return !isColumn
	})
	// Without GROUP BY, a SELECT that shows no aggregate would return a row for each row.
	if b.phase > joining && b.ungrouped && !slices.ContainsFunc(items, func(item algebra.Item) bool { return len(algebra.Reads(item.Expr)) > 0 }) {
		b = q.derived(b)
	} else if computes && q.wrapsOutput(algebra.TypesOf(algebra.ColumnsOf(items))...) {
		b = q.upTo(b, joining, true)
	} else if computes {
		b = q.upTo(b, windowed, true)
	}
	p, bindings := q.over(b), map[*algebra.Column]Binding{}
	for _, item := range items {
		if source, ok := item.Expr.(*algebra.Column); ok {
			p.Value(source)
			bindings[item.Col] = b.bindings[source]
		} else {
			bindings[item.Col] = Binding{Value: p.Value(item.Expr), fromJSONB: p.fromJSONB(item.Expr)}
			if constant, ok := item.Expr.(*algebra.Const); ok {
				bindings[item.Col] = Binding{Value: q.constant(constant)}
			}
		}
	}
	b.columns, b.bindings, b.computed = algebra.ColumnsOf(items), bindings, b.computed || computes
	return b
}

// constant prints a constant column, which ORDER BY must not take for a position.
func (q *queryPrinter) constant(c *algebra.Const) string {
	sql := q.Value(c)
	switch {
	case q.dialect.Engine != schema.MySQL:
		return castTo(sql, q.TypeName(c.T))
	case c.Value.Kind() == schema.KindInt:
		return "CAST(" + algebra.Bare(sql) + " AS SIGNED)"
	}
	return sql
}

func (q *queryPrinter) sort(sort *algebra.Sort) *block {
	b := q.upTo(q.rel(sort.Input), windowed, false)
	if b.computed && slices.ContainsFunc(sort.Keys, func(key algebra.SortKey) bool {
		_, isColumn := key.Expr.(*algebra.Column)
		return !isColumn || key.Expr.Type().Kind() == schema.KindText && !q.dialect.KeepsCollation(key.Expr.Type())
	}) || slices.ContainsFunc(algebra.Exprs(sort.Input), algebra.Volatile) {
		b = q.derived(b)
	}
	b.phase, b.order = sorted, q.over(b).orderTerms(sort.Keys)
	switch {
	case sort.Limit != algebra.NoLimit:
		b.limit = " LIMIT " + strconv.FormatInt(sort.Limit, 10)
	case sort.Offset > 0 && q.dialect.Engine == schema.MySQL:
		b.limit = " LIMIT 18446744073709551615"
	}
	if sort.Offset > 0 {
		b.limit += " OFFSET " + strconv.FormatInt(sort.Offset, 10)
	}
	return b
}

func (q *queryPrinter) union(union *algebra.Union) *block {
	branches := make([]string, len(union.Branches))
	for i, branch := range union.Branches {
		b := q.upTo(q.project(q.rel(branch), algebra.Passing(union.Sources[i])), windowed, false)
		values := make([]string, len(union.Cols))
		for j, column := range union.Sources[i] {
			if b.bindings[column].fromJSONB {
				q.decline("a union of adopted documents")
			}
			values[j] = q.typed(b.bindings[column].Value, union.Cols[j].T) + " AS " + columnAlias(j)
		}
		branches[i] = q.render(b, values)
	}
	alias := q.newAlias()
	return table(alias, union.Cols, func() string { return "(" + q.unionAll(branches) + ") AS " + alias })
}

// unionAll nests a long union by halves on the engines that recurse over a chain of them.
func (q *queryPrinter) unionAll(branches []string) string {
	const longestChain = 50
	if half := len(branches) / 2; len(branches) > longestChain && q.dialect.Engine != schema.MySQL {
		return "(" + q.unionAll(branches[:half]) + ") UNION ALL (" + q.unionAll(branches[half:]) + ")"
	}
	return strings.Join(branches, " UNION ALL ")
}

func (q *queryPrinter) join(join *algebra.Join) *block {
	q.joins++
	left := q.upTo(q.rel(join.Left), joining, true)
	// A computed column on the side that is filled with NULLs must be computed before the filling.
	right := q.upTo(q.rel(join.Right), joining, true)
	columns := join.Columns()
	maps.Copy(left.bindings, right.bindings)
	on := algebra.Map(join.On, q.over(left).Condition)
	left.columns = columns
	switch {
	case join.Kind == algebra.Inner:
		left.where, left.turns = append(left.where, right.where...), append(left.turns, right.turns...)
		joinTables(left, "JOIN", right, on)
	case join.Kind == algebra.Left || q.dialect.Engine == schema.DuckDB && join.Kind != algebra.Mark:
		if q.dialect.Engine == schema.DuckDB && len(right.where) > 0 {
			// DuckDB turns an outer join whose condition filters one side into a nested loop.
			return q.joinFiltered(join, left, right)
		}
		joinTables(left, joinKeywords[join.Kind], right, append(on, right.where...))
		if q.dialect.Engine == schema.MySQL {
			guardFilled(left, join.Right)
		}
	default:
		right.where = append(on, right.where...)
		exists := "EXISTS (" + q.render(right, []string{"1"}) + ")"
		switch join.Kind {
		case algebra.Semi:
			left.where = append(left.where, exists)
		case algebra.Anti:
			left.where = append(left.where, "NOT "+exists)
		default:
			left.bindings[join.Mark], left.computed = Binding{Value: "CASE WHEN " + exists + " THEN 1 ELSE 0 END"}, true
		}
	}
	return left
}

// guardFilled tests for NULL the computed columns of an outer join's filled side that may be read as dates or times.
// MySQL merges their derived table, and then such a read computes a value for a row that the join has filled.
func guardFilled(b *block, filled algebra.Rel) {
	computed := map[*algebra.Column]bool{}
	var visit func(algebra.Rel)
	visit = func(rel algebra.Rel) {
		switch rel := rel.(type) {
		case *algebra.Filter, *algebra.Join:
			for _, input := range algebra.Inputs(rel) {
				visit(input)
			}
		case *algebra.Project:
			visit(rel.Input)
			for _, item := range rel.Items {
				source, passed := item.Expr.(*algebra.Column)
				computed[item.Col] = !passed || computed[source]
			}
		}
	}
	visit(filled)
	for _, column := range filled.Columns() {
		if kind := column.T.Kind(); computed[column] && (kind.Temporal() || kind == schema.KindText) {
			value := b.bindings[column].Value
			b.bindings[column] = Binding{Value: "IF(" + value + " IS NULL, NULL, " + value + ")"}
		}
	}
}

func (q *queryPrinter) joinFiltered(join *algebra.Join, left, right *block) *block {
	right = q.derived(right)
	maps.Copy(left.bindings, right.bindings)
	joinTables(left, joinKeywords[join.Kind], right, algebra.Map(join.On, q.over(left).Condition))
	return left
}

var joinKeywords = map[algebra.JoinKind]string{algebra.Left: "LEFT JOIN", algebra.Semi: "SEMI JOIN", algebra.Anti: "ANTI JOIN"}

func joinTables(left *block, keyword string, right *block, on []string) {
	condition := " ON " + strings.Join(on, " AND ")
	switch {
	case len(on) == 1:
		condition = " ON " + algebra.Bare(on[0])
	case len(on) == 0 && keyword == "JOIN":
		keyword, condition = "CROSS JOIN", ""
	case len(on) == 0:
		condition = " ON TRUE"
	}
	leftFrom := left.from
	left.joined, left.from = true, func() string {
		if right.joined {
			return leftFrom() + " " + keyword + " (" + right.from() + ")" + condition
		}
		return leftFrom() + " " + keyword + " " + right.from() + condition
	}
}
