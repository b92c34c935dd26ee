package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"kintsugi/backends/iceberg"
	"kintsugi/backends/storage"
	"kintsugi/config"
	"kintsugi/ingest/load"
	"kintsugi/schema"
)

const (
	mostFiles = 200_000
	// remoteAtOnce is how many files on S3 are worked on side by side.
	remoteAtOnce = 8
)

// table is one table of the topology.
type table struct {
	config.FileTable
	lake    *Lake
	store   storage.Store
	options load.Options
	format  *load.Format
	// inUTC says that the zone of the files' times never differs from UTC.
	inUTC bool
	// declared is nil where the files give the columns.
	declared []schema.Column
	// snapshots is nil unless it is an Iceberg table.
	snapshots *iceberg.Table
	// snapshot and described are what the latest listing found.
	snapshot  atomic.Pointer[iceberg.Snapshot]
	described atomic.Pointer[description]

	// building guards the rest.
	building turn
	files    map[storage.Object]*file
	latest   *listing
}

func (l *Lake) newTable(declared config.FileTable, define func(string) (*schema.Table, error)) (t *table, err error) {
	t = &table{FileTable: declared, lake: l, building: newTurn()}
	if t.options, err = readOptions(declared.Options); err != nil {
		return nil, err
	}
	if t.format, err = load.NewFormat(t.options); err != nil {
		return nil, err
	}
	t.inUTC = !slices.ContainsFunc(schema.ZonePeriods(t.format.Zone()), func(p schema.ZonePeriod) bool { return p.East != 0 })
	if t.store, err = storage.Open(declared.S3); err != nil {
		return nil, err
	}
	if declared.Iceberg {
		t.snapshots = iceberg.Open(declared, t.store)
	}
	if declared.Columns == "" {
		return t, nil
	}
	defined, err := define(declared.Columns)
	if err != nil {
		return nil, fmt.Errorf("columns: %w", err)
	}
	t.declared, err = declaredColumns(defined)
	return t, err
}

// failure is an error as the client gets it.
func (t *table) failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case schema.HasCode(err, schema.ErrOutOfMemory, schema.ErrReadingFile):
		return err
	}
	summary := fmt.Sprintf("Error reading table '%s'", t.Name)
	return schema.ErrReadingFile.Confidential(summary, summary+": "+inTopologyTerms(err))
}

func (t *table) list(ctx context.Context) (*listing, error) {
	if t.snapshots != nil {
		return t.listSnapshot(ctx)
	}
	objects, err := t.store.List(ctx, t.Root, storage.Pattern(t.Pattern))
	switch {
	case err != nil:
		return nil, err
	case len(objects) == 0 && t.declared == nil:
		return nil, fmt.Errorf("no file matches %s, so its columns are not known; check the pattern, or declare them under columns",
			strings.TrimSuffix(t.Root+"/"+t.Pattern, "/"))
	}
	if err := t.building.take(ctx); err != nil {
		return nil, err
	}
	defer t.building.leave()
	if t.latest != nil && slices.EqualFunc(t.latest.members, objects, func(m *member, o storage.Object) bool { return m.Object == o }) {
		return t.latest, nil
	}
	files, err := t.remember(objects)
	if err != nil {
		return nil, err
	}
	t.latest, err = t.listingOf(ctx, files)
	return t.latest, err
}

// remember keeps what is known of these files, and forgets all others.
func (t *table) remember(objects []storage.Object) ([]*file, error) {
	if len(objects) > mostFiles {
		return nil, fmt.Errorf("it has %d files, and at most %d are read as one table; merge small files, or narrow the pattern",
			len(objects), mostFiles)
	}
	files, known := make([]*file, len(objects)), make(map[storage.Object]*file, len(objects))
	for i, o := range objects {
		if files[i] = t.files[o]; files[i] == nil {
			files[i] = &file{Object: o, turn: newTurn()}
		}
		known[o] = files[i]
	}
	t.files = known
	return files, nil
}

// pathOf is a file's path as the topology would write it, so that the folders above the topology give no values.
func (t *table) pathOf(f *file) string {
	return path.Join(t.WrittenRoot, strings.TrimPrefix(f.Name, t.Root))
}

// listingOf finds the columns of some files, and the values in their folders.
func (t *table) listingOf(ctx context.Context, files []*file) (_ *listing, err error) {
	columns, format := t.declared, t.format
	if columns == nil {
		if columns, format, err = t.infer(ctx, files); err != nil {
			return nil, err
		}
	}
	l := t.newListing(columns, format)
	foldersOf := format.Folders(l.columns)
	for _, f := range files {
		l.members = append(l.members, l.memberIn(f, foldersOf(t.pathOf(f))))
	}
	l.show(len(columns), nil)
	return l, nil
}

// sideBySide does some work for each of a number of files.
func (t *table) sideBySide(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	if t.S3 != nil && (t.Catalog != nil || config.OnS3(t.Root)) {
		group.SetLimit(remoteAtOnce)
	} else {
		group.SetLimit(runtime.GOMAXPROCS(0))
	}
	for i := range count {
		group.Go(func() (err error) {
			// The statement's own guard against a panic does not reach this goroutine.
			defer func() {
				if fault := recover(); fault != nil {
					err = fmt.Errorf("internal error: %v", fault)
				}
			}()
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return work(ctx, i)
		})
	}
	return group.Wait()
}

// isPassing reports a failure that says nothing of a file's content, and so is not remembered.
func isPassing(ctx context.Context, err error) bool {
	_, unreached := errors.AsType[*storage.Error](err)
	_, ofRouter := errors.AsType[*fs.PathError](err)
	return unreached || ofRouter || ctx.Err() != nil || schema.HasCode(err, schema.ErrOutOfMemory)
}
