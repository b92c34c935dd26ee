CREATE TABLE t (id INT PRIMARY KEY, g VARCHAR(5), n INT)
INSERT INTO t VALUES (1, 'a', 1), (2, 'A', 2), (3, 'b', 4), (4, NULL, NULL)
CREATE VIEW plain AS SELECT * FROM t WHERE n > 1
CREATE VIEW sums (which, total) AS SELECT UPPER(g), sum( n ) FROM t /* a comment */ GROUP BY 1
CREATE VIEW stacked AS SELECT p.id, total, total  +  1 FROM plain p JOIN sums ON which = g
CREATE VIEW rest AS SELECT id FROM t EXCEPT SELECT id FROM plain
SELECT * FROM plain
SELECT * FROM sums
SELECT id, total FROM stacked WHERE id > 2
SELECT * FROM rest
SELECT a.id, b.id FROM plain a LEFT JOIN plain b ON a.id = b.id + 1
WITH t AS (SELECT 1) SELECT * FROM plain
CREATE VIEW plain AS SELECT 1
CREATE VIEW t AS SELECT 1
CREATE OR REPLACE VIEW t AS SELECT 1
CREATE TABLE plain (a INT) -- only
CREATE VIEW bad AS SELECT nothing FROM t
CREATE VIEW bad AS SELECT id, id FROM t
CREATE VIEW bad (a) AS SELECT id, n FROM t
CREATE VIEW bad AS SELECT @x
CREATE OR REPLACE VIEW plain AS SELECT * FROM stacked -- refused: view recursion
UPDATE plain SET n = 0 -- refused: is a view
ALTER TABLE t ADD extra INT FIRST
SELECT * FROM plain
SHOW FULL TABLES
SHOW COLUMNS FROM plain
SELECT table_name, table_type, engine, table_comment FROM information_schema.tables WHERE table_schema = DATABASE()
SELECT table_name, check_option FROM information_schema.views WHERE table_schema = DATABASE()
CREATE OR REPLACE VIEW plain AS SELECT id, g FROM t WHERE n = 1
ALTER VIEW rest AS SELECT 5 AS five
SELECT * FROM rest
SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES,PIPES_AS_CONCAT')
CREATE VIEW ansi AS SELECT "g" || '!' AS "x y" FROM t
SET sql_mode = DEFAULT
RENAME TABLE ansi TO quoted
SELECT * FROM quoted
DROP TABLE plain
DROP VIEW t
DROP VIEW missing
DROP VIEW IF EXISTS missing, sums
SELECT * FROM stacked
