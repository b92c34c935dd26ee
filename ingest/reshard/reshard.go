// Package reshard moves the rows of Kintsugi's tables until they lie as the topology says, while clients read and write them.
//
// An operator's order is stored on the authority. One router at a time follows it, as the txn.Mover, and takes each group of
// tables through the phases of a catalog.Move. Every step can be repeated, so any router may go on after another has died.
package reshard

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"kintsugi/schema"
	"kintsugi/txn"
)

const (
	// lookInterval is how often a router with tables to move looks at the orders.
	lookInterval = time.Second
	// mostFailures is how often in a row a move may fail, for a cause that does not pass by itself, before it stops.
	mostFailures = 3
)

// Sampler sees to it that a table has statistics that still hold.
type Sampler func(ctx context.Context, name schema.Name) error

// Resharder is one router's part in moving rows. Any number of goroutines may use it.
type Resharder struct {
	store  *txn.Store
	sample Sampler
	// ordered tells Run of an order that was given through this router.
	ordered chan struct{}
}

// New makes one that moves nothing until it is run.
func New(store *txn.Store, sample Sampler) *Resharder {
	return &Resharder{store: store, sample: sample, ordered: make(chan struct{}, 1)}
}

// Run follows the orders until the context ends.
func (r *Resharder) Run(ctx context.Context) {
	failures, ordered := 0, false
	for {
		if ordered || r.hasWork() {
			if ordered = r.attend(ctx, &failures); ordered {
				continue
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.ordered:
			ordered = true
		case <-time.After(lookInterval):
		}
	}
}

// hasWork spares the authority any question while all tables lie as they should.
func (r *Resharder) hasWork() bool {
	for _, t := range r.store.Catalog().All() {
		if t.IsMoving() || t.Misplaced {
			return true
		}
	}
	return false
}

// attend follows the stored order, unless another router does. It reports whether a new one has come meanwhile.
func (r *Resharder) attend(ctx context.Context, failures *int) (ordered bool) {
	o, err := r.orders(ctx)
	if err != nil || !o.isActive() || o.Topology != r.store.Topology().Fingerprint() {
		return false
	}
	mover, err := r.store.Mover(ctx)
	if err != nil {
		return false
	}
	defer mover.Release()
	err = r.untilNewOrder(ctx, o, func(ctx context.Context) error { return r.newSession(mover, o).run(ctx) })
	switch {
	case ctx.Err() != nil:
		return false
	case errors.Is(err, errNewOrder):
		*failures = 0
		return true
	case err == nil:
		*failures = 0
		r.report(ctx, o, idle, "")
	case passes(err):
		slog.Warn("the move of rows is held up", "cause", err)
		r.report(ctx, o, o.Task, err.Error())
	case *failures+1 < mostFailures:
		*failures++
	default:
		*failures = 0
		slog.Error("the move of rows has stopped", "cause", err)
		r.report(ctx, o, failed, err.Error())
	}
	return false
}

// passes reports whether a failure may end without an operator's help.
func passes(err error) bool {
	return schema.HasCode(err, schema.ErrShardDown, schema.ErrLockTimeout, schema.ErrDeadlock, schema.ErrBusy,
		txn.ErrChanged, txn.ErrInDoubt, txn.ErrLeaseLost)
}

// sleep fails if the context ends first.
func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}
