package lake

import (
	"cmp"
	"container/list"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"kintsugi/backends"
	"kintsugi/schema"
)

// mostKeptBytes bounds the copies that no statement is reading.
const mostKeptBytes = 2 << 30

// copies is the Parquet files that were made for the engine: parts of others, and converted rows. They lie among its spill files.
type copies struct {
	engine backends.Combiner
	// spill bounds all copies, unless it is 0.
	spill int64

	mu     sync.Mutex
	folder string
	made   int
	bytes  int64
	byKey  map[string]*localCopy
	// idle has the copies without a reader, the one that was read last at its back.
	idle list.List
}

type localCopy struct {
	key, path   string
	bytes, rows int64
	readers     int
	idle        *list.Element
}

func newCopies(cluster *backends.Cluster) *copies {
	return &copies{engine: cluster.Combiner, spill: cluster.Budget.Spill, byKey: map[string]*localCopy{}}
}

// withScratch lends an empty folder.
func (c *copies) withScratch(use func(folder string) error) error {
	folder, err := c.engine.Scratch()
	if err != nil {
		return err
	}
	err = use(folder)
	return cmp.Or(err, os.RemoveAll(folder))
}

// get finds the copy for a key, or has it made. The caller releases it.
func (c *copies) get(key string, write func(path string) (rows int64, err error)) (*localCopy, error) {
	found, err := c.claim(key)
	if err != nil || found.bytes > 0 {
		return found, err
	}
	var info os.FileInfo
	if found.rows, err = write(found.path); err == nil {
		info, err = os.Stat(found.path)
	}
	if err == nil {
		err = c.add(found, info.Size())
	}
	if err != nil {
		if removal := os.Remove(found.path); !errors.Is(removal, os.ErrNotExist) {
			err = errors.Join(err, removal)
		}
		return nil, err
	}
	return found, nil
}

// claim gives a copy without bytes where there is none yet.
func (c *copies) claim(key string) (_ *localCopy, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.byKey[key]; found != nil {
		if found.readers++; found.readers == 1 {
			c.idle.Remove(found.idle)
		}
		return found, nil
	}
	if c.folder == "" {
		c.folder, err = c.engine.Scratch()
	}
	c.made++
	return &localCopy{key: key, path: filepath.Join(c.folder, strconv.Itoa(c.made)+".parquet"), readers: 1}, err
}

func (c *copies) add(made *localCopy, bytes int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bytes += bytes
	c.trim()
	if c.spill > 0 && c.bytes > c.spill {
		c.bytes -= bytes
		return schema.ErrOutOfMemory.Errorf(
			"the router's copies of files have reached their limit; narrow the query, or raise limits: spill in the topology")
	}
	made.bytes, c.byKey[made.key] = bytes, made
	return nil
}

func (c *copies) release(read *localCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if read.readers--; read.readers == 0 {
		read.idle = c.idle.PushBack(read)
		c.trim()
	}
}

// trim leaves half of the room to spill in to the engine. The caller holds the mutex.
func (c *copies) trim() {
	for c.idle.Len() > 0 && (c.bytes > mostKeptBytes || c.spill > 0 && c.bytes > c.spill/2) {
		oldest := c.idle.Remove(c.idle.Front()).(*localCopy)
		c.bytes -= oldest.bytes
		if c.byKey[oldest.key] == oldest {
			delete(c.byKey, oldest.key)
		}
		_ = os.Remove(oldest.path) // What stays goes with the spill files.
	}
}
