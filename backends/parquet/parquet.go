// Package parquet writes Arrow batches as a Parquet file, through a DuckDB of its own.
package parquet

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/duckdb/duckdb-go/v2"
)

// Write makes or replaces a file.
func Write(ctx context.Context, path string, rows array.RecordReader) (err error) {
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
	_, err = conn.(*duckdb.Conn).ExecContext(ctx, "COPY (FROM batches) TO '"+strings.ReplaceAll(path, "'", "''")+"' (FORMAT parquet, USE_TMP_FILE false)", nil)
	return cmp.Or(rows.Err(), err)
}
