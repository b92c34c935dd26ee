package endpoint

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dolthub/vitess/go/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/txn"
)

// statement is a parsed statement with its text, in UTF-8.
type statement struct {
	*parse.Parsed
	text string
	// database was the default one when the statement was read. A prepared statement keeps it.
	database string
}

// condition is a row of SHOW WARNINGS.
type condition struct {
	level string
	*mysql.SQLError
}

func (s *session) errorConditions() []condition {
	return slices.DeleteFunc(slices.Clone(s.conditions), func(c condition) bool { return c.level != "Error" })
}

func (s *session) parse(raw string) (*statement, error) {
	text, err := s.client.decodeStatement(raw)
	if err != nil {
		return nil, err
	}
	return s.parseUTF8(text)
}

func (s *session) parseUTF8(text string) (*statement, error) {
	parsed, err := parse.Statement(text, s.mode)
	if err != nil && unparsedKinds.MatchString(parse.FirstWords(text, 2)) {
		return nil, refusal(text)
	}
	return &statement{parsed, text, s.database}, err
}

// run does one command's work under a context that KILL, a closed socket and Close all end.
func (s *session) run(out *reply, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(s.server.ctx)
	defer cancel(nil)
	s.server.questions.Add(1)
	s.process.begin(cancel)
	s.link.socket.watch(func() { cancel(errInterrupted) })
	out.release = func() {
		s.link.socket.unwatch()
		s.process.holds.Store(s.holds())
		s.process.end()
	}
	s.warningCount.Store(0)

	err := s.renewAccount()
	if s.server.Draining() && !s.holds() {
		err = errShutdown
	}
	if err == nil {
		account := s.account // Behind a cursor, the session's may be renewed before the work ends.
		err = account.shown(causeOf(ctx, guarded(func() error { return work(ctx) })), s.conn.ConnectionID)
	}
	if out.cursor && out.started {
		return err // The session has moved on to other commands.
	}
	out.release()
	if err != nil {
		s.conditions, s.rowCount = []condition{{"Error", wireError(err)}}, -1
	}
	return err
}

// causeOf gives the reason why a statement was stopped, unless the statement may have committed all the same.
func causeOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !schema.HasCode(err, txn.ErrInDoubt) {
		return context.Cause(ctx)
	}
	return err
}

// answer runs a statement and sends its result.
func (s *session) answer(ctx context.Context, st *statement, params []*algebra.Const, out *reply) error {
	if st.Params != len(params) {
		return schema.ErrSyntax.Errorf("You have an error in your SQL syntax; a ? may stand only in a prepared statement")
	}
	if execute, ok := st.AST.(*sqlparser.ExecuteStmt); ok {
		prepared, params, err := s.executed(execute)
		if err != nil {
			return err
		}
		return s.answer(ctx, prepared, params, out)
	}
	if s.transaction.work.HasSnapshot() && s.cursorReads.Load() {
		return errCursorOpen
	}
	s.process.update(func() { s.process.statement = st.text })
	hinted, err := s.hintedSettings(st)
	if err != nil {
		return err
	}
	_, isQuery := st.AST.(sqlparser.TableStatement)
	limit := cmp.Or(st.TimeLimit, time.Duration(hinted.value("max_execution_time").Int())*time.Millisecond)
	if limit > 0 && isQuery {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errTimeout)
		defer cancel()
	}
	result, err := s.executeUnder(ctx, hinted, st, params)
	if schema.HasCode(err, schema.ErrDeadlock) {
		s.rollBack() // Clients take this error to mean that the transaction is gone.
	}
	if s.publishStatus(); err != nil {
		return causeOf(ctx, err)
	}
	if !showsConditions(st.AST) {
		s.conditions = nil
	}
	if !st.ShowsRows() {
		if result, err = s.consume(st, result); err != nil {
			return causeOf(ctx, err)
		}
	}
	if result.Rows == nil {
		return s.sendOutcome(st, result, out)
	}
	return causeOf(ctx, s.sendRows(ctx, result, out))
}

// executeUnder runs a statement under its own default database and settings.
func (s *session) executeUnder(ctx context.Context, hinted settings, st *statement, params []*algebra.Const) (*router.Result, error) {
	if st.database != s.database {
		current := s.database
		s.database = st.database
		defer func() { s.database = current }()
	}
	if st.Settings != nil && router.Takes(st.Parsed) {
		current := s.settings
		s.settings = hinted
		defer func() { s.settings = current }()
	}
	return s.execute(ctx, st, params)
}

func (s *session) execute(ctx context.Context, st *statement, params []*algebra.Const) (*router.Result, error) {
	done := &router.Result{}
	switch node := st.AST.(type) {
	case *sqlparser.Show, *sqlparser.ExplainTab:
		return s.show(ctx, st, params)
	case *sqlparser.Set:
		return done, s.set(ctx, st, node, params)
	case *sqlparser.Use:
		if node.DBName.IsEmpty() {
			return nil, errNoDatabase
		}
		return done, s.use(node.DBName.String())
	case *sqlparser.Begin, *sqlparser.Commit, *sqlparser.Rollback, *sqlparser.Savepoint, *sqlparser.SRollback,
		*sqlparser.Release, *sqlparser.LockTables, *sqlparser.UnlockTables:
		return done, s.transact(ctx, node)
	case *sqlparser.PrepareStmt:
		return done, s.prepareNamed(ctx, st, node)
	case *sqlparser.DeallocateStmt:
		return done, s.deallocate(node.Name)
	case *sqlparser.Kill:
		return done, s.kill(node)
	case *sqlparser.CreateDatabase:
		return done, s.createDatabase(node)
	case *sqlparser.CommentOnly:
		return done, nil
	}
	if !router.Takes(st.Parsed) {
		return nil, refusal(st.text)
	}
	if _, calls := st.AST.(*sqlparser.CallProc); calls && s.account.Tables != nil {
		return nil, schema.ErrDenied.Errorf("CALL command denied to user %s: it would tell of tables that are not the account's", s.who())
	}
	execute := func() (*router.Result, error) { return s.server.router.Execute(ctx, s, st.Parsed, params) }
	if router.Writes(st.Parsed) {
		return s.write(ctx, st, execute)
	}
	return execute()
}

// describe gives the columns of a statement's result without running it.
func (s *session) describe(ctx context.Context, st *statement) ([]bind.Field, error) {
	switch st.AST.(type) {
	case *sqlparser.Show, *sqlparser.ExplainTab:
		shown, _, err := s.list(ctx, st)
		return shown.fields(), err
	}
	if !router.Takes(st.Parsed) {
		return nil, nil
	}
	return s.server.router.Describe(ctx, s, st.Parsed)
}

// createDatabase lets through the CREATE DATABASE IF NOT EXISTS with which scripts and dumps begin.
func (s *session) createDatabase(create *sqlparser.CreateDatabase) error {
	name, served := create.DBName.String(), s.server.router.Database()
	switch {
	case name != served:
		return schema.ErrUnsupported.Errorf("cannot create database '%s': a router serves one database, here '%s', which its topology names", name, served)
	case !create.IfNotExists:
		return schema.ErrDatabaseExists.Errorf("Can't create database '%s'; database exists", name)
	}
	return nil
}
