package catalog

import (
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Phase is how far the move of a table has come.
type Phase string

// The phases, in order. The switch, or a cancellation, lies between Copying and Clearing.
const (
	// Creating makes the table on its new shards, and the lists of strays.
	Creating Phase = "creating"
	// Copying sends the rows to their new shards, while the old ones serve them.
	Copying Phase = "copying"
	// Clearing deletes the strays: the old rows after a switch, and the copies after a cancellation.
	Clearing Phase = "clearing"
	// Dropping removes the tables that no new query reads.
	Dropping Phase = "dropping"
	// Ended is never stored: the entry has no move then.
	Ended Phase = "ended"
)

// Move is the state of a table whose rows are on their way to another placement.
type Move struct {
	// ID names the move's log and its tables. Group is the same for the tables that switch together.
	ID    string `json:"id"`
	Group string `json:"group"`
	Phase Phase  `json:"phase"`
	// Other is the placement that is not served: the new one until the switch, and the old one after it.
	Other    shardmap.Placement `json:"other"`
	Switched bool               `json:"switched,omitempty"`
	// Key lists the columns that tell the rows apart. It is nil where there are none.
	Key []int `json:"key,omitempty"`
	// Rebuilds says that all rows are copied to a shadow, which takes the table's place at the switch.
	Rebuilds bool `json:"rebuilds,omitempty"`
	// Gains and Loses say that some shard which keeps the table may get rows, or give some up.
	Gains bool `json:"gains,omitempty"`
	Loses bool `json:"loses,omitempty"`
}

// IsMoving reports whether the table has a move, in any phase.
func (t *Table) IsMoving() bool { return t.Entry != nil && t.Entry.Move != nil }

// FollowsTopology reports whether the entry is of a table that a reshard may move. A mirror and a temporary table have one place.
func (e *Entry) FollowsTopology() bool {
	return e.Kind == Own && e.Mirrors == "" && e.Table.AtRouter == ""
}

// MovingTo is the table as it is once its move to a placement has been decided on.
// Rows move in place, unless the shards are to store them otherwise, or could not tell strays from their own.
func (t *Table) MovingTo(to shardmap.Placement, group string) (*Table, error) {
	layout, err := to.Resolve(t.Schema, t.Layout.ShardNames)
	if err != nil {
		return nil, err
	}
	flow := shardmap.Flow{From: t.Layout, To: layout}
	m := &Move{
		ID: NewID(), Group: group, Phase: Creating, Other: to, Key: RowKey(t.Schema, t.Layout),
		Gains: slices.ContainsFunc(layout.Shards, flow.Gains), Loses: slices.ContainsFunc(layout.Shards, flow.Loses),
	}
	if m.Key == nil && (m.Gains || m.Loses) || !to.DividesLike(t.Placement) {
		m.Rebuilds, m.Gains, m.Loses = true, false, false
	}
	begun := *t
	begun.Entry = new(*t.Entry)
	begun.Entry.Move, begun.Entry.MovedFrom = m, t.Entry.Table.Epoch
	return &begun, nil
}

// Arrivals lists the copies that a shard has got beside its own rows. It is nil where no shard gets any.
func (e *Entry) Arrivals() *schema.Table { return e.keyList("arrived_", e.Move.Gains) }

// Departures lists the rows that a shard is to give up. It is nil where none does.
func (e *Entry) Departures() *schema.Table { return e.keyList("departed_", e.Move.Loses) }

func (e *Entry) keyList(prefix string, needed bool) *schema.Table {
	if !needed {
		return nil
	}
	return e.Table.KeyList(ReservedPrefix+prefix+e.Move.ID, e.Move.Key)
}

// Strays is the one of those lists whose rows are not served.
func (e *Entry) Strays() *schema.Table {
	if e.Move.Switched {
		return e.Departures()
	}
	return e.Arrivals()
}

// Receiver is the table that takes the copies until the switch.
func (e *Entry) Receiver() *schema.Table {
	receiver := e.Table.WithStrays()
	if e.Move.Rebuilds {
		receiver.Name, receiver.Physical = ReservedPrefix+"shadow_"+e.Move.ID, ""
		receiver.TimeRanges = e.Move.Other.By
	}
	return receiver
}

// InPhase is the entry of a moving table in a later phase. It has a new epoch if readers or writers must behave otherwise.
func (e *Entry) InPhase(phase Phase) *Entry {
	next := *e
	if phase == Ended {
		next.Move = nil
		return &next
	}
	next.Move = new(*e.Move)
	next.Move.Phase = phase
	moving := &schema.Moving{Key: e.Move.Key}
	if phase == Copying {
		moving.Log = e.Move.ID
	}
	if strays := e.Strays(); strays != nil && phase != Dropping {
		moving.Strays = strays.Name
	}
	if moving.Log == "" && moving.Strays == "" {
		moving = nil
	}
	if moving != nil || e.Table.Moving != nil {
		next.Table = new(*e.Table)
		next.Table.Moving, next.Table.Epoch = moving, 0
	}
	return &next
}

// Switched is the entry of a table that is served from its new shards, and whose AUTO_INCREMENT has reached some value.
func (e *Entry) Switched(lastID uint64) *Entry {
	next := *e
	next.Placement, next.Storage, next.FirstID = e.Move.Other, NewID(), max(lastID, lastID+1)
	next.Redefine(e.Table)
	next.Move = new(*e.Move)
	next.Move.Other, next.Move.Switched = e.Placement, true
	if !e.Move.Rebuilds {
		next.MovedFrom = e.MovedFrom
	}
	return next.InPhase(Clearing)
}

// OnlyMovedSince reports whether a snapshot that was right for the table in some epoch still shows its rows.
func (e *Entry) OnlyMovedSince(epoch int64) bool { return e.MovedFrom > 0 && epoch >= e.MovedFrom }

// Flow is the way of a moving table's rows, from its old layout to its new one.
func (t *Table) Flow() (shardmap.Flow, error) {
	if t.Fault != nil {
		return shardmap.Flow{}, t.Fault
	}
	other, err := t.Entry.Move.Other.Resolve(t.Schema, t.Layout.ShardNames)
	if t.Entry.Move.Switched {
		return shardmap.Flow{From: other, To: t.Layout}, err
	}
	return shardmap.Flow{From: t.Layout, To: other}, err
}
