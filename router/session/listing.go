package session

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/backends"
	"kintsugi/router"
	"kintsugi/router/bind"
	"kintsugi/schema"
)

// listing is the answer to a SHOW statement.
type listing struct {
	columns []schema.Column
	rows    []row
	// subject is the column that LIKE tests.
	subject int
}

func textListing(labels []string, rows ...row) listing {
	l := listing{rows: rows}
	for _, label := range labels {
		l.columns = append(l.columns, schema.Column{Name: label, Type: schema.TextType(1024, schema.SystemCollation)})
	}
	return l
}

// project takes some columns of a system table's rows. They are given as "COLUMN=Label, ...".
func project(table *schema.Table, rows []row, choice string) listing {
	l := listing{rows: make([]row, len(rows))}
	for item := range strings.SplitSeq(choice, ", ") {
		name, label, renamed := strings.Cut(item, "=")
		if !renamed {
			label = name
		}
		ordinal := table.Ordinal(name)
		l.columns = append(l.columns, schema.Column{Name: label, Type: table.Columns[ordinal].Type})
		for i, r := range rows {
			l.rows[i] = append(l.rows[i], r[ordinal])
		}
	}
	l.rows = conform(l.columns, l.rows)
	return l
}

func (l listing) fields() []bind.Field {
	fields := make([]bind.Field, len(l.columns))
	for i, column := range l.columns {
		fields[i] = bind.Field{Name: column.Name, Type: column.Type}
	}
	return fields
}

func (l listing) sorted() listing {
	collation := l.columns[0].Type.Collation
	slices.SortFunc(l.rows, func(a, b row) int { return schema.Compare(a[0], b[0], collation) })
	return l
}

func (l listing) result() *router.Result {
	builder := backends.NewBuilder((&schema.Table{Columns: l.columns}).Types())
	for _, r := range l.rows {
		builder.AppendRow(r)
	}
	return &router.Result{Fields: l.fields(), Rows: backends.BatchesOf(builder.Flush())}
}

func (l listing) like(pattern string) []row {
	matcher := l.columns[l.subject].Type.Collation.Tables().Wildcard([]byte(pattern), '_', '%', '\\')
	return slices.DeleteFunc(l.rows, func(r row) bool { return !matcher.Match([]byte(r[l.subject].Text())) })
}

// where has the router evaluate the condition of a SHOW, as a query for the positions of the rows that pass.
func (x *execution) where(ctx context.Context, l listing, condition sqlparser.Expr) ([]row, error) {
	position := schema.Column{Name: "row position", Type: schema.Type{Base: schema.BigInt, NotNull: true}}
	view := listingSession{Session: x.Session, table: &schema.Table{Name: "SHOW", Columns: append(l.columns, position)}}
	for i, r := range l.rows {
		view.rows = append(view.rows, append(r, number(i)))
	}
	query, name := *x.statement.Parsed, sqlparser.NewColName(position.Name)
	table := sqlparser.NewTableNameWithQualifier(view.table.Name, informationSchema)
	query.AST = &sqlparser.Select{
		SelectExprs: &sqlparser.SelectExprs{Exprs: []sqlparser.SelectExpr{sqlparser.NewAliasedExpr(name, "position")}},
		From:        []sqlparser.TableExpr{&sqlparser.AliasedTableExpr{Expr: table}},
		Where:       sqlparser.NewWhere(sqlparser.WhereClause, condition),
		OrderBy:     sqlparser.OrderBy{sqlparser.NewOrder(name, sqlparser.AscOrder)},
	}
	result, err := x.shared.router.Execute(ctx, view, &query, x.params)
	if err != nil {
		return nil, err
	}
	defer result.Rows.Close()
	var kept []row
	err = backends.Each(result.Rows, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			kept = append(kept, l.rows[backends.Cell(batch.Column(0), i, schema.KindInt).Int()])
		}
		return nil
	})
	return kept, err
}

// listingSession is a session with one more system table.
type listingSession struct {
	*Session
	table *schema.Table
	rows  []row
}

func (v listingSession) SystemTable(ctx context.Context, database, name string) (*schema.Table, [][]schema.Value, error) {
	if database == informationSchema && name == v.table.Name {
		return v.table, v.rows, nil
	}
	return v.Session.SystemTable(ctx, database, name)
}

func describeShow(ctx context.Context, x *execution) ([]bind.Field, error) {
	l, _, err := x.lister().list(ctx, x.statement)
	return l.fields(), err
}

func runShow(ctx context.Context, x *execution) (*router.Result, error) {
	l, filter, err := x.lister().list(ctx, x.statement)
	switch {
	case err != nil || filter == nil:
	case filter.Filter != nil:
		l.rows, err = x.where(ctx, l, filter.Filter)
	default:
		l.rows = l.like(filter.Like)
	}
	if err != nil {
		return nil, err
	}
	l.rows = l.rows[:min(len(l.rows), int(min(x.settings.value("sql_select_limit").Uint(), math.MaxInt32)))]
	return l.result(), nil
}
