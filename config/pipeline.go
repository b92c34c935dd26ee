package config

import (
	"slices"
	"strings"
	"time"

	"kintsugi/schema"
	"kintsugi/shardmap"
)

// Pipeline feeds tables from the log of one database.
type Pipeline struct {
	Name string
	// Source is a URL, which holds a password: keep it out of messages.
	Source string
	Engine schema.Engine
	// TimeZone is the one in which the mappings' expressions are computed.
	TimeZone string
	// Generation is raised to have every table copied again.
	Generation int
	ChunkRows  int
	// MaxLag is how far the tables may be behind the source and still be read. It is 0 for no limit.
	MaxLag time.Duration
	// InvalidAsNull reads a value that Kintsugi cannot hold, such as a zero date, as NULL.
	InvalidAsNull bool
	// SetAside is how many rows of each table may be left out because they cannot be stored.
	SetAside int
	Mappings []Mapping
	// Wildcards stand for the source's other tables, but for the Exclusions.
	Wildcards  []Wildcard
	Exclusions []Exclusion
	// Mirrors marks a pipeline that the router makes for the mirrors of one shard. Its source may hold stored forms.
	Mirrors bool
}

// Term is a name or an SQL expression, with its place in the file. It is empty where the file gives none.
type Term struct {
	Text string
	at   shardmap.Position
}

// Errorf reports a mistake in the term, after its line and column.
func (t Term) Errorf(format string, args ...any) error { return t.at.Errorf(format, args...) }

// Assignment gives a column the value of an expression over a source row.
type Assignment struct{ Column, Value Term }

// Mapping makes the rows of one table from those of a source's table.
type Mapping struct {
	From, To, Where Term
	Columns         []Assignment
	Lookups         []Lookup
	// Key lists the columns of To that stand for one source row.
	Key []Term
	// Dimension is 1 for one that overwrites, 2 for one that keeps history, and otherwise 0.
	Dimension int
	// ValidFrom, ValidTo and Current name the columns that say when a dimension's row holds.
	ValidFrom, ValidTo, Current Term
	// Overwrite lists the columns of a type 2 dimension whose change starts no new version.
	Overwrite []Term
	// SoftDelete names the column that marks a row which the source has lost.
	SoftDelete Term
	// Derived marks a mapping that a wildcard stands for. Omitted names the source's columns that it leaves out.
	Derived bool
	Omitted []string
}

// Lookup gives a column the key of a dimension's row.
type Lookup struct {
	Column, In Term
	By         []Assignment
	// At picks among the versions of a type 2 dimension.
	At Term
}

// Feeds lists the mappings, of all pipelines, that write to a table.
func (t *Topology) Feeds(table string) (feeds []*Mapping) {
	for _, p := range t.Pipelines {
		for i := range p.Mappings {
			if p.Mappings[i].To.Text == table {
				feeds = append(feeds, &p.Mappings[i])
			}
		}
	}
	return feeds
}

// UsedTables lists the tables that the pipeline's mappings write to or look up in, as Feeds takes them.
func (p *Pipeline) UsedTables() (tables []string) {
	for _, m := range p.Mappings {
		tables = append(tables, m.To.Text)
		for _, l := range m.Lookups {
			tables = append(tables, l.In.Text)
		}
	}
	return tables
}

// keepsRowsLike reports whether two mappings agree on what a row of their table stands for.
func (m *Mapping) keepsRowsLike(other *Mapping) bool {
	names := func(terms ...Term) (folded []string) {
		for _, term := range terms {
			folded = append(folded, strings.ToLower(term.Text))
		}
		return folded
	}
	sorted := func(terms []Term) []string { return slices.Sorted(slices.Values(names(terms...))) }
	return m.Dimension == other.Dimension && slices.Equal(sorted(m.Key), sorted(other.Key)) &&
		slices.Equal(sorted(m.Overwrite), sorted(other.Overwrite)) &&
		slices.Equal(names(m.ValidFrom, m.ValidTo, m.Current, m.SoftDelete), names(other.ValidFrom, other.ValidTo, other.Current, other.SoftDelete))
}

// TableOf names the table that a mapping's To or a look-up's In has as its text, which is also how a pipeline's progress stores it.
// That is the plain name in the default database, and `database`.`table` in any other.
func TableOf(text string) schema.Name {
	if strings.HasPrefix(text, "`") {
		return schema.Qualify(schema.Name(text).Split())
	}
	return schema.InDefault(text)
}

// TextOf is the inverse of TableOf.
func TextOf(table schema.Name) string { return spellTable(table.Split()) }

func spellTable(database, table string) string {
	if database == "" && !strings.HasPrefix(table, "`") {
		return table
	}
	quote := strings.NewReplacer("`", "``").Replace
	return "`" + quote(database) + "`.`" + quote(table) + "`"
}
