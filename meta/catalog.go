package meta

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// A shard's copy of the catalog is a header, and a row for each entry under its id. The version of the header is that of the
// catalog, and the version of a row is that in which its entry last changed. So DDL writes, and other routers read, only what changed.

// header is the body of the catalog's own row.
type header struct {
	Cluster string   `json:"cluster"`
	Shards  []string `json:"shards"`
	// Holder names the shard that this copy was written to.
	Holder      string `json:"holder"`
	HasTables   bool   `json:"has_tables"`
	InWarehouse bool   `json:"in_warehouse,omitempty"`
}

// Copy is a shard's copy of the catalog. Its version is 0 where there is none.
type Copy struct {
	// Definitions lacks the entries if the copy is no newer than what the reader knew.
	*catalog.Definitions
	// Holder names the shard that the copy was written to.
	Holder    string
	HasTables bool
}

// Catalog reads the shard's copy. It takes the entries that have not changed from the definitions that the caller knows.
func (c *Conn) Catalog(ctx context.Context, known *catalog.Definitions) (Copy, error) {
	held := Copy{Definitions: &catalog.Definitions{}}
	if found, err := c.HasMeta(ctx); !found {
		return held, err
	}
	// One statement reads all rows, so that they are of one version.
	rows, err := c.Query(ctx, fmt.Sprintf(
		"SELECT kind, name, version, CASE WHEN kind = '%[1]s' OR version > %[3]d THEN body END FROM %[4]s WHERE kind IN ('%[1]s', '%[2]s')",
		kindCatalog, kindEntry, known.Version, c.identifier(TableName)), TextType, TextType, NumberType, TextType)
	at := slices.IndexFunc(rows, func(row []schema.Value) bool { return row[0].Text() == kindCatalog })
	if err != nil || at < 0 {
		return held, err
	}
	version, body := rows[at][2].Int(), rows[at][3].Text()
	if formatOf(body) == wholeCatalogFormat {
		return c.migrateCatalog(body)
	}
	var h header
	if err := decode(c, kindCatalog, body, &h); err != nil {
		return held, err
	}
	d := &catalog.Definitions{Version: version, Cluster: h.Cluster, Shards: h.Shards, InWarehouse: h.InWarehouse}
	held = Copy{d, h.Holder, h.HasTables}
	if version <= known.Version {
		return held, nil
	}
	if known.Version > 0 && known.Cluster != h.Cluster {
		return c.Catalog(ctx, &catalog.Definitions{})
	}
	held.Entries, err = c.decodeEntries(slices.Delete(rows, at, at+1), known)
	return held, err
}

func (c *Conn) decodeEntries(rows [][]schema.Value, known *catalog.Definitions) (map[schema.Name]*catalog.Entry, error) {
	unchanged := make(map[string]*catalog.Entry, len(known.Entries))
	for _, e := range known.Entries {
		unchanged[e.ID] = e
	}
	entries := make(map[schema.Name]*catalog.Entry, len(rows))
	for _, row := range rows {
		id, body := row[1].Text(), row[3]
		e := unchanged[id]
		if !body.IsNull() {
			e = &catalog.Entry{}
			if err := decode(c, kindEntry, body.Text(), e); err != nil {
				return nil, err
			}
		}
		switch {
		case e == nil:
			return nil, fmt.Errorf("shard %s: its catalog has an entry %s that another shard's lacks; restore all shards from one backup",
				c.Shard.Name, id)
		case e.Kind == catalog.Own && e.Table != nil, e.Kind == catalog.View && e.View != nil,
			e.Kind == catalog.OfDatabase && e.Database != nil:
			entries[e.Name()] = e
		default:
			return nil, fmt.Errorf("shard %s: its catalog has an entry %s of the kind %q that this Kintsugi cannot read; upgrade Kintsugi",
				c.Shard.Name, id, e.Kind)
		}
	}
	return entries, nil
}

// PutCatalog brings the shard's copy up to a version, unless it is there already.
// The caller has a transaction open, and keeps others from storing a copy on the shard meanwhile.
func (c *Conn) PutCatalog(ctx context.Context, d *catalog.Definitions) error {
	rows, err := c.Query(ctx, fmt.Sprintf("SELECT kind, name, version FROM %s WHERE kind IN ('%s', '%s')",
		c.identifier(TableName), kindCatalog, kindEntry), TextType, TextType, NumberType)
	if err != nil {
		return err
	}
	held := make(map[string]int64, len(rows))
	for _, row := range rows {
		switch {
		case row[0].Text() == kindEntry:
			held[row[1].Text()] = row[2].Int()
		case row[2].Int() >= d.Version:
			return nil
		}
	}
	var changed []*catalog.Entry
	for _, e := range d.Entries {
		if held[e.ID] != e.Version {
			changed = append(changed, e)
		}
		delete(held, e.ID)
	}
	if err := c.putEntries(ctx, changed); err != nil {
		return err
	}
	if len(held) > 0 {
		if err := c.removeAll(ctx, kindEntry, slices.Sorted(maps.Keys(held))); err != nil {
			return err
		}
	}
	return put(ctx, c, kindCatalog, "", d.Version, header{d.Cluster, d.Shards, c.Shard.Name, d.HasTables(), d.InWarehouse})
}

// putEntries stores many entries with each statement: a migration, or a new shard, takes all of them at once.
func (c *Conn) putEntries(ctx context.Context, entries []*catalog.Entry) error {
	const statementBytes = 256 << 10
	var tuples []string
	size := 0
	for i, e := range entries {
		tuple, err := formatTuple(c, kindEntry, e.ID, e.Version, e)
		if err != nil {
			return err
		}
		tuples = append(tuples, tuple)
		size += len(tuple)
		if size < statementBytes && i < len(entries)-1 {
			continue
		}
		if err := c.upsert(ctx, strings.Join(tuples, ", ")); err != nil {
			return err
		}
		tuples, size = nil, 0
	}
	return nil
}
