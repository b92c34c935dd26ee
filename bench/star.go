package bench

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"kintsugi/demo"
	"kintsugi/schema"
)

var star = &suite{name: "star", generate: generateStar}

// millionsOfSales gives the fact table, at any scale, about as many rows as TPC-H's.
const millionsOfSales = 6

func generateStar(ctx context.Context, db *sql.DB, scale float64, dir string) (*dataset, error) {
	retail, err := demo.Retail(millionsOfSales*scale, 1)
	if err != nil {
		return nil, err
	}
	data, path := &dataset{queries: starQueries}, filepath.Join(dir, "literals")
	for _, generated := range retail.Tables {
		// The router does not enforce foreign keys, so the baseline is spared them too.
		columns, _, _ := strings.Cut(generated.Definition, ",\nFOREIGN KEY")
		t := table{name: generated.Name, placement: generated.Placement, columns: strings.ReplaceAll(columns, "BOOLEAN", "TINYINT")}
		if t.name == "sales" {
			t.indexes, t.checksum = []string{"customer_id"}, "COUNT(*), SUM(product_id), SUM(amount), MAX(day), SUM(LENGTH(channel))"
		}
		if err := writeLiterals(path, generated); err != nil {
			return nil, err
		}
		if err := execAll(ctx, db, t.definition(schema.DuckDB)[0],
			"CREATE OR REPLACE TABLE literals AS FROM read_csv("+quote(path)+", header = false, delim = ',', quote = '''', nullstr = 'NULL')",
			"INSERT INTO "+t.name+" FROM literals"); err != nil {
			return nil, err
		}
		data.tables = append(data.tables, t)
	}
	return data, nil
}

func writeLiterals(path string, t demo.Table) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for id := 1; id <= t.Rows; id++ {
		_, _ = out.Write(append(t.AppendRow(out.AvailableBuffer(), id), '\n')) // Flush reports a failure.
	}
	return errors.Join(out.Flush(), file.Close())
}

var starQueries = []query{
	{"total", `SELECT COUNT(*), SUM(amount), AVG(quantity) FROM sales`},
	{"quarter", `SELECT SUM(s.amount) FROM sales s JOIN dates d ON d.day = s.day
WHERE d.year = 2023 AND d.quarter = 4 AND s.quantity BETWEEN 2 AND 4`},
	{"departments", demo.Queries[0].SQL},
	{"months", `SELECT d.year, d.month, s.channel, SUM(s.amount) FROM sales s JOIN dates d ON d.day = s.day
GROUP BY d.year, d.month, s.channel ORDER BY d.year, d.month, s.channel`},
	{"cube", `SELECT t.region, c.segment, d.year, SUM(s.amount) FROM sales s
JOIN stores t ON t.id = s.store_id JOIN customers c ON c.id = s.customer_id JOIN dates d ON d.day = s.day
GROUP BY t.region, c.segment, d.year ORDER BY t.region, c.segment, d.year`},
	{"drill", `SELECT t.city, g.name, SUM(s.quantity) FROM sales s
JOIN stores t ON t.id = s.store_id JOIN products p ON p.id = s.product_id JOIN categories g ON g.id = p.category_id
JOIN customers c ON c.id = s.customer_id JOIN dates d ON d.day = s.day
WHERE t.region = 'Europe' AND g.department = 'Kitchen' AND c.segment = 'Business' AND d.is_weekend = 1
GROUP BY t.city, g.name ORDER BY t.city, g.name`},
	{"customers", `SELECT c.id, c.country, SUM(s.amount) AS spent FROM sales s JOIN customers c ON c.id = s.customer_id
WHERE c.segment = 'Hospitality' GROUP BY c.id, c.country ORDER BY spent DESC, c.id LIMIT 10`},
	{"reach", `SELECT store_id, COUNT(DISTINCT customer_id), COUNT(DISTINCT product_id) FROM sales GROUP BY store_id ORDER BY store_id`},
	{"ranks", `SELECT category_id, id, revenue FROM (
SELECT p.category_id, p.id, SUM(s.amount) AS revenue, RANK() OVER (PARTITION BY p.category_id ORDER BY SUM(s.amount) DESC) AS place
FROM sales s JOIN products p ON p.id = s.product_id GROUP BY p.category_id, p.id) ranked
WHERE place <= 3 ORDER BY category_id, revenue DESC, id`},
	{"lapsed", `SELECT c.segment, COUNT(*) FROM customers c
WHERE NOT EXISTS (SELECT 1 FROM sales s WHERE s.customer_id = c.id AND s.day >= '2024-10-01')
GROUP BY c.segment ORDER BY c.segment`},
}
