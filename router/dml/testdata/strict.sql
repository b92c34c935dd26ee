-- In strict mode, a warning from an expression fails a statement that changes data.
CREATE TABLE orders (id INT PRIMARY KEY, name VARCHAR(20), x DECIMAL(8,2), n INT, d DATE, doc JSON, o VARCHAR(60))
INSERT INTO orders VALUES (1, 'abc', 1, 0, '9999-12-31', '"abc"', NULL), (2, '12', 2, 3, '2024-02-29', '12', NULL), (3, '1x', 0, NULL, NULL, '[]', NULL), (4, NULL, NULL, 0, NULL, NULL, NULL), (5, ' 7 ', 4, 2, '2020-01-01', '"7"', NULL)
INSERT INTO orders (id, x) VALUES (6, 1 / 0)
INSERT INTO orders (id, x) VALUES (6, 'a' + 1)
INSERT INTO orders (id, x) SELECT id + 10, 1 / x FROM orders
INSERT INTO orders (id, x) SELECT 20, SUM(name) FROM orders
INSERT INTO orders (id, x) SELECT 20, AVG(x) / MIN(n) FROM orders
INSERT INTO orders (id) VALUES (1) ON DUPLICATE KEY UPDATE x = x / n
CREATE TABLE lines_ AS SELECT id AS order_id, x / n AS q FROM orders -- only
UPDATE orders SET x = 1 / x
DELETE FROM orders WHERE name = 0
DELETE FROM orders WHERE name IN (0, 1)
DELETE FROM orders WHERE name
DELETE FROM orders WHERE NOT name
DELETE FROM orders WHERE id = '1x'
DELETE FROM orders WHERE n IN ('a', 9)
DELETE FROM orders WHERE n BETWEEN 'a' AND 'b'
DELETE FROM orders WHERE d = name
UPDATE orders SET o = x / n WHERE id = 1
UPDATE orders SET o = x % n WHERE id = 1
UPDATE orders SET o = x DIV n WHERE id = 1
UPDATE orders SET o = 1e0 / n WHERE id = 1
UPDATE orders SET o = name DIV 1 WHERE id = 1
UPDATE orders SET o = name + 1 WHERE id = 1
UPDATE orders SET o = IF(name, 1, 2) WHERE id = 1
UPDATE orders SET o = LEFT('abc', name) WHERE id = 1
UPDATE orders SET o = LN(n) WHERE id = 1
UPDATE orders SET o = LOG(1, x) WHERE id = 1
UPDATE orders SET o = LOG2(n) WHERE id = 1
UPDATE orders SET o = CAST(name AS SIGNED) WHERE id = 1
UPDATE orders SET o = CAST('1.5' AS SIGNED) WHERE id = 1
UPDATE orders SET o = CAST('' AS SIGNED) WHERE id = 1
UPDATE orders SET o = CAST(name AS DECIMAL) WHERE id = 1
UPDATE orders SET o = CAST('1x' AS DECIMAL) WHERE id = 1
UPDATE orders SET o = CAST(x * 1000 AS DECIMAL(3,1)) WHERE id = 1
UPDATE orders SET o = CAST(name AS CHAR(2)) WHERE id = 1
UPDATE orders SET o = CAST(name AS BINARY(2)) WHERE id = 1
UPDATE orders SET o = CAST(name AS DATE) WHERE id = 1
UPDATE orders SET o = CAST(n AS DATE) WHERE id = 1
UPDATE orders SET o = CAST('2020-01-01x' AS DATE) WHERE id = 1
UPDATE orders SET o = CAST(name AS TIME) WHERE id = 1
UPDATE orders SET o = YEAR(name) WHERE id = 1
UPDATE orders SET o = HOUR(name) WHERE id = 1
UPDATE orders SET o = DATEDIFF(name, d) WHERE id = 1
UPDATE orders SET o = DATE_FORMAT(name, '%Y') WHERE id = 1
UPDATE orders SET o = LAST_DAY(name) WHERE id = 1
UPDATE orders SET o = name + INTERVAL 1 DAY WHERE id = 1
UPDATE orders SET o = d + INTERVAL 1 DAY WHERE id = 1
UPDATE orders SET o = STR_TO_DATE(name, '%Y-%m-%d') WHERE id = 1
UPDATE orders SET o = STR_TO_DATE('2020-01-01x', '%Y-%m-%d') WHERE id = 1
UPDATE orders SET o = SEC_TO_TIME(x * 9999999) WHERE id = 1
UPDATE orders SET o = CAST(doc AS SIGNED) WHERE id = 1
UPDATE orders SET o = doc + 0 WHERE id = 1
UPDATE orders SET o = UNHEX('x') WHERE id = 1
UPDATE orders SET o = INET_ATON(name) WHERE id = 1

-- What raises no warning, and what a guard keeps from one.
UPDATE orders SET o = CONCAT('' + 0, ' 12 ' + 0, CAST(' 12 ' AS SIGNED), CAST('-1' AS UNSIGNED), CAST('.5' AS DECIMAL(3,1)), CAST('2020-01-01 10:00:00' AS DATE))
UPDATE orders SET o = COALESCE(NULL / n, SQRT(-1), x / 100)
UPDATE orders SET o = x / NULLIF(n, 0)
UPDATE orders SET o = CASE WHEN n <> 0 THEN x / n END
UPDATE orders SET o = IF(n = 0, NULL, x DIV n)
UPDATE orders SET x = IF(id > 0, x, 1 / 0)
UPDATE orders SET o = COALESCE(id, 1 DIV n)
UPDATE orders SET o = n <> 0 AND x / n > 1
UPDATE orders SET o = n = 0 OR x / n > 1
UPDATE orders SET o = x / n WHERE n <> 0
UPDATE orders SET o = 1 / x WHERE n > 0
UPDATE orders SET o = 'a' WHERE n <> 0 AND x / n > 1
UPDATE orders SET o = 'b' WHERE n > 0 AND 1 / x > 0.3
UPDATE orders SET o = 'c' WHERE n = 0 OR x / n > 1
UPDATE orders SET o = 'd' WHERE n <> 0 AND x / n = id
UPDATE orders SET o = CAST(name AS SIGNED) WHERE name REGEXP '^[0-9]+$'
UPDATE orders SET o = 'e' WHERE name REGEXP '^[0-9]+$' AND CAST(name AS SIGNED) > 5
UPDATE orders SET o = 'f' WHERE name = 12 AND id = '2'
UPDATE orders SET o = doc + 1 WHERE id IN (2, 5)
UPDATE orders SET o = d + INTERVAL 1 DAY WHERE d < '9999-01-01'
UPDATE orders SET o = ('2020-01-01' + INTERVAL id DAY) + 0
UPDATE orders a JOIN orders b ON a.id = b.n SET a.x = a.x / b.n WHERE b.x <> 0 AND a.id / b.x > 0
UPDATE orders SET o = 'g' WHERE id IN (SELECT n FROM (SELECT n, x / n AS q FROM orders WHERE n <> 0) s WHERE q > 1)
INSERT INTO orders (id, x, o) SELECT id + 30, AVG(x), VAR_SAMP(x) FROM orders GROUP BY id
SELECT id, x / n, name + 1 FROM orders WHERE name = 0

-- IGNORE and sql_mode.
INSERT IGNORE INTO orders (id, x) VALUES (6, 1 / 0)
UPDATE IGNORE orders SET o = x / n
DELETE IGNORE FROM orders WHERE name = 1
SET sql_mode = 'STRICT_ALL_TABLES'
UPDATE orders SET o = x DIV n
UPDATE orders SET o = name + 1
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'
UPDATE orders SET o = name + 1
SET sql_mode = DEFAULT

-- Generated columns and checks.
ALTER TABLE orders ADD q DECIMAL(12,4) AS (x / n) STORED -- only
CREATE TABLE lines_ (order_id INT PRIMARY KEY, a INT, b INT, q DECIMAL(8,2) AS (1 / a), CHECK (1 / b > 0))
INSERT INTO lines_ (order_id, a, b) VALUES (1, 0, 1)
INSERT INTO lines_ (order_id, a, b) VALUES (1, 1, 0)
INSERT INTO lines_ (order_id, a, b) VALUES (1, 1, 1)
UPDATE lines_ SET a = 0
INSERT IGNORE INTO lines_ (order_id, a, b) VALUES (2, 0, 1)
