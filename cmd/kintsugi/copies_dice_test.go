package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// This file draws the views, writes and queries of TestRandomCopiesAreMySQLs.

// randomTables has each table's columns. Those of visits and accounts are valid on PostgreSQL too.
var randomTables = map[string]string{
	"sales": "(id INT PRIMARY KEY, buyer INT, code VARCHAR(8) COLLATE utf8mb4_0900_ai_ci, " +
		"kind ENUM('z','a','m') COLLATE utf8mb4_0900_ai_ci NOT NULL, amount DECIMAL(8,2), " +
		"units INT NOT NULL, weight DOUBLE, sold DATETIME NOT NULL, seen TIMESTAMP NULL)",
	"visits":   "(id INT PRIMARY KEY, buyer INT, spent DECIMAL(8,2), day DATE NOT NULL)",
	"accounts": "(id INT PRIMARY KEY, balance INT NOT NULL)",
	"buyers":   "(id INT PRIMARY KEY, town VARCHAR(8), grade INT NOT NULL, born DATE NOT NULL)",
	"copies":   "(id INT PRIMARY KEY, label VARCHAR(8) NOT NULL)",
	"heap":     "(buyer INT, units INT NOT NULL)",
	// No materialized view reads these two, so they may be renamed.
	"plain": "(id INT PRIMARY KEY, n INT NOT NULL)",
	"spare": "(id INT PRIMARY KEY, n INT NOT NULL)",
	// A row of marks shows that a commit which was cut off took place.
	"marks": "(id INT PRIMARY KEY)",
}

// viewSource is a FROM clause, in several spellings, with what may be grouped, measured and tested over it.
// Text is compared by its bytes in the end, as a group may show any of its spellings.
type viewSource struct {
	from                  []string
	keys, measures, conds []string
}

var (
	saleKeys = []string{
		"s.code", "s.kind", "s.buyer", "DATE(s.sold)", "YEAR(s.sold)", "MONTH(s.sold)", "DATE_FORMAT(s.sold, '%Y-%m')", "YEARWEEK(s.sold)",
		"QUARTER(s.sold)", "DATE(s.seen)", "s.units > 2", "s.units",
	}
	saleMeasures = []string{
		"COUNT(s.amount)", "SUM(s.amount)", "AVG(s.amount)", "MIN(s.amount)", "MAX(s.amount)", "SUM(s.amount * s.units)", "SUM(s.units)",
		"MAX(s.sold)", "MIN(s.seen)", "HEX(WEIGHT_STRING(MAX(s.code)))", "MIN(s.kind)", "SUM(s.weight)", "COUNT(DISTINCT s.code)",
		"SUM(CASE WHEN s.kind = 'a' THEN s.amount ELSE 0 END)", "SUM(s.kind = 'z')", "COUNT(IF(s.code = 'a', s.amount, NULL))",
	}
	saleConds = []string{
		"s.code = 'a'", "s.code = BINARY 'A'", "s.code IS NULL", "s.kind <> 'm'", "s.units >= 2", "s.units = 3", "s.sold >= '2024-01-01'",
		"s.sold <= '2024-01-31'", "s.sold BETWEEN '2023-12-01' AND '2024-01-31 23:59:59'", "YEAR(s.sold) = 2023", "s.seen < '2024-02-01'",
		"s.buyer IN (SELECT id FROM buyers WHERE grade = 1)",
	}
	visitKeys     = []string{"v.buyer", "v.day", "YEAR(v.day)", "v.spent > 0"}
	visitMeasures = []string{"SUM(v.spent)", "AVG(v.spent)", "MAX(v.spent)", "MIN(v.day)", "COUNT(v.buyer)"}
	visitConds    = []string{"v.buyer < 3", "v.day >= '2024-01-01'", "v.spent <> 0"}
	viewSources   = []viewSource{
		{[]string{"sales s", "(SELECT * FROM sales) s", "sales s LEFT JOIN buyers b ON b.id = s.buyer",
			"sales s JOIN copies c ON c.id = s.units"},
			saleKeys, saleMeasures, saleConds},
		{[]string{"sales s JOIN buyers b ON b.id = s.buyer", "buyers b JOIN sales s ON s.buyer = b.id",
			"sales s LEFT JOIN buyers b ON b.id = s.buyer",
			"sales s JOIN buyers b ON b.id = s.buyer JOIN copies c ON c.id = b.grade"},
			append([]string{"b.town", "b.grade", "YEAR(b.born)", "b.id"}, saleKeys...),
			append([]string{"SUM(b.grade)", "MIN(b.born)"}, saleMeasures...),
			append([]string{"b.grade < 2", "b.town LIKE 'a%'", "b.born > '2023-12-31'"}, saleConds...)},
		{[]string{"buyers a JOIN buyers b ON b.id = a.grade", "buyers b JOIN buyers a ON a.grade = b.id"},
			[]string{"a.town", "b.town", "a.grade"}, []string{"SUM(b.grade)", "MAX(a.born)"}, []string{"a.grade > 0", "b.town = 'a'"}},
		{[]string{"heap h JOIN copies c ON c.id = h.units"},
			[]string{"c.label", "h.buyer"}, []string{"SUM(h.units)", "MIN(h.buyer)"}, []string{"h.buyer > 3"}},
		{[]string{"visits v", "visits v JOIN plain p ON p.id = v.buyer", "visits v LEFT JOIN buyers b ON b.id = v.buyer"},
			visitKeys, visitMeasures, visitConds},
		{[]string{"visits v JOIN copies c ON c.id = v.buyer", "copies c JOIN visits v ON v.buyer = c.id"},
			append([]string{"c.label"}, visitKeys...), visitMeasures, visitConds},
	}
)

// randomView is what a view is made of. Queries mostly draw on it, so that many can be served and many just cannot.
type randomView struct {
	source                viewSource
	keys, measures, conds []string
}

type viewDice struct{ *rand.Rand }

func (d viewDice) one(list ...string) string { return list[d.IntN(len(list))] }

func (d viewDice) some(list []string, most int) (picked []string) {
	for _, i := range d.Perm(len(list))[:d.IntN(min(most, len(list))+1)] {
		picked = append(picked, list[i])
	}
	return picked
}

func (d viewDice) view(source viewSource) randomView {
	plain := slices.DeleteFunc(slices.Clone(source.conds), func(cond string) bool { return strings.Contains(cond, "SELECT") })
	return randomView{source, d.some(source.keys, 6), d.some(source.measures, 8), d.some(plain, d.IntN(2))}
}

func groupedSelect(from string, keys, measures, conds []string, show func(string) string) string {
	var items []string
	for _, key := range keys {
		items = append(items, show(key))
	}
	items = slices.Concat(items, measures, []string{"COUNT(*)"})
	for i := range items {
		items[i] += fmt.Sprint(" c", i)
	}
	query := "SELECT " + strings.Join(items, ", ") + " FROM " + from
	if len(conds) > 0 {
		query += " WHERE " + strings.Join(conds, " AND ")
	}
	if len(keys) > 0 {
		query += " GROUP BY " + strings.Join(keys, ", ")
	}
	return query
}

func withoutSpelling(key string) string {
	if slices.Contains([]string{"s.code", "a.town", "b.town", "c.label"}, key) {
		return "HEX(WEIGHT_STRING(" + key + "))"
	}
	return key
}

func (v randomView) String() string {
	return groupedSelect(v.source.from[0], v.keys, v.measures, v.conds, withoutSpelling)
}

func (d viewDice) query(v randomView) string {
	from, keys, measures, conds := v.source.from[0], d.some(v.keys, 3), d.some(v.measures, 8), v.conds
	switch d.IntN(9) {
	case 5:
		conds = append(slices.Clone(conds), d.one(v.source.keys...)+" IS NOT NULL", "@least < 1")
	case 0:
		from = d.one(v.source.from...)
	case 1:
		keys = d.some(v.source.keys, 1)
	case 2:
		measures = d.some(v.source.measures, 1)
	case 3, 4:
		conds = append(d.some(conds, 1), d.one(v.source.conds...))
	}
	return groupedSelect(from, keys, measures, conds, withoutSpelling)
}

func (d viewDice) text() string { return d.one("'a'", "'A'", "'á'", "'b'", "'a '", "NULL") }

func (d viewDice) moment() string {
	return "'" + d.one("2023-12-31", "2024-01-01", "2024-01-31", "2024-02-01", "2024-04-01") + d.one("", " 00:00:01", " 23:59:59") + "'"
}

func (d viewDice) amount() string { return d.one("NULL", "0", "-3.25", "7.50", "7.50", "999.99") }

// row gives weights whose sums are exact in any order.
func (d viewDice) row(table string, id int) string {
	buyer := d.one("NULL", "1", "2", "3", "4", "5", "9")
	switch table {
	case "sales":
		return fmt.Sprintf("(%d, %s, %s, %d, %s, %d, %s, %s, %s)", id, buyer, d.text(), 1+d.IntN(3), d.amount(), d.IntN(5),
			d.one("NULL", "0.5", "-4"), d.moment(), d.one("NULL", d.moment(), d.moment()))
	case "visits":
		return fmt.Sprintf("(%d, %s, %s, %s)", id, buyer, d.amount(), d.one("'2023-12-31'", "'2024-01-01'", "'2024-02-29'"))
	case "buyers":
		return fmt.Sprintf("(%d, %s, %d, DATE(%s))", id%7, d.text(), d.IntN(4), d.moment())
	case "copies":
		return fmt.Sprintf("(%d, %s)", id%4, d.one("'x'", "'X'", "'y'"))
	case "heap":
		return fmt.Sprintf("(%s, %d)", buyer, d.IntN(5))
	}
	return fmt.Sprintf("(%d, %d)", id%12, d.IntN(5))
}

func (d viewDice) id() int { return d.IntN(60) }

func (d viewDice) rows(table string, count int) string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = d.row(table, d.id())
	}
	if table == "buyers" {
		table += " (id, town, grade, born)" // It may have a further column.
	}
	return " INTO " + table + " VALUES " + strings.Join(rows, ", ")
}

func (d viewDice) table() string {
	return d.one("sales", "sales", "sales", "visits", "buyers", "copies", "heap", "plain")
}

// write changes the keys of one table, as those of an adopted one cannot be changed.
func (d viewDice) write(rekeyed string) string {
	table, id := d.table(), d.id()
	if d.IntN(100) == 0 {
		return "DELETE FROM " + table
	}
	return d.one(
		"INSERT"+d.rows(table, 1), "REPLACE"+d.rows(table, 8), "REPLACE"+d.rows(table, 2), "INSERT IGNORE"+d.rows(table, 12),
		"REPLACE"+d.rows("buyers", 3), "INSERT"+d.rows("sales", 3)+" ON DUPLICATE KEY UPDATE amount = 1, units = 4 - units",
		fmt.Sprintf("UPDATE sales SET amount = %s, code = %s WHERE id = %d", d.amount(), d.text(), id),
		fmt.Sprintf("UPDATE sales SET sold = %s WHERE units = %d", d.moment(), id%5),
		fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", rekeyed, d.IntN(10), id%10),
		fmt.Sprintf("UPDATE buyers SET town = %s, grade = 3 - grade WHERE id <= %d", d.text(), id%7),
		fmt.Sprintf("UPDATE sales s JOIN buyers b ON b.id = s.buyer SET s.units = 1, b.grade = 2 WHERE s.id = %d", id),
		fmt.Sprintf("UPDATE heap SET units = 4 - units WHERE buyer = %d", id%6),
		fmt.Sprintf("UPDATE plain SET n = 4 - n WHERE id = %d", id%12),
		fmt.Sprintf("DELETE FROM sales WHERE id = %d", id), "DELETE FROM sales WHERE amount > 900",
		"DELETE FROM sales WHERE code = BINARY 'a'",
		fmt.Sprintf("DELETE FROM buyers WHERE id = %d", id%7), fmt.Sprintf("DELETE FROM heap WHERE units = %d", id%5),
		"INSERT INTO heap SELECT buyer, units FROM sales WHERE id < 5", transfer(id),
	)
}

// transfer leaves the total of the accounts, which lie on two shards, as it is.
func transfer(amount int) string {
	return fmt.Sprintf("UPDATE accounts SET balance = balance + CASE id WHEN 0 THEN %d ELSE %d END", amount, -amount)
}

// applicationWrite is a transaction on one row and its neighbours, in SQL that both engines take.
func (d viewDice) applicationWrite(table string, id int) []string {
	neighbours := fmt.Sprintf(" WHERE id IN (%d, %d, %d)", id, id+2, id+4) // They lie on one shard.
	remove, insert := "DELETE FROM "+table+neighbours, "INSERT INTO "+table+" VALUES "+d.row(table, id)
	return [][]string{
		{remove, insert},
		{remove, insert, fmt.Sprintf("UPDATE %s SET id = id + 2 WHERE id = %d", table, id)},
		{fmt.Sprintf("UPDATE %s SET buyer = %d%s", table, d.IntN(6), neighbours)},
	}[d.IntN(3)]
}

// randomQuestion is a query with its parameters.
type randomQuestion struct {
	sql  string
	args []any
	// onMySQL, where set, is what MySQL is asked in its place.
	onMySQL string
}

const totalBalance = "SELECT SUM(balance) FROM accounts"

// cachedQuestions read own tables on several shards, so in either setting the cache keeps their answers until those change.
var cachedQuestions = []randomQuestion{
	{sql: "SELECT COUNT(*), SUM(units) FROM heap"},
	{sql: "SELECT grade, COUNT(*), MIN(born) FROM buyers GROUP BY grade"},
}

// otherQuestions are not drawn from a view.
var otherQuestions = []randomQuestion{
	{sql: totalBalance},
	{sql: "SELECT COUNT(*), SUM(n) FROM plain"},
	{sql: "SELECT COUNT(*) FROM rich"},
	{sql: "SELECT SUM(id) FROM plain WHERE n > @least"},
	{sql: "SELECT SUM(id) FROM visits WHERE buyer > ?", args: []any{1}},
	{sql: "SELECT SUM(id) FROM visits WHERE buyer > ?", args: []any{2}},
	{sql: "SELECT FROM_UNIXTIME(MAX(n)) FROM plain"},
	{sql: "SELECT p.id, b.grade FROM plain p JOIN buyers b ON b.id = p.n"},
	{sql: "SELECT b.id, COUNT(s.id), SUM(s.amount) FROM buyers b LEFT JOIN sales s ON s.code = b.town GROUP BY b.id"},
	{sql: "SELECT COUNT(*), MAX(spent) FROM visits WHERE buyer NOT IN (SELECT id FROM buyers WHERE grade > 1)"},
	{sql: "SELECT (SELECT SUM(b.grade) FROM buyers a JOIN buyers b ON b.id = a.grade), (SELECT COUNT(*) FROM visits)"},
}
