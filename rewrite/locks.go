package rewrite

import (
	"strings"

	"kintsugi/schema"
)

// LockCall is an expression on one of a server's advisory locks, which gives 1 for success.
// It is empty where an engine has no need of it.
type LockCall struct {
	// SQL has a ? in the place of the lock's number.
	SQL string
	// OutlastsTransaction says that the lock stays with the connection until it is freed.
	OutlastsTransaction bool
}

// On gives the call the lock's number, as SQL.
func (c LockCall) On(number string) string { return strings.ReplaceAll(c.SQL, "?", number) }

// Locks is how routers keep out of each other's way on one server. An embedded shard has only one router, and none of it.
type Locks struct {
	// Await and Try take a lock alone, and Free gives it up. FreeAll is a statement.
	Await, Try, Free LockCall
	FreeAll          string
	// Pass waits until nobody has a lock alone, and keeps it so at least until EndPass.
	Pass, EndPass LockCall
	// Mark takes a lock that nobody else wants, at least until the transaction ends. Unmarked asks whether nobody has it.
	Mark, Unmarked LockCall
	// A query keeps the one who wants a lock alone waiting until its transaction ends, in one of two ways:
	// by the condition Share, or by the clause ShareRows and a row that the other deletes.
	Share     LockCall
	ShareRows string
}

// All databases of a MySQL server share its locks, and so do all schemas of a PostgreSQL database.
const (
	mysqlLock    = "CONCAT_WS(' ', 'kintsugi', LEFT(SHA2(DATABASE(), 256), 32), ?)"
	postgresLock = "hashtextextended(CAST(current_schema() AS TEXT), ?)"
)

var locksOf = map[schema.Engine]Locks{
	schema.MySQL: {
		Await:     LockCall{"GET_LOCK(" + mysqlLock + ", -1)", true},
		Try:       LockCall{"GET_LOCK(" + mysqlLock + ", 0)", true},
		Free:      LockCall{SQL: "RELEASE_LOCK(" + mysqlLock + ")"},
		FreeAll:   "DO RELEASE_ALL_LOCKS()",
		Pass:      LockCall{"GET_LOCK(" + mysqlLock + ", @@innodb_lock_wait_timeout)", true},
		EndPass:   LockCall{SQL: "RELEASE_LOCK(" + mysqlLock + ")"},
		Mark:      LockCall{"GET_LOCK(" + mysqlLock + ", 0)", true},
		Unmarked:  LockCall{SQL: "IS_FREE_LOCK(" + mysqlLock + ")"},
		ShareRows: " LOCK IN SHARE MODE",
	},
	schema.Postgres: {
		Await:    LockCall{"(SELECT 1 FROM pg_advisory_lock(" + postgresLock + "))", true},
		Try:      LockCall{"CAST(pg_try_advisory_lock(" + postgresLock + ") AS INTEGER)", true},
		Free:     LockCall{SQL: "CAST(pg_advisory_unlock(" + postgresLock + ") AS INTEGER)"},
		FreeAll:  "SELECT pg_advisory_unlock_all()",
		Pass:     LockCall{SQL: "(SELECT 1 FROM pg_advisory_xact_lock_shared(" + postgresLock + "))"},
		Mark:     LockCall{SQL: "(SELECT 1 FROM pg_advisory_xact_lock(" + postgresLock + "))"},
		Unmarked: LockCall{SQL: "CAST(pg_try_advisory_xact_lock_shared(" + postgresLock + ") AS INTEGER)"},
		Share:    LockCall{SQL: "CAST(pg_try_advisory_xact_lock_shared(" + postgresLock + ") AS INTEGER)"},
	},
}

// LocksOf gives an engine's advisory locks.
func LocksOf(engine schema.Engine) Locks { return locksOf[engine] }
