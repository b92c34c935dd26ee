package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"kintsugi/backends"
	"kintsugi/backends/duck"
	"kintsugi/backends/parquet"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

var longText = schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}

// declaredTypes gives a column's type for one of DuckDB's. For any other, the values decide.
var declaredTypes = map[string]schema.Type{
	"BOOLEAN": {Base: schema.TinyInt, Flag: true}, "TINYINT": {Base: schema.TinyInt}, "SMALLINT": {Base: schema.SmallInt},
	"INTEGER": {Base: schema.Int}, "BIGINT": {Base: schema.BigInt},
	"UTINYINT": {Base: schema.TinyInt, Unsigned: true}, "USMALLINT": {Base: schema.SmallInt, Unsigned: true},
	"UINTEGER": {Base: schema.Int, Unsigned: true}, "UBIGINT": {Base: schema.BigInt, Unsigned: true},
	"FLOAT": {Base: schema.Float}, "DOUBLE": {Base: schema.Double}, "DATE": {Base: schema.Date},
	"TIMESTAMP": {Base: schema.DateTime, Scale: 6}, "TIMESTAMP_NS": {Base: schema.DateTime, Scale: 6},
	"TIMESTAMP WITH TIME ZONE": {Base: schema.DateTime, Scale: 6}, "TIME": {Base: schema.Time, Scale: 6},
	"BLOB": {Base: schema.LongBlob}, "JSON": {Base: schema.JSON}, "VARCHAR": longText,
}

// parquetReader reads through a DuckDB of its own, which may reach that one file.
type parquetReader struct {
	engine *duck.Engine
	space  backends.Workspace
	rows   backends.Batches
	batch  arrow.RecordBatch
	at     int

	source *source
	total  int64
	shape  layout
	types  []schema.Type
	forms  []form
	record record
}

// openArrow goes by way of Parquet, so that DuckDB's reading of every type serves both formats.
func (j *job) openArrow(ctx context.Context, s *source, in io.Reader, hasFooter, inPlace bool) (_ reader, err error) {
	var batches parquet.Rows
	if hasFooter {
		var file *os.File
		if file, err = j.seekable(s, in, inPlace); err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		batches, err = ipc.NewFileReader(file)
	} else {
		batches, err = ipc.NewReader(in)
	}
	if err != nil {
		return nil, err
	}
	path := filepath.Join(j.dir, "arrow.parquet")
	if err := parquet.Write(ctx, path, batches); err != nil {
		return nil, err
	}
	return j.readParquet(ctx, s, path)
}

func (j *job) seekable(s *source, in io.Reader, inPlace bool) (_ *os.File, err error) {
	path := s.path
	if !inPlace {
		if path, _, err = j.spool(in); err != nil {
			return nil, err
		}
	}
	return os.Open(path)
}

func (j *job) openParquet(ctx context.Context, s *source, in io.Reader, inPlace bool) (_ reader, err error) {
	path := s.path
	// DuckDB would take these signs for a glob.
	if !inPlace || strings.ContainsAny(path, `*?[\`) {
		if path, _, err = j.spool(in); err != nil {
			return nil, err
		}
	}
	return j.readParquet(ctx, s, path)
}

func (j *job) readParquet(ctx context.Context, s *source, path string) (_ reader, err error) {
	p := &parquetReader{source: s}
	s.byRow = true
	if p.engine, err = duck.Open(j.dir, &backends.Budget{}, path); err != nil {
		return nil, err
	}
	if p.space, err = p.engine.Workspace(ctx); err == nil {
		name, _ := rewrite.Literal(schema.DuckDB, schema.TextValue(path), schema.Type{})
		err = p.start(ctx, " FROM read_parquet("+name+", hive_partitioning = false)")
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *parquetReader) start(ctx context.Context, from string) error {
	described, err := p.space.Query(ctx, "SELECT column_name, column_type, (SELECT count(*)"+from+") FROM (DESCRIBE"+from+")",
		[]schema.Type{longText, longText, {Base: schema.BigInt}})
	if err != nil {
		return err
	}
	var items []string
	err = backends.Each(described, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			at := func(column int) schema.Value {
				return backends.Cell(batch.Column(column), row, schema.KindText).Clone()
			}
			items, p.total = append(items, p.addField(at(0).Text(), at(1).Text())), at(2).Int()
		}
		return nil
	})
	if described.Close(); err != nil {
		return err
	}
	p.record.cells = make([]cell, len(items))
	p.rows, err = p.space.Query(ctx, "SELECT "+strings.Join(items, ", ")+from, p.types)
	return err
}

// addField returns the expression that spells a column's values.
func (p *parquetReader) addField(name, typ string) string {
	column := rewrite.Identifier(schema.DuckDB, name)
	declared, sent, how, item := declaredTypes[typ], longText, literal, "CAST("+column+" AS VARCHAR)"
	var digits, scale int
	switch {
	case typ == "JSON", strings.HasSuffix(typ, "]"), slices.Contains([]string{"STRUCT", "MAP", "VARIANT"}, strings.Split(typ, "(")[0]):
		declared, how, item = declaredTypes["JSON"], document, "CAST(to_json("+column+") AS VARCHAR)"
	case typ == "BLOB":
		sent, how, item = declared, binary, column
	case typ == "VARCHAR":
		how = text
	default:
		if _, err := fmt.Sscanf(typ, "DECIMAL(%d,%d)", &digits, &scale); err == nil {
			declared = schema.DecimalType(digits, scale)
		}
	}
	p.shape.fields, p.types, p.forms = append(p.shape.fields, field{name, declared}), append(p.types, sent), append(p.forms, how)
	return item
}

func (p *parquetReader) layout() *layout { return &p.shape }

func (p *parquetReader) next() (_ *record, err error) {
	r := &p.record
	if p.batch == nil || p.at == int(p.batch.NumRows()) {
		// Cells may outlive their batch, so Go's collector frees it.
		if p.batch, err = p.rows.Next(); err != nil {
			return nil, err
		}
		p.at, p.source.position = 0, int64(float64(p.source.size)*float64(r.line)/float64(p.total))
	}
	for i, column := range p.batch.Columns() {
		if r.cells[i] = (cell{backends.Cell(column, p.at, p.types[i].Kind()).Text(), p.forms[i]}); column.IsNull(p.at) {
			r.cells[i].form = null
		}
	}
	p.at, r.line = p.at+1, r.line+1
	return r, nil
}

func (p *parquetReader) Close() error {
	if p.rows != nil {
		p.rows.Close()
	}
	if p.space != nil {
		p.space.Release()
	}
	return p.engine.Close()
}
