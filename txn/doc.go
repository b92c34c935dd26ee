// Package txn takes every write to the shards through one commit protocol, with its locks and its recovery.
// Its Store watches the shards and publishes the catalog.
//
// # Writing
//
// A Write gathers changes to any tables, and makes all of them or none:
//
//	w := store.Begin()
//	defer w.Close()
//	table, _, err := w.Table("orders")
//	err = w.Insert(ctx, table, batch) // or Upsert, Delete or Clear, in any number and order
//	err = w.Commit(ctx)
//
// A batch holds all of the table's columns, in the layout of backends.ArrowSchema, with values that
// schema.Assign has passed; package ingest adds defaults and conversion. A Write holds a bounded
// amount in memory, and moves the rest to the shards as it goes; many rows for an empty table go to a
// shadow table that is swapped in. Nobody else sees a Write before its Commit, and it sees its own
// changes after Flush. One that decides its changes by what it reads calls Lock first, or LockRows after.
//
// Tables and views are defined through Write.DDL, and commit with the rows.
//
// A pipeline takes a Lease, reads its Position, and passes the next one to Write.Advance, which stores
// it in the same commit as the changes. After any failed Commit it releases the lease and starts over.
//
// # The protocol
//
//  1. Lock the tables on their shards and the authority, or share them by their permits. Either belongs to the connection that
//     will commit, so a writer that has lost it cannot commit there.
//  2. On each shard but the lowest, which is the decider, store the changes as redo, with a record.
//  3. In an open transaction on each shard, make the changes and delete the redo and the record.
//     On the decider, write the record instead, marked as decided.
//  4. Commit the decider. This is the decision.
//  5. Commit the others, then delete the decider's record.
//
// Whoever can lock the tables and finds a record knows that its writer is gone. If the decider has the
// decision it replays the redo, and otherwise it discards it. A write to one shard is a plain transaction.
//
// DDL goes the same way. What can be undone, such as making a table, is done first and its undoing
// recorded. What cannot, such as dropping one, is a step of the record. PostgreSQL and DuckDB take
// the steps in the transaction, and MySQL after it, one by one.
package txn
