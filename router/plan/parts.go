package plan

import (
	"slices"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// pruneParts keeps each scan of a split table to the parts in which a row can pass the filter over it.
func pruneParts(r algebra.Rel) algebra.Rel {
	if !algebra.ContainsRel(r, hasKeyedParts) {
		return r
	}
	filter, ok := r.(*algebra.Filter)
	if !ok || !hasKeyedParts(filter.Input) {
		return algebra.MapInputs(r, pruneParts)
	}
	scan := *filter.Input.(*algebra.Scan)
	key := scan.ColumnsAt(scan.Layout.ByPart.Key)
	if key == nil {
		return r
	}
	positions := shardsHolding(scan.Layout.ByPart, key[0], filter.Conds)
	scan.Parts, _ = algebra.Split(scan.Table.Parts, func(part schema.Part) bool {
		_, wanted := slices.BinarySearch(positions, part.Position)
		return wanted
	})
	return algebra.WithInputs(filter, &scan)
}

func hasKeyedParts(r algebra.Rel) bool {
	scan, ok := r.(*algebra.Scan)
	return ok && scan.Layout.ByPart != nil
}
