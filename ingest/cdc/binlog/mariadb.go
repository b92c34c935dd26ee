package binlog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"kintsugi/ingest/cdc/source"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// This file has what only MariaDB's log needs.

var mariaDBFlavor = &flavor{
	name: protocol.MariaDBFlavor, parse: parseDomains, logged: "@@GLOBAL.gtid_binlog_pos", fullImages: "SET GLOBAL binlog_row_image = FULL",
	requirements: []requirement{
		{"log_bin", "ON", "start the server with --log-bin"},
		{"binlog_format", "ROW", "start the server with --binlog-format=ROW"},
		{"binlog_row_image", "FULL", "start the server with --binlog-row-image=FULL"},
		{"binlog_row_metadata", "FULL", "start the server with --binlog-row-metadata=FULL"},
	},
}

// checkReplica refuses a replica that leaves its primary's changes out of its log, as MariaDB does by default.
func checkReplica(settings map[string]string) error {
	if settings["gtid_slave_pos"] != "" && settings["log_slave_updates"] == "OFF" {
		return source.Stopf("the source has been a replica, and has log_slave_updates = OFF; start the server with --log-slave-updates")
	}
	return nil
}

// domains has the last transaction of each replication domain. The library's own set keeps one for each server too,
// and the source refuses such a position after a failover.
type domains map[uint32]protocol.MariadbGTID

func parseDomains(text string) (gtids, error) {
	d := domains{}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		gtid, err := protocol.ParseMariadbGTID(part)
		if err != nil {
			return nil, err
		}
		d[gtid.DomainID] = *gtid
	}
	return d, nil
}

func (d domains) String() string { return d.forSyncer().String() }

func (d domains) contains(other gtids) bool {
	for domain, last := range other.(domains) {
		if d[domain].SequenceNumber < last.SequenceNumber {
			return false
		}
	}
	return true
}

func (d domains) add(event replication.Event) {
	gtid := event.(*replication.MariadbGTIDEvent).GTID
	d[gtid.DomainID] = gtid
}

func (d domains) forSyncer() protocol.GTIDSet {
	set := &protocol.MariadbGTIDSet{Sets: map[uint32]map[uint32]*protocol.MariadbGTID{}}
	for domain, last := range d {
		set.Sets[domain] = map[uint32]*protocol.MariadbGTID{last.ServerID: &last}
	}
	return set
}

// mariaDBTransaction reads the event that stands for BEGIN and XA START too. The log's times are whole seconds.
func mariaDBTransaction(header *replication.EventHeader, e *replication.MariadbGTIDEvent) transaction {
	const preparesXA = 64
	t := transaction{gtid: e, committed: time.Unix(int64(header.Timestamp), 0), begun: !e.IsStandalone()}
	if e.Flags&preparesXA != 0 {
		t.undecided = &undecided{}
	}
	return t
}

// lastVisible gives the transactions that a new snapshot shows. Those of gtid_binlog_pos may still be waiting to commit.
func (s *server) lastVisible(ctx context.Context) (gtids, error) {
	status, err := s.show(ctx, "SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'")
	if err != nil {
		return nil, err
	}
	file, _ := rewrite.MySQL.Literal(schema.TextValue(status["Binlog_snapshot_file"]), textType) // Any text has one.
	offset, err := strconv.ParseUint(status["Binlog_snapshot_position"], 10, 64)
	if err != nil {
		return nil, fmt.Errorf("reading the source's place in its log: %w", err)
	}
	// It is NULL if the file has just been purged. That must not pass for the start of the log.
	return s.readGTIDs(ctx, fmt.Sprintf("COALESCE(BINLOG_GTID_POS(%s, %d), 'a purged file')", file, offset))
}

var errAnswered = errors.New("the source has begun to send its log")

type firstEvent struct{}

func (firstEvent) HandleEvent(*replication.BinlogEvent) error { return errAnswered }

// checkKept asks for the log after a position, as MariaDB tells in no other way whether it has purged that.
func (s *server) checkKept(ctx context.Context, applied gtids) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config, err := s.syncerConfig(ctx)
	if err != nil {
		return err
	}
	config.SynchronousEventHandler = firstEvent{}
	err = readLog(ctx, config, applied)
	refusal, refused := errors.AsType[*protocol.MyError](err)
	switch {
	case errors.Is(err, errAnswered):
		return nil
	case refused && strings.Contains(refusal.Message, "purged"):
		return errPurged
	}
	return explain(err)
}

// unfollowable finds what the log holds in a form that cannot be read: history among the rows, or values in another format.
var unfollowable = regexp.MustCompile(`(?m)^\).* WITH SYSTEM VERSIONING|/\*M!\d+ COMPRESSED\*/|/\* mariadb-5\.3 \*/`)

func checkFollowable(t *source.Table, definition string) error {
	if unfollowable.MatchString(definition) {
		return source.Stopf("source table %s has system versioning, a COMPRESSED column, or times in the format of MariaDB 5.3, "+
			"whose log cannot be followed; alter the table so that it has none", t.Name)
	}
	return nil
}

// keepKeysApart has a key's text compare by bytes where its collation is only near to one of MySQL's, which may take two values for one.
func keepKeysApart(t *source.Table) {
	for _, index := range t.Indexes {
		for _, ordinal := range index.Columns {
			if ordinal >= 0 && t.Columns[ordinal].MixedCollation && !isPrinted(&t.Columns[ordinal]) {
				t.Columns[ordinal].Type.Collation = schema.BytewiseText
			}
		}
	}
}

// isPrinted reports whether a column is a UUID, an INET4 or an INET6. Clients get text, and the log has the bytes.
func isPrinted(column *schema.Column) bool {
	return column.MixedCollation && column.Type.Collation == schema.SystemCollation && printedBytes[column.Type.Length] > 0
}

// printedBytes gives the size of each such type by the length of its text.
var printedBytes = map[int]int{36: 16, 39: 16, 15: 4}

// printed spells such a value as the server does. The log drops its trailing zero bytes.
func printed(raw string, length int) string {
	value := make([]byte, printedBytes[length])
	copy(value, raw)
	switch length {
	case 36:
		return uuid.UUID(value).String()
	case 15:
		return netip.AddrFrom4([4]byte(value)).String()
	}
	return printINET6([16]byte(value))
}

// printINET6 differs from the standard form: it shortens a single zero group too, and ends in an IPv4 address after 96 zero bits.
func printINET6(address [16]byte) string {
	groups := make([]string, 8)
	start, longest, run := 0, 0, 0
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(address[2*i:])), 16)
		if run++; groups[i] != "0" {
			run = 0
		}
		if run > longest {
			start, longest = i+1-run, run
		}
	}
	if start == 0 && (longest == 6 || longest == 5 && groups[5] == "ffff") {
		groups = append(groups[:6], netip.AddrFrom4([4]byte(address[12:])).String())
	}
	if longest == 0 {
		return strings.Join(groups, ":")
	}
	return strings.Join(groups[:start], ":") + "::" + strings.Join(groups[start+longest:], ":")
}

// loggedCollation gives one of MySQL's with the character set of a collation in the log, which may be MariaDB's own.
func loggedCollation(id uint64) schema.Collation {
	const firstWithoutPadding, firstOfUnicode14, endOfUTF8 = 1024, 2048, 2560
	switch {
	case id >= firstOfUnicode14 && id < endOfUTF8:
		return schema.DefaultCollation
	case id >= firstWithoutPadding && id < firstOfUnicode14:
		return schema.Collation(id - firstWithoutPadding)
	}
	return schema.Collation(id)
}
