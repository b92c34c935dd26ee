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
	s := &idScoper{
		lineages: map[algebra.Expr]lineage{}, subqueries: map[*algebra.Subquery]algebra.Expr{}, shared: map[*algebra.Shared]scopedShared{},
	}
	root = s.rel(expandUnions(root))
	return root, s.keys, s.refusal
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

func (s *idScoper) rel(r algebra.Rel) algebra.Rel {
	r = algebra.MapInputs(r, s.rel)
	outside := s.named
	defer func() { s.named = outside }()
	s.named = s.sourcesOf(algebra.Exprs(r))
	_, filters := r.(*algebra.Filter)
	_, joins := r.(*algebra.Join)
	r = algebra.MapExprs(r, func(e algebra.Expr) algebra.Expr { return s.expr(e, filters || joins) })
	switch r := r.(type) {
	case *algebra.Scan:
		s.scan(r)
	case *algebra.Filter:
		return &algebra.Filter{Input: r.Input, Conds: conjunctsOf(r.Conds)}
	case *algebra.Join:
		if r.Kind == algebra.Left {
			algebra.AllowNull(r.Right.Columns())
		}
		return &algebra.Join{Kind: r.Kind, Left: r.Left, Right: r.Right, On: conjunctsOf(r.On), Mark: r.Mark}
	case *algebra.Project:
		return s.project(r)
	case *algebra.Aggregate:
		return s.aggregate(r)
	case *algebra.Window:
		return s.window(r)
	case *algebra.Sort:
		return s.sort(r)
	case *algebra.Union:
		return s.union(r)
	case *algebra.Reuse:
		return s.reuse(r)
	}
	return r
}

func conjunctsOf(conds []algebra.Expr) []algebra.Expr {
	return slices.Concat(algebra.Map(conds, algebra.Conjuncts)...)
}

func (s *idScoper) sourcesOf(exprs []algebra.Expr) []storedColumn {
	return oneOf(algebra.Map(algebra.AsExprs(algebra.Reads(exprs...)), s.lineageOf)...).sources
}

func (s *idScoper) scan(scan *algebra.Scan) {
	for i, column := range scan.Cols {
		source := storedColumn{scan, scan.Ordinals[i]}
		l := lineage{kind: storedValue, sources: []storedColumn{source}}
		if shard := scan.ShardColumn(); shard != nil {
			l.shard = shard
		}
		if source.isLocal() {
			l.kind, l.nullable = localID, !scan.Table.Columns[source.ordinal].Type.NotNull
		}
		s.lineages[column] = l
	}
}

// carry returns the column among the items that holds a shard's name, and adds one if there is none.
func (s *idScoper) carry(items *[]algebra.Item, input algebra.Rel, id lineage, shard algebra.Expr) *algebra.Column {
	if at := slices.IndexFunc(*items, func(item algebra.Item) bool { return algebra.Equal(item.Expr, shard) }); at >= 0 {
		return (*items)[at].Col
	}
	item := algebra.Define(shardmap.ShardColumn.Name, shard)
	if item.Passes() && !algebra.Outputs(input)[item.Col] {
		item = algebra.NewItem(shardmap.ShardColumn.Name, shard) // It belongs to an outer query.
	}
	*items = append(*items, item)
	s.lineages[item.Col] = id.ofShard()
	return item.Col
}

func (s *idScoper) project(project *algebra.Project) algebra.Rel {
	items := slices.Clone(project.Items)
	values := algebra.Map(algebra.Exprs(project), s.lineageOf)
	for i, l := range values {
		if l.kind == localID {
			l.shard = s.carry(&items, project.Input, l, l.shard)
		}
		s.lineages[items[i].Col] = l
	}
	return &algebra.Project{Input: project.Input, Items: items}
}

// shardsOfKeys gives, for each grouping or partition key that is a local id, the shard that must be a key too.
// It gives nil for the other keys.
func (s *idScoper) shardsOfKeys(keys []algebra.Expr) []algebra.Expr {
	values := algebra.Map(keys, s.lineageOf)
	s.named = s.sourcesOf(keys)
	for _, l := range values {
		if l.kind == localID {
			s.named = append(s.named, l.ofShard().sources...)
		}
	}
	shards := make([]algebra.Expr, len(keys))
	for i, l := range values {
		s.matchBy(l)
		switch {
		case l.kind == derivedValue:
			s.refuseUnlessNamed(l, "the query groups by, or de-duplicates, a value that is computed from it")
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

func (s *idScoper) aggregate(group *algebra.Aggregate) algebra.Rel {
	keys := algebra.Exprs(&algebra.Aggregate{Groups: group.Groups})
	scoped := &algebra.Aggregate{Input: group.Input, Groups: slices.Clone(group.Groups), Aggs: slices.Clone(group.Aggs)}
	// A column may pass through the grouping, so its new lineage is noted last.
	results := map[*algebra.Column]lineage{}
	for i, shard := range s.shardsOfKeys(keys) {
		l := s.lineageOf(keys[i])
		if shard != nil {
			l.shard = s.carry(&scoped.Groups, group.Input, l, shard)
		}
		results[group.Groups[i].Col] = l
	}
	keys = algebra.Exprs(&algebra.Aggregate{Groups: scoped.Groups})
	fixed := determinedColumns(group.Input, plainColumns(keys).With(algebra.AsExprs(algebra.Outer(group.Input))...))
	for i, agg := range group.Aggs {
		picks := agg.Fn == aggregates.Min || agg.Fn == aggregates.Max || agg.Fn == aggregates.Any || agg.Fn == aggregates.PercentileDisc
		if agg.Distinct && !picks {
			scoped.Aggs[i] = s.distinct(agg, keys, fixed)
		}
		if !picks {
			continue
		}
		l := s.lineageOf(agg.Args[0])
		switch {
		case l.kind != localID || !fixed.Covers(l.shard):
			l = computedFrom(l)
		case slices.Contains(keys, l.shard):
			l.shard = s.carry(&scoped.Groups, group.Input, l, l.shard)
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
		s.lineages[column] = l
	}
	return scoped
}

// distinct counts the ids of different shards apart. Within a group that lies on one shard there is nothing to do.
func (s *idScoper) distinct(agg algebra.Agg, keys []algebra.Expr, fixed algebra.ColumnSet) algebra.Agg {
	s.named = s.sourcesOf(slices.Concat(keys, agg.Args))
	for _, l := range algebra.Map(agg.Args, s.lineageOf) {
		s.matchBy(l)
		switch {
		case l.kind < localID, l.kind == localID && (fixed.Covers(l.shard) || slices.Contains(agg.Args, l.shard)):
		case l.kind == localID && (agg.Fn == aggregates.Count || agg.Fn == aggregates.DistinctSketch):
			agg.Args = append(slices.Clip(agg.Args), l.shard)
		default:
			s.refuseUnlessNamed(l, "a DISTINCT aggregate would take the ids of different shards for one")
		}
	}
	return agg
}

func (s *idScoper) window(window *algebra.Window) algebra.Rel {
	return &algebra.Window{Input: window.Input, Calls: algebra.Map(window.Calls, func(call algebra.WindowCall) algebra.WindowCall {
		for _, shard := range s.shardsOfKeys(call.Partition) {
			if shard != nil && !slices.Contains(call.Partition, shard) {
				call.Partition = append(slices.Clip(call.Partition), shard)
			}
		}
		// Equal ids of two shards are no peers. A frame that measures values takes only one key.
		if frame := call.Frame; frame == nil || !frame.Range || frame.Start.Offset == nil && frame.End.Offset == nil {
			call.OrderBy = s.withShards(call.OrderBy)
		}
		if len(call.Args) > 0 && call.Fn != aggregates.Count && call.Fn != aggregates.Sum {
			l := s.lineageOf(call.Args[0])
			l.nullable = true
			if l.kind != localID || !slices.Contains(call.Partition, l.shard) {
				l = computedFrom(l)
			}
			s.lineages[call.Col] = l
		}
		return call
	})}
}

// withShards breaks the ties between equal ids of different shards.
func (s *idScoper) withShards(order []algebra.SortKey) []algebra.SortKey {
	for _, key := range order {
		if l := s.lineageOf(key.Expr); l.kind == localID {
			order = append(slices.Clip(order), algebra.SortKey{Expr: s.shardsOfKeys([]algebra.Expr{key.Expr})[0], Desc: key.Desc})
		}
	}
	return order
}

// sort makes a scalar subquery's LIMIT pick the same shard each time, since the id and its shard are asked for apart.
func (s *idScoper) sort(sort *algebra.Sort) algebra.Rel {
	if !s.inScalar || !sort.Cuts() {
		return sort
	}
	scoped := *sort
	for _, column := range sort.Columns() {
		if l := s.lineageOf(column); l.kind == localID {
			scoped.Keys = append(slices.Clip(scoped.Keys), algebra.SortKey{Expr: l.shard})
		}
	}
	return &scoped
}

// shardItem names the shard of a column that holds a local id or NULL.
func (s *idScoper) shardItem(column *algebra.Column) algebra.Item {
	item := algebra.Item{Col: algebra.NewShardColumn()}
	item.Expr = algebra.NullConst(item.Col.T)
	if l := s.lineageOf(column); l.kind == localID {
		item.Expr = l.shard
	}
	return item
}

// withShardColumns notes the lineages of an operator's own columns, and adds a column for the shard of each local id.
func (s *idScoper) withShardColumns(columns []*algebra.Column, values []lineage) []*algebra.Column {
	for i, l := range values {
		l.shard = nil
		if l.kind == localID {
			shard := algebra.NewShardColumn()
			shard.T.NotNull = columns[i].T.NotNull
			columns = append(slices.Clip(columns), shard)
			l.shard = shard
			s.lineages[shard] = l.ofShard()
		}
		s.lineages[columns[i]] = l
	}
	return columns
}

// shardItems supplies, from some columns, those that withShardColumns adds.
func (s *idScoper) shardItems(columns []*algebra.Column, values []lineage) (items []algebra.Item) {
	for i, l := range values {
		if l.kind == localID {
			items = append(items, s.shardItem(columns[i]))
		}
	}
	return items
}

func (s *idScoper) union(union *algebra.Union) algebra.Rel {
	values := make([]lineage, len(union.Cols))
	for _, sources := range union.Sources {
		values = s.mixed(values, sources)
	}
	scoped := &algebra.Union{Cols: s.withShardColumns(union.Cols, values)}
	for i, branch := range union.Branches {
		items := s.shardItems(union.Sources[i], values)
		scoped.Branches = append(scoped.Branches, algebra.WithItems(branch, items...))
		scoped.Sources = append(scoped.Sources, slices.Concat(union.Sources[i], algebra.ColumnsOf(items)))
	}
	return scoped
}

// mixed adds a branch's columns to the lineages of a union's.
func (s *idScoper) mixed(values []lineage, branch []*algebra.Column) []lineage {
	values = slices.Clone(values)
	for i, column := range branch {
		values[i] = oneOf(values[i], s.lineageOf(column))
	}
	return values
}

func (s *idScoper) reuse(reuse *algebra.Reuse) algebra.Rel {
	if _, done := s.shared[reuse.Source]; !done {
		s.shared[reuse.Source] = s.scopeShared(reuse.Source)
	}
	source := s.shared[reuse.Source]
	return &algebra.Reuse{Source: source.query, Cols: s.withShardColumns(reuse.Cols, source.columns)}
}

func (s *idScoper) scopeShared(source *algebra.Shared) scopedShared {
	input, columns := s.rel(expandUnions(source.Input)), source.Input.Columns()
	values := s.mixed(make([]lineage, len(columns)), columns)
	shown := func(r algebra.Rel, columns []*algebra.Column) algebra.Rel {
		return &algebra.Project{Input: r, Items: append(algebra.Passing(columns), s.shardItems(columns, values)...)}
	}
	scoped := *source
	// A recursion reads its own rows, so its lineages grow until a run adds nothing to them.
	for source.Step != nil {
		before := values
		s.shared[source.Previous] = scopedShared{source.Previous, before}
		clear(s.subqueries)
		step := s.rel(expandUnions(source.Step))
		values = s.mixed(before, source.Step.Columns())
		if slices.EqualFunc(before, values, func(a, b lineage) bool { return a.kind == b.kind && a.nullable == b.nullable }) {
			scoped.Step = shown(step, source.Step.Columns())
			break
		}
	}
	scoped.Input = shown(input, columns)
	return scopedShared{&scoped, values}
}
