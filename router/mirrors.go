package router

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/ingest/cdc"
	"kintsugi/merge"
	"kintsugi/router/plan"
	"kintsugi/router/views"
	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/txn"
)

const (
	// mirrorPatience is how long a query waits for its mirrors before it reads the shards.
	mirrorPatience = 500 * time.Millisecond
	// onlyPatience is how long it waits under kintsugi_mirror = 'only', where it tries again every onlyPause.
	onlyPatience = 30 * time.Second
	onlyPause    = 25 * time.Millisecond
	// mixingPause is how long queries that mix mirrors with other tables read the shards, after a write has spoiled one.
	mixingPause = 10 * time.Second
)

// mirrorUsage is what the queries have made of the mirrors.
type mirrorUsage struct {
	// spoiledAt is when a query last had to drop its rows because it mixed mirrors with tables that were being written.
	spoiledAt atomic.Pointer[time.Time]

	mu     sync.Mutex
	counts map[schema.Name]MirrorCounts
}

// MirrorCounts counts the queries that were to read a mirror.
type MirrorCounts struct {
	Served, PassedOver int64
	// Waited is how long all of them together waited for it.
	Waited time.Duration
}

// MirrorStatus is how a table's mirror does.
type MirrorStatus struct {
	cdc.MirrorStatus
	MirrorCounts
}

// Mirrors lists the mirrors in the order of their tables' names.
func (r *Router) Mirrors() []MirrorStatus {
	all := r.pipelines.Mirrors.Status()
	r.mirrorUsage.mu.Lock()
	defer r.mirrorUsage.mu.Unlock()
	return algebra.Map(all, func(m cdc.MirrorStatus) MirrorStatus { return MirrorStatus{m, r.mirrorUsage.counts[m.Table]} })
}

func (u *mirrorUsage) count(q *mirroredQuery, served bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counts == nil {
		u.counts = map[schema.Name]MirrorCounts{}
	}
	for _, base := range q.bases {
		counts := u.counts[base.QualifiedName()]
		counts.Waited += q.waited
		if served {
			counts.Served++
		} else {
			counts.PassedOver++
		}
		u.counts[base.QualifiedName()] = counts
	}
}

// mirroredQuery is a query's try at reading mirrors in place of some of its tables.
type mirroredQuery struct {
	*statement
	bound   binding
	options plan.Options
	// bases lists the query's tables that have mirrors.
	bases []*schema.Table
	// only says that the query is to fail rather than read those.
	only   bool
	waited time.Duration
	// baseVerdicts are those of the plan over the base tables.
	baseVerdicts []views.Verdict

	// The rest is set by planOnMirrors.
	mirrors []*cdc.Mirror
	stages  *algebra.Plan
	// mixed says that the plan also reads other tables. Shared lists the shards that hold such a table and also feed a mirror.
	mixed  bool
	shared []int
}

// newMirroredQuery takes the plan over the base tables. It returns nil where that is to run.
func (s *statement) newMirroredQuery(bound binding, stages *algebra.Plan, options plan.Options) *mirroredQuery {
	s.mirrorUses = nil
	if !s.topology.HasMirrors() || s.operation.Writes {
		return nil
	}
	q := &mirroredQuery{statement: s, bound: bound, options: options, baseVerdicts: s.verdicts}
	viewAwaits := slices.ContainsFunc(s.verdicts, func(verdict views.Verdict) bool { return verdict.Obstacle == awaitsMirrors })
	if s.servingViews() != nil && !viewAwaits {
		return nil
	}
	q.findBases(stages)
	setting, err := s.Session.System("kintsugi_mirror", false)
	if err != nil || len(q.bases) == 0 {
		return nil
	}
	q.only = strings.EqualFold(setting.Value.Text(), "only")
	switch {
	case strings.EqualFold(setting.Value.Text(), "off"):
		q.note(errors.New("kintsugi_mirror is off"))
	case !q.only && !viewAwaits && plan.Light(stages):
		q.note(errors.New("the query reads few rows"))
	case !q.only && plan.Calls(stages, functions.TextIndexFunction):
		q.note(errors.New("the query uses a full-text index of the shards"))
	default:
		return q
	}
	return nil
}

// findBases also takes the tables of views that await their mirrors, as another view may hide those from the plan.
func (q *mirroredQuery) findBases(stages *algebra.Plan) {
	tables := stages.Tables()
	for _, verdict := range q.baseVerdicts {
		if verdict.Obstacle == awaitsMirrors {
			tables = slices.Concat(tables, verdict.View.MirroredTables())
		}
	}
	for _, table := range tables {
		if table.AtRouter == "" && q.topology.Mirrors(table.QualifiedName()) && q.baseAt(table) < 0 {
			q.bases = append(q.bases, table)
		}
	}
}

// baseAt finds a table among the bases, or gives -1.
func (q *mirroredQuery) baseAt(table *schema.Table) int {
	return slices.IndexFunc(q.bases, func(base *schema.Table) bool {
		return base == table || base.QualifiedName() == table.QualifiedName() && table.AtRouter == "" && catalog.SameColumns(base, table)
	})
}

// note tells EXPLAIN why the mirrors do not serve, or with nil that they do.
func (q *mirroredQuery) note(why error) {
	if why != nil {
		q.verdicts = q.baseVerdicts
	}
	q.mirrorUses = algebra.Map(q.bases, func(base *schema.Table) plan.MirrorUse {
		if why == nil {
			return plan.MirrorUse{Table: string(base.QualifiedName()), Serves: true}
		}
		return plan.MirrorUse{Table: string(base.QualifiedName()), Why: why.Error()}
	})
}

// startFastest starts a query over mirrors where they serve, and otherwise by its plan over the base tables.
func (s *statement) startFastest(
	ctx context.Context, bound binding, stages *algebra.Plan, options plan.Options, settings merge.Settings,
) (rows backends.Batches, err error) {
	switch q := s.newMirroredQuery(bound, stages, options); {
	case len(s.heldViews) > 0:
		rows, err = s.startOnHeldViews(ctx, stages, settings)
	case q != nil:
		rows, err = q.startOrPassOver(ctx, stages, settings)
	default:
		rows, err = s.start(ctx, stages, settings)
	}
	if err == nil {
		s.viewUsage.count(s.servingViews())
	}
	return rows, err
}

func (q *mirroredQuery) startOrPassOver(ctx context.Context, stages *algebra.Plan, settings merge.Settings) (backends.Batches, error) {
	patience := mirrorPatience
	if q.only {
		patience = onlyPatience
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(onlyPause) {
		rows, err := q.startOnMirrors(ctx, deadline, settings)
		unusable, passedOver := errors.AsType[*cdc.Unusable](err)
		switch {
		case err == nil:
			q.note(nil)
			q.mirrorUsage.count(q, true)
			return rows, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !passedOver:
			return nil, err
		case q.only && !unusable.Lasts && time.Now().Before(deadline):
			if q.basesChanged() {
				return nil, txn.ErrChanged.Errorf("Table definition has changed, please retry transaction")
			}
			continue
		}
		q.note(err)
		q.mirrorUsage.count(q, false)
		if q.only {
			return nil, q.refusal(err)
		}
		return q.start(ctx, stages, settings)
	}
}

// basesChanged reports whether the query must be bound again before any mirror can serve it.
func (q *mirroredQuery) basesChanged() bool {
	return slices.ContainsFunc(q.bases, func(base *schema.Table) bool {
		now := q.store.Catalog().Lookup(base.QualifiedName())
		return now == nil || !catalog.SameColumns(now.Schema, base)
	})
}

func (q *mirroredQuery) refusal(why error) error {
	names := algebra.Map(q.bases, func(base *schema.Table) string { return string(base.QualifiedName()) })
	return catalog.ErrWithheld.Errorf("the mirror of %s cannot serve: %v. To read the shards, SET kintsugi_mirror = 'auto'",
		strings.Join(names, ", "), why)
}

// planOnMirrors fails with cdc.Unusable where the mirrors cannot serve, as far as is known without asking a shard.
func (q *mirroredQuery) planOnMirrors(ctx context.Context) error {
	if err := q.checkTransaction(); err != nil {
		return err
	}
	q.mirrors = nil
	for _, base := range q.bases {
		if _, layout, _ := q.Catalog.Table(base.QualifiedName()); layout != nil && (layout.InDoubt() || len(layout.LocalIDs) > 0) {
			return &cdc.Unusable{Why: "the placement of " + base.Name + " is in doubt; run kintsugi check", Lasts: true}
		}
		m, err := q.pipelines.Mirrors.Find(base)
		if err != nil {
			return q.about(base, err)
		}
		q.mirrors = append(q.mirrors, m)
	}
	query, err := q.bound(ctx)
	if err != nil {
		return err
	}
	rel := q.overCurrentViews(ctx, query.Rel, q.whyNotAtCut)
	algebra.EachScan(rel, map[*algebra.Shared]bool{}, q.redirect)
	q.stages, err = plan.Build(ctx, rel, query.Columns, q.options)
	if err != nil {
		return err
	}
	return q.inspectPlan()
}

// whyNotAtCut is empty for a view that may be read beside the query's mirrors.
func (q *mirroredQuery) whyNotAtCut(v *views.View) string {
	why := q.whyNotCurrent(v)
	if why == "" && slices.ContainsFunc(v.Inputs, func(input *schema.Table) bool { return q.baseAt(input) >= 0 }) {
		return "the query reads the mirror of one of its tables"
	}
	if why != awaitsMirrors {
		return why
	}
	for _, followed := range v.Mirrors {
		if !slices.ContainsFunc(q.mirrors, func(m *cdc.Mirror) bool { return m.ID == followed.ID }) {
			return why
		}
	}
	return ""
}

// about names the mirror that is at fault, where there are several.
func (q *mirroredQuery) about(base *schema.Table, err error) error {
	unusable, ok := errors.AsType[*cdc.Unusable](err)
	if !ok || len(q.bases) == 1 {
		return err
	}
	return &cdc.Unusable{Why: "for " + string(base.QualifiedName()) + ", " + unusable.Why, Lasts: unusable.Lasts}
}

// checkTransaction admits only a query that is to see the latest commits, and nothing else.
func (q *mirroredQuery) checkTransaction() error {
	if q.Parsed.Locks || clientOf(q.Session).Holds() {
		return &cdc.Unusable{Why: "the query takes locks, or its session has locks, changes or a snapshot", Lasts: true}
	}
	t, err := q.join(false)
	if t != nil && t.isolation != ReadCommitted {
		return &cdc.Unusable{Why: "a transaction above READ COMMITTED reads its own snapshot", Lasts: true}
	}
	return err
}

// redirect has a scan read its table's mirror. The tree has just been bound, so nothing else holds the scan.
func (q *mirroredQuery) redirect(scan *algebra.Scan) {
	at := q.baseAt(scan.Table)
	if at < 0 {
		return
	}
	m := q.mirrors[at]
	scan.Table, scan.Layout, scan.Ordinals = m.Table, m.Layout, slices.Clone(scan.Ordinals)
	if i := slices.Index(scan.Ordinals, shardmap.ShardOrdinal); i >= 0 {
		scan.Ordinals[i] = m.ShardOrdinal()
	}
}

// inspectPlan looks at the columns and the other tables that the plan over the mirrors reads.
func (q *mirroredQuery) inspectPlan() error {
	var scans []*algebra.Scan
	for _, stage := range q.stages.Stages {
		collect := func(scan *algebra.Scan) { scans = append(scans, scan) }
		algebra.EachScan(stage.Root, map[*algebra.Shared]bool{}, collect)
	}
	q.mixed, q.shared = false, nil
	for _, scan := range scans {
		at := slices.IndexFunc(q.mirrors, func(m *cdc.Mirror) bool { return m.Table == scan.Table })
		if at < 0 {
			q.noteOtherTable(scan)
			continue
		}
		for _, ordinal := range scan.Ordinals {
			if err := q.mirrors[at].CheckColumn(ordinal); err != nil {
				return q.about(q.bases[at], err)
			}
		}
	}
	spoiledAt := q.mirrorUsage.spoiledAt.Load()
	if q.mixed && !q.only && spoiledAt != nil && time.Since(*spoiledAt) < mixingPause {
		return errMixed
	}
	return nil
}

var errMixed = &cdc.Unusable{Why: "the query also reads a table without a mirror, and the shards are being written; mirror that one too"}

func (q *mirroredQuery) noteOtherTable(scan *algebra.Scan) {
	// A view that is fed by mirrors alone is at their cut.
	isAtCut := func(v *views.View) bool { return v.Table == scan.Table && len(v.Mirrors) == len(v.Inputs) }
	if scan.Table.OnNoShard() || slices.ContainsFunc(q.servingViews(), isAtCut) {
		return
	}
	q.mixed = true
	for _, shard := range scan.Layout.Shards {
		if slices.ContainsFunc(q.mirrors, func(m *cdc.Mirror) bool { return slices.Contains(m.Shards, shard) }) {
			q.shared = append(q.shared, shard)
		}
	}
}

// startOnMirrors fails with cdc.Unusable unless the rows are provably those of the base tables.
func (q *mirroredQuery) startOnMirrors(ctx context.Context, deadline time.Time, settings merge.Settings) (backends.Batches, error) {
	if err := q.planOnMirrors(ctx); err != nil {
		return nil, err
	}
	// Whatever keeps a query off a table keeps it off the mirror, and DDL on the table waits until the mirror's snapshot is open.
	reading, err := q.store.Read(ctx, q.bases)
	if err != nil {
		return nil, err
	}
	defer reading.Done()
	cut, err := q.awaitCut(ctx, time.Until(deadline))
	if err != nil {
		return nil, err
	}
	if len(q.stages.Stages) > 1 {
		for _, table := range q.stages.Tables() {
			q.stats.Use(table)
		}
	}
	settings.Replicas = false
	rows, err := q.readLatest(ctx, q.stages, settings)
	// Where another table may be at fault, the run on the shards will tell.
	unreadable := outdated(err) || schema.HasCode(err, catalog.ErrWithheld, schema.ErrShardDown)
	if unreadable && (!q.mixed || !q.only) || q.mirrorsLeft(err, cut) {
		return nil, &cdc.Unusable{Why: "it is being copied"}
	}
	if err != nil {
		return nil, err
	}
	err = reading.Check()
	// The log of a shard has the strays of a move too.
	if err == nil && reading.ConfirmSnapshots(ctx, nil, nil) != nil {
		err = &cdc.Unusable{Why: "its table's rows are moving"}
	}
	if err == nil {
		err = q.checkViewsAttached()
	}
	if err == nil {
		err = q.checkCut(ctx, cut)
	}
	if err != nil {
		rows.Close()
		return nil, err
	}
	return rows, nil
}

// checkViewsAttached runs once the snapshots are open. A commit leaves out a view only after the catalog shows it as detached.
func (q *mirroredQuery) checkViewsAttached() error {
	current := q.store.Catalog()
	for _, v := range q.servingViews() {
		m := current.Entry(v.Table.QualifiedName()).Materializes
		if m == nil || current.Inputs(m) == nil {
			return &cdc.Unusable{Why: "a materialized view has just stopped following it"}
		}
	}
	return nil
}

// mirrorsLeft reports whether a failure may come from rows that the base tables never had together.
func (q *mirroredQuery) mirrorsLeft(failure error, cut *cdc.Cut) bool {
	return failure != nil && cut.Check(q.mirrors) != nil
}

func (q *mirroredQuery) awaitCut(ctx context.Context, patience time.Duration) (*cdc.Cut, error) {
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cut, err := q.pipelines.Mirrors.Await(limited, q.mirrors)
	q.waited += time.Since(began)
	return cut, err
}

// checkCut runs once the snapshots are open. Those of other tables fit the mirrors only if no commit came in between.
func (q *mirroredQuery) checkCut(ctx context.Context, cut *cdc.Cut) error {
	if err := cut.Check(q.mirrors); err != nil || !q.mixed {
		return err
	}
	later, err := q.awaitCut(ctx, mirrorPatience)
	if err != nil {
		return err
	}
	if !cut.Equals(later, q.shared) {
		q.mirrorUsage.spoiledAt.Store(new(time.Now()))
		return errMixed
	}
	return nil
}

// planFastest gives the plan that startFastest would try first.
func (s *statement) planFastest(ctx context.Context, bound binding, stages *algebra.Plan, options plan.Options) (*algebra.Plan, error) {
	q := s.newMirroredQuery(bound, stages, options)
	if q == nil {
		return stages, nil
	}
	err := q.planOnMirrors(ctx)
	q.note(err)
	if _, passedOver := errors.AsType[*cdc.Unusable](err); passedOver {
		return stages, nil
	}
	return q.stages, err
}
