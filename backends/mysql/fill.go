package mysql

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// statementBytes keeps an INSERT well under the smallest usual max_allowed_packet.
const statementBytes = 1 << 20

// Fill sends long INSERTs. LOAD DATA LOCAL would turn duplicates and bad values into warnings.
func (s *session) Fill(table *schema.Table, rows backends.Batches) error {
	sql := []byte("INSERT INTO " + rewrite.StoredTable(schema.MySQL, table) + " " + rewrite.FieldList(schema.MySQL, table) + " VALUES ")
	head, types := len(sql), table.Types()
	send := func() error {
		if len(sql) == head {
			return nil
		}
		statement := string(sql[:len(sql)-1])
		sql = sql[:head]
		return s.Exec(statement)
	}
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			sql = append(sql, '(')
			for i, column := range batch.Columns() {
				sql = append(appendValue(sql, backends.Cell(column, row, types[i].Kind()), &types[i]), ',')
			}
			if sql = append(sql[:len(sql)-1], "),"...); len(sql) >= statementBytes {
				if err := send(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send()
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
