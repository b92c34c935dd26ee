package ingest

import (
	"cmp"
	"context"
	"slices"

	"kintsugi/schema"
)

// ErrWithheld is the code of a read of a table that a pipeline has not brought in step with its source.
var ErrWithheld = schema.Code{Number: 1194, State: "HY000"}

func (e *entry) origin() string { return cmp.Or(e.Origin, e.ID) }

// unpublished is why a table refuses reads, or nil.
func (e *entry) unpublished() error {
	if len(e.Withheld) == 0 {
		return nil
	}
	return BeingFilled(e.Table.Name, e.Withheld[0])
}

// BeingFilled is the error of a read of a table that a pipeline has yet to copy.
func BeingFilled(table, pipeline string) error {
	return ErrWithheld.Errorf("table %s is being filled by pipeline %s, and can be read once that has caught up; see SHOW PIPELINES",
		table, pipeline)
}

// unpublished is why one of some tables refuses reads, or nil.
func (c *Catalog) unpublished(tables []string) error {
	for _, name := range tables {
		if e := c.entry(name); len(e.Withheld) > 0 {
			return e.unpublished()
		}
	}
	return nil
}

// entry is empty for an adopted table, and where there is none.
func (c *Catalog) entry(table string) entry {
	if t := c.tables[table]; t != nil && t.entry != nil {
		return *t.entry
	}
	return entry{}
}

// ReadGuard gives a reason why a table may not be read now, or nil.
type ReadGuard func(ctx context.Context, table string) error

// Guard has every Read ask the guard. It is called before the first of them.
func (s *Store) Guard(guard ReadGuard) { s.guard = guard }

// Withheld is why the guard keeps a table from readers, or nil.
func (s *Store) Withheld(ctx context.Context, table string) error {
	if s.guard == nil {
		return nil
	}
	return s.guard(ctx, table)
}

// Origin is the same for a table through ALTER and RENAME, and new once it is truncated or made again.
// It is empty for an adopted table, and where there is none.
func (c *Catalog) Origin(table string) string {
	e := c.entry(table)
	return e.origin()
}

// Withholds reports whether a pipeline keeps a table from readers.
func (c *Catalog) Withholds(table, pipeline string) bool {
	return slices.Contains(c.entry(table).Withheld, pipeline)
}

// Withhold has every router refuse reads of a table while a pipeline fills it, or ends that. Writes go on.
func (w *Write) Withhold(ctx context.Context, table, pipeline string, withheld bool) error {
	return w.editEntry(ctx, table, func(e *entry) {
		e.Withheld = slices.DeleteFunc(slices.Clone(e.Withheld), func(name string) bool { return name == pipeline })
		if withheld {
			e.Withheld = append(e.Withheld, pipeline)
		}
	})
}

// Claim says that a pipeline has filled some rows of a table from one table of its source. It outlasts the pipeline.
type Claim struct {
	Pipeline string `json:"pipeline"`
	From     string `json:"from"`
	// Constants has, by column, the expression of a value that all of those rows have. Without any, all rows are claimed.
	Constants map[string]string `json:"constants,omitempty"`
}

// Claims lists the claims on a table's rows. TRUNCATE ends them.
func (c *Catalog) Claims(table string) []Claim { return slices.Clone(c.entry(table).Claims) }

// SetClaims replaces the claims on a table's rows.
func (w *Write) SetClaims(ctx context.Context, table string, claims []Claim) error {
	return w.editEntry(ctx, table, func(e *entry) { e.Claims = claims })
}

func (w *Write) editEntry(ctx context.Context, table string, edit func(*entry)) error {
	t, err := w.own(ctx, table)
	if err != nil {
		return err
	}
	e := *cmp.Or(w.tables[table], t.entry)
	edit(&e)
	w.tables[table] = &e
	for _, shard := range t.layout.Shards {
		w.shares[shard].joined = true
	}
	return nil
}
