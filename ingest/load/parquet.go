package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/backends/duck"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// pandasRowLabels is the name under which pandas stores an index that has none.
const pandasRowLabels = "__index_level_0__"

var longText = schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}

// declaredTypes gives a column's type for one of DuckDB's. For any other, the values decide.
// A FLOAT becomes a DOUBLE, since MySQL would print only six of its digits.
var declaredTypes = map[string]schema.Type{
	"BOOLEAN": {Base: schema.TinyInt, Flag: true}, "TINYINT": {Base: schema.TinyInt}, "SMALLINT": {Base: schema.SmallInt},
	"INTEGER": {Base: schema.Int}, "BIGINT": {Base: schema.BigInt},
	"UTINYINT": {Base: schema.TinyInt, Unsigned: true}, "USMALLINT": {Base: schema.SmallInt, Unsigned: true},
	"UINTEGER": {Base: schema.Int, Unsigned: true}, "UBIGINT": {Base: schema.BigInt, Unsigned: true},
	"FLOAT": {Base: schema.Double}, "DOUBLE": {Base: schema.Double}, "DATE": {Base: schema.Date},
	"TIMESTAMP": {Base: schema.DateTime, Scale: 6}, "TIMESTAMP_NS": {Base: schema.DateTime, Scale: 6},
	"TIMESTAMP WITH TIME ZONE": {Base: schema.DateTime, Scale: 6}, "TIME": {Base: schema.Time, Scale: 6},
	"BLOB": {Base: schema.LongBlob}, "JSON": {Base: schema.JSON}, "VARCHAR": longText,
	"UUID": schema.TextType(varCharLength, schema.DefaultCollation),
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

func (o *opener) openParquet(ctx context.Context, p *part, in input) error {
	// DuckDB would take these signs for a glob, so such a file is copied.
	if strings.ContainsAny(in.file, `*?[\`) {
		in.file = ""
	}
	return o.withFile(in, func(path string) error { return o.readParquet(ctx, p, path) })
}

func (o *opener) readParquet(ctx context.Context, p *part, path string) (err error) {
	r := &parquetReader{source: o.source}
	p.byRow = true
	if r.engine, err = duck.Open(o.dir, &backends.Budget{}, path); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if r.space, err = r.engine.Workspace(ctx); err != nil {
		return err
	}
	name, _ := rewrite.DuckDB.Literal(schema.TextValue(path), schema.Type{})
	if err := r.start(ctx, name); err != nil {
		return err
	}
	return o.hand(p, r)
}

// wideColumns finds those with a decimal of more digits than DuckDB has, which it would read as a double.
func (p *parquetReader) wideColumns(ctx context.Context, file string) (map[int]bool, error) {
	nodes, err := backends.QueryTexts(ctx, p.space, "SELECT CAST(coalesce(num_children, 0) AS VARCHAR), CAST(coalesce(precision, 0) AS VARCHAR) "+
		"FROM parquet_schema("+file+") OFFSET 1", 2)
	wide := map[int]bool{}
	// Each node is followed by its children. pending counts those that the current column has yet to show.
	column, pending := -1, 0
	for _, node := range nodes {
		if pending == 0 {
			column, pending = column+1, 1
		}
		children, _ := strconv.Atoi(node[0])
		digits, _ := strconv.Atoi(node[1])
		pending += children - 1
		wide[column] = wide[column] || digits > schema.MaxDigits
	}
	return wide, err
}

func (p *parquetReader) start(ctx context.Context, file string) error {
	from := " FROM read_parquet(" + file + ", hive_partitioning = false)"
	count := "(SELECT CAST(count(*) AS VARCHAR)" + from + ")"
	columns, err := backends.QueryTexts(ctx, p.space, "SELECT column_name, column_type, "+count+" FROM (DESCRIBE"+from+")", 3)
	if err != nil {
		return err
	}
	wide, err := p.wideColumns(ctx, file)
	if err != nil {
		return err
	}
	var items []string
	for i, column := range columns {
		items = append(items, p.addField(column[0], column[1]))
		p.total, _ = strconv.ParseInt(column[2], 10, 64)
		if wide[i] {
			p.forms[i] = wideDecimal
		}
	}
	p.record.cells = make([]cell, len(items))
	p.rows, err = p.space.Query(ctx, "SELECT "+strings.Join(items, ", ")+from, p.types)
	return err
}

// parquetField describes a column that DuckDB reads as a type.
func parquetField(name, typ string) field {
	f := field{name: name, declared: declaredTypes[typ]}
	var digits, scale int
	if strings.HasSuffix(typ, "]") || slices.Contains([]string{"STRUCT", "MAP", "VARIANT"}, strings.Split(typ, "(")[0]) {
		f.declared = declaredTypes["JSON"]
	} else if _, err := fmt.Sscanf(typ, "DECIMAL(%d,%d)", &digits, &scale); err == nil && scale <= schema.MaxScale {
		f.declared = schema.DecimalType(digits, scale)
	}
	if name == pandasRowLabels {
		f.role = rowLabels
	}
	return f
}

// addField returns the expression that spells a column's values.
func (p *parquetReader) addField(name, typ string) string {
	f, column := parquetField(name, typ), rewrite.DuckDB.Identifier(name)
	sent, how, item := longText, literal, "CAST("+column+" AS VARCHAR)"
	switch {
	case f.declared.Base == schema.JSON:
		how, item = document, "CAST(to_json("+column+") AS VARCHAR)"
	case typ == "BLOB":
		sent, how, item = f.declared, binary, column
	case typ == "VARCHAR":
		how = text
	case typ == "FLOAT", typ == "DOUBLE":
		item = "CASE WHEN isnan(" + column + ") THEN 'NaN' ELSE " + item + " END"
	}
	p.shape.fields, p.types, p.forms = append(p.shape.fields, f), append(p.types, sent), append(p.forms, how)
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

func (p *parquetReader) close() error {
	if p.rows != nil {
		p.rows.Close()
	}
	if p.space != nil {
		p.space.Release()
	}
	return p.engine.Close()
}
