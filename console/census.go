package console

import (
	"context"
	"sync"
	"time"

	"kintsugi/router"
)

// census counts the tables' rows in the background, and only while a page is open.
type census struct {
	mu     sync.Mutex
	tables []router.TableStatus
	// ended is when the last count ended, and took how long it ran.
	ended time.Time
	took  time.Duration
	// version is the catalog's when the last count began.
	version uint64
	// outdated says that the console has run a write since the last count began.
	outdated bool
	stop     context.CancelFunc
	closed   bool
	counting sync.WaitGroup
}

func (c *census) outdate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outdated = true
}

// latest returns the last count, and when it ended. It starts another once that is old, so that counting takes
// under a twentieth of the time, or under half of it while tables are known to change.
func (c *census) latest(r *router.Router) ([]router.TableStatus, time.Time) {
	const interval, share, patience = 5 * time.Second, 20, time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	version, pause := r.LatestCatalog().Version(), max(interval, share*c.took)
	if c.outdated || version != c.version {
		pause = c.took
	}
	if time.Since(c.ended) > pause && c.stop == nil && !c.closed {
		ctx, stop := context.WithTimeout(context.Background(), patience)
		c.stop, c.version, c.outdated = stop, version, false
		c.counting.Go(func() {
			defer stop()
			began := time.Now()
			tables := r.Census(ctx)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.tables, c.ended, c.took, c.stop = tables, time.Now(), time.Since(began), nil
		})
	}
	return c.tables, c.ended
}

func (c *census) close() {
	c.mu.Lock()
	if c.closed = true; c.stop != nil {
		c.stop()
	}
	c.mu.Unlock()
	c.counting.Wait()
}
