package postgres

import (
	"encoding/hex"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// textRows is COPY's text format, which suits adopted columns of any type.
type textRows struct{}

func (textRows) option() string                     { return "" }
func (textRows) open(data []byte) []byte            { return data }
func (textRows) close(data []byte) []byte           { return data }
func (textRows) startRow(data []byte, _ int) []byte { return data }
func (textRows) endRow(data []byte) []byte          { return append(data[:len(data)-1], '\n') }

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (textRows) field(data []byte, v schema.Value, t *schema.Type) []byte {
	switch v.Kind() {
	case schema.KindNull:
		data = append(data, `\N`...)
	case schema.KindText, schema.KindJSON:
		data = append(data, copyEscaper.Replace(v.Text())...)
	case schema.KindBytes:
		data = hex.AppendEncode(append(data, `\\x`...), []byte(v.Text()))
	case schema.KindFloat:
		data = strconv.AppendFloat(data, v.Float(), 'g', -1, 64)
	default:
		data = schema.AppendFormat(data, v, schema.Type{Scale: t.Scale})
	}
	return append(data, '\t')
}
