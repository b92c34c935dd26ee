package main

import (
	"fmt"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// The router keeps the ranges by itself, under a pipeline that fills the table and a mirror that follows it.
func TestRangesUnderAPipelineAndAMirror(t *testing.T) {
	m := newMirrorRig(t)
	source := testenv.SharedSource(t, schema.MySQL).NewDatabase(t)
	source.Exec(t, "CREATE TABLE events (id INT PRIMARY KEY, at TIMESTAMP(3) NOT NULL)")
	add := func(first, monthsAgo int) {
		var rows []string
		for id := first; id < first+10; id++ {
			rows = append(rows, fmt.Sprintf("(%d, NOW(3) - INTERVAL %d MONTH)", id, monthsAgo))
		}
		source.Exec(t, "INSERT INTO events VALUES "+strings.Join(rows, ", "))
	}
	add(0, 0)
	add(10, 6)
	add(20, 9)
	m.running = run(t, testenv.ClusterOf(t, []string{m.mysql.URL, m.postgres.URL, "embedded:"}, fmt.Sprintf(`warehouse: [s3]
tables:
  events: {hash: id, shards: [s1, s2], by: {month: at}, retain: 13 months, mirror: true}
pipelines:
  - {name: ranged, source: %q, tables: [{from: events, to: events}]}
`, source.URL)))
	m.exec(t, "CREATE TABLE events (id INT, at TIMESTAMP(3), PRIMARY KEY (id, at))")
	const total = "SELECT COUNT(*), SUM(UNIX_TIMESTAMP(at)) FROM events"
	settles := func(kept, ranges string) {
		t.Helper()
		want, err := ask(source.DB, total+" WHERE "+kept)
		sure(t, err)
		until(t, func() string {
			got, _ := ask(m.db, m.under("off", total))
			findings, _ := ask(m.db, "CALL kintsugi_check()")
			if got != want || !strings.Contains(findings, ranges) {
				return fmt.Sprintf("got %s, want %s\n%s", got, want, findings)
			}
			return ""
		})
		m.heals(t, total, want)
	}
	settles("TRUE", "up to 4 ranges")
	source.Exec(t, "UPDATE events SET at = at - INTERVAL 1 MONTH WHERE id < 5", "DELETE FROM events WHERE id = 15")
	add(30, 1)
	settles("TRUE", "up to 5 ranges")

	terminate(t, m.Process)
	rewriteFile(t, m.Path, "13 months", "3 months")
	m.running = run(t, m.Cluster)
	source.Exec(t, "DELETE FROM events WHERE id = 16", "UPDATE events SET at = NOW(3) WHERE id = 17")
	settles("at > NOW() - INTERVAL 4 MONTH", "up to 3 ranges")
}
