package write

import (
	"context"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/schema"
)

// spool sets rows aside in a table of the router's engine, which spills to disk.
func spool(ctx context.Context, space backends.Workspace, name string, types []schema.Type) (*batcher, error) {
	_, err := space.Spool(ctx, name, types, backends.BatchesOf())
	return newBatcher(types, func(rows arrow.RecordBatch) error {
		rows.Retain()
		_, err := space.Spool(ctx, name, types, backends.BatchesOf(rows))
		return err
	}), err
}

func eachSpooled(ctx context.Context, space backends.Workspace, sql string, types []schema.Type, visit func([]schema.Value) error) error {
	rows, err := space.Query(ctx, sql, types)
	if err != nil {
		return err
	}
	return eachRow(rows, types, visit)
}

// spooledColumns lists some columns of a spool. Their ordinals count from an offset.
func spooledColumns(alias string, offset int, ordinals []int) string {
	columns := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		columns[i] = alias + ".c" + strconv.Itoa(offset+ordinal+1)
	}
	return strings.Join(columns, ", ")
}
