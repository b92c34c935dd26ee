package algebra

import "kintsugi/schema"

// Plan is a query cut into stages. A stage reads only those before it, and the last one gives the result.
type Plan struct {
	Stages []*Stage
	// Result gives, for each column of the result, its position among the last stage's columns.
	Result []int
}

// Stage is a fragment of a query, the place where it runs, and where its rows go.
type Stage struct {
	Root Rel
	// Shards lists the shards that each run the fragment. With none, it runs at the router.
	Shards []int
	// SQL holds the fragment in the dialect of each engine that runs it. A stage of
	// only Values has none: the router hands on its rows as they are.
	SQL      [len(schema.Engines)]string
	Exchange Exchange
	// Loop, where set, runs after the stage and adds to its rows.
	Loop *Loop
}

// Exchange gathers a stage's rows at the router.
type Exchange struct {
	// Name is the table in which later stages read the rows. The last stage has none: its rows stream to the client.
	Name string
	// Order, where set, is the order in which each shard returns its rows. Merging keeps it.
	Order []MergeKey
	// Offset rows are skipped after the merge, and Limit rows kept.
	Offset, Limit int64
}

// MergeKey orders by one of a stage's columns.
type MergeKey struct {
	Column int
	Desc   bool
}

// Loop is the recursive part of a query. SQL reads the rows that its last run added, in the table Previous.
type Loop struct {
	SQL      string
	Previous string
	// Limit is the number of runs after which the query fails.
	Limit int64
}

// Types lists the types of the stage's columns.
func (s *Stage) Types() []schema.Type { return TypesOf(s.Root.Columns()) }
