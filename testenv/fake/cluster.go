package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// Router is the place of the router's own engine, beside the shards' names.
const Router = "router"

// Reply is what one place answers to a statement that contains some text.
type Reply struct {
	Place, Text string
	// Rows spells each value as text, or as NULL.
	Rows [][]string
	// Err, where set, fails the statement. Such a reply is given only once.
	Err error
}

// Cluster runs no SQL. It answers from a script, and logs what it is asked. A query without a reply has no rows.
type Cluster struct {
	backends.Cluster
	// Down lists the shards that refuse connections.
	Down []string

	mu      sync.Mutex
	replies []Reply
	logs    map[string][]string
	open    int
}

// NewCluster makes the catalog's shards. The first reply that fits a statement is given.
func (c *Catalog) NewCluster(replies []Reply) *Cluster {
	cluster := &Cluster{replies: replies, logs: map[string][]string{}}
	cluster.Combiner = &server{cluster: cluster, name: Router, dialect: rewrite.DuckDB}
	for _, shard := range c.topology.Shards {
		backend := &server{cluster: cluster, name: shard.Name, dialect: rewrite.Newest(shard.Engine)}
		cluster.Add(backends.Shard{Name: shard.Name, Backend: backend})
	}
	return cluster
}

// Log lists what one place was asked, in order.
func (c *Cluster) Log(place string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.logs[place])
}

// OpenConnections counts those that have not been released.
func (c *Cluster) OpenConnections() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open
}

func (c *Cluster) countConnections(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open += change
}

// ask logs a statement, and finds its reply.
func (c *Cluster) ask(place, sql string) Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logs[place] = append(c.logs[place], sql)
	for i, reply := range c.replies {
		if reply.Place != place || !strings.Contains(sql, reply.Text) {
			continue
		}
		if reply.Err != nil {
			c.replies = slices.Delete(c.replies, i, i+1)
		}
		return reply
	}
	return Reply{}
}

// server is a shard or the router's engine. It lacks the methods that only writers use.
type server struct {
	backends.Backend
	cluster *Cluster
	name    string
	dialect *rewrite.Dialect
}

func (s *server) Dialect() *rewrite.Dialect         { return s.dialect }
func (s *server) InMemory() (backends.Shard, error) { return backends.Shard{}, errors.ErrUnsupported }

func (s *server) Scratch() (string, error) { return "", errors.ErrUnsupported }

func (s *server) Spilled() int64 { return 0 }

func (s *server) Connect(context.Context) (backends.Conn, error) {
	if slices.Contains(s.cluster.Down, s.name) {
		return nil, schema.ErrShardDown.Errorf("shard %s is down", s.name)
	}
	s.cluster.countConnections(1)
	return &conn{server: s}, nil
}

func (s *server) Workspace(context.Context) (backends.Workspace, error) {
	s.cluster.countConnections(1)
	return &conn{server: s}, nil
}

// conn is a connection to a server. It too lacks the methods that only writers use.
type conn struct {
	backends.Conn
	server *server
}

func (c *conn) ask(sql string) Reply { return c.server.cluster.ask(c.server.name, sql) }

func (c *conn) Dialect() *rewrite.Dialect                    { return c.server.dialect }
func (c *conn) FailsLate() bool                              { return false }
func (c *conn) Release()                                     { c.server.cluster.countConnections(-1) }
func (c *conn) Exec(_ context.Context, sql string) error     { return c.ask(sql).Err }
func (c *conn) Begin(context.Context, backends.Access) error { return c.ask("begin").Err }

// Query returns each row as a batch of its own, so that readers meet the ends of batches.
func (c *conn) Query(_ context.Context, sql string, types []schema.Type) (backends.Batches, error) {
	reply := c.ask(sql)
	if reply.Err != nil {
		return nil, reply.Err
	}
	var batches []arrow.RecordBatch
	builder := backends.NewBuilder(types)
	for _, row := range reply.Rows {
		if len(row) != len(types) {
			return nil, fmt.Errorf("the reply %v does not have the %d columns of %s", row, len(types), sql)
		}
		for i, text := range row {
			v, err := valueOf(text, types[i])
			if err != nil {
				return nil, err
			}
			builder.Append(i, v)
		}
		batches = append(batches, builder.Flush())
	}
	return backends.BatchesOf(batches...), nil
}

func valueOf(text string, t schema.Type) (schema.Value, error) {
	if text == "NULL" {
		return schema.Value{}, nil
	}
	return schema.Assign(schema.TextValue(text), schema.TextType(len(text), schema.DefaultCollation), t)
}

func (c *conn) Materialize(_ context.Context, name, sql string) (int64, error) {
	reply := c.ask(name + " := " + sql)
	return int64(len(reply.Rows)), reply.Err
}

func (c *conn) Fill(ctx context.Context, table *schema.Table, rows backends.Batches) error {
	_, err := c.Spool(ctx, table.Name, table.Types(), rows)
	return err
}

// Spool logs the rows sorted, as those of several shards come in any order.
func (c *conn) Spool(_ context.Context, name string, types []schema.Type, rows backends.Batches) (int64, error) {
	lines, err := FormatRows(rows, types)
	if err != nil {
		return 0, err
	}
	slices.Sort(lines)
	return int64(len(lines)), c.ask(strings.TrimSpace("fill " + name + ": " + strings.Join(lines, " "))).Err
}

// FormatRows reads and closes a stream, and prints each row in parentheses.
func FormatRows(rows backends.Batches, types []schema.Type) ([]string, error) {
	defer rows.Close()
	var lines []string
	err := backends.Each(rows, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			lines = append(lines, algebra.FormatRow(backends.Row(nil, batch, row, types), types))
		}
		return nil
	})
	return lines, err
}
