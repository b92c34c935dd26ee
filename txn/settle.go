package txn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
)

// obstacle is why a shard that is up cannot take its part of a decided write. Waiting does not end it.
type obstacle struct {
	shard string
	cause error
}

func (o *obstacle) Error() string {
	return fmt.Sprintf("shard %s cannot take its part: %v", o.shard, o.cause)
}

// asObstacle leaves alone a failure that the next attempt may not meet.
func asObstacle(conn *meta.Conn, err error) error {
	if err == nil || isTransient(err) || schema.HasCode(err, schema.ErrLockTimeout) || schema.HasCode(err, schema.ErrDeadlock) {
		return err
	}
	return &obstacle{shard: conn.Shard.Name, cause: err}
}

func (d doubt) stuck() bool {
	_, is := errors.AsType[*obstacle](d.cause)
	return is
}

// StuckWrites counts the writes that will not finish until someone steps in.
func (s *Store) StuckWrites() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.doubts {
		if d.stuck() {
			count++
		}
	}
	return count
}

// Remedy is what an admin does about a stuck write, on each shard that cannot take its part.
type Remedy uint8

// The remedies.
const (
	ListOnly Remedy = iota // leave the write stuck
	Apply                  // make the changes, over whatever the application has written since
	Discard                // leave the shard as it is
)

// Pending is one thing that a stuck write has left to do.
type Pending struct {
	Shard, Table string
	// Action is insert, update, delete or run, and Detail has the row's values or the statement.
	Action, Detail string
}

// mostPending bounds the list for one shard.
const mostPending = 100_000

// settlement is an admin's attempt at a stuck write.
type settlement struct {
	remedy  Remedy
	mu      sync.Mutex
	pending []Pending
}

// Settle deals with the stuck write to a table, and lists what that had left to do.
func (s *Store) Settle(ctx context.Context, table schema.Name, remedy Remedy) ([]Pending, error) {
	s.mu.Lock()
	doubts := slices.Collect(maps.Values(s.doubts))
	s.mu.Unlock()
	at := slices.IndexFunc(doubts, func(d doubt) bool { return slices.Contains(d.record.Tables, table) })
	if at < 0 && remedy == Discard {
		if err := s.resetVersions(ctx, table); err != nil {
			return nil, err
		}
		return nil, s.recomputeViews(ctx, table)
	}
	if at < 0 {
		return nil, schema.ErrArguments.Errorf("no write to table %s is in doubt; CALL kintsugi_check() names the tables that have one",
			table)
	}
	attempt := &settlement{remedy: remedy}
	_, err := s.recover(ctx, doubts[at].record, LockTimeout, attempt)
	_, stuck := errors.AsType[*obstacle](err)
	if err != nil && (remedy != ListOnly || !stuck) {
		return nil, ErrInDoubt.Errorf("table %s is still in doubt: %v", table, err)
	}
	slices.SortStableFunc(attempt.pending, func(a, b Pending) int { return strings.Compare(a.Shard, b.Shard) })
	if remedy == Discard {
		return attempt.pending, s.recomputeViews(ctx, doubts[at].record.Tables...)
	}
	return attempt.pending, nil
}

// applyRemedy applies the remedy on a shard whose record has met an obstacle.
func (a *settlement) applyRemedy(ctx context.Context, s *Store, conn *meta.Conn, id string, stuck error) error {
	// The attempt that failed may have done a part.
	r, err := conn.Record(ctx, id)
	if err != nil {
		return err
	}
	pending, err := listPending(ctx, conn, r)
	if err != nil {
		pending = append(pending, Pending{Shard: conn.Shard.Name, Action: "unreadable", Detail: err.Error()})
	}
	a.mu.Lock()
	a.pending = append(a.pending, pending...)
	a.mu.Unlock()
	switch a.remedy {
	case Apply:
		return asObstacle(conn, s.complete(ctx, conn, r, replay))
	case Discard:
		r.Steps = nil
		return asObstacle(conn, conn.Transact(ctx, func() error { return finishRecord(ctx, conn, r, s.knownDefinitions(), true) }))
	}
	return stuck
}

func listPending(ctx context.Context, conn *meta.Conn, r *meta.Record) (pending []Pending, err error) {
	omitted := 0
	add := func(table string, action changeKind, detail func() string) {
		if len(pending) == mostPending {
			omitted++
			return
		}
		pending = append(pending, Pending{Shard: conn.Shard.Name, Table: table, Action: string(action), Detail: detail()})
	}
	err = eachPart(ctx, conn, r, 0, func(changes []*change) error {
		for _, c := range changes {
			if c.Kind == running {
				add(string(c.table.QualifiedName()), running, func() string { return c.SQL })
			}
			if c.Kind == running || c.Kind == expecting {
				continue
			}
			columns, types := slices.Concat(c.Key, c.Set), c.table.Types()
			if c.Kind == inserting {
				columns = c.table.Ordinals()
			}
			for i := range int(c.rows.NumRows()) {
				detail := func() string { return formatRow(c.table, columns, backends.Row(nil, c.rows, i, types)) }
				add(string(c.table.QualifiedName()), c.Kind, detail)
			}
		}
		return nil
	})
	defined := strings.Join(algebra.Map(r.Defines, func(name schema.Name) string { return string(name) }), ", ")
	for _, step := range r.Steps {
		add(defined, running, func() string { return step })
	}
	if omitted > 0 {
		pending = append(pending, Pending{Shard: conn.Shard.Name, Action: "more",
			Detail: fmt.Sprintf("%d changes are not listed", omitted)})
	}
	return pending, err
}

// formatRow writes some columns of a row as the SET list of an INSERT.
func formatRow(table *schema.Table, columns []int, row []schema.Value) string {
	return strings.Join(algebra.Map(columns, func(ordinal int) string {
		column := table.Columns[ordinal]
		column.Type.Collation = schema.DefaultCollation
		literal := "NULL"
		if !row[ordinal].IsNull() {
			literal, _ = rewrite.MySQL.Literal(row[ordinal], column.Type)
		}
		return rewrite.MySQL.Identifier(column.Name) + " = " + literal
	}), ", ")
}
