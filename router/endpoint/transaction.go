package endpoint

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"
)

// transaction is what a client believes to be open. It holds nothing on the shards:
// each statement reads its own snapshot, and each write commits by itself.
type transaction struct {
	open bool
	// access overrides transaction_read_only, for the open transaction or else the next one.
	access     *bool
	savepoints []string
}

func (s *session) endTransaction() {
	s.transaction = transaction{}
	s.publishStatus()
}

func (s *session) transact(node sqlparser.Statement) error {
	switch node := node.(type) {
	case *sqlparser.Begin:
		s.begin(node.TxAccessModes)
	case *sqlparser.Commit, *sqlparser.Rollback:
		s.endTransaction()
	case *sqlparser.Savepoint:
		if name := node.Name.Lowered(); s.inTransaction() {
			others := slices.DeleteFunc(s.transaction.savepoints, func(other string) bool { return other == name })
			s.transaction.savepoints = append(others, name)
		}
	case *sqlparser.SRollback:
		return s.cutSavepoints(node.Name, 1)
	case *sqlparser.Release:
		return s.cutSavepoints(node.Name, 0)
	case *sqlparser.LockTables:
		s.endTransaction()
		s.warn("LOCK TABLES takes no lock: other connections may still write")
	}
	return nil
}

func (s *session) begin(modes []sqlparser.TxAccessMode) {
	next := transaction{open: true, access: when(!s.transaction.open, s.transaction.access)}
	for _, mode := range modes {
		if mode == sqlparser.WithConsistentSnapshot {
			s.warn("WITH CONSISTENT SNAPSHOT holds no snapshot: each statement reads its own")
		} else {
			next.access = new(mode == sqlparser.ReadOnly)
		}
	}
	s.transaction = next
	s.publishStatus()
}

// cutSavepoints drops the savepoints after the named one, and that one too where keep is 0.
func (s *session) cutSavepoints(name sqlparser.IdentifierCI, keep int) error {
	at := slices.Index(s.transaction.savepoints, name.Lowered())
	if at < 0 {
		return codeDoesNotExist.Errorf("SAVEPOINT %s does not exist", name.String())
	}
	s.transaction.savepoints = s.transaction.savepoints[:at+keep]
	return nil
}

func (s *session) inTransaction() bool { return s.transaction.open || !s.enabled("autocommit") }

// admitWrite refuses a write that the account may not make, or that a ROLLBACK would be expected to undo.
func (s *session) admitWrite(st *statement) error {
	if !s.admin() {
		return codeCommandDenied.Errorf("%s command denied to user '%s'@'%s': its role is reader; use an admin account",
			firstWords(st.text, 1), s.account.Name, hostOf(s.link.RemoteAddr()))
	}
	readOnly := s.enabled("transaction_read_only")
	if s.transaction.access != nil {
		readOnly = *s.transaction.access
	}
	if readOnly {
		return codeReadOnly.Errorf("Cannot execute statement in a READ ONLY transaction.")
	}
	switch st.AST.(type) {
	case sqlparser.DDLStatement, *sqlparser.Analyze:
	default:
		if s.inTransaction() {
			return codeInTransaction.Errorf("cannot write inside a transaction: each write commits by itself, so ROLLBACK could not undo it; " +
				"run COMMIT and SET autocommit = 1 first, or turn on the driver's autocommit")
		}
	}
	s.endTransaction()
	return nil
}
