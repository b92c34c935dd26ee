// This program writes the tables in ../deletes with iceberg-go's own writer. It is a module of its own, as that has many dependencies.
//
//	rm -rf /tmp/deletes ../deletes && go run . /tmp/deletes && cp -r /tmp/deletes/lake ../deletes
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"
)

var ctx = context.Background()

var columns = []iceberg.NestedField{
	{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	{ID: 2, Name: "name", Type: iceberg.PrimitiveTypes.String},
	{ID: 3, Name: "region", Type: iceberg.PrimitiveTypes.String},
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func batch(fields []iceberg.NestedField, rows string) arrow.RecordBatch {
	layout := must(table.SchemaToArrowSchema(iceberg.NewSchema(0, fields...), nil, true, false))
	made, _, err := array.RecordFromJSON(memory.DefaultAllocator, layout, strings.NewReader(rows))
	check(err)
	return made
}

type writer struct{ *table.Table }

func (w *writer) commit(change func(*table.Transaction) error) {
	tx := w.NewTransaction()
	check(change(tx))
	w.Table = must(tx.Commit(ctx))
}

func (w *writer) add(rows string) {
	made := batch(w.Schema().Fields(), rows)
	w.commit(func(tx *table.Transaction) error {
		return tx.Append(ctx, must(array.NewRecordReader(made.Schema(), []arrow.RecordBatch{made})), nil)
	})
}

func (w *writer) deleteByPosition(id int64) {
	w.commit(func(tx *table.Transaction) error {
		return tx.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), id), nil)
	})
}

func (w *writer) deleteByEquality(id int, fields []iceberg.NestedField, rows string) {
	w.commit(func(tx *table.Transaction) error {
		return tx.CommitEqualityDeletes(ctx, []int{id}, func(yield func(arrow.RecordBatch, error) bool) { yield(batch(fields, rows), nil) }, nil)
	})
}

func main() {
	tables := must(hadoop.NewCatalog("lake", os.Args[1], nil))
	check(tables.CreateNamespace(ctx, []string{"lake"}, nil))
	create := func(name, version string, options ...catalog.CreateTableOpt) *writer {
		properties := iceberg.Properties{"format-version": version, table.WriteDeleteModeKey: table.WriteModeMergeOnRead}
		options = append(options, catalog.WithProperties(properties))
		return &writer{must(tables.CreateTable(ctx, []string{"lake", name}, iceberg.NewSchema(0, columns...), options...))}
	}

	people := create("people", "2")
	people.add(`[{"id": 1, "name": "ann", "region": "north"}, {"id": 2, "name": "Ann", "region": "north"}, {"id": 3, "region": "north"},
		{"id": 4, "name": "bob", "region": "south"}, {"id": 5, "name": "cy", "region": "south"}, {"id": 6, "name": "di", "region": "north"}]`)
	people.deleteByPosition(4)
	people.deleteByEquality(2, columns[1:2], `[{"name": "ann"}, {"name": null}]`)
	people.add(`[{"id": 7, "name": "ann", "region": "south"}]`)
	people.commit(func(tx *table.Transaction) error { return tx.UpdateSpec(true).AddIdentity("region").Commit() })
	people.add(`[{"id": 8, "name": "di", "region": "north"}, {"id": 9, "name": "di", "region": "south"}, {"id": 10, "name": "ed", "region": "south"}]`)
	people.deleteByPosition(10)
	people.deleteByEquality(2, columns[1:], `[{"name": "di", "region": "north"}]`)
	people.commit(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).DeleteColumn([]string{"name"}).Commit()
	})

	vectors := create("vectors", "3")
	vectors.add(`[{"id": 1}, {"id": 2}]`)
	vectors.commit(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).AddColumn([]string{"big"}, iceberg.PrimitiveTypes.Int64, "", false, iceberg.Int64Literal(1<<53+1)).Commit()
	})
	vectors.deleteByPosition(2)

	// Its manifests have no bounds, so only the partitions can rule files out.
	bare := create("bare", "2")
	bare.commit(func(tx *table.Transaction) error {
		check(tx.SetProperties(iceberg.Properties{"write.metadata.metrics.default": "none"}))
		check(tx.UpdateSchema(true, false).AddColumn([]string{"at"}, iceberg.PrimitiveTypes.Timestamp, "", false, nil).Commit())
		return tx.UpdateSpec(true).AddField("id", iceberg.BucketTransform{NumBuckets: 2}, "bucket").AddField("at", iceberg.DayTransform{}, "day").Commit()
	})
	var rows []string
	for id := range 20 {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "at": "2024-01-0%d 23:59:59"}`, id, 1+id%2))
	}
	bare.add("[" + strings.Join(rows, ",") + "]")
}
