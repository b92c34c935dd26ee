// Package console is the web page for operators, and the small JSON interface behind it.
//
// It logs in at the router's own MySQL address, and runs SQL there. So an account
// has the same rights and limits here as in any other client.
package console

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
)

//go:embed page
var files embed.FS

// policy lets the page load nothing from elsewhere, and run no script but its own files.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Console serves one router.
type Console struct {
	router *router.Router
	server *endpoint.Server
	// address is where this process reaches its own MySQL listener.
	address  string
	version  string
	sessions sessions
	browsers browsers
	census   census
}

// Attach puts a console on a server's HTTP address. Close it before the router.
func Attach(server *endpoint.Server, r *router.Router, version string) *Console {
	c := &Console{router: r, server: server, address: client.OnThisMachine(server.Addr()), version: version, browsers: newBrowsers()}
	page, _ := fs.Sub(files, "page") // The name is valid.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.HandleFunc("POST /api/session", c.signIn)
	routes.Handle("DELETE /api/session", c.signedIn(c.signOut))
	routes.Handle("GET /api/overview", c.signedIn(c.overview))
	routes.Handle("GET /api/statements/{id}", c.signedIn(c.statement))
	routes.Handle("POST /api/sql", c.signedIn(c.runSQL))
	guarded := http.NewCrossOriginProtection().Handler(routes)
	server.Handle("/", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, request)
	}))
	return c
}

// Close ends the sessions, and the counting of rows.
func (c *Console) Close() {
	c.sessions.close()
	c.census.close()
}

// visit is a request of an account, as that is now.
type visit struct {
	*http.Request
	session *session
	account config.User
}

func (v visit) admin() bool { return v.account.Role == config.Admin }

// signedIn takes the token from a header, which no other site can make a browser send.
func (c *Console) signedIn(handle func(http.ResponseWriter, visit)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if s := c.sessions.find(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")); s != nil {
			now, exists := c.server.Account(s.account.Name)
			if exists && now.Password == s.account.Password && now.PasswordHash == s.account.PasswordHash {
				handle(w, visit{request, s, now})
				return
			}
			c.sessions.end(s)
		}
		refuse(w, http.StatusUnauthorized, "The session has ended; sign in again.")
	})
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only where the browser has gone.
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"error": message})
}

// receive reports whether it could read the request. If not, it has answered.
func receive[Body any](w http.ResponseWriter, request *http.Request, body *Body) bool {
	const most = 1 << 20
	err := json.NewDecoder(http.MaxBytesReader(w, request.Body, most)).Decode(body)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		refuse(w, http.StatusRequestEntityTooLarge, "The console takes at most 1 MiB; send longer statements through a MySQL client.")
	case err != nil:
		refuse(w, http.StatusBadRequest, "The request is not the JSON that was expected.")
	}
	return err == nil
}
