package pgoutput

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"kintsugi/ingest/cdc/source"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// A table and those that inherit from it are followed as one. PostgreSQL keeps a key unique only within
// each of them, so the copy looks for a key that two of them have, and so does each change to a key.

// includeChildren leaves a table only what holds for all of its children too, and of its keys only the first.
func (s *server) includeChildren(ctx context.Context, t *source.Table, r *relation, logsStored bool) error {
	names := func(of *source.Table, index schema.Index) (sorted []string) {
		for _, c := range index.Columns {
			if c < 0 || !of.Columns[c].Type.NotNull {
				return nil
			}
			sorted = append(sorted, of.Columns[c].Name)
		}
		return slices.Sorted(slices.Values(sorted))
	}
	for i := 1; i < len(r.members); i++ {
		child, err := s.describeMember(ctx, r, &r.members[i], logsStored)
		if err != nil {
			return err
		}
		for ordinal, column := range t.Columns {
			place := child.Ordinal(column.Name)
			if place < 0 {
				return source.ErrAltered
			}
			ours, theirs := &t.Logged[ordinal], child.Logged[place]
			ours.NoOld, ours.NoUnchanged = ours.NoOld || theirs.NoOld, ours.NoUnchanged || theirs.NoUnchanged
			ours.Generated, ours.Never = cmp.Or(ours.Generated, theirs.Generated), ours.Never || theirs.Never
		}
		t.Indexes = slices.DeleteFunc(t.Indexes, func(index schema.Index) bool {
			key := names(t, index)
			return key == nil || !slices.ContainsFunc(child.Indexes, func(other schema.Index) bool { return slices.Equal(names(child, other), key) })
		})
		if len(t.Indexes) == 0 {
			return source.Stopf("%s inherits from %s, and they have no key in common; give both the same primary key", r.members[i].name, t.Name)
		}
	}
	t.Indexes = t.Indexes[:1]
	return nil
}

func columnList(t *source.Table, columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = rewrite.Postgres.Identifier(t.Columns[column].Name)
	}
	return strings.Join(names, ", ")
}

func (s *server) checkDistinct(ctx context.Context, t *source.Table, r *relation) error {
	key := columnList(t, t.Indexes[0].Columns)
	rows, err := s.query(ctx, fmt.Sprintf("SELECT %s FROM %s GROUP BY %[1]s HAVING count(*) > 1 LIMIT 1", key, r.root().name))
	if err != nil || len(rows) == 0 {
		return explain(err)
	}
	return source.Stopf("source table %s and the tables that inherit from it have several rows with (%s) = (%.200s); "+
		"keep one", t.Name, key, strings.Join(rows[0], ", "))
}

// noteKey keeps the key of a row that one member has gained or lost, for checkKeys.
func (f *follower) noteKey(ctx context.Context, l *layout, tuple *pglogrepl.TupleData) error {
	const mostKeys = 500
	if tuple == nil || !l.relation.isInherited() {
		return nil
	}
	var key []string
	for _, column := range l.table.Indexes[0].Columns {
		place := l.places[column]
		if place < 0 || tuple.Columns[place].DataType != pglogrepl.TupleDataTypeText {
			return nil
		}
		key = append(key, string(tuple.Columns[place].Data))
	}
	f.keys[l] = append(f.keys[l], key)
	if len(f.keys[l]) < mostKeys {
		return nil
	}
	return f.checkKeys(ctx)
}

// checkKeys has a table copied again if another member has one of the noted keys. The copy then finds whether that has lasted.
func (f *follower) checkKeys(ctx context.Context) error {
	defer clear(f.keys)
	for l, keys := range f.keys {
		arguments, tuples := []string{l.oid}, make([]string, len(keys))
		for i, key := range keys {
			places := make([]string, len(key))
			for j, value := range key {
				arguments = append(arguments, value)
				places[j] = fmt.Sprint("$", len(arguments))
			}
			tuples[i] = "(" + strings.Join(places, ", ") + ")"
		}
		rows, err := f.ask(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE tableoid <> $1 AND (%s) IN (%s) LIMIT 1",
			l.relation.root().name, columnList(l.table, l.table.Indexes[0].Columns), strings.Join(tuples, ", ")), arguments...)
		if err == nil && len(rows) > 0 {
			err = f.handler.Change(&source.Change{Table: l.table, Kind: source.Unlogged, Cause: "a key has been in two tables that inherit from it"})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
