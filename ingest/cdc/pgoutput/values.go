package pgoutput

import (
	"bytes"
	"encoding/hex"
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
		return schema.ParseJSON(string(text))
	}
	return schema.TextValue(string(text)), nil
}
