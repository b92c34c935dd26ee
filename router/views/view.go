// Package views answers queries from materialized views, and keeps those current.
//
// A view is stored as the partial step of its grouping: the keys, and for each group counts, sums, extremes and sketches.
// A grouping in a query is served if it joins the view's tables, keeps no rows that the view drops, and needs of those tables
// only what follows from the stored columns (Goldstein and Larson, "Optimizing Queries Using Materialized Views", 2001).
//
// Stored groups may be finer than the view's own, since every reader groups them again. Text keys are told apart by their bytes,
// so any expression over a key has the value that it has in each of the group's rows.
package views

import (
	"context"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/props"
	"kintsugi/catalog"
	"kintsugi/router/bind"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// View is a bound materialized view. Any number of goroutines may use it.
type View struct {
	Name schema.Name
	// Table and Layout say where the groups are stored.
	Table  *schema.Table
	Layout *shardmap.Layout
	// Mirrors is as in its catalog.Materialization. Inputs lists the tables whose commits change it, and is nil while it is detached.
	Mirrors map[schema.Name]catalog.FollowedMirror
	Inputs  []*schema.Table

	scans []*algebra.Scan
	conds []algebra.Expr
	keys  []algebra.Expr
	// measures are the stored aggregates. The first counts the rows.
	measures []algebra.Agg
	// termCounts gives, by the position of a sum among the measures, that of the count of its terms.
	termCounts map[int]int
	periods    []period
}

// storedAggregates are those that maintenance can combine.
var storedAggregates = []*algebra.Aggregator{aggregates.Count, aggregates.Sum, aggregates.Min, aggregates.Max, aggregates.DistinctSketch}

func refuse(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("a materialized view cannot %s; %s", what, remedy)
}

// Define binds a view's query over some tables, and checks that it can be kept current. Database names the default one.
func Define(ctx context.Context, tables bind.Catalog, database string, m *catalog.Materialization) (*View, error) {
	v, err := bindView(ctx, tables, database, m, time.Now())
	if err != nil {
		return nil, err
	}
	// The binder makes a constant of the clock, and of the seed of a sample.
	earlier, err := bindView(ctx, tables, database, m, time.Date(1999, 2, 3, 4, 5, 6, 7000, time.UTC))
	if err != nil {
		return nil, err
	}
	if !v.Equal(earlier) {
		return nil, errNotRepeatable
	}
	return v, nil
}

var errNotRepeatable = refuse("depend on the clock, on chance or on the session", "apply that in the queries that read it")

func bindView(ctx context.Context, tables bind.Catalog, database string, m *catalog.Materialization, now time.Time) (*View, error) {
	query, err := bindQuery(ctx, tables, database, m, now)
	if err != nil {
		return nil, err
	}
	group := lowestGrouping(query)
	b := flatten(group.Input)
	group = algebra.MapExprs(group, b.defined.Inline).(*algebra.Aggregate)
	v := &View{Name: m.View, conds: b.conds}
	if err := v.takeTables(b); err != nil {
		return nil, err
	}
	for _, e := range slices.Concat(v.conds, algebra.Exprs(group)) {
		if algebra.Volatile(e) {
			return nil, errNotRepeatable
		}
		if slices.ContainsFunc(v.scans, func(scan *algebra.Scan) bool { return slices.Contains(algebra.Reads(e), scan.ShardColumn()) }) {
			return nil, refuse("read _shard, as rows may move", "leave that column out")
		}
		if hasSubquery(e) {
			return nil, refuse("hold a subquery", "write it as an inner join, or apply it in the queries that read the view")
		}
	}
	if err := v.takeGrouping(group); err != nil {
		return nil, err
	}
	return v, nil
}

// lowestGrouping finds the part of a query that is stored. HAVING, windows and limits above it are computed when it is read.
// A query without a grouping is stored as its distinct rows, each with its count.
func lowestGrouping(query *bind.Query) *algebra.Aggregate {
	var lowest *algebra.Aggregate
	for r := query.Rel; len(algebra.Inputs(r)) == 1; r = algebra.Inputs(r)[0] {
		if group, ok := r.(*algebra.Aggregate); ok {
			lowest = group
		}
	}
	if lowest == nil {
		return &algebra.Aggregate{Input: query.Rel, Groups: algebra.Passing(query.Columns)}
	}
	return lowest
}

func (v *View) takeTables(b *block) error {
	if len(b.outerJoins) > 0 {
		return refuse("hold an outer join", "leave that table out: a query may still join it to the view")
	}
	for _, leaf := range b.leaves {
		scan, ok := leaf.(*algebra.Scan)
		if !ok {
			return refuse("read anything but tables, filters and inner joins below its grouping",
				"leave out unions, limits, windows, subqueries and random values")
		}
		v.scans = append(v.scans, scan)
	}
	return nil
}

func (v *View) takeGrouping(group *algebra.Aggregate) error {
	picked, computed := algebra.Split(group.Aggs, func(agg algebra.Agg) bool { return agg.Fn == aggregates.Any })
	phases, ok := aggregates.InPhases(&algebra.Aggregate{Groups: group.Groups, Aggs: computed}, false)
	if !ok || !algebra.All(phases.Partial.Aggs, canStore) {
		return refuse("keep this aggregate", "it keeps COUNT, SUM, AVG, MIN, MAX, APPROX_COUNT_DISTINCT and APPROX_PERCENTILE, "+
			"of any type but JSON")
	}
	for _, key := range phases.Partial.Groups {
		v.addKey(key.Expr)
	}
	for _, agg := range picked {
		v.addKey(agg.Args[0])
	}
	if slices.ContainsFunc(v.keys, func(key algebra.Expr) bool { return key.Type().Kind() == schema.KindJSON }) {
		return refuse("group by a JSON document", "take its text with ->>")
	}
	v.addMeasure(countOf(nil))
	v.termCounts = map[int]int{}
	for _, agg := range phases.Partial.Aggs {
		at := v.addMeasure(agg)
		if agg.Fn == aggregates.Sum {
			v.termCounts[at] = v.addMeasure(countOf(agg.Args[0])) // It tells when the sum is NULL again.
		}
	}
	return v.addPeriods()
}

func canStore(agg algebra.Agg) bool {
	kind := agg.Col.T.Kind()
	return slices.Contains(storedAggregates, agg.Fn) && kind != schema.KindJSON && kind != schema.KindNull
}

// countOf counts the rows in which a value is not NULL, or with nil all rows.
func countOf(value algebra.Expr) algebra.Agg {
	if value == nil || value.Type().NotNull {
		return aggregates.New(aggregates.Count, aggregates.CountType)
	}
	return aggregates.New(aggregates.Count, aggregates.CountType, value)
}

// addKey returns the key's position, or -1 for a constant, which needs no column.
func (v *View) addKey(key algebra.Expr) int {
	at := slices.IndexFunc(v.keys, func(known algebra.Expr) bool { return algebra.Equal(known, key) })
	if at >= 0 || algebra.IsConst(key) {
		return at
	}
	v.keys = append(v.keys, key)
	return len(v.keys) - 1
}

// addMeasure returns the measure's position.
func (v *View) addMeasure(agg algebra.Agg) int {
	if at := slices.IndexFunc(v.measures, agg.Equal); at >= 0 {
		return at
	}
	v.measures = append(v.measures, agg)
	return len(v.measures) - 1
}

// grouping computes the stored groups of the rows that pass some further conditions. It gives the keys, and then the measures.
func (v *View) grouping(conds ...algebra.Expr) (algebra.Rel, []*algebra.Column) {
	var joined algebra.Rel = v.scans[0]
	for _, scan := range v.scans[1:] {
		joined = &algebra.Join{Left: joined, Right: scan}
	}
	group := &algebra.Aggregate{Input: algebra.Where(joined, slices.Concat(v.conds, conds)...), Aggs: v.measures}
	for _, key := range v.keys {
		group.Groups = append(group.Groups, algebra.NewItem("key", key))
	}
	result := group.Columns()
	for _, key := range v.keys {
		if props.HasSpellings(key.Type()) {
			group.Groups = append(group.Groups, algebra.NewItem("spelling", props.Spelling(key)))
		}
	}
	fresh := algebra.Renaming{}
	rel := fresh.Copy(group)
	return rel, algebra.Map(result, fresh.Of)
}

// Reads lists the columns of a table that the view depends on.
func (v *View) Reads(table schema.Name) (ordinals []int) {
	read := algebra.ColumnSet{}.With(slices.Concat(v.conds, v.keys, algebra.Exprs(&algebra.Aggregate{Aggs: v.measures}))...)
	for _, scan := range v.scans {
		for i, column := range scan.Cols {
			if scan.Table.QualifiedName() == table && read[column] {
				ordinals = append(ordinals, scan.Ordinals[i])
			}
		}
	}
	return ordinals
}

// SourceTables lists the tables that the view reads.
func (v *View) SourceTables() []*schema.Table {
	return algebra.Map(v.scans, func(scan *algebra.Scan) *schema.Table { return scan.Table })
}

// Sources names the tables that the view reads, once each.
func (v *View) Sources() []schema.Name {
	names := algebra.Map(v.scans, func(scan *algebra.Scan) schema.Name { return scan.Table.QualifiedName() })
	slices.Sort(names)
	return slices.Compact(names)
}

// Equal reports whether two bindings of one query store the same, given equal values in the columns of equal names.
func (v *View) Equal(other *View) bool {
	if len(v.scans) != len(other.scans) || !catalog.SameColumns(v.NewTable(), other.NewTable()) {
		return false
	}
	renaming := algebra.Renaming{}
	for i, scan := range v.scans {
		theirs := other.scans[i]
		for _, column := range scan.Cols {
			if ordinal := theirs.Table.Ordinal(column.Name); ordinal >= 0 {
				renaming[column] = theirs.ColumnsAt(ordinal)[0]
			}
		}
	}
	same := func(a, b algebra.Expr) bool { return algebra.Equal(renaming.Expr(a), b) }
	sameMeasure := func(a, b algebra.Agg) bool { return a.Fn == b.Fn && slices.EqualFunc(a.Args, b.Args, same) }
	return slices.EqualFunc(v.conds, other.conds, same) && slices.EqualFunc(v.keys, other.keys, same) &&
		slices.EqualFunc(v.measures, other.measures, sameMeasure)
}
