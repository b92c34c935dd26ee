package catalog

import (
	"crypto/rand"
	"maps"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Definitions is the stored catalog. One in use is never changed.
type Definitions struct {
	Version int64 `json:"version"`
	// Cluster tells this catalog from that of another set of shards.
	Cluster string `json:"cluster"`
	// Shards names the shards in order, and Place is the number of the one that holds this copy.
	Shards  []string                `json:"shards"`
	Place   int                     `json:"place"`
	Buckets shardmap.Buckets        `json:"buckets"`
	Tables  map[string]*Entry       `json:"tables"`
	Views   map[string]*schema.View `json:"views"`
}

// Entry is a table that Kintsugi made.
type Entry struct {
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

// NewID makes an id that nothing else has.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Edit is the next version of the catalog. A nil table or view removes the one of that name.
func (d *Definitions) Edit(shards []string, tables map[string]*Entry, views map[string]*schema.View) *Definitions {
	next := *d
	next.Version++
	if next.Cluster == "" {
		next.Cluster = NewID()
	}
	for _, e := range tables {
		if e != nil && e.Table.Epoch == 0 {
			table := *e.Table
			table.Epoch = next.Version
			e.Table = &table
		}
	}
	next.Shards, next.Buckets = shards, d.BucketsFor(len(shards))
	next.Tables, next.Views = overlay(d.Tables, tables), overlay(d.Views, views)
	return &next
}

// BucketsFor lets a catalog without tables take on another number of shards.
func (d *Definitions) BucketsFor(shards int) shardmap.Buckets {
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
