package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"kintsugi/backends/parquet"
)

// arrowStream has one column, x, whose values are given as a JSON array.
func arrowStream(t *testing.T, typ arrow.DataType, values string) string {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	fields := arrow.NewSchema([]arrow.Field{{Name: "x", Type: typ, Nullable: true}}, nil)
	var out strings.Builder
	w := ipc.NewWriter(&out, ipc.WithSchema(fields))
	if err := w.Write(array.NewRecordBatch(fields, []arrow.Array{column}, int64(column.Len()))); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTypedColumnsKeepTheirValues(t *testing.T) {
	const fine = `[1704067200123456789]`
	const long = "1234567890123456789012345678901234567890.5"
	nan := arrowStream(t, arrow.PrimitiveTypes.Float32, `["NaN", 1.2345678]`)
	checkCreations(t, map[string]creation{
		"NaN":         {nan, Options{}, "give --null NaN"},
		"NaN as NULL": {nan, Options{Null: []string{"NaN"}}, "x double [[NULL] [1.2345678]]"},
		"nanoseconds": {arrowStream(t, &arrow.TimestampType{Unit: arrow.Nanosecond}, fine), Options{}, "00:00:00.123456789]]"},
		"with a zone": {arrowStream(t, &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}, fine), Options{},
			"00:00:00.123456789"},
		"a fine time": {arrowStream(t, arrow.FixedWidthTypes.Time64ns, `["10:00:00.123456789"]`), Options{},
			"[[10:00:00.123456789]]"},
		"a fine duration": {arrowStream(t, arrow.FixedWidthTypes.Duration_ns, `[1123456789]`), Options{}, "[[00:00:01.123456789]]"},
		"a duration":      {arrowStream(t, arrow.FixedWidthTypes.Duration_ms, `[-90000120]`), Options{}, "[[-25:00:00.12]]"},
		"a long fraction": {arrowStream(t, &arrow.Decimal128Type{Precision: 38, Scale: 35}, `["1.5"]`), Options{}, "x double [[1.5]]"},
		"a wide decimal":  {arrowStream(t, &arrow.Decimal256Type{Precision: 50, Scale: 1}, `["`+long+`"]`), Options{}, long},
		"nested durations": {arrowStream(t, arrow.ListOf(arrow.FixedWidthTypes.Duration_ns), `[[1]]`), Options{},
			"cannot be read exactly"},
		"nested decimals": {arrowStream(t, arrow.ListOf(&arrow.Decimal128Type{Precision: 30, Scale: 2}), `[["12345678901234567890.12"]]`),
			Options{},
			"12345678901234567890.12"},
	})
}

func TestAParquetDecimalIsNotReadAsADouble(t *testing.T) {
	batches, err := ipc.NewReader(strings.NewReader(arrowStream(t, &arrow.Decimal128Type{Precision: 38, Scale: 1}, `["1.5"]`)))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "x.parquet")
	if err := parquet.Write(t.Context(), path, batches); err != nil {
		t.Fatal(err)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// DuckDB writes no wider decimal, so the footer is changed. In Thrift's compact form, these are a scale of 1 and a precision.
	const digits38, digits50 = "\x15\x02\x15\x4c", "\x15\x02\x15\x64"
	checkCreations(t, map[string]creation{
		"38 digits": {string(file), Options{}, "x decimal(38,1) [[1.5]]"},
		"50 digits": {strings.ReplaceAll(string(file), digits38, digits50), Options{},
			"row 1, column x: the file declares a decimal of more than 38"},
	})
}
