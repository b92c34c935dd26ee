package endpoint

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"sync/atomic"

	"kintsugi/config"
)

// access is who may connect, and how. Reload replaces it whole.
type access struct {
	accounts    map[string]*account
	certificate tls.Certificate
	requireTLS  bool
	// decoyHash is one of the hashed passwords, if there is any. An unknown name is asked for the same proof as its account.
	decoyHash string
}

type account struct {
	config.User
	// cached is what caching_sha2_password checks a client against. A hashed account has none until its first login.
	cached atomic.Pointer[[]byte]
	// unknown marks the stand-in for a name that no account has. No password is its own.
	unknown bool
}

// cacheDigest is the form in which caching_sha2_password keeps a password.
func cacheDigest(password string) []byte {
	once := sha256.Sum256([]byte(password))
	twice := sha256.Sum256(once[:])
	return twice[:]
}

func (a *account) remember(password string) { a.cached.Store(new(cacheDigest(password))) }

// accepts is slow until a hashed account's password has been seen once.
func (a *account) accepts(password string) bool {
	if cached := a.cached.Load(); cached != nil {
		return subtle.ConstantTimeCompare(*cached, cacheDigest(password)) == 1
	}
	if a.unknown || !a.Accepts(password) {
		return false
	}
	a.remember(password)
	return true
}

func newAccess(topology *config.Topology) (*access, error) {
	certificate, err := certificateFor(topology.TLS)
	a := &access{accounts: map[string]*account{}, certificate: certificate, requireTLS: topology.TLS.Required}
	for _, user := range topology.Users {
		known := &account{User: user}
		a.accounts[user.Name] = known
		if user.PasswordHash == "" {
			known.remember(user.Password)
		} else {
			a.decoyHash = user.PasswordHash
		}
	}
	return a, err
}

// named gives an account, or a stand-in with which a login fails as it would for a wrong password.
func (a *access) named(name string) *account {
	if known := a.accounts[name]; known != nil {
		return known
	}
	return &account{User: config.User{Name: name, PasswordHash: a.decoyHash}, unknown: true}
}

// current is what has become of an account. It is nil if that is gone, or has another password.
func (a *access) current(was config.User) *account {
	now := a.accounts[was.Name]
	return when(now != nil && now.Password == was.Password && now.PasswordHash == was.PasswordHash, now)
}

// Reload takes the accounts and the TLS settings of a topology, or else changes nothing.
// It ends the connections of each account that is gone or has another password.
func (s *Server) Reload(topology *config.Topology) error {
	// Only on loopback may an account lack a password, which the topology has checked against its own addresses.
	if s.addresses != [...]string{topology.Listen, topology.HTTP} {
		return errors.New("listen or http has changed, which takes a restart")
	}
	next, err := newAccess(topology)
	if err != nil {
		return err
	}
	s.access.Store(next)
	s.sessions.Disconnect(func(user config.User) bool { return next.current(user) == nil })
	return nil
}
