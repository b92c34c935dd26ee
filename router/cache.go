package router

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/router/bind"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// mostCached bounds the plans that are kept. The least recently used one goes first.
const mostCached = 2000

// planCache keeps plans by the shape of their statements. It never holds rows.
type planCache = lru.Cache[cacheKey, *cached]

func newPlanCache() *planCache {
	cache, _ := lru.New[cacheKey, *cached](mostCached) // It fails only on a size below 1.
	return cache
}

// cacheKey is all that a lookup's plan depends on, but for its conditions and its catalog.
type cacheKey struct {
	shape, database, zone string
	collation             schema.Collation
	mode, rowCap          schema.Value
	scansOnly, together   bool
	join                  plan.Strategy
	reduce                algebra.ReductionMethod
}

// cached is a lookup, which skips binding and planning, or the join orders of a larger query, which skip the search.
type cached struct {
	query  *bind.Query
	lookup *plan.Lookup
	table  *schema.Table
	orders *plan.JoinOrders
}

// cacheKey has no shape for a query that is not the client's whole statement.
func (s *statement) cacheKey(options plan.Options) cacheKey {
	mode, modeErr := s.Session.System("sql_mode", false)
	rowCap, capErr := s.Session.System("sql_select_limit", false)
	_, isQuery := s.Parsed.AST.(sqlparser.TableStatement)
	if !isQuery || !s.ForClient || modeErr != nil || capErr != nil || options.KeepAtRouter || s.Overlays != nil || s.Temporary != nil ||
		s.racesWriters {
		return cacheKey{}
	}
	return cacheKey{
		shape: s.Parsed.Shape(), database: s.Session.Database(), zone: s.Env.Zone, collation: s.Env.Collation,
		mode: mode.Value, rowCap: rowCap.Value, scansOnly: options.ScansOnly, join: options.Join, reduce: options.Reduce,
		together: options.Files != nil,
	}
}

// plan binds and plans a query, with what the cache has.
func (s *statement) plan(ctx context.Context, bound binding, options plan.Options) (*algebra.Plan, []bind.Field, error) {
	s.verdicts, s.heldViews = nil, nil
	key := s.cacheKey(options)
	entry, found := s.cache.Get(key)
	if found {
		if stages := s.reuse(ctx, entry, s.withNewShards(options)); stages != nil {
			return stages, entry.query.Fields, nil
		}
		options.KnownOrders = entry.orders
	}
	query, err := s.bind(ctx, bound)
	if err != nil {
		return nil, nil, err
	}
	if err := s.admitExplain(); err != nil {
		return nil, nil, err
	}
	options = s.withNewShards(options)
	options.FoundOrders = &plan.JoinOrders{}
	stages, err := plan.Build(ctx, s.overHeldViews(s.overViews(ctx, query.Rel)), query.Columns, options)
	if err != nil || key.shape == "" || s.servingViews() != nil {
		return stages, query.Fields, s.conceal(err)
	}
	if lookup := plan.LookupOf(stages); lookup != nil && query.IsLookup(s.Parsed.AST.(sqlparser.TableStatement)) {
		s.cache.Add(key, &cached{query: query, lookup: lookup, table: stages.Tables()[0]})
	} else if !options.FoundOrders.Empty() {
		s.cache.Add(key, &cached{orders: options.FoundOrders})
	}
	return stages, query.Fields, nil
}

// reuse returns nil where a cached lookup does not serve. The ordinary way then gives any error.
func (s *statement) reuse(ctx context.Context, entry *cached, options plan.Options) *algebra.Plan {
	query, ok := s.Parsed.AST.(*sqlparser.Select)
	if entry.lookup == nil || !ok || query.Where == nil {
		return nil
	}
	if s.Admit != nil && s.Admit(entry.table.QualifiedName()) != nil {
		return nil
	}
	if table, _, err := s.Catalog.Table(entry.table.QualifiedName()); err != nil || table != entry.table {
		return nil
	}
	conds, err := s.Conditions(ctx, query, entry.query)
	if err != nil {
		return nil
	}
	return entry.lookup.With(conds, options)
}
