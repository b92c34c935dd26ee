package router

import (
	"context"
	"io"
	"slices"

	"kintsugi/catalog"
	"kintsugi/merge"
	"kintsugi/router/bind"
	"kintsugi/router/dml"
	"kintsugi/schema"
	"kintsugi/txn"
)

// Client is what a connection adds to its statements. The zero value reads every table, and commits each write.
type Client struct {
	User        string
	Connection  uint64
	Transaction *Transaction
	// Join gives the transaction in which a table is to be read, or nil. It may begin one. Locking says that the read takes locks.
	Join func(locking bool) (*Transaction, error)
	// Locks is set between LOCK TABLES with WRITE and UNLOCK TABLES.
	Locks *txn.TableLocks
	// Temporary has the connection's temporary tables.
	Temporary *Temporary
	// Admit refuses a table or a view that the account may not read.
	Admit func(name schema.Name) error
	// Account has its other rights.
	Account bind.Account
	// Reader is set for an account that may see no server's address.
	Reader bool
	// CachesResults lets its queries use the result cache. Settings then spells all the system variables that it has set.
	CachesResults bool
	Settings      string
	// Restore is set while the client restores a dump.
	Restore *Restore
	// File asks for the file of a LOAD DATA LOCAL.
	File func(name string) (io.ReadCloser, error)
}

func (c Client) admit(name schema.Name) error {
	if c.Admit == nil {
		return nil
	}
	return c.Admit(name)
}

// Holds reports whether the client may have locks or connections on the shards.
func (c Client) Holds() bool { return c.Locks != nil || c.Transaction.holds() }

// access leads past the client's own table locks.
func (s *statement) access() txn.Access {
	if locks := clientOf(s.Session).Locks; locks != nil {
		return locks
	}
	return s.store
}

// LockTables keeps others from writing to some tables, and from reading or writing some more, until the locks are released.
func (r *Router) LockTables(ctx context.Context, shared, alone []schema.Name) (*txn.TableLocks, error) {
	return r.store.LockTables(ctx, shared, alone)
}

// clientOf asks a session that belongs to a connection.
func clientOf(session bind.Session) Client {
	if connection, ok := session.(interface{ Client() Client }); ok {
		return connection.Client()
	}
	return Client{}
}

// Isolation says how far a transaction is kept from the others.
type Isolation = dml.Isolation

// The isolation levels. READ UNCOMMITTED allows all that ReadCommitted does.
const (
	ReadCommitted  = dml.ReadCommitted
	RepeatableRead = dml.RepeatableRead
	Serializable   = dml.Serializable
)

// Transaction is some statements of one client, whose writes take effect together. It must end by Commit or Rollback.
type Transaction struct {
	router    *Router
	isolation Isolation
	// write is nil until the first change or lock.
	write    *txn.Write
	affected uint64
	// temporary is nil until the first change to a temporary table. Savepoints numbers those that stand, in order.
	temporary      *Temporary
	savepoints     []int
	savepointsMade int

	// snapshots is nil until Hold. Reading keeps DDL off the tables that it covers.
	snapshots *merge.Snapshots
	reading   *txn.Reading
	covered   []*schema.Table
	// catalog says where the snapshots have the rows.
	catalog *catalog.Catalog
	// faults says why the snapshots do not cover the other tables.
	faults map[schema.Name]error
}

// Begin starts a transaction, which holds nothing yet.
func (r *Router) Begin(isolation Isolation) *Transaction {
	return &Transaction{router: r, isolation: isolation}
}

// Hold makes every later query of the transaction see the rows as they are now, and its own changes.
func (t *Transaction) Hold(ctx context.Context) (err error) {
	most := t.router.mostSnapshots()
	held := t.router.snapshots.Add(1)
	if held > int64(most) {
		err = schema.ErrUserLimitReached.Errorf("%d connections hold a consistent snapshot already; try again, "+
			"use the isolation level READ COMMITTED, or raise max_snapshots and pool_size in the topology", most)
	} else {
		err = t.openSnapshots(ctx)
		for refreshes := 0; refreshes < mostRefreshes && schema.HasCode(err, txn.ErrChanged); refreshes++ {
			err = t.openSnapshots(ctx)
		}
	}
	if err != nil {
		t.router.snapshots.Add(-1)
	}
	return err
}

// mostSnapshots keeps the snapshots that transactions hold from taking more than twice the pool_size of any server. One always fits.
func (r *Router) mostSnapshots() int {
	most := r.topology.Clients.MaxSnapshots
	for _, shard := range r.cluster.Shards() {
		usage := shard.Usage()
		most = min(most, max(2*usage.Size/usage.Shards, 1))
	}
	return most
}

func (t *Transaction) openSnapshots(ctx context.Context) error {
	store := t.router.store
	// A shard that cannot be asked for its tables gives no snapshot either.
	_ = store.Refresh(ctx)
	current := store.Catalog()
	faults := current.Faults()
	for _, table := range current.Tables() {
		if err := store.Withheld(ctx, table.QualifiedName()); err != nil {
			faults[table.QualifiedName()] = err
		}
	}
	tables := slices.DeleteFunc(current.Tables(), func(table *schema.Table) bool { return faults[table.QualifiedName()] != nil })
	for _, viewTable := range current.ViewTables() {
		// A view that follows mirrors is no more a part of a snapshot than they are.
		if faults[viewTable.Schema.QualifiedName()] == nil && !viewTable.Materializes().FollowsMirrors() {
			tables = append(tables, viewTable.Schema)
		}
	}
	reading, err := store.Read(ctx, tables)
	if err != nil {
		return err
	}
	snapshots, err := merge.Hold(ctx, t.router.cluster, reading, store.Down)
	if err == nil {
		if err = reading.Check(); err != nil {
			snapshots.Release()
		}
	}
	if err != nil {
		reading.Done()
		return err
	}
	t.snapshots, t.reading, t.covered, t.faults, t.catalog = snapshots, reading, tables, faults, current
	return nil
}

// checkCovered fails unless the snapshots have some tables.
func (t *Transaction) checkCovered(tables []*schema.Table) error {
	for _, table := range tables {
		if fault := t.faults[table.QualifiedName()]; fault != nil {
			return fault
		}
		if !slices.ContainsFunc(t.covered, func(known *schema.Table) bool { return known.QualifiedName() == table.QualifiedName() }) {
			return txn.ErrChanged.Errorf("Table definition has changed, please retry transaction: table %s is newer than the snapshot", table.Name)
		}
	}
	return nil
}

// liesOtherwise reports whether a table was described for another placement than it has in the snapshots.
func (t *Transaction) liesOtherwise(table *schema.Table) bool {
	held := t.catalog.Lookup(table.QualifiedName())
	return held != nil && held.Entry != nil && table.AtRouter == "" && held.Schema.Epoch != table.Epoch
}

func (t *Transaction) holds() bool { return t != nil && (t.write != nil || t.snapshots != nil) }

// HasSnapshot reports whether the transaction's queries share their connections. It may be called on nil.
func (t *Transaction) HasSnapshot() bool { return t != nil && t.snapshots != nil }

// Savepoint is a point in a transaction to which it can go back.
type Savepoint struct {
	mark   txn.Mark
	number int
}

// Savepoint notes the present point.
func (t *Transaction) Savepoint() Savepoint {
	t.savepointsMade++
	t.savepoints = append(t.savepoints, t.savepointsMade)
	point := Savepoint{number: t.savepointsMade}
	if t.write != nil {
		point.mark = t.write.Mark()
	}
	return point
}

// Forget says that the transaction will not go back to a savepoint.
func (t *Transaction) Forget(point Savepoint) {
	t.savepoints = slices.DeleteFunc(t.savepoints, func(number int) bool { return number == point.number })
	if t.temporary != nil {
		t.temporary.undo.forget(point.number, t.newestBefore(point.number))
	}
	if t.write != nil {
		t.write.Forget(point.mark)
	}
}

// RollBackTo takes back the writes since a savepoint.
func (t *Transaction) RollBackTo(point Savepoint) error {
	if t.write != nil {
		t.write.RollBackTo(point.mark)
		if err := t.write.Err(); err != nil {
			return err
		}
	}
	if t.temporary == nil {
		return nil
	}
	return t.temporary.rollBackTo(point.number)
}

// Commit ends the transaction, also where it fails.
func (t *Transaction) Commit(ctx context.Context) (err error) {
	t.releaseSnapshots()
	defer t.Rollback()
	if t.write != nil {
		err = t.write.Commit(ctx)
	}
	if t.affected >= manyRows {
		t.router.stats.Doubt()
	}
	if t.temporary != nil && err == nil {
		t.temporary.undo.discard()
	}
	return err
}

// Rollback ends the transaction, and discards its writes.
func (t *Transaction) Rollback() {
	t.releaseSnapshots()
	if t.write != nil {
		t.write.Close()
		t.write = nil
	}
	if t.temporary != nil {
		_ = t.temporary.rollBackTo(0) // It has then dropped the tables, so their next use fails.
		t.temporary = nil
	}
}

func (t *Transaction) releaseSnapshots() {
	if t.snapshots != nil {
		t.snapshots.Release()
		t.reading.Done()
		t.router.snapshots.Add(-1)
		t.snapshots = nil
	}
}

// open is the write that a statement's changes and locks join. It is nil outside a transaction.
func (t *Transaction) open(access txn.Access) *txn.Write {
	if t == nil {
		return nil
	}
	if t.write == nil {
		t.write = access.Begin()
	}
	return t.write
}

// changed picks the tables that earlier statements of the transaction have changed.
func (t *Transaction) changed(tables []*schema.Table) []*schema.Table {
	if t == nil || t.write == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(tables), func(table *schema.Table) bool { return !t.write.Changes(table.QualifiedName()) })
}
