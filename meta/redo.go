package meta

import (
	"context"
	"fmt"
	"strings"

	"kintsugi/backends"
	"kintsugi/schema"
)

// pieceBytes bounds one row of redo, so that in hexadecimal it fits a max_allowed_packet of 1 MB.
const pieceBytes = 480 << 10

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

var redoTable = &schema.Table{Name: RedoTableName, Adopted: true, Columns: []schema.Column{
	{Name: "id", Type: TextType}, {Name: "part", Type: NumberType}, {Name: "body", Type: blobType},
}}

// Redo gathers bodies that are to be added to a write's redo.
type Redo struct {
	id    string
	parts int64
	rows  *backends.Builder
}

// NewRedo continues the redo of a write, of which so many rows are stored.
func NewRedo(id string, parts int64) *Redo {
	return &Redo{id: id, parts: parts, rows: backends.NewBuilder(redoTable.Types())}
}

// Add appends a body, which does not start with a zero byte.
func (r *Redo) Add(body []byte) {
	for _, piece := range pieces(backends.Borrow(body)) {
		r.rows.AppendRow([]schema.Value{schema.TextValue(r.id), schema.IntValue(r.parts), schema.BytesValue(piece)})
		r.parts++
	}
}

// PutRedo stores the bodies, and returns how many rows the write's redo has then.
func (c *Conn) PutRedo(ctx context.Context, r *Redo) (parts int64, err error) {
	return r.parts, c.Use(func(backend backends.Conn) error {
		return backend.Fill(ctx, redoTable, backends.BatchesOf(r.rows.Flush()))
	})
}

// EachRedo visits the bodies in a record's redo from one row on, each with the number of its last row.
func (c *Conn) EachRedo(ctx context.Context, r *Record, first int64, visit func(part int64, body []byte) error) error {
	var body []byte
	for part := first; part < r.Parts; part++ {
		rows, err := c.Query(ctx, fmt.Sprintf("SELECT body FROM %s AND part = %d", c.redoOf(r.ID), part), blobType)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return fmt.Errorf("shard %s: part %d of write %s is missing from %s; restore the shards from a backup",
				c.Shard.Name, part, r.ID, RedoTableName)
		}
		piece, continues := strings.CutPrefix(rows[0][0].Text(), innerPiece)
		if continues {
			body = append(body, piece...)
			continue
		}
		if err := visit(part, append(body, strings.TrimPrefix(piece, lastPiece)...)); err != nil {
			return err
		}
		body = nil
	}
	return nil
}

// RemoveRedo deletes a write's redo.
func (c *Conn) RemoveRedo(ctx context.Context, id string) error {
	return c.Exec(ctx, "DELETE FROM "+c.redoOf(id))
}

func (c *Conn) redoOf(id string) string {
	return c.identifier(RedoTableName) + " WHERE id = " + c.quote(id)
}
