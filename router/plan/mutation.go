package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/catalog"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Writer is what the plan of a mutation depends on, besides the Options.
type Writer struct {
	Storing schema.Storing
	// InTransaction says that the statement is part of a client's transaction.
	InTransaction bool
	// LocksTable says that one of Kintsugi's tables is locked whole in any case.
	LocksTable bool
	// KeepsOutNewRows says that nobody may add a row that the statement would have found, as under REPEATABLE READ.
	KeepsOutNewRows bool
	// RowByRow asks for the plan in which the router handles each row, wherever there is one.
	RowByRow bool
}

// Change is the plan of an UPDATE, a DELETE or a locking read, for one table. It takes one of three ways:
//
//   - With KeyRow, the one shard that can hold the row runs OnShards. If that changes nothing, the third way finds out why.
//   - With Count, that query runs first, under the table's lock. If it allows, the shards run OnShards.
//   - Otherwise the query Rows finds the rows, and the router sends the shards each one's change.
//
// An adopted table without a key has only OnShards.
type Change struct {
	*algebra.Mutation
	// Key lists the columns that tell the rows apart. It is nil where there are none.
	Key []int
	// LocksTable says that row locks would not do.
	LocksTable bool
	// OneRow says that the conditions give each column of a unique key one value, and ask nothing else.
	OneRow bool

	// OnShards, where set, is the mutation as one statement for each shard. An update counts only the rows that really change.
	OnShards *algebra.Stage
	// KeyRow is a row of the table that has the values of Key, and NULL in the other columns.
	KeyRow []schema.Value
	// Count gives the number of rows that are found, and of those whose new values the shards would store as MySQL does.
	Count algebra.Rel
	// Removal, where set, has the shards delete the rows that an update of a table without a key finds.
	Removal *algebra.Stage
}

// Mutate plans an UPDATE, a DELETE or a locking read. It does not plan the queries Count and Rows, which may not be needed.
func Mutate(m *algebra.Mutation, options Options, w Writer) *Change {
	c := &Change{Mutation: m, Key: catalog.RowKey(m.Table, m.Layout)}
	rows := tableRowsOf(m, w.Storing)
	var fixed []schema.Value
	if rows != nil {
		fixed = rows.fixedValues()
		c.OneRow = rows.asksOnlyForKey(fixed)
	}
	if !m.Table.Adopted {
		everyRow := rows != nil && len(rows.conds) == 0 && rows.limit == algebra.NoLimit
		c.LocksTable = w.LocksTable || w.KeepsOutNewRows && !c.OneRow || c.Key == nil || everyRow || m.ReadsOtherRows
	}
	if rows == nil || m.Kind == algebra.Lock {
		return c
	}
	if m.Table.AtRouter != "" {
		options.Dialects = []*rewrite.Dialect{rewrite.DuckDB} // Its only shard is a database in the router's engine.
	}
	p, whole := &planner{Options: options}, rows.limit == algebra.NoLimit
	if whole && c.Key == nil && !m.Table.Adopted && m.Kind == algebra.Update {
		c.Removal = p.mutationStage(rows.deletion(), rows.shards())
	}
	switch {
	case whole && c.Key == nil && m.Table.Adopted && m.Kind == algebra.Delete:
		c.OnShards = p.mutationStage(rows.deletion(), rows.shards())
	case w.RowByRow || options.ScansOnly:
	case c.holderOf(fixed) != nil && rows.limit != 0 && (!m.Table.Adopted || !w.InTransaction):
		// Recovery could not tell whether an application has changed the row since. A lone write to one shard needs none.
		c.planByKey(p, rows, fixed)
	case whole && c.LocksTable && (m.Table.Moving == nil || c.Key == nil):
		// A move must learn which rows change, and a statement would change strays too.
		c.planWhole(p, rows)
	}
	return c
}

// holderOf gives the one shard that can have a row with the fixed values, if those include the key's.
func (c *Change) holderOf(fixed []schema.Value) []int {
	if c.Key == nil || slices.ContainsFunc(c.Key, func(ordinal int) bool { return fixed[ordinal].IsNull() }) {
		return nil
	}
	shards := c.Layout.Shards
	if slices.Contains(c.Key, c.Layout.Key) {
		shards = c.Layout.Holding(fixed[c.Layout.Key])
	}
	if len(shards) != 1 {
		return nil
	}
	return shards
}

func (c *Change) planByKey(p *planner, rows *tableRows, fixed []schema.Value) {
	statement, fits := rows.statement()
	if statement == nil {
		return
	}
	filter := statement.Input.(*algebra.Filter)
	statement.Input, statement.ByKey = algebra.Where(filter.Input, slices.Concat(filter.Conds, fits)...), true
	c.OnShards = p.mutationStage(statement, c.holderOf(fixed))
	if c.OnShards == nil {
		return
	}
	c.KeyRow = make([]schema.Value, len(fixed))
	for _, ordinal := range c.Key {
		c.KeyRow[ordinal] = fixed[ordinal]
	}
}

func (c *Change) planWhole(p *planner, rows *tableRows) {
	statement, fits := rows.statement()
	if statement == nil {
		return
	}
	c.OnShards = p.mutationStage(statement, rows.shards())
	if c.OnShards == nil {
		return
	}
	fitting := functions.Must("nullif", functions.And(fits...), algebra.BoolConst(false))
	c.Count = &algebra.Aggregate{Input: algebra.Where(rows.scan, rows.conds...), Aggs: []algebra.Agg{
		aggregates.New(aggregates.Count, aggregates.CountType), aggregates.New(aggregates.Count, aggregates.CountType, fitting),
	}}
}

// mutationStage returns nil unless each of the shards has an exact form for the mutation, which redo may have to repeat.
func (p *planner) mutationStage(m *algebra.Mutation, shards []int) *algebra.Stage {
	if algebra.ContainsRel(m, func(r algebra.Rel) bool { return slices.ContainsFunc(algebra.Exprs(r), algebra.Volatile) }) {
		return nil
	}
	stage := &algebra.Stage{Root: m, Shards: shards, Exchange: gathered}
	if p.print(stage) != nil {
		return nil
	}
	return stage
}

// Read lists the columns that the query Rows reads as they are stored.
func (c *Change) Read() []int {
	var read []int
	changed := algebra.ChangedBy(c.Table, c.Set)
	for ordinal := range c.Table.Columns {
		isKey := slices.Contains(c.Key, ordinal)
		switch {
		case c.Kind == algebra.Lock || c.Key == nil:
		case c.Table.Adopted:
			// A value that MySQL cannot hold must not keep its row from being mended or deleted.
			if !isKey && ordinal != c.Layout.Key && !slices.Contains(changed, ordinal) && !slices.Contains(c.Named, ordinal) {
				continue
			}
		case c.Kind == algebra.Delete && c.LocksTable && !isKey:
			// Row locks take whole rows: asked only for its key, MySQL scans a small table, and waits for others' rows.
			continue
		}
		read = append(read, ordinal)
	}
	return read
}

// Rows is the query that finds a mutation's rows. It gives each of the table's columns, or NULL for one
// that is not among those read, and then the value of each assignment.
func Rows(m *algebra.Mutation, read []int) (algebra.Rel, []*algebra.Column) {
	project := &algebra.Project{Input: m.Input}
	var result []*algebra.Column
	add := func(name string, e algebra.Expr) {
		item := algebra.Define(name, e)
		if !slices.Contains(result, item.Col) {
			project.Items = append(project.Items, item)
		}
		result = append(result, item.Col)
	}
	for ordinal, column := range m.Old {
		if slices.Contains(read, ordinal) {
			add(column.Name, column)
		} else {
			add(column.Name, algebra.NullConst(schema.Type{}))
		}
	}
	for _, a := range m.Set {
		add(m.Table.Columns[a.Ordinal].Name, a.Value)
	}
	return project, result
}
