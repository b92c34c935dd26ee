-- The shapes of what Cube's MySQL driver sends to build, read and drop pre-aggregations.
CREATE TABLE rides (id INT PRIMARY KEY, city VARCHAR(20), fare DECIMAL(7,2), began TIMESTAMP NOT NULL)
INSERT INTO rides VALUES (1, 'Oslo', 12.5, '2024-03-01 23:30'), (2, 'OSLO', 8, '2024-03-02 00:30'), (3, 'Turku', NULL, '2024-03-09 12:00'), (4, NULL, 3, '2024-04-01 07:00')
SET time_zone = '+00:00'
SELECT schema_name s FROM information_schema.schemata WHERE schema_name = '$db_rollups'
CREATE SCHEMA IF NOT EXISTS $db_rollups
ALTER DATABASE $db_rollups COLLATE utf8mb4_0900_ai_ci
SELECT FLOOR((UNIX_TIMESTAMP()) / 3600) > 0 as refresh_key
SELECT min(CONVERT_TZ(`rides`.began, @@session.time_zone, '+02:00')) first FROM $db.rides AS `rides`
CREATE TABLE $db_rollups.rides_daily_k3v_1j2 AS SELECT LOWER(`rides`.city) `rides__city`, CAST(DATE_FORMAT(CONVERT_TZ(`rides`.began, @@session.time_zone, '+02:00'), '%Y-%m-%dT00:00:00.000') AS DATETIME) `rides__began_day`, IF(`rides`.fare > 5, 1, 0) `rides__dear`, count(`rides`.id) `rides__count`, sum(`rides`.fare) `rides__fares` FROM $db.rides AS `rides` WHERE (`rides`.began >= TIMESTAMP(convert_tz('2024-02-29T22:00:00.000', '+00:00', @@session.time_zone)) AND `rides`.began <= TIMESTAMP(convert_tz('2024-03-31T21:59:59.999', '+00:00', @@session.time_zone))) GROUP BY 1, 2, 3
CREATE INDEX rides_daily_main_k3v ON $db_rollups.rides_daily_k3v_1j2 (`rides__city`, `rides__began_day`)

-- Without a metadata lock, the table is made empty and then filled.
CREATE TABLE $db_rollups.rides_weekly AS SELECT CAST(DATE_FORMAT(DATE_ADD('1900-01-01', INTERVAL TIMESTAMPDIFF(WEEK, '1900-01-01', began) WEEK), '%Y-%m-%dT00:00:00.000') AS DATETIME) `week`, CAST(DATE_ADD('1900-01-01', INTERVAL TIMESTAMPDIFF(QUARTER, '1900-01-01', began) QUARTER) AS DATETIME) `quarter`, count(*) n FROM rides GROUP BY 1, 2 LIMIT 0
INSERT INTO $db_rollups.rides_weekly SELECT CAST(DATE_FORMAT(DATE_ADD('1900-01-01', INTERVAL TIMESTAMPDIFF(WEEK, '1900-01-01', began) WEEK), '%Y-%m-%dT00:00:00.000') AS DATETIME) `week`, CAST(DATE_ADD('1900-01-01', INTERVAL TIMESTAMPDIFF(QUARTER, '1900-01-01', began) QUARTER) AS DATETIME) `quarter`, count(*) n FROM rides GROUP BY 1, 2

-- Rows that were computed elsewhere are uploaded.
CREATE TABLE $db_rollups.uploaded (`city` varchar(255) CHARACTER SET utf8mb4, `day` timestamp, `fares` decimal(38,10), `n` int, `dear` boolean)
INSERT INTO $db_rollups.uploaded (`city`, `day`, `fares`, `n`, `dear`) VALUES ('oslo', '2024-04-02T00:00:00.000', '20.50', '2', true), (NULL, NULL, NULL, 1, false)

-- Older versions learn a query's types from a temporary table.
CREATE TEMPORARY TABLE `$db`.t_probe AS SELECT city, sum(fare) fares FROM rides GROUP BY 1 LIMIT 0 -- only
SHOW CREATE TABLE `$db`.t_probe
DROP TEMPORARY TABLE `$db`.t_probe

SELECT table_name t FROM information_schema.tables WHERE table_schema = '$db_rollups'
SELECT columns.column_name as `column_name`, columns.data_type as `data_type`, columns.numeric_precision as `p`, columns.numeric_scale as `s` FROM information_schema.columns WHERE table_name = 'rides_daily_k3v_1j2' AND table_schema = '$db_rollups'
SELECT columns.table_name as `table_name`, columns.column_name as `column_name` FROM information_schema.key_column_usage AS columns WHERE columns.constraint_name = 'PRIMARY' AND columns.table_schema NOT IN ('information_schema', 'mysql', 'sys') AND (columns.table_schema = '$db')
SELECT `rides__city` `rides__city`, sum(`rides__count`) `rides__count` FROM (SELECT `rides__city`, `rides__count` FROM $db_rollups.rides_daily_k3v_1j2 UNION ALL SELECT city, n FROM $db_rollups.uploaded) AS `rides__daily` GROUP BY 1 ORDER BY 2 IS NULL ASC, 2 DESC LIMIT 10000
SELECT series.date_from, sum(`rides__fares`) running FROM (SELECT TIMESTAMP(dates.f) date_from, TIMESTAMP(dates.t) date_to FROM (select '2024-03-01T00:00:00.000' f, '2024-03-01T23:59:59.999' t UNION ALL select '2024-03-02T00:00:00.000' f, '2024-03-02T23:59:59.999' t) AS dates) AS series LEFT JOIN $db_rollups.rides_daily_k3v_1j2 AS base ON base.`rides__began_day` <= series.date_to GROUP BY 1
DROP TABLE $db_rollups.rides_daily_k3v_1j2
DROP DATABASE $db_rollups
