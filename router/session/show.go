package session

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// lister makes the rows of a SHOW statement or of a system table.
type lister struct {
	describer
	session *Session
}

func (s *Session) lister() lister { return lister{describer{&s.names, &s.settings}, s} }

// systemShow is a SHOW statement that lists some columns of a system table.
type systemShow struct {
	table, columns string
	subject        int
}

const (
	variableColumns = "VARIABLE_NAME=Variable_name, VARIABLE_VALUE=Value"
	contextColumns  = "character_set_client, collation_connection, DATABASE_COLLATION=Database Collation"
	routineColumns  = "ROUTINE_SCHEMA=Db, ROUTINE_NAME=Name, ROUTINE_TYPE=Type, EXTERNAL_LANGUAGE=Language, Definer, " +
		"LAST_ALTERED=Modified, Created, Security_type, ROUTINE_COMMENT=Comment, " + contextColumns
)

var systemShows = map[sqlparser.ShowCommandType]systemShow{
	sqlparser.Database:        {"SCHEMATA", "SCHEMA_NAME=Database", 0},
	sqlparser.VariableSession: {"session_variables", variableColumns, 0},
	sqlparser.VariableGlobal:  {"global_variables", variableColumns, 0},
	sqlparser.StatusSession:   {"session_status", variableColumns, 0},
	sqlparser.StatusGlobal:    {"global_status", variableColumns, 0},
	sqlparser.Charset: {"CHARACTER_SETS", "CHARACTER_SET_NAME=Charset, Description, " +
		"DEFAULT_COLLATE_NAME=Default collation, Maxlen", 0},
	sqlparser.Engines:     {"ENGINES", "Engine, Support, Comment, Transactions, XA, Savepoints", 0},
	sqlparser.ProcessList: {"PROCESSLIST", "Id, User, Host, db, Command, Time, State, Info", 0},
	sqlparser.Function:    {"ROUTINES", routineColumns, 1},
	sqlparser.Procedure:   {"ROUTINES", routineColumns, 1},
	sqlparser.Plugins: {"PLUGINS", "PLUGIN_NAME=Name, PLUGIN_STATUS=Status, PLUGIN_TYPE=Type, " +
		"PLUGIN_LIBRARY=Library, PLUGIN_LICENSE=License", 0},
	sqlparser.Collation: {"COLLATIONS", "COLLATION_NAME=Collation, CHARACTER_SET_NAME=Charset, Id, IS_DEFAULT=Default, " +
		"IS_COMPILED=Compiled, Sortlen, Pad_attribute", 0},
	sqlparser.Trigger: {"TRIGGERS", "TRIGGER_NAME=Trigger, EVENT_MANIPULATION=Event, EVENT_OBJECT_TABLE=Table, " +
		"ACTION_STATEMENT=Statement, ACTION_TIMING=Timing, Created, sql_mode, Definer, " + contextColumns, 2},
	sqlparser.Events: {"EVENTS", "EVENT_SCHEMA=Db, EVENT_NAME=Name, Definer, TIME_ZONE=Time zone, EVENT_TYPE=Type, " +
		"EXECUTE_AT=Execute at, " +
		"INTERVAL_VALUE=Interval value, INTERVAL_FIELD=Interval field, Starts, Ends, Status, Originator, " + contextColumns, 1},
}

// list gives all rows of a SHOW or a DESCRIBE, and the filter that the statement puts on them.
func (l lister) list(ctx context.Context, st *Statement) (listing, *sqlparser.ShowFilter, error) {
	if describe, ok := st.AST.(*sqlparser.ExplainTab); ok {
		pattern := describe.Wild
		if strings.HasPrefix(pattern, "'") {
			pattern = parse.Unquote(pattern)
		}
		shown, err := l.listOfTable(&sqlparser.ShowBasic{Command: sqlparser.Column, Tbl: describe.Table})
		return shown, when(pattern != "", &sqlparser.ShowFilter{Like: pattern}), err
	}
	switch show := st.AST.(*sqlparser.Show).Internal.(type) {
	case *sqlparser.ShowBasic:
		shown, err := l.listBasic(st, show)
		return shown, show.Filter, err
	case *sqlparser.ShowCreate:
		shown, err := l.listCreate(ctx, st, show)
		return shown, nil, err
	case *sqlparser.ShowGrants:
		shown, err := l.listGrants(show.User)
		return shown, nil, err
	case nil:
		return l.listPipelines(), nil, nil
	}
	return listing{}, nil, refusal(st.Text)
}

// patternLabel is what MySQL adds to the label of a list of tables or databases under LIKE.
func patternLabel(filter *sqlparser.ShowFilter) string {
	if filter == nil || filter.Filter != nil {
		return ""
	}
	return " (" + filter.Like + ")"
}

func (l lister) listBasic(st *Statement, show *sqlparser.ShowBasic) (listing, error) {
	switch show.Command {
	case sqlparser.Table, sqlparser.TableStatus:
		return l.listTables(show)
	case sqlparser.Column, sqlparser.Index:
		return l.listOfTable(show)
	case sqlparser.Warnings:
		return listConditions(l.session.last.conditions, show.Limit), nil
	case sqlparser.Errors:
		return listConditions(l.session.last.errors(), show.Limit), nil
	case sqlparser.Trigger, sqlparser.Events:
		if _, err := l.names.resolveDatabase(show.DbName.String()); err != nil {
			return listing{}, err
		}
	}
	source, ok := systemShows[show.Command]
	if !ok {
		return listing{}, refusal(st.Text)
	}
	table := cmp.Or(systemTables()[source.table], performanceTables[source.table])
	rows, err := l.systemRows(table)
	shown := project(table, rows, source.columns)
	shown.subject = source.subject
	switch show.Command {
	case sqlparser.Database:
		shown.columns[0].Name += patternLabel(show.Filter)
		return shown.sorted(), err
	case sqlparser.Charset, sqlparser.Collation:
		return shown.sorted(), err
	case sqlparser.ProcessList:
		const brief = 100
		for _, r := range when(!show.Full, shown.rows) {
			r[len(r)-1] = textOrNull(clip(r[len(r)-1].Text(), brief))
		}
	}
	return shown, err
}

func (l lister) listTables(show *sqlparser.ShowBasic) (listing, error) {
	database, err := l.names.resolveDatabase(show.DbName.String())
	if err != nil {
		return listing{}, err
	}
	tables, err := l.names.tablesIn(database)
	if err != nil {
		return listing{}, err
	}
	var rows []row
	if show.Command == sqlparser.TableStatus {
		for _, table := range tables {
			rows = append(rows, l.tableRows(database, table)...)
		}
		return project(systemTables()["TABLES"], rows, "TABLE_NAME=Name, Engine, Version, Row_format, TABLE_ROWS=Rows, Avg_row_length, "+
			"Data_length, Max_data_length, Index_length, Data_free, Auto_increment, Create_time, Update_time, Check_time, "+
			"TABLE_COLLATION=Collation, Checksum, Create_options, TABLE_COMMENT=Comment"), nil
	}
	for _, table := range tables {
		rows = append(rows, l.tableIdentity(database, table))
	}
	shown := project(systemTables()["TABLES"], rows, "TABLE_NAME"+when(show.Full, ", Table_type"))
	shown.columns[0].Name = "Tables_in_" + database + patternLabel(show.Filter)
	return shown, nil
}

func (l lister) listOfTable(show *sqlparser.ShowBasic) (listing, error) {
	database, table, err := l.names.resolveTable(cmp.Or(show.DbName.String(), show.Tbl.Qualifier.String()), show.Tbl.Name.String())
	if err != nil {
		return listing{}, err
	}
	if show.Command == sqlparser.Index {
		return project(systemTables()["STATISTICS"], l.indexRows(database, table), "TABLE_NAME=Table, Non_unique, INDEX_NAME=Key_name, "+
			"Seq_in_index, Column_name, Collation, Cardinality, Sub_part, Packed, NULLABLE=Null, Index_type, Comment, Index_comment, "+
			"IS_VISIBLE=Visible, Expression"), nil
	}
	return project(systemTables()["COLUMNS"], l.columnRows(database, table),
		"COLUMN_NAME=Field, COLUMN_TYPE=Type, "+when(show.Full, "COLLATION_NAME=Collation, ")+
			"IS_NULLABLE=Null, COLUMN_KEY=Key, COLUMN_DEFAULT=Default, Extra"+when(show.Full, ", Privileges, COLUMN_COMMENT=Comment")), nil
}

func (l lister) listCreate(ctx context.Context, st *Statement, show *sqlparser.ShowCreate) (listing, error) {
	switch show.Command {
	case sqlparser.CreateTbl, sqlparser.CreateV:
		database, table, err := l.names.resolveTable(show.Op.Qualifier.String(), show.Op.Name.String())
		if err != nil {
			return listing{}, err
		}
		if view := l.names.viewOf(table); view != nil {
			return l.listCreateView(view)
		}
		if show.Command == sqlparser.CreateV {
			return listing{}, schema.ErrWrongObject.Errorf("'%s.%s' is not VIEW", database, table.Name)
		}
		lastID, err := l.names.lastID(ctx, table)
		if err != nil {
			return listing{}, err
		}
		definition := l.createTableText(table, lastID) + l.names.router.PlacementClause(table)
		shown := textListing([]string{"Table", "Create Table"}, row{text(table.Name), text(definition)})
		shown.columns[1].Type = schema.TextType(max(len(definition), shown.columns[1].Type.Length), schema.DefaultCollation)
		return shown, nil
	case sqlparser.CreateDb:
		database, err := l.names.resolveDatabase(show.Op.Name.String())
		definition := l.createDatabaseText(database, strings.HasSuffix(parse.FirstWords(st.Text, 4), " IF"))
		return textListing([]string{"Database", "Create Database"}, row{text(database), text(definition)}), err
	}
	return listing{}, refusal(st.Text)
}

func showsConditions(node sqlparser.Statement) bool {
	if show, ok := node.(*sqlparser.Show); ok {
		basic, ok := show.Internal.(*sqlparser.ShowBasic)
		return ok && (basic.Command == sqlparser.Warnings || basic.Command == sqlparser.Errors)
	}
	return false
}

func listConditions(conditions []condition, limit *sqlparser.Limit) listing {
	if limit != nil {
		bound := func(e sqlparser.Expr) int {
			n, _ := strconv.Atoi(sqlparser.String(e)) // No offset reads as 0.
			return min(max(n, 0), len(conditions))
		}
		conditions = conditions[bound(limit.Offset):]
		conditions = conditions[:bound(limit.Rowcount)]
	}
	shown := textListing([]string{"Level", "Code", "Message"})
	shown.columns[1].Type = schema.Type{Base: schema.Int, Unsigned: true, NotNull: true}
	for _, c := range conditions {
		shown.rows = append(shown.rows, row{text(c.level), number(int(c.cause.Code.Number)), text(c.cause.Message)})
	}
	return shown
}
