package meta

import (
	"context"

	"kintsugi/shardmap"
)

// Breaches is what checks have found wrong with declared placements. One in use is never changed.
// It is kept in data_dir, since the shards may be read only, and in the authority's meta table for other routers.
type Breaches struct {
	Format int `json:"format"`
	// Version is the time of the last change. Of two copies, the later holds.
	Version int64 `json:"version"`
	// Tables goes by each table's identity.
	Tables map[string]shardmap.Breach `json:"tables"`
}

// Breaches reads what checks have found. Its version is 0 where nothing is stored.
func (c *Conn) Breaches(ctx context.Context) (stored Breaches, err error) {
	_, err = get(ctx, c, kindBreaches, "", &stored)
	return stored, err
}

// PutBreaches replaces what checks have found.
func (c *Conn) PutBreaches(ctx context.Context, b Breaches) error {
	return put(ctx, c, kindBreaches, "", b.Version, b)
}
