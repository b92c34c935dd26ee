package txn

import (
	"context"
	"slices"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// Access is a way to a store's tables: the Store itself, or the TableLocks that a client holds.
type Access interface {
	Begin() *Write
	Read(ctx context.Context, tables []*schema.Table) (*Reading, error)
}

// TableLocks keeps the writers of every router off some tables, and this router's readers off some of those.
// Its own writes and reads pass. It is for one goroutine, and has one Write at a time.
type TableLocks struct {
	store   *Store
	session *session
	names   []schema.Name
	// alone names the tables that nobody else may read. Admit lets them again.
	alone []schema.Name
	admit func()
}

// LockTables locks some tables against writers, and others against readers too.
func (s *Store) LockTables(ctx context.Context, readable, alone []schema.Name) (*TableLocks, error) {
	w, names := s.Begin(), slices.Concat(readable, alone)
	defer w.Close()
	if err := w.Lock(ctx, names...); err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := w.checkLockable(name); err != nil {
			return nil, err
		}
	}
	admit, err := s.readers.exclude(ctx, alone)
	if err != nil {
		return nil, err
	}
	w.under = &TableLocks{store: s, session: w.session, names: names, alone: alone, admit: admit}
	return w.under, nil
}

func (w *Write) checkLockable(name schema.Name) error {
	if w.store.Catalog().View(name) != nil {
		return schema.ErrUnsupported.Errorf("LOCK TABLES with WRITE cannot lock the view %s; name the tables behind it", name)
	}
	t, err := w.store.lookup(name)
	if err != nil {
		return err
	}
	if t.Kind() == catalog.Adopted {
		return schema.ErrUnsupported.Errorf("LOCK TABLES with WRITE cannot keep the application off the adopted table %s; "+
			"use a transaction, or make the dump with --skip-add-locks", name)
	}
	for _, shard := range t.Layout.Shards {
		if _, err := w.conn(shard); err != nil {
			return err
		}
	}
	return nil
}

// Begin starts a write that has the locks from its start.
func (l *TableLocks) Begin() *Write {
	w := l.store.Begin()
	w.session, w.under = l.session, l
	w.enlistShards()
	w.locks.locked = slices.Clone(l.names)
	for _, name := range l.names {
		if l.store.locks.mode(&l.session.owner, name) != exclusive {
			w.failure = schema.ErrTableNotLocked.Errorf("the lock on table %s was lost with a shard's connection; run UNLOCK TABLES", name)
		}
	}
	return w
}

// Read is Store.Read, and does not wait for these locks.
func (l *TableLocks) Read(ctx context.Context, tables []*schema.Table) (*Reading, error) {
	return l.store.read(ctx, tables, l.alone)
}

// Release frees the locks. No Write of theirs may be open.
func (l *TableLocks) Release() {
	l.session.release()
	l.admit()
}
