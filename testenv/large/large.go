// Package large makes very large queries over the tables of testenv/fake/schema.sql, for tests and benchmarks.
package large

import (
	"fmt"
	"strconv"
	"strings"
)

// Shape is one way for a query to grow.
type Shape struct {
	Name string
	// Size is one that must work.
	Size  int
	Query func(size int) string
	// Equivalent, where set, has the answer of the query of that size, which is past MySQL's 63 levels.
	Equivalent string
}

func (s Shape) like(query string) Shape {
	s.Equivalent = query
	return s
}

// settling marks a shape whose answer is the same at every even depth from 4 on.
func (s Shape) settling() Shape { return s.like(s.Query(4)) }

// repeat joins copies of a text, in which # counts from 1, and @ is one less.
func repeat(n int, text, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(strings.ReplaceAll(text, "#", strconv.Itoa(i+1)), "@", strconv.Itoa(i))
	}
	return strings.Join(copies, separator)
}

func list(name string, size int, format, item, separator string) Shape {
	return Shape{Name: name, Size: size, Query: func(n int) string { return fmt.Sprintf(format, repeat(n, item, separator)) }}
}

// nest wraps a core, which may read the innermost level as $.
func nest(name, format, open, core, shut string) Shape {
	return Shape{Name: name, Size: 200, Query: func(n int) string {
		return fmt.Sprintf(format, repeat(n, open, "")+strings.ReplaceAll(core, "$", strconv.Itoa(n))+repeat(n, shut, ""))
	}}
}

// Shapes lists them all.
var Shapes = []Shape{
	list("IN integers", 100_000, "SELECT COUNT(*) FROM orders WHERE id IN (%s)", "#1", ", "),
	list("IN texts", 100_000, "SELECT COUNT(*) FROM orders WHERE remark IN ('LATE', %s)", "'#'", ", "),
	list("IN rows", 5000, "SELECT COUNT(*) FROM order_lines WHERE (order_id, position) IN (%s)", "(#, 2)", ", "),
	list("OR", 5000, "SELECT COUNT(*) FROM orders WHERE %s", "customer_id = #1", " OR "),
	list("CASE arms", 2000, "SELECT id, CASE %s END AS c FROM orders", "WHEN customer_id = # THEN 'v#'", " "),
	list("columns", 1000, "SELECT status, %s FROM orders GROUP BY status", "SUM(total + #) AS c#", ", "),

	list("joins in a chain", 59, "SELECT COUNT(*) FROM orders t0 %s", "JOIN orders t# ON t#.id = t@.id", " "),
	list("joins across shards", 59, "SELECT COUNT(*) FROM orders t0 %s", "JOIN customers t# ON t#.id = t@.id + 0", " "),
	list("outer joins in a star", 59, "SELECT t0.id, t1.name FROM orders t0 %s", "LEFT JOIN customers t# ON t#.id + # = t0.customer_id", " "),

	list("UNION ALL", 1000, "%s", "SELECT id, # AS n FROM orders WHERE id = #", " UNION ALL "),
	list("UNION", 1000, "%s", "SELECT status FROM orders WHERE total > #", " UNION "),
	list("UNION of groupings", 1000, "%s", "SELECT # AS n, COUNT(*) AS c FROM orders WHERE total > #", " UNION ALL "),
	list("UNION of constants", 1000, "SELECT COUNT(*) FROM (%s) v JOIN orders o ON o.id = v.n", "SELECT # AS n", " UNION ALL "),
	list("subqueries side by side", 100, "SELECT id, %s FROM customers c", "(SELECT COUNT(*) FROM orders WHERE customer_id = c.id AND total > #) AS c#", ", "),
	list("running counts within a correlated subquery", 32, "SELECT id FROM accounts a WHERE EXISTS (SELECT 1 FROM customers c WHERE c.id = a.customer_id AND %s)",
		"(SELECT COUNT(*) FROM orders WHERE customer_id < c.id + #) > #", " AND "),

	nest("derived tables", "%s", "SELECT id + 1 AS id FROM (", "SELECT id FROM orders", ") t# WHERE id > #").
		like("SELECT id + 200 AS id FROM orders WHERE id > 1"),
	nest("derived groupings", "%s", "SELECT id, MAX(n) + 1 AS n FROM (", "SELECT customer_id AS id, 1 AS n FROM orders", ") t# GROUP BY id").
		like("SELECT DISTINCT customer_id AS id, 201 AS n FROM orders"),
	nest("derived limits", "%s", "SELECT id FROM (", "SELECT id FROM orders", ") t# ORDER BY id LIMIT 20").settling(),
	nest("IN subqueries", "%s", "SELECT id FROM orders WHERE id IN (", "SELECT customer_id FROM visits", ")").settling(),
	nest("NOT IN subqueries", "%s", "SELECT customer_id FROM accounts WHERE customer_id NOT IN (", "SELECT id FROM products", ")").settling(),
	nest("correlated subqueries", "SELECT id FROM orders t0 WHERE %s", "EXISTS (SELECT 1 FROM orders t# WHERE t#.id = t@.id AND ", "t$.total > 50", ")").settling(),
	nest("subqueries correlated to the top", "SELECT id FROM orders t0 WHERE %s", "EXISTS (SELECT 1 FROM orders t# WHERE t#.id = t0.id AND ", "t$.total > 50", ")").settling(),
	nest("scalar subqueries", "SELECT %s AS c", "(SELECT MAX(id) FROM orders WHERE id <= ", "30", ")").settling(),
	nest("arithmetic", "SELECT id, %s AS c FROM orders", "(", "total", " + #)"),
	nest("quotients", "SELECT id, %s AS c FROM orders", "ROUND(", "total", " / id * id, 2)"),
	nest("conditions", "SELECT id FROM orders WHERE %s", "(id > # OR NOT (total > # AND ", "remark = 'late'", "))"),
	nest("IF", "SELECT id, %s AS c FROM orders", "IF(customer_id = #, 'v#', ", "status", ")"),
	nest("text functions", "SELECT id, %s AS c FROM orders", "LEFT(UPPER(", "status", "), 9)"),
	{Name: "common table expressions", Size: 200, Equivalent: "SELECT id + 200 AS id FROM orders", Query: func(n int) string {
		return "WITH w0 AS (SELECT id FROM orders), " + repeat(n, "w# AS (SELECT id + 1 AS id FROM w@)", ", ") + " SELECT id FROM w" + strconv.Itoa(n)
	}},
}

// PastLimits lists queries that must be refused at once, by MySQL's error number.
var PastLimits = map[string]uint16{
	nest("", "SELECT %s FROM orders", "(", "id", ")").Query(1001):                    1473,
	nest("", "%s", "SELECT id FROM (", "SELECT id FROM orders", ") t#").Query(1001):  1473,
	"SELECT " + repeat(100_000, "id", " + ") + " FROM orders":                        1473,
	"SELECT " + repeat(1001, "id", " + ") + " FROM orders":                           1473,
	"SELECT " + repeat(100_000, "NOT", " ") + " id FROM orders":                      1473,
	"SELECT 1 FROM orders t0 " + repeat(128, "JOIN orders t# ON t#.id = t@.id", " "): 1116,
	"SELECT 1 FROM " + repeat(5000, "orders t#", ", "):                               1116,
	nest("", "SELECT %s FROM orders", "NULLIF(", "id", ", #)").Query(200):            1235,
	nest("", "SELECT id FROM accounts t0 WHERE %s", "t@.customer_id NOT IN (SELECT t#.customer_id FROM accounts t# WHERE t#.id > t@.id AND ", "TRUE", ")").Query(200): 1473,
}
