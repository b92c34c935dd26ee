package mysql

import (
	"strconv"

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
	if s.insertsOnly || !suitsInfile(table) {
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

// insert sends long INSERTs.
func (s *session) insert(table *schema.Table, rows backends.Batches) error {
	sql := []byte("INSERT INTO " + rewrite.StoredTable(schema.MySQL, table) + " " + rewrite.FieldList(schema.MySQL, table) + " VALUES ")
	head, types, most := len(sql), table.Types(), min(statementBytes, s.maxPacket/2)
	// send runs the rows before a position, and keeps the rest.
	send := func(end int) error {
		if end == head {
			return nil
		}
		statement := string(sql[:end-1])
		sql = append(sql[:head], sql[end:]...)
		return s.Exec(statement)
	}
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			start := len(sql)
			sql = append(sql, '(')
			for i, column := range batch.Columns() {
				if table.Columns[i].Generated {
					sql = append(sql, "DEFAULT,"...)
					continue
				}
				sql = append(appendValue(sql, backends.Cell(column, row, types[i].Kind()), &types[i]), ',')
			}
			sql = append(sql[:len(sql)-1], "),"...)
			if len(sql) > most {
				if err := send(start); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send(len(sql))
}

// appendValue writes the plainest literal that the column will take: the server does the converting.
func appendValue(sql []byte, v schema.Value, t *schema.Type) []byte {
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
	literal, _ := rewrite.Literal(schema.MySQL, v, schema.Type{Collation: schema.DefaultCollation})
	return append(sql, literal...)
}
