package meta

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Writers of single rows share a table, across routers too, by its permit: a row of the meta table on each shard.
// It says that nobody has the table alone, and which catalog was current when that last ended.
// A writer holds the permit in the transaction that it commits. Whoever wants the table alone takes its
// lock and deletes the permit, which waits for those writers. The next of them issues a new one.

// WithdrawPermits deletes the permits of some tables, which waits for those who hold them. The caller has the tables' locks.
func (c *Conn) WithdrawPermits(ctx context.Context, tables []schema.Name) error {
	names := slices.DeleteFunc(texts(tables), func(name string) bool { return strings.HasPrefix(name, ReservedPrefix) })
	if len(names) == 0 || c.Shard.Embedded() {
		return nil
	}
	if found, err := c.HasMeta(ctx); !found {
		return err
	}
	for {
		// The connection may be set to wait only briefly.
		err := c.removeAll(ctx, kindPermit, names)
		if c.InTransaction || ctx.Err() != nil || !schema.HasCode(err, schema.ErrLockTimeout) {
			return err
		}
	}
}

// Permits is what a writer learns when it takes its permits.
type Permits struct {
	Names []schema.Name
	// Catalog is the newest version that a permit names.
	Catalog int64
	// Abandoned says that some write may have lost its row locks before it could commit here.
	Abandoned bool
}

// LockPermits locks those permits of some tables that exist, until the open transaction ends.
func (c *Conn) LockPermits(ctx context.Context, names []schema.Name) (p Permits, err error) {
	query := "SELECT name, version, (" + c.countAbandoned() + ") FROM " + c.sharingPermits(names, "")
	rows, err := c.Query(ctx, query, TextType, NumberType, NumberType)
	for _, row := range rows {
		p.Names = append(p.Names, schema.Name(row[0].Text()))
		p.Catalog, p.Abandoned = max(p.Catalog, row[1].Int()), row[2].Int() > 0
	}
	return p, err
}

// sharingPermits follows FROM. It finds and locks the permits of some tables that pass further conditions.
func (c *Conn) sharingPermits(names []schema.Name, conditions string) string {
	locks := c.Shard.Dialect().Locks
	permits := c.rowsOf(kindPermit, texts(names)) + conditions + locks.ShareRows
	if locks.Share.SQL == "" {
		return permits
	}
	arms := algebra.Map(names, func(name schema.Name) string {
		return fmt.Sprintf("WHEN %s THEN %d", c.quote(string(name)), lockNumber(name))
	})
	return permits + " AND " + locks.Share.On("CASE name "+strings.Join(arms, " ")+" END") + " = 1"
}

// countAbandoned is a query. A record whose writer holds row locks has the number of that writer's mark as its version.
func (c *Conn) countAbandoned() string {
	return fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE kind = '%s' AND CASE WHEN version > 1 THEN %s END = 1",
		c.identifier(TableName), kindWrite, c.Shard.Dialect().Locks.Unmarked.On("version"))
}

// AddPermit issues a table's permit under a version of the catalog, unless there is one.
func (c *Conn) AddPermit(ctx context.Context, name schema.Name, version int64) error {
	return addIfAbsent(ctx, c, kindPermit, string(name), version, struct{}{})
}

func texts(names []schema.Name) []string {
	return algebra.Map(names, func(name schema.Name) string { return string(name) })
}
