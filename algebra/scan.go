package algebra

import (
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// ColumnsAt finds the scan's columns for some ordinals. It returns nil unless the scan reads them all.
func (r *Scan) ColumnsAt(ordinals ...int) []*Column {
	var columns []*Column
	for _, ordinal := range ordinals {
		at := slices.Index(r.Ordinals, ordinal)
		if at < 0 {
			return nil
		}
		columns = append(columns, r.Cols[at])
	}
	return columns
}

// ShardColumn is the column that names each row's shard, or nil where the scan does not read it.
func (r *Scan) ShardColumn() *Column {
	if at := slices.Index(r.Ordinals, shardmap.ShardOrdinal); at >= 0 {
		return r.Cols[at]
	}
	return nil
}

// UniqueKey lists the columns that an index makes unique over all shards: its own, or those and the shard's name.
// It returns nil where there are none, or the scan does not read them.
func (r *Scan) UniqueKey(index schema.Index) []*Column {
	switch {
	case index.Unique && !index.Local:
		return r.ColumnsAt(index.Columns...)
	case index.WithinShard:
		return r.ColumnsAt(append(slices.Clip(index.Columns), shardmap.ShardOrdinal)...)
	}
	return nil
}

// PartsRead lists the parts that a scan of a split table reads.
func (r *Scan) PartsRead() []schema.Part {
	if r.Parts != nil {
		return r.Parts
	}
	return r.Table.Parts
}

// withPartsOn keeps a scan to the parts on one shard.
func (r *Scan) withPartsOn(shard string) *Scan {
	if r.Table.Parts == nil {
		return r
	}
	isThere := func(part schema.Part) bool { return part.Shard == shard }
	own := *r
	own.Parts, _ = Split(r.PartsRead(), isThere)
	if len(own.Parts) == 0 {
		// The conditions keep no row of any part there, so one stands for all.
		own.Parts = []schema.Part{r.Table.Parts[slices.IndexFunc(r.Table.Parts, isThere)]}
	}
	return &own
}

// OnShard is a tree as the named shard runs it. The name of each row's shard is a constant, and a split table has its parts there.
func OnShard(r Rel, name string) Rel {
	scan, ok := r.(*Scan)
	if !ok {
		return MapInputs(r, func(input Rel) Rel { return OnShard(input, name) })
	}
	return scan.withPartsOn(name).WithShardName(name)
}

// WithShardName replaces the column that names each row's shard by a constant.
func (r *Scan) WithShardName(name string) Rel {
	at := slices.Index(r.Ordinals, shardmap.ShardOrdinal)
	if at < 0 {
		return r
	}
	stored, items := *r, Passing(r.Cols)
	stored.Cols = slices.Delete(slices.Clone(r.Cols), at, at+1)
	stored.Ordinals = slices.Delete(slices.Clone(r.Ordinals), at, at+1)
	items[at].Expr = NewConst(schema.TextValue(name), shardmap.ShardColumn.Type)
	return &Project{Input: &stored, Items: items}
}

// NamesShard reports whether a tree reads the name of a row's shard or a split table, so that each shard needs its own SQL.
func NamesShard(r Rel) bool {
	if scan, ok := r.(*Scan); ok {
		return scan.ShardColumn() != nil || scan.Table.Parts != nil
	}
	return slices.ContainsFunc(Inputs(r), NamesShard)
}

// NewShardColumn makes a column for the name of a row's shard.
func NewShardColumn() *Column {
	return &Column{Name: shardmap.ShardColumn.Name, T: shardmap.ShardColumn.Type.Nullable()}
}

// EachScan also visits the scans of subqueries, and those of the shared queries that are not yet seen.
func EachScan(r Rel, seen map[*Shared]bool, visit func(*Scan)) {
	switch r := r.(type) {
	case nil:
		return
	case *Scan:
		visit(r)
	case *Reuse:
		if !seen[r.Source] {
			seen[r.Source] = true
			EachScan(r.Source.Input, seen, visit)
			EachScan(r.Source.Step, seen, visit)
		}
	}
	for _, e := range Exprs(r) {
		Walk(e, func(part Expr) bool {
			if subquery, ok := part.(*Subquery); ok {
				EachScan(subquery.Input, seen, visit)
			}
			return true
		})
	}
	for _, input := range Inputs(r) {
		EachScan(input, seen, visit)
	}
}

// TimeColumn is the date by which the table is divided into time ranges. It is nil if there is none, or the scan does not read it.
func (r *Scan) TimeColumn() *Column {
	if columns := r.ColumnsAt(r.Table.TimeColumn()); columns != nil {
		return columns[0]
	}
	return nil
}
