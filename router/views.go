package router

import (
	"context"
	"slices"
	"strings"
	"sync"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/router/plan"
	"kintsugi/router/views"
	"kintsugi/schema"
)

// boundViews is the materialized views of one catalog.
type boundViews struct {
	catalog *catalog.Catalog
	views   []*views.View
}

// viewsOf leaves out a view that cannot be read now. Its tables then serve, or give their own error.
func (r *Router) viewsOf(ctx context.Context, current *catalog.Catalog) []*views.View {
	if known := r.views.Load(); known != nil && known.catalog == current {
		return known.views
	}
	bound := &boundViews{catalog: current}
	for _, viewTable := range current.ViewTables() {
		v, err := views.Open(context.WithoutCancel(ctx), current, r.Database(), viewTable)
		if err == nil && viewTable.Fault == nil && viewTable.Doubt == nil {
			bound.views = append(bound.views, v)
		}
	}
	r.views.Store(bound)
	return bound.views
}

// overViews gives a query that reads materialized views where they serve. The query has been bound over their tables,
// so the account may read all that it gets from them.
func (s *statement) overViews(ctx context.Context, query algebra.Rel) algebra.Rel {
	return s.overCurrentViews(ctx, query, s.whyNotCurrent)
}

func (s *statement) overCurrentViews(ctx context.Context, query algebra.Rel, whyNotCurrent func(*views.View) string) algebra.Rel {
	s.verdicts = nil
	current := s.store.Catalog()
	// A write and a locking read must lock the rows that they read.
	if len(current.ViewTables()) == 0 || s.withoutViews || s.operation.Writes || s.Parsed.Locks {
		return query
	}
	setting, err := s.Session.System("kintsugi_views", false)
	if err != nil || strings.EqualFold(setting.Value.Text(), "off") {
		return query
	}
	query, s.verdicts = views.Serve(query, s.viewsOf(ctx, current), whyNotCurrent)
	if len(s.verdicts) > 1 {
		// The smallest view serves, so their sizes must be known.
		for _, verdict := range s.verdicts {
			s.stats.Use(verdict.View.Table)
		}
	}
	return query
}

// obstacleOf is what keeps every statement from reading a view at once, or "".
func (r *Router) obstacleOf(v *views.View) string {
	switch {
	case len(v.Mirrors) > 0:
		return r.whyNotYet(v)
	case r.store.Down(v.Layout.Shards[0]) != nil:
		return "its shard is down"
	}
	return ""
}

// whyNotCurrent is empty if a view has the rows that the statement is to see.
func (s *statement) whyNotCurrent(v *views.View) string {
	t := clientOf(s.Session).Transaction
	switch obstacle := s.obstacleOf(v); {
	case obstacle != "" || t == nil:
		return obstacle
	case t.isolation == Serializable:
		return "a SERIALIZABLE transaction locks the tables that it reads"
	case len(t.changed(v.SourceTables())) > 0:
		return "it gets this transaction's changes only at the commit"
	case t.HasSnapshot() && t.checkCovered([]*schema.Table{v.Table}) != nil:
		return "it is newer than this transaction's snapshot"
	}
	return ""
}

// awaitsMirrors is the obstacle of a view that could serve after a round of its mirrors. Only a mirroredQuery removes it.
const awaitsMirrors = "its mirrors do not serve"

// whyNotYet is never empty, as a view that follows mirrors may lack the latest commits.
func (r *Router) whyNotYet(v *views.View) string {
	attached := v.Inputs != nil
	for _, base := range v.MirroredTables() {
		m, err := r.pipelines.Mirrors.Find(base)
		if err != nil {
			return "the mirror of " + string(base.QualifiedName()) + " cannot serve: " + err.Error()
		}
		attached = attached && m.ID == v.Mirrors[base.QualifiedName()].ID
	}
	if !attached {
		return "it has yet to be computed from its mirrors; if that fails, the router's log gives the cause"
	}
	return awaitsMirrors
}

// servingViews lists those that the latest plan reads.
func (s *statement) servingViews() (serving []*views.View) {
	for _, verdict := range s.verdicts {
		if verdict.Obstacle == "" {
			serving = append(serving, verdict.View)
		}
	}
	return serving
}

// withSources adds to a plan's tables those behind its views: whatever keeps a query off a table keeps it off the table's views.
func (s *statement) withSources(tables []*schema.Table) []*schema.Table {
	for _, v := range s.servingViews() {
		tables = slices.Concat(tables, v.Inputs)
	}
	return tables
}

// viewUsage counts, by view, the queries that have read it.
type viewUsage struct {
	mu     sync.Mutex
	served map[schema.Name]int64
}

func (u *viewUsage) count(serving []*views.View) {
	for _, v := range serving {
		u.mu.Lock()
		if u.served == nil {
			u.served = map[schema.Name]int64{}
		}
		u.served[v.Name]++
		u.mu.Unlock()
	}
}

// ViewStatus is how a materialized view does.
type ViewStatus struct {
	*catalog.Materialization
	// Obstacle is why no query can read it now, or "".
	Obstacle string
	// Served counts the queries that have read a view of its name.
	Served int64
}

// Views lists the materialized views in order of name.
func (r *Router) Views(ctx context.Context) []ViewStatus {
	current := r.store.Catalog()
	obstacles := map[schema.Name]string{}
	for _, v := range r.viewsOf(ctx, current) {
		obstacles[v.Name] = r.obstacleOf(v)
	}
	r.viewUsage.mu.Lock()
	defer r.viewUsage.mu.Unlock()
	return algebra.Map(current.ViewTables(), func(viewTable *catalog.Table) ViewStatus {
		m := viewTable.Materializes()
		obstacle, readable := obstacles[m.View]
		switch {
		case !readable:
			obstacle = "it, or one of its tables, cannot be read"
		case obstacle == awaitsMirrors:
			obstacle = "" // A query waits for the next round.
		}
		return ViewStatus{m, obstacle, r.viewUsage.served[m.View]}
	})
}

// describeViews names only views of which the account may read the name and every table.
func (s *statement) describeViews() (described []plan.ViewUse) {
	for _, verdict := range s.verdicts {
		names := append(verdict.View.Sources(), verdict.View.Name)
		if s.Admit == nil || algebra.All(names, func(name schema.Name) bool { return s.Admit(name) == nil }) {
			use := plan.ViewUse{View: string(verdict.View.Name), Serves: verdict.Obstacle == "", Why: verdict.Obstacle}
			described = append(described, use)
		}
	}
	return described
}
