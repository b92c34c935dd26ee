package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"kintsugi/testenv"
)

const revenueByRegion = `SELECT r.name AS region, COUNT(*) AS orders, SUM(o.total) AS revenue
FROM orders o JOIN customers c ON c.id = o.customer_id JOIN regions r ON r.id = c.region_id
WHERE c.credit > 4000
GROUP BY 1 ORDER BY 3 DESC`

func listsTables(p page) {
	p.shows("#tree", "shop", "orders12,000", "regions8", "large_ordersview")
	p.Fill("#find", "CREDIT")
	p.lists("#tree a", "customers")
	p.lists("#tree .leaf", "creditint")
	p.Fill("#find", "")

	p.click(`[data-table="orders"] a`)
	p.lists("#columns tr", "id keyintnot null", "customer_id int", "total decimal(10,2)")
	p.shows("#keys", "primary key (id)")
	p.shows("#placement", "{hash: id}", "skew 1.0", "s1", "s2", "s3")
	p.shows("#preview tbody tr:nth-child(100)")
	p.click(`[data-table="orders"] .branch`)
	p.picture("table")
	p.click(`[data-table="clicks"] a`)
	p.shows("#table", "hits", "It is read from files", "home3")
	p.click(`[data-table="lost"] a`)
	p.shows("#preview .error", "lost.csv")
	p.click(`[data-table="large_orders"] a`)
	p.shows("#definition", "800")
	p.click("#table .title a")
	p.shows(editor, "FROM shop.large_orders")
}

func completesAndMarksErrors(p page) {
	const offered = ".cm-tooltip-autocomplete li[aria-selected] .cm-completionLabel"
	p.Fill(editor, "SELECT 'a' FROM ")
	p.lists("#sql .tok-keyword", "SELECT", "FROM")
	p.lists("#sql .tok-string", "'a'")
	p.Press(editor, "custo")
	p.lists(offered, "customers")
	p.Press(editor, "mers c WHERE c.cre")
	p.lists(offered, "credit")
	p.Press(editor, "dit > region_")
	p.lists(offered, "region_id")
	p.picture("completion")
	// The editor takes no key for a list that has only just opened.
	p.Evaluate("new Promise((resolve) => setTimeout(resolve, 150))")
	p.Press(editor, testenv.Tab)
	p.lists(editor, "SELECT 'a' FROM customers c WHERE c.credit > region_id")

	for _, c := range []struct{ sql, marked, line string }{
		{"SELECT '😀';\nSELECT id\nFROM orders WHERE ORDER BY id", "ORDER", "line 3"},
		{"SELECT id FROM shop.ordres", "shop.ordres", "line 1"},
		{"SELECT 'totl', -- totl\n  o.totl FROM orders o", "o.totl", "line 2"},
	} {
		p.run(c.sql, "ERROR", c.line)
		p.evaluates("[...document.querySelectorAll('.cm-lintRange-error')].map((mark) => mark.textContent).join('')", c.marked)
	}
	p.picture("error")

	p.Fill(editor, "SELECT nothing;\nSELECT 6 * 7")
	result := p.startBy(func() {
		p.Press(editor, testenv.Shift+testenv.Home+testenv.Release+testenv.Control+testenv.Enter)
	})
	p.lists(result+" td.number", "42")

	p.click("#side-history")
	p.Fill("#find", "ordres")
	p.lists("#history code", "SELECT id FROM shop.ordres")
	p.click("#history .entry")
	p.lists(editor, "SELECT id FROM shop.ordres")
	p.click("#side-tables")
}

func keepsATransaction(p page) {
	const stored = "SELECT COUNT(*) FROM customers WHERE id = 1000"
	p.run("BEGIN")
	p.run("INSERT INTO customers VALUES (1000, 1, 0)", "1 row changed")
	p.run("SELECT id FROM orders LIMIT 5000", "the first 1,000 of 5,000 rows")
	p.run("LOAD DATA LOCAL INFILE 'rows.csv' INTO TABLE regions", "use kintsugi load", "The transaction is still open")
	p.shows("#connection", "transaction open")
	p.r.gives(p.t, stored, "0")
	p.run("COMMIT", "Done.")
	p.r.gives(p.t, stored, "1")
	p.lists("#connection", "shop")
}

func reportsALostConnection(p page) {
	p.run("BEGIN; INSERT INTO customers VALUES (1001, 1, 0); SELECT CONNECTION_ID()")
	p.r.exec(p.t, "KILL "+p.Texts("#result td.number")[0])
	p.shows("#editor .error", "Its transaction was rolled back")
	p.run("COMMIT", "nothing was run", "rolled back")
	p.run("SELECT COUNT(*) FROM customers WHERE id = 1001")
	p.lists("#result td.number", "0")
}

func runsAScript(p page) {
	p.run("SELECT id FROM orders LIMIT 1500;\nUPDATE customers SET credit = 1 WHERE id = 1000;\nSELECT id FROM orders;\nSELECT 'a;b' AS last", "a;b")
	p.lists("#script .outcome", "the first 1,000 of 1,500 rows", "1 row changed", "the first 1,000 rows", "1 row")
	p.r.gives(p.t, "SELECT credit FROM customers WHERE id = 1000", "1")
	p.picture("script")
	p.click("#script .entry:nth-child(2)")
	p.shows("#result", "Done: 1 row changed")

	p.run("SELECT 1; SELECT nothing; DELETE FROM customers WHERE id = 1000", "ERROR 1054")
	p.shows("#script", "1 statement after the error did not run")
	p.r.gives(p.t, "SELECT credit FROM customers WHERE id = 1000", "1")
}

func countsChangedRows(p page) {
	p.run("CREATE TABLE notes (id INT PRIMARY KEY, n INT); INSERT INTO notes VALUES (1, 0), (2, 0), (3, 1); " +
		"UPDATE notes SET n = 1; DELETE FROM notes WHERE id = 1; CREATE TABLE kept AS SELECT * FROM notes; DROP TABLE notes")
	p.lists("#script .outcome", "0 rows changed", "3 rows changed", "2 rows changed", "1 row changed", "2 rows changed", "0 rows changed")
	p.lists(`[data-table="kept"], [data-table="notes"]`, "kept2")
	p.r.exec(p.t, "RENAME TABLE kept TO renamed")
	p.lists(`[data-table="kept"], [data-table="renamed"]`, "renamed2")
}

func drawsOnlyItsOwnStages(p page) {
	p.run(revenueByRegion, "8 rows")
	p.picture("rows")
	p.click("#show-stages")
	p.shows(".node", "Stage 1", "s1", "s2", "s3", " ms", " B", "to the client")
	p.shows(".stage", "MySQLs1SELECT", "PostgreSQLs2SELECT")
	p.shows(".graph svg path")
	p.picture("stages")
	p.click(".column:last-child .node")
	p.shows(".stage", "ORDER BY")
	p.run("SELECT name FROM clicks JOIN regions ON id = hits", "1 row", "to the client")
	p.picture("files")

	for _, failing := range []string{"SELECT nothing FROM orders", "SELEC 1"} {
		p.run(failing, "ERROR", "no stages")
		p.lacks(".node")
	}

	p.Fill(editor, "DELETE FROM regions")
	p.shows(p.startBy(func() { p.Click("#explain") }), "planned, not run", "Stage 1")
	p.r.gives(p.t, "SELECT COUNT(*) FROM regions", "8")
}

func sorts(p page) {
	// The two long numbers are one double.
	p.run("SELECT 9007199254740993 AS n, 'b' AS s UNION ALL SELECT 10, 'C' UNION ALL SELECT NULL, 'á' " +
		"UNION ALL SELECT 9007199254740992, 'e' UNION ALL SELECT 9, 'd'")
	p.click("#result th.number button")
	p.lists("#result td.number", "NULL", "9", "10", "9007199254740992", "9007199254740993")
	p.click("#result th.number button")
	p.lists("#result td.number", "9007199254740993", "9007199254740992", "10", "9", "NULL")
	p.click("#result th.text button")
	p.lists("#result td.text", "á", "b", "C", "d", "e")

	// The rows of a wide result come in parts, which are sorted as one.
	p.run("SELECT id" + strings.Repeat(", 0", 199) + " FROM orders ORDER BY id DESC LIMIT 103")
	p.click("#result th.number button")
	p.lists("#result tbody tr:first-child td:first-of-type", "11897")
	p.click("#result .more")
	p.lists("#result tbody tr:nth-child(103) td:first-of-type", "11999")
}

// drawn gives the kind of the chart on show, and the values of each series.
const drawn = `import("./libraries.js").then(({ Chart }) => Chart.getChart(document.querySelector("canvas") ?? ""))
	.then((chart) => chart && [chart.config.type, ...chart.data.datasets.map((series) => series.label + "=" + series.data)].join(" "))`

func charts(p page) {
	p.run("SELECT name, id * 10 AS tens FROM regions WHERE id < 3 ORDER BY id")
	p.click("#show-chart")
	p.evaluates(drawn, "bar tens=0,10,20")
	p.Click(`#chart-kind [value="line"]`)
	p.evaluates(drawn, "line tens=0,10,20")
	p.run("SELECT DATE '2024-01-05' - INTERVAL id DIV 2 DAY AS day, IF(id % 2, 'odd', 'even') AS parity, id FROM regions WHERE id < 5 ORDER BY id")
	p.evaluates(drawn, "line even=4,2,0 odd=,3,1")
	p.run("SELECT name FROM regions", "needs a column of numbers")
	p.run("SELECT DATE '2024-01-01' + INTERVAL id DIV 300 DAY AS day, CONCAT('till ', customer_id % 3) AS till, SUM(total) AS revenue\n" +
		"FROM orders GROUP BY 1, 2")
	p.picture("chart")
}

// download presses the button for a format, and returns the file.
func (p page) download(format string) string {
	p.t.Helper()
	path := filepath.Join(p.Downloads, "result."+format)
	p.click("#download-" + format)
	var text []byte
	until(p.t, func() string {
		if text, _ = os.ReadFile(path); len(text) == 0 {
			return path + " has not arrived"
		}
		return ""
	})
	sure(p.t, os.Remove(path))
	return string(text)
}

func downloads(p page) {
	const all = "SELECT * FROM orders ORDER BY id"
	p.run(all, "the first 1,000 rows")
	if got, want := p.download("csv"), succeeds(p.t, query(p.t, p.r.Cluster, all)); got != want || strings.Count(got, "\n") != 12_001 {
		p.t.Errorf("the file has %d bytes, and the query gives %d", len(got), len(want))
	}
	p.shows("#download", "Downloaded 12,000 rows")
	p.run(all, "the first 1,000 rows")

	p.run(`SELECT '=1+1' AS "=name", -5 AS n, 'a,"b"' AS quoted, NULL AS nothing, '' AS blank`)
	if got, want := p.download("csv"), "'=name,n,quoted,nothing,blank\n'=1+1,-5,\"a,\"\"b\"\"\",,\"\"\n"; got != want {
		p.t.Errorf("got %q, want %q", got, want)
	}
	var rows []map[string]json.RawMessage
	sure(p.t, json.Unmarshal([]byte(p.download("json")), &rows))
	contains(p.t, fmt.Sprintf("%s", rows), `=name:"=1+1"`, "n:-5", "nothing:null")
}

func showsALongText(p page) {
	whole := strings.Repeat("a long line\n", 2000) + "the end"
	p.run(`SELECT CONCAT(REPEAT('a long line\n', 2000), 'the end') AS story`)
	p.click("#result button.long")
	p.lists("#reader pre", whole)
	p.picture("long-text")
	p.click("#reader .copy")
	p.shows("#reader .copy", "Copied")
	if copied := p.Clipboard(); copied != whole {
		p.t.Errorf("%d of %d bytes were copied", len(copied), len(whole))
	}
	p.Press("#reader .close", testenv.Escape)
	p.lacks("#reader")
	p.shows("#result button.long:focus")
}

func keepsTextAsText(p page) {
	const name = "`" + markup + "`"
	staysText := func(selector string) {
		p.t.Helper()
		p.shows(selector, markup)
		p.evaluates(`document.querySelectorAll("img[onerror]").length`, "0")
	}
	p.run("CREATE TABLE " + name + " (" + name + " TEXT); INSERT INTO " + name + " VALUES ('" + markup + "'); SELECT * FROM " + name)
	staysText("#result th")
	staysText("#result td")
	p.run("SELECT "+name+" FROM regions", "ERROR 1054")
	staysText("#result .error")
	p.click(`[data-table^="<img"] a`)
	staysText("#preview td")
	p.click("#to-statements")
	staysText("#statements")
	p.click("#to-cluster")
	staysText("#tables")
	p.r.exec(p.t, "DROP TABLE "+name)
}

func remembersItsPlace(p page) {
	const ran, draft = "SELECT id FROM regions WHERE id < 3", "SELECT 'a draft & #more' -- 100%"
	p.run(ran)
	p.click("#result th.number button")
	p.click("#result th.number button")
	p.Fill(editor, draft)
	p.Reload()
	p.lists(editor, draft)
	p.lists("#result td.number", "2", "1", "0")

	p.click(`[data-table="regions"] a`)
	p.click("#to-cluster")
	p.Reload()
	p.shows("#shards")
	p.Back()
	p.shows("#table h2", "shop.regions")
	p.Back()
	p.lists(editor, draft)

	p.Fill(editor, "DELETE FROM regions")
	p.click("#link")
	p.shows("#link", "Copied")
	link := p.Clipboard()
	p.InNewTab(func() {
		p.Open(link)
		p.signIn("root", "")
		p.lists(editor, "DELETE FROM regions")
		p.shows("#result", "Rows appear here")
		p.Open("http://" + p.r.HTTP + "/#table?database=shop&table=customers")
		p.shows("#columns", "credit")
	})
	p.r.gives(p.t, "SELECT COUNT(*) FROM regions", "8")
}

func fitsAPhone(p page) {
	p.Resize(390, 844)
	defer p.Resize(1440, 900)
	p.click("#side-tables")
	p.run(revenueByRegion)
	p.fits("rows", "#result td")
	p.click("#show-chart")
	p.fits("chart", "canvas")
	p.click("#show-stages")
	p.fits("stages", ".node")
	p.click("#show-rows")
	p.click("#side-tables")
	p.click(`[data-table="orders"] a`)
	p.fits("table", "#preview td")
	p.click("#to-statements")
	p.fits("statements", "#statements td")
	p.click("#to-cluster")
	p.fits("cluster", "#tables td")
	p.click("#to-operations")
	p.fits("operations", "#pipelines td")
}

func keepsAReaderToItsTables(p page) {
	p.InNewTab(func() {
		p.Open("http://" + p.r.HTTP)
		p.signIn("ann", "wrong")
		p.shows("#sign-in .error", "Access denied for user 'ann'")
		contains(p.t, strings.Join(p.Complaints(), "\n"), "401")
		p.signIn("ann", "ann-secret")
		p.lists("#tree a", "regions")
		p.lacks("#to-operations")
		p.run("SELECT * FROM orders", "ERROR 1142")
		p.click("#side-history")
		p.lists("#history code", "SELECT * FROM orders")
		p.click("#sign-out")
		p.shows("#sign-in")
	})
}
