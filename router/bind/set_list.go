package bind

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// setListScope is what a SET list may read when the router computes it for one row after another.
type setListScope struct {
	*scope
	table   *schema.Table
	list    *algebra.SetList
	foreign *foreignUses
	// inserted is what VALUES(column) reads, and fields what the user variables of a LOAD DATA do.
	inserted []*fromColumn
	fields   map[string]algebra.Expr
	extra    map[*sqlparser.ColName]algebra.Expr
}

func newSetListBinder(ctx context.Context, s *Statement, table *schema.Table) *binder {
	b := newBinder(ctx, s)
	b.setList = &setListScope{scope: (&scope{}).nested(), table: table, list: &algebra.SetList{}, foreign: newForeignUses()}
	b.setList.block.clause = fieldList
	return b
}

// read adds a value to those that come with each row.
func (s *setListScope) read(name string, t schema.Type) *algebra.Column {
	column := &algebra.Column{Name: name, T: t}
	s.list.Reads = append(s.list.Reads, column)
	return column
}

// readRow adds a row of the table, and gives its columns as the session sees them.
func (b *binder) readRow() (columns []*fromColumn, err error) {
	for ordinal, definition := range b.setList.table.Columns {
		stored := b.setList.read(definition.Name, definition.Type)
		b.setList.foreign.read(stored, b.setList.table, ordinal)
		column := &fromColumn{Field: Field{Name: definition.Name}, value: stored}
		if stored.T.Base == schema.Timestamp {
			column.value, err = functions.InZone(b.Env, stored)
		}
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// expose puts columns in reach under an alias, and with bare also without it.
func (b *binder) expose(alias string, columns []*fromColumn, bare bool) {
	database := cmp.Or(b.setList.table.Database, b.Database)
	b.setList.sources = append(b.setList.sources, &source{database: database, alias: alias, columns: columns})
	if bare {
		b.setList.star = append(b.setList.star, columns...)
	}
}

func (b *binder) setItem(ordinal int, e sqlparser.Expr) (err error) {
	a := algebra.Assignment{Ordinal: ordinal}
	table := b.setList.table
	switch generated := algebra.CheckAssignable(table, ordinal); {
	case generated != nil && IsDefault(e):
		return nil
	case generated != nil:
		return generated
	case IsDefault(e):
		a, err = b.assignDefault(table, ordinal, b.setList.star[:min(len(b.setList.star), len(table.Columns))])
	default:
		a.Value, err = b.valueFor(&table.Columns[ordinal].Type, e, b.setList.scope)
	}
	if err != nil {
		return err
	}
	if err := b.setList.block.checkRowByRow(); err != nil {
		return err
	}
	b.setList.list.Items = append(b.setList.list.Items, a)
	b.setList.foreign.expr(a.Value)
	return b.setList.foreign.err
}

func (b *binder) setItems(items []*sqlparser.UpdateExpr) (*algebra.SetList, error) {
	for _, item := range items {
		ordinal := b.ordinalOf(b.setList.table, item.Name)
		if ordinal < 0 {
			return nil, unknownColumn(qualifiedName(item.Name), fieldList)
		}
		if err := b.setItem(ordinal, item.Expr); err != nil {
			return nil, err
		}
	}
	return b.setList.list, nil
}

// inSetList binds what has a meaning of its own in a SET list. It returns nil for any other expression.
func (b *binder) inSetList(e sqlparser.Expr) (algebra.Expr, error) {
	switch e := e.(type) {
	case *sqlparser.ColName:
		return b.setList.extra[e], nil
	case *sqlparser.Variable:
		if e.Scope == sqlparser.VariableScope {
			return b.setList.fields[e.Name.Lowered()], nil
		}
	case *sqlparser.ValuesFuncExpr:
		ordinal := b.ordinalOf(b.setList.table, e.Name)
		if ordinal < 0 || b.setList.inserted == nil {
			return nil, unknownColumn(qualifiedName(e.Name), fieldList)
		}
		return b.setList.inserted[ordinal].value, nil
	}
	if !standsForSubquery(e) {
		return nil, nil
	}
	// It runs once for all rows.
	value, err := b.RunSubquery(b.ctx, e)
	if schema.HasCode(err, schema.ErrBadField) {
		return nil, unsupported("a subquery that reads the row here ("+err.Error()+")", "compute it in a SELECT or a join")
	}
	if err != nil {
		return nil, err
	}
	return value, nil
}

// standsForSubquery reports whether an expression is the least one around a subquery that has a value.
func standsForSubquery(e sqlparser.Expr) bool {
	switch e := e.(type) {
	case *sqlparser.Subquery, *sqlparser.ExistsExpr:
		return true
	case *sqlparser.ComparisonExpr:
		_, ofQuery := e.Right.(*sqlparser.Subquery)
		_, ofRow := e.Left.(sqlparser.ValTuple)
		return ofQuery && (ofRow || e.Operator == sqlparser.InOp || e.Operator == sqlparser.NotInOp || e.Modifier != sqlparser.Missing)
	}
	return false
}

// Value binds the value at one place in a row of an INSERT's VALUES. It may read the columns that the row has set before it.
func (s *Statement) Value(ctx context.Context, m *algebra.Mutation, at int, e sqlparser.Expr) (*algebra.SetList, error) {
	b := newSetListBinder(ctx, s, m.Table)
	if has[*sqlparser.ColName](e) {
		row, err := b.readRow()
		if err != nil {
			return nil, err
		}
		b.expose(m.Table.Name, algebra.Pick(row, m.Named[:at]), true)
	}
	return b.setList.list, b.setItem(m.Named[at], e)
}

// OnDuplicate binds ON DUPLICATE KEY UPDATE over the stored row, the new row and the mutation's extra columns, in that order.
// It gives nil for an INSERT without that clause.
func (s *Statement) OnDuplicate(ctx context.Context, node *sqlparser.Insert, m *algebra.Mutation) (*algebra.SetList, error) {
	if len(node.OnDup) == 0 {
		return nil, nil
	}
	b := newSetListBinder(ctx, s, m.Table)
	stored, err := b.readRow()
	if err != nil {
		return nil, err
	}
	b.expose(m.Table.Name, stored, true)
	b.setList.inserted, err = b.readRow()
	if err != nil {
		return nil, err
	}
	if alias := node.RowAlias; alias != nil {
		columns := algebra.Pick(b.setList.inserted, m.Named)
		if len(alias.Columns) > 0 && len(alias.Columns) != len(columns) {
			return nil, wrongCount(1)
		}
		for i, name := range alias.Columns {
			columns[i] = &fromColumn{Field: Field{Name: name.String()}, value: columns[i].value}
		}
		b.expose(alias.TableName.String(), columns, len(alias.Columns) > 0)
	}
	b.setList.extra = map[*sqlparser.ColName]algebra.Expr{}
	for i, ref := range s.extraColumnsOf(node, m.Table).names {
		b.setList.extra[ref] = b.setList.read(m.Extra[i].Name, m.Extra[i].T)
	}
	return b.setItems(node.OnDup)
}

// Load binds a LOAD DATA. Its SET list reads the row and then the user variables, and places gives each field's place among those.
func (s *Statement) Load(ctx context.Context, load *parse.LoadData, table *schema.Table) (places []int, set *algebra.SetList, err error) {
	b := newSetListBinder(ctx, s, table)
	row, err := b.readRow()
	if err != nil {
		return nil, nil, err
	}
	b.expose(table.Name, row, true)
	b.setList.fields = map[string]algebra.Expr{}
	for _, target := range load.Targets {
		place := table.Ordinal(target.Name)
		if target.Variable {
			place = b.setList.placeOfVariable(strings.ToLower(target.Name))
		}
		if place < 0 {
			return nil, nil, unknownColumn(target.Name, fieldList)
		}
		places = append(places, place)
	}
	if places == nil {
		places = VisibleColumns(table)
	}
	set, err = b.setItems(load.Set)
	return places, set, err
}

func (s *setListScope) placeOfVariable(name string) int {
	if s.fields[name] == nil {
		s.fields[name] = s.read(name, schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation})
	}
	return slices.Index(s.list.Reads, s.fields[name].(*algebra.Column))
}
