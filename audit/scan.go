// Package audit tests placements against the rows on the shards. Check holds a topology to them,
// and NewDraft finds a topology that fits them. Neither changes a user's table.
package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// site is one stored table that holds rows of a table: a shard's share, or one part.
type site struct {
	shard int
	table *schema.Table
	// position is that of a part in its placement.
	position int
	// shardName and name are for messages.
	shardName, name string
}

// sitesOf lists a table's sites on some shards, in their order. A split table's are its parts, in theirs.
func sitesOf(cluster *backends.Cluster, table *schema.Table, shards []int) (sites []site) {
	names := algebra.Map(cluster.Shards(), func(shard backends.Shard) string { return shard.Name })
	for _, part := range table.Parts {
		sites = append(sites, site{shardmap.NumberOf(part.Shard, names), table.OfPart(part), part.Position, part.Shard, part.String()})
	}
	if sites != nil {
		return sites
	}
	for _, shard := range shards {
		sites = append(sites, site{shard: shard, table: table, shardName: names[shard], name: names[shard]})
	}
	return sites
}

func siteName(s site) string  { return s.name }
func shardName(s site) string { return s.shardName }

// scan streams some columns of some sites from one snapshot of their shards. A visit gets the site's place in the list,
// and a row that is valid only until it ends. A value that its type cannot hold, such as PostgreSQL's NaN, comes as its text.
func scan(ctx context.Context, cluster *backends.Cluster, sites []site, ordinals []int,
	visit func(at int, row []schema.Value) error,
) error {
	ctx = backends.Borrowing(ctx)
	conns := map[int]backends.Conn{}
	for _, shard := range slices.Compact(slices.Sorted(slices.Values(algebra.Map(sites, func(s site) int { return s.shard })))) {
		conn, err := cluster.Shards()[shard].Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		conns[shard] = conn
	}
	if err := beginTogether(ctx, cluster, conns); err != nil {
		return err
	}
	for at, site := range sites {
		query := newScanQuery(conns[site.shard].Dialect(), site.table, ordinals)
		rows, err := conns[site.shard].Query(ctx, query.sql, query.types)
		if err != nil {
			return err
		}
		var row []schema.Value
		err = backends.Each(rows, func(batch arrow.RecordBatch) error {
			for n := range int(batch.NumRows()) {
				row = backends.Row(row, batch, n, query.types)
				if err := visit(at, query.merge(row)); err != nil {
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

// scanQuery reads some columns, and after them the text of each value that its type cannot hold.
type scanQuery struct {
	sql   string
	types []schema.Type
	// unfit gives, for each of those texts, the position of its column.
	unfit []int
}

func newScanQuery(dialect *rewrite.Dialect, table *schema.Table, ordinals []int) (q scanQuery) {
	var values, texts []string
	for i, ordinal := range ordinals {
		column := dialect.StoredColumn(table, ordinal, "")
		values, q.types = append(values, column.OrNull()), append(q.types, table.Columns[ordinal].Type)
		if text := column.UnfitText(); text != "" {
			texts, q.unfit = append(texts, text), append(q.unfit, i)
		}
	}
	for range texts {
		q.types = append(q.types, schema.Type{Base: schema.LongText})
	}
	q.sql = "SELECT " + strings.Join(append(values, texts...), ", ") + " FROM " + dialect.StoredTable(table)
	return q
}

// merge puts each text in the place of its value.
func (q scanQuery) merge(row []schema.Value) []schema.Value {
	width := len(row) - len(q.unfit)
	for i, column := range q.unfit {
		if text := row[width+i]; !text.IsNull() {
			row[column] = text
		}
	}
	return row[:width]
}

// isUnfit reports a scanned value that its column's type cannot hold.
func isUnfit(column schema.Column, v schema.Value) bool {
	return v.Kind() == schema.KindText && column.Type.Kind() != schema.KindText
}

// scanKeys is scan for a key. No placement has a shard for an unfit value.
func scanKeys(ctx context.Context, cluster *backends.Cluster, c tableColumn, sites []site, visit func(site, schema.Value) error) error {
	return scan(ctx, cluster, sites, []int{c.ordinal}, func(at int, row []schema.Value) error {
		if key := c.table.Columns[c.ordinal]; isUnfit(key, row[0]) {
			return schema.ErrOutOfRange.Errorf("its key %s holds %s, which MySQL cannot; place the table by another column",
				key.Name, row[0].Text())
		}
		return visit(sites[at], row[0])
	})
}

// beginTogether keeps a write through the router from showing in some copies of a table and not in others.
func beginTogether(ctx context.Context, cluster *backends.Cluster, conns map[int]backends.Conn) error {
	cluster.Gate.RLock()
	defer cluster.Gate.RUnlock()
	for _, conn := range conns {
		if err := conn.Begin(ctx, backends.Snapshot); err != nil {
			return err
		}
	}
	return nil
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

func listTables(ctx context.Context, shard backends.Shard, schemas ...string) (tables []*schema.Table, err error) {
	err = visit(ctx, shard, func(conn backends.Conn) error {
		tables, err = backends.ListTables(ctx, conn, schemas)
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
