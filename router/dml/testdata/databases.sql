-- $db is the default database, and starts the name of each other one.
CREATE DATABASE $db_m
CREATE DATABASE $db_m
CREATE SCHEMA IF NOT EXISTS $db_m
CREATE DATABASE /*!32312 IF NOT EXISTS*/ `$db_l` /*!40100 DEFAULT CHARACTER SET latin1 */ /*!80016 DEFAULT ENCRYPTION='N' */
CREATE DATABASE `$db.odd` CHARSET = 'utf8mb4' COLLATE utf8mb4_bin
CREATE DATABASE `$db_ `
CREATE DATABASE $db_x CHARSET nothing
CREATE DATABASE $db_x CHARSET latin1 COLLATE utf8mb4_bin
CREATE DATABASE information_schema
CREATE DATABASE $db_x ENCRYPTION 'Y' -- refused: ENCRYPTION
CREATE DATABASE mysql -- refused: choose another
ALTER DATABASE $db_m COLLATE utf8mb4_0900_ai_ci
ALTER DATABASE $db_x COLLATE utf8mb4_bin
SHOW DATABASES LIKE '$db\_%'
SHOW CREATE DATABASE $db_l
SHOW CREATE DATABASE `$db.odd`
SHOW CREATE DATABASE $db_x
SELECT schema_name s, default_collation_name c FROM information_schema.schemata WHERE schema_name LIKE '$db\_%'

-- One name in four databases.
CREATE TABLE t (id INT PRIMARY KEY, n INT, s VARCHAR(5))
CREATE TABLE $db_m.t (id INT PRIMARY KEY, n INT, s VARCHAR(5), UNIQUE KEY (id, n))
CREATE TABLE $db_l.t (id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(5), u VARCHAR(5) CHARSET utf8mb4)
CREATE TABLE `$db.odd`.t (s VARCHAR(5)) -- only
CREATE TABLE $db_x.t (id INT) -- only
SHOW CREATE TABLE $db_l.t
SHOW FULL COLUMNS FROM t FROM `$db.odd`
INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c')
INSERT INTO $db_m.t SELECT id + 1, n + 1, s FROM t
INSERT INTO $db_m.t VALUES (2, 0, 'x')
INSERT INTO $db_m.t VALUES (2, 0, 'x') ON DUPLICATE KEY UPDATE n = $db_m.t.n + 1
INSERT INTO $db_m.t SELECT * FROM t WHERE id = 3 ON DUPLICATE KEY UPDATE n = $db.t.n + $db_m.t.n
INSERT INTO $db_l.t (s) VALUES ('é'), ('b')
INSERT INTO $db_x.t VALUES (1)
INSERT INTO information_schema.engines (engine) VALUES ('x') -- only
SELECT * FROM $db_x.t
SELECT * FROM $db_m.none
SELECT $db.t.n, $db_m.t.n FROM t JOIN $db_m.t ON $db.t.id = $db_m.t.id
SELECT $db_m.t.* FROM t JOIN $db_m.t USING (id)
SELECT t.* FROM t, $db_m.t WHERE $db.t.id = $db_m.t.id
SELECT t.n FROM t, $db_m.t
SELECT $db_m.t.n FROM t
SELECT * FROM t, $db.t
UPDATE t JOIN $db_m.t USING (id) SET $db.t.n = $db.t.n + 1, $db_m.t.s = 'met'
SELECT * FROM $db_m.t
DELETE $db_m.t FROM t JOIN $db_m.t USING (id) WHERE id = 2 -- only
SELECT * FROM $db_m.t
DELETE t FROM $db_m.t JOIN t USING (id) WHERE id = 3
CREATE TABLE $db_m.copy AS SELECT id, n FROM t
CREATE TABLE $db_m.alike LIKE $db_l.t
SHOW CREATE TABLE $db_m.alike
ALTER TABLE $db_m.t ADD c INT DEFAULT 5, ADD INDEX by_n (n)
ANALYZE TABLE $db_m.t
SHOW FULL TABLES FROM $db_m

-- The same text means another table in another database, also once its plan is cached.
SELECT n FROM t WHERE id = 4
USE $db_m
SELECT n FROM t WHERE id = 4
SELECT DATABASE()
PREPARE here FROM 'UPDATE t SET n = n + 1'
USE $db_l
SELECT @@character_set_database, @@collation_database
EXECUTE here
SELECT * FROM $db_m.t
ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
SELECT @@collation_database
USE $db_x
USE $db

-- A transaction keeps the tables of one name apart.
BEGIN
UPDATE $db_m.t SET n = 0 WHERE id = 4
INSERT INTO t VALUES (4, 44, 'd')
SELECT a.n, b.n FROM t a JOIN $db_m.t b USING (id)
ROLLBACK
LOCK TABLES $db_m.t WRITE
UPDATE $db_m.t SET c = 6
DROP DATABASE $db_l
UNLOCK TABLES

-- A view's bare names are those of the database that was selected when it was made.
CREATE VIEW $db_m.theirs AS WITH t AS (SELECT * FROM t) SELECT t.id, (SELECT MAX(n) FROM $db_m.t) m FROM t JOIN (t u, $db.t v) ON u.id = v.id
USE $db_m
CREATE VIEW own AS SELECT id, n FROM t
SELECT * FROM theirs
USE $db
SELECT * FROM $db_m.own JOIN $db_m.theirs ON $db_m.own.n = m
RENAME TABLE $db_m.own TO own
RENAME TABLE $db_m.own TO $db_m.ours
SELECT table_name t FROM information_schema.views WHERE table_schema = '$db_m'

-- Foreign keys follow a renamed parent.
CREATE TABLE parent (id INT PRIMARY KEY)
CREATE TABLE $db_m.near (id INT PRIMARY KEY)
CREATE TABLE $db_m.child (a INT, b INT, CONSTRAINT far FOREIGN KEY (a) REFERENCES $db.parent (id), CONSTRAINT near FOREIGN KEY (b) REFERENCES near (id))
SHOW CREATE TABLE $db_m.child
RENAME TABLE parent TO $db_m.parent, $db_m.near TO $db_l.near
SHOW CREATE TABLE $db_m.child
ALTER TABLE $db_m.child RENAME TO child -- only
SHOW CREATE TABLE child
SELECT * FROM information_schema.referential_constraints WHERE constraint_schema = '$db'
SELECT * FROM information_schema.key_column_usage WHERE table_schema = '$db'
DROP TABLE child
RENAME TABLE t TO $db_m.old, $db_m.t TO t, $db_m.old TO $db_m.t
SELECT * FROM t
SELECT * FROM $db_m.ours
RENAME TABLE t TO $db_x.t
TRUNCATE $db_m.copy
DROP TABLE IF EXISTS $db_x.t
DROP TABLE $db_x.t

CREATE VIEW orphan AS SELECT id FROM $db_m.t
USE $db_m
DROP DATABASE $db_m
SELECT DATABASE()
SELECT * FROM t
SHOW TABLES
CREATE TABLE u (id INT) -- only
ALTER DATABASE COLLATE utf8mb4_bin
SELECT * FROM $db.t
SELECT * FROM $db.orphan
DROP DATABASE $db_m
DROP DATABASE IF EXISTS $db_m
CREATE DATABASE $db_m
SHOW TABLES FROM $db_m
DROP DATABASE $db_m
DROP DATABASE $db_l
DROP DATABASE `$db.odd`

-- Scripts begin by dropping the database that they fill.
DROP DATABASE $db
USE $db
CREATE DATABASE $db CHARSET latin1
USE $db
SHOW TABLES
CREATE TABLE t (s VARCHAR(5))
SHOW CREATE TABLE t
