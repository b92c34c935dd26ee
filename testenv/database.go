package testenv

import (
	"database/sql"
	"fmt"
	"testing"
)

// Database is a database that lasts as long as one test.
type Database struct {
	Server *Server
	Name   string
	// URL names the database in a topology file, with an account that may do anything.
	URL string
	// DB connects in UTC, and on MySQL in utf8mb4_0900_ai_ci. Its Exec takes several statements at once.
	DB *sql.DB
}

// NewDatabase makes an empty database, and drops it when the test ends.
func (s *Server) NewDatabase(t testing.TB) *Database {
	t.Helper()
	return s.NamedDatabase(t, fmt.Sprintf("test%d", s.databases.Add(1)))
}

// NamedDatabase is NewDatabase with a name of the test's choice.
func (s *Server) NamedDatabase(t testing.TB, name string) *Database {
	t.Helper()
	d := &Database{Server: s, Name: name}
	d.URL = d.urlFor(owner)
	check(t, s.exec("CREATE DATABASE "+d.Name))
	db, err := s.product.open(s.Port, d.Name)
	check(t, err)
	d.DB = db
	t.Cleanup(func() {
		// Dropping only frees space early: the server's folder goes with the server, which may be stopped by now.
		_ = db.Close()
		_ = s.exec(fmt.Sprintf(s.product.dropSQL, d.Name))
	})
	return d
}

func (d *Database) urlFor(account string) string {
	s := d.Server
	return fmt.Sprintf("%s://%s:%s@%s/%s%s", s.Engine, account, Password, loopback(s.Port), d.Name, s.product.urlOptions)
}

// ReadOnlyURL is URL with an account that may only SELECT, from present and later tables. It cannot make temporary ones.
func (d *Database) ReadOnlyURL(t testing.TB) string {
	t.Helper()
	d.Exec(t, d.Server.product.grantSQL)
	return d.urlFor(reader)
}

// Exec runs statements, and ends the test where one fails.
func (d *Database) Exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := d.DB.Exec(statement); err != nil {
			t.Fatalf("%s: %v\n%s", d.Server.Engine, err, statement)
		}
	}
}
