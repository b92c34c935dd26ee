package binlog

import (
	"cmp"
	"fmt"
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
	case sql == "BEGIN", opens("XA START"):
		f.begun, f.twoPhase = true, sql != "BEGIN"
		return nil
	case sql == "COMMIT":
		return f.commit()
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
	if _, isDDL := parsed.(sqlparser.DDLStatement); f.begun && !isDDL && !strings.HasPrefix(sql, "CREATE TABLE") {
		// A trigger or a view may carry the change to a table that the statement does not name.
		if f.sameName(database, f.database) || mentions(sql, f.database) {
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

var reshapes = regexp.MustCompile(`(?is)^(\s|/\*.*?\*/|(--|#)[^\n]*\n)*((ALTER|DROP|RENAME)\s+TABLE|TRUNCATE)`)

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
			return f.handler.Change(&source.Change{Table: tables[0], Kind: source.Truncate, Committed: f.committed()})
		}
	case *sqlparser.DropDatabase:
		if f.sameName(s.DBName.String(), f.database) {
			return f.unlogged(f.tables, cause)
		}
	case *sqlparser.DropTable:
		if !s.Temp {
			return f.unlogged(followed(s.FromTables...), cause)
		}
	case *sqlparser.RenameTable:
		return f.unlogged(followed(s.AffectedTables()...), cause)
	case *sqlparser.AlterTable:
		if s.PartitionSpec != nil && s.PartitionSpec.Action == sqlparser.ExchangeAction {
			return f.unlogged(followed(s.Table, s.PartitionSpec.TableName), cause)
		}
		return f.alter(followed(s.AffectedTables()...), s, cause)
	case nil:
		if reshapes.MatchString(sql) && (f.sameName(database, f.database) || mentions(sql, f.database)) {
			named := slices.DeleteFunc(slices.Clone(f.tables), func(t *source.Table) bool { return !mentions(sql, t.Name) })
			return f.unlogged(named, cause+", which Kintsugi cannot read")
		}
	}
	return nil
}

func (f *follower) alter(tables []*source.Table, s *sqlparser.AlterTable, cause string) error {
	if tables == nil {
		return nil
	}
	movesRows := s.PartitionSpec != nil && slices.Contains(
		[]sqlparser.PartitionSpecAction{sqlparser.DropAction, sqlparser.TruncateAction, sqlparser.DiscardAction, sqlparser.ImportAction}, s.PartitionSpec.Action)
	// replaced lists the names that no longer stand for the values that they did.
	var replaced []string
	for _, option := range s.AlterOptions {
		switch o := option.(type) {
		case *sqlparser.RenameTableName, *sqlparser.TablespaceOperation:
			movesRows = true
		case *sqlparser.DropColumn:
			replaced = append(replaced, o.Name.Name.String())
		case *sqlparser.RenameColumn:
			replaced = append(replaced, o.OldName.Name.String())
		case *sqlparser.ChangeColumn:
			if !o.OldColumn.Name.Equal(o.NewColDefinition.Name) || o.NewColDefinition.Type.Options.As != nil {
				replaced = append(replaced, o.OldColumn.Name.String())
			}
		case *sqlparser.ModifyColumn:
			if o.NewColDefinition.Type.Options.As != nil {
				replaced = append(replaced, o.NewColDefinition.Name.String())
			}
		}
	}
	if movesRows {
		return f.unlogged(tables, cause)
	}
	err := source.Unaltered(tables, func(names []string) ([]*source.Table, error) { return f.Describe(f.ctx, names) })
	if err != nil || replaced == nil {
		return err
	}
	return f.unlogged(tables, cause, replaced...)
}
