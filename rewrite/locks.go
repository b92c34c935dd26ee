package rewrite

import "strings"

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
