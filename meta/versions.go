package meta

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// A commit changes a table's version rows on a shard in its own transaction. There are two sorts of them.
//
// Slots tell whether one of Kintsugi's tables has changed at all. Each commit puts a random number into one of the table's slots,
// so commits with different slots do not wait for each other, and no version comes back after a restore from a backup.
//
// Counts tell whether two snapshots agree. A router's own readers wait while it commits on several shards. Another router's cannot,
// so they must notice half a commit. For that, each shard counts the commits to a table that it has shared with each other shard.
// Such commits take turns at those rows, so two snapshots with equal counts for each other show the same ones.

// Slots is the most that a table has on one shard.
const Slots = 32

// slotName has only letters and digits, so that a table's slots are neighbours under any collation.
func slotName(key string, slot int) string { return fmt.Sprintf("%s%02d", key, slot) }

// slotsOf is a condition that finds the slots of some tables.
func (c *Conn) slotsOf(keys []string) string {
	ranges := algebra.Map(keys, func(key string) string {
		return "name BETWEEN " + c.quote(slotName(key, 0)) + " AND " + c.quote(slotName(key, Slots-1))
	})
	return "kind = '" + kindVersion + "' AND (" + strings.Join(ranges, " OR ") + ")"
}

// versionName names the row in which a shard counts what it has shared with another.
func versionName(key, other string) string { return strings.ToLower(other) + " " + key }

// versionBody is empty, as the row's version says all.
var versionBody, _ = encode(kindVersion, struct{}{})

// CountCommit gives new versions to the tables of a record's commit, in the transaction that makes its changes.
func (c *Conn) CountCommit(ctx context.Context, r *Record, slot int) error {
	var rows []string
	add := func(name string, version int64) {
		rows = append(rows, fmt.Sprintf("('%s', %s, %d, %s)", kindVersion, c.quote(name), version, c.quote(versionBody)))
	}
	for _, key := range r.Versions {
		for _, other := range r.Shards {
			if other != r.Place {
				add(versionName(key, r.Names[other]), 1)
			}
		}
	}
	random := rand.Int64()
	for _, key := range r.Changed {
		add(slotName(key, slot), random)
	}
	if len(rows) == 0 {
		return nil
	}
	// Only the name of a count has a space.
	table := c.identifier(TableName)
	next := fmt.Sprintf("version = CASE WHEN %[1]s.name LIKE '%% %%' THEN %[1]s.version + 1 ELSE %[2]d END", table, random)
	return c.Exec(ctx, "INSERT "+c.into(strings.Join(rows, ", "))+c.Shard.Dialect().OnConflict(metaKey, next))
}

// CountUnderPermits is LockPermits and CountCommit in one statement, for a commit to this shard alone.
// It counts nothing, and reports false, if a permit is missing or names a newer catalog, or if a write was abandoned.
func (c *Conn) CountUnderPermits(ctx context.Context, r *Record, slot int, permits []schema.Name, catalog int64) (counted bool, err error) {
	slots := algebra.Map(r.Changed, func(key string) string { return "SELECT " + c.quote(slotName(key, slot)) + " AS slot" })
	held := c.sharingPermits(permits, fmt.Sprintf(" AND version <= %d", catalog))
	random := rand.Int64()
	sql := fmt.Sprintf("INSERT INTO %s SELECT '%s', slot, %d, %s FROM (%s) AS slots WHERE (SELECT COUNT(*) FROM %s) = %d AND (%s) = 0%s",
		c.identifier(TableName), kindVersion, random, c.quote(versionBody), strings.Join(slots, " UNION ALL "),
		held, len(permits), c.countAbandoned(), c.Shard.Dialect().OnConflict(metaKey, fmt.Sprint("version = ", random)))
	err = c.Use(func(backend backends.Conn) error {
		if err := backend.Exec(ctx, sql); err != nil {
			return err
		}
		counted = backend.Affected() > 0
		return nil
	})
	return counted, err
}

// TableVersions gives a checksum of the slots of some tables, which changes with every commit to them.
func (c *Conn) TableVersions(ctx context.Context, keys []string) (sum uint64, err error) {
	rows, err := c.Query(ctx, "SELECT version FROM "+c.identifier(TableName)+" WHERE "+c.slotsOf(keys), NumberType)
	for _, row := range rows {
		sum += row[0].Uint()
	}
	// A table that was emptied has another key, and no slots yet.
	for _, key := range keys {
		sum += maphash.String(versionSeed, key)
	}
	return sum, err
}

// RemoveVersions forgets the counts and slots of a table.
func (c *Conn) RemoveVersions(ctx context.Context, key string) error {
	names := versionNames([]string{key}, c.Shard.Topology())
	for slot := range Slots {
		names = append(names, slotName(key, slot))
	}
	return c.removeAll(ctx, kindVersion, names)
}

func versionNames(keys, shards []string) (names []string) {
	for _, other := range shards {
		names = append(names, algebra.Map(keys, func(key string) string { return versionName(key, other) })...)
	}
	return names
}

var versionSeed = maphash.MakeSeed()

// SharedCommits gives, for each shard of the topology, a checksum of the commits to some tables that this shard has shared with it.
func (c *Conn) SharedCommits(ctx context.Context, keys map[string]bool) ([]uint64, error) {
	topology := c.Shard.Topology()
	sums := make([]uint64, len(topology))
	if found, err := c.HasMeta(ctx); !found {
		return sums, err
	}
	names := versionNames(slices.Sorted(maps.Keys(keys)), topology)
	const mostNamed = 2000
	where := c.identifier(TableName) + " WHERE kind = '" + kindVersion + "'"
	if len(names) <= mostNamed {
		where = c.rowsOf(kindVersion, names)
	}
	rows, err := c.Query(ctx, "SELECT name, version FROM "+where, TextType, NumberType)
	for _, row := range rows {
		name, key, _ := strings.Cut(row[0].Text(), " ")
		if other := shardmap.NumberOf(name, topology); other >= 0 && keys[key] {
			sums[other] += maphash.String(versionSeed, key) * row[1].Uint()
		}
	}
	return sums, err
}
