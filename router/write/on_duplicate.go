package write

import (
	"context"
	"slices"
	"strconv"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/bind"
	"kintsugi/schema"
)

// borrowedColumn is a column of an INSERT's SELECT that its ON DUPLICATE KEY UPDATE reads.
type borrowedColumn struct {
	name *sqlparser.ColName
	typ  schema.Type
}

// selectBorrowed adds those columns to the select list.
func selectBorrowed(node *sqlparser.Insert, query sqlparser.TableStatement, table *schema.Table) (sqlparser.TableStatement, []borrowedColumn) {
	plain, ok := query.(*sqlparser.Select)
	if !ok || plain.GroupBy != nil && len(plain.GroupBy.Exprs) > 0 || plain.Distinct {
		return query, nil
	}
	wider, items := *plain, slices.Clone(plain.GetColumns())
	var borrowed []borrowedColumn
	for _, update := range node.OnDup {
		_ = sqlparser.Walk(func(part sqlparser.SQLNode) (bool, error) {
			switch part := part.(type) {
			case *sqlparser.Subquery, *sqlparser.ValuesFuncExpr:
				return false, nil
			case *sqlparser.ColName:
				if !names(part, table.Name) || table.Ordinal(part.Name.String()) < 0 {
					borrowed = append(borrowed, borrowedColumn{name: part})
					items = append(items, &sqlparser.AliasedExpr{Expr: part, As: sqlparser.NewIdentifierCI(borrowedAlias)})
				}
			}
			return true, nil
		}, update.Expr)
	}
	wider.SelectExprs = &sqlparser.SelectExprs{Exprs: items}
	return &wider, borrowed
}

const (
	borrowedAlias = "kintsugi borrowed"
	valuesAlias   = "kintsugi values"
)

// names reports whether a column reference may mean the table of this alias.
func names(column *sqlparser.ColName, alias string) bool {
	return column.Qualifier.IsEmpty() || column.Qualifier.Name.String() == alias
}

// onDuplicate compiles ON DUPLICATE KEY UPDATE over the stored row, the new row and the borrowed columns, in that order.
func (f *filler) onDuplicate(ctx context.Context, node *sqlparser.Insert, columns []int, borrowed []borrowedColumn) ([]assignment, error) {
	if len(node.OnDup) == 0 {
		return nil, nil
	}
	row := &frame{job: f.job}
	if _, err := row.add(f.table.Name, f.table, false); err != nil {
		return nil, err
	}
	fresh, err := row.add(valuesAlias, f.table, true)
	if err != nil {
		return nil, err
	}
	if alias := node.RowAlias; alias != nil {
		named := bind.Row{Alias: alias.TableName.String(), Qualified: len(alias.Columns) == 0}
		if !named.Qualified && len(alias.Columns) != len(columns) {
			return nil, errValueCount.Errorf("Column count doesn't match value count at row 1")
		}
		for i, ordinal := range columns {
			named.Names, named.Values = append(named.Names, fresh.Names[ordinal]), append(named.Values, fresh.Values[ordinal])
			if !named.Qualified {
				named.Names[i] = alias.Columns[i].String()
			}
		}
		row.rows = append(row.rows, named)
	}
	extra := &schema.Table{}
	for i, column := range borrowed {
		if column.typ.Base == schema.Timestamp {
			column.typ.Base = schema.DateTime // The query has put it in the session's zone.
		}
		extra.Columns = append(extra.Columns, schema.Column{Name: strconv.Itoa(i), Type: column.typ})
	}
	if _, err := row.add(borrowedAlias, extra, true); err != nil {
		return nil, err
	}
	var list []assignment
	for _, update := range node.OnDup {
		a := assignment{ordinal: f.table.Ordinal(update.Name.Name.String())}
		if a.ordinal < 0 || !names(update.Name, f.table.Name) {
			return nil, unknownColumn(update.Name.Name.String(), "field list")
		}
		if !isDefault(update.Expr) {
			if a.value, err = row.compile(ctx, respellSources(update.Expr, borrowed)); err != nil {
				return nil, err
			}
		}
		list = append(list, a)
	}
	return list, nil
}

// respellSources turns VALUES(column) and the borrowed columns into plain references.
func respellSources(e sqlparser.Expr, borrowed []borrowedColumn) sqlparser.Expr {
	return sqlparser.CopyOnRewrite(e, nil, func(cursor *sqlparser.CopyOnWriteCursor) {
		switch part := cursor.Node().(type) {
		case *sqlparser.ValuesFuncExpr:
			cursor.Replace(qualified(valuesAlias, part.Name.Name.String()))
		case *sqlparser.ColName:
			if at := slices.IndexFunc(borrowed, func(b borrowedColumn) bool { return b.name == part }); at >= 0 {
				cursor.Replace(qualified(borrowedAlias, strconv.Itoa(at)))
			}
		}
	}, nil).(sqlparser.Expr)
}
