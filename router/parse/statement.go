package parse

import "vitess.io/vitess/go/vt/sqlparser"

// The variables under which a SET holds what the grammar has no place for.
const (
	// NamesCollation has the COLLATE of SET NAMES.
	NamesCollation = "names collate"
	// NamedRole has the first role that a SET ROLE asks for by name. It is "" for NONE, DEFAULT and ALL.
	NamedRole = "named role"
)

// openings gives the grammar's spelling of the words with which some statements start. The first match counts.
var openings = []struct{ written, instead string }{
	{"begin work", "BEGIN"},
	{"unlock table", "UNLOCK TABLES"},
	{"lock table", "LOCK TABLES"},
	{"drop tables", "DROP TABLE"},
	{"rename tables", "RENAME TABLE"},
	{"show count ( * ) warnings", "SELECT @@session.warning_count AS `@@session.warning_count`"},
	{"show count ( * ) errors", "SELECT @@session.error_count AS `@@session.error_count`"},
	{"show create database if not exists", "SHOW CREATE DATABASE"},
	{"show create schema if not exists", "SHOW CREATE DATABASE"},
	{"show create schema", "SHOW CREATE DATABASE"},
}

// statement applies the rules that depend on the kind of statement.
func (r *respeller) statement() {
	for _, opening := range openings {
		if n := r.phrase(0, opening.written); n > 0 {
			r.replace(0, n, opening.instead)
			return
		}
	}
	switch {
	case r.is(0, "set", "role") && (r.isWord(2) || r.isString(2)):
		r.setRole()
	case r.is(0, "set"):
		r.set()
	case r.isAny(0, "commit", "rollback"):
		r.endTransaction()
	case r.is(0, "savepoint"):
		r.keep(0)
	case r.is(0, "release", "savepoint"):
		r.keep(1)
	case r.is(0, "create", "table"):
		r.createTable(2)
	case r.is(0, "create", "temporary", "table"):
		r.createTable(3)
	case r.is(0, "create", "index"), r.is(0, "create") && r.isAny(1, "unique", "fulltext", "spatial"):
		r.keyDefinition(span{1, len(r.tokens)})
	case r.isAny(0, "create", "drop") && r.is(1, "materialized", "view"):
		r.materializedView(1)
	case r.is(0, "create", "sql", "security") && r.is(4, "materialized", "view"):
		r.materializedView(4)
	case r.is(0, "alter", "table"):
		r.alterTable(2)
	case r.isAny(0, "analyze", "optimize"):
		r.analyzeTables()
	case r.isAny(0, "insert", "replace", "update", "delete"):
		r.dropPriority()
	case r.isAny(0, "explain", "describe", "desc") && r.is(1, "analyze", "format"):
		r.remove(1, 1)
		r.parsed.Analyzes = true
	case r.is(0, "use") && r.isWord(1):
		r.quote(1)
	case r.is(0, "do"):
		r.selectBlock(0)
		r.replace(0, 1, "SELECT")
		r.parsed.Discards = true
	}
}

// endTransaction drops the words of COMMIT and ROLLBACK that only restate the defaults.
func (r *respeller) endTransaction() {
	i := 1
	for _, phrase := range []string{"work", "and no chain", "no release"} {
		if n := r.phrase(i, phrase); n > 0 {
			r.remove(i, n)
			i += n
		}
	}
	if r.is(i, "to", "savepoint") && r.isWord(i+2) {
		r.keep(i + 1)
	}
}

// dropPriority drops the hints of a write that mean nothing to InnoDB.
func (r *respeller) dropPriority() {
	for i := 1; r.isAny(i, "low_priority", "high_priority", "delayed") || r.is(0, "delete") && r.is(i, "quick"); i++ {
		r.remove(i, 1)
	}
}

func (r *respeller) set() {
	for _, item := range r.items(1, never) {
		name := item.start
		if r.isAny(name, "session", "local", "global") && !r.isAny(name+1, "=", ":=") {
			name++
		}
		if r.is(name, "names") && r.is(name+2, "collate") {
			r.replace(name+2, 1, ", "+quoteName(NamesCollation)+" =")
			r.settingValue(name + 3)
		}
		if !r.isAny(name+1, "=", ":=") {
			continue
		}
		if r.isWord(name) {
			r.quote(name)
		}
		r.replace(name+1, 1, "=")
		if r.kind(name) != sqlparser.AT_ID && item.end == name+3 {
			r.settingValue(name + 2)
		}
	}
}

func (r *respeller) setRole() {
	role := r.at(2).value
	if r.isAny(2, "none", "default", "all") {
		role = ""
	}
	r.replace(1, r.find(1, never)-1, quoteName(NamedRole)+" = "+quoteString(role))
}

// settingValue makes a string of the reserved words that a setting can have as its value.
func (r *respeller) settingValue(i int) {
	if r.isAny(i, "binary", "system", "all", "row") {
		r.replace(i, 1, quoteString(r.written(i)))
	}
}
