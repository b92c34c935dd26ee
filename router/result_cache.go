package router

import (
	"context"
	"reflect"
	"slices"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/merge"
	"kintsugi/router/bind"
	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/router/results"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

// A query reads its tables' versions before their rows, so its answer is at least as new as those versions. A later query that
// reads the same versions knows that nothing was committed in between. It may take that answer, also one that is still being computed.

type (
	resultCache = results.Cache[resultKey, basis]
	resultEntry = results.Entry[basis]
)

func newResultCache(budget *backends.Budget) *resultCache {
	return results.New[resultKey, basis](int(budget.Results()))
}

// resultKey is what is known of a query before it is bound.
type resultKey struct {
	text, params, user, database, settings string
	// mode is the one in which the text was read. A prepared statement keeps it.
	mode parse.Mode
}

// basis is all else that an answer was computed from.
type basis struct {
	*sources
	versions txn.Versions
}

// cachedQuery is a client's query on its way through the result cache.
type cachedQuery struct {
	*statement
	key resultKey
	// inputs and named are filled in by binding.
	inputs bind.Inputs
	named  []schema.Name
	// seen is the basis that was last read from the shards.
	seen basis
	// claim is the entry that this query is to fill, if any. Asked says that it has had its chance to claim one.
	claim *resultEntry
	asked bool
}

// mostWaits bounds how often a query waits for an equal one that then fails. An error is not shared, as it may be the other's KILL.
const mostWaits = 2

// runCached is run, by way of the result cache.
func (s *statement) runCached(ctx context.Context, bound binding) (*Result, error) {
	client := clientOf(s.Session)
	if !s.mayUseCache(client) {
		return s.run(ctx, bound, s.execution.report)
	}
	q := &cachedQuery{statement: s, key: resultKey{
		text: s.Parsed.Text, params: encodeValues(s.Params), user: client.User, database: s.Session.Database(),
		settings: client.Settings, mode: s.Parsed.Mode(),
	}}
	if result, err := q.findUnplanned(ctx); result != nil || err != nil {
		return result, err
	}
	defer q.release(results.Abandoned)
	s.cached, s.Inputs = q, &q.inputs
	s.Admit = func(name schema.Name) error {
		q.named = append(q.named, name)
		return client.admit(name)
	}
	result, err := s.run(ctx, bound, s.execution.report)
	if err != nil || q.claim == nil {
		return result, err
	}
	result.Rows, err = s.results.Fill(q.key, q.claim, result.Rows, func() bool { return !q.usedStandIn() && !q.mirrorMayTrail() })
	return result, err
}

// mayUseCache leaves out a client that holds anything: it may have changes or a snapshot of its own, or keep an equal query waiting.
// It also leaves out one with temporary tables, which have no versions and may hide other tables.
func (s *statement) mayUseCache(client Client) bool {
	return client.CachesResults && !s.Parsed.Locks && !client.Holds() && s.Temporary == nil
}

// usedStandIn reports whether some rows may be older than the versions, which are the primaries'.
func (q *cachedQuery) usedStandIn() bool {
	return slices.ContainsFunc(q.execution.report.Progress().Stages, func(stage merge.StageReport) bool {
		return slices.ContainsFunc(stage.Work, func(work merge.Work) bool { return work.Server == merge.StandIn })
	})
}

// mirrorMayTrail reports whether a mirror's rows may be older than the versions. A mirror has all that its shards' logs had
// when the query began.
func (q *cachedQuery) mirrorMayTrail() bool {
	served := slices.ContainsFunc(q.mirrorUses, func(use plan.MirrorUse) bool { return use.Serves })
	return served && slices.ContainsFunc(q.seen.shards, q.showsCommitsEarly)
}

// showsCommitsEarly is true of MySQL, which shows a commit, with its versions, a moment before its log position has it.
func (r *Router) showsCommitsEarly(shard int) bool {
	dialect := r.cluster.Shards()[shard].Dialect()
	return !dialect.Embedded && dialect.VisibleCommits() == ""
}

// findUnplanned answers a query from what an equal one was found to read, and so spares it binding and planning.
func (q *cachedQuery) findUnplanned(ctx context.Context) (*Result, error) {
	entry := q.results.Get(q.key)
	if entry == nil || !entry.Basis.holdFor(q.statement) {
		return nil, nil
	}
	if err := q.readVersions(ctx, entry.Basis.sources); err != nil || q.seen.versions != entry.Basis.versions {
		return nil, err
	}
	result, outcome, err := q.await(ctx, entry)
	q.asked = outcome == results.Unfit
	return result, err
}

// findPlanned is told of each plan before it runs. It returns nil if the query is to run, perhaps with a claim.
func (q *cachedQuery) findPlanned(ctx context.Context, stages *algebra.Plan, fields []bind.Field) (*Result, error) {
	found := q.sourcesOf(stages, fields)
	if q.asked {
		// A query that is planned again may have its place in the queue, so it must not wait for another.
		if q.claim != nil && !found.equal(q.claim.Basis.sources) {
			q.release(results.Abandoned)
		}
		return nil, nil
	}
	q.asked = true
	if found == nil {
		return nil, nil
	}
	if !found.equal(q.seen.sources) {
		if err := q.readVersions(ctx, found); err != nil {
			return nil, err
		}
	}
	if q.seen.versions == "" {
		return nil, nil
	}
	serves := func(other basis) bool {
		return other.versions == q.seen.versions && found.equal(other.sources)
	}
	for range mostWaits {
		entry, claimed := q.results.Claim(q.key, basis{found, q.seen.versions}, len(q.key.text)+len(q.key.settings)+found.bytes(), serves)
		if claimed {
			q.claim = entry
			if !q.store.VersionsSuffice(ctx, found.tables, found.shards) {
				q.release(results.Unfit)
			}
			break
		}
		result, outcome, err := q.await(ctx, entry)
		if err != nil || outcome != results.Abandoned {
			return result, err
		}
	}
	return nil, nil
}

func (q *cachedQuery) await(ctx context.Context, entry *resultEntry) (*Result, results.Outcome, error) {
	rows, outcome, err := q.results.Await(ctx, entry)
	if rows == nil {
		return nil, outcome, err
	}
	return &Result{Fields: entry.Basis.fields, Rows: rows, Cached: true}, outcome, nil
}

// release gives up the claim, unless it has been filled.
func (q *cachedQuery) release(outcome results.Outcome) {
	if q.claim != nil {
		q.results.Close(q.key, q.claim, outcome)
		q.claim = nil
	}
}

// readVersions sets seen, after all the checks that a query's tables must pass. It leaves the versions empty if the cache is of no use.
func (q *cachedQuery) readVersions(ctx context.Context, read *sources) error {
	q.seen = basis{sources: read}
	t, err := q.join(false)
	if err != nil || t != nil && t.isolation != ReadCommitted {
		return err
	}
	reading, err := q.store.Read(ctx, read.tables)
	if outdated(err) || schema.HasCode(err, txn.ErrInDoubt) {
		return nil // A run knows when to try again.
	}
	if err != nil {
		return err
	}
	defer reading.Done()
	q.seen.versions = reading.Versions(ctx, read.shards)
	return context.Cause(ctx)
}

// sources is what a query was found to read when it was planned.
type sources struct {
	inputs bind.Inputs
	params []*algebra.Const
	// named has each table and view. Shards lists those that the plan may read.
	named  []definition
	tables []*schema.Table
	shards []int
	fields []bind.Field
}

// sourcesOf returns nil for a query whose answer is not to be kept.
func (q *cachedQuery) sourcesOf(stages *algebra.Plan, fields []bind.Field) *sources {
	// Asking for the versions would cost a lookup as much as its rows do.
	planned := stages.Tables()
	isLookup := len(stages.Stages) == 1 && stages.Together == nil && (len(planned) == 1 || len(stages.Stages[0].Shards) == 1) && plan.Light(stages)
	var viewShards []int
	for _, v := range q.heldViews {
		planned, viewShards = append(planned, v.Table), append(viewShards, v.Layout.Shards[0])
	}
	if isLookup || len(planned) == 0 || q.inputs.Unrepeatable || q.mayMissRows(stages) {
		return nil
	}
	found := &sources{inputs: q.inputs, params: q.Params, fields: fields, shards: slices.Concat(viewShards, stages.Together)}
	for _, stage := range stages.Stages {
		found.shards = append(found.shards, stage.Shards...)
	}
	names := slices.Concat(q.named, algebra.Map(planned, (*schema.Table).QualifiedName))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d, usable := q.definitionOf(name)
		if !usable {
			return nil
		}
		found.named = append(found.named, d)
		if d.table != nil {
			found.tables = append(found.tables, d.table)
		}
		// The plan may read a copy in its place, which an application's commit does not change.
		if d.table != nil && d.table.Adopted && !slices.Contains(planned, d.table) {
			found.shards = append(found.shards, d.layout.Shards...)
		}
	}
	slices.Sort(found.shards)
	found.shards = slices.Compact(found.shards)
	return found
}

// holdFor reports whether a statement with the same key would read the same, and may.
func (read *sources) holdFor(s *statement) bool {
	client := clientOf(s.Session)
	for _, then := range read.named {
		now, usable := s.definitionOf(then.name)
		if !usable || !now.equal(then) || client.admit(then.name) != nil {
			return false
		}
	}
	return reflect.DeepEqual(read.params, s.Params) && read.inputs.HoldIn(s.Session)
}

// equal is false for nil.
func (read *sources) equal(other *sources) bool {
	return read != nil && other != nil && slices.EqualFunc(read.named, other.named, definition.equal) &&
		slices.Equal(read.shards, other.shards) && reflect.DeepEqual(read.params, other.params) && reflect.DeepEqual(read.inputs, other.inputs)
}

func (read *sources) bytes() int {
	const fieldBytes = 256
	return 2*len(encodeValues(read.params)) + len(encodeValues(read.inputs.Values())) + len(read.fields)*fieldBytes
}

// encodeValues tells most lists of values apart, but not their types.
func encodeValues(values []*algebra.Const) string {
	var encoded []byte
	for _, c := range values {
		encoded = schema.AppendKey(encoded, c.Value, schema.BytewiseText)
	}
	return string(encoded)
}

// definition is what a name stands for: a table or a view.
type definition struct {
	name   schema.Name
	table  *schema.Table
	layout *shardmap.Layout
	view   *schema.View
}

// definitionOf reports false for a name that cannot be read now.
func (s *statement) definitionOf(name schema.Name) (d definition, usable bool) {
	table, layout, err := s.Catalog.Table(name)
	if err != nil {
		return d, false
	}
	if table != nil {
		return definition{name: name, table: table, layout: layout}, true
	}
	if views, ok := s.Catalog.(bind.ViewCatalog); ok {
		d = definition{name: name, view: views.View(name)}
	}
	return d, d.view != nil
}

// equal lets an own table have new statistics. An adopted one has no epoch, so any new description of it differs.
func (d definition) equal(other definition) bool {
	if d == other {
		return true
	}
	isOwn := func(t *schema.Table) bool { return t != nil && !t.Adopted && t.Epoch > 0 }
	return d.name == other.name && isOwn(d.table) && isOwn(other.table) && d.table.Epoch == other.table.Epoch
}
