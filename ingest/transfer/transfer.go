// Package transfer is the form in which kintsugi load sends rows to a router, as the file of a LOCAL INFILE request.
//
// A transfer is a line with its version and the table's column names, an Arrow IPC stream, and a closing line.
// The stream has the table's columns, and one more that marks those for which a row takes the default.
// MySQL's protocol ends a file that broke off just like a whole one: only the closing line tells them apart.
package transfer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"kintsugi/backends"
	"kintsugi/schema"
)

const (
	version = 1
	closing = "whole\n"

	// A batch ends at whichever of these it reaches first.
	batchRows  = 8192
	batchBytes = 1 << 20
	// MaxRow bounds the bytes of one row.
	MaxRow = 64 << 20
)

func opening(table *schema.Table) string {
	line := fmt.Appendf(nil, "kintsugi rows %d", version)
	for _, column := range table.Columns {
		line = fmt.Appendf(line, " %q", column.Name)
	}
	return string(line) + "\n"
}

func typesOf(table *schema.Table) []schema.Type {
	return append(table.Types(), schema.Type{Base: schema.Blob})
}

// Row has a value for each of a table's columns.
type Row struct {
	Values []schema.Value
	// Defaults is empty, or has a byte for each column, which is not 0 where the row takes the default.
	Defaults string
}

// TakesDefault reports whether the row leaves a column to the router.
func (r Row) TakesDefault(ordinal int) bool {
	return ordinal < len(r.Defaults) && r.Defaults[ordinal] != 0
}

// Sender writes a transfer.
type Sender struct {
	out     *bufio.Writer
	stream  *ipc.Writer
	builder *backends.Builder
	bytes   int
}

// NewSender starts a transfer, which counts only once it is finished.
func NewSender(to io.Writer, table *schema.Table) *Sender {
	out, types := bufio.NewWriterSize(to, 2*batchBytes), typesOf(table)
	_, _ = out.WriteString(opening(table)) // A failure shows at the next write.
	return &Sender{out: out, stream: ipc.NewWriter(out, ipc.WithSchema(backends.ArrowSchema(types))), builder: backends.NewBuilder(types)}
}

// Send adds a row, whose values schema.Assign has passed.
func (s *Sender) Send(row Row) error {
	s.builder.AppendRow(row.Values)
	s.builder.Append(len(row.Values), schema.BytesValue(row.Defaults))
	for i := range row.Values {
		s.bytes += 8 + len(row.Values[i].Text())
	}
	if s.bytes < batchBytes && s.builder.Rows() < batchRows {
		return nil
	}
	return s.flush()
}

func (s *Sender) flush() error {
	if s.bytes = 0; s.builder.Rows() == 0 {
		return nil
	}
	batch := s.builder.Flush()
	defer batch.Release()
	if err := s.stream.Write(batch); err != nil {
		return err
	}
	return s.out.Flush()
}

// Finish sends the last rows, and declares the transfer whole.
func (s *Sender) Finish() error {
	if err := errors.Join(s.flush(), s.stream.Close()); err != nil {
		return err
	}
	_, _ = s.out.WriteString(closing)
	return s.out.Flush()
}

// Receive visits the batches of a transfer, whose values are yet to be checked. It fails unless the transfer is whole.
func Receive(in io.Reader, table *schema.Table, visit func(Batch) error) error {
	errLayout := schema.ErrArguments.Errorf("the rows that were sent do not fit table %s: it has been altered meanwhile, "+
		"or kintsugi load is of another release than the router", table.Name)
	types := typesOf(table)
	if !follows(in, opening(table)) {
		return errLayout
	}
	stream, err := ipc.NewReader(in, ipc.WithBodySizeLimit(2*MaxRow), ipc.WithMetadataSizeLimit(batchBytes))
	if err != nil {
		return brokenOff(err)
	}
	defer stream.Release()
	if !stream.Schema().Equal(backends.ArrowSchema(types)) {
		return errLayout
	}
	for stream.Next() {
		if err := array.ValidateRecord(stream.RecordBatch()); err != nil {
			return brokenOff(err)
		}
		if err := visit(Batch{stream.RecordBatch(), types}); err != nil {
			return err
		}
	}
	if stream.Err() != nil {
		return brokenOff(stream.Err())
	}
	if !follows(in, closing) {
		return brokenOff(io.ErrUnexpectedEOF)
	}
	return nil
}

// Batch is some rows of a transfer. It is valid only while it is visited.
type Batch struct {
	rows  arrow.RecordBatch
	types []schema.Type
}

// Each visits the rows.
func (b Batch) Each(visit func(Row) error) error {
	var values []schema.Value
	last := len(b.types) - 1
	for i := range int(b.rows.NumRows()) {
		values = backends.Row(values, b.rows, i, b.types)
		if err := visit(Row{values[:last], values[last].Text()}); err != nil {
			return err
		}
	}
	return nil
}

// Ready gives the rows in the table's layout, if none takes a default and every value is as its column stores it.
func (b Batch) Ready() (arrow.RecordBatch, bool) {
	last := len(b.types) - 1
	if len(b.rows.Column(last).(*array.Binary).ValueBytes()) > 0 {
		return nil, false
	}
	for i, column := range b.rows.Columns()[:last] {
		t, kind := &b.types[i], b.types[i].Kind()
		if holdsExtremes(t, column) {
			continue
		}
		for row := range column.Len() {
			if v := backends.Cell(column, row, kind); !t.Holds(v) {
				if stored, err := schema.Assign(v, schema.Type{}, *t); err != nil || stored != v {
					return nil, false
				}
			}
		}
	}
	return array.NewRecordBatch(backends.ArrowSchema(b.types[:last]), b.rows.Columns()[:last], b.rows.NumRows()), true
}

// holdsExtremes settles a column of numbers or dates by bounds on its values. False says that each must be looked at.
func holdsExtremes(t *schema.Type, column arrow.Array) bool {
	if column.Len() == 0 || t.NotNull && column.NullN() > 0 {
		return false
	}
	switch c := column.(type) {
	case *array.Int64:
		return t.Holds(schema.IntValue(slices.Min(c.Values()))) && t.Holds(schema.IntValue(slices.Max(c.Values())))
	case *array.Date32:
		return t.Holds(schema.DateValue(int64(slices.Min(c.Values())))) && t.Holds(schema.DateValue(int64(slices.Max(c.Values()))))
	case *array.Decimal128:
		var all uint64
		for _, n := range c.Values() {
			if all |= n.LowBits(); n.HighBits() != 0 {
				return false
			}
		}
		return t.Holds(schema.DecimalValue(decimal128.FromU64(all), t.Scale))
	}
	return false
}

func follows(in io.Reader, text string) bool {
	seen := make([]byte, len(text))
	_, err := io.ReadFull(in, seen)
	return err == nil && slices.Equal(seen, []byte(text))
}

func brokenOff(cause error) error {
	return schema.ErrUnknown.Errorf("the rows broke off, and none was loaded: %v", cause)
}
