// Package duck runs the one DuckDB instance that is both the router's own engine and every embedded shard.
//
// It stands on DuckDB's C bindings. The database/sql driver above them holds a whole result in
// memory, and boxes each value that a Go function takes or returns.
package duck

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const (
	// connections bounds those of one shard. They are cheap: the bound only stops a runaway.
	connections = 1024
	// deepestExpression is for printed SQL, which nests several times as deep as the client's.
	deepestExpression = 4000
)

// Engine is the instance.
type Engine struct {
	dir   string
	spill *spillFolder

	mu       sync.Mutex
	database duckdb.Database
	shards   map[string]*backends.Pool
	// catalogs has the name under which each shard is attached.
	catalogs map[string]string
}

// Open starts an instance that keeps its shards and its spill files in a folder, and can reach
// no other files or folders but those given.
func Open(dataDir string, budget *backends.Budget, files ...string) (*Engine, error) {
	dir, err := filepath.Abs(dataDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	e := &Engine{dir: dir, shards: map[string]*backends.Pool{}, catalogs: map[string]string{}}
	if err == nil {
		e.spill, err = claimSpillFolder(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("data_dir: %w", err)
	}
	var config duckdb.Config
	duckdb.CreateConfig(&config)
	defer duckdb.DestroyConfig(&config)
	var message string
	if duckdb.OpenExt("", &e.database, config, &message) == duckdb.StateError {
		return nil, errors.Join(fmt.Errorf("cannot start DuckDB: %s", message), e.spill.remove())
	}
	if err := e.configure(budget, files); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot set up DuckDB: %w", err), e.Close())
	}
	return e, nil
}

func (e *Engine) configure(budget *backends.Budget, files []string) error {
	s, err := e.connect()
	if err != nil {
		return err
	}
	defer s.Close()
	if err := registerCallbacks(s.link); err != nil {
		return err
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = quote(file)
	}
	// DuckDB's join elimination may drop an outer join that is read. The planner has dropped the unread ones.
	// Its cache of files goes by their dates, which a copy may keep. Every file is on disk, where to prefetch only costs time.
	return s.Exec(budgetSettings(budget) + `SET GLOBAL disabled_optimizers = 'join_elimination';
SET GLOBAL autoinstall_known_extensions = false; SET GLOBAL autoload_known_extensions = false;
SET GLOBAL default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE';
SET GLOBAL max_expression_depth = ` + strconv.Itoa(deepestExpression) + `;
SET GLOBAL enable_external_file_cache = false; SET GLOBAL disable_parquet_prefetching = true;
SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';
SET GLOBAL temp_directory = ` + quote(e.spill.path) + `;
SET GLOBAL allowed_directories = [` + strings.Join(append(paths, quote(e.dir)), ", ") + `];
SET GLOBAL allowed_paths = [` + strings.Join(paths, ", ") + `];
SET GLOBAL enable_external_access = false; SET GLOBAL lock_configuration = true`)
}

func quote(text string) string {
	literal, _ := rewrite.DuckDB.Literal(schema.TextValue(text), schema.Type{})
	return literal
}

func (e *Engine) connect() (*session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &session{}
	if e.database.Ptr == nil || duckdb.Connect(e.database, &s.link) == duckdb.StateError {
		return nil, schema.ErrShardDown.Errorf("the embedded engine is closed")
	}
	return s, nil
}

// Shard opens an embedded shard, and creates its file if there is none.
func (e *Engine) Shard(name string) (*backends.Pool, error) {
	s, err := e.connect()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	if pool := e.shards[name]; pool != nil {
		return pool, nil
	}
	// The shard's own name could be one of DuckDB's, or differ from another's only in case.
	file := &shardFile{engine: e, catalog: "shard$" + strconv.Itoa(len(e.shards)+1)}
	file.path = filepath.Join(e.dir, url.QueryEscape(name)+".duckdb")
	if err := file.attach(s); err != nil {
		return nil, err
	}
	e.shards[name] = backends.NewPool(backends.Source{Dialect: rewrite.DuckDB, Size: connections, Dial: file.dial})
	e.catalogs[name] = file.catalog
	return e.shards[name], nil
}

// FileOf is the name under which any connection finds the tables of an open shard.
func (e *Engine) FileOf(name string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.catalogs[name]
}

// Close closes the shards. The instance ends, and frees its files, once the last connection is released.
func (e *Engine) Close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, pool := range e.shards {
		err = errors.Join(err, pool.Close())
	}
	duckdb.Close(&e.database)
	return errors.Join(err, e.spill.remove())
}
