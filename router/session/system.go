package session

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dolthub/go-mysql-server/sql"
	infoschema "github.com/dolthub/go-mysql-server/sql/information_schema"
	"github.com/dolthub/vitess/go/sqltypes"

	"kintsugi/algebra"
	"kintsugi/schema"
)

const (
	informationSchema = "information_schema"
	performanceSchema = "performance_schema"
	nameLength        = 64
	maxVarChar        = 1<<16 - 1
	// systemBinary is utf8mb3_bin.
	systemBinary schema.Collation = 83
)

var libraryTables = sync.OnceValue(func() map[string]sql.Table {
	tables := infoschema.GetInformationSchemaTables()
	tables[infoschema.StatisticsTableName] = infoschema.NewDefaultStats()
	return tables
})

// systemTables holds the tables of information_schema by their names, which are in upper case.
var systemTables = sync.OnceValue(func() map[string]*schema.Table {
	tables := map[string]*schema.Table{}
	for name, definition := range libraryTables() {
		table := &schema.Table{Name: strings.ToUpper(name), Collation: schema.SystemCollation}
		for _, column := range definition.Schema(sql.NewEmptyContext()) {
			name := strings.ToUpper(column.Name)
			table.Columns = append(table.Columns, schema.Column{Name: name, Type: systemType(name, column)})
		}
		tables[table.Name] = table
	}
	return tables
})

// caseSensitive matches the text columns that MySQL compares by bytes. go-mysql-server ignores case in all.
var caseSensitive = regexp.MustCompile(`(_CATALOG|_SCHEMA|TABLE_NAME)$|^(CATALOG_NAME|SCHEMA_NAME|COLUMN_(DEFAULT|TYPE|COMMENT)|` +
	`DATA_TYPE|(GENERATION_)?EXPRESSION|INDEX_(TYPE|COMMENT)|CONSTRAINT_TYPE|ENFORCED)$`)

func systemType(name string, column *sql.Column) schema.Type {
	spelled := strings.FieldsFunc(column.Type.String(), func(r rune) bool { return r == '(' || r == ' ' })
	base, _ := schema.BaseNamed(strings.ToLower(spelled[0]))
	t := schema.Type{Base: base, Unsigned: sqltypes.IsUnsigned(column.Type.Type()), NotNull: !column.Nullable}
	switch source := column.Type.(type) {
	case sql.EnumType:
		t.Members = source.Values()
	case sql.SetType:
		t.Members = source.Values()
	case sql.StringType:
		t.Length = when(!t.IsLarge(), int(source.MaxCharacterLength()))
	case sql.DecimalType:
		t.Length, t.Scale = int(source.Precision()), int(source.Scale())
	}
	switch {
	case t.Kind() == schema.KindBytes && t.Length == 0 && !t.IsLarge(): // A column that is always NULL.
		t.Base = schema.Null
	case t.Kind() == schema.KindDateTime: // The catalog keeps no times.
		t.NotNull = false
	case t.Kind() != schema.KindText:
	case t.Members != nil || caseSensitive.MatchString(name):
		t.Collation = systemBinary
	default:
		t.Collation = schema.SystemCollation
	}
	return t
}

// variableTable is the layout of performance_schema's tables of variables and counters.
func variableTable(name string) *schema.Table {
	return &schema.Table{Name: name, Columns: []schema.Column{
		{Name: "VARIABLE_NAME", Type: schema.TextType(nameLength, schema.DefaultCollation)},
		{Name: "VARIABLE_VALUE", Type: schema.TextType(1024, schema.DefaultCollation)},
	}}
}

var performanceTables = map[string]*schema.Table{
	"session_variables": variableTable("session_variables"), "global_variables": variableTable("global_variables"),
	"session_status": variableTable("session_status"), "global_status": variableTable("global_status"),
}

// conform gives each number the kind of its column.
func conform(columns []schema.Column, rows []row) []row {
	for i, column := range columns {
		if column.Type.Kind() != schema.KindUint {
			continue
		}
		for _, r := range rows {
			r[i] = when(!r[i].IsNull(), schema.UintValue(r[i].Uint()))
		}
	}
	return rows
}

// systemRows makes a table's rows afresh. A table of things that Kintsugi lacks, such as triggers, is empty.
func (l lister) systemRows(table *schema.Table) ([]row, error) {
	if describe, ok := tableDescribers[table.Name]; ok {
		tables, err := l.names.tables()
		if err != nil {
			return nil, err
		}
		var rows []row
		for _, database := range l.names.databases() {
			for _, described := range tables[database] {
				rows = append(rows, describe(l.describer, database, described)...)
			}
		}
		return rows, nil
	}
	switch table.Name {
	case "SCHEMATA":
		return algebra.Map(l.names.databases(), l.databaseRow), nil
	case "PROCESSLIST":
		return l.session.shared.processes.rowsFor(l.names.account), nil
	case "USER_PRIVILEGES", "SCHEMA_PRIVILEGES", "TABLE_PRIVILEGES":
		return l.privilegeRows(table.Name), nil
	case "CHARACTER_SETS":
		var rows []row
		sets := sql.NewCharacterSetsIterator()
		for set, ok := sets.Next(); ok; set, ok = sets.Next() {
			rows = append(rows, row{text(set.Name), text(set.DefaultCollation.Name()), text(set.Description), number(int(set.MaxLength))})
		}
		return rows, nil
	case "COLLATIONS", "COLLATION_CHARACTER_SET_APPLICABILITY", "ENGINES", "KEYWORDS":
		return fixedRows(table)
	case "session_variables", "global_variables":
		return l.variableRows(table.Name == "global_variables"), nil
	case "session_status", "global_status":
		return l.session.shared.statusRows(l.session.peer.Transport()), nil
	}
	return nil, nil
}

// fixedRows reads one of go-mysql-server's tables that say the same of every MySQL server.
func fixedRows(table *schema.Table) ([]row, error) {
	ctx := sql.NewEmptyContext()
	iter, err := libraryTables()[strings.ToLower(table.Name)].(*infoschema.InformationSchemaTable).Reader(ctx, nil)
	if err != nil {
		return nil, err
	}
	source, err := sql.RowIterToRows(ctx, iter)
	rows := make([]row, len(source))
	for i, cells := range source {
		for column, cell := range cells {
			value := text(fmt.Sprint(cell))
			if table.Columns[column].Type.Kind().Numeric() {
				var n int64
				if _, err := fmt.Sscan(value.Text(), &n); err != nil {
					return nil, fmt.Errorf("reading %s.%s: %w", informationSchema, table.Name, err)
				}
				value = number(n)
			}
			rows[i] = append(rows[i], value)
		}
	}
	return rows, err
}

func (l lister) variableRows(global bool) (rows []row) {
	for _, name := range slices.Sorted(maps.Keys(l.settings.variables)) {
		if value, err := l.session.System(name, global); err == nil {
			rows = append(rows, row{text(name), text(l.settings.variables[name].show(value))})
		}
	}
	return rows
}
