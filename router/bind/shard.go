package bind

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/shardmap"
)

// withShardColumn has a stored table also give the name of each row's shard.
// A replicated table has no such column, as its rows lie on every shard, and a temporary one's lie on none.
func (r *relation) withShardColumn(scan *algebra.Scan) *relation {
	if scan.Layout.Spread == shardmap.Replicated || scan.Table.OnNoShard() {
		return r
	}
	r.shard = &algebra.Column{Name: shardmap.ShardColumn.Name, T: shardmap.ShardColumn.Type}
	scan.Cols = append(slices.Clip(scan.Cols), r.shard)
	scan.Ordinals = append(scan.Ordinals, shardmap.ShardOrdinal)
	if project, ok := r.Rel.(*algebra.Project); ok {
		project.Items = append(project.Items, algebra.Item{Col: r.shard, Expr: r.shard})
	}
	return r
}

// findShard resolves the hidden column _shard, once no real column has the name. It returns nil for any other name.
func (n names) findShard(ref *sqlparser.ColName, in clause) (*fromColumn, error) {
	if !strings.EqualFold(ref.Name.String(), shardmap.ShardColumn.Name) {
		return nil, nil
	}
	var found *fromColumn
	for _, t := range n.sources {
		if t.shard == nil || !ref.Qualifier.IsEmpty() && !t.isNamed(ref.Qualifier) {
			continue
		}
		if found != nil {
			return nil, ambiguous(ref, in)
		}
		found = &fromColumn{Field: Field{Name: t.shard.Name}, value: t.shard}
	}
	return found, nil
}
