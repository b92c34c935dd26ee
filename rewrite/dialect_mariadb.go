package rewrite

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// MariaDB is the dialect of MariaDB 10.11. It has MySQL's syntax and most of its types, but neither its JSON type nor its
// utf8mb4_0900 collations. Text of those is held by its bytes, with a weight beside it, as on PostgreSQL.
var MariaDB = &Dialect{
	Name: "mariadb", Engine: schema.MySQL,
	HoldsOddDates: true, IgnoresColumnCase: true, CountsGTIDsByDomain: true,
	Costs:      MySQL.Costs,
	MostInline: MySQL.MostInline,
	MostListed: MySQL.MostListed,
	// A negative time-out is an error here, so it waits for a year.
	Locks:   namedLocks("31536000"),
	Queries: Queries{ChangeCounter: MySQL.Queries.ChangeCounter},
	Session: Session{
		Isolation: "tx_isolation", ListsDefaultsAsSQL: true,
		// Hash joins are off by default, and received rows have no index. The sort length holds the weight of any text in a key.
		// A row has more columns than on MySQL, so InnoDB should refuse only the rows that do not fit, and not the table.
		// NO_ZERO_DATE is off, as here it turns a stored zero date into NULL within an expression. The router checks what it writes.
		Settings: `SET NAMES utf8mb4 COLLATE utf8mb4_nopad_bin, sql_mode = '` + strictMode + `,TIME_ROUND_FRACTIONAL', old_mode = '',
tx_isolation = 'REPEATABLE-READ', system_versioning_asof = DEFAULT, in_predicate_conversion_threshold = 0, join_cache_level = 4,
join_buffer_space_limit = 134217728, max_heap_table_size = 134217728, max_sort_length = 65536, innodb_strict_mode = OFF, ` + commonSettings,
	},
	// Those that pad with spaces are the ones that the two products had before they parted.
	collates:       func(c schema.Collation) bool { return c == schema.BytewiseText || c.Pads() },
	byteCollation:  "utf8mb4_nopad_bin",
	exactCall:      exactOnMariaDB,
	exactWindow:    exactWindowOnMariaDB,
	sortsByPrefix:  true,
	rowConstructor: "(",
	raise:          "EXP(1000 + LENGTH(%s))",
	guards: guards{
		lockRows:             " FOR UPDATE",
		deleteWithoutCascade: "SET STATEMENT foreign_key_checks = OFF FOR DELETE",
		dependents:           mysqlDependents,
	},
}

// exactOnMariaDB admits only the functions that are listed, as the two products part ways at the edges of most others.
func exactOnMariaDB(d *Dialect, call *algebra.Call) bool {
	name := call.Fn.Name
	onJSON := slices.ContainsFunc(call.Args, hasKind(schema.KindJSON)) || call.T.Kind() == schema.KindJSON
	if onJSON {
		return name == "is null" || name == "is not null"
	}
	rule, listed := mariaDBFunctions[name]
	return listed && rule(d, call)
}

var mariaDBFunctions = byFunction([]callRule{
	// A comparison of text asks for its keys, which are weights where the server lacks the collation.
	{always, []string{"=", "<>", "<", "<=", ">", ">=", "<=>", "in", "among", "bloom", "unindexed", "has terms", "case", "coalesce"}},
	{always, []string{"and", "or", "xor", "not", "is null", "is not null", "is true", "is false", "is not true", "is not false"}},
	{always, []string{"+", "*", "/", "%", "negate", "abs", "sign", "ceil", "floor", "round", "truncate", "sqrt", "pow", "exp", "ln"}},
	{always, []string{"clamp", "to decimal", "to double", "to text", "to bytes", "resize", "collate", "displayed", "member number"}},
	{always, []string{"concat", "concat_ws", "length", "char_length", "left", "right", "substring", "trim", "ltrim", "rtrim", "hex"}},
	{onCollatedText, []string{"like"}},
	{onExactNumbers, []string{"greatest", "least"}},
	{keepsSign, []string{"to integer", "to fitting integer"}},
	{cannotWrap, []string{"-", "div"}},
	{onDates, []string{"year", "quarter", "month", "day", "dayofyear", "dayofweek", "weekday", "week", "yearweek", "monthname", "dayname"}},
	{onDates, []string{"hour", "minute", "second", "extract", "date", "last_day", "to_days", "datediff", "timestampdiff", "date_format"}},
	{onDates, []string{"date_add", "date_sub", "temporal text", "same date", "framed date"}},
	{castsDate, []string{"to date"}},
	{widensDate, []string{"to datetime"}},
})

func onCollatedText(d *Dialect, call *algebra.Call) bool {
	return !slices.ContainsFunc(call.Args, func(e algebra.Expr) bool { return d.needsWeight(e.Type()) })
}

func onExactNumbers(_ *Dialect, call *algebra.Call) bool {
	return !slices.ContainsFunc(call.Args, func(e algebra.Expr) bool { return !e.Type().Kind().Exact() })
}

// keepsSign declines a decimal's cast to UNSIGNED, which makes 0 of a negative one where MySQL wraps it around.
func keepsSign(d *Dialect, call *algebra.Call) bool {
	return onExactNumbers(d, call) && (call.T.Kind() != schema.KindUint || call.Args[0].Type().Kind() != schema.KindDecimal)
}

// cannotWrap keeps the least BIGINT from a subtraction and a division, where MariaDB misses the overflow.
func cannotWrap(_ *Dialect, call *algebra.Call) bool {
	const bigIntDigits = 19
	narrow := func(e algebra.Expr) bool {
		return e.Type().Kind() == schema.KindInt && e.Type().Digits() < bigIntDigits
	}
	if call.Fn.Name == "div" {
		return narrow(call.Args[0]) && narrow(call.Args[1])
	}
	right := call.Args[1]
	return call.T.Kind() != schema.KindInt || right.Type().Kind() != schema.KindInt || narrow(right)
}

// castsDate declines a computed TIMESTAMP that may be zero, which MySQL's cast makes NULL and MariaDB's keeps.
func castsDate(d *Dialect, call *algebra.Call) bool {
	from := call.Args[0].Type()
	_, bare := call.Args[0].(*algebra.Column)
	return onDates(d, call) && (bare || !from.OddDates || from.Base != schema.Timestamp)
}

// widensDate admits a cast that rounds nothing. Past the year 9999, MariaDB would give the last instant and not NULL.
func widensDate(d *Dialect, call *algebra.Call) bool {
	return castsDate(d, call) && call.Args[0].Type().Scale <= call.T.Scale
}

// exactWindowOnMariaDB admits ranks and running totals. MariaDB refuses a frame with a rank, and a rank without an order.
func exactWindowOnMariaDB(call algebra.WindowCall) bool {
	ordered := slices.ContainsFunc(call.OrderBy, func(key algebra.SortKey) bool {
		_, constant := key.Expr.(*algebra.Const)
		return !constant
	})
	switch call.Fn.Name {
	case "row_number", "rank", "dense_rank":
		return call.Frame == nil && ordered
	case "count", "sum":
		// It adds and subtracts as a frame moves, which loses the digits of a float.
		return call.Col.T.Kind().Exact()
	}
	return false
}
