package catalog

import (
	"errors"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Table is a table as the router knows it.
type Table struct {
	Schema    *schema.Table
	Layout    *shardmap.Layout
	Placement shardmap.Placement
	// trusted is as much of the layout as a query may rely on.
	trusted *shardmap.Layout
	// breach is what the last check found wrong with the placement.
	breach shardmap.Breach
	// Copies has each shard's description of an adopted table.
	Copies []*schema.Table
	// Entry is nil for an adopted table.
	Entry *Entry
	// Fault bars every use of the table, and Doubt only reads.
	Fault, Doubt error
	// Caveat is what a check warns of, where a table is served otherwise than the topology says.
	Caveat string
	// Misplaced says that it is for a reshard to make the two agree.
	Misplaced bool
}

// inFilesError is the Fault of a table in files. Only a query knows how to read those.
type inFilesError struct{ error }

func (e inFilesError) Unwrap() error { return e.error }

// InFiles stands for a table that is read from files. Each statement finds its columns anew.
func InFiles(name schema.Name) *Table {
	fault := schema.ErrReadOnlyTable.Errorf("Table '%s' is read only: it lies in files, so it takes no write, DDL, lock or "+
		"materialized view; change the files or the topology, or copy its rows by CREATE TABLE ... AS SELECT", name)
	return &Table{Schema: &schema.Table{Database: name.Database(), Name: name.Base(), Adopted: true}, Fault: inFilesError{fault}}
}

// IsInFiles reports whether an error is the Fault of such a table.
func IsInFiles(err error) bool {
	_, is := errors.AsType[inFilesError](err)
	return is
}

// Kind is Own or Adopted.
func (t *Table) Kind() Kind {
	if t.Entry == nil {
		return Adopted
	}
	return t.Entry.Kind
}

// StorageKey names a table's statistics and its counts of commits.
func (t *Table) StorageKey() string {
	if t.Kind() == Adopted {
		return "adopted " + string(t.Schema.QualifiedName())
	}
	return t.Entry.Storage
}

// Identity changes with a table's placement, and when Kintsugi empties or rebuilds the table. That ends a breach.
func (t *Table) Identity() string { return t.StorageKey() + " " + t.Placement.String() }

// Admits reports whether a write that was planned for a description of the table is still right. It is not once the columns
// or the keys have changed, or if the rows have been placed anew since the description's epoch.
// A description without an epoch did not come from a catalog, so no choice of shards rests on it.
func (t *Table) Admits(planned *schema.Table) bool {
	if !SameShape(t.Schema, planned) {
		return false
	}
	return t.Kind() == Adopted || planned.Epoch == 0 || planned.Epoch >= t.Entry.PlacedAt
}
