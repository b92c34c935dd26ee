package cdc

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"kintsugi/catalog"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
	"kintsugi/txn"
)

const (
	ordersFormat = 1
	// ordersPrefix starts the name under which a pipeline's orders are stored.
	ordersPrefix = "orders for pipeline "
	// ordersInterval is how often a router looks for orders that another has stored.
	ordersInterval = time.Second
)

// orders is what operators have asked of a pipeline. It is stored as JSON beside the progress, under a lease
// of its own that is held only for an edit. So any router can give an order, and the pipeline's holder finds it.
type orders struct {
	Format int `json:"format"`
	// Serial counts the edits.
	Serial int64 `json:"serial"`
	// Halt is empty for a pipeline that is to run.
	Halt State `json:"halt,omitempty"`
	// Removed marks a dropped pipeline that has left a router's topology. It starts afresh when one lists it again.
	Removed bool `json:"removed,omitempty"`
	// CopyAll is the serial number of the last order to copy everything from a new position. Copies has that of the last
	// order to copy a table, by the table's id, so that TRUNCATE makes an end of one that cannot be carried out.
	CopyAll int64            `json:"copy_all,omitempty"`
	Copies  map[string]int64 `json:"copies,omitempty"`
	// Verification is the one that a client waits for.
	Verification *verification `json:"verification,omitempty"`
	// Restoring keeps the pipeline waiting for as long as a router holds the lease of its restore.
	Restoring bool `json:"restoring,omitempty"`
}

// lastCopy is the serial number of the last order to copy anything.
func (o *orders) lastCopy() int64 {
	return slices.Max(slices.AppendSeq([]int64{o.CopyAll}, maps.Values(o.Copies)))
}

// copyTable also forgets the orders for tables that are gone.
func (o *orders) copyTable(current *catalog.Catalog, table schema.Name) {
	copies := map[string]int64{current.ID(table): o.Serial}
	for name := range current.All() {
		if id := current.ID(name); name != table && o.Copies[id] > 0 {
			copies[id] = o.Copies[id]
		}
	}
	o.Copies = copies
}

func decodeOrders(stored []byte) (*orders, error) {
	o := &orders{Format: ordersFormat}
	if stored == nil {
		return o, nil
	}
	if err := json.Unmarshal(stored, o); err != nil || o.Format > ordersFormat {
		return nil, source.Stopf("its stored orders are damaged, or of a later release; upgrade Kintsugi, or give the pipeline a new name")
	}
	return o, nil
}

func readOrders(ctx context.Context, store *txn.Store, pipeline string) (*orders, error) {
	stored, err := store.Position(ctx, ordersPrefix+pipeline)
	if err != nil {
		return nil, err
	}
	return decodeOrders(stored)
}

func editOrders(ctx context.Context, store *txn.Store, pipeline string, edit func(*orders)) error {
	return store.EditPosition(ctx, ordersPrefix+pipeline, func(stored []byte) ([]byte, error) {
		o, err := decodeOrders(stored)
		if err != nil {
			return nil, err
		}
		o.Serial++
		edit(o)
		return json.Marshal(o)
	})
}

// errOrdered ends a session that has new orders.
var errOrdered = errors.New("the pipeline has new orders")

// orders gives those that are stored. The pipeline of a shard's mirrors takes none.
func (p *pipeline) orders(ctx context.Context) (*orders, error) {
	if p.feeder != nil {
		return &orders{}, nil
	}
	return readOrders(ctx, p.store, p.Name)
}

// order edits the pipeline's orders, and has this router heed them at once.
func (p *pipeline) order(ctx context.Context, edit func(*orders)) error {
	if err := editOrders(ctx, p.store, p.Name, edit); err != nil {
		return err
	}
	p.forgetView()
	select {
	case p.ordered <- struct{}{}:
	default:
	}
	return nil
}

// awaitOrders gives the first orders that follow those of a serial number, or nil once the context has ended.
func (p *pipeline) awaitOrders(ctx context.Context, serial int64) *orders {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-p.ordered:
		case <-time.After(ordersInterval):
		}
		if o, err := p.orders(ctx); err == nil && o.Serial != serial {
			return o
		}
	}
}

// rest waits for some time, or until there are new orders, which it reports.
func (p *pipeline) rest(ctx context.Context, pause time.Duration, serial int64) bool {
	limited, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	return p.awaitOrders(limited, serial) != nil
}

// heedOrders ends the session at an order that it cannot follow on its way.
func (s *session) heedOrders(ctx context.Context) {
	for o := s.taken; o != nil; o = s.awaitOrders(ctx, o.Serial) {
		if o.Halt != "" || o.Restoring || o.lastCopy() > s.taken.Serial || o.awaitedVerification() != s.taken.awaitedVerification() {
			s.end(errOrdered)
		}
	}
}
