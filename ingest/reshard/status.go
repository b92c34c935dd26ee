package reshard

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// State is how the move of a group stands.
type State string

// The states. A Planned group waits for an order, and a Queued one for its turn.
const (
	Planned  State = "planned"
	Queued   State = "queued"
	Copying  State = "copying"
	Checking State = "checking"
	Clearing State = "clearing"
	Paused   State = "paused"
	Failed   State = "failed"
)

// Status tells of one group. One without tables stands for those that cannot be planned.
type Status struct {
	Tables []schema.Name
	// Change spells the placements of the first table.
	Change string
	State  State
	// RowsDone and RowsTotal are those of the present state.
	RowsDone, RowsTotal, Bytes int64
	// Left is negative where it is not known.
	Left  time.Duration
	Error string
}

// Status lists the groups that are moving or are to move. It is empty once all tables lie as the topology says.
func (r *Resharder) Status(ctx context.Context) (all []Status, err error) {
	if !r.hasWork() {
		return nil, nil
	}
	o, err := r.orders(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := r.store.MoveProgress(ctx)
	if err != nil {
		return nil, err
	}
	p, err := decodeProgress(stored)
	if err != nil {
		return nil, err
	}
	if o.isActive() && o.Topology != r.store.Topology().Fingerprint() {
		o.Task, o.Error = pause, "the move was ordered under another topology than this router's; run kintsugi reshard to go on by this one"
	}
	groups, fault := r.groupsOf(r.store.Catalog())
	for _, g := range groups {
		all = append(all, g.status(o, p))
	}
	if len(all) > 0 {
		if all[0].Error = o.Error; o.Task == failed {
			all[0].State = Failed
		}
	}
	if fault != nil {
		all = append(all, Status{State: Failed, Left: -1, Error: fault.Error()})
	}
	return all, nil
}

func (g Group) status(o *orders, p *progress) Status {
	s := Status{Tables: g.names(), Change: fmt.Sprint(g[0].From, " to ", g[0].To), State: Planned, Left: -1}
	s.RowsTotal, s.Bytes = g.size()
	m := g[0].move
	switch {
	case g.hasBegun(), p.Group == m.ID && o.Task == move:
		s.State = Copying
		if p.Group == cmp.Or(m.Group, m.ID) {
			s.State = p.State
			s.RowsDone, s.RowsTotal = p.rows()
			if p.Pace > 0 && o.Task == move {
				s.Left = time.Duration(p.workLeft() / p.Pace * float64(time.Second))
			}
		}
		if o.Task == cancel || m.Phase == catalog.Clearing || m.Phase == catalog.Dropping {
			s.State = Clearing
		}
		if o.Task == idle {
			s.State = Paused
		}
	case o.Task == move:
		s.State = Queued
	}
	if o.Task == pause || o.Task == failed {
		s.State = Paused
	}
	return s
}
