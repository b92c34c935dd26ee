package config

import (
	"cmp"
	"path/filepath"
	"strconv"
	"time"
)

// Clients bounds what the router's clients may take.
type Clients struct {
	MaxConnections, MaxStatementMB int
	// MaxSnapshots bounds the transactions that hold a connection to every shard.
	MaxSnapshots int
	// TransactionTimeout is IdleTimeout for a connection that holds something on the shards.
	IdleTimeout, TransactionTimeout time.Duration
	// SlowClientTimeout is how long a client may leave a result unread, or pause in sending a file.
	SlowClientTimeout time.Duration
	// Uncached has every session start with kintsugi_cache off.
	Uncached bool
}

var defaultClients = Clients{
	MaxConnections: 1000, MaxStatementMB: 64, MaxSnapshots: 8,
	IdleTimeout: 8 * time.Hour, TransactionTimeout: 5 * time.Minute, SlowClientTimeout: time.Minute,
}

// TLS is how clients' connections are encrypted. Without files, the certificate is self-signed.
type TLS struct {
	CertFile, KeyFile string
	Required          bool
}

func readClients(n *node) (Clients, error) {
	c := defaultClients
	if n == nil || n.shape == empty {
		return c, nil
	}
	fields, err := n.fields("clients", "max_connections", "max_statement_mb", "max_snapshots", "idle_timeout", "transaction_timeout",
		"slow_client_timeout", "cache")
	if err != nil {
		return c, err
	}
	if fields["cache"] != nil {
		cached, err := fields["cache"].flag("clients: cache")
		if err != nil {
			return c, err
		}
		c.Uncached = !cached
	}
	count := func(key string, most int, into *int) error {
		if fields[key] == nil {
			return nil
		}
		text, err := fields[key].word("clients: " + key)
		if *into, _ = strconv.Atoi(text); err == nil && (*into < 1 || *into > most) {
			return fields[key].Errorf("clients: %s must be a whole number from 1 to %d", key, most)
		}
		return err
	}
	timeout := func(key string, into *time.Duration) error {
		const longest = 365 * 24 * time.Hour
		if fields[key] == nil {
			return nil
		}
		text, err := fields[key].word("clients: " + key)
		if *into, _ = time.ParseDuration(text); err == nil && (*into < time.Second || *into > longest) {
			return fields[key].Errorf("clients: %s must be a time with its unit, such as 30s, 5m or 8h, from a second to a year", key)
		}
		return err
	}
	err = cmp.Or(
		count("max_connections", 100_000, &c.MaxConnections), count("max_statement_mb", 1024, &c.MaxStatementMB),
		count("max_snapshots", 100_000, &c.MaxSnapshots), timeout("idle_timeout", &c.IdleTimeout),
		timeout("transaction_timeout", &c.TransactionTimeout), timeout("slow_client_timeout", &c.SlowClientTimeout))
	return c, err
}

func readTLS(n *node, dir string) (t TLS, err error) {
	if n == nil || n.shape == empty {
		return t, nil
	}
	fields, err := n.fields("tls", "cert", "key", "required")
	if err != nil {
		return t, err
	}
	if (fields["cert"] == nil) != (fields["key"] == nil) {
		return t, n.Errorf("tls needs both cert and key, or neither for a self-signed certificate")
	}
	file := func(key string, into *string) (err error) {
		if fields[key] == nil {
			return nil
		}
		if *into, err = fields[key].word("tls: " + key); !filepath.IsAbs(*into) {
			*into = filepath.Join(dir, *into)
		}
		return err
	}
	t.Required, err = fields["required"].flag("tls: required")
	err = cmp.Or(file("cert", &t.CertFile), file("key", &t.KeyFile), err)
	return t, err
}
