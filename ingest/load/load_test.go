package load

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

var payments = &schema.Table{Name: "payments", Columns: []schema.Column{
	{Name: "id", Type: schema.Type{Base: schema.Int, NotNull: true}},
	{Name: "payer_name", Type: schema.TextType(12, schema.DefaultCollation)},
	{Name: "amount", Type: schema.DecimalType(24, 3)},
	{Name: "day", Type: schema.Type{Base: schema.Date}, Default: "'2000-01-01'"},
	{Name: "at", Type: schema.Type{Base: schema.DateTime, Scale: 1}},
}}

func jobOf(t *testing.T, text string, options Options) *job {
	t.Helper()
	j := &job{Options: options, dir: t.TempDir(), sources: []*source{{name: "f", stream: iotest.HalfReader(strings.NewReader(text))}}}
	j.Note = func(string) {}
	var err error
	if j.zone, err = options.check(); err != nil {
		t.Fatal(err)
	}
	return j
}

// rowsOf spells each row with its line, leaving out the columns that take their defaults. It ends in the error, if there is one.
func rowsOf(t *testing.T, text string, options Options) string {
	t.Helper()
	j := jobOf(t, text, options)
	var lines []string
	_, err := j.eachRow(t.Context(), j.sources[0], payments, func(bad *badRow) error {
		lines = append(lines, bad.Error())
		return nil
	}, func(row transfer.Row, _ *part, line int64) error {
		spelled := fmt.Sprint(line, ":")
		for i, v := range row.Values {
			switch {
			case row.TakesDefault(i):
			case v.IsNull():
				spelled += " NULL"
			default:
				spelled += " <" + schema.Format(v, payments.Columns[i].Type) + ">"
			}
		}
		lines = append(lines, spelled)
		return nil
	})
	if err != nil {
		lines = append(lines, "STOP "+err.Error())
	}
	return strings.Join(lines, "\n")
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const first, second = " <1> <Zoë> <1234.500> <2024-02-01>", " <2> NULL <-1.250> <2024-02-13>"
	const clean = "id,payer_name,amount,day\n1,Zoë,1234.5,2024-02-01\n2,,-1.25,2024-02-13\n"
	var utf16 string
	for _, r := range "\ufeff" + clean {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	for name, c := range map[string]struct {
		text    string
		lines   [2]int
		options Options
	}{
		"clean":          {clean, [2]int{2, 3}, Options{}},
		"gzip":           {zipped(clean), [2]int{2, 3}, Options{}},
		"BOM and CRLF":   {"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), [2]int{2, 3}, Options{}},
		"CR":             {strings.ReplaceAll(clean, "\n", "\r"), [2]int{2, 3}, Options{}},
		"UTF-16":         {utf16, [2]int{2, 3}, Options{}},
		"Windows":        {strings.Replace(clean, "ë", "\xeb", 1), [2]int{2, 3}, Options{Encoding: "latin1"}},
		"tabs":           {strings.ReplaceAll(clean, ",", "\t"), [2]int{2, 3}, Options{}},
		"spaces":         {strings.ReplaceAll(clean, ",", ", "), [2]int{2, 3}, Options{}},
		"trailing":       {strings.ReplaceAll(clean, "\n", ",\n"), [2]int{2, 3}, Options{}},
		"German":         {"sep=;\nPayments by day;;;\n\nID;Payer Name;AMOUNT;Day\n1;Zoë;1.234,50;01.02.2024\n;;;\n2;;-1,250;13.02.2024", [2]int{5, 7}, Options{}},
		"American":       {"day,amount,payerName,id\n2/1/2024,\"1,234.50\",Zoë,1\n2/13/2024 12:00 AM,−1.25,\\N,2.0\n", [2]int{2, 3}, Options{}},
		"months":         {"id|payer_name|amount|day\n1|Zoë|1 234,5|Thu, 1st February 2024\n2||-125e-2|Feb 13, 2024\n", [2]int{2, 3}, Options{}},
		"short years":    {"id,payer_name,amount,day\n1,Zoë,1234.5,1/2/24\n2,NA,-1.25,13-Feb-24\n", [2]int{2, 3}, Options{Dates: "dmy", Null: []string{"NA"}}},
		"joined files":   {"id,payer_name,amount,day\n1,Zoë,1234.5,20240201\nid,payer_name,amount,day\n2,,-1.25,2024/2/13\n", [2]int{2, 4}, Options{}},
		"no header":      {"x\n1;Zoë;x;1234.5;2024-02-01\n2;;y;-1.25;2024-02-13\n", [2]int{2, 3}, Options{Skip: 1, Columns: []string{"id", "payer_name", "-", "amount", "day"}}},
		"JSON Lines":     {`{"id":1,"payer_name":"Zo\u00eb","amount":1234.5,"day":"2024-02-01"}` + "\n\n" + `{"Day":"2024-02-13T00:00:00Z","ID":"2","payer_name":null,"amount":-1.250}`, [2]int{1, 3}, Options{}},
		"a JSON array":   {"[\n{\"id\":1,\"payer_name\":\"Zoë\",\n\"amount\":1234.5,\"day\":\"2024-02-01\"},\n{\"id\":2,\"payer_name\":null,\"amount\":-1.25,\"day\":\"2024-02-13\"}]\n", [2]int{2, 4}, Options{}},
		"an extra field": {"id,x,payer_name,amount,day\n1,a,Zoë,1234.5,2024-02-01\n2,b,,-1.25,2024-02-13\n", [2]int{2, 3}, Options{IgnoreExtra: true}},
	} {
		if got, want := rowsOf(t, c.text, c.options), fmt.Sprintf("%d:%s\n%d:%s", c.lines[0], first, c.lines[1], second); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestValuesAndBadRows(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"id,payer_name\n1,\"a\r\n\nb\"\n2,\"\"\n3,5\" disk\n4,\"\\N\"\nx,y\n", Options{},
			"2: <1> <a\r\n\nb>\n5: <2> <>\n6: <3> <5\" disk>\n7: <4> <\\N>\nf, line 8, column id, value \"x\": this is not a number"},
		{"id\tpayer_name\n1\t\"Best\" tea\n", Options{NoQuotes: true}, "2: <1> <\"Best\" tea>"},
		{"id,payer_name,day\n1,Li, Bo,\n2,a,\n3\n", Options{}, "f, line 2: the row's fields number 4, and the columns 3; put a value that holds ',' in quotes\n" +
			"3: <2> <a> NULL\nf, line 4: the row's fields number 1, and the columns 3"},
		{"id,payer_name\n1.5,a\n,b\n3000000000,c\n4,thirteen long\n5,\xeb\n", Options{}, `f, line 2, column id, value "1.5": int takes only whole numbers
f, line 3, column id, value "": the column cannot be NULL
f, line 4, column id, value "3000000000": Out of range value for int
f, line 5, column payer_name, value "thirteen long": Data too long for varchar(12)
f, line 6, column payer_name, value "\xeb": the text is not UTF-8; give --encoding, such as windows-1252`},
		{"id,day\n1,2023-02-29\n2,45000\n3,2024-01-01 08:00\n", Options{}, `f, line 2, column day, value "2023-02-29": Incorrect date value for date
f, line 3, column day, value "45000": this is not a date; write it as 2024-12-31; if it is a spreadsheet's day number, ` + formatAsDates + `
f, line 4, column day, value "2024-01-01 08:00": a date column would lose this time of day`},
		{"id,at\n1,2024-07-01T12:00:00.25Z\n2,7/31/2024 1:05 pm\n3,2024-07-01 12:00-0230\n", Options{TimeZone: "+01:00", Round: true},
			"2: <1> <2024-07-01 13:00:00.3>\n3: <2> <2024-07-31 13:05:00.0>\n4: <3> <2024-07-01 15:30:00.0>"},
		{"# exported\n{\"id\":1}\n", Options{}, "f, line 1: the line is not a JSON object\n2: <1>"},
		{"id,amount\n1,1.234\n", Options{}, "2: <1> <1.234>"},
		{"id,amount\n1,1.234\n2,\"0,5\"\n3,2.5\n", Options{}, "2: <1> <1234.000>\n3: <2> <0.500>\n" +
			`f, line 4, column amount, value "2.5": this is not a number with a decimal comma, as the file's others are; --decimal says which it has`},
		{`{"id":1,"amount":12345678901234567890.123}` + "\n{\"id\":\n[2]\n" + `{"id":3,"ID":4}` + "\n" + `{"amount":1}`, Options{},
			"1: <1> <12345678901234567890.123>\nf, line 2: the line is not a JSON object: EOF\nf, line 3: the line is not a JSON object\n" +
				"f, line 4, column id, value \"4\": the row has two values for this column\nf, line 5: the row has no value for column id, which has no default"},
	} {
		if got := rowsOf(t, c.text, c.options); got != c.want {
			t.Errorf("%q: got\n%s\nwant\n%s", c.text, got, c.want)
		}
	}
}

// A doubt is the file's fault, so it stops a load that sets bad rows aside too.
func TestDoubtsAndFaultsNameTheirRemedy(t *testing.T) {
	whole := zipped("id\n" + strings.Repeat("1\n", 100))
	for text, want := range map[string]string{
		"id,day\n1,01/02/2024\n2,03/04/2024\n":   `line 2, column day, value "01/02/2024": this may be 2024-02-01 or 2024-01-02; give --dates`,
		"id,day\n1,13/02/24\n":                   "the year has two digits; give --dates",
		"id;amount\n1;1.234\n":                   "this may be 1.234 or 1234; give --decimal",
		"id\n1.000\n":                            "give --decimal",
		"id,amount\n1,\"1,234\"\n":               "give --decimal",
		"id,payer_name\n1,NULL\n":                "give --null NULL",
		"\"id\",\"payer_name\"\n\"1\",\"\"\n":    "give --empty",
		"id,payer_name\n1,\"open\n2,b\n":         "line 2: a quote is not closed",
		"id,colour\n1,red\n":                     `has no column "colour"`,
		"{\"id\":1}\n{\"id\":2,\"colour\":1}\n":  `line 2: table payments has no column "colour"`,
		"id,ID\n1,2\n":                           "two of its fields are for column id",
		"amount\n1\n":                            "no field for column id",
		"1,Zoë\n":                                "give --columns",
		"[{\"id\":1},{\"id\":2}":                 "the JSON is malformed",
		"i\x00d\x00":                             "--encoding utf-16le",
		"PK\x03\x04":                             "the zip archive is damaged",
		" \n":                                    "it is empty",
		whole[:len(whole)-4]:                     "unexpected EOF",
		"id\n\"" + strings.Repeat("x\n", 33<<20): "a row is longer than 64 MB",
	} {
		if _, got, _ := strings.Cut(rowsOf(t, text, Options{}), "STOP "); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %q, want %q", text, got, want)
		}
	}
}

func TestInference(t *testing.T) {
	for text, want := range map[string]string{
		"Stock list;;;;;\n\nn;zip;price;on;at;ok\n1;01234;1.234,5;13.01.2024;2024-01-01 10:00:00.123;TRUE\n-20;99999;2,25;;2024-01-02;false\n": "`n` bigint, " +
			"`zip` varchar(255), `price` decimal(18,2), `on` date, `at` datetime(3), `ok` tinyint(1)",
		`{"a":"12","b":1e3,"c":{"x":1}}` + "\n" + `{"A":"7","d":"10:00:00","e":12345678901234567890,"f":null}`: "`a` varchar(255), `b` double, " +
			"`c` json, `d` time, `e` decimal(38,0), `f` varchar(255)",
		"a`b\n" + strings.Repeat("x", 256) + "\n": "`a``b` longtext",
		"1,a\n2,b\n": `f, line 1: "1" looks like a value, where a header was expected; ` +
			"give --header with the number of the header's line, or name the fields with --columns and pass over lines with --skip",
	} {
		table, err := jobOf(t, text, Options{}).infer(t.Context())
		got := fmt.Sprint(err)
		if err == nil {
			got = spellColumns(table)
		}
		if got != want {
			t.Errorf("%.40q: got\n%s\nwant\n%s", text, got, want)
		}
	}
}
