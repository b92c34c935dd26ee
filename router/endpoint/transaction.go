package endpoint

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dolthub/vitess/go/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// transaction is a session's open transaction, or what is settled about its next one.
type transaction struct {
	// work is nil until BEGIN, or without autocommit until a write or a savepoint.
	work *router.Transaction
	characteristics
	savepoints []savepoint
	// locked says that the work stands for LOCK TABLES, which COMMIT does not end.
	locked bool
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

// Client tells the router what the connection adds to a statement.
func (s *session) Client() router.Client {
	client := router.Client{Transaction: s.transaction.work, Join: s.joinToRead, Locks: s.tableLocks}
	if s.account.Tables != nil {
		client.Admit = s.admit
	}
	if s.sendsFiles {
		client.File = s.requestFile
	}
	client.Reader = !s.admin()
	return client
}

// holds reports whether the session may have locks or connections on the shards.
func (s *session) holds() bool {
	return router.Client{Transaction: s.transaction.work, Locks: s.tableLocks}.Holds()
}

// patience is how long the client may now stay silent.
func (s *session) patience() time.Duration {
	idle := s.seconds("wait_timeout")
	if s.holds() || s.cursorReads.Load() {
		return min(idle, s.server.limits.TransactionTimeout)
	}
	return idle
}

func (s *session) transact(ctx context.Context, node sqlparser.Statement) error {
	switch node := node.(type) {
	case *sqlparser.Begin:
		return s.begin(ctx, node.TxAccessModes)
	case *sqlparser.Commit:
		if !s.transaction.locked {
			return s.commit(ctx)
		}
	case *sqlparser.Rollback:
		if !s.transaction.locked {
			s.rollBack()
		}
	case *sqlparser.Savepoint:
		if name := node.Name.Lowered(); s.join() {
			t := &s.transaction
			if at := t.savepointAt(name); at >= 0 {
				t.dropSavepoints(at, at+1)
			}
			t.savepoints = append(t.savepoints, savepoint{name, t.work.Savepoint()})
		}
	case *sqlparser.SRollback:
		return s.cutSavepoints(node.Name, true)
	case *sqlparser.Release:
		return s.cutSavepoints(node.Name, false)
	case *sqlparser.LockTables:
		return s.lockTables(ctx, node.Tables)
	case *sqlparser.UnlockTables:
		if s.transaction.locked || s.tableLocks != nil {
			return s.commitAndUnlock(ctx)
		}
	}
	return nil
}

func (s *session) begin(ctx context.Context, modes []sqlparser.TxAccessMode) error {
	next := when(s.transaction.work == nil, s.transaction.characteristics)
	if err := s.commitAndUnlock(ctx); err != nil {
		return err
	}
	for _, mode := range modes {
		if mode != sqlparser.WithConsistentSnapshot {
			next.readOnly = new(mode == sqlparser.ReadOnly)
		}
	}
	s.transaction.characteristics = next
	isolation := s.isolation()
	if isolation == router.Serializable || !slices.Contains(modes, sqlparser.WithConsistentSnapshot) {
		s.transaction.work = s.server.router.Begin(isolation)
		return nil
	}
	s.transaction.work = s.server.router.Begin(router.RepeatableRead)
	return s.holdSnapshot(ctx)
}

// holdSnapshot ends the transaction where it fails.
func (s *session) holdSnapshot(ctx context.Context) error {
	err := s.transaction.work.Hold(ctx)
	if err != nil {
		s.rollBack()
	}
	return err
}

// lockTables gives those who lock only to read what they are after: rows that stand still, without stopping any writer.
func (s *session) lockTables(ctx context.Context, tables sqlparser.TableAndLockTypes) error {
	if err := s.commitAndUnlock(ctx); err != nil {
		return err
	}
	var shared, alone []string
	for _, t := range tables {
		name, err := s.lockedName(t.Table)
		if err != nil {
			return err
		}
		if t.Lock == sqlparser.Read || t.Lock == sqlparser.ReadLocal {
			shared = append(shared, name)
		} else {
			alone = append(alone, name)
		}
	}
	if len(alone) == 0 {
		s.transaction = transaction{work: s.server.router.Begin(router.RepeatableRead), locked: true}
		return s.holdSnapshot(ctx)
	}
	if !s.admin() {
		return schema.ErrDenied.Errorf("LOCK TABLES with WRITE denied to user %s: its role is reader; use an admin account", s.who())
	}
	locks, err := s.server.router.LockTables(ctx, shared, alone)
	s.tableLocks = locks
	return err
}

func (s *session) lockedName(table sqlparser.TableExpr) (string, error) {
	var name sqlparser.TableName
	if aliased, ok := table.(*sqlparser.AliasedTableExpr); ok {
		name, _ = aliased.Expr.(sqlparser.TableName)
	}
	database := cmp.Or(name.Qualifier.String(), s.Database())
	switch database {
	case "":
		return "", errNoDatabase
	case s.server.router.Database():
		return name.Name.String(), nil
	}
	return "", schema.ErrNoSuchTable.Errorf("Table '%s.%s' doesn't exist", database, name.Name.String())
}

func (s *session) commitAndUnlock(ctx context.Context) error {
	defer s.letGo()
	return s.commit(ctx)
}

// letGo rolls back the open transaction, and frees the table locks.
func (s *session) letGo() {
	s.rollBack()
	if s.tableLocks != nil {
		s.tableLocks.Release()
		s.tableLocks = nil
	}
}

// join reports whether a transaction is open, having opened one if autocommit is off.
func (s *session) join() bool {
	if s.transaction.work == nil && !s.enabled("autocommit") {
		s.transaction.work = s.server.router.Begin(s.isolation())
	}
	return s.transaction.work != nil
}

// joinToRead leaves a session without a transaction for as long as one would make no difference.
func (s *session) joinToRead(locking bool) (*router.Transaction, error) {
	if !locking && s.isolation() == router.ReadCommitted || !s.join() {
		return s.transaction.work, nil
	}
	if locking {
		if err := s.admitWrite("SELECT with a locking clause"); err != nil {
			return nil, err
		}
	}
	return s.transaction.work, nil
}

// isolation is the level of the next transaction.
func (s *session) isolation() router.Isolation {
	switch strings.ToUpper(cmp.Or(s.transaction.isolation, s.value("transaction_isolation").Text())) {
	case "REPEATABLE-READ":
		return router.RepeatableRead
	case "SERIALIZABLE":
		if s.readOnly() || !s.admin() {
			return router.RepeatableRead // One snapshot is serializable for those who only read.
		}
		return router.Serializable
	}
	return router.ReadCommitted
}

func (s *session) readOnly() bool {
	if s.transaction.readOnly != nil {
		return *s.transaction.readOnly
	}
	return s.enabled("transaction_read_only")
}

func (s *session) commit(ctx context.Context) error {
	defer s.rollBack()
	if s.transaction.work == nil {
		return nil
	}
	return s.transaction.work.Commit(ctx)
}

func (s *session) rollBack() {
	ended := s.transaction
	s.transaction = transaction{}
	if ended.work != nil {
		ended.work.Rollback()
	}
}

// cutSavepoints drops the savepoints after the named one, and either goes back to that or drops it too.
func (s *session) cutSavepoints(name sqlparser.IdentifierCI, goBack bool) error {
	t := &s.transaction
	at := t.savepointAt(name.Lowered())
	if at < 0 {
		return schema.ErrDoesNotExist.Errorf("SAVEPOINT %s does not exist", name.String())
	}
	if !goBack {
		t.dropSavepoints(at, len(t.savepoints))
		return nil
	}
	t.dropSavepoints(at+1, len(t.savepoints))
	return t.work.RollBackTo(t.savepoints[at].point)
}

func (t *transaction) savepointAt(name string) int {
	return slices.IndexFunc(t.savepoints, func(other savepoint) bool { return other.name == name })
}

func (t *transaction) dropSavepoints(from, to int) {
	for _, dropped := range t.savepoints[from:to] {
		t.work.Forget(dropped.point)
	}
	t.savepoints = slices.Delete(t.savepoints, from, to)
}

func (s *session) admitWrite(command string) error {
	switch {
	case !s.admin():
		return schema.ErrDenied.Errorf("%s command denied to user %s: its role is reader; use an admin account", command, s.who())
	case s.readOnly():
		return schema.ErrReadOnlyTransaction.Errorf("Cannot execute statement in a READ ONLY transaction.")
	case s.transaction.locked:
		return schema.ErrLockedForReading.Errorf("Tables were locked with a READ lock and can't be updated; run UNLOCK TABLES")
	}
	return nil
}

// write runs a change to rows within the open transaction. Any other write commits that first, as in MySQL.
func (s *session) write(ctx context.Context, st *statement, execute func() (*router.Result, error)) (*router.Result, error) {
	if err := s.admitWrite(parse.FirstWords(st.text, 1)); err != nil {
		return nil, err
	}
	if err := s.checkSafeguards(st.AST); err != nil {
		return nil, err
	}
	if !router.ChangesRows(st.Parsed) || !s.join() {
		if err := s.commit(ctx); err != nil {
			return nil, err
		}
	}
	return execute()
}

// statusNoBackslashEscapes tells a driver how to quote the strings that it puts into statements.
const statusNoBackslashEscapes = 0x0200

// publishStatus sets the flags that end each reply. Some drivers send no COMMIT unless these show a transaction.
func (s *session) publishStatus() {
	s.conn.StatusFlags = s.status | when[uint16](s.transaction.work != nil && !s.transaction.locked, mysql.ServerInTransaction)
}
