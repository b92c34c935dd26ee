package backends_test

import (
	"crypto/tls"
	"net/url"
	"strings"
	"testing"

	"kintsugi/backends/mysql"
	"kintsugi/backends/postgres"
	"kintsugi/testenv"
)

func describeTLS(config *tls.Config, optional bool) string {
	switch {
	case config == nil:
		return "plain"
	case optional:
		return "optional"
	case config.VerifyConnection != nil || config.VerifyPeerCertificate != nil:
		return "verifies the authority"
	case config.InsecureSkipVerify:
		return "unverified"
	}
	return "verifies " + config.ServerName
}

// No connection is made.
func TestAnotherMachineIsVerifiedUnlessItsURLSaysOtherwise(t *testing.T) {
	t.Setenv("PGSSLMODE", "prefer")
	authority := testenv.NewCertificate(t).CertFile
	for text, want := range map[string]string{
		"mysql://db1/shop":                                     "verifies db1",
		"mysql://db1/shop?tls=":                                "verifies db1",
		"mysql://192.0.2.1:3307/shop":                          "verifies 192.0.2.1",
		"mysql://[2001:db8::1]/shop":                           "verifies 2001:db8::1",
		"mysql://localhost.example/shop":                       "verifies localhost.example",
		"mysql://db1/shop?tls_ca=CA":                           "verifies db1",
		"mysql://db1/shop?tls=verify-ca&tls_ca=CA":             "verifies the authority",
		"mysql://db1/shop?tls=skip-verify":                     "unverified",
		"mysql://db1/shop?tls=preferred":                       "optional",
		"mysql://db1/shop?tls=false":                           "plain",
		"mysql://LocalHost/shop":                               "plain",
		"mysql://127.0.0.2/shop":                               "plain",
		"mysql://[::1]/shop":                                   "plain",
		"mysql://localhost/shop?tls_ca=CA":                     "verifies localhost",
		"mysql://db1/shop?tls=verify-ca":                       "refused",
		"mysql://db1/shop?tls=skip-verify&tls_ca=CA":           "refused",
		"mysql://db1/shop?tls_ca=CA.missing":                   "refused",
		"postgres://db2/shop":                                  "verifies db2",
		"postgres://db2/shop?sslmode=":                         "verifies db2",
		"postgres://db2/shop?sslrootcert=CA":                   "verifies db2",
		"postgres:///shop?host=db2":                            "verifies db2",
		"postgres://localhost/shop?host=db2":                   "verifies db2",
		"postgres://localhost,db2/shop":                        "verifies localhost",
		"postgres://db2/shop?sslmode=verify-ca&sslrootcert=CA": "verifies the authority",
		"postgres://db2/shop?sslmode=require":                  "unverified",
		"postgres://db2/shop?sslmode=prefer":                   "optional",
		"postgres://db2/shop?sslmode=disable":                  "plain",
		"postgres://127.0.0.1/shop":                            "optional",
		"postgres:///shop?host=/run/postgresql":                "plain",
	} {
		address, err := url.Parse(strings.Replace(text, "CA", authority, 1))
		must(t, err)
		got := "refused"
		if address.Scheme == "mysql" {
			if encryption, err := mysql.TLSOf(address); err == nil {
				got = describeTLS(encryption.Config, encryption.Optional)
			}
		} else if config, err := postgres.ConfigOf(address); err == nil {
			last := len(config.Fallbacks) - 1
			got = describeTLS(config.TLSConfig, last >= 0 && config.Fallbacks[last].TLSConfig == nil)
		}
		if got != want {
			t.Errorf("%s: %s, want %s", text, got, want)
		}
	}
}
