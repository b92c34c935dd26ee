package e2e

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
)

var (
	tpcdsScale  = flag.Float64("tpcds.scale", 0.01, "the scale factor of the TPC-DS data")
	tpcdsLayout = flag.String("tpcds.layout", "mpep", "the shards for TPC-DS")
)

// The other tables are replicated. A sale and its return lie together, but not those of the web.
const tpcdsSpread = `
  store_sales: {hash: ss_item_sk}
  store_returns: {hash: sr_item_sk}
  catalog_sales: {hash: cs_order_number}
  catalog_returns: {hash: cr_order_number}
  web_sales: {hash: ws_order_number}
  web_returns: {scattered: true}
  inventory: {modulo: inv_item_sk}
  customer: {hash: c_customer_sk}
  customer_address: {hash: ca_address_sk}
  customer_demographics: {hash: cd_demo_sk}
  time_dim: {range: t_time_sk, bounds: [30000, 45000, 60000]}
  reason: {shard: s2}
`

// tpcdsKept leaves out the rows of the largest dimensions that no fact refers to.
var tpcdsKept = map[string]string{
	"date_dim": "d_year BETWEEN 1997 AND 2004",
	"time_dim": "t_time_sk IN (SELECT ss_sold_time_sk FROM store_sales UNION SELECT cs_sold_time_sk FROM catalog_sales UNION SELECT ws_sold_time_sk FROM web_sales)",
}

var tpcdsIndexed = regexp.MustCompile(`(item_sk|customer_sk|sold_date_sk|returned_date_sk|order_number|ticket_number|d_week_seq|d_date|i_manufact)$`)

// tpcdsWorld copies the tables that dsdgen made.
func tpcdsWorld(duck client) *world {
	placements, script := "tables:"+tpcdsSpread, []string(nil)
	for _, table := range duck.column("SHOW TABLES") {
		if !strings.Contains(tpcdsSpread, " "+table+":") {
			placements += "  " + table + ": {replicated: true}\n"
		}
		var definitions, keys, literals []string
		isFact := strings.Contains(table, "_sales") || strings.Contains(table, "_returns") || table == "inventory"
		for i, column := range duck.ask("SELECT column_name, data_type FROM duckdb_columns() WHERE table_name = ? ORDER BY column_index", table).rows {
			name, sqlType := column[0].String, column[1].String
			if sqlType == "VARCHAR" {
				sqlType = "VARCHAR(" + duck.column("SELECT coalesce(max(length(" + name + ")), 0) + 1 FROM " + table)[0] + ")"
			}
			definitions = append(definitions, name+" "+sqlType)
			literals = append(literals, fmt.Sprintf(`coalesce('''' || replace(CAST(%s AS VARCHAR), '''', '''''') || '''', 'NULL')`, name))
			if i == 0 && !isFact {
				keys = append(keys, "PRIMARY KEY ("+name+")")
			} else if tpcdsIndexed.MatchString(name) {
				keys = append(keys, "KEY ("+name+")")
			}
		}
		script = append(script, "CREATE TABLE "+table+" ("+strings.Join(append(definitions, keys...), ", ")+")")
		query := "SELECT concat_ws(',', " + strings.Join(literals, ", ") + ") FROM " + table
		if kept := tpcdsKept[table]; kept != "" {
			query += " WHERE " + kept
		}
		for rows := range slices.Chunk(duck.column(query), 10_000) {
			script = append(script, "INSERT INTO "+table+" VALUES ("+strings.Join(rows, "),(")+")")
		}
	}
	return &world{placements: func(testing.TB) string { return placements }, script: func(testing.TB) []string { return script }, analyzed: true}
}

func (c client) column(query string) (values []string) {
	c.t.Helper()
	a := c.ask(query)
	check(c.t, a.err)
	for _, r := range a.rows {
		values = append(values, r[0].String)
	}
	return values
}

// mysqlSpellings replace the spellings that neither MySQL nor the router takes.
var mysqlSpellings = [][2]string{
	{`(?i)\b(sum|count|min|max|cast|substring)\s+\(`, "$1("},
	{`(?i)\bAS int\)`, "AS SIGNED)"},
	{`(?i)\bcatalog\b`, "catalog"},
	{`(?s)\(SELECT (SUBSTRING\([^)]*\) \w+),\s*\*\s*FROM (\w+)\)`, "(SELECT $1, $2.* FROM $2)"},
	{`(?i)\breturns\b`, "returned"},
}

var (
	// mysqlsNulls finds where NULLS FIRST or LAST only states MySQL's own order.
	mysqlsNulls = regexp.MustCompile(`(?i)(\sDESC)\s+NULLS\s+LAST|(\sDESC\s+NULLS\s+FIRST)|\s+NULLS\s+FIRST`)
	beyondMySQL = regexp.MustCompile(`(?i)\bFULL\s+OUTER\s+JOIN\b|\bNULLS\s+(FIRST|LAST)\b`)
)

// faultBesideDuckDB compares rows in their order. Numbers need agree only to the digits that MySQL's quotients have.
func faultBesideDuckDB(duck client, query string, got *answer) (rows int, fault string) {
	want := duck.ask("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (" + strings.TrimRight(query, "; \n") + ")")
	if err := errors.Join(want.err, got.err); err != nil {
		return 0, err.Error()
	}
	sameCell := func(a, b sql.NullString) bool {
		x, errX := strconv.ParseFloat(a.String, 64)
		y, errY := strconv.ParseFloat(b.String, 64)
		return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 0.00005
	}
	if len(got.rows) != len(want.rows) {
		return 0, fmt.Sprintf("%d rows, and DuckDB has %d", len(got.rows), len(want.rows))
	}
	for i, r := range got.rows {
		if !slices.EqualFunc(r, want.rows[i], sameCell) {
			return 0, fmt.Sprintf("row %d is %v, and DuckDB's %v", i+1, r, want.rows[i])
		}
	}
	return len(want.rows), ""
}

func TestTPCDS(t *testing.T) {
	db := must(sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false"))(t)
	defer func() { check(t, db.Close()) }()
	duck := client{t, "DuckDB", db}
	duck.exec(fmt.Sprintf("CALL dsdgen(sf=%g)", *tpcdsScale))
	w := tpcdsWorld(duck)
	judge, router := w.reference(t).connect(t), w.cluster(t, *tpcdsLayout).connect(t)

	tally := map[string]int{}
	for i, query := range duck.column("SELECT query FROM tpcds_queries() ORDER BY query_nr") {
		t.Run(fmt.Sprintf("q%02d", i+1), func(t *testing.T) {
			written, forMySQL := query, func(query string) string { return mysqlsNulls.ReplaceAllString(query, "$1$2") }
			form, want := "as written", judge.expect(forMySQL(query))
			if want.err != nil {
				for _, spelling := range mysqlSpellings {
					query = regexp.MustCompile(spelling[0]).ReplaceAllString(query, spelling[1])
				}
				form, want = "respelled", judge.expect(forMySQL(query))
			}
			if beyondMySQL.MatchString(forMySQL(query)) {
				rows, fault := faultBesideDuckDB(duck, written, router.ask(query))
				if fault != "" {
					t.Fatal(fault)
				}
				t.Logf("%d rows equal DuckDB's", rows)
				tally["equal to DuckDB's"]++
				return
			}
			if want.err != nil {
				tally["refused by MySQL"]++
				t.Skip(want.err)
			}
			if fault := want.fault(router.ask(query)); fault != "" {
				t.Fatalf("%s: %s", form, fault)
			}
			if tally["equal, "+form]++; len(want.rows) == 0 {
				tally["with no rows"]++
			}
		})
	}
	t.Log(tally)
	if tally["refused by MySQL"] > 10 {
		t.Error("MySQL answers too few of the queries for the test to mean much")
	}
}
