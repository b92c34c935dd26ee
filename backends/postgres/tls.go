package postgres

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"kintsugi/backends"
)

var urlOptions = backends.TLSOptions{
	Place: "the URL", Authority: "sslrootcert=FILE", AnyName: "sslmode=verify-ca", Unverified: "sslmode=require", Plain: "sslmode=disable",
}

// ConfigOf reads a URL as pgx does, except that a server on another machine is verified unless the URL has an sslmode.
func ConfigOf(address *url.URL) (*pgconn.Config, error) {
	config, err := parseConfig(address)
	query := address.Query()
	// JDBC's ssl=true stands for sslmode=require.
	if err != nil || query.Get("sslmode") != "" || query.Has("ssl") || !leavesMachine(config) {
		return config, err
	}
	query.Set("sslmode", "verify-full")
	verified := *address
	verified.RawQuery = query.Encode()
	return parseConfig(&verified)
}

func parseConfig(address *url.URL) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(address.String())
	if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bad.ConnString = "the URL"
	}
	return config, err
}

// leavesMachine asks the parsed settings, since a URL can list several hosts, or leave them to an option or to the environment.
func leavesMachine(config *pgconn.Config) bool {
	remote := func(host string) bool {
		network, _ := pgconn.NetworkAddress(host, config.Port)
		return network != "unix" && !backends.IsLoopback(host)
	}
	return remote(config.Host) || slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return remote(f.Host) })
}

// offersNoTLS reads the message, because pgx gives this error no type.
func offersNoTLS(err error) bool {
	return strings.Contains(err.Error(), "server refused TLS connection")
}
