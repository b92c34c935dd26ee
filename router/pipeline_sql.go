package router

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/router/bind"
	"kintsugi/router/ddl"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/txn"
)

// pipelineSQL implements cdc.SQL.
type pipelineSQL struct{ router *Router }

func (p pipelineSQL) statement(text string) (*statement, error) {
	parsed, err := parse.Statement(text, parse.Mode{})
	if err != nil {
		return nil, err
	}
	return p.router.newStatement(pipelineSession{p.router.Database()}, parsed, given(nil))
}

func (p pipelineSQL) Define(ctx context.Context, w *txn.Write, text string) error {
	s, err := p.statement(text)
	if err != nil {
		return err
	}
	c, err := s.dmlContext()
	if err != nil {
		return err
	}
	_, err = ddl.Run(ctx, s.ddlContext(c, w))
	return err
}

func (p pipelineSQL) Query(ctx context.Context, text string) (backends.Batches, error) {
	s, err := p.statement(text)
	if err != nil {
		return nil, err
	}
	result, err := s.run(ctx, func(ctx context.Context) (*bind.Query, error) {
		return s.Select(ctx, s.Parsed.AST.(sqlparser.TableStatement), algebra.NoLimit)
	}, nil)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

// pipelineSession is the bind.Session of a pipeline's own statements.
type pipelineSession struct{ database string }

// pipelineSettings has those for which an empty text is not the default. A pipeline reads the tables themselves, and no copy.
var pipelineSettings = map[string]string{
	"time_zone": "+00:00", "collation_connection": schema.DefaultCollation.String(), "sql_mode": "STRICT_TRANS_TABLES,NO_ZERO_DATE",
	"kintsugi_views": "off", "kintsugi_mirror": "off", "kintsugi_replicas": "off",
}

func (s pipelineSession) Database() string { return s.database }

func (pipelineSession) System(name string, _ bool) (*algebra.Const, error) {
	return algebra.TextConst(pipelineSettings[name], schema.DefaultCollation), nil
}

func (pipelineSession) User(string) *algebra.Const { return algebra.NullConst(schema.Type{}) }

func (pipelineSession) Info(string) *algebra.Const { return nil }

func (pipelineSession) SystemTable(context.Context, string, string) (*schema.Table, [][]schema.Value, error) {
	return nil, nil, nil
}
