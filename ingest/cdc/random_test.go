package cdc_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv/randomtable"
)

var schemas = flag.Uint64("schemas", 1, "how many seeds TestRandomSchemas tries on each engine")

// Each schema has every column type of its engine once, with the values at its edges.
func TestRandomSchemas(t *testing.T) {
	t.Parallel()
	for seed := range *schemas {
		for _, engine := range []schema.Engine{schema.MySQL, schema.Postgres} {
			t.Run(fmt.Sprint(engine, "/", seed), func(t *testing.T) {
				layouts := []string{"e", "m", "p"}
				newWorld(t, engine, layouts[seed%3], "").followRandomSchema(rand.New(rand.NewPCG(seed, 0)))
			})
		}
	}
}

func (w *world) followRandomSchema(random *rand.Rand) {
	const width, rows = 14, 24
	engine := w.source.Server.Engine
	// The router has no such collation, and says so.
	types := slices.DeleteFunc(randomtable.Types(engine), func(t randomtable.Type) bool { return strings.Contains(t.Declared, "german2") })
	tables := randomtable.Deal(random, engine, types, width)
	w.change(randomtable.Setup(engine))
	var mappings []string
	for _, t := range tables {
		w.change(t.Create(), t.Insert(t.Rows(random, 1, rows)...))
		if !w.isMySQL() {
			w.change("ALTER TABLE " + t.Name + " REPLICA IDENTITY FULL")
		}
		w.exec(t.CreateTarget())
		mappings = append(mappings, "{from: "+t.Name+"}")
	}
	w.run("chunk_rows: 17\ntables: [" + strings.Join(mappings, ", ") + "]")
	w.holdsAll(tables, "by copy")
	for _, t := range tables {
		w.change(t.Insert(t.Rows(random, 101, rows)...), "DELETE FROM "+t.Name+" WHERE id < 4", "UPDATE "+t.Name+" SET id = id + 1000 WHERE id < 9")
		for _, row := range t.Rows(random, 10, 4) {
			w.change(t.Update(row))
		}
	}
	w.holdsAll(tables, "by log")
	if s := w.status(); s.Copied != int64(rows*len(tables)) {
		w.Errorf("a second copy has stood in for the log: %+v", s)
	}
}

func (w *world) holdsAll(tables []*randomtable.Table, how string) {
	w.Helper()
	for _, t := range tables {
		want, err := t.Read(w.Context(), w.source.DB, t.Engine)
		w.must(err)
		w.eventually(func() string {
			got, err := t.Read(w.Context(), w.db, schema.MySQL)
			if err != nil {
				return how + ": " + err.Error()
			}
			if difference := t.Difference(want, got); difference != "" {
				return how + ": " + difference
			}
			return ""
		})
	}
}
