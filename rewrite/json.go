package rewrite

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// WithJSONTypes reads a document on MySQL together with the SQL types of its parts, in the form that schema.TypedJSON takes.
// The operand may hold no aggregate or window function. The bare line break stands for a result past max_allowed_packet.
func WithJSONTypes(document string) string {
	const parts = "(SELECT JSON_ARRAYAGG(JSON_TYPE(j.part)) " +
		"FROM JSON_TABLE(JSON_EXTRACT(%[1]s, '$**.*', '$**[*]'), '$[*]' COLUMNS (part JSON PATH '$')) AS j)"
	const types = "IF(JSON_TYPE(%[1]s) IN ('OBJECT', 'ARRAY'), COALESCE(" + parts + ", ''), JSON_TYPE(%[1]s))"
	return fmt.Sprintf(`IF(%[1]s IS NULL, NULL, COALESCE(CONCAT(%[1]s, '\n', `+types+`), '\n'))`, document)
}

// KeepsDocument reports false for a JSON value that the server would change.
func (d *Dialect) KeepsDocument(v schema.Value) bool {
	if !d.cutsTimesInJSON || v.Kind() != schema.KindJSON || schema.PlainJSON(v.Text()) {
		return true
	}
	document, err := v.Document()
	return err == nil && !hasLongTime(document)
}

func hasLongTime(d *schema.Document) bool {
	if !d.Scalar() {
		return slices.ContainsFunc(d.Items, hasLongTime)
	}
	digits, _, _ := strings.Cut(strings.TrimPrefix(d.Text, "-"), ":")
	hours, _ := strconv.Atoi(digits)
	return d.TypeName() == "TIME" && hours >= 24
}

// mysqlJSON spells a JSON constant. MySQL reads no decimal or date from JSON text, so a document with one is built from SQL values.
func mysqlJSON(v schema.Value) string {
	if !schema.PlainJSON(v.Text()) {
		if d, err := v.Document(); err == nil {
			return string(appendMySQLDocument(nil, d))
		}
	}
	return "CAST(" + MySQL.quoteText(v.Text()) + " AS JSON)"
}

func appendMySQLDocument(sql []byte, d *schema.Document) []byte {
	if d.Scalar() {
		return append(sql, "CAST("+mysqlJSONScalar(d)+" AS JSON)"...)
	}
	sql = append(sql, "JSON_"+d.TypeName()+"("...)
	for i, item := range d.Items {
		if i > 0 {
			sql = append(sql, ", "...)
		}
		if d.Type == schema.JSONObject {
			sql = append(sql, MySQL.quoteText(d.Keys[i])+", "...)
		}
		sql = appendMySQLDocument(sql, item)
	}
	return append(sql, ')')
}

// mysqlJSONScalar is an SQL value whose cast to JSON gives the scalar.
func mysqlJSONScalar(d *schema.Document) string {
	text := MySQL.quoteText(d.Text)
	switch name := d.TypeName(); {
	case d.Type == schema.JSONOpaque:
		return mysqlOpaque(d)
	case name == "DECIMAL":
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(d.Text, "-"), ".")
		return "CAST(" + text + " AS " + mysqlDecimal(schema.DecimalType(len(whole)+len(fraction), len(fraction))) + ")"
	case name == "INTEGER":
		return "CAST(" + d.Text + " AS SIGNED)"
	case name == "UNSIGNED INTEGER":
		return "CAST(" + d.Text + " AS UNSIGNED)"
	case name == "DATE":
		return "CAST(" + text + " AS DATE)"
	case name == "TIME", name == "DATETIME":
		return "CAST(" + text + " AS " + name + "(6))"
	case name == "TIMESTAMP":
		return asColumnOf("TIMESTAMP(6)", text)
	}
	return MySQL.quoteText(string(d.Append(nil)))
}

func mysqlOpaque(d *schema.Document) string {
	number, raw := d.Bytes()
	bytes := "_binary X'" + hex.EncodeToString(raw) + "'"
	switch number {
	case schema.OpaqueTypeNumbers[schema.VarBinary]:
		return bytes
	case schema.OpaqueTypeNumbers[schema.Bit]:
		return asColumnOf(fmt.Sprintf("BIT(%d)", 8*len(raw)), new(big.Int).SetBytes(raw).String())
	case schema.OpaqueTypeNumbers[schema.Binary]:
		return asColumnOf(fmt.Sprintf("BINARY(%d)", len(raw)), bytes)
	}
	for base, known := range schema.OpaqueTypeNumbers {
		if known == number {
			return asColumnOf(base.String(), bytes)
		}
	}
	// No SQL makes such a value. This fails the statement, and names the type.
	return fmt.Sprintf("JSON_EXTRACT('[]', 'binary values of type %d cannot be written')", number)
}

// asColumnOf gives a value a type that only a column can have.
func asColumnOf(columnType, value string) string {
	return "(SELECT JSON_EXTRACT(JSON_ARRAY(j.v), '$[0]') FROM JSON_TABLE(JSON_ARRAY(" + value + "), '$[0]' " +
		"COLUMNS (v " + columnType + " PATH '$' ERROR ON ERROR)) AS j)"
}
