package endpoint

import (
	"context"
	"net/http"
	"time"

	"kintsugi/config"
	"kintsugi/router/activity"
	"kintsugi/router/session"
)

// Handle adds a route to the HTTP address.
func (s *Server) Handle(pattern string, handler http.Handler) { s.routes.Handle(pattern, handler) }

// Account is an account as it is now, which a reload may change.
func (s *Server) Account(name string) (user config.User, exists bool) {
	if known := s.access.Load().accounts[name]; known != nil {
		return known.User, true
	}
	return user, false
}

// Sessions has the clients that are logged in.
func (s *Server) Sessions() *session.Shared { return s.sessions }

// Draining reports whether Drain has been called.
func (s *Server) Draining() bool { return s.draining.Load() }

// Drain refuses new connections, and new statements outside an open transaction. It waits until the
// running statements and those transactions have ended, and reports whether they did before the context.
func (s *Server) Drain(ctx context.Context) bool {
	s.draining.Store(true)
	_ = s.sockets.Close() // It fails only where it is closed already.
	for s.busy() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

// busy asks the router too, since a cursor's query outlasts its command.
func (s *Server) busy() bool {
	return s.sessions.Busy() || len(s.router.Journal().Records(func(r *activity.Record) bool { return !r.Ended })) > 0
}
