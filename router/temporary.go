package router

import (
	"context"
	"log/slog"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// mostTemporary bounds the temporary tables of one client. Their rows are bounded by the limits on memory and spill files.
const mostTemporary = 1000

// Temporary is one client's temporary tables. They lie in the router's engine, where queries read them, and are written
// like any others, through a store of their own. The zero value has none, and holds nothing.
type Temporary struct {
	// store is nil until the first is made.
	store *txn.Temporary
	// tables has them as queries are to see them, with their numbers of rows.
	tables map[schema.Name]*schema.Table
	undo   undoLog
}

// Table returns nil where none has the name. It may be called on nil.
func (t *Temporary) Table(name schema.Name) (*schema.Table, *shardmap.Layout) {
	if t == nil || t.tables[name] == nil {
		return nil, nil
	}
	return t.tables[name], t.store.Catalog().Lookup(name).Layout
}

// LastID is the highest value that a table's AUTO_INCREMENT has reached.
func (t *Temporary) LastID(ctx context.Context, name schema.Name) (uint64, error) {
	return t.store.LastID(ctx, name)
}

// DropAll leaves the zero value.
func (t *Temporary) DropAll() {
	if t.store == nil {
		return
	}
	t.undo.discard()
	if err := t.store.Close(); err != nil {
		slog.Warn("a client's temporary tables could not be removed", "cause", err)
	}
	*t = Temporary{}
}

func (t *Temporary) hasTables() bool { return t != nil && len(t.tables) > 0 }

// recount follows a statement that may have defined any table, and has written to some.
func (t *Temporary) recount(ctx context.Context, written []schema.Name) {
	tables := map[schema.Name]*schema.Table{}
	for name, stored := range t.store.Catalog().All() {
		tables[name] = t.tables[name]
		if known := tables[name]; known != nil && known.Epoch == stored.Schema.Epoch && !slices.Contains(written, name) {
			continue
		}
		table := *stored.Schema
		rows, _ := t.store.Count(ctx, &table) // Without it, a plan may only be slower.
		table.Rows = max(rows, 1)
		tables[name] = &table
	}
	t.tables = tables
}

// WritesTemporary reports whether a statement changes temporary tables and no others.
func (r *Router) WritesTemporary(ctx context.Context, session bind.Session, parsed *parse.Parsed, params []*algebra.Const) (bool, error) {
	if !clientOf(session).Temporary.hasTables() {
		return SaysTemporary(parsed.AST), nil
	}
	s, err := r.newStatement(session, parsed, given(params))
	if err != nil {
		return false, err
	}
	temporary, others, err := s.targets(ctx, parsed.AST)
	return len(temporary) > 0 && len(others) == 0, err
}

// SaysTemporary reports whether a statement is CREATE TEMPORARY TABLE or DROP TEMPORARY TABLE. Unlike other DDL, those commit nothing.
func SaysTemporary(node sqlparser.Statement) bool {
	switch node := node.(type) {
	case *sqlparser.CreateTable:
		return node.Temp
	case *sqlparser.DropTable:
		return node.Temp
	}
	return false
}

// targets divides the tables that a statement changes into temporary ones and others. Without temporary ones, it may list none.
func (s *statement) targets(ctx context.Context, node sqlparser.Statement) (temporary, others []schema.Name, err error) {
	tables, declared := clientOf(s.Session).Temporary, SaysTemporary(node)
	if !tables.hasTables() && !declared {
		return nil, nil, nil
	}
	var written sqlparser.TableNames
	switch node := node.(type) {
	case *sqlparser.CreateTable:
		if declared {
			written = append(written, node.Table)
		}
	case *sqlparser.DropTable:
		written = node.FromTables
	case *sqlparser.AlterTable:
		written = append(written, node.Table)
	case *sqlparser.TruncateTable:
		written = append(written, node.Table)
	case *sqlparser.Insert:
		name, _ := node.Table.Expr.(sqlparser.TableName)
		written = append(written, name)
	case *sqlparser.Load:
		if load := s.Parsed.Load; load != nil {
			written = append(written, load.Table)
		}
	case *sqlparser.Update, *sqlparser.Delete:
		return s.mutated(ctx, node)
	}
	for _, table := range written {
		name, err := s.NameOf(table)
		switch {
		case err != nil:
			return nil, nil, err
		case declared || tables.tables[name] != nil:
			temporary = append(temporary, name)
		default:
			others = append(others, name)
		}
	}
	return temporary, others, nil
}

// mutated is targets for an UPDATE or a DELETE, of which only binding tells the tables.
func (s *statement) mutated(ctx context.Context, node sqlparser.Statement) (temporary, others []schema.Name, err error) {
	mutations, err := s.Mutations(ctx, node)
	if outdated(err) && s.refreshed(ctx) {
		mutations, err = s.Mutations(ctx, node)
	}
	for _, m := range mutations {
		if m.Table.AtRouter != "" {
			temporary = append(temporary, m.Table.QualifiedName())
		} else {
			others = append(others, m.Table.QualifiedName())
		}
	}
	if len(temporary) > 0 && len(others) > 0 {
		return nil, nil, schema.ErrUnsupported.Errorf("one statement cannot change both the temporary table %s and the table %s; "+
			"use two statements in a transaction", temporary[0], others[0])
	}
	return temporary, others, err
}

// change runs a write on the shards, or on the client's temporary tables.
func (s *statement) change(ctx context.Context) (*Result, error) {
	temporary, others, err := s.targets(ctx, s.Parsed.AST)
	switch {
	case err != nil:
		return nil, err
	case len(temporary) == 0:
		return s.operation.run(s, ctx)
	case len(others) == 0:
		return s.changeTemporary(ctx, temporary)
	}
	// Only DROP TABLE names both kinds. The others go first, as only they can be missing.
	if _, err := s.operation.run(s.dropping(others), ctx); err != nil {
		return nil, err
	}
	return s.dropping(temporary).changeTemporary(ctx, temporary)
}

// dropping is a DROP TABLE for only some of its tables.
func (s *statement) dropping(names []schema.Name) *statement {
	drop := *s.Parsed.AST.(*sqlparser.DropTable)
	drop.FromTables = slices.DeleteFunc(slices.Clone(drop.FromTables), func(table sqlparser.TableName) bool {
		name, _ := s.NameOf(table) // targets has read it.
		return !slices.Contains(names, name)
	})
	part, parsed := *s, *s.Parsed
	parsed.AST, part.Parsed = &drop, &parsed
	return &part
}

func (s *statement) changeTemporary(ctx context.Context, names []schema.Name) (_ *Result, err error) {
	client := clientOf(s.Session)
	t := client.Temporary
	create, creates := s.Parsed.AST.(*sqlparser.CreateTable)
	switch {
	case t == nil:
		return nil, schema.ErrUnsupported.Errorf("temporary tables need a client's connection")
	case creates && len(t.tables) >= mostTemporary:
		return nil, schema.ErrUserLimitReached.Errorf("a connection may have at most %d temporary tables; drop some", mostTemporary)
	case t.store == nil:
		t.store, err = s.store.OpenTemporary(ctx)
		if err != nil {
			return nil, err
		}
	}
	if client.Transaction != nil && (s.operation.ChangesRows || creates && create.Select != nil) {
		if err := client.Transaction.willChange(ctx, t, names); err != nil {
			return nil, err
		}
	}
	defer t.recount(ctx, names)
	s.temporary, s.ChangesTemporary = t.store, true
	return s.operation.run(s, ctx)
}
