package cdc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kintsugi/ingest/cdc/source"
)

// reconcile settles what is left to do for each mapping, from what it was when its progress was stored.
func (s *session) reconcile(ctx context.Context) error {
	now := time.Now().UnixMicro()
	var feeds []*feed
	for _, m := range s.plan.Mappings {
		f := &feed{From: m.From.Name, To: m.To, Shape: m.Shape(), Layout: m.Layout(), Phase: waiting, At: now, First: true, mapping: m}
		if m.Derived {
			at := slices.IndexFunc(s.expansion.candidates, func(c *candidate) bool { return c.spec.From.Text == f.From })
			f.Derived = s.expansion.candidates[at].derivation
		}
		if s.SetAside > 0 {
			f.Admission = m.Admission()
		}
		if err := s.resume(ctx, f, s.progress.feedOf(f.From, f.To)); err != nil {
			return err
		}
		feeds = append(feeds, f)
	}
	s.progress.Feeds, s.progress.Served = feeds, s.taken.Serial
	return nil
}

// resume takes a new feed as far as the stored one, which may be nil, still counts.
func (s *session) resume(ctx context.Context, f, old *feed) (err error) {
	var earlier source.Fingerprint
	if old != nil {
		earlier = old.Fingerprint
	}
	var missed string
	if f.Fingerprint, missed, err = s.source.Compare(ctx, f.mapping.From, earlier); err != nil {
		return err
	}
	repairs, repairsAll := s.taken.repairsOf(f, s.progress.Served)
	ordered := repairsAll || s.taken.Copies[f.Shape.Target] > s.progress.Served
	switch {
	case old == nil || old.Shape.Target != f.Shape.Target:
		if ordered || f.mapping.HasLeftovers() || old != nil && f.Derived != nil {
			f.Phase, f.First = stale, false
		}
		return nil
	case old.Phase == waiting && !old.Again && !ordered:
		return nil
	}
	if at := slices.IndexFunc(old.Shape.Implicit, f.mapping.Defaults); at >= 0 && f.Derived == nil {
		return source.Stopf(`source table %s no longer has column %s, which filled that of table %s; `+
			`give it an expression under columns, even just "NULL", or drop it`, f.From, old.Shape.Implicit[at], f.To)
	}
	f.Rejects, f.First = old.Rejects, old.First && old.Phase != published
	if old.Phase != published {
		f.At = old.At
	}
	if old.Shape.Source != f.Shape.Source {
		missed = "it has been replaced, or has been out of the log for a while"
	}
	switch {
	case ordered, !s.progress.Started, old.Outdated, old.Phase == stale, old.Phase == emptying && old.Only == nil:
		f.Phase = stale
	case old.Shape.SoftDelete != f.Shape.SoftDelete, len(old.Rejects) > 0 && old.Admission != f.Admission:
		f.Phase = stale
	case missed != "":
		f.Phase = stale
		s.note(&gap{feed: *old, cause: missed})
	case old.Shape.Key != f.Shape.Key && (s.feeder != nil || f.Derived != nil):
		f.Phase = stale
	case old.Shape.Key != f.Shape.Key:
		return source.Stopf("the key of table %s is computed otherwise than when it was filled; put that back, or %s", f.To, source.CopyAgain)
	case f.mapping.MayCollide() && (old.Shape.Values != f.Shape.Values || old.Again && old.Phase != published):
		// A copy over the old rows would take another source row's key for its own, and overwrite or remove that row.
		f.Phase = stale
	case old.Shape.Values != f.Shape.Values && (old.Only != nil || repairs != nil), repairs != nil && old.Phase != published:
		f.Phase = stale
	case old.Shape.Values != f.Shape.Values:
		f.Again = true
	case repairs != nil:
		// The other rows stay, so the log goes on from where it is.
		f.Phase, f.Only = emptying, repairs
	default:
		f.Phase, f.At, f.First, f.Again, f.Cursor, f.Only = old.Phase, old.At, old.First, old.Again, old.Cursor, old.Only
	}
	return nil
}

// gap is a change to a feed's source table that the log does not give. A new copy makes up for it.
type gap struct {
	feed  feed
	cause string
}

func (g *gap) Error() string {
	return fmt.Sprintf("table %s is copied again, as the log lacks changes to source table %s: %s", g.feed.To, g.feed.From, g.cause)
}

// note has the feed copied again. One that was never stored starts over anyway.
func (g *gap) note(stored *progress) {
	if f := stored.feedOf(g.feed.From, g.feed.To); f != nil {
		f.discard()
	}
}
