package main

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/client"
	"kintsugi/testenv"
)

// salesScript makes 20,000 sales over 200 days, and their stores in another database.
var salesScript = []string{
	"CREATE DATABASE crm",
	"CREATE TABLE digits (n INT PRIMARY KEY)",
	"INSERT INTO digits WITH RECURSIVE d (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM d WHERE n < 199) SELECT n FROM d",
	"CREATE TABLE crm.stores (id INT PRIMARY KEY, city VARCHAR(9))",
	"INSERT INTO crm.stores SELECT a.n * 10 + b.n, CONCAT('city ', a.n % 7) FROM digits a, digits b WHERE b.n < 10",
	"CREATE TABLE sales (id INT PRIMARY KEY, store_id INT, `the ``way``; --` VARCHAR(9), sold TIMESTAMP, amount DECIMAL(9,2))",
	"INSERT INTO sales SELECT a.n * 100 + b.n, (a.n * 37 + b.n * 11) % 2000, CONCAT('way ', b.n % 3), " +
		"TIMESTAMP '2024-01-01 00:00:00' + INTERVAL a.n DAY + INTERVAL b.n * 13 MINUTE, a.n + b.n / 100 FROM digits a, digits b WHERE b.n < 100",
}

// panels gives a dashboard's queries for a month and a way of selling.
func panels(month, way int) []string {
	return []string{
		"SELECT COUNT(*), AVG(amount) FROM sales",
		fmt.Sprintf("SELECT /*+ SET_VAR(time_zone = '+09:00') */ MONTH(sold), SUM(amount) FROM sales WHERE sold >= '2024-0%d-01' GROUP BY 1 ORDER BY 1", month),
		fmt.Sprintf("SELECT city, MAX(amount) FROM sales JOIN crm.stores s ON s.id = store_id WHERE `the ``way``; --` = 'way %d' GROUP BY 1 ORDER BY 1", way),
	}
}

func TestAdviseMakesViewsThatServeOtherParameters(t *testing.T) {
	r := run(t, testenv.NewCluster(t, "ee", uncached+"users: [{name: root, password: '', role: admin}, {name: ann, password: '', role: reader}]\n"))
	advise := func(flags ...string) string {
		return succeeds(t, kintsugi(t, append([]string{"advise", "--topology", r.Path}, flags...)...))
	}
	r.exec(t, salesScript...)
	contains(t, advise(), "Nothing to propose")

	const taxed = "SELECT SUM(amount * 1.19) FROM sales"
	r.exec(t, append(panels(2, 0), panels(4, 0)...)...)
	r.exec(t, taxed)
	contains(t, advise(), "CREATE MATERIALIZED VIEW `shop`.`advised_sales_", "seen: queries 1, runs 2", "again with --apply")
	ann, err := client.Connect(t.Context(), client.Login{Address: r.Listen, User: "ann", Database: "shop"})
	sure(t, err)
	defer func() { _ = ann.Close() }()
	(&running{db: ann}).refuses(t, "CALL kintsugi_advise()", "use an admin account")

	later, want := append(panels(3, 2), taxed), map[string]string{}
	for _, panel := range later {
		want[panel], err = ask(r.db, panel)
		sure(t, err)
	}
	contains(t, advise("--apply"), "Made shop.advised_sales_", "Left out shop.advised_sales_")
	definitions, err := ask(r.db, "SELECT security_type, view_definition FROM information_schema.views")
	sure(t, err)
	for definition := range strings.Lines(definitions) {
		lendsAnotherDatabase := strings.Contains(definition, "crm") && !strings.HasPrefix(definition, "INVOKER")
		if lendsAnotherDatabase || strings.Contains(definition, "way 0") || strings.Contains(definition, "2024") || strings.Contains(definition, "1.19") {
			t.Errorf("this view tells too much: %s", definition)
		}
	}

	contains(t, advise("--apply", "--allow-literals"), "1.19", "Made shop.advised_sales_")
	for _, panel := range later {
		explained, err := ask(r.db, "EXPLAIN "+panel)
		sure(t, err)
		contains(t, explained, "kintsugi$view_")
		r.gives(t, panel, want[panel])
	}
	contains(t, advise(), "Nothing to propose")
}

func TestAdviseMakesViewsOnlyOverAdoptedTablesWithMirrors(t *testing.T) {
	m := newMirrorRig(t)
	for _, table := range []string{"sales", "plain"} {
		m.onBoth(t, "CREATE TABLE "+table+" (id INT PRIMARY KEY, amount INT)")
		m.postgres.Exec(t, "INSERT INTO "+table+" SELECT 2 * n + 1, 2 FROM generate_series(1, 12000) n", "ANALYZE "+table)
	}
	m.serve(t, "sales")
	const total = "SELECT SUM(amount) FROM sales"
	m.gives(t, m.under("off", total), "24000")
	m.gives(t, "SELECT SUM(amount) FROM plain", "24000")
	m.heals(t, total, "24000")
	advice := succeeds(t, kintsugi(t, "advise", "--topology", m.Path, "--apply"))
	if strings.Contains(advice, "advised_plain") {
		t.Errorf("plain has no mirror:\n%s", advice)
	}
	view, err := ask(m.db, "SELECT table_name FROM information_schema.views")
	sure(t, err)
	contains(t, view, "advised_sales_")
	m.viewServes(t, view, total, "24000")
}
