package endpoint

import (
	"context"
	"maps"
	"math"
	"strings"

	"github.com/dolthub/vitess/go/mysql"
	"github.com/dolthub/vitess/go/sqltypes"
	querypb "github.com/dolthub/vitess/go/vt/proto/query"
	wireparser "github.com/dolthub/vitess/go/vt/sqlparser"

	"kintsugi/router/parse"
	"kintsugi/schema"
)

// maxPrepared bounds the prepared statements of one connection.
const maxPrepared = 16382

// handler takes the listener's calls. Those of one connection come one at a time, except around a cursor.
type handler struct{ *Server }

func sessionOf(c *mysql.Conn) *session { return c.ClientData.(*session) }

func (h handler) NewConnection(c *mysql.Conn) {
	c.StatusFlags = mysql.ServerStatusAutocommit
	c.ClientData = &session{server: h.Server, conn: c, link: c.Conn.(*link)}
}

func (h handler) ConnectionAuthenticated(c *mysql.Conn) error {
	s := sessionOf(c)
	if err := s.reset(); err != nil {
		return wireError(err)
	}
	// As in MySQL, one more admin gets in, to see what is wrong.
	if s.process = h.processes.add(c.ConnectionID, s.account, s.link.socket, h.limits.MaxConnections+when(s.admin(), 1)); s.process == nil {
		return wireError(errTooMany)
	}
	s.link.patience = s.patience
	return nil
}

func (handler) ConnectionAborted(*mysql.Conn, string) error { return nil }

func (h handler) ConnectionClosed(c *mysql.Conn) {
	s := sessionOf(c)
	defer h.sockets.forget(s.link.socket)
	defer h.processes.remove(c.ConnectionID)
	s.letGo()
}

func (handler) ComInitDB(c *mysql.Conn, name string) error {
	s := sessionOf(c)
	return s.report(s.use(s.client.toUTF8(name)))
}

func (handler) ComResetConnection(c *mysql.Conn) error {
	s := sessionOf(c)
	return s.report(s.reset())
}

func (handler) WarningCount(c *mysql.Conn) uint16 { return uint16(sessionOf(c).warningCount.Load()) }

func (handler) ComQuery(_ context.Context, c *mysql.Conn, query string, send mysql.ResultSpoolFn) error {
	_, err := sessionOf(c).query(query, false, send)
	return err
}

func (handler) ComMultiQuery(_ context.Context, c *mysql.Conn, query string, send mysql.ResultSpoolFn) (string, error) {
	return sessionOf(c).query(query, true, send)
}

// query runs the first statement of a text, and returns the rest, still in the client's character set.
func (s *session) query(text string, several bool, send mysql.ResultSpoolFn) (string, error) {
	var rest string
	s.sendsFiles = s.link.capabilities&mysql.CapabilityClientLocalFiles != 0
	defer func() { s.sendsFiles = false }()
	out := &reply{send: func(r *sqltypes.Result) error { return send(r, rest != "") }}
	err := s.run(out, func(ctx context.Context) error {
		if several {
			text, rest = parse.Split(text, s.mode)
			rest = strings.TrimLeft(rest, "; \t\r\n")
		}
		st, err := s.parse(text)
		if err != nil {
			return err
		}
		return s.answer(ctx, st, nil, out)
	})
	if err != nil {
		return "", s.fail(out, err)
	}
	return rest, nil
}

func (handler) ParserOptionsForConnection(*mysql.Conn) (wireparser.ParserOptions, error) {
	return wireparser.ParserOptions{}, nil
}

func (handler) ComPrepare(_ context.Context, c *mysql.Conn, _ string, data *mysql.PrepareData) ([]*querypb.Field, error) {
	s := sessionOf(c)
	var fields []*querypb.Field
	err := s.run(&reply{}, func(ctx context.Context) (err error) {
		fields, err = s.prepare(ctx, s.link.toPrepare, data)
		return err
	})
	if err != nil {
		delete(c.PrepareData, data.StatementID)
	}
	return fields, s.report(err)
}

func (s *session) prepare(ctx context.Context, text string, data *mysql.PrepareData) ([]*querypb.Field, error) {
	open := s.conn.PrepareData
	// The listener closes statements without a word.
	if len(s.prepared) > 2*len(open) {
		maps.DeleteFunc(s.prepared, func(id uint32, _ *statement) bool { return open[id] == nil })
	}
	st, err := s.parse(text)
	if err != nil {
		return nil, err
	}
	if st.Params > math.MaxUint16-7 { // Past that, the listener miscounts the bytes of the NULL bitmap.
		return nil, schema.ErrTooManyParameters.Errorf("Prepared statement contains too many placeholders")
	}
	fields, err := s.checkPrepared(ctx, st)
	if err != nil {
		return nil, err
	}
	data.ParamsCount, data.ParamsType = uint16(st.Params), make([]int32, st.Params)
	data.BindVars = map[string]*querypb.BindVariable{}
	s.prepared[data.StatementID] = st
	return s.wireFields(fields), nil
}

func (handler) ComStmtExecute(_ context.Context, c *mysql.Conn, data *mysql.PrepareData, send func(*sqltypes.Result) error) error {
	s := sessionOf(c)
	out := &reply{send: send, binary: true, cursor: s.link.wantsCursor}
	err := s.run(out, func(ctx context.Context) error {
		params, err := s.parameters(data)
		if err != nil {
			return err
		}
		return s.answer(ctx, s.prepared[data.StatementID], params, out)
	})
	if err != nil {
		return s.fail(out, err)
	}
	return nil
}

// report puts an error, if there is one, in the listener's form and the client's character set.
func (s *session) report(err error) error {
	if err == nil {
		return nil
	}
	return s.encodeError(err)
}

func (s *session) encodeError(err error) *mysql.SQLError {
	failure := wireError(err)
	failure.Message = s.results.fromUTF8(failure.Message)
	return failure
}

// fail sees to it that a failed statement never looks complete, and returns what to tell the listener.
func (s *session) fail(out *reply, err error) error {
	if out.cursor && out.started {
		return err // The listener hangs up.
	}
	failure := s.encodeError(err)
	if !out.cursor && !out.started || s.conn.FlushBuffer() != nil {
		return failure
	}
	// The listener would hang up after a row, and say only "missing result set" of a cursor.
	s.link.failWith(failure)
	return nil
}
