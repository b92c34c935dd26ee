package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"kintsugi/schema"
)

// Certificate is for the name localhost, and is its own authority.
type Certificate struct {
	CertFile, KeyFile string
	Pool              *x509.CertPool
}

// NewCertificate writes PEM files that last as long as the test.
func NewCertificate(t testing.TB) Certificate {
	t.Helper()
	return writeCertificate(t, t.TempDir())
}

// UseTLS gives a private server a new certificate.
func (s *Server) UseTLS(t testing.TB) Certificate {
	t.Helper()
	c := writeCertificate(t, s.dataDir())
	if s.Engine == schema.MySQL {
		const settings = "SET GLOBAL ssl_ca = '%[1]s', GLOBAL ssl_cert = '%[1]s', GLOBAL ssl_key = '%[2]s', GLOBAL tls_version = DEFAULT"
		check(t, s.exec(fmt.Sprintf(settings+"; ALTER INSTANCE RELOAD TLS", c.CertFile, c.KeyFile)))
		return c
	}
	info, err := os.Stat(s.dataDir())
	check(t, err)
	for _, file := range []string{c.CertFile, c.KeyFile} {
		check(t, os.Chown(file, int(info.Sys().(*syscall.Stat_t).Uid), -1))
	}
	check(t, s.exec("ALTER SYSTEM SET ssl = on"))
	s.Stop()
	s.Start(t)
	return c
}

func writeCertificate(t testing.TB, dir string) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, DNSNames: []string{"localhost"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	c := Certificate{filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key"), x509.NewCertPool()}
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	c.Pool.AppendCertsFromPEM(public)
	check(t, os.WriteFile(c.CertFile, public, 0o600))
	check(t, os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return c
}
