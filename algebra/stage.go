package algebra

import (
	"context"
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Plan is a query cut into stages. A stage reads only those before it, and the last one gives the result.
type Plan struct {
	Stages []*Stage
	// Result gives, for each column of the result, its position among the last stage's columns.
	Result []int
	// Together lists the embedded shards that the first of them reads on behalf of all.
	Together []int
	// MaySlice says that another plan would need less memory for the joins at the router.
	MaySlice bool
	// Reviser, where set, must be asked about each stage that ends before another reads its rows.
	Reviser Reviser
	// Revisions says why each earlier plan of this run was given up.
	Revisions []string
}

// Reviser plans the rest of a query again, once the true counts of some stages are known.
type Reviser interface {
	// Misjudgment says why a stage that has ended calls for a new plan. It is empty if the plan holds.
	// It asks only for the rows of that stage, and of those that it has waited for.
	Misjudgment(stage *Stage, rowsOf func(*Stage) int64) string
	// Revise takes the counts of all stages that have ended. The new plan has those of them that it can use, as they are.
	Revise(ctx context.Context, why string, counts map[*Stage]int64) (*Plan, error)
}

// Stage is a fragment of a query, the place where it runs, and where its rows go.
type Stage struct {
	Root Rel
	// Shards lists the shards that each run the fragment. With none, it runs at the router.
	Shards []int
	// AnyOne says that each of the shards has all of the rows, so only one of them runs it.
	AnyOne bool
	// Fragments holds Root in each dialect that runs it, by the dialect's name. A stage of
	// only Values has none: the router hands on its rows as they are.
	Fragments  map[string]Fragment
	Exchange   Exchange
	Reductions []Reduction
	// Loop, where set, runs after the stage and adds to its rows.
	Loop *Loop
	// TypedJSON says that the SQL types inside the stage's documents matter to what follows.
	// MySQL's text of a document does not show them, and asking for them is slow.
	TypedJSON bool
	// Refusal, where set, is the statement's error if the stage gives any row.
	Refusal error
	// Rows is the planner's estimate.
	Rows float64
}

// Fragment is a tree in one dialect.
type Fragment struct {
	SQL string
	// Inputs lists what the SQL reads from earlier stages.
	Inputs []Input
}

// Input is a table that the router must supply. It has the columns c1, c2 and so on of the stage that made it.
type Input struct {
	From *Stage
	// Weights lists the columns whose collation weights follow those, as k1, k2 and so on.
	Weights []int
}

// ExchangeKind says who gets which of a stage's rows.
type ExchangeKind uint8

// The kinds of exchange. All of them pass through the router.
const (
	Gather      ExchangeKind = iota // the router keeps them
	Broadcast                       // each shard gets all
	Repartition                     // each goes to the shard on which a table keeps its key
	Shuffle                         // each goes to the shard that its key hashes to
)

func (k ExchangeKind) String() string {
	return [...]string{"gather", "broadcast", "repartition", "shuffle"}[k]
}

// Exchange says where a stage's rows go.
type Exchange struct {
	Kind ExchangeKind
	// Name is the table in which later stages read the rows. The last stage has none: its rows stream to the client.
	Name string

	// Order, where set, is the order in which each shard returns its rows. Merging keeps it.
	Order []MergeKey
	// Offset rows are skipped after the merge, and Limit rows kept.
	Offset, Limit int64

	// Key is the column that picks a row's shard, by Layout for a Repartition.
	Key    int
	Layout *shardmap.Layout
	// Probe is the left side of a shuffled join, on both sides. Its rows with
	// a hot key are spread evenly, and the other side's go to every shard.
	Probe *Stage
}

// MergeKey orders by one of a stage's columns.
type MergeKey struct {
	Column int
	Desc   bool
}

// ReductionMethod is a way to tell a shard which keys are wanted.
type ReductionMethod uint8

// The methods. With ReduceAuto, the true number of keys decides.
const (
	ReduceAuto ReductionMethod = iota
	ReduceKeys
	ReduceBloom
	ReduceOff
)

// Reduction lets a stage drop rows that will find no partner among an earlier stage's. It is only
// a hint: each call of Test in the stage may be replaced by any condition that keeps those keys.
type Reduction struct {
	Test   *Function
	From   *Stage
	Column int
	Method ReductionMethod
	// Domain estimates how many different keys the reduced rows have.
	Domain float64
	// Layout, where set, says on which shards the keys lie.
	Layout *shardmap.Layout
}

// Loop is the recursive part of a query. SQL reads the rows that its last run added, in the table Previous.
type Loop struct {
	Step     Rel
	Fragment Fragment
	Previous *Stage
	// Limit is the number of runs after which the query fails.
	Limit int64
	// Cut is as in Shared.
	Cut *Sort
}

// Types lists the types of the stage's columns.
func (s *Stage) Types() []schema.Type { return TypesOf(s.Root.Columns()) }

// Sources lists the stages that must end before this one starts.
func (s *Stage) Sources() []*Stage {
	var from []*Stage
	for _, reduction := range s.Reductions {
		from = append(from, reduction.From)
	}
	var collect func(Rel)
	collect = func(r Rel) {
		if received, ok := r.(*Receive); ok && received.From != s && (s.Loop == nil || received.From != s.Loop.Previous) {
			from = append(from, received.From)
		}
		for _, input := range Inputs(r) {
			collect(input)
		}
	}
	if collect(s.Root); s.Loop != nil {
		collect(s.Loop.Step)
	}
	return from
}

// Tables lists, once each, the tables that a plan reads on the shards.
func (p *Plan) Tables() (tables []*schema.Table) {
	var collect func(Rel)
	collect = func(r Rel) {
		if scan, ok := r.(*Scan); ok && !scan.Table.OnNoShard() && !slices.Contains(tables, scan.Table) {
			tables = append(tables, scan.Table)
		}
		for _, input := range Inputs(r) {
			collect(input)
		}
	}
	for _, stage := range p.Stages {
		collect(stage.Root)
	}
	return tables
}
