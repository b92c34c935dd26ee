package rewrite

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"kintsugi/algebra/functions"
	"kintsugi/schema"
)

// Identifier quotes a name.
func (d *Dialect) Identifier(name string) string {
	if d.Engine == schema.MySQL {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// WorkingType names the type in which PostgreSQL or DuckDB computes with values of a MySQL type.
func (d *Dialect) WorkingType(t schema.Type) string {
	postgres := d.Engine == schema.Postgres
	pick := func(onPostgres, onDuckDB string) string {
		if postgres {
			return onPostgres
		}
		return onDuckDB
	}
	switch t.Kind() {
	case schema.KindUint:
		return pick("NUMERIC", "UBIGINT")
	case schema.KindDecimal:
		return pick("NUMERIC", fmt.Sprintf("DECIMAL(%d,%d)", min(t.Length, schema.MaxDigits), t.Scale))
	case schema.KindFloat:
		return pick("DOUBLE PRECISION", "DOUBLE")
	case schema.KindText, schema.KindJSON:
		return pick("TEXT", "VARCHAR")
	case schema.KindBytes:
		return pick("BYTEA", "BLOB")
	case schema.KindDate:
		return "DATE"
	case schema.KindDateTime:
		return "TIMESTAMP"
	}
	return "BIGINT"
}

// Literal prints a value in its working form. It reports false for what the engine cannot
// hold: on PostgreSQL, text with a NUL in it and dates before the year 1; on MySQL, odd dates.
func (d *Dialect) Literal(v schema.Value, t schema.Type) (string, bool) {
	if d.Engine == schema.MySQL {
		return d.mysqlLiteral(v, t), !v.IsOddDate() && d.KeepsDocument(v)
	}
	cast := func(sql string) string { return "CAST(" + sql + " AS " + d.WorkingType(t) + ")" }
	switch v.Kind() {
	case schema.KindNull:
		return cast("NULL"), true
	case schema.KindInt, schema.KindTime:
		return signed(strconv.FormatInt(v.Int(), 10)), true
	case schema.KindUint:
		return cast(strconv.FormatUint(v.Uint(), 10)), true
	case schema.KindDecimal:
		digits := schema.Format(v, t)
		if v.Scale() > 0 && len(digits) < schema.MaxDigits {
			return signed(digits), true
		}
		return cast("'" + digits + "'"), true
	case schema.KindFloat:
		return cast("'" + strconv.FormatFloat(v.Float(), 'g', -1, 64) + "'"), true
	case schema.KindBytes:
		if d.Engine == schema.Postgres {
			return cast(`'\x` + hex.EncodeToString([]byte(v.Text())) + "'"), true
		}
		return "unhex('" + hex.EncodeToString([]byte(v.Text())) + "')", true
	case schema.KindDate, schema.KindDateTime:
		if v.IsOddDate() {
			return cast(functions.ZeroDateOnDuckDB), d.Engine == schema.DuckDB && v.IsZeroDate()
		}
		return d.WorkingType(t) + " '" + schema.Format(v, t) + "'", d.Engine != schema.Postgres || v.Clock().Year() > 0
	}
	return d.quoteText(v.Text()), d.Engine != schema.Postgres || !strings.Contains(v.Text(), "\x00")
}

func (d *Dialect) mysqlLiteral(v schema.Value, t schema.Type) string {
	switch v.Kind() {
	case schema.KindNull:
		return mysqlNull(t)
	case schema.KindInt:
		return signed(strconv.FormatInt(v.Int(), 10))
	case schema.KindUint:
		return "CAST(" + strconv.FormatUint(v.Uint(), 10) + " AS UNSIGNED)"
	case schema.KindDecimal:
		if v.Scale() == 0 {
			return "CAST(" + schema.Format(v, t) + " AS " + mysqlDecimal(t) + ")"
		}
		return signed(schema.Format(v, t))
	case schema.KindFloat:
		return signed(strconv.FormatFloat(v.Float(), 'e', -1, 64))
	case schema.KindBytes:
		return "_binary X'" + hex.EncodeToString([]byte(v.Text())) + "'"
	case schema.KindDate:
		return "DATE '" + schema.Format(v, t) + "'"
	case schema.KindDateTime:
		return "TIMESTAMP '" + schema.Format(v, t) + "'"
	case schema.KindTime:
		return "TIME '" + schema.Format(v, t) + "'"
	case schema.KindJSON:
		if d.HasJSON {
			return mysqlJSON(v)
		}
		return d.quoteText(v.Text())
	}
	return d.mysqlCollated(d.quoteText(v.Text()), t.Collation)
}

// mysqlNull types a NULL, as MySQL infers the type of a CASE or a UNION from all of its arms.
func mysqlNull(t schema.Type) string {
	switch t.Kind() {
	case schema.KindDecimal:
		return "CAST(NULL AS " + mysqlDecimal(t) + ")"
	case schema.KindDate:
		return "CAST(NULL AS DATE)"
	case schema.KindDateTime:
		return fmt.Sprintf("CAST(NULL AS DATETIME(%d))", t.Scale)
	}
	return "NULL"
}

func mysqlDecimal(t schema.Type) string { return fmt.Sprintf("DECIMAL(%d,%d)", t.Length, t.Scale) }

// mysqlCollated moves text from the connection's collation, which is the default one, into another.
func (d *Dialect) mysqlCollated(sql string, collation schema.Collation) string {
	if collation == schema.DefaultCollation || !d.Collates(collation) {
		return sql
	}
	if charset := collation.Charset(); charset != "utf8mb4" {
		sql = "CONVERT(" + sql + " USING " + charset + ")"
	}
	return "(" + sql + " COLLATE " + d.collationName(collation) + ")"
}

// collationName is the collation in which a server of the MySQL family holds text of one of MySQL's.
func (d *Dialect) collationName(collation schema.Collation) string {
	if collation == schema.BytewiseText || !d.Collates(collation) {
		return d.byteCollation
	}
	return collation.String()
}

// signed keeps a minus sign from joining the operator before it.
func signed(number string) string {
	if strings.HasPrefix(number, "-") {
		return "(" + number + ")"
	}
	return number
}

var (
	mysqlEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`, "\x1a", `\Z`)
	// Backends set standard_conforming_strings, so a backslash is plain text.
	standardEscaper = strings.NewReplacer(`'`, `''`)
)

func (d *Dialect) quoteText(text string) string {
	switch {
	case d.Engine == schema.MySQL:
		return "'" + mysqlEscaper.Replace(text) + "'"
	case d.Engine == schema.DuckDB && strings.Contains(text, "\x00"):
		return "decode(unhex('" + hex.EncodeToString([]byte(text)) + "'))"
	}
	return "'" + standardEscaper.Replace(text) + "'"
}
