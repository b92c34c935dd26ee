package write

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// selection is the clauses by which an UPDATE or a DELETE finds its rows.
type selection struct {
	sqlparser.Select
	// tables lists the stored tables of the FROM clause, by alias.
	aliases []string
	tables  map[string]sqlparser.TableName
	// readsOtherRows says that what becomes of a row may depend on others, through a join or a subquery.
	readsOtherRows bool
}

func newSelection(with *sqlparser.With, from []sqlparser.TableExpr, where *sqlparser.Where, order sqlparser.OrderBy, limit *sqlparser.Limit) *selection {
	s := &selection{Select: sqlparser.Select{With: with, From: from, Where: where, OrderBy: order, Limit: limit}, tables: map[string]sqlparser.TableName{}}
	for _, table := range from {
		_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
			switch node := node.(type) {
			case *sqlparser.JoinCondition:
				return false, nil
			case *sqlparser.AliasedTableExpr:
				if name, stored := node.Expr.(sqlparser.TableName); stored && !s.isCommon(name) {
					alias := cmp.Or(node.As.String(), name.Name.String())
					s.aliases, s.tables[alias] = append(s.aliases, alias), name
				}
				return false, nil
			}
			return true, nil
		}, table)
	}
	return s
}

func (s *selection) isCommon(name sqlparser.TableName) bool {
	return s.With != nil && name.Qualifier.IsEmpty() &&
		slices.ContainsFunc(s.With.CTEs, func(cte *sqlparser.CommonTableExpr) bool { return cte.ID.String() == name.Name.String() })
}

// joins reports whether a row may be found more than once.
func (s *selection) joins() bool {
	_, lone := s.From[0].(*sqlparser.AliasedTableExpr)
	return !lone || len(s.From) > 1
}

// of is the query for some expressions over the rows that are found.
func (s *selection) of(exprs []sqlparser.Expr) *sqlparser.Select {
	query := s.Select
	query.SelectExprs = &sqlparser.SelectExprs{}
	for i, e := range exprs {
		query.SelectExprs.Exprs = append(query.SelectExprs.Exprs, &sqlparser.AliasedExpr{Expr: e, As: sqlparser.NewIdentifierCI("kintsugi " + strconv.Itoa(i))})
	}
	return &query
}

// lockTargets gives the tables that a statement changes, in the order of their aliases. It locks those that row locks would not do for.
func (j *job) lockTargets(ctx context.Context, s *selection, aliases []string, verb string) ([]*schema.Table, error) {
	if s.joins() && (s.Limit != nil || len(s.OrderBy) > 0) {
		return nil, errWrongUsage.Errorf("Incorrect usage of %s and ORDER BY or LIMIT", verb)
	}
	s.readsOtherRows = s.joins() || has[*sqlparser.Subquery](j.Statement.Parsed.AST)
	var names []string
	for _, alias := range aliases {
		written, stored := s.tables[alias]
		if !stored {
			return nil, errNoSuchTarget.Errorf("Unknown table '%s' in MULTI %s", alias, verb)
		}
		name, err := j.name(written)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, name) {
			return nil, refuse("changing table "+name+" under two aliases", "use two statements")
		}
		names = append(names, name)
	}
	var whole []string
	for _, name := range names {
		if _, err := j.table(ctx, name); err != nil {
			return nil, err
		}
		if table, layout, _ := j.w.Table(name); j.needsTable(s, table, layout) {
			whole = append(whole, name)
		}
	}
	if err := j.w.Lock(ctx, whole...); err != nil {
		return nil, err
	}
	// The lock may have waited for DDL.
	tables := make([]*schema.Table, len(names))
	for i, name := range names {
		var err error
		if tables[i], err = j.table(ctx, name); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func (j *job) update(ctx context.Context, node *sqlparser.Update) error {
	s := newSelection(node.With, node.TableExprs, node.Where, node.OrderBy, node.Limit)
	var aliases []string
	items := map[string]sqlparser.UpdateExprs{}
	for _, item := range node.Exprs {
		alias, err := j.ownerOf(s, item.Name)
		if err != nil {
			return err
		}
		if items[alias] == nil {
			aliases = append(aliases, alias)
		}
		items[alias] = append(items[alias], item)
	}
	tables, err := j.lockTargets(ctx, s, aliases, "UPDATE")
	if err != nil {
		return err
	}
	for i, alias := range aliases {
		m, err := j.newMutation(s, alias, tables[i])
		if err == nil {
			err = m.compile(ctx, items[alias])
		}
		if err == nil {
			err = m.run(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownerOf finds the alias of the table whose column an UPDATE sets.
func (j *job) ownerOf(s *selection, column *sqlparser.ColName) (string, error) {
	candidates := slices.DeleteFunc(slices.Clone(s.aliases), func(alias string) bool { return !names(column, alias) })
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(alias string) bool {
			table, _, _ := j.Store.Catalog().Table(s.tables[alias].Name.String())
			return table == nil || table.Ordinal(column.Name.String()) < 0
		})
	}
	switch len(candidates) {
	case 0:
		return "", unknownColumn(column.CompliantName(), "field list")
	case 1:
		return candidates[0], nil
	}
	return "", errAmbiguous.Errorf("Column '%s' in field list is ambiguous", column.Name.String())
}

// compile leaves a SET list to the planner, but for the items that read what an earlier one has set.
func (m *mutation) compile(ctx context.Context, items sqlparser.UpdateExprs) error {
	row := &frame{job: m.job}
	if _, err := row.add(m.alias, m.table, false); err != nil {
		return err
	}
	for _, item := range items {
		a := assignment{ordinal: m.table.Ordinal(item.Name.Name.String())}
		var err error
		switch {
		case a.ordinal < 0:
			return unknownColumn(item.Name.Name.String(), "field list")
		case isDefault(item.Expr):
		case !m.selection.joins() && m.readsAssigned(item.Expr):
			if a.value, err = row.compile(ctx, item.Expr); err != nil {
				return err
			}
		default:
			a.selected, m.selected = len(m.selected), append(m.selected, item.Expr)
		}
		m.list = append(m.list, a)
	}
	return nil
}

// readsAssigned reports whether an expression reads a column that is set before it. In a subquery, only a qualified name counts.
func (m *mutation) readsAssigned(e sqlparser.Expr) (found bool) {
	var visit func(inner bool) sqlparser.Visit
	visit = func(inner bool) sqlparser.Visit {
		return func(node sqlparser.SQLNode) (bool, error) {
			switch node := node.(type) {
			case *sqlparser.Subquery:
				return false, sqlparser.Walk(visit(true), node.Select)
			case *sqlparser.ColName:
				ordinal := m.table.Ordinal(node.Name.String())
				found = found || names(node, m.alias) && (!inner || !node.Qualifier.IsEmpty()) &&
					slices.ContainsFunc(m.list, func(a assignment) bool { return a.ordinal == ordinal })
			}
			return true, nil
		}
	}
	_ = sqlparser.Walk(visit(false), e)
	return found
}

func (j *job) delete(ctx context.Context, node *sqlparser.Delete) error {
	if len(node.Partitions) > 0 {
		return refuse("PARTITION selection", "filter on the column instead")
	}
	s := newSelection(node.With, node.TableExprs, node.Where, node.OrderBy, node.Limit)
	aliases := s.aliases
	if len(node.Targets) > 0 {
		aliases = nil
		for _, target := range node.Targets {
			aliases = append(aliases, target.Name.String())
		}
	}
	tables, err := j.lockTargets(ctx, s, aliases, "DELETE")
	if err != nil {
		return err
	}
	for i, alias := range aliases {
		m, err := j.newMutation(s, alias, tables[i])
		if err == nil {
			err = m.run(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
