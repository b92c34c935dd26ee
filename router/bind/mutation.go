package bind

import (
	"context"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// Mutations binds an UPDATE or a DELETE, as one mutation for each table that it changes.
// For a SELECT it binds the locking of the rows that it reads, and gives nothing where its clauses do not tell those.
func (s *Statement) Mutations(ctx context.Context, statement sqlparser.Statement) ([]*algebra.Mutation, error) {
	b := newBinder(ctx, s)
	b.depth, b.used = 1, map[algebra.Expr]bool{}
	var mutations []*algebra.Mutation
	var err error
	switch statement := statement.(type) {
	case *sqlparser.Update:
		mutations, err = b.update(statement)
	case *sqlparser.Delete:
		mutations, err = b.delete(statement)
	case *sqlparser.Select:
		mutations, err = b.lockingRead(statement)
	}
	if err != nil {
		return nil, err
	}
	for _, m := range mutations {
		// A score depends on the other rows of its table.
		m.ReadsOtherRows = m.Joins || has[*sqlparser.Subquery](statement) || algebra.Calls(m, functions.RelevanceFunction)
		if err := b.checkForeign(m); err != nil {
			return nil, err
		}
	}
	return mutations, nil
}

func (b *binder) noteUse(column *fromColumn) {
	if b.used != nil && column != nil {
		b.used[column.value] = true
	}
}

func has[Node sqlparser.SQLNode](root sqlparser.SQLNode) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		_, is := node.(Node)
		found = found || is
		return !found, nil
	}, root)
	return found
}

// rowClauses are those by which a statement finds the rows to change.
type rowClauses struct {
	verb  string
	with  *sqlparser.With
	from  []sqlparser.TableExpr
	where *sqlparser.Where
	order sqlparser.OrderBy
	limit *sqlparser.Limit
}

// findRows binds the clauses. The rows are the input of the scope's block.
func (b *binder) findRows(c rowClauses) (*scope, error) {
	outer, err := (&scope{}).with(c.with)
	if err != nil {
		return nil, err
	}
	s := outer.nested()
	blk := s.block
	blk.clause = onClause
	from, err := b.from(c.from, s, names{})
	if err != nil {
		return nil, err
	}
	s.names, blk.input, blk.from = from.names, from.rel, algebra.SetOf(from.rel.Columns()...)
	if len(s.sources) > 1 && (c.limit != nil || len(c.order) > 0) {
		return nil, schema.ErrWrongUsage.Errorf("Incorrect usage of %s and ORDER BY or LIMIT", c.verb)
	}
	if c.where != nil {
		conds, err := b.conjuncts(c.where.Expr, s, whereClause)
		if err != nil {
			return nil, err
		}
		blk.input = algebra.Where(blk.input, conds...)
	}
	blk.clause = orderClause
	keys, err := b.orderBy(c.order, s)
	if err != nil {
		return nil, err
	}
	if c.limit != nil {
		out := newOutputs(blk.input)
		out.items = algebra.Passing(blk.input.Columns())
		cut := &relation{order: out.sortColumns(keys)}
		cut.Rel = out.project()
		if err := b.limit(cut, c.limit); err != nil {
			return nil, err
		}
		blk.input = cut.Rel
	}
	blk.clause = fieldList
	return s, blk.checkRowByRow()
}

// checkRowByRow refuses the aggregates and window functions that a mutation's clauses have named.
func (blk *block) checkRowByRow() error {
	switch {
	case blk.aggregated():
		return schema.ErrInvalidGroupFunctionUse.Errorf("Invalid use of group function")
	case len(blk.windows) > 0:
		return schema.ErrMisplacedWindowFunction.Errorf("You cannot use a window function in this context")
	}
	return nil
}

// mutationsOf makes a mutation for each target, once all of the statement's expressions are bound.
func (b *binder) mutationsOf(s *scope, kind algebra.MutationKind, verb string, targets []*source) ([]*algebra.Mutation, error) {
	var mutations []*algebra.Mutation
	for _, target := range targets {
		if target.scan == nil {
			return nil, schema.ErrNonUpdatableTable.Errorf(
				"The target table %s of the %s is not updatable: it is a view or a derived table; "+
					"write to the tables behind it", target.alias, verb)
		}
		table := target.scan.Table
		if table.Files != nil {
			return nil, catalog.InFiles(table.QualifiedName()).Fault
		}
		if err := b.admitChange(table.QualifiedName()); err != nil && kind != algebra.Lock && table.AtRouter == "" {
			return nil, err
		}
		if slices.ContainsFunc(mutations, func(m *algebra.Mutation) bool { return m.Table == table }) {
			return nil, unsupported("changing table "+table.Name+" under two aliases", "use two statements")
		}
		m := &algebra.Mutation{
			Kind: kind, Table: table, Layout: target.scan.Layout, Input: s.block.input,
			Old: target.scan.Cols[:len(table.Columns)], Joins: len(s.sources) > 1,
		}
		for ordinal := range table.Columns {
			if b.used[target.columns[ordinal].value] {
				m.Named = append(m.Named, ordinal)
			}
		}
		mutations = append(mutations, m)
	}
	return mutations, nil
}

func (b *binder) delete(node *sqlparser.Delete) ([]*algebra.Mutation, error) {
	if len(node.Partitions) > 0 {
		return nil, unsupported("PARTITION selection", "filter on the column instead")
	}
	s, err := b.findRows(rowClauses{"DELETE", node.With, node.TableExprs, node.Where, node.OrderBy, node.Limit})
	if err != nil {
		return nil, err
	}
	var targets []*source
	for _, name := range node.Targets {
		target, err := b.deleteTarget(name, s)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	if targets == nil {
		targets = s.sources
	}
	return b.mutationsOf(s, algebra.Delete, "DELETE", targets)
}

// deleteTarget finds a table that a DELETE lists before its FROM. Of several with one name, the selected database's is meant.
func (b *binder) deleteTarget(name sqlparser.TableName, s *scope) (*source, error) {
	named, _ := algebra.Split(s.sources, func(t *source) bool { return t.isNamed(name) })
	if len(named) > 1 {
		named, _ = algebra.Split(named, func(t *source) bool { return t.database == b.Session.Database() })
	}
	if len(named) == 0 {
		return nil, schema.ErrUnknownTableInClause.Errorf("Unknown table '%s' in MULTI DELETE", name.Name.String())
	}
	return named[0], nil
}

func (b *binder) update(node *sqlparser.Update) ([]*algebra.Mutation, error) {
	s, err := b.findRows(rowClauses{"UPDATE", node.With, node.TableExprs, node.Where, node.OrderBy, node.Limit})
	if err != nil {
		return nil, err
	}
	var targets []*source
	sets := map[*source][]algebra.Assignment{}
	for i, item := range node.Exprs {
		target, ordinal, err := s.assignedColumn(item.Name)
		if err != nil {
			return nil, err
		}
		if target.scan == nil {
			return b.mutationsOf(s, algebra.Update, "UPDATE", []*source{target}) // It refuses such a target.
		}
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
		if IsDefault(item.Expr) && target.scan.Table.Columns[ordinal].IsGenerated() {
			continue
		}
		a, err := b.assignment(item.Expr, target, ordinal, s)
		// With one table, a later item reads what an earlier one has stored.
		reads := func(later *sqlparser.UpdateExpr) bool {
			readsRow := func(c schema.Column) bool { return c.DefaultReadsRow && later.Name.Name.EqualString(c.Name) }
			byDefault := IsDefault(later.Expr) && slices.ContainsFunc(target.scan.Table.Columns, readsRow)
			return byDefault || readsColumn(later.Expr, item.Name.Name)
		}
		if err == nil && len(s.sources) == 1 && slices.ContainsFunc(node.Exprs[i+1:], reads) {
			err = b.storeForLater(&a, target.columns[ordinal], s.block)
		}
		if err != nil {
			return nil, err
		}
		sets[target] = append(sets[target], a)
	}
	if err := s.block.checkRowByRow(); err != nil {
		return nil, err
	}
	mutations, err := b.mutationsOf(s, algebra.Update, "UPDATE", targets)
	for i, m := range mutations {
		m.Set = sets[targets[i]]
	}
	return mutations, err
}

// assignedColumn finds the table and the place of a column that an UPDATE sets.
func (s *scope) assignedColumn(ref *sqlparser.ColName) (*source, int, error) {
	column, err := s.find(ref, fieldList)
	if err != nil {
		return nil, 0, err
	}
	for _, t := range s.sources {
		ordinal := slices.Index(t.columns, column)
		if ordinal >= 0 {
			return t, ordinal, nil
		}
	}
	return nil, 0, unknownColumn(qualifiedName(ref), fieldList)
}

// IsDefault reports whether a value is the bare word DEFAULT.
func IsDefault(e sqlparser.Expr) bool {
	keyword, ok := e.(*sqlparser.Default)
	return ok && keyword.ColName == ""
}

// assignDefault assigns a column its default, which may read the row's columns.
func (b *binder) assignDefault(table *schema.Table, ordinal int, row []*fromColumn) (algebra.Assignment, error) {
	values := map[string]algebra.Expr{}
	for _, column := range row {
		values[column.Name] = column.value
	}
	return algebra.DefaultOf(table, ordinal, func(sql string) (algebra.Expr, error) { return Expression(b.Env, sql, values) })
}

func (b *binder) assignment(e sqlparser.Expr, target *source, ordinal int, s *scope) (algebra.Assignment, error) {
	table := target.scan.Table
	if IsDefault(e) {
		return b.assignDefault(table, ordinal, target.columns[:len(table.Columns)])
	}
	if err := algebra.CheckAssignable(table, ordinal); err != nil {
		return algebra.Assignment{}, err
	}
	value, err := b.valueFor(&table.Columns[ordinal].Type, e, s)
	if err != nil {
		return algebra.Assignment{}, err
	}
	// One TIMESTAMP is copied to another as it is stored, since the session's zone may show two instants alike.
	stored := s.storedAs(value)
	if stored != nil && stored.T.Base == schema.Timestamp && table.Columns[ordinal].Type.Base == schema.Timestamp {
		return algebra.Assignment{Ordinal: ordinal, Value: stored, InUTC: true}, nil
	}
	return algebra.Assignment{Ordinal: ordinal, Value: value}, nil
}

// valueFor binds a value for a column of a type. A hexadecimal or bit literal is a number to a numeric one.
func (b *binder) valueFor(to *schema.Type, e sqlparser.Expr, s *scope) (algebra.Expr, error) {
	value, err := b.expr(e, s)
	if c, ok := value.(*algebra.Const); ok && c.T.Flag && c.Value.Kind() == schema.KindBytes {
		if number := rawValue([]byte(c.Value.Text()), to); number.Kind() == schema.KindUint {
			return algebra.NewConst(number, unsignedType), nil
		}
	}
	return value, err
}

// storedAs gives the scanned column that a value shows in the session's zone, or nil for any other value.
func (s *scope) storedAs(value algebra.Expr) *algebra.Column {
	for _, t := range s.sources {
		at := slices.IndexFunc(t.columns, func(c *fromColumn) bool { return c.value == value && !c.assigned })
		if at >= 0 && t.scan != nil {
			return t.scan.Cols[at]
		}
	}
	return nil
}

// readsColumn reports whether an expression reads a column of some name, of whatever table.
func readsColumn(e sqlparser.Expr, name sqlparser.IdentifierCI) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		column, ok := node.(*sqlparser.ColName)
		found = found || ok && column.Name.Equal(name)
		return !found, nil
	}, e)
	return found
}

// storeForLater computes an assignment's value in the input, and has the column's name stand for it as the column stores it.
func (b *binder) storeForLater(a *algebra.Assignment, column *fromColumn, blk *block) (err error) {
	definition := &column.Table.Columns[column.Ordinal]
	define := func(e algebra.Expr) algebra.Expr {
		if _, isConst := e.(*algebra.Const); isConst {
			return e
		}
		out := newOutputs(blk.input)
		out.items = algebra.Passing(blk.input.Columns())
		defined := out.column(definition.Name, e)
		blk.input, blk.from[defined] = out.project(), true
		return defined
	}
	a.Value = define(a.Value)
	seen, as := a.Value, definition.Type
	if as.Base == schema.Timestamp {
		as.Base = schema.DateTime // The later items see it in the session's zone.
		if a.InUTC {
			seen, err = functions.InZone(b.Env, functions.Store(seen, definition.Type, definition.Name))
		}
	}
	if err != nil {
		return err
	}
	column.value = define(functions.Store(seen, as, definition.Name))
	column.assigned, column.required = true, false
	return nil
}

// lockingRead binds nothing unless a query reads one stored table, and the clauses that pick its rows can be told from the rest.
func (b *binder) lockingRead(query *sqlparser.Select) ([]*algebra.Mutation, error) {
	if len(query.From) != 1 || tableNamed(query.From[0]) == "" || query.With != nil ||
		has[*sqlparser.Subquery](query) || has[*sqlparser.MatchExpr](query) {
		return nil, nil
	}
	clauses := rowClauses{from: query.From, where: query.Where}
	if limitsStoredRows(query) {
		clauses.order, clauses.limit = query.OrderBy, query.Limit
	}
	s, err := b.findRows(clauses)
	if err != nil || len(s.sources) != 1 || s.sources[0].scan == nil || s.sources[0].scan.Table.OnNoShard() {
		return nil, err
	}
	return b.mutationsOf(s, algebra.Lock, "SELECT", s.sources)
}

// limitsStoredRows reports whether a query's ORDER BY and LIMIT pick among its table's rows, whatever it selects.
func limitsStoredRows(query *sqlparser.Select) bool {
	groups := query.Distinct || query.GroupBy != nil || query.Having != nil || sqlparser.ContainsAggregation(query)
	if query.Limit == nil || query.Limit.Offset != nil || groups || has[*sqlparser.OverClause](query) {
		return false
	}
	return !slices.ContainsFunc(query.OrderBy, func(order *sqlparser.Order) bool {
		return sqlparser.IsValue(order.Expr) || slices.ContainsFunc(query.GetColumns(), func(item sqlparser.SelectExpr) bool {
			aliased, ok := item.(*sqlparser.AliasedExpr)
			return ok && !aliased.As.IsEmpty() && readsColumn(order.Expr, aliased.As)
		})
	})
}
