package dml_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"kintsugi/testenv"
)

const (
	keptTable = "CREATE TABLE kept (id INT NOT NULL, at DATETIME, n INT NOT NULL, UNIQUE (id, at))"
	keptSums  = "SELECT n % 3 r, COUNT(*) c, SUM(n) s, MIN(at) m FROM kept GROUP BY r"
	keptCount = "SELECT COUNT(*) c FROM kept"
)

// fillKept adds twelve rows for each age in months, with ids from first on.
func fillKept(first int, ages ...string) string {
	var rows []string
	for i := range 12 * len(ages) {
		rows = append(rows, fmt.Sprintf("(%d, UTC_DATE() - INTERVAL %s MONTH, %d)", first+i, ages[i/12], i))
	}
	return "INSERT INTO kept VALUES " + strings.Join(rows, ", ")
}

// rangeFindings lists what a check says of a table's time ranges.
func (c client) rangeFindings(table string) (found string) {
	c.t.Helper()
	rows, err := c.QueryContext(c.t.Context(), "CALL kintsugi_check()")
	check(c.t, err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var level, subject, message string
		check(c.t, rows.Scan(&level, &subject, &message))
		if subject == "table "+table && (level != "ok" || strings.Contains(message, "divided")) {
			found += level + ": " + message + "\n"
		}
	}
	check(c.t, rows.Err())
	return found
}

func (c client) wantFinding(table, words string) {
	c.t.Helper()
	if found := c.rangeFindings(table); !strings.Contains(found, words) {
		c.t.Errorf("the check of %s gives:\n%swant %q", table, found, words)
	}
}

func TestRetentionKeepsViewsAndTheCacheRight(t *testing.T) {
	for _, layout := range []string{"apm", "emb"} {
		t.Run(layout, func(t *testing.T) {
			c, cluster := serve(t, layout, "shop")
			// Under a name without a retention, the old rows get their ranges.
			c.run(keptTable, fillKept(0, "0", "12", "20", "21", "30", "NULL"), "RENAME TABLE kept TO aside", "OPTIMIZE TABLE aside",
				"RENAME TABLE aside TO kept", fillKept(100, "25", "1", "2000"), "CREATE MATERIALIZED VIEW sums AS "+keptSums)
			reader := c
			if !strings.Contains(layout, "e") {
				reader = secondRouter(t, cluster, "shop")
			}
			const uncovered = "SELECT COUNT(DISTINCT id) c FROM kept"
			reader.served(keptSums)
			reader.wantCached(uncovered, "c\n\"108\"", true)
			reader.wantCached(keptCount, "c\n\"108\"", true)
			c.wantFinding("kept", "past its retention")
			c.wantFinding("kept", "it lacks the range for")

			c.run("OPTIMIZE TABLE kept")
			reader.want(uncovered, "c\n\"48\"")
			reader.wantCached(uncovered, "c\n\"48\"", true)
			reader.want(keptCount, "c\n\"48\"")
			reader.served(keptSums)
			c.wantFinding("kept", "ok: is divided by the month of at, into up to 4 ranges a shard, and keeps 13 months")

			// Late rows have no range to drop.
			c.run(fillKept(200, "20"))
			reader.wantCached(uncovered, "c\n\"60\"", true)
			c.run("OPTIMIZE TABLE kept")
			reader.want(uncovered, "c\n\"48\"")
			reader.served(keptSums)
		})
	}
}

// Each round moves rows to a new range and drops an old one. Any answer must have all kept rows, and all or none of the others.
func TestReadersSeeNoHalfOfARangesChange(t *testing.T) {
	c, cluster := serve(t, "pam", "shop")
	c.run(keptTable, fillKept(0, "1", "2", "3", "4"), "SET kintsugi_cache = 'off'")
	done := make(chan struct{})
	var readers sync.WaitGroup
	for _, reader := range []client{c.another(""), secondRouter(t, cluster, "shop")} {
		reader.run("SET kintsugi_cache = 'off'")
		readers.Go(func() {
			for answers := 0; ; {
				select {
				case <-done:
					if answers == 0 {
						t.Error("a reader got no answer")
					}
					return
				default:
				}
				got, err := reader.ask("SELECT COUNT(*) % 12 part, SUM(a.id < 100) kept FROM kept a JOIN kept b ON a.id = b.id + 0")
				if err == nil {
					answers++
				}
				if got != "part kept\n\"0\" \"48\"" && got != "error 1412" {
					t.Errorf("got %s, %v", got, err)
					return
				}
			}
		})
	}
	for round := range 3 {
		c.run(fillKept(100*(round+1), "20"), fmt.Sprintf("UPDATE kept SET at = UTC_DATE() - INTERVAL %d MONTH WHERE id < 24", 5+round),
			"OPTIMIZE TABLE kept")
	}
	close(done)
	readers.Wait()
}

// The snapshot's rows move to new ranges, or have been deleted by the time that their ranges are made.
func TestAnOlderSnapshotNeverMissesRows(t *testing.T) {
	for _, layout := range []string{"m", "a", "p"} {
		cluster := testenv.NewCluster(t, layout, "database: shop\ntables: {kept: {hash: id, by: {month: at}}}")
		c := serveCluster(t, cluster, "shop")
		c.run(keptTable)
		other := serveCluster(t, testenv.ClusterOf(t, []string{cluster.Shards[0].URL}, "database: shop"), "shop")
		other.run("SET kintsugi_cache = 'off'")
		for _, story := range []struct {
			age       string
			meanwhile []string
		}{
			{"3", []string{"OPTIMIZE TABLE kept"}},
			{"-1", []string{"DELETE FROM kept WHERE id >= 0", fillKept(0, "0"), "OPTIMIZE TABLE kept"}},
		} {
			c.run("DELETE FROM kept WHERE id >= 0", fillKept(0, story.age))
			other.want(keptCount, "c\n\"12\"")
			other.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
			c.run(story.meanwhile...)
			if got, err := other.ask(keptCount + " WHERE at > '2000-01-01'"); got != "c\n\"12\"" && got != "error 1412" {
				t.Errorf("%s, after %s: got %s, %v", layout, story.meanwhile[0], got, err)
			}
			other.run("COMMIT")
			other.want(keptCount, "c\n\"12\"")
		}
	}
}

func TestANewOrRebuiltTableHasItsRanges(t *testing.T) {
	c, _ := serve(t, "mpe", "shop")
	c.run("CREATE TABLE timed AS WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 89) " +
		"SELECT n user_id, DATE '2021-01-01' + INTERVAL n DAY at, 1 filler FROM s")
	c.wantFinding("timed", "ok: is divided by the month of at, into up to 3 ranges")
	c.run("UPDATE timed SET at = '2020-05-05' WHERE user_id < 20", "ALTER TABLE timed MODIFY filler TEXT")
	c.wantFinding("timed", "ok: is divided by the month of at, into up to 4 ranges")
	c.want("SELECT COUNT(*) c FROM timed WHERE YEAR(at) = 2021", "c\n\"70\"")
}

func TestLoadingAndDumpingATableWithRanges(t *testing.T) {
	c, _ := serve(t, "mpe", "shop")
	c.run("CREATE TABLE timed (user_id INT, at DATE, PRIMARY KEY (user_id, at))")
	var file strings.Builder
	for id := range 60 {
		fmt.Fprintf(&file, "%d\t2021-%02d-28\n", id, 1+id/20)
	}
	mysql.RegisterReaderHandler("timed", func() io.Reader { return strings.NewReader(file.String()) })
	const load = "LOAD DATA LOCAL INFILE 'Reader::timed' REPLACE INTO TABLE timed"
	c.run(load, "OPTIMIZE TABLE timed", "DELETE FROM timed WHERE user_id % 2", load)
	c.want("SELECT COUNT(*) c FROM timed WHERE at = '2021-02-28'", "c\n\"20\"")

	var name, create string
	check(t, c.QueryRowContext(t.Context(), "SHOW CREATE TABLE timed").Scan(&name, &create))
	c.run(strings.Replace(create, "`timed`", "restored", 1), "INSERT INTO restored SELECT * FROM timed", "OPTIMIZE TABLE restored")
	c.wantFinding("restored", "ok: is divided by the month of at, into up to 3 ranges")
}

func TestCheckFindsForeignPartitions(t *testing.T) {
	c, cluster := serve(t, "mpe", "shop")
	c.run(keptTable)
	cluster.Shards[0].Exec(t, "ALTER TABLE kept REMOVE PARTITIONING")
	c.wantFinding("kept", "error: its time ranges cannot be read: on shard s1, it has lost its partition")
	c.want("OPTIMIZE TABLE kept", "undo that change")
}

var partitionName = regexp.MustCompile(`before_\d+|later|undated|range_\d+|timed_rest`)

// The shards' own EXPLAIN shows that they skip what the router's says.
func TestShardsSkipRanges(t *testing.T) {
	c, cluster := serve(t, "map", "shop")
	c.run("CREATE TABLE timed (user_id INT, at TIMESTAMP(6) NULL)", "INSERT INTO timed WITH RECURSIVE s (n) AS "+
		"(SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 700) SELECT n, '2023-01-01' + INTERVAL n DAY FROM s", "OPTIMIZE TABLE timed")
	for _, want := range []struct {
		where, ranges string
		partitions    int
	}{
		{"at >= '2023-03-01' AND at < '2023-05-01'", "2023-03 to 2023-04", 2},
		{"at BETWEEN '2023-03-05' AND '2023-03-06' OR at = '2024-02-02'", "2023-03, 2024-02", 2},
		{"YEAR(at) = 2023", "2023-01 to 2023-12", 12},
		{"DATE(at) = '2023-07-31'", "2023-07", 1},
		{"DATE_FORMAT(at, '%Y-%m') IN ('2023-12', '2024-01')", "2023-12 to 2024-01", 2},
	} {
		explained, err := c.ask("EXPLAIN SELECT COUNT(*) FROM timed WHERE " + want.where)
		check(t, err)
		if !strings.Contains(explained, "timed by month: "+want.ranges+`"`) {
			t.Errorf("%s should read %s:\n%s", want.where, want.ranges, explained)
		}
		for shard, dialect := range []string{"mysql", "mariadb", "postgres"} {
			var sql string
			_, err := fmt.Sscanf(regexp.MustCompile(`"  `+dialect+`\d*: .*`).FindString(explained), "%q", &sql)
			check(t, err)
			_, sql, _ = strings.Cut(sql, ":")
			explain := map[string]string{"mysql": "EXPLAIN FORMAT=TRADITIONAL", "mariadb": "EXPLAIN PARTITIONS", "postgres": "EXPLAIN"}[dialect]
			plan, err := testenv.Lines(t.Context(), cluster.Shards[shard].DB, explain+sql)
			check(t, err)
			read := slices.Compact(slices.Sorted(slices.Values(partitionName.FindAllString(strings.Join(plan, "\n"), -1))))
			if read = slices.DeleteFunc(read, func(name string) bool { return name == "undated" }); len(read) != want.partitions {
				t.Errorf("%s reads %v for %s", dialect, read, sql)
			}
		}
	}
	if explained, _ := c.ask("EXPLAIN SELECT * FROM timed WHERE user_id = 7 AND YEAR(at) >= 2024"); strings.Contains(explained, "all shards") ||
		!strings.Contains(explained, "timed by month: from 2024-01") {
		t.Errorf("both keys should prune:\n%s", explained)
	}
}

func TestBoundsOnDatesLoseNoRow(t *testing.T) {
	p, random := newTwins(t, "pem"), rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	moment := func() string {
		return pick("2023-12-31", "2024-01-01", "2024-01-31", "2024-02-01", "2024-02-29") + pick("", " 00:00:00.5", " 11:00", " 23:59:59.5")
	}
	condition := func() string {
		operator := pick("=", "<", "<=", ">", ">=", "<>")
		date := moment()
		return pick(
			"at "+operator+" '"+date+"'", "DATE(at) "+operator+" '"+date[:10]+"'", "'"+date+"' "+operator+" CAST(at AS DATETIME)",
			"YEAR(at) "+operator+" "+date[:4]+pick("", ".5"), "DATE_FORMAT(at, '%Y-%m') "+operator+" '"+date[:6+random.IntN(4)]+"'",
			"EXTRACT(YEAR_MONTH FROM at) "+operator+" "+date[:4]+date[5:7], "TO_DAYS(at) "+operator+" TO_DAYS('"+date+"')",
			"DATE(at) IN ('"+date[:10]+"', NULL, '"+moment()[:10]+"')", "YEAR(at) IS NULL",
		)
	}
	for _, typ := range []string{"TIMESTAMP(1) NULL", "DATE"} {
		rows := []string{"(0, NULL)"}
		for id := 1; id < 60; id++ {
			rows = append(rows, fmt.Sprintf("(%d, CAST('%s' AS %s))", id, moment(), map[bool]string{true: "DATE", false: "DATETIME(1)"}[typ == "DATE"]))
		}
		p.play("CREATE TABLE timed (user_id INT, at " + typ + ")")
		p.play("INSERT INTO timed VALUES " + strings.Join(rows, ", "))
		p.play("OPTIMIZE TABLE timed")
		for range 80 {
			p.play("SET time_zone = '" + pick("+00:00", "+13:00", "-11:30") + "'")
			p.agree("SELECT user_id FROM timed WHERE " + condition() + pick("", " AND "+condition(), " OR "+condition()))
		}
		p.play("DROP TABLE timed -- only")
	}
}
