package fake

import (
	"context"
	"errors"
	"slices"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// Session holds the system variables that differ from their defaults. It may be nil.
type Session map[string]string

var defaults = Session{"time_zone": "+00:00", "collation_connection": schema.DefaultCollation.String(), "sql_mode": "ONLY_FULL_GROUP_BY"}

func (s Session) variable(name string) string {
	if value, ok := s[name]; ok {
		return value
	}
	return defaults[name]
}

// Database implements bind.Session.
func (Session) Database() string { return "store" }

// User implements bind.Session. No variable is set.
func (Session) User(string) *algebra.Const { return algebra.NullConst(schema.Type{}) }

// Info implements bind.Session. It knows no function.
func (Session) Info(string) *algebra.Const { return nil }

// System implements bind.Session.
func (s Session) System(name string, _ bool) (*algebra.Const, error) {
	if name == "group_concat_max_len" {
		return algebra.IntConst(1024), nil
	}
	return algebra.TextConst(s.variable(name), schema.DefaultCollation), nil
}

// SystemTable implements bind.Session. There is none.
func (Session) SystemTable(context.Context, string, string) (*schema.Table, [][]schema.Value, error) {
	return nil, nil, nil
}

// ErrNoQuery refuses a statement that cannot be bound as a query.
var ErrNoQuery = errors.New("the statement is no query")

// clock is the time of every statement: 2023-11-14 22:13:20 UTC.
var clock = time.Unix(1_700_000_000, 0)

func (c *Catalog) statement(s Session, sql string) (*bind.Statement, error) {
	parsed, err := parse.Statement(sql, parse.ModeOf(s.variable("sql_mode")))
	if err != nil {
		return nil, err
	}
	env, err := bind.NewEnv(s, clock)
	return &bind.Statement{
		Parsed: parsed, Params: []*algebra.Const{}, Session: s, Database: s.Database(), Catalog: c, Env: env,
		Admit: admit, Account: account{},
	}, err
}

// Bind parses and binds a query.
func (c *Catalog) Bind(ctx context.Context, s Session, sql string) (*bind.Query, error) {
	statement, err := c.statement(s, sql)
	if err != nil {
		return nil, err
	}
	ast, ok := statement.Parsed.AST.(sqlparser.TableStatement)
	if !ok {
		return nil, ErrNoQuery
	}
	return statement.Select(ctx, ast, algebra.NoLimit)
}

// BindWrite parses and binds an INSERT, an UPDATE, a DELETE or a locking read.
func (c *Catalog) BindWrite(ctx context.Context, s Session, sql string) ([]*algebra.Mutation, error) {
	statement, err := c.statement(s, sql)
	if err != nil {
		return nil, err
	}
	insert, ok := statement.Parsed.AST.(*sqlparser.Insert)
	if !ok {
		return statement.Mutations(ctx, statement.Parsed.AST)
	}
	table, layout, _ := c.Table(schema.InDefault(insert.Table.Expr.(sqlparser.TableName).Name.String()))
	m, err := statement.Insert(ctx, insert, table, layout)
	return []*algebra.Mutation{m}, err
}

// Options gives the planner's options under a session's settings.
func (c *Catalog) Options(s Session) plan.Options {
	choice := func(name string, values ...string) int { return 1 + slices.Index(values, s[name]) }
	return plan.Options{
		ForClient: true,
		Dialects:  c.dialects(),
		ScansOnly: s["kintsugi_pushdown"] == "off",
		Join:      plan.Strategy(choice("kintsugi_join", "broadcast", "shuffle", "router", "sliced")),
		Reduce:    algebra.ReductionMethod(choice("kintsugi_reduce", "keys", "bloom", "off")),
	}
}

// Plan parses, binds and plans a query.
func (c *Catalog) Plan(ctx context.Context, s Session, sql string) (*algebra.Plan, error) {
	query, err := c.Bind(ctx, s, sql)
	if err != nil {
		return nil, err
	}
	return plan.Build(ctx, query.Rel, query.Columns, c.Options(s))
}
