package ddl

import (
	"fmt"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// expressionUse is one of the places in a table's definition that take an expression, with MySQL's errors for it.
type expressionUse struct {
	owner string
	// unstable is for a function whose value the row does not settle. It is not set where those are allowed.
	unstable, subquery, variable schema.Code
	// These are for a column that is missing, that ALTER TABLE has taken away, or that is AUTO_INCREMENT.
	unknown, dropped, autoIncrement schema.Code
}

var (
	inGeneratedColumn = expressionUse{
		owner: "generated column", unstable: schema.ErrGeneratedFunction, subquery: schema.ErrGeneratedSubquery,
		variable: schema.ErrDefaultReadsVariable, unknown: schema.ErrBadField, dropped: schema.ErrGeneratedDependency,
		autoIncrement: schema.ErrGeneratedReadsAutoIncrement,
	}
	inDefault = expressionUse{
		owner: "default of column", subquery: schema.ErrDefaultSubquery, variable: schema.ErrDefaultReadsVariable,
		unknown: schema.ErrBadField, dropped: schema.ErrDefaultDependency, autoIncrement: schema.ErrDefaultReadsAutoIncrement,
	}
	inCheck = expressionUse{
		owner: "check constraint", unstable: schema.ErrCheckFunction, subquery: schema.ErrCheckSubquery,
		variable: schema.ErrCheckReadsVariable, unknown: schema.ErrCheckUnknownColumn, dropped: schema.ErrCheckDependency,
		autoIncrement: schema.ErrCheckReadsAutoIncrement,
	}
	inKey = expressionUse{
		owner: "functional index", unstable: schema.ErrKeyExpressionFunction, subquery: schema.ErrKeyExpressionFunction,
		variable: schema.ErrKeyExpressionFunction, unknown: schema.ErrBadField, dropped: schema.ErrKeyExpressionDependency,
		autoIncrement: schema.ErrKeyReadsAutoIncrement,
	}
)

// unstableFunctions are those whose values depend on the clock, on chance or on the session.
var unstableFunctions = []string{
	"curdate", "current_date", "curtime", "current_time", "utc_date", "utc_time", "unix_timestamp", "rand", "uuid", "uuid_short",
	"random_bytes", "sleep", "user", "current_user", "session_user", "system_user", "current_role", "database", "schema", "version",
	"connection_id", "last_insert_id", "row_count", "found_rows",
}

// rowExpression is an expression of a table's definition.
type rowExpression struct {
	sql  string
	tree sqlparser.Expr
	// reads lists the columns that it names.
	reads []int
	// readsZone says that it calls a function which depends on the session's time zone.
	readsZone bool
}

// readExpression checks what the expression of some column, check or key is made of. Old is nil for a new table.
func readExpression(table, old *schema.Table, use expressionUse, name, sql string) (*rowExpression, error) {
	tree, _, err := parse.Expression(sql)
	if err != nil {
		return nil, err
	}
	e, owner := &rowExpression{sql: sql, tree: tree}, fmt.Sprintf("The %s '%s'", use.owner, name)
	if parse.ReadsSession(tree) {
		return nil, use.variable.Errorf("%s cannot refer to a user or system variable.", owner)
	}
	return e, sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		unstable := false
		switch node := node.(type) {
		case *sqlparser.Subquery:
			return false, use.subquery.Errorf("%s cannot contain a subquery.", owner)
		case sqlparser.AggrFunc, *sqlparser.OverClause:
			return false, schema.ErrInvalidGroupFunctionUse.Errorf("Invalid use of group function")
		case *sqlparser.CurTimeFuncExpr, *sqlparser.MatchExpr:
			unstable = true
		case *sqlparser.FuncExpr:
			unstable = slices.Contains(unstableFunctions, node.Name.Lowered())
			e.readsZone = e.readsZone || node.Name.EqualString("from_unixtime")
		case *sqlparser.ColName:
			column := node.Name.String()
			ordinal := table.Ordinal(column)
			switch {
			case ordinal < 0 && old != nil && old.Ordinal(column) >= 0:
				return false, use.dropped.Errorf("%s uses column '%s', hence the column cannot be dropped or renamed.", owner, column)
			case ordinal < 0:
				return false, use.unknown.Errorf("%s refers to non-existing column '%s'.", owner, column)
			case table.Columns[ordinal].AutoIncrement:
				return false, use.autoIncrement.Errorf("%s cannot refer to the auto-increment column '%s'.", owner, column)
			}
			e.reads = append(e.reads, ordinal)
		}
		if unstable && use.unstable != (schema.Code{}) {
			return false, use.unstable.Errorf("%s contains a disallowed function: %s.", owner, sqlparser.String(node))
		}
		return true, nil
	}, tree)
}

func ruleEnv() *functions.Env {
	return &functions.Env{Zone: "+00:00", Collation: schema.DefaultCollation}
}

// resultType binds the expression, so that a table is refused at once if its rows could not be computed.
func (e *rowExpression) resultType(table *schema.Table) (schema.Type, error) {
	row := map[string]algebra.Expr{}
	for _, ordinal := range e.reads {
		column := table.Columns[ordinal]
		row[column.Name] = &algebra.Column{Name: column.Name, T: column.Type}
	}
	bound, err := bind.Expression(ruleEnv(), e.sql, row)
	if err != nil {
		return schema.Type{}, err
	}
	return bound.Type(), nil
}

// watch binds an expression that each row must keep to, and marks the columns that it reads.
func (e *rowExpression) watch(table *schema.Table) (schema.Type, error) {
	for _, ordinal := range e.reads {
		table.Columns[ordinal].Watched = true
	}
	return e.resultType(table)
}
