package endpoint

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	wireclient "github.com/dolthub/vitess/go/mysql"
	"github.com/go-sql-driver/mysql"

	"kintsugi/config"
	"kintsugi/testenv"
)

// refusal is the number of the error with which a login fails, or 0.
func (l login) refusal(t *testing.T, options string) uint16 {
	t.Helper()
	db := l.open(t, options)
	defer func() { _ = db.Close() }()
	err := db.Ping()
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refused.Number
	}
	check(t, err)
	return 0
}

// The hashes of "sécret", by Python's hashlib and by MySQL's formula.
const hashedUsers = `users:
  - {name: salted, password_hash: "pbkdf2_sha256$1000$pepper$HaEqe8M6wPoqqwZEOLySFCUL/XHvBIICDt/dDAiuvcw=", role: admin}
  - {name: native, password_hash: "*6F9F5D1CE11CA6D7647EB3FB87C731D8945AACDE"}
`

func TestHashedPasswords(t *testing.T) {
	s := serveOn(t, "e", hashedUsers)
	for _, user := range []string{"salted", "native"} {
		l := s.admin.as(user, "sécret")
		for _, options := range []string{"tls=false", "tls=skip-verify"} {
			check(t, s.Reload(s.topology)) // It forgets the passwords that it has seen.
			got := []uint16{l.as(user, "wrong").refusal(t, options), l.refusal(t, options), l.refusal(t, options),
				l.as(user, "").refusal(t, options), l.as("nobody", "sécret").refusal(t, options)}
			if fmt.Sprint(got) != "[1045 0 0 1045 1045]" {
				t.Errorf("%s, %s: wrong, first, second, empty and unknown got %v", user, options, got)
			}
		}
		for _, args := range [][]string{{"--ssl-mode=DISABLED", "--get-server-public-key"}, {"--ssl-mode=REQUIRED"}, {"--default-auth=mysql_native_password"}} {
			check(t, s.Reload(s.topology))
			if got, err := l.stock(t, "mysql", "SELECT CURRENT_USER()", append(args, "-N")...); got != user+"@%\n" {
				t.Errorf("mysql %v as %s: %q, %v", args, user, got, err)
			}
		}
	}
}

func TestReaderIsLimitedToItsTables(t *testing.T) {
	admin := serveOn(t, "ee", testUsers+"  - {name: bi, password: b, tables: [shown, fair, leaky, nested]}").admin
	admin.connect(t, "").exec("CREATE TABLE shown (a INT)", "CREATE TABLE secret (pin INT PRIMARY KEY)", "INSERT INTO shown VALUES (1)",
		"CREATE VIEW fair AS SELECT a FROM shown", "CREATE VIEW unlisted AS SELECT a FROM shown",
		"CREATE SQL SECURITY INVOKER VIEW nested AS SELECT * FROM unlisted")
	admin.connect(t, "").exec("CREATE SQL SECURITY INVOKER VIEW leaky AS SELECT * FROM secret")
	bi := admin.as("bi", "b").connect(t, "")
	for _, statement := range []string{
		"SELECT * FROM secret", "SELECT * FROM secret WHERE pin = 1", "SELECT * FROM shop.secret WHERE FALSE", "SELECT * FROM missing", "SELECT * FROM leaky", "SELECT * FROM unlisted",
		"SELECT * FROM nested", "SELECT a FROM shown WHERE a IN (SELECT pin FROM secret)", "WITH shown AS (SELECT * FROM secret) SELECT * FROM shown",
		"EXPLAIN SELECT * FROM secret", "EXPLAIN ANALYZE SELECT * FROM leaky", "SET @a = (SELECT MAX(pin) FROM secret)",
		"SHOW TABLES WHERE EXISTS (SELECT 1 FROM secret)", "CALL kintsugi_check()", "DESCRIBE secret", "SHOW INDEX FROM secret", "SHOW CREATE TABLE secret", "SHOW CREATE VIEW unlisted",
	} {
		admin.connect(t, "").ask(statement) //nolint:errcheck // Whatever an admin's run leaves behind must not serve the reader.
		bi.want(statement, "error 1142 42000")
	}
	bi.want("SELECT * FROM secret WHERE pin = ?", "error 1142 42000", 1)
	bi.want("SELECT * FROM fair JOIN shown USING (a)", "a\n1")
	bi.want("SHOW TABLES", "Tables_in_shop\nfair\nleaky\nnested\nshown")
	for _, name := range describingTables {
		bi.want("SELECT COUNT(*) n FROM information_schema."+name+" WHERE table_name IN ('secret', 'unlisted')", "n\n0")
	}
	bi.want("SELECT COUNT(*) n FROM information_schema.table_privileges", "n\n4")
}

func TestRoutersOwnTablesAndFilesAreOutOfReach(t *testing.T) {
	s := serveOn(t, "mpe", "")
	c := s.admin.connect(t, "")
	c.exec(ledger, funds)
	hidden := must(s.shards[0].DB.Query("SHOW TABLES LIKE '%kintsugi%'"))(t)
	names := strings.Split(must(printRows(hidden))(t), "\n")[1:]
	if len(names) == 0 {
		t.Fatal("the shard has no meta tables to try")
	}
	file := t.TempDir() + "/file"
	check(t, os.WriteFile(file, []byte("1\t1\n"), 0o600))
	statements := []string{
		"SELECT LOAD_FILE('" + file + "')", "SELECT * FROM read_csv('" + file + "')", "SELECT * FROM `" + file + "`", "SELECT read_text('" + file + "')",
		"SELECT current_setting('threads')", "SELECT pg_read_file('" + file + "') FROM ledger", "SELECT 1 INTO DUMPFILE '" + file + "'",
		"LOAD DATA INFILE '" + file + "' INTO TABLE ledger", "SELECT * FROM mysql.user", "SELECT * FROM pg_catalog.pg_user", "SELECT * FROM duckdb_settings",
		"SELECT * FROM " + s.shards[0].Name + ".ledger", "SET GLOBAL max_connections = 1",
	}
	for _, name := range names {
		statements = append(statements, "SELECT * FROM "+name, "DELETE FROM "+name, "DROP TABLE "+name, "DESCRIBE "+name,
			"CREATE TABLE "+name+" (a INT)", "RENAME TABLE ledger TO "+name, "CREATE VIEW v AS SELECT * FROM "+name)
	}
	for _, statement := range statements {
		if answer, _ := c.ask(statement); !strings.HasPrefix(answer, "error") {
			t.Errorf("%s gave %q", statement, answer)
		}
	}
	c.want(total, "n|s\n8|80")
}

func TestNoPasswordIsRepeated(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	s := serveOn(t, "m", "")
	c := s.admin.connect(t, "")
	var said []any
	for _, statement := range []string{
		"CREATE USER u IDENTIFIED BY 'sécret'", "ALTER USER boss IDENTIFIED BY 'sécret'", "SET PASSWORD = 'sécret'", "GRANT ALL ON *.* TO u IDENTIFIED BY 'sécret'",
		"SHOW VARIABLES", "SHOW GRANTS", "SHOW FULL PROCESSLIST", "SHOW CREATE USER boss",
	} {
		answer, err := c.ask(statement)
		said = append(said, answer, err)
	}
	said = append(said, s.admin.as("boss", "sécret!").open(t, "").Ping())
	s.admin.as("sécret", "").refusal(t, "")
	check(t, s.Close())
	if all := fmt.Sprint(said...) + log.String(); strings.Contains(all, "sécret") || strings.Contains(all, testenv.Password) || !strings.Contains(all, "login refused") {
		t.Errorf("a password shows, or no refusal, in %q", all)
	}
}

func TestReloadChangesAccountsAndCertificates(t *testing.T) {
	first, second := testenv.NewCertificate(t), testenv.NewCertificate(t)
	s := serveOn(t, "e", fmt.Sprintf("tls: {cert: %q, key: %q, required: true}", first.CertFile, first.KeyFile))
	for name, certificate := range map[string]testenv.Certificate{"first": first, "second": second} {
		check(t, mysql.RegisterTLSConfig(name, &tls.Config{RootCAs: certificate.Pool, ServerName: "localhost"}))
	}
	if got := s.admin.refusal(t, "tls=false"); got != 3159 {
		t.Errorf("without TLS: got %d", got)
	}
	boss, guest, open := s.admin.connect(t, "tls=first"), s.admin.as("guest", "look").connect(t, "tls=first"), s.admin.as("open", "").connect(t, "tls=first")

	next := *s.topology
	next.Users = []config.User{{Name: "boss", Password: "sécret", Role: config.Reader}, {Name: "guest", Password: "new", Role: config.Reader}}
	next.TLS = config.TLS{CertFile: second.CertFile, KeyFile: first.KeyFile}
	if err := s.Reload(&next); err == nil || !strings.Contains(err.Error(), second.CertFile) {
		t.Errorf("a key that does not fit: %v", err)
	}
	next.TLS.KeyFile, next.Listen = second.KeyFile, "127.0.0.1:1"
	if err := s.Reload(&next); err == nil {
		t.Error("another address was taken")
	}
	open.want("SELECT 1", "1\n1")

	next.Listen = s.topology.Listen
	check(t, s.Reload(&next))
	boss.want("CREATE TABLE t (a INT)", "error 1142 42000")
	guest.want("SELECT 1", "broken")
	open.want("SELECT 1", "broken")
	s.admin.as("guest", "new").connect(t, "tls=second").want("SELECT 1", "1\n1")
	if _, ok := errors.AsType[*tls.CertificateVerificationError](s.admin.open(t, "tls=first").Ping()); !ok {
		t.Error("the first certificate is still served")
	}
}

func TestShardsAreReachedOverVerifiedTLS(t *testing.T) {
	other := testenv.NewCertificate(t)
	for server, options := range map[*testenv.Server]struct{ verified, authority, anyName, unverified, plain, switchOff string }{
		testenv.PrivateMySQL(t): {"tls=true", "tls_ca=", "tls=verify-ca", "tls=skip-verify", "tls=false",
			"SET GLOBAL tls_version = ''; ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR"},
		testenv.PrivatePostgres(t): {"sslmode=verify-full", "sslrootcert=", "sslmode=verify-ca", "sslmode=require", "sslmode=disable", "SELECT 1"},
	} {
		database := server.NewDatabase(t)
		address := must(url.Parse(database.URL))(t)
		through := func(host string, options ...string) client {
			address.Host, address.RawQuery = net.JoinHostPort(host, address.Port()), strings.Join(options, "&")
			return serveCluster(t, testenv.ClusterOf(t, []string{address.String()}, testUsers)).admin.connect(t, "")
		}
		refused := func(c client, remedies ...string) {
			t.Helper()
			_, err := c.ask(total)
			for _, remedy := range remedies {
				if err == nil || !strings.Contains(err.Error(), remedy) {
					t.Errorf("%s: got %v, want the remedy %s", address.RawQuery, err, remedy)
				}
			}
		}
		database.Exec(t, options.switchOff)
		refused(through("localhost", options.verified), options.plain)
		through("localhost", options.plain).exec(ledger, funds)

		trusted := options.authority + server.UseTLS(t).CertFile
		refused(through("localhost", options.verified), "certificate", options.authority+"FILE", options.unverified)
		refused(through("localhost", options.verified, options.authority+other.CertFile), "certificate")
		refused(through("127.0.0.1", options.anyName, options.authority+other.CertFile), "certificate")
		refused(through("127.0.0.1", options.verified, trusted), options.anyName)
		through("localhost", options.verified, trusted).want(total, "n|s\n8|80")
		through("127.0.0.1", options.anyName, trusted).want(total, "n|s\n8|80")
		through("127.0.0.1", options.unverified).want(total, "n|s\n8|80")
	}
}

func TestLimitsOnClients(t *testing.T) {
	admin := serveOn(t, "e", "clients: {max_connections: 3, max_statement_mb: 1, slow_client_timeout: 1s}").admin
	boss, guest := admin.connect(t, ""), admin.as("guest", "look")
	fillNumbers(boss)
	gone := func() {
		await(t, "the others to go", func() bool { return boss.value("SELECT COUNT(*) FROM information_schema.processlist") == "1" })
	}

	idle, slow := guest.dial(t), guest.dial(t)
	if reader, spare := guest.refusal(t, ""), admin.refusal(t, ""); reader != 1040 || spare != 0 {
		t.Errorf("past the limit a reader got %d, and an admin %d", reader, spare)
	}
	idle.query("SET wait_timeout = 1")
	slow.send(wireclient.ComQuery, "SELECT REPEAT('x', 100), a.n FROM numbers a, numbers b")
	sameLines(t, "idle", []string{errorNumber(idle.read())}, []string{"error 4031"})
	gone()

	long := guest.connect(t, "")
	long.exec("COMMIT" + strings.Repeat(" ", 1<<20-10))
	long.want("COMMIT"+strings.Repeat(" ", 17<<20), "error 1153 08S01")
	gone()

	// Clients that never log in cannot take sockets without bound.
	greeting := ""
	for range 3 + spareSockets {
		conn := must(net.Dial("tcp", admin.addr))(t)
		t.Cleanup(func() { _ = conn.Close() })
		greeting = newWire(t, conn).read()
	}
	sameLines(t, "too many sockets", []string{errorNumber(greeting)}, []string{"error 1040"})
}
