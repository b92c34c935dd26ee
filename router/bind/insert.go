package bind

import (
	"context"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Insert binds an INSERT or a REPLACE into a table. One with VALUES gets no Set, as it may hold millions of literals: see Value.
func (s *Statement) Insert(
	ctx context.Context, node *sqlparser.Insert, table *schema.Table, layout *shardmap.Layout,
) (*algebra.Mutation, error) {
	if len(node.Partitions) > 0 {
		return nil, unsupported("PARTITION selection", "leave it out")
	}
	if s.Admit != nil && table.AtRouter == "" {
		if err := s.Admit(table.QualifiedName()); err != nil {
			return nil, err
		}
	}
	named, err := columnsNamed(table, algebra.Map(node.Columns, sqlparser.IdentifierCI.String))
	if err != nil {
		return nil, err
	}
	if len(node.Columns) == 0 {
		named = VisibleColumns(table)
	}
	m := &algebra.Mutation{Kind: algebra.Insert, Table: table, Layout: layout, Named: named, Conflict: ConflictOf(node)}
	switch rows := node.Rows.(type) {
	case sqlparser.Values:
		if len(node.Columns) == 0 && len(rows[0]) == 0 {
			m.Named = nil
		}
		m.Input = algebra.OneRow()
		return m, nil
	case sqlparser.TableStatement:
		b := newBinder(ctx, s)
		b.extra = s.extraColumnsOf(node, table)
		query, err := b.statement(rows, algebra.NoLimit)
		if err != nil {
			return nil, err
		}
		return m, b.insertFrom(m, query, len(b.extra.names))
	}
	return nil, unsupported("this form of INSERT", "use VALUES or SELECT")
}

// Fill binds the part of CREATE TABLE ... SELECT that fills the new table. Each field of the query goes to the column of its name.
func (s *Statement) Fill(
	ctx context.Context, node *sqlparser.CreateTable, table *schema.Table, layout *shardmap.Layout,
) (*algebra.Mutation, error) {
	b := newBinder(ctx, s)
	query, err := b.statement(node.Select, algebra.NoLimit)
	if err != nil {
		return nil, err
	}
	m := &algebra.Mutation{Kind: algebra.Insert, Table: table, Layout: layout}
	switch node.IgnoreOrReplace {
	case sqlparser.IgnoreType:
		m.Conflict = algebra.SkipOnConflict
	case sqlparser.ReplaceType:
		m.Conflict = algebra.ReplaceOnConflict
	}
	m.Named, err = columnsNamed(table, algebra.Map(query.Fields, func(f Field) string { return f.Name }))
	if err != nil {
		return nil, err
	}
	return m, b.insertFrom(m, query, 0)
}

// insertFrom gives a mutation the rows of a query, of whose columns the last few are extra.
func (b *binder) insertFrom(m *algebra.Mutation, query *Query, extra int) error {
	if len(query.Columns) != len(m.Named)+extra {
		return wrongCount(1)
	}
	m.Input, m.Extra = query.Rel, query.Columns[len(m.Named):]
	for i, ordinal := range m.Named {
		if err := algebra.CheckAssignable(m.Table, ordinal); err != nil {
			return err
		}
		m.Set = append(m.Set, algebra.Assignment{Ordinal: ordinal, Value: query.Columns[i]})
	}
	for ordinal := range m.Table.Columns {
		if slices.Contains(m.Named, ordinal) {
			continue
		}
		// A missing default is an error only once a row needs it.
		a, err := b.assignDefault(m.Table, ordinal, nil)
		if err == nil && algebra.IsConst(a.Value) {
			m.Set = append(m.Set, a)
		}
	}
	return nil
}

// KeepsZeroID reports whether the session stores a 0 in an AUTO_INCREMENT column as it is.
func (s *Statement) KeepsZeroID() bool {
	mode, err := s.Session.System("sql_mode", false)
	return err == nil && strings.Contains(mode.Value.Text(), "NO_AUTO_VALUE_ON_ZERO")
}

func wrongCount(row int64) error {
	return schema.ErrValueCount.Errorf("Column count doesn't match value count at row %d", row)
}

// CheckTuple fails unless a row of VALUES has a value for each column that an INSERT names.
func CheckTuple(m *algebra.Mutation, tuple sqlparser.ValTuple, row int64) error {
	if len(tuple) != len(m.Named) {
		return wrongCount(row)
	}
	return nil
}

// ConflictOf reads how an INSERT settles conflicts.
func ConflictOf(node *sqlparser.Insert) algebra.Conflict {
	switch {
	case node.Action == sqlparser.ReplaceAct:
		return algebra.ReplaceOnConflict
	case len(node.OnDup) > 0:
		return algebra.UpdateOnConflict
	case bool(node.Ignore):
		return algebra.SkipOnConflict
	}
	return algebra.FailOnConflict
}

func columnsNamed(table *schema.Table, names []string) (ordinals []int, err error) {
	for _, name := range names {
		ordinal := table.Ordinal(name)
		switch {
		case ordinal < 0:
			return nil, unknownColumn(name, fieldList)
		case slices.Contains(ordinals, ordinal):
			return nil, schema.ErrFieldSpecifiedTwice.Errorf("Column '%s' specified twice", name)
		}
		ordinals = append(ordinals, ordinal)
	}
	return ordinals, nil
}

// VisibleColumns lists the columns that a write fills if it names none.
func VisibleColumns(table *schema.Table) []int {
	return slices.DeleteFunc(table.Ordinals(), func(ordinal int) bool { return table.Columns[ordinal].Invisible })
}

// extraColumns is the columns of an INSERT's SELECT that its ON DUPLICATE KEY UPDATE reads. They follow the select list.
type extraColumns struct {
	of    *sqlparser.Select
	names []*sqlparser.ColName
}

func (s *Statement) extraColumnsOf(node *sqlparser.Insert, table *schema.Table) *extraColumns {
	query, ok := node.Rows.(*sqlparser.Select)
	if !ok || query.GroupBy != nil && len(query.GroupBy.Exprs) > 0 || query.Distinct {
		return &extraColumns{}
	}
	extra := &extraColumns{of: query}
	for _, update := range node.OnDup {
		_ = sqlparser.Walk(func(part sqlparser.SQLNode) (bool, error) {
			switch part := part.(type) {
			case *sqlparser.Subquery, *sqlparser.ValuesFuncExpr:
				return false, nil
			case *sqlparser.ColName:
				if s.ordinalOf(table, part) < 0 {
					extra.names = append(extra.names, part)
				}
			}
			return true, nil
		}, update.Expr)
	}
	return extra
}

// ordinalOf finds the column of a table that a name means, or gives -1.
func (s *Statement) ordinalOf(table *schema.Table, ref *sqlparser.ColName) int {
	if !ref.Qualifier.IsEmpty() && ref.Qualifier.Name.String() != table.Name {
		return -1
	}
	if database := ref.Qualifier.Qualifier; database.NotEmpty() && s.storedName(database.String(), table.Name) != table.QualifiedName() {
		return -1
	}
	return table.Ordinal(ref.Name.String())
}
