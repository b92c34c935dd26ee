package merge

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// workspace is a statement's connection to the router's engine. It is opened when first needed.
type workspace struct {
	combiner backends.Combiner
	mu       sync.Mutex
	open     backends.Workspace
}

// lock takes the connection, and opens it if needed. After an error it is not locked.
func (w *workspace) lock(ctx context.Context) (err error) {
	w.mu.Lock()
	if w.open == nil {
		w.open, err = w.combiner.Workspace(ctx)
		if err != nil {
			w.mu.Unlock()
		}
	}
	return err
}

func (w *workspace) spool(ctx context.Context, name string, types []schema.Type, rows backends.Batches) error {
	if err := w.lock(ctx); err != nil {
		rows.Close()
		return err
	}
	defer w.mu.Unlock()
	_, err := w.open.Spool(ctx, name, types, rows)
	return err
}

func (w *workspace) query(ctx context.Context, sql string, types []schema.Type) (backends.Batches, error) {
	if err := w.lock(ctx); err != nil {
		return nil, err
	}
	rows, err := w.open.Query(ctx, sql, types)
	if err != nil {
		w.mu.Unlock()
		return nil, err
	}
	return &closeHook{Batches: rows, after: w.mu.Unlock}, nil
}

func (w *workspace) release() {
	if w.open != nil {
		w.open.Release()
		w.open = nil
	}
}

func (r *run) loadSources(ctx context.Context, stage *algebra.Stage) error {
	for _, source := range stage.Sources() {
		if err := r.spools[source].load(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) queryRouter(ctx context.Context, stage *algebra.Stage) (backends.Batches, error) {
	began := time.Now()
	prepared, err := r.prepare(ctx, stage)
	if err != nil {
		return nil, err
	}
	watch := r.Report.watch(began, stage, atRouter, prepared.notes...)
	return watch(prepared.stream(ctx, func(sql string) (backends.Batches, error) { return r.engine.query(ctx, sql, stage.Types()) }))
}

// materialize runs a stage at the router, into a table of its engine.
func (r *run) materialize(ctx context.Context, stage *algebra.Stage) (err error) {
	began := time.Now()
	prepared, err := r.prepare(ctx, stage)
	if err != nil {
		return err
	}
	defer prepared.close()
	done, spool := r.Report.start(began, stage, atRouter, prepared.notes...), r.spools[stage]
	if err := r.engine.lock(ctx); err != nil {
		return err
	}
	defer r.engine.mu.Unlock()
	spool.spilled, spool.loaded = true, true
	spool.rows, err = r.engine.open.Materialize(ctx, spool.name, prepared.sql)
	if err == nil && stage.Loop != nil {
		readsOwnRows := slices.ContainsFunc(stage.Loop.Fragment.Inputs, func(input algebra.Input) bool { return input.From == stage })
		if stage.Loop.Cut != nil || readsOwnRows {
			err = recurse(ctx, r.engine.open, prepared.loop, spool)
		} else {
			err = recurseInEngine(ctx, r.engine.open, prepared.loop, spool)
		}
	}
	done(spool.rows, 0)
	return prepared.check(ctx, err)
}

func tooManyRuns(loop *algebra.Loop) error {
	return schema.ErrRecursionTooDeep.Errorf("Recursive query aborted after %d iterations. "+
		"Try increasing @@cte_max_recursion_depth to a larger value.", loop.Limit+1)
}

// recurseInEngine leaves the loop to DuckDB, which is far faster at it, with a column that numbers the runs.
func recurseInEngine(ctx context.Context, engine backends.Workspace, loop *algebra.Loop, found *spool) error {
	numbered := found.name + "_runs"
	_, err := engine.Materialize(ctx, numbered, fmt.Sprintf(
		`WITH RECURSIVE %[1]s AS (SELECT *, CAST(0 AS BIGINT) AS run FROM %[2]s UNION ALL `+
			`SELECT step.*, last.run + 1 FROM (%[3]s) AS step, (SELECT max(run) AS run FROM %[1]s) AS last `+
			`WHERE last.run < %[4]d) FROM %[1]s`,
		loop.Previous.Exchange.Name, found.name, loop.Fragment.SQL, loop.Limit))
	if err != nil {
		return err
	}
	unfinished, err := engine.Materialize(ctx, found.name, fmt.Sprintf("FROM %s WHERE run = %d", numbered, loop.Limit))
	if err != nil {
		return err
	}
	if unfinished > 0 {
		return tooManyRuns(loop)
	}
	found.rows, err = engine.Materialize(ctx, found.name, "SELECT * EXCLUDE (run) FROM "+numbered)
	return err
}

// recurse runs a loop that depends on all that it has found: to drop repeats, or to stop at a limit.
func recurse(ctx context.Context, engine backends.Workspace, loop *algebra.Loop, found *spool) error {
	previous := loop.Previous.Exchange.Name
	added, err := engine.Materialize(ctx, previous, "FROM "+found.name)
	offset, limit := int64(0), int64(math.MaxInt64/2)
	if cut := loop.Cut; cut != nil {
		offset = cut.Offset
		if cut.Limit != algebra.NoLimit {
			limit = cut.Limit
		}
	}
	for runs := int64(1); added > 0 && err == nil && found.rows < offset+limit; runs++ {
		if runs > loop.Limit {
			return tooManyRuns(loop)
		}
		added, err = engine.Materialize(ctx, previous, loop.Fragment.SQL)
		if added > 0 && err == nil {
			found.rows += added
			err = engine.Exec(ctx, "INSERT INTO "+found.name+" FROM "+previous)
		}
	}
	if loop.Cut != nil && err == nil {
		sql := fmt.Sprintf("FROM %s ORDER BY rowid LIMIT %d OFFSET %d", found.name, limit, offset)
		found.rows, err = engine.Materialize(ctx, found.name, sql)
	}
	return err
}
