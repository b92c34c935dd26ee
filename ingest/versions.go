package ingest

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
)

// A router's own readers wait while it commits on several shards. Another router's cannot, so they must notice half a commit.
// For that, each shard counts the commits to a table that it has shared with each other shard, in the transaction of the commit.
// Such commits take turns at those rows, so two snapshots with equal counts for each other show the same ones.

// versionName names the row in which a shard counts what it has shared with another.
func versionName(key string, other int) string { return strconv.Itoa(other) + " " + key }

// versionKeys lists the tables whose commit is to be counted.
func (w *Write) versionKeys() (keys []string) {
	if w.store.onlyRouter() || len(w.joined()) < 2 {
		return nil
	}
	for _, t := range w.targets {
		if t.firstChange > 0 && t.direct == nil {
			keys = append(keys, t.statisticsKey())
		}
	}
	slices.Sort(keys)
	return keys
}

// onlyRouter reports whether no other router can serve these shards.
func (s *Store) onlyRouter() bool { return slices.ContainsFunc(s.shards, (*shard).embedded) }

// countCommit runs in the transaction that makes a record's changes.
func (l *link) countCommit(ctx context.Context, r *record) error {
	var rows []string
	for _, key := range r.Versions {
		for _, other := range r.Shards {
			if other != r.Place {
				rows = append(rows, fmt.Sprintf("('%s', %s, 1, %s)", kindVersion, l.quote(versionName(key, other)), l.quote(emptyBody)))
			}
		}
	}
	if len(rows) == 0 {
		return nil
	}
	meta := l.name(metaName)
	raise := l.shard.Dialect().OnConflict(metaKey, "version = "+meta+".version + 1")
	return l.exec(ctx, "INSERT INTO "+meta+" VALUES "+strings.Join(rows, ", ")+raise)
}

func (l *link) removeVersions(ctx context.Context, key string, shards int) error {
	return l.exec(ctx, "DELETE FROM "+l.rowsOf(kindVersion, versionNames([]string{key}, shards)))
}

func versionNames(keys []string, shards int) (names []string) {
	for other := range shards {
		names = append(names, algebra.Map(keys, func(key string) string { return versionName(key, other) })...)
	}
	return names
}

var versionSeed = maphash.MakeSeed()

// SharedCommits gives, for each other shard, a checksum of the commits to the query's tables that a shard has shared with it, as
// a snapshot shows them. It is nil where no other router can write to those tables.
func (r *Reading) SharedCommits(ctx context.Context, shard int, snapshot backends.Conn) ([]uint64, error) {
	keys := map[string]bool{}
	for _, t := range r.tables {
		if t.entry != nil || t.placement.Writable {
			keys[t.statisticsKey()] = true
		}
	}
	if len(keys) == 0 || r.store.onlyRouter() {
		return nil, nil
	}
	l, sums := &link{shard: r.store.shards[shard], conn: snapshot}, make([]uint64, len(r.store.shards))
	if found, err := l.hasMeta(ctx); !found {
		return sums, err
	}
	names := versionNames(slices.Sorted(maps.Keys(keys)), len(sums))
	const mostNamed = 2000
	where := l.name(metaName) + " WHERE kind = '" + kindVersion + "'"
	if len(names) <= mostNamed {
		where = l.rowsOf(kindVersion, names)
	}
	rows, err := l.rows(ctx, "SELECT name, version FROM "+where, textType, numberType)
	for _, row := range rows {
		number, key, _ := strings.Cut(row[0].Text(), " ")
		if other, err := strconv.Atoi(number); err == nil && keys[key] && other < len(sums) {
			sums[other] += maphash.String(versionSeed, key) * row[1].Uint()
		}
	}
	return sums, err
}

// resetVersions accepts a table's shards as they are, after one of them has lost commits.
func (s *Store) resetVersions(ctx context.Context, name string) error {
	w := s.Begin()
	defer w.Close()
	t, err := w.claimTable(ctx, name)
	if err != nil {
		return err
	}
	return together(w.shares, func(part *share) error {
		l, err := w.link(part.number)
		if err != nil || !part.hasMeta.Load() {
			return err
		}
		return l.removeVersions(ctx, t.statisticsKey(), len(s.shards))
	})
}
