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
	s.bytes = 0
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

// Receive visits the rows of a transfer, whose values are yet to be checked. It fails unless the transfer is whole.
func Receive(in io.Reader, table *schema.Table, visit func(Row) error) error {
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
		if err := visitBatch(stream.RecordBatch(), types, visit); err != nil {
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

func visitBatch(batch arrow.RecordBatch, types []schema.Type, visit func(Row) error) error {
	if err := array.ValidateRecord(batch); err != nil {
		return brokenOff(err)
	}
	var values []schema.Value
	last := len(types) - 1
	for i := range int(batch.NumRows()) {
		values = backends.Row(values, batch, i, types)
		if err := visit(Row{values[:last], values[last].Text()}); err != nil {
			return err
		}
	}
	return nil
}

func follows(in io.Reader, text string) bool {
	seen := make([]byte, len(text))
	_, err := io.ReadFull(in, seen)
	return err == nil && slices.Equal(seen, []byte(text))
}

func brokenOff(cause error) error {
	return schema.ErrUnknown.Errorf("the rows broke off, and none was loaded: %v", cause)
}
