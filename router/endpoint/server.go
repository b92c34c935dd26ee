// Package endpoint speaks MySQL's protocol: it listens, logs clients in, hands their statements to a session, and sends the answers.
// It stands on the listener of go-mysql-server, whose engine runs no statement.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sqle "github.com/dolthub/go-mysql-server"
	gms "github.com/dolthub/go-mysql-server/server"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/vitess/go/mysql"
	wirelog "github.com/dolthub/vitess/go/vt/log"

	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/session"
)

// closeGrace is how long a client has to read its last packet when the server closes.
const closeGrace = time.Second

// The listener logs each client's mistakes, in the client's own words, which may hold a password. Only its panics are kept.
func init() {
	quiet := func(...any) {}
	panics := func(format string, args ...any) {
		if strings.Contains(format, "caught panic") {
			slog.Error("a connection panicked", "cause", fmt.Sprintf(format, args...))
		}
	}
	wirelog.Info, wirelog.Warning, wirelog.Error = quiet, quiet, quiet
	wirelog.Infof, wirelog.Warningf, wirelog.Errorf = panics, panics, panics
}

// Server listens for MySQL clients, and for health checks over HTTP.
type Server struct {
	router    *router.Router
	access    atomic.Pointer[access]
	throttle  *throttle
	addresses [2]string
	limits    config.Clients
	sessions  *session.Shared
	draining  atomic.Bool

	// ctx is the parent of every statement's context.
	ctx    context.Context
	cancel context.CancelCauseFunc

	sockets     *socketListener
	web         *http.Server
	routes      *http.ServeMux
	webListener net.Listener
	serving     sync.WaitGroup
}

// Start listens on the topology's two addresses, and serves until Close.
func Start(ctx context.Context, topology *config.Topology, r *router.Router) (*Server, error) {
	access, err := newAccess(topology)
	if err != nil {
		return nil, err
	}
	var network net.ListenConfig
	listener, err := network.Listen(ctx, "tcp", topology.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for MySQL clients: %w; free the port, or change listen in the topology", err)
	}
	webListener, err := network.Listen(ctx, "tcp", topology.HTTP)
	if err != nil {
		err = fmt.Errorf("cannot listen for HTTP: %w; free the port, or change http in the topology", err)
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{
		router:      r,
		throttle:    newThrottle(),
		addresses:   [...]string{topology.Listen, topology.HTTP},
		limits:      topology.Clients,
		webListener: webListener,
	}
	s.access.Store(access)
	s.sessions = session.NewShared(r, topology, listener.Addr().(*net.TCPAddr), s.Account)
	s.sockets = newSocketListener(listener, s.tlsConfig(), s.limits)
	protocol, err := s.newProtocol()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the MySQL listener: %w", err), listener.Close(), webListener.Close())
	}
	s.ctx, s.cancel = context.WithCancelCause(context.WithoutCancel(ctx))

	s.routes = http.NewServeMux()
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	s.web = &http.Server{Handler: s.routes, ReadHeaderTimeout: connectTimeout, IdleTimeout: time.Minute}
	s.serving.Go(protocol.Accept)
	s.serving.Go(func() {
		if err := s.web.Serve(webListener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the HTTP listener stopped", "error", err)
		}
	})
	return s, nil
}

func (s *Server) newProtocol() (gms.ProtocolListener, error) {
	settings := gms.Config{
		Listener:                 s.sockets,
		Version:                  session.Version,
		TLSConfig:                s.sockets.tls, // Only so that the greeting offers TLS: see link.
		DisableConnectionWatcher: true,
		ProtocolListenerFactory: func(settings gms.Config, listener mysql.ListenerConfig,
			events gms.ServerEventListener) (gms.ProtocolListener, error) {
			listener.AuthServer = handler{s}
			return gms.MySQLProtocolListenerFactory(settings, listener, events)
		},
	}
	engine := sqle.NewDefault(sql.NewDatabaseProvider())
	server, err := gms.NewServerWithHandler(settings, engine, sql.NewContext, nil, nil,
		func(mysql.Handler) (mysql.Handler, error) { return handler{s}, nil })
	if err != nil {
		return nil, err
	}
	return server.Listener, nil
}

// Addr is the host and port on which MySQL clients connect.
func (s *Server) Addr() string { return s.sockets.Addr().String() }

// HTTPAddr is the host and port that serve /healthz.
func (s *Server) HTTPAddr() string { return s.webListener.Addr().String() }

// Close stops listening, fails the running statements and ends every connection.
// When it returns, nothing here uses the router any more. It may be called again.
func (s *Server) Close() error {
	err := s.web.Close()
	if closeErr := s.sockets.Close(); !errors.Is(closeErr, net.ErrClosed) {
		err = errors.Join(err, closeErr)
	}
	s.serving.Wait()
	s.cancel(errShutdown)
	s.sockets.drain(closeGrace)
	return err
}
