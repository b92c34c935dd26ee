package merge

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// mostReplacements bounds the new attempts at a plan whose tables are replaced under its snapshots.
const mostReplacements = 3

// checkSnapshot fails if an application has truncated, rewritten or swapped one of a stage's tables since the snapshot
// was taken. MySQL does that by itself, while PostgreSQL would show the table as empty. A query outside
// a transaction takes its snapshot after its locks, and needs no check.
func (r *run) checkSnapshot(ctx context.Context, shard int, stage *algebra.Stage) error {
	conn := r.snapshots.conns[shard]
	if !conn.Dialect().SnapshotMissesReplacement || !r.snapshots.begun {
		return nil
	}
	alone := algebra.Plan{Stages: []*algebra.Stage{stage}}
	var adopted []*schema.Table
	for _, table := range alone.Tables() {
		if table.Adopted {
			adopted = append(adopted, table.StoredOn(r.cluster.Shards()[shard].Name)...)
		}
	}
	if len(adopted) == 0 {
		return nil
	}
	names, err := conn.Query(ctx, conn.Dialect().ListReplaced(adopted), []schema.Type{{Base: schema.LongText}})
	if err != nil {
		return err
	}
	defer names.Close()
	return backends.Each(names, func(batch arrow.RecordBatch) error {
		return schema.ErrTableChanged.Errorf("Table definition has changed, please retry transaction: "+
			"%s was truncated or replaced after the snapshot was taken", backends.Cell(batch.Column(0), 0, schema.KindText).Text())
	})
}
