package backends

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/schema"
)

// NewShard names a backend. Every error from it then ends with that name.
func NewShard(name string, backend Backend) Shard {
	return Shard{Name: name, Backend: namedBackend{backend, shardName{name, name}}}
}

// NewReplica names a replica's backend. Only admins see its address.
func NewReplica(shard, address string, backend Backend) Backend {
	return namedBackend{backend, shardName{shard + ", replica " + address, shard + ", replica"}}
}

type shardName struct{ full, redacted string }

func (name shardName) annotate(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		return err
	}
	code := schema.ErrUnknown
	var failure *schema.Error
	if errors.As(err, &failure) {
		code = failure.Code
	}
	shown := &schema.Error{Code: code, Message: err.Error() + " (shard " + name.full + ")"}
	shown.Redacted = schema.Redact(err) + " (shard " + name.redacted + ")"
	return &causedError{shown, err}
}

type namedBackend struct {
	Backend
	shardName
}

func (b namedBackend) Connect(ctx context.Context) (Conn, error) {
	c, err := b.Backend.Connect(ctx)
	if err != nil {
		return nil, b.annotate(err)
	}
	return namedConn{c, b.shardName}, nil
}

func (b namedBackend) ConnectWriter(ctx context.Context) (Conn, error) {
	c, err := b.Backend.ConnectWriter(ctx)
	if err != nil {
		return nil, b.annotate(err)
	}
	return namedConn{c, b.shardName}, nil
}

func (b namedBackend) ConnectBookkeeper(ctx context.Context) (Conn, error) {
	c, err := b.Backend.ConnectBookkeeper(ctx)
	if err != nil {
		return nil, b.annotate(err)
	}
	return namedConn{c, b.shardName}, nil
}

type namedConn struct {
	Conn
	shardName
}

func (c namedConn) Query(ctx context.Context, sql string, types []schema.Type) (Batches, error) {
	rows, err := c.Conn.Query(ctx, sql, types)
	if err != nil {
		return nil, c.annotate(err)
	}
	return namedBatches{rows, c.shardName}, nil
}

func (c namedConn) Exec(ctx context.Context, sql string) error {
	return c.annotate(c.Conn.Exec(ctx, sql))
}

func (c namedConn) Fill(ctx context.Context, table *schema.Table, rows Batches) error {
	return c.annotate(c.Conn.Fill(ctx, table, rows))
}

func (c namedConn) Tables(ctx context.Context, inSchema string) ([]*schema.Table, error) {
	tables, err := c.Conn.Tables(ctx, inSchema)
	return tables, c.annotate(err)
}

func (c namedConn) Begin(ctx context.Context, access Access) error {
	return c.annotate(c.Conn.Begin(ctx, access))
}

func (c namedConn) Commit(ctx context.Context) error { return c.annotate(c.Conn.Commit(ctx)) }

func (c namedConn) RollbackTo(ctx context.Context, savepoint string) error {
	return c.annotate(c.Conn.RollbackTo(ctx, savepoint))
}

type namedBatches struct {
	Batches
	shardName
}

func (b namedBatches) Next() (arrow.RecordBatch, error) {
	batch, err := b.Batches.Next()
	return batch, b.annotate(err)
}
