package lake

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/backends/parquet"
	"kintsugi/ingest/load"
	"kintsugi/schema"
)

// batchBytes is how much of a file's rows is held in Go's memory.
const batchBytes = 4 << 20

// rowSource visits the rows of a file.
type rowSource func(visit func([]schema.Value) error) error

// convertWhole is for a format that is read from end to end, whichever columns are wanted.
func (l *listing) convertWhole(ctx context.Context, m *member, ordinals []int) (*piece, error) {
	all := make([]int, len(l.columns.Columns))
	for i := range all {
		all[i] = i
	}
	return l.convert(ctx, m, ordinals, all, func(visit func([]schema.Value) error) error {
		return l.stream(ctx, m.file, func(file load.File) error { return l.format.Rows(ctx, file, l.columns, visit) })
	})
}

// convertFields converts the wanted fields of a Parquet file. It takes all row groups, so that an error has the row's true number.
func (l *listing) convertFields(ctx context.Context, m *member, c *content, positions, ordinals []int) (*piece, error) {
	own := fieldsFor(positions, ordinals)
	part := &schema.Table{Name: l.columns.Name, Columns: algebra.Pick(l.columns.Columns, own)}
	wanted := parquet.Selection{Columns: algebra.Pick(positions, own), Groups: c.allGroups()}
	wanted.Names = algebra.Map(part.Columns, func(column schema.Column) string { return column.Name })
	p, err := l.convert(ctx, m, ordinals, own, func(visit func([]schema.Value) error) error {
		return l.lake.copies.withScratch(func(scratch string) error {
			extract := filepath.Join(scratch, "extract.parquet")
			if err := parquet.Extract(ctx, l.store, m.Object, wanted, extract); err != nil {
				return err
			}
			extract, err := l.inCurrentShape(ctx, c, positions, own, extract)
			if err != nil {
				return err
			}
			return l.format.Rows(ctx, load.File{Name: m.Name, OnDisk: extract, Scratch: scratch}, part, visit)
		})
	})
	if err == nil {
		p.groups = len(c.groups)
	}
	return p, err
}

// convert stores rows, which have the columns in own, in their working forms.
func (l *listing) convert(ctx context.Context, m *member, ordinals, own []int, rows rowSource) (*piece, error) {
	columns := algebra.Pick(l.columns.Columns, own)
	var promised []int
	for i, ordinal := range own {
		if _, is := l.promised(m, ordinal); is {
			promised = append(promised, i)
		}
	}
	checked := func(visit func([]schema.Value) error) error {
		return rows(func(row []schema.Value) error {
			for _, i := range promised {
				if inFolder, _ := l.promised(m, own[i]); row[i] != inFolder {
					return fmt.Errorf("a row's %s is not that of its folder; move the row, or rename the field", columns[i].Name)
				}
			}
			return visit(row)
		})
	}
	types := algebra.Map(columns, func(column schema.Column) schema.Type { return column.Type.Nullable() })
	made, err := l.lake.copies.get(fmt.Sprint(m.Object, l.signature, own), func(path string) (int64, error) {
		return l.lake.write(ctx, path, types, checked)
	})
	if err != nil {
		return nil, err
	}
	values := valuesOf(ordinals, own, func(i int) string { return "c" + strconv.Itoa(i+1) })
	return &piece{member: m, path: made.path, copy: made, shape: fmt.Sprint(own), values: values, rows: made.rows, converted: true}, nil
}

// write makes a Parquet file with the columns c1, c2 and so on. The rows keep their order.
func (l *Lake) write(ctx context.Context, path string, types []schema.Type, rows rowSource) (count int64, err error) {
	space, err := l.engine.Workspace(ctx)
	if err != nil {
		return 0, err
	}
	defer space.Release()
	builder, size := backends.NewBuilder(types), 0
	flush := func() error {
		added, err := space.Spool(ctx, "converted", types, backends.BatchesOf(builder.Flush()))
		count, size = count+added, 0
		return err
	}
	err = rows(func(row []schema.Value) error {
		builder.AppendRow(row)
		for _, v := range row {
			size += 8 + len(v.Text())
		}
		if size < batchBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return 0, err
	}
	return count, space.Exec(ctx, copyTo("converted", path))
}
