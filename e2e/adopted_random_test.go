package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
	"kintsugi/testenv/randomtable"
)

var adoptedSeeds = flag.Int("adopted.seeds", 1, "how many random schemas of each engine to adopt")

// TestRandomAdoptedSchemas deals the rows of tables of every type to two shards,
// and holds the router against one database that has them all.
func TestRandomAdoptedSchemas(t *testing.T) {
	for _, engine := range []schema.Engine{schema.MySQL, schema.Postgres} {
		for seed := range uint64(*adoptedSeeds) {
			t.Run(fmt.Sprint(engine, "/", seed), func(t *testing.T) {
				e := newEstate(t, engine, rand.New(rand.NewPCG(seed, 0)))
				for _, table := range e.tables {
					e.readTable(table)
					for _, column := range table.Columns {
						e.ours.exec("SET kintsugi_pushdown = " + []string{"'on'", "'on'", "'off'"}[e.random.IntN(3)])
						e.probe(table, column, false)
					}
				}
				e.ours.exec("SET kintsugi_pushdown = 'on'")
				for _, table := range e.tables {
					e.addUnfitValues(table)
				}
				t.Logf("%d queries", e.asked)
				if e.unanswered > e.asked/8 {
					t.Errorf("the source refused %d of %d queries", e.unanswered, e.asked)
				}
			})
		}
	}
}

// estate is some tables on the shards of a router, and the same on one server.
type estate struct {
	*testing.T
	random *rand.Rand
	engine schema.Engine
	tables []*randomtable.Table
	whole  *testenv.Database
	shards []*testenv.Database
	ours   client
	// asked counts the comparisons, and unanswered those that the source itself refused.
	asked, unanswered int
}

func newEstate(t *testing.T, engine schema.Engine, random *rand.Rand) *estate {
	databases := newDatabases(t, engine, 3)
	e := &estate{T: t, random: random, engine: engine, whole: databases[0], shards: databases[1:]}
	e.tables = randomtable.Deal(random, engine, randomtable.Types(engine), 8)
	for _, database := range databases {
		database.Exec(t, randomtable.Setup(engine))
	}
	var placements []string
	for _, table := range e.tables {
		for _, database := range databases {
			database.Exec(t, table.Create())
		}
		rows := table.Rows(random, 1, 30)
		e.whole.Exec(t, table.Insert(rows...))
		e.shards[0].Exec(t, table.Insert(rows[:13]...))
		e.shards[1].Exec(t, table.Insert(rows[13:]...))
		placements = append(placements, table.Name+": {scattered: true}")
	}
	e.ours = adopt(t, []string{e.shards[0].URL, e.shards[1].URL}, placements...)
	return e
}

func (e *estate) readTable(table *randomtable.Table) {
	readable := *table
	readable.Columns = slices.DeleteFunc(slices.Clone(table.Columns), hasNoCollation)
	want := must(readable.Read(e.Context(), e.whole.DB, e.engine))(e)
	got, err := readable.Read(e.Context(), e.ours.db, schema.MySQL)
	if err != nil {
		e.Errorf("%s: %v", table.Create(), err)
	} else if difference := readable.Difference(want, got); difference != "" {
		e.Error(difference)
	}
}

// hasNoCollation reports a column whose collation the router lacks.
func hasNoCollation(c randomtable.Column) bool {
	return strings.Contains(c.Declared, "latin1_german2_ci")
}

// probes are queries of the column {c} in the table {t}. Each gives two numbers.
var probes = []struct {
	needs randomtable.Support
	query string
}{
	{randomtable.OnlyShows, "SELECT COUNT({c}), COUNT(*) FROM {t}"},
	{randomtable.Equates, "SELECT COUNT(DISTINCT {c}), COUNT(*) FROM {t}"},
	{randomtable.Equates, "SELECT MIN(id), COUNT(*) FROM {t} GROUP BY {c} ORDER BY 1"},
	{randomtable.Equates, "SELECT a.id, SUM(b.id) FROM {t} a JOIN {t} b ON a.{c} = b.{c} GROUP BY a.id ORDER BY 1"},
	{randomtable.Sorts, "SELECT id, id FROM {t} WHERE {c} IS NOT NULL ORDER BY {c}{collate} DESC, id LIMIT 25"},
	{randomtable.Sorts, "SELECT id, RANK() OVER (ORDER BY {c}{collate}) FROM {t} WHERE {c} IS NOT NULL ORDER BY id"},
}

// probe compares what the router computes from a column. Where the column has unfit values, any query may fail.
func (e *estate) probe(table *randomtable.Table, c randomtable.Column, unfit bool) {
	spell := strings.NewReplacer("{t}", table.Name, "{c}", c.Name, "{collate}", c.Collate).Replace
	for _, p := range probes {
		// MySQL's order of documents is not PostgreSQL's, and it leaves that of arrays and objects open.
		if c.Class != randomtable.JSON || p.needs == randomtable.OnlyShows {
			e.compare(c, spell(p.query), spell(p.query), unfit || c.Support > p.needs, randomtable.Exact)
		}
	}
	// MySQL's ENUM compares by its labels, and PostgreSQL finds the extremes of "char" under the database's locale.
	ordered := c.Support == randomtable.Sorts && c.Class != randomtable.JSON && c.Declared != "mood" && c.Declared != `"char"`
	if ordered {
		for _, extreme := range []string{"MIN", "MAX"} {
			query := spell("SELECT COUNT(*), SUM(id) FROM {t} WHERE {c} = (SELECT " + extreme + "({c}{collate}) FROM {t})")
			e.compare(c, query, query, unfit, randomtable.Exact)
		}
	}
	if literal := c.Values[e.random.IntN(len(c.Values))]; ordered && (e.engine == schema.MySQL || sameInBothDialects(c, literal)) {
		query := spell("SELECT COUNT(CASE WHEN {c} = " + literal + " THEN 1 END), COUNT(*) FROM {t} WHERE {c}{collate} >= " + literal)
		e.compare(c, query, query, unfit, randomtable.Exact)
	}
	if c.Class == randomtable.Exact && c.Printed == "" {
		query := spell("SELECT SUM({c}), SUM(SIGN({c})) FROM {t}")
		e.compare(c, query, query, unfit, randomtable.Exact)
	}
	if unfit {
		shown := func(engine schema.Engine) string {
			return spell("SELECT id, " + c.Shown(engine, c.Name) + " FROM {t} ORDER BY id")
		}
		e.compare(c, shown(e.engine), shown(schema.MySQL), true, c.Class)
	}
}

// sameInBothDialects reports a literal of PostgreSQL's that means the same to MySQL.
func sameInBothDialects(c randomtable.Column, literal string) bool {
	switch c.Class {
	case randomtable.Exact, randomtable.Double:
		return c.Printed == ""
	case randomtable.Temporal:
		return !strings.Contains(literal, "+")
	}
	return strings.Contains(c.Declared, "text") && !strings.ContainsAny(literal, `\(`)
}

// compare asks both sides for a number and a value of the class.
func (e *estate) compare(c randomtable.Column, theirs, ours string, mayFail bool, class randomtable.Class) {
	e.asked++
	want, err := randomtable.Query(e.Context(), e.whole.DB, theirs, randomtable.Exact, class)
	if err != nil {
		// Not every type has an order, a sum or even an equality on its own server.
		e.unanswered++
		return
	}
	if c.Collate != "" {
		ours = strings.ReplaceAll(ours, c.Collate, "")
	}
	got, err := randomtable.Query(e.Context(), e.ours.db, ours, randomtable.Exact, class)
	switch {
	case err == nil && !reflect.DeepEqual(got, want):
		e.Errorf("%s: %s\n got: %.400s\nwant: %.400s", c.Declared, ours, fmt.Sprint(got), fmt.Sprint(want))
	case err == nil:
	case !mayFail && !hasNoCollation(c), !isClearRefusal(err, c):
		e.Errorf("%s: %s: %v", c.Declared, ours, err)
	}
}

func isClearRefusal(err error, c randomtable.Column) bool {
	causes := []string{c.Name, "out of range", "digits", "date"}
	return slices.ContainsFunc(causes, func(word string) bool { return strings.Contains(err.Error(), word) })
}

// addUnfitValues gives each column in turn the values that the router's own tables have no room for. They cost no other column.
func (e *estate) addUnfitValues(table *randomtable.Table) {
	for i, c := range table.Columns {
		for _, value := range c.Unfit {
			row := table.Rows(e.random, 100, 1)[0]
			row.Cells[i] = value
			both := []*testenv.Database{e.whole, e.shards[e.random.IntN(2)]}
			for _, database := range both {
				database.Exec(e, table.Insert(row))
			}
			// The zero date has no room in the router's tables, but any query can read it.
			e.probe(table, c, strings.Trim(value, "'0-: ") != "")
			others := *table
			others.Columns = slices.Delete(slices.Clone(table.Columns), i, i+1)
			e.readTable(&others)
			for _, database := range both {
				database.Exec(e, "DELETE FROM "+table.Name+" WHERE id = 100")
			}
		}
	}
}
