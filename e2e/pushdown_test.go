package e2e

import (
	"strconv"
	"strings"
	"testing"

	"kintsugi/schema"
)

func (c client) number(query string) int {
	c.t.Helper()
	return must(strconv.Atoi(must(oneLine(c.db, query))(c.t)))(c.t)
}

// The engines cannot be seeded alike, so each bound is more than seven standard deviations from its mean.
func TestTheShardsDrawSamples(t *testing.T) {
	const perDigit = "(SELECT COUNT(*) AS n FROM parcels p JOIN (SELECT n FROM digits WHERE RAND() < 0.5) d ON d.n = p.id % 10 GROUP BY d.n)"
	onEachLayout(t, depot, func(t *testing.T, c client) {
		for query, bounds := range map[string][2]int{
			"SELECT COUNT(*) FROM parcels WHERE RAND() < 0.1":                                                      {750, 1250},
			"SELECT COUNT(*) FROM parcels WHERE RAND() < id / 10000":                                               {4650, 5350},
			"SELECT COUNT(*) FROM parcels WHERE RAND() BETWEEN 0.4 AND 0.6":                                        {1700, 2300},
			"SELECT COUNT(*) FROM parcels p, digits d WHERE RAND() < 0.1":                                          {9300, 10700},
			"SELECT COUNT(DISTINCT p.id) FROM parcels p, digits d WHERE RAND() < 0.5":                              {9950, 10000},
			"SELECT COUNT(DISTINCT d.n) FROM parcels p, digits d WHERE RAND() < 0.01":                              {10, 10},
			"SELECT COUNT(*) FROM " + perDigit + " s WHERE n <> 1000":                                              {0, 0},
			"SELECT COUNT(DISTINCT id DIV 1000) FROM (SELECT id FROM parcels ORDER BY RAND() LIMIT 500) s":         {10, 10},
			"SELECT SUM(a = b) FROM (SELECT r a, r b FROM (SELECT RAND() r FROM parcels ORDER BY r LIMIT 50) s) t": {50, 50},
			"SELECT MAX(r) < 0.02 FROM (SELECT RAND() r FROM parcels ORDER BY r LIMIT 50) s":                       {1, 1},
		} {
			if n := c.number(query); n < bounds[0] || n > bounds[1] {
				t.Errorf("%s gave %d, outside %v", query, n, bounds)
			}
		}
		for query, most := range map[string]int64{
			"SELECT note FROM parcels WHERE RAND() < 0.01":     200,
			"SELECT note FROM parcels ORDER BY RAND() LIMIT 5": 20,
		} {
			if moved := rowsFromShards(c.analyze(query)); moved > most {
				t.Errorf("%s moved %d rows", query, moved)
			}
		}
	})
}

func TestFewRowsMoveForAnAnalyst(t *testing.T) {
	for query, most := range map[string]int64{
		"SELECT id FROM parcels WHERE CRC32(id) % 100 = 7":                                                      200,
		"SELECT CRC32(label) % 3 AS k, BIT_XOR(CRC32(CONCAT_WS('|', id, label))) FROM parcels GROUP BY k":       12,
		"SELECT id FROM parcels WHERE FIND_IN_SET('e7', label) AND FIND_IN_SET(label, 'e1,E7') = 2":             200,
		"SELECT COUNT(DISTINCT id), COUNT(DISTINCT label), SUM(depot_id) FROM parcels":                          204,
		"SELECT label, COUNT(DISTINCT depot_id > 9), COUNT(DISTINCT id), MAX(sent) FROM parcels GROUP BY label": 1000,
	} {
		depot.agree(t, query)
		onEachLayout(t, depot, func(t *testing.T, c client) {
			if moved := rowsFromShards(c.analyze(query)); moved > most {
				t.Errorf("%s moved %d rows", query, moved)
			}
		})
	}
}

// PostgreSQL spells the numbers of a document in its own way, which nothing on the shard may see.
func TestAnAdoptedDocumentSendsOnlyItsMember(t *testing.T) {
	const rows = `INSERT INTO events VALUES (#1, '{"n": 1.50, "kind": "a", "pad": "PAD"}'), (#2, '{"n": 100.00, "kind": null}'),
		(#3, '{"n": [0.10, {"m": 2.0}], "kind": "é\""}'), (#4, NULL)`
	script := strings.ReplaceAll(rows, "PAD", strings.Repeat("x", 10_000))
	c, _ := adoptPair(t, schema.Postgres, "CREATE TABLE events (id INT PRIMARY KEY, doc JSONB); "+script, "events: {scattered: true}")
	whole := newDatabases(t, schema.MySQL, 1)[0]
	script = strings.ReplaceAll(script, `\`, `\\`)
	whole.Exec(t, "CREATE TABLE events (id INT PRIMARY KEY, doc JSON)", strings.ReplaceAll(script, "#", "1"), strings.ReplaceAll(script, "#", "2"))
	judge := judgeOf(t, whole).connect(t)
	for query, wholeDocuments := range map[string]bool{
		"SELECT doc->>'$.n' AS n, COUNT(*) FROM events GROUP BY n":                                     false,
		"SELECT id, doc->'$.n[1].m' FROM events WHERE doc->>'$.kind' <> 'null'":                        false,
		"SELECT id, doc->>'$.n' FROM (SELECT id, doc FROM events WHERE id < 20 ORDER BY id LIMIT 3) e": true,
		"SELECT id, CAST(ANY_VALUE(doc->'$.n') AS CHAR) FROM events GROUP BY id":                       false,
		"SELECT doc->'$.n' FROM events UNION ALL SELECT doc->'$.kind' FROM events":                     false,
		"SELECT CAST(doc AS CHAR), COALESCE(doc, JSON_ARRAY()) FROM events":                            true,
	} {
		if fault := judge.expect(query).fault(c.ask(query)); fault != "" {
			t.Errorf("%s\n%.1000s", query, fault)
		}
		if bytes := c.analyze(query)[0].Seen.Work[0].Bytes; bytes > 5000 && !wholeDocuments {
			t.Errorf("%s: a shard sent %d bytes", query, bytes)
		}
	}
}
