package binlog

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/ingest/cdc/source"
)

// The version decides which /*!NNNNN ... */ comments count as code.
var grammar, _ = sqlparser.New(sqlparser.Options{MySQLServerVersion: "8.4.0"})

// statement takes an event that holds SQL: the bounds of a transaction, DDL, or a change whose rows were not logged.
func (f *follower) statement(database, sql string) error {
	switch opens := func(words string) bool { return strings.HasPrefix(sql, words) }; {
	case sql == "BEGIN":
		f.begun = true
		return nil
	case opens("XA START "):
		f.begun, f.undecided = true, &undecided{}
		return nil
	case opens("XA COMMIT "):
		return f.decide(strings.TrimPrefix(sql, "XA COMMIT "))
	case opens("XA ROLLBACK "):
		delete(f.prepared, strings.TrimPrefix(sql, "XA ROLLBACK "))
		return f.commit()
	case sql == "COMMIT":
		return f.commit()
	case opens("XA END ") && f.undecided != nil:
		f.undecided.id = strings.TrimPrefix(sql, "XA END ")
		return nil
	case opens("SAVEPOINT"), opens("XA END"):
		return nil
	case opens("ROLLBACK"):
		// MySQL logs rows that it has rolled back only beside changes that it could not.
		if err := f.unlogged(f.changed, "a transaction that also changed a non-transactional table was rolled back"); err != nil || sql != "ROLLBACK" {
			return err
		}
		return f.commit()
	}
	parsed, _ := grammar.ParseStrictDDL(sql)
	// The grammar lacks the form in which CREATE TABLE ... SELECT is logged before its rows.
	if _, isDDL := parsed.(sqlparser.DDLStatement); f.begun && !isDDL && !createsTable.MatchString(sql) {
		// A trigger or a view may carry the change to a table that the statement does not name.
		if f.concerns(database, sql) {
			return f.unlogged(f.tables, "a session with another binlog_format than ROW changed its database")
		}
		return nil
	}
	if err := f.define(database, sql, parsed); err != nil || f.begun {
		return err
	}
	return f.commit()
}

func mentions(sql, name string) bool {
	return regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(name) + `($|\W)`).MatchString(sql)
}

const spacing = `(\s|/\*.*?\*/|/\*M?!\d*|\*/|(--|#)[^\n]*\n)*`

// These also know MariaDB's grammar. Its SET STATEMENT gives settings to the statement that follows.
var (
	createsTable = regexp.MustCompile(`^CREATE (OR REPLACE )?TABLE`)
	reshapes     = regexp.MustCompile(`(?is)^` + spacing + `(SET\s+STATEMENT\b.*\bFOR` + spacing + `)?` +
		`((ALTER(` + spacing + `(ONLINE|IGNORE))*|DROP|RENAME|` + orReplace + `)` + spacing + `TABLE|TRUNCATE)`)
	replacesDatabase = regexp.MustCompile(`(?is)^` + spacing + orReplace + spacing + `(DATABASE|SCHEMA)`)
)

const orReplace = `CREATE` + spacing + `OR` + spacing + `REPLACE`

// define passes on what DDL does to the tables. The statement is nil where the grammar cannot read it.
func (f *follower) define(database, sql string, parsed sqlparser.Statement) error {
	cause := fmt.Sprintf("the source ran %.200s", strings.Join(strings.Fields(sql), " "))
	followed := func(names ...sqlparser.TableName) (tables []*source.Table) {
		for _, name := range names {
			if t := f.find(cmp.Or(name.Qualifier.String(), database), name.Name.String()); t != nil {
				tables = append(tables, t)
			}
		}
		return tables
	}
	switch s := parsed.(type) {
	case *sqlparser.TruncateTable:
		if tables := followed(s.Table); tables != nil {
			return f.handler.Change(&source.Change{Table: tables[0], Kind: source.Truncate, Committed: f.committed})
		}
	case *sqlparser.DropDatabase:
		if f.sameName(s.DBName.String(), f.database) {
			return f.replaced(f.tables, cause)
		}
	case *sqlparser.DropTable:
		if !s.Temp {
			return f.replaced(followed(s.FromTables...), cause)
		}
	case *sqlparser.RenameTable:
		return f.replaced(followed(s.AffectedTables()...), cause)
	case *sqlparser.AlterTable:
		if s.PartitionSpec != nil && s.PartitionSpec.Action == sqlparser.ExchangeAction {
			return f.unlogged(followed(s.Table, s.PartitionSpec.TableName), cause)
		}
		return f.alter(followed(s.AffectedTables()...), s, sql, cause)
	case nil:
		if replacesDatabase.MatchString(sql) && mentions(sql, f.database) {
			return f.replaced(f.tables, cause)
		}
		if reshapes.MatchString(sql) && f.concerns(database, sql) {
			named := slices.DeleteFunc(slices.Clone(f.tables), func(t *source.Table) bool { return !mentions(sql, t.Name) })
			return f.replaced(named, cause+", which Kintsugi cannot read")
		}
	}
	return nil
}

var addsCascade = regexp.MustCompile(`(?i)` + cascades)

func (f *follower) alter(tables []*source.Table, s *sqlparser.AlterTable, sql, cause string) error {
	// A cascade that has been taken back since may have changed rows meanwhile.
	if movesRows(s) || !f.logsCascades && addsCascade.MatchString(sql) {
		return f.replaced(tables, cause)
	}
	if err := f.unaltered(tables); err != nil {
		return err
	}
	for _, t := range tables {
		columns := rewritten(s, t)
		if columns == nil {
			continue
		}
		if err := f.unlogged([]*source.Table{t}, cause, columns...); err != nil {
			return err
		}
	}
	return nil
}

// replaced is for DDL after which the tables may have other rows, and other columns.
func (f *follower) replaced(tables []*source.Table, cause string) error {
	if err := f.unlogged(tables, cause); err != nil {
		return err
	}
	return f.unaltered(tables)
}

func (f *follower) unaltered(tables []*source.Table) error {
	if len(tables) == 0 {
		return nil
	}
	return source.Unaltered(tables, func(names []string) ([]*source.Table, error) { return f.Describe(f.ctx, names) })
}

// concerns reports whether a statement runs in, or names, the source's database or one that cascades into it.
func (f *follower) concerns(database, sql string) bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Keys(f.parents)), f.database), func(name string) bool {
		return f.sameName(database, name) || mentions(sql, name)
	})
}
