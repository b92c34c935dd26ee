package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"kintsugi/client"
	"kintsugi/config"
	"kintsugi/router"
	"kintsugi/router/endpoint"
)

var addressFlags = []string{"host", "port", "user", "database", "tls", "tls-ca"}

// loginFlags say which router a command is for.
type loginFlags struct {
	host, port, user, database, topology string
	tls, tlsAuthority                    string
	// oneStatement is as in client.Login.
	oneStatement bool
}

func (f *loginFlags) addTo(cmd *cobra.Command) {
	host, port, _ := net.SplitHostPort(config.DefaultListen)
	flags := cmd.Flags()
	flags.StringVar(&f.host, "host", host, "the router's `HOST`")
	flags.StringVarP(&f.port, "port", "P", port, "the router's `PORT`")
	flags.StringVarP(&f.user, "user", "u", "root", "the account's `NAME`")
	flags.StringVarP(&f.database, "database", "D", "", "the database's `NAME` (default: the topology's database)")
	flags.StringVar(&f.topology, "topology", "", "connect to the router of this `FILE`, as its first admin")
	flags.StringVar(&f.tls, "tls", "", "the `MODE`: true, verify-ca, skip-verify, preferred or false (default: true, and preferred on this machine)")
	flags.StringVar(&f.tlsAuthority, "tls-ca", "", "verify the router by the authorities in this PEM `FILE`")
	for _, name := range addressFlags {
		cmd.MarkFlagsMutuallyExclusive("topology", name)
	}
}

func (f *loginFlags) connect(ctx context.Context) (*sql.DB, error) {
	login := client.Login{Address: net.JoinHostPort(f.host, f.port), User: f.user, Password: os.Getenv(passwordVariable), Database: f.database}
	login.TLS, login.TLSAuthority = f.tls, f.tlsAuthority
	if f.topology != "" {
		topology, err := config.Load(f.topology)
		if err != nil {
			return nil, err
		}
		login = client.LoginTo(topology)
		login.Database = "" // The default one may have been dropped.
	}
	login.OneStatement = f.oneStatement
	db, err := client.Connect(ctx, login)
	if errors.Is(err, client.ErrNoServer) {
		return nil, fmt.Errorf("%w; start kintsugi demo or kintsugi serve, or give --host and --port", err)
	}
	return db, err
}

// privately serves a router to this process alone, on ports of its own, for as long as some work takes.
func privately(ctx context.Context, private config.Topology, r *router.Router, work func(*sql.DB) error) (err error) {
	private.Listen, private.HTTP = "127.0.0.1:0", "127.0.0.1:0"
	private.Users = []config.User{{Name: "kintsugi", Password: rand.Text(), Role: config.Admin}}
	server, err := endpoint.Start(ctx, &private, r)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	private.Listen = server.Addr()
	db, err := client.Connect(ctx, client.LoginTo(&private))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	return work(db)
}
