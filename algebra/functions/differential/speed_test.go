package differential

import (
	"testing"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/rewrite"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// A million rows shaped like TPC-H's, of which one in a hundred is not ASCII.
const filterRows = `CREATE TABLE texts AS SELECT
	(ARRAY['special', 'final', 'pending', 'ironic', 'regular', 'express', 'bold'])[1 + i % 7] || ' deposits ' || substr(md5(CAST(i AS TEXT)), 1, 16) ||
	(ARRAY[' requests', ' accounts', ' packages', ' ideas', ' foxes'])[1 + i % 5] || CASE WHEN i % 100 = 0 THEN ' café' ELSE ' wake' END AS remark,
	(ARRAY['PROMO', 'STANDARD', 'SMALL', 'MEDIUM', 'LARGE', 'ECONOMY'])[1 + i % 6] || ' PLATED ' || CAST(i % 25 AS TEXT) AS kind,
	CAST(10 + i % 25 AS TEXT) || '-989-' || CAST(i AS TEXT) AS phone,
	'{"age": ' || CAST(i % 90 AS TEXT) || ', "tags": ["a", "b"], "tier": "' || (ARRAY['gold', 'silver', 'none'])[1 + i % 3] || '"}' AS attrs
	FROM generate_series(1, 1000000) AS series(i)`

// BenchmarkFilters times each exact form beside the engine's plain filter, which goes by bytes.
func BenchmarkFilters(b *testing.B) {
	s := startServers(b)
	named, bindings := map[string]algebra.Expr{}, map[*algebra.Column]rewrite.Binding{}
	text := schema.TextType(100, schema.DefaultCollation)
	for name, t := range map[string]schema.Type{"remark": text, "kind": text, "phone": text, "attrs": {Base: schema.JSON}} {
		column := &algebra.Column{Name: name, T: t}
		named[name], bindings[column] = column, rewrite.Binding{Value: name}
	}
	for _, dialect := range []*rewrite.Dialect{rewrite.Postgres, rewrite.DuckDB} {
		must(b, s.shards[dialect].Exec(b.Context(), filterRows))
		count := func(b *testing.B, condition string) (int64, time.Duration) {
			start := time.Now()
			rows, err := s.onShard(b, dialect, "SELECT COUNT(*) FROM texts WHERE "+condition, []schema.Type{{Base: schema.BigInt}})
			must(b, err)
			return rows[0][0].Int(), time.Since(start)
		}
		for _, filter := range []struct{ name, exact, plain string }{
			{"contains", "remark LIKE '%special%requests%'", ""},
			{"prefix", "kind LIKE 'PROMO%'", ""},
			{"suffix", "remark LIKE '%foxes wake'", ""},
			{"substring", "SUBSTRING(phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')", ""},
			{"lower", "LOWER(kind) = 'promo plated 12'", ""},
			{"lower_contains", "LOWER(remark) LIKE '%ideas%'", ""},
			{"locate", "LOCATE('ideas', remark) > 0", "strpos(remark, 'ideas') > 0"},
			{"regexp", "kind REGEXP '^(PROMO|LARGE) '", "regexp_replace(kind, '^(PROMO|LARGE) ', '') <> kind"},
			{"json", "attrs->>'$.tier' = 'gold'", "(CAST(attrs AS json) ->> 'tier') = 'gold'"},
		} {
			e, err := bind.Expression(&functions.Env{Collation: schema.DefaultCollation}, filter.exact, named)
			must(b, err)
			exact, err := dialect.Scalar(e, bindings)
			must(b, err)
			if filter.plain == "" {
				filter.plain = filter.exact
			}
			b.Run(dialect.String()+"/"+filter.name, func(b *testing.B) {
				bestExact, bestPlain := time.Hour, time.Hour
				for b.Loop() {
					want, plainTime := count(b, filter.plain)
					got, exactTime := count(b, exact+" <> 0")
					if bestExact, bestPlain = min(bestExact, exactTime), min(bestPlain, plainTime); got != want {
						b.Fatalf("counted %d rows, want %d", got, want)
					}
				}
				b.ReportMetric(float64(bestExact.Milliseconds()), "exact-ms")
				b.ReportMetric(float64(bestExact)/float64(bestPlain), "x-plain")
			})
		}
	}
}
