package meta

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// While a table's rows are copied to other shards, each write notes which rows it changes, in its own transaction.
// The log lies in the redo table, under the id of the move. Its entries have random numbers, and their order does not matter.

const logFormat = 1

// LogEntry tells of some changes to a moving table.
type LogEntry struct {
	Format int `json:"format"`
	// Rows has the keys of the changed rows, or the new rows of a table without a key. Without any, every row may have changed.
	Rows [][]schema.Value `json:"rows,omitempty"`
	// Number is set in an entry that was read.
	Number int64 `json:"-"`
}

// AppendToLog adds some rows to a log, or with none notes that every row may have changed.
func (c *Conn) AppendToLog(ctx context.Context, log string, rows [][]schema.Value) error {
	body, err := json.Marshal(LogEntry{Format: logFormat, Rows: rows})
	switch {
	case err != nil:
		return err
	case len(body) <= pieceBytes:
		entry := NewRedo(log, rand.Int64())
		entry.Add(body)
		_, err = c.PutRedo(ctx, entry)
		return err
	case len(rows) == 1:
		return c.AppendToLog(ctx, log, nil)
	}
	if err := c.AppendToLog(ctx, log, rows[:len(rows)/2]); err != nil {
		return err
	}
	return c.AppendToLog(ctx, log, rows[len(rows)/2:])
}

// ReadLog gives some megabytes of the entries whose numbers are above one, in the order of those.
func (c *Conn) ReadLog(ctx context.Context, log string, after int64) (entries []LogEntry, err error) {
	const mostEntries, mostBytes = 5000, 4 << 20
	following := fmt.Sprintf("FROM %s AND part > %d ORDER BY part LIMIT", c.redoOf(log), after)
	sizes, err := c.Query(ctx, fmt.Sprintf("SELECT OCTET_LENGTH(body) %s %d", following, mostEntries), NumberType)
	count := 0
	for size := int64(0); count < len(sizes) && size < mostBytes; count++ {
		size += sizes[count][0].Int()
	}
	if count == 0 {
		return nil, err
	}
	rows, err := c.Query(ctx, fmt.Sprintf("SELECT part, body %s %d", following, count), NumberType, blobType)
	for _, row := range rows {
		entry := LogEntry{Number: row[0].Int()}
		if err := json.Unmarshal([]byte(row[1].Text()), &entry); err != nil || entry.Format > logFormat {
			return nil, fmt.Errorf("shard %s: the log of a move in %s is damaged, or of a later release; "+
				"upgrade Kintsugi, or cancel the move", c.Shard.Name, RedoTableName)
		}
		entries = append(entries, entry)
	}
	return entries, err
}

// RemoveFromLog deletes some entries. It names each, since a range would wait for the entries of open transactions.
func (c *Conn) RemoveFromLog(ctx context.Context, log string, entries []LogEntry) error {
	numbers := algebra.Map(entries, func(entry LogEntry) string { return strconv.FormatInt(entry.Number, 10) })
	return c.Exec(ctx, c.Shard.Dialect().DeleteByKey(redoTable, "id = "+c.quote(log)+" AND part IN ("+strings.Join(numbers, ", ")+")"))
}
