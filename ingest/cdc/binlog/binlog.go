// Package binlog follows a MySQL database by its binary log. A position is a GTID set.
package binlog

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"kintsugi/backends"
	"kintsugi/backends/mysql"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

type server struct {
	backend  backends.Backend
	address  *url.URL
	database string
	// parents names the other databases from which a foreign key cascades into a table that was described.
	parents map[string]bool
}

// Open does not connect yet.
func Open(text string) (source.Source, error) {
	address, _, err := backends.ParseURL(text)
	if err != nil {
		return nil, &source.Stop{Cause: err}
	}
	backend, err := mysql.Open(text)
	if err != nil {
		return nil, &source.Stop{Cause: err}
	}
	return &server{backend, address, strings.TrimPrefix(address.Path, "/"), map[string]bool{}}, nil
}

func (s *server) Close() { _ = s.backend.Close() }

// Enlist has nothing to do: the log carries every table.
func (s *server) Enlist(context.Context, []*source.Table) error { return nil }

// Acknowledge has nobody to tell: MySQL keeps its log for a fixed time.
func (s *server) Acknowledge(string) {}

// Relieve has nothing to give up, for the same reason.
func (s *server) Relieve(context.Context) error { return nil }

var textType = schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}

// query visits each row in a buffer that the next one takes over.
func (s *server) query(ctx context.Context, sql string, types []schema.Type, visit func([]schema.Value) error) error {
	conn, err := s.backend.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if dialect := conn.Dialect(); !dialect.FeedsPipelines {
		return source.Stopf("a pipeline cannot follow the log of %s; its source must be MySQL or PostgreSQL", dialect)
	}
	rows, err := conn.Query(ctx, sql, types)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row []schema.Value
	return backends.Each(rows, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			row = backends.Row(row, batch, i, types)
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// show reads the names and values of a SHOW VARIABLES or a SHOW STATUS.
func (s *server) show(ctx context.Context, sql string) (map[string]string, error) {
	values := map[string]string{}
	return values, s.query(ctx, sql, []schema.Type{textType, textType}, func(row []schema.Value) error {
		values[strings.Clone(row[0].Text())] = strings.Clone(row[1].Text())
		return nil
	})
}

// requirements lists the settings without which the log does not hold every change, whole and under its column's name.
var requirements = []struct{ name, value, remedy string }{
	{"log_bin", "ON", "start the server with --log-bin"},
	{"gtid_mode", "ON", "start the server with --gtid-mode=ON --enforce-gtid-consistency=ON"},
	{"binlog_format", "ROW", "run SET PERSIST binlog_format = ROW"},
	{"binlog_row_image", "FULL", "run " + fullImages},
	{"binlog_row_metadata", "FULL", "run SET PERSIST binlog_row_metadata = FULL"},
	{"binlog_row_value_options", "", "run SET PERSIST binlog_row_value_options = ''"},
	{"binlog_transaction_compression", "OFF", "run SET PERSIST binlog_transaction_compression = OFF"},
	{"log_replica_updates", "ON", "start the server with --log-replica-updates"},
}

const fullImages = "SET PERSIST binlog_row_image = FULL"

func (s *server) settings(ctx context.Context) (map[string]string, error) {
	settings, err := s.show(ctx, `SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'binlog%' OR Variable_name IN
('log_bin', 'gtid_mode', 'log_replica_updates', 'innodb_native_foreign_keys', 'lower_case_table_names', 'version')`)
	if err != nil {
		return nil, err
	}
	for _, r := range requirements {
		if value, known := settings[r.name]; known && value != r.value {
			return nil, source.Stopf("the source has %s = %s; %s", r.name, value, r.remedy)
		}
	}
	if settings["gtid_mode"] == "" || settings["binlog_row_metadata"] == "" {
		return nil, source.Stopf("the source has no gtid_mode or no binlog_row_metadata; use MySQL 8.0 or later")
	}
	return settings, nil
}

// gtids reads one of the server's GTID sets.
func (s *server) gtids(ctx context.Context, variable string) (set *protocol.MysqlGTIDSet, err error) {
	err = s.query(ctx, "SELECT @@GLOBAL."+variable, []schema.Type{textType}, func(row []schema.Value) error {
		set, err = parseGTIDs(row[0].Text())
		return err
	})
	return set, err
}

var errTagged = source.Stopf("the source has tagged GTIDs, which cannot be followed; use a server whose history has none")

func parseGTIDs(text string) (*protocol.MysqlGTIDSet, error) {
	set, err := protocol.ParseMysqlGTIDSet(strings.ReplaceAll(text, "\n", ""))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", errTagged, err)
	}
	return set.(*protocol.MysqlGTIDSet), nil
}

// Start relies on MySQL adding a transaction to gtid_executed only once it is visible.
func (s *server) Start(ctx context.Context) (string, error) {
	executed, err := s.gtids(ctx, "gtid_executed")
	if err != nil {
		return "", err
	}
	return executed.String(), nil
}

func (s *server) Check(ctx context.Context, position string) error {
	applied, err := parseGTIDs(position)
	if err != nil {
		return err
	}
	purged, err := s.gtids(ctx, "gtid_purged")
	if err != nil {
		return err
	}
	executed, err := s.gtids(ctx, "gtid_executed")
	switch {
	case err != nil:
		return err
	case !executed.Contain(applied):
		return source.Stopf("the source lacks transactions that were applied, so it is another server or was restored; name the right one, or %s", source.CopyAgain)
	case !applied.Contain(purged):
		return fmt.Errorf("all tables are copied again, as %w: it has purged files that were not read yet; "+
			"lengthen its binlog_expire_logs_seconds", source.ErrLogLost)
	}
	return nil
}

// encryption is that of the source's other connections.
func (s *server) encryption(ctx context.Context) (*tls.Config, error) {
	encryption, err := mysql.TLSOf(s.address)
	if err != nil || !encryption.Optional {
		return encryption.Config, err
	}
	// The library cannot go on without TLS, so it is told whether the server offers any.
	status, err := s.show(ctx, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
	if err != nil || status["Ssl_cipher"] == "" {
		return nil, err
	}
	return encryption.Config, nil
}
