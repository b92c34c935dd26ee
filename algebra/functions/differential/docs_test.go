package differential

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"kintsugi/algebra"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

const docsPath = "../../../docs/functions.md"

const introduction = `# Functions

Look up here whether a function exists, and whether the shards can compute it. To see that for one query:

    EXPLAIN SELECT YEAR(placed_at), COUNT(*) FROM orders GROUP BY 1

Every function here gives MySQL 9.6's answer on any layout, or one of the errors under [Limits](#limits).
The tables say where it runs. What a server shard cannot compute exactly runs at the router, so more rows travel.

| mark | on MySQL or PostgreSQL | on DuckDB (embedded shards and the router) |
| --- | --- | --- |
| yes | runs on the shard | runs as DuckDB's own SQL |
| partly | for the usual types; not for some mixes of them, or only where an argument such as a format is constant | likewise; otherwise DuckDB calls Go |
| not on … | as "partly", and never where an argument is a column of the named sorts | likewise |
| no | runs at the router | DuckDB calls Go, at about a microsecond a row |
| constant | is computed once, before any shard is asked | likewise |

The marks come from the test cases, which include unusual argument types.
To regenerate this page:

    go test -tags duckdb_arrow,gms_pure_go ./algebra/functions/differential -run TestDocs -update

## Limits

Each of these is an error that names a remedy.

- A decimal value holds at most 38 digits.
- PostgreSQL cannot turn the text of a week before the year 1000 back into a date.
- ` + "`JSON_OBJECT`" + ` takes no DOUBLE constant as a key.
- A function reads the zero date of an [adopted table](types.md#old-values), but cannot make one from a number or another date.
- Some mixes of types have no one meaning in MySQL, and need a cast: a time in a list or a range of dates or numbers, a difference of times given as numbers, a date against a number such as 20230230, and a BIT as a date.
- ` + "`NULLIF`" + ` of a constant and a column needs both to be of one type.
- ` + "`RAND(n)`" + ` takes a column as its seed, but no constant.
- ` + "`GREATEST` and `LEAST`" + ` of a date take only other dates, or what spells one.
`

// placed is a case that reads a column: the sorts of its columns, and the engines that run it themselves.
type placed struct {
	sorts  []string
	pushed [len(rewrite.Dialects)]bool
}

var sortNames = map[schema.Kind]string{
	schema.KindInt: "integers", schema.KindUint: "integers", schema.KindDecimal: "decimals", schema.KindFloat: "doubles", schema.KindText: "text",
	schema.KindBytes: "binary", schema.KindDate: "dates", schema.KindDateTime: "dates", schema.KindTime: "times", schema.KindJSON: "JSON",
}

func (s *servers) place(t *testing.T, g *group, function string) (cases []placed) {
	for _, template := range g.templates {
		for _, shape := range shapesOf(template, function) {
			v := shape.overColumns()
			e, inputs, err := bindVariant(v, g.zone, func(p *pool) schema.Type { return s.store(t, p).table.Columns[1].Type })
			if _, folded := e.(*algebra.Const); err != nil || folded || len(inputs) == 0 && !algebra.Volatile(e) {
				continue
			}
			c := placed{sorts: algebra.Map(inputs, func(c *algebra.Column) string { return sortNames[c.T.Kind()] })}
			for _, dialect := range rewrite.Dialects {
				sql, err := dialect.Scalar(e, s.bindings(dialect, v, inputs))
				c.pushed[dialect.Number()] = err == nil && !callsGo(sql)
			}
			cases = append(cases, c)
		}
	}
	return cases
}

func mark(cases []placed, dialect *rewrite.Dialect) string {
	kept := slices.DeleteFunc(slices.Clone(cases), func(c placed) bool { return c.pushed[dialect.Number()] })
	switch {
	case len(cases) == 0:
		return "constant"
	case len(kept) == 0:
		return "yes"
	case len(kept) == len(cases):
		return "no"
	}
	var never []string
	for _, c := range kept {
		never = append(never, c.sorts...)
	}
	never = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(never))), func(sort string) bool {
		return slices.ContainsFunc(cases, func(c placed) bool { return c.pushed[dialect.Number()] && slices.Contains(c.sorts, sort) })
	})
	if len(never) == 0 {
		return "partly"
	}
	return "not on " + strings.Join(never, ", ")
}

// listedUnder gives the section for a family that is a way of testing, and not a kind of function.
var listedUnder = map[string]string{"filters": "strings", "jumbles": "strings", "charsets": "strings"}

func functionsPage(t *testing.T, s *servers) string {
	// A function is listed under the family that has the most cases of it.
	cases, home, most := map[string][]placed{}, map[string]string{}, map[string]int{}
	for _, family := range slices.Sorted(maps.Keys(families)) {
		counts := map[string]int{}
		for _, g := range families[family] {
			for _, name := range g.names {
				found := s.place(t, g, name)
				cases[name] = append(cases[name], found...)
				if counts[name] += len(found); counts[name] >= most[name] && (listedUnder[family] == "" || home[name] == "") {
					if home[name] = cmp.Or(listedUnder[family], family); home[name] == family {
						most[name] = counts[name]
					}
				}
			}
		}
	}
	page, cell := introduction, strings.NewReplacer("|", `\|`, "NEGATE", "-x").Replace
	for _, family := range slices.Compact(slices.Sorted(maps.Values(home))) {
		page += fmt.Sprintf("\n## %s\n\n| function | MySQL 9.6 | MySQL 8 | MariaDB | PostgreSQL | DuckDB |\n"+
			"| --- | --- | --- | --- | --- | --- |\n", strings.Replace(strings.ToUpper(family[:1])+family[1:], "Json", "JSON", 1))
		for _, name := range slices.Sorted(maps.Keys(home)) {
			if home[name] == family {
				marks := algebra.Map(rewrite.Dialects[:], func(dialect *rewrite.Dialect) string { return mark(cases[name], dialect) })
				page += fmt.Sprintf("| `%s` | %s |\n", cell(strings.ToUpper(name)), strings.Join(marks, " | "))
			}
		}
	}
	return page
}

func TestDocsAreCurrent(t *testing.T) {
	page := functionsPage(t, startServers(t))
	if *update {
		must(t, os.WriteFile(docsPath, []byte(page), 0o644))
	}
	stored, err := os.ReadFile(docsPath)
	must(t, err)
	if string(stored) != page {
		t.Error("docs/functions.md is stale; run this test with -update")
	}
}
