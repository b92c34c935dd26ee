package bind

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// tables is a bound FROM clause, or a part of one.
type tables struct {
	names
	rel algebra.Rel
	// order is that of a lone derived table, which a plain SELECT over it keeps.
	order []algebra.SortKey
}

// from binds a list of tables. A LATERAL table among them may read those in left.
func (b *binder) from(list []sqlparser.TableExpr, s *scope, left names) (*tables, error) {
	var all *tables
	for _, table := range list {
		next, err := b.tableExpr(table, s, left)
		if err != nil {
			return nil, err
		}
		left = left.and(next.names)
		if all == nil {
			all = next
			continue
		}
		if err := checkJoinable(all.names, next.names); err != nil {
			return nil, err
		}
		all = &tables{names: all.and(next.names), rel: &algebra.Join{Left: all.rel, Right: next.rel}}
	}
	return all, nil
}

// maxJoined bounds the tables of one FROM clause. MySQL's bound is 61.
const maxJoined = 128

// checkJoinable refuses too many tables, and an alias that both sides use.
func checkJoinable(left, right names) error {
	if len(left.sources)+len(right.sources) > maxJoined {
		return schema.ErrTooManyTables.Errorf("Too many tables; Kintsugi can only use %d tables in a join", maxJoined)
	}
	for _, r := range right.sources {
		if slices.ContainsFunc(left.sources, func(l *source) bool { return l.clashesWith(r) }) {
			return schema.ErrDuplicateAlias.Errorf("Not unique table/alias: '%s'", r.alias)
		}
	}
	return nil
}

func (b *binder) tableExpr(table sqlparser.TableExpr, s *scope, left names) (*tables, error) {
	defer func() { b.depth-- }()
	if err := b.descend(); err != nil {
		return nil, err
	}
	switch table := table.(type) {
	case *sqlparser.ParenTableExpr:
		return b.from(table.Exprs, s, left)
	case *sqlparser.JoinTableExpr:
		return b.markedJoin(table, s, left)
	case *sqlparser.JSONTableExpr:
		return b.jsonTable(table, s.withNames(left))
	case *sqlparser.AliasedTableExpr:
		switch inner := table.Expr.(type) {
		case sqlparser.TableName:
			if len(table.Partitions) > 0 {
				return nil, unsupported("PARTITION selection", "filter on the column instead")
			}
			return b.namedTable(inner, cmp.Or(table.As.String(), inner.Name.String()), s)
		case *sqlparser.DerivedTable:
			if !inner.Lateral {
				left = names{}
			}
			return b.derivedTable(inner, table, s.withNames(left))
		}
	}
	return nil, unsupported(sqlparser.String(table), "read a table, a derived table or JSON_TABLE")
}

func (b *binder) derivedTable(derived *sqlparser.DerivedTable, table *sqlparser.AliasedTableExpr, s *scope) (*tables, error) {
	if table.As.IsEmpty() {
		return nil, schema.ErrDerivedMustHaveAlias.Errorf("Every derived table must have its own alias")
	}
	r, err := b.query(derived.Select, s)
	if err != nil {
		return nil, err
	}
	r, err = r.renamed(table.Columns)
	if err != nil {
		return nil, err
	}
	return r.asTable("", table.As.String()), nil
}

// renamed gives a query the column names of a derived table, which must differ.
func (r *relation) renamed(columns sqlparser.Columns) (*relation, error) {
	if len(columns) > 0 && len(columns) != len(r.Fields) {
		return nil, schema.ErrViewWrongList.Errorf("In definition of view, derived table or common table expression, " +
			"SELECT list and column names list have different column counts")
	}
	other := *r
	other.Fields = slices.Clone(r.Fields)
	seen := map[string]bool{}
	for i := range other.Fields {
		if len(columns) > 0 {
			other.Fields[i].Name = columns[i].String()
		}
		name := strings.ToLower(other.Fields[i].Name)
		if seen[name] {
			return nil, schema.ErrDuplicateFieldName.Errorf("Duplicate column name '%s'", other.Fields[i].Name)
		}
		seen[name] = true
	}
	return &other, nil
}

func (r *relation) asTable(database, alias string) *tables {
	_, united := behindBarrier(r.Rel).(*algebra.Union)
	grouped := groupsRows(r.Rel)
	t := &source{database: database, alias: alias, merged: database == "" && !united && !grouped, grouped: grouped}
	t.shard, t.scan = r.shard, r.scan
	stored := r.stored != nil || united || grouped
	for i, field := range r.Fields {
		field.Alias = alias
		invisible := r.stored != nil && r.stored.Columns[i].Invisible
		required := stored && r.Columns[i].T.NotNull
		t.columns = append(t.columns, &fromColumn{Field: field, value: r.Columns[i], invisible: invisible, required: required})
	}
	if r.stored != nil {
		for _, column := range r.stored.Unreadable {
			fault := schema.ErrUnsupported.Errorf("column %s of table %s cannot be read: %s", column.Name, r.stored.Name, column.Reason)
			t.columns = append(t.columns, &fromColumn{Field: Field{Name: column.Name}, invisible: column.Invisible, fault: fault})
		}
	}
	return &tables{names: names{[]*source{t}, t.columns}, rel: r.Rel, order: r.order}
}

func (b *binder) namedTable(name sqlparser.TableName, alias string, s *scope) (*tables, error) {
	table := name.Name.String()
	if name.Qualifier.IsEmpty() {
		if c := s.ctes.find(table); c != nil {
			r, err := b.readCTE(c)
			if err != nil {
				return nil, err
			}
			return r.asTable("", alias), nil
		}
		if strings.EqualFold(table, "dual") {
			return &tables{rel: algebra.OneRow()}, nil
		}
	}
	database := cmp.Or(name.Qualifier.String(), b.Session.Database())
	if database == "" {
		return nil, schema.ErrNoDatabase.Errorf("No database selected")
	}
	read := b.storedTable
	if describesServer(database) {
		read = b.systemTable
	}
	r, err := read(database, table)
	if err != nil {
		return nil, err
	}
	return r.asTable(database, alias), nil
}

func tableRelation(t *schema.Table) *relation {
	r := &relation{}
	for i, column := range t.Columns {
		r.Columns = append(r.Columns, &algebra.Column{Name: column.Name, T: column.Type})
		r.Fields = append(r.Fields, Field{Name: column.Name, Table: t, Ordinal: i})
	}
	return r
}

func (b *binder) systemTable(database, name string) (*relation, error) {
	t, rows, err := b.Session.SystemTable(b.ctx, database, name)
	switch {
	case err != nil:
		return nil, err
	case t == nil && isSystemDatabase(database):
		return nil, schema.ErrUnknownTableInClause.Errorf("Unknown table '%s' in information_schema", strings.ToUpper(name))
	case t == nil:
		return nil, schema.ErrUnknownDatabase.Errorf("Unknown database '%s'", database)
	}
	r := tableRelation(t)
	r.Rel = &algebra.Values{Cols: r.Columns, Rows: rows}
	return r, nil
}

func (b *binder) storedTable(database, base string) (*relation, error) {
	name := b.storedName(database, base)
	t, layout, err := b.ReadTable(b.ctx, name)
	if err != nil {
		return nil, err
	}
	if view := b.view(name); t == nil && view != nil {
		return b.readView(view)
	}
	// A mirror, or the table of a materialized view, is read only for a query that names its sources.
	if t == nil || strings.HasPrefix(t.Name, catalog.ReservedPrefix) {
		return nil, b.Catalog.Missing(name)
	}
	if t.AtRouter != "" && len(b.views) > 0 {
		return nil, schema.ErrViewSelectTemporary.Errorf("View's SELECT refers to a temporary table '%s'", base)
	}
	r := tableRelation(t)
	r.stored = t
	b.readsForeign = b.readsForeign || hasForeign(t)
	scan := &algebra.Scan{Table: t, Layout: layout, Cols: r.Columns}
	items := algebra.Passing(r.Columns)
	for i, column := range r.Columns {
		scan.Ordinals = append(scan.Ordinals, i)
		if column.T.Base != schema.Timestamp {
			continue
		}
		local, err := functions.InZone(b.Env, column)
		if err != nil {
			return nil, err
		}
		items[i] = algebra.Define(column.Name, local)
	}
	if err := b.regenerateInZone(t, items); err != nil {
		return nil, err
	}
	shifted := !algebra.All(items, algebra.Item.Passes)
	r.Rel, r.scan = scan, scan
	if overlay := b.Overlays[name]; overlay != nil && t.AtRouter == "" {
		r.Rel = overlay.over(scan)
	}
	if shifted {
		r.Columns = algebra.ColumnsOf(items)
		for i, column := range scan.Cols {
			// A mutation also reads the values as they are stored, in UTC.
			if b.used != nil && !items[i].Passes() {
				items = append(items, algebra.Item{Col: column, Expr: column})
			}
		}
		r.Rel = &algebra.Project{Input: r.Rel, Items: items}
	}
	return r.withShardColumn(scan), nil
}

func (b *binder) join(join *sqlparser.JoinTableExpr, s *scope, outside names) (*tables, error) {
	rightKept := join.Join == sqlparser.RightJoinType || join.Join == sqlparser.NaturalRightJoinType
	leftKept := join.Join == sqlparser.LeftJoinType || join.Join == sqlparser.NaturalLeftJoinType
	left, err := b.tableExpr(join.LeftExpr, s, outside)
	if err != nil {
		return nil, err
	}
	if !rightKept {
		outside = outside.and(left.names)
	}
	right, err := b.tableExpr(join.RightExpr, s, outside)
	if err != nil {
		return nil, err
	}
	if err := checkJoinable(left.names, right.names); err != nil {
		return nil, err
	}
	result := &tables{names: left.and(right.names)}
	if rightKept {
		left, right = right, left
	}
	rel := &algebra.Join{Left: left.rel, Right: right.rel}
	if using, merges := mergedColumns(join, left, right); merges {
		result.star, rel.On, err = b.using(using, left.names, right.names)
	} else if join.Condition != nil && join.Condition.On != nil {
		defer b.inFilter(!leftKept && !rightKept)()
		rel.On, err = b.conjuncts(join.Condition.On, s.withNames(result.names), onClause)
	}
	if leftKept || rightKept {
		rel.Kind = algebra.Left
		algebra.AllowNull(right.rel.Columns())
	}
	result.rel = rel
	return result, err
}

// mergedColumns lists the columns that USING or NATURAL joins on.
func mergedColumns(join *sqlparser.JoinTableExpr, left, right *tables) (using sqlparser.Columns, merges bool) {
	if join.Condition != nil && len(join.Condition.Using) > 0 {
		return join.Condition.Using, true
	}
	if join.Join != sqlparser.NaturalJoinType && join.Join != sqlparser.NaturalLeftJoinType && join.Join != sqlparser.NaturalRightJoinType {
		return nil, false
	}
	others := visible(right.star)
	for _, l := range visible(left.star) {
		if slices.ContainsFunc(others, func(r *fromColumn) bool { return strings.EqualFold(l.Name, r.Name) }) {
			using = append(using, sqlparser.NewIdentifierCI(l.Name))
		}
	}
	return using, true
}

// using equates the two sides' columns of each name. SELECT * shows each of them once, before all others, with the kept side's value.
func (b *binder) using(columns sqlparser.Columns, kept, other names) (star []*fromColumn, on []algebra.Expr, err error) {
	merged := map[*fromColumn]bool{}
	for _, name := range columns {
		pair, err := each([]names{kept, other}, func(side names) (algebra.Expr, error) {
			column, err := side.find(&sqlparser.ColName{Name: name}, fromClause)
			if err != nil {
				return nil, err
			}
			if column == nil {
				return nil, unknownColumn(name.String(), fromClause)
			}
			merged[column] = true
			b.noteUse(column)
			return column.value, nil
		})
		if err != nil {
			return nil, nil, err
		}
		equal, err := b.call("=", pair...)
		if err != nil {
			return nil, nil, err
		}
		on = append(on, equal)
	}
	common := slices.DeleteFunc(slices.Clone(kept.star), func(c *fromColumn) bool { return !merged[c] })
	for i, column := range common {
		if column.invisible {
			common[i] = &fromColumn{Field: column.Field, value: column.value}
		}
	}
	rest := slices.DeleteFunc(slices.Concat(kept.star, other.star), func(c *fromColumn) bool { return merged[c] })
	return append(common, rest...), on, nil
}
