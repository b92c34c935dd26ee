package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

// Writers of single rows share a table, across routers too, by its permit: a row of the meta table on each shard.
// It says that nobody has the table alone, and which catalog was current when that last ended.
// A writer holds the permit in the transaction that it commits. Whoever wants the table alone takes its
// lock and deletes the permit, which waits for those writers. The next of them issues a new one.

// withdrawPermits is for the holder of the names' locks.
func (l *link) withdrawPermits(ctx context.Context, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, ReservedPrefix) })
	if len(names) == 0 || l.shard.embedded() {
		return nil
	}
	if found, err := l.hasMeta(ctx); !found {
		return err
	}
	for {
		// The connection may be set to wait only briefly.
		err := l.exec(ctx, "DELETE FROM "+l.rowsOf(kindPermit, names))
		if l.open || ctx.Err() != nil || !schema.HasCode(err, ErrLockTimeout) {
			return err
		}
	}
}

// permitted is what a writer learns when it takes its permits.
type permitted struct {
	names []string
	// catalog is the newest version that a permit names.
	catalog int64
	// abandoned says that some write may have lost its row locks before it could commit here.
	abandoned bool
}

func (l *link) takePermits(ctx context.Context, names []string) (p permitted, err error) {
	locks := l.shard.Dialect().Locks
	// A record whose writer holds row locks has the number of that writer's mark as its version.
	abandoned := fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE kind = '%s' AND CASE WHEN version > 1 THEN %s END = 1",
		l.name(metaName), kindWrite, locks.Unmarked.On("version"))
	query := "SELECT name, version, (" + abandoned + ") FROM " + l.rowsOf(kindPermit, names) + locks.ShareRows
	if locks.Share.SQL != "" {
		arms := algebra.Map(names, func(name string) string { return fmt.Sprintf("WHEN %s THEN %d", l.quote(name), lockNumber(name)) })
		query += " AND " + locks.Share.On("CASE name "+strings.Join(arms, " ")+" END") + " = 1"
	}
	rows, err := l.rows(ctx, query, textType, numberType, numberType)
	for _, row := range rows {
		p.names, p.catalog, p.abandoned = append(p.names, row[0].Text()), max(p.catalog, row[1].Int()), row[2].Int() > 0
	}
	return p, err
}

// admit takes the permits of the tables that the write shares on a shard, in its open transaction. It fails if a write that was
// cut off has yet to be repeated there. That can be ruled out only for rows that are locked already, so a commit calls it last.
func (w *Write) admit(ctx context.Context, part *share) error {
	l, names := w.hold.links[part.number], w.sharedOn(part)
	if len(names) == 0 || part.embedded() {
		return nil
	}
	if found, err := l.hasMeta(ctx); !found {
		return err // Nobody has yet made a write there that would need the table alone.
	}
	for {
		p, err := l.takePermits(ctx, names)
		if err != nil {
			return err
		}
		missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(p.names, name) })
		if len(missing) > 0 {
			if err := w.issuePermit(ctx, l, missing[0]); err != nil {
				return err
			}
			continue
		}
		if p.abandoned || p.catalog > w.store.catalogOn(part.shard) {
			if _, err := w.checkUnobstructed(ctx, l, names); err != nil {
				return err
			}
		}
		part.permits = names
		return nil
	}
}

// sharedOn lists the tables that the write uses on a shard, and does not have alone.
func (w *Write) sharedOn(part *share) []string { return w.hold.lacking(part.shard, part.tables) }

func (s *Store) catalogOn(sh *shard) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sh.version
}

func (w *Write) issuePermit(ctx context.Context, l *link, name string) error {
	locks := l.shard.Dialect().Locks
	if err := l.takeLock(ctx, locks.Pass, name); err != nil {
		return err
	}
	catalog, err := w.checkUnobstructed(ctx, l, []string{name})
	if err == nil {
		err = l.apart(ctx, func(l *link) error { return addIfAbsent(ctx, l, kindPermit, name, catalog, struct{}{}) })
	}
	if _, failure := l.callLock(ctx, locks.EndPass, name); err == nil {
		return failure
	}
	return err
}

// checkUnobstructed takes in a shard's catalog and gives its version. It fails if recovery has work to do on one of some tables.
func (w *Write) checkUnobstructed(ctx context.Context, l *link, names []string) (catalog int64, err error) {
	d, err := l.digest(ctx, kindCatalog, kindWrite)
	if err == nil {
		err = w.store.learn(ctx, l, d)
	}
	if err != nil {
		return 0, err
	}
	for _, r := range d.records {
		table, concerned := r.firstOf(names)
		if !concerned || r.ID == w.id || r.State != ready && len(r.Defines) == 0 {
			continue
		}
		abandoned, err := l.isAbandoned(ctx, r)
		if err != nil {
			return 0, err
		}
		if abandoned {
			w.store.setDoubt(r, schema.ErrUnknown.Errorf("its writer is gone"))
			return 0, beingRecovered(table)
		}
	}
	return d.catalog, nil
}

func beingRecovered(table string) error {
	return deadlock("table " + table + " is being recovered from a write that was cut off")
}

// markAlive shows others, until the open transaction ends, that the write of this id still holds its row locks.
func (l *link) markAlive(ctx context.Context, id string) error {
	return l.takeLock(ctx, l.shard.Dialect().Locks.Mark, ReservedPrefix+id)
}

// isAbandoned reports whether a record is there without its writer's mark. A writer that has all its tables alone sets none.
func (l *link) isAbandoned(ctx context.Context, r *record) (bool, error) {
	unmarked, err := l.callLock(ctx, l.shard.Dialect().Locks.Unmarked, ReservedPrefix+r.ID)
	if !unmarked {
		return false, err
	}
	rows, err := l.rows(ctx, "SELECT 1 FROM"+l.rowOf(kindWrite, r.ID), numberType)
	return len(rows) > 0, err
}
