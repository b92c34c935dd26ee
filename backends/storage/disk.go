package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is longer than the step of the clock that dates a file's changes.
const clockTick = 20 * time.Millisecond

// Disk is the machine's own files.
type Disk struct{}

func diskError(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &Error{Name: name, Reason: err.Error(), Missing: errors.Is(err, fs.ErrNotExist)}
}

// status is what the system knows of a file or a folder, behind any link.
type status struct{ unix.Stat_t }

func statusOf(name string) (s status, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Stat(name, &s.Stat_t)
	}
	if err != nil {
		return s, diskError(name, err)
	}
	return s, nil
}

func (s *status) is(kind uint32) bool { return uint32(s.Mode)&unix.S_IFMT == kind } //nolint:unconvert // It has 16 bits on macOS.

// object goes by the time of the last change of any kind, which no program can set back.
func (s *status) object(name string) Object {
	return Object{Name: name, Size: s.Size, Version: fmt.Sprint(s.Ino, s.Ctim.Nano())}
}

// walk is a listing under way.
type walk struct {
	root    string
	pattern Pattern
	found   []Object
	// latest is when the newest of the files was changed.
	latest int64
}

// List implements Store. It follows links.
func (Disk) List(ctx context.Context, root string, pattern Pattern) ([]Object, error) {
	top, err := statusOf(root)
	if err != nil {
		return nil, err
	}
	w := &walk{root: root, pattern: pattern}
	if top.is(unix.S_IFREG) && pattern == "" {
		w.add(root, &top)
	} else if err := w.folder(ctx, "", []status{top}); err != nil {
		return nil, err
	}
	// A second change within one tick would leave the version as it is. After this wait, it is either read or dated later.
	if age := time.Since(time.Unix(0, w.latest)); age >= 0 && age < clockTick {
		time.Sleep(clockTick - age)
	}
	sortByName(w.found)
	return w.found, nil
}

func (w *walk) add(name string, s *status) {
	w.found, w.latest = append(w.found, s.object(name)), max(w.latest, s.Ctim.Nano())
}

func (w *walk) folder(ctx context.Context, folder string, parents []status) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries, err := os.ReadDir(filepath.Join(w.root, folder))
	if err != nil {
		return diskError(filepath.Join(w.root, folder), err)
	}
	for _, entry := range entries {
		if err := refuseTableFormat(w.root, entry.Name()); err != nil {
			return err
		}
		below := path.Join(folder, entry.Name())
		asFile := !entry.IsDir() && w.pattern.Matches(below)
		asFolder := !entry.Type().IsRegular() && w.pattern.mayMatchBelow(below)
		if !asFile && !asFolder {
			continue
		}
		name := filepath.Join(w.root, below)
		s, err := statusOf(name)
		isParent := func(parent status) bool { return parent.Dev == s.Dev && parent.Ino == s.Ino }
		switch {
		case err != nil:
		case asFile && s.is(unix.S_IFREG):
			w.add(name, &s)
		case asFolder && s.is(unix.S_IFDIR) && !slices.ContainsFunc(parents, isParent):
			err = w.folder(ctx, below, append(slices.Clip(parents), s))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Stat implements Store.
func (Disk) Stat(_ context.Context, name string) (Object, error) {
	s, err := statusOf(name)
	if err == nil && !s.is(unix.S_IFREG) {
		err = &Error{Name: name, Reason: "it is not a plain file"}
	}
	return s.object(name), err
}

// Confirm fails unless a file is still that version.
func (d Disk) Confirm(ctx context.Context, o Object) error {
	now, err := d.Stat(ctx, o.Name)
	if err == nil && (now.Size != o.Size || o.Version != "" && now.Version != o.Version) {
		return errChanged(o.Name)
	}
	return err
}

// Read implements Store.
func (d Disk) Read(ctx context.Context, o Object, offset, length int64) (io.ReadCloser, error) {
	if err := d.Confirm(ctx, o); err != nil {
		return nil, err
	}
	file, err := os.Open(o.Name)
	if err != nil {
		return nil, diskError(o.Name, err)
	}
	confirm := func() error { return d.Confirm(ctx, o) }
	return &diskReader{file, io.NewSectionReader(file, offset, length), o.Name, confirm}, nil
}

type diskReader struct {
	io.Closer
	in      io.Reader
	name    string
	confirm func() error
}

func (r *diskReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	switch {
	case errors.Is(err, io.EOF):
		if changed := r.confirm(); changed != nil {
			return n, changed
		}
	case err != nil:
		return n, diskError(r.name, err)
	}
	return n, err
}

// Put implements Store. Both files are on one file system.
func (Disk) Put(_ context.Context, name, from string) error {
	err := os.MkdirAll(filepath.Dir(name), 0o777) //nolint:gosec // The user's umask decides.
	if err == nil {
		err = os.Rename(from, name)
	}
	if err != nil {
		return diskError(name, err)
	}
	return nil
}

// Remove implements Store.
func (Disk) Remove(_ context.Context, name string) error {
	if err := os.Remove(name); err != nil {
		return diskError(name, err)
	}
	return nil
}
