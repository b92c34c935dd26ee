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
		w.change(t.Insert(t.Rows(random, 101, rows)...))
		w.change("DELETE FROM "+t.Name+" WHERE id < 4", "UPDATE "+t.Name+" SET id = id + 1000 WHERE id < 9")
		for _, row := range t.Rows(random, 10, 4) {
			w.change(t.Update(row))
		}
	}
	w.holdsAll(tables, "by log")
	if s := w.status(); s.Copied != int64(rows*len(tables)) {
		w.Errorf("a second copy has stood in for the log: %+v", s)
	}
}

func TestEveryUnfitValueAsNull(t *testing.T) {
	onEachSource(t, func(w *world) {
		table := &randomtable.Table{Name: "t", Engine: w.source.Server.Engine}
		var names []string
		for _, typ := range randomtable.Types(table.Engine) {
			// A bare numeric is read as it is, and only its target has no room.
			if typ.Unfit != nil && typ.Declared != "numeric" {
				typ.Values = typ.Unfit
				names = append(names, fmt.Sprint("c", len(names)))
				table.Columns = append(table.Columns, randomtable.Column{Type: typ, Name: names[len(names)-1]})
			}
		}
		random := rand.New(rand.NewPCG(1, 0))
		w.change(table.Create(), table.Insert(table.Rows(random, 1, 5)...))
		w.exec(table.CreateTarget())
		w.run("invalid_as_null: true\n" + plain)
		nulls := "SELECT COUNT(*) FROM t WHERE " + strings.Join(names, " IS NULL AND ") + " IS NULL"
		w.shows(nulls, "5")
		w.change(table.Insert(table.Rows(random, 11, 5)...))
		w.shows(nulls, "10")
	})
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
