-- Conversion, defaults and the errors of strict mode
CREATE TABLE t (id INT PRIMARY KEY, n TINYINT UNSIGNED NOT NULL DEFAULT 7, d DECIMAL(5,2) DEFAULT 1.5, s VARCHAR(5) DEFAULT 'x', e ENUM('a','b') NOT NULL, at_ DATE DEFAULT ('2020-01-01' + INTERVAL 1 DAY)) -- only
INSERT INTO t (id) VALUES (1), (2), (3), (4)
INSERT INTO t VALUES ('5', '1.5', 1.005, 12.5, 2, '20240229'), (6, DEFAULT, -0.004, NULL, 'B', DEFAULT)
INSERT INTO t (id, n, s) VALUES (7, id * 2, CONCAT('n', n)), (4 + 4, (SELECT 9), UPPER('é'))
INSERT INTO t SET id = 9, d = 1 / 3
INSERT INTO t (id, n) VALUES (10, 1), (11, 256)
INSERT INTO t (id, n) VALUES (10, 1), (11, NULL)
INSERT INTO t (id, s) VALUES (10, 'longer')
INSERT INTO t (id, e) VALUES (10, 'c')
INSERT INTO t (id, at_) VALUES (10, '2023-02-29')
INSERT INTO t (id, d) VALUES (10, 'abc')
INSERT INTO t (n) VALUES (1)
INSERT INTO t VALUES ()
INSERT INTO t (id) VALUES (10), (11, 1)
INSERT INTO t (id, id) VALUES (10, 10)
INSERT INTO t (id, nothing) VALUES (10, 10)
INSERT INTO missing VALUES (1)
INSERT INTO t (id) VALUES (20), (21), (22), (23), (3)
INSERT INTO t (id) VALUES (20), (21), (22), (23), (21)

-- Every type makes the round trip, and keeps its key
CREATE TABLE every (id INT PRIMARY KEY, u BIGINT UNSIGNED, f FLOAT, g DOUBLE, b BIT(9), y YEAR, t TIME(3), dt DATETIME(6), ts TIMESTAMP(2) NULL, c CHAR(3), tx TEXT, vb VARBINARY(4), bl BLOB, j JSON, st SET('p','q'), w DECIMAL(38,10))
INSERT INTO every VALUES (1, 18446744073709551615, 0.1, 1e308, b'101', 99, '-838:59:59', '9999-12-31 23:59:59.999999', '2024-01-01 00:00:00.125', 'é ', 'a\\b\t''c\n', 0x00FF, _binary 'x\0y', '{"b": 1, "a": [1.0, null]}', 'q,p', -9999999999999999999999999999.9999999999)
INSERT INTO every (id) VALUES (2)
INSERT INTO every SELECT id + 2, u, f, g, b, y, t, dt, ts, c, tx, vb, bl, j, st, w FROM every
INSERT INTO every SELECT id + 4, u, f, g, b, y, t, dt, ts, c, tx, vb, bl, j, st, w FROM every
UPDATE every SET id = id + 100
CREATE TABLE every_copy LIKE every
INSERT INTO every_copy SELECT * FROM every
CREATE TABLE every_made AS SELECT * FROM every
UPDATE every_made SET id = id + 1 ORDER BY id LIMIT 3
CREATE TABLE far (u BIGINT UNSIGNED, f FLOAT, b BIT(9), y YEAR, t TIME(3), dt DATETIME(6), c CHAR(3), vb VARBINARY(4), e ENUM('z','a'), w DECIMAL(38,10), n INT, PRIMARY KEY (u, f, b, y, t, dt, c, vb, e, w))
INSERT INTO far SELECT u, f, b, y, t, dt, c, vb, 'a', w, id FROM every WHERE id = 101
UPDATE far SET n = 5
INSERT INTO far SELECT * FROM far
REPLACE INTO far SELECT u, f, b, y, t, dt, 'E', vb, e, w, 6 FROM far
DELETE FROM far

-- Text keys follow their collation
CREATE TABLE by_code (code VARCHAR(20) PRIMARY KEY, n INT)
INSERT INTO by_code VALUES ('Straße', 1), ('a', 2), ('a ', 3)
INSERT INTO by_code VALUES ('STRASSE', 4)
INSERT INTO by_code VALUES ('b', 1), ('B', 2)

-- AUTO_INCREMENT
CREATE TABLE auto (id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(9)) AUTO_INCREMENT = 5
INSERT INTO auto (s) VALUES ('a'), ('b'), ('c')
SELECT LAST_INSERT_ID()
INSERT INTO auto VALUES (20, 'given')
SELECT LAST_INSERT_ID()
INSERT INTO auto VALUES (NULL, 'null'), (0, 'zero')
DELETE FROM auto WHERE id = 22
INSERT INTO auto VALUES ()
ALTER TABLE auto ADD n INT
INSERT INTO auto (s) VALUES (LAST_INSERT_ID())
SET sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO')
INSERT INTO auto (id) VALUES (0)
ALTER TABLE auto AUTO_INCREMENT = 2147483647
INSERT INTO auto (s) VALUES ('last')
INSERT INTO auto (s) VALUES ('past') -- refused: Out of range value for column 'id'
TRUNCATE auto
INSERT INTO auto (s) VALUES ('again')

-- Zones
SET time_zone = '+05:30'
CREATE TABLE zoned (id INT PRIMARY KEY, ts TIMESTAMP NOT NULL DEFAULT '2024-06-01 12:00:00', n INT)
INSERT INTO zoned VALUES (1, '2024-01-01 00:00:00', 0), (2, DEFAULT, 0)
INSERT INTO zoned SELECT id + 2, ts, n FROM zoned
UPDATE zoned SET n = HOUR(ts)
INSERT INTO zoned VALUES (1, '2024-02-02 02:00:00', 0) ON DUPLICATE KEY UPDATE n = HOUR(VALUES(ts)) + DAY(ts)
ALTER TABLE zoned MODIFY n BIGINT
SET time_zone = '+00:00'
SELECT * FROM zoned
