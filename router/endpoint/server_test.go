package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	wireclient "github.com/dolthub/vitess/go/mysql"
	"github.com/go-sql-driver/mysql"

	"kintsugi/router/session"
	"kintsugi/testenv"
)

func fillNumbers(c client) {
	values := make([]string, 1000)
	for i := range values {
		values[i] = "(" + strconv.Itoa(i) + ")"
	}
	c.exec("CREATE TABLE numbers (n INT PRIMARY KEY)", "INSERT INTO numbers VALUES "+strings.Join(values, ","))
}

// endless would keep MySQL and PostgreSQL busy for hours.
const endless = "SELECT MAX(a.n + b.n + c.n) FROM many a, many b, many c"

// onShards keeps the joins of the endless query off the router.
const onShards = "kintsugi_join=%27broadcast%27"

// awaitRunning waits until so many connections run the endless query.
func awaitRunning(c client, count int) {
	c.t.Helper()
	await(c.t, fmt.Sprintf("the endless query to run %d times", count), func() bool {
		list, _ := c.ask("SHOW FULL PROCESSLIST")
		return strings.Count(list, "|executing|"+endless) == count
	})
}

// awaitShards waits until each shard works on the endless query, or until none does.
func (s served) awaitShards(t *testing.T, busy bool) {
	t.Helper()
	for i, running := range []string{
		"SELECT COUNT(*) > 0 FROM information_schema.processlist WHERE db = DATABASE() AND command = 'Query' AND time >= 2",
		"SELECT COUNT(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query_start < now() - INTERVAL '1 second'",
	} {
		await(t, fmt.Sprintf("shard %d to be busy: %v", i+1, busy), func() (now bool) {
			check(t, s.shards[i].DB.QueryRow(running).Scan(&now))
			return now == busy
		})
	}
}

func startEndless(c client) <-chan string {
	outcome := make(chan string, 1)
	go func() {
		answer, _ := c.ask(endless)
		outcome <- answer
	}()
	return outcome
}

func (l login) stock(t *testing.T, program, input string, args ...string) (string, error) {
	host, port, _ := net.SplitHostPort(l.addr)
	args = append([]string{"--no-defaults", "-h", host, "-P", port, "-u", l.user, "--default-character-set=utf8mb4"}, args...)
	command := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(testenv.MySQLClient(t)), program), args...)
	command.Env, command.Stdin = append(command.Environ(), "MYSQL_PWD="+l.password), strings.NewReader(input)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		return "", fmt.Errorf("%s: %s%w", program, complaints.String(), err)
	}
	return string(output), nil
}

func TestEveryClientGetsIn(t *testing.T) {
	server, admin := serve(t, "shop")
	for _, l := range []login{admin, admin.as("open", "")} {
		for _, options := range []string{"tls=false", "tls=skip-verify"} {
			c := l.connect(t, options)
			c.want("SELECT USER() u, VERSION() v", "u|v\n"+l.user+"@localhost|"+session.Version)
			c.want("SHOW STATUS LIKE 'Ssl_version'", "Variable_name|Value\nSsl_version|"+when(options != "tls=false", "TLSv1.3"))
		}
		for _, option := range []string{"--ssl-mode=DISABLED", "--ssl-mode=REQUIRED", "--default-auth=sha256_password", "--default-auth=mysql_native_password"} {
			if got, err := l.stock(t, "mysql", "SELECT CURRENT_USER()", "-N", option); got != l.user+"@%\n" {
				t.Errorf("mysql %s as %s: %q, %v", option, l.user, got, err)
			}
		}
	}
	admin.connect(t, "collation=latin1_bin").want(charsets, strings.ReplaceAll(charsets[len("SELECT "):], ", ", "|")+"\nlatin1|latin1|latin1|latin1_bin")

	for l, want := range map[login]uint16{
		admin.as("boss", "wrong"): 1045, admin.as("boss", ""): 1045, admin.as("nobody", ""): 1045, admin.as("open", "any"): 1045,
		{admin.addr, "open", "", "nowhere"}: 1049,
	} {
		if err, ok := errors.AsType[*mysql.MySQLError](l.open(t, "").Ping()); !ok || err.Number != want {
			t.Errorf("%v: got %v, want error %d", l, err, want)
		}
	}

	response, err := http.Get("http://" + server.HTTPAddr() + "/healthz")
	check(t, err)
	check(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("/healthz: %s", response.Status)
	}
}

func TestNativePassword(t *testing.T) {
	_, admin := serve(t, "shop")
	for password, want := range map[string]string{admin.password: "", "wrong": "error 1045"} {
		conn := must(net.Dial("tcp", admin.addr))(t)
		w := newWire(t, conn)
		announced, greeting, _ := strings.Cut(w.read()[1:], "\x00")
		reply := wireclient.ScrambleMysqlNativePassword([]byte(greeting[4:12]+greeting[31:43]), []byte(password))
		// Protocol 4.1 with a counted reply, and no word of plugins.
		body := "\x00\x82\x00\x00" + "\x00\x00\x00\x01" + "\x2d" + strings.Repeat("\x00", 23) + "boss\x00\x14" + string(reply)
		must(conn.Write(packet(1, body)))(t)
		if got := errorNumber(w.read()); got != want || announced != session.Version {
			t.Errorf("version %s, password %s: got %q, want %q", announced, password, got, want)
		}
		check(t, conn.Close())
	}
}

func TestReaderWritesNothing(t *testing.T) {
	_, admin := serve(t, "shop")
	admin.connect(t, "").exec("CREATE TABLE t (a INT)")
	guest := admin.as("guest", "look").connect(t, "")
	for _, write := range []string{"INSERT INTO t VALUES (1)", "CREATE TABLE u (a INT)", "CREATE INDEX i ON t (a)", "TRUNCATE t", "DROP TABLE t", "ANALYZE TABLE t"} {
		guest.want(write, "error 1142 42000")
	}
	guest.want("INSERT INTO t VALUES (?)", "error 1142 42000", 1)
	guest.want("SELECT COUNT(*) n FROM t", "n\n0")
}

func TestDumpRestoresIntoMySQL(t *testing.T) {
	pair := newTwins(t)
	pair.ours.connect(t, sameSettings).exec(everyType, everyValue, "CREATE VIEW few (k, c) AS SELECT id, ch FROM every WHERE flag")
	must(pair.ours.stock(t, "mysqldump", "", pair.ours.database))(t)
	dump := must(pair.ours.stock(t, "mysqldump", "", "--single-transaction", "--routines", "--events", pair.ours.database))(t)
	must(pair.judge.stock(t, "mysql", dump, pair.judge.database))(t)
	pair.agree(t, "SELECT * FROM every ORDER BY id", "SELECT * FROM few", "SHOW FULL TABLES")
}

func TestClientThatStopsReadingGivesUpItsPlace(t *testing.T) {
	server := serveOn(t, "e", "limits: {running: 1}\n")
	boss := server.admin.connect(t, "")
	fillNumbers(boss)
	boss.exec("CREATE TABLE many AS SELECT a.n FROM numbers a, numbers b WHERE b.n < 6")
	const large = "SELECT REPEAT('x', 5000 + a.n) FROM many a, many b WHERE a.n + b.n < 20"
	stalled := must(server.admin.open(t, "").QueryContext(t.Context(), large))(t)
	defer func() { _ = stalled.Close() }()
	boss.want("SELECT MAX(a.n + b.n) AS most FROM many a, numbers b", "most\n1998")
	rows := 0
	for stalled.Next() {
		rows++
	}
	if rows != 6*6*210 || stalled.Err() != nil {
		t.Errorf("the client that went on got %d rows and %v", rows, stalled.Err())
	}
}

func TestEveryWayToCancel(t *testing.T) {
	server := serveOn(t, "mpe", "")
	admin := server.admin
	boss, guest := admin.connect(t, ""), admin.as("guest", "look")
	fillNumbers(boss)
	boss.exec("CREATE TABLE many AS SELECT a.n FROM numbers a, numbers b WHERE b.n < 6")
	for kill, want := range map[string]string{"KILL QUERY ": "error 1317 70100", "KILL CONNECTION ": "broken", "KILL ": "broken"} {
		victim := guest.connect(t, onShards)
		id := victim.value("SELECT CONNECTION_ID()")
		outcome := startEndless(victim)
		awaitRunning(boss, 1)
		server.awaitShards(t, true)
		stranger := admin.as("open", "").connect(t, "")
		awaitRunning(stranger, 0)
		stranger.want(kill+id, "error 1095 HY000")
		guest.connect(t, "").exec(kill + id)
		if got := <-outcome; got != want {
			t.Errorf("%s: got %q, want %q", kill, got, want)
		}
		awaitRunning(boss, 0)
		server.awaitShards(t, false)
	}
	boss.want("KILL 999999", "error 1094 HY000")

	for _, options := range []string{"tls=false", "tls=skip-verify"} {
		ctx, hangUp := context.WithCancel(t.Context())
		db := admin.open(t, onShards+"&"+options)
		go func() { _, _ = db.ExecContext(ctx, endless) }()
		server.awaitShards(t, true)
		hangUp()
		server.awaitShards(t, false)
		awaitRunning(boss, 0)
	}

	hinted := strings.Replace(endless, "SELECT", "SELECT /*+ MAX_EXECUTION_TIME(50) */", 1)
	admin.connect(t, onShards).want(hinted, "error 3024 HY000")

	w := admin.dial(t)
	w.query("SET max_execution_time = 300, kintsugi_join = 'broadcast'")
	w.send(wireclient.ComQuery, endless)
	time.Sleep(2 * watchDelay)
	_, first := w.query("SELECT 'sent early'")
	_, second := w.result()
	sameLines(t, "a command behind a slow one", append(first, second...), []string{"error 3024", "\x0asent early"})

	outcome := startEndless(admin.connect(t, onShards))
	awaitRunning(boss, 1)
	check(t, server.Close())
	if got := <-outcome; got != "error 1053 08S01" {
		t.Errorf("at Close: got %q", got)
	}
	boss.want("SELECT 1", "broken")
}

func TestLateFailureIsAnError(t *testing.T) {
	server, admin := serve(t, "shop")
	boss := admin.connect(t, "")
	fillNumbers(boss)
	const large = "SELECT a.n, REPEAT('x', 40 + b.n % 2) FROM numbers a, numbers b WHERE a.n >= "
	for _, query := range []struct {
		bound string
		args  []any
	}{{"0", nil}, {"?", []any{0}}} {
		c := admin.connect(t, "tls=skip-verify")
		id := c.value("SELECT CONNECTION_ID()")
		rows := must(c.QueryContext(t.Context(), large+query.bound, query.args...))(t)
		boss.exec("KILL QUERY " + id)
		seen := 0
		for rows.Next() {
			seen++
		}
		if err, ok := errors.AsType[*mysql.MySQLError](rows.Err()); !ok || err.Number != 1317 || seen == 0 {
			t.Errorf("after %d rows: %v", seen, rows.Err())
		}
		c.want("SELECT 1", "1\n1")
	}

	// A client that has stopped reading does not hold up Close.
	w := admin.dial(t)
	w.send(wireclient.ComQuery, large+"0")
	w.read()
	check(t, server.Close())
}

func TestPanicEndsOneStatement(t *testing.T) {
	topology := topologyFor(t, "shop")
	topology.Database = ""
	_, admin := startOn(t, topology, nil) // Any use of the missing router panics.
	c := admin.connect(t, "")
	c.want("SHOW DATABASES", "error 1105 HY000")
	c.exec("COMMIT")
}
