-- The shapes of what dbt's MySQL adapter sends. It selects no database, and puts a comment before most statements.
CREATE TABLE shipments (depot INT NOT NULL, seq INT NOT NULL, state VARCHAR(12), kilos DECIMAL(7,2), changed DATETIME NOT NULL, PRIMARY KEY (depot, seq))
INSERT INTO shipments VALUES (1, 1, 'packed', 2.5, '2024-03-01 08:00'), (1, 2, 'packed', 4, '2024-03-01 09:00'), (2, 1, NULL, 1, '2024-03-02 10:00'), (3, 1, 'Sent', NULL, '2024-03-02 11:00')
CREATE DATABASE $db_none
USE $db_none
DROP DATABASE $db_none
SET autocommit = 0

-- A custom schema, and the listing of its relations.
/* {"app": "dbt"} */ create schema if not exists `$db_marts`
ALTER DATABASE $db_marts COLLATE utf8mb4_0900_ai_ci
SELECT distinct schema_name s from information_schema.schemata where schema_name like '$db\_%'

-- A seed.
BEGIN
CREATE TABLE $db_marts.depots (`depot` integer,`city` text,`open` boolean,`since` date,`share` float,`seen` timestamp)
INSERT INTO $db_marts.depots (`depot`, `city`, `open`, `since`, `share`, `seen`) values (1,'Oslo',1,'2020-01-01',0.5,'2024-01-01 00:00:00'),(2,'Turku',0,NULL,NULL,NULL)
COMMIT

-- A view and a table are built under another name, and swapped in. Hooks run around them.
drop view if exists `$db_marts`.`staged__dbt_tmp`
CREATE view `$db_marts`.`staged__dbt_tmp` as ( with source as (select * from `$db`.`shipments`), named as (select depot, seq, lower(state) as state, kilos, changed from source) select * from named );
drop view if exists `$db_marts`.`staged` cascade
rename table `$db_marts`.`staged__dbt_tmp` to `$db_marts`.`staged`
BEGIN
CREATE  table `$db_marts`.`loads__dbt_tmp` as ( select city, count(*) as n, sum(kilos) as kilos, max(changed) as latest from `$db_marts`.`staged` left join `$db_marts`.`depots` using (depot) group by 1 )
drop table if exists `$db_marts`.`loads` cascade
rename table `$db_marts`.`loads__dbt_tmp` to `$db_marts`.`loads`
CREATE index by_n on `$db_marts`.`loads` (n)
COMMIT
CREATE table `$db_marts`.`loads__dbt_tmp` ( select * from `$db_marts`.`loads` where n > 1 )
rename table `$db_marts`.`loads` to `$db_marts`.`loads__dbt_backup`
rename table `$db_marts`.`loads__dbt_tmp` to `$db_marts`.`loads`
drop table if exists `$db_marts`.`loads__dbt_backup`
SELECT * FROM $db_marts.loads
SHOW columns from $db_marts.loads
SELECT null as "database", table_name as name, table_schema as "schema", case when table_type = 'BASE TABLE' then 'table' when table_type = 'VIEW' then 'view' else table_type end as table_type from information_schema.tables where table_schema = '$db_marts'

-- An incremental model with a key of two columns. Its second run finds a new column, and a wider one.
CREATE TABLE $db_marts.moves as ( select * from `$db_marts`.`staged` )
UPDATE $db.shipments SET state = 'sent', changed = '2024-03-03 08:00' WHERE depot = 1 AND seq = 2
INSERT INTO $db.shipments VALUES (2, 2, 'packed', 3, '2024-03-03 09:00')
BEGIN
CREATE TEMPORARY TABLE $db_marts.moves__dbt_tmp as ( select *, kilos > 3 as heavy from `$db_marts`.`staged` where changed > (select max(changed) from `$db_marts`.`moves`) )
ALTER TABLE $db_marts.moves add column `heavy` int
ALTER TABLE $db_marts.moves add column `state__dbt_alter` varchar(40)
UPDATE $db_marts.moves set `state__dbt_alter` = `state`
ALTER TABLE $db_marts.moves drop column `state` cascade
ALTER TABLE $db_marts.moves rename column `state__dbt_alter` to `state`
DELETE FROM $db_marts.moves where (depot,seq) in ( select depot,seq from `$db_marts`.`moves__dbt_tmp` )
DELETE FROM $db_marts.moves where (changed) in ( select (changed) from `$db_marts`.`moves__dbt_tmp` )
INSERT INTO $db_marts.moves (`depot`, `seq`, `state`, `kilos`, `changed`, `heavy`) ( select `depot`, `seq`, `state`, `kilos`, `changed`, `heavy` from `$db_marts`.`moves__dbt_tmp` )
COMMIT

-- A snapshot: the first run, then one that meets a changed, a new and a deleted row.
CREATE TABLE $db_marts.history as ( select *, sha2(concat_ws('|', coalesce(cast(depot * 10 + seq as char), ''), coalesce(cast(changed as char), '')), 224) as version, changed as valid_from, nullif(changed, changed) as valid_to from ( select * from `$db`.`shipments` ) sbq )
UPDATE $db.shipments SET state = 'lost', changed = '2024-03-04 08:00' WHERE depot = 2 AND seq = 1
INSERT INTO $db.shipments VALUES (3, 2, 'packed', 8, '2024-03-04 09:00')
DELETE FROM $db.shipments WHERE depot = 1 AND seq = 1
BEGIN
CREATE TEMPORARY TABLE $db_marts.history__dbt_tmp as ( with fresh as ( select * from `$db`.`shipments` ), known as ( select *, depot * 10 + seq as k from `$db_marts`.`history` where valid_to is null ), arriving as ( select *, depot * 10 + seq as k, changed as valid_from, nullif(changed, changed) as valid_to, sha2(concat_ws('|', coalesce(cast(depot * 10 + seq as char), ''), coalesce(cast(changed as char), '')), 224) as version from fresh ), ending as ( select *, depot * 10 + seq as k, changed as valid_from, changed as valid_to from fresh ), added as ( select 'insert' as kind, s.* from arriving as s left outer join known on known.k = s.k where known.k is null or (known.k is not null and (known.valid_from < s.changed)) ), altered as ( select 'update' as kind, s.*, known.version from ending as s join known on known.k = s.k where (known.state != s.state or ((known.state is null) and not (s.state is null))) ), gone as ( select 'delete' as kind, s.*, str_to_date('2024-03-05 00:00:00', '%Y-%m-%d %T') as valid_from, str_to_date('2024-03-05 00:00:00', '%Y-%m-%d %T') as valid_to, known.version from known left join (select *, depot * 10 + seq as k from fresh) as s on known.k = s.k where s.k is null ) select * from added union all select * from altered union all select * from gone ) -- only
UPDATE $db_marts.history, (select version, kind, valid_to from `$db_marts`.`history__dbt_tmp`) as SOURCE set `$db_marts`.`history`.valid_to = SOURCE.valid_to where SOURCE.version = `$db_marts`.`history`.version and SOURCE.kind in ('update', 'delete') and `$db_marts`.`history`.valid_to is null
INSERT INTO $db_marts.history (`depot`, `seq`, `state`, `kilos`, `changed`, `valid_from`, `valid_to`, `version`) select SOURCE.`depot`,SOURCE.`seq`,SOURCE.`state`,SOURCE.`kilos`,SOURCE.`changed`,SOURCE.`valid_from`,SOURCE.`valid_to`,SOURCE.`version` from `$db_marts`.`history__dbt_tmp` as SOURCE where SOURCE.kind = 'insert'
COMMIT
drop table if exists `$db_marts`.`history__dbt_tmp`
SELECT * FROM $db_marts.history

-- A snapshot by the check strategy takes its times from constants.
CREATE TABLE $db_marts.checked as ( select depot, nullif(str_to_date('2024-03-05 00:00:00', '%Y-%m-%d %T'), str_to_date('2024-03-05 00:00:00', '%Y-%m-%d %T')) as valid_to, nullif(current_timestamp(), current_timestamp()) as ended from `$db`.`shipments` )
UPDATE $db_marts.checked set valid_to = timestamp '2024-03-06 00:00:00', ended = timestamp '2024-03-06 00:00:00' where depot = 2

-- A test, and the catalog for the docs.
SELECT count(*) as failures, case when count(*) <> 0 then 'true' else 'false' end as should_warn from ( select depot as unique_field, count(*) as n_records from `$db_marts`.`moves` where depot is not null group by depot having count(*) > 1 ) dbt_internal_test
SELECT columns.table_name as "t", tables.kind, columns.column_name as "c", columns.place, columns.type from (select null as "db", table_schema as "table_schema", table_name as "table_name", table_type as "kind" from information_schema.tables) tables join (select table_schema as "table_schema", table_name as "table_name", column_name as "column_name", ordinal_position as "place", data_type as "type" from information_schema.columns) columns using (table_schema, table_name) where table_schema not in ('information_schema', 'mysql') and (upper(table_schema) = upper('$db_marts')) order by place
truncate table `$db_marts`.`depots`
drop schema if exists `$db_marts`
