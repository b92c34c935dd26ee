package pgoutput

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"kintsugi/backends"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

var moneySigns = strings.NewReplacer("$", "", ",", "")

// decode reads a value that PostgreSQL has printed under a shard's settings. The result does not point into the text.
func decode(text []byte, typeName string, column *schema.Column) (schema.Value, error) {
	v, err := parse(text, typeName, column)
	if err != nil || column.FreeScale && bytes.ContainsAny(text, "NI") {
		return schema.Value{}, source.Invalid(string(text))
	}
	return v, nil
}

func parse(text []byte, typeName string, column *schema.Column) (schema.Value, error) {
	switch typeName {
	case "bool":
		return schema.BoolValue(string(text) == "t"), nil
	case "bpchar":
		text = bytes.TrimRight(text, " ")
	case "money":
		text = []byte(moneySigns.Replace(string(text)))
	case "timestamptz":
		text = bytes.TrimSuffix(text, []byte("+00"))
	case "float4":
		f, err := strconv.ParseFloat(backends.Borrow(text), 32)
		if err != nil {
			return schema.Value{}, err
		}
		return backends.TargetOf(column.Type).Fit(schema.FloatValue(f))
	case "bytea":
		raw, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`)))
		return schema.BytesValue(backends.Borrow(raw)), err
	}
	switch kind := column.Type.Kind(); {
	case kind.Numeric():
		return backends.TargetOf(column.Type).Number(text)
	case kind.Temporal():
		return source.Temporal(backends.Borrow(text), kind)
	case kind == schema.KindJSON:
		return exactJSON(string(text))
	}
	return schema.TextValue(string(text)), nil
}

// longNumber finds more digits than every DOUBLE holds.
var longNumber = regexp.MustCompile(`[0-9.]{16}`)

// exactJSON keeps as a decimal each number that MySQL's parser would round to a DOUBLE.
func exactJSON(text string) (schema.Value, error) {
	d, err := schema.ParseDocument(text)
	if err != nil {
		return schema.Value{}, err
	}
	if longNumber.MatchString(text) {
		spelled, err := schema.JSONValue(text).Document()
		if err != nil {
			return schema.Value{}, err
		}
		restoreDigits(d, spelled)
	}
	return d.Value()
}

func restoreDigits(d, spelled *schema.Document) {
	for i, item := range d.Items {
		restoreDigits(item, spelled.Items[i])
	}
	const mostDigits = 65
	if d.Type != schema.JSONNumber || spelled.Subtype != 0 || len(spelled.Text) > mostDigits || strings.ContainsAny(spelled.Text, "eE") {
		return
	}
	rounded, _ := new(big.Rat).SetString(d.Text)
	exact, _ := new(big.Rat).SetString(spelled.Text)
	if rounded.Cmp(exact) != 0 {
		*d = *schema.JSONExact(spelled.Text, schema.JSONDecimal)
	}
}
