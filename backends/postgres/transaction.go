package postgres

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"kintsugi/backends"
)

// A pooler in transaction mode, such as PgBouncer, lends one of the server's connections for a transaction at a time, and then
// to another client. So behind any pooler, every statement runs in a transaction, which sets its settings for itself alone.
// A session that holds advisory locks is pinned: it chains its transactions, and so is never idle in the pooler's eyes.
// If a pinned session is cut off, the pooler closes the server's connection, which frees the locks.

// checkPooler refuses what cannot work behind a pooler.
func (s *session) checkPooler() error {
	if !s.pooled {
		return nil
	}
	if s.server.bare {
		return errors.New("a pipeline cannot follow the log through a pooler such as PgBouncer; name the server itself")
	}
	// A pooler may drop these without a word, and the router would then serve the tables of another schema.
	for _, name := range []string{"search_path", "options", "role"} {
		if s.server.config.RuntimeParams[name] != "" {
			return fmt.Errorf("a pooler such as PgBouncer may not pass on the URL's %s; remove it, and use ALTER ROLE ... SET", name)
		}
	}
	return nil
}

// The states of a connection, as the server reports them.
const (
	idle   = 'I'
	failed = 'E'
)

const readCommitted = "ISOLATION LEVEL READ COMMITTED"

// Begin runs a query because only that takes the snapshot. The savepoint is for Resume.
func (s *session) Begin(access backends.Access) error {
	const takeSnapshot = "SELECT 1; SAVEPOINT reading"
	const lockWait = 50 * time.Second
	mode, first := readCommitted, fmt.Sprintf("SET LOCAL lock_timeout = %d", lockWait.Milliseconds())
	switch {
	case access == backends.ImpatientWrite:
		first = fmt.Sprintf("SET LOCAL lock_timeout = %d", backends.BriefLockWait.Milliseconds())
	case access == backends.Snapshot && !s.pinned: // The next transaction of a chain would be read-only too.
		mode, first = "ISOLATION LEVEL REPEATABLE READ, READ ONLY", takeSnapshot
	case !access.Writes():
		mode, first = "ISOLATION LEVEL REPEATABLE READ", takeSnapshot
	}
	s.inTransaction = true
	if s.pinned && s.link.TxStatus() != idle {
		return s.exec("SET TRANSACTION " + mode + "; " + first)
	}
	return s.exec("BEGIN " + mode + s.localSettings + "; " + first)
}

func (s *session) End(commit bool) error {
	s.inTransaction = false
	switch {
	case s.pinned:
		return s.chain(commit)
	case commit:
		return s.exec("COMMIT")
	}
	return s.exec("ROLLBACK")
}

// chain ends a transaction and begins the next in one step.
func (s *session) chain(commit bool) error {
	// A COMMIT that fails begins no transaction, so its checks come first.
	end := "SET CONSTRAINTS ALL IMMEDIATE; COMMIT AND CHAIN"
	if !commit {
		end = "ROLLBACK AND CHAIN"
	}
	err := s.exec(end + "; SET TRANSACTION " + readCommitted + s.localSettings)
	if err != nil && !s.Broken() && s.link.TxStatus() == idle {
		slog.Error("a pooler may have kept a writer's locks; have it reconnect to its server", "pooler", s.server.address, "error", err)
		s.Close()
	}
	return err
}

func (s *session) Resume() error {
	if s.link.TxStatus() != failed {
		return nil
	}
	return s.exec("ROLLBACK TO SAVEPOINT reading")
}

// Pin keeps the session on one of the server's connections, from its next statement on.
func (s *session) Pin() { s.pinned = s.pooled }

// Unpin gives that connection back to the pooler. No transaction of the caller's is open.
func (s *session) Unpin() error {
	if !s.pinned {
		return nil
	}
	s.pinned = false
	return s.exec("ROLLBACK")
}

// enter comes before a statement. The settings travel ahead of it, as some decide how it is parsed.
func (s *session) enter() error {
	if !s.pooled || s.link.TxStatus() != idle {
		return nil
	}
	if err := s.exec("BEGIN " + readCommitted + s.localSettings); err != nil {
		return s.leave(err)
	}
	return nil
}

// leave ends the transaction that enter has begun for a statement, and returns the failure of either.
func (s *session) leave(failure error) error {
	if !s.pooled || s.inTransaction || s.Broken() {
		return failure
	}
	affected := s.affected
	if failure == nil {
		failure = s.End(true)
	}
	if failure != nil && s.End(false) != nil {
		s.Close()
	}
	s.affected = affected
	return failure
}
