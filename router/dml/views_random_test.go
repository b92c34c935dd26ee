package dml_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	viewSteps = flag.Int("view-steps", 80, "writes and queries of each run of random materialized views")
	viewSeed  = flag.Uint64("view-seed", 1, "seed of the random materialized views")
)

var viewTables = []string{
	"CREATE TABLE sales (id INT PRIMARY KEY, buyer INT, code VARCHAR(8), kind ENUM('z','a','m') NOT NULL, amount DECIMAL(8,2), " +
		"units INT NOT NULL, weight DOUBLE, sold DATETIME NOT NULL, seen TIMESTAMP NULL)",
	"CREATE TABLE buyers (id INT PRIMARY KEY, town VARCHAR(8), grade INT NOT NULL, born DATE NOT NULL)",
	"CREATE TABLE copies (id INT PRIMARY KEY, label VARCHAR(8) NOT NULL)",
	"CREATE TABLE heap (buyer INT, units INT NOT NULL)",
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
	viewSources = []viewSource{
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

func (d viewDice) view() randomView {
	source := viewSources[[]int{0, 0, 0, 1, 1, 2, 3}[d.IntN(7)]]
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
	switch d.IntN(8) {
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

// rows gives weights whose sums are exact in any order.
func (d viewDice) rows(table string, count int) string {
	rows := make([]string, count)
	for i := range rows {
		buyer := d.one("NULL", "1", "2", "3", "4", "5", "9")
		rows[i] = map[string]string{
			"sales": fmt.Sprintf("(%d, %s, %s, %d, %s, %d, %s, %s, %s)", d.IntN(60), buyer, d.text(), 1+d.IntN(3), d.amount(), d.IntN(5),
				d.one("NULL", "0.5", "-4"), d.moment(), d.one("NULL", d.moment(), d.moment())),
			"buyers": fmt.Sprintf("(%d, %s, %d, DATE(%s))", d.IntN(7), d.text(), d.IntN(4), d.moment()),
			"copies": fmt.Sprintf("(%d, %s)", d.IntN(4), d.one("'x'", "'X'", "'y'")),
			"heap":   fmt.Sprintf("(%s, %d)", buyer, d.IntN(5)),
		}[table]
	}
	return " INTO " + table + " VALUES " + strings.Join(rows, ", ")
}

func (d viewDice) write() string {
	table, id := d.one("sales", "sales", "sales", "buyers", "copies", "heap"), d.IntN(60)
	if d.IntN(50) == 0 {
		return d.one("TRUNCATE ", "DELETE FROM ") + table
	}
	return d.one(
		"INSERT"+d.rows(table, 1), "REPLACE"+d.rows(table, 8), "REPLACE"+d.rows(table, 2), "INSERT IGNORE"+d.rows(table, 12),
		"INSERT"+d.rows("sales", 3)+" ON DUPLICATE KEY UPDATE amount = 1, units = 4 - units",
		fmt.Sprintf("UPDATE sales SET amount = %s, code = %s WHERE id = %d", d.amount(), d.text(), id),
		fmt.Sprintf("UPDATE sales SET sold = %s WHERE units = %d", d.moment(), id%5),
		fmt.Sprintf("UPDATE sales SET id = %d WHERE id = %d", d.IntN(60), id),
		fmt.Sprintf("UPDATE buyers SET town = %s, grade = 3 - grade WHERE id <= %d", d.text(), id%7),
		fmt.Sprintf("UPDATE sales s JOIN buyers b ON b.id = s.buyer SET s.units = 1, b.grade = 2 WHERE s.id = %d", id),
		fmt.Sprintf("UPDATE heap SET units = 4 - units WHERE buyer = %d", id%6),
		fmt.Sprintf("DELETE FROM sales WHERE id = %d", id), "DELETE FROM sales WHERE amount > 900",
		"DELETE FROM sales WHERE code = BINARY 'a'",
		fmt.Sprintf("DELETE FROM buyers WHERE id = %d", id%7), fmt.Sprintf("DELETE FROM heap WHERE units = %d", id%5),
		"INSERT INTO heap SELECT buyer, units FROM sales WHERE id < 5",
	)
}

// Random views are made, written under and queried through two routers, and every answer must be MySQL's.
func TestRandomViewsAreMySQLs(t *testing.T) {
	for run, layout := range []string{"mpm", "emp"} {
		t.Run(layout, func(t *testing.T) {
			p := newTwins(t, layout)
			routers := []twins{p, p}
			if !strings.Contains(layout, "e") {
				routers[1].ours = secondRouter(t, p.cluster, p.ours.database)
			}
			runRandomViews(t, viewDice{rand.New(rand.NewPCG(*viewSeed, uint64(run)))}, routers)
		})
	}
}

func runRandomViews(t *testing.T, d viewDice, routers []twins) {
	p := routers[0]
	for _, create := range viewTables {
		p.agree(create)
		p.write("REPLACE" + d.rows(strings.Fields(create)[2], 30))
	}
	views := make([]randomView, 4)
	define := func(at int) {
		views[at] = d.view()
		p.ours.run(fmt.Sprint("DROP MATERIALIZED VIEW IF EXISTS v", at), fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", at, views[at]))
	}
	for at := range views {
		define(at)
	}
	queries, served := 0, 0
	ask := func() {
		query := d.query(views[d.IntN(len(views))])
		explained, _ := p.ours.ask("EXPLAIN " + query)
		queries++
		if strings.Contains(explained, " serves\"") {
			served++
		}
		if !p.agree(query) {
			t.Fatalf("%s\n%s\nwith the views %q", query, explained, views)
		}
	}
	for range *viewSteps {
		p = routers[d.IntN(len(routers))]
		switch kind := d.IntN(40); {
		case kind == 0:
			define(d.IntN(len(views)))
		case kind == 1:
			p.agree("SET time_zone = " + d.one("'+00:00'", "'+02:00'"))
			ask()
			p.agree("SET time_zone = '+00:00'")
		case kind < 5:
			for _, statement := range []string{"BEGIN", d.write(), "SAVEPOINT a", d.write(), d.one("ROLLBACK TO a", d.write())} {
				p.write(statement)
			}
			p.agree(d.one("COMMIT", "COMMIT", "ROLLBACK"))
		case kind < 15:
			p.write(d.write())
		default:
			ask()
		}
	}
	t.Logf("a view served %d of %d queries", served, queries)
	if served < queries/3 {
		t.Error("that is too few to test the views")
	}
}

// write has both make a change. Only the errors must agree.
func (p twins) write(statement string) {
	p.ours.t.Helper()
	got, err := p.ours.ask(statement)
	want, other := p.real.ask(statement)
	if (err != nil || other != nil) && got != want {
		p.ours.t.Fatalf("%s\n got: %s (%v)\nwant: %s (%v)", statement, got, err, want, other)
	}
}
