package mysql

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

const describeSession = `SELECT CAST(CONNECTION_ID() AS CHAR), CAST(@@max_allowed_packet AS CHAR), CAST(@@max_error_count AS CHAR),
IF(@@log_bin, @@binlog_format, '')`

// prepare asks the server what it is, and fixes the session's settings.
func (s *session) prepare(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.Sever)()
	rows, err := backends.Texts(s, "SELECT CONCAT_WS(' ', VERSION(), @@version_comment)", 1)
	if err != nil {
		return err
	}
	if s.dialect, err = rewrite.Identify(schema.MySQL, rows[0][0]); err != nil {
		return backends.Unsupported(s.server.config.Addr, err)
	}
	if err := s.Exec(s.dialect.Session.Settings); err != nil {
		return err
	}
	if rows, err = backends.Texts(s, describeSession, 4); err != nil {
		return err
	}
	s.id = rows[0][0]
	s.maxPacket, _ = strconv.Atoi(rows[0][1])
	s.maxWarnings, _ = strconv.Atoi(rows[0][2])
	if rows[0][3] != "STATEMENT" {
		return nil
	}
	// A log of statements takes no write at READ COMMITTED. An account that may not change that can still read.
	if err := s.Exec("SET binlog_format = 'ROW'"); !backends.IsDenied(err) {
		return err
	}
	return nil
}

func (s *session) ForWriter(silence time.Duration) error {
	return s.Exec(fmt.Sprintf("SET SESSION %s = 'READ-COMMITTED', wait_timeout = %.0f", s.dialect.Session.Isolation, silence.Seconds()))
}
