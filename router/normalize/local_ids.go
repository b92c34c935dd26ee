package normalize

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// idScoper makes a query treat each local id as the pair of its value and its shard. Every operator that
// passes such an id on also passes the shard's name, and what compares or groups ids uses both. The
// result is an ordinary tree, so any plan for it is right. What cannot be scoped is refused.
type idScoper struct {
	// lineages has those of columns and of scalar subqueries.
	lineages   map[algebra.Expr]lineage
	subqueries map[*algebra.Subquery]algebra.Expr
	shared     map[*algebra.Shared]scopedShared
	// named lists the stored columns that the current operator reads.
	named []storedColumn
	// inScalar is set inside a scalar subquery.
	inScalar bool
	// keys lists the doubted keys that the query matches rows by.
	keys    []DoubtedKey
	refusal error
}

// DoubtedKey is a primary key that each shard enforces, and that only a doubted placement makes unique over all.
type DoubtedKey struct {
	Table   *schema.Table
	Columns []int
}

// scopedShared is a shared query that has, after its own columns, one for the shard of each local id among them.
type scopedShared struct {
	query   *algebra.Shared
	columns []lineage
}

// scopeIDs leaves a query as it is if none of its tables has local ids or a doubted key.
func scopeIDs(root algebra.Rel) (algebra.Rel, []DoubtedKey, error) {
	if !needsScoping(root, map[*algebra.Shared]bool{}) {
		return root, nil, nil
	}
	w := &idScoper{
		lineages: map[algebra.Expr]lineage{}, subqueries: map[*algebra.Subquery]algebra.Expr{}, shared: map[*algebra.Shared]scopedShared{},
	}
	root = w.rel(expandRollups(root))
	return root, w.keys, w.refusal
}

func needsScoping(root algebra.Rel, seen map[*algebra.Shared]bool) bool {
	return root != nil && algebra.ContainsRel(root, func(r algebra.Rel) bool {
		switch r := r.(type) {
		case *algebra.Scan:
			return len(r.Layout.LocalIDs)+len(r.Layout.Doubt.Keys)+len(r.Layout.Doubt.Repeated) > 0
		case *algebra.Reuse:
			if !seen[r.Source] {
				seen[r.Source] = true
				return needsScoping(r.Source.Input, seen) || needsScoping(r.Source.Step, seen)
			}
		}
		return false
	})
}

func (w *idScoper) rel(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, w.rel)
	outside := w.named
	defer func() { w.named = outside }()
	w.named = w.sourcesOf(algebra.Exprs(r))
	_, filters := r.(*algebra.Filter)
	_, joins := r.(*algebra.Join)
	r = algebra.MapExprs(r, func(e algebra.Expr) algebra.Expr { return w.expr(e, filters || joins) })
	switch r := r.(type) {
	case *algebra.Scan:
		w.scan(r)
	case *algebra.Filter:
		return &algebra.Filter{Input: r.Input, Conds: conjunctsOf(r.Conds)}
	case *algebra.Join:
		if r.Kind == algebra.Left {
			algebra.AllowNull(r.Right.Columns())
		}
		return &algebra.Join{Kind: r.Kind, Left: r.Left, Right: r.Right, On: conjunctsOf(r.On), Mark: r.Mark}
	case *algebra.Project:
		return w.project(r)
	case *algebra.Aggregate:
		return w.aggregate(r)
	case *algebra.Window:
		return w.window(r)
	case *algebra.Sort:
		return w.sort(r)
	case *algebra.Union:
		return w.union(r)
	case *algebra.Reuse:
		return w.reuse(r)
	}
	return r
}

func conjunctsOf(conds []algebra.Expr) []algebra.Expr {
	return slices.Concat(algebra.Map(conds, algebra.Conjuncts)...)
}

func (w *idScoper) sourcesOf(exprs []algebra.Expr) []storedColumn {
	return oneOf(algebra.Map(algebra.AsExprs(algebra.Reads(exprs...)), w.lineageOf)...).sources
}

func (w *idScoper) scan(scan *algebra.Scan) {
	for i, column := range scan.Cols {
		source := storedColumn{scan, scan.Ordinals[i]}
		l := lineage{kind: storedValue, sources: []storedColumn{source}}
		if shard := scan.ShardColumn(); shard != nil {
			l.shard = shard
		}
		if source.isLocal() {
			l.kind, l.nullable = localID, !scan.Table.Columns[source.ordinal].Type.NotNull
		}
		w.lineages[column] = l
	}
}

// carry returns the column among the items that holds a shard's name, and adds one if there is none.
func (w *idScoper) carry(items *[]algebra.Item, input algebra.Rel, id lineage, shard algebra.Expr) *algebra.Column {
	if at := slices.IndexFunc(*items, func(item algebra.Item) bool { return algebra.Equal(item.Expr, shard) }); at >= 0 {
		return (*items)[at].Col
	}
	item := algebra.Define(shardmap.ShardColumn.Name, shard)
	if item.Passes() && !algebra.Outputs(input)[item.Col] {
		item = algebra.NewItem(shardmap.ShardColumn.Name, shard) // It belongs to an outer query.
	}
	*items = append(*items, item)
	w.lineages[item.Col] = id.ofShard()
	return item.Col
}

func (w *idScoper) project(project *algebra.Project) algebra.Rel {
	items := slices.Clone(project.Items)
	values := algebra.Map(algebra.Exprs(project), w.lineageOf)
	for i, l := range values {
		if l.kind == localID {
			l.shard = w.carry(&items, project.Input, l, l.shard)
		}
		w.lineages[items[i].Col] = l
	}
	return &algebra.Project{Input: project.Input, Items: items}
}

// shardsOfKeys gives, for each grouping or partition key that is a local id, the shard that must be a key too.
// It gives nil for the other keys.
func (w *idScoper) shardsOfKeys(keys []algebra.Expr) []algebra.Expr {
	values := algebra.Map(keys, w.lineageOf)
	w.named = w.sourcesOf(keys)
	for _, l := range values {
		if l.kind == localID {
			w.named = append(w.named, l.ofShard().sources...)
		}
	}
	shards := make([]algebra.Expr, len(keys))
	for i, l := range values {
		w.matchBy(l)
		switch {
		case l.kind == derivedValue:
			w.refuseUnlessNamed(l, "the query groups by, or de-duplicates, a value that is computed from it")
		case l.kind != localID:
		case l.nullable && !slices.Contains(keys, l.shard):
			// The NULLs of all shards make one group.
			shards[i] = functions.Must("case", functions.Must("is null", keys[i]), algebra.NullConst(l.shard.Type()), l.shard)
		default:
			shards[i] = l.shard
		}
	}
	return shards
}

func (w *idScoper) aggregate(group *algebra.Aggregate) algebra.Rel {
	keys := algebra.Exprs(&algebra.Aggregate{Groups: group.Groups})
	scoped := &algebra.Aggregate{Input: group.Input, Groups: slices.Clone(group.Groups), Aggs: slices.Clone(group.Aggs)}
	// A column may pass through the grouping, so its new lineage is noted last.
	results := map[*algebra.Column]lineage{}
	for i, shard := range w.shardsOfKeys(keys) {
		l := w.lineageOf(keys[i])
		if shard != nil {
			l.shard = w.carry(&scoped.Groups, group.Input, l, shard)
		}
		results[group.Groups[i].Col] = l
	}
	keys = algebra.Exprs(&algebra.Aggregate{Groups: scoped.Groups})
	fixed := determinedColumns(group.Input, plainColumns(keys).With(algebra.AsExprs(algebra.Outer(group.Input))...))
	for i, agg := range group.Aggs {
		picks := agg.Fn == aggregates.Min || agg.Fn == aggregates.Max || agg.Fn == aggregates.Any
		if agg.Distinct && !picks {
			scoped.Aggs[i] = w.distinct(agg, keys, fixed)
		}
		if !picks {
			continue
		}
		l := w.lineageOf(agg.Args[0])
		switch {
		case l.kind != localID || !fixed.Covers(l.shard):
			l = computedFrom(l)
		case slices.Contains(keys, l.shard):
			l.shard = w.carry(&scoped.Groups, group.Input, l, l.shard)
			l.nullable = true
		default:
			shard := aggregates.New(aggregates.Max, l.shard.Type().Nullable(), l.shard)
			scoped.Aggs = append(scoped.Aggs, shard)
			l.shard = shard.Col
			results[shard.Col] = l.ofShard()
		}
		results[agg.Col] = l
	}
	for column, l := range results {
		w.lineages[column] = l
	}
	return scoped
}

// distinct counts the ids of different shards apart. Within a group that lies on one shard there is nothing to do.
func (w *idScoper) distinct(agg algebra.Agg, keys []algebra.Expr, fixed algebra.ColumnSet) algebra.Agg {
	w.named = w.sourcesOf(slices.Concat(keys, agg.Args))
	for _, l := range algebra.Map(agg.Args, w.lineageOf) {
		w.matchBy(l)
		switch {
		case l.kind < localID, l.kind == localID && (fixed.Covers(l.shard) || slices.Contains(agg.Args, l.shard)):
		case l.kind == localID && agg.Fn == aggregates.Count:
			agg.Args = append(slices.Clip(agg.Args), l.shard)
		default:
			w.refuseUnlessNamed(l, "a DISTINCT aggregate would take the ids of different shards for one")
		}
	}
	return agg
}

func (w *idScoper) window(window *algebra.Window) algebra.Rel {
	return &algebra.Window{Input: window.Input, Calls: algebra.Map(window.Calls, func(call algebra.WindowCall) algebra.WindowCall {
		for _, shard := range w.shardsOfKeys(call.Partition) {
			if shard != nil && !slices.Contains(call.Partition, shard) {
				call.Partition = append(slices.Clip(call.Partition), shard)
			}
		}
		// Equal ids of two shards are no peers. A frame that measures values takes only one key.
		if frame := call.Frame; frame == nil || !frame.Range || frame.Start.Offset == nil && frame.End.Offset == nil {
			call.OrderBy = w.withShards(call.OrderBy)
		}
		if len(call.Args) > 0 && call.Fn != aggregates.Count && call.Fn != aggregates.Sum {
			l := w.lineageOf(call.Args[0])
			l.nullable = true
			if l.kind != localID || !slices.Contains(call.Partition, l.shard) {
				l = computedFrom(l)
			}
			w.lineages[call.Col] = l
		}
		return call
	})}
}

// withShards breaks the ties between equal ids of different shards.
func (w *idScoper) withShards(order []algebra.SortKey) []algebra.SortKey {
	for _, key := range order {
		if l := w.lineageOf(key.Expr); l.kind == localID {
			order = append(slices.Clip(order), algebra.SortKey{Expr: w.shardsOfKeys([]algebra.Expr{key.Expr})[0], Desc: key.Desc})
		}
	}
	return order
}

// sort makes a scalar subquery's LIMIT pick the same shard each time, since the id and its shard are asked for apart.
func (w *idScoper) sort(sort *algebra.Sort) algebra.Rel {
	if !w.inScalar || !sort.Cuts() {
		return sort
	}
	scoped := *sort
	for _, column := range sort.Columns() {
		if l := w.lineageOf(column); l.kind == localID {
			scoped.Keys = append(slices.Clip(scoped.Keys), algebra.SortKey{Expr: l.shard})
		}
	}
	return &scoped
}

// shardItem names the shard of a column that holds a local id or NULL.
func (w *idScoper) shardItem(column *algebra.Column) algebra.Item {
	item := algebra.Item{Col: algebra.NewShardColumn()}
	item.Expr = algebra.NullConst(item.Col.T)
	if l := w.lineageOf(column); l.kind == localID {
		item.Expr = l.shard
	}
	return item
}

// withShardColumns notes the lineages of an operator's own columns, and adds a column for the shard of each local id.
func (w *idScoper) withShardColumns(columns []*algebra.Column, values []lineage) []*algebra.Column {
	for i, l := range values {
		l.shard = nil
		if l.kind == localID {
			shard := algebra.NewShardColumn()
			shard.T.NotNull = columns[i].T.NotNull
			columns = append(slices.Clip(columns), shard)
			l.shard = shard
			w.lineages[shard] = l.ofShard()
		}
		w.lineages[columns[i]] = l
	}
	return columns
}

// shardItems supplies, from some columns, those that withShardColumns adds.
func (w *idScoper) shardItems(columns []*algebra.Column, values []lineage) (items []algebra.Item) {
	for i, l := range values {
		if l.kind == localID {
			items = append(items, w.shardItem(columns[i]))
		}
	}
	return items
}

func (w *idScoper) union(union *algebra.Union) algebra.Rel {
	values := make([]lineage, len(union.Cols))
	for _, sources := range union.Sources {
		values = w.mixed(values, sources)
	}
	scoped := &algebra.Union{Cols: w.withShardColumns(union.Cols, values)}
	for i, branch := range union.Branches {
		items := w.shardItems(union.Sources[i], values)
		scoped.Branches = append(scoped.Branches, algebra.WithItems(branch, items...))
		scoped.Sources = append(scoped.Sources, slices.Concat(union.Sources[i], algebra.ColumnsOf(items)))
	}
	return scoped
}

// mixed adds a branch's columns to the lineages of a union's.
func (w *idScoper) mixed(values []lineage, branch []*algebra.Column) []lineage {
	values = slices.Clone(values)
	for i, column := range branch {
		values[i] = oneOf(values[i], w.lineageOf(column))
	}
	return values
}

func (w *idScoper) reuse(reuse *algebra.Reuse) algebra.Rel {
	if _, done := w.shared[reuse.Source]; !done {
		w.shared[reuse.Source] = w.scopeShared(reuse.Source)
	}
	source := w.shared[reuse.Source]
	return &algebra.Reuse{Source: source.query, Cols: w.withShardColumns(reuse.Cols, source.columns)}
}

func (w *idScoper) scopeShared(source *algebra.Shared) scopedShared {
	input, columns := w.rel(expandRollups(source.Input)), source.Input.Columns()
	values := w.mixed(make([]lineage, len(columns)), columns)
	shown := func(r algebra.Rel, columns []*algebra.Column) algebra.Rel {
		return &algebra.Project{Input: r, Items: append(algebra.Passing(columns), w.shardItems(columns, values)...)}
	}
	scoped := *source
	// A recursion reads its own rows, so its lineages grow until a run adds nothing to them.
	for source.Step != nil {
		before := values
		w.shared[source.Previous] = scopedShared{source.Previous, before}
		clear(w.subqueries)
		step := w.rel(expandRollups(source.Step))
		values = w.mixed(before, source.Step.Columns())
		if slices.EqualFunc(before, values, func(a, b lineage) bool { return a.kind == b.kind && a.nullable == b.nullable }) {
			scoped.Step = shown(step, source.Step.Columns())
			break
		}
	}
	scoped.Input = shown(input, columns)
	return scopedShared{&scoped, values}
}
