package backends_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

func perRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func BenchmarkShard(b *testing.B) {
	const count = 200_000
	table := keyed("t", varchar, schema.DecimalType(12, 2), schema.Type{Base: schema.DateTime}, schema.Type{Base: schema.Int})
	builder := backends.NewBuilder(table.Types())
	for i := range count {
		builder.AppendRow(row(i, schema.TextValue(fmt.Sprint("Customer number ", i)), decimal(fmt.Sprint(i, ".25")),
			schema.DateTimeValue(int64(i)*1e9), schema.IntValue(int64(i%100))))
	}
	batch := builder.Flush()
	for _, engine := range engines {
		s := newShard(b, engine)
		s.create(table)
		read := func(b *testing.B, sql string) {
			for b.Loop() {
				result, err := s.Query(b.Context(), "SELECT id, c1, c2, c3, c4 FROM t"+sql, table.Types())
				must(b, err)
				must(b, backends.Each(result, func(arrow.RecordBatch) error { return nil }))
			}
		}
		b.Run(engine.String()+"/fill", func(b *testing.B) {
			for b.Loop() {
				s.run(rewrite.Newest(engine).Truncate(table)...)
				batch.Retain()
				must(b, s.Fill(b.Context(), table, backends.BatchesOf(batch)))
			}
			perRow(b, count)
		})
		b.Run(engine.String()+"/scan", func(b *testing.B) { read(b, ""); perRow(b, count) })
		b.Run(engine.String()+"/point", func(b *testing.B) { read(b, " WHERE id = 77") })
	}
}

func BenchmarkCallback(b *testing.B) {
	s := newShard(b, schema.DuckDB)
	s.run("CREATE TABLE t AS SELECT n, 'Customer number ' || n AS name FROM range(1000000) s(n)")
	for name, call := range map[string]string{
		"weight": inGo(functions.Weight(&algebra.Column{T: varchar}), "name"),
		"sum":    inGo(bind(b, "+", bigint, bigint), "n", "n"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.integer("SELECT count(" + call + ") FROM t")
			}
			perRow(b, 1_000_000)
		})
	}
}

func BenchmarkWorkspace(b *testing.B) {
	engine, types := newEngine(b, b.TempDir()), []schema.Type{bigint}
	for b.Loop() {
		w, err := engine.Workspace(b.Context())
		must(b, err)
		_, err = w.Spool(b.Context(), "x1", types, batches(types, row(1)))
		must(b, err)
		_, err = collect(types)(w.Query(b.Context(), "SELECT sum(c1) FROM x1", types))
		must(b, err)
		w.Release()
	}
}
