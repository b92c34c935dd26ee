-- By key, the shard computes the new values. A row that it leaves alone gets MySQL's count or error all the same.
CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT NOT NULL DEFAULT 7, tiny TINYINT UNSIGNED, big BIGINT, d DECIMAL(5,2), f DOUBLE, s VARCHAR(4), r VARCHAR(4), e ENUM('x', 'y'), day DATE, y YEAR, bits BIT(4), j JSON, KEY (a), KEY (s))
INSERT INTO t (id, a, b, tiny, big, d, f, s, r, e, day) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150) SELECT i, i, 2 * i, 100 + i, 9223372036854775800, i / 4, i / 8, 'ab', 'Ü', 'x', '2020-02-28' FROM n
UPDATE t SET a = a + 1 WHERE id = 1
UPDATE t SET a = a + 1 WHERE id = 2 AND b = 4
UPDATE t SET a = a + 1 WHERE id = 3 AND b = 4
UPDATE t SET a = a + 1 WHERE id = 999
UPDATE t SET a = a WHERE id = 4
UPDATE t SET a = b, b = a + 1 WHERE id = 5
UPDATE t SET b = a, a = b + id WHERE id = 6
UPDATE t SET big = a, a = b, b = id WHERE id = 7
UPDATE t SET d = a / 3, a = d * 3 WHERE id = 8
UPDATE t SET a = d WHERE id = 10
UPDATE t SET a = NULL, b = a WHERE id = 9
UPDATE t SET b = DEFAULT, a = b WHERE id = 9
UPDATE t SET tiny = tiny + 200 WHERE id = 1
UPDATE t SET tiny = a - 200 WHERE id = 2
UPDATE t SET big = big + 100 WHERE id = 3
UPDATE t SET d = d + 999 WHERE id = 4
UPDATE t SET d = 999.994, f = f * 1.5 WHERE id = 4
UPDATE t SET s = 'AB' WHERE id = 1
UPDATE t SET s = 'AB' WHERE id = 2
UPDATE t SET s = 'AB' WHERE id = 3
UPDATE t SET s = 'AB' WHERE id = 3
UPDATE t SET s = r WHERE id = 5
UPDATE t SET s = r WHERE id = 6
UPDATE t SET s = NULL WHERE id = 7
UPDATE t SET s = CONCAT(s, 'c') WHERE id = 8
UPDATE t SET s = CONCAT(s, 'cde') WHERE id = 9
SELECT id FROM t WHERE s = 'u' OR s = 'ABC' OR s IS NULL
UPDATE t SET e = 2, s = e, y = 24, bits = 5, a = 0x10 WHERE id = 11
UPDATE t SET e = IF(a > 0, 'Y', 'x'), r = e, day = day + INTERVAL 1 DAY WHERE id = 12
UPDATE t SET j = '{"k": 1}' WHERE id = 13
DELETE FROM t WHERE id = 14
DELETE FROM t WHERE id = 14
DELETE FROM t WHERE id = 15 AND a < 0
-- Many rows are counted first, and then changed by one statement on each shard.
UPDATE t SET a = a + 1, b = a DIV 2 WHERE id <> (SELECT 0)
UPDATE t SET a = a + 1, s = 'Né'
SELECT COUNT(*) FROM t WHERE s = 'ne'
UPDATE t SET a = GREATEST(a, 40)
UPDATE t SET tiny = tiny + 6
UPDATE t SET tiny = tiny + 5
-- A transaction repeats no statement that found nothing.
BEGIN
UPDATE t SET a = 0 WHERE id = 200
INSERT INTO t (id, a) VALUES (200, 5)
UPDATE t SET a = a + 1 WHERE id = 200
UPDATE t SET a = a WHERE id = 200
UPDATE t SET tiny = -a WHERE id = 200
DELETE FROM t WHERE id = 1
UPDATE t SET a = a * 2 WHERE id = 2
UPDATE t SET a = a * 2 WHERE id = 3
COMMIT
DELETE FROM t
-- FLOAT(M,D) rounds, and ZEROFILL pads.
CREATE TABLE old (id INT ZEROFILL PRIMARY KEY, price FLOAT(7,2) DEFAULT 1.5, weight DOUBLE(6,3), zip INT(5) ZEROFILL DEFAULT 7, d DECIMAL(5,1) ZEROFILL, f FLOAT ZEROFILL, t TINYINT ZEROFILL)
INSERT INTO old VALUES (1, 5.306, 0.0006, 2134, 1.25, 1.5, 3), (2, '-0.004', 999.9994, 123456, 0, 0, NULL)
INSERT INTO old (id) VALUES (3), (4)
INSERT INTO old (id, weight) VALUES (5, 999.9996)
INSERT INTO old (id, zip) VALUES (5, -1)
UPDATE old SET price = price / 3, weight = price, zip = zip + 1 WHERE id = 1
UPDATE old SET weight = 2.00049, zip = zip + 1 WHERE id = 3
SELECT id, CONCAT(zip, '/', price), SUM(weight) FROM old WHERE price <> 1.77 GROUP BY id
CREATE TABLE again AS SELECT * FROM old
ALTER TABLE old MODIFY weight FLOAT(5,1)
CREATE TABLE bad (f FLOAT(2,3))
CREATE TABLE bad (f FLOAT(256,3))
CREATE TABLE bad (f DOUBLE(40,31))
CREATE TABLE bad (f FLOAT(0,0))
-- ON UPDATE follows only a real change, and a TIMESTAMP is read in the session's zone.
CREATE TABLE stamps (id INT PRIMARY KEY, n INT, seen TIMESTAMP NULL DEFAULT '2001-01-01', at_ DATETIME DEFAULT '2000-01-01' ON UPDATE CURRENT_TIMESTAMP) -- only
INSERT INTO stamps (id, n) VALUES (1, 1), (2, 2), (3, 3), (4, 4)
SET time_zone = '+02:00'
UPDATE stamps SET n = 1 WHERE id = 1
UPDATE stamps SET seen = '2020-05-05 01:00:00' WHERE id = 2 -- only
UPDATE stamps SET seen = DEFAULT, n = HOUR(seen) WHERE id = 3 -- only
UPDATE stamps SET seen = at_, n = HOUR(seen) WHERE id = 4 -- only
SET time_zone = '+00:00'
SELECT id, n, seen, at_ > '2000-01-01' FROM stamps
-- Rows without a key may be alike.
CREATE TABLE heap (a INT, s VARCHAR(3))
INSERT INTO heap VALUES (1, 'a'), (1, 'a'), (1, 'a'), (1, 'A'), (2, NULL), (2, NULL)
UPDATE heap SET a = 5 WHERE BINARY s = 'a' LIMIT 2
UPDATE heap JOIN stamps ON id = a SET s = CONCAT(IFNULL(s, ''), n)
DELETE heap FROM heap JOIN stamps ON id >= a AND a > 1
SELECT * FROM heap
