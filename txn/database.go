package txn

import (
	"cmp"
	"context"

	"kintsugi/catalog"
	"kintsugi/schema"
)

// LockDatabase keeps others from making, altering or dropping a database. It returns nil where none has the name.
func (d *DDL) LockDatabase(ctx context.Context, name string) (*catalog.Database, error) {
	if err := d.lock(ctx, catalog.DatabaseKey(name)); err != nil {
		return nil, err
	}
	current := d.write.store.Catalog()
	return current.Database(name), current.Unread()
}

// SetDatabase makes or alters a database that the caller has locked.
func (d *DDL) SetDatabase(database catalog.Database) {
	key := catalog.DatabaseKey(database.Name)
	e := &catalog.Entry{ID: catalog.NewID(), Kind: catalog.OfDatabase, Database: &database}
	if replaced := d.write.store.knownDefinitions().Entries[key]; replaced != nil {
		e.ID = replaced.ID
	}
	d.edits[key] = e
}

// DropDatabase removes a database that the caller has locked, with its tables and views. It returns their number.
func (d *DDL) DropDatabase(ctx context.Context, database *catalog.Database) (int, error) {
	w := d.write
	if database.Adopted {
		return 0, schema.ErrDatabaseDenied.Errorf("database '%s' is adopted from the shards, so it is its application's, "+
			"and cannot be dropped; to remove what Kintsugi has made in it, drop those tables by name",
			cmp.Or(database.Name, w.store.Topology().Database))
	}
	names := w.store.knownDefinitions().NamesIn(database.Name)
	if err := w.Lock(ctx, names...); err != nil {
		return 0, err
	}
	// Views go first, as a materialized one keeps its sources from being dropped.
	for _, name := range names {
		if w.store.viewEntry(name) == nil {
			continue
		}
		if err := d.DropView(ctx, name); err != nil {
			return 0, err
		}
	}
	shown := len(names)
	for _, name := range names {
		// Some may have gone while the locks were awaited.
		switch e := w.store.knownDefinitions().Entries[name]; {
		case e == nil, e.Kind == catalog.View:
		case e.Materializes != nil:
			shown--
		default:
			if err := d.Drop(ctx, name); err != nil {
				return 0, err
			}
		}
	}
	d.emptied = append(d.emptied, database.Name)
	d.edits[catalog.DatabaseKey(database.Name)] = nil
	if database.Declared {
		d.SetDatabase(catalog.Database{Name: database.Name, Dropped: true})
	}
	return shown, nil
}

// checkDatabase fails unless tables may be made in a database.
func (s *Store) checkDatabase(name string) error {
	return cmp.Or(s.permanent, s).Catalog().CheckDatabase(name)
}

// checkDatabases runs under the catalog's lock, so that no table is made in a database while another writer drops that.
func (d *DDL) checkDatabases(next *catalog.Definitions) error {
	if d.write.store.permanent != nil {
		return nil // As in MySQL, a temporary table outlasts its database.
	}
	for name, e := range d.edits {
		if e == nil || e.Kind == catalog.OfDatabase {
			continue
		}
		if err := d.write.store.checkDatabase(name.Database()); err != nil {
			return err
		}
	}
	for _, database := range d.emptied {
		if left := next.NamesIn(database); len(left) > 0 {
			return ErrChanged.Errorf("%s was made while its database was being dropped; nothing is dropped, so try again", left[0])
		}
	}
	return nil
}
