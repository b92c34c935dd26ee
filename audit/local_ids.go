package audit

import (
	"maps"
	"slices"
	"strings"

	"kintsugi/schema"
)

// ownID is the column in which a table numbers its rows, or -1. The key of a table that only adds to another's rows is none.
func ownID(table *schema.Table, tables []*schema.Table) int {
	key := table.PrimaryKey()
	for _, ordinal := range key {
		if table.Columns[ordinal].AutoIncrement {
			return ordinal
		}
	}
	if len(key) != 1 || !holdsIntegers(table.Columns[key[0]]) {
		return -1
	}
	topic := topicOf(table, key[0], tableNames(tables))
	if !strings.EqualFold(topic, table.Name) && slices.Contains(tableNames(tables), topic) {
		return -1
	}
	refersToIt := func(other *schema.Table) bool {
		return slices.ContainsFunc(other.ForeignKeys, func(key schema.ForeignKey) bool { return strings.EqualFold(key.Parent, table.Name) })
	}
	if identifier.MatchString(table.Columns[key[0]].Name) || slices.ContainsFunc(tables, refersToIt) {
		return key[0]
	}
	return -1
}

func holdsIntegers(column schema.Column) bool {
	return column.Type.Kind().Exact() && column.Type.Scale == 0 && column.Type.Base != schema.Bit
}

// tableNames lists the names in lower case and in order.
func tableNames(tables []*schema.Table) []string {
	names := map[string]bool{}
	for _, table := range tables {
		names[strings.ToLower(table.Name)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// tableColumn is a column of a table.
type tableColumn struct {
	table   *schema.Table
	ordinal int
}

func (c tableColumn) name() string { return c.table.Columns[c.ordinal].Name }

func (c tableColumn) String() string { return c.table.Name + "." + c.name() }

// reference is a column that holds another's ids.
type reference struct {
	tableColumn
	to tableColumn
	// declared says that a foreign key says so, and not only the column's name.
	declared bool
}

// referencesTo finds the other columns that hold the same ids as some, directly or through a third.
func referencesTo(ids []tableColumn, tables []*schema.Table) (found []reference) {
	names := tableNames(tables)
	ids = slices.Clone(ids)
	for i := 0; i < len(ids); i++ {
		id := ids[i]
		topics := []string{topicOf(id.table, id.ordinal, names)}
		if slices.Equal(id.table.PrimaryKey(), []int{id.ordinal}) {
			topics = append(topics, strings.ToLower(id.table.Name))
		}
		for _, table := range tables {
			for ordinal, column := range table.Columns {
				holder := tableColumn{table, ordinal}
				constrained, declared := foreignKeyTo(holder, id)
				named := !constrained && identifier.MatchString(column.Name) &&
					column.Type.KeyFamily() == id.table.Columns[id.ordinal].Type.KeyFamily() && slices.Contains(topics, topicOf(table, ordinal, names))
				if (declared || named) && !slices.Contains(ids, holder) {
					ids, found = append(ids, holder), append(found, reference{holder, id, declared})
				}
			}
		}
	}
	return found
}

// foreignKeyTo reports whether a column is part of any foreign key, and of one that leads to the parent.
func foreignKeyTo(child, parent tableColumn) (constrained, leads bool) {
	for _, key := range child.table.ForeignKeys {
		if at := slices.Index(key.Columns, child.ordinal); at >= 0 {
			constrained = true
			leads = leads || strings.EqualFold(key.Parent, parent.table.Name) && strings.EqualFold(key.ParentColumns[at], parent.name())
		}
	}
	return constrained, leads
}
