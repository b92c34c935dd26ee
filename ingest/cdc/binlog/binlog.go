// Package binlog follows a MySQL database by its binary log. A position is a GTID set.
package binlog

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"slices"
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
	return &server{backend, address, strings.TrimPrefix(address.Path, "/")}, nil
}

func (s *server) Close() { _ = s.backend.Close() }

// Enlist has nothing to do: the log carries every table.
func (s *server) Enlist(context.Context, []*source.Table) error { return nil }

// Acknowledge has nobody to tell: MySQL keeps its log for a fixed time.
func (s *server) Acknowledge(string) {}

var textType = schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}

// query visits each row in a buffer that the next one takes over.
func (s *server) query(ctx context.Context, sql string, types []schema.Type, visit func([]schema.Value) error) error {
	conn, err := s.backend.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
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
		values[row[0].Text()] = row[1].Text()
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
('log_bin', 'gtid_mode', 'log_replica_updates', 'innodb_native_foreign_keys', 'lower_case_table_names')`)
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

func (s *server) Describe(ctx context.Context, names []string) ([]*source.Table, error) {
	settings, err := s.settings(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := s.backend.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	all, err := conn.Tables(ctx)
	if err != nil {
		return nil, err
	}
	var tables []*source.Table
	for _, name := range names {
		at := slices.IndexFunc(all, func(t *schema.Table) bool { return t.Name == name })
		if at < 0 {
			return nil, source.Stopf("the source has no table %s that this account may read; check the name's spelling and letter case, and GRANT SELECT on it", name)
		}
		if err := followable(all[at], settings); err != nil {
			return nil, err
		}
		t := &source.Table{Table: *all[at], Identity: s.database + "." + name, Logged: make([]source.Logged, len(all[at].Columns)), FullImages: fullImages}
		t.Indexes = slices.DeleteFunc(t.Indexes, func(index schema.Index) bool { return !index.Unique })
		tables = append(tables, t)
	}
	return tables, nil
}

func followable(t *schema.Table, settings map[string]string) error {
	switch {
	case t.View:
		return source.Stopf("%s is a view, whose changes are not in the log; map the tables behind it", t.Name)
	case t.Fault != "":
		return source.Stopf("source table %s: %s", t.Name, t.Fault)
	case settings["innodb_native_foreign_keys"] == "OFF":
		return nil
	}
	for _, key := range t.ForeignKeys {
		if action := key.OnDelete + " " + key.OnUpdate; strings.Contains(action, "CASCADE") || strings.Contains(action, "SET") {
			return source.Stopf("source table %s: foreign key %s changes rows that this server leaves out of its log; "+
				"make it RESTRICT, or run MySQL 9.6 or later without innodb_native_foreign_keys", t.Name, key.Name)
		}
	}
	return nil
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
		return source.Stopf("the source has purged binary logs that were not read yet; lengthen its binlog_expire_logs_seconds, then %s", source.CopyAgain)
	}
	return nil
}

// encryption gives the log's connection TLS where the URL gave it to the others.
func (s *server) encryption(ctx context.Context) (*tls.Config, error) {
	status, err := s.show(ctx, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
	if err != nil || status["Ssl_cipher"] == "" {
		return nil, err
	}
	lenient := slices.Contains([]string{"", "preferred", "skip-verify"}, strings.ToLower(s.address.Query().Get("tls")))
	return &tls.Config{ServerName: s.address.Hostname(), InsecureSkipVerify: lenient}, nil
}
