package mapping

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// members is a dimension as a batch has left it so far. A write cannot read its own changes, so the members that
// the batch has touched are kept here: in memory, and past FlushBytes in a table of the router's own engine.
type members struct {
	*target
	batch   *Batch
	cache   map[string]*member
	bytes   int
	unsaved []*version
	// overflow names that table. Its rows have a member's key, the round in which they left memory, and a version.
	overflow string
	rounds   int64
}

var keyType = schema.Type{Base: schema.LongBlob}

func (b *Batch) membersOf(t *target) *members {
	if b.members[t] == nil {
		b.members[t] = &members{target: t, batch: b, cache: map[string]*member{}, overflow: fmt.Sprint("members_", len(b.members))}
	}
	return b.members[t]
}

// load brings members into the cache. Keys has, by its encoding, a row with each one's key.
func (ms *members) load(ctx context.Context, keys map[string][]schema.Value) error {
	maps.DeleteFunc(keys, func(key string, _ []schema.Value) bool { return ms.cache[key] != nil })
	loaded := slices.Collect(maps.Keys(keys))
	for _, key := range loaded {
		ms.cache[key], ms.bytes = &member{}, ms.bytes+len(key)+100
	}
	keep := func(row []schema.Value) error {
		key := ms.encode(row)
		m := ms.cache[key]
		m.versions, ms.bytes = append(m.versions, &version{row: row}), ms.bytes+rowSize(row)
		if delete(keys, key); len(m.versions) > 1 && ms.dimension == 1 {
			return source.Stopf("table %s has several rows with %s; delete all but one", ms.table.Name, ms.spell(row))
		}
		return nil
	}
	if err := ms.recall(ctx, loaded, keep); err != nil {
		return err
	}
	if err := ms.batch.write.Lock(ctx, ms.table.QualifiedName()); err != nil {
		return err
	}
	rows, err := ms.batch.find(ctx, ms.target, slices.Collect(maps.Values(keys)))
	for _, row := range rows {
		err = cmp.Or(err, keep(row))
	}
	for _, key := range loaded {
		slices.SortFunc(ms.cache[key].versions, func(a, b *version) int {
			first, _ := ms.span(a)
			second, _ := ms.span(b)
			return cmp.Compare(first, second)
		})
	}
	return err
}

func (t *target) spell(row []schema.Value) string {
	return strings.Join(algebra.Map(t.key, func(c int) string {
		return t.table.Columns[c].Name + " = " + schema.Format(row[c], t.table.Columns[c].Type)
	}), ", ")
}

// save hands the changed versions to the write. No member is in use meanwhile, so the cache may be emptied.
func (ms *members) save(ctx context.Context) error {
	rows := algebra.Map(ms.unsaved, func(v *version) []schema.Value {
		v.unsaved = false
		return v.row
	})
	ms.unsaved = nil
	if err := ms.batch.applyRules(ms.target, rows); err != nil {
		return err
	}
	err := inBatches(ms.table.Types(), rows, nil, func(batch arrow.RecordBatch) error { return ms.batch.write.Upsert(ctx, ms.table, batch) })
	if err != nil || ms.bytes < 4*FlushBytes {
		return err
	}
	return ms.evict(ctx)
}

func (ms *members) overflowTypes() []schema.Type {
	return append([]schema.Type{keyType, {Base: schema.BigInt}}, algebra.Map(ms.table.Types(), schema.Type.Nullable)...)
}

func (ms *members) evict(ctx context.Context) (err error) {
	var rows [][]schema.Value
	for key, m := range ms.cache {
		for i := 0; m.touched && i < len(m.versions); i++ {
			rows = append(rows, append([]schema.Value{schema.BytesValue(key), schema.IntValue(ms.rounds)}, m.versions[i].row...))
		}
	}
	if ms.cache, ms.bytes = map[string]*member{}, 0; rows == nil {
		return nil
	}
	if ms.batch.workspace == nil {
		if ms.batch.workspace, err = ms.batch.plan.store.Workspace(ctx); err != nil {
			return err
		}
	}
	ms.rounds++
	return ms.spool(ctx, ms.overflow, ms.overflowTypes(), rows)
}

func (ms *members) spool(ctx context.Context, name string, types []schema.Type, rows [][]schema.Value) error {
	return inBatches(types, rows, nil, func(batch arrow.RecordBatch) error {
		batch.Retain()
		_, err := ms.batch.workspace.Spool(ctx, name, types, backends.BatchesOf(batch))
		return err
	})
}

// recall visits the versions that members had when they last left memory.
func (ms *members) recall(ctx context.Context, keys []string, visit func([]schema.Value) error) error {
	if ms.rounds == 0 || len(keys) == 0 {
		return nil
	}
	wanted := algebra.Map(keys, func(key string) []schema.Value { return []schema.Value{schema.BytesValue(key)} })
	if err := ms.spool(ctx, "wanted", []schema.Type{keyType}, wanted); err != nil {
		return err
	}
	if err := ms.overflown(ctx, "c1 IN (SELECT c1 FROM wanted) QUALIFY c2 = max(c2) OVER (PARTITION BY c1)", visit); err != nil {
		return err
	}
	return ms.batch.workspace.Exec(ctx, "DROP TABLE wanted")
}

// overflown reads the rows before it visits any, as the visitor may need the workspace.
func (ms *members) overflown(ctx context.Context, condition string, visit func([]schema.Value) error) error {
	types := ms.overflowTypes()
	batches, err := ms.batch.workspace.Query(ctx, "SELECT * FROM "+ms.overflow+" WHERE "+condition, types)
	if err != nil {
		return err
	}
	var rows [][]schema.Value
	err = backends.Each(batches, func(batch arrow.RecordBatch) error {
		rows = append(rows, rowsOf(batch, types)...)
		return nil
	})
	batches.Close()
	for i := 0; i < len(rows) && err == nil; i++ {
		err = visit(rows[i][2:])
	}
	return err
}

func rowsOf(batch arrow.RecordBatch, types []schema.Type) [][]schema.Value {
	rows := make([][]schema.Value, batch.NumRows())
	for i := range rows {
		rows[i] = backends.Row(nil, batch, i, types)
	}
	return rows
}

// each visits every version that is committed, and every one that the batch has made. The visitor may add to the batch.
func (ms *members) each(ctx context.Context, visit func([]schema.Value) error) error {
	if err := ms.evict(ctx); err != nil {
		return err
	}
	for round := range ms.rounds {
		if err := ms.overflown(ctx, fmt.Sprint("c2 = ", round), visit); err != nil {
			return err
		}
	}
	return ms.batch.scan(ctx, ms.target, visit)
}
