package catalog

import (
	"fmt"
	"slices"

	"kintsugi/schema"
)

// takenPrefix starts the stored name of a table that was taken over. Under its old name, the application or a router with
// an old catalog would take it for the adopted one.
const takenPrefix = ReservedPrefix + "taken_"

// AsOwn describes an adopted table as Kintsugi would store it. It fails if something of the table would be lost.
func (t *Table) AsOwn() (*schema.Table, error) {
	old := t.Schema
	if why := t.whyNotOwn(); why != "" {
		return nil, schema.ErrUnsupported.Errorf("table %s cannot be taken over: %s", old.QualifiedName(), why)
	}
	own := &schema.Table{
		Database: old.Database, Name: old.Name, Physical: takenPrefix + NewID(), Collation: old.Collation, Comment: old.Comment,
		Indexes: slices.Clone(old.Indexes), OtherKeys: old.OtherKeys, Checks: old.Checks,
	}
	for _, column := range old.Columns {
		own.Columns = append(own.Columns, column.AsOwn())
	}
	for i := range own.Indexes {
		own.Indexes[i].Local = false
	}
	HoldTerms(own)
	return own, nil
}

func (t *Table) whyNotOwn() string {
	const byHand = "; copy it by CREATE TABLE and INSERT ... SELECT"
	old := t.Schema
	switch {
	case old.View:
		return "it is a view" + byHand
	case old.Parts != nil, old.Schema != "":
		return "it has parts, or is in a database with a schema" + byHand
	case len(t.Placement.Local) > 0:
		return "its ids are local to each shard, and would be mixed up" + byHand + ", with _shard as a column"
	case t.trusted != nil && t.trusted.InDoubt():
		return "its placement is a guess, or was found broken; run kintsugi check --confirm"
	case len(old.Unreadable) > 0:
		return fmt.Sprintf("its column %s cannot be read; drop that on the shards, or change its type", old.Unreadable[0].Name)
	case len(old.ForeignKeys) > 0:
		return fmt.Sprintf("its foreign key %s would no longer be enforced; drop that on the shards", old.ForeignKeys[0].Name)
	}
	for _, column := range old.Columns {
		if column.Generated || column.NativeDefault && !column.AutoIncrement {
			return fmt.Sprintf("only its shards can compute column %s; drop its default or its expression there", column.Name)
		}
	}
	return ""
}
