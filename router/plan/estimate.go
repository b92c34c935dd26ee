package plan

import (
	"maps"
	"math"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/props"
	"kintsugi/router/normalize"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// profile is the estimated shape of a tree's rows.
type profile struct {
	rows    float64
	columns map[*algebra.Column]columnProfile
}

type columnProfile struct {
	distinct float64
	// domain counts the values from which the rows draw theirs. A filter on another column leaves it as it is.
	domain float64
	nulls  float64
	width  float64
	// hot is the share of the most frequent value, where that is far above the rest.
	hot float64
	// narrowedShare is the share of rows that narrowing kept for a later join, or 0. That join will not drop them again.
	narrowedShare float64
	// table is the filtered table that the column comes from, whose rows bound the combinations of its columns.
	table *profile
	// sample is that of a stored column, and totals is set for a count or a sum.
	sample []schema.Value
	totals *normalDistribution
}

type estimator struct {
	profiles map[algebra.Rel]*profile
	graphs   map[algebra.Rel]*graph
	// known has the first estimate of each column.
	known map[*algebra.Column]columnProfile
	// narrowedKeys holds the keys by which groupings were narrowed.
	narrowedKeys algebra.ColumnSet
	// ended has what earlier plans of the query have counted, the sides of fewer leaves first.
	ended []endedSide
}

func newEstimator() *estimator {
	return &estimator{
		profiles: map[algebra.Rel]*profile{}, graphs: map[algebra.Rel]*graph{},
		known: map[*algebra.Column]columnProfile{}, narrowedKeys: algebra.ColumnSet{},
	}
}

// The guesses for a table without statistics.
const (
	guessedRows       = 100_000
	guessedCopiedRows = 1000
	guessedDistinct   = 200
)

func (e *estimator) estimate(r algebra.Rel) *profile {
	if known := e.profiles[r]; known != nil {
		return known
	}
	shape := e.derive(r)
	shape.rows = min(max(shape.rows, 1), 1e30)
	for column, c := range shape.columns {
		if c.distinct > shape.rows {
			c.distinct = shape.rows
			shape.columns[column] = c
		}
		if _, ok := e.known[column]; !ok {
			e.known[column] = c
		}
	}
	e.profiles[r] = shape
	return shape
}

func (e *estimator) derive(r algebra.Rel) *profile {
	switch r := r.(type) {
	case *algebra.Scan:
		return scanProfile(r)
	case *algebra.Values:
		return unknownColumns(&profile{rows: float64(len(r.Rows))}, r.Cols)
	case *algebra.Receive:
		return unknownColumns(&profile{rows: r.From.Rows}, r.Cols)
	case *algebra.Reuse:
		return e.reuseProfile(r)
	case *algebra.Join:
		return e.graphOf(r).profile()
	case *algebra.Union:
		return e.unionProfile(r)
	}
	input := e.estimate(algebra.Inputs(r)[0])
	switch r := r.(type) {
	case *algebra.Filter:
		return filterProfile(r, input)
	case *algebra.Project:
		return input.project(r.Items, input.rows)
	case *algebra.Aggregate:
		shape := unknownColumns(input.project(r.Groups, input.groups(algebra.Exprs(&algebra.Aggregate{Groups: r.Groups}))), r.Columns())
		for _, agg := range r.Aggs {
			c := shape.columns[agg.Col]
			c.totals = totalsOf(agg, input, shape.rows)
			shape.columns[agg.Col] = c
		}
		return shape
	case *algebra.Sort:
		return &profile{rowsAfterLimit(r, input.rows), maps.Clone(input.columns)}
	}
	return unknownColumns(&profile{input.rows, maps.Clone(input.columns)}, r.Columns())
}

func typicalWidth(t schema.Type) float64 {
	switch t.Kind() {
	case schema.KindText, schema.KindBytes, schema.KindJSON:
		if t.Length > 0 {
			return min(float64(t.Length), 8+float64(t.Length)/4, 100)
		}
		return 100
	}
	return 8
}

func (e *estimator) widthOf(columns []*algebra.Column) (width float64) {
	for _, column := range columns {
		if known, ok := e.known[column]; ok {
			width += known.width
		} else {
			width += typicalWidth(column.T)
		}
	}
	return width
}

// unknownColumns adds those of the columns that the profile lacks, as if all their values differed.
func unknownColumns(shape *profile, columns []*algebra.Column) *profile {
	if shape.columns == nil {
		shape.columns = map[*algebra.Column]columnProfile{}
	}
	for _, column := range columns {
		if _, ok := shape.columns[column]; !ok {
			shape.columns[column] = columnProfile{distinct: max(shape.rows, 1), domain: max(shape.rows, 1), width: typicalWidth(column.T)}
		}
	}
	return shape
}

func statisticsOf(table *schema.Table) *schema.Statistics {
	if table.Stats != nil && len(table.Stats.Columns) == len(table.Columns) && table.Stats.Rows > 0 {
		return table.Stats
	}
	return nil
}

func scanProfile(scan *algebra.Scan) *profile {
	shape, stats := &profile{float64(scan.Table.Rows), map[*algebra.Column]columnProfile{}}, statisticsOf(scan.Table)
	switch {
	case scan.Table.Stats != nil:
		shape.rows = float64(max(scan.Table.Stats.Rows, 1))
	case shape.rows > 0:
	case scan.Layout.Spread == shardmap.Replicated || scan.Layout.Spread == shardmap.Pinned:
		shape.rows = guessedCopiedRows
	default:
		shape.rows = guessedRows
	}
	for i, column := range scan.Cols {
		c := columnProfile{distinct: min(shape.rows, guessedDistinct), width: typicalWidth(column.T), table: shape}
		switch ordinal := scan.Ordinals[i]; {
		case ordinal == shardmap.ShardOrdinal:
			c.distinct = float64(len(scan.Layout.Shards))
			c.width = float64(len(scan.Layout.ShardNames[0]))
		case stats != nil:
			known := stats.Columns[ordinal]
			c.distinct = max(known.Distinct, 1)
			c.nulls, c.width, c.sample = known.NullShare, known.Width, known.Sample
			for _, hot := range known.Hot {
				c.hot = max(c.hot, hot.Share)
			}
		case props.Unique(scan, algebra.SetOf(column)):
			c.distinct = shape.rows
		case props.Unique(scan, algebra.SetOf(column, scan.ShardColumn())):
			// Each shard counts its own ids.
			c.distinct = max(shape.rows/float64(len(scan.Layout.Shards)), 1)
		case slices.ContainsFunc(scan.Table.Indexes, func(index schema.Index) bool { return index.Columns[0] == ordinal }):
			c.distinct = max(c.distinct, shape.rows/10)
		}
		c.domain = c.distinct
		shape.columns[column] = c
	}
	return shape
}

func (e *estimator) reuseProfile(reuse *algebra.Reuse) *profile {
	source := reuse.Source
	if source.Input == nil || source.Step != nil {
		return unknownColumns(&profile{rows: recursionGrowth}, reuse.Cols)
	}
	// Without its conditions pushed down, the query's joins would look like products.
	input := e.profiles[source.Input]
	if input == nil {
		input = e.estimate(normalize.ForEstimate(source.Input))
		e.profiles[source.Input] = input
	}
	return input.project(algebra.RenamedTo(reuse.Cols, source.Input).(*algebra.Project).Items, input.rows)
}

func (e *estimator) unionProfile(union *algebra.Union) *profile {
	shape := &profile{columns: map[*algebra.Column]columnProfile{}}
	for i, branch := range union.Branches {
		input := e.estimate(branch)
		shape.rows += input.rows
		for j, column := range union.Cols {
			c, source := shape.columns[column], input.columns[union.Sources[i][j]]
			c.domain = max(c.domain, source.domain, float64(i+1))
			c.width = max(c.width, source.width)
			c.distinct = min(c.domain, c.distinct+source.distinct)
			shape.columns[column] = c
		}
	}
	return shape
}

func (shape *profile) project(items []algebra.Item, rows float64) *profile {
	projected := &profile{rows, make(map[*algebra.Column]columnProfile, len(items))}
	for _, item := range items {
		projected.columns[item.Col] = shape.of(item.Expr)
	}
	return projected
}

// of estimates an expression's values.
func (shape *profile) of(e algebra.Expr) columnProfile {
	c := columnProfile{distinct: 1, width: typicalWidth(e.Type())}
	switch e := e.(type) {
	case *algebra.Column:
		if known, ok := shape.columns[e]; ok {
			return known
		}
		c.distinct = shape.rows
	case *algebra.Call:
		for _, arg := range e.Args {
			of := shape.of(arg)
			// Most functions of a date or of a text put values into a few buckets, and so do most members of a document.
			kind := arg.Type().Kind()
			ofText := kind == schema.KindText && e.Fn.Name != "concat" && e.Fn.Name != "coalesce"
			if kind.Temporal() || ofText || kind == schema.KindJSON && e.Fn.Name == "json_extract" {
				of.distinct = min(math.Sqrt(of.distinct)+1, of.distinct, 1000)
			}
			c.distinct = min(c.distinct*of.distinct, shape.rows)
		}
		if e.T.Base == schema.Bool {
			c.distinct = min(c.distinct, 2)
		}
	}
	c.domain = c.distinct
	return c
}

// groups estimates how many combinations of values some expressions have.
func (shape *profile) groups(keys []algebra.Expr) float64 {
	var tables []*profile
	combinations := map[*profile]float64{}
	for _, key := range keys {
		if followsFrom(key, keys) {
			continue
		}
		c := shape.of(key)
		if combinations[c.table] == 0 {
			tables = append(tables, c.table)
			combinations[c.table] = 1
		}
		combinations[c.table] = min(combinations[c.table]*c.distinct, shape.rows)
	}
	groups := 1.0
	for _, table := range tables {
		if table != nil {
			combinations[table] = min(combinations[table], table.rows)
		}
		groups = min(groups*combinations[table], shape.rows)
	}
	return max(groups, 1)
}

// followsFrom reports whether a call only computes on some keys of a grouping, and so makes no further groups.
func followsFrom(e algebra.Expr, keys []algebra.Expr) bool {
	call, isCall := e.(*algebra.Call)
	return isCall && !call.Fn.Volatile && algebra.All(call.Args, func(arg algebra.Expr) bool {
		isKey := slices.ContainsFunc(keys, func(key algebra.Expr) bool { return algebra.Equal(key, arg) })
		return isKey || algebra.IsConst(arg) || followsFrom(arg, keys)
	})
}

// distinctAmong estimates how many distinct values appear in a number of random draws from a set of values.
func distinctAmong(values, draws float64) float64 { return max(1, values*-math.Expm1(-draws/values)) }

// afterSampling estimates a column after each of its rows was kept with the same probability.
func (c columnProfile) afterSampling(rows, kept float64) columnProfile {
	if kept < 1 {
		c.distinct = max(1, c.distinct*(1-math.Pow(1-kept, max(rows/c.distinct, 1))))
	}
	return c
}
