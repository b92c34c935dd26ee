package txn

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/schema"
)

// versionKeys lists the tables whose commit is to be counted as shared between shards.
func (c *committer) versionKeys() (keys []string) {
	w := c.write
	if c.onlyRouter || len(w.joined()) < 2 {
		return nil
	}
	for _, t := range w.targets {
		if t.firstChange > 0 && t.direct == nil {
			keys = append(keys, t.StorageKey())
		}
	}
	slices.Sort(keys)
	return keys
}

// changedKeys lists the tables that get a new version on a server. An adopted one gets none, as its application would give it none.
func (part *participant) changedKeys() (keys []string) {
	if part.Embedded() {
		return nil
	}
	for _, name := range part.tables {
		if t := part.write.targets[name]; t != nil && t.Kind() == catalog.Own && t.firstChange > 0 {
			keys = append(keys, t.StorageKey())
		}
	}
	slices.Sort(keys)
	return keys
}

// slotPool gives different slots to the commits that run side by side, and uses as few as that takes: a reader reads them all.
type slotPool struct {
	mu    sync.Mutex
	users [meta.Slots]int
}

// firstSlot keeps two routers apart, most likely.
var firstSlot = rand.IntN(meta.Slots)

func (p *slotPool) take() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := firstSlot
	for step := range meta.Slots {
		if slot := (firstSlot + step) % meta.Slots; p.users[slot] < p.users[best] {
			best = slot
		}
	}
	p.users[best]++
	return best
}

func (p *slotPool) free(slot int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users[slot]--
}

// Versions stands for the state of some tables on some shards. Two that are equal, and not empty, have no commit between them.
// They have no order, and mean nothing to another process.
type Versions string

var errNoVersion = errors.New("the shard cannot tell whether the tables have changed")

// Versions reads those of the query's tables on the primaries of some shards. Rows that are read later are at least as new.
// They are empty if a shard does not tell, or if the query could not read its tables now. See also VersionsSuffice.
func (r *Reading) Versions(ctx context.Context, shards []int) Versions {
	s := r.store
	if patience := s.Topology().Faults.HedgeAfter; patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	tables := r.schemas()
	versions := make([]string, len(s.shards()))
	var servers []int
	for _, shard := range shards {
		sh := s.shards()[shard]
		own, adopted := s.tablesOn(sh, r.tables)
		isView := func(table *schema.Table) bool { return table.View }
		switch {
		case s.Down(shard) != nil, slices.ContainsFunc(adopted, isView):
			return ""
		case sh.Embedded():
			version, known := sh.commits.version(tables)
			if !known {
				return ""
			}
			versions[shard] = strconv.FormatUint(version, 10)
		case len(adopted) > 0 && sh.Dialect().VisibleCommits() == "":
			return ""
		case len(own)+len(adopted) > 0:
			servers = append(servers, shard)
		}
	}
	err := inParallel(servers, func(shard int) (err error) {
		versions[shard], err = r.versionOn(ctx, s.shards()[shard])
		return err
	})
	if err != nil || r.Confirm(ctx, tables, servers, false) != nil || r.Check() != nil {
		return ""
	}
	return Versions(strings.Join(versions, "/") + "/")
}

// tablesOn picks the tables that lie on a shard. It gives Kintsugi's own by their keys.
func (s *Store) tablesOn(sh *shard, tables map[schema.Name]*catalog.Table) (own []string, adopted []*schema.Table) {
	for _, t := range tables {
		switch {
		case !slices.Contains(t.Layout.Shards, sh.Number):
		case t.Kind() == catalog.Adopted:
			adopted = append(adopted, t.Schema.StoredOn(sh.Name)...)
		default:
			own = append(own, t.StorageKey())
		}
	}
	return own, adopted
}

// versionOn asks a server. For adopted tables, every commit there counts as a change.
func (r *Reading) versionOn(ctx context.Context, sh *shard) (version string, err error) {
	own, adopted := r.store.tablesOn(sh, r.tables)
	err = sh.WithConn(ctx, func(conn *meta.Conn) error {
		if len(adopted) == 0 {
			sum, err := conn.TableVersions(ctx, own)
			version = strconv.FormatUint(sum, 10)
			return err
		}
		rows, err := conn.Query(ctx, sh.Dialect().VisibleCommits(), meta.TextType)
		if len(rows) == 0 {
			return errors.Join(errNoVersion, err)
		}
		version = strings.Clone(rows[0][0].Text())
		return err
	})
	return version, err
}

// VersionsSuffice reports whether some tables change only with their Versions, which have been read before. Only a commit
// can make that untrue, so it holds for as long as those stand.
func (s *Store) VersionsSuffice(ctx context.Context, tables []*schema.Table, shards []int) bool {
	current, known := s.Catalog(), map[schema.Name]*catalog.Table{}
	for _, table := range tables {
		t := current.Lookup(table.QualifiedName())
		if t == nil || t.Layout == nil {
			return false
		}
		known[table.QualifiedName()] = t
	}
	err := inParallel(shards, func(shard int) error {
		sh := s.shards()[shard]
		_, adopted := s.tablesOn(sh, known)
		if len(adopted) == 0 || sh.Embedded() {
			return nil
		}
		return sh.WithConn(ctx, func(conn *meta.Conn) error {
			rows, err := conn.Query(ctx, sh.Dialect().ChangeWithoutCommit(adopted), meta.NumberType)
			if len(rows) > 0 {
				return errNoVersion
			}
			return err
		})
	})
	return err == nil
}

// SharedCommits gives, for each other shard, a checksum of the commits to the query's tables that a shard has shared with it, as
// a snapshot shows them. It is nil where no other router can write to those tables.
func (r *Reading) SharedCommits(ctx context.Context, shard int, snapshot backends.Conn) ([]uint64, error) {
	keys := map[string]bool{}
	for _, t := range r.tables {
		if t.Kind() == catalog.Own || t.Placement.Writable {
			keys[t.StorageKey()] = true
		}
	}
	if len(keys) == 0 || r.store.onlyRouter() {
		return nil, nil
	}
	return r.store.shards()[shard].Wrap(snapshot).SharedCommits(ctx, keys)
}

// resetVersions accepts a table's shards as they are, after one of them has lost commits or was changed by someone else.
func (s *Store) resetVersions(ctx context.Context, name schema.Name) error {
	w := s.Begin()
	defer w.Close()
	t, err := w.ddl.lockEntry(ctx, name)
	if err != nil {
		return err
	}
	return inParallel(t.Layout.Shards, func(shard int) error {
		conn, err := w.conn(shard)
		if err != nil || s.shards()[shard].Embedded() || !s.shards()[shard].KnownToHaveMeta() {
			return err
		}
		return conn.Transact(ctx, func() error {
			if err := conn.RemoveVersions(ctx, t.StorageKey()); err != nil || t.Kind() == catalog.Adopted {
				return err
			}
			return conn.CountCommit(ctx, &meta.Record{Changed: []string{t.StorageKey()}}, 0)
		})
	})
}
