package rewrite

import "kintsugi/schema"

// MySQL is the dialect of MySQL 9.6, whose answers are the router's.
var MySQL = &Dialect{
	Name: "mysql", Engine: schema.MySQL,
	HasJSON: true, HoldsOddDates: true, IgnoresColumnCase: true, NamesDuplicates: true, TakesHints: true, FeedsMirrors: true,
	Costs:      Costs{RoundTrip: 300, SendRow: 0.3, SendCell: 0.2, ReceiveRow: 1.5, ReceiveCell: 1, Join: 0.4, Group: 0.5, Probe: 1},
	MostInline: 3 << 20,
	MostListed: 30_000,
	Locks:      namedLocks("-1"),
	Queries: Queries{
		ChangeCounter: "SHOW GLOBAL STATUS LIKE 'Innodb_os_log_written'",
		LogPosition:   executedGTIDs,
		LogEnd:        executedGTIDs,
		HasApplied:    "SELECT IF(GTID_SUBSET(%[2]s, @@GLOBAL.gtid_executed), 'true', 'false')",
	},
	Session: Session{
		Isolation: "transaction_isolation",
		Settings: `SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci, sql_mode = '` + strictMode + `,NO_ZERO_IN_DATE,NO_ZERO_DATE',
transaction_isolation = 'REPEATABLE-READ', windowing_use_high_precision = 1, cte_max_recursion_depth = 1000, max_sort_length = 1024,
group_concat_max_len = 1073741824, range_optimizer_max_mem_size = 67108864, information_schema_stats_expiry = 0, ` + commonSettings,
	},
	collates:       everyCollation,
	byteCollation:  schema.BytewiseText.String(),
	rowConstructor: "ROW(",
	raise:          "UUID_TO_BIN(%s)",
	guards: guards{
		lockRows: " FOR UPDATE",
		// The catalog hides the foreign keys of a table on which the account has no privilege.
		deleteWithoutCascade: "DELETE /*+ SET_VAR(foreign_key_checks = OFF) */",
		dependents:           mysqlDependents,
	},
}

// ONLY_FULL_GROUP_BY is off because it fails to recognize some expressions of GROUP BY where they are repeated.
const strictMode = "STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"

// The buffers grow on demand, and their default bounds send an analytic query to disk.
// The write time-out is long because a slow client slows the reading of a result.
const commonSettings = `time_zone = '+00:00', autocommit = 1, completion_type = 'NO_CHAIN', div_precision_increment = 4,
default_week_format = 0, lc_time_names = 'en_US', lc_messages = 'en_US', sql_select_limit = 18446744073709551615, sql_big_selects = 1,
sql_auto_is_null = 0, sql_safe_updates = 0, explicit_defaults_for_timestamp = 1, foreign_key_checks = 1, unique_checks = 1,
default_tmp_storage_engine = 'InnoDB', join_buffer_size = 33554432, tmp_table_size = 134217728, sort_buffer_size = 8388608,
net_write_timeout = 86400`

const mysqlDependents = `SELECT 'foreign key', constraint_name, table_name FROM information_schema.referential_constraints
WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = %[1]s AND NOT (constraint_schema = DATABASE() AND table_name = %[1]s)
UNION ALL SELECT CONCAT(event_manipulation, ' trigger'), trigger_name, event_object_table FROM information_schema.triggers
WHERE event_object_schema = DATABASE() AND event_object_table = %[1]s`

// namedLocks takes the time-out that makes GET_LOCK wait without end.
func namedLocks(forever string) Locks {
	// All databases of a server share its locks.
	const lock = "CONCAT_WS(' ', 'kintsugi', LEFT(SHA2(DATABASE(), 256), 32), ?)"
	return Locks{
		Await:     LockCall{"GET_LOCK(" + lock + ", " + forever + ")", true},
		Try:       LockCall{"GET_LOCK(" + lock + ", 0)", true},
		Free:      LockCall{SQL: "RELEASE_LOCK(" + lock + ")"},
		FreeAll:   "DO RELEASE_ALL_LOCKS()",
		Pass:      LockCall{"GET_LOCK(" + lock + ", @@innodb_lock_wait_timeout)", true},
		EndPass:   LockCall{SQL: "RELEASE_LOCK(" + lock + ")"},
		Mark:      LockCall{"GET_LOCK(" + lock + ", 0)", true},
		Unmarked:  LockCall{SQL: "IS_FREE_LOCK(" + lock + ")"},
		ShareRows: " LOCK IN SHARE MODE",
	}
}

const executedGTIDs = "SELECT IF(@@GLOBAL.gtid_mode = 'ON', CONCAT(' ', @@GLOBAL.gtid_executed), '')"
