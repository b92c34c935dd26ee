package rewrite_test

import (
	"testing"

	"kintsugi/testenv/fake"
)

// BenchmarkPlanning times the way from a statement's text to its stages' SQL.
func BenchmarkPlanning(b *testing.B) {
	c := fake.NewCatalog(b)
	for name, sql := range map[string]string{
		"point":    "SELECT id, customer_id, status, total FROM orders WHERE id = 77",
		"grouping": "SELECT status, AVG(total) FROM orders WHERE placed >= '2024-01-01' GROUP BY status ORDER BY status",
		"joins": `SELECT r.zone, p.family, SUM(l.amount) FROM orders o JOIN order_lines l ON l.order_id = o.id
			JOIN products p ON p.id = l.product_id JOIN customers c ON c.id = o.customer_id JOIN regions r ON r.name = c.region
			JOIN accounts a ON a.customer_id = c.id JOIN coupons k ON k.customer_id = c.id JOIN returns t ON t.order_id = o.id
			WHERE p.price > 10 GROUP BY r.zone, p.family`,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(c.Plan(b.Context(), nil, sql))(b)
			}
		})
	}
}
