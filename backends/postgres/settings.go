package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// pinnedSettings is all that a server's configuration could change in an answer.
// Compiling the long expressions that exactness takes would cost more than running them.
var pinnedSettings = []string{
	"client_encoding = 'UTF8'", "TimeZone = 'UTC'", "standard_conforming_strings = on", "DateStyle = 'ISO, YMD'",
	"IntervalStyle = 'postgres'", "extra_float_digits = 1", "bytea_output = 'hex'", "transform_null_equals = off",
	"default_transaction_isolation = 'read committed'", "jit = off", "array_nulls = on", "gin_fuzzy_search_limit = 0",
	"quote_all_identifiers = off",
}

// allRows makes a query fail where a policy would hide rows from it. A URL that sets row_security decides for itself.
const allRows = "row_security = off"

// describeServer changes nothing, as the connection may be a pooler's. The version comes by itself, so that it is known
// even on a product that fails at the rest.
//
// The last query tunes two of PostgreSQL's defaults, and nothing that someone has chosen. The shards of one server
// already work side by side, so they share out its workers; and the default cost is of spinning disks.
const describeServer = `SELECT version(); SELECT pg_backend_pid();
SELECT name || ' = ' || CASE name WHEN 'random_page_cost' THEN '1.1' ELSE CAST(GREATEST((CAST(setting AS INTEGER) + 1) / %d - 1, 0) AS TEXT) END
FROM pg_settings WHERE name IN ('random_page_cost', 'max_parallel_workers_per_gather') AND source = 'default'`

// prepare asks the server what it is, and fixes the session's settings.
func (s *session) prepare(ctx context.Context) error {
	results, err := s.link.Exec(ctx, fmt.Sprintf(describeServer, s.server.shards)).ReadAll()
	if len(results) > 0 && len(results[0].Rows) > 0 && !s.server.bare {
		var refusal error
		if s.dialect, refusal = rewrite.Identify(schema.Postgres, string(results[0].Rows[0][0])); refusal != nil {
			return backends.Unsupported(s.server.address, refusal)
		}
	}
	if err != nil {
		return err
	}
	// In another encoding, text would be counted and ordered otherwise.
	if encoding := s.link.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s; use one created with ENCODING 'UTF8'", encoding)
	}
	// A pooler greets its client with a process id of its own making.
	process, tuning := string(results[1].Rows[0][0]), results[2].Rows
	s.pooled = process != strconv.FormatUint(uint64(s.link.PID()), 10)
	if err := s.checkPooler(); err != nil {
		return err
	}
	settings := slices.Clone(pinnedSettings)
	for _, row := range tuning {
		settings = append(settings, string(row[0]))
	}
	if s.server.config.RuntimeParams["row_security"] == "" {
		settings = append(settings, allRows)
	}
	return s.set(ctx, settings...)
}

// set changes settings for all of the session's later statements.
func (s *session) set(ctx context.Context, settings ...string) error {
	if s.pooled {
		s.localSettings += "; SET LOCAL " + strings.Join(settings, "; SET LOCAL ")
		return nil
	}
	return s.link.Exec(ctx, "SET "+strings.Join(settings, "; SET ")).Close()
}

func (s *session) ForWriter(silence time.Duration) error {
	timeout := strconv.FormatInt(silence.Milliseconds(), 10)
	return s.translate(s.set(context.Background(), "idle_session_timeout = "+timeout, "idle_in_transaction_session_timeout = "+timeout))
}
