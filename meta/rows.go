// Package meta reads and writes what Kintsugi stores on a shard for itself: the catalog, counters, statistics, positions,
// permits, counts of commits, and the records and redo of writes under way. Package txn decides when, and under which locks.
package meta

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// formatVersion numbers the meta tables and all that they hold.
const formatVersion = 1

// ReservedPrefix starts the name of every table that Kintsugi keeps for itself.
const ReservedPrefix = "kintsugi$"

// The names of the meta tables.
const (
	TableName     = ReservedPrefix + "meta"
	RedoTableName = ReservedPrefix + "redo"
)

// metaKey is the primary key of the meta table.
var metaKey = []string{"kind", "name"}

// The kinds of row in the meta table.
const (
	kindCatalog    = "catalog"
	kindWrite      = "write"
	kindStatistics = "statistics"
	kindCounter    = "counter"
	kindPosition   = "position"
	kindPermit     = "permit"
	kindVersion    = "version"
	kindBreaches   = "breaches"
)

// HasMeta reports whether the shard has the meta tables.
func (c *Conn) HasMeta(ctx context.Context) (bool, error) {
	if c.Shard.KnownToHaveMeta() {
		return true, nil
	}
	found, err := c.TableExists(ctx, TableName)
	if found {
		c.Shard.hasMeta.Store(true)
	}
	return found, err
}

// EnsureMeta makes the meta tables, unless they are there. The one whose presence is tested comes last.
func (c *Conn) EnsureMeta(ctx context.Context) error {
	if c.Shard.KnownToHaveMeta() {
		return nil
	}
	c.Shard.creating.Lock()
	defer c.Shard.creating.Unlock()
	if found, err := c.HasMeta(ctx); found || err != nil {
		return err
	}
	redo := c.Shard.Dialect().CreateMeta(RedoTableName, func(_, blob string) string {
		return "id VARCHAR(32) NOT NULL, part BIGINT NOT NULL, body " + blob + " NOT NULL, PRIMARY KEY (id, part)"
	})
	table := c.Shard.Dialect().CreateMeta(TableName, func(text, _ string) string {
		return "kind VARCHAR(16) NOT NULL, name VARCHAR(255) NOT NULL, version BIGINT NOT NULL, body " + text +
			" NOT NULL, PRIMARY KEY (kind, name)"
	})
	err := c.Exec(ctx, redo, table)
	if backends.IsDenied(err) {
		return backends.Caused(schema.ErrDenied, "writing needs an account that may create tables: "+err.Error(), err)
	}
	c.Shard.hasMeta.Store(err == nil)
	return err
}

func (c *Conn) rowOf(kind, name string) string {
	return " " + c.identifier(TableName) + " WHERE kind = " + c.quote(kind) + " AND name = " + c.quote(name)
}

// rowsOf follows FROM, and ends in a condition.
func (c *Conn) rowsOf(kind string, names []string) string {
	return c.identifier(TableName) + " WHERE kind = " + c.quote(kind) + " AND name IN (" +
		strings.Join(algebra.Map(names, c.quote), ", ") + ")"
}

// get reads a row of the meta table into body. The version is 0 where there is no such row.
func get[Body any](ctx context.Context, c *Conn, kind, name string, body *Body) (version int64, err error) {
	if found, err := c.HasMeta(ctx); !found {
		return 0, err
	}
	rows, err := c.Query(ctx, "SELECT version, body FROM"+c.rowOf(kind, name), NumberType, TextType)
	if len(rows) == 0 {
		return 0, err
	}
	return rows[0][0].Int(), decode(c, kind, rows[0][1].Text(), body)
}

// envelope is the body of every row of the meta table.
type envelope struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value"`
}

func decode[Body any](c *Conn, kind, text string, body *Body) error {
	var e envelope
	err := json.Unmarshal([]byte(text), &e)
	if err == nil && e.Format != formatVersion {
		return fmt.Errorf("shard %s: its meta tables have format %d, and this Kintsugi reads format %d; upgrade Kintsugi",
			c.Shard.Name, e.Format, formatVersion)
	}
	if err == nil {
		err = json.Unmarshal(e.Value, body)
	}
	if err != nil {
		return fmt.Errorf("shard %s: a %s row of %s is damaged (%w); restore that table from a backup", c.Shard.Name, kind, TableName, err)
	}
	return nil
}

func encode[Body any](body Body) (string, error) {
	value, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(envelope{formatVersion, value})
	return string(text), err
}

// emptyBody is that of a row whose version says all.
var emptyBody, _ = encode(struct{}{})

// put adds or replaces a row of the meta table. Its version is above 0.
func put[Body any](ctx context.Context, c *Conn, kind, name string, version int64, body Body) error {
	row, err := formatRow(c, kind, name, version, body)
	if err != nil {
		return err
	}
	return c.Exec(ctx, c.Shard.Dialect().Upsert(row, metaKey, []string{"version", "body"}))
}

// addIfAbsent neither changes a row that is there, nor waits for those who share a lock on it.
func addIfAbsent[Body any](ctx context.Context, c *Conn, kind, name string, version int64, body Body) error {
	row, err := formatRow(c, kind, name, version, body)
	if err != nil {
		return err
	}
	return c.Exec(ctx, c.Shard.Dialect().InsertIfAbsent(row))
}

func formatRow[Body any](c *Conn, kind, name string, version int64, body Body) (string, error) {
	text, err := encode(body)
	return fmt.Sprintf("INTO %s VALUES (%s, %s, %d, %s)", c.identifier(TableName), c.quote(kind), c.quote(name), version, c.quote(text)),
		err
}

func (c *Conn) remove(ctx context.Context, kind, name string) error {
	return c.Exec(ctx, "DELETE FROM"+c.rowOf(kind, name))
}
