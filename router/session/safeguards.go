package session

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

var errUnsafeUpdate = schema.ErrUnsafeUpdate.Errorf("You are using safe update mode and you tried to update a table without a WHERE that " +
	"uses a KEY column; add such a condition or a LIMIT, or SET sql_safe_updates = 0")

// safeguards refuses the writes that a user has asked to be kept from.
type safeguards struct {
	names    *namespace
	settings *settings
}

// namedTable is a table under its name in one statement.
type namedTable struct {
	alias string
	*schema.Table
}

// change is what an UPDATE or a DELETE changes, and the conditions by which it finds the rows.
type change struct {
	targets    []namedTable
	conditions []sqlparser.Expr
	limited    bool
}

// changeOf has no targets for any other statement.
func (s safeguards) changeOf(node sqlparser.Statement) (c change) {
	var where *sqlparser.Where
	switch node := node.(type) {
	case *sqlparser.Update:
		where, c.limited = node.Where, node.Limit != nil
		c.targets, c.conditions = s.tablesAndConditions(node.TableExprs)
		c.targets = slices.DeleteFunc(c.targets, func(t namedTable) bool {
			return !slices.ContainsFunc(node.Exprs, func(e *sqlparser.UpdateExpr) bool { return t.ordinal(e.Name) >= 0 })
		})
	case *sqlparser.Delete:
		where, c.limited = node.Where, node.Limit != nil
		c.targets, c.conditions = s.tablesAndConditions(node.TableExprs)
		c.targets = slices.DeleteFunc(c.targets, func(t namedTable) bool {
			named := func(target sqlparser.TableName) bool { return target.Name.String() == t.alias }
			return len(node.Targets) > 0 && !slices.ContainsFunc(node.Targets, named)
		})
	}
	if where != nil {
		c.conditions = append(c.conditions, where.Expr)
	}
	return c
}

// check follows the two settings by which a user keeps a statement from changing more rows than were meant.
func (s safeguards) check(node sqlparser.Statement) error {
	safe, cascades := s.settings.enabled("sql_safe_updates"), s.settings.enabled("foreign_key_checks")
	if !safe && cascades {
		return nil
	}
	c := s.changeOf(node)
	_, deletes := node.(*sqlparser.Delete)
	for _, t := range c.targets {
		// MySQL asks whether its plan uses an index, and this asks whether one could.
		if safe && !c.limited && !slices.ContainsFunc(c.conditions, t.searchesKey) {
			return errUnsafeUpdate
		}
		if !cascades && t.Adopted {
			if err := s.refuseCascade(t.QualifiedName(), deletes); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseCascade stands in for foreign_key_checks = 0, which does not reach the shards.
func (s safeguards) refuseCascade(parent schema.Name, deletes bool) error {
	tables, err := s.names.router.LatestCatalog().Listed()
	for _, child := range tables {
		for _, key := range child.ForeignKeys {
			action := either(deletes, key.OnDelete, key.OnUpdate).Text()
			if child.Adopted && child.ParentOf(key) == parent && (action == "CASCADE" || strings.HasPrefix(action, "SET ")) {
				return schema.ErrUnsupported.Errorf("foreign_key_checks = 0 cannot keep the shards from changing table %s by its "+
					"foreign key %s; set it to 1, or change table %s on the shards", child.Name, key.Name, parent)
			}
		}
	}
	return err
}

// tablesAndConditions reads a FROM clause. It leaves a name that is no table's for the router to report.
func (s safeguards) tablesAndConditions(from []sqlparser.TableExpr) (tables []namedTable, conditions []sqlparser.Expr) {
	for _, item := range from {
		_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // The visitor never fails.
			switch node := node.(type) {
			case *sqlparser.JoinCondition:
				conditions = append(conditions, node.On)
				for _, name := range node.Using {
					shared := &sqlparser.ColName{Name: name}
					conditions = append(conditions, &sqlparser.ComparisonExpr{Left: shared, Right: &sqlparser.Argument{}})
				}
				return false, nil
			case *sqlparser.AliasedTableExpr:
				name, _ := node.Expr.(sqlparser.TableName)
				alias := name.Name
				if node.As.NotEmpty() {
					alias = node.As
				}
				if _, table, err := s.names.resolveTable(name.Qualifier.String(), name.Name.String()); err == nil {
					tables = append(tables, namedTable{alias.String(), table})
				}
				return false, nil
			}
			return true, nil
		}, item)
	}
	return tables, conditions
}

// ordinal is -1 for an expression that is not one of the table's columns.
func (t namedTable) ordinal(e sqlparser.Expr) int {
	column, ok := e.(*sqlparser.ColName)
	if !ok || column.Qualifier.NonEmpty() && column.Qualifier.Name.String() != t.alias {
		return -1
	}
	return t.Ordinal(column.Name.String())
}

// startsKey reports whether an expression is the first column of an index, or a row that has one.
func (t namedTable) startsKey(e sqlparser.Expr) bool {
	if tuple, ok := e.(sqlparser.ValTuple); ok {
		return slices.ContainsFunc(tuple, t.startsKey)
	}
	return slices.ContainsFunc(t.Indexes, func(index schema.Index) bool { return index.Columns[0] == t.ordinal(e) })
}

// usedIn reports whether an expression has one of the table's columns outside a subquery.
func (t namedTable) usedIn(e sqlparser.Expr) (used bool) {
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // The visitor never fails.
		if column, ok := node.(*sqlparser.ColName); ok && t.ordinal(column) >= 0 {
			used = true
		}
		_, isSubquery := node.(*sqlparser.Subquery)
		return !isSubquery, nil
	}, e)
	return used
}

// searchesKey reports whether an index of the table could find the rows that meet a condition.
func (t namedTable) searchesKey(condition sqlparser.Expr) bool {
	switch c := condition.(type) {
	case *sqlparser.AndExpr:
		return t.searchesKey(c.Left) || t.searchesKey(c.Right)
	case *sqlparser.OrExpr:
		return t.searchesKey(c.Left) && t.searchesKey(c.Right)
	case *sqlparser.BetweenExpr:
		return t.startsKey(c.Left) && !t.usedIn(c.From) && !t.usedIn(c.To)
	case *sqlparser.IsExpr:
		return c.Right == sqlparser.IsNullOp && t.startsKey(c.Left)
	case *sqlparser.ComparisonExpr:
		switch c.Operator {
		case sqlparser.NotLikeOp, sqlparser.RegexpOp, sqlparser.NotRegexpOp:
			return false
		case sqlparser.LikeOp:
			pattern, literal := c.Right.(*sqlparser.Literal)
			if literal && strings.IndexAny(pattern.Val, "%_") == 0 {
				return false
			}
		}
		return t.startsKey(c.Left) && !t.usedIn(c.Right) || t.startsKey(c.Right) && !t.usedIn(c.Left)
	}
	return false
}
