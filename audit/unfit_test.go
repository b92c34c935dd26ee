package audit

import (
	"testing"

	"kintsugi/schema"
	"kintsugi/shardmap"
	"kintsugi/testenv"
)

func TestValuesThatMySQLLacksCostNoTable(t *testing.T) {
	var urls []string
	for _, rows := range []string{
		"INSERT INTO terms VALUES ('2024-01-01'), ('infinity'); INSERT INTO near VALUES (1, 'NaN'), (2, 0)",
		"INSERT INTO terms VALUES ('2025-01-01'); INSERT INTO near VALUES (1, 'Infinity'), (2, 0)",
	} {
		shard := testenv.Postgres(t).NewDatabase(t)
		shard.Exec(t, `CREATE TABLE terms (ends date); CREATE TABLE near (id int PRIMARY KEY, level float8);
			CREATE TABLE same (id int PRIMARY KEY, level float8); INSERT INTO same VALUES (1, 'NaN')`, rows)
		urls = append(urls, shard.URL)
	}
	_, topology := draft(t, urls)
	for name, want := range map[string]shardmap.Spread{"terms": shardmap.Scattered, "same": shardmap.Replicated} {
		if got, listed := topology.Listed(schema.InDefault(name)); !listed || got.Spread != want {
			t.Errorf("table %s is placed by %v", name, got)
		}
	}
	const declared = `tables: {terms: {range: ends, bounds: ["2025-01-01"]}, near: {replicated: true}, same: {replicated: true}}`
	expect(t, check(t, load(t, urls, declared)),
		"error table terms: its key ends holds infinity", "error table near", "ok table same")
}
