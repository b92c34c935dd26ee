package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kintsugi/router/plan"
	"kintsugi/testenv"
)

// depot is large enough for the planner to care where rows go. Half of the parcels are for the hot depot 7.
var depot = &world{
	analyzed: true,
	placements: func(testing.TB) string {
		return "database: depot\ntables:\n  digits: {replicated: true}\n  parcels: {hash: id}\n  depots: {hash: id}\n  vans: {hash: id}"
	},
	script: func(testing.TB) []string {
		const numbers = " FROM (SELECT a.n + 10 * b.n + 100 * c.n + 1000 * d.n AS n FROM digits a, digits b, digits c, digits d) AS s"
		return []string{
			"CREATE TABLE digits (n INT PRIMARY KEY)",
			"INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"CREATE TABLE parcels (id INT PRIMARY KEY, depot_id INT, sent DATE NOT NULL, label VARCHAR(20), note VARCHAR(500), KEY (depot_id))",
			"INSERT INTO parcels SELECT n, IF(n % 2, 7, n DIV 4), DATE '2020-01-01' + INTERVAL n DAY, CONCAT('É', n % 50), RPAD(n, 450, 'x')" + numbers,
			"CREATE TABLE depots (id INT PRIMARY KEY, size INT NOT NULL, opened DATE NOT NULL, label VARCHAR(20))",
			"INSERT INTO depots SELECT n, n % 100, DATE '2020-01-01' + INTERVAL n DAY, CONCAT('e', n)" + numbers + " WHERE n < 2500",
			"CREATE TABLE vans (id INT PRIMARY KEY, depot_id INT, KEY (depot_id))",
			"INSERT INTO vans SELECT n, n DIV 2" + numbers + " WHERE n < 5000",
		}
	},
}

// analyze runs a query and says what each stage did.
func (c client) analyze(query string) []plan.StageDescription {
	c.t.Helper()
	return c.describeRun(query).Stages
}

// describeRun has embedded shards move their rows as servers do.
func (c client) describeRun(query string) plan.Description {
	c.t.Helper()
	c.exec("SET kintsugi_embedded = 'apart'")
	defer c.exec("SET kintsugi_embedded = 'together'")
	a := c.ask("EXPLAIN ANALYZE FORMAT=JSON " + query)
	check(c.t, a.err)
	var described plan.Description
	check(c.t, json.Unmarshal([]byte(a.rows[0][0].String), &described))
	return described
}

// rowsFromShards counts all that the shards sent to the router.
func rowsFromShards(stages []plan.StageDescription) (rows int64) {
	for _, stage := range stages {
		if len(stage.Shards) > 0 {
			rows += stage.Seen.Rows
		}
	}
	return rows
}

func exchanges(stages []plan.StageDescription) (kinds []string) {
	for _, stage := range stages {
		if stage.Exchange != "gather" && stage.Seen.Sent > 0 {
			kinds = append(kinds, stage.Exchange)
		}
	}
	return kinds
}

func onEachLayout(t *testing.T, w *world, test func(t *testing.T, c client)) {
	for _, layout := range layouts {
		t.Run(layout, func(t *testing.T) { test(t, w.cluster(t, layout).connect(t)) })
	}
}

func TestAPointQueryReachesOneShard(t *testing.T) {
	onEachLayout(t, shop, func(t *testing.T, c client) {
		reached := map[string]bool{}
		for id := 1; id <= 20; id++ {
			stages := c.analyze(fmt.Sprintf("SELECT total FROM orders WHERE id = %d", id))
			if work := stages[0].Seen.Work; len(stages) != 1 || len(work) != 1 || work[0].Rows != 1 {
				t.Fatalf("order %d took %d stages, and the first did %v", id, len(stages), work)
			}
			reached[stages[0].Seen.Work[0].Place] = true
		}
		if len(reached) != 4 {
			t.Errorf("twenty keys reached only %v", reached)
		}
	})
}

func TestAnAverageMovesOneRowPerGroupAndShard(t *testing.T) {
	onEachLayout(t, depot, func(t *testing.T, c client) {
		c.exec("CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), total DECIMAL(9,2))",
			"INSERT INTO orders SELECT id, ELT(1 + id % 3, 'open', 'paid', 'void'), id / 7 FROM parcels")
		defer c.exec("DROP TABLE orders")
		stages := c.analyze("SELECT status, AVG(total) FROM orders GROUP BY status")
		work := stages[0].Seen.Work
		if len(stages) != 2 || len(work) != 4 || slices.ContainsFunc(work, func(w plan.Work) bool { return w.Rows != 3 }) {
			t.Errorf("%d stages, and the first did %v; want 3 rows from each of 4 shards", len(stages), work)
		}
	})
}

func TestAForcedStrategyIsTheOneThatRuns(t *testing.T) {
	for kind, query := range map[string]string{
		"inner":  "SELECT d.size, v.id FROM vans v JOIN depots d ON d.id = v.depot_id WHERE d.size < 9",
		"outer":  "SELECT d.size, v.id FROM vans v LEFT JOIN depots d ON d.id = v.depot_id AND d.size < 9",
		"kept":   "SELECT d.size, v.id FROM depots d LEFT JOIN vans v ON d.id = v.depot_id AND v.id % 3 = 0",
		"semi":   "SELECT id FROM vans WHERE depot_id IN (SELECT id FROM depots WHERE size < 9)",
		"anti":   "SELECT id FROM vans v WHERE NOT EXISTS (SELECT 1 FROM depots d WHERE d.id = v.depot_id AND size > 9)",
		"sums":   "SELECT d.size, v.id FROM vans v LEFT JOIN depots d ON d.id * 2 = v.depot_id + 1 AND d.size < 9",
		"days":   "SELECT p.id, d.id FROM parcels p JOIN depots d ON d.opened = p.sent + INTERVAL 1 DAY",
		"no key": "SELECT p.id, d.id FROM parcels p JOIN depots d ON d.label = p.label",
	} {
		for strategy, allowed := range map[string][]string{"broadcast": {"broadcast"}, "shuffle": {"repartition", "shuffle"}, "router": nil, "sliced": nil} {
			if strategy == "sliced" && kind != "inner" && kind != "anti" && !testenv.Long() {
				continue
			}
			t.Run(kind+" by "+strategy, func(t *testing.T) {
				setting := "SET kintsugi_join = '" + strategy + "'"
				depot.agree(t, query, setting)
				onEachLayout(t, depot, func(t *testing.T, c client) {
					c.exec(setting)
					stages := c.analyze(query)
					ran, atRouter := exchanges(stages), len(stages[len(stages)-1].Shards) == 0
					if atRouter != (allowed == nil) || len(ran) == 0 != atRouter || slices.ContainsFunc(ran, func(kind string) bool { return !slices.Contains(allowed, kind) }) {
						t.Errorf("the exchanges were %v; joined at the router: %v", ran, atRouter)
					}
					if strategy == "sliced" && kind == "inner" && len(stages) < 64 {
						t.Errorf("only %d stages ran", len(stages))
					}
				})
			})
		}
	}
}

func TestAHotKeyIsDealtOut(t *testing.T) {
	const query, setting = "SELECT p.id, d.size FROM parcels p LEFT JOIN depots d ON d.id = p.depot_id", "SET kintsugi_join = 'shuffle'"
	depot.agree(t, query, setting)
	c := depot.cluster(t, "mpep").connect(t)
	c.exec(setting)
	stages := c.analyze(query)
	work := stages[len(stages)-1].Seen.Work
	if len(work) != 4 || slices.ContainsFunc(work, func(w plan.Work) bool { return w.Rows > 3000 }) {
		t.Errorf("10,000 rows, half with one key, were joined as %v", work)
	}
}

// shufflesWhenLarge runs a query on statistics that make its tables too large for the router.
func shufflesWhenLarge(t *testing.T, layout, query string) bool {
	c := depot.cluster(t, layout).connect(t)
	// A table that has just been analyzed is not counted again in the background.
	c.exec("ANALYZE TABLE parcels")
	for _, table := range depot.cluster(t, layout).Router.Tables() {
		if known := table.Stats; table.Name == "parcels" {
			table.Stats = inflated(*known, 1e7)
			defer func() { table.Stats = known }()
		}
	}
	depot.agreeOn(t, []string{layout}, query, "SET kintsugi_embedded = 'apart'")
	return slices.Equal(exchanges(c.analyze(query)), []string{"shuffle"})
}

func TestWhatTheRouterCannotHoldIsShuffled(t *testing.T) {
	for _, query := range []string{
		"SELECT sent, COUNT(*), MAX(note) FROM parcels GROUP BY sent HAVING MIN(id) % 9 = 0",
		"SELECT id, SUM(id) OVER (PARTITION BY depot_id ORDER BY sent) FROM parcels",
	} {
		for _, layout := range layouts {
			// Work that an earlier test left in the background may publish the true statistics again.
			for tries := 1; !shufflesWhenLarge(t, layout, query); tries++ {
				if tries == 3 {
					t.Fatalf("%s is not shuffled on %s", query, layout)
				}
			}
		}
	}
}

func TestAForcedReductionIsTheOneThatRuns(t *testing.T) {
	for _, query := range []string{
		"SELECT v.id, d.size FROM vans v JOIN depots d ON d.id = v.depot_id WHERE d.size = 3",
		"SELECT p.id, d.size FROM parcels p JOIN depots d ON d.opened = p.sent WHERE d.size = 3",
		"SELECT v.id, d.size FROM vans v JOIN depots d ON d.id - 1 = v.depot_id + 1 WHERE d.size = 3",
	} {
		for method, shown := range map[string]string{"auto": "list of 25 keys", "keys": "list of 25 keys", "bloom": "Bloom filter of 25 keys", "off": ""} {
			settings := []string{"SET kintsugi_join = 'router'", "SET kintsugi_reduce = '" + method + "'"}
			depot.agree(t, query, settings...)
			onEachLayout(t, depot, func(t *testing.T, c client) {
				c.exec(settings...)
				var moved int64
				var filters []string
				for _, stage := range c.analyze(query)[:2] {
					moved, filters = moved+stage.Seen.Rows, append(filters, stage.Seen.Work[0].Filters...)
				}
				if strings.Join(filters, "") != shown || moved < 500 != (shown != "") {
					t.Errorf("%s: filters %q, and %d rows moved", method, filters, moved)
				}
			})
		}
	}
}

func TestKeysPruneShards(t *testing.T) {
	c := depot.cluster(t, "mpep").connect(t)
	for _, strategy := range []string{"router", "shuffle"} {
		c.exec("SET kintsugi_join = '" + strategy + "'")
		stages := c.analyze("SELECT d.size FROM vans v JOIN depots d ON d.id = v.depot_id WHERE v.id = 40")
		if work := stages[1].Seen.Work; len(work) != 1 || work[0].Rows != 1 {
			t.Errorf("%s: one depot was looked up as %v", strategy, work)
		}
	}
}

// 4.5 MB are too many for a MySQL statement, so they go into a temporary table.
func TestALargeBroadcast(t *testing.T) {
	const query = "SELECT d.id, MAX(p.note), COUNT(p.id) FROM depots d LEFT JOIN parcels p ON p.depot_id = d.id AND LENGTH(p.note) > d.size GROUP BY d.id"
	for range 2 {
		depot.agree(t, query, "SET kintsugi_join = 'broadcast'")
	}
}

// The first query of each shape fills the cache, and those after it find a plan that was made for other literals.
func TestACachedPlanFitsAnyLiterals(t *testing.T) {
	for shape, literals := range map[string][]string{
		"SELECT id, status FROM orders WHERE id = %s":                          {"1", "2", "3", "'4'", "2.5", "'5x'", "99999999999999999999", "6"},
		"SELECT COUNT(*), MAX(day) FROM visits WHERE day < %s":                 {"'2024-02-01'", "'2024-03-01'", "'2024-09-01'", "20240301", "'2024-01-15'"},
		"SELECT code FROM coupons WHERE code = %s ORDER BY code LIMIT 2":       {"'vip'", "'ETE'", "0", "'nothing'", "'new'"},
		"SELECT title FROM products WHERE id > 1 AND %s ORDER BY id":           {"1 < price", "30 < price", "1 = 1", "1 = 0", "1 = 1"},
		"SELECT id FROM accounts WHERE id IN (%s)":                             {"1, 5", "2, 6", "1, 2", "3, 3"},
		"SELECT order_id, 1, 'a' FROM order_lines WHERE order_id = %s LIMIT 0": {"1", "2"},
		`SELECT COUNT(*) FROM orders o, order_lines l, products p, customers c, regions r WHERE l.order_id = o.id
			AND p.id = l.product_id AND c.id = o.customer_id AND r.name = c.region AND o.id < %s`: {"1000", "900", "3", "0", "1000"},
	} {
		for _, literal := range literals {
			analyzedShop.agree(t, fmt.Sprintf(shape, literal))
		}
	}
}
