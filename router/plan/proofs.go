package plan

import (
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// doubtedKey is a primary key that each shard enforces, and that only a doubted placement makes unique over all.
type doubtedKey struct {
	table   *schema.Table
	columns []int
}

// proofs makes the stages that test, in the statement's own snapshot, what a plan takes from placements in doubt.
// Each looks for a row that contradicts the placement, and fails the statement if it finds one.
func (p *planner) proofs(last *algebra.Stage, keys []doubtedKey) (stages []*algebra.Stage) {
	prove := func(layout *shardmap.Layout, contradictions algebra.Rel, cause string) {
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
			prove(layout, unevenRows(table, layout), "its copies differ")
		}
		if layout.Doubt.Parts {
			prove(layout, mostlyRepeated(table, layout), "the same "+describeKey(table, rowIdentity(table, layout))+" lie on several shards")
		}
		if at := slices.IndexFunc(keys, func(key doubtedKey) bool { return key.table == table }); at >= 0 {
			rows, columns := allParts(table, layout, keys[at].columns)
			repeated, count := counted(rows, algebra.Passing(columns))
			prove(layout, algebra.Where(repeated, moreThanOne(count)), "the same "+describeKey(table, keys[at].columns)+" lie on several shards")
		}
	}
	return stages
}

// doubtedScans lists one scan of each table in doubt that a plan reads.
func doubtedScans(last *algebra.Stage) (scans []*algebra.Scan) {
	for _, stage := range inOrder(last) {
		algebra.ContainsRel(stage.Root, func(r algebra.Rel) bool {
			scan, ok := r.(*algebra.Scan)
			if ok && scan.Layout.InDoubt() && !slices.ContainsFunc(scans, func(other *algebra.Scan) bool { return other.Table == scan.Table }) {
				scans = append(scans, scan)
			}
			return false
		})
	}
	return scans
}

func describeKey(table *schema.Table, key []int) string {
	names := strings.Join(algebra.Map(key, func(ordinal int) string { return table.Columns[ordinal].Name }), ", ")
	return "values of (" + names + ")"
}

// allParts reads some columns on every shard of a table, and takes each shard's rows for its own.
func allParts(table *schema.Table, layout *shardmap.Layout, ordinals []int) (*algebra.Scan, []*algebra.Column) {
	columns := algebra.Map(ordinals, func(ordinal int) *algebra.Column {
		return &algebra.Column{Name: table.Columns[ordinal].Name, T: table.Columns[ordinal].Type}
	})
	scan := &algebra.Scan{
		Table: table, Layout: layout.AsParts(),
		Cols: append(slices.Clip(columns), newShardColumn()), Ordinals: append(slices.Clip(ordinals), shardmap.ShardOrdinal),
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

// exactly gives group keys that are equal only for rows that nothing can tell apart.
func exactly(columns []*algebra.Column) []algebra.Item {
	return algebra.Map(columns, func(column *algebra.Column) algebra.Item {
		if spelled(column.T) {
			return newItem("spelling", spelling(column))
		}
		return algebra.Item{Col: column, Expr: column}
	})
}

func counted(rows algebra.Rel, keys []algebra.Item) (*algebra.Aggregate, *algebra.Column) {
	count := aggregates.New(aggregates.Count, aggregates.CountType)
	return &algebra.Aggregate{Input: rows, Groups: keys, Aggs: []algebra.Agg{count}}, count.Col
}

func moreThanOne(count algebra.Expr) algebra.Expr {
	return functions.Must(">", count, algebra.IntConst(1))
}

// acrossShards has a row for each different value of the columns, with the number of shards that have it.
// Copies is how often each of them has it, for a further aggregate.
func acrossShards(rows algebra.Rel, columns []*algebra.Column, shard *algebra.Column,
) (_ *algebra.Aggregate, shards, copies *algebra.Column) {
	keys := exactly(columns)
	onEach, copies := counted(rows, append(slices.Clip(keys), algebra.Item{Col: shard, Expr: shard}))
	values, shards := counted(onEach, algebra.Passing(algebra.ColumnsOf(keys)))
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

// mostlyRepeated has a row if most of a table's first rows are on several shards. Copies begin alike,
// and so do ids that each shard counts by itself, so a few rows tell, however large the table is.
func mostlyRepeated(table *schema.Table, layout *shardmap.Layout) algebra.Rel {
	const firstRows = 1000
	identity, key := rowIdentity(table, layout), table.PrimaryKey()
	scan, columns := allParts(table, layout, identity)
	first := &algebra.Sort{Input: scan, Limit: firstRows}
	if key == nil {
		key = slices.DeleteFunc(slices.Clone(identity), func(ordinal int) bool { return table.Columns[ordinal].Type.Kind() == schema.KindJSON })
	}
	for _, column := range scan.ColumnsAt(key...) {
		first.Keys = append(first.Keys, algebra.SortKey{Expr: column})
	}
	values, shards, _ := acrossShards(first, columns, scan.ShardColumn())
	totals, different := counted(values, nil)
	onSeveral := functions.Must("case", moreThanOne(shards), shards, algebra.NullConst(shards.T))
	repeated := aggregates.New(aggregates.Count, aggregates.CountType, onSeveral)
	totals.Aggs = append(totals.Aggs, repeated)
	return algebra.Where(totals, functions.Must(">", functions.Must("+", repeated.Col, repeated.Col), different))
}
