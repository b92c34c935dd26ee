package postgres

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// scaleSample bounds the rows that are read to find the scale of a bare numeric.
const scaleSample = 1_000_000

const (
	// visible admits the relations that a name without a schema reaches. A partition is read through its parent.
	visible = `c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND pg_table_is_visible(c.oid)
AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`

	listTables = `SELECT c.relname, CASE WHEN c.relkind IN ('v', 'm') THEN 'view' END,
(CASE WHEN c.relkind = 'p' THEN (SELECT sum(greatest(p.reltuples, 0)) FROM pg_partition_tree(c.oid) t JOIN pg_class p ON p.oid = t.relid WHERE t.isleaf)
ELSE c.reltuples END)::bigint::text, obj_description(c.oid, 'pg_class')
FROM pg_class c WHERE ` + visible

	// isRemote holds for a foreign table, and for a table that has one among its partitions.
	isRemote = `(c.relkind = 'f' OR c.relkind = 'p' AND EXISTS (
SELECT FROM pg_partition_tree(c.oid) t JOIN pg_class p ON p.oid = t.relid WHERE p.relkind = 'f'))`

	listRemote = `SELECT c.relname FROM pg_class c WHERE ` + isRemote + ` AND ` + visible

	// isNotNull leaves out what PostgreSQL does not enforce: NOT NULL on a foreign table, on the tables that
	// inherit from this one, and on the rows that are older than a constraint which is NOT VALID.
	isNotNull = `a.attnotnull AND NOT c.unenforced
AND NOT EXISTS (SELECT FROM pg_constraint n
WHERE n.conrelid = c.oid AND n.contype = 'n' AND NOT n.convalidated AND n.conkey = ARRAY[a.attnum])
AND NOT EXISTS (SELECT FROM heirs h JOIN pg_class k ON k.oid = h.heir JOIN pg_attribute b ON b.attrelid = h.heir
WHERE h.root = c.oid AND b.attname = a.attname AND (NOT b.attnotnull OR k.relkind = 'f'))`

	// listColumns follows each domain down to its base type. A collation's locale has moved between columns from version to version.
	listColumns = `WITH RECURSIVE relations AS MATERIALIZED (
SELECT c.oid, c.relname, c.relkind, ` + isRemote + ` AS unenforced FROM pg_class c WHERE ` + visible + `),
heirs(root, heir) AS (SELECT inhparent, inhrelid FROM pg_inherits JOIN relations c ON c.oid = inhparent WHERE c.relkind = 'r'
UNION SELECT root, inhrelid FROM heirs JOIN pg_inherits ON inhparent = heir),
columns AS (
SELECT c.relname, a.attrelid, a.attnum, a.attname, a.attcollation, a.attidentity, a.attgenerated, ` + isNotNull + ` AS attnotnull,
a.atttypid AS type, a.atttypmod AS modifier
FROM relations c JOIN pg_attribute a ON a.attrelid = c.oid
WHERE a.attnum > 0 AND NOT a.attisdropped AND has_column_privilege(c.oid, a.attnum, 'SELECT')
UNION ALL SELECT a.relname, a.attrelid, a.attnum, a.attname, a.attcollation, a.attidentity, a.attgenerated, a.attnotnull,
t.typbasetype, greatest(a.modifier, t.typtypmod)
FROM columns a JOIN pg_type t ON t.oid = a.type WHERE t.typtype = 'd')
SELECT a.relname, a.attname,
CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace OR t.typtype = 'b' AND t.typname IN ('citext', 'ltree') THEN t.typname::text
WHEN t.typcategory = 'A' AND (SELECT typtype FROM pg_type WHERE oid = t.typelem) = 'e' THEN '_enum' END, a.modifier::text,
(SELECT json_agg(enumlabel ORDER BY enumsortorder)::text FROM pg_enum WHERE enumtypid = t.oid),
o.collname, a.attnotnull::text, a.attidentity::text,
(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum AND a.attgenerated = ''),
col_description(a.attrelid, a.attnum), format_type(t.oid, NULL),
CASE WHEN NOT o.collisdeterministic THEN coalesce(to_jsonb(o) ->> 'colllocale', to_jsonb(o) ->> 'colliculocale', o.collcollate)
|| coalesce(to_jsonb(o) ->> 'collicurules', '') END
FROM columns a JOIN pg_type t ON t.oid = a.type LEFT JOIN pg_collation o ON o.oid = a.attcollation WHERE t.typtype <> 'd' ORDER BY a.attnum`

	// A unique index does not cover the rows that it filters out, nor those of tables that inherit from its own.
	listIndexes = `SELECT c.relname, x.relname,
CASE WHEN i.indpred IS NOT NULL OR c.relkind = 'r' AND c.relhassubclass THEN '' WHEN i.indisprimary THEN 'primary' WHEN i.indisunique THEN 'unique' END, a.attname
FROM pg_class c JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid
CROSS JOIN unnest(i.indkey) WITH ORDINALITY k(attnum, place) LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.attnum
WHERE i.indisvalid AND k.place <= i.indnkeyatts AND ` + visible + ` ORDER BY NOT i.indisprimary, x.relname, k.place`

	listForeignKeys = `WITH actions(code, name) AS (VALUES ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'), ('d', 'SET DEFAULT'))
SELECT c.relname, f.conname, a.attname, p.relname, b.attname,
(SELECT name FROM actions WHERE code = f.confdeltype::text), (SELECT name FROM actions WHERE code = f.confupdtype::text)
FROM pg_class c JOIN pg_constraint f ON f.conrelid = c.oid JOIN pg_class p ON p.oid = f.confrelid
CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY k(child, parent, place)
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.child JOIN pg_attribute b ON b.attrelid = p.oid AND b.attnum = k.parent
WHERE f.contype = 'f' AND f.conparentid = 0 AND pg_table_is_visible(p.oid) AND ` + visible + ` ORDER BY f.conname, k.place`
)

// scopeOf has the queries take a relation for visible if it is in a schema.
func scopeOf(inSchema string) backends.Scope {
	// Any text has a literal.
	name, _ := rewrite.Postgres.Literal(schema.TextValue(inSchema), schema.Type{Base: schema.LongText, Collation: schema.BytewiseText})
	var replacements []string
	for _, alias := range []string{"c", "p", "t"} {
		replacements = append(replacements,
			"pg_table_is_visible("+alias+".oid)", alias+".relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = "+name+")")
	}
	return backends.Scope{Schema: inSchema, Redirect: strings.NewReplacer(replacements...)}
}

func (s *session) Tables(inSchema string) ([]*schema.Table, error) {
	tables, err := backends.ReadCatalog(s, scopeOf(inSchema), listTables,
		backends.CatalogQuery{SQL: listColumns, Columns: 12, Visit: addColumn},
		backends.CatalogQuery{SQL: listRemote, Columns: 1, Visit: func(t *schema.Table, _ []string) {
			t.Unwritable = "its rows lie in a foreign table, which cannot take part in an atomic write; write to the server that holds them"
		}},
		backends.CatalogQuery{SQL: listViews, Columns: 7, Visit: addDefinition},
		backends.CatalogQuery{SQL: listIndexes, Columns: 4, Visit: backends.AddIndexPart},
		backends.CatalogQuery{SQL: listForeignKeys, Columns: 7, Visit: backends.AddForeignKeyPart})
	if err != nil {
		return nil, err
	}
	tables = slices.DeleteFunc(tables, func(t *schema.Table) bool { return rewrite.Postgres.IsStandIn(t.Name) })
	for _, t := range tables {
		t.Collation = schema.BytewiseText
		if err := s.measureScales(t); err != nil {
			if s.Broken() || s.link.TxStatus() == failed {
				return nil, err
			}
			t.Fault = "cannot find the scale of its numeric columns: " + err.Error()
		}
	}
	return tables, nil
}

// measureScales gives each bare numeric the largest scale among its first rows.
func (s *session) measureScales(t *schema.Table) error {
	var free []*schema.Type
	var scales, names []string
	for i, column := range t.Columns {
		if column.FreeScale {
			name := rewrite.Postgres.Identifier(column.Name)
			free, names, scales = append(free, &t.Columns[i].Type), append(names, name), append(scales, "max(scale("+name+"))::text")
		}
	}
	if len(free) == 0 {
		return nil
	}
	sql := fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s LIMIT %d) sample",
		strings.Join(scales, ", "), strings.Join(names, ", "), rewrite.Postgres.StoredTable(t), scaleSample)
	known, _ := s.server.scales.Load(sql)
	found, _ := known.(measured)
	if time.Now().After(found.until) {
		started := time.Now()
		rows, err := backends.Texts(s, sql, len(free))
		if err != nil {
			return err
		}
		found = measured{scales: rows[0]}
		if cost := time.Since(started); cost > cheapMeasure {
			found.until = time.Now().Add(measureShare * cost)
			s.server.scales.Store(sql, found)
		}
	}
	for i, typ := range free {
		scale, _ := strconv.Atoi(found.scales[i])
		typ.Scale = min(scale, schema.MaxScale)
	}
	return nil
}

// A measure that is not cheap is kept for measureShare times as long as it took.
const (
	cheapMeasure = 20 * time.Millisecond
	measureShare = 5000
)

type measured struct {
	scales []string
	until  time.Time
}

func addColumn(t *schema.Table, row []string) {
	name, typeName, labels, collation := row[0], row[1], row[3], row[4]
	notNull, identity, byDefault, comment := row[5] == "true", row[6] != "", row[7], row[8]
	modifier, _ := strconv.Atoi(row[2])
	typ, cast := MapType(typeName, modifier)
	if labels != "" {
		typ = schema.Type{Base: schema.Enum}
		if err := json.Unmarshal([]byte(labels), &typ.Members); err != nil {
			t.Fault = fmt.Sprintf("column %s: %v", name, err)
		}
		for _, label := range typ.Members {
			typ.Length = max(typ.Length, utf8.RuneCountInString(label))
		}
	}
	if typ.Kind() == schema.KindText {
		typ.Collation = schema.BytewiseText
		// Another collation may hold unequal bytes equal.
		cast = cast || collation != "default" && collation != "C"
	}
	typ.NotNull = notNull
	column := schema.Column{
		Name: name, Type: typ, Comment: comment, Default: mapDefault(byDefault, typ),
		AutoIncrement: identity || strings.HasPrefix(byDefault, "nextval("),
		FreeScale:     IsBareNumeric(typeName, modifier),
	}
	column.NativeDefault = byDefault != "" && column.Default == "" && !strings.HasPrefix(byDefault, "NULL")
	foreign := labels == "" && isForeign(typeName)
	if cast {
		column.Native = map[string]schema.Native{schema.Postgres.String(): {Cast: true, Printed: foreign}}
	}
	shownType, looseLocale := row[9], row[10]
	switch loose, matched := looseCollation(looseLocale); {
	case looseLocale != "" && (foreign || !matched):
		column.Foreign = &schema.Foreign{Type: shownType + " COLLATE " + collation}
	case foreign:
		column.Foreign = &schema.Foreign{Type: shownType, Level: fidelityOf(typeName)}
	case looseLocale != "":
		column.Type.Collation, column.MixedCollation = loose, true
	case typeName == "citext":
		column.Type.Collation, column.MixedCollation = anyCase, true
	}
	t.Columns = append(t.Columns, column)
}

// A type's modifier is -1 where none was declared. That of a string or a numeric is offset by this much.
const modifierOffset = 4

// numericSize unpacks a modifier. The scale is a signed number of eleven bits.
func numericSize(modifier int) (precision, scale int) {
	modifier -= modifierOffset
	return modifier >> 16, (modifier&0x7ff ^ 1024) - 1024
}

func declaresScale(modifier int) bool {
	_, scale := numericSize(modifier)
	return modifier >= 0 && scale <= schema.MaxScale
}

// IsBareNumeric reports whether a type is a numeric whose values have no one scale that MySQL could declare.
func IsBareNumeric(name string, modifier int) bool {
	return name == "numeric" && !declaresScale(modifier)
}

// isForeign reports whether a type reads as text only for want of a match in MySQL.
func isForeign(name string) bool {
	t, _ := MapType(name, -1)
	return t.Base == schema.LongText && !slices.Contains([]string{"text", "varchar", "bpchar", "name", "citext"}, name)
}

// MapType gives MySQL's type for one of PostgreSQL's, and says whether reading it takes a cast.
func MapType(name string, modifier int) (t schema.Type, cast bool) {
	const longestChar, longestVarChar = 255, 16383
	long := schema.Type{Base: schema.LongText, Length: 1<<32 - 1}
	fraction := 6
	if modifier >= 0 {
		fraction = modifier
	}
	switch length := modifier - modifierOffset; name {
	case "bool":
		return schema.Type{Base: schema.TinyInt, Flag: true}, true
	case "int2":
		return schema.Type{Base: schema.SmallInt}, false
	case "int4":
		return schema.Type{Base: schema.Int}, false
	case "int8", "oid":
		return schema.Type{Base: schema.BigInt}, name == "oid"
	case "float4":
		return schema.Type{Base: schema.Float}, true
	case "float8":
		return schema.Type{Base: schema.Double}, false
	case "numeric":
		if !declaresScale(modifier) {
			return schema.DecimalType(schema.MaxDigits, 0), false
		}
		precision, scale := numericSize(modifier)
		return schema.DecimalType(precision-min(scale, 0), max(scale, 0)), false
	case "money":
		return schema.DecimalType(19, 2), true
	case "text", "varchar", "bpchar":
		switch {
		case length < 0 || length > longestVarChar:
			return long, name == "bpchar"
		case name == "bpchar" && length <= longestChar:
			return schema.Type{Base: schema.Char, Length: length}, true
		}
		return schema.Type{Base: schema.VarChar, Length: length}, name == "bpchar"
	case "uuid":
		return schema.Type{Base: schema.Char, Length: 36}, true
	case "bytea":
		return schema.Type{Base: schema.LongBlob, Length: long.Length}, false
	case "date":
		return schema.Type{Base: schema.Date}, false
	case "timestamp":
		return schema.Type{Base: schema.DateTime, Scale: fraction}, false
	case "timestamptz":
		return schema.Type{Base: schema.Timestamp, Scale: fraction}, false
	case "time":
		return schema.Type{Base: schema.Time, Scale: fraction}, true
	case "json", "jsonb":
		return schema.Type{Base: schema.JSON}, true
	}
	return long, true
}

var constantPattern = regexp.MustCompile(`^(?:(-?[0-9.]+)|'((?:[^']|'')*)'::[\w ".]+)$`)

// mapDefault spells a default for MySQL, where it is a constant or the current time.
func mapDefault(expression string, t schema.Type) string {
	constant := map[string]string{"true": "1", "false": "0"}[expression]
	switch match := constantPattern.FindStringSubmatch(expression); {
	case t.Kind() == schema.KindDateTime && (expression == "now()" || strings.HasPrefix(expression, "CURRENT_TIMESTAMP")):
		if t.Scale > 0 {
			return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", t.Scale)
		}
		return "CURRENT_TIMESTAMP"
	case match != nil && t.Kind() != schema.KindBytes:
		constant = match[1] + strings.ReplaceAll(match[2], "''", "'")
	case constant == "":
		return ""
	}
	literal, _ := rewrite.MySQL.Literal(schema.TextValue(constant), schema.Type{Collation: schema.DefaultCollation})
	return literal
}
