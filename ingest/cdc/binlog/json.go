package binlog

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	stored "vitess.io/vitess/go/mysql/binlog"
	"vitess.io/vitess/go/vt/proto/query"

	"kintsugi/schema"
)

// The type bytes of MySQL's binary JSON, as in its sql-common/json_binary.h.
// The libraries that read it lose the sign of a time, and the SQL types of some values.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// binaryJSON reads a JSON column of the log, whose events have passed their checksums.
func binaryJSON(data []byte) (schema.Value, error) {
	if len(data) == 0 {
		// That is what a lenient session leaves in a NOT NULL column.
		return schema.JSONValue("null"), nil
	}
	d, err := jsonPart(data[0], data[1:])
	if err != nil {
		return schema.Value{}, err
	}
	return d.Value()
}

// littleEndian reads an unsigned number of some bytes.
func littleEndian(data []byte, width int) uint64 { return protocol.FixedLengthInt(data[:width]) }

func jsonPart(form byte, data []byte) (*schema.Document, error) {
	switch form {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return jsonContainer(form, data)
	case jsonLiteral:
		return schema.ParseDocument([]string{"null", "true", "false"}[data[0]])
	case jsonInt16, jsonInt32, jsonInt64:
		width := 2 << ((form - jsonInt16) / 2)
		unused := 64 - 8*width
		return schema.JSONExact(strconv.FormatInt(int64(littleEndian(data, width))<<unused>>unused, 10), schema.JSONSigned), nil
	case jsonUint16, jsonUint32, jsonUint64:
		return schema.JSONExact(strconv.FormatUint(littleEndian(data, 2<<((form-jsonUint16)/2)), 10), schema.JSONUnsigned), nil
	case jsonDouble:
		return schema.JSONDouble(math.Float64frombits(littleEndian(data, 8))), nil
	case jsonString:
		return &schema.Document{Type: schema.JSONString, Text: string(sized(data))}, nil
	case jsonOpaque:
		return jsonOfSQL(data[0], sized(data[1:]))
	}
	return nil, fmt.Errorf("a JSON value of the unknown form %d", form)
}

// sized reads bytes that follow their length.
func sized(data []byte) []byte {
	length, start := binary.Uvarint(data)
	return data[start:][:length]
}

// jsonContainer reads a count and a size, an entry for each key, and one for each value. Entries hold offsets, or small values.
func jsonContainer(form byte, data []byte) (*schema.Document, error) {
	width := 2
	if form == jsonLargeObject || form == jsonLargeArray {
		width = 4
	}
	d, count, entries := &schema.Document{Type: schema.JSONArray}, littleEndian(data, width), data[2*width:]
	if form == jsonSmallObject || form == jsonLargeObject {
		d.Type = schema.JSONObject
		for range count {
			offset, length := littleEndian(entries, width), littleEndian(entries[width:], 2)
			d.Keys = append(d.Keys, string(data[offset:][:length]))
			entries = entries[width+2:]
		}
	}
	for range count {
		itemForm, content := entries[0], entries[1:]
		inline := itemForm >= jsonLiteral && (itemForm <= jsonUint16 || width == 4 && itemForm <= jsonUint32)
		if !inline {
			content = data[littleEndian(content, width):]
		}
		item, err := jsonPart(itemForm, content)
		if err != nil {
			return nil, err
		}
		d.Items = append(d.Items, item)
		entries = entries[1+width:]
	}
	return d, nil
}

// jsonOfSQL reads a value of a type that JSON itself lacks.
func jsonOfSQL(sqlType byte, data []byte) (*schema.Document, error) {
	switch sqlType {
	case protocol.MYSQL_TYPE_NEWDECIMAL:
		return jsonDecimal(data)
	case protocol.MYSQL_TYPE_DATE, protocol.MYSQL_TYPE_TIME, protocol.MYSQL_TYPE_DATETIME, protocol.MYSQL_TYPE_TIMESTAMP:
		return jsonTemporal(sqlType, int64(littleEndian(data, 8))), nil
	case protocol.MYSQL_TYPE_VAR_STRING:
		return &schema.Document{Type: schema.JSONString, Text: string(data)}, nil
	}
	const bytesPerLine = 57
	var lines []string
	for line := range slices.Chunk(data, bytesPerLine) {
		lines = append(lines, base64.StdEncoding.EncodeToString(line))
	}
	return schema.JSONBytes(int(sqlType), strings.Join(lines, "\n")), nil
}

// jsonDecimal reads a precision, a scale, and the digits as a column holds them.
func jsonDecimal(data []byte) (*schema.Document, error) {
	v, _, err := stored.CellValue(data, 2, stored.TypeNewDecimal, binary.BigEndian.Uint16(data), &query.Field{Type: query.Type_DECIMAL}, false)
	if err != nil {
		return nil, err
	}
	return schema.JSONExact(v.ToString(), schema.JSONDecimal), nil
}

// jsonTemporal reads MySQL's packed form: from the lowest bits, microseconds, seconds, minutes, hours, the day, and months since year 0.
func jsonTemporal(sqlType byte, packed int64) *schema.Document {
	sign := ""
	if packed < 0 {
		sign, packed = "-", -packed
	}
	pastHour := fmt.Sprintf("%02d:%02d.%06d", packed>>30&63, packed>>24&63, packed&0xFFFFFF)
	if sqlType == protocol.MYSQL_TYPE_TIME {
		return &schema.Document{Type: schema.JSONTime, Text: fmt.Sprintf("%s%02d:%s", sign, packed>>36&1023, pastHour)}
	}
	months := packed >> 46
	day := fmt.Sprintf("%04d-%02d-%02d", months/13, months%13, packed>>41&31)
	if sqlType == protocol.MYSQL_TYPE_DATE {
		return &schema.Document{Type: schema.JSONDate, Text: day}
	}
	d := &schema.Document{Type: schema.JSONDateTime, Text: fmt.Sprintf("%s %02d:%s", day, packed>>36&31, pastHour)}
	if sqlType == protocol.MYSQL_TYPE_TIMESTAMP {
		d.Subtype = schema.JSONTimestamp
	}
	return d
}
