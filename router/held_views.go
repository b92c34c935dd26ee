package router

import (
	"context"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/merge"
	"kintsugi/router/views"
	"kintsugi/schema"
)

// heldView is a serving view that the latest plan reads in the router's engine.
type heldView struct {
	*views.View
	held *views.Held
}

// overHeldViews has a query read the router's copies of its views, where there are some. It changes the query's scans.
func (s *statement) overHeldViews(query algebra.Rel) algebra.Rel {
	s.heldViews = nil
	if s.withoutHeldViews || clientOf(s.Session).Holds() {
		return query
	}
	for _, v := range s.servingViews() {
		held := s.holder.Find(v)
		if held == nil {
			continue
		}
		s.heldViews = append(s.heldViews, heldView{v, held})
		algebra.EachScan(query, map[*algebra.Shared]bool{}, func(scan *algebra.Scan) {
			if scan.Table == v.Table {
				scan.Table = held.Table
			}
		})
	}
	return query
}

// startOnHeldViews runs a plan first, and asks afterwards whether its copies were current. One that was not is not tried again.
func (s *statement) startOnHeldViews(ctx context.Context, stages *algebra.Plan, settings merge.Settings) (backends.Batches, error) {
	t, err := s.join(false)
	if err != nil {
		return nil, err
	}
	if t == nil || t.isolation == ReadCommitted {
		// A replica that stands in may be older than the copies, so a shard that is down calls for the ordinary plan.
		settings.Replicas = false
		rows, err := s.start(ctx, stages, settings)
		isCurrent := func(v heldView) bool { return s.holder.IsCurrent(ctx, v.View, v.held) }
		if !schema.HasCode(err, schema.ErrShardDown) && algebra.All(s.heldViews, isCurrent) {
			return rows, err
		}
		if err == nil {
			rows.Close()
		}
	}
	s.withoutHeldViews = true
	return nil, errOverlaid
}
