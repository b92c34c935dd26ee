CREATE TABLE a (id INT PRIMARY KEY, n INT)
CREATE TABLE b (id INT PRIMARY KEY, n INT NOT NULL)
INSERT INTO b VALUES (1, 1), (2, 2), (3, 3)
BEGIN
INSERT INTO a VALUES (1, 1), (2, 2), (3, 3) -- only
DELETE FROM b WHERE id > 1 -- only
SELECT * FROM a
UPDATE a SET n = 0
ROLLBACK
SELECT * FROM a
SELECT * FROM b

-- A statement that fails is taken back alone, and so is all after a savepoint
START TRANSACTION
INSERT INTO a SELECT * FROM b -- only
DELETE FROM b -- only
INSERT INTO b VALUES (1, 10), (2, NULL) -- only
SAVEPOINT p
INSERT INTO b VALUES (7, 7), (8, 8) -- only
ROLLBACK TO p
INSERT INTO b VALUES (1, 20), (9, 9) -- only
COMMIT
SELECT * FROM a
SELECT * FROM b

-- What commits without a word
SET autocommit = 0
INSERT INTO a VALUES (4, 4) -- only
CREATE TABLE c (id INT)
INSERT INTO a VALUES (5, 5) -- only
BEGIN
INSERT INTO a VALUES (6, 6) -- only
ROLLBACK
INSERT INTO a VALUES (7, 7) -- only
SET autocommit = 1
ROLLBACK
SELECT * FROM a

-- A transaction sees its own changes, however many they are and whether or not a key finds them.
CREATE TABLE many (id INT PRIMARY KEY, n INT, note VARCHAR(20), doc JSON, f FLOAT, at TIMESTAMP NULL)
CREATE TABLE heap (a INT, b INT)
CREATE TABLE copies (code VARCHAR(5) PRIMARY KEY, n INT, UNIQUE KEY (n))
INSERT INTO heap VALUES (1, 1), (1, 1), (2, 2)
SET cte_max_recursion_depth = 200
BEGIN
INSERT INTO copies VALUES ('a', 1), ('B', 2)
INSERT INTO copies VALUES ('c', 3), ('A', 4)
REPLACE INTO copies VALUES ('d', 2)
UPDATE copies SET n = n + 10 WHERE code = 'D'
INSERT INTO many VALUES (1, 1, 'é', '{"a": 1.50}', 0.1, '2020-01-01 10:00:00'), (2, 2, NULL, NULL, NULL, NULL), (3, 12, 'x', '[]', 3, NULL)
UPDATE many SET n = n + 1 WHERE id = 1
SELECT * FROM many JOIN copies USING (n)
SELECT SUM(n) s FROM many WHERE n > 1 FOR UPDATE
SELECT id AS n, note FROM many ORDER BY n DESC LIMIT 1 FOR SHARE
SAVEPOINT few
INSERT INTO many (id, n) WITH RECURSIVE d (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM d WHERE i < 110) SELECT a.i * 1000 + b.i, b.i FROM d a, d b -- only
UPDATE many SET n = n + 1 WHERE id > 5 -- only
UPDATE heap SET b = b + 1 WHERE a = 1
DELETE FROM heap WHERE b = 2 LIMIT 1 -- only
SELECT COUNT(*) c, SUM(n) s FROM many JOIN (SELECT COUNT(*) k FROM heap) h ON n >= k
ROLLBACK TO few
DELETE FROM many WHERE n = 2
SELECT * FROM heap
COMMIT
SELECT * FROM many
SELECT * FROM copies
