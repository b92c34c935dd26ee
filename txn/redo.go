package txn

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"kintsugi/meta"
	"kintsugi/schema"
)

// redoFormat numbers the rows of redo. Format 1 names no format, and has no expected rows.
const redoFormat = 2

// partBytes bounds the changes that are encoded together.
const partBytes = 2 << 20

// partHeader is the first line of a body of redo. The changes' rows follow as Arrow streams, and S2 compresses the whole.
type partHeader struct {
	Format  int                           `json:"format"`
	Tables  map[schema.Name]*schema.Table `json:"tables"`
	Changes []change                      `json:"changes"`
}

// storeRedo adds the changes to a write's redo, which has so many parts, and returns how many it has then.
func storeRedo(ctx context.Context, conn *meta.Conn, id string, parts int64, changes []*change) (int64, error) {
	if len(changes) == 0 {
		return parts, nil
	}
	redo := meta.NewRedo(id, parts)
	for len(changes) > 0 {
		n := 0
		for size := 0; n < len(changes) && size < partBytes; n++ {
			size += changes[n].size
		}
		body, err := encodePart(changes[:n])
		if err != nil {
			return 0, err
		}
		redo.Add(body)
		changes = changes[n:]
	}
	return conn.PutRedo(ctx, redo)
}

func encodePart(changes []*change) ([]byte, error) {
	header := partHeader{Format: redoFormat, Tables: map[schema.Name]*schema.Table{}}
	var streams bytes.Buffer
	for _, c := range changes {
		stored, before := *c, streams.Len()
		if c.rows != nil {
			writer := ipc.NewWriter(&streams, ipc.WithSchema(c.rows.Schema()))
			if err := writer.Write(c.rows); err != nil {
				return nil, err
			}
			if err := writer.Close(); err != nil {
				return nil, err
			}
		}
		stored.Table, stored.Bytes = c.table.QualifiedName(), streams.Len()-before
		header.Tables[stored.Table], header.Changes = c.table, append(header.Changes, stored)
	}
	line, err := json.Marshal(header)
	return s2.Encode(nil, slices.Concat(line, []byte("\n"), streams.Bytes())), err
}

func decodePart(body []byte) ([]*change, error) {
	plain, err := s2.Decode(nil, body)
	if err != nil {
		return nil, err
	}
	line, rest, _ := bytes.Cut(plain, []byte("\n"))
	var header partHeader
	if err := json.Unmarshal(line, &header); err != nil {
		return nil, err
	}
	if header.Format > redoFormat {
		return nil, fmt.Errorf("it has format %d, which takes a later Kintsugi", header.Format)
	}
	streams := bytes.NewBuffer(rest)
	var changes []*change
	for _, c := range header.Changes {
		c.table = header.Tables[c.Table]
		if c.Bytes > 0 {
			reader, err := ipc.NewReader(bytes.NewReader(streams.Next(c.Bytes)))
			if err != nil {
				return nil, err
			}
			if c.rows, err = reader.Read(); err != nil {
				return nil, err
			}
		}
		changes = append(changes, &c)
	}
	return changes, nil
}

// replay makes the changes in a record's redo.
func replay(ctx context.Context, conn *meta.Conn, r *meta.Record) error {
	return eachPart(ctx, conn, r, 0, func(changes []*change) error { return applyChanges(ctx, conn, changes) })
}

// replayVerified makes sure that no application has changed the rows that the write had locked. Each must be as the write read it:
// before the replay, or where the write had changed it by then, at that point of the replay. The caller rolls back on a failure.
func replayVerified(ctx context.Context, conn *meta.Conn, r *meta.Record) error {
	// unmet has the serial numbers of the changes that do not find the rows as they expect them.
	unmet := map[int64]bool{}
	err := eachPart(ctx, conn, r, 0, func(changes []*change) error {
		for _, c := range changes {
			row, err := c.changedRow(ctx, conn)
			if err != nil {
				return err
			}
			if row != nil {
				unmet[c.Serial] = true
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return eachPart(ctx, conn, r, 0, func(changes []*change) error {
		applied := 0
		for at, c := range changes {
			if !unmet[c.Serial] {
				continue
			}
			if err := applyChanges(ctx, conn, changes[applied:at]); err != nil {
				return err
			}
			if err := c.verifyUnchanged(ctx, conn); err != nil {
				return err
			}
			applied = at
		}
		return applyChanges(ctx, conn, changes[applied:])
	})
}

// eachPart visits the changes in a record's redo that were not taken back, from one part on.
func eachPart(ctx context.Context, conn *meta.Conn, r *meta.Record, first int64, visit func([]*change) error) error {
	return conn.EachRedo(ctx, r, first, func(part int64, body []byte) error {
		changes, err := decodePart(body)
		if err != nil {
			return fmt.Errorf("shard %s: part %d of write %s in %s cannot be read: %w",
				conn.Shard.Name, part, r.ID, meta.RedoTableName, err)
		}
		return visit(withoutUndone(changes, r.Undone))
	})
}
