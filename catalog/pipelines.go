package catalog

import (
	"cmp"
	"slices"

	"kintsugi/schema"
)

// ErrWithheld is the code of a read of a table that a pipeline has not brought in step with its source.
var ErrWithheld = schema.ErrTableNeedsRepair

// FirstStorage is the ID that the table had before it was first rebuilt.
func (e *Entry) FirstStorage() string { return cmp.Or(e.Origin, e.ID) }

// CheckPublished is why a table refuses reads, or nil.
func (e *Entry) CheckPublished() error {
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

// CheckPublished is why one of some tables refuses reads, or nil.
func (c *Catalog) CheckPublished(tables []string) error {
	for _, name := range tables {
		if e := c.Entry(name); len(e.Withheld) > 0 {
			return e.CheckPublished()
		}
	}
	return nil
}

// Entry is empty for an adopted table, and where there is none.
func (c *Catalog) Entry(table string) Entry {
	if t := c.tables[table]; t != nil && t.Entry != nil {
		return *t.Entry
	}
	return Entry{}
}

// Origin is the same for a table through ALTER and RENAME, and new once it is truncated or made again.
// It is empty for an adopted table, and where there is none.
func (c *Catalog) Origin(table string) string {
	e := c.Entry(table)
	return e.FirstStorage()
}

// Withholds reports whether a pipeline keeps a table from readers.
func (c *Catalog) Withholds(table, pipeline string) bool {
	return slices.Contains(c.Entry(table).Withheld, pipeline)
}

// Claim says that a pipeline has filled some rows of a table from one table of its source. It outlasts the pipeline.
type Claim struct {
	Pipeline string `json:"pipeline"`
	From     string `json:"from"`
	// Constants has, by column, the expression of a value that all of those rows have. Without any, all rows are claimed.
	Constants map[string]string `json:"constants,omitempty"`
}

// Claims lists the claims on a table's rows. TRUNCATE ends them.
func (c *Catalog) Claims(table string) []Claim { return slices.Clone(c.Entry(table).Claims) }
