package replica

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/backends"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// position is a place in the primary's log. It covers every commit that ended before the time at.
type position struct {
	text string
	at   time.Time
}

var textType = schema.Type{Base: schema.LongText}

func readText(ctx context.Context, conn backends.Conn, sql string) (text string, err error) {
	rows, err := conn.Query(ctx, sql, []schema.Type{textType})
	if err != nil {
		return "", err
	}
	defer rows.Close()
	err = backends.Each(rows, func(batch arrow.RecordBatch) error {
		text = strings.Clone(backends.Cell(batch.Column(0), 0, schema.KindText).Text())
		return nil
	})
	return text, err
}

// appliedOn asks a replica whether it has come so far. All have come as far as the zero position.
func (p position) appliedOn(ctx context.Context, conn backends.Conn) (bool, error) {
	if p.at.IsZero() {
		return true, nil
	}
	dialect := conn.Dialect()
	if dialect.Queries.HasApplied == "" {
		return false, errNoReplicas(dialect)
	}
	quote := func(text string) string {
		literal, _ := dialect.Literal(schema.TextValue(text), schema.Type{Collation: schema.DefaultCollation})
		return literal
	}
	system, place, _ := strings.Cut(p.text, " ")
	answer, err := readText(ctx, conn, fmt.Sprintf(dialect.Queries.HasApplied, quote(system), quote(place)))
	if err == nil && answer == "" {
		return false, schema.ErrShardDown.Errorf("the server is not a standby of the primary")
	}
	return answer == "true", err
}

func errNoReplicas(dialect *rewrite.Dialect) error {
	return schema.ErrShardDown.Errorf("replicas are not supported on %s; take them out of the topology", dialect)
}

func readPosition(ctx context.Context, conn backends.Conn) (string, error) {
	query := conn.Dialect().Queries.LogPosition
	if query == "" {
		return "", errNoReplicas(conn.Dialect())
	}
	text, err := readText(ctx, conn, query)
	if err == nil && text == "" {
		return "", errors.New("the primary has no GTIDs; set gtid_mode = ON")
	}
	return text, err
}

// note asks the primary for its position.
func (s *Set) note(ctx context.Context, conn backends.Conn) {
	p := position{at: time.Now()}
	var err error
	p.text, err = readPosition(ctx, conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unnoted = err; err != nil {
		return
	}
	if p.at.After(s.latest.at) {
		s.latest = p
	}
	if s.floor.at.Before(s.wrote) && !p.at.Before(s.wrote) {
		s.floor = p
	}
}

func (s *Set) noteInBackground(ctx context.Context) (soon bool) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	conn, err := s.Connect(ctx)
	if err == nil {
		defer conn.Release()
		s.note(ctx, conn)
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unnoted = err
	return false
}

// ConnectWriter implements backends.Backend.
func (s *Set) ConnectWriter(ctx context.Context) (backends.Conn, error) {
	conn, err := s.Pool.ConnectWriter(ctx)
	if err != nil {
		return nil, err
	}
	return &writer{Conn: conn, set: s}, nil
}

// writer notes the primary's position after whatever may have committed, even where that failed.
type writer struct {
	backends.Conn
	set  *Set
	open bool
}

func (w *writer) Begin(ctx context.Context, access backends.Access) error {
	err := w.Conn.Begin(ctx, access)
	w.open = w.open || err == nil
	return err
}

func (w *writer) Rollback() {
	w.open = false
	w.Conn.Rollback()
}

func (w *writer) Commit(ctx context.Context) error {
	w.open = false
	defer w.committed(ctx)
	return w.Conn.Commit(ctx)
}

func (w *writer) Exec(ctx context.Context, sql string) error {
	if !w.open {
		defer w.committed(ctx)
	}
	return w.Conn.Exec(ctx, sql)
}

func (w *writer) Fill(ctx context.Context, table *schema.Table, rows backends.Batches) error {
	if !w.open {
		defer w.committed(ctx)
	}
	return w.Conn.Fill(ctx, table, rows)
}

func (w *writer) committed(ctx context.Context) {
	s := w.set
	s.mu.Lock()
	s.wrote = time.Now()
	watched := len(s.replicas) > 0 && s.maxLag > 0
	s.mu.Unlock()
	if watched {
		s.note(ctx, w.Conn)
	}
}
