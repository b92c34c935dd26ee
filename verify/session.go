package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"kintsugi/algebra"
	"kintsugi/router/parse"
	"kintsugi/schema"
)

// session is a read-only connection to one of the two servers.
type session struct {
	name    string
	db      *sql.DB
	timeout time.Duration
	// conn is nil until the first query, and after one that has lost it.
	conn *sql.Conn
	// settings lists the file's own so far, which a new connection needs too.
	settings []string
}

// gracePeriod lets the server end a slow query itself, which keeps the connection.
const gracePeriod = 5 * time.Second

func (s *session) connect(ctx context.Context) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	// MariaDB lacks this setting. The deadline then ends the connection.
	_, _ = conn.ExecContext(ctx, fmt.Sprintf("SET SESSION max_execution_time = %d", max(s.timeout.Milliseconds(), 1)))
	// The server itself then refuses a stored function that writes.
	for _, statement := range append([]string{"SET SESSION TRANSACTION READ ONLY"}, s.settings...) {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return errors.Join(err, conn.Close())
		}
	}
	s.conn = conn
	return nil
}

func (s *session) ask(ctx context.Context, query string) *Answer {
	ctx, cancel := context.WithTimeout(ctx, s.timeout+gracePeriod)
	defer cancel()
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			// It is not wrapped, as it must not pass for the server's answer to the query.
			return &Answer{Err: fmt.Errorf("cannot open a read-only session: %s", err.Error())}
		}
	}
	answer := Ask(ctx, s.conn, query)
	if answer.Err != nil && s.conn.PingContext(ctx) != nil {
		s.close()
	}
	return answer
}

func (s *session) set(ctx context.Context, statement string) *Answer {
	answer := s.ask(ctx, statement)
	if answer.Err == nil {
		s.settings = append(s.settings, statement)
	}
	return answer
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.Close() // It has changed nothing.
		s.conn = nil
	}
}

// failure says why an answer tells nothing about its query, or is "".
func (s *session) failure(answer *Answer) string {
	number := answer.ErrorNumber()
	switch {
	case number == int(schema.ErrQueryTimeout.Number) || errors.Is(answer.Err, context.DeadlineExceeded):
		return fmt.Sprintf("%s gave no answer in time; --timeout is %s", s.name, s.timeout)
	case number < 0 || number == int(schema.ErrInterrupted.Number) || number == int(schema.ErrShardDown.Number):
		return fmt.Sprintf("%s gave no answer: %v", s.name, answer.Err)
	}
	return ""
}

// traits is what a server is, and the settings of it that most often change answers.
type traits struct{ version, sqlMode, utcOffset string }

func (s *session) traits(ctx context.Context) (traits, error) {
	answer := s.ask(ctx, "SELECT VERSION(), @@sql_mode, TIMEDIFF(NOW(), UTC_TIMESTAMP())")
	for row := range answer.Rows() {
		return traits{row[0].String, row[1].String, row[2].String}, nil
	}
	return traits{}, fmt.Errorf("%s: %s", s.name, answer.outcome())
}

// viewsOf gives one outline of all the views that a query may read, as far as the account may see their definitions.
func (s *session) viewsOf(ctx context.Context, query *parse.Outline) *parse.Outline {
	views := s.ask(ctx, "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema <> 'sys'")
	defer func() { _ = views.close() }()
	unread, readers, text := slices.Collect(views.Rows()), []*parse.Outline{query}, "SELECT"
	for i := 0; i < len(readers); i++ {
		var read []Row
		read, unread = algebra.Split(unread, func(view Row) bool { return readers[i].Names(view[0].String) })
		for _, view := range read {
			if outline, err := parse.OutlineOf(view[1].String, parse.Mode{}); err == nil {
				readers, text = append(readers, outline), text+" ("+view[1].String+")"
			}
		}
	}
	all, _ := parse.OutlineOf(text, parse.Mode{}) // Each part has been read.
	return all
}
