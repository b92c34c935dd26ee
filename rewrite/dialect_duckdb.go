package rewrite

import (
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// DuckDB is the dialect of the router's own engine, and of embedded shards.
var DuckDB = &Dialect{
	Name: "duckdb", Engine: schema.DuckDB,
	Embedded: true, TransactionalDDL: true, SamplesPages: true,
	Costs:      Costs{RoundTrip: 700, SendRow: 0.02, SendCell: 0.09, ReceiveRow: 0.02, ReceiveCell: 0.06, Join: 0.01, Group: 0.02},
	MostListed: 2000,
	collates:   onlyBytewise,
	guards:     guards{deleteWithoutCascade: "DELETE"},
}

// FormatTable holds the version of an embedded file's stored forms. Reading it also takes a snapshot of the file.
const FormatTable = "kintsugi$format"

// SnapshotFiles has the open transaction take its snapshots of some embedded files now. DuckDB would wait until it reads each.
func SnapshotFiles(files []string) string {
	tables := algebra.Map(files, func(file string) string { return DuckDB.Identifier(file) + ".main." + DuckDB.Identifier(FormatTable) })
	return "FROM " + strings.Join(tables, " UNION ALL FROM ")
}
