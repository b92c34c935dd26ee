package bind

import (
	"context"
	"slices"
	"strings"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Catalog finds the tables of all databases.
type Catalog interface {
	// Table returns a nil table where none has the name.
	Table(name schema.Name) (*schema.Table, *shardmap.Layout, error)
	// Missing is the error for a name that nothing has.
	Missing(name schema.Name) error
}

// Statement is everything that binding one statement depends on.
type Statement struct {
	Parsed  *parse.Parsed
	Params  []*algebra.Const
	Session Session
	// Database is the name of the topology's default database, whichever one the session has selected.
	Database string
	Catalog  Catalog
	Env      *functions.Env
	// ForClient says that a query's rows are only to be shown. A number may then come as its text.
	ForClient bool
	// Admit, where set, refuses a table or a view that the account may not read.
	Admit func(name schema.Name) error
	// Account, where set, has the account's other rights.
	Account Account
	// Borrows, where set, is told of a view that reads a table which Admit has refused.
	Borrows func(view *schema.View)
	// Temporary, where set, finds a temporary table of the session, or gives nil.
	Temporary func(name schema.Name) (*schema.Table, *shardmap.Layout)
	// OpenFiles, where set, finds the columns and the files of a table that lies in files.
	OpenFiles func(ctx context.Context, name schema.Name) (*schema.Table, error)
	// ChangesTemporary says that the statement's write can reach only temporary tables, so that it needs no right.
	ChangesTemporary bool
	// Overlays has, by table name, the rows that are read in place of stored ones.
	Overlays map[schema.Name]*Overlay
	// RowCounts, where set, has how many rows some tables have now. A full-text score need not count those.
	RowCounts map[*schema.Table]int64
	// Inputs, where set, collects what the answer depends on.
	Inputs *Inputs
	// RunSubquery computes an expression with a subquery at once, for a write that needs its value in each row.
	RunSubquery func(context.Context, sqlparser.Expr) (*algebra.Const, error)
}

// Query is a bound query. Rel may produce more columns than the result shows.
type Query struct {
	Rel     algebra.Rel
	Columns []*algebra.Column
	Fields  []Field
	// table is set for a SELECT straight from one stored table.
	table *names
}

// relation is a bound query inside another. Its order becomes a Sort only if a LIMIT or the client needs it.
type relation struct {
	Query
	order []algebra.SortKey
	// unrounded gives, for a column that is an average, the hidden one with all of its digits.
	unrounded algebra.Renaming
	// stored is set for a table itself, as opposed to a query of it.
	stored *schema.Table
	// shard is the hidden column of a stored table that names each row's shard.
	shard *algebra.Column
	// scan is set with stored.
	scan *algebra.Scan
}

type binder struct {
	*Statement
	ctx context.Context
	// unrounded gives, for an expression over an average, the same with the average's hidden digits.
	unrounded map[algebra.Expr]unroundedValue
	// fullScale marks the decimal user variables and parameters, and what is computed from them.
	fullScale map[algebra.Expr]bool
	depth     int
	// views lists the views that are being expanded, to catch one that reads itself.
	views []schema.Name
	// readsForeign says that some table has a foreign column.
	readsForeign bool
	// used, where set, collects the values of the columns that an UPDATE or a DELETE names.
	used map[algebra.Expr]bool
	// extra is set for an INSERT, and setList for a SET list that the router computes row by row.
	extra   *extraColumns
	setList *setListScope
}

// maxDepth bounds how deeply expressions and queries nest. Chains of AND, OR and UNION do not count.
// DuckDB's planning grows with the cube of an expression's depth, and cannot be interrupted.
const maxDepth = 1000

func (b *binder) descend() error {
	b.depth++
	if b.depth > maxDepth {
		return schema.ErrTooDeep.Errorf("the statement nests more than %d expressions or queries; split it into steps", maxDepth)
	}
	return b.ctx.Err()
}

func newBinder(ctx context.Context, s *Statement) *binder {
	own := *s
	own.Env = s.Env.ForStatement()
	if s.Inputs != nil {
		own.Session, own.Env.Unrepeatable = notingSession{s.Session, s.Inputs}, &s.Inputs.Unrepeatable
	}
	return &binder{Statement: &own, ctx: ctx, unrounded: map[algebra.Expr]unroundedValue{}, fullScale: map[algebra.Expr]bool{}}
}

// NewEnv reads the settings that functions depend on, and fixes the statement's clock.
func NewEnv(session Session, now time.Time) (*functions.Env, error) {
	zone, err := session.System("time_zone", false)
	if err != nil {
		return nil, err
	}
	name, err := session.System("collation_connection", false)
	if err != nil {
		return nil, err
	}
	mode, err := session.System("sql_mode", false)
	if err != nil {
		return nil, err
	}
	allowsZeroDate := !strings.Contains(mode.Value.Text(), "NO_ZERO_DATE")
	collation, err := schema.CollationNamed(name.Value.Text())
	return &functions.Env{Now: now, Zone: zone.Value.Text(), Collation: collation, AllowsZeroDate: allowsZeroDate}, err
}

// Select binds a query. Without a LIMIT of its own it returns at most rowCap rows, unless that is algebra.NoLimit.
func (s *Statement) Select(ctx context.Context, query sqlparser.TableStatement, rowCap int64) (*Query, error) {
	return newBinder(ctx, s).statement(query, rowCap)
}

func (b *binder) statement(query sqlparser.TableStatement, rowCap int64) (*Query, error) {
	if err := b.checkInto(query); err != nil {
		return nil, err
	}
	r, err := b.query(query, &scope{})
	if err != nil {
		return nil, err
	}
	if sorted, ok := r.Rel.(*algebra.Sort); ok && sorted.Cuts() && b.hasLimit(query) {
		return &r.Query, b.checkForeign(r.Rel)
	}
	if len(r.order) > 0 || rowCap != algebra.NoLimit {
		r.Rel = &algebra.Sort{Input: r.Rel, Keys: r.order, Limit: rowCap}
	}
	return &r.Query, b.checkForeign(r.Rel)
}

func (b *binder) hasLimit(query sqlparser.TableStatement) bool {
	inner := b.Parsed.Parenthesized(query)
	return query.GetLimit() != nil || inner != nil && b.hasLimit(inner)
}

// Scalar binds an expression that stands alone, as a query of one row and one column.
func (s *Statement) Scalar(ctx context.Context, e sqlparser.Expr) (*Query, error) {
	b := newBinder(ctx, s)
	bound, err := b.expr(e, (&scope{}).nested())
	if err != nil {
		return nil, err
	}
	bound = b.valueForVariable(bound)
	item := algebra.Define("value", bound)
	rel := &algebra.Project{Input: algebra.OneRow(), Items: []algebra.Item{item}}
	return &Query{Rel: rel, Columns: []*algebra.Column{item.Col}, Fields: []Field{{Type: bound.Type()}}}, b.checkForeign(rel)
}

// Expression binds the text of a scalar expression over named values. It may not read tables or the session.
func Expression(env *functions.Env, sql string, columns map[string]algebra.Expr) (algebra.Expr, error) {
	e, parsed, err := parse.Expression(sql)
	if err != nil {
		return nil, err
	}
	s := (&scope{}).nested()
	for name, value := range columns {
		s.star = append(s.star, &fromColumn{Field: Field{Name: name}, value: value})
	}
	return newBinder(context.Background(), &Statement{Parsed: parsed, Env: env, Session: noSession{}}).expr(e, s)
}

// noSession refuses whatever needs a connection.
type noSession struct{}

var errNoSession = schema.ErrUnsupported.Errorf("variables and tables cannot be read here")

func (noSession) Database() string                            { return "" }
func (noSession) System(string, bool) (*algebra.Const, error) { return nil, errNoSession }
func (noSession) User(string) *algebra.Const                  { return algebra.NullConst(schema.Type{}) }
func (noSession) Info(string) *algebra.Const                  { return nil }

func (noSession) SystemTable(context.Context, string, string) (*schema.Table, [][]schema.Value, error) {
	return nil, nil, errNoSession
}

func (b *binder) onlyFullGroupBy() bool {
	mode, err := b.Session.System("sql_mode", false)
	return err != nil || slices.Contains(strings.Split(mode.Value.Text(), ","), "ONLY_FULL_GROUP_BY")
}

func (b *binder) call(name string, args ...algebra.Expr) (algebra.Expr, error) {
	env := *b.Env
	env.Statement = b.ctx
	return functions.Call(&env, name, args...)
}

// each binds every element of a list, and stops at the first error.
func each[From, To any](list []From, bind func(From) (To, error)) ([]To, error) {
	bound := make([]To, len(list))
	for i, element := range list {
		var err error
		bound[i], err = bind(element)
		if err != nil {
			return nil, err
		}
	}
	return bound, nil
}
