package session

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// quoteName quotes a name as the session's sql_mode asks.
func (d describer) quoteName(name string) string {
	quote := either(d.settings.hasMode("ANSI_QUOTES"), `"`, "`").Text()
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

var textEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)

func quoteText(s string) string { return "'" + textEscaper.Replace(s) + "'" }

func (d describer) createDatabaseText(database string, ifNotExists bool) string {
	return "CREATE DATABASE " + when(ifNotExists, "/*!32312 IF NOT EXISTS*/ ") + d.quoteName(database) +
		" /*!40100 DEFAULT CHARACTER SET " + spellCollation(d.names.collationOf(database), " COLLATE ") +
		" */ /*!80016 DEFAULT ENCRYPTION='N' */"
}

func isCharsetDefault(collation schema.Collation) bool {
	usual, _ := schema.CharsetCollation(collation.Charset())
	return collation == usual
}

// spellCollation names the character set, and the collation too unless every version of MySQL would infer it.
func spellCollation(collation schema.Collation, keyword string) string {
	return collation.Charset() + when(!isCharsetDefault(collation) || collation == schema.DefaultCollation, keyword+collation.String())
}

// createTableText has the next AUTO_INCREMENT value, so that a restored table does not give out a deleted row's again.
func (d describer) createTableText(table *schema.Table, lastID uint64) string {
	nextID := when(lastID > 0, " AUTO_INCREMENT="+strconv.FormatUint(max(lastID, lastID+1), 10)) // The highest value has no next.
	var lines []string
	for _, column := range table.DeclaredColumns() {
		lines = append(lines, d.columnText(column, tableCollation(table)))
	}
	for _, index := range indexesOf(table) {
		lines = append(lines, d.keyText(table, index))
	}
	byName := func(a, b schema.ForeignKey) int { return schema.SystemCollation.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(slices.Values(table.ForeignKeys), byName) {
		lines = append(lines, "CONSTRAINT "+d.quoteName(key.Name)+" FOREIGN KEY "+d.nameList(columnNames(table, key.Columns), ", ")+
			" REFERENCES "+when(key.ParentDatabase != nil, d.quoteName(d.parentDatabase(table, key))+".")+
			d.quoteName(key.Parent)+" "+d.nameList(key.ParentColumns, ", ")+
			referenceAction(" ON DELETE ", key.OnDelete)+referenceAction(" ON UPDATE ", key.OnUpdate))
	}
	checksByName := func(a, b schema.Check) int {
		return schema.SystemCollation.Compare(table.CheckName(a), table.CheckName(b))
	}
	for _, check := range slices.SortedFunc(slices.Values(table.Checks), checksByName) {
		lines = append(lines, "CONSTRAINT "+d.quoteName(table.CheckName(check))+" CHECK (("+check.Condition+"))"+
			when(check.Unenforced, " /*!80016 NOT ENFORCED */"))
	}
	create := "CREATE " + when(table.AtRouter != "", "TEMPORARY ") + "TABLE "
	return create + d.quoteName(table.Name) + " (\n  " + strings.Join(lines, ",\n  ") +
		"\n) ENGINE=InnoDB" + nextID + " DEFAULT CHARSET=" + spellCollation(tableCollation(table), " COLLATE=") +
		when(table.Comment != "", " COMMENT="+quoteText(table.Comment))
}

func (d describer) keyText(table *schema.Table, index schema.Index) string {
	kind := when(index.Unique, "UNIQUE ") + when(index.Kind != "", string(index.Kind)+" ") + "KEY " + d.quoteName(index.Name)
	if index.Primary {
		kind = "PRIMARY KEY"
	}
	parts := algebra.Map(index.DeclaredParts(), func(part schema.KeyPart) string {
		spelled := "(" + part.Expression + ")"
		if part.Column >= 0 {
			spelled = d.quoteName(table.Columns[part.Column].Name)
		}
		return spelled + when(part.Prefix > 0, "("+strconv.Itoa(part.Prefix)+")") + when(part.Descending, " DESC")
	})
	return kind + " (" + strings.Join(parts, ",") + ")" + when(index.Comment != "", " COMMENT "+quoteText(index.Comment)) +
		when(index.Invisible, " /*!80000 INVISIBLE */") + when(index.Parser != "", " /*!50100 WITH PARSER "+d.quoteName(index.Parser)+" */ ")
}

// storageOf says how a generated column was declared to be kept. It is "" for any other column.
func storageOf(column schema.Column) string {
	return when(column.GeneratedAs != "", either(column.Virtual, "VIRTUAL", "STORED").Text())
}

func referenceAction(event, action string) string {
	return when(action != "" && action != "NO ACTION", event+action)
}

func columnNames(table *schema.Table, ordinals []int) []string {
	names := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		names[i] = table.Columns[ordinal].Name
	}
	return names
}

func (d describer) nameList(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.quoteName(name)
	}
	return "(" + strings.Join(quoted, separator) + ")"
}

func (d describer) columnText(column schema.Column, inherited schema.Collation) string {
	t := column.Type
	line := d.quoteName(column.Name) + " " + cmp.Or(column.Geometry.Shape, t.String())
	if t.Kind() == schema.KindText {
		own := t.Collation != inherited
		line += when(own, " CHARACTER SET "+t.Collation.Charset()) +
			when(own || !isCharsetDefault(t.Collation), " COLLATE "+t.Collation.String())
	}
	line += when(column.GeneratedAs != "", " GENERATED ALWAYS AS ("+column.GeneratedAs+") "+storageOf(column))
	line += when(t.NotNull, " NOT NULL") + when(!t.NotNull && t.Base == schema.Timestamp, " NULL")
	line += when(column.Geometry.HasSRID, " /*!80003 SRID "+strconv.FormatUint(uint64(column.Geometry.SRID), 10)+" */")
	isBlob := t.IsLarge() && t.Base != schema.JSON && column.Geometry.Shape == ""
	if column.Default != "" {
		line += " DEFAULT " + d.spellDefault(column)
	} else if !t.NotNull && !column.AutoIncrement && !isBlob && column.GeneratedAs == "" {
		line += " DEFAULT NULL"
	}
	line += when(column.OnUpdate != "", " ON UPDATE "+column.OnUpdate)
	line += when(column.AutoIncrement, " AUTO_INCREMENT") + when(column.Invisible, " /*!80023 INVISIBLE */")
	return line + when(column.Comment != "", " COMMENT "+quoteText(column.Comment))
}

// spellDefault is the catalog's spelling, except that a TIMESTAMP moves from UTC to the session's zone.
func (d describer) spellDefault(column schema.Column) string {
	if column.Type.Base != schema.Timestamp {
		return column.Default
	}
	layout := "'" + time.DateTime + when(column.Type.Scale > 0, "."+strings.Repeat("0", column.Type.Scale)) + "'"
	at, parseErr := time.Parse(layout, column.Default)
	zone, zoneErr := schema.ParseZone(d.settings.value("time_zone").Text())
	if parseErr != nil || zoneErr != nil {
		return column.Default
	}
	return at.In(zone).Format(layout)
}
