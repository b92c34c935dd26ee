CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL DEFAULT 0, s VARCHAR(9))
INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c')
INSERT IGNORE INTO t VALUES (3, 9, 'old'), (4, 4, 'd'), (4, 9, 'twice')
REPLACE INTO t VALUES (1, 10, 'x'), (5, 5, 'e'), (5, 50, 'y')
REPLACE INTO t VALUES (1, 10, 'x')
REPLACE INTO t (id) SELECT id + 3 FROM t
INSERT INTO t VALUES (1, 1, 'p'), (9, 9, 'q'), (9, 1, 'r') ON DUPLICATE KEY UPDATE n = n + VALUES(n), s = CONCAT(VALUES(s), n)
INSERT INTO t VALUES (1, 1, 'p') ON DUPLICATE KEY UPDATE n = n
INSERT INTO t VALUES (2, 7, 'z') AS new ON DUPLICATE KEY UPDATE n = t.n * new.n, s = DEFAULT
INSERT INTO t (s, id) VALUES ('w', 2) AS new (x, y) ON DUPLICATE KEY UPDATE s = x, n = y + (SELECT 40)
INSERT INTO t (id) VALUES (2) ON DUPLICATE KEY UPDATE id = 200
INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE id = 3
INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE n = NULL
INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE nothing = 1
CREATE TABLE totals (id INT PRIMARY KEY, total DECIMAL(9,1))
INSERT INTO totals SELECT id % 3, n FROM t ON DUPLICATE KEY UPDATE total = total + VALUES(total) + 0.5
INSERT INTO totals SELECT k, c FROM (SELECT id % 4 k, COUNT(*) c, MAX(n) most FROM t GROUP BY k) g ON DUPLICATE KEY UPDATE total = g.most + c
INSERT IGNORE INTO t VALUES (30, 'abc', NULL) -- refused: Incorrect integer value

-- Several keys, one of them with NULLs
CREATE TABLE people (id INT PRIMARY KEY, mail VARCHAR(20), visits INT, UNIQUE KEY (mail))
INSERT INTO people VALUES (1, 'a@x', 0), (2, 'b@x', 0), (3, NULL, 0)
INSERT IGNORE INTO people VALUES (4, 'A@X', 1), (5, NULL, 1), (6, 'c@x', 1), (7, 'ç@x', 1)
INSERT INTO people VALUES (1, 'b@x', 5), (8, 'B@x', 6) ON DUPLICATE KEY UPDATE visits = VALUES(visits)
REPLACE INTO people VALUES (1, 'b@x', 7), (9, NULL, 7)
INSERT INTO people VALUES (3, NULL, 0), (10, 'd@x', 0) ON DUPLICATE KEY UPDATE mail = 'd@x'
CREATE TABLE copies (code VARCHAR(5) UNIQUE, n INT)
REPLACE INTO copies VALUES ('a', 1), (NULL, 2), ('A', 3), (NULL, 2)
INSERT INTO copies VALUES ('á', 4) ON DUPLICATE KEY UPDATE n = n + 1
CREATE TABLE heap (a INT)
REPLACE INTO heap VALUES (1), (1)
