package txn

import (
	"context"
	"slices"
	"time"

	"kintsugi/catalog"
	"kintsugi/meta"
	"kintsugi/rewrite"
	"kintsugi/schema"
	"kintsugi/shardmap"
)

// No write needs a time range, as a catch-all takes the rows that lack one; see shardmap.Ranges. So ranges are made on the side,
// under the table's lock, and each shard has its own.
//
// Adding a range changes no row, but an older snapshot finds the new partition empty, on MySQL and PostgreSQL alike, and gets
// no error. So adding ranges is DDL like a swap of tables, as dropping them is.

// RangeState is how a table's time ranges stand on one shard.
type RangeState struct {
	Shard int
	shardmap.Ranges
	// Due lists the ranges that are to be made, and Occupied says that the catch-all has rows for some of them.
	Due      []schema.DaySpan
	Occupied bool
	// Overdue says that the shard has ranges or rows that are past the retention.
	Overdue bool
}

// calendar is the dates by which a table's ranges are made and dropped.
type calendar struct {
	today schema.Day
	// expired is the days that are past the retention. It is empty without one.
	expired schema.DaySpan
}

func (s *Store) calendarOf(table *schema.Table) calendar {
	today := schema.DayOf(time.Now())
	keptFrom := s.Topology().Retention(table.QualifiedName()).KeptFrom(today, table.TimeRanges.Period)
	return calendar{today: today, expired: schema.DaySpan{From: schema.FirstDay, Until: keptFrom}}
}

// RangeStates asks each shard of a table that has time ranges.
func (s *Store) RangeStates(ctx context.Context, t *catalog.Table) ([]RangeState, error) {
	return inspectRanges(ctx, t, s.calendarOf(t.Schema), func(shard int, work func(*meta.Conn) error) error {
		return s.shards()[shard].WithConn(ctx, work)
	})
}

func inspectRanges(ctx context.Context, t *catalog.Table, now calendar, onShard func(int, func(*meta.Conn) error) error,
) ([]RangeState, error) {
	states := make([]RangeState, len(t.Layout.Shards))
	return states, inParallel(t.Layout.Shards, func(shard int) error {
		state := &states[slices.Index(t.Layout.Shards, shard)]
		state.Shard = shard
		return onShard(shard, func(conn *meta.Conn) error { return state.read(ctx, conn, t.Schema, now) })
	})
}

// read looks only at the catch-alls, and at one row of the present period.
func (r *RangeState) read(ctx context.Context, conn *meta.Conn, table *schema.Table, now calendar) (err error) {
	if r.Ranges, err = conn.TimeRanges(ctx, table); err != nil {
		return err
	}
	r.Overdue = len(r.Expired(now.expired.Until)) > 0
	if !r.Overdue {
		r.Overdue, err = conn.HasRowsWithin(ctx, table, r.Gaps(now.expired)...)
	}
	if err != nil || !conn.Shard.Dialect().HasPartitions(table) {
		return err
	}
	days, err := conn.DaysWithRows(ctx, table, r.Gaps(r.Eligible(now.today, now.expired.Until)))
	if err != nil {
		return err
	}
	r.Occupied = len(days) > 0
	if present := r.Period.Around(now.today); r.Has(now.today) && !r.Has(present.Until) {
		inUse, err := conn.HasRowsWithin(ctx, table, present)
		if err != nil {
			return err
		}
		if inUse {
			days = append(days, now.today)
		}
	}
	r.Due = r.Missing(days, now.today, now.expired.Until)
	return nil
}

// rangeJob is one write's work on the time ranges of a table that it has locked.
type rangeJob struct {
	*DDL
	table  *catalog.Table
	now    calendar
	states []RangeState
}

// lockRanges gives nil for a name that is no table with time ranges. The job waits only so long for the table's writers, and its readers.
func (d *DDL) lockRanges(ctx context.Context, name schema.Name, patience time.Duration) (*rangeJob, error) {
	w := d.write
	limited, cancel := context.WithTimeoutCause(ctx, patience, meta.LockTimedOut(name))
	defer cancel()
	if err := w.Lock(limited, name); err != nil {
		return nil, err
	}
	t := w.store.Catalog().Lookup(name)
	if t == nil || t.Fault != nil || t.Schema.TimeColumn() < 0 || t.IsMoving() {
		return nil, nil
	}
	w.commit.patience = patience
	now := w.store.calendarOf(t.Schema)
	states, err := inspectRanges(ctx, t, now, func(shard int, work func(*meta.Conn) error) error {
		conn, err := w.conn(shard)
		if err != nil {
			return err
		}
		return work(conn)
	})
	return &rangeJob{DDL: d, table: t, now: now, states: states}, err
}

// UpdateRanges drops a table's rows that are past its retention, and makes the time ranges that are due. It passes over any other table.
// The write makes no other change to the table's rows.
func (d *DDL) UpdateRanges(ctx context.Context, name schema.Name) error {
	t := d.write.store.Catalog().Lookup(name)
	if t == nil || t.Fault != nil || t.Schema.TimeColumn() < 0 || d.write.targets[name] != nil || d.edits[name] != nil {
		return nil
	}
	job, err := d.lockRanges(ctx, name, LockTimeout)
	if job == nil || err != nil {
		return err
	}
	if err := job.expire(ctx); err != nil {
		return err
	}
	return job.addRanges(ctx)
}

func isOverdue(state RangeState) bool { return state.Overdue }

func lacksRanges(state RangeState) bool { return len(state.Due) > 0 }

// expire has the commit drop the ranges that are past the retention, and delete the rows of those days that lie in none.
func (j *rangeJob) expire(context.Context) error {
	if !slices.ContainsFunc(j.states, isOverdue) {
		return nil
	}
	t, err := j.write.target(j.table.Schema)
	if err != nil {
		return err
	}
	if err := j.write.checkDeletable(t); err != nil {
		return err
	}
	expired, ordinal := j.now.expired, t.Schema.TimeColumn()
	dates := &Extent{Type: t.Schema.Columns[ordinal].Type}
	dates.Greatest = (expired.Until - 1).End(dates.Type)
	t.touched.Expired, t.touched.Regions = &expired, []Region{{Columns: []int{ordinal}, Extents: []*Extent{dates}}}
	for _, state := range j.states {
		// Each shard runs this even if it has no such row, which gives the table a new version there.
		_, err := j.write.runStatement(t, []int{state.Shard}, nil, func(dialect *rewrite.Dialect, stored *schema.Table) (string, error) {
			return dialect.DeleteWithin(stored, state.Gaps(expired)), nil
		})
		if err != nil {
			return err
		}
		if len(state.Expired(expired.Until)) > 0 {
			j.redefine()
			j.afterDecision([]int{state.Shard}, t.Schema, func(dialect *rewrite.Dialect, table *schema.Table) []string {
				return dialect.DropRanges(table, state.Ranges, expired.Until)
			})
		}
	}
	return nil
}

// redefine gives the table a new epoch on all of its shards, so that no router reads it in a snapshot from before the commit.
func (j *rangeJob) redefine() {
	name := j.table.Entry.Name()
	if j.edits[name] != nil {
		return
	}
	e := *j.table.Entry
	e.Redefine(e.Table)
	j.edits[name], j.defines = &e, append(j.defines, name)
	for _, shard := range j.table.Layout.Shards {
		j.write.participants[shard].joined = true
	}
}

// addRanges has the commit make the ranges that are due.
func (j *rangeJob) addRanges(ctx context.Context) error {
	var byShadow []RangeState
	for _, state := range j.states {
		if !lacksRanges(state) {
			continue
		}
		j.redefine()
		if state.Occupied && !j.write.participants[state.Shard].Dialect().SplitsInPlace() {
			byShadow = append(byShadow, state)
			continue
		}
		j.afterDecision([]int{state.Shard}, j.table.Schema, func(dialect *rewrite.Dialect, table *schema.Table) []string {
			return dialect.AddRanges(table, state.Ranges, state.Due, catalog.NewID())
		})
	}
	shadow := j.underHiddenName(j.table.Schema)
	return inParallel(byShadow, func(state RangeState) error { return j.splitByShadow(ctx, state, shadow) })
}

func (j *rangeJob) splitByShadow(ctx context.Context, state RangeState, shadow *schema.Table) error {
	table, keptFrom := j.table.Schema, schema.FirstDay
	if t := j.write.targets[table.QualifiedName()]; t != nil && t.touched.Expired != nil {
		keptFrom = t.touched.Expired.Until
	}
	part := j.write.participants[state.Shard]
	fill, swap, err := part.Dialect().SplitByShadow(table, shadow, state.Due, keptFrom, catalog.NewID())
	if err != nil {
		return err
	}
	part.steps = append(part.steps, swap...)
	return j.runWithUndo(ctx, []int{state.Shard}, shadow, func(dialect *rewrite.Dialect) (do, undo []string, err error) {
		return fill, dialect.DropTable(shadow), nil
	})
}

// awaitIdleRanges finds out before the decision whether someone who is not this router's keeps a table in use.
// After it, a step would have to wait for that one, with every query of the table behind it.
func (c *committer) awaitIdleRanges(ctx context.Context, parts []*participant) error {
	if c.patience == 0 {
		return nil
	}
	return inParallel(parts, func(part *participant) error {
		var statements []string
		for _, name := range c.write.ddl.defines {
			if t := c.write.store.Catalog().Lookup(name); len(part.steps) > 0 && slices.Contains(t.Layout.Shards, part.Number) {
				statements = append(statements, part.Dialect().AwaitIdle(t.Schema))
			}
		}
		if len(statements) == 0 || part.Embedded() {
			return nil
		}
		return part.conn().ExecImpatiently(ctx, c.patience, statements...)
	})
}
