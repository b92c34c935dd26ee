// Package console is the web page for analysts and operators, and the small JSON interface behind it.
//
// It logs in at the router's own MySQL address, and runs SQL there. So an account
// has the same rights and limits here as in any other client.
package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
)

// Console serves one router.
type Console struct {
	router *router.Router
	server *endpoint.Server
	// address is where this process reaches its own MySQL listener.
	address  string
	version  string
	tabs     tabs
	browsers browsers
	census   census
}

// Attach puts a console on a server's HTTP address. Close it before the router.
func Attach(server *endpoint.Server, r *router.Router, version string) *Console {
	c := &Console{router: r, server: server, address: client.OnThisMachine(server.Addr()), version: version, browsers: newBrowsers()}
	routes := http.NewServeMux()
	routes.Handle("GET /", pageFiles())
	routes.HandleFunc("GET /{$}", serveIndex)
	routes.HandleFunc("POST /api/session", c.signIn)
	routes.Handle("DELETE /api/session", c.signedIn(c.signOut))
	routes.Handle("GET /api/overview", c.signedIn(c.overview))
	routes.Handle("GET /api/statements/{id}", c.signedIn(c.showStatement))
	routes.Handle("DELETE /api/statements/{id}", c.signedIn(c.stopStatement))
	routes.Handle("POST /api/run", c.signedIn(c.startRun))
	routes.Handle("GET /api/run", c.signedIn(c.followRun))
	routes.Handle("DELETE /api/run", c.signedIn(c.stopRun))
	routes.Handle("POST /api/ask", c.signedIn(c.ask))
	routes.Handle("POST /api/download", c.signedIn(c.offerDownload))
	routes.HandleFunc("GET /api/download/{ticket}", c.sendDownload)
	guarded := http.NewCrossOriginProtection().Handler(routes)
	server.Handle("/", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, request)
	}))
	return c
}

// Close signs out every tab, and ends the counting of rows.
func (c *Console) Close() {
	c.tabs.close()
	c.census.close()
}

// visit is a request of an account, as that is now.
type visit struct {
	*http.Request
	tab     *tab
	account config.User
}

func (v visit) admin() bool { return v.account.Role == config.Admin }

// signedIn takes the token from a header, which no other site can make a browser send.
func (c *Console) signedIn(handle func(http.ResponseWriter, visit)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if t := c.tabs.find(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")); t != nil {
			now, exists := c.server.Account(t.account.Name)
			if exists && now.Password == t.account.Password && now.PasswordHash == t.account.PasswordHash {
				handle(w, visit{request, t, now})
				return
			}
			c.tabs.end(t)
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
