package randomtable

import (
	"math/rand/v2"
	"slices"
	"testing"

	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestServersTakeEveryTypeAndValue(t *testing.T) {
	for _, server := range []*testenv.Server{testenv.MySQL(t), testenv.Postgres(t)} {
		random, engine, d := rand.New(rand.NewPCG(1, 1)), server.Engine, server.NewDatabase(t)
		types := Types(engine)
		for i := range types {
			types[i].Values = slices.Concat(types[i].Values, types[i].Unfit)
		}
		d.Exec(t, Setup(engine))
		for _, table := range Deal(random, engine, types, 10) {
			d.Exec(t, table.Create(), table.Insert(table.Rows(random, 1, 30)...), table.Update(table.Rows(random, 1, 1)[0]))
			if rows, err := table.Read(t.Context(), d.DB, engine); err != nil || len(rows) != 30 {
				t.Errorf("%s has %d rows: %v", table.Create(), len(rows), err)
			}
		}
	}
}
