package meta

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kintsugi/backends"
	"kintsugi/schema"
)

// Digest is what a shard's meta table says at a glance.
type Digest struct {
	// At is a time before the shard was asked.
	At time.Time
	// Catalog is the version of the shard's copy, or 0.
	Catalog int64
	Records []*Record
	// Mismatch is why some record does not suit the topology. That one is left out.
	Mismatch error
	// Statistics has the version of each table's statistics.
	Statistics map[string]int64
}

// Digest reads the version of the shard's catalog, and the records of the writes under way.
func (c *Conn) Digest(ctx context.Context) (Digest, error) {
	return c.readDigest(ctx, kindCatalog, kindWrite)
}

// DigestWithStatistics also reads the versions of the tables' statistics.
func (c *Conn) DigestWithStatistics(ctx context.Context) (Digest, error) {
	return c.readDigest(ctx, kindCatalog, kindWrite, kindStatistics)
}

func (c *Conn) readDigest(ctx context.Context, kinds ...string) (d Digest, err error) {
	d.At = time.Now()
	if found, err := c.HasMeta(ctx); !found {
		return d, err
	}
	read := func(body string) ([][]schema.Value, error) {
		return c.Query(ctx, fmt.Sprintf("SELECT kind, name, version, %s FROM %s WHERE kind IN ('%s')",
			body, c.identifier(TableName), strings.Join(kinds, "', '")),
			TextType, TextType, NumberType, TextType)
	}
	// MySQL would fetch every body, so the column is named only when a record is there.
	rows, err := read("''")
	if slices.ContainsFunc(rows, func(row []schema.Value) bool { return row[0].Text() == kindWrite }) {
		rows, err = read("CASE WHEN kind = '" + kindWrite + "' THEN body END")
	}
	if backends.IsDenied(err) || schema.HasCode(err, schema.ErrNoSuchTable) {
		c.Shard.hasMeta.Store(false)
		return d, nil
	}
	d.Statistics = map[string]int64{}
	for _, row := range rows {
		switch row[0].Text() {
		case kindCatalog:
			d.Catalog = row[2].Int()
		case kindStatistics:
			d.Statistics[row[1].Text()] = row[2].Int()
		default:
			r, err := c.decodeRecord(row[3].Text())
			if err != nil {
				return d, err
			}
			if err := r.renumber(c.Shard); err != nil {
				d.Mismatch = err
				continue
			}
			d.Records = append(d.Records, r)
		}
	}
	return d, err
}
