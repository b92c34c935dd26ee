package duck

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"kintsugi/backends"
)

const (
	spillPrefix, lockSuffix = "spill-", ".lock"
	// threadMemory is what a thread needs to join or sort more than fits in memory.
	threadMemory = 128 << 20
)

// spillFolder belongs to one process, which holds a lock beside it. DuckDB makes it when it first needs it.
type spillFolder struct {
	path string
	lock *flock.Flock
}

// claimSpillFolder also removes the folders of processes that were killed.
func claimSpillFolder(dir string) (*spillFolder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if name, isLock := strings.CutSuffix(entry.Name(), lockSuffix); isLock && strings.HasPrefix(name, spillPrefix) {
			other := spillFolderAt(filepath.Join(dir, name))
			if free, _ := other.lock.TryLock(); free {
				_ = other.remove() // The next start tries again.
			}
		}
	}
	own := spillFolderAt(filepath.Join(dir, spillPrefix+rand.Text()[:8]))
	return own, own.lock.Lock()
}

func spillFolderAt(path string) *spillFolder { return &spillFolder{path, flock.New(path + lockSuffix)} }

func (f *spillFolder) remove() error {
	return errors.Join(os.RemoveAll(f.path), os.RemoveAll(f.lock.Path()), f.lock.Close())
}

// Scratch implements backends.Combiner.
func (e *Engine) Scratch() (string, error) {
	if err := os.MkdirAll(e.spill.path, 0o750); err != nil {
		return "", err
	}
	return os.MkdirTemp(e.spill.path, "files-")
}

// Spilled implements backends.Combiner.
func (e *Engine) Spilled() (bytes int64) {
	// Files come and go meanwhile.
	_ = filepath.WalkDir(e.spill.path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

func budgetSettings(budget *backends.Budget) (sql string) {
	if memory := budget.Engine(); memory > 0 {
		threads := min(max(memory/threadMemory, 1), int64(runtime.GOMAXPROCS(0)))
		sql = fmt.Sprintf("SET GLOBAL memory_limit = '%dB'; SET GLOBAL threads = %d;\n", memory, threads)
	}
	if budget.Spill > 0 {
		sql += fmt.Sprintf("SET GLOBAL max_temp_directory_size = '%dB';\n", budget.Spill)
	}
	return sql
}
