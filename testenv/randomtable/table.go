// Package randomtable makes tables as applications have them: from every column type of
// MySQL and PostgreSQL, filled with the values at each type's edges. The same seed gives the same tables.
package randomtable

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"kintsugi/schema"
)

// Type is a column type of one engine, with the values worth trying.
type Type struct {
	// Declared is the type in its engine's DDL.
	Declared string
	// Target is a type that the router can create, and that holds each of the Values.
	Target string
	Class  Class
	// Values are literals in the engine's SQL.
	Values []string
	// Unfit are further literals, for which the router's tables have no room: NaN, infinity, zero dates.
	Unfit []string
	// Support says how far the router must go with the type. Past that it may refuse, naming the column.
	Support Support
	// Printed turns a PostgreSQL value, which stands for %s, into the text that the router shows. By default it is the value's own.
	Printed string
	// Collate follows a PostgreSQL column that is compared, where the router does not use the database's collation.
	Collate string
}

// Support is how much the router does with a type's values.
type Support uint8

// The levels, from the most to the least.
const (
	Sorts Support = iota
	Equates
	OnlyShows
)

// Types lists every type of an engine.
func Types(engine schema.Engine) []Type {
	return slices.Clone(map[schema.Engine][]Type{schema.MySQL: mysqlTypes, schema.Postgres: postgresTypes}[engine])
}

// Setup is the statement that readies a database for the types.
func Setup(engine schema.Engine) string {
	return map[schema.Engine]string{schema.MySQL: "DO 0", schema.Postgres: postgresSetup}[engine]
}

// Column is a column of a Table.
type Column struct {
	Type
	Name string
	// Invisible is set only on MySQL.
	NotNull, Invisible bool
}

// Table has the primary key "id", an integer, before its Columns.
type Table struct {
	Name    string
	Engine  schema.Engine
	Columns []Column
}

// Deal shuffles the types into tables t1, t2 and so on, of at most width columns. Each type is used once.
func Deal(random *rand.Rand, engine schema.Engine, types []Type, width int) (tables []*Table) {
	types = slices.Clone(types)
	random.Shuffle(len(types), func(i, j int) { types[i], types[j] = types[j], types[i] })
	for hand := range slices.Chunk(types, width) {
		t := &Table{Name: fmt.Sprintf("t%d", len(tables)+1), Engine: engine}
		for i, typ := range hand {
			t.Columns = append(t.Columns, Column{
				Type:      typ,
				Name:      fmt.Sprintf("%s_c%d", t.Name, i+1),
				NotNull:   random.IntN(4) == 0,
				Invisible: engine == schema.MySQL && random.IntN(8) == 0,
			})
		}
		tables = append(tables, t)
	}
	return tables
}

// Create makes the table on its own engine.
func (t *Table) Create() string {
	return t.create(func(c Column) string {
		declared := c.Declared
		if c.NotNull {
			declared += " NOT NULL"
		}
		if c.Invisible {
			declared += " INVISIBLE"
		}
		return declared
	})
}

// CreateTarget makes, through the router, a table of the same name that can hold the rows.
func (t *Table) CreateTarget() string {
	return t.create(func(c Column) string { return c.Target })
}

func (t *Table) create(declare func(Column) string) string {
	columns := []string{"id INT PRIMARY KEY"}
	for _, c := range t.Columns {
		columns = append(columns, c.Name+" "+declare(c))
	}
	return "CREATE TABLE " + t.Name + " (" + strings.Join(columns, ", ") + ")"
}

// Row is a row of a Table, as literals.
type Row struct {
	ID    int
	Cells []string
}

// Rows makes count rows, whose ids start at first. Each column goes through all of its Values before it repeats one.
func (t *Table) Rows(random *rand.Rand, first, count int) []Row {
	rows := make([]Row, count)
	for i := range rows {
		rows[i].ID = first + i
	}
	for _, c := range t.Columns {
		values := slices.Clone(c.Values)
		if !c.NotNull {
			values = append(values, "NULL")
		}
		for i := range rows {
			if i%len(values) == 0 {
				random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
			}
			rows[i].Cells = append(rows[i].Cells, values[i%len(values)])
		}
	}
	return rows
}

// Insert adds the rows on the table's own engine.
func (t *Table) Insert(rows ...Row) string {
	names := []string{"id"}
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = fmt.Sprintf("(%d, %s)", row.ID, strings.Join(row.Cells, ", "))
	}
	return t.lenient("INSERT INTO " + t.Name + " (" + strings.Join(names, ", ") + ") VALUES " + strings.Join(tuples, ", "))
}

// Update gives the row with this id the new cells, on the table's own engine.
func (t *Table) Update(row Row) string {
	assignments := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		assignments[i] = c.Name + " = " + row.Cells[i]
	}
	return t.lenient(fmt.Sprintf("UPDATE %s SET %s WHERE id = %d", t.Name, strings.Join(assignments, ", "), row.ID))
}

// lenient runs a write as an old application does, under an SQL mode that lets zero dates in.
func (t *Table) lenient(statement string) string {
	if t.Engine != schema.MySQL {
		return statement
	}
	return "SET sql_mode = ''; " + statement + "; SET sql_mode = DEFAULT"
}
