// Package binlog follows a MySQL or MariaDB database by its binary log. A position is a GTID set.
package binlog

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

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
	// forMirrors says that the database is a shard, whose tables may be in their stored forms.
	forMirrors bool
}

// Open does not connect yet.
func Open(text string, forMirrors bool) (source.Source, error) {
	address, _, err := backends.ParseURL(text)
	if err != nil {
		return nil, &source.Stop{Cause: err}
	}
	backend, err := mysql.Open(text)
	if err != nil {
		return nil, &source.Stop{Cause: err}
	}
	return &server{backend, address, strings.TrimPrefix(address.Path, "/"), map[string]bool{}, forMirrors}, nil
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
	if dialect := conn.Dialect(); s.forMirrors && !dialect.FeedsMirrors {
		return source.Stopf("a mirror cannot follow the log of %s; its shards must be MySQL or PostgreSQL", dialect)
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

func (s *server) settings(ctx context.Context) (map[string]string, error) {
	settings, err := s.show(ctx, `SHOW GLOBAL VARIABLES WHERE Variable_name LIKE 'binlog%' OR Variable_name IN ('log_bin', 'gtid_mode',
'log_replica_updates', 'log_slave_updates', 'gtid_slave_pos', 'innodb_native_foreign_keys', 'lower_case_table_names', 'version')`)
	if err != nil {
		return nil, err
	}
	for _, r := range s.flavor().requirements {
		if value, known := settings[r.name]; known && value != r.value {
			return nil, source.Stopf("the source has %s = %s; %s", r.name, value, r.remedy)
		}
	}
	return settings, checkReplica(settings)
}

// Start relies on MySQL adding a transaction to gtid_executed only once it is visible.
func (s *server) Start(ctx context.Context) (string, error) {
	if s.flavor() != mariaDBFlavor {
		return s.Head(ctx)
	}
	visible, err := s.lastVisible(ctx)
	if err != nil {
		return "", err
	}
	return visible.String(), nil
}

var (
	errPurged = fmt.Errorf("all tables are copied again, as %w: it has purged files that were not read yet; "+
		"lengthen its binlog_expire_logs_seconds", source.ErrLogLost)
	errOtherServer = source.Stopf("the source lacks transactions that were applied, so it is another server or was restored; "+
		"name the right one, or %s", source.CopyAgain)
)

func (s *server) Check(ctx context.Context, position string) error {
	if _, err := s.settings(ctx); err != nil {
		return err
	}
	logged, err := s.readGTIDs(ctx, s.flavor().logged)
	if err != nil {
		return err
	}
	applied, err := s.flavor().parse(position)
	if err != nil || !logged.contains(applied) {
		return errOtherServer
	}
	if s.flavor() == mariaDBFlavor {
		return s.checkKept(ctx, applied)
	}
	purged, err := s.readGTIDs(ctx, "@@GLOBAL.gtid_purged")
	if err == nil && !applied.contains(purged) {
		return errPurged
	}
	return err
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
