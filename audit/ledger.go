package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

const entriesPerBatch = 1 << 15

var (
	integer = schema.Type{Base: schema.BigInt}
	text    = schema.Type{Base: schema.LongText}
	// An entry is a source, a shard, a key, and the key as a message shows it.
	entryTypes = []schema.Type{integer, integer, {Base: schema.LongBlob}, text}
)

// ledger notes on which shards keys were seen. It lies in the router's engine, which spills to disk.
type ledger struct {
	// places names the shards or the parts whose entries are compared. An entry has a position in this list.
	places    []string
	workspace backends.Workspace
	pending   *backends.Builder
	sources   int
}

func newLedger(ctx context.Context, cluster *backends.Cluster, places []string) (*ledger, error) {
	workspace, err := cluster.Combiner.Workspace(ctx)
	return &ledger{places: places, workspace: workspace, pending: backends.NewBuilder(entryTypes)}, err
}

func (l *ledger) close() { l.workspace.Release() }

// newSource numbers a set of entries, such as the values of one column.
func (l *ledger) newSource() int {
	l.sources++
	return l.sources
}

func (l *ledger) add(ctx context.Context, source, shard int, key []byte, shown string) error {
	l.pending.AppendRow([]schema.Value{
		schema.IntValue(int64(source)), schema.IntValue(int64(shard)), schema.BytesValue(backends.Borrow(key)), schema.TextValue(shown),
	})
	if l.pending.Rows() < entriesPerBatch {
		return nil
	}
	return l.flush(ctx)
}

func (l *ledger) flush(ctx context.Context) error {
	_, err := l.workspace.Spool(ctx, "entries", entryTypes, backends.BatchesOf(l.pending.Flush()))
	return err
}

// addKey notes a value of a column. NULL is no key: it joins nothing.
func (l *ledger) addKey(ctx context.Context, source, shard int, column schema.Column, v schema.Value) error {
	if v.IsNull() {
		return nil
	}
	return l.add(ctx, source, shard, schema.AppendKey(nil, v, column.Type.Collation), spell(column, v))
}

// tally says how the keys of some sources lie over the shards.
type tally struct {
	entries, keys, shards int64
	// split keys are on several shards. Uneven ones are not on every shard equally often.
	split, uneven int64
	// Each example is a key with the shards that have it.
	splitExample, unevenExample string
}

// mostlyCopies tells rows that were meant to be on every shard from rows that are alike by chance.
func (t tally) mostlyCopies() bool { return 2*t.split > t.keys }

func (l *ledger) tally(ctx context.Context, sources ...int) (tally, error) {
	if err := l.flush(ctx); err != nil {
		return tally{}, err
	}
	numbers := make([]string, len(sources))
	for i, source := range sources {
		numbers[i] = strconv.Itoa(source)
	}
	types := []schema.Type{integer, integer, integer, integer, integer, text, text, text, text}
	rows, err := l.workspace.Query(ctx, fmt.Sprintf(`WITH entry AS NOT MATERIALIZED (SELECT * FROM entries WHERE c1 IN (%s)),
seen AS (SELECT c3, count(*) AS n FROM entry GROUP BY c3, c2),
keys AS (SELECT c3, sum(n) AS n, count(*) > 1 AS split, count(*) < %d OR min(n) < max(n) AS uneven FROM seen GROUP BY c3),
totals AS (SELECT CAST(coalesce(sum(n), 0) AS BIGINT), count(*), count(*) FILTER (split), count(*) FILTER (uneven),
  min(c3) FILTER (split) AS a, min(c3) FILTER (uneven) AS b FROM keys)
SELECT (SELECT count(DISTINCT c2) FROM entry), totals.* EXCLUDE (a, b), x.*, y.* FROM totals,
  (SELECT min(c4), string_agg(DISTINCT c2, ' ') FROM entry, totals WHERE c3 = a) x,
  (SELECT min(c4), string_agg(DISTINCT c2, ' ') FROM entry, totals WHERE c3 = b) y`,
		strings.Join(numbers, ", "), len(l.places)), types)
	if err != nil {
		return tally{}, err
	}
	result, err := fetch(rows, types)
	if err != nil {
		return tally{}, err
	}
	r := result[0]
	return tally{
		shards: r[0].Int(), entries: r[1].Int(), keys: r[2].Int(), split: r[3].Int(), uneven: r[4].Int(),
		splitExample: l.example(r[5], r[6]), unevenExample: l.example(r[7], r[8]),
	}, nil
}

func (l *ledger) example(shown, shards schema.Value) string {
	var names []string
	numbers := strings.Fields(shards.Text())
	for number, place := range l.places {
		if slices.Contains(numbers, strconv.Itoa(number)) {
			names = append(names, place)
		}
	}
	return shown.Text() + " on " + strings.Join(names, ", ")
}

// tallyColumns says how the values of some columns, taken together, lie over some shards. By names the place of each site.
func tallyColumns(ctx context.Context, cluster *backends.Cluster, shards []int, by func(site) string, columns ...tableColumn,
) (tally, error) {
	l, err := newLedger(ctx, cluster, nil)
	if err != nil {
		return tally{}, err
	}
	defer l.close()
	source, positions := l.newSource(), map[string]int{}
	for _, c := range columns {
		sites := sitesOf(cluster, c.table, shards)
		for _, place := range algebra.Map(sites, by) {
			if _, known := positions[place]; !known {
				positions[place] = len(l.places)
				l.places = append(l.places, place)
			}
		}
		if err := scanKeys(ctx, cluster, c, sites, func(s site, key schema.Value) error {
			return l.addKey(ctx, source, positions[by(s)], c.table.Columns[c.ordinal], key)
		}); err != nil {
			return tally{}, err
		}
	}
	return l.tally(ctx, source)
}

// compareRows tallies a table's whole rows over its sites on some shards. Text must match to the byte.
func compareRows(ctx context.Context, cluster *backends.Cluster, shards []int, table *schema.Table) (tally, error) {
	sites := sitesOf(cluster, table, shards)
	l, err := newLedger(ctx, cluster, algebra.Map(sites, siteName))
	if err != nil {
		return tally{}, err
	}
	defer l.close()
	label := table.PrimaryKey()
	if label == nil {
		label = []int{0}
	}
	source, parts := l.newSource(), make([]string, len(label))
	var key []byte
	if err := scan(ctx, cluster, sites, upTo(len(table.Columns)), func(shard int, row []schema.Value) error {
		key = key[:0]
		for _, v := range row {
			key = schema.AppendKey(key, v, schema.BytewiseText)
		}
		for i, ordinal := range label {
			parts[i] = spell(table.Columns[ordinal], row[ordinal])
		}
		digest := sha256.Sum256(key)
		return l.add(ctx, source, shard, digest[:16], strings.Join(parts, ", "))
	}); err != nil {
		return tally{}, err
	}
	return l.tally(ctx, source)
}
