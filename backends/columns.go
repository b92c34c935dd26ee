package backends

import (
	"slices"
	"strings"

	"kintsugi/schema"
)

// keepCommonColumns narrows each description to the columns that every shard can read, and lists the others.
// While a migration adds or drops a column shard by shard, SELECT * so shows the table without it.
func keepCommonColumns(found []Found) (unreadable []schema.UnreadableColumn) {
	isListed := func(name string) bool {
		return slices.ContainsFunc(unreadable, func(c schema.UnreadableColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	for _, f := range found {
		for _, column := range f.Table.Unreadable {
			if !isListed(column.Name) {
				unreadable = append(unreadable, column)
			}
		}
	}
	for _, f := range found {
		for _, column := range f.Table.Columns {
			lacking := slices.IndexFunc(found, func(other Found) bool { return other.Table.Ordinal(column.Name) < 0 })
			if lacking >= 0 && !isListed(column.Name) {
				reason := "it is on shard " + f.Shard + " and missing on " + found[lacking].Shard + "; alter the table so that they match"
				unreadable = append(unreadable, schema.UnreadableColumn{Name: column.Name, Reason: reason, Invisible: true})
			}
		}
	}
	if len(unreadable) > 0 {
		for i, f := range found {
			found[i].Table = withoutColumns(f.Table, isListed)
		}
	}
	return unreadable
}

// withoutColumns copies a table without some columns, and without the keys that use them.
func withoutColumns(t *schema.Table, drops func(name string) bool) *schema.Table {
	narrow := *t
	narrow.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c schema.Column) bool { return drops(c.Name) })
	renumbered := func(ordinals []int) []int {
		moved := make([]int, len(ordinals))
		for i, ordinal := range ordinals {
			moved[i] = narrow.Ordinal(t.Columns[ordinal].Name)
		}
		return moved
	}
	narrow.Indexes, narrow.ForeignKeys = slices.Clone(t.Indexes), slices.Clone(t.ForeignKeys)
	for i, index := range t.Indexes {
		narrow.Indexes[i].Columns = renumbered(index.Columns)
	}
	narrow.OtherKeys = slices.Clone(t.OtherKeys)
	for i, index := range t.OtherKeys {
		narrow.OtherKeys[i].Columns = renumbered(index.Columns)
	}
	for i, key := range t.ForeignKeys {
		narrow.ForeignKeys[i].Columns = renumbered(key.Columns)
	}
	dropUnseenKeys(&narrow)
	return &narrow
}

// dropUnseenKeys drops the keys that use expressions, or columns that the table does not list.
func dropUnseenKeys(t *schema.Table) {
	t.Indexes = slices.DeleteFunc(t.Indexes, func(index schema.Index) bool { return slices.Contains(index.Columns, -1) })
	t.OtherKeys = slices.DeleteFunc(t.OtherKeys, func(index schema.Index) bool { return slices.Contains(index.Columns, -1) })
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return slices.Contains(key.Columns, -1) })
}
