package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/schema"
	"kintsugi/schema/fulltext"
)

// Each engine indexes the hidden column of a full-text key in its own way, and keeps that index current itself:
// MySQL by a FULLTEXT key, PostgreSQL by a GIN index, and DuckDB by a signature in further columns.

// scannedColumn is a column that a block reads straight from a table, so that the table's indexes apply to it.
type scannedColumn struct {
	scan    *algebra.Scan
	ordinal int
	alias   string
}

// signatureFields lists the fields that hold the signature of a column, if it has one.
func (d *Dialect) signatureFields(t *schema.Table, ordinal int) (fields []Field) {
	if d.Engine != schema.DuckDB || t.Columns[ordinal].TermsOf == nil {
		return nil
	}
	for part := 1; part <= fulltext.SignatureParts; part++ {
		fields = append(fields, Field{Name: d.columnName(t, ordinal) + "$s" + strconv.Itoa(part), Ordinal: ordinal, SignaturePart: part})
	}
	return fields
}

// postgresLexemes is the expression that PostgreSQL indexes. A tsvector holds a megabyte, so a row with more is a candidate of every search.
func postgresLexemes(terms string) string {
	return fmt.Sprintf("(CASE WHEN octet_length(%[1]s) < 1000000 THEN array_to_tsvector(string_to_array(btrim(%[1]s), ' ')) "+
		"ELSE CAST('long' AS tsvector) END)", terms)
}

// TextIndexIgnoresSnapshot is true of InnoDB's FULLTEXT key. It gains and loses rows at their commit, whatever the reader's snapshot,
// and lacks the latest ones for a moment each time that it writes them to disk.
func (d *Dialect) TextIndexIgnoresSnapshot() bool { return d.Engine == schema.MySQL }

// hasFullTextKeys reports whether the engine can give a table a FULLTEXT key. A partitioned one takes none.
func (d *Dialect) hasFullTextKeys(t *schema.Table) bool {
	return d.Engine == schema.MySQL && !d.HasPartitions(t)
}

// textIndexes gives the clauses of a CREATE TABLE, and the statements after it, that index the hidden columns of its full-text keys.
func (d *Dialect) textIndexes(t *schema.Table) (clauses, statements []string) {
	for ordinal, column := range t.Columns {
		name := d.Identifier(d.columnName(t, ordinal))
		switch {
		case column.TermsOf == nil:
		case d.hasFullTextKeys(t):
			clauses = append(clauses, "FULLTEXT KEY "+name+" ("+name+")")
		case d.Engine == schema.Postgres:
			// The server picks a free name, which nothing needs: the index goes only with its table.
			statements = append(statements, "CREATE INDEX ON "+d.StoredTable(t)+" USING GIN ("+postgresLexemes(name)+")")
		}
	}
	return clauses, statements
}

// inTextIndex prints functions.InTextIndex. Where no index is in reach, every row passes.
func (p *exprPrinter) inTextIndex(call *algebra.Call) string {
	var columns []*scannedColumn
	for _, arg := range call.Args[1:] {
		column, _ := arg.(*algebra.Column)
		columns = append(columns, p.columns[column].scanned)
	}
	if slices.Contains(columns, nil) || p.overGroups {
		return "TRUE"
	}
	probe, names := functions.ProbeOf(call), algebra.Map(call.Args[1:], p.Value)
	switch table := columns[0].scan.Table; {
	case p.dialect.hasFullTextKeys(table) && table.Parts == nil:
		match := "MATCH (" + strings.Join(names, ", ") + ") AGAINST (" + p.dialect.quoteText(mysqlProbe(probe)) + " IN BOOLEAN MODE)"
		if table.Adopted {
			return match
		}
		// A server with such settings leaves some terms out of its index. It folds the test before it picks one.
		return "(" + match + " OR @@innodb_ft_min_token_size > 5 OR @@innodb_ft_max_token_size < 64)"
	case table.Adopted, p.dialect.Engine == schema.MySQL:
		return "TRUE"
	case p.dialect.Engine == schema.Postgres:
		return "(" + postgresLexemes(names[0]) + " @@ CAST('" + postgresProbe(probe) + " | long' AS tsquery))"
	}
	return p.signatureProbe(columns[0], probe)
}

func mysqlProbe(probe fulltext.Probe) string {
	return strings.Join(algebra.Map(probe, func(entries []string) string {
		if len(entries) == 1 {
			return "+" + entries[0]
		}
		return "+(" + strings.Join(entries, " ") + ")"
	}), " ")
}

func postgresProbe(probe fulltext.Probe) string {
	return strings.Join(algebra.Map(probe, func(entries []string) string {
		return "(" + strings.ReplaceAll(strings.Join(entries, " | "), "*", ":*") + ")"
	}), " & ")
}

// signatureProbe leaves out the lists with a prefix, of which a signature knows nothing, and those so long that they rule out little.
func (p *exprPrinter) signatureProbe(column *scannedColumn, probe fulltext.Probe) string {
	d, table := p.dialect, column.scan.Table
	const mostEntries = 64
	probe, _ = algebra.Split(probe, func(entries []string) bool {
		return len(entries) <= mostEntries && !slices.ContainsFunc(entries, func(entry string) bool { return strings.HasSuffix(entry, "*") })
	})
	if len(probe) == 0 {
		return "TRUE"
	}
	fields := d.signatureFields(table, column.ordinal)
	test := func(qualifier string) string {
		hasMark := func(mark fulltext.Mark) string {
			return fmt.Sprintf("(%s%s & %d) = %[3]d", qualifier, d.Identifier(fields[mark.Part].Name), mark.Bits)
		}
		hasTerm := func(term string) string {
			marks := fulltext.MarksOf(term)
			return strings.Join(algebra.Map(marks[:], hasMark), " AND ")
		}
		hasAny := func(terms []string) string { return "(" + strings.Join(algebra.Map(terms, hasTerm), " OR ") + ")" }
		return strings.Join(algebra.Map(probe, hasAny), " AND ")
	}
	key := d.keyColumns(table, table.PrimaryKey())
	if len(key) == 0 {
		return "(" + test(column.alias+".") + ")"
	}
	// DuckDB would unpack the texts of all rows before it tests their bits. Given keys, it fetches only those rows.
	databases := algebra.Map(column.scan.Files, func(file string) string { return d.Identifier(file) + ".main." })
	if len(databases) == 0 {
		databases = []string{p.databaseOf(table)}
	}
	candidates := algebra.Map(databases, func(database string) string {
		return "SELECT " + strings.Join(key, ", ") + " FROM " + database + d.StoredTable(table) + " WHERE " + algebra.Bare(test(""))
	})
	qualified := algebra.Map(key, func(name string) string { return column.alias + "." + name })
	return "((" + strings.Join(qualified, ", ") + ") IN (" + strings.Join(candidates, " UNION ALL ") + "))"
}

// withoutSignatures gives a select list to the branches of a union of files, if they would otherwise show a signature that nothing reads.
// DuckDB takes longer to plan with all those columns than to find a word.
func (d *Dialect) withoutSignatures(scan *algebra.Scan, branches []string) []string {
	key := scan.Table.PrimaryKey()
	if key == nil || !slices.ContainsFunc(scan.Table.Columns, func(c schema.Column) bool { return c.TermsOf != nil }) {
		return branches
	}
	var names []string
	for _, field := range d.StoredFields(scan.Table) {
		if field.SignaturePart == 0 && (slices.Contains(scan.Ordinals, field.Ordinal) || slices.Contains(key, field.Ordinal)) {
			names = append(names, d.Identifier(field.Name))
		}
	}
	return algebra.Map(branches, func(from string) string { return "SELECT " + strings.Join(names, ", ") + " " + from })
}
