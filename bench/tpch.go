package bench

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

var tpch = &suite{
	name: "TPC-H", generate: generateTPCH,
	note: "The rows and queries are those of DuckDB's dbgen. These results are not comparable with published TPC-H results.",
}

const replicated = "{replicated: true}"

// notNull spells a list of columns, of which none may be NULL, and their primary key.
func notNull(key, columns string) string {
	return strings.ReplaceAll(columns+", ", ", ", " NOT NULL, ") + "PRIMARY KEY (" + key + ")"
}

var lineitem = table{
	name: "lineitem", placement: "{hash: l_orderkey}", indexes: []string{"l_partkey, l_suppkey"},
	checksum: "COUNT(*), SUM(l_partkey), SUM(l_extendedprice), MAX(l_shipdate), SUM(LENGTH(l_comment))",
	columns: notNull("l_orderkey, l_linenumber", "l_orderkey BIGINT, l_partkey INT, l_suppkey INT, l_linenumber INT, "+
		"l_quantity DECIMAL(15,2), l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2), "+
		"l_returnflag VARCHAR(1), l_linestatus VARCHAR(1), l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, "+
		"l_shipinstruct VARCHAR(25), l_shipmode VARCHAR(10), l_comment VARCHAR(44)"),
}

var tpchTables = []table{
	lineitem,
	{name: "orders", placement: "{hash: o_orderkey}", indexes: []string{"o_custkey"},
		columns: notNull("o_orderkey", "o_orderkey BIGINT, o_custkey INT, o_orderstatus VARCHAR(1), o_totalprice DECIMAL(15,2), "+
			"o_orderdate DATE, o_orderpriority VARCHAR(15), o_clerk VARCHAR(15), o_shippriority INT, o_comment VARCHAR(79)")},
	{name: "customer", placement: "{hash: c_custkey}",
		columns: notNull("c_custkey", "c_custkey INT, c_name VARCHAR(25), c_address VARCHAR(40), c_nationkey INT, c_phone VARCHAR(15), "+
			"c_acctbal DECIMAL(15,2), c_mktsegment VARCHAR(10), c_comment VARCHAR(117)")},
	{name: "part", placement: "{hash: p_partkey}",
		columns: notNull("p_partkey", "p_partkey INT, p_name VARCHAR(55), p_mfgr VARCHAR(25), p_brand VARCHAR(10), p_type VARCHAR(25), "+
			"p_size INT, p_container VARCHAR(10), p_retailprice DECIMAL(15,2), p_comment VARCHAR(23)")},
	{name: "partsupp", placement: "{hash: ps_partkey}", indexes: []string{"ps_suppkey"},
		columns: notNull("ps_partkey, ps_suppkey", "ps_partkey INT, ps_suppkey INT, ps_availqty INT, ps_supplycost DECIMAL(15,2), ps_comment VARCHAR(199)")},
	{name: "supplier", placement: replicated,
		columns: notNull("s_suppkey", "s_suppkey INT, s_name VARCHAR(25), s_address VARCHAR(40), s_nationkey INT, s_phone VARCHAR(15), "+
			"s_acctbal DECIMAL(15,2), s_comment VARCHAR(101)")},
	{name: "nation", placement: replicated, columns: notNull("n_nationkey", "n_nationkey INT, n_name VARCHAR(25), n_regionkey INT, n_comment VARCHAR(152)")},
	{name: "region", placement: replicated, columns: notNull("r_regionkey", "r_regionkey INT, r_name VARCHAR(25), r_comment VARCHAR(152)")},
}

func generateTPCH(ctx context.Context, db *sql.DB, scale float64, _ string) (*dataset, error) {
	// With under some 200 suppliers, dbgen gives a few parts the same supplier twice.
	if err := execAll(ctx, db, fmt.Sprintf("CALL dbgen(sf = %v)", scale),
		"DELETE FROM partsupp WHERE rowid NOT IN (SELECT min(rowid) FROM partsupp GROUP BY ps_partkey, ps_suppkey)"); err != nil {
		return nil, err
	}
	rows, err := fetch(ctx, db, "SELECT query_nr, query FROM tpch_queries() ORDER BY query_nr")
	data := &dataset{tables: slices.Clone(tpchTables)}
	for _, row := range rows {
		data.queries = append(data.queries, query{"Q" + row[0].String, strings.TrimRight(row[1].String, "; \n")})
	}
	return data, err
}
