package cdc_test

import (
	"testing"

	"kintsugi/schema"
)

func TestTargetsInOtherDatabases(t *testing.T) {
	w := newWorld(t, schema.MySQL, "e", "")
	w.table("sales", "id INT PRIMARY KEY, city VARCHAR(10)")
	w.change("INSERT INTO sales VALUES (1, 'Oslo')")
	w.exec("CREATE DATABASE marts", "CREATE TABLE `sales.all` (id INT PRIMARY KEY, city VARCHAR(10))",
		"CREATE TABLE marts.cities (k INT AUTO_INCREMENT PRIMARY KEY, city VARCHAR(10) NOT NULL, UNIQUE KEY (city))",
		"CREATE TABLE marts.sales (id INT PRIMARY KEY, k INT)", "CREATE TABLE sales (id INT PRIMARY KEY)")
	w.run("tables:\n- {from: sales, to: shop.sales}\n- {from: sales, to: '`sales.all`'}\n" +
		"- {from: sales, to: marts.sales, lookups: {k: {in: marts.cities, by: {city: city}}}}")
	w.change("INSERT INTO sales VALUES (2, 'Turku')")
	w.shows("SELECT CONCAT(id, c.city) FROM marts.sales JOIN marts.cities c USING (k) JOIN sales s USING (id) "+
		"JOIN `sales.all` USING (id) ORDER BY 1", "1Oslo", "2Turku")
}
