package binlog

import (
	"context"
	"fmt"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// flavor is what differs between the logs of MySQL and MariaDB.
type flavor struct {
	name  string
	parse func(text string) (gtids, error)
	// logged is an expression for the transactions that are in the log.
	logged       string
	requirements []requirement
	// fullImages is the statement that has the log carry whole rows.
	fullImages string
}

// requirement is a setting without which the log does not hold every change, whole and under its column's name.
type requirement struct{ name, value, remedy string }

var mysqlFlavor = &flavor{
	name: protocol.MySQLFlavor, parse: parseSet, logged: "@@GLOBAL.gtid_executed", fullImages: "SET PERSIST binlog_row_image = FULL",
	requirements: []requirement{
		{"log_bin", "ON", "start the server with --log-bin"},
		{"gtid_mode", "ON", "start the server with --gtid-mode=ON --enforce-gtid-consistency=ON"},
		{"binlog_format", "ROW", "run SET PERSIST binlog_format = ROW"},
		{"binlog_row_image", "FULL", "run SET PERSIST binlog_row_image = FULL"},
		{"binlog_row_metadata", "FULL", "run SET PERSIST binlog_row_metadata = FULL"},
		{"binlog_row_value_options", "", "run SET PERSIST binlog_row_value_options = ''"},
		{"binlog_transaction_compression", "OFF", "run SET PERSIST binlog_transaction_compression = OFF"},
		{"log_replica_updates", "ON", "start the server with --log-replica-updates"},
	},
}

// flavor is known once the server has answered a query.
func (s *server) flavor() *flavor {
	if s.backend.Dialect().CountsGTIDsByDomain {
		return mariaDBFlavor
	}
	return mysqlFlavor
}

// gtids is some of a server's transactions. Its text is a position.
type gtids interface {
	String() string
	// contains takes a set of the same flavor.
	contains(gtids) bool
	// add takes the event that begins a transaction.
	add(replication.Event)
	// forSyncer is a copy in the library's form.
	forSyncer() protocol.GTIDSet
}

// gtidSet is MySQL's.
type gtidSet struct{ *protocol.MysqlGTIDSet }

var errTagged = source.Stopf("the source has tagged GTIDs, which cannot be followed; use a server whose history has none")

func parseSet(text string) (gtids, error) {
	set, err := protocol.ParseMysqlGTIDSet(strings.ReplaceAll(text, "\n", ""))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errTagged, err)
	}
	return gtidSet{set.(*protocol.MysqlGTIDSet)}, nil
}

func (s gtidSet) contains(other gtids) bool { return s.Contain(other.(gtidSet).MysqlGTIDSet) }

func (s gtidSet) add(event replication.Event) {
	e := event.(*replication.GTIDEvent)
	s.AddGTID(uuid.UUID(e.SID), e.GNO)
}

func (s gtidSet) forSyncer() protocol.GTIDSet { return s.Clone() }

// readGTIDs computes an expression on the server.
func (s *server) readGTIDs(ctx context.Context, expression string) (set gtids, err error) {
	err = s.query(ctx, "SELECT "+expression, []schema.Type{textType}, func(row []schema.Value) error {
		set, err = s.flavor().parse(row[0].Text())
		return err
	})
	return set, err
}
