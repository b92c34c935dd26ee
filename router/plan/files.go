package plan

import (
	"slices"

	"kintsugi/algebra"
)

// fileRowTime is what the router takes to fetch and read one row of a file. Only a reduction spares that, so no other cost has it.
const fileRowTime = 0.05

// filesPrunedBy finds the scan of files from which a tree has a column, if wanted values of that column may rule some of them out.
func filesPrunedBy(r algebra.Rel, column *algebra.Column) *algebra.Scan {
	switch r := r.(type) {
	case *algebra.Scan:
		if at := slices.Index(r.Cols, column); at >= 0 && r.Table.Files != nil && r.Table.Files.PrunesBy(r.Ordinals[at]) {
			return r
		}
	case *algebra.Filter:
		return filesPrunedBy(r.Input, column)
	case *algebra.Project:
		return filesPrunedBy(r.Input, algebra.SourceOf(column, r.Items))
	case *algebra.Aggregate:
		return filesPrunedBy(r.Input, algebra.SourceOf(column, r.Groups))
	case *algebra.Union:
		for i, branch := range r.Branches {
			if at := slices.Index(r.Cols, column); at >= 0 {
				if scan := filesPrunedBy(branch, r.Sources[i][at]); scan != nil {
					return scan
				}
			}
		}
	}
	return nil
}

// prunedFileRows counts the rows of the files that the keys of a join's other side may rule out.
func (st *step) prunedFileRows(s side, key *algebra.Column) float64 {
	for i, l := range st.leaves {
		if scan := filesPrunedBy(l.rel, key); scan != nil && s.joinSet.set.has(1<<i) && !s.joinSet.ended {
			return st.estimate(scan).rows
		}
	}
	return 0
}

// readsOnlyFiles reports a query that needs no shard. Its rows then stay at the router, whose engine spills what it cannot hold.
func readsOnlyFiles(rel algebra.Rel) bool {
	files, others := false, false
	algebra.EachScan(rel, map[*algebra.Shared]bool{}, func(scan *algebra.Scan) {
		files, others = files || scan.Table.Files != nil, others || !scan.Table.OnNoShard()
	})
	return files && !others
}
