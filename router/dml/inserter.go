package dml

import (
	"context"
	"slices"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/catalog"
	"kintsugi/ingest"
	"kintsugi/schema"
)

// inserter stores the rows that its filler makes, and counts them. Every statement and load that adds rows uses it. It must be closed.
type inserter struct {
	*ingest.Filler
	job *job
	// resolver is nil where a conflict only fails, and the rows go straight to batches.
	resolver *resolver
	batches  *ingest.Batcher
	auto     int
}

func (j *job) newInserter(
	ctx context.Context, table *schema.Table, given []int, conflict algebra.Conflict, onDuplicate *algebra.SetList,
) (in *inserter, err error) {
	in = &inserter{
		Filler: ingest.NewFiller(j.w, table, given, j.Settings), job: j,
		batches: ingest.NewInserter(ctx, j.w, table), auto: catalog.AutoColumn(table),
	}
	if conflict != algebra.FailOnConflict && len(catalog.UniqueKeys(table)) > 0 {
		in.resolver, err = newResolver(in, conflict, onDuplicate)
	}
	return in, err
}

// add completes the filler's row, and takes it. The extra values are for ON DUPLICATE KEY UPDATE to read.
func (in *inserter) add(ctx context.Context, extra []schema.Value) error {
	if err := in.Complete(ctx); err != nil {
		return err
	}
	if in.resolver != nil {
		return in.resolver.queue(ctx, extra)
	}
	in.noteID(in.Row, in.Generated)
	in.job.outcome.Affected++
	return in.batches.Add(in.Row)
}

func (in *inserter) finish(ctx context.Context) error {
	if in.resolver != nil {
		return in.resolver.resolveRest(ctx)
	}
	return in.batches.Flush()
}

func (in *inserter) close() {
	if in.resolver != nil {
		in.resolver.sorted.close()
	}
}

// noteID reports the first value that AUTO_INCREMENT gave to a stored row, or else the last one that was supplied.
func (in *inserter) noteID(row []schema.Value, generated bool) {
	if outcome := &in.job.outcome; in.auto >= 0 && !outcome.Generated {
		outcome.InsertID, outcome.Generated = row[in.auto].Uint(), generated
	}
}

// applySet makes the assignments of a SET list in a filler's row.
func applySet(f *ingest.Filler, set *algebra.SetList, more []schema.Value) error {
	for _, a := range set.Items {
		v, err := evaluate(set, a, f.Row, more)
		if err != nil {
			return err
		}
		if err := f.Assign(a, v, a.Value.Type()); err != nil {
			return err
		}
	}
	return nil
}

// evaluate computes one value of a SET list, for a row and the values that come with it.
func evaluate(set *algebra.SetList, a algebra.Assignment, row, more []schema.Value) (schema.Value, error) {
	return functions.EvalOn(a.Value, func(column *algebra.Column) schema.Value {
		at := slices.Index(set.Reads, column)
		if at < len(row) {
			return row[at]
		}
		return more[at-len(row)]
	})
}
