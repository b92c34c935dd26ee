package merge

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/rewrite"
)

// mostPruningKeys bounds the keys of a join that each file is tried against. Of more, only the range counts.
const mostPruningKeys = 50_000

// Files is the schema.FileSet of a table that can be read.
type Files interface {
	// Read makes at least the rows that pass some conditions readable for the router's engine.
	// With a limit and no conditions, any rows of that number will do.
	Read(ctx context.Context, scan *algebra.Scan, conds []algebra.Expr, limit int64) (FileReading, error)
}

// FileReading is a scan whose files are ready.
type FileReading interface {
	// Query is SQL in brackets, with the scan's columns under their names.
	Query() string
	// Summary says how much is read, for EXPLAIN ANALYZE.
	Summary() string
	// Check follows the query, which may have failed. It names a file that has changed, or that is the cause.
	Check(ctx context.Context, failure error) error
	Close()
}

// routerStage is a stage as the router's engine runs it.
type routerStage struct {
	sql string
	// loop is as in algebra.Stage.
	loop     *algebra.Loop
	readings []FileReading
	// notes says what became of its reductions and its files.
	notes []string
}

func scansFiles(r algebra.Rel) bool {
	scan, ok := r.(*algebra.Scan)
	return ok && scan.Table.Files != nil
}

// prepare gives the engine a stage's inputs. It prints the stage anew if that reads files, as only now is it known which of them
// can have wanted rows. The caller closes it.
func (r *run) prepare(ctx context.Context, stage *algebra.Stage) (_ *routerStage, err error) {
	if err := r.loadSources(ctx, stage); err != nil {
		return nil, err
	}
	s := &routerStage{sql: stage.Fragments[rewrite.DuckDB.Name].SQL, loop: stage.Loop}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if algebra.ContainsRel(stage.Root, scansFiles) {
		filters, err := r.filters(ctx, stage)
		if err != nil {
			return nil, err
		}
		fragment, err := s.print(ctx, stage.Root, filters)
		if err != nil {
			return nil, err
		}
		s.sql = fragment.SQL
	}
	if stage.Loop != nil && algebra.ContainsRel(stage.Loop.Step, scansFiles) {
		s.loop = new(*stage.Loop)
		s.loop.Fragment, err = s.print(ctx, stage.Loop.Step, nil)
	}
	return s, err
}

func (s *routerStage) print(ctx context.Context, root algebra.Rel, filters []*filter) (algebra.Fragment, error) {
	root, err := s.withFiles(ctx, root, filters, nil, algebra.NoLimit)
	if err != nil {
		return algebra.Fragment{}, err
	}
	return rewrite.AtRouter(withFilters(root, filters, func(f *filter, value algebra.Expr) algebra.Expr {
		if f.excludes(atRouter) {
			return algebra.BoolConst(false)
		}
		cond, method := f.condition(value, rewrite.DuckDB, atRouter)
		s.notes = append(s.notes, method)
		return cond
	}))
}

// withFiles gives each scan of files its query. Conds and limit are those that stand right above the tree.
func (s *routerStage) withFiles(ctx context.Context, r algebra.Rel, filters []*filter, conds []algebra.Expr, limit int64,
) (algebra.Rel, error) {
	switch r := r.(type) {
	case *algebra.Scan:
		return s.read(ctx, r, conds, limit)
	case *algebra.Filter:
		own := withFilters(&algebra.Filter{Input: algebra.OneRow(), Conds: r.Conds}, filters, (*filter).exactCondition)
		conds, limit = slices.Concat(conds, algebra.Exprs(own)), algebra.NoLimit
	case *algebra.Project, *algebra.Union:
		conds = nil
	case *algebra.Sort:
		conds, limit = nil, algebra.NoLimit
		if len(r.Keys) == 0 && r.Limit != algebra.NoLimit {
			limit = r.Offset + r.Limit
		}
	default:
		conds, limit = nil, algebra.NoLimit
	}
	inputs := slices.Clone(algebra.Inputs(r))
	if len(inputs) == 0 {
		return r, nil
	}
	for i := range inputs {
		var err error
		if inputs[i], err = s.withFiles(ctx, inputs[i], filters, conds, limit); err != nil {
			return nil, err
		}
	}
	return algebra.WithInputs(r, inputs...), nil
}

// exactCondition names the keys, where the engine may get a Bloom filter of them.
func (f *filter) exactCondition(value algebra.Expr) algebra.Expr {
	switch {
	case f.excludes(atRouter):
		return algebra.BoolConst(false)
	case !f.overflowed && len(f.keys) <= mostPruningKeys:
		return functions.Among(value, f.keys, f.keyType)
	}
	cond, _ := f.condition(value, rewrite.DuckDB, atRouter)
	return cond
}

func (s *routerStage) read(ctx context.Context, scan *algebra.Scan, conds []algebra.Expr, limit int64) (algebra.Rel, error) {
	files, inFiles := scan.Table.Files.(Files)
	if !inFiles {
		return scan, nil
	}
	reading, err := files.Read(ctx, scan, conds, limit)
	if err != nil {
		return nil, err
	}
	s.readings, s.notes = append(s.readings, reading), append(s.notes, reading.Summary())
	ready := *scan
	ready.Query = reading.Query()
	return &ready, nil
}

// check gives the outcome of the stage's query.
func (s *routerStage) check(ctx context.Context, failure error) error {
	for _, reading := range s.readings {
		if err := reading.Check(ctx, failure); err != nil {
			return err
		}
	}
	return failure
}

func (s *routerStage) close() {
	for _, reading := range s.readings {
		reading.Close()
	}
	s.readings = nil
}

// stream starts the stage's query, and closes the stage with its rows.
func (s *routerStage) stream(ctx context.Context, query func(sql string) (backends.Batches, error)) (backends.Batches, error) {
	rows, err := query(s.sql)
	if err != nil {
		defer s.close()
		return nil, s.check(ctx, err)
	}
	if s.readings == nil {
		return rows, nil
	}
	return &closeHook{Batches: checkedRows{rows, func(failure error) error { return s.check(ctx, failure) }}, after: s.close}, nil
}

// checkedRows end well only if their files have stood still.
type checkedRows struct {
	backends.Batches
	check func(failure error) error
}

func (c checkedRows) Next() (arrow.RecordBatch, error) {
	batch, err := c.Batches.Next()
	if err == nil {
		return batch, nil
	}
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		return nil, cmp.Or(c.check(nil), err)
	}
	return nil, c.check(err)
}
