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
	// Mirrors has the sources whose changes the view takes from their mirrors. It is empty unless one is adopted.
	Mirrors map[schema.Name]FollowedMirror `json:"mirrors,omitempty"`
	// Failed says that a commit could not keep the view current with those, and has left it out.
	Failed bool `json:"failed,omitempty"`
}

// FollowedMirror is the table of a mirror from which a view was computed. The ID is empty if that had yet to be made.
type FollowedMirror struct {
	Table schema.Name `json:"table"`
	ID    string      `json:"id,omitempty"`
}

// FollowsMirrors reports whether the view changes in the commits of mirrors, and so only after its tables do.
func (m *Materialization) FollowsMirrors() bool { return len(m.Mirrors) > 0 }

// Inputs names the tables whose commits change a view: each source, or its mirror. It is nil for a detached view:
// one that has Failed, or has lost a mirror. Such a view is never attached again: it gets a new table.
func (c *Catalog) Inputs(m *Materialization) []schema.Name {
	if !m.FollowsMirrors() {
		return m.Sources
	}
	inputs := slices.Clone(m.Sources)
	for i, source := range m.Sources {
		mirror, followed := m.Mirrors[source]
		if !followed {
			continue
		}
		if m.Failed || mirror.ID == "" || mirror.ID != c.ID(mirror.Table) {
			return nil
		}
		inputs[i] = mirror.Table
	}
	return inputs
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

// ViewTablesFedBy lists the tables of the materialized views that have a table among their Inputs.
func (c *Catalog) ViewTablesFedBy(input schema.Name) (found []*Table) {
	for _, t := range c.viewTables {
		if slices.Contains(c.Inputs(t.Materializes()), input) {
			found = append(found, t)
		}
	}
	return found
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
