package config

import (
	"fmt"
	"strings"
	"testing"
)

const estateShards = `database: shop
shards:
  - {name: s1, url: "mysql://bi@db1/shop"}
  - {name: s2, url: "mysql://bi@db2/shop"}
  - {name: crm, url: "postgres://bi@db3/crm"}
  - {name: w1, url: "embedded:"}
`

func TestShardsOfDatabasesAndTheWarehouse(t *testing.T) {
	// Each line has the order of the locks, the default database's shards, and the warehouse.
	for rest, want := range map[string]string{
		"":                                  "[s1 s2 crm w1] [s1 s2 crm w1] [s1 s2 crm w1]",
		"databases: {crm: {shards: [crm]}}": "[s1 s2 crm w1] [s1 s2 w1] [s1 s2 w1]",
		"warehouse: w1\ndatabases: {crm: {shards: [crm]}}":               "[w1 s1 s2 crm] [s1 s2] [w1]",
		"warehouse: [w1]\ndatabases: {b: {shards: [crm], schema: b}}":    "[w1 s1 s2 crm] [s1 s2 crm] [w1]",
		"warehouse: [s2, s1]\ndatabases: {shop: {shards: [s1, s2]}, m:}": "[s2 s1 crm w1] [s1 s2] [s2 s1]",
	} {
		topology := parsed(t, estateShards+rest)
		if got := fmt.Sprint(topology.ShardNames(), topology.ShardsOf(""), topology.WarehouseShards()); got != want {
			t.Errorf("%q: got %s, want %s", rest, got, want)
		}
	}
}

func TestMistakesInAnEstate(t *testing.T) {
	for rest, want := range map[string]string{
		"tables: {t: {hash: id, mirror: true}}":         "s1 is not embedded",
		"warehouse: [w1]\ntables: {t: {mirror: maybe}}": "mirror",
		"warehouse: []":                             "warehouse is empty",
		"warehouse: [w2]":                           `shard "w2" does not exist`,
		"databases: {sys: {shards: [crm]}}":         "system database",
		"databases: {b: {schema: b}}":               "schema needs the servers",
		"tables: {}\ndatabases: {shop: {tables: }}": "keep one list",
		"databases: {b: {shards: [crm], schema: b, tables: {t: {shard: crm, writable: true}}}}": "read only",
		`tables: {t: {parts: "t_{0..1}", replicated: true}}`:                                    "any placement but replicated",
		`tables: {t: {parts: "t_{0..1}", local: [id]}}`:                                         "local ids go by shard",
		`tables: {t: {parts: "t_{0..1}", writable: true}}`:                                      "cannot be writable",
		`tables: {t: {parts: "s9:t_{0..1}"}}`:                                                   "none of the table's shards",
		`tables: {t: {parts: "t_{0-1}"}}`:                                                       "not of the form",
		`tables: {t: {parts: "t_{0..2}", range: id, bounds: [1]}}`:                              "needs 2, one fewer than there are parts",
	} {
		if _, err := Parse("t.yaml", []byte(estateShards+rest), "/"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", rest, err, want)
		}
	}
}
