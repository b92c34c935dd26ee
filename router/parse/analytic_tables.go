package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// The files analytic_*.go read the SQL of other databases that MySQL refuses. Their rules leave alone any text that MySQL takes.
// This one has what may stand in FROM. Each construct is spelled as a join with DUAL, whose alias is the mark.
const (
	// fullJoin is spelled a NATURAL JOIN dual AS mark LEFT JOIN b.
	fullJoin = "full join"
	// fullOrAlias is spelled a full NATURAL JOIN dual AS mark JOIN b.
	fullOrAlias = "full or alias"
	// tableSample is spelled (a JOIN dual AS mark ON (percent, seed)).
	tableSample = "tablesample"
)

func markedDual(construct string) string { return "JOIN dual AS " + mark(construct) }

// markedTable returns the construct that a table is joined to, or "".
func markedTable(table sqlparser.TableExpr) string {
	join, ok := table.(*sqlparser.JoinTableExpr)
	if !ok {
		return ""
	}
	right, ok := join.RightExpr.(*sqlparser.AliasedTableExpr)
	if !ok {
		return ""
	}
	construct, isMark := strings.CutPrefix(right.As.String(), markPrefix)
	if !isMark {
		return ""
	}
	return construct
}

var (
	// beforeTables has the words after which a table starts.
	beforeTables = wordSet("from join straight_join , ( lateral update ignore low_priority using oj")
	// afterJoinCondition has the words that end the condition of a join.
	afterJoinCondition = wordSet("join straight_join , on where group having window qualify order limit union intersect except")
)

// full meets the FULL of FULL JOIN. Right after a table without an alias, MySQL takes the word for that alias.
func (r *respeller) full(i int) {
	isNatural, isOuter := r.is(i-1, "natural"), r.is(i+1, "outer", "join")
	followsOperand := r.endsOperand(i-1) && !beforeTables[r.word(i-1)] && !r.is(i-1, "escape")
	switch {
	case !followsOperand || !isOuter && !r.is(i+1, "join"):
	case !isNatural && !isOuter && r.lacksAlias(i-1):
	case !r.level().inSelect:
		r.err = unsupported("FULL JOIN among the tables of an UPDATE or a DELETE", "put the join in a derived table")
	case isNatural:
		r.insertBefore(i-1, "NATURAL "+markedDual(fullJoin))
		r.replace(i, 1, "LEFT")
	default:
		r.replace(i, 1, "NATURAL "+markedDual(fullJoin)+" LEFT")
	}
}

// lacksAlias reports whether the token at i ends a table, which an alias may then follow.
func (r *respeller) lacksAlias(i int) bool {
	if !r.is(i, ")") {
		return r.isWord(i) && beforeTables[r.word(r.nameStart(i)-1)]
	}
	open := r.level().lastOpened
	return r.isAny(open-1, "partition", "json_table") || beforeTables[r.word(open-1)] && r.enclosesQuery(open)
}

// nameStart finds the first part of the qualified name that ends at i.
func (s *source) nameStart(i int) int {
	for s.is(i-1, ".") {
		i -= 2
	}
	return i
}

// enclosesQuery reports whether the parenthesis at i holds a query, and not tables or an expression.
func (s *source) enclosesQuery(i int) bool {
	if !s.is(i+1, "(") {
		return s.isAny(i+1, "select", "with", "table", "values")
	}
	next := s.after(i + 1)
	return (s.isAny(next, ")", "order", "limit") || s.isSetOperator(next)) && s.enclosesQuery(i+1)
}

// noteHiddenName marks t FULL JOIN u ON ... where the condition names t. The alias hides that name, so MySQL
// refuses the query, unless another table has the name too. Only the binder can tell.
func (r *respeller) noteHiddenName(join, on int) {
	full, table := join-1, join-2
	if !r.is(full, "full") || r.isReplaced(full) || !r.level().inSelect || !r.isWord(table) || beforeTables[r.word(table)] {
		return
	}
	if !beforeTables[r.word(r.nameStart(table)-1)] {
		return
	}
	end := r.find(on+1, func(i int) bool { return afterJoinCondition[r.word(i)] })
	for i := on; i < end; i++ {
		if r.is(i+1, ".") && r.at(i).value == r.at(table).value {
			r.insertAfter(full, "NATURAL "+markedDual(fullOrAlias))
			return
		}
	}
}

// FullJoin is a join that was written with the word FULL.
type FullJoin struct {
	// Join has the two sides and the condition. Its type only says whether it is NATURAL.
	Join *sqlparser.JoinTableExpr
	// Aliased is set for t FULL JOIN u ON .... It is MySQL's reading: an inner join, in which the table Hidden has the alias "full".
	Aliased *sqlparser.JoinTableExpr
	Hidden  sqlparser.TableName
}

// FullJoinOf returns nil for any other join.
func FullJoinOf(join *sqlparser.JoinTableExpr) *FullJoin {
	construct := markedTable(join.LeftExpr)
	if construct != fullJoin && construct != fullOrAlias {
		return nil
	}
	plain := *join
	plain.LeftExpr = join.LeftExpr.(*sqlparser.JoinTableExpr).LeftExpr
	full := &FullJoin{Join: &plain}
	if construct == fullOrAlias {
		full.Aliased = new(plain)
		plain.LeftExpr, full.Hidden = withoutLastAlias(plain.LeftExpr)
	}
	return full
}

// withoutLastAlias drops the alias of the last of some joined tables, and returns that table's name.
func withoutLastAlias(tables sqlparser.TableExpr) (_ sqlparser.TableExpr, name sqlparser.TableName) {
	switch tables := tables.(type) {
	case *sqlparser.JoinTableExpr:
		join := *tables
		join.RightExpr, name = withoutLastAlias(join.RightExpr)
		return &join, name
	case *sqlparser.AliasedTableExpr:
		name, _ = tables.Expr.(sqlparser.TableName)
		return &sqlparser.AliasedTableExpr{Expr: tables.Expr}, name
	}
	return tables, name
}

// tableSample reads t [AS x] TABLESAMPLE method (n [PERCENT]) [REPEATABLE (seed)].
func (r *respeller) tableSample(i int) {
	if !r.isAny(i+1, "bernoulli", "system") || !r.is(i+2, "(") || !r.level().inSelect || !r.endsOperand(i-1) {
		return
	}
	const mostTokens = 5 // database . table AS alias
	first := i - 1
	for i-first < mostTokens && !beforeTables[r.word(first-1)] {
		first--
	}
	if r.is(i-1, ")") || !r.isWord(first) || !beforeTables[r.word(first-1)] {
		r.err = unsupported("TABLESAMPLE in this place", "write it right after the name or the alias of a stored table")
		return
	}
	end := r.closing[i+2]
	r.insertBefore(first, "(")
	r.replace(i, 2, markedDual(tableSample)+" ON")
	if r.is(end-1, "percent") && r.endsOperand(end-2) {
		r.remove(end-1, 1)
	}
	if r.is(end+1, "repeatable", "(") {
		r.replace(end, 3, ",")
		r.insertAfter(r.closing[end+2], ")")
	} else {
		r.replace(end, 1, ", NULL))")
	}
}

// Sample is a table with a TABLESAMPLE clause. Without REPEATABLE its seed is NULL.
type Sample struct {
	Table         sqlparser.TableExpr
	Percent, Seed sqlparser.Expr
}

// SampleOf returns nil for any other join.
func SampleOf(join *sqlparser.JoinTableExpr) *Sample {
	if markedTable(join) != tableSample || join.Condition == nil {
		return nil
	}
	sample := &Sample{Table: join.LeftExpr, Percent: join.Condition.On, Seed: &sqlparser.NullVal{}}
	if pair, ok := join.Condition.On.(sqlparser.ValTuple); ok && len(pair) == 2 {
		sample.Percent, sample.Seed = pair[0], pair[1]
	}
	return sample
}
