package config

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func readTopology(root *node, dir string) (*Topology, error) {
	top, err := root.fields("the topology", "version", "listen", "http", "data_dir", "users", "tls", "clients", "shards", "database",
		"warehouse", "databases", "tables", "pipelines", "limits", "faults", "log", "s3")
	if err != nil {
		return nil, err
	}
	if err := checkVersion(top["version"]); err != nil {
		return nil, err
	}
	t := &Topology{dir: dir}
	if t.S3, err = readS3("s3", top["s3"]); err != nil {
		return nil, err
	}
	if t.TLS, err = readTLS(top["tls"], dir); err != nil {
		return nil, err
	}
	if t.Clients, err = readClients(top["clients"]); err != nil {
		return nil, err
	}
	if t.DataDir, err = readDataDir(top["data_dir"], dir); err != nil {
		return nil, err
	}
	if t.Operation, err = readOperation(top); err != nil {
		return nil, err
	}
	if err := t.readShards(top["shards"], root); err != nil {
		return nil, err
	}
	if t.Database, err = readDatabase(top["database"], root); err != nil {
		return nil, err
	}
	if err := t.readDatabases(top); err != nil {
		return nil, err
	}
	if t.Users, err = readUsers(top["users"], t.Database); err != nil {
		return nil, err
	}
	if err := t.readAddresses(top["listen"], top["http"]); err != nil {
		return nil, err
	}
	if err := t.readPipelines(top["pipelines"]); err != nil {
		return nil, err
	}
	return t, nil
}

func checkVersion(n *node) error {
	if n == nil {
		return nil
	}
	version, err := n.word("version")
	if err != nil {
		return err
	}
	if number, err := strconv.ParseFloat(version, 64); err != nil || number != 1 {
		return n.Errorf("version %q is unknown; this Kintsugi reads version 1", version)
	}
	return nil
}

func (t *Topology) readAddresses(listen, http *node) (err error) {
	if t.Listen, err = t.readAddress("listen", listen, DefaultListen); err != nil {
		return err
	}
	if t.HTTP, err = t.readAddress("http", http, DefaultHTTP); err != nil {
		return err
	}
	if t.Listen == t.HTTP && !strings.HasSuffix(t.Listen, ":0") {
		if http == nil {
			http = listen
		}
		return http.Errorf("listen and http are both %s; give each its own port", t.Listen)
	}
	return nil
}

func (t *Topology) readAddress(what string, n *node, fallback string) (string, error) {
	if n == nil {
		return fallback, nil
	}
	address, err := n.word(what)
	if err != nil {
		return "", err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "127.0.0.1", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", n.Errorf("%s must be host:port with a port up to 65535, such as %s", what, fallback)
	}
	open := slices.IndexFunc(t.Users, func(u User) bool { return u.Password == "" && u.PasswordHash == "" })
	if open >= 0 && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return "", n.Errorf("%s: other machines could reach %s, and user %s has no password; use 127.0.0.1, or list users with passwords",
			what, address, t.Users[open].Name)
	}
	return net.JoinHostPort(host, port), nil
}

func readDataDir(n *node, base string) (string, error) {
	if n == nil {
		return filepath.Join(base, "data"), nil
	}
	dir, err := n.word("data_dir")
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(dir, "~"):
		return "", n.Errorf("data_dir: ~ is not expanded; write ${HOME}")
	case filepath.IsAbs(dir):
		return filepath.Clean(dir), nil
	}
	return filepath.Join(base, dir), nil
}

func readDatabase(n, root *node) (string, error) {
	const maxLength = 64
	if n == nil {
		return "", root.Errorf("database is missing; add the name that clients see, such as database: shop")
	}
	name, err := n.word("database")
	switch {
	case err != nil:
		return "", err
	case utf8.RuneCountInString(name) > maxLength:
		return "", n.Errorf("database: a name has at most %d characters; shorten it", maxLength)
	case IsSystemDatabase(name):
		return "", n.Errorf("database: %s is the name of a system database; choose another", name)
	}
	return name, nil
}

// IsSystemDatabase reports whether MySQL keeps a database's name for itself.
func IsSystemDatabase(name string) bool {
	return slices.Contains([]string{"mysql", "information_schema", "performance_schema", "sys"}, strings.ToLower(name))
}
