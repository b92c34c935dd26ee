package cdc_test

import (
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

const (
	starTables = "tables: {dim_customer: {replicated: true}, sales: {hash: customer_key}}"

	starPipeline = `
tables:
- from: orders
  to: sales
  lookups:
    customer_key: {in: dim_customer, by: {customer_id: customer_id}, at: ordered_at}
- from: customers
  to: dim_customer
  dimension: 2
  valid_from: valid_from
  valid_to: valid_to
  current: is_current
  overwrite: name
  columns: {customer_id: id}`
)

func (w *world) star(rows ...string) {
	w.table("customers", "id INT PRIMARY KEY, name VARCHAR(20), city VARCHAR(20)")
	w.table("orders", "id INT PRIMARY KEY, customer_id INT, amount INT, ordered_at "+w.either("TIMESTAMP(6)", "TIMESTAMPTZ"))
	w.change(rows...)
	w.exec(`CREATE TABLE dim_customer (customer_key INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NOT NULL, name VARCHAR(20) NOT NULL,
city VARCHAR(20) DEFAULT 'unknown', valid_from DATETIME(6) NOT NULL, valid_to DATETIME(6), is_current BOOLEAN NOT NULL, UNIQUE (customer_id, valid_from))`,
		"CREATE TABLE sales (id INT, customer_key INT, amount INT, PRIMARY KEY (id, customer_key))")
	w.run(starPipeline)
}

const (
	history = `SELECT customer_id, name, city, is_current, valid_to IS NULL, valid_from = LAG(valid_to) OVER (PARTITION BY customer_id ORDER BY valid_from)
FROM dim_customer ORDER BY customer_id, valid_from`
	salesByCity = "SELECT id, city FROM sales JOIN dim_customer USING (customer_key) ORDER BY id"
)

func TestHistoryAndEarlyFacts(t *testing.T) {
	t.Parallel()
	for engine, layout := range map[schema.Engine]string{schema.MySQL: "pe", schema.Postgres: "me"} {
		t.Run(engine.String(), func(t *testing.T) {
			w := newWorld(t, engine, layout, starTables)
			w.star("INSERT INTO customers VALUES (1, 'Ann', 'Oslo')", "INSERT INTO orders VALUES (1, 1, 5, '2020-01-01')")
			w.shows(salesByCity, "1 Oslo")
			// All of this is one batch.
			w.pause()
			w.change("UPDATE customers SET city = 'Bern'", "INSERT INTO orders VALUES (2, 1, 5, CURRENT_TIMESTAMP(6))",
				"BEGIN; UPDATE customers SET city = 'Lima'; UPDATE customers SET city = 'Rome'; COMMIT", "UPDATE customers SET name = 'Anna'",
				"BEGIN; DELETE FROM customers; INSERT INTO customers VALUES (1, 'Anna', 'Rome'); COMMIT",
				"INSERT INTO orders VALUES (3, 1, 5, CURRENT_TIMESTAMP(6)), (4, 2, 5, CURRENT_TIMESTAMP(6))", "UPDATE orders SET amount = 6")
			w.resume()
			w.shows(salesByCity, "1 Oslo", "2 Bern", "3 Rome", "4 unknown")
			anna := []string{"1 Anna Oslo 0 0 NULL", "1 Anna Bern 0 0 1"}
			w.shows(history, append(anna, "1 Anna Rome 1 1 1", "2  unknown 0 0 NULL")...)

			w.change("INSERT INTO customers VALUES (2, 'Bo', 'Kyiv')", "DELETE FROM customers WHERE id = 1", "UPDATE orders SET customer_id = 2 WHERE id = 1")
			w.shows(salesByCity, "1 Kyiv", "2 Bern", "3 Rome", "4 Kyiv")
			w.change("INSERT INTO customers VALUES (1, 'Anna', 'Rome'), (3, 'Cy', 'Doha')")
			anna = append(anna, "1 Anna Rome 0 0 1", "1 Anna Rome 1 1 0")
			w.shows(history, append(anna, "2 Bo Kyiv 1 1 NULL", "3 Cy Doha 1 1 NULL")...)

			// A second copy keeps the history and the keys, and adds versions only for what differs.
			w.stop()
			w.change("UPDATE customers SET city = 'Riga' WHERE id = 2", "DELETE FROM customers WHERE id = 3", "DELETE FROM orders WHERE id = 3")
			w.run("generation: 2" + starPipeline)
			w.shows(history, append(anna, "2 Bo Kyiv 0 0 NULL", "2 Bo Riga 1 1 1", "3 Cy Doha 0 0 NULL")...)
			w.shows(salesByCity, "1 Kyiv", "2 Bern", "4 Kyiv")

			// Emptying a dimension on the router renumbers it, so its facts are copied again too.
			w.exec("TRUNCATE dim_customer")
			w.shows(salesByCity, "1 Riga", "2 Rome", "4 Riga")
		})
	}
}

func TestDimensionsThatOverwrite(t *testing.T) {
	w := newWorld(t, schema.MySQL, "ee", "")
	w.table("staff", "code VARCHAR(5) PRIMARY KEY, boss VARCHAR(5), hired DATE")
	w.change("INSERT INTO staff VALUES ('a', 'z', '2024-01-01'), ('b', NULL, '2024-01-01')")
	w.exec("CREATE TABLE dim_staff (k INT AUTO_INCREMENT PRIMARY KEY, code VARCHAR(5) NOT NULL UNIQUE, boss_key INT, date_key INT, present BOOLEAN)",
		"CREATE TABLE dates (date_key INT PRIMARY KEY, day DATE, KEY (day)); INSERT INTO dates VALUES (20240101, '2024-01-01')")
	w.run(`
tables:
- from: staff
  to: dim_staff
  dimension: 1
  current: present
  lookups:
    boss_key: {in: dim_staff, by: {code: boss}}
    date_key: {in: dates, by: {day: hired}}`)
	const all = "SELECT s.code, boss.code, s.date_key, s.present FROM dim_staff s LEFT JOIN dim_staff boss ON boss.k = s.boss_key ORDER BY 1"
	w.shows(all, "a z 20240101 1", "b NULL 20240101 1", "z NULL NULL 0")
	keys := w.lines(w.db, "SELECT k FROM dim_staff ORDER BY code")
	w.change("INSERT INTO staff VALUES ('Z', 'B', '2024-01-01')", "DELETE FROM staff WHERE code = 'b'", "UPDATE staff SET hired = '2024-01-02' WHERE code = 'a'")
	w.reaches(cdc.Stopped, "table dates has no row with day = 2024-01-02")
	w.exec("INSERT INTO dates VALUES (20240102, '2024-01-02')")
	w.shows(all, "a Z 20240102 1", "b NULL 20240101 0", "Z b 20240101 1")
	w.change("TRUNCATE staff")
	w.shows("SELECT k FROM dim_staff WHERE NOT present ORDER BY code", keys...)
}
