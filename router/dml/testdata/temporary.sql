CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(10), n INT)
INSERT INTO t VALUES (1, 'Ann', 1), (2, 'bob', 2), (3, 'Zoë', 3), (4, NULL, 4), (5, 'ann', 5), (6, 'Straße', 6)
CREATE VIEW v AS SELECT COUNT(*) c FROM t
DROP TEMPORARY TABLE t
DROP TEMPORARY TABLE IF EXISTS t
CREATE TEMPORARY TABLE `#Picked` (name VARCHAR(10) NOT NULL, at TIMESTAMP NULL, j JSON, d DECIMAL(5,2) DEFAULT 1.5, UNIQUE KEY (name))
CREATE TEMPORARY TABLE `#Picked` (a INT)
CREATE TEMPORARY TABLE IF NOT EXISTS `#Picked` (a INT)
CREATE TEMPORARY TABLE nowhere.x (a INT) -- only
CREATE TEMPORARY TABLE child (a INT, FOREIGN KEY (a) REFERENCES t (id)) -- only
INSERT INTO `#Picked` (name, at, j) VALUES ('ANN', '2024-01-02 03:04:05', '{"a": 1}'), ('zoe', NULL, NULL), ('strasse', NULL, '[]')
INSERT INTO `#Picked` (name) VALUES ('new'), ('ann')
INSERT IGNORE INTO `#Picked` (name) VALUES ('new'), ('ann')
INSERT INTO `#Picked` (name) SELECT name FROM t WHERE id < 3 ON DUPLICATE KEY UPDATE d = d * 2
REPLACE INTO `#Picked` (name, d) VALUES ('NEW', 9)
SHOW CREATE TABLE `#Picked`
SHOW TABLES
SELECT table_name n FROM information_schema.tables WHERE table_schema = DATABASE()
ANALYZE TABLE `#Picked`

-- They join with everything, by every strategy.
SELECT t.id, p.d, p.j->'$.a' a FROM t JOIN `#Picked` p USING (name)
SET kintsugi_join = 'broadcast'
SELECT t.id, p.at FROM t LEFT JOIN `#Picked` p USING (name)
SET kintsugi_join = 'shuffle'
SELECT p.name, COUNT(t.id) c FROM `#Picked` p LEFT JOIN t USING (name) GROUP BY 1
SET kintsugi_join = 'auto'
SELECT id FROM t WHERE name NOT IN (SELECT name FROM `#Picked`)
SELECT name, (SELECT MAX(n) FROM t WHERE t.name = p.name) m FROM `#Picked` p
SELECT name FROM `#Picked` WHERE d > 2 UNION ALL SELECT name FROM t
SELECT name, RANK() OVER (ORDER BY name) r FROM `#Picked` ORDER BY name LIMIT 3
SELECT p.name FROM `#Picked` p, information_schema.engines e WHERE e.engine = 'InnoDB' AND p.name = 'ann'
UPDATE t JOIN `#Picked` p USING (name) SET n = n + d
UPDATE `#Picked` p JOIN t USING (name) SET d = 7 WHERE id > 2
UPDATE `#Picked` SET d = d + 1 WHERE name = 'zoe'
UPDATE `#Picked` SET d = d * 1000
UPDATE `#Picked` p JOIN t USING (name) SET d = 1, n = 1 -- refused: use two statements
DELETE FROM `#Picked` WHERE name IN (SELECT name FROM t WHERE id = 2)
CREATE TABLE saved AS SELECT name, d FROM `#Picked`
CREATE TABLE alike LIKE `#Picked`
INSERT INTO alike SELECT * FROM `#Picked`
CREATE VIEW bad AS SELECT * FROM `#Picked`

-- One hides a table of its name, also from the caches, but not from a view.
DROP TEMPORARY TABLE `#Picked`
SELECT SUM(n) s, COUNT(DISTINCT n) c FROM t
SELECT n FROM t WHERE id = 2
CREATE TEMPORARY TABLE t (SELECT id, n * 10 n FROM t WHERE id < 3)
SELECT n FROM t WHERE id = 2
SELECT SUM(n) s, COUNT(DISTINCT n) c FROM t
SELECT SUM(n) + MAX(c) s FROM t, v
UPDATE t SET n = n + 2
SELECT SUM(n) + MAX(c) s FROM t, v
SELECT c, (SELECT COUNT(*) FROM $db.t) own FROM v
UPDATE t SET n = n + 1
DELETE FROM t ORDER BY id LIMIT 1
ALTER TABLE t ADD k INT AUTO_INCREMENT PRIMARY KEY
CREATE INDEX by_n ON t (n)
INSERT INTO t (id) VALUES (7), (8)
SHOW CREATE TABLE t
TRUNCATE t
INSERT INTO t (id) VALUES (9)
ALTER TABLE t RENAME TO u
SELECT * FROM u
RENAME TABLE u TO w
ALTER TABLE u RENAME TO t -- only
DROP TABLE t, missing
DROP TABLE t, saved
SELECT * FROM t
SELECT * FROM saved

-- Their rows roll back, their definitions do not, and neither commits.
CREATE TEMPORARY TABLE a (id INT PRIMARY KEY, n INT)
CREATE TEMPORARY TABLE b LIKE a
INSERT INTO a VALUES (1, 1), (2, 2)
BEGIN
DELETE FROM t WHERE id = 1
CREATE TEMPORARY TABLE c AS SELECT id FROM t
DELETE FROM a WHERE id = 1
INSERT INTO a VALUES (1, 10), (3, 3)
SAVEPOINT one
SAVEPOINT two
UPDATE a SET n = 0
INSERT INTO b SELECT id, n FROM t
SAVEPOINT three
DELETE FROM b WHERE id > 3
INSERT INTO b VALUES (9, 9), (2, 2)
RELEASE SAVEPOINT three
SAVEPOINT four
UPDATE b JOIN t USING (id) SET b.n = t.id * 7
ROLLBACK TO four
SELECT * FROM b
ROLLBACK TO two
SELECT * FROM a LEFT JOIN b USING (id)
INSERT INTO a VALUES (4, 4)
ROLLBACK TO one
SELECT * FROM a JOIN t USING (id) FOR UPDATE
SELECT * FROM a WHERE id = 3 FOR UPDATE
DROP TEMPORARY TABLE b
ROLLBACK
SELECT * FROM a
SELECT * FROM b
SELECT * FROM c
SELECT * FROM t
SET autocommit = 0
UPDATE a SET id = id + 10
COMMIT
DELETE FROM a
ROLLBACK
SELECT * FROM a
DELETE FROM t WHERE id = 1
ALTER TABLE a ADD m INT -- only
ROLLBACK
SELECT * FROM t
SET autocommit = 1
START TRANSACTION READ ONLY
INSERT INTO a (id) SELECT id FROM t
CREATE TEMPORARY TABLE d (a INT) -- only
COMMIT
LOCK TABLES t READ, a WRITE
DELETE FROM a WHERE id > 10
UNLOCK TABLES
SELECT * FROM a
