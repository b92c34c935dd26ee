package config

import (
	"slices"
	"strings"

	"kintsugi/schema"
)

// Wildcard stands for a mapping of each table of a source, into a table of the same name that the pipeline makes.
type Wildcard struct {
	// From is "*", or "schema.*".
	From Term
	// Database is the router's, and "" for the default one.
	Database   string
	SoftDelete Term
}

// Schema is "" for the tables that the source finds by their bare names.
func (w Wildcard) Schema() string {
	return strings.TrimSuffix(strings.TrimSuffix(w.From.Text, "*"), ".")
}

// Mapping is the one that the wildcard stands for, for a source's table that is spelled from.
func (w Wildcard) Mapping(from, table string) Mapping {
	return Mapping{From: Term{from, w.From.at}, To: Term{spellTable(w.Database, table), w.From.at}, SoftDelete: w.SoftDelete, Derived: true}
}

// Exclusion keeps tables from a wildcard, or with a Column only columns. In both, * stands for any text.
type Exclusion struct{ Table, Column string }

// Excludes reports whether the wildcards leave out a column of a table, or with "" the table.
func (p *Pipeline) Excludes(table, column string) bool {
	return slices.ContainsFunc(p.Exclusions, func(e Exclusion) bool {
		return (e.Column == "") == (column == "") && matchesPattern(e.Table, table) && matchesPattern(e.Column, column)
	})
}

// matchesPattern ignores the letter case.
func matchesPattern(pattern, name string) bool {
	parts := strings.Split(strings.ToLower(pattern), "*")
	rest, found := strings.CutPrefix(strings.ToLower(name), parts[0])
	if len(parts) == 1 {
		return found && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}

// HasWildcardInto reports whether the pipeline makes tables in a database of the router.
func (p *Pipeline) HasWildcardInto(database string) bool {
	return slices.ContainsFunc(p.Wildcards, func(w Wildcard) bool { return w.Database == database })
}

// isWildcard tells one from a mapping among a pipeline's tables.
func isWildcard(n *node) bool {
	for _, e := range n.entries {
		if e.key.text == "from" {
			return isWildcard(e.value)
		}
	}
	return n.shape == scalar && (n.text == "*" || strings.HasSuffix(n.text, ".*"))
}

func (p *Pipeline) readWildcard(what, database string, n *node) (err error) {
	fields := map[string]*node{"from": n}
	if n.shape == mapping {
		if fields, err = n.fields(what+`: a table with from: "*"`, "from", "to", "soft_delete"); err != nil {
			return err
		}
	}
	r := &termReader{what: what}
	w := Wildcard{From: r.term("from", fields["from"]), SoftDelete: r.term("soft_delete", fields["soft_delete"])}
	to := r.term("to", fields["to"])
	into, table := schema.Name(to.Text).Split()
	w.Database = schema.StoredDatabase(into, database)
	switch {
	case r.err != nil:
		return r.err
	case to.Text != "" && table != "*":
		return to.Errorf(`%s: the tables of "*" keep their names; to put them into another database, write to: "marts.*"`, what)
	case IsSystemDatabase(w.Database):
		return to.Errorf("%s: %s is the name of a system database; choose another", what, w.Database)
	case w.Schema() != "" && p.Engine != schema.Postgres:
		return w.From.Errorf(`%s follows the one database that its source names; write "*"`, what)
	case slices.ContainsFunc(p.Wildcards, func(other Wildcard) bool { return other.Schema() == w.Schema() }):
		return w.From.Errorf("%s lists %q twice; keep one", what, w.From.Text)
	}
	p.Wildcards = append(p.Wildcards, w)
	return nil
}

func (p *Pipeline) readExclusions(what string, n *node) error {
	r := &termReader{what: what}
	for _, term := range r.names("exclude", n) {
		table, column := schema.Name(term.Text).Split()
		if table == "" {
			table, column = column, ""
		}
		if table == "" || strings.HasSuffix(term.Text, ".") {
			r.note(term.Errorf("%s: exclude takes tables and columns, such as [audit_*, users.password_hash]", what))
		}
		p.Exclusions = append(p.Exclusions, Exclusion{table, column})
	}
	if len(p.Exclusions) > 0 && len(p.Wildcards) == 0 {
		r.note(n.Errorf(`%s: exclude leaves out a part of tables: "*"; add that, or remove exclude`, what))
	}
	return r.err
}
