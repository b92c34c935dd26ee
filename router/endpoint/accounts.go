package endpoint

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/dolthub/vitess/go/mysql"

	"kintsugi/shardmap"
)

// accounts checks passwords for the listener. It holds them in the clear, so that
// caching_sha2_password always takes its fast path, which needs neither TLS nor RSA.
type accounts map[string]shardmap.User

func accountsOf(users []shardmap.User) accounts {
	byName := accounts{}
	for _, user := range users {
		byName[user.Name] = user
	}
	return byName
}

func (a accounts) DefaultAuthMethodDescription() mysql.AuthMethodDescription {
	return mysql.CachingSha2Password
}

func (a accounts) AuthMethods() []mysql.AuthMethod {
	return []mysql.AuthMethod{
		onAnyTransport{mysql.NewSha2CachingAuthMethod(a, nil, a)},
		mysql.NewMysqlNativeAuthMethod(a, a),
	}
}

// HandleUser takes unknown names too, so that they fail exactly as a wrong password does.
func (a accounts) HandleUser(string, net.Addr) bool { return true }

func (a accounts) UserEntryWithHash(_ *mysql.Conn, salt []byte, name string, reply []byte, from net.Addr) (mysql.Getter, error) {
	return nil, a.check(name, from, reply, mysql.ScrambleMysqlNativePassword(salt, []byte(a[name].Password)))
}

func (a accounts) UserEntryWithCacheHash(_ *mysql.Conn, salt []byte, name string, reply []byte, from net.Addr) (mysql.Getter, mysql.CacheState, error) {
	if err := a.check(name, from, reply, mysql.ScrambleCachingSha2Password(salt, []byte(a[name].Password))); err != nil {
		return nil, mysql.AuthRejected, err
	}
	return nil, mysql.AuthAccepted, nil
}

func (a accounts) check(name string, from net.Addr, reply, want []byte) error {
	if string(reply) == "\x00" { // How the C client spells no password.
		reply = nil
	}
	if _, known := a[name]; subtle.ConstantTimeCompare(reply, want) == 1 && known {
		return nil
	}
	using := "YES"
	if len(reply) == 0 {
		using = "NO"
	}
	return wireError(codeAccessDenied.Errorf("Access denied for user '%s'@'%s' (using password: %s)", name, hostOf(from), using))
}

type onAnyTransport struct{ mysql.AuthMethod }

func (onAnyTransport) HandleUser(*mysql.Conn, string) bool { return true }

func hostOf(addr net.Addr) string {
	ip := addr.(*net.TCPAddr).IP
	if ip.IsLoopback() {
		return "localhost"
	}
	return ip.String()
}

func selfSignedTLS() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("making a TLS key: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Kintsugi self-signed certificate"},
		NotBefore:   time.Now().AddDate(0, 0, -1),
		NotAfter:    time.Now().AddDate(10, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("making a TLS certificate: %w", err)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		MinVersion:   tls.VersionTLS12,
	}, nil
}

// encryption names the connection's cipher and protocol. Both are empty without TLS.
func (s *session) encryption() (cipher, protocol string) {
	conn, ok := s.link.Conn.(*tls.Conn)
	if !ok {
		return "", ""
	}
	state := conn.ConnectionState()
	return tls.CipherSuiteName(state.CipherSuite), strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
}
