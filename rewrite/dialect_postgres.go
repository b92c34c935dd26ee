package rewrite

import "kintsugi/schema"

// postgresLock names an advisory lock. All schemas of a database share them.
const postgresLock = "hashtextextended(CAST(current_schema() AS TEXT), ?)"

// Postgres is the dialect of PostgreSQL 14 to 18.
var Postgres = &Dialect{
	Name: "postgres", Engine: schema.Postgres,
	TransactionalDDL: true, SamplesPages: true, AnalyzesTemporary: true, SnapshotMissesReplacement: true, FeedsMirrors: true,
	Costs:      Costs{RoundTrip: 300, SendRow: 0.25, SendCell: 0.17, ReceiveRow: 0.15, ReceiveCell: 0.3, Join: 0.1, Group: 0.15},
	MostInline: 32 << 20,
	MostListed: 30_000,
	Locks: Locks{
		Await:    LockCall{"(SELECT 1 FROM pg_advisory_lock(" + postgresLock + "))", true},
		Try:      LockCall{"CAST(pg_try_advisory_lock(" + postgresLock + ") AS INTEGER)", true},
		Free:     LockCall{SQL: "CAST(pg_advisory_unlock(" + postgresLock + ") AS INTEGER)"},
		FreeAll:  "SELECT pg_advisory_unlock_all()",
		Pass:     LockCall{SQL: "(SELECT 1 FROM pg_advisory_xact_lock_shared(" + postgresLock + "))"},
		Mark:     LockCall{SQL: "(SELECT 1 FROM pg_advisory_xact_lock(" + postgresLock + "))"},
		Unmarked: LockCall{SQL: "CAST(pg_try_advisory_xact_lock_shared(" + postgresLock + ") AS INTEGER)"},
		Share:    LockCall{SQL: "CAST(pg_try_advisory_xact_lock_shared(" + postgresLock + ") AS INTEGER)"},
	},
	Queries: Queries{
		ChangeCounter: "SELECT 'snapshot', pg_current_snapshot()::text",
		MayCreate:     "has_schema_privilege(current_schema(), 'CREATE') AND current_setting('transaction_read_only') = 'off'",
		// An extension's tables are its own business.
		OtherSchemas: `SELECT DISTINCT n.nspname::text FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
AND n.nspname <> ALL (current_schemas(false)) AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.objid IN (c.oid, n.oid) AND d.deptype = 'e') ORDER BY 1`,
		// The cluster's identifier keeps another cluster's standby from passing.
		LogPosition: "SELECT system_identifier || ' ' || pg_current_wal_flush_lsn() FROM pg_control_system()",
		LogEnd:      "SELECT system_identifier || ' ' || pg_current_wal_insert_lsn() FROM pg_control_system()",
		HasApplied: "SELECT (CASE WHEN pg_is_in_recovery() AND system_identifier::text = %[1]s " +
			"THEN pg_last_wal_replay_lsn() >= (%[2]s)::pg_lsn END)::text FROM pg_control_system()",
	},
	collates: onlyBytewise,
	guards: guards{
		lockRows:             " FOR UPDATE",
		checkDeferred:        []string{"SET CONSTRAINTS ALL IMMEDIATE"},
		deleteWithoutCascade: "DELETE",
		// The bit 8 of tgtype stands for DELETE.
		dependents: `WITH RECURSIVE family (id) AS (SELECT to_regclass(%[2]s)::oid UNION SELECT inhrelid FROM pg_inherits, family WHERE inhparent = id)
SELECT 'foreign key', conname::text, conrelid::regclass::text FROM pg_constraint
WHERE confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family)
UNION ALL SELECT CASE WHEN tgtype & 8 = 8 THEN 'DELETE trigger' ELSE 'trigger' END, tgname::text, tgrelid::regclass::text FROM pg_trigger
WHERE tgrelid IN (TABLE family) AND NOT tgisinternal AND tgenabled <> 'D'`,
	},
}
