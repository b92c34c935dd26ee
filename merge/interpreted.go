package merge

import (
	"time"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/merge/interpret"
	"kintsugi/schema"
)

// interpret computes a stage without an engine. It returns nil if the stage needs one.
func (r *run) interpret(stage *algebra.Stage) backends.Batches {
	_, known := stage.Root.(*algebra.Values)
	if !known && (len(stage.Shards) > 0 || stage.Loop != nil || r.ForceEngine) {
		return nil
	}
	done := r.Report.start(time.Now(), stage, atRouter)
	rows, computed := interpret.Run(stage.Root, heldStages(r.spools))
	if !computed {
		return nil
	}
	builder := backends.NewBuilder(stage.Types())
	for _, row := range rows {
		builder.AppendRow(row)
	}
	batch := builder.Flush()
	done(batch.NumRows(), int64(backends.SizeOf(batch)))
	return backends.BatchesOf(batch)
}

// heldStages is an interpret.Source of stages that have ended.
type heldStages map[*algebra.Stage]*spool

func (h heldStages) Size(stage *algebra.Stage) (rows, bytes int, held bool) {
	s := h[stage]
	return int(s.rows), s.bytes, !s.spilled
}

func (h heldStages) Rows(stage *algebra.Stage) []interpret.Row {
	s := h[stage]
	rows := make([]interpret.Row, 0, s.rows)
	for _, batch := range s.held {
		for row := range int(batch.NumRows()) {
			values := make([]schema.Value, len(s.types))
			for i, t := range s.types {
				values[i] = backends.Cell(batch.Column(i), row, t.Kind())
			}
			rows = append(rows, values)
		}
	}
	return rows
}
