-- A table with time ranges is to its clients like any other. OPTIMIZE makes the ranges that are due.
CREATE TABLE timed (id INT PRIMARY KEY, user_id INT, at DATE) -- refused: does not contain at
CREATE TABLE timed (user_id INT, at INT) -- refused: need a DATE, a DATETIME or a TIMESTAMP
CREATE TABLE timed (user_id INT) -- refused: by column "at" does not exist
CREATE TABLE timed (id INT NOT NULL, user_id INT NOT NULL, at DATETIME(6) NOT NULL, tag VARCHAR(10), PRIMARY KEY (id, user_id, at), UNIQUE KEY tagged (tag, user_id, at))
INSERT INTO timed VALUES (1, 1, '2024-01-31 23:59:59.999999', 'a'), (2, 2, '2024-02-01', 'b'), (3, 3, '2024-02-29 12:00', NULL), (4, 4, '1000-01-01', 'c'), (5, 5, '9999-12-31 23:59:59.999999', 'd')
INSERT INTO timed SELECT id + 10 * n, user_id + 10 * n, at, tag FROM timed, (SELECT 1 n UNION SELECT 2 UNION SELECT 3) more
OPTIMIZE TABLE timed
SELECT * FROM timed WHERE at >= '2024-01-31 23:59:59.999999' AND at <= '2024-02-01'
INSERT INTO timed VALUES (1, 1, '2024-01-31 23:59:59.999999', 'z')
INSERT INTO timed SELECT id + 100, user_id, at, 'B' FROM timed WHERE id = 2 -- refused: for key 'timed.tagged'
INSERT INTO timed SELECT id + 100, user_id, at, 'B' FROM timed WHERE id = 12 -- refused: for key 'timed.tagged'
INSERT INTO timed SELECT id + 100, user_id, at, 'B' FROM timed WHERE id = 22 -- refused: for key 'timed.tagged'
INSERT INTO timed SELECT id + 100, user_id, at, 'B' FROM timed WHERE id = 32 -- refused: for key 'timed.tagged'
INSERT INTO timed VALUES (2, 2, '2024-02-01', 'b'), (6, 6, '2021-05-05', 'e') ON DUPLICATE KEY UPDATE tag = 'again'
REPLACE INTO timed VALUES (3, 3, '2024-02-29 12:00', 'new')
UPDATE timed SET at = at + INTERVAL 1 MONTH WHERE YEAR(at) = 2024
UPDATE timed SET tag = 'one' WHERE id = 12 AND user_id = 12 AND at = '2024-03-01'
OPTIMIZE TABLE timed
UPDATE timed SET tag = CONCAT('t', id) WHERE id > 20
DELETE FROM timed WHERE id % 10 = 4 OR id = 21
BEGIN
UPDATE timed SET at = '2019-07-07' WHERE id < 15
SELECT COUNT(*) FROM timed WHERE DATE(at) = '2019-07-07'
ROLLBACK
ALTER TABLE timed ADD INDEX by_day (at), DROP INDEX tagged
ALTER TABLE timed ADD UNIQUE (tag) -- refused: does not contain at
ALTER TABLE timed DROP PRIMARY KEY
ALTER TABLE timed ADD PRIMARY KEY (user_id, at, id)
ALTER TABLE timed ADD note TEXT FIRST
ALTER TABLE timed MODIFY at BIGINT NOT NULL -- refused: need a DATE
ALTER TABLE timed DROP at -- refused: by column
ALTER TABLE timed RENAME COLUMN at TO seen -- refused: by column
DELETE FROM timed WHERE at > '9000-01-01'
ALTER TABLE timed MODIFY at DATE NOT NULL
SELECT id FROM timed WHERE at < '2024-03-01 00:00:01' AND at > '2024-02-28 23:00'
CREATE TABLE plain LIKE timed
INSERT INTO plain SELECT * FROM timed
RENAME TABLE timed TO aside, plain TO timed
INSERT INTO aside (id, user_id, at) VALUES (7, 7, '2018-01-01'), (8, 8, '2018-01-01'), (9, 9, '2018-01-01')
OPTIMIZE TABLE aside, timed
SELECT * FROM aside NATURAL LEFT JOIN timed
TRUNCATE timed
INSERT INTO timed SELECT * FROM aside
DROP TABLE timed, aside

-- Without a key, and with NULLs.
CREATE TABLE stamped AS SELECT 1 n, TIMESTAMP '2024-12-29 23:59:59' at
ALTER TABLE stamped MODIFY at TIMESTAMP(3) NULL
INSERT INTO stamped VALUES (2, NULL), (3, NULL), (4, NULL), (5, '2024-12-30'), (6, '1970-01-01 00:00:01'), (7, '2038-01-19 03:14:07.999')
OPTIMIZE TABLE stamped
UPDATE stamped SET at = '2023-03-26 01:30' WHERE n IN (2, 5)
UPDATE stamped SET at = NULL WHERE n = 1
UPDATE stamped SET at = '2040-01-01' WHERE n = 1
OPTIMIZE TABLE stamped
SET time_zone = '-11:00'
SELECT n, at, UNIX_TIMESTAMP(at) FROM stamped WHERE DATE(at) = '2023-03-25' OR at IS NULL
SELECT n FROM stamped WHERE at < '2023-03-25 15:00'
SET time_zone = '+00:00'
DELETE FROM stamped WHERE at IS NULL

-- A table of another database, placed by its statement.
CREATE DATABASE ranged_$db
CREATE TABLE ranged_$db.t (id INT, `a$b` DATE) /*!999999 PLACEMENT {replicated: true, by: {year: a$b}} */
INSERT INTO ranged_$db.t VALUES (1, '2020-12-31'), (2, '2021-01-01'), (3, NULL)
OPTIMIZE TABLE ranged_$db.t
SELECT * FROM ranged_$db.t WHERE YEAR(`a$b`) <= 2020
DROP DATABASE ranged_$db
