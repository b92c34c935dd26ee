package plan

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/algebra/props"
	"kintsugi/router/normalize"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// placementChecks makes the stages that test, in the statement's own snapshot, what a plan takes from placements in doubt.
// Each looks for a row that contradicts the placement, and fails the statement if it finds one.
func (p *planner) placementChecks(last *algebra.Stage, keys []normalize.DoubtedKey) (stages []*algebra.Stage) {
	addCheck := func(layout *shardmap.Layout, contradictions algebra.Rel, cause string) {
		found := p.result(p.normalize(&algebra.Sort{Input: contradictions, Limit: 1}, nil), nil)
		found.Refusal = layout.Refusal(cause)
		stages = append(stages, found)
	}
	for _, scan := range doubtedScans(last) {
		table, layout := scan.Table, scan.Layout
		if layout.Doubt.Barred != nil {
			p.refusal = layout.Doubt.Barred
		}
		if layout.Doubt.Copies {
			addCheck(layout, unevenRows(table, layout), "its copies differ")
		}
		if layout.Doubt.Parts {
			addCheck(layout, mostlyRepeated(table, layout), describeRepeats(table, rowIdentity(table, layout)))
		}
		if at := slices.IndexFunc(keys, func(key normalize.DoubtedKey) bool { return key.Table == table }); at >= 0 {
			rows, columns := allParts(table, layout, keys[at].Columns)
			repeated, count := countByKeys(rows, algebra.Passing(columns))
			addCheck(layout, algebra.Where(repeated, moreThanOne(count)), describeRepeats(table, keys[at].Columns))
		}
	}
	return stages
}

// doubtedScans lists one scan of each table in doubt that a plan reads.
func doubtedScans(last *algebra.Stage) (scans []*algebra.Scan) {
	for _, stage := range inOrder(last) {
		algebra.ContainsRel(stage.Root, func(r algebra.Rel) bool {
			scan, ok := r.(*algebra.Scan)
			sameTable := func(other *algebra.Scan) bool { return other.Table == scan.Table }
			if ok && scan.Layout.InDoubt() && !slices.ContainsFunc(scans, sameTable) {
				scans = append(scans, scan)
			}
			return false
		})
	}
	return scans
}

func describeRepeats(table *schema.Table, key []int) string {
	names := strings.Join(algebra.Map(key, func(ordinal int) string { return table.Columns[ordinal].Name }), ", ")
	if table.Parts != nil {
		return "the same values of (" + names + ") lie in several parts"
	}
	return "the same values of (" + names + ") lie on several shards"
}

// allParts reads some columns on every shard of a table, and takes each shard's rows for its own.
func allParts(table *schema.Table, layout *shardmap.Layout, ordinals []int) (*algebra.Scan, []*algebra.Column) {
	columns := algebra.Map(ordinals, func(ordinal int) *algebra.Column {
		return &algebra.Column{Name: table.Columns[ordinal].Name, T: table.Columns[ordinal].Type}
	})
	scan := &algebra.Scan{
		Table: table, Layout: layout.AsParts(),
		Cols: append(slices.Clip(columns), algebra.NewShardColumn()), Ordinals: append(slices.Clip(ordinals), shardmap.ShardOrdinal),
	}
	return scan, columns
}

func everyColumn(table *schema.Table) []int {
	ordinals := make([]int, len(table.Columns))
	for i := range ordinals {
		ordinals[i] = i
	}
	return ordinals
}

// exactGroupKeys gives group keys that are equal only for rows that nothing can tell apart.
func exactGroupKeys(columns []*algebra.Column) []algebra.Item {
	return algebra.Map(columns, func(column *algebra.Column) algebra.Item {
		if props.HasSpellings(column.T) {
			return algebra.NewItem("spelling", props.Spelling(column))
		}
		return algebra.Item{Col: column, Expr: column}
	})
}

func countByKeys(rows algebra.Rel, keys []algebra.Item) (*algebra.Aggregate, *algebra.Column) {
	count := aggregates.New(aggregates.Count, aggregates.CountType)
	return &algebra.Aggregate{Input: rows, Groups: keys, Aggs: []algebra.Agg{count}}, count.Col
}

func moreThanOne(count algebra.Expr) algebra.Expr {
	return functions.Must(">", count, algebra.IntConst(1))
}

// acrossShards has a row for each different value of the columns, with the number of shards that have it.
// The column copies counts the value on each shard, and may be read by further aggregates.
func acrossShards(rows algebra.Rel, columns []*algebra.Column, shard *algebra.Column,
) (_ *algebra.Aggregate, shards, copies *algebra.Column) {
	keys := exactGroupKeys(columns)
	onEach, copies := countByKeys(rows, append(slices.Clip(keys), algebra.Item{Col: shard, Expr: shard}))
	values, shards := countByKeys(onEach, algebra.Passing(algebra.ColumnsOf(keys)))
	return values, shards, copies
}

// unevenRows finds the rows of a replicated table that are not on every shard equally often.
func unevenRows(table *schema.Table, layout *shardmap.Layout) algebra.Rel {
	scan, columns := allParts(table, layout, everyColumn(table))
	values, shards, copies := acrossShards(scan, columns, scan.ShardColumn())
	fewest, most := aggregates.New(aggregates.Min, copies.T, copies), aggregates.New(aggregates.Max, copies.T, copies)
	values.Aggs = append(values.Aggs, fewest, most)
	return algebra.Where(values, functions.Or(
		functions.Must("<", shards, algebra.IntConst(int64(len(layout.Shards)))),
		functions.Must("<", fewest.Col, most.Col),
	))
}

// rowIdentity lists the columns in which two copies of a row would agree, and two different rows would not.
func rowIdentity(table *schema.Table, layout *shardmap.Layout) []int {
	if key := table.PrimaryKey(); key != nil && !layout.HasLocalID(key) {
		return key
	}
	return everyColumn(table)
}

// mostlyRepeated has a row if most of a table's first rows are on several shards. Checking the first rows is enough:
// copies of a table start with the same rows, and so do ids that each shard counts by itself.
func mostlyRepeated(table *schema.Table, layout *shardmap.Layout) algebra.Rel {
	const firstRows = 1000
	identity, key := rowIdentity(table, layout), table.PrimaryKey()
	scan, columns := allParts(table, layout, identity)
	first := &algebra.Sort{Input: scan, Limit: firstRows}
	if key == nil {
		isJSON := func(ordinal int) bool { return table.Columns[ordinal].Type.Kind() == schema.KindJSON }
		key = slices.DeleteFunc(slices.Clone(identity), isJSON)
	}
	for _, column := range scan.ColumnsAt(key...) {
		first.Keys = append(first.Keys, algebra.SortKey{Expr: column})
	}
	values, shards, _ := acrossShards(first, columns, scan.ShardColumn())
	if table.Parts != nil {
		// No column tells the parts on one shard apart, so each repetition counts.
		values, shards = countByKeys(first, exactGroupKeys(columns))
	}
	totals, different := countByKeys(values, nil)
	onSeveral := functions.Must("case", moreThanOne(shards), shards, algebra.NullConst(shards.T))
	repeated := aggregates.New(aggregates.Count, aggregates.CountType, onSeveral)
	totals.Aggs = append(totals.Aggs, repeated)
	return algebra.Where(totals, functions.Must(">", functions.Must("+", repeated.Col, repeated.Col), different))
}
