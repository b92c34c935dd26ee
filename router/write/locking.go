package write

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// Isolation is a transaction's level.
type Isolation uint8

// The levels.
const (
	ReadCommitted Isolation = iota
	RepeatableRead
	Serializable
)

// mostLockedRows is how many rows of one of Kintsugi's tables a statement locks one by one. More are cheaper to lock as a table.
const mostLockedRows = 5000

// FindsRows reports whether a statement's query only finds rows that it then locks and checks.
func FindsRows(statement sqlparser.Statement) bool {
	switch statement.(type) {
	case *sqlparser.Update, *sqlparser.Delete:
		return true
	}
	return false
}

// needsTable reports whether row locks would not do for a selection from one of Kintsugi's tables.
func (j *job) needsTable(s *selection, table *schema.Table, layout *shardmap.Layout) bool {
	if table.Adopted {
		return false
	}
	// MySQL's REPEATABLE READ also keeps out the rows that could be added to those found.
	keepsOutNewRows := j.Isolation == RepeatableRead && !s.pinsKey(table)
	return j.wholeTables || keepsOutNewRows || catalog.RowKey(table, layout) == nil || s.Where == nil && s.Limit == nil || s.readsOtherRows
}

// pinsKey reports whether the selection gives each column of a unique key one value, and asks nothing else.
func (s *selection) pinsKey(table *schema.Table) bool {
	if s.Where == nil || s.joins() {
		return false
	}
	var pinned []int
	for _, condition := range sqlparser.SplitAndExpression(nil, s.Where.Expr) {
		comparison, ok := condition.(*sqlparser.ComparisonExpr)
		if !ok || comparison.Operator != sqlparser.EqualOp {
			return false
		}
		column, ok := comparison.Left.(*sqlparser.ColName)
		if !ok || !sqlparser.IsValue(comparison.Right) {
			return false
		}
		pinned = append(pinned, table.Ordinal(column.Name.String()))
	}
	slices.Sort(pinned)
	return slices.ContainsFunc(catalog.UniqueKeys(table), func(key schema.Index) bool {
		return !key.Local && slices.Equal(pinned, slices.Sorted(slices.Values(key.Columns)))
	})
}

// eachLocked is each, for rows that are locked and still as they were read.
func (m *mutation) eachLocked(ctx context.Context, visit func(old, now []schema.Value) error) error {
	if m.w.Owns(m.table) {
		return m.each(ctx, visit)
	}
	current, found, width := true, 0, len(m.table.Columns)
	// A pair is a row as it is stored, then as it is to be.
	types := slices.Concat(m.table.Types(), m.table.Types())
	pairs := newBatcher(types, func(pairs arrow.RecordBatch) error {
		old := array.NewRecordBatch(backends.ArrowSchema(types[:width]), pairs.Columns()[:width], pairs.NumRows())
		unchanged, err := m.w.LockRows(ctx, m.table, txn.Image{Key: m.key, Columns: m.read, Rows: old})
		current = current && unchanged
		if err != nil || !current {
			return err
		}
		return eachRowOf(pairs, types, func(pair []schema.Value) error { return visit(pair[:width], pair[width:]) })
	})
	err := m.each(ctx, func(old, now []schema.Value) error {
		if found++; found > mostLockedRows && !m.table.Adopted {
			return errWantsTable
		}
		// The row itself does not show whether the other rows have changed, so they must be read once it is locked.
		if m.selection.readsOtherRows && !m.noteLocked(old) {
			current = false
		}
		return pairs.add(slices.Concat(old, now))
	})
	if err == nil {
		err = pairs.flush()
	}
	switch {
	case err != nil:
		return err
	case !current:
		return errReadStale
	case found == 0 && m.Isolation == RepeatableRead && !m.table.Adopted:
		return errWantsTable // There is no row whose lock would keep that key out.
	}
	return nil
}

// columnsRead lists the columns that the statement's effect on a row may depend on: the keys, and any that it names.
// The others stay unread, so a value that MySQL cannot hold does not keep its row from being mended or deleted.
func (m *mutation) columnsRead() []int {
	read := slices.Concat(m.key, assigned(m.table, m.list))
	if m.layout.Key >= 0 {
		read = append(read, m.layout.Key)
	}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node := node.(type) {
		case sqlparser.IdentifierCI:
			if ordinal := m.table.Ordinal(node.String()); ordinal >= 0 {
				read = append(read, ordinal)
			}
		case *sqlparser.JoinTableExpr:
			if node.Join == sqlparser.NaturalJoinType || node.Join == sqlparser.NaturalLeftJoinType || node.Join == sqlparser.NaturalRightJoinType {
				read = append(read, allColumns(m.table)...)
			}
		}
		return true, nil
	}, m.Statement.Parsed.AST)
	slices.Sort(read)
	return slices.Compact(read)
}

// lockedRow stands for a row of a table, by a hash of its key.
type lockedRow struct {
	table string
	key   uint64
}

var keySeed = maphash.MakeSeed()

// noteLocked reports whether an earlier attempt has locked a row, which this one is about to.
func (m *mutation) noteLocked(row []schema.Value) (already bool) {
	locked := lockedRow{m.table.Name, maphash.String(keySeed, txn.EncodeKey(m.table, m.key, row))}
	already = m.lockedRows[locked]
	m.lockedRows[locked] = true
	return already
}

// Locked is the rows that a locking read has locked.
type Locked struct {
	Table string
	Rows  [][]schema.Value
	// Alone says that no other row can come to meet the query's conditions.
	Alone bool
}

// LockSelected locks the rows that a SELECT with FOR UPDATE or FOR SHARE reads from its one table.
// It gives nil where the query's tables must be locked whole.
func LockSelected(ctx context.Context, c *Context, query *sqlparser.Select) (locked *Locked, err error) {
	s := lockingSelection(query)
	if s == nil {
		return nil, nil
	}
	_, err = attempt(ctx, c, c.Open, true, func(j *job) (err error) {
		locked, err = j.lockSelected(ctx, s)
		return err
	})
	return locked, err
}

// lockingSelection is nil unless the clauses of a query that pick its rows can be told from the rest.
func lockingSelection(query *sqlparser.Select) *selection {
	if len(query.From) == 0 || query.With != nil || has[*sqlparser.Subquery](query) {
		return nil
	}
	s := newSelection(nil, query.From, query.Where, nil, nil)
	if s.joins() || len(s.aliases) != 1 {
		return nil
	}
	if query.Limit == nil || query.Distinct || query.GroupBy != nil || query.Having != nil || sqlparser.ContainsAggregation(query) ||
		has[*sqlparser.OverClause](query) {
		return s
	}
	renames := slices.ContainsFunc(query.GetColumns(), func(item sqlparser.SelectExpr) bool {
		aliased, ok := item.(*sqlparser.AliasedExpr)
		if !ok || aliased.As.IsEmpty() {
			return false
		}
		return slices.ContainsFunc(query.OrderBy, func(order *sqlparser.Order) bool { return namesAlias(order.Expr, aliased.As) })
	})
	byPosition := slices.ContainsFunc(query.OrderBy, func(order *sqlparser.Order) bool { return sqlparser.IsValue(order.Expr) })
	if query.Limit.Offset == nil && !renames && !byPosition {
		s.OrderBy, s.Limit = query.OrderBy, query.Limit
	}
	return s
}

func namesAlias(e sqlparser.Expr, alias sqlparser.IdentifierCI) (found bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		column, ok := node.(*sqlparser.ColName)
		found = found || ok && column.Qualifier.IsEmpty() && column.Name.Equal(alias)
		return true, nil
	}, e)
	return found
}

func (j *job) lockSelected(ctx context.Context, s *selection) (*Locked, error) {
	alias := s.aliases[0]
	name, _ := j.name(s.tables[alias])
	if table, _, _ := j.Store.Catalog().Table(name); table == nil {
		return nil, nil // It is a view, or the query itself says what is wrong.
	}
	table, layout, err := j.w.Table(name)
	if err != nil || j.needsTable(s, table, layout) || catalog.RowKey(table, layout) == nil {
		return nil, err
	}
	m, err := j.newMutation(s, alias, table)
	if err != nil {
		return nil, err
	}
	locked := &Locked{Table: table.Name}
	err = m.eachLocked(ctx, func(row, _ []schema.Value) error {
		locked.Rows = append(locked.Rows, algebra.Map(row, schema.Value.Clone))
		return nil
	})
	if err != nil {
		return nil, err
	}
	locked.Alone = len(locked.Rows) == 1 && s.pinsKey(table)
	return locked, j.w.Flush(ctx)
}
