-- Generated columns
CREATE TABLE lines_ (order_id INT PRIMARY KEY, qty INT NOT NULL, price DECIMAL(7,2), total DECIMAL(9,1) AS (qty * price) STORED, label VARCHAR(9) GENERATED ALWAYS AS (CONCAT('it''s ', FLOOR(total))) VIRTUAL, note TEXT, KEY (label))
INSERT INTO lines_ (order_id, qty, price) VALUES (1, 3, 1.25), (2, 4, NULL), (3, 1, 9)
INSERT INTO lines_ VALUES (4, 2, 2, DEFAULT, DEFAULT, 'x')
INSERT INTO lines_ VALUES (5, 2, 2, 4, DEFAULT, 'x')
INSERT INTO lines_ (order_id, qty, total) SELECT 5, 1, 1 FROM lines_ WHERE FALSE
INSERT INTO lines_ (order_id, qty, price) VALUES (5, 1000, 1000)
INSERT INTO lines_ (order_id, qty, price) SELECT order_id + 10, qty, price FROM lines_
INSERT INTO lines_ (order_id, qty, price) VALUES (1, 5, 2) ON DUPLICATE KEY UPDATE qty = 7, note = total + VALUES(total), label = DEFAULT
REPLACE INTO lines_ (order_id, qty, price) VALUES (2, 5, 2)
UPDATE lines_ SET qty = qty + 1, note = total WHERE order_id = 3
UPDATE lines_ SET price = 3
UPDATE lines_ SET note = 'n' WHERE order_id = 4
UPDATE lines_ SET total = DEFAULT WHERE order_id = 4
UPDATE lines_ SET total = 1 WHERE FALSE
SELECT order_id FROM lines_ WHERE label = 'IT''S 24'
ALTER TABLE lines_ ADD twice INT AS (qty * 2) NOT NULL AFTER qty
ALTER TABLE lines_ MODIFY total DECIMAL(9,1) AS (qty + price) STORED
ALTER TABLE lines_ MODIFY total DECIMAL(9,1) AS (qty + price)
ALTER TABLE lines_ DROP price
ALTER TABLE lines_ RENAME COLUMN qty TO n
ALTER TABLE lines_ ALTER total SET DEFAULT 1
CREATE TABLE plain_copy SELECT * FROM lines_
CREATE TABLE twin LIKE lines_
INSERT INTO twin (order_id, qty, price) SELECT order_id, qty, price FROM lines_
ALTER TABLE lines_ MODIFY total DECIMAL(9,1)
UPDATE lines_ SET total = 5
-- A generated shard key moves its row.
CREATE TABLE by_code (name VARCHAR(9), code VARCHAR(9) AS (UPPER(name)) STORED PRIMARY KEY)
INSERT INTO by_code (name) VALUES ('a'), ('b'), ('c')
UPDATE by_code SET name = CONCAT(name, 'x')
UPDATE by_code SET name = 'bx' WHERE code = 'AX'
SELECT name FROM by_code WHERE code = 'CX'
-- A virtual column follows the reader's time zone, and a stored one the writer's.
CREATE TABLE heap (at TIMESTAMP NULL, seen DATE AS (DATE(at)), kept DATE AS (DATE(at)) STORED)
INSERT INTO heap (at) VALUES ('2024-01-01 23:00:00')
SET time_zone = '+05:00'
INSERT INTO heap (at) VALUES ('2024-03-01 01:00:00')
UPDATE heap SET at = at + INTERVAL 1 MINUTE WHERE seen = '2024-01-02'
SET time_zone = '+00:00'
SELECT * FROM heap
CREATE TABLE bad (a INT, b INT AS (RAND()))
CREATE TABLE bad (a INT, b DATETIME AS (NOW()))
CREATE TABLE bad (a INT, b INT AS (@x))
CREATE TABLE bad (a INT, b INT AS ((SELECT 1)))
CREATE TABLE bad (a INT, b INT AS (SUM(a)))
CREATE TABLE bad (a INT, b INT AS (c), c INT AS (a))
CREATE TABLE bad (a INT, b INT AS (nothing))
CREATE TABLE bad (a INT, b INT AS (a +))
CREATE TABLE bad (a INT AUTO_INCREMENT KEY, b INT AS (a))
CREATE TABLE bad (a INT, b INT AS (a) PRIMARY KEY)
-- Defaults that read the row
CREATE TABLE spans (id INT PRIMARY KEY, ends INT DEFAULT (starts + 7), starts INT DEFAULT 1, secret INT DEFAULT 4 INVISIBLE) -- only
INSERT INTO spans (id) VALUES (1)
INSERT INTO spans (id, starts, ends) VALUES (2, 5, DEFAULT), (3, 5, 6)
UPDATE spans SET starts = 20, ends = DEFAULT WHERE id = 3
ALTER TABLE spans DROP starts -- only
ALTER TABLE spans ALTER secret SET VISIBLE -- only
SELECT * FROM spans
-- Checks
CREATE TABLE stock (id INT PRIMARY KEY, n INT CHECK (n >= 0) NOT NULL CONSTRAINT loose CHECK (n < 5) NOT ENFORCED, kind VARCHAR(9), most INT, CHECK (kind IN ('a', 'b')), CONSTRAINT fits CHECK (stock.n <= most))
INSERT INTO stock VALUES (1, 1, 'A', 9), (2, 7, NULL, NULL), (3, 0, 'b', 0)
INSERT INTO stock VALUES (4, 1, 'a', 1), (5, -1, 'a', 1)
INSERT INTO stock VALUES (4, 1, 'c', 1)
INSERT INTO stock SELECT id + 10, n, kind, 0 FROM stock
INSERT INTO stock VALUES (1, 1, 'a', 1) ON DUPLICATE KEY UPDATE n = 10
REPLACE INTO stock VALUES (1, 2, 'a', 1)
UPDATE stock SET n = n - 1 WHERE id = 3
UPDATE stock SET n = n - 1
UPDATE stock SET n = n + 1 WHERE id < 3
ALTER TABLE stock ALTER CHECK loose ENFORCED
ALTER TABLE stock ADD CHECK (most > 0)
ALTER TABLE stock ADD CHECK (id > 0), ADD extra INT DEFAULT 1 CHECK (extra = 1) FIRST
INSERT INTO stock (id, n) VALUES (0, 0)
ALTER TABLE stock DROP extra
ALTER TABLE stock DROP most
ALTER TABLE stock RENAME COLUMN kind TO sort
ALTER TABLE stock ALTER CONSTRAINT fits NOT ENFORCED, DROP CONSTRAINT stock_chk_2
INSERT INTO stock VALUES (6, 3, 'z', 1)
ALTER TABLE stock DROP CHECK nothing
ALTER TABLE stock DROP CONSTRAINT nothing
RENAME TABLE stock TO goods
SELECT constraint_name, enforced FROM information_schema.table_constraints WHERE table_schema = DATABASE() AND table_name = 'goods'
SELECT constraint_name FROM information_schema.check_constraints WHERE constraint_schema = DATABASE()
INSERT INTO goods VALUES (7, -1, 'a', 1)
CREATE TABLE bad (a INT, CHECK (a > 1)) SELECT 1 AS a
CREATE TABLE bad (a INT, CHECK (a))
CREATE TABLE bad (a INT, CHECK (nothing > 0))
CREATE TABLE bad (a DATE, CHECK (a > CURDATE()))
CREATE TABLE bad (a INT, CHECK (a > (SELECT 1)))
CREATE TABLE bad (a INT AUTO_INCREMENT KEY, CHECK (a > 0))
CREATE TABLE bad (a INT, CONSTRAINT c CHECK (a > 0), CONSTRAINT c CHECK (a > 1))
-- Unique keys on prefixes and expressions
CREATE TABLE pages (url TEXT NOT NULL, mail VARCHAR(20) COLLATE utf8mb4_bin, n INT, PRIMARY KEY (url(3)), UNIQUE ((LOWER(mail))))
INSERT INTO pages VALUES ('abcd', 'Ann', 1), ('abde', NULL, 2), ('b', NULL, 3)
INSERT INTO pages VALUES ('ABCx', 'x', 4)
INSERT INTO pages VALUES ('c', 'ANN', 4)
INSERT INTO pages VALUES ('abc!', 'y', 4) ON DUPLICATE KEY UPDATE n = 9
UPDATE pages SET mail = 'aNN' WHERE n = 2
UPDATE pages SET url = 'abdz' WHERE n = 3
ALTER TABLE pages ADD extra INT FIRST, RENAME COLUMN url TO address
INSERT INTO pages (address) VALUES ('abd')
ALTER TABLE pages DROP mail
ALTER TABLE pages DROP KEY functional_index, DROP mail
DELETE FROM pages WHERE n = 2
-- Geometry
CREATE TABLE places (id INT PRIMARY KEY, g GEOMETRY, p POINT SRID 0, c GEOMCOLLECTION)
INSERT INTO places (id, g, p) VALUES (1, 0xE61000000101000000000000000000F03F0000000000000040, 0x000000000101000000000000000000F03F0000000000000040)
INSERT INTO places (id, c) VALUES (2, 0x00000000010700000000000000), (3, 0x000000000104000000010000000101000000000000000000F03F0000000000000040)
INSERT INTO places (id, g) VALUES (4, 'POINT(1 2)')
INSERT INTO places (id, g) VALUES (4, 0x000000000102000000FFFFFFFF)
INSERT INTO places (id, p) VALUES (4, 0x00000000010700000000000000)
UPDATE places SET p = g WHERE id = 1
UPDATE places SET g = c WHERE id = 3
CREATE TABLE place_copy SELECT * FROM places
