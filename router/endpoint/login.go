package endpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"net"
	"sync"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/router/session"
	"kintsugi/schema"
)

// The messages of a login. All but the first belong to caching_sha2_password.
const (
	switchPlugin = "\xfe"
	moreData     = "\x01"
	fastPathDone = moreData + "\x03"
	sendPassword = moreData + "\x04"
	sendKey      = "\x02"
)

func (handler) DefaultAuthMethodDescription() mysql.AuthMethodDescription {
	return mysql.CachingSha2Password
}

func (h handler) AuthMethods() []mysql.AuthMethod {
	return []mysql.AuthMethod{plugin{h.Server, mysql.CachingSha2Password}, plugin{h.Server, mysql.MysqlNativePassword}}
}

// plugin is one way to prove a password. The listener's own caching_sha2_password can do so in full only over TLS.
type plugin struct {
	server *Server
	name   mysql.AuthMethodDescription
}

func (p plugin) Name() mysql.AuthMethodDescription { return p.name }

func (plugin) AllowClearTextWithoutTLS() bool { return true }

func (plugin) AuthPluginData() ([]byte, error) {
	salt, err := mysql.NewSalt()
	return append(salt, 0), err
}

// HandleUser takes unknown names too, so that they fail as a wrong password does.
func (p plugin) HandleUser(_ *mysql.Conn, name string) bool {
	return p.name == mysql.CachingSha2Password || p.server.access.Load().named(name).NativeDigest() != nil
}

func (p plugin) HandleAuthPluginData(conn *mysql.Conn, name string, salt, reply []byte, _ net.Addr) (mysql.Getter, error) {
	c, access := connectionOf(conn), p.server.access.Load()
	if access.requireTLS && !c.link.encrypted() {
		return nil, wireError(schema.ErrInsecureTransport.Errorf(
			"Connections using insecure transport are prohibited; turn on TLS in the client"))
	}
	// A client whose plugin is not the greeting's holds back its proof until it is asked.
	if len(reply) == 0 && p.name == mysql.MysqlNativePassword && c.link.capabilities&mysql.CapabilityClientPluginAuth != 0 {
		c.link.put(switchPlugin + string(p.name) + "\x00" + string(salt))
		var err error
		if reply, err = c.link.receive(0); err != nil {
			return nil, err
		}
	}
	if string(reply) == "\x00" { // How the C client spells no password.
		reply = nil
	}
	prove := func(ctx context.Context, try attempt) (bool, error) {
		return p.proves(ctx, try, c.link, bytes.TrimSuffix(salt, []byte{0}), reply)
	}
	var err error
	if c.account, err = p.server.authenticate(c.link.socket.origin, session.HostOf(c.Address()), name, len(reply) > 0, prove); err != nil {
		return nil, wireError(err)
	}
	c.link.socket.loggedIn.Store(true)
	return nil, nil
}

func (p plugin) proves(ctx context.Context, try attempt, l *link, salt, reply []byte) (bool, error) {
	a := try.account
	scrambled := len(reply) > 0 && p.name == mysql.CachingSha2Password
	mayAsk := scrambled && a.PasswordHash != ""
	// A request for the password tells a client that its guess was wrong, so the guess counts. With nothing cached, it tells nothing.
	if !mayAsk || a.cached.Load() != nil {
		proved, err := try.check(ctx, func() bool { return p.matches(a, salt, reply) })
		if proved && scrambled {
			l.put(fastPathDone)
		}
		if proved || err != nil || !mayAsk {
			return proved, err
		}
	}
	if password, err := l.askPassword(salt); err == nil {
		return try.checkPassword(ctx, password)
	}
	return false, nil
}

// matches checks the client's first reply.
func (p plugin) matches(a *account, salt, reply []byte) bool {
	switch {
	case a.unknown:
		return false
	case len(reply) == 0:
		return a.Password == "" && a.PasswordHash == ""
	case p.name == mysql.MysqlNativePassword:
		return len(reply) == sha1.Size && mysql.VerifyHashedMysqlNativePassword(reply, salt, a.NativeDigest())
	}
	cached := a.cached.Load()
	return cached != nil && len(reply) == sha256.Size && mysql.VerifyHashedCachingSha2Password(reply, salt, *cached)
}

var passwordKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// askPassword has the client send the password itself: within TLS, or else under the server's RSA key.
func (l *link) askPassword(salt []byte) (string, error) {
	l.put(sendPassword)
	password, err := l.receive(0)
	if err == nil && !l.encrypted() {
		password, err = l.unseal(password)
		for i := range password {
			password[i] ^= salt[i%len(salt)]
		}
	}
	return string(bytes.TrimSuffix(password, []byte{0})), err
}

func (l *link) unseal(message []byte) ([]byte, error) {
	key, err := passwordKey()
	if err != nil {
		return nil, err
	}
	if string(message) == sendKey {
		public, err := x509.MarshalPKIXPublicKey(key.Public())
		if err != nil {
			return nil, err
		}
		l.put(moreData + string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))
		if message, err = l.receive(0); err != nil {
			return nil, err
		}
	}
	return rsa.DecryptOAEP(sha1.New(), nil, key, message, nil)
}
