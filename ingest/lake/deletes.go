package lake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/ingest/load"
	"kintsugi/schema"
)

// An Iceberg table's rows and deletes are read alike, with further columns, and meet in anti-joins that compare bytes.
const (
	// Each file is given its own values of these.
	pathColumn = iota
	partitionColumn
	sequenceColumn
	// These are the fields of a file of position deletes.
	deletedPathColumn
	deletedPositionColumn
)

var deleteColumns = []schema.Column{
	pathColumn:            {Name: "the file's path", Type: load.Field{Type: "VARCHAR"}.Declared()},
	partitionColumn:       {Name: "the file's partition", Type: load.Field{Type: "VARCHAR"}.Declared()},
	sequenceColumn:        {Name: "the file's sequence number", Type: schema.Type{Base: schema.BigInt}},
	deletedPathColumn:     {Name: "the deleted row's file", Type: load.Field{Type: "VARCHAR"}.Declared()},
	deletedPositionColumn: {Name: "the deleted row's position", Type: schema.Type{Base: schema.BigInt}},
}

// extra is the ordinal of one of deleteColumns.
func (l *listing) extra(column int) int { return len(l.snapshot.Columns) + column }

// splitByDeletes parts the members that no delete applies to from the others, and lists the files of those deletes.
func (l *listing) splitByDeletes(members []*member) (whole, touched, deletes []*member) {
	if len(l.deletes) == 0 {
		return members, nil, nil
	}
	byPartition, applies := map[string][]*member{}, map[*member]bool{}
	for _, d := range l.deletes {
		byPartition[d.entry.Partition] = append(byPartition[d.entry.Partition], d)
	}
	for _, m := range members {
		isTouched := false
		for _, partition := range slices.Compact([]string{"", m.entry.Partition}) {
			for _, d := range byPartition[partition] {
				if d.entry.DeletesFrom(m.entry) {
					applies[d], isTouched = true, true
				}
			}
		}
		if isTouched {
			touched = append(touched, m)
		} else {
			whole = append(whole, m)
		}
	}
	return whole, touched, slices.DeleteFunc(slices.Clone(l.deletes), func(d *member) bool { return !applies[d] })
}

// antiJoin is the files of deletes that match rows in one way.
type antiJoin struct {
	members []*member
	// Each of the deletes' keys must equal that of a row. Newer compares the deletes' sequence number with the row's.
	deleteKeys, rowKeys []int
	newer               string
}

func (l *listing) antiJoins(deletes []*member) ([]*antiJoin, error) {
	byKeys := map[string]*antiJoin{}
	for _, d := range deletes {
		if d.entry.Unsupported != nil {
			return nil, d.entry.Unsupported
		}
		join := &antiJoin{
			deleteKeys: []int{l.extra(deletedPathColumn), l.extra(deletedPositionColumn)}, rowKeys: []int{l.extra(pathColumn), rowNumber},
			newer: ">=",
		}
		if ids := d.entry.EqualityIDs; ids != nil {
			keys := slices.Compact(slices.Sorted(slices.Values(algebra.Map(ids, l.snapshot.Ordinal))))
			if d.entry.Partition != "" {
				keys = append(keys, l.extra(partitionColumn))
			}
			join = &antiJoin{deleteKeys: keys, rowKeys: keys, newer: ">"}
		}
		key := fmt.Sprint(join.deleteKeys)
		if byKeys[key] == nil {
			byKeys[key] = join
		}
		byKeys[key].members = append(byKeys[key].members, d)
	}
	return algebra.Map(slices.Sorted(maps.Keys(byKeys)), func(key string) *antiJoin { return byKeys[key] }), nil
}

// withoutDeleted gives a query for the rows that are left of some members, or none.
func (r *reading) withoutDeleted(ctx context.Context, wanted request, members, deletes []*member) ([]string, error) {
	if len(members) == 0 {
		return nil, nil
	}
	joins, err := r.antiJoins(deletes)
	if err != nil {
		return nil, err
	}
	sequence := r.extra(sequenceColumn)
	ordinals := append(slices.Clone(wanted.Ordinals), sequence)
	for _, join := range joins {
		ordinals = append(ordinals, join.rowKeys...)
	}
	ordinals = slices.Compact(slices.Sorted(slices.Values(ordinals)))
	pieces, err := r.prepareAll(ctx, wanted, members, ordinals)
	if err != nil || len(pieces) == 0 {
		return nil, err
	}
	from := "(" + r.unite(pieces, ordinals) + ") AS kept"
	for i, join := range joins {
		read := append(slices.Clone(join.deleteKeys), sequence)
		pieces, err := r.prepareAll(ctx, request{Scan: wanted.Scan}, join.members, read)
		if err != nil {
			return nil, err
		}
		if len(pieces) == 0 {
			continue
		}
		if err := r.checkKeys(pieces, join); err != nil {
			return nil, err
		}
		alias := fmt.Sprintf("deleted%d", i)
		on := []string{fmt.Sprintf("%[1]s.%[2]s %[3]s kept.%[2]s", alias, aliasOf(sequence), join.newer)}
		for k, key := range join.deleteKeys {
			on = append(on, fmt.Sprintf("%s.%s IS NOT DISTINCT FROM kept.%s", alias, aliasOf(key), aliasOf(join.rowKeys[k])))
		}
		from += " ANTI JOIN (" + r.unite(pieces, read) + ") AS " + alias + " ON " + strings.Join(on, " AND ")
	}
	return []string{selectFrom(algebra.Map(wanted.Ordinals, func(ordinal int) string { return "kept." + aliasOf(ordinal) }), from)}, nil
}

// checkKeys refuses a file of deletes that lacks a field to delete by, which would read as NULL.
func (l *listing) checkKeys(pieces []*piece, join *antiJoin) error {
	for _, p := range pieces {
		for i, key := range join.deleteKeys {
			if _, given := p.given[key]; p.values[i] == "" && !given {
				return p.named(errors.New("it lacks a field that it deletes by"))
			}
		}
	}
	return nil
}
