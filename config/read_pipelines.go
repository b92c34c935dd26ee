package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kintsugi/schema"
)

const (
	mappingExample   = "[{from: orders, to: fact_orders}]"
	lookupExample    = "{customer_key: {in: dim_customer, by: {customer_id: customer_id}}}"
	sourceForms      = "mysql://user:password@host:port/database or postgres://user:password@host:port/database"
	defaultChunkRows = 50_000
	defaultMaxLag    = 5 * time.Minute
	// A shorter limit would refuse reads of a healthy pipeline's tables.
	leastMaxLag = 2 * time.Second
	// The rows that are set aside are listed in the progress, which each batch stores.
	mostSetAside = 1000
)

// A pipeline's name is part of its replication slot's, which PostgreSQL restricts.
var pipelineName = regexp.MustCompile(`^[a-z0-9_]{1,40}$`)

// IsPipelineName reports whether a topology could have a pipeline of this name.
func IsPipelineName(name string) bool { return pipelineName.MatchString(name) }

func (t *Topology) readPipelines(n *node) error {
	items, err := n.list("pipelines", `[{name: shop, source: "mysql://cdc:${PASSWORD}@oltp/shop", tables: `+mappingExample+"}]")
	if err != nil {
		return err
	}
	for _, item := range items {
		p, err := readPipeline(item, t.Database)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(t.Pipelines, func(other Pipeline) bool { return other.Name == p.Name }) {
			return item.Errorf("pipeline %s is listed twice; give each pipeline its own name", p.Name)
		}
		t.Pipelines = append(t.Pipelines, p)
		for _, m := range p.Mappings {
			if first := t.Feeds(m.To.Text)[0]; !m.keepsRowsLike(first) {
				return m.To.Errorf("pipeline %s: table %s is fed on line %d too; "+
					"give both the same key, dimension, valid_from, valid_to, current, overwrite and soft_delete",
					p.Name, m.To.Text, first.To.at.Line)
			}
		}
	}
	return nil
}

func readPipeline(n *node, database string) (p Pipeline, err error) {
	fields, err := n.fields("a pipeline", "name", "source", "time_zone", "generation", "chunk_rows", "max_lag", "invalid_as_null",
		"set_aside", "tables", "exclude")
	if err != nil {
		return p, err
	}
	if fields["name"] == nil {
		return p, n.Errorf("a pipeline has no name; add one, such as name: shop")
	}
	if p.Name, err = fields["name"].word("a pipeline's name"); err != nil {
		return p, err
	}
	if p.Name = strings.ToLower(p.Name); !pipelineName.MatchString(p.Name) {
		return p, fields["name"].Errorf("a pipeline's name is up to 40 ASCII letters, digits and _; write one such as shop_eu")
	}
	r := &termReader{what: "pipeline " + p.Name}
	if fields["source"] == nil {
		return p, n.Errorf("%s has no source; add one: %s", r.what, sourceForms)
	}
	address, err := readURL(r.what+": source", fields["source"])
	if err != nil {
		return p, err
	}
	if p.Source, p.Engine = address.url, address.engine; p.Engine == schema.DuckDB {
		return p, fields["source"].Errorf("%s: an embedded database has no log to follow; write %s", r.what, sourceForms)
	}
	zone := r.term("time_zone", fields["time_zone"])
	p.TimeZone = cmp.Or(zone.Text, "+00:00")
	if _, err := schema.ParseZone(p.TimeZone); err != nil {
		return p, zone.Errorf(`%s: time_zone %q is unknown; write a name such as Europe/Paris, or an offset such as "+02:00"`, r.what, zone.Text)
	}
	p.Generation = r.number("generation", fields["generation"], 1, 1_000_000_000)
	p.ChunkRows = r.number("chunk_rows", fields["chunk_rows"], defaultChunkRows, 10_000_000)
	p.SetAside = r.number("set_aside", fields["set_aside"], 0, mostSetAside)
	p.MaxLag = r.lag(fields["max_lag"])
	if p.InvalidAsNull, err = fields["invalid_as_null"].flag(r.what + ": invalid_as_null"); err != nil || r.err != nil {
		return p, cmp.Or(r.err, err)
	}
	if err := p.readTables(r.what, database, fields["tables"], n); err != nil {
		return p, err
	}
	err = p.readExclusions(r.what, fields["exclude"])
	return p, err
}

func (p *Pipeline) readTables(what, database string, n, pipeline *node) error {
	if n != nil && n.shape == scalar && isWildcard(n) {
		return p.readWildcard(what, database, n)
	}
	items, err := n.list(what+": tables", mappingExample)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		return cmp.Or(n, pipeline).Errorf(`%s has no tables; list at least one, such as tables: %s, or write tables: "*"`, what, mappingExample)
	}
	for _, item := range items {
		read := p.addMapping
		if isWildcard(item) {
			read = p.readWildcard
		}
		if err := read(what, database, item); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipeline) addMapping(what, database string, n *node) error {
	m, err := readMapping(what, database, n)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(p.Mappings, func(other Mapping) bool { return other.From.Text == m.From.Text && other.To.Text == m.To.Text }) {
		return n.Errorf("%s maps %s to %s twice; keep one", what, m.From.Text, m.To.Text)
	}
	p.Mappings = append(p.Mappings, m)
	return nil
}

func readMapping(what, database string, n *node) (m Mapping, err error) {
	fields, err := n.fields(what+": a table", "from", "to", "where", "columns", "lookups", "key", "dimension", "valid_from", "valid_to",
		"current", "overwrite", "soft_delete")
	if err != nil {
		return m, err
	}
	if fields["from"] == nil {
		return m, n.Errorf("%s: a table has no from; name the source's table, such as from: orders", what)
	}
	r := &termReader{what: what, database: database}
	m.From = r.term("from", fields["from"])
	m.To = cmp.Or(r.table("to", fields["to"]), m.From)
	r.what += ": table " + m.To.Text
	m.Where, m.Columns = r.term("where", fields["where"]), r.assignments("columns", fields["columns"])
	m.Lookups, m.Key = r.lookups(fields["lookups"]), r.names("key", fields["key"])
	m.Dimension, m.Current = r.number("dimension", fields["dimension"], 0, 2), r.term("current", fields["current"])
	m.ValidFrom, m.ValidTo = r.term("valid_from", fields["valid_from"]), r.term("valid_to", fields["valid_to"])
	m.Overwrite, m.SoftDelete = r.names("overwrite", fields["overwrite"]), r.term("soft_delete", fields["soft_delete"])
	switch history := cmp.Or(fields["valid_from"], fields["valid_to"], fields["overwrite"]); {
	case r.err != nil:
		return m, r.err
	case m.Dimension != 2 && history != nil:
		return m, history.Errorf("%s: only a dimension that keeps history has valid_from, valid_to and overwrite; add dimension: 2", r.what)
	case m.Dimension == 0 && fields["current"] != nil:
		return m, fields["current"].Errorf("%s: only a dimension has current; add dimension: 1 or dimension: 2", r.what)
	case m.Dimension != 0 && fields["soft_delete"] != nil:
		return m, fields["soft_delete"].Errorf("%s: a dimension keeps its rows already; name a column as current instead", r.what)
	case m.Dimension == 2 && (m.ValidFrom.Text == "" || m.ValidTo.Text == ""):
		return m, fields["dimension"].Errorf("%s: name the two columns that bound each version, "+
			"such as valid_from: valid_from and valid_to: valid_to", r.what)
	}
	return m, nil
}

// termReader reads optional values, and keeps the first mistake.
type termReader struct {
	// database is the name of the default one.
	database string
	what     string
	err      error
}

func (r *termReader) note(err error) { r.err = cmp.Or(r.err, err) }

func (r *termReader) term(name string, n *node) Term {
	if n == nil {
		return Term{}
	}
	text, err := n.word(r.what + ": " + name)
	r.note(err)
	return Term{text, n.Position}
}

func (r *termReader) number(name string, n *node, fallback, most int) int {
	if n == nil {
		return fallback
	}
	number, err := strconv.Atoi(r.term(name, n).Text)
	if err != nil || number < 1 || number > most {
		r.note(n.Errorf("%s: %s must be a whole number from 1 to %d", r.what, name, most))
	}
	return number
}

// lag is 0 for off.
func (r *termReader) lag(n *node) (limit time.Duration) {
	if n == nil {
		return defaultMaxLag
	}
	text := r.term("max_lag", n).Text
	if !strings.EqualFold(text, "off") && (!span("max_lag", &limit).take(text) || limit < leastMaxLag) {
		r.note(n.Errorf("%s: max_lag must be a time with its unit, such as 30s or 2h, from %s to a year, or off", r.what, leastMaxLag))
	}
	return limit
}

// names reads a list of columns, or one column.
func (r *termReader) names(name string, n *node) (terms []Term) {
	if n != nil && n.shape == scalar {
		return []Term{r.term(name, n)}
	}
	items, err := n.list(r.what+": "+name, "[region, id]")
	r.note(err)
	for _, item := range items {
		terms = append(terms, r.term(name, item))
	}
	return terms
}

func (r *termReader) assignments(name string, n *node) (assignments []Assignment) {
	entries, err := n.named(r.what+": "+name, `{customer_id: id, name: "CONCAT(first, ' ', last)"}`)
	r.note(err)
	for _, e := range entries {
		if e.value.shape == empty {
			r.note(e.key.Errorf(`%s: %s: %s has no expression; put one that holds a comma, or is just NULL, in "quotes"`, r.what, name, e.key.text))
		}
		assignments = append(assignments, Assignment{r.term(name, e.key), r.term(name+": "+e.key.text, e.value)})
	}
	return assignments
}

// table reads the name of a table on the router, and gives each table one spelling. TableOf undoes that.
func (r *termReader) table(name string, n *node) Term {
	term := r.term(name, n)
	database, table := schema.Name(term.Text).Split()
	term.Text = spellTable(schema.StoredDatabase(database, r.database), table)
	return term
}

func (r *termReader) lookups(n *node) (lookups []Lookup) {
	entries, err := n.named(r.what+": lookups", lookupExample)
	r.note(err)
	for _, e := range entries {
		name := "look-up " + e.key.text
		fields, err := e.value.fields(r.what+": "+name, "in", "by", "at")
		r.note(err)
		l := Lookup{r.term("lookups", e.key), r.table(name+": in", fields["in"]), r.assignments(name+": by", fields["by"]),
			r.term(name+": at", fields["at"])}
		if l.In.Text == "" || len(l.By) == 0 {
			r.note(e.value.Errorf("%s: %s needs in and by, such as %s", r.what, name, lookupExample))
		}
		lookups = append(lookups, l)
	}
	return lookups
}
