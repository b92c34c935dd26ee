// Package client is the command line's side of the MySQL protocol: it connects to a router and prints answers.
package client

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"kintsugi/backends/mysql"
	"kintsugi/config"
)

const connectTimeout = 10 * time.Second

// PasswordVariable gives the password where no topology does.
const PasswordVariable = "KINTSUGI_PASSWORD"

// ErrNoServer reports that nothing listens at an address.
var ErrNoServer = errors.New("no server answers")

// Login says where to connect, and as whom.
type Login struct {
	Address, User, Password, Database string
	// TLS and TLSAuthority are as tls and tls_ca in a MySQL shard's URL.
	TLS, TLSAuthority string
	// OneStatement has the server refuse a text of several statements.
	OneStatement bool
}

// LoginTo is the way to a topology's router from its own machine, as its first admin, or else its first user.
func LoginTo(topology *config.Topology) Login {
	admin := slices.IndexFunc(topology.Users, func(u config.User) bool { return u.Role == config.Admin })
	user := topology.Users[max(admin, 0)]
	if user.PasswordHash != "" {
		user.Password = os.Getenv(PasswordVariable)
	}
	return Login{Address: OnThisMachine(topology.Listen), User: user.Name, Password: user.Password, Database: topology.Database}
}

// OnThisMachine is the address at which a listener is reached from its own machine.
func OnThisMachine(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// Connect logs in. Without a database, it picks the server's only one, or else a router's default one.
func Connect(ctx context.Context, login Login) (*sql.DB, error) {
	db, err := open(ctx, login)
	if err != nil || login.Database != "" {
		return db, err
	}
	login.Database, err = usualDatabase(ctx, db)
	if err == nil && login.Database == "" {
		return db, nil
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return nil, err
	}
	return open(ctx, login)
}

// usualDatabase is "" where there is none to prefer.
func usualDatabase(ctx context.Context, db *sql.DB) (string, error) {
	var count int
	var only, usual sql.NullString
	err := db.QueryRowContext(ctx, `SELECT COUNT(*), MIN(schema_name) FROM information_schema.schemata
WHERE schema_name NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')`).Scan(&count, &only)
	if err != nil || count <= 1 {
		return only.String, err
	}
	// Any other server fails this query, and has no default.
	_ = db.QueryRowContext(ctx, `SELECT MIN(schema_name) FROM information_schema.schemata
WHERE schema_name = CAST(@@kintsugi_default_database AS BINARY)`).Scan(&usual)
	return usual.String, nil
}

func open(ctx context.Context, login Login) (*sql.DB, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	address, encryption, err := login.route(ctx)
	if err != nil {
		return nil, err
	}
	settings := mysqldriver.NewConfig()
	settings.Net, settings.Addr = "tcp", address
	settings.User, settings.Passwd, settings.DBName = login.User, login.Password, login.Database
	settings.Collation = "utf8mb4_0900_ai_ci"
	settings.MultiStatements = !login.OneStatement
	encryption.Apply(settings)
	settings.Logger = &mysqldriver.NopLogger{}
	if err := settings.Apply(mysqldriver.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := mysqldriver.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	if err = db.PingContext(ctx); err == nil {
		return db, nil
	}
	_ = db.Close()
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return nil, fmt.Errorf("%w at %s: %w", ErrNoServer, login.Address, network.Err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no greeting within %s; is this the port for MySQL clients?", connectTimeout)
	}
	return nil, fmt.Errorf("cannot log in at %s: %w", login.Address, mysql.AdviseOnTLS(err, tlsFlags))
}
