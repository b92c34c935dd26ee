// Package audit tests placements against the rows on the shards. Check holds a topology to them,
// and NewDraft finds a topology that fits them. Neither changes a shard.
package audit

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// scan streams some columns of a table from one snapshot of its shards. A row is valid only during its visit.
func scan(ctx context.Context, cluster *backends.Cluster, table *schema.Table, shards, ordinals []int,
	visit func(shard int, row []schema.Value) error,
) error {
	conns := make([]backends.Conn, len(shards))
	for i, shard := range shards {
		conn, err := cluster.Shards[shard].Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		conns[i] = conn
	}
	if err := beginTogether(ctx, cluster, conns); err != nil {
		return err
	}
	types, row := make([]schema.Type, len(ordinals)), make([]schema.Value, len(ordinals))
	for i, ordinal := range ordinals {
		types[i] = table.Columns[ordinal].Type
	}
	for i, shard := range shards {
		rows, err := conns[i].Query(ctx, selectSQL(cluster.Shards[shard].Engine(), table, ordinals), types)
		if err != nil {
			return err
		}
		err = backends.Each(rows, func(batch arrow.RecordBatch) error {
			for n := range int(batch.NumRows()) {
				for column, t := range types {
					row[column] = backends.Cell(batch.Column(column), n, t.Kind())
				}
				if err := visit(shard, row); err != nil {
					return err
				}
			}
			return nil
		})
		if rows.Close(); err != nil {
			return err
		}
	}
	return nil
}

// beginTogether keeps a write through the router from showing in some copies of a table and not in others.
func beginTogether(ctx context.Context, cluster *backends.Cluster, conns []backends.Conn) error {
	cluster.Gate.RLock()
	defer cluster.Gate.RUnlock()
	for _, conn := range conns {
		if err := conn.Begin(ctx, backends.Snapshot); err != nil {
			return err
		}
	}
	return nil
}

func selectSQL(engine schema.Engine, table *schema.Table, ordinals []int) string {
	columns := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		columns[i] = rewrite.StoredColumn(engine, table, ordinal, "").Value
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + rewrite.StoredTable(engine, table)
}

// visit lends the work a connection to a shard.
func visit(ctx context.Context, shard backends.Shard, work func(backends.Conn) error) error {
	conn, err := shard.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return work(conn)
}

func listTables(ctx context.Context, shard backends.Shard) (tables []*schema.Table, err error) {
	err = visit(ctx, shard, func(conn backends.Conn) error {
		tables, err = conn.Tables(ctx)
		return err
	})
	return tables, err
}

// fetch reads a small result.
func fetch(rows backends.Batches, types []schema.Type) (all [][]schema.Value, err error) {
	defer rows.Close()
	err = backends.Each(rows, func(batch arrow.RecordBatch) error {
		for n := range int(batch.NumRows()) {
			all = append(all, backends.Row(nil, batch, n, types))
		}
		return nil
	})
	return all, err
}

// hasRows reports whether a query on a shard gives any row.
func hasRows(ctx context.Context, conn backends.Conn, from string) (bool, error) {
	types := []schema.Type{integer}
	rows, err := conn.Query(ctx, "SELECT 1 "+from+" LIMIT 1", types)
	if err != nil {
		return false, err
	}
	found, err := fetch(rows, types)
	return len(found) > 0, err
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func primaryKey(table *schema.Table) []int {
	for _, index := range table.Indexes {
		if index.Primary {
			return index.Columns
		}
	}
	return nil
}

// spell shows a column's value in a message.
func spell(column schema.Column, v schema.Value) string {
	switch text := schema.Format(v, column.Type); {
	case v.Kind() == schema.KindBytes, column.Type.Base == schema.Bit && !v.IsNull():
		return fmt.Sprintf("%s = 0x%.20X", column.Name, text)
	case v.Kind() == schema.KindText, v.Kind() == schema.KindJSON:
		return fmt.Sprintf("%s = %.40q", column.Name, text)
	default:
		return column.Name + " = " + text
	}
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
