package reshard

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/time/rate"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/schema"
)

// A chunk is the rows of one step. It ends at whichever of these it reaches first.
const (
	chunkBytes = 4 << 20
	chunkRows  = 25_000
)

// newLimiter lets so many rows pass each second, or any number for 0.
func newLimiter(rowsPerSecond int) *rate.Limiter {
	if rowsPerSecond == 0 {
		return rate.NewLimiter(rate.Inf, chunkRows)
	}
	const chunksPerSecond = 4
	return rate.NewLimiter(rate.Limit(rowsPerSecond), rowsPerSecond/chunksPerSecond+1)
}

// throttle waits until the order's rate allows for some rows.
func (s *session) throttle(ctx context.Context, rows int) error {
	for burst := s.limiter.Burst(); rows > 0; rows -= burst {
		if err := s.limiter.WaitN(ctx, min(rows, burst)); err != nil {
			return err
		}
	}
	return nil
}

// scan reads a table on one shard, in chunks.
type scan struct {
	table *schema.Table
	// key orders the rows, unless it is nil. After is that of the last row so far.
	key   []int
	after []schema.Value
	visit func(chunk []arrow.RecordBatch) error

	// chunkRows bounds a chunk. PageRows bounds a query, unless it is 0.
	chunkRows, pageRows int
	chunk               []arrow.RecordBatch
	rows, bytes         int
}

// newScan reads a server page by page, so that it keeps no old row versions alive. The embedded engine would scan the table for each page.
func (s *session) newScan(shard int, table *schema.Table, key []int) *scan {
	sc := &scan{table: table, key: key, chunkRows: min(chunkRows, s.limiter.Burst())}
	if key != nil && !s.mover.Dialect(shard).Embedded {
		sc.pageRows = sc.chunkRows
	}
	return sc
}

// readAll borrows a connection for each page, and visits a page's last chunk after giving that back.
func (s *session) readAll(ctx context.Context, shard int, sc *scan) error {
	for more := true; more; {
		err := s.mover.Read(ctx, shard, func(conn *meta.Conn) (err error) {
			more, err = sc.readPage(ctx, conn)
			return err
		})
		if err == nil {
			err = sc.flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readPage leaves its last chunk to flush.
func (sc *scan) readPage(ctx context.Context, conn *meta.Conn) (more bool, err error) {
	query, read := conn.Shard.Dialect().SelectStored(sc.table), 0
	if sc.key != nil {
		query = conn.Shard.Dialect().SelectAfter(sc.table, sc.key, sc.after, sc.pageRows)
	}
	err = conn.Each(ctx, query, sc.table.Types(), func(batch arrow.RecordBatch) error {
		if sc.bytes >= chunkBytes || sc.rows >= sc.chunkRows {
			if err := sc.flush(); err != nil {
				return err
			}
		}
		batch.Retain()
		sc.chunk = append(sc.chunk, batch)
		sc.rows, sc.bytes, read = sc.rows+int(batch.NumRows()), sc.bytes+backends.Size(batch), read+int(batch.NumRows())
		return nil
	})
	return sc.pageRows > 0 && read == sc.pageRows, err
}

func (sc *scan) flush() error {
	if len(sc.chunk) == 0 {
		return nil
	}
	chunk := sc.chunk
	last := chunk[len(chunk)-1]
	row := backends.Row(nil, last, int(last.NumRows())-1, sc.table.Types())
	sc.after = algebra.Map(algebra.Pick(row, sc.key), schema.Value.Clone)
	sc.chunk, sc.rows, sc.bytes = nil, 0, 0
	defer func() {
		for _, batch := range chunk {
			batch.Release()
		}
	}()
	return sc.visit(chunk)
}
