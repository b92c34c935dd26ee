package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kintsugi/router/parse"
	"kintsugi/router/plan"
	"kintsugi/schema"
)

// maxComment is the length of a table's comment in MySQL.
const maxComment = 2048

var catalogName = text("def")

// describer spells out tables and views for information_schema and SHOW, as one session is to see them.
type describer struct {
	names    *namespace
	settings *settings
}

// tableDescribers give the rows that one table has in each table of information_schema.
var tableDescribers = map[string]func(d describer, database string, table *schema.Table) []row{
	"TABLES":                  describer.tableRows,
	"VIEWS":                   describer.viewRows,
	"COLUMNS":                 describer.columnRows,
	"STATISTICS":              describer.indexRows,
	"TABLE_CONSTRAINTS":       describer.constraintRows,
	"CHECK_CONSTRAINTS":       describer.checkRows,
	"KEY_COLUMN_USAGE":        describer.keyColumnRows,
	"REFERENTIAL_CONSTRAINTS": describer.referenceRows,
}

func (d describer) databaseRow(database string) row {
	collation := d.names.collationOf(database)
	return row{catalogName, text(database), text(collation.Charset()), text(collation.String()), null, text("NO")}
}

func tableCollation(table *schema.Table) schema.Collation {
	return cmp.Or(table.Collation, schema.DefaultCollation)
}

// tableIdentity is the start of a table's row in TABLES.
func (d describer) tableIdentity(database string, table *schema.Table) row {
	kind := either(database != informationSchema, "BASE TABLE", "SYSTEM VIEW")
	if d.names.viewOf(table) != nil {
		kind = text("VIEW")
	}
	return row{catalogName, text(database), text(table.Name), kind}
}

func (d describer) tableRows(database string, table *schema.Table) []row {
	identity := d.tableIdentity(database, table)
	if d.names.viewOf(table) != nil {
		return []row{slices.Concat(identity, make(row, 16), row{text("VIEW")})}
	}
	stored, zero, comment := database != informationSchema, number(0), table.Comment
	var size plan.Size
	if stored {
		size = d.names.router.Size(table)
		if fault := d.names.router.Fault(table.QualifiedName()); fault != nil {
			comment = clip(ErrorText(d.names.account.User, fault), maxComment) // MySQL too puts there why a table cannot be opened.
		}
	}
	rowLength := when(table.Rows > 0, size.Data/max(table.Rows, 1))
	return []row{append(identity,
		when(stored, text("InnoDB")), number(10), when(stored, text("Dynamic")), number(table.Rows),
		number(rowLength), number(size.Data), zero, number(size.Indexes), zero, null, null, null, null,
		when(stored, text(tableCollation(table).String())), null, text(""), text(comment),
	)}
}

func (d describer) columnRows(database string, table *schema.Table) []row {
	changes := d.names.account.Changes(table.Database) && database != informationSchema
	privileges := either(changes, "select,insert,update,references", "select")
	rows := make([]row, len(table.DeclaredColumns()))
	for i, column := range table.DeclaredColumns() {
		t := column.Type
		if t.Base == schema.Null {
			t.Base = schema.VarBinary
		}
		var charset, collation schema.Value
		if t.Kind() == schema.KindText {
			charset, collation = text(t.Collation.Charset()), text(t.Collation.String())
		}
		characters, octets := stringLengths(t)
		geometry := column.Geometry
		if geometry.Shape != "" {
			characters, octets = null, null
		}
		precision, scale := numericPrecision(t)
		fraction := when(t.Kind() == schema.KindDateTime || t.Base == schema.Time, number(t.Scale))
		initial, computed := d.defaultValue(column)
		extra := when(column.AutoIncrement, "auto_increment") + when(computed, "DEFAULT_GENERATED") +
			when(column.GeneratedAs != "", storageOf(column)+" GENERATED")
		extra = strings.TrimSpace(extra + when(column.OnUpdate != "", " on update "+column.OnUpdate) + when(column.Invisible, " INVISIBLE"))
		rows[i] = row{
			catalogName, text(database), text(table.Name), text(column.Name), number(i + 1), initial, either(t.NotNull, "NO", "YES"),
			text(cmp.Or(geometry.Shape, t.Base.String())), characters, octets, precision, scale, fraction, charset, collation,
			text(cmp.Or(geometry.Shape, t.String())), text(columnKey(table, i)), text(extra), privileges, text(column.Comment),
			text(column.GeneratedAs), when(geometry.HasSRID, number(int(geometry.SRID))),
		}
	}
	return rows
}

func stringLengths(t schema.Type) (characters, octets schema.Value) {
	if t.Kind() != schema.KindText && t.Kind() != schema.KindBytes {
		return null, null
	}
	length := t.DisplayLength()
	if t.IsLarge() {
		return number(length), number(length)
	}
	return number(length), number(length * Encoding(t.Collation).Width())
}

func numericPrecision(t schema.Type) (precision, scale schema.Value) {
	switch {
	case t.Display.Fixed:
		return number(t.DisplayLength()), number(t.Display.Places)
	case t.Base == schema.Bit || t.Kind() == schema.KindFloat:
		return number(t.DisplayLength()), null
	case t.Base == schema.MediumInt:
		return number(7), number(0)
	case t.Kind().Exact() && t.Base != schema.Year:
		return number(t.Digits()), number(t.Scale)
	}
	return null, null
}

// defaultValue is a column's default without its quotes or brackets.
func (d describer) defaultValue(column schema.Column) (value schema.Value, computed bool) {
	spelled := d.spellDefault(column)
	switch {
	case strings.HasPrefix(spelled, "("):
		return text(strings.ReplaceAll(spelled[1:len(spelled)-1], "'", `\'`)), true
	case !strings.HasPrefix(spelled, "'"):
		return textOrNull(spelled), strings.HasPrefix(spelled, "CURRENT_TIMESTAMP")
	}
	unquoted := parse.Unquote(spelled)
	if column.Type.Kind() == schema.KindBytes && unquoted != "" {
		unquoted, _, _ = strings.Cut(unquoted, "\x00")
		unquoted = fmt.Sprintf("0x%X", unquoted)
	}
	return text(unquoted), false
}

func columnKey(table *schema.Table, ordinal int) string {
	roles := table.KeyRoles(ordinal)
	return cmp.Or(when(roles.Primary, "PRI"), when(roles.Unique, "UNI"), when(roles.Leading, "MUL"))
}

// indexesOf lists a table's indexes in MySQL's order: the stronger the key, the earlier.
func indexesOf(table *schema.Table) []schema.Index {
	strength := func(index schema.Index) int {
		isRequired := !table.AllowsNull(index) && len(index.Columns) >= len(index.Parts)
		return when(index.Primary, 1) + when(index.Unique, 1) + when(index.Unique && isRequired, 1)
	}
	indexes := slices.Clone(table.DeclaredKeys())
	slices.SortStableFunc(indexes, func(a, b schema.Index) int { return strength(b) - strength(a) })
	for i := range indexes {
		indexes[i].Name = cmp.Or(when(indexes[i].Primary, "PRIMARY"), indexes[i].Name)
	}
	return indexes
}

func (d describer) indexRows(database string, table *schema.Table) (rows []row) {
	for _, index := range indexesOf(table) {
		for i, part := range index.DeclaredParts() {
			var column schema.Column
			if part.Column >= 0 {
				column = table.Columns[part.Column]
			}
			const spatialKeyBytes = 32
			prefix := cmp.Or(part.Prefix, when(index.Kind == schema.Spatial, spatialKeyBytes))
			rows = append(rows, row{
				catalogName, text(database), text(table.Name), schema.BoolValue(!index.Unique), text(database), text(index.Name),
				number(i + 1), textOrNull(column.Name), when(index.Kind != schema.FullText, either(part.Descending, "D", "A")),
				number(plan.Cardinality(table, index, min(i+1, len(index.Columns)))), when(prefix > 0, number(prefix)), null,
				either(column.Type.NotNull, "", "YES"), text(cmp.Or(string(index.Kind), "BTREE")), text(""), text(index.Comment),
				either(index.Invisible, "NO", "YES"), textOrNull(part.Expression),
			})
		}
	}
	return rows
}

// constraint is a primary, unique or foreign key. Only the last has a Parent.
type constraint struct {
	schema.ForeignKey
	kind string
}

func constraintsOf(table *schema.Table) (all []constraint) {
	for _, index := range indexesOf(table) {
		if index.Unique {
			all = append(all, constraint{schema.ForeignKey{Name: index.Name, Columns: index.Columns},
				either(index.Primary, "PRIMARY KEY", "UNIQUE").Text()})
		}
	}
	for _, key := range table.ForeignKeys {
		all = append(all, constraint{key, "FOREIGN KEY"})
	}
	return all
}

func (d describer) constraintRows(database string, table *schema.Table) (rows []row) {
	for _, c := range constraintsOf(table) {
		rows = append(rows, row{catalogName, text(database), text(c.Name), text(database), text(table.Name), text(c.kind), text("YES")})
	}
	for _, check := range table.Checks {
		rows = append(rows, row{
			catalogName, text(database), text(table.CheckName(check)), text(database), text(table.Name), text("CHECK"),
			either(check.Unenforced, "NO", "YES"),
		})
	}
	return rows
}

func (d describer) checkRows(database string, table *schema.Table) (rows []row) {
	for _, check := range table.Checks {
		rows = append(rows, row{catalogName, text(database), text(table.CheckName(check)), text("(" + check.Condition + ")")})
	}
	return rows
}

func (d describer) keyColumnRows(database string, table *schema.Table) (rows []row) {
	for _, c := range constraintsOf(table) {
		for i, ordinal := range c.Columns {
			parent := make(row, 4)
			if c.Parent != "" {
				parent = row{number(i + 1), text(d.parentDatabase(table, c.ForeignKey)), text(c.Parent), text(c.ParentColumns[i])}
			}
			rows = append(rows, append(row{
				catalogName, text(database), text(c.Name), catalogName, text(database), text(table.Name),
				text(table.Columns[ordinal].Name), number(i + 1),
			}, parent...))
		}
	}
	return rows
}

func (d describer) referenceRows(database string, table *schema.Table) (rows []row) {
	for _, key := range table.ForeignKeys {
		rows = append(rows, row{
			catalogName, text(database), text(key.Name), catalogName, text(d.parentDatabase(table, key)),
			textOrNull(d.referencedIndex(table, key)), text("NONE"),
			text(cmp.Or(key.OnUpdate, "NO ACTION")), text(cmp.Or(key.OnDelete, "NO ACTION")), text(table.Name), text(key.Parent),
		})
	}
	return rows
}

func (d describer) parentDatabase(table *schema.Table, key schema.ForeignKey) string {
	return d.names.spelled(table.ParentOf(key).Database())
}

// referencedIndex names the parent's index that a foreign key points at, or is "" where there is none.
func (d describer) referencedIndex(table *schema.Table, key schema.ForeignKey) string {
	parent, err := d.names.findStored(table.ParentOf(key))
	if err != nil {
		return ""
	}
	for _, index := range indexesOf(parent) {
		leading := index.Columns[:min(len(index.Columns), len(key.ParentColumns))]
		if slices.EqualFunc(leading, key.ParentColumns, func(ordinal int, name string) bool { return ordinal == parent.Ordinal(name) }) {
			return index.Name
		}
	}
	return ""
}
