// Package pgoutput follows a PostgreSQL database by logical replication. A position is an LSN.
package pgoutput

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"kintsugi/backends/postgres"
	"kintsugi/ingest/cdc/source"
)

// With row security off, a policy makes the copy fail where it would have hidden rows that the log shows.
var parameters = map[string]string{"lc_monetary": "C", "row_security": "off", "statement_timeout": "0"}

type server struct {
	url, publication, slot string
	conn                   *pgconn.PgConn
	// relations has, by name in the topology, the tables that were last described.
	relations    map[string]*relation
	acknowledged atomic.Uint64
	// turn is held to use conn while the log is followed.
	turn sync.Mutex
	// confirmed is what findVersions gave before the last survey by Confirm.
	confirmed string
}

// Open connects. The publication goes by the pipeline's name, and the slot also by the id of its stored position.
func Open(ctx context.Context, url, pipeline, id string) (source.Source, error) {
	conn, err := postgres.Dial(ctx, url, parameters)
	if err != nil {
		return nil, err
	}
	publication, slot := namesOf(pipeline, id)
	return &server{url: url, publication: publication, slot: slot, conn: conn, relations: map[string]*relation{}}, nil
}

func namesOf(pipeline, id string) (publication, slot string) {
	return "kintsugi_" + pipeline, "kintsugi_" + pipeline + "_" + id
}

func (s *server) Close() { disconnect(s.conn) }

func disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

// query reads a small result, in which NULL is the empty text.
func (s *server) query(ctx context.Context, sql string, arguments ...string) (rows [][]string, err error) {
	encoded := make([][]byte, len(arguments))
	for i, argument := range arguments {
		encoded[i] = []byte(argument)
	}
	result := s.conn.ExecParams(ctx, sql, encoded, nil, nil, nil).Read()
	for _, cells := range result.Rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}

// The SQLSTATEs that have a meaning here.
const (
	denied    = "42501"
	exhausted = "53400"
)

func hasState(err error, state string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == state
}

const dropSlot = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1"

// awaitIdleSlot gives the slot's last reader a moment to notice that it is gone.
func (s *server) awaitIdleSlot(ctx context.Context) {
	const attempts, pause = 40, 50 * time.Millisecond
	for range attempts {
		if rows, err := s.query(ctx, "SELECT 1 FROM pg_replication_slots WHERE slot_name = $1 AND active", s.slot); err != nil || len(rows) == 0 {
			return
		}
		time.Sleep(pause)
	}
}

// Start makes the slot anew, which waits for the transactions that are running.
func (s *server) Start(ctx context.Context) (string, error) {
	s.awaitIdleSlot(ctx)
	if _, err := s.query(ctx, dropSlot, s.slot); err != nil {
		return "", err
	}
	rows, err := s.query(ctx, "SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput')", s.slot)
	if hasState(err, exhausted) {
		return "", source.Stopf("the source has no free replication slot; drop one that is unused, or raise max_replication_slots")
	} else if err != nil {
		return "", explain(err)
	}
	return rows[0][0], nil
}

func explain(err error) error {
	if hasState(err, denied) {
		return source.Stopf("the source refuses this account (%w); give it the attribute REPLICATION, SELECT on the tables, and BYPASSRLS if they have policies", err)
	}
	return err
}

// Check knows that the slot is never ahead of the stored position, unless someone else has moved it.
func (s *server) Check(ctx context.Context, position string) error {
	rows, err := s.query(ctx, `SELECT wal_status, confirmed_flush_lsn > $2, pg_current_wal_insert_lsn() < $2
FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()`, s.slot, position)
	switch {
	case err != nil:
		return err
	case len(rows) == 0:
		return s.explainMissingSlot(ctx)
	case rows[0][0] == "lost":
		return logLost("it has removed what slot %s had not read; raise its max_slot_wal_keep_size", s.slot)
	case rows[0][1] == "t":
		return logLost("replication slot %s was moved past changes that the tables lack", s.slot)
	case rows[0][2] == "t":
		return source.Stopf("the source lacks transactions that were applied, so it was restored; %s", source.CopyAgain)
	}
	return nil
}

// explainMissingSlot takes the publication as the sign of the same database: a standby that was promoted has that, and no slot.
func (s *server) explainMissingSlot(ctx context.Context) error {
	p, err := s.findPublication(ctx)
	switch {
	case err != nil:
		return err
	case p.exists:
		return logLost("it has no replication slot %s", s.slot)
	}
	return source.Stopf("the source has neither replication slot %s nor its publication, so it may be another database; "+
		"name the right one, or %s", s.slot, source.CopyAgain)
}

func logLost(format, slot string) error {
	return fmt.Errorf("all tables are copied again, as %w: "+format, source.ErrLogLost, slot)
}

func (s *server) Acknowledge(position string) {
	if lsn, err := pglogrepl.ParseLSN(position); err == nil {
		s.acknowledged.Store(uint64(lsn))
	}
}

// Relieve leaves the matter to max_slot_wal_keep_size where that is set. By default a slot keeps log until the disk is full.
func (s *server) Relieve(ctx context.Context) error {
	_, err := s.query(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
WHERE slot_name = $1 AND NOT active AND current_setting('max_slot_wal_keep_size') = '-1'
AND pg_current_wal_lsn() - restart_lsn > 4 * pg_size_bytes(current_setting('max_wal_size'))`, s.slot)
	return err
}

func (s *server) readyCopy(ctx context.Context, t *source.Table, r *relation) error {
	if err := s.awaitEarlyWriters(ctx, r); err != nil || !r.isInherited() {
		return err
	}
	return s.checkDistinct(ctx, t, r)
}

// Copy asks for text, as the log gives it.
func (s *server) Copy(ctx context.Context, t *source.Table, key []int, after source.Cursor, limit int, visit func(source.Row) error) (source.Cursor, error) {
	r := s.relations[t.Name]
	if after == nil {
		if err := s.readyCopy(ctx, t, r); err != nil {
			return nil, err
		}
	}
	var places []string
	for i := range key {
		places = append(places, fmt.Sprint("$", i+1))
	}
	var read []int
	for column, wanted := range t.Read {
		if wanted {
			read = append(read, column)
		}
	}
	sorted, beyond := columnList(t, key), "TRUE"
	if after != nil {
		beyond = "(" + sorted + ") > (" + strings.Join(places, ", ") + ")"
	}
	sql := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s ORDER BY %[1]s LIMIT %[5]d", sorted, columnList(t, read), r.root().name, beyond, limit)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows := s.conn.ExecParams(ctx, sql, after, nil, nil, nil)
	var last source.Cursor
	for count := 1; rows.NextRow(); count++ {
		cells, row := rows.Values(), t.NewRow()
		for i := 0; i < len(key) && count == limit; i++ {
			last = append(last, append([]byte{}, cells[i]...))
		}
		for i, column := range read {
			if cell := cells[len(key)+i]; cell != nil {
				v, fault := decode(cell, r.types[column], &t.Columns[column])
				row.Set(column, v, fault)
			}
		}
		if err := visit(row); err != nil {
			cancel()
			_, _ = rows.Close()
			return nil, err
		}
	}
	_, err := rows.Close()
	return last, explain(err)
}
