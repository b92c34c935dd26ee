package catalog

import (
	"reflect"
	"slices"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// AutoColumn is the ordinal of a table's AUTO_INCREMENT column, or -1.
func AutoColumn(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement })
}

// SameShape reports whether rows and keys mean the same under two descriptions of a table.
func SameShape(a, b *schema.Table) bool {
	return a == b || a.Adopted == b.Adopted && SameColumns(a, b) && RulesImply(a, b) && RulesImply(b, a) &&
		slices.EqualFunc(UniqueKeys(a), UniqueKeys(b), func(x, y schema.Index) bool { return slices.Equal(x.Columns, y.Columns) })
}

// SameColumns reports whether two tables have columns of the same names and types.
func SameColumns(a, b *schema.Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y schema.Column) bool {
		return x.Name == y.Name && reflect.DeepEqual(x.Type, y.Type)
	})
}

// RulesImply reports whether rows that have the generated values of one table, and pass its checks, do so for another of the same columns.
func RulesImply(old, next *schema.Table) bool {
	for _, check := range next.Checks {
		held := func(other schema.Check) bool { return !other.Unenforced && other.Condition == check.Condition }
		if !check.Unenforced && !slices.ContainsFunc(old.Checks, held) {
			return false
		}
	}
	return slices.EqualFunc(old.Columns, next.Columns, func(was, now schema.Column) bool {
		sameValues := now.GeneratedAs == "" || now.GeneratedAs == was.GeneratedAs
		return sameValues && (now.Geometry.Shape == "" || now.Geometry == was.Geometry)
	})
}

// UniqueKeys lists a table's primary and unique keys.
func UniqueKeys(table *schema.Table) []schema.Index {
	return slices.DeleteFunc(slices.Clone(table.Indexes), func(index schema.Index) bool { return !index.Unique })
}

// RowKey lists columns whose values tell a table's rows apart over all shards, or nothing where it has none.
func RowKey(table *schema.Table, layout *shardmap.Layout) []int {
	nullable := func(ordinal int) bool { return !table.Columns[ordinal].Type.NotNull }
	var completed []int
	for _, index := range UniqueKeys(table) {
		switch {
		case slices.ContainsFunc(index.Columns, nullable):
		case !index.Local:
			return index.Columns
		case completed == nil && layout.Key >= 0 && !nullable(layout.Key) && !slices.Contains(index.Columns, layout.Key):
			completed = append(slices.Clone(index.Columns), layout.Key)
		}
	}
	return completed
}
