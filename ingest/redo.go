package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"kintsugi/backends"
	"kintsugi/schema"
)

// redoFormat numbers the rows of redo. Format 1 names no format, and has no expected rows.
const redoFormat = 2

const (
	// partBytes bounds the changes that are encoded together.
	partBytes = 2 << 20
	// pieceBytes bounds one row of redo, so that in hexadecimal it fits a max_allowed_packet of 1 MB.
	pieceBytes = 480 << 10
)

// A longer body takes several rows, each of which starts with one of these. No whole body does: S2 opens with a length above 0.
const (
	innerPiece = "\x00\x01"
	lastPiece  = "\x00\x00"
)

// pieces cuts a body into rows.
func pieces(body string) (rows []string) {
	if len(body) <= pieceBytes {
		return []string{body}
	}
	for ; len(body) > pieceBytes; body = body[pieceBytes:] {
		rows = append(rows, innerPiece+body[:pieceBytes])
	}
	return append(rows, lastPiece+body)
}

var redoTable = &schema.Table{Name: redoName, Adopted: true, Columns: []schema.Column{
	{Name: "id", Type: textType}, {Name: "part", Type: numberType}, {Name: "body", Type: blobType},
}}

// partHeader is the first line of a body of redo. The changes' rows follow as Arrow streams, and S2 compresses the whole.
type partHeader struct {
	Format  int                      `json:"format"`
	Tables  map[string]*schema.Table `json:"tables"`
	Changes []change                 `json:"changes"`
}

// storeRedo adds the changes to a write's redo, which has so many parts, and returns how many it has then.
func (l *link) storeRedo(ctx context.Context, id string, parts int64, changes []*change) (int64, error) {
	if len(changes) == 0 {
		return parts, nil
	}
	redo := backends.NewBuilder(redoTable.Types())
	for len(changes) > 0 {
		n := 0
		for size := 0; n < len(changes) && size < partBytes; n++ {
			size += changes[n].size
		}
		body, err := encodePart(changes[:n])
		if err != nil {
			return 0, err
		}
		for _, piece := range pieces(backends.Borrow(body)) {
			redo.AppendRow([]schema.Value{schema.TextValue(id), schema.IntValue(parts), schema.BytesValue(piece)})
			parts++
		}
		changes = changes[n:]
	}
	return parts, l.use(func(conn backends.Conn) error { return conn.Fill(ctx, redoTable, backends.BatchesOf(redo.Flush())) })
}

func encodePart(changes []*change) ([]byte, error) {
	header := partHeader{Format: redoFormat, Tables: map[string]*schema.Table{}}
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
		stored.Table, stored.Bytes = c.table.Name, streams.Len()-before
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
		if c.table = header.Tables[c.Table]; c.Bytes > 0 {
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
func (l *link) replay(ctx context.Context, r *record) error {
	return l.eachPart(ctx, r, 0, func(changes []*change) error { return l.apply(ctx, changes) })
}

// replayVerified first makes sure that no application has changed the rows. The write's own changes would hide that.
func (l *link) replayVerified(ctx context.Context, r *record) error {
	if err := l.eachPart(ctx, r, 0, func(changes []*change) error { return l.verify(ctx, changes) }); err != nil {
		return err
	}
	return l.replay(ctx, r)
}

// eachPart visits the changes in a record's redo that were not taken back, from one part on.
func (l *link) eachPart(ctx context.Context, r *record, first int64, visit func([]*change) error) error {
	id := r.ID
	var body []byte
	for part := first; part < r.Parts; part++ {
		rows, err := l.rows(ctx, fmt.Sprintf("SELECT body FROM %s AND part = %d", l.redoOf(id), part), blobType)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return fmt.Errorf("shard %s: part %d of write %s is missing from %s; restore the shards from a backup", l.shard.Name, part, id, redoName)
		}
		piece, continues := strings.CutPrefix(rows[0][0].Text(), innerPiece)
		if continues {
			body = append(body, piece...)
			continue
		}
		changes, err := decodePart(append(body, strings.TrimPrefix(piece, lastPiece)...))
		body = nil
		if err != nil {
			return fmt.Errorf("shard %s: part %d of write %s in %s cannot be read: %w", l.shard.Name, part, id, redoName, err)
		}
		if err := visit(standing(changes, r.Undone)); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) redoOf(id string) string { return l.name(redoName) + " WHERE id = " + l.quote(id) }
