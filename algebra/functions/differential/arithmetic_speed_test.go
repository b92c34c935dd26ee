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

const saleRows = `CREATE TABLE sales AS SELECT CAST(hash(i) % 10000000 * 0.01 AS DECIMAL(15,2)) AS price, CAST(i % 11 * 0.01 AS DECIMAL(15,2)) AS discount,
	CAST(1 + i % 50 AS INTEGER) AS quantity, TIMESTAMP '2020-01-01' + to_seconds(i * 37) AS sold FROM range(2000000) AS series(i)`

// BenchmarkArithmetic times exact forms on DuckDB beside its own operators, which divide in doubles and fail past 18 digits.
func BenchmarkArithmetic(b *testing.B) {
	s := startServers(b)
	must(b, s.shards[rewrite.DuckDB].Exec(b.Context(), saleRows))
	named, bindings := map[string]algebra.Expr{}, map[*algebra.Column]rewrite.Binding{}
	for name, t := range map[string]schema.Type{
		"price": schema.DecimalType(15, 2), "discount": schema.DecimalType(15, 2), "quantity": {Base: schema.Int}, "sold": {Base: schema.DateTime},
	} {
		column := &algebra.Column{Name: name, T: t}
		named[name], bindings[column] = column, rewrite.Binding{Value: name}
	}
	for _, c := range []struct{ name, exact, plain string }{
		{"product", "price * (1 - discount)", "price * (1 - discount)"},
		{"quotient", "price / quantity", "price / quantity"},
		{"round", "ROUND(price * (1 - discount), 2)", "round(price * (1 - discount), 2)"},
		{"bucket", "FLOOR(UNIX_TIMESTAMP(sold) / 300)", "floor(epoch(sold) / 300)"},
		{"zone", "CONVERT_TZ(sold, 'UTC', 'Europe/Paris')", "sold + INTERVAL 1 HOUR"},
	} {
		e, err := bind.Expression(&functions.Env{Collation: schema.DefaultCollation}, c.exact, named)
		must(b, err)
		exact, err := rewrite.DuckDB.Scalar(e, bindings)
		must(b, err)
		b.Run(c.name, func(b *testing.B) {
			best := map[string]time.Duration{exact: time.Hour, c.plain: time.Hour}
			for b.Loop() {
				for sql, least := range best {
					start := time.Now()
					must(b, s.shards[rewrite.DuckDB].Exec(b.Context(), "SELECT max("+sql+") FROM sales"))
					best[sql] = min(least, time.Since(start))
				}
			}
			b.ReportMetric(float64(best[exact].Milliseconds()), "exact-ms")
			b.ReportMetric(float64(best[exact])/float64(best[c.plain]), "x-plain")
		})
	}
}
