package cdc_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kintsugi/schema"
)

var migrationRounds = flag.Int("migrations", 3, "rounds of TestRandomMigrations")

// migrations changes a source's tables at random. It has the columns of each, besides the key.
type migrations struct {
	*world
	random  *rand.Rand
	columns map[string][]string
	lastID  int
}

func (m *migrations) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

// next gives a statement. Names come back, so that tables and columns return with other types.
func (m *migrations) next() string {
	table, other, column := m.pick("a", "b", "c"), m.pick("a", "b", "c"), m.pick("x", "y", "z")
	typ, columns := m.pick("SMALLINT", "BIGINT", "DECIMAL(9,2)", "VARCHAR(20)"), m.columns[table]
	has, alter := slices.Contains(columns, column), "ALTER TABLE "+table
	without := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return name == column })
	m.lastID++
	switch dice := m.random.IntN(20); {
	case columns == nil:
		m.columns[table] = []string{column}
		return fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, %s %s); INSERT INTO %[1]s SELECT n, n FROM %[4]s", table, column, typ, m.numbers(9))
	case dice == 0 && len(m.columns) > 1:
		delete(m.columns, table)
		return "DROP TABLE " + table
	case dice == 1 && m.columns[other] == nil:
		m.columns[other] = columns
		delete(m.columns, table)
		return alter + " RENAME TO " + other
	case dice == 2:
		return "TRUNCATE " + table
	case dice < 6 && !has:
		m.columns[table] = append(without, column)
		return fmt.Sprintf("%s ADD COLUMN %s %s DEFAULT %d", alter, column, typ, m.lastID)
	case dice < 6 && len(without) > 0:
		m.columns[table] = without
		return alter + " DROP COLUMN " + column
	case dice < 8 && !has:
		m.columns[table] = append(slices.Clone(columns[1:]), column)
		return fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, columns[0], column)
	case dice < 10 && has && m.isMySQL():
		return fmt.Sprintf("%s MODIFY %s DECIMAL(9,2); %[1]s MODIFY %[2]s %s", alter, column, typ)
	case dice < 10 && has:
		return fmt.Sprintf("%s ALTER %s DROP DEFAULT, ALTER %[2]s TYPE %s USING %[2]s::NUMERIC", alter, column, typ)
	case dice < 12:
		return fmt.Sprintf("DELETE FROM %s WHERE id %% 5 = %d", table, m.random.IntN(5))
	case dice < 16:
		return fmt.Sprintf("UPDATE %s SET %s = %d WHERE id %% 2 = 0", table, m.pick(columns...), m.lastID)
	}
	return fmt.Sprintf("INSERT INTO %s (id, %s) VALUES (%d, 1)", table, m.pick(columns...), 10+m.lastID)
}

// Each round runs its statements at once, or while the router restarts or copies, so the log is older than the tables.
func TestRandomMigrations(t *testing.T) {
	t.Parallel()
	for engine, layout := range map[schema.Engine]string{schema.MySQL: "pe", schema.Postgres: "me"} {
		t.Run(engine.String(), func(t *testing.T) {
			m := &migrations{world: newWorld(t, engine, layout, ""), random: rand.New(rand.NewPCG(1, uint64(engine))), columns: map[string][]string{}}
			const lines = "chunk_rows: 4\n" + everything
			m.change(m.next())
			m.run(lines)
			for range *migrationRounds {
				var statements []string
				for range 1 + m.random.IntN(15) {
					statements = append(statements, m.next())
					m.change(statements[len(statements)-1])
					switch m.random.IntN(20) {
					case 0:
						m.run(lines)
					case 1:
						m.call("copy")
					}
				}
				m.compare(statements)
			}
		})
	}
}

func (m *migrations) compare(statements []string) {
	defer func() {
		if m.Failed() {
			m.Log(strings.Join(statements, "\n"))
		}
	}()
	for _, table := range slices.Sorted(maps.Keys(m.columns)) {
		columns := append([]string{"id"}, slices.Sorted(slices.Values(m.columns[table]))...)
		// The comment keeps PostgreSQL's driver from a statement that it prepared for other types.
		m.mirrors(fmt.Sprintf("SELECT %s FROM %s ORDER BY id /* %d */", strings.Join(columns, ", "), table, m.lastID))
		m.shows("SELECT column_name FROM information_schema.columns WHERE table_name = '"+table+"' ORDER BY 1", columns...)
	}
}
