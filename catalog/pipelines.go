package catalog

import (
	"slices"

	"kintsugi/schema"
)

// ErrWithheld is the code of a read of a table that a pipeline has not brought in step with its source.
var ErrWithheld = schema.ErrTableNeedsRepair

// CheckPublished is why a table refuses reads, or nil.
func (e *Entry) CheckPublished() error {
	if len(e.Withheld) == 0 {
		return nil
	}
	return BeingFilled(e.Name(), e.Withheld[0])
}

// BeingFilled is the error of a read of a table that a pipeline has yet to copy.
func BeingFilled(table schema.Name, pipeline string) error {
	return ErrWithheld.Errorf("table %s is being filled by pipeline %s, and can be read once that has caught up; see SHOW PIPELINES",
		table, pipeline)
}

// CheckPublished is why one of some tables refuses reads, or nil.
func (c *Catalog) CheckPublished(tables []schema.Name) error {
	for _, name := range tables {
		if e := c.Entry(name); len(e.Withheld) > 0 {
			return e.CheckPublished()
		}
	}
	return nil
}

// Entry is empty for an adopted table, and where there is none.
func (c *Catalog) Entry(table schema.Name) Entry {
	if t := c.tables[table]; t != nil && t.Entry != nil {
		return *t.Entry
	}
	return Entry{}
}

// ID is the id of an own table. It is empty for an adopted table, and where there is none.
func (c *Catalog) ID(table schema.Name) string { return c.Entry(table).ID }

// Withholds reports whether a pipeline keeps a table from readers.
func (c *Catalog) Withholds(table schema.Name, pipeline string) bool {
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
func (c *Catalog) Claims(table schema.Name) []Claim { return slices.Clone(c.Entry(table).Claims) }
