CREATE TABLE a (id INT PRIMARY KEY, n INT)
CREATE TABLE b (id INT PRIMARY KEY, n INT NOT NULL)
INSERT INTO b VALUES (1, 1), (2, 2), (3, 3)
BEGIN
INSERT INTO a VALUES (1, 1), (2, 2), (3, 3) -- only
DELETE FROM b WHERE id > 1 -- only
SELECT * FROM a -- refused: cannot read, update or delete from it before COMMIT
UPDATE a SET n = 0 -- refused: commit first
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
