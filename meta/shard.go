package meta

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"kintsugi/backends"
)

// Embedded reports whether the shard is a file that only this process can open.
func (sh *Shard) Embedded() bool { return sh.Dialect().Embedded }

// WithSpareConn lends the work a connection that no client can hold. The work must not wait for one either.
func (sh *Shard) WithSpareConn(ctx context.Context, work func(*Conn) error) error {
	backend, err := sh.ConnectBookkeeper(ctx)
	if err != nil {
		return err
	}
	defer backend.Release()
	return work(sh.Wrap(backend))
}

// WithConn lends the work a reader's connection.
func (sh *Shard) WithConn(ctx context.Context, work func(*Conn) error) error {
	backend, err := sh.Connect(ctx)
	if err != nil {
		return err
	}
	defer backend.Release()
	return work(sh.Wrap(backend))
}

// Shard is a shard that has the meta tables, or gets them when they are first needed.
type Shard struct {
	backends.Shard
	// Topology names all of the router's shards, and Number is this one's position there.
	Topology func() []string
	Number   int

	hasMeta atomic.Bool
	// creating is held while the meta tables are made.
	creating sync.Mutex
}

// KnownToHaveMeta reports whether the meta tables have been seen on the shard. It does not ask.
func (sh *Shard) KnownToHaveMeta() bool { return sh.hasMeta.Load() }

// Wrap takes one of the shard's connections into use.
func (sh *Shard) Wrap(backend backends.Conn) *Conn { return &Conn{Shard: sh, backend: backend} }

// Swapped is the error of a shard whose database was written to under another shard's name.
func (sh *Shard) Swapped(other string) error {
	return fmt.Errorf("shard %s: its database holds the rows of shard %s; give each shard the URL that it had", sh.Name, other)
}
