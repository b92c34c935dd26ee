package reshard

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"kintsugi/catalog"
	"kintsugi/schema"
)

const (
	ordersName = catalog.ReservedPrefix + "move orders"
	// storedFormat is the version of the orders and of the progress.
	storedFormat = 1
)

// task is what the routers are to do about tables that move, or should.
type task string

const (
	idle   task = ""
	move   task = "move"
	cancel task = "cancel"
	pause  task = "pause"
	failed task = "failed"
)

// orders is what an operator has last asked for, and what has come of it.
type orders struct {
	Format int `json:"format"`
	// Serial counts the operators' orders.
	Serial int64 `json:"serial"`
	Task   task  `json:"task,omitempty"`
	// Rate limits the rows a second, unless it is 0.
	Rate int `json:"rate,omitempty"`
	// Topology is the fingerprint of the topology that the operator meant. A router with another leaves the order alone.
	Topology string `json:"topology,omitempty"`
	// Error says why the task has failed, or is held up.
	Error string `json:"error,omitempty"`
}

func (o *orders) isActive() bool { return o.Task == move || o.Task == cancel }

var errUnreadable = schema.ErrUnknown.Errorf("the stored state of the move is damaged, or of a later release; upgrade Kintsugi")

func decodeOrders(stored []byte) (*orders, error) {
	o := &orders{Format: storedFormat}
	if stored != nil && (json.Unmarshal(stored, o) != nil || o.Format > storedFormat) {
		return nil, errUnreadable
	}
	return o, nil
}

func (r *Resharder) orders(ctx context.Context) (*orders, error) {
	stored, err := r.store.Position(ctx, ordersName)
	if err != nil {
		return nil, err
	}
	return decodeOrders(stored)
}

func (r *Resharder) editOrders(ctx context.Context, edit func(*orders)) error {
	return r.store.EditPosition(ctx, ordersName, func(stored []byte) ([]byte, error) {
		o, err := decodeOrders(stored)
		if err != nil {
			return nil, err
		}
		edit(o)
		return json.Marshal(o)
	})
}

// SameRate keeps the rate of a move that has been started. A new move has no limit.
const SameRate = -1

// Start has the rows moved, at no more than so many a second unless that is 0. It also resumes a move, and changes its rate.
func (r *Resharder) Start(ctx context.Context, rate int) error {
	groups, err := r.Plan(ctx)
	if err != nil || len(groups) == 0 {
		return err
	}
	return r.order(ctx, move, rate)
}

// Pause stops the work until the next Start. Writers go on logging their changes to a table that is being copied.
func (r *Resharder) Pause(ctx context.Context) error { return r.orderIfMoving(ctx, pause) }

// Cancel leaves every table where it is served now, and has the rows that it has elsewhere removed.
func (r *Resharder) Cancel(ctx context.Context) error { return r.orderIfMoving(ctx, cancel) }

func (r *Resharder) orderIfMoving(ctx context.Context, next task) error {
	if !r.hasWork() {
		return nil
	}
	return r.order(ctx, next, SameRate)
}

func (r *Resharder) order(ctx context.Context, next task, rate int) error {
	topology := r.store.Topology().Fingerprint()
	err := r.editOrders(ctx, func(o *orders) {
		if rate == SameRate {
			rate = o.Rate
		}
		if o.Task != next || o.Rate != rate || o.Topology != topology {
			*o = orders{Format: storedFormat, Serial: o.Serial + 1, Task: next, Rate: rate, Topology: topology}
		}
	})
	select {
	case r.ordered <- struct{}{}:
	default:
	}
	return err
}

// report stores what has come of an order, unless another has followed. If it cannot, the order is taken up again.
func (r *Resharder) report(ctx context.Context, taken *orders, next task, failure string) {
	_ = r.editOrders(ctx, func(o *orders) {
		switch {
		case o.Serial != taken.Serial:
		case next == idle:
			*o = orders{Format: storedFormat, Serial: o.Serial}
		default:
			o.Task, o.Error = next, failure
		}
	})
}

var errNewOrder = errors.New("the move has a new order")

// untilNewOrder ends the work, with errNewOrder, once an order follows the one that was taken.
func (r *Resharder) untilNewOrder(ctx context.Context, taken *orders, work func(context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case <-r.ordered:
		case <-time.After(lookInterval):
		}
		if o, err := r.orders(ctx); err == nil && o.Serial != taken.Serial {
			end(errNewOrder)
			return errors.Join(errNewOrder, <-done)
		}
	}
}
