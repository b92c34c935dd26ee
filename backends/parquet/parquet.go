// Package parquet writes Parquet files, reads their footers, and copies parts of them. DuckDB encodes and decodes their pages.
package parquet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/duckdb/duckdb-go/v2"

	"kintsugi/rewrite"
)

// Rows is a stream of batches, as Arrow's own readers give them.
type Rows interface {
	Schema() *arrow.Schema
	// Read returns a batch that is valid until the next call, or io.EOF.
	Read() (arrow.RecordBatch, error)
}

// pulled is Rows as DuckDB's driver takes them. array.ReaderFromIter would not do: its coroutine may not be called from C.
type pulled struct {
	Rows
	batch arrow.RecordBatch
	err   error
}

func (p *pulled) Next() bool {
	// The other side trusts a batch's offsets.
	if p.batch, p.err = p.Read(); p.err == nil {
		p.err = array.ValidateRecordFull(p.batch)
	}
	return p.err == nil
}

func (p *pulled) Err() error {
	if p.err == io.EOF { //nolint:errorlint // An end that is wrapped came too early.
		return nil
	}
	return p.err
}

func (p *pulled) RecordBatch() arrow.RecordBatch { return p.batch }
func (p *pulled) Record() arrow.RecordBatch      { return p.batch }
func (*pulled) Retain()                          {}
func (*pulled) Release()                         {}

// Write makes or replaces a file.
func Write(ctx context.Context, path string, from Rows) error {
	return write(ctx, path, from, "USE_TMP_FILE false")
}

// WriteParts makes a folder COLUMN=VALUE, with one or more files, for each value of the last column. The files lack that column.
func WriteParts(ctx context.Context, folder string, from Rows) error {
	last := from.Schema().Field(from.Schema().NumFields() - 1)
	return write(ctx, folder, from, "PARTITION_BY ("+rewrite.DuckDB.Identifier(last.Name)+")")
}

func write(ctx context.Context, path string, from Rows, option string) (err error) {
	rows := &pulled{Rows: from}
	// One thread keeps the rows in order without holding them.
	connector, err := duckdb.NewConnector("?threads=1&autoinstall_known_extensions=false&autoload_known_extensions=false", nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, connector.Close()) }()
	conn, err := connector.Connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	views, err := duckdb.NewArrowFromConn(conn)
	if err != nil {
		return err
	}
	release, err := views.RegisterView(rows, "batches")
	if err != nil {
		return err
	}
	defer release()
	_, err = conn.(*duckdb.Conn).ExecContext(ctx, "COPY (FROM batches) TO '"+strings.ReplaceAll(path, "'", "''")+"' (FORMAT parquet, "+option+")", nil)
	return cmp.Or(rows.Err(), err)
}
