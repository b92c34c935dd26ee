// Package fake stands in for a cluster, so that the steps from a statement's text to its rows can be tested without a server.
package fake

import (
	_ "embed" // for the schema and its placements
	"strings"
	"testing"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/algebra"
	"kintsugi/catalog"
	"kintsugi/config"
	"kintsugi/rewrite"
	"kintsugi/router/ddl"
	"kintsugi/router/parse"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

var (
	// Schema has a CREATE TABLE on each line. The end-to-end tests make the same tables on real servers.
	//go:embed schema.sql
	Schema string
	// Placements is the part of a topology file that places those tables. It ends inside the list of tables.
	//go:embed topology.yaml
	Placements string
)

const shards = `version: 1
shards:
  - {name: s1, url: "mysql://app@127.0.0.1/one"}
  - {name: s2, url: "postgres://app@127.0.0.1/two"}
  - {name: s3, url: "embedded:"}
  - {name: s4, url: "mysql://app@127.0.0.1/four"}
`

// These tables belong to an application. Each shard counts the ids of tickets and replies by itself.
const (
	adoptedSchema = `CREATE TABLE tickets (id INT NOT NULL, subject VARCHAR(40) NOT NULL, PRIMARY KEY (id));
CREATE TABLE replies (id INT NOT NULL, ticket_id INT NOT NULL, PRIMARY KEY (id));
CREATE TABLE countries (id INT NOT NULL, tax INT NOT NULL, PRIMARY KEY (id));
`
	adoptedPlacements = `  tickets: {local: [id]}
  replies: {local: [id, ticket_id]}
  countries: {replicated: true, guess: true}
`
)

// This table is divided into time ranges.
const (
	rangedSchema     = "CREATE TABLE events (user_id BIGINT NOT NULL, at TIMESTAMP(3) NULL, ended DATE, kind INT);\n"
	rangedPlacements = "  events: {hash: user_id, by: {month: at}}\n"
)

// This table has a full-text key.
const (
	searchedSchema     = "CREATE TABLE posts (id INT NOT NULL, title VARCHAR(80), body TEXT, PRIMARY KEY (id), FULLTEXT (title, body));\n"
	searchedPlacements = "  posts: {hash: id}\n"
)

// tableRows has the sizes for which queries are planned.
var tableRows = map[string]int64{
	"customers": 50_000, "orders": 2_000_000, "order_lines": 8_000_000, "returns": 20_000, "products": 5000,
	"regions": 30, "visits": 5_000_000, "coupons": 3000, "accounts": 60_000, "clicks": 900_000,
	"tickets": 10_000, "replies": 40_000, "countries": 200, "events": 9_000_000, "posts": 1_000_000,
}

// Catalog has the tables of a shop, on four shards: MySQL, PostgreSQL, an embedded one and MySQL again.
type Catalog struct {
	// Tables may be changed by a test, to add an index or statistics.
	Tables   map[string]*schema.Table
	layouts  map[string]*shardmap.Layout
	topology *config.Topology
}

// NewCatalog makes a catalog whose tables have sizes, and no other statistics.
func NewCatalog(t testing.TB) *Catalog {
	t.Helper()
	topology, err := config.Parse("topology.yaml", []byte(shards+Placements+adoptedPlacements+rangedPlacements+searchedPlacements), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &Catalog{Tables: map[string]*schema.Table{}, layouts: map[string]*shardmap.Layout{}, topology: topology}
	for line := range strings.Lines(Schema + adoptedSchema + rangedSchema + searchedSchema) {
		if err := c.add(line, strings.Contains(adoptedSchema, line)); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return c
}

func (c *Catalog) add(definition string, adopted bool) error {
	parsed, err := parse.Statement(definition, parse.Mode{})
	if err != nil {
		return err
	}
	table, err := ddl.Define(parsed.AST.(*sqlparser.CreateTable))
	if err != nil {
		return err
	}
	table.Rows, table.Adopted = tableRows[table.Name], adopted
	placement, _ := c.topology.Listed(table.QualifiedName())
	if !adopted {
		placement, err = c.topology.PlacementFor(table)
	}
	if err != nil {
		return err
	}
	table.TimeRanges = placement.By
	layout, err := placement.Resolve(table, c.topology.ShardNames())
	if err != nil {
		return err
	}
	layout = layout.Trusted(table, placement, shardmap.Breach{})
	if adopted {
		table = layout.Scoped(table)
	}
	c.Tables[table.Name], c.layouts[table.Name] = table, layout
	return nil
}

// Table implements bind.Catalog.
func (c *Catalog) Table(name schema.Name) (*schema.Table, *shardmap.Layout, error) {
	if name.Database() == hidden {
		name = schema.InDefault(name.Base())
	}
	return c.Tables[string(name)], c.layouts[string(name)], nil
}

// ShardNames lists the shards in order.
func (c *Catalog) ShardNames() []string {
	return algebra.Map(c.topology.Shards, func(s config.Shard) string { return s.Name })
}

func (c *Catalog) dialects() []*rewrite.Dialect {
	return algebra.Map(c.topology.Shards, func(s config.Shard) *rewrite.Dialect { return rewrite.Newest(s.Engine) })
}

// Missing implements bind.Catalog.
func (c *Catalog) Missing(name schema.Name) error {
	return catalog.New(catalog.Sources{DefaultDatabase: Session{}.Database()}).Missing(name)
}
