package ingest

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// document is the stored catalog. One in use is never changed.
type document struct {
	Version int64 `json:"version"`
	// Cluster tells this catalog from that of another set of shards.
	Cluster string `json:"cluster"`
	// Shards names the shards in order, and Place is the number of the one that holds this copy.
	Shards  []string                `json:"shards"`
	Place   int                     `json:"place"`
	Buckets shardmap.Buckets        `json:"buckets"`
	Tables  map[string]*entry       `json:"tables"`
	Views   map[string]*schema.View `json:"views"`
}

// entry is a table that Kintsugi made.
type entry struct {
	// ID keys the table's statistics and its counter. A table that is emptied or rebuilt gets a new one.
	ID        string             `json:"id"`
	Table     *schema.Table      `json:"table"`
	Placement shardmap.Placement `json:"placement"`
	// FirstID is where AUTO_INCREMENT starts.
	FirstID uint64 `json:"first_id,omitempty"`
	// Origin is the ID that the table had before it was first rebuilt, if it was.
	Origin string `json:"origin,omitempty"`
	// Withheld names the pipelines that are still filling the table.
	Withheld []string `json:"withheld,omitempty"`
	// Claims says which of its rows came from which pipeline.
	Claims []Claim `json:"claims,omitempty"`
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// edited is the next version of the catalog. A nil table or view removes the one of that name.
func (d *document) edited(shards []string, tables map[string]*entry, views map[string]*schema.View) *document {
	next := *d
	next.Version++
	if next.Cluster == "" {
		next.Cluster = newID()
	}
	for _, e := range tables {
		if e != nil && e.Table.Epoch == 0 {
			table := *e.Table
			table.Epoch = next.Version
			e.Table = &table
		}
	}
	next.Shards, next.Buckets = shards, d.bucketsFor(len(shards))
	next.Tables, next.Views = overlay(d.Tables, tables), overlay(d.Views, views)
	return &next
}

// bucketsFor lets a catalog without tables take on another number of shards.
func (d *document) bucketsFor(shards int) shardmap.Buckets {
	if len(d.Tables) == 0 {
		return shardmap.NewBuckets(shards)
	}
	return d.Buckets
}

func overlay[V any](base, changes map[string]*V) map[string]*V {
	merged := map[string]*V{}
	maps.Copy(merged, base)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_ string, v *V) bool { return v == nil })
	return merged
}

// putCatalog stores a copy, unless the shard has a newer one.
func (l *link) putCatalog(ctx context.Context, d *document) error {
	held, err := l.digest(ctx, kindCatalog)
	if err != nil || held.catalog >= d.Version {
		return err
	}
	placed := *d
	placed.Place = l.shard.number
	return put(ctx, l, kindCatalog, "", d.Version, &placed)
}

// checkShards refuses a catalog copy, or a record, that was stored under another list of shards.
func (s *Store) checkShards(holder *shard, names []string, place int) error {
	if !slices.EqualFunc(names, s.shardNames(), strings.EqualFold) {
		return fmt.Errorf("the topology lists the shards %s, and the rows were stored on %s; list those again, in that order",
			strings.Join(s.shardNames(), ", "), strings.Join(names, ", "))
	}
	if place != holder.number && place < len(names) {
		return fmt.Errorf("shard %s: its database holds the rows of shard %s; give each shard the URL that it had", holder.Name, names[place])
	}
	return nil
}

// layoutOf refuses a table that the topology now places otherwise than its rows lie.
func (s *Store) layoutOf(d *document, e *entry) (*shardmap.Layout, error) {
	if listed, ok := s.topology.Listed(e.Table.Name); ok && !listed.PlacesLike(e.Placement) {
		return nil, listed.Errorf(e.Table.Name, "its rows were stored by %s, and the topology says %s; put that back. "+
			"To move the rows, list a new table with the new placement, and fill it by INSERT ... SELECT", e.Placement, listed)
	}
	return s.topology.Resolve(e.Table, e.Placement, d.bucketsFor(len(s.shards)))
}
