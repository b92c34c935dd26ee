package catalog

import (
	"cmp"
	"slices"

	"kintsugi/schema"
)

// Materialization says that an own table holds the groups of a view. Clients see only the view.
type Materialization struct {
	View schema.Name `json:"view"`
	// Select is the view's query. It is computed in this time zone and collation, whoever writes.
	Select    string           `json:"select"`
	Zone      string           `json:"zone"`
	Collation schema.Collation `json:"collation"`
	// Sources names the tables that the query reads.
	Sources []schema.Name `json:"sources"`
}

// Materializes is nil unless the table holds the groups of a view.
func (t *Table) Materializes() *Materialization {
	if t.Entry == nil {
		return nil
	}
	return t.Entry.Materializes
}

func viewTablesOf(tables map[schema.Name]*Table) (found []*Table) {
	for _, t := range tables {
		if t.Materializes() != nil {
			found = append(found, t)
		}
	}
	slices.SortFunc(found, func(a, b *Table) int { return cmp.Compare(a.Materializes().View, b.Materializes().View) })
	return found
}

// ViewTables lists the tables of all materialized views, in order of the views' names. The list must not be changed.
func (c *Catalog) ViewTables() []*Table { return c.viewTables }

// ViewTable finds the table of a materialized view. It is nil for any other name.
func (c *Catalog) ViewTable(view schema.Name) *Table {
	for _, t := range c.viewTables {
		if t.Materializes().View == view {
			return t
		}
	}
	return nil
}

// ViewTablesOver lists the tables of the materialized views that read a table.
func (c *Catalog) ViewTablesOver(source schema.Name) (found []*Table) {
	for _, t := range c.viewTables {
		if slices.Contains(t.Materializes().Sources, source) {
			found = append(found, t)
		}
	}
	return found
}
