package bind

import (
	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// Overlay is rows that a statement sees in the place of some stored ones.
type Overlay struct {
	// Key lists the columns that find a row, and Hidden has their values for the stored rows to leave out. Without a key, all are.
	Key    []int
	Hidden [][]schema.Value
	Rows   [][]schema.Value
}

// over gives the same columns as a scan.
func (o *Overlay) over(scan *algebra.Scan) algebra.Rel {
	if o.Key == nil {
		return &algebra.Values{Cols: scan.Cols, Rows: o.Rows}
	}
	stored := *scan
	stored.Cols = algebra.Twins(scan.Cols)
	keys := algebra.Map(o.Key, func(ordinal int) *algebra.Column { return stored.Cols[ordinal] })
	hidden := &algebra.Values{Cols: algebra.Twins(keys), Rows: o.Hidden}
	kept := &algebra.Join{Kind: algebra.Anti, Left: &stored, Right: hidden}
	for i, key := range keys {
		kept.On = append(kept.On, functions.Must("=", key, hidden.Cols[i]))
	}
	added := &algebra.Values{Cols: algebra.Twins(scan.Cols), Rows: o.Rows}
	return &algebra.Union{Cols: scan.Cols, Branches: []algebra.Rel{kept, added}, Sources: [][]*algebra.Column{stored.Cols, added.Cols}}
}
