package schema

import "fmt"

// Moving is what the readers and writers of a table must heed while its rows move between shards.
type Moving struct {
	// Key lists the columns that tell the rows apart. It is nil where there are none.
	Key []int `json:"key,omitempty"`
	// Log, where set, names the log in which each write notes the rows that it changes.
	Log string `json:"log,omitempty"`
	// Strays, where set, names a KeyList. A shard's rows with those keys belong to another shard, and no query may see them.
	Strays string `json:"strays,omitempty"`
}

// KeyList describes a table of this name that has only some of the table's columns, as its primary key.
func (t *Table) KeyList(name string, key []int) *Table {
	list := &Table{Name: name}
	for i, ordinal := range key {
		list.Columns = append(list.Columns, Column{Name: fmt.Sprint("k", i), Type: t.Columns[ordinal].Type})
	}
	list.Indexes = []Index{{Name: "PRIMARY", Primary: true, Unique: true, Columns: list.Ordinals()}}
	return list
}

// WithStrays is the table as a shard stores it. A read of that sees every row, and a write is not logged.
func (t *Table) WithStrays() *Table {
	stored := *t
	stored.Moving = nil
	return &stored
}
