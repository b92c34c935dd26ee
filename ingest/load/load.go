// Package load reads files as people save them, and sends their rows to a router, which stores all of them or none.
//
// Values are converted here, where a bad one's line is known, and travel as typed batches: see package transfer.
package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"kintsugi/backends"
	"kintsugi/catalog"
	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

// ErrOtherRouter reports a router that was started with another topology than the load's.
var ErrOtherRouter = errors.New("it was started with other shards or tables")

// Result says what a load did.
type Result struct {
	Loaded, Rejected int64
	// Duplicates counts the rows that were left out for their keys.
	Duplicates int64
	// Created is the statement that made the table, if the load did.
	Created string
}

// job is a load under way.
type job struct {
	Options
	conn    *sql.Conn
	sources []*source
	// dir holds copies of input that must be read twice, or out of order.
	dir     string
	zone    *time.Location
	rejects *rejects
	// inferred says that the table's columns came from the files.
	inferred bool
}

// Run loads files through a connection to a router.
func Run(ctx context.Context, db *sql.DB, options Options) (result Result, err error) {
	j := &job{Options: options}
	if j.zone, err = options.check(); err != nil {
		return result, err
	}
	if j.sources, err = findSources(options.Files, options.Stdin); err != nil {
		return result, err
	}
	if j.conn, err = db.Conn(ctx); err != nil {
		return result, err
	}
	defer func() { _ = j.conn.Close() }()
	if j.dir, err = os.MkdirTemp("", "kintsugi-load-"); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(j.dir)) }()
	table, columns, err := j.target(ctx)
	if err != nil {
		return result, err
	}
	if j.rejects, err = openRejects(options.Rejects, j.sources); err != nil {
		return result, err
	}
	defer j.rejects.close()
	if result, err = j.send(ctx, table, columns); refusedWith(err, schema.ErrDuplicate) {
		err = j.placeDuplicate(ctx, table, err)
	}
	return result, err
}

func refusedWith(err error, code schema.Code) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && refusal.Number == code.Number
}

// call spells the arguments in hexadecimal, which no sql_mode reads otherwise.
func (j *job) call(args ...string) string {
	statement := fmt.Sprintf("CALL kintsugi_load(X'%x', X'%x'", j.Fingerprint, j.Table)
	for _, arg := range args {
		statement += fmt.Sprintf(", X'%x'", arg)
	}
	return statement + ")"
}

// target describes the table. For one that is yet to be made, it also spells the columns.
func (j *job) target(ctx context.Context) (table *schema.Table, columns string, err error) {
	var document []byte
	switch err := j.conn.QueryRowContext(ctx, j.call()).Scan(&document); {
	case err == nil:
		return table, "", json.Unmarshal(document, &table)
	case refusedWith(err, schema.ErrArguments):
		return nil, "", ErrOtherRouter
	case !refusedWith(err, schema.ErrNoSuchTable):
		return nil, "", err
	case !j.Create:
		return nil, "", fmt.Errorf("there is no table %s; create it, or give --create to infer it from the files", j.Table)
	}
	if table, err = j.infer(ctx); err != nil {
		return nil, "", err
	}
	return table, spellColumns(table), nil
}

func (j *job) send(ctx context.Context, table *schema.Table, columns string) (result Result, err error) {
	// A program that feeds standard input may be silent for long.
	if _, err := j.conn.ExecContext(ctx, "SET net_read_timeout = 86400"); err != nil {
		return result, err
	}
	in, out := io.Pipe()
	type sending struct {
		rows int64
		err  error
	}
	name, sent := rand.Text(), make(chan sending, 1)
	mysql.RegisterReaderHandler(name, func() io.Reader {
		go func() {
			rows, err := j.write(ctx, table, out)
			sent <- sending{rows, err}
			_ = out.CloseWithError(err)
		}()
		return in
	})
	defer mysql.DeregisterReaderHandler(name)
	defer context.AfterFunc(ctx, func() { _ = out.CloseWithError(ctx.Err()) })()

	reply, err := j.conn.ExecContext(ctx, j.call("Reader::"+name, cmp.Or(j.OnDuplicate, "fail"), columns))
	_, refused := errors.AsType[*mysql.MySQLError](err)
	var done sending
	select {
	case done = <-sent:
		if err != nil && done.err == nil && !refused {
			return result, fmt.Errorf("%w after the last row was sent: the table has all of the rows or none; look before loading again", err)
		}
	default: // The router did not ask for the rows, or it is gone, and the writer ends at its next write.
	}
	switch {
	case done.err != nil && !errors.Is(done.err, io.ErrClosedPipe):
		return result, fmt.Errorf("%w\nNothing was loaded", done.err)
	case err != nil && !refused:
		return result, fmt.Errorf("the load broke off, and nothing was loaded: %w", err)
	case err != nil:
		return result, err
	}
	result = Result{Loaded: done.rows, Rejected: j.rejects.count()}
	if columns != "" {
		database, name := schema.Name(j.Table).Split()
		name = identifier(name)
		if database != "" {
			name = identifier(database) + "." + name
		}
		result.Created = "CREATE TABLE " + name + " (" + columns + ")"
	}
	if j.OnDuplicate == "skip" {
		result.Loaded, err = reply.RowsAffected()
		result.Duplicates = done.rows - result.Loaded
	}
	return result, err
}

// write sends the rows of every file, and returns their number.
func (j *job) write(ctx context.Context, table *schema.Table, out io.Writer) (rows int64, err error) {
	const rowsPerReport = 4096
	sender := transfer.NewSender(out, table)
	var before, total int64
	for _, s := range j.sources {
		if total += s.size; s.stream != nil {
			total = -1
			break
		}
	}
	for _, s := range j.sources {
		notes, err := j.eachRow(ctx, s, table, j.rejects.take, func(row transfer.Row, _ *part, _ int64) error {
			if rows++; rows%rowsPerReport == 0 && j.Progress != nil {
				j.Progress(before+s.position, total)
			}
			return sender.Send(row)
		})
		if err != nil {
			return rows, err
		}
		for _, note := range notes {
			j.Note(note)
		}
		before += s.size
	}
	// The rows that were set aside are safe before the others can commit.
	if err := j.rejects.flush(); err != nil {
		return rows, err
	}
	return rows, sender.Finish()
}

// placeDuplicate reads the files again to find the lines of a key that the shards have refused.
func (j *job) placeDuplicate(ctx context.Context, table *schema.Table, refusal error) error {
	const remedy = "%w\nNothing was loaded. --on-duplicate skip or replace loads such rows"
	message, _ := errors.AsType[*mysql.MySQLError](refusal)
	keys, errFound := catalog.UniqueKeys(table), errors.New("found")
	var places []string
	for _, s := range j.sources {
		if s.stream != nil {
			continue
		}
		_, err := j.eachRow(ctx, s, table, func(*badRow) error { return nil }, func(row transfer.Row, p *part, line int64) error {
			if slices.ContainsFunc(keys, func(key schema.Index) bool {
				return strings.Contains(message.Message, backends.Duplicate(table, key, func(ordinal int) schema.Value { return row.Values[ordinal] }).Error())
			}) {
				places = append(places, p.place(line))
			}
			if len(places) == 2 {
				return errFound
			}
			return nil
		})
		if err != nil {
			break
		}
	}
	switch len(places) {
	case 1:
		refusal = fmt.Errorf("%s: %w", places[0], refusal)
	case 2:
		refusal = fmt.Errorf("%s: %w, as in %s", places[1], refusal, places[0])
	}
	return fmt.Errorf(remedy, refusal)
}
