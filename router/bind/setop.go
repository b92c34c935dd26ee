package bind

import (
	"slices"
	"strconv"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

var errWidthsDiffer = schema.ErrSelectWidth.Errorf("The used SELECT statements have a different number of columns")

// operand is a query in a chain of set operators, with the operator to its left.
type operand struct {
	query    sqlparser.TableStatement
	operator parse.SetOperator
	distinct bool
}

func (b *binder) operands(union *sqlparser.Union) []operand {
	var chain []operand
	for {
		chain = append(chain, operand{union.Right, b.Parsed.NotesOn(union.Right).Operator, union.Distinct})
		left, ok := union.Left.(*sqlparser.Union)
		if !ok {
			chain = append(chain, operand{query: union.Left})
			slices.Reverse(chain)
			return chain
		}
		union = left
	}
}

// combine binds a chain of set operators. INTERSECT binds first, and the others from the left.
func (b *binder) combine(chain []operand, s *scope) (*relation, error) {
	var terms []*relation
	var operators []operand
	for _, o := range chain {
		r, err := b.query(o.query, s)
		if err != nil {
			return nil, err
		}
		if last := len(terms) - 1; o.operator == parse.Intersect {
			terms[last], err = b.intersectOrExcept(terms[last], r, algebra.Semi, o.distinct)
			if err != nil {
				return nil, err
			}
			continue
		}
		terms = append(terms, r)
		operators = append(operators, o)
	}
	result := terms[0]
	for i := 1; i < len(terms); {
		end := i + 1
		for operators[i].operator == parse.Union && end < len(terms) && operators[end].operator == parse.Union {
			end++
		}
		var err error
		if operators[i].operator == parse.Except {
			result, err = b.intersectOrExcept(result, terms[i], algebra.Anti, operators[i].distinct)
		} else {
			result, err = b.union(append([]*relation{result}, terms[i:end]...), operators[i:end])
		}
		if err != nil {
			return nil, err
		}
		i = end
	}
	return result, nil
}

// union joins a run of UNIONs. A DISTINCT one covers everything to its left.
func (b *binder) union(branches []*relation, operators []operand) (*relation, error) {
	branches, types, err := b.align(branches)
	if err != nil {
		return nil, err
	}
	for i, o := range slices.Backward(operators) {
		if o.distinct {
			branches = append([]*relation{unite(branches[:i+2], types).distinct()}, branches[i+2:]...)
			break
		}
	}
	if len(branches) == 1 {
		return branches[0], nil
	}
	return unite(branches, types), nil
}

// align converts the columns of several queries to their common types.
func (b *binder) align(queries []*relation) ([]*relation, []schema.Type, error) {
	width := len(queries[0].Columns)
	if slices.ContainsFunc(queries, func(r *relation) bool { return len(r.Columns) != width }) {
		return nil, nil, errWidthsDiffer
	}
	types := make([]schema.Type, width)
	converted := make([][]algebra.Expr, len(queries))
	for i := range types {
		column := algebra.Map(queries, func(r *relation) algebra.Expr { return r.literalOrColumn(r.Columns[i]) })
		column, t, err := functions.Unify(b.Env, column)
		if err != nil {
			return nil, nil, err
		}
		t.NotNull = !slices.ContainsFunc(column, func(e algebra.Expr) bool { return !e.Type().NotNull })
		types[i] = columnType(t)
		for j, e := range column {
			converted[j] = append(converted[j], e)
		}
	}
	aligned := make([]*relation, len(queries))
	for j, r := range queries {
		aligned[j] = r.projected(converted[j])
	}
	return aligned, types, nil
}

// literalOrColumn returns the literal that defines a column, or else the column. A literal takes the collation of another branch.
func (r *relation) literalOrColumn(column *algebra.Column) algebra.Expr {
	if project, ok := r.Rel.(*algebra.Project); ok {
		for _, item := range project.Items {
			if literal, ok := item.Expr.(*algebra.Const); ok && item.Col == column {
				return literal
			}
		}
	}
	return column
}

// projected is the query with other values in its columns.
func (r *relation) projected(values []algebra.Expr) *relation {
	project := &algebra.Project{Input: r.Rel}
	for i, value := range values {
		column := &algebra.Column{Name: r.Columns[i].Name, T: columnType(value.Type())}
		project.Items = append(project.Items, algebra.Item{Col: column, Expr: value})
	}
	return newRelation(project, r.Fields)
}

// newRelation shows all of an operator's columns, under the names of some fields.
func newRelation(rel algebra.Rel, like []Field) *relation {
	r := &relation{Query: Query{Rel: rel, Columns: rel.Columns()}}
	for i, field := range like {
		r.Fields = append(r.Fields, Field{Name: field.Name, Type: r.Columns[i].T})
	}
	return r
}

func unite(branches []*relation, types []schema.Type) *relation {
	union := &algebra.Union{}
	for i, t := range types {
		union.Cols = append(union.Cols, &algebra.Column{Name: branches[0].Columns[i].Name, T: t})
	}
	for _, branch := range branches {
		union.Branches = append(union.Branches, branch.Rel)
		union.Sources = append(union.Sources, branch.Columns)
	}
	return newRelation(union, branches[0].Fields)
}

// distinct drops repeated rows from a query whose columns differ from each other.
func (r *relation) distinct() *relation {
	return newRelation(&algebra.Aggregate{Input: r.Rel, Groups: algebra.Passing(r.Columns)}, r.Fields)
}

// intersectOrExcept binds either operator as a semi or anti join.
// With ALL, the n-th copy of a row matches the other side's n-th copy.
func (b *binder) intersectOrExcept(left, right *relation, kind algebra.JoinKind, distinct bool) (*relation, error) {
	sides, types, err := b.align([]*relation{left, right})
	if err != nil {
		return nil, err
	}
	rels, keys := [2]algebra.Rel{}, [2][]*algebra.Column{}
	for i, side := range sides {
		rels[i], keys[i] = side.Rel, side.Columns
		if !distinct {
			number := aggregates.RowNumber(algebra.AsExprs(side.Columns), nil)
			rels[i] = &algebra.Window{Input: side.Rel, Calls: []algebra.WindowCall{number}}
			keys[i] = append(slices.Clip(side.Columns), number.Col)
		}
	}
	join := &algebra.Join{Kind: kind, Left: rels[0], Right: rels[1]}
	for i, key := range keys[0] {
		same, err := b.call("<=>", functions.Plain(key), functions.Plain(keys[1][i]))
		if err != nil {
			return nil, err
		}
		join.On = append(join.On, same)
	}
	matched := &relation{Query: Query{Rel: join, Columns: sides[0].Columns, Fields: left.Fields}}
	if distinct {
		matched = matched.distinct()
	}
	return unite([]*relation{matched}, types), nil
}

// values binds a table value constructor.
func (b *binder) values(statement *sqlparser.ValuesStatement, s *scope) (*relation, error) {
	for i, row := range statement.Rows {
		if len(row) == 0 {
			return nil, schema.ErrEmptyRow.Errorf("Each row of a VALUES clause must have at least one column")
		}
		if len(row) != len(statement.Rows[0]) {
			return nil, schema.ErrValueCount.Errorf("Column count doesn't match value count at row %d", i+1)
		}
	}
	rows, err := each(statement.Rows, func(row sqlparser.ValTuple) (*relation, error) {
		values, err := b.exprs(row, s.nested())
		project, fields := &algebra.Project{Input: algebra.OneRow()}, make([]Field, len(values))
		for i, value := range values {
			fields[i].Name = "column_" + strconv.Itoa(i)
			project.Items = append(project.Items, algebra.Item{Col: &algebra.Column{Name: fields[i].Name, T: value.Type()}, Expr: value})
		}
		return newRelation(project, fields), err
	})
	if err != nil {
		return nil, err
	}
	return b.union(rows, nil)
}

// orderResult binds the ORDER BY and LIMIT of a set operation or of a query in parentheses.
func (b *binder) orderResult(r *relation, query sqlparser.TableStatement, outer *scope) (*relation, error) {
	result := *r
	if order := query.GetOrderBy(); len(order) > 0 {
		s := outer.nested().withNames(names{star: r.asTable("", "").star})
		s.block.clause, s.block.forbidsAggregates = orderClause, true
		for i, field := range r.Fields {
			s.block.items = append(s.block.items, &selectItem{Field: field, value: r.Columns[i]})
		}
		for _, key := range order {
			if ref, ok := key.Expr.(*sqlparser.ColName); ok && !ref.Qualifier.IsEmpty() {
				return nil, schema.ErrTableNameNotAllowed.Errorf("Table '%s' from one of the SELECTs cannot be used in global ORDER clause",
					ref.Qualifier.Name.String())
			}
		}
		keys, err := b.orderBy(order, s)
		if err != nil {
			return nil, err
		}
		out := newOutputs(r.Rel)
		out.items = algebra.Passing(r.Rel.Columns())
		result.order = out.sortColumns(keys)
		result.Rel = out.project()
	}
	return &result, b.limit(&result, query.GetLimit())
}
