package console

import (
	"errors"
	"net"
	"net/http"
	"net/url"

	"kintsugi/client"
	"kintsugi/router/endpoint"
)

func (c *Console) signIn(w http.ResponseWriter, request *http.Request) {
	var login struct{ User, Password string }
	if !receive(w, request, &login) {
		return
	}
	// A site whose name has been pointed at loopback would pass for this page.
	if host := (&url.URL{Host: request.Host}).Hostname(); login.Password == "" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		refuse(w, http.StatusUnauthorized, "Give a password. An account without one may sign in only at localhost or 127.0.0.1.")
		return
	}
	host, _, _ := net.SplitHostPort(request.RemoteAddr)
	// Should a reload change the password meanwhile, the session ends at its first use.
	account, err := c.server.Authenticate(c.browsers.originOf(request, login.User), host, login.User, login.Password)
	if errors.Is(err, endpoint.ErrThrottled) {
		refuse(w, http.StatusTooManyRequests, err.Error())
		return
	}
	if err != nil {
		refuse(w, http.StatusUnauthorized, err.Error())
		return
	}
	own := client.Login{Address: c.address, User: login.User, Password: login.Password, Database: c.router.Database(), OneStatement: true}
	db, err := client.Connect(request.Context(), own)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	// A connection that is given back must close, and take its transaction along.
	db.SetMaxIdleConns(0)
	c.browsers.mark(w, account.Name)
	reply(w, http.StatusOK, map[string]string{"token": c.tabs.add(account, db, c.server.Sessions())})
}

func (c *Console) signOut(w http.ResponseWriter, v visit) {
	c.tabs.end(v.tab)
	reply(w, http.StatusOK, struct{}{})
}
