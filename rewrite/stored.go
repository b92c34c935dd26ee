package rewrite

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kintsugi/schema"
)

// StoredVersion numbers the stored forms: the names, types and hidden columns that docs/types.md lists.
const StoredVersion = 1

const (
	// maxKeyBytes is the longest key that MySQL indexes.
	maxKeyBytes = 3072
	// maxNameBytes is where PostgreSQL silently cuts a name.
	maxNameBytes = 63
	weightSuffix = "$w"
)

var (
	postgresSystemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
	standInPattern        = regexp.MustCompile(`\$[0-9a-f]{16}$`)
)

// standIn replaces a name that an engine cannot take by its beginning and a hash. Any name with
// a dollar sign is replaced too, which keeps the sign for stand-ins and hidden columns.
func standIn(readable, identity string) string {
	const kept = 44
	if len(readable) > kept {
		readable = strings.ToValidUTF8(readable[:kept], "")
	}
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s$%x", readable, sum[:8])
}

// IsStandIn reports whether a table's name was made up for one that the engine could not take.
func (d *Dialect) IsStandIn(name string) bool {
	return d.Engine != schema.MySQL && standInPattern.MatchString(name)
}

// StoredName is a table's name on an engine, unquoted.
func (d *Dialect) StoredName(t *schema.Table) string {
	name := cmp.Or(t.Physical, t.Name)
	switch {
	case t.Adopted:
		return cmp.Or(t.NativeNames[d.Engine.String()], name)
	case d.Engine == schema.MySQL:
		return name
	case strings.Contains(name, "$"),
		// PostgreSQL looks in its own catalog first.
		d.Engine == schema.Postgres && (len(name) > maxNameBytes || strings.HasPrefix(name, "pg_")),
		// DuckDB takes names that differ in case for one.
		d.Engine == schema.DuckDB && name != strings.ToLower(name):
		return standIn(name, name)
	}
	return name
}

// StoredTable is a table's name on an engine, quoted.
func (d *Dialect) StoredTable(t *schema.Table) string {
	if t.Schema != "" {
		return d.Identifier(t.Schema) + "." + d.Identifier(d.StoredName(t))
	}
	return d.Identifier(d.StoredName(t))
}

// StoredIndexName is an index's name on an engine, unquoted. Only MySQL scopes index names by table.
func (d *Dialect) StoredIndexName(t *schema.Table, index schema.Index) string {
	name := index.Name
	if index.Primary {
		name = "PRIMARY"
	}
	if d.Engine == schema.MySQL || t.Adopted {
		return name
	}
	name = strings.ToLower(name)
	table := cmp.Or(t.Physical, t.Name)
	return standIn(table+"_"+name, table+"\x00"+name)
}

// StoredKey spells the stored columns of an index, in brackets.
func (d *Dialect) StoredKey(t *schema.Table, index schema.Index) string {
	return d.keyList(t, index.Columns)
}

func (d *Dialect) columnName(t *schema.Table, ordinal int) string {
	column := t.Columns[ordinal]
	switch {
	case t.Adopted:
		return cmp.Or(column.Native[d.Engine.String()].Name, column.Name)
	case d.Collates(schema.DefaultCollation):
		// No column is hidden there.
		return column.Name
	case strings.Contains(column.Name, "$"), len(column.Name+weightSuffix) > maxNameBytes,
		d.Engine == schema.Postgres && slices.Contains(postgresSystemColumns, column.Name):
		return standIn(column.Name, column.Name)
	}
	return column.Name
}

// keyBytes is the room that MySQL sets aside for a column in a key. It is past
// maxKeyBytes for the types that MySQL indexes only by a prefix, or not at all.
func keyBytes(t schema.Type) int {
	switch t.Base {
	case schema.Char, schema.VarChar:
		return t.Length * t.Collation.Tables().Charset().MaxWidth()
	case schema.Binary, schema.VarBinary:
		return t.Length
	case schema.Enum, schema.Set:
		return 8
	}
	if kind := t.Kind(); kind == schema.KindText || kind == schema.KindBytes || kind == schema.KindJSON {
		return maxKeyBytes + 1
	}
	return 8
}

// weighted reports whether a column has a hidden weight column. That depends on its type alone:
// all text that MySQL could put in a key has one, so keys may come and go without a rewrite of the table.
func (d *Dialect) weighted(t *schema.Table, ordinal int) bool {
	typ := t.Columns[ordinal].Type
	return !t.Adopted && d.needsWeight(typ) && keyBytes(typ) <= maxKeyBytes
}

func (d *Dialect) needsWeight(t schema.Type) bool {
	return t.Kind() == schema.KindText && !d.Collates(t.Collation)
}

// weightBytes bounds the weight of a text that a key can hold. A character has at most eight weights on each level.
func weightBytes(t schema.Type) int {
	const levels, unitsPerCharacter, unitBytes = 4, 8, 2
	length := max(t.Length, 1)
	if t.Base == schema.Enum || t.Base == schema.Set {
		length = len(strings.Join(t.Members, ",")) + 1
	}
	if t.Collation == schema.DefaultCollation {
		return length * unitsPerCharacter * (unitBytes + 1)
	}
	return (length*unitsPerCharacter + 1) * unitBytes * levels
}

// Field is a column of a table as an engine holds it.
type Field struct {
	// Name is unquoted.
	Name string
	// Ordinal is the logical column that it stores.
	Ordinal int
	// Weight says that it holds the collation weight of that column's text, and not the text.
	Weight bool
	// SignaturePart, unless it is 0, says that it holds that part of the signature of the column's terms, counted from 1.
	SignaturePart int
}

// StoredFields lists a table's columns on an engine: the logical ones in order, then the hidden ones.
func (d *Dialect) StoredFields(t *schema.Table) []Field {
	var visible, hidden []Field
	for ordinal := range t.Columns {
		name := d.columnName(t, ordinal)
		visible = append(visible, Field{Name: name, Ordinal: ordinal})
		if d.weighted(t, ordinal) {
			hidden = append(hidden, Field{Name: name + weightSuffix, Ordinal: ordinal, Weight: true})
		}
		hidden = append(hidden, d.signatureFields(t, ordinal)...)
	}
	return append(visible, hidden...)
}

// FieldList spells a table's StoredFields for an INSERT or a COPY.
func (d *Dialect) FieldList(t *schema.Table) string {
	var names []string
	for _, field := range d.StoredFields(t) {
		names = append(names, d.Identifier(field.Name))
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// StoredColumn reads a column in its working form, with its hidden weight if it has one.
// The alias of its table is printed as it is given, and may be empty.
func (d *Dialect) StoredColumn(t *schema.Table, ordinal int, alias string) Binding {
	if alias != "" {
		alias += "."
	}
	column, name := t.Columns[ordinal], d.columnName(t, ordinal)
	stored := alias + d.Identifier(name)
	binding := Binding{Value: stored, inFiles: t.Files != nil}
	cast := t.Adopted && column.Native[d.Engine.String()].Cast
	if d.weighted(t, ordinal) {
		binding.Key = alias + d.Identifier(name+weightSuffix)
	}
	switch {
	case d.Engine == schema.MySQL:
		binding.Value = d.readMySQL(binding.Value, column.Type, cast)
	case cast && column.Native[d.Engine.String()].Printed:
		// Unlike IS NULL, num_nonnulls tells a row of NULLs from NULL.
		binding.Value = fmt.Sprintf(`(CASE WHEN num_nonnulls(%[1]s) = 1 THEN concat(%[1]s) END COLLATE "C")`, binding.Value)
	case cast:
		binding.Value = d.readForeign(binding.Value, column.Type)
		binding.fromJSONB = column.Type.Kind() == schema.KindJSON
	}
	if checks := d.fitChecksOf(t, column); checks != nil {
		return checks.bind(binding.Value)
	}
	binding.isName = binding.Value == stored
	return binding
}

// readMySQL takes from a column the habits that no expression of its kind has: an ENUM
// sorts by its index, a YEAR compares as equal to 24 in 2024, and so on.
func (d *Dialect) readMySQL(sql string, t schema.Type, cast bool) string {
	as := func(target string) string { return "CAST(" + sql + " AS " + target + ")" }
	switch kind := t.Kind(); {
	case cast && kind == schema.KindText:
		return "(CONVERT(" + sql + " USING " + t.Collation.Charset() + ") COLLATE " + d.collationName(t.Collation) + ")"
	case t.Base == schema.Enum, t.Base == schema.Set:
		return "CONCAT(" + sql + ")"
	case t.Base == schema.Float, t.Display.Fixed, cast && kind == schema.KindFloat:
		return as("DOUBLE")
	case t.Base == schema.Year:
		return as("SIGNED")
	case t.Base == schema.Bit:
		return as("UNSIGNED")
	case !cast:
		return sql
	case kind == schema.KindDecimal:
		return as(mysqlDecimal(t))
	case kind.Exact() && t.Unsigned:
		return as("UNSIGNED")
	case kind.Exact():
		return as("SIGNED")
	case kind == schema.KindBytes:
		return as("BINARY")
	case kind == schema.KindDateTime:
		return as(fmt.Sprintf("DATETIME(%d)", t.Scale))
	case kind == schema.KindTime:
		return as(fmt.Sprintf("TIME(%d)", t.Scale))
	}
	return sql
}

// readForeign converts an adopted column of a type that MySQL lacks.
func (d *Dialect) readForeign(sql string, t schema.Type) string {
	switch t.Kind() {
	case schema.KindInt:
		// A boolean casts to no other width.
		if t.Base == schema.TinyInt {
			return "CAST(" + sql + " AS INTEGER)"
		}
	case schema.KindTime:
		return "CAST(EXTRACT(EPOCH FROM " + sql + ") * 1000000 AS BIGINT)"
	case schema.KindJSON:
		// JSONB prints as MySQL does but for numbers. VARCHAR tells the backend to respell those.
		return "CAST(CAST(" + sql + " AS JSONB) AS VARCHAR)"
	case schema.KindText:
		if d.Engine == schema.Postgres {
			return "(CAST(" + sql + ` AS TEXT) COLLATE "C")`
		}
	}
	return "CAST(" + sql + " AS " + d.WorkingType(t) + ")"
}

// NeedsCast reports whether the server computes otherwise with an adopted column than with the wider type that it is served as.
func (d *Dialect) NeedsCast(from, to schema.Type) bool {
	if from.Kind() != to.Kind() {
		return true
	}
	special := slices.Contains([]schema.Base{schema.Enum, schema.Set, schema.Year, schema.Float}, from.Base)
	return d.Engine == schema.MySQL &&
		(from.Collation != to.Collation || from.Scale != to.Scale || from.Unsigned != to.Unsigned || special && from.Base != to.Base)
}

// StoresAs reports whether a column that the server lists with one type is the stored form of a wanted type.
// PostgreSQL and DuckDB have fewer types, so there only the kind and the scale can be told.
func (d *Dialect) StoresAs(want, found schema.Type) bool {
	switch kind := want.Kind(); {
	case want.NotNull != found.NotNull:
		return false
	case d.Engine == schema.MySQL:
		return d.StoredType(want) == d.StoredType(found)
	case kind == schema.KindJSON:
		return found.Kind() == schema.KindText
	case kind.Exact(), kind == schema.KindTime:
		return found.Kind().Exact() && (kind == schema.KindTime || found.Scale == want.Scale)
	default:
		return found.Kind() == kind
	}
}
