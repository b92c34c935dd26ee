package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"

	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends"
)

var urlOptions = backends.TLSOptions{
	Place: "the URL", Authority: "tls_ca=FILE", AnyName: "tls=verify-ca", Unverified: "tls=skip-verify", Plain: "tls=false",
}

// TLS is how connections to one MySQL server are encrypted.
type TLS struct {
	// Config is nil where they are not.
	Config *tls.Config
	// Optional lets a connection go on without TLS if the server offers none.
	Optional bool
}

// TLSOf reads a URL's tls and tls_ca. Without either, a server on another machine is verified.
func TLSOf(address *url.URL) (TLS, error) {
	mode, authority := address.Query().Get("tls"), address.Query().Get("tls_ca")
	if mode == "" && authority == "" && backends.IsLoopback(address.Hostname()) {
		return TLS{}, nil
	}
	encryption, err := NewTLS(address.Hostname(), mode, authority)
	if err != nil {
		return TLS{}, fmt.Errorf("the URL's tls and tls_ca: %w", err)
	}
	return encryption, nil
}

// NewTLS takes a value of the option tls, by default true, and the name of a PEM file of authorities, by default the system's.
func NewTLS(host, mode, authority string) (TLS, error) {
	mode = cmp.Or(mode, "true")
	switch mode {
	case "true", "verify-ca":
		config, err := verifying(host, mode == "verify-ca", authority)
		return TLS{Config: config}, err
	case "false", "skip-verify", "preferred":
	default:
		return TLS{}, fmt.Errorf("the mode %q is unknown; use true, verify-ca, skip-verify, preferred or false", mode)
	}
	switch {
	case authority != "":
		return TLS{}, fmt.Errorf("the mode %s verifies nothing; use true or verify-ca, or name no authority", mode)
	case mode == "false":
		return TLS{}, nil
	}
	return TLS{Config: &tls.Config{InsecureSkipVerify: true}, Optional: mode == "preferred"}, nil
}

func verifying(host string, anyName bool, authority string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host}
	if authority == "" {
		if anyName {
			return nil, errors.New("the mode verify-ca needs a file of authorities, since anyone can get a certificate from a public one")
		}
		return config, nil
	}
	text, err := os.ReadFile(authority)
	if err != nil {
		return nil, err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", authority)
	}
	if anyName {
		// The certificates that MySQL makes for itself name no host, and crypto/tls cannot skip that check alone.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config, nil
}

func verifyChain(chain []*x509.Certificate, authorities *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// Apply makes the driver encrypt in this way.
func (t TLS) Apply(config *mysqldriver.Config) {
	config.TLS, config.AllowFallbackToPlaintext = t.Config, t.Optional
}

// AdviseOnTLS adds the option to write, if a connection has failed for TLS.
func AdviseOnTLS(err error, options backends.TLSOptions) error {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return options.Untrusted(err)
	case errors.Is(err, mysqldriver.ErrNoTLS):
		return options.NotOffered()
	}
	return err
}
