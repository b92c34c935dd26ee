package duck

import (
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// workspace has a connection to itself, whose end takes the temporary tables with it.
type workspace struct {
	backends.Conn
	session *session
}

// Workspace implements backends.Combiner.
func (e *Engine) Workspace(context.Context) (backends.Workspace, error) {
	s, err := e.connect()
	if err != nil {
		return nil, err
	}
	return &workspace{backends.Unpooled(s), s}, nil
}

func (w *workspace) Spool(ctx context.Context, name string, types []schema.Type, rows backends.Batches) (int64, error) {
	table := rewrite.ReceivedTable(name, types, nil)
	if err := w.Exec(ctx, rewrite.DuckDB.CreateTemporary(table, true)); err != nil {
		rows.Close()
		return 0, err
	}
	counted := &countedBatches{Batches: rows}
	err := w.Fill(ctx, table, counted)
	return counted.rows, err
}

type countedBatches struct {
	backends.Batches
	rows int64
}

func (c *countedBatches) Next() (arrow.RecordBatch, error) {
	batch, err := c.Batches.Next()
	if err == nil {
		c.rows += batch.NumRows()
	}
	return batch, err
}

func (w *workspace) Materialize(ctx context.Context, name, sql string) (int64, error) {
	table := rewrite.DuckDB.Identifier(name)
	if err := w.Exec(ctx, "CREATE OR REPLACE TEMP TABLE "+table+" AS "+sql); err != nil {
		return 0, err
	}
	rows, err := backends.Texts(w.session, "SELECT CAST(count(*) AS VARCHAR) FROM temp.main."+table, 1)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}
