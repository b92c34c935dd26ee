package parse

import (
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// typeSynonym is a spelling of a type that the grammar lacks.
type typeSynonym struct {
	written, name string
	// suffix follows the type's length.
	suffix string
}

const national = "CHARACTER SET utf8mb3"

// typeSynonyms has each spelling before those that it starts with.
var typeSynonyms = []typeSynonym{
	{written: "int1", name: "TINYINT"},
	{written: "int2", name: "SMALLINT"},
	{written: "int3", name: "MEDIUMINT"},
	{written: "middleint", name: "MEDIUMINT"},
	{written: "int4", name: "INT"},
	{written: "int8", name: "BIGINT"},
	{written: "serial", name: "BIGINT UNSIGNED", suffix: serialAttributes},
	{written: "dec", name: "DECIMAL"},
	{written: "fixed", name: "DECIMAL"},
	{written: "float4", name: "FLOAT"},
	{written: "float8 precision", name: "DOUBLE"},
	{written: "float8", name: "DOUBLE"},
	{written: "double precision", name: "DOUBLE"},
	{written: "signed int", name: "SIGNED"},
	{written: "signed int4", name: "SIGNED"},
	{written: "unsigned int", name: "UNSIGNED"},
	{written: "unsigned int4", name: "UNSIGNED"},
	{written: "geomcollection", name: "GEOMETRYCOLLECTION"},
	{written: "year unsigned", name: "YEAR"},
	{written: "sql_tsi_year", name: "YEAR"},
	{written: "char varying", name: "VARCHAR"},
	{written: "character varying", name: "VARCHAR"},
	{written: "varcharacter", name: "VARCHAR"},
	{written: "character", name: "CHAR"},
	{written: "national char varying", name: "VARCHAR", suffix: national},
	{written: "national character varying", name: "VARCHAR", suffix: national},
	{written: "national varchar", name: "VARCHAR", suffix: national},
	{written: "national varcharacter", name: "VARCHAR", suffix: national},
	{written: "nchar varchar", name: "VARCHAR", suffix: national},
	{written: "nchar varying", name: "VARCHAR", suffix: national},
	{written: "nvarchar", name: "VARCHAR", suffix: national},
	{written: "national char", name: "CHAR", suffix: national},
	{written: "national character", name: "CHAR", suffix: national},
	{written: "nchar", name: "CHAR", suffix: national},
	{written: "long varbinary", name: "MEDIUMBLOB"},
	{written: "long varchar", name: "MEDIUMTEXT"},
	{written: "long char varying", name: "MEDIUMTEXT"},
	{written: "long", name: "MEDIUMTEXT"},
}

const serialAttributes = "NOT NULL AUTO_INCREMENT UNIQUE"

// dataType respells the type that starts at i.
func (r *respeller) dataType(i int) {
	last := i
	suffix := ""
	for _, synonym := range typeSynonyms {
		if n := r.phrase(i, synonym.written); n > 0 {
			r.replace(i, n, synonym.name)
			last, suffix = i+n-1, synonym.suffix
			break
		}
	}
	if r.is(last+1, "(") {
		last = r.closing[last+1]
	}
	if r.is(last+1, "byte") {
		r.replace(last+1, 1, "CHARACTER SET binary")
	}
	if r.is(last+1, "binary") {
		r.binaryAfterCharset(last + 1)
	}
	if suffix != "" {
		r.insertAfter(last, suffix)
	}
}

// binaryAfterCharset moves the BINARY at i behind a character set that follows it.
func (r *respeller) binaryAfterCharset(i int) {
	name := i
	switch {
	case r.isAny(i+1, "ascii", "unicode"):
		name = i + 1
	case r.is(i+1, "charset"):
		name = i + 2
	case r.isAny(i+1, "char", "character") && r.is(i+2, "set"):
		name = i + 3
	}
	r.remove(i, 1)
	r.insertAfter(name, "BINARY")
}

// phrase returns the number of words of a phrase if they stand at i, and otherwise 0.
func (s *source) phrase(i int, phrase string) int {
	n := 0
	for word := range strings.SplitSeq(phrase, " ") {
		if !s.is(i+n, word) {
			return 0
		}
		n++
	}
	return n
}

// yearMark stands as a character set for the type YEAR, to which the grammar has no cast.
const yearMark = "kintsugi_year"

// IsYear reports whether the type of a cast was written as YEAR.
func IsYear(to *sqlparser.ConvertType) bool { return to.Charset.Name == yearMark }

func (r *respeller) castType(i int) {
	switch {
	case r.isAny(i, "year", "sql_tsi_year"):
		r.replace(i, 1, "CHAR CHARACTER SET "+yearMark)
	case spatialTypes[r.word(i)]:
		r.err = unsupported("a cast to a spatial type", "read the geometry from a shard")
	case r.is(r.find(i, never)-1, "array"):
		r.err = unsupported("a cast to an ARRAY", "MySQL takes it only in an index")
	default:
		r.dataType(i)
	}
}

var spatialTypes = wordSet("point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection")

// cast respells the type of a CAST or a CONVERT, and marks an AT TIME ZONE before it.
func (r *respeller) cast(i int) {
	if !r.isCall(i) {
		return
	}
	as := r.find(i+2, func(j int) bool { return r.isAny(j, "as", ",") })
	if !r.isAny(as, "as", ",") {
		return
	}
	r.castType(as + 1)
	at := r.find(i+2, func(j int) bool { return r.is(j, "at", "time", "zone") })
	if at < as && r.kind(as-1) == sqlparser.STRING && r.is(as, "as", "datetime") {
		isInterval := r.is(at+3, "interval")
		r.insertAfter(i+1, mark(AtTimeZone)+" (")
		r.replace(at, 3, ",")
		if isInterval {
			r.remove(at+3, 1)
		}
		r.insertBefore(as, ", "+strconv.FormatBool(isInterval)+")")
	}
}

// returning respells the type in JSON_VALUE(document, 'path' RETURNING type).
func (r *respeller) returning(i int) {
	if len(r.levels) > 1 && !r.level().inClause && (r.isString(i-1) || r.is(i-1, "?")) {
		r.castType(i + 1)
	}
}

func (r *respeller) jsonTableColumns(i int) {
	if r.is(i+1, "(") && (r.isString(i-1) || r.is(i-1, "?")) {
		for _, column := range r.items(i+2, never) {
			r.dataType(column.start + 1)
		}
	}
}

func (r *respeller) charSet(i int) {
	if r.is(i+1, "set") {
		r.replace(i, 2, "CHARSET")
	}
}
