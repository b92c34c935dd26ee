// Package storage lists, reads and writes files, on disk and on S3.
package storage

import (
	"context"
	"io"
	"slices"
	"strings"

	"kintsugi/config"
)

// Object is one version of a file.
type Object struct {
	// Name is an absolute path, or starts with s3://.
	Name string
	Size int64
	// Version changes with the content. Where it is "", only the size tells.
	Version string
}

// Store is the disk, or an S3 server. Its failures are of the type *Error.
type Store interface {
	// List finds the files below a root that match a pattern, in order of name. The pattern "" also matches the root itself.
	List(ctx context.Context, root string, pattern Pattern) ([]Object, error)
	Stat(ctx context.Context, name string) (Object, error)
	// Read gives some bytes of a file. It fails, perhaps only at their end, if the file is no longer that version.
	Read(ctx context.Context, o Object, offset, length int64) (io.ReadCloser, error)
	// Put makes or replaces a file in one step, from one on disk, which it may take away.
	Put(ctx context.Context, name, from string) error
	Remove(ctx context.Context, name string) error
}

// Error says that a file could not be reached. It says nothing of the file's content.
type Error struct {
	Name, Reason string
	// Missing says that there is no such file or folder.
	Missing bool
}

func (e *Error) Error() string { return e.Name + ": " + e.Reason }

func errChanged(name string) error {
	return &Error{Name: name, Reason: "it has changed while it was read; try again"}
}

// Open gives a store that goes by each name: to the S3 server, which may be nil, or to the disk.
func Open(server *config.S3) (Store, error) {
	if server == nil {
		return byName{}, nil
	}
	remote, err := openS3(server)
	return byName{remote}, err
}

type byName struct{ remote Store }

func (b byName) of(name string) (Store, error) {
	switch {
	case !config.OnS3(name):
		return Disk{}, nil
	case b.remote == nil:
		return nil, &Error{Name: name, Reason: "it lies on S3, and no server is named; give a topology that has the key s3"}
	}
	return b.remote, nil
}

func (b byName) List(ctx context.Context, root string, pattern Pattern) ([]Object, error) {
	store, err := b.of(root)
	if err != nil {
		return nil, err
	}
	return store.List(ctx, root, pattern)
}

func (b byName) Stat(ctx context.Context, name string) (Object, error) {
	store, err := b.of(name)
	if err != nil {
		return Object{}, err
	}
	return store.Stat(ctx, name)
}

func (b byName) Read(ctx context.Context, o Object, offset, length int64) (io.ReadCloser, error) {
	store, err := b.of(o.Name)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, o, offset, length)
}

func (b byName) Put(ctx context.Context, name, from string) error {
	store, err := b.of(name)
	if err != nil {
		return err
	}
	return store.Put(ctx, name, from)
}

func (b byName) Remove(ctx context.Context, name string) error {
	store, err := b.of(name)
	if err != nil {
		return err
	}
	return store.Remove(ctx, name)
}

// ReadRange gives some bytes of a file, which must fit in memory.
func ReadRange(ctx context.Context, store Store, o Object, offset, length int64) ([]byte, error) {
	in, err := store.Read(ctx, o, offset, length)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	return io.ReadAll(in)
}

// Within reports whether a location is a folder itself, or lies below it.
func Within(location, folder string) bool {
	return location == folder || strings.HasPrefix(location, strings.TrimSuffix(folder, "/")+"/")
}

func sortByName(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
}
