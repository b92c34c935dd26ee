package ingest

import (
	"cmp"
	"context"
	"slices"

	"kintsugi/schema"
)

// errUnpublished is the code of a read of a table that a pipeline is still filling.
var errUnpublished = schema.Code{Number: 1194, State: "HY000"}

func (e *entry) origin() string { return cmp.Or(e.Origin, e.ID) }

// unpublished is why a table refuses reads, or nil.
func (e *entry) unpublished() error {
	if len(e.Withheld) == 0 {
		return nil
	}
	return errUnpublished.Errorf("table %s is being filled by pipeline %s, and can be read once that has caught up; see SHOW PIPELINES", e.Table.Name, e.Withheld[0])
}

// Origin is the same for a table through ALTER and RENAME, and new once it is truncated or made again.
// It is empty for an adopted table, and where there is none.
func (c *Catalog) Origin(table string) string {
	if t := c.tables[table]; t != nil && t.entry != nil {
		return t.entry.origin()
	}
	return ""
}

// Withholds reports whether a pipeline keeps a table from readers.
func (c *Catalog) Withholds(table, pipeline string) bool {
	t := c.tables[table]
	return t != nil && t.entry != nil && slices.Contains(t.entry.Withheld, pipeline)
}

// Withhold has every router refuse reads of a table while a pipeline fills it, or ends that. Writes go on.
func (w *Write) Withhold(ctx context.Context, table, pipeline string, withheld bool) error {
	t, err := w.own(ctx, table)
	if err != nil {
		return err
	}
	e := *t.entry
	e.Withheld = slices.DeleteFunc(slices.Clone(e.Withheld), func(name string) bool { return name == pipeline })
	if withheld {
		e.Withheld = append(e.Withheld, pipeline)
	}
	w.tables[table] = &e
	for _, shard := range t.layout.Shards {
		w.shares[shard].joined = true
	}
	return nil
}
