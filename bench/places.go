package bench

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
	"kintsugi/schema"
)

const dropTimeout = 5 * time.Minute

// server is where databases are made.
type server struct {
	config.Shard
	admin *sql.DB
}

// database is one of the run's own, with a direct connection.
type database struct {
	*sql.DB
	engine schema.Engine
}

// cluster is a router over databases of the run's own, with a client's connection.
type cluster struct {
	*sql.DB
	topology *config.Topology
	router   *router.Router
}

func (l *lab) newName() string {
	l.databases++
	return fmt.Sprintf("%s_%d", l.prefix, l.databases)
}

// create makes an empty database on a server, and returns its URL.
func (l *lab) create(ctx context.Context, s server) (string, error) {
	name := l.newName()
	if s.Engine == schema.DuckDB {
		return embedded + filepath.Join(l.dir, name+".duckdb"), nil
	}
	address, err := url.Parse(s.URL)
	if err != nil {
		return "", err
	}
	address.Path = "/" + name
	// An interruption must not part the making of a database from the note to drop it.
	ctx = context.WithoutCancel(ctx)
	if err := execAll(ctx, s.admin, "CREATE DATABASE "+name); err != nil {
		return "", err
	}
	l.later(func() error {
		ctx, cancel := context.WithTimeout(ctx, dropTimeout)
		defer cancel()
		return execAll(ctx, s.admin, fmt.Sprintf(products[s.Engine].drop, name))
	})
	return address.String(), nil
}

// newDatabase makes a database with empty tables on the first server.
func (l *lab) newDatabase(ctx context.Context, tables []table) (*database, error) {
	first := l.servers[0]
	address, err := l.create(ctx, first)
	if err != nil {
		return nil, err
	}
	db, err := l.connect(first.Engine, address)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		if err := execAll(ctx, db, t.definition(first.Engine)...); err != nil {
			return nil, err
		}
	}
	return &database{db, first.Engine}, nil
}

// newCluster starts a router with empty tables, on free loopback ports. More has further lines for its topology.
func (l *lab) newCluster(ctx context.Context, shards int, tables []table, more ...string) (*cluster, error) {
	text := fmt.Sprintf("listen: 127.0.0.1:0\nhttp: 127.0.0.1:0\ndata_dir: %s\ndatabase: bench\nshards:\n", l.newName())
	for shard := range shards {
		text += fmt.Sprintf("  - {name: s%d, url: %q}\n", shard+1, embedded)
	}
	text += "tables:\n"
	for _, t := range tables {
		text += fmt.Sprintf("  %s: %s\n", t.name, t.placement)
	}
	topology, err := config.Parse("the benchmark's topology", []byte(text+strings.Join(more, "\n")), l.dir)
	if err != nil {
		return nil, err
	}
	user := config.User{Name: "bench", Password: rand.Text(), Role: config.Admin}
	topology.Users, topology.Log.SlowQuery = []config.User{user}, 0
	topology.Clients.Uncached = true // Every timing repeats its query.
	for i := range topology.Shards {
		if s := l.servers[i%len(l.servers)]; s.Engine != schema.DuckDB {
			topology.Shards[i].Engine = s.Engine
			if topology.Shards[i].URL, err = l.create(ctx, s); err != nil {
				return nil, err
			}
		}
	}
	r, err := router.Open(ctx, topology)
	if err != nil {
		return nil, err
	}
	l.later(r.Close)
	listener, err := endpoint.Start(ctx, topology, r)
	if err != nil {
		return nil, err
	}
	l.later(listener.Close)
	topology.Listen = listener.Addr()
	db, err := l.connect(schema.MySQL, fmt.Sprintf("mysql://%s:%s@%s/bench", user.Name, user.Password, topology.Listen))
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		if err := execAll(ctx, db, t.definition(schema.MySQL)...); err != nil {
			return nil, err
		}
	}
	return &cluster{db, topology, r}, nil
}

// baseline is one database that holds all of a suite's rows.
func (l *lab) baseline(ctx context.Context, s *suite) (*database, error) {
	data, err := l.dataset(ctx, s)
	if err != nil {
		return nil, err
	}
	return kept(l.baselines, s, func() (*database, error) {
		db, err := l.newDatabase(ctx, data.tables)
		if err != nil {
			return nil, err
		}
		for _, t := range data.tables {
			if err := products[db.engine].load(ctx, db.DB, t.name, t.file); err != nil {
				return nil, fmt.Errorf("filling table %s of the baseline: %w", t.name, err)
			}
			if err := execAll(ctx, db.DB, fmt.Sprintf(products[db.engine].analyze, t.name)); err != nil {
				return nil, err
			}
		}
		return db, nil
	})
}

// cluster holds a suite's rows on the run's number of shards.
func (l *lab) cluster(ctx context.Context, s *suite) (*cluster, error) {
	data, err := l.dataset(ctx, s)
	if err != nil {
		return nil, err
	}
	return kept(l.clusters, s, func() (*cluster, error) { return l.filledCluster(ctx, l.Shards, data) })
}

func (l *lab) filledCluster(ctx context.Context, shards int, data *dataset) (*cluster, error) {
	c, err := l.newCluster(ctx, shards, data.tables)
	if err != nil {
		return nil, err
	}
	for _, t := range data.tables {
		if err := c.load(ctx, t); err != nil {
			return nil, fmt.Errorf("filling table %s through the router: %w", t.name, err)
		}
		if err := execAll(ctx, c.DB, "ANALYZE TABLE "+t.name); err != nil {
			return nil, err
		}
	}
	return c, l.vacuum(ctx, c)
}

// vacuum does for PostgreSQL shards what is done for the baseline, so that autovacuum does not do it during a timing.
func (l *lab) vacuum(ctx context.Context, c *cluster) error {
	return l.briefly(func() error {
		for _, shard := range c.topology.Shards {
			if shard.Engine != schema.Postgres {
				continue
			}
			db, err := l.connect(shard.Engine, shard.URL)
			if err == nil {
				err = execAll(ctx, db, "VACUUM")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
