package binlog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"kintsugi/ingest/cdc/source"
)

const (
	heartbeat = 250 * time.Millisecond
	// silence is how long the source may send nothing before it counts as lost.
	silence = time.Minute
)

// follower turns the log's events into changes. The library calls it from one goroutine.
type follower struct {
	*server
	ctx     context.Context
	tables  []*source.Table
	handler source.Handler
	// foldsCase says that the server ignores the letter case of names.
	foldsCase, logsCascades bool
	// done is the set of transactions that were passed on. Head is nil once it has been passed.
	done, head gtids
	layouts    map[uint64]*layout
	// probe is what the source had committed at probedAt, until done has reached it. That dates the log by the router's clock.
	probe    gtids
	probedAt time.Time
	// prepared has the XA transactions that wait for their decision, by id.
	prepared map[string]*undecided
	// failure is kept here because the library wraps the errors that it is given.
	failure error
	transaction
}

// transaction is the one whose events are being read.
type transaction struct {
	// gtid is the event that began it.
	gtid      replication.Event
	committed time.Time
	// begun marks one of several statements.
	begun     bool
	changed   []*source.Table
	undecided *undecided
}

func (s *server) Follow(ctx context.Context, tables []*source.Table, position string, handler source.Handler) (err error) {
	f := &follower{server: s, ctx: ctx, tables: tables, handler: handler, layouts: map[uint64]*layout{}, prepared: map[string]*undecided{}}
	if f.done, err = s.flavor().parse(position); err != nil {
		return err
	}
	if err := f.takeProbe(); err != nil {
		return err
	}
	f.head = f.probe
	if err := f.unaltered(tables); err != nil {
		return err
	}
	settings, err := s.settings(ctx)
	if err != nil {
		return err
	}
	f.foldsCase, f.logsCascades = settings["lower_case_table_names"] != "0", logsCascades(settings)
	config, err := s.syncerConfig(ctx)
	if err != nil {
		return err
	}
	config.SynchronousEventHandler, config.RowsEventDecodeFunc = f, f.decodeRows
	err = readLog(ctx, config, f.done)
	return cmp.Or(f.failure, explain(err))
}

// readLog hands the events after some transactions to the configuration's handler, until something fails.
func readLog(ctx context.Context, config replication.BinlogSyncerConfig, after gtids) error {
	syncer := replication.NewBinlogSyncer(config)
	defer syncer.Close()
	stream, err := syncer.StartSyncGTID(after.forSyncer())
	if err == nil {
		_, err = stream.GetEvent(ctx)
	}
	return err
}

func (s *server) syncerConfig(ctx context.Context) (replication.BinlogSyncerConfig, error) {
	encryption, err := s.encryption(ctx)
	password, _ := s.address.User.Password()
	return replication.BinlogSyncerConfig{
		ServerID: 1<<31 + rand.Uint32N(1<<31), Flavor: s.flavor().name, Localhost: "kintsugi",
		Host: net.JoinHostPort(s.address.Hostname(), cmp.Or(s.address.Port(), "3306")),
		User: s.address.User.Username(), Password: password, TLSConfig: encryption,
		HeartbeatPeriod: heartbeat, ReadTimeout: silence, DisableRetrySync: true, DiscardGTIDSet: true, VerifyChecksum: true, EventCacheCount: 1,
		TimestampStringLocation: time.UTC, Logger: slog.New(slog.DiscardHandler),
		Dialer: dialOnce(ctx),
		Option: func(conn *client.Conn) error {
			// The source must wait for as long as the shards take over a batch.
			_, err := conn.Execute("SET net_write_timeout = 86400")
			return err
		},
	}, err
}

// dialOnce denies the library a second connection. It would KILL the first by its number, which a restarted server has given to another.
func dialOnce(life context.Context) client.Dialer {
	dialed := false
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if dialed {
			return nil, net.ErrClosed
		}
		dialed = true
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(life, func() { _ = conn.Close() })
		}
		return conn, err
	}
}

func explain(err error) error {
	refusal, ok := errors.AsType[*protocol.MyError](err)
	switch {
	case ok && (refusal.Code == protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR || refusal.Code == protocol.ER_ACCESS_DENIED_ERROR):
		return source.Stopf("the source does not let this account read its log; GRANT REPLICATION SLAVE ON *.* to it")
	case ok && refusal.Code == protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG:
		return source.Stopf("the source cannot give its log (%.300s); if that lasts, %s", refusal.Message, source.CopyAgain)
	}
	return fmt.Errorf("reading the source's log: %.300w", err)
}

// decodeRows spares the rows of other tables.
func (f *follower) decodeRows(e *replication.RowsEvent, data []byte) error {
	place, err := e.DecodeHeader(data)
	if err != nil || f.layouts[e.TableID] == nil || e.Type() == replication.EnumRowsEventTypeUnknown {
		return err
	}
	return e.DecodeData(place, data)
}

// HandleEvent implements replication.EventHandler.
func (f *follower) HandleEvent(event *replication.BinlogEvent) error {
	f.failure = f.handle(event)
	return f.failure
}

func (f *follower) handle(event *replication.BinlogEvent) error {
	switch e := event.Event.(type) {
	case *replication.GTIDEvent:
		if e.GNO == 0 {
			return source.Stopf("the log has a transaction without a GTID; set gtid_mode to ON, then %s", source.CopyAgain)
		}
		f.transaction = transaction{gtid: e, committed: e.OriginalCommitTime()}
	case *replication.MariadbGTIDEvent:
		f.transaction = mariaDBTransaction(event.Header, e)
	case *replication.GtidTaggedLogEvent:
		return errTagged
	case *replication.FormatDescriptionEvent:
		clear(f.layouts) // A server that has restarted numbers its tables anew.
	case *replication.TableMapEvent:
		f.mapTable(e)
	case *replication.RowsEvent:
		return f.rows(event.Header, e)
	case *replication.QueryEvent:
		return f.statement(string(e.Schema), string(e.Query))
	case *replication.XIDEvent:
		return f.commit()
	case *replication.TransactionPayloadEvent:
		return f.compressed(e)
	case *replication.ExecuteLoadQueryEvent:
		return f.unlogged(f.tables, "a LOAD DATA was logged as a statement, by a session with another binlog_format than ROW")
	}
	switch event.Header.EventType {
	case replication.XA_PREPARE_LOG_EVENT:
		return f.prepare(event.RawData[replication.EventHeaderSize:])
	case replication.INCIDENT_EVENT:
		return f.unlogged(f.tables, "the source has noted that its log lacks some changes")
	case replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2:
		if f.gtid == nil && f.passed() {
			return f.handler.Mark(source.Mark{Position: f.done.String(), AsOf: time.Now(), Passed: true})
		}
	}
	return nil
}

func (f *follower) passed() bool {
	if f.head != nil && f.done.contains(f.head) {
		f.head = nil
	}
	return f.head == nil
}

func (f *follower) commit() error {
	f.done.add(f.gtid)
	mark := source.Mark{Position: f.done.String(), AsOf: f.committed, Passed: f.passed()}
	f.transaction = transaction{}
	if f.probe == nil && time.Since(f.probedAt) > heartbeat {
		if err := f.takeProbe(); err != nil {
			return err
		}
	}
	if f.probe != nil && f.done.contains(f.probe) {
		f.probe, mark.AsOf = nil, f.probedAt
	}
	return f.handler.Mark(mark)
}

func (f *follower) takeProbe() (err error) {
	f.probedAt = time.Now()
	f.probe, err = f.readGTIDs(f.ctx, f.flavor().logged)
	return err
}

func (f *follower) sameName(a, b string) bool {
	return a == b || f.foldsCase && strings.EqualFold(a, b)
}

// find returns nil for a table that is not followed.
func (f *follower) find(database, name string) *source.Table {
	at := slices.IndexFunc(f.tables, func(t *source.Table) bool { return f.sameName(t.Name, name) })
	if at < 0 || !f.sameName(database, f.database) {
		return nil
	}
	return f.tables[at]
}

func (f *follower) mapTable(e *replication.TableMapEvent) {
	const mostLayouts = 10_000
	t := f.find(string(e.Schema), string(e.Table))
	if t == nil {
		return
	}
	if f.layouts[e.TableID] == nil {
		// A table gets a new number whenever the server opens it again.
		if len(f.layouts) >= mostLayouts {
			maps.DeleteFunc(f.layouts, func(id uint64, _ *layout) bool { return id+mostLayouts/2 < e.TableID })
		}
		f.layouts[e.TableID] = newLayout(t, e)
	}
	// The library prints JSON with losses. A BLOB is laid out alike, and comes as it is.
	e.ColumnType = bytes.ReplaceAll(e.ColumnType, []byte{protocol.MYSQL_TYPE_JSON}, []byte{protocol.MYSQL_TYPE_BLOB})
}

func (f *follower) rows(header *replication.EventHeader, e *replication.RowsEvent) error {
	l := f.layouts[e.TableID]
	switch {
	case l == nil:
		return nil
	case !slices.Contains(f.changed, l.table):
		f.changed = append(f.changed, l.table)
	}
	if f.undecided != nil {
		f.undecided.bytes += int(header.EventSize)
	}
	if header.EventType == replication.PARTIAL_UPDATE_ROWS_EVENT {
		return f.unlogged([]*source.Table{l.table}, "a session with binlog_row_value_options = PARTIAL_JSON changed it")
	}
	for i := 0; i < len(e.Rows); i++ {
		change, row := source.Change{Table: l.table, Committed: f.committed}, l.row(e.Rows[i], e.SkippedColumns[i])
		switch e.Type() {
		case replication.EnumRowsEventTypeInsert:
			change.Kind, change.After = source.Insert, row
		case replication.EnumRowsEventTypeDelete:
			change.Kind, change.Before = source.Delete, row
		default:
			i++
			change.Kind, change.Before, change.After = source.Update, row, l.row(e.Rows[i], e.SkippedColumns[i])
		}
		if err := f.emit(&change); err != nil {
			return err
		}
	}
	return nil
}

// compressed passes over a transaction that the library has unpacked with settings of its own, unless it matters.
func (f *follower) compressed(payload *replication.TransactionPayloadEvent) error {
	for _, event := range payload.Events {
		var err error
		if e, ok := event.Event.(*replication.TableMapEvent); !ok {
			err = f.handle(event)
		} else if t := f.find(string(e.Schema), string(e.Table)); t != nil {
			delete(f.layouts, e.TableID)
			err = f.unlogged([]*source.Table{t}, "a session with binlog_transaction_compression = ON changed it")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) unlogged(tables []*source.Table, cause string, columns ...string) error {
	for _, t := range tables {
		if err := f.emit(&source.Change{Table: t, Kind: source.Unlogged, Cause: cause, Columns: columns}); err != nil {
			return err
		}
	}
	return nil
}
