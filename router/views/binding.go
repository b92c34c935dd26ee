package views

import (
	"cmp"
	"context"
	"time"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/catalog"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Sources is the tables that a materialized view may read. It has those that a pipeline withholds from clients too.
type Sources struct {
	Catalog *catalog.Catalog
	// Altered, where set, takes the place of the table of its name.
	Altered *schema.Table
}

// Table implements bind.Catalog.
func (s Sources) Table(name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	t := s.Catalog.Lookup(name)
	switch {
	case s.Catalog.View(name) != nil:
		return nil, nil, refuse("read the view "+string(name)+", which could be redefined", "read the tables behind it")
	case t == nil:
		return nil, nil, nil
	case s.Altered != nil && s.Altered.QualifiedName() == name:
		return s.Altered, t.Layout, t.Fault
	}
	return t.Schema, t.Layout, t.Fault
}

// Missing implements bind.Catalog.
func (s Sources) Missing(name schema.Name) error { return s.Catalog.Missing(name) }

// Open binds the view whose groups a table holds. Database names the default one.
func Open(ctx context.Context, current *catalog.Catalog, database string, viewTable *catalog.Table) (*View, error) {
	m := viewTable.Materializes()
	v, err := bindView(ctx, Sources{Catalog: current}, database, m, time.Now())
	if err != nil {
		return nil, err
	}
	v.Table, v.Layout, v.Mirrors = v.NewTable(), viewTable.Layout, m.Mirrors
	if !catalog.SameColumns(v.Table, viewTable.Schema) {
		if m.FollowsMirrors() {
			return v, nil // An application has altered a table. The view is detached until it has been computed anew.
		}
		return nil, schema.ErrViewInvalid.Errorf("the materialized view %s is stored in another form than this version of Kintsugi "+
			"gives it; drop the view, and make it again", v.Name)
	}
	v.Table = viewTable.Schema
	for _, name := range current.Inputs(m) {
		input := current.Lookup(name)
		if input == nil {
			return nil, current.Missing(name)
		}
		v.Inputs = append(v.Inputs, input.Schema)
	}
	return v, nil
}

func bindQuery(ctx context.Context, tables bind.Catalog, database string, m *catalog.Materialization, now time.Time) (*bind.Query, error) {
	parsed, err := parse.Statement(m.Select, parse.Mode{})
	if err != nil {
		return nil, err
	}
	if _, ok := parsed.AST.(sqlparser.TableStatement); !ok {
		return nil, schema.ErrViewInvalid.Errorf("View '%s' holds no query", m.View)
	}
	return BindWithoutSession(ctx, cmp.Or(m.View.Database(), database), "", bind.Statement{
		Parsed: parsed, Params: []*algebra.Const{}, Database: database, Catalog: tables,
		Env: &functions.Env{Now: now, Zone: m.Zone, Collation: m.Collation},
	})
}

// BindWithoutSession binds a query with a database selected, under a sql_mode. It fails if the query reads more of a session.
func BindWithoutSession(ctx context.Context, selected, sqlMode string, query bind.Statement) (*bind.Query, error) {
	session := &viewSession{database: selected, sqlMode: sqlMode}
	query.Session = session
	bound, err := query.Select(ctx, query.Parsed.AST.(sqlparser.TableStatement), algebra.NoLimit)
	if session.asked {
		return nil, errNotRepeatable
	}
	return bound, err
}

// viewSession is the same for every writer. It notes a question whose answer would not be.
type viewSession struct {
	database, sqlMode string
	asked             bool
}

func (s *viewSession) Database() string { return s.database }

func (s *viewSession) System(name string, _ bool) (*algebra.Const, error) {
	switch name {
	case "sql_mode":
		return algebra.TextConst(s.sqlMode, schema.DefaultCollation), nil
	case "group_concat_max_len":
		return algebra.IntConst(1), nil // GROUP_CONCAT is never in the stored part.
	}
	return nil, errNotRepeatable
}

func (s *viewSession) User(string) *algebra.Const {
	s.asked = true
	return algebra.NullConst(schema.Type{})
}

func (s *viewSession) Info(string) *algebra.Const {
	s.asked = true
	return nil
}

func (s *viewSession) SystemTable(context.Context, string, string) (*schema.Table, [][]schema.Value, error) {
	return nil, nil, errNotRepeatable
}
