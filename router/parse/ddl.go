package parse

import "vitess.io/vitess/go/vt/sqlparser"

// keyWords start the items of a table's definition that are not columns.
var keyWords = wordSet("primary unique key index constraint foreign fulltext spatial check")

// afterTableName returns the place after the name that starts at i, with or without its database.
func (s *source) afterTableName(i int) int {
	if s.is(i+1, ".") {
		return i + 3
	}
	return i + 1
}

func (r *respeller) createTable(name int) {
	if r.is(name, "if", "not", "exists") {
		name += 3
	}
	open := r.afterTableName(name)
	if !r.is(open, "(") || r.isAny(open+1, "select", "with", "table", "values", "like", "(") {
		return
	}
	r.columnDefinitions(open)
	if keyWords[r.word(open+1)] {
		// The grammar wants a column first.
		r.insertAfter(open, "`kintsugi$first` INT,")
		r.restore = func() {
			if create, ok := r.parsed.AST.(*sqlparser.CreateTable); ok && create.TableSpec != nil {
				create.TableSpec.Columns = create.TableSpec.Columns[1:]
			}
		}
	}
}

func (r *respeller) alterTable(name int) {
	for _, change := range r.items(r.afterTableName(name), never) {
		column := change.start + 1
		if r.is(column, "column") {
			column++
		}
		switch {
		case r.is(change.start, "add") && r.is(column, "("):
			r.columnDefinitions(column)
		case r.isAny(change.start, "add", "modify"):
			r.columnDefinition(span{column, change.end})
		case r.is(change.start, "change"):
			r.columnDefinition(span{column + 1, change.end})
		}
	}
}

func (r *respeller) columnDefinitions(open int) {
	for _, definition := range r.items(open+1, never) {
		r.columnDefinition(definition)
	}
}

func (r *respeller) columnDefinition(definition span) {
	if keyWords[r.word(definition.start)] {
		return
	}
	r.dataType(definition.start + 1)
	for i := definition.start + 2; i < definition.end; i = r.after(i) {
		if r.is(i, "serial", "default", "value") {
			r.replace(i, 3, serialAttributes)
		}
	}
}

// analyzeTables reads ANALYZE TABLE as a DROP TABLE, the one statement whose list of tables the grammar has.
func (r *respeller) analyzeTables() {
	r.replace(0, r.find(0, func(i int) bool { return r.isAny(i, "table", "tables") })+1, "DROP TABLE")
	r.restore = func() {
		if list, ok := r.parsed.AST.(*sqlparser.DropTable); ok {
			r.parsed.AST, r.parsed.MoreTables = &sqlparser.Analyze{Table: list.FromTables[0]}, list.FromTables[1:]
		}
	}
}
