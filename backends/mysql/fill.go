package mysql

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// statementBytes bounds an INSERT of several rows, as does half of max_allowed_packet.
const statementBytes = 1 << 20

// fileBytes is the size of batches at which they are sent as one file.
const fileBytes = 4 << 20

func (s *session) Fill(table *schema.Table, rows backends.Batches) error {
	if s.insertsOnly || !s.suitsInfile(table) {
		return s.insert(table, rows)
	}
	var held []arrow.RecordBatch
	var bytes, cells int
	defer func() { backends.BatchesOf(held...).Close() }()
	send := func() error {
		sent, large := backends.BatchesOf(held...), cells >= leastLoadCells && !s.insertsOnly
		defer sent.Close()
		batches := held
		held, bytes, cells = nil, 0, 0
		if large {
			if loaded, err := s.loadCleanly(table, batches); loaded || err != nil {
				return err
			}
		}
		// INSERT names what was wrong with the rows. If nothing was, the file is of no use on this server.
		err := s.insert(table, sent)
		s.insertsOnly = s.insertsOnly || large && err == nil
		return err
	}
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		batch.Retain()
		held, bytes, cells = append(held, batch), bytes+backends.Size(batch), cells+int(batch.NumRows()*batch.NumCols())
		if bytes < fileBytes {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

func (s *session) hasWeights(table *schema.Table) bool {
	return len(s.dialect.StoredFields(table)) > len(table.Columns)
}

// inserter sends rows as long INSERTs.
type inserter struct {
	*session
	table  *schema.Table
	fields []rewrite.Field
	// sql is the statement so far. Its rows begin at head, and each ends in a comma.
	sql  []byte
	head int
}

func (s *session) insert(table *schema.Table, rows backends.Batches) error {
	in := &inserter{session: s, table: table, fields: s.dialect.StoredFields(table)}
	in.sql = []byte("INSERT INTO " + s.dialect.StoredTable(table) + " " + s.dialect.FieldList(table) + " VALUES ")
	in.head = len(in.sql)
	if err := backends.Each(rows, in.add); err != nil {
		return err
	}
	return in.send(len(in.sql))
}

func (in *inserter) add(batch arrow.RecordBatch) error {
	most, unsent := min(statementBytes, in.maxPacket/2), 0
	for row := range int(batch.NumRows()) {
		start := len(in.sql)
		if err := in.appendRow(batch, row); err != nil {
			return err
		}
		if len(in.sql) <= most {
			continue
		}
		if err := in.send(start); err != nil {
			return in.nameDuplicate(err, batch, unsent)
		}
		unsent = row
	}
	if in.dialect.NamesDuplicates {
		return nil
	}
	// The rows of a failed statement must still be at hand.
	return in.nameDuplicate(in.send(len(in.sql)), batch, unsent)
}

func (in *inserter) appendRow(batch arrow.RecordBatch, row int) error {
	sql := in.sql
	sql = append(sql, '(')
	for _, field := range in.fields {
		column := &in.table.Columns[field.Ordinal]
		if column.Generated {
			sql = append(sql, "DEFAULT,"...)
			continue
		}
		v := backends.Cell(batch.Column(field.Ordinal), row, column.Type.Kind())
		if !in.dialect.KeepsDocument(v) {
			return schema.ErrBadValue.Errorf("column '%s' of table %s: %s cannot hold a TIME of 24 hours or more in a JSON document; "+
				"cast it to text", column.Name, in.table.Name, in.dialect)
		}
		if field.Weight && !v.IsNull() {
			v = schema.BytesValue(string(column.Type.Collation.AppendWeight(nil, v.Text())))
		}
		sql = append(in.appendValue(sql, v, &column.Type), ',')
	}
	in.sql = append(sql[:len(sql)-1], "),"...)
	return nil
}

// send runs the rows before a position, and keeps the rest.
func (in *inserter) send(end int) error {
	if end == in.head {
		return nil
	}
	statement := string(in.sql[:end-1])
	in.sql = append(in.sql[:in.head], in.sql[end:]...)
	return in.Exec(statement)
}

// nameDuplicate words a broken key as MySQL does, where the server's own message would show a weight.
// The failed statement, which began at the row first, has changed nothing, so its rows are tried one by one.
func (in *inserter) nameDuplicate(err error, batch arrow.RecordBatch, first int) error {
	if in.dialect.NamesDuplicates || !schema.HasCode(err, schema.ErrDuplicate) {
		return err
	}
	for row := first; row < int(batch.NumRows()); row++ {
		in.sql = in.sql[:in.head]
		if err := in.appendRow(batch, row); err != nil {
			return err
		}
		failure := in.send(len(in.sql))
		if failure == nil {
			continue
		}
		for _, index := range in.table.Indexes {
			if strings.HasSuffix(failure.Error(), " for key '"+in.dialect.StoredIndexName(in.table, index)+"'") {
				return backends.Duplicate(in.table, index, func(ordinal int) schema.Value {
					return backends.Cell(batch.Column(ordinal), row, in.table.Columns[ordinal].Type.Kind())
				})
			}
		}
		return failure
	}
	return err
}

// appendValue writes the plainest literal that the column will take: the server does the converting.
func (s *session) appendValue(sql []byte, v schema.Value, t *schema.Type) []byte {
	switch v.Kind() {
	case schema.KindNull:
		return append(sql, "NULL"...)
	case schema.KindInt, schema.KindUint, schema.KindDecimal:
		return schema.AppendFormat(sql, v, schema.Type{})
	case schema.KindFloat:
		return strconv.AppendFloat(sql, v.Float(), 'e', -1, 64)
	case schema.KindDate, schema.KindDateTime, schema.KindTime:
		return append(schema.AppendFormat(append(sql, '\''), v, *t), '\'')
	}
	literal, _ := s.dialect.Literal(v, schema.Type{Collation: schema.DefaultCollation})
	return append(sql, literal...)
}
