package dml_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-sql-driver/mysql"

	"kintsugi/testenv"
)

func offer(content string) string {
	mysql.RegisterReaderHandler("file", func() io.Reader { return iotest.HalfReader(strings.NewReader(content)) })
	return "LOAD DATA LOCAL INFILE 'Reader::file' "
}

func TestLoadData(t *testing.T) {
	p := newTwins(t, "mpe")
	p.agree("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20) DEFAULT 'none', d DATE)")
	const csv = `INTO TABLE t FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' `
	for _, c := range []struct{ clauses, content string }{
		{"INTO TABLE t", "1\ta\\tb\\\\c\\\n\t2024-01-01\n2\t\\N\t\\N\n3\tNULL\t20240102"},
		{csv + "LINES TERMINATED BY '\\r\\n' IGNORE 1 LINES", "id,s,d\r\n1,\"a,\"\"b\"\"\r\n\",NULL\r\n2,\"NULL\",\"2024-01-01\"\r\n3,x\"y,\\N\r\n4,\"p\"q\",NULL\r\n"},
		{csv + "ESCAPED BY '\"'", "1,\"a\"\"\\n\",NULL\n2,\\N,NULL\n"},
		{csv + "ESCAPED BY '' (s, id)", "c:\\new,1\n,2\n"},
		{"INTO TABLE t COLUMNS TERMINATED BY '|' LINES STARTING BY '>>'", "junk>>1|a|2024-01-01|\nskipped\n>>2|b|2024-01-02|\n"},
		{"INTO TABLE t FIELDS TERMINATED BY 0x3A3A (id, @skip, @day) SET d = STR_TO_DATE(@day, '%d.%m.%Y'), s = CONCAT(id, '!')", "1::a:b::31.01.2024\n2::::1.2.2024\n"},
		{"INTO TABLE t CHARACTER SET latin1 (id, s)", "1\tcaf\xe9 \x80\n"},
		{"REPLACE INTO TABLE t (id, s)", "1\ta\n2\tb\n1\tc\n"},
		{"IGNORE INTO TABLE t (id, s)", "1\ta\n2\tb\n1\tc\n"},
		{"INTO TABLE t", ""},
		{"INTO TABLE t (nothing)", "1\n"},
		{"INTO TABLE missing", "1\n"},
		{"INTO TABLE t FIELDS", "1\n"},
		{"INTO TABLE t FIELDS ENCLOSED BY 'ab'", "1\n"},
	} {
		if !p.agree(offer(c.content)+c.clauses) || !p.agree("SELECT * FROM t") {
			t.Errorf("with the file %q", c.content)
		}
		p.agree("DELETE FROM t")
	}
	// Under LOCAL, MySQL would warn and store something else.
	for content, want := range map[string]string{
		"1,a,NULL\n2,b\n":                    "Row 2 doesn't contain data for all columns",
		"1;a;NULL\n":                         "check FIELDS TERMINATED BY",
		"1,a,NULL,more\n":                    "Row 1 was truncated",
		"1,a,NULL\n2,b,31.01.2024\n":         "for column 'd' at row 2",
		"1,a,NULL\n1,b,NULL\n":               "Duplicate entry '1'",
		"1,\"open,NULL\n2,b,NULL\n":          "ends inside a quoted field",
		"1,caf\xe9,NULL\n":                   "for column 's' at row 1",
		"1,\"" + strings.Repeat("x", 65<<20): "longer than 64 MiB",
	} {
		p.ours.another("").want(offer(content)+csv, want) // The driver drops its connection after a load that fails.
		p.agree("SELECT * FROM t")
	}
	p.ours.want(offer("\ufeff1,a,NULL\n\n2,b,NULL\n\n")+csv, "2 rows, id 0")
	p.ours.want("LOAD DATA INFILE 'rows.csv' INTO TABLE t", "without LOCAL")
}

type hangUp struct{ socket *net.Conn }

func (h hangUp) Read([]byte) (int, error) { return 0, errors.Join(io.EOF, (*h.socket).Close()) }

func TestFileThatIsCutOffLoadsNothing(t *testing.T) {
	c, _ := serve(t, "eee", "shop")
	c.run("CREATE TABLE t (id INT)")
	var socket net.Conn
	mysql.RegisterDialContext("tcp", func(ctx context.Context, address string) (_ net.Conn, err error) {
		socket, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return socket, err
	})
	sender := c.another("")
	mysql.DeregisterDialContext("tcp")
	mysql.RegisterReaderHandler("cut", func() io.Reader { return io.MultiReader(strings.NewReader("1\n2\n"), hangUp{&socket}) })
	if _, err := sender.ask("LOAD DATA LOCAL INFILE 'Reader::cut' INTO TABLE t"); err == nil {
		t.Fatal("the load went through")
	}
	for list, _ := c.ask("SHOW PROCESSLIST"); strings.Contains(list, "LOAD"); list, _ = c.ask("SHOW PROCESSLIST") {
		pause()
	}
	c.want("SELECT * FROM t", "id")
}

func (c client) stock(program string, input []byte, args ...string) []byte {
	c.t.Helper()
	host, port, _ := net.SplitHostPort(c.address)
	args = append([]string{"--no-defaults", "-h", host, "-P", port, "-u", c.user, "--default-character-set=utf8mb4"}, args...)
	command := exec.CommandContext(c.t.Context(), filepath.Join(filepath.Dir(testenv.MySQLClient(c.t)), program), append(args, c.database)...)
	var complaints bytes.Buffer
	command.Env, command.Stdin, command.Stderr = append(command.Environ(), "MYSQL_PWD="+c.password), bytes.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		c.t.Fatalf("%s: %v: %s", program, err, &complaints)
	}
	return output
}

func TestDumpRestores(t *testing.T) {
	p := newTwins(t, "mpe")
	p.real.run(
		"CREATE TABLE customers (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, mail VARCHAR(40) NOT NULL UNIQUE, bio TEXT, photo BLOB, flags BIT(4), "+
			"attrs JSON, born DATE, seen TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) COMMENT 'people'",
		"CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT UNSIGNED, total DECIMAL(9,2), state ENUM('new','paid') DEFAULT 'new', "+
			"note VARCHAR(9) CHARACTER SET latin1, FOREIGN KEY (customer) REFERENCES customers (id))",
		"CREATE TABLE old (n INT, f FLOAT) ENGINE=MyISAM",
		"CREATE VIEW spent AS SELECT c.mail, SUM(total) total, COUNT(*) FROM customers c JOIN orders o ON o.customer = c.id WHERE state <> 'paid' GROUP BY c.mail",
		"INSERT INTO customers (mail, bio, photo, flags, attrs) "+series+`SELECT CONCAT(i, '@é'), 'it''s "?" \\ // select\n', UNHEX(SHA2(i, 512)), i % 16, JSON_OBJECT('k', i) FROM s`,
		"INSERT INTO orders (customer, total, note) "+series+"SELECT i % 7 + 1, i / 8, 'café' FROM s",
		"INSERT INTO old VALUES (1, 0.5)",
		"DELETE FROM orders WHERE id > 290",
	)
	for _, options := range [][]string{{}, {"--single-transaction", "--databases", "--hex-blob", "--complete-insert", "--no-autocommit"}} {
		p.ours.stock("mysql", p.real.stock("mysqldump", nil, append(options, "--set-gtid-purged=OFF")...))
		for _, table := range []string{"customers", "orders", "old", "spent"} {
			p.agree("SELECT * FROM " + table)
		}
	}
	p.agree("INSERT INTO orders (total) VALUES (1)")
}

// BenchmarkInsert sends the same long INSERTs to a router and to one MySQL, and reports the ratio of their speeds.
func BenchmarkInsert(b *testing.B) {
	const rows = 40_000
	for _, layout := range []string{"eee", "ppp", "mmm"} {
		b.Run(layout, func(b *testing.B) {
			p := newTwins(b, layout)
			p.agree("CREATE TABLE t (id BIGINT PRIMARY KEY, customer INT, day DATE, total DECIMAL(12,2), status VARCHAR(12), note VARCHAR(60))")
			var spent [2]time.Duration
			first := 0
			for ; b.Loop(); first += rows {
				tuples := make([]string, rows)
				for i := range tuples {
					tuples[i] = fmt.Sprintf("('%d','%d','2024-01-%02d','%d.25','shipped','a note on order number %[1]d')", first+i, i%977, i%28+1, i%5000)
				}
				for i, c := range []client{p.ours, p.real} {
					statement, started := "INSERT INTO t VALUES "+strings.Join(tuples, ","), time.Now()
					c.run(statement)
					spent[i] += time.Since(started)
				}
			}
			b.ReportMetric(float64(first)/spent[0].Seconds(), "rows/s")
			b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "x-mysql")
		})
	}
}
