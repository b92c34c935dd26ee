CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), total DECIMAL(7,2) NOT NULL DEFAULT 0, n TINYINT)
CREATE TABLE lines_ (order_id INT, line INT, qty INT, PRIMARY KEY (order_id, line))
CREATE TABLE copies (status VARCHAR(9) PRIMARY KEY, rate DECIMAL(3,2))
INSERT INTO orders WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 400) SELECT i, ELT(i % 4 + 1, 'new', 'Paid', 'paid'), i * 1.25, i % 100 FROM s
INSERT INTO lines_ SELECT id, 1, n FROM orders WHERE id % 5 > 0
INSERT INTO lines_ SELECT id, 2, n + 1 FROM orders WHERE id % 7 = 0
INSERT INTO copies VALUES ('new', 0.5), ('PAID', 1.1)
CREATE TABLE per_order (PRIMARY KEY (order_id)) SELECT order_id, COUNT(*) n, SUM(qty) total, AVG(qty) mean, MAX(qty) most FROM lines_ GROUP BY order_id -- only
SELECT * FROM per_order
CREATE TABLE ranked (order_id INT, place BIGINT UNSIGNED, running DECIMAL(9,0), PRIMARY KEY (order_id, place))
INSERT INTO ranked SELECT order_id, ROW_NUMBER() OVER w, SUM(qty) OVER w FROM lines_ WINDOW w AS (PARTITION BY order_id ORDER BY line)
UPDATE orders SET total = total * 1.015 WHERE status = 'PAID'
UPDATE orders SET status = 'paid' WHERE status = 'paid'
UPDATE orders SET n = n / 3, total = n + 0.5, n = n + total WHERE id < 50
UPDATE orders SET total = DEFAULT, status = NULL WHERE id = 7
UPDATE orders SET n = n + 100
UPDATE orders SET total = NULL WHERE id = 1
UPDATE orders SET nothing = 1
UPDATE orders SET n = 0 WHERE nothing = 1
UPDATE orders SET n = 1 WHERE FALSE
UPDATE orders SET n = -1 ORDER BY total DESC, id LIMIT 5
UPDATE orders SET id = id + 1000 WHERE id > 390
UPDATE orders SET id = id + 1 WHERE id > 1000 ORDER BY id DESC
UPDATE orders SET id = 2 WHERE id = 1
UPDATE orders o SET total = (SELECT COALESCE(SUM(qty), 0) FROM lines_ l WHERE l.order_id = o.id) WHERE o.id < 100
UPDATE orders o JOIN copies c ON c.status = o.status SET o.total = o.total * c.rate
UPDATE orders JOIN lines_ ON order_id = id SET n = 42 WHERE qty > 90
UPDATE orders o LEFT JOIN lines_ l ON l.order_id = o.id AND l.line = 2 SET o.status = 'two', l.qty = 0 WHERE o.id < 30
UPDATE orders, copies SET status = 'x'
UPDATE copies SET status = 'Open' WHERE status = 'NEW'
DELETE FROM orders WHERE id = 3
DELETE FROM orders WHERE id = 3
DELETE FROM orders WHERE status LIKE 'pa%' AND id > 100
DELETE FROM orders ORDER BY total, id LIMIT 4
DELETE FROM lines_ WHERE order_id NOT IN (SELECT id FROM orders)
DELETE lines_ FROM lines_ JOIN orders ON id = order_id WHERE status IS NULL
DELETE o, l FROM orders o LEFT JOIN lines_ l ON l.order_id = o.id WHERE o.id BETWEEN 10 AND 30 -- only
SELECT * FROM orders
SELECT * FROM lines_
DELETE FROM lines_
DELETE FROM copies WHERE rate > 1

-- Rows that no key tells apart
CREATE TABLE heap (a INT, s VARCHAR(5), f DOUBLE)
INSERT INTO heap VALUES (1, 'a', 0.1), (1, 'a', 0.1), (1, 'a', 0.1), (1, 'A', 0.1), (2, NULL, NULL), (2, NULL, NULL), (NULL, NULL, NULL), (3, 'c', 3)
UPDATE heap SET a = a + 1 WHERE a < 3
UPDATE heap SET f = 5 WHERE a = 3 AND s IS NULL LIMIT 1
DELETE FROM heap WHERE BINARY s = 'a' LIMIT 1
UPDATE heap JOIN orders ON orders.id % 10 = heap.a SET heap.f = 9 WHERE heap.a = 2
UPDATE heap SET s = 'in' WHERE a IN (SELECT id - 28 FROM orders)
DELETE heap FROM heap JOIN orders ON orders.id % 10 = heap.a WHERE heap.f = 9
DELETE FROM heap WHERE a IS NULL
CREATE TABLE keyed_heap (a INT, n INT)
INSERT INTO keyed_heap SELECT id % 10, 0 FROM orders
UPDATE keyed_heap SET a = a + 1
SELECT COUNT(*) FROM keyed_heap WHERE a = 4
CREATE TABLE bands (id INT PRIMARY KEY, at_ DATETIME DEFAULT '2000-01-01' ON UPDATE CURRENT_TIMESTAMP, n INT) -- only
INSERT INTO bands (id, n) VALUES (1, 1), (15, 2), (25, 3)
UPDATE bands SET id = 30 - id, n = 0 WHERE id <> 15 -- only
UPDATE bands SET n = 2 WHERE id = 15 -- only
SELECT id, n, at_ > NOW() - INTERVAL 1 HOUR FROM bands WHERE id > 20 OR id < 16
