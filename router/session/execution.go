package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// Statement is one that has been read, and can be executed any number of times.
type Statement struct {
	*parse.Parsed
	command command
	// database was the default one when the statement was read. A prepared statement keeps it.
	database string
}

// Split cuts the first statement off a text, by the session's sql_mode.
func (s *Session) Split(text string) (first, rest string) {
	const longestCopied = 64 << 10
	first, rest = parse.Split(text, s.settings.mode)
	if len(first) <= longestCopied {
		first = strings.Clone(first) // A cache that keeps the statement would otherwise keep its whole script.
	}
	return first, rest
}

// Parse reads a statement in the client's character set.
func (s *Session) Parse(raw string) (*Statement, error) {
	text, err := s.settings.Client.decodeStatement(raw)
	if err != nil {
		return nil, err
	}
	return s.parseUTF8(text)
}

func (s *Session) parseUTF8(text string) (*Statement, error) {
	parsed, err := s.read(text)
	if err != nil && unparsedKinds.MatchString(parse.FirstWords(text, 2)) {
		return nil, refusal(text)
	}
	if err != nil {
		return nil, err
	}
	return &Statement{Parsed: parsed, command: commandOf(parsed.AST), database: s.names.current}, nil
}

func (s *Session) read(text string) (*parse.Parsed, error) {
	if known := s.shared.repeated.Find(text, s.settings.mode); known != nil {
		return known, nil
	}
	return s.recent.Statement(text, s.settings.mode)
}

// Answer is a statement's rows, or else the count of those that it has changed.
type Answer struct {
	Fields []bind.Field
	// Rows is nil for a statement that has none. Otherwise it must be closed.
	Rows               *Rows
	Affected, InsertID uint64
	Info               string
}

// execution is one run of a statement.
type execution struct {
	*Session
	statement *Statement
	params    []*algebra.Const
	// warnings are reported if the statement succeeds.
	warnings []error
}

// Execute runs a statement, and has send deliver the answer within the statement's time limit.
func (s *Session) Execute(ctx context.Context, st *Statement, params []*algebra.Const, send func(context.Context, Answer) error) error {
	if st.Params != len(params) {
		return schema.ErrSyntax.Errorf("You have an error in your SQL syntax; a ? may stand only in a prepared statement")
	}
	x := &execution{Session: s, statement: st, params: params}
	if st.command.executes != nil {
		if err := x.substitute(st.command.executes); err != nil {
			return err
		}
		st = x.statement
	}
	s.process.update(func() { s.process.statement = st.Text })
	hinted, err := s.settings.withHints(st.Settings)
	if err != nil {
		return err
	}
	limit := cmp.Or(st.TimeLimit, hinted.timeLimit)
	if limit > 0 && st.command.operation.IsQuery {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errTimeout)
		defer cancel()
	}
	result, err := x.runUnder(ctx, hinted)
	if schema.HasCode(err, schema.ErrDeadlock) {
		s.transactions.rollBack() // Clients take this error to mean that the transaction is gone.
	}
	if err != nil {
		return CauseOf(ctx, err)
	}
	if drop, ok := st.AST.(*sqlparser.DropDatabase); ok && drop.DBName.String() == s.names.current {
		s.selectDatabase("")
	}
	if !st.command.keepsConditions {
		s.last.conditions = nil
	}
	for _, warning := range slices.Concat(x.warnings, result.Warnings) {
		s.last.warn(warning)
	}
	if result.Cached {
		s.shared.repeated.Keep(st.Parsed)
	}
	if !st.ShowsRows() {
		result, err = x.consume(result)
		if err != nil {
			return CauseOf(ctx, err)
		}
	}
	return CauseOf(ctx, send(ctx, x.answer(result)))
}

// runUnder runs the statement under its own default database and settings.
func (x *execution) runUnder(ctx context.Context, hinted *settings) (*router.Result, error) {
	st := x.statement
	if current := x.names.current; st.database != current {
		x.names.current = st.database
		defer func() { x.names.current = current }()
	}
	if st.Settings != nil && st.command.routed {
		current := x.settings
		x.settings = *hinted
		defer func() { x.settings = current }()
	}
	return st.command.run(ctx, x)
}

// answer also notes what ROW_COUNT() and LAST_INSERT_ID() are to say.
func (x *execution) answer(result *router.Result) Answer {
	if result.Rows != nil {
		x.last.rowCount, x.last.foundRows = -1, null
		return Answer{Fields: bind.Shown(result.Fields), Rows: x.rowsOf(result)}
	}
	answer := Answer{Affected: result.Affected, InsertID: result.InsertID}
	if x.login.CountsMatchedRows {
		answer.Affected += result.Unchanged
	}
	if _, ok := x.statement.AST.(*sqlparser.Update); ok {
		answer.Info = fmt.Sprintf("Rows matched: %d  Changed: %d  Warnings: 0", result.Affected+result.Unchanged, result.Affected)
	}
	x.last.rowCount = int64(answer.Affected)
	if result.Generated {
		x.last.insertID = result.InsertID
	}
	return answer
}

func runRouted(ctx context.Context, x *execution) (*router.Result, error) {
	operation := x.statement.command.operation
	if operation.IsProcedure && x.account.Limited {
		return nil, schema.ErrDenied.Errorf("CALL command denied to user %s: it would tell of tables that are not the account's",
			&x.account)
	}
	if operation.IsProcedure && operation.Writes && !x.account.admin() {
		return nil, schema.ErrDenied.Errorf("CALL command denied to user %s: its role is reader; use an admin account", &x.account)
	}
	if err := x.settings.checkModes(x.statement.AST); err != nil {
		return nil, err
	}
	if operation.Writes {
		if err := x.beforeWrite(ctx); err != nil {
			return nil, err
		}
	}
	return x.shared.router.Execute(ctx, x.Session, x.statement.Parsed, x.params)
}

// beforeWrite has a change to rows join the open transaction. Any other write commits that first, as in MySQL.
func (x *execution) beforeWrite(ctx context.Context) error {
	st := x.statement
	temporary, err := x.shared.router.WritesTemporary(ctx, x.Session, st.Parsed, x.params)
	if err != nil {
		return err
	}
	// A locking clause would keep others off the tables that the statement reads.
	if temporary && !st.Locks {
		err = x.admitTemporaryWrite()
	} else {
		err = x.transactions.admitWrite(func() string { return parse.FirstWords(st.Text, 1) })
	}
	if err != nil {
		return err
	}
	if err := (safeguards{&x.names, &x.settings}).check(st.AST); err != nil {
		return err
	}
	joins := st.command.operation.ChangesRows || router.SaysTemporary(st.AST)
	if joins && x.transactions.join() || x.transactions.current.standsForLocks {
		return nil
	}
	return x.transactions.commit(ctx)
}

// admitTemporaryWrite lets any account change its temporary tables. As in MySQL, a READ ONLY transaction may change only their rows.
func (x *execution) admitTemporaryWrite() error {
	if !x.statement.command.operation.ChangesRows && x.transactions.readOnly() {
		return errReadOnly
	}
	// A table's new name must lie in a database that the account may know of.
	return sqlparser.Walk(func(node sqlparser.SQLNode) (descend bool, err error) {
		switch node := node.(type) {
		case *sqlparser.CreateTable:
			_, err = x.names.resolveDatabase(node.Table.Qualifier.String())
		case *sqlparser.RenameTableName:
			_, err = x.names.resolveDatabase(node.Table.Qualifier.String())
		case *sqlparser.AlterTable:
			descend = true
		}
		return descend, err
	}, x.statement.AST)
}

func describeRouted(ctx context.Context, x *execution) ([]bind.Field, error) {
	return x.shared.router.Describe(ctx, x.Session, x.statement.Parsed)
}

// evaluate computes a scalar expression of the statement.
func (x *execution) evaluate(ctx context.Context, e sqlparser.Expr) (*algebra.Const, error) {
	if err := x.settings.checkModes(e); err != nil {
		return nil, err
	}
	return x.shared.router.Evaluate(ctx, x.Session, x.statement.Parsed, e, x.params)
}

func (x *execution) use(ctx context.Context, use *sqlparser.Use) error {
	if use.DBName.IsEmpty() {
		return errNoDatabase
	}
	return x.Use(ctx, use.DBName.String())
}

func (x *execution) kill(kill *sqlparser.Kill) error {
	err := x.shared.processes.kill(&x.account, kill.ProcesslistID, kill.Type == sqlparser.ConnectionType)
	if err == nil && kill.ProcesslistID == uint64(x.login.ID) {
		return ErrInterrupted
	}
	return err
}
