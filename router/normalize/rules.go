// Package normalize rewrites a bound query into the form from which the planner searches.
// Its rules keep the query's rows, and nearly always make it cheaper. This file lists them in order.
package normalize

import "kintsugi/algebra"

// rule is one pass over a tree. Each has cases in testdata: where it must fire, and where it must not.
type rule struct {
	name  string
	apply func(*normalizer, algebra.Rel) algebra.Rel
}

// queryRules run first, once for the whole query. They reach into its shared queries too.
var queryRules = []rule{
	// A common table expression takes the place of each reference to it. With one reference, it still runs once.
	// With more, it is inlined only if every run gives the same rows. A recursive one is never inlined.
	{"inline-shared", stateless(inlineShared)},

	// An id that is local to its shard becomes the pair of its value and the shard's name. Such pairs are equal
	// exactly when they name the same row. A use that cannot be rewritten in this way is refused.
	{"scope-local-ids", (*normalizer).scopeLocalIDs},
}

// treeRules follow. They run again for each shared query, which is planned by itself.
var treeRules = []rule{
	// The barrier over a view that lends its rights goes, if nothing that could cross it can fail on a hidden row.
	// A barrier keeps every row, so the rows are the same.
	{"lift-barriers", stateless(liftBarriers)},

	// A full join becomes a union of a left join and the right rows without a match, which is its definition.
	// Both branches see the same rows, as a side that could differ between two runs is computed once.
	{"expand-full-joins", stateless(expandFullJoins)},

	// A rollup, a cube or any list of grouping sets becomes a union of its groupings, which is its definition.
	// All of them read one computation of the input, so the totals agree with the groups.
	{"expand-rollups", stateless(expandRollups)},

	// An uncorrelated scalar subquery in a filter checks for a second row once, and not for each outer row. Its value
	// is the same. It may now fail where no outer row would have read it, and the query is then planned with CountEachTime.
	{"check-subqueries-once", (*normalizer).checkSubqueries},

	// Subqueries and LATERAL tables become joins. Semi, anti and mark joins return each outer row at most once, and so does
	// the left join with a scalar subquery, which is cut to one row. NULL results and counts of no rows are restored explicitly.
	{"unnest-subqueries", (*normalizer).unnestSubqueries},

	// Projections move above filters and joins, so that joins can be reordered. An expression gives the same value wherever
	// it is computed, unless it is random or checks a subquery, or an outer join fills its columns with NULL in between.
	{"lift-projections", stateless(liftProjections)},

	// Conditions move down, and are copied across equalities. One passes a grouping or a window only if it keeps or drops
	// whole groups, and never passes a limit. One that rejects NULL makes an outer join inner, as it drops all unmatched rows.
	{"push-filters", stateless(func(r algebra.Rel) algebra.Rel { return pushFilters(r, nil) })},

	// A condition such as TO_DAYS(at) > 739000 on a table with time ranges gains the bounds on the date itself that follow
	// from it, by which the shards skip ranges. The condition stays, and every row that passes it lies within the bounds.
	{"bound-dates", stateless(boundDates)},

	// Operators over no rows or known rows are computed now, by the same Go functions that the router runs later.
	// Random values, and expressions that fail, are left for then. An existence test is cut to the one row that decides it.
	{"simplify", stateless(Simplify)},

	// A search of a table gets the conditions by which its shards find the candidates in their indexes. Those hold for every row
	// that the search finds. The search itself stays, unless they hold for no other.
	{"use-text-indexes", (*normalizer).useTextIndexes},

	// A grouping that is joined to a filtered table first drops the keys which that table lacks. Only whole groups go,
	// and only those that would find no partner. The rule skips a side whose unmatched rows the join keeps.
	{"narrow-groupings", (*normalizer).narrowGroupings},

	// A small limit is repeated below a join that keeps every left row, if the order reads only that side.
	// Each left row gives at least one result row, so the first results come from the first left rows.
	{"push-limits", stateless(pushLimits)},

	// A join on expressions has its tables compute them as columns, by which rows can be routed. The values are the same,
	// as the expressions are not random and never move below an outer join that could fill their inputs with NULL.
	{"compute-join-keys", (*normalizer).computeKeys},

	// Where whole documents would travel, the members that the query reads are extracted beside their table. An extraction by
	// a constant path cannot fail, and gives NULL for NULL, so it is the same below a filter or any join.
	{"extract-members", (*normalizer).extractMembers},

	// Columns that nobody reads go. So does a mark join, or a left join on a unique key, whose columns nobody reads:
	// both return each left row exactly once. Grouping keys stay, as they decide the number of rows.
	{"prune", func(n *normalizer, r algebra.Rel) algebra.Rel { return prune(r, algebra.SetOf(n.needed...)) }},
}

// Options steers the rules. No option changes the rows.
type Options struct {
	Costs Costs
	// CountEachTime turns off check-subqueries-once, and MayNarrow turns on narrow-groupings.
	CountEachTime, MayNarrow bool
	// TextIndexMisleads, where set, picks the scans that must see other rows than their shards' full-text indexes have.
	TextIndexMisleads func(*algebra.Scan) bool
	// Trace, where set, is called after each rule, whether or not it has changed the tree.
	Trace func(rule string, before, after algebra.Rel)
}

// Costs tells the rules that are not always a gain where they are one. The rows are right whatever it answers.
type Costs interface {
	// BestKeySource picks the table by which to narrow the input of a grouping. It reports false if none is worthwhile.
	BestKeySource(input algebra.Rel, key *algebra.Column, sources []KeySource) (KeySource, bool)
	// NoteNarrowed records the right key of a narrowing semi-join, so that estimates do not count its filter twice.
	NoteNarrowed(key *algebra.Column)
	// CostlyToMove reports whether a tree reads so many rows that they should be routed or reduced by a key.
	CostlyToMove(r algebra.Rel) bool
	// ShardsCompute reports whether every shard can compute a tree.
	ShardsCompute(r algebra.Rel) bool
}

// Query normalizes a whole query, of which the needed columns are read.
// It also lists the keys whose uniqueness the query relies on, and which the plan must check.
func Query(r algebra.Rel, needed []*algebra.Column, options Options) (algebra.Rel, []DoubtedKey, error) {
	n := &normalizer{Options: options, needed: needed}
	r = n.run(queryRules, r)
	r = n.run(treeRules, r)
	return r, n.doubtedKeys, n.refusal
}

// Part normalizes a shared query that Query has left in place, or a tree that the planner has made.
func Part(r algebra.Rel, needed []*algebra.Column, options Options) (algebra.Rel, error) {
	n := &normalizer{Options: options, needed: needed}
	r = n.run(treeRules, r)
	return r, n.refusal
}

// ForEstimate applies just the rules without which a tree's size cannot be estimated.
func ForEstimate(r algebra.Rel) algebra.Rel { return pushFilters(unnest(expandUnions(r)), nil) }

type normalizer struct {
	Options
	needed      []*algebra.Column
	doubtedKeys []DoubtedKey
	// refusal is set by a rule that refuses the query. No further rule runs.
	refusal error
}

func (n *normalizer) run(rules []rule, r algebra.Rel) algebra.Rel {
	for _, rule := range rules {
		if n.refusal != nil {
			break
		}
		before := r
		r = rule.apply(n, before)
		if n.Trace != nil {
			n.Trace(rule.name, before, r)
		}
	}
	return r
}

func stateless(apply func(algebra.Rel) algebra.Rel) func(*normalizer, algebra.Rel) algebra.Rel {
	return func(_ *normalizer, r algebra.Rel) algebra.Rel { return apply(r) }
}

func (n *normalizer) scopeLocalIDs(r algebra.Rel) algebra.Rel {
	r, n.doubtedKeys, n.refusal = scopeIDs(r)
	return r
}

func (n *normalizer) checkSubqueries(r algebra.Rel) algebra.Rel {
	if n.CountEachTime {
		return r
	}
	return checkSubqueriesOnce(r)
}

func (n *normalizer) unnestSubqueries(r algebra.Rel) algebra.Rel {
	r = unnest(r)
	if algebra.ContainsRel(r, isOversized) {
		n.refusal = errTooManyJoins
	}
	return r
}
