package meta

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/shardmap"
)

// A router's own readers wait while it commits on several shards. Another router's cannot, so they must notice half a commit.
// For that, each shard counts the commits to a table that it has shared with each other shard, in the transaction of the commit.
// Such commits take turns at those rows, so two snapshots with equal counts for each other show the same ones.

// versionName names the row in which a shard counts what it has shared with another.
func versionName(key, other string) string { return strings.ToLower(other) + " " + key }

// versionBody is empty, as the row's version says all.
var versionBody, _ = encode(kindVersion, struct{}{})

// CountCommit counts a record's commit, in the transaction that makes its changes.
func (c *Conn) CountCommit(ctx context.Context, r *Record) error {
	var rows []string
	for _, key := range r.Versions {
		for _, other := range r.Shards {
			if other != r.Place {
				name := versionName(key, r.Names[other])
				rows = append(rows, fmt.Sprintf("('%s', %s, 1, %s)", kindVersion, c.quote(name), c.quote(versionBody)))
			}
		}
	}
	if len(rows) == 0 {
		return nil
	}
	table := c.identifier(TableName)
	raise := c.Shard.Dialect().OnConflict(metaKey, "version = "+table+".version + 1")
	return c.Exec(ctx, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", ")+raise)
}

// RemoveVersions forgets the counts of a table.
func (c *Conn) RemoveVersions(ctx context.Context, key string) error {
	return c.Exec(ctx, "DELETE FROM "+c.rowsOf(kindVersion, versionNames([]string{key}, c.Shard.Topology)))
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
	sums := make([]uint64, len(c.Shard.Topology))
	if found, err := c.HasMeta(ctx); !found {
		return sums, err
	}
	names := versionNames(slices.Sorted(maps.Keys(keys)), c.Shard.Topology)
	const mostNamed = 2000
	where := c.identifier(TableName) + " WHERE kind = '" + kindVersion + "'"
	if len(names) <= mostNamed {
		where = c.rowsOf(kindVersion, names)
	}
	rows, err := c.Query(ctx, "SELECT name, version FROM "+where, TextType, NumberType)
	for _, row := range rows {
		name, key, _ := strings.Cut(row[0].Text(), " ")
		if other := shardmap.NumberOf(name, c.Shard.Topology); other >= 0 && keys[key] {
			sums[other] += maphash.String(versionSeed, key) * row[1].Uint()
		}
	}
	return sums, err
}
