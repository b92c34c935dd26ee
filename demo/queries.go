package demo

// Query is a question about the data.
type Query struct{ Title, SQL string }

// Queries show one way each in which work moves to the shards.
var Queries = []Query{
	{"Revenue by department. Each shard joins its sales to its copy of the dimensions, and sends partial sums.",
		`SELECT c.department, COUNT(*) AS sales, SUM(s.amount) AS revenue, AVG(s.amount) AS average
FROM sales s
JOIN products p ON p.id = s.product_id
JOIN categories c ON c.id = p.category_id
JOIN dates d ON d.day = s.day
WHERE d.year = 2024
GROUP BY c.department
ORDER BY revenue DESC`},
	{"The best customers. A customer's sales lie on the customer's shard, so the join moves no rows.",
		`SELECT c.id, c.country, SUM(s.amount) AS spent
FROM sales s
JOIN customers c ON c.id = s.customer_id
WHERE c.segment = 'hospitality'
GROUP BY c.id, c.country
ORDER BY spent DESC, c.id
LIMIT 5`},
	{"One customer's latest purchases. The key picks one shard.",
		`SELECT s.day, p.name, s.quantity, s.amount
FROM sales s
JOIN products p ON p.id = s.product_id
WHERE s.customer_id = 7
ORDER BY s.id DESC
LIMIT 5`},
}
