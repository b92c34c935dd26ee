package load

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"kintsugi/schema"
)

func TestRowsThatAreNoData(t *testing.T) {
	const report = "shop,sold\nEast,4\nWest,6\nTotal,10\n"
	const units = "probe,depth\n,m\nA,4.5\nB,6.5\n"
	checkCreations(t, map[string]creation{
		"a total":           {report, Options{}, "line 4: the row looks like a total of those above it; --non-data skip"},
		"skipped":           {report, Options{NonData: "skip"}, "[[East 4] [West 6]] [f: rows that are no data, passed over: 1]"},
		"taken":             {report, Options{NonData: "load"}, "[Total 10]]"},
		"a subtotal":        {"shop,sold\na,1\nb,2\nEast Total,3\nc,9\n", Options{}, "line 4: the row looks like a total"},
		"no label":          {"shop,sold\na,1\nb,2\n,3\n", Options{}, "line 4: the row looks like a total"},
		"a firm":            {"firm,sold\nBP,4\nTotal,7\nEni,2\n", Options{}, "[[BP 4] [Total 7] [Eni 2]]"},
		"units":             {units, Options{}, "line 2: the row has words where those below it have values"},
		"units skipped":     {units, Options{NonData: "skip"}, "probe varchar(255), depth decimal(18,1) [[A 4.5] [B 6.5]]"},
		"a remark":          {"a,b,c\n1,2,3\n\nSource: survey,,\n", Options{}, "line 4: the row looks like a remark"},
		"a comment":         {"# Logger 7, firmware two\nprobe,depth\nA,4\n", Options{}, "probe varchar(255), depth bigint [[A 4]]"},
		"comment or names":  {"# one, two\na,b\nc,d\n", Options{}, "line 1: this line may be a comment or the header; give --header"},
		"a given header":    {"# one, two\na,b\nc,d\n", Options{Header: 2}, "a varchar(255), b varchar(255) [[c d]]"},
		"a title or a name": {"name\nLi, Bo\nNg, Al\n", Options{}, "line 2: this line may be the header, or a row under it"},
		"a hint for Excel":  {"sep=;\na;b\nc;d\n", Options{}, "[[c d]]"},
		"years":             {"land,2019,2020\nPeru,3,4\n", Options{}, "land varchar(255), 2019 bigint, 2020 bigint [[Peru 3 4]]"},
		"row labels":        {",n\nx,5\n", Options{}, "column_1 varchar(255), n bigint [[x 5]]"},
		"a margin":          {",a,b\n,1,2\n", Options{}, "a bigint, b bigint [[1 2]]"},
		"a gap or a NULL":   {"n\n1\n\n2\n", Options{}, "line 3: the empty line may be a NULL or a gap"},
		"a NULL":            {"n\n1\n\n2\n", Options{NonData: "load"}, "[[1] [NULL] [2]]"},
	})
}

func TestExportsOfOtherPrograms(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"id\tpayer_name\n1\ta\\tb\n", Options{}, "give --backslash escape or text"},
		{"id\tpayer_name\n1\ta\\tb\\\\\n2\t\\N\n3\t\n4\t\"x\"\n5\tc\\\nd\n", Options{Backslash: "escape"},
			"2: <1> <a\tb\\>\n3: <2> NULL\n4: <3> <>\n5: <4> <\"x\">\n6: <5> <c\nd>"},
		{"id\tpayer_name\n1\ta\\tb\n", Options{Backslash: "text"}, `<a\tb>`},
		{"id\tpayer_name\n1\tC:\\Users\n", Options{}, `<C:\Users>`},
		{"id\tpayer_name\n1\t\n2\tNULL\n", Options{Null: []string{"NULL"}}, "2: <1> <>\n3: <2> NULL"},
		{"id\tpayer_name\n1\t\"Bo\"\n", Options{}, "give --quotes or --no-quotes"},
		{"id\tpayer_name\n1\t\"Bo\"\n", Options{Quotes: true}, "<Bo>"},
		{"id,payer_name\n1,'=1+1\n", Options{}, "give --apostrophe drop"},
		{"id,payer_name\n1,'=1+1\n", Options{Apostrophe: "drop"}, "<=1+1>"},
		{",id\n0,7\nx,8\n", Options{}, "2: <7>\nf, line 3, column 1, value \"x\": the header gives this field no name"},
		{"id,amount\n1,0.12345\n", Options{}, "decimal(24,3) would drop the last digits; give the column more of them, or give --round"},
		{"id,amount\n1,0.12355\n", Options{Round: true}, "<0.124>"},
		{"id,amount\n1,0.30000000000000004\n2,0.1230000\n", Options{}, "2: <1> <0.300>\n3: <2> <0.123>"},
		{"id,at\n1,2024-12-31 23:59:59.99\n", Options{}, "datetime(1) would drop the last digits"},
		{"id,amount\n1,(2.5)\n2,3.5-\n3,４．５\n", Options{}, "2: <1> <-2.500>\n3: <2> <-3.500>\n4: <3> <4.500>"},
		{"id,payer_name\r1,\"a\nb\"\r2,c\r", Options{}, "2: <1> <a\nb>\n4: <2> <c>"},
		{"id,payer_name\n1,\x81\n", Options{Encoding: "shift_jis"}, "no text in the encoding that --encoding names"},
		{"id,amount\n1,NaN\n", Options{}, "give --null NaN"},
		{"id,amount\n1,nan\n", Options{Null: []string{"NaN"}}, "<1> NULL"},
	} {
		if got := rowsOf(t, c.text, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%q: got\n%s\nwant\n%s", c.text, got, c.want)
		}
	}
}

// archived takes names and contents in turn.
func archived(files ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		file, _ := w.Create(files[i])
		_, _ = io.WriteString(file, files[i+1])
	}
	_ = w.Close()
	return out.String()
}

func TestArchives(t *testing.T) {
	const bzipped = "BZh91AY\x26SY\x1f\xc70Y\x00\x00\x01\xc9\x00\x00\x10\x00\x80\x00\x01\x20\x000\xcc\x0cz" +
		"\x82qw\x24S\x85\x09\x01\xfcs\x05\x90"
	two := archived("a.csv", "n\n1\n", "b.csv", "n\n2\n", "README", "Hello")
	checkCreations(t, map[string]creation{
		"bzip2":     {bzipped, Options{}, "n bigint [[7]]"},
		"cut short": {bzipped[:len(bzipped)-3], Options{}, "unexpected EOF"},
		"one file":  {archived("d/a.csv.gz", zipped("n\n1\n"), "__MACOSX/._a.csv.gz", "x"), Options{}, "n bigint [[1]]"},
		"several":   {two, Options{}, `the zip archive has 3 files: "a.csv", "b.csv", "README"; give --member`},
		"a pattern": {two, Options{Members: []string{"*.csv"}}, "[[1] [2]]"},
		"a bad row": {archived("a.csv", "n,m\n1,2\n3,4\n5\n"), Options{}, "f, file a.csv, line 4: "},
		"too dense": {archived("a.csv", strings.Repeat("1\n", freeBytes)), Options{}, "unpacks to more than 500 times its size"},
		"too deep":  {zipped(zipped(zipped(zipped("n\n1\n")))), Options{}, "packed more than 3 times over"},
		"old Excel": {"\xd0\xcf\x11\xe0\xa1\xb1", Options{}, "it is an .xls workbook"},
		"in a folder": {archived("k=a%2Fb/y=2020/p.csv", "n\n1\n", "k="+hiveNull+"/y=2021/p.csv", "n\n2\n"),
			Options{Members: []string{"p.csv"}}, "n bigint, y bigint, k varchar(255) [[1 2020 a/b] [2 2021 NULL]]"},
	})
}

func TestAGlobLeavesOutBookkeeping(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"part-0", ".part-0.crc", "_SUCCESS"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sources, err := findSources([]string{filepath.Join(dir, "*")}, nil)
	if err != nil || len(sources) != 1 || filepath.Base(sources[0].name) != "part-0" {
		t.Errorf("got %v, %v", sources, err)
	}
}

// book builds a workbook, and fails the test at any error.
type book struct {
	*excelize.File
	t *testing.T
}

func (b book) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b book) row(sheet, start string, values ...any) {
	_, err := b.NewSheet(sheet)
	b.must(err)
	b.must(b.SetSheetRow(sheet, start, &values))
}

func (b book) style(cell string, style excelize.Style) {
	id, err := b.NewStyle(&style)
	b.must(err)
	b.must(b.SetCellStyle("Sheet1", cell, cell, id))
}

func workbookOf(t *testing.T, fill func(book)) string {
	b := book{excelize.NewFile(), t}
	fill(b)
	saved, err := b.WriteToBuffer()
	b.must(err)
	return saved.String()
}

func TestTheSheetThatNamesTheColumnsIsLoaded(t *testing.T) {
	content := workbookOf(t, func(b book) {
		b.row("Sheet1", "A1", "author", "remark")
		b.row("Paid", "A1", "ID", "Amount")
		b.row("Paid", "A2", 7, 1.234)
	})
	if got := rowsOf(t, content, Options{}); got != "2: <7> <1.234>" {
		t.Errorf("got %s", got)
	}
}

func TestBytesAndBitsAsPostgresWritesThem(t *testing.T) {
	v := converter{shape: &layout{}}
	types := map[string]schema.Type{`\x0105`: {Base: schema.VarBinary, Length: 2}, "100000101": {Base: schema.Bit, Length: 9}}
	for written, typ := range types {
		value, err := v.convert(cell{written, bare}, &schema.Column{Type: typ})
		if got := schema.Format(value, typ); err != nil || got != "\x01\x05" {
			t.Errorf("%s: got %q, %v", written, got, err)
		}
	}
}

func TestWorkbooks(t *testing.T) {
	types := func(b book) {
		b.row("Sheet1", "B1", "Takings")
		b.row("Sheet1", "B3", "zip", "day", "at", "span", "share", "sum", "ok", "code")
		b.row("Sheet1", "B4", 501, 45352, 45352.75, 1.5, 0.125, 0.30000000000000004, true, "007")
		b.style("B4", excelize.Style{CustomNumFmt: new("00000")})
		b.style("C4", excelize.Style{NumFmt: 14})
		b.style("D4", excelize.Style{CustomNumFmt: new(`[$-407]dd\.mm\.yyyy hh:mm`)})
		b.style("E4", excelize.Style{NumFmt: 46})
		b.style("F4", excelize.Style{NumFmt: 9})
		b.style("G4", excelize.Style{CustomNumFmt: new(`[Red]0.0 "days"`)})
	}
	table := func(more func(book)) string {
		return workbookOf(t, func(b book) {
			b.row("Sheet1", "A1", "area", "n")
			b.row("Sheet1", "A2", "East", 1)
			b.row("Sheet1", "A3", "West", 2)
			more(b)
		})
	}
	twoTables := table(func(b book) {
		b.row("More", "A1", "area", "n")
		b.row("More", "A2", "South", 3)
	})
	checkCreations(t, map[string]creation{
		"types": {workbookOf(t, types), Options{},
			"zip varchar(255), day date, at datetime, span time, share decimal(18,3), sum decimal(18,1), " +
				"ok tinyint(1), code varchar(255) [[00501 2024-03-01 2024-03-01 18:00:00 36:00:00 0.125 0.3 1 007]]"},
		"from 1904": {workbookOf(t, func(b book) {
			b.must(b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
			types(b)
		}), Options{}, "2028-03-02 2028-03-02 18:00:00"},
		"a merged label": {table(func(b book) { b.must(b.MergeCell("Sheet1", "A2", "A3")) }), Options{}, "[[East 1] [East 2]]"},
		"a merged number": {table(func(b book) { b.must(b.MergeCell("Sheet1", "B2", "B3")) }), Options{},
			"sheet Sheet1, row 3, column n, value \"1\": the cell is merged"},
		"no result": {table(func(b book) {
			b.row("Sheet1", "A4", "North")
			b.must(b.SetCellFormula("Sheet1", "B4", "B2*9"))
		}), Options{}, "row 4, column n, value \"\": the workbook has no computed result"},
		"notes": {table(func(b book) { b.row("Notes", "A1", "Hello") }), Options{},
			`[West 2]] [f, sheet Sheet1: other sheets ("Notes"), passed over: 1]`},
		"two tables":  {twoTables, Options{}, `the workbook has 2 sheets: "Sheet1", "More"; give --sheet`},
		"one of them": {twoTables, Options{Sheets: []string{"more"}}, "[[South 3]]"},
		"both":        {twoTables, Options{Sheets: []string{"*"}}, "[[East 1] [West 2] [South 3]]"},
		"a far cell":  {table(func(b book) { b.row("Sheet1", "XFD9", "x") }), Options{}, "its values span more than 4096 columns"},
	})
}
