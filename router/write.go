package router

import (
	"cmp"
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/ingest"
	"kintsugi/router/bind"
	"kintsugi/router/ddl"
	"kintsugi/router/dml"
	"kintsugi/schema"
	"kintsugi/txn"
)

// manyRows is a write after which statistics may be out of date.
const manyRows = 500

// dmlContext is for a statement that commits by itself.
func (s *statement) dmlContext() (*dml.Context, error) {
	zone, err := schema.ParseZone(cmp.Or(s.Env.Zone, "+00:00"))
	if err != nil {
		return nil, err
	}
	options, err := s.planOptions()
	if err != nil {
		return nil, err
	}
	client := clientOf(s.Session)
	s.RunSubquery = s.evaluate
	c := &dml.Context{
		Store: s.store, Access: s.access(), Statement: &s.Statement, Options: options, File: client.File,
		Settings: ingest.Settings{
			Storing: schema.Storing{Zone: zone, Now: s.Env.Now}, Bind: bind.Expression, Env: s.Env, KeepsZeroID: s.KeepsZeroID(),
		},
		Query: func(ctx context.Context, bound func(context.Context) (*bind.Query, error)) (backends.Batches, error) {
			result, err := s.run(ctx, bound, nil)
			if err != nil {
				return nil, err
			}
			return result.Rows, nil
		},
	}
	if s.temporary != nil {
		c.Access = s.temporary
	} else if client.Transaction != nil {
		c.Isolation = client.Transaction.isolation
	}
	return c, nil
}

// joinedContext is for a statement that is part of the client's transaction, if it has one.
func (s *statement) joinedContext() (*dml.Context, error) {
	c, err := s.dmlContext()
	if err != nil || s.temporary != nil {
		return c, err
	}
	c.Open = clientOf(s.Session).Transaction.open(s.access())
	return c, nil
}

func (s *statement) ddlContext(c *dml.Context, w *txn.Write) *ddl.Context {
	return &ddl.Context{Store: s.store, Write: w, Statement: &s.Statement, Settings: c.Settings, Views: s.maintainer, Analyzed: s.stats.Analyze}
}

func (s *statement) write(ctx context.Context) (*Result, error) {
	c, err := s.joinedContext()
	if err != nil {
		return nil, err
	}
	return s.written(dml.Run(ctx, c))
}

func (s *statement) define(ctx context.Context) (*Result, error) {
	if restore := clientOf(s.Session).Restore; restore != nil && s.temporary == nil {
		return s.defineInRestore(ctx, restore)
	}
	return s.commitDefinition(ctx)
}

func (s *statement) commitDefinition(ctx context.Context) (*Result, error) {
	if _, isDatabase := s.Parsed.AST.(sqlparser.DBDDLStatement); isDatabase && clientOf(s.Session).Locks != nil {
		return nil, schema.ErrLockedTables.Errorf("Can't execute the given command because you have locked tables; run UNLOCK TABLES")
	}
	c, err := s.dmlContext()
	if err != nil {
		return nil, err
	}
	w := c.Access.Begin()
	defer w.Close()
	outcome, err := ddl.Run(ctx, s.ddlContext(c, w))
	if err != nil {
		return nil, err
	}
	result := &Result{Affected: outcome.Affected}
	if outcome.NeedsRows {
		result, err = s.written(dml.FillCreated(ctx, c, w, s.Parsed.AST.(*sqlparser.CreateTable)))
	} else {
		err = w.Commit(ctx)
	}
	if err != nil {
		return nil, err
	}
	if outcome.Report != nil {
		result = textResult(ddl.ReportColumns, outcome.Report)
	}
	result.Warnings = outcome.Warnings
	return result, nil
}

// written is the result of a statement that has changed rows.
func (s *statement) written(outcome dml.Outcome, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	switch t := clientOf(s.Session).Transaction; {
	case s.temporary != nil:
	case t != nil:
		t.affected += outcome.Affected
	case outcome.Affected >= manyRows:
		s.stats.Doubt()
	}
	return &Result{Affected: outcome.Affected, InsertID: outcome.InsertID, Unchanged: outcome.Unchanged, Generated: outcome.Generated}, nil
}
