package load

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

var inferredFiles = flag.Int("inferred-files", 1500, "how many random files TestInferredTypesChangeNoValue loads")

// created loads a file as --create does, and gives the table, its rows and the notes.
func created(t *testing.T, content string, options Options) (table *schema.Table, rows [][]string, notes []string, err error) {
	t.Helper()
	j := jobOf(t, content, options)
	j.Note = func(note string) { notes = append(notes, note) }
	if table, err = j.infer(t.Context()); err != nil {
		return nil, nil, notes, err
	}
	passed, err := j.eachRow(t.Context(), j.sources[0], table, j.rejects.take, func(row transfer.Row, _ *part, _ int64) error {
		var values []string
		for i, v := range row.Values {
			spelled := "NULL"
			if !v.IsNull() {
				spelled = strings.Clone(schema.Format(v, table.Columns[i].Type))
			}
			values = append(values, spelled)
		}
		rows = append(rows, values)
		return nil
	})
	return table, rows, append(notes, passed...), err
}

// meant is a value as a file has it, and what its writer meant by it. A code has neither a number nor a moment.
type meant struct {
	written, number, moment string
}

// keptBy reports that a column gives the value back, as the text or as what it meant.
func (m meant) keptBy(typ schema.Type, stored string) bool {
	switch kind := typ.Kind(); {
	case kind == schema.KindText:
		return stored == m.written
	case kind.Numeric():
		want, isNumber := new(big.Rat).SetString(m.number)
		got, _ := new(big.Rat).SetString(stored)
		return isNumber && want.Cmp(got) == 0
	}
	shortest := func(moment string) string {
		if strings.Contains(moment, ".") {
			moment = strings.TrimSuffix(strings.TrimRight(moment, "0"), ".")
		}
		return strings.TrimSuffix(moment, " 00:00:00")
	}
	return m.moment != "" && shortest(stored) == shortest(m.moment)
}

// writer makes the values of a file, in one country's way.
type writer struct {
	*rand.Rand
	delimiter              rune
	mark, group, dayLayout string
}

func (w writer) digits(count int) string {
	out := []byte{byte('1' + w.IntN(9))}
	for len(out) < count {
		out = append(out, byte('0'+w.IntN(10)))
	}
	return string(out)
}

func (w writer) number(whole, scale int, grouped bool) meant {
	sign, digits, fraction := []string{"", "", "-"}[w.IntN(3)], w.digits(whole), w.digits(scale + 1)[1:]
	written := digits
	for at := len(digits) - 3; grouped && at > 0; at -= 3 {
		written = written[:at] + w.group + written[at:]
	}
	return meant{written: strings.TrimSuffix(sign+written+w.mark+fraction, w.mark), number: sign + digits + "." + fraction + "0"}
}

func (w writer) moment(layout, clock string) meant {
	at := time.Unix(w.Int64N(4e9), w.Int64N(1e9)).UTC()
	return meant{written: at.Format(layout + clock), moment: at.Format(time.DateOnly + clock)}
}

func (w writer) code(format string, lengths ...int) meant {
	for _, length := range lengths {
		format = strings.Replace(format, "#", w.digits(length), 1)
	}
	return meant{written: format}
}

// kind picks what a column holds.
func (w writer) kind() func() meant {
	whole, scale, grouped := 1+w.IntN([]int{4, 9, 45}[w.IntN(3)]), w.IntN([]int{4, 4, 35}[w.IntN(3)]), w.IntN(3) == 0
	// Between commas, 1.234 is by convention no thousand.
	grouped = grouped && (w.delimiter != ',' || w.group != ".")
	clock := strings.TrimSuffix(" 15:04:05."+strings.Repeat("0", w.IntN(10)), ".")
	kinds := []func() meant{
		func() meant { return w.number(1+w.IntN(whole), scale, grouped) },
		func() meant { return w.number(whole, w.IntN(scale+1), grouped) },
		func() meant { return w.number(whole, 0, grouped) },
		func() meant {
			n := w.number(1, scale, false)
			power := fmt.Sprintf("e%+d", w.IntN(20*whole)-10*whole)
			return meant{written: n.written + power, number: n.number + power}
		},
		func() meant {
			n := strconv.FormatFloat(w.NormFloat64()/1e4, 'g', -1, 64)
			return meant{written: strings.Replace(n, ".", w.mark, 1), number: n}
		},
		func() meant { return w.moment(w.dayLayout, "") },
		func() meant { return w.moment(w.dayLayout, clock) },
		func() meant {
			at := w.moment("", clock).written[1:]
			return meant{written: at, moment: at}
		},
		func() meant { return w.code("0#", whole) },
		func() meant { return w.code("+#", whole) },
		func() meant { return w.code("#E#", 1+w.IntN(3), 1) },
		func() meant { return w.code("1#.1#.1#.1#", 2, 2, 2, 2) },
		func() meant { return w.code("#.#.#", 1, 1+w.IntN(2), 1+w.IntN(2)) },
		func() meant { return w.code("#:#:20#", 1, 1, 2) },
		func() meant { return w.code("#-#-#", 3, 2, 4) },
		func() meant { return w.code("# # #", 1+w.IntN(3), 3, 3) },
		func() meant { return w.code("#.", 2) },
		func() meant { return w.code("#,#,#", 1, 2, 1) },
	}
	return kinds[w.IntN(len(kinds))]
}

func randomFile(seed uint64) (content string, values [][]meant) {
	random := rand.New(rand.NewPCG(seed, 0))
	w := []writer{
		{random, ',', ".", ",", time.DateOnly}, {random, ',', ".", ",", "1/2/2006"}, {random, '\t', ".", ",", "Jan 2, 2006"},
		{random, ';', ",", ".", "02.01.2006"}, {random, ';', ",", "\u00a0", "02/01/2006"}, {random, '\t', ",", ".", "2-1-2006"},
		{random, ';', ".", "'", "2.1.2006"}, {random, ',', ",", ".", time.DateOnly}, {random, '|', ".", ",", "2006/01/02"},
	}[random.IntN(9)]
	values = make([][]meant, 1+w.IntN(6))
	lines := make([][]string, 1+len(values))
	for column := range 2 + w.IntN(2) {
		lines[0] = append(lines[0], fmt.Sprint("c", column))
		usual, rare := w.kind(), w.kind()
		for row := range values {
			value := usual()
			// A stray of the same form as a number would be one for any reader.
			stray := rare()
			if row > 0 && w.IntN(12) == 0 && (!isNumber(stray.written) || !isNumber(value.written)) {
				value = stray
			}
			values[row], lines[row+1] = append(values[row], value), append(lines[row+1], value.written)
		}
	}
	var out strings.Builder
	file := csv.NewWriter(&out)
	file.Comma = w.delimiter
	_ = file.WriteAll(lines) // A Builder takes all.
	return out.String(), values
}

func TestInferredTypesChangeNoValue(t *testing.T) {
	asked, kinds := 0, map[schema.Base]int{}
	for seed := range uint64(*inferredFiles) {
		content, values := randomFile(seed)
		table, rows, _, err := created(t, content, Options{})
		if err != nil {
			asked++
			if !strings.Contains(err.Error(), "this may be") && !strings.Contains(err.Error(), "--non-data") {
				t.Fatalf("seed %d: %v, in\n%s", seed, err, content)
			}
			continue
		}
		if len(rows) != len(values) {
			t.Fatalf("seed %d: %d rows were read from\n%s", seed, len(rows), content)
		}
		for column, c := range table.Columns {
			kinds[c.Type.Base]++
			for row := range rows {
				if value := values[row][column]; !value.keptBy(c.Type, rows[row][column]) {
					t.Fatalf("seed %d: %s stores %q as %s, in\n%s", seed, c.Type, value.written, rows[row][column], content)
				}
			}
		}
	}
	t.Logf("%d of %d files needed a flag; the others' types: %v", asked, *inferredFiles, kinds)
	// Neither asking always nor text for all would do.
	if asked > *inferredFiles/3 {
		t.Errorf("%d files needed a flag", asked)
	}
	for _, base := range []schema.Base{schema.BigInt, schema.Decimal, schema.Double, schema.Date, schema.DateTime, schema.Time} {
		if kinds[base] < *inferredFiles/100 {
			t.Errorf("only %d columns became %s", kinds[base], schema.Type{Base: base})
		}
	}
}

// creation is a file, and a part of what --create makes of it: the columns, the rows and the notes, or the error.
type creation struct {
	content string
	options Options
	want    string
}

func checkCreations(t *testing.T, cases map[string]creation) {
	t.Helper()
	for name, c := range cases {
		table, rows, notes, err := created(t, c.content, c.options)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(strings.ReplaceAll(spellColumns(table), "`", ""), " ", rows, " ", notes)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestCodesThatLookLikeNumbers(t *testing.T) {
	const lists = "n,ids\n1,\"4,5\"\n2,\"6,20\"\n"
	checkCreations(t, map[string]creation{
		"addresses": {"ip;x\n172.116.200.101;1,5\n", Options{Decimal: "comma"},
			"ip varchar(255), x decimal(18,1) [[172.116.200.101 1.5]]"},
		"seats":           {"seat\n14E2\n77\n", Options{}, "[[14E2] [77]]"},
		"measures":        {"x\n14E2\n7.5\n", Options{}, "x double [[1400] [7.5]]"},
		"a long mantissa": {"x\n1.00000000000000000001e+2\n", Options{}, "x decimal(38,18) [[100.000000000000000001]]"},
		"lists": {lists, Options{},
			`line 3, column ids, value "6,20": this may be a number, or a list or a code; give --decimal comma`},
		"lists as text":    {lists, Options{Text: []string{"IDs"}}, "[[1 4,5] [2 6,20]]"},
		"lists as numbers": {lists, Options{Decimal: "comma"}, "[[1 4.50] [2 6.20]]"},
		"lists by prices":  {"ids,price\n\"101,102\",2.5\n", Options{}, `or --text "ids"`},
		"counts by prices": {"n,price\n\"1,102\",2.5\n", Options{}, "[[1102 2.5]]"},
		"versions":         {"v\n2.1\n2.10\n", Options{}, `value "2.10": this may be`},
		"thousands or not": {"a\tb\nx\t1.234\n", Options{}, "--decimal point to read 1.234, --decimal comma to read 1234"},
		"no such column":   {lists, Options{Text: []string{"x"}}, `--text "x" is none of the columns "n", "ids"`},
		"a stray word":     {"a,x\np,1\nq,2\nr,n/a\n", Options{}, `f, line 4: column x is text, since "n/a"`},
		"day numbers":      {"paid_on\n45300\n", Options{}, "which may be a spreadsheet's day numbers"},
		"no good row":      {"// list\n[\n{\n", Options{}, "f, line 1: the line is not a JSON object"},
		"short years":      {"d\n1/2/24\n", Options{}, "if it has dates with years of two digits, give --dates"},
		"nanoseconds":      {"t\n2024-01-01 00:00:00.123456789\n", Options{}, "t varchar(255)"},
		"rounded":          {"t\n2024-01-01 00:00:00.123456789\n", Options{Round: true}, "[[2024-01-01 00:00:00.123457]]"},
		"JSON strings":     {`{"a":"true","b":"2024-01-01"}` + "\n" + `{"b":"NULL"}`, Options{}, "a varchar(255), b varchar(255)"},
		"JSON documents": {`{"a":[0.1,18446744073709551615],"b":[0.12345678901234567890],"c":{"k":1,"k":2}}`, Options{},
			"a json, b varchar(255), c varchar(255)"},
	})
}
