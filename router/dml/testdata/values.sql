-- Documents keep the SQL types of their parts, through every kind of write.
CREATE TABLE orders (id INT PRIMARY KEY, doc JSON)
INSERT INTO orders WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 30) SELECT i, JSON_OBJECT('n', i * 0.50, 'd', DATE '2024-02-27' + INTERVAL i DAY, 't', SEC_TO_TIME(i * 36000), 'b', X'00ff', 's', '2024-02-29') FROM s
UPDATE orders SET doc = JSON_SET(doc, '$.u', CAST(id AS UNSIGNED)) WHERE id % 2 = 0
UPDATE orders SET id = id + 100 WHERE id % 3 = 0
SELECT id, JSON_TYPE(doc->'$.n'), JSON_TYPE(doc->'$.d'), JSON_TYPE(doc->'$.t'), JSON_TYPE(doc->'$.b'), JSON_TYPE(doc->'$.s'), JSON_TYPE(doc->'$.u') FROM orders
SELECT id, doc->>'$.n', doc->>'$.d', doc->>'$.b', CONCAT(doc), LENGTH(doc) FROM orders
SELECT id FROM orders WHERE doc->'$.d' > DATE '2024-03-10' AND doc->'$.t' > CAST(TIME '99:00:00' AS JSON)
SELECT a.id, b.id FROM orders a JOIN orders b ON a.doc->'$.d' = b.doc->'$.s' OR a.doc->'$.n' = b.doc->'$.u'
CREATE TABLE lines_ (order_id INT PRIMARY KEY, doc JSON)
INSERT INTO lines_ SELECT id + 1, doc FROM orders
SELECT order_id, JSON_TYPE(doc->'$.n'), JSON_TYPE(doc->'$.d'), JSON_TYPE(doc->'$.u') FROM lines_
DROP TABLE orders, lines_

-- Text in other character sets.
CREATE TABLE orders (id INT PRIMARY KEY, wide VARCHAR(4) CHARACTER SET utf16, russian VARCHAR(9) CHARACTER SET cp1251, japanese TINYTEXT CHARACTER SET sjis, long_wide TINYTEXT CHARACTER SET utf32, raw VARBINARY(20))
INSERT INTO orders (id, wide, russian, japanese) VALUES (1, 'Café', 'Ёж', '表'), (2, 'CAFE', 'ёж ', 'ｱ'), (3, '東京😀', 'яма', 'a'), (4, 12, X'E6', 'A'), (5, X'41', NULL, '文'), (6, '', 'a', '')
INSERT INTO orders (id, russian) VALUES (7, '東')
INSERT INTO orders (id, wide) VALUES (7, 'abcde')
INSERT INTO orders (id, long_wide) VALUES (7, REPEAT('a', 63))
INSERT INTO orders (id, long_wide) VALUES (8, REPEAT('a', 64))
UPDATE orders SET raw = wide
SELECT id, DENSE_RANK() OVER (ORDER BY wide), DENSE_RANK() OVER (ORDER BY russian), DENSE_RANK() OVER (ORDER BY japanese) FROM orders
SELECT UPPER(TRIM(russian)) r, COUNT(*), MAX(japanese) FROM orders GROUP BY r
SELECT id, russian FROM orders WHERE wide = 'cafe' OR russian LIKE 'Я%' ORDER BY russian, id LIMIT 3
SET group_concat_max_len = 21
SELECT HEX(GROUP_CONCAT(wide ORDER BY id)) FROM orders WHERE id < 3
SET group_concat_max_len = 12
SELECT HEX(GROUP_CONCAT(wide ORDER BY id)) FROM orders WHERE id < 3
SELECT JSON_ARRAY(wide) FROM orders -- refused: CONVERT(... USING utf8mb4)
SELECT CONVERT(X'81' USING cp1250) -- refused: no Unicode characters of their own
SET NAMES utf16 -- refused: not supported as the connection's character set
DROP TABLE orders

-- What PostgreSQL cannot compute is an error there.
CREATE TABLE orders (id INT PRIMARY KEY, name TEXT, doc JSON)
INSERT INTO orders WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 30) SELECT i, IF(i % 2, 'İȺbc', 'İȺȺbc'), JSON_ARRAY('a\0') FROM s
SELECT id FROM orders WHERE LOWER(name) LIKE '%c' -- refused: kintsugi_pushdown
SELECT id FROM orders WHERE doc->>'$[0]' = 'a' -- refused: Unicode escape
-- The router computes it, as it does whatever follows a LIMIT.
SELECT id FROM (SELECT * FROM orders ORDER BY id LIMIT 30) o WHERE LOWER(name) LIKE '%c' AND LENGTH(doc->>'$[0]') = 2
