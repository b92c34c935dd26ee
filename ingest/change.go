package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

type changeKind string

const (
	inserting changeKind = "insert"
	deleting  changeKind = "delete"
	updating  changeKind = "update"
	running   changeKind = "run"
)

// change is one thing that a shard does to one table.
type change struct {
	Serial int64      `json:"serial"`
	Kind   changeKind `json:"kind"`
	// Key lists the columns that find a row, and Set those that an update assigns.
	Key []int  `json:"key,omitempty"`
	Set []int  `json:"set,omitempty"`
	SQL string `json:"sql,omitempty"`
	// In stored redo, Table names one of the part's tables, and Bytes measures the rows.
	Table string `json:"table"`
	Bytes int    `json:"bytes,omitempty"`

	rows  arrow.RecordBatch
	size  int
	tally *Tally
	// table is where the change goes. It is settled from the target when the change leaves the write's memory.
	target *target
	table  *schema.Table
}

// apply makes the changes that were not taken back, in order.
func (l *link) apply(ctx context.Context, changes []*change, undone []span) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *change) bool {
		return slices.ContainsFunc(undone, func(s span) bool { return c.Serial > s.After && c.Serial <= s.Last })
	})
	for len(changes) > 0 {
		first, run := changes[0], 1
		for run < len(changes) && first.joins(changes[run]) {
			run++
		}
		if err := l.applyAlike(ctx, changes[:run]); err != nil {
			return err
		}
		changes = changes[run:]
	}
	return nil
}

// joins reports whether two changes can be made as one.
func (c *change) joins(next *change) bool {
	return (c.Kind == inserting || c.Kind == deleting) && c.Kind == next.Kind && c.table == next.table && slices.Equal(c.Key, next.Key)
}

// applyAlike makes changes that join.
func (l *link) applyAlike(ctx context.Context, changes []*change) error {
	c, engine := changes[0], l.shard.engine
	stored := rewrite.StoredTable(engine, c.table)
	batches := make([]arrow.RecordBatch, len(changes))
	for i, c := range changes {
		batches[i] = c.rows
	}
	switch c.Kind {
	case inserting:
		for _, batch := range batches {
			batch.Retain()
		}
		return l.use(func(conn backends.Conn) error { return conn.Fill(ctx, c.table, backends.BatchesOf(batches...)) })
	case deleting:
		return eachMatch(engine, c.table, c.Key, batches, func(condition string) error {
			return l.exec(ctx, rewrite.ByIndex(engine, c.table, "DELETE FROM "+stored+" WHERE "+condition))
		})
	case updating:
		types := c.table.Types()
		for i := range int(c.rows.NumRows()) {
			row := backends.Row(nil, c.rows, i, types)
			err := l.exec(ctx, "UPDATE "+stored+" SET "+rewrite.AssignStored(engine, c.table, c.Set, row)+
				" WHERE "+rewrite.MatchKeys(engine, c.table, c.Key, [][]schema.Value{keyOf(c.table, c.Key, c.rows, i)}))
			if err != nil {
				return err
			}
		}
		return nil
	}
	return l.use(func(conn backends.Conn) error {
		err := conn.Exec(ctx, c.SQL)
		if err == nil && c.tally != nil {
			c.tally.Add(conn.Affected())
		}
		return err
	})
}

func keyOf(table *schema.Table, columns []int, rows arrow.RecordBatch, row int) []schema.Value {
	key := make([]schema.Value, len(columns))
	for i, ordinal := range columns {
		key[i] = backends.Cell(rows.Column(ordinal), row, table.Columns[ordinal].Type.Kind())
	}
	return key
}

// eachMatch visits conditions that together find the rows with the batches' values in some columns.
func eachMatch(engine schema.Engine, table *schema.Table, columns []int, batches []arrow.RecordBatch, visit func(condition string) error) error {
	// With more, MySQL would pass its range_optimizer_max_mem_size and scan the table. DuckDB scans the key for each statement.
	keysAtOnce := 2048
	if engine == schema.DuckDB {
		keysAtOnce = 100_000
	}
	var keys [][]schema.Value
	for i, rows := range batches {
		for row := range int(rows.NumRows()) {
			keys = append(keys, keyOf(table, columns, rows, row))
			if len(keys) < keysAtOnce && (i < len(batches)-1 || row < int(rows.NumRows())-1) {
				continue
			}
			if err := visit(rewrite.MatchKeys(engine, table, columns, keys)); err != nil {
				return err
			}
			keys = keys[:0]
		}
	}
	return nil
}

// partBytes bounds the changes in one row of redo, well under MySQL's max_allowed_packet.
const partBytes = 2 << 20

var redoTable = &schema.Table{Name: redoName, Adopted: true, Columns: []schema.Column{
	{Name: "id", Type: textType}, {Name: "part", Type: numberType}, {Name: "body", Type: blobType},
}}

// partHeader is the first line of a row of redo. The changes' rows follow as Arrow streams, and S2 compresses the whole.
type partHeader struct {
	Tables  map[string]*schema.Table `json:"tables"`
	Changes []change                 `json:"changes"`
}

// storeRedo adds the changes to a write's redo, which has so many parts, and returns how many it has then.
func (l *link) storeRedo(ctx context.Context, id string, parts int64, changes []*change) (int64, error) {
	if len(changes) == 0 {
		return parts, nil
	}
	redo := backends.NewBuilder(redoTable.Types())
	for ; len(changes) > 0; parts++ {
		n := 0
		for size := 0; n < len(changes) && size < partBytes; n++ {
			size += changes[n].size
		}
		body, err := encodePart(changes[:n])
		if err != nil {
			return 0, err
		}
		redo.AppendRow([]schema.Value{schema.TextValue(id), schema.IntValue(parts), schema.BytesValue(backends.Borrow(body))})
		changes = changes[n:]
	}
	return parts, l.use(func(conn backends.Conn) error { return conn.Fill(ctx, redoTable, backends.BatchesOf(redo.Flush())) })
}

func encodePart(changes []*change) ([]byte, error) {
	header := partHeader{Tables: map[string]*schema.Table{}}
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

// replay applies the first so many parts of a write's redo.
func (l *link) replay(ctx context.Context, id string, parts int64, undone []span) error {
	for part := range parts {
		rows, err := l.rows(ctx, fmt.Sprintf("SELECT body FROM %s AND part = %d", l.redoOf(id), part), blobType)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return fmt.Errorf("shard %s: part %d of write %s is missing from %s; restore the shards from a backup", l.shard.Name, part, id, redoName)
		}
		changes, err := decodePart([]byte(rows[0][0].Text()))
		if err != nil {
			return fmt.Errorf("shard %s: part %d of write %s in %s is damaged (%w); restore the shards from a backup", l.shard.Name, part, id, redoName, err)
		}
		if err := l.apply(ctx, changes, undone); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) redoOf(id string) string { return l.name(redoName) + " WHERE id = " + l.quote(id) }
