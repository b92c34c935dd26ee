package duck

import (
	"crypto/rand"
	"errors"
	"strings"

	"kintsugi/backends"
	"kintsugi/rewrite"
)

// memoryShard is a database without a file, so nothing is left of it when the process ends.
type memoryShard struct {
	*backends.Pool
	file *shardFile
}

// InMemory implements backends.Combiner.
func (e *Engine) InMemory() (backends.Shard, error) {
	s, err := e.connect()
	if err != nil {
		return backends.Shard{}, err
	}
	defer s.Close()
	file := &shardFile{engine: e, path: ":memory:", catalog: "temporary_" + strings.ToLower(rand.Text()[:10])}
	if err := file.attach(s); err != nil {
		return backends.Shard{}, err
	}
	pool := backends.NewPool(backends.Source{Dialect: rewrite.DuckDB, Size: connections, Dial: file.dial})
	return backends.Shard{Name: file.catalog, Backend: memoryShard{pool, file}, Usage: pool.Usage}, nil
}

func (m memoryShard) Close() error {
	closeErr := m.Pool.Close()
	s, err := m.file.engine.connect()
	if err != nil {
		return errors.Join(closeErr, err)
	}
	defer s.Close()
	m.file.detach(s)
	return closeErr
}
