package pgoutput

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"kintsugi/backends/postgres"
	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

const (
	heartbeat = 250 * time.Millisecond
	// DDL is not in the log, so the tables are described again this often, and whenever the log describes one.
	surveyInterval = time.Second
	// A survey is followed by a pause of at least this many times its length, to spare the source.
	surveyRest            = 20
	longestSurveyInterval = 5 * time.Second
	// silence is how long the source may send nothing before it counts as lost.
	silence      = 2 * time.Minute
	queryTimeout = 20 * time.Second
)

// follower turns the messages of pgoutput into changes.
type follower struct {
	*server
	stream  *pgconn.PgConn
	tables  []*source.Table
	handler source.Handler
	// layouts goes by oid. A child table has two if both it and its parent are mapped.
	layouts map[uint32][]*layout
	// keys has those that checkKeys has yet to look for.
	keys map[*layout][][]string
	// reached is where the last transaction ended. Head is where the log ended at the start.
	reached, head pglogrepl.LSN
	// committed is zero between transactions.
	committed time.Time
	// probe is the end of the log at a known time, until the stream reaches it.
	probe atomic.Pointer[probe]
}

type probe struct {
	lsn pglogrepl.LSN
	at  time.Time
}

// layout is a table as the log shows it at one place, which may be older than its description.
type layout struct {
	table    *source.Table
	relation *relation
	// oid is that of the member whose rows these are.
	oid string
	// places has, for each column of the description, its place in the log's rows or -1.
	places     []int
	identifies []bool
}

func (s *server) Follow(ctx context.Context, tables []*source.Table, position string, handler source.Handler) (err error) {
	f := &follower{server: s, tables: tables, handler: handler, layouts: map[uint32][]*layout{}, keys: map[*layout][][]string{}}
	for _, t := range tables {
		r := s.relations[t.Name]
		for _, m := range r.logged() {
			oid, _ := strconv.ParseUint(m.oid, 10, 32)
			f.layouts[uint32(oid)] = append(f.layouts[uint32(oid)], &layout{table: t, relation: r, oid: m.oid})
		}
	}
	if f.reached, err = pglogrepl.ParseLSN(position); err != nil {
		return err
	}
	// A commit of our own flushes those that a copy has seen and that did not wait for the disk.
	if _, err := s.query(ctx, "SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, 'kintsugi', '')"); err != nil {
		return err
	}
	began := time.Now()
	if f.head, err = f.end(ctx); err != nil {
		return err
	}
	f.probe.Store(&probe{f.head, began})
	// No table may be published that was altered during its copy.
	if err := f.survey(ctx, tables...); err != nil {
		return err
	}
	replicating := maps.Clone(parameters)
	replicating["replication"] = "database"
	if f.stream, err = postgres.Dial(ctx, s.url, replicating); err != nil {
		return err
	}
	defer disconnect(f.stream)
	if err := f.start(ctx); err != nil {
		return explain(err)
	}
	group, ended := errgroup.WithContext(ctx)
	// A query that is cancelled takes its connection with it, and the copy still needs that one.
	patient := context.WithoutCancel(ctx)
	defer context.AfterFunc(ended, func() { _ = f.stream.Conn().Close() })()
	group.Go(func() error { return f.report(ended) })
	group.Go(func() error { return f.watch(ended, patient) })
	group.Go(func() error { return f.read(patient) })
	return group.Wait()
}

func (f *follower) start(ctx context.Context) error {
	f.awaitIdleSlot(ctx)
	return pglogrepl.StartReplication(ctx, f.stream, f.slot, f.reached, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", "publication_names '" + f.publication + "'"},
	})
}

func (s *server) ask(ctx context.Context, sql string, arguments ...string) ([][]string, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return s.query(ctx, sql, arguments...)
}

func (f *follower) end(ctx context.Context) (pglogrepl.LSN, error) {
	rows, err := f.ask(ctx, "SELECT pg_current_wal_flush_lsn()")
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(rows[0][0])
}

func (s *server) survey(ctx context.Context, tables ...*source.Table) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return source.Unaltered(tables, func(names []string) ([]*source.Table, error) { return s.Describe(ctx, names) })
}

// report acknowledges, and asks for a sign of life. It goes on while the reader waits for the shards.
func (f *follower) report(ctx context.Context) error {
	for {
		update := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(f.acknowledged.Load()), ReplyRequested: true}
		if err := pglogrepl.SendStandbyStatusUpdate(ctx, f.stream, update); err != nil {
			return fmt.Errorf("writing to the source: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(heartbeat):
		}
	}
}

// watch looks for what the log does not say: where it ends, and DDL.
func (f *follower) watch(ended, ctx context.Context) error {
	for due := time.Now().Add(surveyInterval); ; {
		if at := time.Now(); f.probe.Load() == nil {
			lsn, err := f.end(ctx)
			if err != nil {
				return err
			}
			f.probe.Store(&probe{lsn, at})
		}
		if began := time.Now(); began.After(due) {
			if err := f.survey(ctx, f.tables...); err != nil {
				return err
			}
			due = time.Now().Add(min(max(surveyInterval, surveyRest*time.Since(began)), longestSurveyInterval))
		}
		select {
		case <-ended.Done():
			return ended.Err()
		case <-time.After(heartbeat):
		}
	}
}

func (f *follower) read(ctx context.Context) error {
	for renewed := (time.Time{}); ; {
		if now := time.Now(); now.Sub(renewed) > time.Second {
			if err := f.stream.Conn().SetReadDeadline(now.Add(silence)); err != nil {
				return err
			}
			renewed = now
		}
		message, err := f.stream.ReceiveMessage(context.Background())
		switch m := message.(type) {
		case nil:
			err = fmt.Errorf("reading the source's log: %w", err)
		case *pgproto3.ErrorResponse:
			err = fmt.Errorf("reading the source's log: %w", pgconn.ErrorResponseToPgError(m))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the source is shutting down")
		case *pgproto3.CopyData:
			err = f.receive(ctx, m.Data)
		}
		if err != nil {
			return err
		}
	}
}

func (f *follower) receive(ctx context.Context, data []byte) error {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		alive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil || !f.committed.IsZero() {
			return err
		}
		// All that was committed before here has been sent. Moving on lets an idle database's slot give up the log of others.
		return f.mark(alive.ServerWALEnd)
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		f.committed = m.CommitTime
	case *pglogrepl.CommitMessage:
		if err := f.checkKeys(ctx); err != nil {
			return err
		}
		return f.mark(m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		return f.mapTable(ctx, m)
	case *pglogrepl.InsertMessage:
		return f.change(ctx, m.RelationID, source.Insert, 0, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return f.change(ctx, m.RelationID, source.Update, m.OldTupleType, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return f.change(ctx, m.RelationID, source.Delete, m.OldTupleType, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		for _, id := range m.RelationIDs {
			if err := f.change(ctx, id, source.Truncate, 0, nil, nil); err != nil {
				return err
			}
		}
	}
	return err
}

func (f *follower) mark(lsn pglogrepl.LSN) error {
	f.reached = max(f.reached, lsn)
	mark := source.Mark{Position: f.reached.String(), AsOf: f.committed, Passed: f.reached >= f.head}
	if p := f.probe.Load(); p != nil && f.reached >= p.lsn {
		if f.probe.Store(nil); p.at.After(mark.AsOf) {
			mark.AsOf = p.at
		}
	}
	f.committed = time.Time{}
	return f.handler.Mark(mark)
}

func (f *follower) mapTable(ctx context.Context, m *pglogrepl.RelationMessage) error {
	for _, l := range f.layouts[m.RelationID] {
		l.places, l.identifies = nil, nil
		for _, column := range l.table.Columns {
			place := slices.IndexFunc(m.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == column.Name })
			l.places, l.identifies = append(l.places, place), append(l.identifies, place >= 0 && m.Columns[place].Flags&1 != 0)
		}
		if err := f.survey(ctx, l.table); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) change(ctx context.Context, id uint32, kind source.Kind, oldForm uint8, before, after *pglogrepl.TupleData) error {
	for _, l := range f.layouts[id] {
		change := l.change(kind, oldForm, before, after)
		change.Committed = f.committed
		if err := f.handler.Change(change); err != nil {
			return err
		}
		if kind == source.Update && before == nil {
			continue
		}
		for _, tuple := range []*pglogrepl.TupleData{before, after} {
			if err := f.noteKey(ctx, l, tuple); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layout) change(kind source.Kind, oldForm uint8, before, after *pglogrepl.TupleData) *source.Change {
	if kind == source.Truncate && l.relation.isInherited() {
		return &source.Change{Table: l.table, Kind: source.Unlogged, Cause: "it or a table that inherits from it was truncated"}
	}
	change := &source.Change{Table: l.table, Kind: kind}
	switch {
	case before != nil:
		change.Before = l.row(before, oldForm == pglogrepl.UpdateMessageTupleTypeKey, nil)
	case kind == source.Update:
		// The log gives no old row while its identity stays the same.
		change.Before = l.row(after, true, nil)
	}
	if after != nil {
		change.After = l.row(after, false, &change.Before)
	}
	return change
}

// row takes a large value that an update left alone from the row as it was.
func (l *layout) row(tuple *pglogrepl.TupleData, identityOnly bool, before *source.Row) source.Row {
	row := l.table.NewRow()
	for column, place := range l.places {
		if !l.table.Read[column] {
			continue
		}
		v, fault := schema.Value{}, source.ErrAbsent
		if place >= 0 && (!identityOnly || l.identifies[column]) {
			switch cell := tuple.Columns[place]; {
			case cell.DataType == pglogrepl.TupleDataTypeNull:
				fault = nil
			case cell.DataType == pglogrepl.TupleDataTypeText:
				v, fault = decode(cell.Data, l.relation.types[column], &l.table.Columns[column])
			case before == nil || before.Values == nil:
			case errors.Is(before.Faults[column], source.ErrAbsent):
				fault = source.ErrUnchanged
			default:
				v, fault = before.Values[column], before.Faults[column]
			}
		}
		row.Set(column, v, fault)
	}
	return row
}
