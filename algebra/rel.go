package algebra

import (
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Rel is a relational operator: a bag of rows. Only a Sort at the top of a tree orders them.
type Rel interface {
	// Columns lists what the operator produces.
	Columns() []*Column
}

// Scan reads a table. Cols[i] is its column Ordinals[i], or for shardmap.ShardOrdinal the name of the row's shard.
type Scan struct {
	Table    *schema.Table
	Layout   *shardmap.Layout
	Cols     []*Column
	Ordinals []int
	// Turn, where set, advises a shard that joins by nested loops when to read this table. The first has the turn 1.
	Turn int
	// Parts, where set, has the only parts of a split table that can hold a wanted row.
	Parts []schema.Part
	// Files, where set, names the embedded shards whose rows are read as one table, as the router's engine knows them.
	Files []string
	// Query gives the rows of a table in files. It is set only when the stage runs.
	Query string
}

// Values is rows that the statement or the router itself supplies.
type Values struct {
	Cols []*Column
	Rows [][]schema.Value
}

// Filter keeps the rows for which every condition is true.
type Filter struct {
	Input Rel
	Conds []Expr
}

// Item defines a column. One that passes a column through has that column as its expression.
type Item struct {
	Col  *Column
	Expr Expr
}

// Project computes its items for each row, and drops the other columns.
type Project struct {
	Input Rel
	Items []Item
}

// JoinKind says which rows a join returns.
type JoinKind uint8

// The kinds of join. The last three return each left row at most once, and no right columns.
const (
	Inner JoinKind = iota
	Left
	Full // normalization turns it into a union
	Semi // the left rows that have a match
	Anti // the left rows that have none
	Mark // every left row, with a column that says whether it has a match
)

// TestsExistence reports whether a join only asks if a left row has a match.
func (k JoinKind) TestsExistence() bool { return k == Semi || k == Anti || k == Mark }

// Join pairs the rows for which every condition is true. Until the plan is normalized,
// Right may read the columns of Left, as a LATERAL table does.
type Join struct {
	Kind        JoinKind
	Left, Right Rel
	On          []Expr
	Mark        *Column
}

// Aggregate returns one row for each group; without groups, always exactly one.
type Aggregate struct {
	Input  Rel
	Groups []Item
	Aggs   []Agg
	// Partial says that a later step joins the groups again, so they may be finer than the collation makes them.
	Partial bool
	// Level, where set, asks for the groups of each of Sets, with NULL for the other keys. A set lists
	// positions in Groups, in order. The column holds the number of the set, counted from 0.
	Level *Column
	Sets  [][]int
}

// IsRollup reports whether the n-th of some sets has the first n keys, from none to all.
func IsRollup(sets [][]int, keys int) bool {
	for n, set := range sets {
		if len(set) != n || n > 0 && set[n-1] != n-1 {
			return false
		}
	}
	return len(sets) == keys+1
}

// SortKey orders by an expression, with NULL as the least value.
type SortKey struct {
	Expr Expr
	Desc bool
}

// NoLimit is the Limit of a Sort that keeps every row.
const NoLimit = -1

// Sort orders its rows, skips Offset of them and keeps Limit.
type Sort struct {
	Input         Rel
	Keys          []SortKey
	Offset, Limit int64
}

// barrierLimit is more rows than there can be, and fits every engine's LIMIT.
const barrierLimit = 999_999_999_999_999_999

// Barrier keeps what is computed above a view from seeing the rows that the view drops. It is a limit that keeps every row,
// since neither the planner nor any engine moves work below a limit. Package normalize says what may cross it.
func Barrier(view Rel) Rel { return &Sort{Input: view, Limit: barrierLimit} }

// IsBarrier reports whether an operator is a Barrier. A client's LIMIT that looks like one drops no row either.
func IsBarrier(r Rel) bool {
	sort, ok := r.(*Sort)
	return ok && sort.Limit == barrierLimit && sort.Offset == 0 && len(sort.Keys) == 0
}

// Window adds a column for each call.
type Window struct {
	Input Rel
	Calls []WindowCall
}

// Union is UNION ALL. In the branch b, the column Sources[b][i] supplies Cols[i].
type Union struct {
	Cols     []*Column
	Branches []Rel
	Sources  [][]*Column
}

// Shared is a query that is computed once, however often it is read.
type Shared struct {
	Input Rel
	// Step, where set, makes the query recursive: it is run on the rows that its last run added,
	// which it reads through a Reuse of Previous, until it adds none.
	Step     Rel
	Previous *Shared
	// Distinct drops the rows of Step that were found before.
	Distinct bool
	// Cut, where set, has the offset and the limit of a recursion, which ends once it has so many rows.
	Cut *Sort
}

// Reuse reads a shared query. Cols stand for the query's columns, in order.
type Reuse struct {
	Source *Shared
	Cols   []*Column
}

// Receive reads the rows that an earlier stage sent. Cols stand for that stage's columns, in order.
type Receive struct {
	From *Stage
	Cols []*Column
	// Turn is as for a Scan.
	Turn int
}

// Expand repeats each row once for each element of a JSON array. Ordinal counts them from 1.
type Expand struct {
	Input            Rel
	List             Expr
	Element, Ordinal *Column
}

// Columns implements Rel.
func (r *Expand) Columns() []*Column {
	return append(slices.Clip(r.Input.Columns()), r.Element, r.Ordinal)
}

// Columns implements Rel.
func (r *Scan) Columns() []*Column { return r.Cols }

// Columns implements Rel.
func (r *Values) Columns() []*Column { return r.Cols }

// Columns implements Rel.
func (r *Filter) Columns() []*Column { return r.Input.Columns() }

// Columns implements Rel.
func (r *Project) Columns() []*Column { return ColumnsOf(r.Items) }

// Columns implements Rel.
func (r *Join) Columns() []*Column {
	switch r.Kind {
	case Semi, Anti:
		return r.Left.Columns()
	case Mark:
		return append(slices.Clip(r.Left.Columns()), r.Mark)
	}
	return slices.Concat(r.Left.Columns(), r.Right.Columns())
}

// Columns implements Rel.
func (r *Aggregate) Columns() []*Column {
	columns := ColumnsOf(r.Groups)
	for _, agg := range r.Aggs {
		columns = append(columns, agg.Col)
	}
	if r.Level != nil {
		columns = append(columns, r.Level)
	}
	return columns
}

// Columns implements Rel.
func (r *Sort) Columns() []*Column { return r.Input.Columns() }

// Columns implements Rel.
func (r *Window) Columns() []*Column {
	columns := slices.Clip(r.Input.Columns())
	for _, call := range r.Calls {
		columns = append(columns, call.Col)
	}
	return columns
}

// Columns implements Rel.
func (r *Union) Columns() []*Column { return r.Cols }

// Columns implements Rel.
func (r *Reuse) Columns() []*Column { return r.Cols }

// Columns implements Rel.
func (r *Receive) Columns() []*Column { return r.Cols }

// Cuts reports whether the sort drops any rows.
func (r *Sort) Cuts() bool { return r.Limit != NoLimit || r.Offset > 0 }

// Passes reports whether the item only passes its column through.
func (i Item) Passes() bool { return i.Expr == Expr(i.Col) }

// ColumnsOf lists the columns that items define.
func ColumnsOf(items []Item) []*Column {
	columns := make([]*Column, len(items))
	for i, item := range items {
		columns[i] = item.Col
	}
	return columns
}

// Passing makes the items that pass these columns through.
func Passing(columns []*Column) []Item {
	items := make([]Item, len(columns))
	for i, column := range columns {
		items[i] = Item{column, column}
	}
	return items
}

// Define makes an item for an expression: a new column, unless it is one already.
func Define(name string, e Expr) Item {
	if column, ok := e.(*Column); ok {
		return Item{column, column}
	}
	return Item{&Column{Name: name, T: e.Type()}, e}
}

// Twins makes a new column like each of these.
func Twins(columns []*Column) []*Column {
	twins := make([]*Column, len(columns))
	for i, column := range columns {
		twins[i] = &Column{Name: column.Name, T: column.T}
	}
	return twins
}

// TypesOf lists the columns' types.
func TypesOf(columns []*Column) []schema.Type {
	types := make([]schema.Type, len(columns))
	for i, column := range columns {
		types[i] = column.T
	}
	return types
}

// Where filters a relation, unless there are no conditions.
func Where(input Rel, conds ...Expr) Rel {
	if len(conds) == 0 {
		return input
	}
	return &Filter{Input: input, Conds: conds}
}

// OneRow is the table of a SELECT without FROM.
func OneRow() Rel { return &Values{Rows: [][]schema.Value{{}}} }

// Conjuncts splits a condition at its ANDs. TRUE has none.
func Conjuncts(cond Expr) []Expr {
	if and := CallOf(cond, "and"); and != nil {
		var all []Expr
		for _, arg := range and.Args {
			all = append(all, Conjuncts(arg)...)
		}
		return all
	}
	if c, ok := cond.(*Const); ok && !c.Value.IsNull() && c.Value.Int() != 0 {
		return nil
	}
	return []Expr{cond}
}

// AllowNull marks columns that an outer join or a rollup may fill with NULL. It is the one change
// made in place, and is safe because it only withdraws a promise.
func AllowNull(columns []*Column) {
	for _, column := range columns {
		column.T.NotNull = false
	}
}

// AsExprs lists columns as expressions.
func AsExprs(columns []*Column) []Expr { return Map(columns, func(c *Column) Expr { return c }) }
