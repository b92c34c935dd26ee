package binlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"vitess.io/vitess/go/mysql/collations/charset"

	"kintsugi/backends"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// layout is a table as the log shows it at one place, which may be older than its description.
type layout struct {
	table   *source.Table
	columns []loggedColumn
}

// loggedColumn reads one column of the description from the log's rows.
type loggedColumn struct {
	ordinal int
	// place is -1 for a column that the table did not have yet, or not in a form that can be read.
	place    int
	typ      *schema.Type
	wire     byte
	unsigned bool
	// charset is nil for bytes that need no conversion.
	charset charset.Charset
	// Labels are those of an ENUM or, with isSet, of a SET.
	labels []string
	isSet  bool
	// printed marks bytes that stand for a text.
	printed bool
}

const binaryCollation = 63

func newLayout(t *source.Table, e *replication.TableMapEvent) *layout {
	// A log that was written before binlog_row_metadata was set has no names, so all of its values are absent.
	names := e.ColumnNameString()
	unsigned, collations, labelCollations, enums, sets := e.UnsignedMap(), e.CollationMap(), e.EnumSetCollationMap(), e.EnumStrValueMap(), e.SetStrValueMap()
	// MySQL gives YEAR a sign bit that the library does not count, which shifts the bits of later columns.
	year := slices.Index(e.ColumnType, protocol.MYSQL_TYPE_YEAR)
	l := &layout{table: t}
	for ordinal, wanted := range t.Read {
		if !wanted {
			continue
		}
		column := &t.Columns[ordinal]
		c := loggedColumn{ordinal: ordinal, typ: &column.Type}
		if c.place = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, column.Name) }); c.place >= 0 {
			c.wire, c.unsigned, c.isSet = e.ColumnType[c.place], unsigned[c.place], sets[c.place] != nil
			c.printed = isPrinted(column) && collations[c.place] == binaryCollation
			if year >= 0 && year < c.place {
				c.unsigned = column.Type.Unsigned
			}
			if collation := loggedCollation(cmp.Or(collations[c.place], labelCollations[c.place])).Tables(); collation != nil {
				if set := collation.Charset(); !strings.HasPrefix(set.Name(), "utf8") && set.Name() != "binary" {
					c.charset = set
				}
			} else if cmp.Or(collations[c.place], labelCollations[c.place]) != 0 {
				// The column has since been converted from a character set that cannot be read.
				l.columns = append(l.columns, loggedColumn{ordinal: ordinal, place: -1})
				continue
			}
			for _, label := range slices.Concat(enums[c.place], sets[c.place]) {
				text, _ := c.decodeText(label)
				c.labels = append(c.labels, text)
			}
		}
		l.columns = append(l.columns, c)
	}
	return l
}

func (l *layout) row(cells []any, skipped []int) source.Row {
	row := l.table.NewRow()
	for i := range l.columns {
		switch c := &l.columns[i]; {
		case c.place < 0 || slices.Contains(skipped, c.place):
			row.Set(c.ordinal, schema.Value{}, source.ErrAbsent)
		case cells[c.place] != nil:
			v, fault := c.value(cells[c.place])
			row.Set(c.ordinal, v, fault)
		}
	}
	return row
}

func (c *loggedColumn) value(cell any) (schema.Value, error) {
	switch cell := cell.(type) {
	case int8:
		return c.integer(int64(cell), 8)
	case int16:
		return c.integer(int64(cell), 16)
	case int32:
		if c.wire == protocol.MYSQL_TYPE_INT24 {
			return c.integer(int64(cell), 24)
		}
		return c.integer(int64(cell), 32)
	case int:
		return c.integer(int64(cell), 64)
	case int64:
		return c.integer(cell, 64)
	case float32:
		return c.fit(schema.FloatValue(float64(cell)))
	case float64:
		return c.fit(schema.FloatValue(cell))
	case string:
		return c.text(cell)
	case []byte:
		return c.text(backends.Borrow(cell))
	}
	return schema.Value{}, fmt.Errorf("a value of the unknown form %T", cell)
}

func (c *loggedColumn) fit(v schema.Value) (schema.Value, error) {
	return backends.TargetOf(*c.typ).Fit(v)
}

func (c *loggedColumn) integer(n int64, bits int) (schema.Value, error) {
	switch {
	case c.isSet:
		var members []string
		for i, label := range c.labels {
			if n>>i&1 != 0 {
				members = append(members, label)
			}
		}
		return c.fit(schema.TextValue(strings.Join(members, ",")))
	case c.labels != nil && n == 0:
		return c.fit(schema.TextValue(""))
	case c.labels != nil:
		return c.fit(schema.TextValue(c.labels[n-1]))
	case c.unsigned || c.wire == protocol.MYSQL_TYPE_BIT:
		return c.fit(schema.UintValue(uint64(n) << (64 - bits) >> (64 - bits)))
	}
	return c.fit(schema.IntValue(n))
}

// decodeText gives UTF-8 that no longer points into the event.
func (c *loggedColumn) decodeText(raw string) (string, error) {
	if c.charset == nil {
		return strings.Clone(raw), nil
	}
	converted, err := charset.Convert(nil, charset.Charset_utf8mb4{}, []byte(raw), c.charset)
	if err != nil {
		return string(converted), source.Invalid(string(converted))
	}
	return string(converted), nil
}

func (c *loggedColumn) text(raw string) (schema.Value, error) {
	switch {
	case c.wire == protocol.MYSQL_TYPE_JSON:
		return binaryJSON([]byte(raw))
	case c.printed:
		return schema.TextValue(printed(raw, c.typ.Length)), nil
	case travelsAsText(*c.typ):
		return fromText(raw, c.typ)
	case c.typ.Base == schema.Binary:
		// The log drops the padding.
		return schema.BytesValue(raw + strings.Repeat("\x00", max(c.typ.Length-len(raw), 0))), nil
	}
	text, err := c.decodeText(raw)
	if err != nil {
		return schema.Value{}, err
	}
	return c.fit(schema.TextValue(text))
}

// fromText reads a value of a type that travelsAsText.
func fromText(text string, t *schema.Type) (schema.Value, error) {
	switch t.Kind() {
	case schema.KindJSON:
		return schema.TypedJSON(strings.Clone(text))
	case schema.KindDecimal:
		v, err := backends.TargetOf(*t).Number([]byte(text))
		if errors.Is(err, schema.ErrTooManyDigits) {
			err = source.Invalid(text)
		}
		return v, err
	}
	return source.Temporal(text, t.Kind())
}
