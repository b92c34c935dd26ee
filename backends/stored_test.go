package backends_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

func each[T any](value func(T) schema.Value, items ...T) (values []schema.Value) {
	for _, item := range items {
		values = append(values, value(item))
	}
	return values
}

func instant(text string) schema.Value {
	if at, err := time.Parse(time.DateOnly, text); err == nil {
		return schema.DateValue(at.Unix() / 86400)
	}
	at, _ := time.Parse(time.DateTime, text)
	return schema.DateTimeValue(at.UnixMicro())
}

type limits struct {
	t      schema.Type
	values []schema.Value
}

func typeLimits(t testing.TB) []limits {
	const longestTime = (838*3600 + 59*60 + 59) * 1e6
	integers := func(base schema.Base, unsigned bool, values ...int64) limits {
		return limits{schema.Type{Base: base, Unsigned: unsigned}, each(schema.IntValue, values...)}
	}
	texts := func(base schema.Base, length int, name string, values ...string) limits {
		return limits{schema.Type{Base: base, Length: length, Collation: collation(t, name)}, each(schema.TextValue, values...)}
	}
	bytes := func(base schema.Base, length int, values ...string) limits {
		return limits{schema.Type{Base: base, Length: length}, each(schema.BytesValue, values...)}
	}
	nines := func(n int) string { return strings.Repeat("9", n) }
	const ci = "utf8mb4_0900_ai_ci"
	return []limits{
		integers(schema.TinyInt, false, -128, 127), integers(schema.TinyInt, true, 0, 255),
		{schema.Type{Base: schema.TinyInt, Flag: true}, each(schema.IntValue, 0, 1, 7)},
		integers(schema.SmallInt, false, math.MinInt16, math.MaxInt16), integers(schema.SmallInt, true, math.MaxUint16),
		integers(schema.MediumInt, false, -1<<23, 1<<23-1), integers(schema.MediumInt, true, 1<<24-1),
		integers(schema.Int, false, math.MinInt32, math.MaxInt32), integers(schema.Int, true, math.MaxUint32),
		integers(schema.BigInt, false, math.MinInt64, math.MaxInt64), integers(schema.Year, false, 0, 1901, 2155),
		{schema.Type{Base: schema.BigInt, Unsigned: true}, each(schema.UintValue, 0, 1<<63, math.MaxUint64)},
		{schema.Type{Base: schema.Bit, Length: 1}, each(schema.UintValue, 0, 1)},
		{schema.Type{Base: schema.Bit, Length: 64}, each(schema.UintValue, 0x31, math.MaxUint64)},
		{schema.DecimalType(4, 2), each(decimal, "-99.99", "0.00", "0.01", "99.99")},
		{schema.DecimalType(9, 9), each(decimal, "-0."+nines(9), "0.000000001", "0.000010000")},
		{schema.DecimalType(18, 0), each(decimal, nines(18), "-100000000")},
		{schema.DecimalType(38, 0), each(decimal, nines(38), "-"+nines(38), "18446744073709551616")},
		{schema.DecimalType(38, 30), each(decimal, nines(8)+"."+nines(30), "-0."+strings.Repeat("0", 29)+"1")},
		{schema.Type{Base: schema.Float}, each(schema.FloatValue, float64(float32(0.1)), 16777215, -math.MaxFloat32, math.SmallestNonzeroFloat32)},
		{schema.Type{Base: schema.Double}, each(schema.FloatValue, 0, 0.1+0.2, math.MaxFloat64, -math.SmallestNonzeroFloat64, 1e22)},
		texts(schema.Char, 4, ci, "", " a", "😀😀😀😀"),
		texts(schema.VarChar, 20, ci, "a  ", `\N`, "\\.\n\t\r'\"\\\x1a", "twelve bytes", "thirteen byte"),
		texts(schema.VarChar, 5, "latin1_swedish_ci", "é€"), texts(schema.VarChar, 5, "ascii_bin", "~"),
		texts(schema.VarChar, 5, "utf8mb3_general_ci", "中"), texts(schema.VarChar, 1000, "utf8mb4_0900_bin", strings.Repeat("😀", 1000)),
		texts(schema.TinyText, 255, ci, strings.Repeat("x", 255)), texts(schema.Text, 65535, ci, strings.Repeat("x", 65535)),
		texts(schema.MediumText, 1<<24-1, ci, strings.Repeat("é", 1<<20), strings.Repeat("y", 100)), texts(schema.LongText, 1<<32-1, ci, "z"),
		{schema.Type{Base: schema.Enum, Collation: schema.DefaultCollation, Members: []string{"2", "1", `it's \`, ""}}, each(schema.TextValue, "1", `it's \`, "")},
		{schema.Type{Base: schema.Set, Collation: schema.DefaultCollation, Members: []string{"b", "a"}}, each(schema.TextValue, "", "b,a")},
		bytes(schema.Binary, 3, "a\x00\x00", "   "), bytes(schema.VarBinary, 8, "", "\x00\xff\\'"), bytes(schema.TinyBlob, 255, "\x80"),
		bytes(schema.Blob, 65535, strings.Repeat("\xfe", 65535)), bytes(schema.MediumBlob, 1<<24-1, "\x00"), bytes(schema.LongBlob, 1<<32-1, "\n"),
		{schema.Type{Base: schema.Date}, each(instant, "0001-01-01", "1582-10-10", "1969-12-31", "9999-12-31")},
		{schema.Type{Base: schema.DateTime}, each(instant, "0001-01-01 00:00:00", "2024-03-31 02:30:00")},
		{schema.Type{Base: schema.DateTime, Scale: 6}, each(instant, "1969-12-31 23:59:59.000001", "9999-12-31 23:59:59.999999")},
		{schema.Type{Base: schema.Timestamp, Scale: 3}, each(instant, "1970-01-01 00:00:01", "2038-01-19 03:14:07.999")},
		{schema.Type{Base: schema.Time}, each(schema.TimeValue, -longestTime, 0, longestTime)},
		{schema.Type{Base: schema.Time, Scale: 6}, each(schema.TimeValue, -1, longestTime-1)},
		{schema.Type{Base: schema.JSON}, each(schema.JSONValue, `null`, `"\u0000é\n\\"`, `{"b": [1, 2.5, 100.0], "aa": 18446744073709551615}`)},
	}
}

// limitsTable has a column of each type, with that type's values and then NULLs.
func limitsTable(t testing.TB) (*schema.Table, [][]schema.Value) {
	var types []schema.Type
	rows := [][]schema.Value{row(0), row(1), row(2), row(3), row(4), row(5)}
	for _, column := range typeLimits(t) {
		types = append(types, column.t)
		for i := range rows {
			rows[i] = append(rows[i], append(column.values, make([]schema.Value, len(rows))...)[i])
		}
	}
	return keyed("limits", types...), rows
}

func TestEveryTypeMakesTheRoundTrip(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table, rows := limitsTable(t)
		for i, column := range table.Columns {
			if column.Type.Base != schema.JSON {
				table.Indexes = append(table.Indexes, schema.Index{Name: column.Name, Columns: []int{i}})
			}
		}
		s.create(table)
		must(t, s.fill(table, rows...))
		s.wantRows(table, rows...)
		s.run(s.Dialect().Analyze(table)...)
		s.run(s.Dialect().Truncate(table)...)
		s.wantRows(table)
		s.run(s.Dialect().DropTable(table)...)
		_, err := s.scan(table)
		wantError(t, err, 1146, "limits")
		wantError(t, s.fill(table, rows...), 1146, "limits")
	})
}

func TestOnlyPostgresRefusesNulAndYearZero(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table := keyed("t", varchar, schema.Type{Base: schema.Date})
		s.create(table)
		nul, ancient := row(1, schema.TextValue("a\x00b"), schema.Value{}), row(2, schema.Value{}, instant("0000-01-01"))
		if s.engine == schema.Postgres {
			wantError(t, s.fill(table, nul), 1366, "c1", "NUL")
			wantError(t, s.fill(table, ancient), 1292, "c2", "year 0")
			return
		}
		must(t, s.fill(table, nul, ancient))
		s.wantRows(table, nul, ancient)
	})
}

func TestTextKeysAreUniqueByCollation(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		for i, c := range []struct {
			collation, first, second string
			equal                    bool
		}{
			{"utf8mb4_0900_ai_ci", "Straße", "STRASSE", true},
			{"utf8mb4_0900_ai_ci", "a", "a ", false},
			{"utf8mb4_general_ci", "é", "E  ", true},
			{"utf8mb4_0900_as_cs", "a", "A", false},
			{"utf8mb4_bin", "a", "a ", true},
			{"utf8mb4_0900_bin", "a", "A", false},
		} {
			table := keyed(fmt.Sprint("t", i), schema.TextType(500, collation(t, c.collation)))
			key := schema.Index{Name: "code", Columns: []int{1}, Unique: true}
			table.Indexes = append(table.Indexes, key)
			s.create(table)
			must(t, s.fill(table, row(1, schema.TextValue(c.first)), row(2, schema.Value{}), row(3, schema.Value{})))
			second := [][]schema.Value{row(4, schema.TextValue("other")), row(5, schema.TextValue(c.second))}
			if !c.equal {
				must(t, s.fill(table, second...))
				continue
			}
			wantError(t, s.fill(table, second...), 1062, "Duplicate entry '"+c.second+"' for key '"+table.Name+".code'")
			s.run(s.Dialect().DropIndex(table, key)...)
			must(t, s.fill(table, second...))
			again, err := s.Dialect().CreateIndex(table, key)
			must(t, err)
			wantError(t, s.Exec(t.Context(), again[0]), 1062)
		}
	})
}

func TestDuplicateIsNamedAndAddsNothing(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		table := keyed("Orders", schema.Type{Base: schema.Date, NotNull: true})
		table.Indexes[0].Columns = []int{0, 1}
		s.create(table)
		var rows [][]schema.Value
		for i := range 5000 {
			rows = append(rows, row(i, instant("2024-02-29")))
		}
		wantError(t, s.fill(table, append(rows, rows[4321])...), 1062, "Duplicate entry '4321-2024-02-29' for key 'Orders.PRIMARY'")
		s.wantRows(table)
	})
}

func TestAwkwardNamesDoNotClash(t *testing.T) {
	on(t, engines, func(t *testing.T, s *shard) {
		long := strings.Repeat("n", 63)
		for i, name := range []string{"t", "T", "t_pkey", "pg_class", "a$b", long + "1", long + "2", "kintsugi$format"} {
			table, want := keyed(name), row(i)
			for j, column := range []string{"a", "a$w", "xmin", "rowid", long + "1", long + "2", long[:62], "q\"`'"} {
				table.Columns = append(table.Columns, schema.Column{Name: column, Type: varchar})
				table.Indexes = append(table.Indexes, schema.Index{Name: column, Columns: []int{j + 1}, Unique: j%2 == 0})
				want = append(want, schema.TextValue(fmt.Sprint(i, j)))
			}
			s.create(table)
			must(t, s.fill(table, want))
			s.wantRows(table, want)
			for _, index := range table.Indexes {
				s.run(s.Dialect().DropIndex(table, index)...)
			}
			must(t, s.fill(table, want))
		}
	})
}

func TestNamesAndLiteralsStayData(t *testing.T) {
	awkward := rapid.RuneFrom([]rune("'\"`\\;-/*#?$%_{}() \n\r\t\x1aaNé中"))
	on(t, engines, func(t *testing.T, s *shard) {
		for seed := range 60 {
			name := "n" + rapid.StringOfN(awkward, 0, 12, -1).Example(seed) + "n"
			text := schema.TextValue(rapid.StringOfN(rapid.OneOf(awkward, rapid.Rune()), 0, 30, -1).Example(seed))
			bytes := schema.BytesValue(string(rapid.SliceOfN(rapid.Byte(), 0, 20).Example(seed)))
			table := keyed(name, varchar, schema.Type{Base: schema.Blob})
			table.Columns[1].Name = name
			textSQL, printable := s.Dialect().Literal(text, varchar)
			bytesSQL, _ := s.Dialect().Literal(bytes, table.Columns[2].Type)
			if !printable {
				continue
			}
			alias := s.Dialect().Identifier(name)
			got, err := s.query("SELECT "+alias+", b FROM (SELECT "+textSQL+" AS "+alias+", "+bytesSQL+" AS b) x", table.Types()[1:]...)
			if err != nil || got[0][0] != text || got[0][1] != bytes {
				t.Fatalf("%q and %q as %q came back as %v, %v", text.Text(), bytes.Text(), name, got, err)
			}
			if seed%4 == 0 {
				s.create(table)
				must(t, s.fill(table, row(1, text, bytes)))
				s.wantRows(table, row(1, text, bytes))
				s.run(s.Dialect().DropTable(table)...)
			}
		}
	})
}

func TestEveryEngineRefusesTheSameTables(t *testing.T) {
	unique := func(typ schema.Type) *schema.Table {
		table := keyed("t", typ)
		table.Indexes = append(table.Indexes, schema.Index{Name: "k", Columns: []int{1}, Unique: true})
		return table
	}
	for _, engine := range engines {
		for number, table := range map[uint16]*schema.Table{
			1235: keyed("t", schema.DecimalType(39, 2)),
			1170: unique(schema.Type{Base: schema.Text, Collation: schema.DefaultCollation}),
			1071: unique(schema.TextType(769, schema.DefaultCollation)),
			3152: unique(schema.Type{Base: schema.JSON}),
		} {
			_, err := rewrite.Newest(engine).CreateTable(table)
			wantError(t, err, number, "c1")
		}
	}
}
