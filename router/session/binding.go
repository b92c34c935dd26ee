package session

import (
	"context"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Database implements bind.Session.
func (s *Session) Database() string { return s.names.current }

// System implements bind.Session.
func (s *Session) System(name string, global bool) (*algebra.Const, error) {
	v, err := s.settings.lookup(name)
	switch {
	case err != nil:
		return nil, err
	case global && v.sessionOnly():
		return nil, schema.ErrVariableScope.Errorf("Variable '%s' is a SESSION variable", name)
	case global:
		return v.initial, nil
	case name == "character_set_database":
		return systemConst(text(s.names.collationOf(s.names.current).Charset())), nil
	case name == "collation_database":
		return systemConst(text(s.names.collationOf(s.names.current).String())), nil
	case name == "warning_count":
		return unsignedConst(uint64(len(s.last.conditions))), nil
	case name == "error_count":
		return unsignedConst(uint64(len(s.last.errors()))), nil
	case name == "last_insert_id" || name == "identity":
		return unsignedConst(s.last.insertID), nil
	}
	return s.settings.current(name), nil
}

// User implements bind.Session.
func (s *Session) User(name string) *algebra.Const {
	if value, ok := s.userVariables[name]; ok {
		return value
	}
	return unsetVariable()
}

func unsetVariable() *algebra.Const {
	return algebra.NullConst(schema.Type{Base: schema.VarBinary, Coercibility: schema.Ignorable})
}

// Info implements bind.Session.
func (s *Session) Info(name string) *algebra.Const {
	switch name {
	case "database", "schema":
		return systemConst(textOrNull(s.names.current))
	case "user", "session_user", "system_user":
		return systemConst(text(s.account.Name + "@" + s.account.host))
	case "current_user":
		return systemConst(text(s.account.Name + "@%"))
	case "current_role":
		return systemConst(text("NONE"))
	case "version":
		return systemConst(text(Version))
	case "connection_id":
		return unsignedConst(uint64(s.login.ID))
	case "last_insert_id":
		return unsignedConst(s.last.insertID)
	case "row_count":
		return algebra.NewConst(schema.IntValue(s.last.rowCount), schema.Type{Base: schema.BigInt})
	case "found_rows":
		return algebra.NewConst(s.last.foundRows, schema.Type{Base: schema.BigInt})
	}
	return nil
}

// SystemTable implements bind.Session.
func (s *Session) SystemTable(_ context.Context, database, name string) (*schema.Table, [][]schema.Value, error) {
	table := performanceTables[name]
	if strings.EqualFold(database, informationSchema) {
		table = systemTables()[strings.ToUpper(name)]
	} else if database != performanceSchema {
		return nil, nil, nil
	}
	if table == nil {
		return nil, nil, nil
	}
	rows, err := s.lister().systemRows(table)
	return table, conform(table.Columns, rows), err
}
