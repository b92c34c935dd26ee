package reshard

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
)

// rowHasher tells rows apart by their values, and texts by their bytes. Every engine gives a row the same hash.
type rowHasher struct{ encoded []byte }

func (h *rowHasher) hash(rows arrow.RecordBatch, row int, types []schema.Type) uint64 {
	h.encoded = h.encoded[:0]
	for ordinal := range types {
		h.encoded = schema.AppendKey(h.encoded, backends.Cell(rows.Column(ordinal), row, types[ordinal].Kind()), schema.BytewiseText)
	}
	return xxhash.Sum64(h.encoded)
}

// checksum stands for some rows, in any order.
type checksum struct {
	rows int64
	sum  uint64
}

func (c *checksum) add(other checksum) { c.rows, c.sum = c.rows+other.rows, c.sum+other.sum }

func checksumOf(rows arrow.RecordBatch, types []schema.Type) checksum {
	var hasher rowHasher
	c := checksum{rows: rows.NumRows()}
	for row := range int(c.rows) {
		c.sum += hasher.hash(rows, row, types)
	}
	return c
}

// checkCopy compares what the sources should have sent with what each destination has. Writers go on meanwhile:
// the copies are brought to the state of a snapshot of their source, and only the mover changes them.
func (s *session) checkCopy(ctx context.Context, c *Change) error {
	expected, err := s.expectedChecksums(ctx, c)
	if err != nil {
		return err
	}
	return onEach(c.flow.To.Shards, func(shard int) error {
		for _, role := range c.rolesOn(shard) {
			here := destination{shard, role}
			found, err := s.storedChecksum(ctx, c, here)
			if err != nil {
				return err
			}
			if found != expected[here] {
				return c.mustStartOver(fmt.Sprintf("the checksums differ on shard %s, which has %d rows and should have %d",
					c.flow.To.ShardNames[shard], found.rows, expected[here].rows))
			}
		}
		return nil
	})
}

// rolesOn lists what the copy may fill on one of the new shards.
func (c *Change) rolesOn(shard int) (roles []role) {
	if !c.keepsInPlace(shard) {
		return []role{receiver}
	}
	if c.move.Gains {
		roles = append(roles, receiver, arrivals)
	}
	if c.move.Loses {
		roles = append(roles, departures)
	}
	return roles
}

func (s *session) expectedChecksums(ctx context.Context, c *Change) (map[destination]checksum, error) {
	var mu sync.Mutex
	expected := map[destination]checksum{}
	return expected, onEach(c.sources(), func(source int) error {
		r := c.routeFrom(source)
		return s.mover.ReadSnapshot(ctx, source, func(snapshot *meta.Conn) error {
			if err := s.catchUp(ctx, r, snapshot); err != nil {
				return err
			}
			return snapshot.Each(ctx, s.mover.Dialect(source).SelectStored(c.Table.Schema), r.types, func(rows arrow.RecordBatch) error {
				parcels, sent, err := r.deal(rows)
				if err != nil {
					return err
				}
				for _, p := range parcels {
					sum := checksumOf(p.rows, c.tableFor(p.role).Types())
					mu.Lock()
					sum.add(expected[p.destination])
					expected[p.destination] = sum
					mu.Unlock()
				}
				return s.progress.count(ctx, sent)
			})
		})
	})
}

// storedChecksum also has the engine look at a table that queries are about to read for the first time.
func (s *session) storedChecksum(ctx context.Context, c *Change, at destination) (found checksum, err error) {
	dialect, table := s.mover.Dialect(at.shard), c.tableFor(at.role)
	query, isRead := dialect.SelectStored(table), c.keepsInPlace(at.shard) && at.role != departures
	if isRead && at.role == receiver {
		query = dialect.SelectStrays(c.Table.Schema)
	}
	err = s.mover.Read(ctx, at.shard, func(conn *meta.Conn) error {
		if !isRead && !dialect.Embedded {
			if err := conn.Exec(ctx, dialect.Analyze(table)...); err != nil {
				return err
			}
		}
		types := table.Types()
		return conn.Each(ctx, query, types, func(rows arrow.RecordBatch) error {
			found.add(checksumOf(rows, types))
			return nil
		})
	})
	return found, err
}
