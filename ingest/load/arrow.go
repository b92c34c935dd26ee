package load

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"kintsugi/backends/parquet"
)

func (o *opener) openArrowFile(ctx context.Context, p *part, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	batches, err := ipc.NewFileReader(file)
	if err != nil {
		return err
	}
	return o.openArrow(ctx, p, batches)
}

func (o *opener) openArrowStream(ctx context.Context, p *part, in io.Reader) error {
	batches, err := ipc.NewReader(in)
	if err != nil {
		return err
	}
	return o.openArrow(ctx, p, batches)
}

// openArrow goes by way of Parquet, so that DuckDB's reading of every type serves both formats.
func (o *opener) openArrow(ctx context.Context, p *part, batches parquet.Rows) error {
	exact, err := newExactRows(batches)
	if err != nil {
		return err
	}
	path := filepath.Join(o.dir, "arrow.parquet")
	if err := parquet.Write(ctx, path, exact); err != nil {
		return err
	}
	return o.readParquet(ctx, p, path)
}

// inexactTypes are those that DuckDB lacks, or that Parquet holds only to the millisecond.
var inexactTypes = []arrow.Type{arrow.DURATION, arrow.DECIMAL256, arrow.INTERVAL_MONTH_DAY_NANO}

func holdsInexact(typ arrow.DataType) bool {
	if nested, ok := typ.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return holdsInexact(f.Type) })
	}
	return slices.Contains(inexactTypes, typ.ID())
}

// exactRows gives the columns of those types as text.
type exactRows struct {
	from   parquet.Rows
	schema *arrow.Schema
}

func newExactRows(from parquet.Rows) (*exactRows, error) {
	fields := from.Schema().Fields()
	for i, f := range fields {
		switch {
		case slices.Contains(inexactTypes, f.Type.ID()):
			fields[i].Type = arrow.BinaryTypes.String
		case holdsInexact(f.Type):
			return nil, fmt.Errorf("column %s is a %s, which cannot be read exactly; export it as text", f.Name, f.Type)
		}
	}
	return &exactRows{from, arrow.NewSchema(fields, nil)}, nil
}

// Schema is part of parquet.Rows.
func (e *exactRows) Schema() *arrow.Schema { return e.schema }

// Read is part of parquet.Rows.
func (e *exactRows) Read() (arrow.RecordBatch, error) {
	batch, err := e.from.Read()
	if err != nil {
		return nil, err
	}
	columns := slices.Clone(batch.Columns())
	for i, column := range columns {
		if !slices.Contains(inexactTypes, column.DataType().ID()) {
			continue
		}
		if err := array.ValidateFull(column); err != nil {
			return nil, err
		}
		columns[i] = asText(column)
	}
	return array.NewRecordBatch(e.schema, columns, batch.NumRows()), nil
}

func asText(column arrow.Array) arrow.Array {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range column.Len() {
		if column.IsNull(row) {
			texts.AppendNull()
			continue
		}
		switch typ := column.DataType().(type) {
		case *arrow.DurationType:
			texts.Append(spellDuration(int64(column.(*array.Duration).Value(row)), typ.Unit.Multiplier()))
		case *arrow.Decimal256Type:
			texts.Append(column.(*array.Decimal256).Value(row).ToString(typ.Scale))
		default:
			texts.Append(column.ValueStr(row))
		}
	}
	return texts.NewArray()
}

// spellDuration writes a count of units as MySQL writes a TIME.
func spellDuration(count int64, unit time.Duration) string {
	sign, size := "", uint64(count)
	if count < 0 {
		sign, size = "-", -size
	}
	perSecond := uint64(time.Second / unit)
	seconds, nanos := size/perSecond, size%perSecond*uint64(unit)
	fraction := strings.TrimSuffix(strings.TrimRight(fmt.Sprintf(".%09d", nanos), "0"), ".")
	return fmt.Sprintf("%s%02d:%02d:%02d%s", sign, seconds/3600, seconds/60%60, seconds%60, fraction)
}
