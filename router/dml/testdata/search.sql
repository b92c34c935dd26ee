-- MATCH in each clause. InnoDB counts deleted rows among a word's, so scores are compared before the first change.
CREATE TABLE posts (id INT PRIMARY KEY, author INT, title VARCHAR(80), body TEXT, FULLTEXT (title, body), FULLTEXT only_title (title))
INSERT INTO posts VALUES (1, 1, 'Red apples', 'An apple a day, and apple pie at the café'), (2, 1, 'Pears', 'Pears are not apples'), (3, 2, NULL, 'Plum pie with cream'), (4, 2, 'Straße', NULL), (5, 3, NULL, NULL), (6, 3, 'Pie charts', 'Apple''s pie, pie and more pie'), (7, 9, 'Привет', 'the with about')
CREATE TABLE copies (id INT PRIMARY KEY, name VARCHAR(20), FULLTEXT (name))
INSERT INTO copies VALUES (1, 'Ann Apple'), (2, 'Bob'), (3, 'Cyd Plum'), (4, 'Dee')
ANALYZE TABLE posts, copies
SELECT id, MATCH (title, body) AGAINST ('apple pie') FROM posts
SELECT id, MATCH (body, title) AGAINST ('CAFE strasse привет' IN NATURAL LANGUAGE MODE) s FROM posts HAVING s > 0
SELECT * FROM posts WHERE MATCH (title) AGAINST ('pie')
SELECT id FROM posts WHERE MATCH title, body AGAINST ('pie') LIMIT 1
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('+pie' IN BOOLEAN MODE) LIMIT 1, 1
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('+pie -cream' IN BOOLEAN MODE)
SELECT id, MATCH (title, body) AGAINST ('+pie <cream >day' IN BOOLEAN MODE) s FROM posts WHERE MATCH (title, body) AGAINST ('+pie <cream >day' IN BOOLEAN MODE)
SELECT id, MATCH (title, body) AGAINST ('app* "plum pie"' IN BOOLEAN MODE) s FROM posts ORDER BY s DESC, id LIMIT 3
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('"pie day" @4' IN BOOLEAN MODE)
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('pie') > 0.2
SELECT id FROM posts WHERE 0.2 > MATCH (title, body) AGAINST ('pie')
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('pie') = 0
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('pie') >= 0
SELECT id FROM posts WHERE NOT MATCH (title, body) AGAINST ('pie')
SELECT id FROM posts WHERE MATCH (title) AGAINST ('pears') OR MATCH (title, body) AGAINST ('"plum pie"') OR id = 5
SELECT id FROM posts WHERE MATCH (title) AGAINST ('pie') AND MATCH (title, body) AGAINST ('apple') AND id = 6
SELECT id, CASE WHEN MATCH (title) AGAINST ('pie') THEN 'yes' END c, 2 * MATCH (title) AGAINST ('pie') + MATCH (title, body) AGAINST ('pie') s FROM posts
SELECT COUNT(*) FROM posts WHERE MATCH (title, body) AGAINST ('apple pears')
SELECT author, COUNT(*), MAX(MATCH (title, body) AGAINST ('pie')) FROM posts GROUP BY author
SELECT MATCH (title, body) AGAINST ('pie') s, COUNT(*) FROM posts GROUP BY s
SELECT id, MATCH (title, body) AGAINST ('pie') FROM posts GROUP BY id
SELECT DISTINCT author FROM posts WHERE MATCH (title, body) AGAINST ('apples pie')
SELECT id, RANK() OVER (ORDER BY MATCH (title, body) AGAINST ('pie') DESC) r FROM posts
SELECT p.id, c.name FROM posts p JOIN copies c ON c.id = p.author WHERE MATCH (p.title, p.body) AGAINST ('pie') AND MATCH (c.name) AGAINST ('apple plum')
SELECT c.id, p.id, MATCH (p.title) AGAINST ('pie') FROM copies c LEFT JOIN posts p ON p.author = c.id AND MATCH (p.title, p.body) AGAINST ('pie')
SELECT c.id FROM copies c LEFT JOIN posts p ON p.author = c.id WHERE MATCH (p.title) AGAINST ('pie') OR c.id = 4
SELECT name FROM copies c WHERE EXISTS (SELECT 1 FROM posts WHERE author = c.id AND MATCH (title, body) AGAINST ('cream'))
SELECT name, (SELECT MAX(MATCH (title, body) AGAINST ('pie')) FROM posts WHERE author = c.id) s FROM copies c
SELECT name FROM copies WHERE id IN (SELECT author FROM posts WHERE MATCH (title, body) AGAINST ('pear*' IN BOOLEAN MODE))
SELECT id FROM posts WHERE MATCH (title) AGAINST ('pie') UNION SELECT id FROM copies WHERE MATCH (name) AGAINST ('bob')
SELECT * FROM (SELECT id, MATCH (title, body) AGAINST ('pie') s FROM posts) d WHERE s > 0
SELECT id, MATCH (title, body) AGAINST ('pie') FROM (SELECT * FROM posts WHERE id > 1) d WHERE MATCH (title, body) AGAINST ('pie')
CREATE VIEW recent AS SELECT id, title AS heading FROM posts WHERE id > 1
SELECT id, MATCH (heading) AGAINST ('pie apples') FROM recent WHERE MATCH (heading) AGAINST ('pie apples')
CREATE VIEW pies AS SELECT id, MATCH (title, body) AGAINST ('pie') AS score FROM posts WHERE MATCH (title, body) AGAINST ('pie')
SELECT * FROM pies
SET @words = 'plum'
SELECT id FROM posts WHERE MATCH (title, body) AGAINST (CONCAT(@words, ' day'))
SELECT id, MATCH (title) AGAINST (NULL), MATCH (title) AGAINST (''), MATCH (title) AGAINST (42) FROM posts
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('the with an')
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('-pie' IN BOOLEAN MODE)
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('pie''); DROP TABLE posts; -- \\ %')
CREATE TABLE scored AS SELECT id, MATCH (title, body) AGAINST ('pie') s FROM posts

-- Errors
SELECT id FROM posts WHERE MATCH (body) AGAINST ('pie')
SELECT id FROM posts WHERE MATCH (nothing) AGAINST ('pie')
SELECT id FROM posts WHERE MATCH (title) AGAINST (body)
SELECT id FROM posts WHERE MATCH (title) AGAINST (RAND())
SELECT id FROM posts WHERE MATCH (title) AGAINST ('ann@example.org' IN BOOLEAN MODE)
SELECT id FROM posts WHERE MATCH (title) AGAINST ('++pie' IN BOOLEAN MODE)
SELECT 1 FROM posts, copies WHERE MATCH (title, name) AGAINST ('pie')
SELECT 1 FROM posts WHERE EXISTS (SELECT 1 FROM copies WHERE MATCH (title) AGAINST ('pie'))
SELECT 1 FROM (SELECT * FROM posts LIMIT 3) d WHERE MATCH (title) AGAINST ('pie')
SELECT 1 FROM (SELECT CONCAT(title) title FROM posts) d WHERE MATCH (title) AGAINST ('pie')
SELECT MATCH (title) AGAINST ('pie') FROM posts GROUP BY title WITH ROLLUP
SELECT kintsugi_terms(title) FROM posts
CREATE TABLE bad (a TEXT, b TEXT COLLATE utf8mb4_bin, FULLTEXT (a, b))
CREATE TABLE bad (a TEXT, CHECK (MATCH (a) AGAINST ('x') > 0))
SELECT id FROM posts WHERE MATCH (title) AGAINST ('pie' WITH QUERY EXPANSION) -- refused: QUERY EXPANSION
SELECT id FROM posts WHERE MATCH (title) AGAINST ((SELECT 'pie')) -- refused: SET a variable
SELECT id FROM posts WHERE MATCH (title) AGAINST (REPEAT('pie ', 1001)) -- refused: search for at most 1000
CREATE TABLE grams (a TEXT, FULLTEXT (a) WITH PARSER ngram)
SELECT * FROM grams WHERE MATCH (a) AGAINST ('pie') -- refused: the parser ngram is not supported

-- Every write keeps the index current.
UPDATE posts SET author = 7 WHERE MATCH (title, body) AGAINST ('pie') > 0.2
UPDATE posts SET body = 'Quince jelly' WHERE id = 3
UPDATE posts SET title = CONCAT(title, ' quince') WHERE MATCH (title, body) AGAINST ('+pears' IN BOOLEAN MODE)
UPDATE posts SET id = id + 10 WHERE id = 1
INSERT INTO posts VALUES (4, 0, '', '') ON DUPLICATE KEY UPDATE body = 'quince tart'
REPLACE INTO posts VALUES (5, 3, 'Quince', NULL)
INSERT INTO posts SELECT id + 20, author, title, body FROM posts WHERE MATCH (title) AGAINST ('quince')
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('quince')
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('cream day')
DELETE FROM posts WHERE MATCH (title) AGAINST ('quince') AND id > 22
DELETE FROM posts WHERE id = 2 AND MATCH (title) AGAINST ('plum')
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('quin*' IN BOOLEAN MODE)
BEGIN
SELECT id FROM posts WHERE MATCH (title, body) AGAINST ('tart') FOR UPDATE
UPDATE posts SET author = 8 WHERE author = 2
SELECT id, author FROM posts WHERE MATCH (title, body) AGAINST ('quince')
INSERT INTO posts VALUES (30, 1, 'Medlar', NULL)
ROLLBACK
SELECT id FROM posts WHERE MATCH (title) AGAINST ('medlar')

-- Keys come and go.
ALTER TABLE posts ADD FULLTEXT only_body (body)
SELECT id FROM posts WHERE MATCH (body) AGAINST ('quince')
ALTER TABLE posts RENAME COLUMN body TO content
ALTER TABLE posts ADD extra INT FIRST
SELECT id FROM posts WHERE MATCH (content) AGAINST ('quince')
ALTER TABLE posts ALTER INDEX only_body INVISIBLE
SELECT id FROM posts WHERE MATCH (content) AGAINST ('quince')
DROP INDEX only_body ON posts
ALTER TABLE posts CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci
SELECT id FROM posts WHERE MATCH (title, content) AGAINST ('strasse CAFE')
CREATE TABLE far LIKE posts
INSERT INTO far SELECT * FROM posts
RENAME TABLE far TO farther
SELECT id FROM farther WHERE MATCH (title, content) AGAINST ('jelly')
CREATE TABLE far LIKE farther
TRUNCATE farther
SELECT id, MATCH (title) AGAINST ('jelly') FROM farther
INSERT INTO farther VALUES (0, 1, 1, 'jelly', '')
SELECT id FROM farther WHERE MATCH (title) AGAINST ('jelly')
