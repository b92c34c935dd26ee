package mysql

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	mysqldriver "github.com/go-sql-driver/mysql"
)

// trust makes a connection need a certificate for its host name, from an authority in a PEM file.
func trust(config *mysqldriver.Config, host, file string) error {
	if config.TLSConfig != "true" {
		return errors.New("the URL's tls_ca needs tls=true")
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("the URL's tls_ca: %w", err)
	}
	config.TLS = &tls.Config{ServerName: host, RootCAs: x509.NewCertPool()}
	if !config.TLS.RootCAs.AppendCertsFromPEM(text) {
		return fmt.Errorf("the URL's tls_ca: %s holds no certificate in PEM form", file)
	}
	return nil
}
