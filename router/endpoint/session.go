package endpoint

import (
	"strings"
	"sync/atomic"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/algebra"
	"kintsugi/schema"
	"kintsugi/txn"
)

// session is the state of one connection. It implements bind.Session.
type session struct {
	server  *Server
	conn    *mysql.Conn
	link    *link
	account *account
	process *process

	database string
	settings
	userVariables map[string]*algebra.Const
	transaction   transaction
	tableLocks    *txn.TableLocks
	prepared      map[uint32]*statement
	// namedStatements has those of PREPARE, by their names in lower case.
	namedStatements map[string]*statement
	// status has the flags that follow from the settings.
	status uint16
	// sendsFiles says that the running command may ask the client for a file.
	sendsFiles bool
	// cursorReads says that an open cursor still has rows to take from the shards.
	cursorReads atomic.Bool

	// What the last statement left behind.
	conditions   []condition
	warningCount atomic.Int32
	lastInsertID uint64
	rowCount     int64
	// foundRows is NULL where it is not known.
	foundRows schema.Value
}

// reset leaves only the account and the database as they were.
func (s *session) reset() error {
	fresh := settings{variables: s.server.variables, changed: map[string]*algebra.Const{}}
	if err := fresh.setHandshakeCollation(s.conn.CharacterSet); err != nil {
		return err
	}
	s.userVariables, s.prepared = map[string]*algebra.Const{}, map[uint32]*statement{}
	s.letGo()
	s.namedStatements = map[string]*statement{}
	s.conditions = nil
	s.lastInsertID, s.rowCount, s.foundRows = 0, 0, schema.IntValue(0)
	s.adopt(fresh)
	return nil
}

// adopt puts settings into force.
func (s *session) adopt(next settings) {
	s.settings = next
	s.derive()
	s.link.socket.writeTimeout.Store(int64(s.seconds("net_write_timeout")))
	s.status = when[uint16](s.enabled("autocommit"), mysql.ServerStatusAutocommit) |
		when[uint16](s.hasMode("NO_BACKSLASH_ESCAPES"), statusNoBackslashEscapes)
	s.publishStatus()
}

// when is the value if the condition holds, and otherwise the zero value.
func when[T any](condition bool, value T) (zero T) {
	if condition {
		return value
	}
	return zero
}

func (s *session) use(name string) error {
	database, err := s.resolveDatabase(name)
	if err == nil {
		s.database = database
		s.process.update(func() { s.process.database = database })
	}
	return err
}

// resolveDatabase gives the proper spelling of a database's name, or for "" the default database.
func (s *session) resolveDatabase(name string) (string, error) {
	switch {
	case name == "" && s.database == "":
		return "", errNoDatabase
	case name == "":
		return s.database, nil
	case name == s.server.router.Database():
		return name, nil
	case strings.EqualFold(name, informationSchema):
		return informationSchema, nil
	}
	return "", schema.ErrUnknownDatabase.Errorf("Unknown database '%s'; this router serves '%s'", name, s.server.router.Database())
}

func (s *session) Database() string { return s.database }

func (s *session) System(name string, global bool) (*algebra.Const, error) {
	v, err := s.lookup(name)
	switch {
	case err != nil:
		return nil, err
	case global && v.sessionOnly():
		return nil, schema.ErrVariableScope.Errorf("Variable '%s' is a SESSION variable", name)
	case global:
		return v.initial, nil
	case name == "warning_count":
		return unsignedConst(uint64(len(s.conditions))), nil
	case name == "error_count":
		return unsignedConst(uint64(len(s.errorConditions()))), nil
	case name == "last_insert_id" || name == "identity":
		return unsignedConst(s.lastInsertID), nil
	}
	return s.current(name), nil
}

func (s *session) User(name string) *algebra.Const {
	if value, ok := s.userVariables[name]; ok {
		return value
	}
	return unsetVariable()
}

func unsetVariable() *algebra.Const {
	return algebra.NullConst(schema.Type{Base: schema.VarBinary, Coercibility: schema.Ignorable})
}

func (s *session) Info(name string) *algebra.Const {
	switch name {
	case "database", "schema":
		return systemConst(textOrNull(s.database))
	case "user", "session_user", "system_user":
		return systemConst(text(s.account.Name + "@" + hostOf(s.link.RemoteAddr())))
	case "current_user":
		return systemConst(text(s.account.Name + "@%"))
	case "current_role":
		return systemConst(text("NONE"))
	case "version":
		return systemConst(text(version))
	case "connection_id":
		return unsignedConst(uint64(s.conn.ConnectionID))
	case "last_insert_id":
		return unsignedConst(s.lastInsertID)
	case "row_count":
		return algebra.NewConst(schema.IntValue(s.rowCount), schema.Type{Base: schema.BigInt})
	case "found_rows":
		return algebra.NewConst(s.foundRows, schema.Type{Base: schema.BigInt})
	}
	return nil
}

func unsignedConst(n uint64) *algebra.Const {
	return algebra.NewConst(schema.UintValue(n), schema.Type{Base: schema.BigInt, Unsigned: true})
}

// systemConst types text, or NULL, as MySQL types what the server says of itself.
func systemConst(v schema.Value) *algebra.Const {
	t := schema.TextType(max(len(v.Text()), nameLength), schema.SystemCollation)
	t.Coercibility = schema.SystemConstant
	return algebra.NewConst(v, t)
}
