package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router"
	"kintsugi/schema"
	"kintsugi/txn"
)

var errReadOnly = schema.ErrReadOnlyTransaction.Errorf("Cannot execute statement in a READ ONLY transaction.")

// transactions begins and ends a session's transactions, and keeps the table locks that outlast them.
type transactions struct {
	router   *router.Router
	account  *account
	settings *settings

	current transaction
	// tableLocks is set between LOCK TABLES with WRITE and UNLOCK TABLES.
	tableLocks *txn.TableLocks
}

// transaction is the open transaction, or what is settled about the next one.
type transaction struct {
	// work is nil until BEGIN, or without autocommit until a write or a savepoint.
	work *router.Transaction
	characteristics
	savepoints []savepoint
	// standsForLocks says that the work is the snapshot of a LOCK TABLES with READ, which COMMIT does not end.
	standsForLocks bool
}

// characteristics override the session's settings for one transaction.
type characteristics struct {
	readOnly  *bool
	isolation string
}

type savepoint struct {
	name  string
	point router.Savepoint
}

func (t *transaction) open() bool { return t.work != nil && !t.standsForLocks }

func (t *transactions) holds() bool {
	return router.Client{Transaction: t.current.work, Locks: t.tableLocks}.Holds()
}

func (t *transactions) begin(ctx context.Context, modes []sqlparser.TxAccessMode) error {
	next := when(t.current.work == nil, t.current.characteristics)
	if err := t.commitAndUnlock(ctx); err != nil {
		return err
	}
	for _, mode := range modes {
		if mode != sqlparser.WithConsistentSnapshot {
			next.readOnly = new(mode == sqlparser.ReadOnly)
		}
	}
	t.current.characteristics = next
	isolation := t.isolation()
	if isolation == router.Serializable || !slices.Contains(modes, sqlparser.WithConsistentSnapshot) {
		t.current.work = t.router.Begin(isolation)
		return nil
	}
	return t.beginWithSnapshot(ctx)
}

// beginWithSnapshot leaves no transaction open where it fails.
func (t *transactions) beginWithSnapshot(ctx context.Context) error {
	t.current.work = t.router.Begin(router.RepeatableRead)
	err := t.current.work.Hold(ctx)
	if err != nil {
		t.rollBack()
	}
	return err
}

// end runs a COMMIT or a ROLLBACK.
func (t *transactions) end(ctx context.Context, commit bool) error {
	switch {
	case t.current.standsForLocks:
	case commit:
		return t.commit(ctx)
	default:
		t.rollBack()
	}
	return nil
}

func (t *transactions) commit(ctx context.Context) error {
	defer t.rollBack()
	if t.current.work == nil {
		return nil
	}
	return t.current.work.Commit(ctx)
}

func (t *transactions) rollBack() {
	ended := t.current.work
	t.current = transaction{}
	if ended != nil {
		ended.Rollback()
	}
}

// lockTables gives those who lock only to read what they are after: rows that stand still, without stopping any writer.
func (t *transactions) lockTables(ctx context.Context, names *namespace, tables sqlparser.TableAndLockTypes) error {
	if err := t.commitAndUnlock(ctx); err != nil {
		return err
	}
	var shared, exclusive []schema.Name
	for _, table := range tables {
		name, err := names.lockedName(table.Table)
		if err != nil {
			return err
		}
		if temporary, _ := names.temporary.Table(name); temporary != nil {
			continue // Nobody else can reach it.
		}
		if table.Lock == sqlparser.Read || table.Lock == sqlparser.ReadLocal {
			shared = append(shared, name)
		} else {
			exclusive = append(exclusive, name)
		}
	}
	if len(shared)+len(exclusive) == 0 {
		return nil
	}
	if len(exclusive) == 0 {
		t.current.standsForLocks = true
		return t.beginWithSnapshot(ctx)
	}
	for _, name := range shared {
		if err := t.account.admit(name); err != nil {
			return err
		}
	}
	if !algebra.All(exclusive, func(name schema.Name) bool { return t.account.Changes(name.Database()) }) {
		return schema.ErrDenied.Errorf("LOCK TABLES with WRITE denied to user %s: it may only read the table; use an admin account",
			t.account)
	}
	locks, err := t.router.LockTables(ctx, shared, exclusive)
	t.tableLocks = locks
	return err
}

func (t *transactions) unlockTables(ctx context.Context) error {
	if !t.current.standsForLocks && t.tableLocks == nil {
		return nil
	}
	return t.commitAndUnlock(ctx)
}

func (t *transactions) commitAndUnlock(ctx context.Context) error {
	defer t.abandon()
	return t.commit(ctx)
}

// abandon rolls back the open transaction, and frees the table locks.
func (t *transactions) abandon() {
	t.rollBack()
	if t.tableLocks != nil {
		t.tableLocks.Release()
		t.tableLocks = nil
	}
}

// join reports whether a transaction is open, having opened one if autocommit is off.
func (t *transactions) join() bool {
	if t.current.work == nil && !t.settings.Autocommit {
		t.current.work = t.router.Begin(t.isolation())
	}
	return t.current.work != nil
}

// joinToRead leaves a session without a transaction for as long as one would make no difference.
func (t *transactions) joinToRead(locking bool) (*router.Transaction, error) {
	if t.current.work == nil && (t.settings.Autocommit || !locking && t.isolation() == router.ReadCommitted) {
		return nil, nil
	}
	t.join()
	if locking {
		if err := t.admitWrite(func() string { return "SELECT with a locking clause" }); err != nil {
			return nil, err
		}
	}
	return t.current.work, nil
}

// isolation is the level of the next transaction.
func (t *transactions) isolation() router.Isolation {
	switch strings.ToUpper(cmp.Or(t.current.isolation, t.settings.value("transaction_isolation").Text())) {
	case "REPEATABLE-READ":
		return router.RepeatableRead
	case "SERIALIZABLE":
		if t.readOnly() || !t.account.writes() {
			return router.RepeatableRead // One snapshot is serializable for those who only read.
		}
		return router.Serializable
	}
	return router.ReadCommitted
}

func (t *transactions) readOnly() bool {
	if t.current.readOnly != nil {
		return *t.current.readOnly
	}
	return t.settings.enabled("transaction_read_only")
}

// admitWrite asks for the command's name only to refuse it.
func (t *transactions) admitWrite(command func() string) error {
	switch {
	case !t.account.writes():
		return schema.ErrDenied.Errorf("%s command denied to user %s: its role is reader; use an admin account", command(), t.account)
	case t.readOnly():
		return errReadOnly
	case t.current.standsForLocks:
		return schema.ErrLockedForReading.Errorf("Tables were locked with a READ lock and can't be updated; run UNLOCK TABLES")
	}
	return nil
}

// setSavepoint replaces an earlier one of the name. Outside a transaction it does nothing, as in MySQL.
func (t *transactions) setSavepoint(name sqlparser.IdentifierCI) {
	if !t.join() {
		return
	}
	current := &t.current
	if at, err := current.findSavepoint(name); err == nil {
		current.dropSavepoints(at, at+1)
	}
	current.savepoints = append(current.savepoints, savepoint{name.Lowered(), current.work.Savepoint()})
}

// rollBackTo keeps the savepoint, and drops the later ones.
func (t *transaction) rollBackTo(name sqlparser.IdentifierCI) error {
	at, err := t.findSavepoint(name)
	if err != nil {
		return err
	}
	t.dropSavepoints(at+1, len(t.savepoints))
	return t.work.RollBackTo(t.savepoints[at].point)
}

// release drops the savepoint and the later ones.
func (t *transaction) release(name sqlparser.IdentifierCI) error {
	at, err := t.findSavepoint(name)
	if err != nil {
		return err
	}
	t.dropSavepoints(at, len(t.savepoints))
	return nil
}

func (t *transaction) findSavepoint(name sqlparser.IdentifierCI) (int, error) {
	at := slices.IndexFunc(t.savepoints, func(other savepoint) bool { return other.name == name.Lowered() })
	if at < 0 {
		return 0, schema.ErrDoesNotExist.Errorf("SAVEPOINT %s does not exist", name.String())
	}
	return at, nil
}

func (t *transaction) dropSavepoints(from, to int) {
	for _, dropped := range t.savepoints[from:to] {
		t.work.Forget(dropped.point)
	}
	t.savepoints = slices.Delete(t.savepoints, from, to)
}
