package meta

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// State is how far a write has come on one shard.
type State string

// The states.
const (
	// Preparing says that the shard holds things of the write that must be cleared away. It is not decided.
	Preparing State = "preparing"
	// Ready says that the shard holds all that it takes to finish the write. The decider knows whether to.
	Ready State = "ready"
	// Decided says that the write stands, and this shard has made its changes. Steps may be left.
	Decided State = "decided"
)

// Record is what a shard stores about a write that is under way.
type Record struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// Names lists the topology's shards, and Place is the number of this one. A record that is read is renumbered for the reader's.
	Names []string `json:"names"`
	Place int      `json:"place"`
	// Shards lists those that take part, the decider first. While the write is preparing it lists only this one.
	Shards []int `json:"shards"`
	// Tables lists the names that the writer has locked, and Defines those that its DDL reaches.
	Tables  []schema.Name `json:"tables"`
	Defines []schema.Name `json:"defines,omitempty"`

	// Notice tells other routers' readers that the tables which it defines are about to be replaced.
	Notice bool `json:"notice,omitempty"`
	// Moves tells them that those tables enter another phase of a move, if the write is decided.
	Moves bool `json:"moves,omitempty"`
	// Marked says that its writer shows by a lock that it lives.
	Marked bool `json:"marked,omitempty"`
	// Versions lists the tables for which the commit is counted as shared, and Changed those of which it fills a slot on this shard.
	Versions []string `json:"versions,omitempty"`
	Changed  []string `json:"changed,omitempty"`

	Undo   []string `json:"undo,omitempty"`
	Parts  int64    `json:"parts,omitempty"`
	Undone []Span   `json:"undone,omitempty"`
	Steps  []string `json:"steps,omitempty"`
	// Catalog is set if the write edits the catalog.
	Catalog *CatalogEdit `json:"catalog,omitempty"`
}

// CatalogEdit names the version of the catalog that a write makes. The decider stores that with the decision, so no record need hold it.
type CatalogEdit struct {
	Version int64 `json:"version"`
}

func (c *Conn) decodeRecord(body string) (*Record, error) {
	r := &Record{}
	if err := decode(c, kindWrite, body, r); err != nil {
		return nil, err
	}
	unnamed := func(number int) bool { return number < 0 || number >= len(r.Names) }
	if unnamed(r.Place) || slices.ContainsFunc(r.Shards, unnamed) {
		return nil, c.damaged(kindWrite, errors.New("it numbers a shard that it does not name"))
	}
	if formatOf(body) == 1 {
		migrateRecord(r)
	}
	return r, nil
}

// renumber has a record count shards as the topology of its holder does. It fails if the write could not be recovered under that.
func (r *Record) renumber(holder *Shard) error {
	if name := r.Names[r.Place]; !strings.EqualFold(name, holder.Name) {
		return holder.Swapped(name)
	}
	topology, shards := holder.Topology(), make([]int, len(r.Shards))
	for i, number := range r.Shards {
		shards[i] = shardmap.NumberOf(r.Names[number], topology)
		if shards[i] < 0 {
			return fmt.Errorf("a write is under way on shard %s, which this router's topology lacks; "+
				"add that shard, and send the router SIGHUP or start it again", r.Names[number])
		}
	}
	if !slices.IsSorted(shards) {
		return fmt.Errorf("the topology lists the shards %s, and a write is under way on %s; "+
			"start a router once with the topology as it was, which finishes that write",
			strings.Join(topology, ", "), strings.Join(r.Names, ", "))
	}
	r.Names, r.Place, r.Shards = topology, holder.Number, shards
	return nil
}

// FirstOf finds one of the record's tables among some.
func (r *Record) FirstOf(names []schema.Name) (name schema.Name, found bool) {
	at := slices.IndexFunc(r.Tables, func(name schema.Name) bool { return slices.Contains(names, name) })
	if at < 0 {
		return "", false
	}
	return r.Tables[at], true
}

// PutRecord adds or replaces the record of a write.
func (c *Conn) PutRecord(ctx context.Context, r *Record) error {
	if r.Marked && r.State == Ready {
		return put(ctx, c, kindWrite, r.ID, lockNumber(writerMark(r.ID)), r)
	}
	return put(ctx, c, kindWrite, r.ID, 1, r)
}

// OnlyAwaitsRemoval reports whether the record's own shard has nothing left to do. Its writer may well be alive.
func (r *Record) OnlyAwaitsRemoval() bool { return r.State == Decided && len(r.Defines) == 0 }

// DecidesForOthers reports whether this is the decider's record of a write to several shards.
func (r *Record) DecidesForOthers() bool { return len(r.Shards) > 1 && r.Place == r.Shards[0] }

// Record reads the record of a write. It is empty where there is none.
func (c *Conn) Record(ctx context.Context, id string) (*Record, error) {
	rows, err := c.Query(ctx, "SELECT body FROM"+c.rowOf(kindWrite, id), TextType)
	if len(rows) == 0 {
		return &Record{}, err
	}
	r, err := c.decodeRecord(rows[0][0].Text())
	if err != nil {
		return nil, err
	}
	return r, r.renumber(c.Shard)
}

// RemoveRecord deletes the record of a write.
func (c *Conn) RemoveRecord(ctx context.Context, id string) error {
	return c.remove(ctx, kindWrite, id)
}

// writerMark names the lock by which a writer shows that it lives.
func writerMark(id string) schema.Name { return schema.Name(ReservedPrefix + id) }

// MarkAlive shows others, until the open transaction ends, that the write of this id still holds its row locks.
func (c *Conn) MarkAlive(ctx context.Context, id string) error {
	return c.TakeLock(ctx, c.Shard.Dialect().Locks.Mark, writerMark(id))
}

// IsAbandoned reports whether a record is there without its writer's mark. A writer that has all its tables alone sets none.
func (c *Conn) IsAbandoned(ctx context.Context, r *Record) (bool, error) {
	unmarked, err := c.CallLock(ctx, c.Shard.Dialect().Locks.Unmarked, writerMark(r.ID))
	if !unmarked {
		return false, err
	}
	rows, err := c.Query(ctx, "SELECT 1 FROM"+c.rowOf(kindWrite, r.ID), NumberType)
	return len(rows) > 0, err
}

// Span is the changes after one serial number, up to another.
type Span struct {
	After int64 `json:"after"`
	Last  int64 `json:"last"`
}
