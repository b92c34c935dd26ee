package reshard

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// role is what a table on a shard is to a move.
type role int

const (
	// receiver takes the copies of rows.
	receiver role = iota
	// arrivals and departures are the lists of catalog.Entry.
	arrivals
	departures
)

// destination is a table on a shard that the copy fills.
type destination struct {
	shard int
	role  role
}

// tableFor is nil for a list that the move does not need.
func (c *Change) tableFor(r role) *schema.Table {
	switch e := c.Table.Entry; r {
	case arrivals:
		return e.Arrivals()
	case departures:
		return e.Departures()
	default:
		return e.Receiver()
	}
}

// keepsInPlace reports whether a shard has its own rows and those that it gets in one table.
func (c *Change) keepsInPlace(shard int) bool { return !c.move.Rebuilds && c.flow.Stays(shard) }

// sources lists the shards whose rows must be read.
func (c *Change) sources() []int {
	if c.flow.From.Spread == shardmap.Replicated {
		if c.move.Rebuilds || c.move.Loses || len(c.flow.Newcomers()) > 0 {
			return []int{c.flow.From.First()}
		}
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.flow.From.Shards), func(shard int) bool {
		return !c.move.Rebuilds && slices.Equal(c.flow.Reach(shard), []int{shard})
	})
}

// holders lists the shards that have a source's rows before the move.
func (c *Change) holders(source int) []int {
	if c.flow.From.Spread == shardmap.Replicated {
		return c.flow.From.Shards
	}
	return []int{source}
}

// route is where the rows of one source go.
type route struct {
	*Change
	source int
	reach  []int
	types  []schema.Type
	// destinations has, by the number of a row's new shard, the tables that get the row or its key.
	destinations [][]destination
}

func (c *Change) routeFrom(source int) *route {
	r := &route{Change: c, source: source, reach: c.flow.Reach(source), types: c.Table.Schema.Types()}
	r.destinations = make([][]destination, len(c.flow.To.ShardNames))
	for _, shard := range c.flow.To.Shards {
		after := []int{shard}
		if c.flow.To.Spread == shardmap.Replicated {
			after = c.flow.To.Shards
		}
		r.destinations[shard] = c.between(c.holders(source), after)
	}
	return r
}

// between lists what must be filled for a row that lies on some shards, and is to lie on others.
func (c *Change) between(before, after []int) (destinations []destination) {
	for _, shard := range after {
		switch {
		case !c.keepsInPlace(shard):
			destinations = append(destinations, destination{shard, receiver})
		case !slices.Contains(before, shard):
			destinations = append(destinations, destination{shard, receiver}, destination{shard, arrivals})
		}
	}
	for _, shard := range before {
		if c.keepsInPlace(shard) && !slices.Contains(after, shard) {
			destinations = append(destinations, destination{shard, departures})
		}
	}
	return destinations
}

// belongs reports whether the old layout has a row on the source.
func (r *route) belongs(rows arrow.RecordBatch, row int) bool {
	from := r.flow.From
	if from.Key < 0 {
		return true
	}
	shard, err := from.ShardOf(backends.Cell(rows.Column(from.Key), row, r.types[from.Key].Kind()))
	return err == nil && shard == r.source
}

// newShard is a row's. For a replicated table it is any of them.
func (r *route) newShard(rows arrow.RecordBatch, row int, hasher *rowHasher) (int, error) {
	switch to := r.flow.To; {
	case to.Key >= 0:
		return to.ShardOf(backends.Cell(rows.Column(to.Key), row, r.types[to.Key].Kind()))
	case to.Spread == shardmap.Scattered && len(r.reach) > 1:
		// The check must come to the same shard as the copy.
		return r.reach[hasher.hash(rows, row, r.types)%uint64(len(r.reach))], nil
	}
	return r.reach[0], nil
}

// parcel is some rows, or their keys, for a destination.
type parcel struct {
	destination
	rows arrow.RecordBatch
}

// deal makes parcels of those of a source's rows that do not simply stay, and counts the rows of which it sends a copy.
func (r *route) deal(rows arrow.RecordBatch) (parcels []parcel, sent int, err error) {
	picked := make([][]int, len(r.destinations))
	var hasher rowHasher
	for row := range int(rows.NumRows()) {
		if !r.belongs(rows, row) {
			return nil, 0, schema.ErrUnknown.Errorf("shard %s has rows of table %s that belong on another shard, and were not written "+
				"through Kintsugi; cancel the move, and run kintsugi check", r.flow.From.ShardNames[r.source], r.Name())
		}
		shard, err := r.newShard(rows, row, &hasher)
		if err != nil {
			return nil, 0, err
		}
		if len(r.destinations[shard]) > 0 {
			picked[shard] = append(picked[shard], row)
		}
	}
	for shard, some := range picked {
		if len(some) == 0 {
			continue
		}
		whole := backends.Take(rows, r.types, some)
		for _, to := range r.destinations[shard] {
			if to.role == receiver {
				parcels = append(parcels, parcel{to, whole})
			} else {
				parcels = append(parcels, parcel{to, r.keysOf(whole)})
			}
		}
		if r.destinations[shard][0].role == receiver {
			sent += len(some)
		}
	}
	return parcels, sent, nil
}

// keysOf gives the keys of some rows, as a list has them.
func (c *Change) keysOf(rows arrow.RecordBatch) arrow.RecordBatch {
	types := algebra.Pick(c.Table.Schema.Types(), c.move.Key)
	return array.NewRecordBatch(backends.ArrowSchema(types), algebra.Pick(rows.Columns(), c.move.Key), rows.NumRows())
}

// widened gives rows that have the keys of a list, and are NULL otherwise.
func (c *Change) widened(keys arrow.RecordBatch) arrow.RecordBatch {
	layout := backends.ArrowSchema(c.Table.Schema.Types())
	columns := make([]arrow.Array, layout.NumFields())
	for ordinal := range columns {
		if at := slices.Index(c.move.Key, ordinal); at >= 0 {
			columns[ordinal] = keys.Column(at)
		} else {
			columns[ordinal] = array.MakeArrayOfNull(memory.DefaultAllocator, layout.Field(ordinal).Type, int(keys.NumRows()))
		}
	}
	return array.NewRecordBatch(layout, columns, keys.NumRows())
}

// rowsWith is widened, for keys that are in no batch.
func (c *Change) rowsWith(keys [][]schema.Value) arrow.RecordBatch {
	builder := backends.NewBuilder(algebra.Pick(c.Table.Schema.Types(), c.move.Key))
	for _, key := range keys {
		builder.AppendRow(key)
	}
	return c.widened(builder.Flush())
}
