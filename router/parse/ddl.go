package parse

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// keyWords start the items of a table's definition that are not columns.
var keyWords = wordSet("primary unique key index constraint foreign fulltext spatial check")

// afterTableName returns the place after the name that starts at i, with or without its database.
func (s *source) afterTableName(i int) int {
	if s.is(i+1, ".") {
		return i + 3
	}
	return i + 1
}

func (s *source) startsQuery(i int) bool {
	for s.is(i, "(") {
		i++
	}
	return s.isAny(i, "select", "with", "table") || s.is(i, "values", "row")
}

func (r *respeller) createTable(name int) {
	if r.is(name, "if", "not", "exists") {
		name += 3
	}
	open := r.afterTableName(name)
	if r.is(open, "like") || r.is(open, "(", "like") {
		return
	}
	hasList := r.is(open, "(") && !r.startsQuery(open)
	query := r.find(open, func(i int) bool { return r.isAny(i, "ignore", "replace", "as") || r.startsQuery(i) })
	if r.startsQuery(query) {
		r.insertBefore(query, "AS")
	}
	r.tableOptions(span{open, query})
	// The grammar wants a list before any option, and a column first in it.
	const placeholder = "`kintsugi$first` INT"
	switch {
	case hasList:
		r.insertAfter(open, placeholder+",")
		for _, item := range r.items(open+1, never) {
			r.tableItem(item, "")
		}
	case open < query:
		r.insertBefore(open, "("+placeholder+")")
	default:
		return
	}
	r.restore = func() {
		if create, ok := r.parsed.AST.(*sqlparser.CreateTable); ok && create.TableSpec != nil {
			create.TableSpec.Columns = create.TableSpec.Columns[1:]
		}
	}
}

// tableOptions removes PARTITION BY, which comes last, and the hints that the grammar lacks.
func (r *respeller) tableOptions(options span) {
	for i := options.start; i < options.end; i = r.after(i) {
		switch {
		case r.is(i, "partition", "by"), r.is(i, "remove", "partitioning") && i+2 == options.end:
			r.remove(i, options.end-i)
			r.parsed.Partitions = true
			return
		case r.isAny(i, "stats_sample_pages", "secondary_engine", "autoextend_size") && r.is(i+1, "=") && r.isWord(i+2):
			r.replace(i, 3, "CHECKSUM 0") // Another hint, so that the commas around it stay right.
		case r.is(0, "create") && r.is(i, "storage") && r.isAny(i+1, "disk", "memory"):
			r.remove(i, 2)
		}
	}
}

func (r *respeller) materializedView(keyword int) {
	r.remove(keyword, 1)
	r.parsed.Materialized = true
	if r.is(0, "create") && r.is(keyword+2, "if", "not", "exists") {
		r.remove(keyword+2, 3)
		r.parsed.IfNotExists = true
	}
}

func (r *respeller) alterTable(name int) {
	first := r.afterTableName(name)
	end := r.find(first, never)
	if r.isAny(first, "add", "reorganize", "coalesce", "rebuild", "optimize") && r.is(first+1, "partition") {
		r.remove(first, end-first)
		r.parsed.Partitions = true
		return
	}
	r.tableOptions(span{first, end})
	for _, change := range r.items(first, func(i int) bool { return r.is(i, "partition", "by") }) {
		item := change.start + 1
		if r.is(item, "column") {
			item++
		}
		switch {
		case r.is(change.start, "add") && r.is(item, "("):
			r.addEach(change.start, item)
		case r.isAny(change.start, "add", "modify"):
			r.tableItem(span{item, change.end}, "ADD")
		case r.is(change.start, "change"):
			r.tableItem(span{item + 1, change.end}, "ADD")
		case r.is(change.start, "drop") && change.end == item+2 && r.isAny(item+1, "cascade", "restrict"):
			r.remove(item+1, 1) // MySQL ignores the word too.
		case r.is(change.start, "alter", "constraint"):
			r.replace(item, 1, "CHECK")
		case r.is(change.start, "order", "by"):
			r.replace(change.start, end-change.start, "FORCE") // Rows have no order, here as in InnoDB.
			return
		}
	}
}

// addEach spells ADD (a, b) as ADD a, ADD b, since the grammar takes only columns in such a list.
func (r *respeller) addEach(add, open int) {
	r.remove(add, open+1-add)
	r.remove(r.closing[open], 1)
	for _, item := range r.items(open+1, never) {
		r.insertBefore(item.start, "ADD")
		r.tableItem(item, "ADD")
	}
}

// tableItem respells a column, a key or a constraint. The verb is what a further item would start with.
func (r *respeller) tableItem(item span, verb string) {
	if !keyWords[r.word(item.start)] {
		r.columnDefinition(item, verb)
		return
	}
	open := r.find(item.start, func(i int) bool { return i >= item.end || r.is(i, "(") })
	if r.is(open-1, "check", "(") {
		r.quoteExpression(open)
		return
	}
	r.keyDefinition(item)
}

// keyDefinition also serves CREATE INDEX. It drops the index's type, which is a hint.
func (r *respeller) keyDefinition(key span) {
	for i := key.start; i < key.end; i = r.after(i) {
		namesType := r.is(i, "using") || r.is(i, "type") && !r.isAny(i-1, "key", "index")
		if namesType && r.isAny(i+1, "btree", "hash", "rtree") {
			r.remove(i, 2)
		}
		if !r.is(i, "(") {
			continue
		}
		for _, part := range r.items(i+1, never) {
			if r.is(part.start, "(") {
				r.quoteExpression(part.start)
			}
		}
	}
}

func (r *respeller) columnDefinition(definition span, verb string) {
	r.dataType(definition.start + 1)
	var checks []string
	for i := definition.start + 2; i < definition.end; i = r.after(i) {
		switch {
		case r.isReplaced(i):
		case r.is(i, "serial", "default", "value"):
			r.replace(i, 3, serialAttributes)
		case r.is(i, "zerofill") && r.isAny(i+1, "unsigned", "signed"):
			r.replace(i, 2, "UNSIGNED ZEROFILL")
		case r.is(i, "not", "secondary"), r.is(i, "storage") && r.isAny(i+1, "disk", "memory", "default"):
			r.remove(i, 2)
		case r.is(i, "as", "("):
			r.quoteExpression(i + 1)
		case r.isAny(i, "constraint", "check"):
			checks = append(checks, r.takeColumnCheck(i, definition.end, verb))
		}
	}
	// The checks follow whatever else has been put after the last token.
	last := r.edit(definition.end - 1)
	last.after = slices.Insert(last.after, 0, strings.Join(checks, ""))
}

// takeColumnCheck removes a check from among a column's attributes, where the grammar has none, and spells it as a further item.
func (r *respeller) takeColumnCheck(start, limit int, verb string) string {
	open := r.find(start, func(i int) bool { return i >= limit || r.is(i, "(") })
	if !r.is(open-1, "check", "(") {
		return "" // The grammar will refuse it.
	}
	r.quoteExpression(open)
	end := r.after(open)
	end += r.phrase(end, "enforced") + r.phrase(end, "not enforced")
	var item strings.Builder
	item.WriteString(", " + verb)
	for i := start; i < end; i++ {
		item.WriteByte(' ')
		r.write(&item, i, r.spelling(i))
	}
	r.remove(start, end-start)
	return item.String()
}

// quoteExpression turns the expression within a pair of parentheses into a string. The catalog keeps it as it was written.
func (r *respeller) quoteExpression(open int) {
	first, end := open+1, r.closing[open]
	for r.is(first, "(") && r.closing[first] == end-1 && !r.startsQuery(first) {
		first, end = first+1, end-1
	}
	if first == end {
		return
	}
	for i := first; i < end; i++ {
		if r.isWord(i) && r.is(i+1, ".") && !r.is(i+3, "(") {
			r.remove(i, 2) // The table may get another name.
		}
	}
	text := r.portableText(span{first, end})
	for i := open + 1; i < r.closing[open]; i++ {
		r.at(i).edit = nil
	}
	r.replace(open+1, r.closing[open]-(open+1), quoteString(text))
}

// QuotedExpression gives the SQL of a check, a generated column or a key's expression.
func QuotedExpression(e sqlparser.Expr) string {
	if literal, ok := e.(*sqlparser.Literal); ok {
		return literal.Val
	}
	return sqlparser.String(e)
}

// analyzeTables reads ANALYZE and OPTIMIZE TABLE as a DROP TABLE, the one statement whose list of tables the grammar has.
func (r *respeller) analyzeTables() {
	r.parsed.Optimizes = r.is(0, "optimize")
	r.replace(0, r.find(0, func(i int) bool { return r.isAny(i, "table", "tables") })+1, "DROP TABLE")
	r.restore = func() {
		if list, ok := r.parsed.AST.(*sqlparser.DropTable); ok {
			r.parsed.AST, r.parsed.MoreTables = &sqlparser.Analyze{Table: list.FromTables[0]}, list.FromTables[1:]
		}
	}
}
