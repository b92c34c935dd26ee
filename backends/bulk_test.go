package backends_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"pgregory.net/rapid"

	"kintsugi/backends"
	"kintsugi/schema"
	"kintsugi/testenv"
)

// manyRows is enough, in any table, for a fill to take its engine's bulk route.
const manyRows = 4096

func (s *shard) sessionCount(name string) string {
	s.t.Helper()
	rows, err := s.query("SHOW SESSION STATUS LIKE '"+name+"'", varchar, varchar)
	must(s.t, err)
	return rows[0][1].Text()
}

func TestEveryTypeSurvivesMySQLsFile(t *testing.T) {
	s := newShard(t, schema.MySQL)
	awkward := limits{varchar, each(schema.TextValue, "NULL", "\ufeffa", "a\x00b", `a\`, "\r", "", `"a"`)}
	for i, column := range append(typeLimits(t), awkward) {
		table := keyed(fmt.Sprint("t", i), column.t)
		rows, values := make([][]schema.Value, manyRows), append(column.values, make([]schema.Value, manyRows)...)
		for id := range rows {
			rows[id] = row(id, values[id])
		}
		s.create(table)
		inserts := s.sessionCount("Com_insert")
		must(t, s.fill(table, rows...))
		s.wantRows(table, rows...)
		binary := column.t.Kind() == schema.KindBytes || column.t.Base == schema.Bit
		if inserted := s.sessionCount("Com_insert") != inserts; inserted != binary {
			t.Errorf("%s: filled by INSERT: %t", column.t, inserted)
		}
	}
}

func numbered(value schema.Value) (rows [][]schema.Value) {
	for id := range manyRows {
		rows = append(rows, row(id, value))
	}
	return rows
}

func TestWarningOfMySQLsFileIsAnError(t *testing.T) {
	s, table := newShard(t, schema.MySQL), keyed("t", varchar)
	s.create(table)
	rows := numbered(schema.TextValue("a"))
	wantError(t, s.fill(table, append(rows, row(-1, schema.TextValue(strings.Repeat("a", 41))))...), 1406, "c1")
	s.wantRows(table)
	must(t, s.fill(table, rows...))
	if loads := s.sessionCount("Com_load"); loads != "2" {
		t.Errorf("%s files were sent, want 2", loads)
	}
}

func TestMySQLWithoutLocalFilesIsFilled(t *testing.T) {
	database := testenv.PrivateMySQL(t).NewDatabase(t)
	database.Exec(t, "SET GLOBAL local_infile = 0")
	s, table := shard{t: t, engine: schema.MySQL}.at(database.URL), keyed("t", varchar)
	s.create(table)
	rows := numbered(schema.TextValue("a"))
	must(t, s.fill(table, rows...))
	s.wantRows(table, rows...)
}

func TestDecimalsOfEveryScaleReachPostgres(t *testing.T) {
	s := newShard(t, schema.Postgres)
	for scale := range 31 {
		table := keyed(fmt.Sprint("t", scale), schema.DecimalType(schema.MaxDigits, scale))
		s.create(table)
		var rows [][]schema.Value
		for digits := range int32(schema.MaxDigits) {
			power := decimal128.GetScaleMultiplier(int(digits))
			for _, n := range []decimal128.Num{power, power.Negate(), power.Sub(decimal128.FromI64(1)), power.Add(decimal128.FromI64(7))} {
				rows = append(rows, row(len(rows), schema.DecimalValue(n, scale)))
			}
		}
		must(t, s.fill(table, rows...))
		s.wantRows(table, rows...)
	}
}

func TestIntegerPastItsColumnIsRefused(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table := keyed("t", schema.Type{Base: schema.SmallInt})
		s.create(table)
		if s.fill(table, numbered(schema.IntValue(1<<16+1))...) == nil {
			t.Error("the fill succeeded")
		}
		s.wantRows(table)
	})
}

func TestTakeCopiesAnyRowsOfASlice(t *testing.T) {
	table, rows := limitsTable(t)
	types := table.Types()
	whole, err := batches(types, rows...).Next()
	must(t, err)
	for from := range rows {
		slice := whole.NewSlice(int64(from), whole.NumRows())
		picked := rapid.SliceOfN(rapid.IntRange(0, len(rows)-1-from), 8, 8).Example(from)
		taken := backends.Take(slice, types, picked)
		for i, at := range picked {
			if !slices.Equal(backends.Row(nil, taken, i, types), rows[from+at]) {
				t.Errorf("row %d of those from %d is not row %d", i, from, from+at)
			}
		}
	}
}
