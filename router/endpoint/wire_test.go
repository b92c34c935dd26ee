package endpoint

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dolthub/vitess/go/mysql"
)

// wire is a client that shows packets as they are, for what drivers hide or cannot send.
type wire struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func newWire(t *testing.T, conn net.Conn) *wire { return &wire{t, conn, bufio.NewReader(conn)} }

func (l login) dial(t *testing.T) *wire {
	host, port, _ := net.SplitHostPort(l.addr)
	params := &mysql.ConnParams{Host: host, Port: must(strconv.Atoi(port))(t), Uname: l.user, Pass: l.password, DbName: l.database}
	conn := must(mysql.Connect(t.Context(), params))(t)
	t.Cleanup(conn.Close)
	w := newWire(t, conn.Conn)
	w.query("SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci, time_zone = '+00:00'")
	return w
}

func (w *wire) send(command byte, body string) {
	must(w.conn.Write(packet(0, string(rune(command))+body)))(w.t)
}

func (w *wire) read() string {
	header := make([]byte, 4)
	must(io.ReadFull(w.in, header))(w.t)
	body := make([]byte, packetLength(header))
	must(io.ReadFull(w.in, body))(w.t)
	return string(body)
}

func errorNumber(packet string) string {
	if packet[0] != mysql.ErrPacket {
		return ""
	}
	return fmt.Sprint("error ", binary.LittleEndian.Uint16([]byte(packet[1:])))
}

// untilEnd reads the packets before the next end marker. An error is the last of them.
func (w *wire) untilEnd() (packets []string) {
	for {
		packet := w.read()
		if failure := errorNumber(packet); failure != "" {
			return append(packets, failure)
		}
		if packet[0] == mysql.EOFPacket && len(packet) < 9 {
			return packets
		}
		packets = append(packets, packet)
	}
}

func (w *wire) columns(count int) (columns []string) {
	for range count {
		packet := w.read()
		names, fixed := packet[:len(packet)-13], []byte(packet[len(packet)-12:])
		columns = append(columns, fmt.Sprintf("%s collation %d length %d type %d flags %#x decimals %d",
			strings.Join(strings.FieldsFunc(names, func(r rune) bool { return r < ' ' }), "."), binary.LittleEndian.Uint16(fixed),
			binary.LittleEndian.Uint32(fixed[2:]), fixed[6], binary.LittleEndian.Uint16(fixed[7:]), fixed[9]))
	}
	return columns
}

func (w *wire) result() (columns, rows []string) {
	first := w.read()
	if first[0] == mysql.OKPacket || first[0] == mysql.ErrPacket {
		return nil, []string{errorNumber(first)}
	}
	return w.columns(int(first[0])), w.untilEnd()
}

func (w *wire) query(sql string) (columns, rows []string) {
	w.send(mysql.ComQuery, sql)
	return w.result()
}

// prepare gives the statement's id as it is sent back, and the result's columns.
func (w *wire) prepare(sql string) (id string, columns []string) {
	w.send(mysql.ComPrepare, sql)
	first := w.read()
	if first[0] != mysql.OKPacket {
		w.t.Fatalf("preparing %s: %q", sql, first)
	}
	w.columns(int(first[7]))
	return first[1:5], w.columns(int(first[5]))
}

// execute binds at most one parameter, given as its type, its sign flag and its bytes.
func (w *wire) execute(id, cursor, parameter string) (columns, rows []string) {
	w.send(mysql.ComStmtExecute, id+cursor+"\x01\x00\x00\x00"+when(parameter != "", "\x00\x01"+parameter))
	return w.result()
}

const noCursor, readOnlyCursor = "\x00", "\x01"

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s\n%s", what, difference(got, want))
	}
}

const everyType = `CREATE TABLE every (
	id BIGINT NOT NULL, ti TINYINT, flag TINYINT(1) NOT NULL DEFAULT 1, su SMALLINT UNSIGNED DEFAULT 7, mi MEDIUMINT, iu INT UNSIGNED NOT NULL,
	bu BIGINT UNSIGNED, de DECIMAL(10,2) DEFAULT 1.5, du DECIMAL(5,0) UNSIGNED, fl FLOAT DEFAULT 1.5, db DOUBLE,
	ch CHAR(8) DEFAULT 'a''b\\c', vb VARCHAR(10) COLLATE utf8mb4_bin, vl VARCHAR(10) CHARACTER SET latin1, v3 VARCHAR(10) CHARACTER SET utf8mb3,
	tx TEXT COMMENT 'it''s\nhere', tt TINYTEXT NOT NULL, mt MEDIUMTEXT, lt LONGTEXT, en ENUM('a','bcd') DEFAULT 'a', st SET('x','yz'),
	bi BINARY(3) DEFAULT 'ab', vi VARBINARY(8) DEFAULT 0xff01, bl BLOB, lb LONGBLOB, da DATE DEFAULT '2020-01-01',
	dt DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3), ts TIMESTAMP NULL, t2 TIMESTAMP(2) NOT NULL DEFAULT '2020-01-01 00:00:00', tm TIME(2), ye YEAR,
	bt BIT(10) DEFAULT b'101', js JSON, PRIMARY KEY (id), KEY two (ti, mi), UNIQUE KEY loose (su, id), UNIQUE KEY tight (iu, id)) COMMENT 'all types'`

const everyValue = `INSERT INTO every VALUES
	(1, -128, 1, 65535, -8388608, 4294967295, 18446744073709551615, -0.05, 99999, 1.2345678, 1.5e300, 'é😀', '', 'été', 'ü€', 'tx', 'tt', 'mt', 'lt',
	 'bcd', 'x,yz', 'a', 0x00ff, 0xfe, '', '0001-02-03', '2024-02-29 23:59:59.007', '2001-02-03 04:05:06', '2001-02-03 04:05:06.5', '-838:59:58.01',
	 2155, 513, '{"k": ["é", 1.5]}'),
	(2, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', NULL, NULL,
	 NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '1999-01-01 01:00:01', NULL, NULL, NULL, NULL)`

func TestResultsAreMySQLsPacketForPacket(t *testing.T) {
	pair := newTwins(t, everyType, everyValue)
	ours, judge := pair.ours.dial(t), pair.judge.dial(t)
	for _, results := range []string{"utf8mb4", "latin1", "utf8mb3", "ascii", "NULL", "binary"} {
		for _, sql := range []string{
			"SET character_set_results = " + results,
			"SELECT * FROM every WHERE id = 1", "SELECT * FROM every WHERE id = 2", "SELECT * FROM every WHERE 1 <> 1 LIMIT 0",
			"SELECT e.ch AS `é` FROM every e WHERE id = 1",
			"SELECT 7, 1 = 1, 1.50, 'é', NULL, DATE '2020-01-01'", "SELECT COUNT(*), SUM(de), SUM(db) FROM every",
		} {
			gotColumns, gotRows := ours.query(sql)
			wantColumns, wantRows := judge.query(sql)
			sameLines(t, results+": "+sql, slices.Concat(gotColumns, gotRows), slices.Concat(wantColumns, wantRows))
		}
	}
}

func TestBinaryRowsAndPreparedMetadataAreMySQLs(t *testing.T) {
	pair := newTwins(t, everyType, everyValue)
	run := func(w *wire, key string) []string {
		id, prepared := w.prepare("SELECT * FROM every WHERE id = ?")
		columns, rows := w.execute(id, noCursor, "\x01\x00"+key)
		return slices.Concat(prepared, columns, rows)
	}
	ours, judge := pair.ours.dial(t), pair.judge.dial(t)
	for _, key := range []string{"\x01", "\x02", "\x03"} {
		sameLines(t, fmt.Sprintf("row %q", key), run(ours, key), run(judge, key))
	}
}

// The sizes lie at the edges of a length's widths, of the shard's buffer and of a packet.
func TestLongRowsArriveWhole(t *testing.T) {
	s := serveOn(t, "m", "")
	c := s.admin.connect(t, "")
	c.exec("CREATE TABLE t (id INT PRIMARY KEY, b LONGBLOB)", "INSERT INTO t VALUES (1, ''), (2, 'end')")
	c.exec("SET kintsugi_cache = 'off'") // The rows are changed on the shard, which gives the table no new version.
	for _, size := range []int{0, 250, 251, 1<<16 - 3, 1 << 16, mysql.MaxPacketSize - 4, 1 << 24} {
		s.shards[0].Exec(t, fmt.Sprintf("UPDATE t SET b = REPEAT('x', %d) WHERE id = 1", size))
		want := "b\n" + strings.Repeat("x", size) + "\nend"
		c.want("SELECT b FROM t ORDER BY id", want)
		c.want("SELECT b FROM t WHERE id > ? ORDER BY id", want, 0)
	}
}

func TestParametersKeepTheirTypes(t *testing.T) {
	_, admin := serve(t, "shop")
	w := admin.dial(t)
	id, _ := w.prepare("SET @v = ?")
	double := func(f float64) string { return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(f))) }
	for _, c := range []struct{ parameter, want, collation string }{
		{"\x01\x00\xff", "-1", "binary"},
		{"\x01\x80\xff", "255", "binary"},
		{"\x02\x00\x00\x80", "-32768", "binary"},
		{"\x03\x80\xff\xff\xff\xff", "4294967295", "binary"},
		{"\x08\x00\x00\x00\x00\x00\x00\x00\x00\x80", "-9223372036854775808", "binary"},
		{"\x08\x80\xff\xff\xff\xff\xff\xff\xff\xff", "18446744073709551615", "binary"},
		{"\x0d\x00\xe8\x07", "2024", "binary"},
		{"\x04\x00\x00\x00\xc0\x3f", "1.5", "binary"},
		{"\x05\x00" + double(1e-300), "1e-300", "binary"},
		{"\xf6\x00\x06-0.050", "-0.050", "binary"},
		{"\x0a\x00\x04\x01\x00\x02\x03", "0001-02-03", "text"},
		{"\x0c\x00\x0b\xe8\x07\x02\x1d\x01\x02\x03\x04\x00\x00\x00", "2024-02-29 01:02:03.000004", "text"},
		{"\x07\x00\x04\xe8\x07\x02\x1d", "2024-02-29 00:00:00.000000", "text"},
		{"\x0b\x00\x0c\x01\x02\x00\x00\x00\x01\x02\x03\x28\x00\x00\x00", "-49:02:03.000040", "text"},
		{"\xfe\x00\x02é", "é", "text"},
		{"\xfd\x00\x00", "", "text"},
		{"\xfe\x00\x01\xff", "\xff", "binary"},
		{"\xfc\x00\x01a", "a", "binary"},
	} {
		_, outcome := w.execute(id, noCursor, c.parameter)
		columns, rows := w.query("SELECT @v")
		if outcome[0] != "" || rows[0][1:] != c.want || strings.Contains(columns[0], "collation 63") != (c.collation == "binary") {
			t.Errorf("parameter %q: got %q %q %v, want %s %q", c.parameter, outcome, rows, columns, c.collation, c.want)
		}
	}
	for _, invalid := range []string{
		"\x05\x00" + double(math.NaN()), "\xf6\x00\x031x1", "\x0a\x00\x00", "\x0a\x00\x04\xe7\x07\x02\x1d", "\x0b\x00\x08\x00\xff\x00\x00\x00\x00\x00\x00",
	} {
		_, outcome := w.execute(id, noCursor, invalid)
		sameLines(t, fmt.Sprintf("parameter %q", invalid), outcome, []string{"error 1210"})
	}
}

func TestCursorKeepsRowsWhileOtherStatementsRun(t *testing.T) {
	_, admin := serve(t, "shop")
	fillNumbers(admin.connect(t, ""))
	w := admin.dial(t)
	id, _ := w.prepare("SELECT CONCAT(a.n * 1000 + b.n) FROM numbers a, numbers b WHERE a.n < 20 ORDER BY a.n, b.n")
	w.execute(id, readOnlyCursor, "")
	for fetched := 0; fetched < 20000; {
		w.query("SHOW COLLATION")
		w.send(mysql.ComStmtFetch, id+"\xd0\x07\x00\x00")
		for _, row := range w.untilEnd() {
			if row[3:] != strconv.Itoa(fetched) {
				t.Fatalf("row %d is %q", fetched, row)
			}
			fetched++
		}
	}
	id, _ = w.prepare("SELECT (SELECT n FROM numbers)")
	_, outcome := w.execute(id, readOnlyCursor, "")
	sameLines(t, "a cursor that fails to open", outcome, []string{"error 1242"})
}

func TestCommandsBesideQueries(t *testing.T) {
	_, admin := serve(t, "shop")
	w := admin.dial(t)
	w.query("CREATE TABLE t (first INT, second TEXT)")
	w.send(mysql.ComFieldList, "t\x00")
	if columns := w.untilEnd(); len(columns) != 2 || !strings.Contains(columns[1], "second") {
		t.Errorf("COM_FIELD_LIST: %q", columns)
	}
	command := func(command byte, body, want string) {
		t.Helper()
		w.send(command, body)
		if got := errorNumber(w.read()); got != want {
			t.Errorf("command %d %s: got %q, want %q", command, body, got, want)
		}
	}
	command(mysql.ComPing, "", "")
	command(mysql.ComInitDB, "nowhere", "error 1049")
	command(mysql.ComInitDB, "information_schema", "")
	w.query("SET @v = 1, time_zone = '+01:00', autocommit = 0")
	command(mysql.ComResetConnection, "", "")
	_, rows := w.query("SELECT CONCAT_WS(' ', DATABASE(), @v IS NULL, @@time_zone, @@autocommit)")
	sameLines(t, "after a reset", []string{rows[0][1:]}, []string{"information_schema 1 SYSTEM 1"})
}

func TestStatusFlagsFollowTheSession(t *testing.T) {
	pair := newTwins(t)
	flags := func(w *wire) (all []string) {
		for _, sql := range []string{
			"BEGIN", "COMMIT", "SET autocommit = 0", "START TRANSACTION", "SET autocommit = 1", "BEGIN", "CREATE TABLE t (a INT)",
			"SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "SET autocommit = 0", "INSERT INTO t VALUES (1)", "ROLLBACK",
		} {
			w.send(mysql.ComQuery, sql)
			all = append(all, fmt.Sprintf("%s: %x", sql, w.read()[3:5]))
		}
		return all
	}
	sameLines(t, "status flags", flags(pair.ours.dial(t)), flags(pair.judge.dial(t)))
}
