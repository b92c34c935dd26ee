package duck

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/schema/fulltext"
)

// appender copies batches into a table, a chunk at a time.
type appender struct {
	session *session
	handle  duckdb.Appender
	chunk   duckdb.DataChunk
	table   *schema.Table
	fields  []rewrite.Field
	writer  writer
	// signatures has those of the chunk, for the column whose parts are being written.
	signatures []fulltext.Signature
	// recent holds the last batches, which have so many rows.
	recent     []arrow.RecordBatch
	remembered int64
}

func (s *session) Fill(table *schema.Table, rows backends.Batches) error {
	name := rewrite.DuckDB.StoredName(table)
	a := &appender{session: s, table: table, fields: rewrite.DuckDB.StoredFields(table)}
	catalog := s.catalog
	if table.Temporary {
		catalog = "temp"
	}
	state := duckdb.AppenderCreateExt(s.link, catalog, "main", name, &a.handle)
	defer a.close()
	if state == duckdb.StateError {
		err := a.failure()
		if s.Broken() {
			return err
		}
		return schema.ErrNoSuchTable.Errorf("cannot fill table %s: %v", table.Name, err)
	}
	types := make([]duckdb.LogicalType, len(a.fields))
	for _, field := range a.fields {
		if duckdb.AppenderAddColumn(a.handle, field.Name) == duckdb.StateError {
			return a.failure()
		}
	}
	for i := range types {
		types[i] = duckdb.AppenderColumnType(a.handle, duckdb.IdxT(i))
		defer duckdb.DestroyLogicalType(&types[i])
	}
	a.chunk = duckdb.CreateDataChunk(types)
	if err := backends.Each(rows, a.add); err != nil {
		return err
	}
	if duckdb.AppenderFlush(a.handle) == duckdb.StateError {
		return a.failure()
	}
	return nil
}

func (a *appender) add(batch arrow.RecordBatch) error {
	a.remember(batch)
	rows, step := int(batch.NumRows()), int(duckdb.VectorSize())
	for start := 0; start < rows; start += step {
		count := min(step, rows-start)
		duckdb.DataChunkReset(a.chunk)
		for i, field := range a.fields {
			if err := a.writer.open(duckdb.DataChunkGetVector(a.chunk, duckdb.IdxT(i))); err != nil {
				return err
			}
			if err := a.copyColumn(field, batch.Column(field.Ordinal), start, count); err != nil {
				return fmt.Errorf("column '%s' of table %s: %w", field.Name, a.table.Name, err)
			}
		}
		duckdb.DataChunkSetSize(a.chunk, duckdb.IdxT(count))
		if duckdb.AppendDataChunk(a.handle, a.chunk) == duckdb.StateError {
			return a.failure()
		}
	}
	return nil
}

func (a *appender) copyColumn(field rewrite.Field, column arrow.Array, start, count int) error {
	t := a.table.Columns[field.Ordinal].Type
	if decimal, ok := column.DataType().(*arrow.Decimal128Type); ok && int(decimal.Scale) != a.writer.scale {
		return errors.New("the rows have another scale than the column")
	}
	kind := t.Kind()
	if field.SignaturePart == 1 {
		a.signatures = a.signatures[:0]
		for row := range count {
			a.signatures = append(a.signatures, fulltext.Sign(backends.Cell(column, start+row, kind).Text()))
		}
	}
	for row := range count {
		v := backends.Cell(column, start+row, kind)
		if field.SignaturePart > 0 {
			v = schema.IntValue(a.signatures[row][field.SignaturePart-1])
		}
		if field.Weight {
			a.writer.setWeight(row, v, t.Collation)
		} else if err := a.writer.set(row, v); err != nil {
			return err
		}
	}
	a.writer.flush()
	return nil
}

func (a *appender) failure() error {
	data := duckdb.AppenderErrorData(a.handle)
	defer duckdb.DestroyErrorData(&data)
	prefixes := map[duckdb.ErrorType]string{
		duckdb.ErrorTypeConstraint: "Constraint Error: ", duckdb.ErrorTypeOutOfMemory: "Out of Memory Error: ",
		duckdb.ErrorTypeTransaction: "TransactionContext Error: ",
	}
	message := duckdb.ErrorDataMessage(data)
	err := a.session.failure(prefixes[duckdb.ErrorDataErrorType(data)] + message)
	if schema.HasCode(err, schema.ErrDuplicate) {
		return cmp.Or(a.duplicate(message), err)
	}
	return err
}

// close drops the rows that a failure left behind, which destroying the appender would write.
func (a *appender) close() {
	duckdb.AppenderClear(a.handle)
	duckdb.AppenderDestroy(&a.handle)
	duckdb.DestroyDataChunk(&a.chunk)
	for _, batch := range a.recent {
		batch.Release()
	}
}
