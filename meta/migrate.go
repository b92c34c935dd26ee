package meta

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"kintsugi/catalog"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// wholeCatalogFormat has the whole catalog in one row, and every table on all shards or on one.
// Such a copy is read as it is. The next edit of the catalog replaces it, in that edit's own transaction.
const wholeCatalogFormat = 1

// wholeCatalog is the body of that row.
type wholeCatalog struct {
	Version int64  `json:"version"`
	Cluster string `json:"cluster"`
	// Place is the position among the Shards of the one that holds this copy.
	Shards  []string         `json:"shards"`
	Place   int              `json:"place"`
	Buckets shardmap.Buckets `json:"buckets"`
	Tables  map[string]struct {
		// Its ID changed whenever the table was rebuilt, and Origin kept the first.
		catalog.Entry
		Origin string `json:"origin"`
	} `json:"tables"`
	Views map[string]*schema.View `json:"views"`
}

// migrateCatalog reads a catalog in wholeCatalogFormat. Every router must make the same entries of it, so no id is random.
func (c *Conn) migrateCatalog(body string) (Copy, error) {
	d := &catalog.Definitions{Entries: map[schema.Name]*catalog.Entry{}}
	var old wholeCatalog
	if err := decode(c, kindCatalog, body, &old); err != nil {
		return Copy{Definitions: d}, err
	}
	if old.Place < 0 || old.Place >= len(old.Shards) {
		return Copy{Definitions: d}, c.damaged(kindCatalog, fmt.Errorf("it is for shard number %d of %d", old.Place+1, len(old.Shards)))
	}
	d.Version, d.Cluster, d.Shards = old.Version, old.Cluster, old.Shards
	evenBuckets := old.Buckets.Equal(shardmap.NewBuckets(len(old.Shards)))
	for name, table := range old.Tables {
		e := table.Entry
		if e.Table == nil {
			return Copy{Definitions: d}, c.damaged(kindCatalog, fmt.Errorf("table %s has no definition", name))
		}
		e.Kind, e.Version = catalog.Own, old.Version
		e.ID, e.Storage = cmp.Or(table.Origin, table.ID), table.ID
		e.Table.Epoch, e.PlacedAt = max(e.Table.Epoch, 1), 1
		e.Placement = e.Placement.Over(old.Shards)
		if e.Placement.Spread == shardmap.Hash && !evenBuckets {
			e.Placement.Buckets = old.Buckets
		}
		d.Entries[e.Name()] = &e
	}
	for name, view := range old.Views {
		sum := sha256.Sum256([]byte(name))
		id := hex.EncodeToString(sum[:8])
		d.Entries[schema.InDefault(name)] = &catalog.Entry{ID: id, Kind: catalog.View, Version: old.Version, View: view}
	}
	return Copy{d, old.Shards[old.Place], d.HasTables()}, nil
}

// migrateRecord qualifies the names in a record of format 1.
func migrateRecord(r *Record) {
	for _, names := range [][]schema.Name{r.Tables, r.Defines} {
		for i, name := range names {
			names[i] = schema.InDefault(string(name))
		}
	}
}
