package console

import (
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/router/endpoint"
)

const (
	// sessionsPerAccount bounds the connections that forgotten tabs hold. The oldest gives way.
	sessionsPerAccount = 8
	// sessionTimeout ends a session whose page has been closed for so long.
	sessionTimeout = 15 * time.Minute
)

// session is one signed-in tab.
type session struct {
	key     [sha256.Size]byte
	account config.User
	began   time.Time
	expiry  *time.Timer
	db      *sql.DB

	// running is held while the SQL box uses the connection, which is nil until then.
	running      sync.Mutex
	conn         *sql.Conn
	connectionID uint64
}

// sessions go by the hashes of their tokens, so that the time of a look-up says nothing of a token.
type sessions struct {
	mu     sync.Mutex
	byKey  map[[sha256.Size]byte]*session
	ending sync.WaitGroup
	closed bool
}

func (all *sessions) add(account config.User, db *sql.DB) (token string) {
	token = rand.Text()
	s := &session{key: sha256.Sum256([]byte(token)), account: account, began: time.Now(), db: db}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		_ = db.Close()
		return token
	}
	if all.byKey == nil {
		all.byKey = map[[sha256.Size]byte]*session{}
	}
	all.byKey[s.key], s.expiry = s, time.AfterFunc(sessionTimeout, func() { all.end(s) })
	oldest, count := s, 0
	for _, other := range all.byKey {
		if other.account.Name == account.Name {
			if count++; other.began.Before(oldest.began) {
				oldest = other
			}
		}
	}
	if count > sessionsPerAccount {
		all.remove(oldest)
	}
	return token
}

func (all *sessions) find(token string) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byKey[sha256.Sum256([]byte(token))]
	if s != nil {
		s.expiry.Reset(sessionTimeout)
	}
	return s
}

func (all *sessions) end(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.remove(s)
}

// remove closes the connection once its statement has ended. The caller holds the mutex.
func (all *sessions) remove(s *session) {
	if all.byKey[s.key] == nil {
		return
	}
	delete(all.byKey, s.key)
	s.expiry.Stop()
	all.ending.Go(func() {
		s.running.Lock()
		defer s.running.Unlock()
		s.hangUp()
		_ = s.db.Close()
	})
}

func (all *sessions) close() {
	all.mu.Lock()
	all.closed = true
	for _, s := range all.byKey {
		all.remove(s)
	}
	all.mu.Unlock()
	all.ending.Wait()
}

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
	own := client.Login{Address: c.address, User: login.User, Password: login.Password}
	db, err := client.Connect(request.Context(), own)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	// A connection that is given back must close, and take its transaction along.
	db.SetMaxIdleConns(0)
	c.browsers.mark(w, account.Name)
	reply(w, http.StatusOK, map[string]string{"token": c.sessions.add(account, db)})
}

func (c *Console) signOut(w http.ResponseWriter, v visit) {
	c.sessions.end(v.session)
	reply(w, http.StatusOK, struct{}{})
}
