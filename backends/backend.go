// Package backends is the one interface to a shard: SQL in, Arrow out.
package backends

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Backend is one database, with its pool of connections.
type Backend interface {
	// Dialect is that of the server that was last reached. Before that, it is the newest of the URL's engine.
	Dialect() *rewrite.Dialect
	// Connect takes a connection for a reader. Like the next two, it waits while the server has lent all that it may.
	Connect(ctx context.Context) (Conn, error)
	// ConnectWriter takes a connection for a writer, under a limit of its own, so that a writer may wait for a reader.
	// It reads what is committed. The server ends it after WriterTimeout of silence, which frees its locks.
	ConnectWriter(ctx context.Context) (Conn, error)
	// ConnectBookkeeper takes one like it under a third, small limit. That is for work which waits for nobody, and so ends soon.
	ConnectBookkeeper(ctx context.Context) (Conn, error)
	Close() error
}

// Access says what a transaction is for.
type Access uint8

// The kinds of transaction.
const (
	// Snapshot reads the database as it stands when Begin returns.
	Snapshot Access = iota
	// Write may change it.
	Write
	// Scratch is a Snapshot that may also fill temporary tables.
	Scratch
	// ImpatientWrite is a Write in which a statement that has waited BriefLockWait for a row fails with error 1205.
	ImpatientWrite
)

// BriefLockWait is longer than PostgreSQL takes to find a deadlock by itself.
const BriefLockWait = 2 * time.Second

// Writes reports whether the transaction may change the database.
func (a Access) Writes() bool { return a == Write || a == ImpatientWrite }

// Conn is one connection, for one goroutine at a time. When a context ends, the work that it
// started stops on the server too. A failure that MySQL has a number for is a *schema.Error.
type Conn interface {
	// Dialect is that of the server at the other end.
	Dialect() *rewrite.Dialect
	// Query runs a SELECT whose columns have the given types, in their working forms.
	// The connection is busy until the batches are closed.
	Query(ctx context.Context, sql string, types []schema.Type) (Batches, error)
	// Exec runs a statement that returns no rows.
	Exec(ctx context.Context, sql string) error
	// Affected counts the rows that the last Exec inserted, changed or deleted.
	Affected() int64
	// FailsLate reports whether wrong rows may be known as such only at their end. A reader must then read on to it.
	FailsLate() bool
	// Fill adds rows to a table by the engine's bulk route. The batches hold the table's columns
	// in order, and Fill closes them. Outside a transaction it adds all of the rows or none.
	Fill(ctx context.Context, table *schema.Table, rows Batches) error
	// Tables describes the tables that exist, in MySQL's types and in order of name, for adoption.
	// One that cannot be described has a Fault. Reconcile merges the shards' descriptions.
	// They are those of the connection's own schema, or else of the named PostgreSQL schema or MySQL database.
	Tables(ctx context.Context, inSchema string) ([]*schema.Table, error)
	Begin(ctx context.Context, access Access) error
	// Commit fails if any statement of a Write transaction has failed.
	Commit(ctx context.Context) error
	// Rollback ends the open transaction, if there is one.
	Rollback()
	// RollbackTo goes back to a savepoint, which also ends the failure of a statement since.
	RollbackTo(ctx context.Context, savepoint string) error
	// BeforeRelease sets a statement that frees the locks which outlast a transaction. Call it before taking one.
	BeforeRelease(sql string)
	// Release rolls back what is open, and returns the connection to the pool.
	Release()
}

// Batches is a stream of rows in the layout of ArrowSchema.
type Batches interface {
	// Next returns the next batch, which has rows and which the caller releases, or io.EOF.
	Next() (arrow.RecordBatch, error)
	// Close ends the stream, and stops the work behind it if rows are left.
	Close()
}

// Combiner is the router's own engine.
type Combiner interface {
	Workspace(ctx context.Context) (Workspace, error)
	// InMemory makes an empty database that any workspace can read, under the shard's name. Its rows take the engine's memory,
	// and then its spill files. Closing the shard removes it.
	InMemory() (Shard, error)
	// Scratch makes a folder that the engine may read. The caller removes it. Its files count as spilled.
	Scratch() (string, error)
	// Spilled is the size of the engine's spill files.
	Spilled() int64
}

// Workspace is a connection to the router's engine, with temporary tables that only it sees.
type Workspace interface {
	// Spool adds the rows to a temporary table, which it creates on first use with the columns
	// c1, c2 and so on. It closes the batches, and returns the number of rows added.
	Spool(ctx context.Context, name string, types []schema.Type, rows Batches) (int64, error)
	// Materialize makes or replaces a temporary table with the rows of a SELECT, and returns their number.
	Materialize(ctx context.Context, name, sql string) (int64, error)
	Query(ctx context.Context, sql string, types []schema.Type) (Batches, error)
	Exec(ctx context.Context, sql string) error
	// Release drops the temporary tables.
	Release()
}

// Shard is a backend under its name in the topology.
type Shard struct {
	Name string
	Backend
	// Replicas is nil for an embedded shard.
	Replicas Replicas
	// File is an embedded shard's name in the router's engine.
	File string
	// Usage says how the shard's own connections are used.
	Usage func() Usage
}

// ErrNoReplica says that a shard has no replicas at all.
var ErrNoReplica = errors.New("the shard has no replica")

// Replicas is the servers that may stand in for a shard.
type Replicas interface {
	// Borrow connects to one that is fit to serve. The connection may read only after Begin, which makes sure of that.
	Borrow(ctx context.Context) (Conn, error)
	// Current connects to one that has every commit that the primary has acknowledged by now, or returns nil.
	// It asks on the given connection to the primary, which has no transaction open.
	Current(ctx context.Context, primary Conn) Conn
	// Usable reports whether any is fit to serve.
	Usable() bool
	Status() []ReplicaStatus
	// Replace sets the replicas' URLs. Only one goroutine may call it.
	Replace(urls []string) error
}

// ReplicaStatus says how a replica does.
type ReplicaStatus struct {
	Address string
	Lag     time.Duration
	// LeftOut is why it may not serve, if that is so.
	LeftOut error
	Usage
}
