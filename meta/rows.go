// Package meta reads and writes what Kintsugi stores on a shard for itself: the catalog, counters, statistics, positions,
// permits, tables' versions, and the records and redo of writes under way. Package txn decides when, and under which locks.
package meta

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// currentFormat is the format in which a kind of row is written. Earlier ones are read too.
func currentFormat(kind string) int {
	if kind == kindCatalog || kind == kindEntry || kind == kindWrite {
		return 2
	}
	return 1
}

// ReservedPrefix starts the name of every table that Kintsugi keeps for itself.
const ReservedPrefix = catalog.ReservedPrefix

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
	kindEntry      = "entry"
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
	return c.identifier(TableName) + " WHERE " + c.named(kind, names)
}

func (c *Conn) named(kind string, names []string) string {
	return "kind = " + c.quote(kind) + " AND name IN (" + strings.Join(algebra.Map(names, c.quote), ", ") + ")"
}

// removeAll goes by the key. MySQL would scan so small a table, and wait for the permits of every open transaction.
func (c *Conn) removeAll(ctx context.Context, kind string, names []string) error {
	return c.Exec(ctx, c.Shard.Dialect().DeleteByKey(&schema.Table{Name: TableName, Adopted: true}, c.named(kind, names)))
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

// formatOf is 0 for a body that is damaged.
func formatOf(text string) int {
	var e envelope
	_ = json.Unmarshal([]byte(text), &e) // Decoding the body reports that.
	return e.Format
}

func decode[Body any](c *Conn, kind, text string, body *Body) error {
	var e envelope
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return c.damaged(kind, err)
	}
	if e.Format > currentFormat(kind) {
		return fmt.Errorf("shard %s: its meta tables have format %d, and this Kintsugi reads up to format %d; upgrade Kintsugi",
			c.Shard.Name, e.Format, currentFormat(kind))
	}
	if err := json.Unmarshal(e.Value, body); err != nil {
		return c.damaged(kind, err)
	}
	return nil
}

func (c *Conn) damaged(kind string, cause error) error {
	return fmt.Errorf("shard %s: a %s row of %s is damaged (%w); restore that table from a backup", c.Shard.Name, kind, TableName, cause)
}

func encode[Body any](kind string, body Body) (string, error) {
	value, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(envelope{currentFormat(kind), value})
	return string(text), err
}

// put adds or replaces a row of the meta table. Its version is above 0.
func put[Body any](ctx context.Context, c *Conn, kind, name string, version int64, body Body) error {
	tuple, err := formatTuple(c, kind, name, version, body)
	if err != nil {
		return err
	}
	return c.upsert(ctx, tuple)
}

func (c *Conn) upsert(ctx context.Context, tuples string) error {
	return c.Exec(ctx, c.Shard.Dialect().Upsert(c.into(tuples), metaKey, []string{"version", "body"}))
}

// addIfAbsent neither changes a row that is there, nor waits for those who share a lock on it.
func addIfAbsent[Body any](ctx context.Context, c *Conn, kind, name string, version int64, body Body) error {
	tuple, err := formatTuple(c, kind, name, version, body)
	if err != nil {
		return err
	}
	return c.Exec(ctx, c.Shard.Dialect().InsertIfAbsent(c.into(tuple)))
}

func (c *Conn) into(tuples string) string {
	return "INTO " + c.identifier(TableName) + " VALUES " + tuples
}

func formatTuple[Body any](c *Conn, kind, name string, version int64, body Body) (string, error) {
	text, err := encode(kind, body)
	return fmt.Sprintf("(%s, %s, %d, %s)", c.quote(kind), c.quote(name), version, c.quote(text)), err
}

func (c *Conn) remove(ctx context.Context, kind, name string) error {
	return c.Exec(ctx, "DELETE FROM"+c.rowOf(kind, name))
}
