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

	"kintsugi/router/session"
	"kintsugi/schema"
)

// handler takes the listener's calls. Those of one connection come one at a time, except around a cursor.
type handler struct{ *Server }

func connectionOf(conn *mysql.Conn) *connection { return conn.ClientData.(*connection) }

func (h handler) NewConnection(conn *mysql.Conn) {
	conn.StatusFlags = mysql.ServerStatusAutocommit
	conn.ClientData = &connection{server: h.Server, conn: conn, link: conn.Conn.(*link), prepared: map[uint32]*session.Statement{}}
}

func (handler) ConnectionAuthenticated(conn *mysql.Conn) error {
	if err := connectionOf(conn).open(); err != nil {
		return wireError(err)
	}
	return nil
}

func (handler) ConnectionAborted(*mysql.Conn, string) error { return nil }

func (h handler) ConnectionClosed(conn *mysql.Conn) {
	c := connectionOf(conn)
	defer h.sockets.forget(c.link.socket)
	if c.session != nil {
		c.session.Close()
	}
}

func (handler) ComInitDB(conn *mysql.Conn, name string) error {
	c := connectionOf(conn)
	err := c.session.Use(c.server.ctx, c.session.Options().Client.ToUTF8(name))
	return c.report(c.account.redact(err, conn.ConnectionID))
}

func (handler) ComResetConnection(conn *mysql.Conn) error {
	c := connectionOf(conn)
	if err := c.session.Reset(); err != nil {
		return c.report(err)
	}
	clear(c.prepared)
	c.followSession()
	return nil
}

func (handler) WarningCount(conn *mysql.Conn) uint16 {
	return uint16(connectionOf(conn).session.Warnings())
}

func (handler) ComQuery(_ context.Context, conn *mysql.Conn, query string, send mysql.ResultSpoolFn) error {
	_, err := connectionOf(conn).query(query, false, send)
	return err
}

func (handler) ComMultiQuery(_ context.Context, conn *mysql.Conn, query string, send mysql.ResultSpoolFn) (string, error) {
	return connectionOf(conn).query(query, true, send)
}

// query runs the first statement of a text, and returns the rest, still in the client's character set.
func (c *connection) query(text string, several bool, send mysql.ResultSpoolFn) (string, error) {
	var rest string
	c.sendsFiles = c.link.capabilities&mysql.CapabilityClientLocalFiles != 0
	defer func() { c.sendsFiles = false }()
	out := &reply{to: c, send: func(r *sqltypes.Result) error { return send(r, rest != "") }}
	err := c.run(out, func(ctx context.Context) error {
		if several {
			text, rest = c.session.Split(text)
			rest = strings.TrimLeft(rest, "; \t\r\n")
		}
		st, err := c.session.Parse(text)
		if err != nil {
			return err
		}
		return c.execute(ctx, st, nil, out)
	})
	if err != nil {
		return "", out.fail(err)
	}
	return rest, nil
}

func (handler) ParserOptionsForConnection(*mysql.Conn) (wireparser.ParserOptions, error) {
	return wireparser.ParserOptions{}, nil
}

func (handler) ComPrepare(_ context.Context, conn *mysql.Conn, _ string, data *mysql.PrepareData) ([]*querypb.Field, error) {
	c := connectionOf(conn)
	var fields []*querypb.Field
	err := c.run(&reply{}, func(ctx context.Context) (err error) {
		fields, err = c.prepare(ctx, c.link.toPrepare, data)
		return err
	})
	if err != nil {
		delete(conn.PrepareData, data.StatementID)
	}
	return fields, c.report(err)
}

func (c *connection) prepare(ctx context.Context, text string, data *mysql.PrepareData) ([]*querypb.Field, error) {
	open := c.conn.PrepareData
	// The listener does not tell its handler when a statement is closed.
	if len(c.prepared) > 2*len(open) {
		maps.DeleteFunc(c.prepared, func(id uint32, _ *session.Statement) bool { return open[id] == nil })
	}
	st, err := c.session.Parse(text)
	if err != nil {
		return nil, err
	}
	if st.Params > math.MaxUint16-7 { // Past that, the listener miscounts the bytes of the NULL bitmap.
		return nil, schema.ErrTooManyParameters.Errorf("Prepared statement contains too many placeholders")
	}
	fields, err := c.session.Prepare(ctx, st)
	if err != nil {
		return nil, err
	}
	data.ParamsCount, data.ParamsType = uint16(st.Params), make([]int32, st.Params)
	data.BindVars = map[string]*querypb.BindVariable{}
	c.prepared[data.StatementID] = st
	return c.fieldEncoder().wireFields(fields), nil
}

func (handler) ComStmtExecute(_ context.Context, conn *mysql.Conn, data *mysql.PrepareData, send func(*sqltypes.Result) error) error {
	c := connectionOf(conn)
	out := &reply{to: c, send: send, binary: true, cursor: c.link.wantsCursor}
	err := c.run(out, func(ctx context.Context) error {
		params, err := parameters(data, c.session.Options())
		if err != nil {
			return err
		}
		return c.execute(ctx, c.prepared[data.StatementID], params, out)
	})
	if err != nil {
		return out.fail(err)
	}
	return nil
}
