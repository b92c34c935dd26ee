package bind

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// ViewCatalog is a Catalog that has views too.
type ViewCatalog interface {
	Catalog
	// View returns nil where none has the name.
	View(name schema.Name) *schema.View
}

func (b *binder) view(name schema.Name) *schema.View {
	if catalog, ok := b.Catalog.(ViewCatalog); ok {
		return catalog.View(name)
	}
	return nil
}

// inDatabase is a session as a view sees it: its tables lie in its own database, whichever is selected.
type inDatabase struct {
	Session
	name string
}

func (s inDatabase) Database() string { return s.name }

// DescribeView binds the query that a view of this name is to have, with a database selected or none.
// It fails if the view would read itself.
func (s *Statement) DescribeView(ctx context.Context, name schema.Name, database, query string) ([]Field, error) {
	r, err := newBinder(ctx, s).viewQuery(name, database, query)
	if err != nil {
		return nil, err
	}
	return r.Fields, nil
}

func (b *binder) viewQuery(name schema.Name, database, text string) (*relation, error) {
	if slices.Contains(b.views, name) {
		return nil, schema.ErrViewRecursive.Errorf("`%s`.`%s` contains view recursion", cmp.Or(name.Database(), b.Database), name.Base())
	}
	parsed, err := parse.Statement(text, parse.Mode{})
	if err != nil {
		return nil, err
	}
	query, ok := parsed.AST.(sqlparser.TableStatement)
	if !ok {
		return nil, schema.ErrViewInvalid.Errorf("View '%s' holds no query", b.Spell(name))
	}
	statement, inner := *b.Statement, *b
	statement.Parsed, statement.Session = parsed, inDatabase{b.Session, database}
	inner.Statement = &statement
	inner.views = append(slices.Clone(b.views), name)
	return inner.query(query, &scope{})
}

// readView binds a view, with its definer's rights if it has one.
func (b *binder) readView(view *schema.View) (*relation, error) {
	if view.Definer == "" {
		return b.expandView(view)
	}
	statement, inner := *b.Statement, *b
	inner.Statement = &statement
	statement.Session = asDefiner{b.Session, view.Definer}
	lent := &loan{view: view, reader: b.Statement}
	if b.Admit != nil {
		statement.Admit = lent.admit
	}
	r, err := inner.expandView(view)
	switch {
	case schema.HasCode(err, schema.ErrDenied):
		return nil, schema.ErrViewInvalid.Errorf("View '%s' reads a table that neither this account nor the view's definer may read; "+
			"have an admin define it again", b.Spell(view.QualifiedName()))
	case !lent.used:
		return r, err
	case err != nil:
		return nil, Conceal(view, err)
	}
	return r.concealed(view), nil
}

func (b *binder) expandView(view *schema.View) (*relation, error) {
	invalid := func(cause string) error {
		return schema.ErrViewInvalid.Errorf("View '%s' references invalid table(s) or column(s) or function(s): %s",
			b.Spell(view.QualifiedName()), cause)
	}
	// Only the statement that defines a view can see temporary tables in its query.
	statement, inner := *b.Statement, *b
	statement.Temporary, inner.Statement = nil, &statement
	r, err := inner.viewQuery(view.QualifiedName(), cmp.Or(view.Database, b.Database), view.Select)
	if schema.HasCode(err, schema.ErrNoSuchTable, schema.ErrBadField) {
		return nil, invalid(err.Error())
	}
	if schema.HasCode(err, schema.ErrDenied) {
		return nil, schema.ErrDenied.Errorf("SELECT command denied for view '%s': "+
			"it reads a table that is not among the account's tables in the topology", view.Name)
	}
	if err != nil {
		return nil, err
	}
	shown := *r
	shown.Fields, shown.Columns = nil, nil
	taken := make([]bool, len(r.Fields))
	for i, name := range view.Selected {
		at := 0
		for at < len(taken) && (taken[at] || !strings.EqualFold(r.Fields[at].Name, name)) {
			at++
		}
		if at == len(taken) {
			return nil, invalid("column " + name + " is gone")
		}
		field := r.Fields[at]
		taken[at], field.Name = true, view.Columns[i].Name
		shown.Fields = append(shown.Fields, field)
		shown.Columns = append(shown.Columns, r.Columns[at])
	}
	return &shown, nil
}
