package txn

import (
	"cmp"
	"context"
	"slices"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// ReadGuard gives a reason why a table may not be read now, or nil.
type ReadGuard func(ctx context.Context, table schema.Name) error

// Guard has every Read ask the guard. It is called before the first of them.
func (s *Store) Guard(guard ReadGuard) { s.guard = guard }

// Withheld is why the guard keeps a table from readers, or nil.
func (s *Store) Withheld(ctx context.Context, table schema.Name) error {
	if s.guard == nil {
		return nil
	}
	return s.guard(ctx, table)
}

// Withhold has every router refuse reads of a table while a pipeline fills it, or ends that. Writes go on.
func (d *DDL) Withhold(ctx context.Context, table schema.Name, pipeline string, withheld bool) error {
	return d.editEntry(ctx, table, func(e *catalog.Entry) {
		e.Withheld = slices.DeleteFunc(slices.Clone(e.Withheld), func(name string) bool { return name == pipeline })
		if withheld {
			e.Withheld = append(e.Withheld, pipeline)
		}
	})
}

// SetClaims replaces the claims on a table's rows.
func (d *DDL) SetClaims(ctx context.Context, table schema.Name, claims []catalog.Claim) error {
	return d.editEntry(ctx, table, func(e *catalog.Entry) { e.Claims = claims })
}

func (d *DDL) editEntry(ctx context.Context, table schema.Name, edit func(*catalog.Entry)) error {
	t, err := d.lockEntry(ctx, table)
	if err != nil {
		return err
	}
	if t.Kind() == catalog.Adopted {
		return errAdopted(table)
	}
	e := *cmp.Or(d.edits[table], t.Entry)
	edit(&e)
	d.edits[table] = &e
	for _, shard := range t.Layout.Shards {
		d.write.participants[shard].joined = true
	}
	return nil
}
