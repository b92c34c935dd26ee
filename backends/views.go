package backends

import "kintsugi/schema"

// expandViews gives each view the definition that it has together with the views that it reads.
func expandViews(tables map[string]*schema.Table) {
	// A view that reads another twice, and so on, would double its list at each level.
	const mostReads = 1000
	expanded := map[*schema.Table]bool{}
	var expand func(view *schema.Table)
	expand = func(view *schema.Table) {
		if expanded[view] || view.Definition == nil {
			return
		}
		expanded[view] = true
		whole := *view.Definition
		names := whole.Reads
		whole.Reads, view.Definition = nil, nil
		for _, name := range names {
			source := tables[name]
			if source == nil || !source.View {
				whole.Reads = append(whole.Reads, name)
				continue
			}
			expand(source)
			inner := source.Definition
			if inner == nil || len(whole.Reads) > mostReads {
				return
			}
			whole.Reads = append(whole.Reads, inner.Reads...)
			whole.Hidden = whole.Hidden || inner.Hidden
			whole.Groups = whole.Groups || inner.Groups
			whole.Limits = whole.Limits || inner.Limits
			whole.Joins = whole.Joins || inner.Joins
			whole.Nests = whole.Nests || inner.Nests
			whole.Unites = whole.Unites || inner.Unites
		}
		view.Definition = &whole
	}
	for _, table := range tables {
		expand(table)
	}
}
