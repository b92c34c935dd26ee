package endpoint

import (
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"

	"kintsugi/testenv"
)

const scanRows = 200_000

// besideShard gives a connection to a router and one to its only shard, which holds a table that others made.
func besideShard(b *testing.B, layout string) (routed, direct *sql.DB) {
	database := testenv.MySQL
	if layout == "p" {
		database = testenv.Postgres
	}
	shard := database(b).NewDatabase(b)
	shard.Exec(b, "CREATE TABLE digits (d INT)", "INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
		"CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INT, total DECIMAL(10,2), status VARCHAR(20), day DATE, note VARCHAR(60))",
		`INSERT INTO orders SELECT n, n % 977, n * 0.37, CONCAT('status ', n % 5), CAST(CONCAT(2000 + n % 25, '-02-', 10 + n % 19) AS DATE), CONCAT('a note of ordinary length, number ', n)
		FROM (SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS n
			FROM digits a, digits b, digits c, digits d, digits e, digits f WHERE f.d < 2) AS numbers`)
	routed, direct = serveCluster(b, testenv.ClusterOf(b, []string{shard.URL}, testUsers)).admin.open(b, ""), shard.DB
	if layout == "m" { // The same driver, with the same settings.
		address := must(url.Parse(shard.URL))(b)
		direct = login{address.Host, address.User.Username(), testenv.Password, shard.Name}.open(b, "")
	}
	return routed, direct
}

// timed reads every cell of a query's rows.
func timed(b *testing.B, db *sql.DB, query string, want int) time.Duration {
	start := time.Now()
	rows := must(db.Query(query))(b)
	var id, customer, total, status, day, note sql.RawBytes
	for ; rows.Next(); want-- {
		if err := rows.Scan(&id, &customer, &total, &status, &day, &note); err != nil {
			b.Fatal(err)
		}
	}
	if check(b, rows.Err()); want != 0 {
		b.Fatalf("%s is %d rows short", query, want)
	}
	return time.Since(start)
}

// BenchmarkBesideTheShard takes turns between the two, so that a busy machine slows both, and compares the medians.
func BenchmarkBesideTheShard(b *testing.B) {
	for _, layout := range []string{"m", "p"} {
		routed, direct := besideShard(b, layout)
		compare := func(b *testing.B, rows int, query func(int) string) (ours, theirs float64) {
			var times [2][]time.Duration
			for i := 0; b.Loop(); i++ {
				times[0], times[1] = append(times[0], timed(b, routed, query(2*i), rows)), append(times[1], timed(b, direct, query(2*i+1), rows))
			}
			slices.Sort(times[0])
			slices.Sort(times[1])
			return times[0][b.N/2].Seconds(), times[1][b.N/2].Seconds()
		}
		b.Run(fmt.Sprint(layout, "/point"), func(b *testing.B) {
			ours, theirs := compare(b, 1, func(i int) string { return "SELECT * FROM orders WHERE id = " + strconv.Itoa(i*7919%scanRows) })
			b.ReportMetric(theirs*1e6, "direct-µs")
			b.ReportMetric(ours/theirs, "×time")
		})
		b.Run(fmt.Sprint(layout, "/scan"), func(b *testing.B) {
			ours, theirs := compare(b, scanRows, func(int) string { return "SELECT * FROM orders" })
			b.ReportMetric(scanRows/theirs, "direct-rows/s")
			b.ReportMetric(theirs/ours, "×rows/s")
		})
	}
}
