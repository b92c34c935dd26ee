package catalog

import (
	"crypto/rand"
	"maps"
	"reflect"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// ReservedPrefix starts the name of every table on a shard that clients do not see under that name.
const ReservedPrefix = "kintsugi$"

// Kind says what a name in the catalog stands for.
type Kind string

// The kinds. An adopted table is found on the shards, and has no Entry.
const (
	Own        Kind = "own"
	Adopted    Kind = "adopted"
	View       Kind = "view"
	OfDatabase Kind = "database"
)

// Definitions is the stored part of the catalog. One in use is never changed.
type Definitions struct {
	// Version counts the edits. Epochs are versions.
	Version int64
	// Cluster tells this catalog from that of another set of shards.
	Cluster string
	// Shards names the topology's shards, in order, as they were at the last edit. The first is the authority.
	Shards []string
	// InWarehouse says that the topology named a warehouse then, so that other shards' copies may be far behind.
	InWarehouse bool
	Entries     map[schema.Name]*Entry
}

// Entry is a table, a view or a database that Kintsugi made.
type Entry struct {
	// ID stays the same through RENAME and ALTER. TRUNCATE makes a new table, as it does in MySQL.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Version is that of the Definitions in which the entry last changed.
	Version int64 `json:"version"`
	// Database is set for a database, View for a view, and the rest for an own table.
	Database *Database     `json:"database,omitempty"`
	View     *schema.View  `json:"view,omitempty"`
	Table    *schema.Table `json:"table,omitempty"`

	// Placement names its shards. PlacedAt is the epoch since which the table of this name has lain so, in one phase of a move.
	Placement shardmap.Placement `json:"placement,omitzero"`
	PlacedAt  int64              `json:"placed_at,omitempty"`
	// Move is set while its rows move. Since the epoch MovedFrom, unless that is 0, only one move has changed the table.
	Move      *Move `json:"move,omitempty"`
	MovedFrom int64 `json:"moved_from,omitempty"`
	// Storage keys the table's statistics and counters. It is new whenever the rows are copied to a new table on the shards.
	Storage string `json:"storage,omitempty"`
	// FirstID is where AUTO_INCREMENT starts.
	FirstID uint64 `json:"first_id,omitempty"`
	// Withheld names the pipelines that are still filling the table.
	Withheld []string `json:"withheld,omitempty"`
	// Mirrors names the table of which this one is the mirror.
	Mirrors schema.Name `json:"mirrors,omitempty"`
	// Materializes is set for the table of a materialized view.
	Materializes *Materialization `json:"materializes,omitempty"`
	// Claims says which of its rows came from which pipeline.
	Claims []Claim `json:"claims,omitempty"`
}

// NewID makes an id that nothing else has.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// NewTable is the entry of a table that has no past.
func NewTable(table *schema.Table, placement shardmap.Placement) *Entry {
	id := NewID()
	return &Entry{ID: id, Kind: Own, Table: table, Placement: placement, Storage: id}
}

// Name is the qualified name of the table or the view, or the key of the database.
func (e *Entry) Name() schema.Name {
	switch e.Kind {
	case OfDatabase:
		return DatabaseKey(e.Database.Name)
	case View:
		return e.View.QualifiedName()
	}
	return e.Table.QualifiedName()
}

// Holders names the shards that hold an own table, or that its move involves. It is empty for any other entry.
func (e *Entry) Holders() []string {
	if e.Kind != Own {
		return nil
	}
	if e.Move != nil {
		return slices.Concat(e.Placement.ShardList(), e.Move.Other.ShardList())
	}
	return e.Placement.ShardList()
}

// Redefine gives the entry a copy of a table, whose epoch the next Edit sets, and chooses the table's name on the shards.
// The table gets the time ranges of the entry's placement.
//
// A table of the default database has its own name there. Any other lies beside those, under a name made from its id.
// So a new database needs no new privilege on a shard, and meets no name that an application uses.
func (e *Entry) Redefine(table *schema.Table) {
	own := *table
	own.Stats, own.Rows, own.Epoch, own.Moving = nil, 0, 0, nil
	own.TimeRanges = e.Placement.By
	e.Move, e.MovedFrom = nil, 0
	switch {
	case own.Database == "" && !strings.HasPrefix(own.Physical, takenPrefix):
		own.Physical = ""
	case own.Physical == "":
		own.Physical = ReservedPrefix + "table_" + e.ID
	}
	e.Table = &own
}

// Edit is the next version of the definitions, under a topology with these shards. A nil entry removes the one of that name.
func (d *Definitions) Edit(shards []string, edits map[schema.Name]*Entry) *Definitions {
	next := &Definitions{Version: d.Version + 1, Cluster: d.Cluster, Shards: shards, Entries: map[schema.Name]*Entry{}}
	if next.Cluster == "" {
		next.Cluster = NewID()
	}
	maps.Copy(next.Entries, d.Entries)
	for name, e := range edits {
		if e == nil {
			delete(next.Entries, name)
			continue
		}
		next.Entries[name] = e.at(next.Version, d.Entries[name])
	}
	return next
}

// at copies an entry into a version of the definitions, where it replaces another of its name or nil.
func (e *Entry) at(version int64, replaced *Entry) *Entry {
	dated := *e
	dated.Version = version
	if e.Kind != Own {
		return &dated
	}
	if e.Table.Epoch == 0 {
		table := *e.Table
		table.Epoch = version
		dated.Table = &table
	}
	dated.PlacedAt = version
	if replaced != nil && replaced.Kind == Own && replaced.Placement.PlacesLike(e.Placement) &&
		reflect.DeepEqual(replaced.Table.Moving, e.Table.Moving) {
		dated.PlacedAt = replaced.PlacedAt
	}
	return &dated
}

// HasTables reports whether the shards hold any rows that depend on the definitions.
func (d *Definitions) HasTables() bool {
	for _, e := range d.Entries {
		if e.Kind == Own {
			return true
		}
	}
	return false
}
