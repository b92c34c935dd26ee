package txn

import (
	"slices"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/schema"
)

// Touched bounds the rows of a table that a write has changed, as they were and as they are. It may take in other rows too.
type Touched struct {
	// All says that there is no bound, and Emptied that the table will have no rows.
	All, Emptied bool
	// Shadow, where set, holds all of the table's rows until the commit.
	Shadow *schema.Table
	// Each changed row lies in one of the Regions.
	Regions []Region
	// Expired, where set, is the days whose rows go. The write's connections show some of them until the commit.
	Expired *schema.DaySpan
}

// Region is the rows that have each of some columns within an extent.
type Region struct {
	Columns []int
	Extents []*Extent
}

// mostExtentValues bounds the values that an Extent lists, as they go into the shards' SQL.
const mostExtentValues = 30_000

// Extent covers some values of a type: by a list while they are few, and always by a range.
type Extent struct {
	Type schema.Type
	// Values is nil if there are none, or too many.
	Values []schema.Value
	// With a Greatest and no Least, the range is open below.
	Least, Greatest schema.Value
	HasNull         bool
	// seen is nil once there are too many.
	seen map[schema.Value]bool
}

// NewExtent covers no value yet. It returns nil for a type whose values do not compare plainly with constants.
func NewExtent(t schema.Type) *Extent {
	if t.Members != nil || t.Base == schema.Bit || t.Kind() == schema.KindFloat || t.Kind() == schema.KindJSON {
		return nil
	}
	return &Extent{Type: t, seen: map[schema.Value]bool{}}
}

// Add covers a further value.
func (e *Extent) Add(v schema.Value) {
	if v.IsNull() {
		e.HasNull = true
		return
	}
	if e.Least.IsNull() || schema.Compare(v, e.Least, e.Type.Collation) < 0 {
		e.Least = v.Clone()
	}
	if schema.Compare(v, e.Greatest, e.Type.Collation) > 0 {
		e.Greatest = v.Clone()
	}
	switch {
	case e.seen == nil || e.seen[v]:
	case len(e.Values) == mostExtentValues:
		e.Values, e.seen = nil, nil
	default:
		own := v.Clone()
		e.Values, e.seen[own] = append(e.Values, own), true
	}
}

// noteTouched takes in the changes that are in memory, before they leave it or commit.
func (w *Write) noteTouched() {
	current, hasViews := w.store.Catalog(), map[*target]bool{}
	for name, t := range w.targets {
		hasViews[t] = len(current.ViewTablesFedBy(name)) > 0
	}
	for _, part := range w.participants {
		for _, c := range part.held {
			if t := c.target; hasViews[t] && t.direct == nil {
				t.touch(c)
			} else {
				t.touched.All = true // This router may yet learn of a view over it.
			}
		}
	}
}

func (t *target) touch(c *change) {
	if t.touched.Expired != nil {
		return // rangeJob.expire has set the region, and the write does nothing else to the rows.
	}
	columns := c.Key
	if c.Kind == inserting {
		columns = t.locatingColumns()
	}
	if c.Kind == running || c.Kind == updating {
		columns = nil
	}
	region := t.regionOver(columns)
	if len(region.Columns) == 0 {
		t.touched.All = true
	}
	for i, ordinal := range region.Columns {
		column, extent := c.rows.Column(ordinal), region.Extents[i]
		for row := range column.Len() {
			extent.Add(backends.Cell(column, row, extent.Type.Kind()))
		}
	}
}

// locatingColumns picks those by which the shards best find new rows. Any columns would be right.
func (t *target) locatingColumns() []int {
	if key := catalog.RowKey(t.Schema, t.Layout); key != nil {
		return key
	}
	if len(t.Schema.Indexes) > 0 {
		return t.Schema.Indexes[0].Columns
	}
	return slices.DeleteFunc(t.Schema.Ordinals(), func(ordinal int) bool {
		kind := t.Schema.Columns[ordinal].Type.Kind()
		return kind != schema.KindInt && !kind.Temporal()
	})
}

// regionOver finds or adds the region over those of some columns that can have an extent.
func (t *target) regionOver(columns []int) Region {
	var wanted Region
	for _, ordinal := range columns {
		if extent := NewExtent(t.Schema.Columns[ordinal].Type); extent != nil {
			wanted.Columns, wanted.Extents = append(wanted.Columns, ordinal), append(wanted.Extents, extent)
		}
	}
	for _, region := range t.touched.Regions {
		if slices.Equal(region.Columns, wanted.Columns) {
			return region
		}
	}
	t.touched.Regions = append(t.touched.Regions, wanted)
	return wanted
}
