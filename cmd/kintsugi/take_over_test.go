package main

import (
	"slices"
	"strings"
	"testing"
)

func TestAnAdoptedTableIsTakenOver(t *testing.T) {
	f := newFleet(t, "mpe", 1)
	onMySQL, onPostgres := f.databases[0], f.databases[1]
	onMySQL.Exec(t, "CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, note VARCHAR(20) DEFAULT 'none', day DATE)",
		"INSERT INTO orders SELECT 2 * n, CONCAT('Zoë ', n), '2024-01-31' FROM "+numbered(500))
	onPostgres.Exec(t, "CREATE TABLE orders (id SERIAL PRIMARY KEY, note VARCHAR(20) DEFAULT 'none', day DATE)",
		"INSERT INTO orders SELECT 2 * n - 1, NULL, '2024-02-29' FROM generate_series(1, 500) AS n",
		"CREATE VIEW recent AS SELECT id FROM orders")
	const adopted = uncached + "tables: {orders: {modulo: id, shards: [s1, s2], take_over: {hash: id}}, recent: {shard: s2}}"
	f.list(t, "1 2 3", adopted)
	r := run(t, f.routers[0])
	const all = "SELECT * FROM orders ORDER BY id"
	rows, err := ask(r.db, all)
	sure(t, err)
	refused := func(says ...string) {
		t.Helper()
		fails(t, kintsugi(t, "reshard", "--topology", r.Path), says...)
		f.leavesNoRemains(t)
	}
	contains(t, reshards(t, r.Cluster, "--dry-run"), "{modulo: id, shards: [s1, s2]} to {hash: id, shards: [s1, s2, s3]}", "1,000 rows")
	refused("the shards' view recent reads it")
	onPostgres.Exec(t, "DROP VIEW recent")
	onMySQL.Exec(t, "UPDATE IGNORE orders SET day = '0000-00-00' WHERE id = 4")
	refused("column day has the date 0000-00-00")
	onMySQL.Exec(t, "UPDATE orders SET day = '2024-01-31'")

	// The application writes during the copy, which readers outlast.
	r.exec(t, "CALL kintsugi_reshard('start', 500)")
	r.awaitMove(t, "copying")
	onMySQL.Exec(t, "UPDATE orders SET note = 'late' WHERE id = 2")
	contains(t, succeeds(t, kintsugi(t, "check", "--topology", r.Path)), "run kintsugi reshard to take it over")
	r.gives(t, "SELECT COUNT(*) FROM orders", "1000")
	reshards(t, r.Cluster)
	r.gives(t, all, strings.Replace(rows, "2 Zoë 1 ", "2 late ", 1))

	r.exec(t, "INSERT INTO orders () VALUES ()", "ALTER TABLE orders ADD n INT")
	r.gives(t, "SELECT * FROM orders WHERE id > 1000", "1001 none NULL NULL")
	r.gives(t, "SELECT COUNT(DISTINCT _shard) FROM orders", "3")
	for shard := 1; shard <= 2; shard++ {
		names := f.tablesOn(t, shard)
		if slices.Contains(names, "orders") || !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "kintsugi$old_orders_") }) {
			t.Errorf("s%d has %v", shard, names)
		}
	}
	f.list(t, "1 2- 3", uncached+"tables: {orders: {hash: id}}")
	reshards(t, r.Cluster)
	r.gives(t, "SELECT COUNT(*), COUNT(DISTINCT _shard) FROM orders", "1001 2")
	r.exec(t, "TRUNCATE orders", "RENAME TABLE orders TO past", "INSERT INTO past (id) VALUES (1)")
	r.gives(t, "SELECT COUNT(*) FROM past", "1")
}
