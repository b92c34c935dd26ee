package postgres

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// copyBytes is the size at which a COPY is sent. Until it succeeds its batches are kept, to name a row that fails.
const copyBytes = 4 << 20

// copier writes COPY's text format, which suits adopted columns of any type too.
type copier struct {
	session *session
	table   *schema.Table
	fields  []rewrite.Field
	text    []byte
	weight  []byte
	held    []arrow.RecordBatch
}

func (s *session) Fill(table *schema.Table, rows backends.Batches) error {
	c := &copier{session: s, table: table, fields: rewrite.StoredFields(schema.Postgres, table)}
	defer c.forget()
	if err := backends.Each(rows, c.add); err != nil {
		return err
	}
	return c.send()
}

func (c *copier) add(batch arrow.RecordBatch) error {
	batch.Retain()
	c.held = append(c.held, batch)
	for row := range int(batch.NumRows()) {
		for _, field := range c.fields {
			column := &c.table.Columns[field.Ordinal]
			v := backends.Cell(batch.Column(field.Ordinal), row, column.Type.Kind())
			if field.Weight && !v.IsNull() {
				c.weight = column.Type.Collation.AppendWeight(c.weight[:0], v.Text())
				v = schema.BytesValue(backends.Borrow(c.weight))
			}
			if err := c.write(v, column); err != nil {
				return err
			}
			c.text = append(c.text, '\t')
		}
		c.text[len(c.text)-1] = '\n'
	}
	if len(c.text) < copyBytes {
		return nil
	}
	return c.send()
}

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (c *copier) write(v schema.Value, column *schema.Column) error {
	switch kind := v.Kind(); {
	case kind == schema.KindNull:
		c.text = append(c.text, `\N`...)
	case kind == schema.KindText, kind == schema.KindJSON:
		if strings.Contains(v.Text(), "\x00") {
			return backends.ErrBadText.Errorf("column '%s' of table %s: PostgreSQL cannot hold text with a NUL character; remove it, or use VARBINARY",
				column.Name, c.table.Name)
		}
		c.text = append(c.text, copyEscaper.Replace(v.Text())...)
	case kind == schema.KindBytes:
		c.text = hex.AppendEncode(append(c.text, `\\x`...), []byte(v.Text()))
	case kind == schema.KindFloat:
		c.text = strconv.AppendFloat(c.text, v.Float(), 'g', -1, 64)
	case kind == schema.KindTime && !c.table.Adopted:
		c.text = strconv.AppendInt(c.text, v.Int(), 10)
	case (kind == schema.KindDate || kind == schema.KindDateTime) && v.Clock().Year() == 0:
		return backends.ErrBadValue.Errorf("column '%s' of table %s: PostgreSQL has no year 0 and cannot hold '%s'; use a later date, or NULL",
			column.Name, c.table.Name, schema.Format(v, column.Type))
	default:
		c.text = schema.AppendFormat(c.text, v, schema.Type{Scale: column.Type.Scale})
	}
	return nil
}

func (c *copier) send() error {
	if len(c.text) == 0 {
		return nil
	}
	defer c.forget()
	sql := "COPY " + rewrite.StoredTable(schema.Postgres, c.table) + " " + rewrite.FieldList(schema.Postgres, c.table) + " FROM STDIN"
	_, err := c.session.link.CopyFrom(context.Background(), bytes.NewReader(c.text), sql)
	if duplicate := c.duplicate(err); duplicate != nil {
		return duplicate
	}
	return c.session.translate(err)
}

func (c *copier) forget() {
	for _, batch := range c.held {
		batch.Release()
	}
	c.text, c.held = c.text[:0], nil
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
		if rewrite.StoredIndexName(schema.Postgres, c.table, index) != refusal.ConstraintName {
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
