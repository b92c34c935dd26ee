package e2e

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// In each case, "=" opens the query that means the same to MySQL. Without one, MySQL takes the query itself.
func TestAnalyticSQLGetsTheAnswersOfItsEquivalents(t *testing.T) {
	eachCase(t, "testdata/analytic.txt", func(t *testing.T, text string, _ []string) {
		query, equivalent, differs := strings.Cut(text, "\n= ")
		if !differs {
			equivalent = query
		}
		want := shop.reference(t).connect(t).expect(equivalent)
		check(t, want.err)
		ask := func(c client, how, query string, args ...any) {
			if fault := want.fault(c.ask(query, args...)); fault != "" {
				t.Errorf("%s, %s: %s", c.name, how, fault)
			}
		}
		for _, layout := range layouts {
			ask(shop.cluster(t, layout).connect(t), "as text", query)
		}
		c := shop.cluster(t, "mpep").connect(t)
		c.exec("SET kintsugi_pushdown = 'off'")
		ask(c, "without pushdown", query)
	})
}

func TestAnalyticSQLTakesParametersAndMakesViews(t *testing.T) {
	const query = `SELECT DATE_TRUNC(?, o.placed) y, PERCENTILE_DISC(?) WITHIN GROUP (ORDER BY o.total) FILTER (WHERE o.id > ?) p
		FROM orders o TABLESAMPLE BERNOULLI (?) REPEATABLE (?) FULL JOIN refunds r ON r.order_id = o.id GROUP BY CUBE (y)
		QUALIFY RANK() OVER (ORDER BY y NULLS LAST) <= ?`
	want := shop.reference(t).connect(t).expect(
		"SELECT TIMESTAMP(MAKEDATE(YEAR(placed), 1)) y, MAX(IF(id > 9, total, NULL)) p FROM orders GROUP BY y ORDER BY y LIMIT 1")
	c := shop.cluster(t, "mpep").connect(t)
	if fault := want.fault(c.ask(query, "year", 1.0, 9, 100, 7, 1)); fault != "" {
		t.Errorf("prepared: %s", fault)
	}
	c.exec("CREATE VIEW analytic AS " + fmt.Sprintf(strings.ReplaceAll(query, "?", "%v"), "'year'", 1, 9, 100, 7, 1))
	defer c.exec("DROP VIEW analytic")
	if fault := want.fault(c.ask("SELECT * FROM analytic")); fault != "" {
		t.Errorf("as a view: %s", fault)
	}
}

// Digests and samples must not depend on the engine, and the shards must compute them.
func TestEstimatesAreNearAndTheSameOnEveryLayout(t *testing.T) {
	for _, c := range []struct {
		query           string
		want, tolerance float64
		mostRows        int64
	}{
		{"SELECT APPROX_COUNT_DISTINCT(id) FROM parcels", 10_000, 0.02, 4},
		{"SELECT APPROX_COUNT_DISTINCT(p.id * 10 + n) FROM parcels p, digits WHERE n < 3", 30_000, 0.02, 10_000},
		{"SELECT APPROX_COUNT_DISTINCT(label) FROM parcels", 50, 0, 4},
		{"SELECT APPROX_COUNT_DISTINCT(label) FROM depots", 2500, 0.02, 4},
		{"SELECT APPROX_PERCENTILE(id, 0.9) FROM parcels", 8999, 0.01, 1300},
		{"SELECT COUNT(*) FROM parcels TABLESAMPLE BERNOULLI (20) REPEATABLE (1)", 2000, 0.08, 4},
	} {
		var estimates []float64
		for _, layout := range layouts {
			router := depot.cluster(t, layout).connect(t)
			estimates = append(estimates, must(strconv.ParseFloat(router.column(c.query)[0], 64))(t))
			if moved := router.analyze(c.query)[0].Seen.Rows; moved > c.mostRows {
				t.Errorf("%s: %s moves %d rows", layout, c.query, moved)
			}
		}
		if slices.Min(estimates) != slices.Max(estimates) || math.Abs(estimates[0]/c.want-1) > c.tolerance {
			t.Errorf("%s gives %v on %v, and should be near %v", c.query, estimates, layouts, c.want)
		}
	}
}
