package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/schema"
)

// formatVersion numbers the meta tables and all that they hold.
const formatVersion = 1

// ReservedPrefix starts the name of every table that Kintsugi keeps for itself.
const ReservedPrefix = "kintsugi$"

const (
	metaName = ReservedPrefix + "meta"
	redoName = ReservedPrefix + "redo"
)

// metaKey is the primary key of the meta table.
var metaKey = []string{"kind", "name"}

// The kinds of row in the meta table.
const (
	kindCatalog    = "catalog"
	kindWrite      = "write"
	kindStatistics = "statistics"
	kindCounter    = "counter"
	kindPosition   = "position"
	kindPermit     = "permit"
	kindVersion    = "version"
)

var (
	textType   = schema.Type{Base: schema.LongText, Collation: schema.DefaultCollation}
	numberType = schema.Type{Base: schema.BigInt}
	blobType   = schema.Type{Base: schema.LongBlob}
)

// link is a connection to one shard. Its mutex lets a heartbeat share it.
type link struct {
	shard *shard
	mu    sync.Mutex
	conn  backends.Conn
	// open says that a transaction has begun.
	open bool
}

// apart does work that commits by itself. While the link holds row locks, that takes another connection.
func (l *link) apart(ctx context.Context, work func(*link) error) error {
	if l.open {
		return l.shard.aside(ctx, work)
	}
	return work(l)
}

func (l *link) use(work func(backends.Conn) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return work(l.conn)
}

func (l *link) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn.Release()
}

func (l *link) exec(ctx context.Context, statements ...string) error {
	return l.use(func(conn backends.Conn) error {
		for _, sql := range statements {
			if err := conn.Exec(ctx, sql); err != nil {
				return err
			}
		}
		return nil
	})
}

// rows reads a small result.
func (l *link) rows(ctx context.Context, sql string, types ...schema.Type) (rows [][]schema.Value, err error) {
	err = l.use(func(conn backends.Conn) error {
		batches, err := conn.Query(ctx, sql, types)
		if err != nil {
			return err
		}
		defer batches.Close()
		return backends.Each(batches, func(batch arrow.RecordBatch) error {
			for i := range int(batch.NumRows()) {
				rows = append(rows, backends.Row(nil, batch, i, types))
			}
			return nil
		})
	})
	return rows, err
}

// transact commits the work, or else rolls it back.
func (l *link) transact(ctx context.Context, work func() error) error {
	err := l.begin(ctx, backends.Write)
	if err == nil {
		err = work()
	}
	if err != nil {
		l.rollBack()
		return err
	}
	return l.commit(ctx)
}

// begin opens a transaction, unless one is open.
func (l *link) begin(ctx context.Context, access backends.Access) error {
	if l.open {
		return nil
	}
	err := l.use(func(conn backends.Conn) error { return conn.Begin(ctx, access) })
	l.open = err == nil
	return err
}

func (l *link) commit(ctx context.Context) error {
	l.open = false
	return l.use(func(conn backends.Conn) error { return conn.Commit(ctx) })
}

func (l *link) rollBack() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn.Rollback()
	l.open = false
}

func (l *link) quote(text string) string {
	literal, _ := l.shard.Dialect().Literal(schema.TextValue(text), textType)
	return literal
}

func (l *link) name(table string) string { return l.shard.Dialect().Identifier(table) }

// exists reports whether the shard has a table or a view of this stored name.
func (l *link) exists(ctx context.Context, table string) (bool, error) {
	rows, err := l.rows(ctx, l.shard.Dialect().TableExists(table), numberType)
	return len(rows) > 0, err
}

func (l *link) hasMeta(ctx context.Context) (bool, error) {
	if l.shard.hasMeta.Load() {
		return true, nil
	}
	found, err := l.exists(ctx, metaName)
	if found {
		l.shard.hasMeta.Store(true)
	}
	return found, err
}

// ensureMeta makes the meta tables. The one whose presence is tested comes last.
func (l *link) ensureMeta(ctx context.Context) error {
	if l.shard.hasMeta.Load() {
		return nil
	}
	l.shard.founding.Lock()
	defer l.shard.founding.Unlock()
	if found, err := l.hasMeta(ctx); found || err != nil {
		return err
	}
	redo := l.shard.Dialect().CreateMeta(redoName, func(_, blob string) string {
		return "id VARCHAR(32) NOT NULL, part BIGINT NOT NULL, body " + blob + " NOT NULL, PRIMARY KEY (id, part)"
	})
	meta := l.shard.Dialect().CreateMeta(metaName, func(text, _ string) string {
		return "kind VARCHAR(16) NOT NULL, name VARCHAR(255) NOT NULL, version BIGINT NOT NULL, body " + text + " NOT NULL, PRIMARY KEY (kind, name)"
	})
	err := l.exec(ctx, redo, meta)
	if backends.IsDenied(err) {
		return backends.Caused(backends.ErrDenied, "writing needs an account that may create tables: "+err.Error(), err)
	}
	l.shard.hasMeta.Store(err == nil)
	return err
}

func (l *link) rowOf(kind, name string) string {
	return " " + l.name(metaName) + " WHERE kind = " + l.quote(kind) + " AND name = " + l.quote(name)
}

// rowsOf follows FROM, and ends in a condition.
func (l *link) rowsOf(kind string, names []string) string {
	return l.name(metaName) + " WHERE kind = " + l.quote(kind) + " AND name IN (" + strings.Join(algebra.Map(names, l.quote), ", ") + ")"
}

// get reads a row of the meta table into body. The version is 0 where there is no such row.
func get[Body any](ctx context.Context, l *link, kind, name string, body *Body) (version int64, err error) {
	if found, err := l.hasMeta(ctx); !found {
		return 0, err
	}
	rows, err := l.rows(ctx, "SELECT version, body FROM"+l.rowOf(kind, name), numberType, textType)
	if len(rows) == 0 {
		return 0, err
	}
	return rows[0][0].Int(), decode(l, kind, rows[0][1].Text(), body)
}

// envelope is the body of every row of the meta table.
type envelope struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value"`
}

func decode[Body any](l *link, kind, text string, body *Body) error {
	var e envelope
	err := json.Unmarshal([]byte(text), &e)
	if err == nil && e.Format != formatVersion {
		return fmt.Errorf("shard %s: its meta tables have format %d, and this Kintsugi reads format %d; upgrade Kintsugi", l.shard.Name, e.Format, formatVersion)
	}
	if err == nil {
		err = json.Unmarshal(e.Value, body)
	}
	if err != nil {
		return fmt.Errorf("shard %s: a %s row of %s is damaged (%w); restore that table from a backup", l.shard.Name, kind, metaName, err)
	}
	return nil
}

func encode[Body any](body Body) (string, error) {
	value, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(envelope{formatVersion, value})
	return string(text), err
}

// emptyBody is that of a row whose version says all.
var emptyBody, _ = encode(struct{}{})

// put adds or replaces a row of the meta table. Its version is above 0.
func put[Body any](ctx context.Context, l *link, kind, name string, version int64, body Body) error {
	row, err := spellMetaRow(l, kind, name, version, body)
	if err != nil {
		return err
	}
	return l.exec(ctx, l.shard.Dialect().Upsert(row, metaKey, []string{"version", "body"}))
}

// addIfAbsent neither changes a row that is there, nor waits for those who share a lock on it.
func addIfAbsent[Body any](ctx context.Context, l *link, kind, name string, version int64, body Body) error {
	row, err := spellMetaRow(l, kind, name, version, body)
	if err != nil {
		return err
	}
	return l.exec(ctx, l.shard.Dialect().InsertIfAbsent(row))
}

func spellMetaRow[Body any](l *link, kind, name string, version int64, body Body) (string, error) {
	text, err := encode(body)
	return fmt.Sprintf("INTO %s VALUES (%s, %s, %d, %s)", l.name(metaName), l.quote(kind), l.quote(name), version, l.quote(text)), err
}

func (l *link) remove(ctx context.Context, kind, name string) error {
	return l.exec(ctx, "DELETE FROM"+l.rowOf(kind, name))
}

// digest is what a shard's meta table says at a glance.
type digest struct {
	// at is a time before the shard was asked.
	at         time.Time
	catalog    int64
	records    []*record
	statistics map[string]int64
}

func (l *link) digest(ctx context.Context, kinds ...string) (d digest, err error) {
	d.at = time.Now()
	if found, err := l.hasMeta(ctx); !found {
		return d, err
	}
	read := func(body string) ([][]schema.Value, error) {
		return l.rows(ctx, fmt.Sprintf("SELECT kind, name, version, %s FROM %s WHERE kind IN ('%s')", body, l.name(metaName), strings.Join(kinds, "', '")),
			textType, textType, numberType, textType)
	}
	// MySQL would fetch every body, so the column is named only when a record is there.
	rows, err := read("''")
	if slices.ContainsFunc(rows, func(row []schema.Value) bool { return row[0].Text() == kindWrite }) {
		rows, err = read("CASE WHEN kind = '" + kindWrite + "' THEN body END")
	}
	if backends.IsDenied(err) || schema.HasCode(err, schema.ErrNoSuchTable) {
		l.shard.hasMeta.Store(false)
		return d, nil
	}
	d.statistics = map[string]int64{}
	for _, row := range rows {
		switch row[0].Text() {
		case kindCatalog:
			d.catalog = row[2].Int()
		case kindStatistics:
			d.statistics[row[1].Text()] = row[2].Int()
		default:
			r := &record{}
			if err := decode(l, kindWrite, row[3].Text(), r); err != nil {
				return d, err
			}
			d.records = append(d.records, r)
		}
	}
	return d, err
}
