package meta

import (
	"context"

	"kintsugi/catalog"
)

// PutCatalog stores a copy, unless the shard has a newer one.
func (c *Conn) PutCatalog(ctx context.Context, d *catalog.Definitions) error {
	held, err := c.readDigest(ctx, kindCatalog)
	if err != nil || held.Catalog >= d.Version {
		return err
	}
	placed := *d
	placed.Place = c.Shard.Number
	return put(ctx, c, kindCatalog, "", d.Version, &placed)
}

// Catalog reads the shard's copy of the catalog. It is empty where there is none.
func (c *Conn) Catalog(ctx context.Context) (*catalog.Definitions, error) {
	stored := &catalog.Definitions{}
	_, err := get(ctx, c, kindCatalog, "", stored)
	return stored, err
}
