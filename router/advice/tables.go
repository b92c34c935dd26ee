package advice

import (
	"cmp"
	"slices"

	"kintsugi/algebra"
	"kintsugi/router/views"
	"kintsugi/schema"
)

// tables gives all queries the same columns for a table, so that their expressions can be compared.
type tables struct {
	// scans has, by name, one scan for each time that a grouping joins the table.
	scans  map[schema.Name][]*algebra.Scan
	scanOf map[*algebra.Column]*algebra.Scan
	// sampled remembers the values of the keys that have been tried on a table's sample.
	sampled map[*algebra.Scan][]sampledKey
}

func newTables() *tables {
	return &tables{
		scans: map[schema.Name][]*algebra.Scan{}, scanOf: map[*algebra.Column]*algebra.Scan{}, sampled: map[*algebra.Scan][]sampledKey{},
	}
}

// common restates a grouping's needs over the common scans, and puts the largest table first.
func (t *tables) common(needs views.Needs) views.Needs {
	renaming, joined := algebra.Renaming{}, map[schema.Name]int{}
	var common views.Needs
	for _, scan := range needs.Scans {
		name := nameOf(scan)
		if joined[name] == len(t.scans[name]) {
			t.add(scan)
		}
		model := t.scans[name][joined[name]]
		joined[name]++
		for i, column := range scan.Cols {
			if same := model.ColumnsAt(scan.Ordinals[i]); same != nil {
				renaming[column] = same[0]
			}
		}
		common.Scans = append(common.Scans, model)
	}
	slices.SortStableFunc(common.Scans, func(a, b *algebra.Scan) int {
		return cmp.Or(cmp.Compare(rowsOf(b), rowsOf(a)), cmp.Compare(nameOf(a), nameOf(b)))
	})
	common.Conds, common.Values = algebra.Map(needs.Conds, renaming.Expr), algebra.Map(needs.Values, renaming.Expr)
	for _, agg := range needs.Aggs {
		agg.Args = algebra.Map(agg.Args, renaming.Expr)
		common.Aggs = append(common.Aggs, agg)
	}
	return common
}

func (t *tables) add(scan *algebra.Scan) {
	model := *scan
	model.Cols = algebra.Twins(scan.Cols)
	t.scans[nameOf(scan)] = append(t.scans[nameOf(scan)], &model)
	for _, column := range model.Cols {
		t.scanOf[column] = &model
	}
}

// readBy lists the scans whose columns an expression reads. It has nil for any other column.
func (t *tables) readBy(e algebra.Expr) (scans []*algebra.Scan) {
	for _, column := range algebra.Reads(e) {
		if scan := t.scanOf[column]; !slices.Contains(scans, scan) {
			scans = append(scans, scan)
		}
	}
	return scans
}

func ordinalOf(scan *algebra.Scan, column *algebra.Column) int {
	return scan.Ordinals[slices.Index(scan.Cols, column)]
}
