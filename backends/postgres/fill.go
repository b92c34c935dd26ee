package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// copyBytes is the size at which a COPY is sent. Until it succeeds its batches are kept, to name a row that fails.
const copyBytes = 4 << 20

// buffers spares each of a load's many fills the growing of its own.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// copyFormat appends the parts of a COPY's data.
type copyFormat interface {
	option() string
	open(data []byte) []byte
	startRow(data []byte, fields int) []byte
	field(data []byte, v schema.Value, t *schema.Type) []byte
	endRow(data []byte) []byte
	close(data []byte) []byte
}

// copier sends batches by COPY.
type copier struct {
	session *session
	table   *schema.Table
	fields  []rewrite.Field
	format  copyFormat
	data    []byte
	held    []arrow.RecordBatch
}

func (s *session) Fill(table *schema.Table, rows backends.Batches) error {
	buffer := buffers.Get().(*[]byte)
	c := &copier{session: s, table: table, fields: rewrite.Postgres.StoredFields(table), format: binaryRows{}, data: *buffer}
	if table.Adopted {
		c.format = textRows{}
	}
	defer c.forget()
	if err := backends.Each(rows, c.add); err != nil {
		return err
	}
	if err := c.send(); err != nil {
		return err
	}
	*buffer = c.data
	buffers.Put(buffer)
	return nil
}

func (c *copier) add(batch arrow.RecordBatch) error {
	if len(c.held) == 0 {
		c.data = c.format.open(c.data)
	}
	batch.Retain()
	c.held = append(c.held, batch)
	var weight []byte
	data, columns, kinds := c.data, batch.Columns(), make([]schema.Kind, batch.NumCols())
	for i, column := range c.table.Columns {
		// The server would take the bytes of another type for a value of the column's.
		if kinds[i] = column.Type.Kind(); !c.table.Adopted && columns[i].DataType().ID() != backends.ArrowType(column.Type).ID() {
			return fmt.Errorf("column '%s' of table %s: the rows have another type than the column", column.Name, c.table.Name)
		}
	}
	for row := range int(batch.NumRows()) {
		data = c.format.startRow(data, len(c.fields))
		for _, field := range c.fields {
			column := &c.table.Columns[field.Ordinal]
			v := backends.Cell(columns[field.Ordinal], row, kinds[field.Ordinal])
			if field.Weight && !v.IsNull() {
				weight = column.Type.Collation.AppendWeight(weight[:0], v.Text())
				v = schema.BytesValue(backends.Borrow(weight))
			} else if cannotHold(&v) {
				return c.refusal(v, column)
			}
			data = c.format.field(data, v, &column.Type)
		}
		data = c.format.endRow(data)
	}
	if c.data = data; len(data) < copyBytes {
		return nil
	}
	return c.send()
}

// cannotHold reports the values that MySQL holds and PostgreSQL does not.
func cannotHold(v *schema.Value) bool {
	switch v.Kind() {
	case schema.KindText, schema.KindJSON:
		return strings.IndexByte(v.Text(), 0) >= 0
	case schema.KindDate, schema.KindDateTime:
		return v.Int() < 0 && v.Clock().Year() <= 0
	}
	return false
}

func (c *copier) refusal(v schema.Value, column *schema.Column) error {
	if v.Kind().Temporal() {
		return schema.ErrBadValue.Errorf(
			"column '%s' of table %s: PostgreSQL has no year 0 and cannot hold '%s'; use a later date, or NULL",
			column.Name, c.table.Name, schema.Format(v, column.Type))
	}
	return schema.ErrBadText.Errorf(
		"column '%s' of table %s: PostgreSQL cannot hold text with a NUL character; remove it, or use VARBINARY",
		column.Name, c.table.Name)
}

func (c *copier) send() error {
	if len(c.held) == 0 {
		return nil
	}
	defer c.forget()
	sql := "COPY " + rewrite.Postgres.StoredTable(c.table) + " " + rewrite.Postgres.FieldList(c.table) + " FROM STDIN" + c.format.option()
	_, err := c.session.link.CopyFrom(context.Background(), bytes.NewReader(c.format.close(c.data)), sql)
	if duplicate := c.duplicate(err); duplicate != nil {
		return duplicate
	}
	return c.session.translate(err)
}

func (c *copier) forget() {
	for _, batch := range c.held {
		batch.Release()
	}
	c.data, c.held = c.data[:0], nil
}

var linePattern = regexp.MustCompile(`, line (\d+)$`)

// duplicate words a broken key as MySQL does. PostgreSQL's own message would show weights and stored names.
func (c *copier) duplicate(err error) error {
	var refusal *pgconn.PgError
	if !errors.As(err, &refusal) || codes[refusal.Code] != schema.ErrDuplicate {
		return nil
	}
	match := linePattern.FindStringSubmatch(refusal.Where)
	if match == nil {
		return nil
	}
	line, _ := strconv.Atoi(match[1])
	for _, index := range c.table.Indexes {
		if !c.isBroken(index, refusal) {
			continue
		}
		for _, batch := range c.held {
			if rows := int(batch.NumRows()); line > rows {
				line -= rows
				continue
			}
			return backends.Duplicate(c.table, index, func(ordinal int) schema.Value {
				return backends.Cell(batch.Column(ordinal), line-1, c.table.Columns[ordinal].Type.Kind())
			})
		}
	}
	return nil
}

// isBroken reports whether a refusal is about a key. A partition has its own name for each, so there only the columns tell.
func (c *copier) isBroken(index schema.Index, refusal *pgconn.PgError) bool {
	if c.table.TimeColumn() < 0 {
		return rewrite.Postgres.StoredIndexName(c.table, index) == refusal.ConstraintName
	}
	unquoted := strings.NewReplacer(`"`, "")
	columns, _, _ := strings.Cut(unquoted.Replace(refusal.Detail), "=(")
	return index.Unique && strings.HasSuffix(columns, unquoted.Replace(rewrite.Postgres.StoredKey(c.table, index)))
}
