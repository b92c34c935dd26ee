package bind

import (
	"context"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
)

// IsLookup reports whether a query reads one table, and outside its WHERE holds only columns, their plain
// aggregates and literals. Another query of the same shape and settings then needs only its WHERE bound.
func (q *Query) IsLookup(query sqlparser.TableStatement) bool {
	s, ok := query.(*sqlparser.Select)
	if !ok || q.table == nil || s.Where == nil || s.With != nil || s.Having != nil || has[*sqlparser.MatchExpr](s.Where) {
		return false
	}
	plain := true
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch node.(type) {
		case *sqlparser.Where:
			return false, nil
		case *sqlparser.ColName, *sqlparser.Literal, *sqlparser.CountStar, *sqlparser.Count, *sqlparser.Sum, *sqlparser.Min, *sqlparser.Max:
		case sqlparser.Expr, *sqlparser.OverClause, *sqlparser.DerivedTable, *sqlparser.JoinTableExpr, *sqlparser.ParenTableExpr:
			plain = false
		}
		return plain, nil
	}, s)
	return plain
}

func tableNamed(from sqlparser.TableExpr) string {
	if aliased, ok := from.(*sqlparser.AliasedTableExpr); ok {
		name, _ := aliased.Expr.(sqlparser.TableName)
		return name.Name.String()
	}
	return ""
}

// Conditions binds a query's WHERE over the columns of a lookup of the same shape.
func (s *Statement) Conditions(ctx context.Context, query *sqlparser.Select, lookup *Query) ([]algebra.Expr, error) {
	place := (&scope{}).nested()
	place.names = *lookup.table
	return newBinder(ctx, s).conjuncts(query.Where.Expr, place, whereClause)
}
