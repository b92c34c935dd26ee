package rewrite

import "kintsugi/schema"

// DuckDB is the dialect of the router's own engine, and of embedded shards.
var DuckDB = &Dialect{
	Name: "duckdb", Engine: schema.DuckDB,
	Embedded: true, TransactionalDDL: true, SamplesPages: true,
	Costs:      Costs{RoundTrip: 700, SendRow: 0.02, SendCell: 0.09, ReceiveRow: 0.02, ReceiveCell: 0.06, Join: 0.01, Group: 0.02},
	MostListed: 2000,
	collates:   onlyBytewise,
	guards:     guards{deleteWithoutCascade: "DELETE"},
}
