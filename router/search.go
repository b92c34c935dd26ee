package router

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	lru "github.com/hashicorp/golang-lru/v2"

	"kintsugi/algebra"
	"kintsugi/algebra/aggregates"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/merge"
	"kintsugi/router/plan"
	"kintsugi/schema"
	"kintsugi/txn"
)

// rowCounts keeps each table's count of rows for as long as its versions stand. A full-text score depends on that count,
// which takes far longer to get than a rare word's rows.
type rowCounts = lru.Cache[schema.Name, rowCount]

type rowCount struct {
	table    definition
	versions txn.Versions
	rows     int64
}

func newRowCounts() *rowCounts {
	const mostTables = 1000
	counts, _ := lru.New[schema.Name, rowCount](mostTables) // It fails only on a size below 1.
	return counts
}

// learnRowCounts gives the binder the counts that a plan's scores need, and reports whether the query is to be planned again with them.
// A client that holds anything may have a snapshot or changes of its own, so its plan counts for itself.
func (s *statement) learnRowCounts(ctx context.Context, stages *algebra.Plan, options plan.Options) bool {
	if s.RowCounts != nil || s.operation.Writes || !plan.Calls(stages, functions.RaritiesFunction) || clientOf(s.Session).Holds() {
		return false
	}
	s.RowCounts = map[*schema.Table]int64{}
	for _, table := range stages.Tables() {
		if !hasFullTextKey(table) {
			continue
		}
		if rows, known := s.rowCount(ctx, table, options); known {
			s.RowCounts[table] = rows
		}
	}
	return len(s.RowCounts) > 0
}

// rowCount reports false on any failure. The query's own plan then counts, and has its own ways around a fault.
func (s *statement) rowCount(ctx context.Context, table *schema.Table, options plan.Options) (rows int64, known bool) {
	name, tables := table.QualifiedName(), []*schema.Table{table}
	current, usable := s.definitionOf(name)
	if !usable || current.table != table {
		return 0, false
	}
	reading, err := s.store.Read(ctx, tables)
	if err != nil {
		return 0, false
	}
	versions := reading.Versions(ctx, current.layout.Shards)
	reading.Done()
	if versions == "" {
		return 0, false
	}
	if kept, found := s.rowCounts.Get(name); found && kept.versions == versions && kept.table.equal(current) {
		return kept.rows, true
	}
	rows, err = s.countRows(ctx, current, options)
	if err == nil && s.store.VersionsSuffice(ctx, tables, current.layout.Shards) {
		s.rowCounts.Add(name, rowCount{current, versions, rows})
	}
	return rows, err == nil
}

// countRows reads the primaries, whose versions the count is kept under.
func (s *statement) countRows(ctx context.Context, of definition, options plan.Options) (rows int64, err error) {
	count := &algebra.Aggregate{
		Input: &algebra.Scan{Table: of.table, Layout: of.layout},
		Aggs:  []algebra.Agg{aggregates.New(aggregates.Count, aggregates.CountType)},
	}
	stages, err := plan.Build(ctx, count, count.Columns(), options)
	if err != nil {
		return 0, err
	}
	batches, err := s.readLatest(ctx, stages, merge.Settings{})
	if err != nil {
		return 0, err
	}
	defer batches.Close()
	err = backends.Each(batches, func(batch arrow.RecordBatch) error {
		rows = backends.Cell(batch.Column(0), 0, schema.KindInt).Int()
		return nil
	})
	return rows, err
}

func (r *Router) textIndexIgnoresSnapshot(shard int) bool {
	return r.cluster.Shards()[shard].Dialect().TextIndexIgnoresSnapshot()
}

// textIndexMisleads reports whether a scan must see its transaction's changes, its snapshot, or for a write every row, while an index on
// its shards promises none of that. An adopted table is left to show what it would on its own server, unless it has been changed.
func (s *statement) textIndexMisleads(scan *algebra.Scan) bool {
	if !slices.ContainsFunc(scan.Layout.Shards, s.textIndexIgnoresSnapshot) {
		return false
	}
	t := clientOf(s.Session).Transaction
	return !scan.Table.Adopted && (s.operation.Writes || s.racesWriters || t.HasSnapshot()) || len(t.changed([]*schema.Table{scan.Table})) > 0
}

// mayMissRows reports whether a plan asks a full-text index that is not bound to the snapshot. Its answer must not outlive the moment.
func (r *Router) mayMissRows(stages *algebra.Plan) bool {
	return slices.ContainsFunc(stages.Stages, func(stage *algebra.Stage) bool {
		return slices.ContainsFunc(stage.Shards, r.textIndexIgnoresSnapshot) && algebra.Calls(stage.Root, functions.TextIndexFunction)
	})
}

// searchVersions reads the versions of a plan's own tables that have a full-text key, on the shards whose index ignores the snapshot.
// It reports false where the plan asks no such index of them.
func (s *statement) searchVersions(ctx context.Context, stages *algebra.Plan) (versions txn.Versions, atRisk bool) {
	if s.racesWriters || !s.mayMissRows(stages) {
		return "", false
	}
	tables := slices.DeleteFunc(slices.Clone(stages.Tables()), func(table *schema.Table) bool { return table.Adopted || !hasFullTextKey(table) })
	if len(tables) == 0 {
		return "", false
	}
	var shards []int
	for _, stage := range stages.Stages {
		shards = append(shards, slices.DeleteFunc(slices.Clone(stage.Shards), func(shard int) bool { return !s.textIndexIgnoresSnapshot(shard) })...)
	}
	slices.Sort(shards)
	reading, err := s.access().Read(ctx, tables)
	if err != nil {
		return "", true
	}
	defer reading.Done()
	return reading.Versions(ctx, slices.Compact(shards)), true
}

// startSearch starts a query, and has it planned again if a commit may have taken rows from an index meanwhile.
// Kintsugi rewrites a row to change any of its columns, so it would miss rows that one MySQL finds.
func (s *statement) startSearch(ctx context.Context, stages *algebra.Plan, start func() (backends.Batches, error)) (backends.Batches, error) {
	before, atRisk := s.searchVersions(ctx, stages)
	rows, err := start()
	if err != nil || !atRisk {
		return rows, err
	}
	if after, _ := s.searchVersions(ctx, stages); before != "" && after == before {
		return rows, nil
	}
	rows.Close()
	return nil, errRacesWriters
}

var errRacesWriters = errors.New("the search must be planned without the shards' indexes")

func hasFullTextKey(table *schema.Table) bool {
	return slices.ContainsFunc(table.OtherKeys, func(key schema.Index) bool { return key.Kind == schema.FullText })
}
